"""Images from paths, bytes and PIL. Nothing here fetches a URL."""

from __future__ import annotations

import binascii
import io
import os
from typing import Any

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_bytes
from pytest_verifier.evidence.limits import MAX_IMAGE_BYTES, too_big
from pytest_verifier.evidence.transcript import Image

_URL_SAFE = str.maketrans("-_", "+/")


def load_image(source: object) -> Image:
    """An image that the user named. Here, and only here, a `str` is a path."""
    if isinstance(source, Image):
        return source
    name = "The image"
    if isinstance(source, str) and source.startswith(("http://", "https://", "data:")):
        raise InputError("An image cannot be a URL. Pass its path or its bytes.")
    if isinstance(source, str | os.PathLike):
        name, data = str(source), read_bytes(source, MAX_IMAGE_BYTES)
    elif isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif is_pil(source):
        data = _png(source)
    else:
        kind = type(source).__name__
        raise InputError(f"An image must be a path, bytes or a PIL image, not {kind}.")
    if image := as_image(data):
        return image
    raise InputError(f"{name} is not a PNG, JPEG, GIF or WebP image. Convert it to one of these.")


def as_image(data: bytes) -> Image | None:
    """Go by the content: recorded media types are often wrong, and servers check."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        kind = "png"
    elif data.startswith(b"\xff\xd8\xff"):
        kind = "jpeg"
    elif data.startswith((b"GIF87a", b"GIF89a")):
        kind = "gif"
    elif data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        kind = "webp"
    else:
        return None
    if len(data) > MAX_IMAGE_BYTES:
        raise too_big("An image", MAX_IMAGE_BYTES)
    return Image(data, f"image/{kind}")


def from_base64(text: str) -> Image | None:
    """The image in a data URL or in bare base64, if it holds one."""
    if text.startswith("data:"):
        text = text.partition(",")[2]
    if "-" in text or "_" in text:
        text = text.translate(_URL_SAFE)
    try:
        return as_image(binascii.a2b_base64(text + "=="))
    except InputError:
        raise
    except ValueError:
        return None


def is_pil(value: object) -> bool:
    return any(kind.__module__ == "PIL.Image" for kind in type(value).__mro__)


def _png(picture: Any) -> bytes:
    if picture.mode not in ("1", "L", "LA", "P", "RGB", "RGBA"):
        picture = picture.convert("RGB")
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()
