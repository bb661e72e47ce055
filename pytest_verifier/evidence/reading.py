"""Any input as a Transcript."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from types import FunctionType, MethodType
from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.cleaning import encodable, tidy
from pytest_verifier.evidence.files import decode, read_bytes
from pytest_verifier.evidence.images import as_image, is_pil, load_image
from pytest_verifier.evidence.limits import MAX_BYTES, too_big, too_deep
from pytest_verifier.evidence.outcomes import without_outcomes
from pytest_verifier.evidence.transcript import Image, Step, Transcript

Reader = Callable[[Any], Transcript | None]

_AS_DATA = "This is no transcript format that we know, so it is judged as data."


def read(source: object, *, images: Any = (), readers: Iterable[Reader] = ()) -> Transcript:
    """A `str` is always text, and a path is always a file. `images` join the last step."""
    try:
        transcript = _read(source, tuple(readers))
    except RecursionError:
        raise too_deep("The input") from None
    if images is None:
        return transcript
    several = isinstance(images, Iterable) and not isinstance(images, str | bytes | bytearray)
    loaded = tuple(map(load_image, images if several else [images]))
    if not loaded:
        return transcript
    *earlier, last = transcript.steps or (Step("assistant"),)
    return replace(transcript, steps=(*earlier, replace(last, images=last.images + loaded)))


def _read(source: object, readers: tuple[Reader, ...]) -> Transcript:
    if isinstance(source, str):
        if len(source) > MAX_BYTES:
            raise too_big("The text")
        return _text(source)
    if source is None:
        raise InputError("Got None, so there is nothing to judge. Is a `return` missing?")
    if isinstance(source, FunctionType | MethodType):
        raise InputError(f"Got the function {source.__name__}. Call it, and pass its result.")
    if isinstance(source, Transcript):
        return source.map_text(encodable)
    if isinstance(source, os.PathLike):
        with _collector_paused():
            return _read_file(read_bytes(source), PurePath(source), readers)
    if isinstance(source, bytes | bytearray):
        if len(source) > MAX_BYTES:
            raise too_big("The input")
        return _read_file(bytes(source), PurePath("The input"), readers)
    if isinstance(source, Image) or is_pil(source):
        return _text("", load_image(source))
    steps: Any = source if isinstance(source, list | tuple) else [source]
    if steps and all(isinstance(step, Step) for step in steps):
        return Transcript("steps", tuple(steps)).map_text(encodable)

    from pytest_verifier.evidence.objects import plain

    return _from_hooks(source, readers) or _read_data(plain(source))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large file makes millions of objects and no cycles, so scanning them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read_file(content: bytes, path: PurePath, readers: tuple[Reader, ...]) -> Transcript:
    from pytest_verifier.evidence.records import parse_records

    if image := as_image(content):
        return _text("", image)
    text = decode(content, path)
    del content
    records = parse_records(text, path)
    if records is None:
        return _text(text)
    del text
    data = records.values[0] if len(records.values) == 1 else records.values
    transcript = _from_hooks(data, readers) or _read_data(data)
    return replace(transcript, notes=records.notes + transcript.notes)


def _from_hooks(data: object, readers: tuple[Reader, ...]) -> Transcript | None:
    for reader in readers:
        found: object = reader(data)
        if isinstance(found, Transcript):
            return found.map_text(encodable)
        if found is not None:
            raise InputError(
                f"A transcript reader returned a {type(found).__name__}. "
                "Return a Transcript, or None for data that is not yours."
            )
    return None


def _read_data(data: Any) -> Transcript:
    from pytest_verifier.evidence.objects import to_json
    from pytest_verifier.evidence.readers import read_run

    if isinstance(data, str):
        return _text(data)
    if run := read_run(data):
        return run
    images: list[Image] = []
    text, notes = to_json(data, images), [_AS_DATA]
    if (unlabelled := without_outcomes(data, text)) is not None:
        images.clear()
        text = to_json(unlabelled, images)
        notes.append("The run's reward is not shown to the model.")
    step = Step("assistant", tidy(text), images=tuple(images))
    return Transcript("data", (step,), notes=tuple(notes))


def _text(text: str, *images: Image) -> Transcript:
    # Joining drops a subclass, which may not pickle.
    exact = text if type(text) is str else "".join([text, ""])
    return Transcript("text", (Step("assistant", encodable(exact), images=images),))
