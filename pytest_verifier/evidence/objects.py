"""Live objects as plain data, without importing the packages that made them."""

from __future__ import annotations

import dataclasses
import inspect
import json
import numbers
import os
import re
from collections.abc import AsyncIterable, Collection, Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.images import as_image, is_pil, load_image
from pytest_verifier.evidence.limits import MAX_BYTES, MAX_DEPTH, too_big, too_deep
from pytest_verifier.evidence.transcript import Image

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SCALARS = (int, float, bool, type(None))
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_ITEM_SIZE = 8
"""What a value counts towards the size limit, besides its characters."""


def plain(source: object) -> Any:
    """JSON's types, except that images and paths stay what they are."""
    return _Walk().convert(source, 0)


def to_json(data: Any, images: list[Image] | None = None) -> str:
    """Plain data as one line of JSON. Its images are named in it, and added to `images`."""

    def spell(value: Image | PurePath) -> str:
        if not isinstance(value, Image):
            return str(value)
        if images is not None:
            images.append(value)
        return "[image]"

    try:
        return _encode(data)
    except TypeError:
        return json.dumps(data, ensure_ascii=False, default=spell)


class _Walk:
    def __init__(self) -> None:
        self.size = 0
        self.open: set[int] = set()
        self.done: dict[int, tuple[object, Any, int]] = {}
        """Shared parts are converted once but counted each time, as their text will be."""

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            self.size += len(value) + _ITEM_SIZE
            return value
        self.size += _ITEM_SIZE
        if kind in _SCALARS:
            return value
        key = id(value)
        if key in self.open:
            return "[circular reference]"
        if key in self.done:
            _, result, size = self.done[key]
            self.size += size
        else:
            if depth >= MAX_DEPTH:
                raise too_deep("The input")
            before = self.size
            self.open.add(key)
            result = self._expand(value, depth + 1)
            self.open.remove(key)
            self.done[key] = (value, result, self.size - before)
        if self.size > MAX_BYTES:
            raise too_big("The input")
        return result

    def _expand(self, value: Any, depth: int) -> Any:
        if type(value) not in (dict, list):
            value = _simplify(value)
            if isinstance(value, str):
                self.size += len(value)
                return value
            if isinstance(value, (Image, PurePath, *_SCALARS)):
                return value
        if self.size + len(value) * _ITEM_SIZE > MAX_BYTES:
            raise too_big("The input")
        if isinstance(value, Mapping):
            return {self._key(k, depth): self.convert(v, depth) for k, v in value.items()}
        items = [self.convert(item, depth) for item in value]
        return sorted(items, key=to_json) if isinstance(value, set | frozenset) else items

    def _key(self, key: object, depth: int) -> str:
        name = self.convert(key, depth)
        return name if isinstance(name, str) else to_json(name).strip('"')


def _simplify(value: Any) -> Any:
    """One step towards plain data: a scalar, an image, a path, a mapping or a collection."""
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    if isinstance(value, str):
        return "".join([value, ""])
    if isinstance(value, Image | PurePath):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return _from_bytes(bytes(value))
    if is_pil(value):
        return load_image(value)
    if isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value):
        return f"<{getattr(value, '__name__', 'function')}>"
    _refuse_unfinished(value)
    if (run := _run_of(value)) is not None:
        return run
    if hasattr(type(value), "model_fields"):
        return _model_fields(value)
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value) if f.repr}
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {_ADDRESS.sub('', str(value))}"
    for method in ("_asdict", "to_dict", "tolist", "isoformat"):
        if callable(getattr(type(value), method, None)):
            return getattr(value, method)()
    if isinstance(value, Collection):
        return value
    if isinstance(value, numbers.Integral | float):
        return float(value) if isinstance(value, float) else int(value)
    if isinstance(value, os.PathLike):
        return PurePath(value)
    return _describe(value)


def _refuse_unfinished(value: object) -> None:
    kind = type(value).__name__
    if inspect.isawaitable(value):
        raise InputError(f"Got a {kind} that was never awaited. Await it, and pass its result.")
    if isinstance(value, Iterator | AsyncIterable):
        raise InputError(
            f"Got a {kind}, which reading would use up. Collect it first, with list(...) "
            'or "".join(...), or pass a file as a Path.'
        )


def _run_of(value: Any) -> Any:
    """The messages of a framework's result, which also holds agents, clients and keys."""
    kind = type(value)
    if callable(getattr(kind, "all_messages", None)):  # pydantic-ai
        return {
            "messages": value.all_messages(),
            "structured_response": _structured(value, "output"),
        }
    if callable(getattr(kind, "to_input_list", None)):  # OpenAI Agents SDK
        if getattr(value, "is_complete", True) is False:
            raise InputError("The run is still streaming. Read its events to the end first.")
        answer = _structured(value, "final_output")
        return {"input": value.to_input_list(), "structured_response": answer}
    for method in ("to_input_item", "get_history"):  # an Agents SDK item, a google-genai chat
        if callable(getattr(kind, method, None)):
            return getattr(value, method)()
    if kind.__module__.startswith("opentelemetry.") and hasattr(kind, "to_json"):
        return json.loads(value.to_json())
    if kind.__module__.startswith(("claude_agent_sdk.", "claude_code_sdk.")):
        return _claude_event(value)
    return None


def _claude_event(value: object) -> dict[str, Any]:
    """The Agent SDK tells its messages and blocks apart by class alone."""
    name, fields = type(value).__name__, getattr(value, "__dict__", {})
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub("(Message|Block)$", "", name)).lower()
    if name in ("UserMessage", "AssistantMessage"):
        return {**fields, "type": kind, "message": {"content": fields.get("content")}}
    return {**fields, "type": kind}


def _structured(result: object, name: str) -> object:
    answer = getattr(result, name, None)
    return None if isinstance(answer, str) else answer


def _model_fields(model: Any) -> dict[str, Any]:
    """Not `model_dump`, which warns or fails on what SDKs build without validation."""
    kind = type(model)
    hidden = {name for name, field in kind.model_fields.items() if field.exclude or not field.repr}
    fields = {name: value for name, value in vars(model).items() if name not in hidden}
    fields |= {name: getattr(model, name) for name in kind.model_computed_fields}
    fields |= model.model_extra or {}
    return fields


def _from_bytes(data: bytes) -> Image | str:
    try:
        return as_image(data) or data.decode()
    except UnicodeDecodeError:
        return f"[{len(data):,} bytes]"


def _describe(value: object) -> object:
    kind: Any = type(value)
    if kind.__str__ is object.__str__:
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
        public = [name for name in names if not name.startswith("_") and hasattr(value, name)]
        if public:
            return {name: getattr(value, name) for name in public}
    return _ADDRESS.sub("", str(value))
