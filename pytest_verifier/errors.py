"""Every error that we raise on purpose. Each message names the cause and the remedy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class VerifierError(Exception):
    """The base of our errors. None of them says anything about an output's quality."""

    usage: Any = None
    """The `Usage` of the call that ended in this error, if it reached the engine."""


class InputError(VerifierError, ValueError):
    """A setting, rubric or input is wrong."""


class NoVerdict(VerifierError):
    """The model could not be reached or read, so there is no score."""


class ModelUnavailable(NoVerdict):
    """No later call can succeed either: a bad key, an empty balance, an unknown model."""


class TransientFailure(NoVerdict):
    """A failed request that is worth sending again."""

    def __init__(
        self, message: str, retry_after: float | None = None, overloaded: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.overloaded = overloaded
        """The server asked for less traffic."""


class ContextOverflow(NoVerdict):
    """The server found the prompt too long. The sizes are in its own tokens, where it gave any."""

    def __init__(self, message: str, limit: int | None = None, used: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit
        self.used = used


class TooLarge(NoVerdict):
    """Evidence that may not be shortened does not fit the model's context."""

    def __init__(self, message: str, output: int | None = None) -> None:
        super().__init__(message)
        self.output = output
        """The position of the output at fault; None where the task itself is too long."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name."""
    from difflib import get_close_matches

    names = sorted(known)
    close = get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(names)}."
