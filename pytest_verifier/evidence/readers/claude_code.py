"""Claude Code: session logs, stream-json, the GitHub action's array, and the Agent SDK."""

from __future__ import annotations

import re
from typing import Any

from pytest_verifier.evidence.readers.content import flatten
from pytest_verifier.evidence.readers.fields import Record, record, records, string
from pytest_verifier.evidence.readers.messages import add_content
from pytest_verifier.evidence.readers.run import Run

_COMMAND_NAME = re.compile(r"<command-name>([^<]*)</command-name>")
_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_LEADING_REMINDERS = re.compile(rf"\A(?:{_REMINDER}.*?{_REMINDER_END}\s*)++", re.DOTALL)
_INJECTED = ("<local-command-", "<ide_opened_file>")
_NOTICES = ("<task-notification>", "<bash-input>", "<bash-stdout>")
"""Filed as the user's, but no request to the agent."""


def read_claude_code(lines: list[Record]) -> Run | None:
    if not any(map(_is_event, lines[:2_000])):
        return None
    logged = any("parentUuid" in line or "sessionId" in line for line in lines[:50])
    name = "claude-code-session" if logged else "claude-code-stream"
    session = _Session(Run(name, exact_ids=True, polish=lambda text: (_unreminded(text), False)))
    # A subagent's own log holds nothing else, and is then the run.
    has_main = any(_is_message(line) and not _is_subagent(line) for line in lines)
    seen: set[str] = set()
    delegated = 0
    for line in lines:
        if uuid := string(line.get("uuid")):
            if uuid in seen:  # A resumed session repeats lines.
                continue
            seen.add(uuid)
        if has_main and _is_subagent(line):
            blocks = records(record(line.get("message")).get("content"))
            delegated += sum(block.get("type") == "tool_use" for block in blocks)
        else:
            session.add(line)
    session.flush_command()
    if delegated:
        note = f"Subagents' reports are shown, but not their own tool calls ({delegated})."
        session.run.notes.append(note)
    return session.run


def _is_message(line: Record) -> bool:
    return line.get("type") in ("user", "assistant") and "content" in record(line.get("message"))


def _is_event(line: Record) -> bool:
    is_frame = line.get("type") in ("system", "result") and "subtype" in line
    return _is_message(line) or (is_frame and "session_id" in line)


def _is_subagent(line: Record) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def _unreminded(text: str) -> str:
    """Without the reminder that the harness appends."""
    if _REMINDER_END in text[-40:] and text.rstrip().endswith(_REMINDER_END):
        before, found, _ = text.rpartition(_REMINDER)
        if found and (not before or before.endswith("\n")):
            return before.rstrip("\n")
    return text


class _Session:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.replied = False
        self.reply_id: object = None
        self.command = ""
        """A slash command, held until the next line shows whether it was meant for the model."""

    def add(self, line: Record) -> None:
        kind, message = line.get("type"), record(line.get("message"))
        if kind == "assistant":
            self._add_reply(line, message)
        elif kind == "user":
            self._add_user(line, message.get("content"))
        elif kind == "attachment":
            attachment = record(line.get("attachment"))
            if attachment.get("type") == "queued_command":  # Typed while the agent worked.
                self._add_user({}, attachment.get("prompt"))
        elif kind == "result":
            self._add_ending(line)
        elif line.get("subtype") == "local_command":
            self.command = ""

    def flush_command(self) -> None:
        if self.command:
            self.run.say_alone("user", self.command)
            self.command = ""

    def _add_reply(self, line: Record, message: Record) -> None:
        self.flush_command()
        if line.get("isApiErrorMessage") or line.get("error"):
            self.run.say_alone("system", message.get("content"))
        elif message.get("model") != "<synthetic>":
            if message.get("id") != self.reply_id:  # One reply takes a line for each block.
                self.run.end_turn()
            self.replied, self.reply_id = True, message.get("id")
            add_content(self.run, "assistant", message.get("content"))

    def _add_user(self, line: Record, content: Any) -> None:
        blocks = content if type(content) is list else [{"type": "text", "text": string(content)}]
        if len(blocks) == 1 and record(blocks[0]).get("type") == "tool_result":
            add_content(self.run, "user", blocks)
            return
        blocks = [kept for block in records(blocks) if (kept := self._spoken(block))]
        if line.get("isCompactSummary"):
            if not self.run.turns:  # Otherwise the lines that it sums up are still there.
                self.run.say_alone("system", blocks)
        elif line.get("isMeta") or line.get("isSynthetic"):
            if self.command and blocks:
                self.command += "\n\n" + flatten(blocks, [])
                self.flush_command()
        elif blocks:
            self.flush_command()
            self.run.end_turn()
            notice = string(blocks[0].get("text")).startswith(_NOTICES)
            add_content(self.run, "system" if notice else "user", blocks)

    def _spoken(self, block: Record) -> Record | None:
        """The block without the harness's wrappers, or None where nothing else is in it."""
        if block.get("type") != "text":
            return block
        text = _unreminded(string(block.get("text"))).strip()
        text = _LEADING_REMINDERS.sub("", text)
        if text.startswith(("<local-command-stdout>", "<local-command-stderr>")):
            self.command = ""
        if text.startswith("<command-") and (name := _COMMAND_NAME.search(text)):
            arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
            self.command = f"{name[1]} {arguments}".strip()
            return None
        return {"type": "text", "text": text} if text and not text.startswith(_INJECTED) else None

    def _add_ending(self, line: Record) -> None:
        subtype = string(line.get("subtype"))
        if line.get("is_error") or subtype.startswith("error"):
            reason = flatten(line.get("errors") or line.get("result"), []) or subtype
            self.run.say_alone("system", f"The run ended with an error: {reason}")
        elif (structured := line.get("structured_output")) is not None:
            self.run.say_alone("assistant", structured)
        elif not self.replied:
            self.run.say_alone("assistant", line.get("result"))
