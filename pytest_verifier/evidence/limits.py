"""How much input we take."""

from __future__ import annotations

from pytest_verifier.errors import InputError

MAX_BYTES = 200_000_000
MAX_IMAGE_BYTES = 20_000_000
MAX_DEPTH = 100


def too_big(name: object, limit: int = MAX_BYTES) -> InputError:
    return InputError(
        f"{name} is over the limit of {limit // 1_000_000} MB. Pass only the part to be judged."
    )


def too_deep(name: object) -> InputError:
    return InputError(
        f"{name} is nested over the limit of {MAX_DEPTH} levels. Pass only the part to be judged."
    )
