"""Codex CLI: rollout logs and `exec --json` events."""

from __future__ import annotations

import re

from pytest_verifier.evidence.readers import responses
from pytest_verifier.evidence.readers.fields import (
    Record,
    decoded,
    first,
    record,
    records,
    string,
    without,
)
from pytest_verifier.evidence.readers.run import Run

_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "<recommended_plugins>",
    "<skill>",
    "<image",
    "</image>",
    "# AGENTS.md",
)
_NOTICES = ("<turn_aborted>", "<subagent_notification>")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines):.*\n"
    r"|(?:Exit code:|Process exited with code) (?P<code>-?\d+)\n|(?P<running>Process running.*\n))+"
    r"Output:\n?"
)


def read_rollout(lines: list[Record]) -> Run | None:
    wrapped = any(
        line.get("type") in ("session_meta", "response_item") and "payload" in line
        for line in lines[:200]
    )
    # The first versions wrote bare items, between lines of state.
    if not wrapped and not any(line.get("record_type") == "state" for line in lines[:5]):
        return None
    run = Run("codex-rollout", exact_ids=True, polish=_shell_output)
    for line in lines:
        kind, payload = line.get("type"), record(line.get("payload"))
        if kind == "response_item" or not wrapped:
            _add_item(run, payload if wrapped else line)
        elif kind == "compacted" and not run.turns:
            for item in records(payload.get("replacement_history")):
                _add_item(run, item)
            run.say_alone("system", payload.get("message"))
        elif kind == "event_msg" and payload.get("type") == "error":
            run.say_alone("system", payload.get("message"))
    return run


def _add_item(run: Run, item: Record) -> None:
    role = item.get("role")
    if role in ("developer", "system"):
        return
    if role == "user" and (blocks := records(item.get("content"))):
        kept = [b for b in blocks if not string(b.get("text")).lstrip().startswith(_INJECTED)]
        notice = bool(kept) and string(kept[0].get("text")).startswith(_NOTICES)
        item = {"role": "system" if notice else "user", "content": kept}
    responses.add_item(run, item)


def _shell_output(text: str) -> tuple[str, bool]:
    """Keep the exit code, and drop the timings and ids that differ on every run."""
    if header := _HEADER.match(text):
        code, output = header["code"], (header["running"] or "") + text[header.end() :]
    elif text.startswith('{"output":') and "metadata" in (fields := record(decoded(text))):
        code, output = record(fields["metadata"]).get("exit_code"), string(fields.get("output"))
    else:
        return text, False
    return _with_exit_code(output, code)


def _with_exit_code(output: str, code: object) -> tuple[str, bool]:
    if code is None:
        return output, False
    return f"Exit code: {code}\n{output}", code not in (0, "0")


def read_exec(events: list[Record]) -> Run | None:
    starts = ("thread.started", "turn.started", "item.started", "item.completed")
    if not any(event.get("type") in starts for event in events[:50]):
        return None
    # Each item's last state, in the order of starting. A killed run leaves only the start.
    latest: dict[object, Record] = {}
    turn = 0
    for position, event in enumerate(events):
        kind = string(event.get("type"))
        turn += kind in ("thread.started", "turn.started")
        if item := record(event.get("item")):
            latest[turn, string(item.get("id")) or position] = item
        elif kind in ("error", "turn.failed"):
            message = string(event.get("message") or record(event.get("error")).get("message"))
            latest[turn, message] = {"type": "error", "message": message}
    run = Run("codex-exec")
    for item in latest.values():
        _add_exec_item(run, item)
    return run


def _add_exec_item(run: Run, item: Record) -> None:
    kind, status = first(item, "type", "item_type"), item.get("status")
    failed = status in ("failed", "declined")
    if kind in ("agent_message", "assistant_message", "plan"):
        run.say_alone("assistant", item.get("text"))
    elif kind == "error":
        run.say_alone("system", item.get("message"))
    elif kind == "command_execution":
        output = string(item.get("aggregated_output"))
        output, nonzero = _with_exit_code(output, item.get("exit_code"))
        result = output or (None if status == "in_progress" else string(status))
        run.completed_call("shell", item.get("command"), result, failed or nonzero)
    elif kind == "file_change":
        result = None if status == "in_progress" else string(status)
        run.completed_call(kind, item.get("changes"), result, failed)
    elif kind == "mcp_tool_call":
        answer = record(item.get("result"))
        content = answer.get("content") or answer.get("structured_content")
        name = f"{string(item.get('server'))}.{string(item.get('tool'))}"
        error = record(item.get("error")).get("message")
        run.completed_call(name, item.get("arguments"), error or content, failed or error)
    elif kind == "collab_tool_call":
        reports = list(record(item.get("agents_states")).values())
        run.completed_call(item.get("tool"), item.get("prompt"), reports or None, failed)
    elif kind == "web_search":
        run.completed_call(kind, without(item, "id", "type"), None, failed)
