"""The Agent Trajectory Interchange Format of Harbor and Terminal-Bench."""

from __future__ import annotations

from typing import Any

from pytest_verifier.evidence.readers.content import flatten
from pytest_verifier.evidence.readers.fields import Record, first, record, records, string
from pytest_verifier.evidence.readers.messages import ROLES, add_content
from pytest_verifier.evidence.readers.run import Run
from pytest_verifier.evidence.transcript import Role

_HARNESSES = ("terminus", "openhands", "swe-agent", "claude-code", "codex", "gemini-cli")
"""Agents whose system steps are their own boilerplate, and no application's policy."""


def read_atif(data: Record) -> Run | None:
    steps = records(data.get("steps"))
    if not any("source" in step and ("message" in step or "step_id" in step) for step in steps):
        return None
    if "schema_version" not in data and not any(s.get("source") == "agent" for s in steps):
        return None
    run = Run("atif")
    agent = string(record(data.get("agent")).get("name")).lower()
    is_harness = any(name in agent for name in _HARNESSES)
    has_user = any(_role(step) == "user" or _terminus_task(step.get("message")) for step in steps)
    working = False
    for step in steps:
        role, message = _role(step), step.get("message")
        working = working or role == "assistant"
        if not working and (task := _terminus_task(message)):
            role, message = "user", task
        elif not working and role == "system" and is_harness and has_user:
            continue
        run.end_turn()
        add_content(run, role, message)
        _add_calls(run, step, shared_screen="terminus" in agent)
    if data.get("continued_trajectory_ref"):
        run.notes.append("The run continues in another file, which is not read.")
    return run


def _role(step: Record) -> Role:
    source = string(step.get("source")).strip().lower()
    return ROLES.get(source, "assistant" if step.get("tool_calls") else "system")


def _terminus_task(message: object) -> str:
    text = string(message)
    if not text.startswith("You are an AI assistant tasked with solving command-line tasks"):
        return ""
    task = text.partition("\nTask Description:\n")[2] or text.partition("\nInstruction:\n")[2]
    return task.rpartition("\nCurrent terminal state:")[0] or task


def _add_calls(run: Run, step: Record, shared_screen: bool) -> None:
    calls = records(step.get("tool_calls"))
    for call in calls:
        name = first(call, "function_name", "tool_name", "name")
        run.call(call.get("tool_call_id"), name, _arguments(call.get("arguments")))
    results = records(record(step.get("observation")).get("results"))
    for result in results:
        id, content = result.get("source_call_id"), result.get("content")
        if content is None and not calls:
            continue
        if len(results) == 1 < len(calls) and (shared_screen or not id):
            id = calls[-1].get("tool_call_id")  # One screen shows what all the calls did.
        if calls or _role(step) == "assistant":
            run.result(id, content, record(result.get("extra")).get("is_error"))
        else:
            run.say("system", flatten(content, []))


def _arguments(arguments: Any) -> Any:
    fields = record(arguments)
    only_keys = "keystrokes" in fields and fields.keys() <= {"keystrokes", "duration"}
    return fields["keystrokes"] if only_keys else arguments
