"""A run in a format that we do not know still keeps its label from the model."""

from __future__ import annotations

from typing import Any

_OUTCOMES = ("reward", "rewards", "reward_info", "verifier_result")
_RUN_FIELDS = frozenset(
    {"trajectory", "traj", "transcript", "events", "messages", "steps"}
    | {"history", "chat_history", "conversation", "conversations"}
)


def without_outcomes(data: Any, text: str) -> Any | None:
    """None where there is no label to hide. `text`, the data as JSON, tells that quickly."""
    if not any(f'"{name}":' in text for name in _OUTCOMES) or not _holds_a_run(data):
        return None
    kept = _stripped(data)
    return None if kept == data else kept


def _holds_a_run(data: Any) -> bool:
    if type(data) is dict:
        return _is_message(data) or any(
            name in _RUN_FIELDS or _holds_a_run(value) for name, value in data.items()
        )
    return type(data) is list and any(map(_holds_a_run, data))


def _is_message(data: dict[str, Any]) -> bool:
    return "role" in data and "content" in data


def _stripped(data: Any) -> Any:
    """Within the run itself, a `reward` is something that the agent saw."""
    if type(data) is list:
        return [_stripped(item) for item in data]
    if type(data) is not dict:
        return data
    return {
        name: value if name in _RUN_FIELDS or _is_message(data) else _stripped(value)
        for name, value in data.items()
        if name not in _OUTCOMES
    }
