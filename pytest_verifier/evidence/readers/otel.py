"""OpenTelemetry GenAI spans: flat, from the console exporter, or in an OTLP envelope."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.readers.fields import Record, decoded, first, record, records, string
from pytest_verifier.evidence.readers.messages import add_content, add_message
from pytest_verifier.evidence.readers.run import Run

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "spans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
)
_ENDS = ("end_time", "endTimeUnixNano", "end_time_unix_nano", "timeUnixNano", "timestamp")
_EVENT = re.compile(r"gen_ai\.(?:(system|user|assistant|tool)\.message|choice)")
_INDEXED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,9})\.(?:tool_calls\.(\d{1,9})\.)?(\w+)")


def read_spans(items: list[Record]) -> Run | None:
    if not any("attributes" in item or first(item, *_ENVELOPES) for item in items[:50]):
        return None
    spans = [(span, _attributes(span)) for span in _spans(items)]
    names = (name for span, fields in spans for name in (*fields, _event_name(span, fields)))
    if not any(name.startswith("gen_ai.") for name in names):
        return None
    talks = [(s, a) for s, a in spans if first(a, _INPUT, _OUTPUT, "gen_ai.prompt.0.role")]
    if not talks:
        return _read_events(sorted((span for span, _ in spans), key=_end))
    # Each chat span repeats the history, and the outermost agent's is the last to end.
    chats = [(s, a) for s, a in talks if a.get("gen_ai.operation.name") != "invoke_agent"]
    last, attributes = max(reversed(chats or talks), key=lambda talk: _end(talk[0]))
    run = Run("otel-genai")
    if len({_trace(span) for span, _ in talks}) > 1:
        run.notes.append("The spans belong to several traces; only the last is judged.")
    add_content(run, "system", decoded(attributes.get("gen_ai.system_instructions")))
    for message in _messages(attributes, _INPUT) + _messages(attributes, _OUTPUT):
        add_message(run, message)
    for message in _indexed_messages(attributes) if not run.turns else ():
        add_message(run, message)
    for span, fields in spans:
        if _failed(span):
            run.fail(string(fields.get("gen_ai.tool.call.id")))
    if _failed(last):
        run.say_alone("system", "The last request to the model failed.")
    return run


def _read_events(spans: list[Record]) -> Run:
    """The older convention, with an event or a log record for each message."""
    messages: list[Record] = []
    answered = False
    for event in (event for span in spans for event in (*records(span.get("events")), span)):
        fields = _attributes({"attributes": event.get("attributes")})
        if not (found := _EVENT.fullmatch(_event_name(event, fields))):
            continue
        if answered and found[1]:  # The next request repeats the history.
            messages.clear()
        answered = not found[1]
        body = record(event.get("body") or decoded(fields.get("gen_ai.event.content"))) or fields
        body = record(_value(body)) if "kvlistValue" in body else body
        said = decoded(body.get("message", body))
        message = said if type(said) is dict else {"content": said}
        messages.append({**message, "role": found[1] or "assistant"})
    if not any(message.get("content") for message in messages):
        raise InputError(
            "These spans hold no messages. Turn on content capture in the instrumentation, such "
            "as OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and record the run again."
        )
    run = Run("otel-genai")
    for message in messages:
        add_message(run, message)
    return run


def _event_name(event: Record, fields: Record) -> str:
    return string(fields.get("event.name") or first(event, "event_name", "eventName", "name"))


def _spans(items: list[Record]) -> Iterator[Record]:
    for item in items:
        inner = first(item, *_ENVELOPES)
        yield from [item] if inner is None else _spans(records(inner))


def _attributes(span: Record) -> Record:
    """A span's own, and those of its events, where some instrumentations put the messages."""
    merged: Record = {}
    for holder in (*records(span.get("events")), span):
        attributes = holder.get("attributes")
        merged |= _key_values(attributes) if type(attributes) is list else record(attributes)
    return merged


def _key_values(pairs: object) -> Record:
    return {string(pair.get("key")): _value(pair.get("value")) for pair in records(pairs)}


def _value(typed: object) -> Any:
    for kind, value in record(typed).items():
        if kind.startswith("kvlist"):
            return _key_values(record(value).get("values"))
        if kind.startswith("array"):
            return [_value(item) for item in records(record(value).get("values"))]
        return value
    return None


def _messages(attributes: Record, name: str) -> list[Record]:
    messages = decoded(attributes.get(name))
    if messages and type(messages) is str:
        raise InputError(
            f"The span's {name} is not valid JSON. If the exporter cut it short, raise "
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and record the run again."
        )
    return records(messages)


def _indexed_messages(attributes: Record) -> list[Record]:
    """The older convention, with an attribute for each field: gen_ai.prompt.0.role."""
    messages: dict[tuple[bool, int], Record] = {}
    for key, value in attributes.items():
        if found := _INDEXED.fullmatch(key):
            side, index, call, name = found.groups()
            blank = {"role": "assistant", "calls": {}}
            message = messages.setdefault((side == "completion", int(index)), blank)
            if call:
                message["calls"].setdefault(int(call), {})[name] = value
            elif name != "calls":
                message[name] = value
    ordered = (messages[place] for place in sorted(messages))
    return [{**message, "tool_calls": list(message["calls"].values())} for message in ordered]


def _end(span: Record) -> str:
    """Nanoseconds or an ISO time, in a form that sorts."""
    end = first(span, *_ENDS)
    return f"{end:030.6f}" if type(end) is float else str(end or "").zfill(30)


def _trace(span: Record) -> str:
    return string(first({**record(span.get("context")), **span}, "trace_id", "traceId"))


def _failed(span: Record) -> bool:
    code = first(record(span.get("status")), "code", "status_code")
    return code in (2, "ERROR", "STATUS_CODE_ERROR")
