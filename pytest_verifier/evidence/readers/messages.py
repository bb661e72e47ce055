"""Messages with a role: OpenAI Chat, Anthropic, Gemini, Bedrock and OpenTelemetry's.

Their blocks have distinct names, so one walk reads them all, also when a list mixes them.
"""

from __future__ import annotations

from typing import Any

from pytest_verifier.evidence.readers.content import NOT_SHOWN, add_image, block_text
from pytest_verifier.evidence.readers.fields import Record, first, record, records, string, without
from pytest_verifier.evidence.readers.run import Run
from pytest_verifier.evidence.transcript import Image, Role

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "bot": "assistant",
}
TOOL_ROLES = ("tool", "function", "ipython")

_CHAT_FIELDS = ("tool_calls", "function_call", "refusal", "audio", "images")
_CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "server_tool_call"})
_NOT_EVIDENCE = frozenset(
    {"thinking", "redacted_thinking", "reasoning", "reasoning_content", "compaction"}
)


def add_message(run: Run, message: Record) -> None:
    run.end_turn()
    name = string(message.get("role")).lower()
    content = message.get("content")
    if content is None:
        content = message.get("parts")
    if name in TOOL_ROLES and not any(map(_is_result, records(content))):
        tool = first(message, "name", "tool_name")
        run.result(first(message, "tool_call_id", "id"), content, _failed(message), tool)
        return
    role = ROLES.get(name, "user")
    if name and name not in ROLES and name not in TOOL_ROLES:
        run.say(role, f"{name}:")
    add_content(run, role, content)
    if not message.keys().isdisjoint(_CHAT_FIELDS):
        _add_chat_fields(run, role, message)


def add_content(run: Run, role: Role, content: Any) -> None:
    if type(content) is str:
        run.say(role, content)
        return
    if type(content) is not list:
        content = [] if content is None else [content]
    flowing = False
    for block in content:
        if type(block) is dict and _add_tool_block(run, block):
            continue
        # Gemini's parts and Anthropic's cited spans break in the middle of a sentence.
        fields = record(block)
        was_flowing, flowing = flowing, "type" not in fields or bool(fields.get("citations"))
        glue = "" if role == "assistant" and (flowing or was_flowing) else "\n"
        if type(text := fields.get("text")) is str and fields.get("type") in (None, "text"):
            run.say(role, text, (), glue)
        else:
            images: list[Image] = []
            run.say(role, block_text(block, images), images, glue)


def _add_chat_fields(run: Run, role: Role, message: Record) -> None:
    if said := message.get("refusal") or record(message.get("audio")).get("transcript"):
        run.say(role, string(said))
    if type(attached := message.get("images")) is list:
        for source in attached:
            images: list[Image] = []
            add = block_text if type(source) is dict else add_image
            run.say(role, add(source, images), images)
    calls = records(message.get("tool_calls"))
    for call in calls or records([message.get("function_call")]):
        inner = record(call.get("function") or call.get("custom")) or call
        run.call(call.get("id"), inner.get("name"), first(inner, "arguments", "args", "input"))


def _failed(result: Record) -> bool:
    return bool(result.get("is_error") or result.get("error")) or result.get("status") == "error"


def _is_result(block: Record) -> bool:
    if "type" in block:
        return string(block["type"]).endswith(("tool_result", "tool_call_response"))
    return first(block, "functionResponse", "function_response") is not None


def _add_tool_block(run: Run, block: Record) -> bool:
    """Take a block that is not speech. Returns whether this was one."""
    kind = string(block.get("type"))
    if kind == "text":
        return False
    if not kind:
        return _add_bedrock_block(run, block) or _add_gemini_part(run, block)
    if kind in _CALLS:
        run.call(block.get("id"), block.get("name"), first(block, "input", "arguments", "args"))
    elif _is_result(block):
        content = first(block, "content", "response", "result", "output")
        failed = _failed(block)
        if kind not in ("tool_result", "tool_call_response"):
            failed = failed or string(record(content).get("type")).endswith("_error")
            content = _readable(content)
        id = first(block, "tool_use_id", "tool_call_id", "id")
        run.result(id, content, failed, block.get("name"))
    else:
        return kind in _NOT_EVIDENCE
    return True


def _readable(content: Any) -> Any:
    """A server tool's result, less what only the server can read."""
    if type(content) is list:
        return [_readable(item) for item in content]
    if type(content) is not dict:
        return content
    if content.get("type") == "base64":
        return f"{NOT_SHOWN}]"
    kept = without(content, "encrypted_content", "retrieved_at")
    return {key: _readable(value) for key, value in kept.items()}


def _add_bedrock_block(run: Run, block: Record) -> bool:
    if "toolUse" in block:
        call = record(block["toolUse"])
        run.call(call.get("toolUseId"), call.get("name"), call.get("input"))
    elif "toolResult" in block:
        result = record(block["toolResult"])
        run.result(result.get("toolUseId"), result.get("content"), _failed(result))
    else:
        return "reasoningContent" in block or "cachePoint" in block
    return True


def _add_gemini_part(run: Run, part: Record) -> bool:
    if part.get("text"):
        return bool(part.get("thought"))
    if call := record(first(part, "functionCall", "function_call")):
        run.call(call.get("id"), call.get("name"), call.get("args"))
    elif answer := record(first(part, "functionResponse", "function_response")):
        response = answer.get("response")
        fields = record(response)
        if len(fields) == 1 and fields.keys() <= {"output", "result", "return_value", "error"}:
            [response] = fields.values()
        run.result(answer.get("id"), response, fields.get("error"), answer.get("name"))
        if parts := records(answer.get("parts")):
            run.attach(parts)
    elif code := record(first(part, "executableCode", "executable_code")):
        run.call(None, "code_execution", code.get("code"))
    elif ran := record(first(part, "codeExecutionResult", "code_execution_result")):
        run.result(None, ran.get("output"), ran.get("outcome") not in (None, "OUTCOME_OK"))
    else:
        return bool(part.get("thought")) or not without(
            part, "thought", "thoughtSignature", "thought_signature"
        )
    return True
