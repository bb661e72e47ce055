"""Tell a transcript's format by its content, and read it."""

from __future__ import annotations

from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.readers import (
    atif,
    claude_code,
    codex,
    frameworks,
    gemini_cli,
    openhands,
    otel,
    swe_agents,
)
from pytest_verifier.evidence.readers.conversations import (
    REPLIES,
    is_message,
    note_unread,
    read_conversation,
)
from pytest_verifier.evidence.readers.fields import Record, records
from pytest_verifier.evidence.readers.run import Run
from pytest_verifier.evidence.transcript import Transcript

_OF_AN_OBJECT = (atif.read_atif, swe_agents.read_swe_agent, swe_agents.read_mini)
_OF_A_LOG = (
    codex.read_rollout,
    codex.read_exec,
    gemini_cli.read_session,
    gemini_cli.read_stream,
    openhands.read_openhands,
    otel.read_spans,
    claude_code.read_claude_code,
    swe_agents.read_mini_list,
)
_EARLIER_TURNS = ("history", "chat_history", "conversation")
_WRAPPERS = ("trajectory", "traj", "transcript", "events", *_EARLIER_TURNS, "values", "value")
_BENCHMARK_FORMATS = ("atif", "openhands")
"""Their wrappers hold only bookkeeping and labels."""


def read_run(data: Any) -> Transcript | None:
    """None where the data is no transcript."""
    run = _find(data)
    if run is None and type(data) is list and data:
        runs = [_find(item) for item in data[:2]]
        if len(data) == 1:
            run = runs[0]
        elif all(runs) and not is_message(data[0]):
            raise InputError(f"This holds {len(data):,} runs, not one. Pass them one at a time.")
    if run is None:
        return None
    if not run.turns:
        run.notes.append("The transcript holds no message and no tool call.")
    return run.build()


def _find(data: Any) -> Run | None:
    if type(data) is list:
        if not (lines := records(data)):
            # Early OpenHands saved each action with its observation, as a pair.
            paired = [event for pair in data for event in records(pair)]
            return openhands.read_openhands(paired) or read_conversation(data)
        run = _read_log(lines) or read_conversation(data)
        return run or (read_conversation(frameworks.streamed_messages(data)) if data[1:] else None)
    if type(data) is not dict:
        return None
    for read_object in _OF_AN_OBJECT:
        if run := read_object(data):
            return run
    if run := _read_log([data]) or _read_log(records(data.get("messages"))):
        return run
    if run := read_conversation(data):
        return run
    for name in _WRAPPERS:
        if run := _find(data.get(name)):
            if run.format in _BENCHMARK_FORMATS:
                return run
            if name in _EARLIER_TURNS and any(data.get(reply) for reply in (*REPLIES, "result")):
                return None  # The reply lies beside its history, so the whole is judged as data.
            note_unread(run, data, name)
            return run
    return None


def _read_log(lines: list[Record]) -> Run | None:
    return next(filter(None, (read(lines) for read in _OF_A_LOG)), None) if lines else None
