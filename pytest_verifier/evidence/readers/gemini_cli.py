"""Gemini CLI: saved sessions, stream-json, and the single JSON result."""

from __future__ import annotations

import re

from pytest_verifier.evidence.readers.content import flatten
from pytest_verifier.evidence.readers.fields import Record, record, records, string
from pytest_verifier.evidence.readers.messages import ROLES, add_content
from pytest_verifier.evidence.readers.run import Run

_FENCE, _FENCE_END = "<untrusted_context>\n", "\n</untrusted_context>"
_PROCESS_GROUP = re.compile(r"\nProcess Group PGID: \S+\Z")
_NONZERO_EXIT = re.compile(r"\nExit Code: -?[1-9]")


def read_session(lines: list[Record]) -> Run | None:
    head = lines[0]
    has_header = "sessionId" in head and "projectHash" in head
    replies = (line for line in lines[:20] if line.get("type") == "gemini")
    if not has_header and not any("content" in reply for reply in replies):
        return None
    run = Run("gemini-cli-session", polish=_shell_output)
    for message in _final_messages(lines):
        run.end_turn()
        kind, content = message.get("type"), message.get("content")
        if kind == "gemini":
            _add_reply(run, message)
        elif kind == "error":
            run.say_alone("system", content)
        elif kind == "user":
            parts = records(content) or [{"text": flatten(content, [])}]
            parts = [p for p in parts if not string(p.get("text")).startswith("<session_context>")]
            _add_parts(run, parts)
    return run


def _final_messages(lines: list[Record]) -> list[Record]:
    """The last version of each message. Rewound ones stay: what they did was still done."""
    latest: dict[object, Record] = {}
    calls: dict[object, dict[object, Record]] = {}

    def update(id: object, fields: Record) -> None:
        latest.setdefault(id, {}).update(fields)
        own = calls.setdefault(id, {})
        for position, call in enumerate(records(fields.get("toolCalls"))):
            own.setdefault(string(call.get("id")) or position, {}).update(call)

    for line in lines:
        listed = records(record(line.get("$set")).get("messages") or line.get("messages"))
        for message in (*listed, line):
            if "type" in message:
                update(string(message.get("id")) or len(latest), message)
        if patch := record(line.get("$patch")):
            for change in (patch, *records(patch.get("updates"))):
                update(string(change.get("id")), change)
    return [{**message, "toolCalls": list(calls[id].values())} for id, message in latest.items()]


def _add_reply(run: Run, message: Record) -> None:
    calls, content = records(message.get("toolCalls")), message.get("content")
    if calls and type(content) is list:
        content = [part for part in records(content) if "functionCall" not in part]
    add_content(run, "assistant", content)
    for call in calls:
        run.call(call.get("id"), call.get("name"), call.get("args"))
    for call in calls:
        failed, result = call.get("status") in ("error", "cancelled"), call.get("result")
        parts = records(result if type(result) is list else [result])
        if any("functionResponse" in part for part in parts):
            _add_parts(run, parts)
        elif result or failed:
            run.result(call.get("id"), result or call.get("resultDisplay"), failed)
        if failed:
            run.fail(string(call.get("id")))


def _add_parts(run: Run, parts: list[Record]) -> None:
    """Beside a result, an image is the tool's. Results come twice; the run keeps one."""
    if not any("functionResponse" in part for part in parts):
        add_content(run, "user", parts)
        return
    for part in parts:
        if "inlineData" in part:
            run.attach(part)
        else:
            add_content(run, "user", part)


def _shell_output(text: str) -> tuple[str, bool]:
    if text.startswith(_FENCE):
        text = text.removeprefix(_FENCE).removesuffix(_FENCE_END)
    if group := _PROCESS_GROUP.search(text, max(0, len(text) - 60)):
        text = text[: group.start()]
    return text, bool(_NONZERO_EXIT.search(text[-150:]))


def read_stream(events: list[Record]) -> Run | None:
    head = events[0]
    if len(events) == 1 and "response" in head and "models" in record(head.get("stats")):
        events = [{"type": "message", "role": "assistant", "content": head["response"]}, head]
    elif not any(_is_stream_event(event) for event in events[:20]):
        return None
    run = Run("gemini-cli-stream", exact_ids=True)
    for event in events:
        kind, error = event.get("type"), record(event.get("error")).get("message")
        if kind == "message":
            role = ROLES.get(string(event.get("role")), "user")
            if not event.get("delta"):
                run.end_turn()
            run.say(role, flatten(event.get("content"), []), glue="")
        elif kind == "tool_use":
            run.call(event.get("tool_id"), event.get("tool_name"), event.get("parameters"))
        elif kind == "tool_result":
            failed = event.get("status") == "error"
            run.result(event.get("tool_id"), event.get("output") or error, failed)
        elif kind == "error" or error:
            run.say_alone("system", error or event.get("message"))
    return run


def _is_stream_event(event: Record) -> bool:
    kind = event.get("type")
    return (kind == "init" and "session_id" in event) or (kind == "tool_use" and "tool_id" in event)
