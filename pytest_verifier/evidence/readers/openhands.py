"""OpenHands: the older event arrays, and the SDK's events."""

from __future__ import annotations

from typing import Any

from pytest_verifier.evidence.readers.content import add_image, flatten
from pytest_verifier.evidence.readers.fields import Record, first, record, records, string, without
from pytest_verifier.evidence.readers.messages import add_message
from pytest_verifier.evidence.readers.run import Run
from pytest_verifier.evidence.transcript import Image, Role

_SDK_KINDS = ("ActionEvent", "ObservationEvent", "MessageEvent", "SystemPromptEvent")
_QUIET_ACTIONS = ("change_agent_state", "null", "system", "recall", "initialize")
_QUIET_OBSERVATIONS = ("agent_state_changed", "null", "recall")


def read_openhands(events: list[Record]) -> Run | None:
    if any(event.get("kind") in _SDK_KINDS for event in events[:200]):
        add = _add_sdk_event
    elif any(_is_old_event(event) for event in events[:50]):
        add = _add_old_event
    else:
        return None
    run = Run("openhands", exact_ids=True)
    for event in events:
        add(run, event)
    return run


def _is_old_event(event: Record) -> bool:
    acted = ("action" in event and "args" in event) or (
        "observation" in event and "extras" in event
    )
    return acted and event.get("source") in ("user", "agent", "environment")


def _add_old_event(run: Run, event: Record) -> None:
    action, args = string(event.get("action")), record(event.get("args"))
    metadata = record(event.get("tool_call_metadata"))
    if action == "message":
        role: Role = "user" if event.get("source") == "user" else "assistant"
        run.say_alone(role, args.get("content") or event.get("message"))
        urls = first(args, "image_urls", "images_urls")
        for url in urls if type(urls) is list else ():
            images: list[Image] = []
            run.say(role, add_image(url, images), images)
    elif action and action not in _QUIET_ACTIONS and not action.startswith("condensation"):
        if thought := args.get("thought"):
            run.say_alone("assistant", thought)
        if metadata or action != "finish":
            arguments = _model_arguments(metadata) or without(args, "thought")
            run.call(str(event.get("id")), metadata.get("function_name") or action, arguments)
        if action == "finish":
            run.say_alone(
                "assistant", args.get("final_thought") or record(args.get("outputs")).get("content")
            )
    elif "observation" in event:
        _add_old_observation(run, event)


def _model_arguments(metadata: Record) -> Any:
    """What the model wrote. The event's own `args` are the harness's translation of it."""
    for choice in records(record(metadata.get("model_response")).get("choices")):
        for call in records(record(choice.get("message")).get("tool_calls")):
            if call.get("id") == metadata.get("tool_call_id"):
                return record(call.get("function")).get("arguments")
    return None


def _add_old_observation(run: Run, event: Record) -> None:
    kind, extras = event["observation"], record(event.get("extras"))
    if kind is None or kind in _QUIET_OBSERVATIONS:
        if extras.get("agent_state") == "error":
            run.say_alone("system", f"The run ended with an error. {string(extras.get('reason'))}")
    elif event.get("cause") is None and kind in ("error", "condense"):
        run.say_alone("system", event.get("content"))
    else:
        text, nonzero = _with_exit_code(flatten(event.get("content"), []), extras)
        failed = nonzero or kind in ("error", "user_rejected") or extras.get("error") is True
        cause = event.get("cause")
        run.result(None if cause is None else str(cause), text, failed)


def _with_exit_code(text: str, fields: Record) -> tuple[str, bool]:
    code = first({**record(fields.get("metadata")), **without(fields)}, "exit_code")
    if type(code) is not int or code == -1:  # -1: still running, or never started
        return text, False
    return f"{text}\nExit code: {code}".lstrip("\n"), code != 0


def _add_sdk_event(run: Run, event: Record) -> None:
    kind, id = event.get("kind"), event.get("tool_call_id")
    if kind == "MessageEvent":
        add_message(run, record(event.get("llm_message")))
    elif kind == "ActionEvent":
        if thought := flatten(event.get("thought") or None, []).rpartition("</think>")[2].strip():
            run.say_alone("assistant", thought)
        call, action = record(event.get("tool_call")), record(event.get("action"))
        arguments = first(record(call.get("function")) or call, "arguments")
        if action.get("kind") == "FinishAction":
            run.say_alone("assistant", action.get("message"))
        run.call(id, event.get("tool_name"), arguments or without(action, "kind"))
    elif kind == "ObservationEvent":
        seen = record(event.get("observation"))
        if seen.get("kind") != "FinishObservation":
            images: list[Image] = []
            content = first(seen, "content", "output")
            text = flatten(without(seen, "kind") if content is None else content or None, images)
            text, nonzero = _with_exit_code(text, seen)
            run.result(id, [text, *images] if images else text, nonzero or seen.get("is_error"))
    elif kind in ("AgentErrorEvent", "UserRejectObservation"):
        run.result(id, first(event, "error", "rejection_reason"), True)
    elif kind == "ConversationErrorEvent":
        run.say_alone("system", f"The run ended with an error: {string(event.get('detail'))}")
