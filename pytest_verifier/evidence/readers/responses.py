"""The items of OpenAI's Responses API."""

from __future__ import annotations

from typing import Any

from pytest_verifier.evidence.readers.fields import Record, first, string, without
from pytest_verifier.evidence.readers.messages import add_message
from pytest_verifier.evidence.readers.run import Run

_BOOKKEEPING = ("type", "id", "call_id", "status", "container_id", "approval_request_id")
_TOOLS = {
    *("function", "custom_tool", "mcp", "web_search", "file_search", "code_interpreter"),
    *("computer", "image_generation", "shell", "local_shell", "apply_patch"),
}
_OUTPUTS = ("output", "outputs", "results", "result", "error")


def is_item(item: Record) -> bool:
    kind = string(item.get("type"))
    if kind == "reasoning":
        return not item.keys().isdisjoint(("summary", "encrypted_content", "id"))
    tool, call, _ = kind.partition("_call")
    return bool(call) and tool in _TOOLS and ("call_id" in item or "id" in item)


def add_item(run: Run, item: Record) -> None:
    kind = string(item.get("type"))
    if kind in ("function_call", "custom_tool_call"):
        run.call(first(item, "call_id", "id"), item.get("name"), first(item, "arguments", "input"))
    elif kind.endswith("_output"):
        output = item.get("output")
        run.result(first(item, "call_id", "id"), output, item.get("status") == "failed")
    elif kind.endswith("_call"):
        _add_built_in_call(run, kind.removesuffix("_call"), item)
    elif "role" in item:
        add_message(run, item)


def _add_built_in_call(run: Run, tool: str, item: Record) -> None:
    name = item.get("name") or tool
    arguments = first(item, "arguments", "action", "code", "operation", "queries")
    if arguments is None:
        arguments = without(item, *_BOOKKEEPING, *_OUTPUTS)
    output: Any = first(item, *_OUTPUTS)
    if tool == "image_generation" and output:
        output = {"type": "image", "data": output}
    failed = item.get("error") or item.get("status") == "failed"
    if output is None and not failed:
        run.call(first(item, "call_id", "id"), name, arguments)
    else:
        run.completed_call(name, arguments, output, failed)
