"""Lists of messages in any dialect, and the requests, responses and states that hold them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pytest_verifier.evidence.readers import frameworks, responses
from pytest_verifier.evidence.readers.fields import (
    Record,
    decoded,
    first,
    record,
    records,
    string,
    without,
)
from pytest_verifier.evidence.readers.messages import ROLES, TOOL_ROLES, add_content, add_message
from pytest_verifier.evidence.readers.run import Run

_LISTS = ("messages", "contents", "input", "prompt")
_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction")
REPLIES = (
    *("structured_response", "response", "output", "completion", "reply", "generation"),
    *("final_output", "final_answer", "answer"),
)
_CONTENT = ("content", "parts", "tool_calls", "function_call", "refusal")
_UNFINISHED = ("length", "max_tokens", "MAX_TOKENS", "incomplete", "content_filter", "SAFETY")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "image", "document", "server_tool_use")
_CHAT = "openai-chat"

Adder = Callable[[Run, Record], None]


def read_conversation(data: Any) -> Run | None:
    run = Run(_CHAT)
    if type(data) is list:
        exchanges = [_exchange(item) for item in data if type(item) is dict and "request" in item]
        if exchanges and len(exchanges) == len(data):
            return run if _add_exchanges(run, exchanges) else None
        return run if add_items(run, data) else None
    if type(data.get("request")) is dict:
        data = _exchange(data)
    elif "choices" in data and _list_name(data):  # A request and its response, merged.
        data = _exchange({"request": data, "response": {"choices": data["choices"]}})
        del data["choices"]
    is_request = _list_name(data) and _adder(data) in (None, _add_request_item)
    return run if (_add_request(run, data) if is_request else add_items(run, [data])) else None


def add_items(run: Run, items: list[Any]) -> bool:
    """Add nothing unless this is a conversation, so that other data keeps all its fields."""
    known: list[tuple[Adder, Record]] = []
    spoken = False
    for item in items:
        if type(item) is list and len(item) == 2 and string(item[0]) in ROLES:
            item = {"role": item[0], "content": item[1]}
        if type(item) is not dict:
            return False
        if adder := _adder(item):
            known.append((adder, item))
            spoken = spoken or adder is not frameworks.add_langchain or _surely_langchain(item)
        elif "role" in item and ("content" in item or without(item) == {"role": "assistant"}):
            known.append((add_message, item))
        elif "type" in item and "content" not in item:
            known.append((responses.add_item, item))
        else:
            return False
    if not spoken:
        return False
    for adder, item in known:
        adder(run, item)
    if run.format == _CHAT:
        dialects = (_dialect(adder, item) for adder, item in known[:200] if _adder(item))
        run.format = next(filter(None, dialects), _CHAT)
    return True


def is_message(item: Any) -> bool:
    return type(item) is dict and _adder(item) not in (None, _add_request_item)


def _surely_langchain(item: Record) -> bool:
    """Other data, too, has a `content` and a `type` of "function" or "system"."""
    marked = "additional_kwargs" in item or "tool_call_id" in item
    return marked or item.get("type") in ("human", "ai", "constructor")


def _adder(item: Record) -> Adder | None:
    role = item.get("role")
    if type(role) is str and ((role := role.lower()) in ROLES or role in TOOL_ROLES):
        if "stop_reason" in item and "content" in item:
            return _add_anthropic_response
        if not item.keys().isdisjoint(_CONTENT):
            return add_message
    if responses.is_item(item):
        return responses.add_item
    if frameworks.is_pydantic_ai(item):
        return frameworks.add_pydantic_ai
    if frameworks.langchain_message(item):
        return frameworks.add_langchain
    if any("role" in record(choice.get("message")) for choice in records(item.get("choices"))):
        return _add_chat_completion
    if any(map(_is_candidate, records(item.get("candidates")))):
        return _add_gemini_response
    if item.get("object") == "response" and type(item.get("output")) is list:
        return _add_response
    if any("text" in part and "type" not in part for part in records(item.get("parts"))):
        return add_message if item.keys() <= {"parts", "role"} else None
    if "model" in item and "role" in record(item.get("message")):  # Ollama
        return _add_chat_completion
    return _add_request_item if "model" in item and _list_name(item) else None


def _dialect(adder: Adder, item: Record) -> str | None:
    if adder is not add_message:
        return _DIALECTS.get(adder)
    if parts := records(item.get("parts")):
        return "otel-genai" if "type" in parts[0] else "gemini-contents"
    for block in records(item.get("content")):
        if block.get("type") in _ANTHROPIC_BLOCKS:
            return "anthropic-messages"
        if block.get("type") in ("input_text", "output_text"):
            return "openai-responses"
    return None


def _is_candidate(candidate: Record) -> bool:
    stopped = "finishReason" in candidate or "finish_reason" in candidate
    return stopped or "parts" in record(candidate.get("content"))


def _add_anthropic_response(run: Run, response: Record) -> None:
    add_message(run, response)
    _note_ending(run, response.get("stop_reason"))


def _add_chat_completion(run: Run, response: Record) -> None:
    choice = _first_choice(run, records(response.get("choices")) or [response])
    add_message(run, record(choice.get("message")))
    _note_ending(run, first(choice, "finish_reason", "done_reason"))


def _add_gemini_response(run: Run, response: Record) -> None:
    history = first(
        response, "automatic_function_calling_history", "automaticFunctionCallingHistory"
    )
    for content in records(history):
        add_message(run, content)
    candidate = _first_choice(run, records(response["candidates"]))
    add_content(run, "assistant", record(candidate.get("content")).get("parts"))
    if reason := first(candidate, "finishReason", "finish_reason"):  # Only a stream's last has one.
        run.end_turn()
        _note_ending(run, reason)


def _add_response(run: Run, response: Record) -> None:
    run.end_turn()
    for item in records(response["output"]):
        responses.add_item(run, item)
    if message := record(response.get("error")).get("message"):
        run.say_alone("system", message)
    _note_ending(run, response.get("status"))


def _first_choice(run: Run, choices: list[Record]) -> Record:
    if len(choices) > 1:
        run.notes.append(f"The response has {len(choices)} choices; only the first is judged.")
    return choices[0]


def _note_ending(run: Run, reason: object) -> None:
    if reason in _UNFINISHED:
        run.notes.append(f"A reply was stopped before its end ({reason}).")


def _list_name(body: Record) -> str | None:
    return next((name for name in _LISTS if any(map(_adder, records(body.get(name))))), None)


def _add_request_item(run: Run, body: Record) -> None:
    """A request within a list repeats whatever came before it."""
    earlier = []
    if not body.get("previous_response_id"):
        earlier, run.turns = run.turns, []
    _add_request(run, body)
    asked = {"".join(turn.texts) for turn in run.turns if turn.role == "user"} if earlier else set()
    if any("".join(turn.texts) not in asked for turn in earlier if turn.role == "user"):
        run.notes.append("The requests are not one conversation; only the last is judged.")


def _add_request(run: Run, body: Record) -> bool:
    name = _list_name(body)
    if name is None:
        return False
    before = len(run.turns)
    system = first({**record(body.get("config")), **body}, *_SYSTEM)
    run.end_turn()
    add_content(run, "system", record(system).get("parts", system))
    if not add_items(run, body[name]):
        del run.turns[before:]
        return False
    if run.format == _CHAT and (name == "input" or "system" in body):
        run.format = "openai-responses" if name == "input" else "anthropic-messages"
    reply_name = next((key for key in REPLIES if body.get(key) is not None), "")
    reply = body.get(reply_name)
    if reply_name and not add_items(run, reply if type(reply) is list else [reply]):
        said = "".join(run.turns[-1].texts).strip() if run.turns else ""
        if reply not in (said, decoded(said)):
            run.say_alone("assistant", reply)
    if "model" not in body and name != "contents":
        note_unread(run, body, name, reply_name, *_SYSTEM)
    return True


def note_unread(run: Run, holder: Record, *read: str) -> None:
    """Other fields may be labels, so they stay out; but one may be the answer, so say so."""
    if unread := ", ".join(key for key, value in holder.items() if value and key not in read):
        run.notes.append(f"Only the messages are judged, not: {unread[:200]}.")


def _exchange(pair: Record) -> Record:
    """A logged request with its response, as one request body that holds its reply."""
    request, response = (_body(pair.get(side)) for side in ("request", "response"))
    for name in ("input", "contents"):
        if type(request.get(name)) is str:
            request = {**request, name: [{"role": "user", "content": request[name]}]}
    return {"model": None, **request, "response": response or pair.get("response")}


def _body(side: object) -> Record:
    fields = record(side)
    return record(decoded(first(fields, "parsed_body", "body", "json"))) or fields


def _add_exchanges(run: Run, exchanges: list[Record]) -> bool:
    return all(map(_list_name, exchanges)) and add_items(run, exchanges) and bool(run.turns)


_DIALECTS: dict[Adder, str] = {
    responses.add_item: "openai-responses",
    frameworks.add_langchain: "langchain",
    frameworks.add_pydantic_ai: "pydantic-ai",
    _add_response: "openai-responses",
    _add_anthropic_response: "anthropic-messages",
    _add_gemini_response: "gemini-contents",
}
