"""The messages of LangChain and pydantic-ai."""

from __future__ import annotations

from typing import Any

from pytest_verifier.evidence.readers.fields import Record, record, records, string
from pytest_verifier.evidence.readers.messages import add_content, add_message
from pytest_verifier.evidence.readers.run import Run

_LANGCHAIN_TYPES = frozenset({"human", "ai", "system", "tool", "function", "chat"})
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call")


def langchain_message(item: Record) -> Record | None:
    """Any of LangChain's three spellings, as a Chat message."""
    kind, fields = item.get("type"), item
    if kind == "constructor":
        fields, path = record(item.get("kwargs")), item.get("id")
        kind = fields.get("type") or (path[-1] if type(path) is list and path else None)
    elif "content" not in item:
        fields = record(item.get("data"))
    role = string(kind).lower().removesuffix("chunk").removesuffix("message")
    if role not in _LANGCHAIN_TYPES or "content" not in fields:
        return None
    extra = record(fields.get("additional_kwargs"))
    calls = records(fields.get("tool_calls")) + records(fields.get("invalid_tool_calls"))
    content = fields["content"]
    if calls and type(content) is list:  # The provider's own blocks repeat the calls.
        content = [block for block in content if record(block).get("type") not in _CALL_BLOCKS]
    return {
        **extra,
        **fields,
        "role": fields.get("role") if role == "chat" else role,
        "content": content,
        "tool_calls": calls or extra.get("tool_calls"),
    }


def add_langchain(run: Run, item: Record) -> None:
    add_message(run, langchain_message(item) or {})


def streamed_messages(chunks: list[Any]) -> list[Record]:
    """The messages of a LangGraph stream, whose chunks are whole states or nodes' updates."""
    messages: dict[object, Record] = {}
    for chunk in chunks:
        states = [chunk] if "messages" in record(chunk) else list(record(chunk).values())
        found = [message for state in states for message in records(record(state).get("messages"))]
        if not found and (type(chunk) is not dict or "messages" in chunk):
            return []
        chat = [langchain_message(message) for message in found]
        ids = [string(message.get("id")) for message in chat if message]
        is_state = "messages" in chunk
        # States that do not extend each other are separate runs.
        if len(ids) < len(found) or (is_state and messages and next(iter(messages)) != ids[0]):
            return []
        for id, message in zip(ids, found, strict=True):
            messages[id or len(messages)] = message
    return list(messages.values())


def is_pydantic_ai(item: Record) -> bool:
    return item.get("kind") in ("request", "response") and type(item.get("parts")) is list


def add_pydantic_ai(run: Run, message: Record) -> None:
    if not run.turns:  # Every request repeats them.
        run.say_alone("system", message.get("instructions"))
    run.end_turn()
    for part in records(message["parts"]):
        kind, content = string(part.get("part_kind")), part.get("content")
        id, tool = part.get("tool_call_id"), part.get("tool_name")
        if kind.endswith("tool-call"):
            run.call(id, tool, part.get("args"))
        elif kind.endswith("tool-return"):
            run.result(id, content, part.get("outcome") not in (None, "success"), tool)
        elif kind == "retry-prompt" and tool:
            run.result(id, content, True, tool)
        elif kind in ("system-prompt", "retry-prompt"):
            run.say_alone("system", content)
        elif kind == "user-prompt":
            add_content(run, "user", _user_content(content))
        elif kind in ("text", "file"):
            add_content(run, "assistant", content)


def _user_content(content: Any) -> Any:
    if type(content) is not list:
        return content
    blocks = (b for b in content if record(b).get("kind") != "cache-point")
    return [b.get("content") if record(b).get("kind") == "text-content" else b for b in blocks]
