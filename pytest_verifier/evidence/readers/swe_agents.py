"""SWE-agent and mini-swe-agent."""

from __future__ import annotations

import re

from pytest_verifier.evidence.readers import responses
from pytest_verifier.evidence.readers.content import flatten
from pytest_verifier.evidence.readers.fields import Record, record, records, string
from pytest_verifier.evidence.readers.run import Run

_FENCE = re.compile(r"```(?:mswea_bash_command|bash)[ \t]*\n")
_RETURN_CODE = re.compile(r'<returncode>(-?\d+)<|\{\s*"returncode": (-?\d+)')


def read_swe_agent(data: Record) -> Run | None:
    steps = records(data.get("trajectory"))
    if not any("action" in step and "observation" in step for step in steps):
        return None
    if "history" not in data and not all("thought" in step for step in steps):
        return None
    run = Run("swe-agent")
    for message in records(data.get("history")):
        if message.get("is_demo"):
            continue
        if message.get("role") == "assistant":
            break
        if message.get("role") == "user":
            run.say("user", flatten(message.get("content"), []))
    for step in steps:
        run.say_alone("assistant", step.get("thought") or step.get("response"))
        if action := flatten(step.get("action"), []).strip():
            run.completed_call("shell", action, step.get("observation") or "", False)
        else:
            run.say_alone("system", step.get("observation"))
    _add_ending(run, record(data.get("info")))
    return run


def read_mini(data: Record) -> Run | None:
    info = record(data.get("info"))
    named = string(data.get("trajectory_format")).startswith("mini-swe") or "mini_version" in info
    return _read_mini(records(data.get("messages")), info) if named else None


def read_mini_list(messages: list[Record]) -> Run | None:
    opening = messages[:12]
    answers = (flatten(m.get("content"), []) for m in opening if m.get("role") == "user")
    if messages[-1].get("role") == "exit" or any(a.startswith("<returncode>") for a in answers):
        return _read_mini(messages, {})
    return None


def _read_mini(messages: list[Record], info: Record) -> Run:
    run = Run("mini-swe-agent", polish=_return_code)
    uses_tools = any(m.get("tool_calls") or "output" in m for m in messages)
    commanded = False
    for message in messages:
        role = message.get("role")
        if role == "exit":
            info = {**record(message.get("extra")), **info}
        elif role == "assistant" and not uses_tools:
            commanded = _add_fenced(run, flatten(message.get("content"), []))
        elif role == "user" and commanded:
            run.result(None, message.get("content"))
            commanded = False
        elif role != "system":
            for item in records(message.get("output")) or [message]:
                responses.add_item(run, item)
    _add_ending(run, info)
    return run


def _add_fenced(run: Run, reply: str) -> bool:
    """The harness runs a reply's command only if there is exactly one."""
    before, *blocks = _FENCE.split(reply)
    command, closed, after = blocks[0].rpartition("\n```") if len(blocks) == 1 else ("", "", "")
    run.say_alone("assistant", before + after if closed else reply)
    if closed:
        run.call(None, "bash", command)
    return bool(closed)


def _return_code(text: str) -> tuple[str, bool]:
    found = _RETURN_CODE.match(text)
    return text, bool(found and (found[1] or found[2]) != "0")


def _add_ending(run: Run, info: Record) -> None:
    run.end_turn()
    if status := string(info.get("exit_status")):
        run.say("system", f"The run ended: {status}")
    if patch := string(info.get("submission")).strip():
        calls = next((turn.calls for turn in reversed(run.turns) if turn.calls), [])
        if not any(patch in result for call in calls for result in call.results):
            run.say("system", f"It submitted:\n{patch}")
