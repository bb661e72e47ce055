"""Content, which is a string or a list of blocks nearly everywhere, as text and images."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from pytest_verifier.evidence.images import from_base64, load_image
from pytest_verifier.evidence.objects import to_json
from pytest_verifier.evidence.readers.fields import Record, first, record, string, without
from pytest_verifier.evidence.transcript import Image

_TEXT = frozenset({"text", "input_text", "output_text", "refusal"})
_MEDIA = {
    *("image", "image_url", "image-url", "input_image", "computer_screenshot"),
    *("audio", "audio-url", "input_audio", "video", "video-url"),
    *("file", "input_file", "document", "document-url", "binary", "blob", "uri", "media"),
}
_GEMINI_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")
_HOLDERS = ("source", "image_url", "image_urls", "image", "file", "input_audio", *_GEMINI_MEDIA)
_PAYLOADS = ("data", "base64", "content", "url", "uri", "fileUri", "file_uri", "path", "file_id")
_ONLY_IN_BLOCKS = ("text", "refusal", "base64", "media_type", "mime_type", "mimeType", *_HOLDERS)
_BARE_BLOCK = {"type", "kind", "detail", "modality", *_PAYLOADS}

NOT_SHOWN = "[attachment, not shown"


def flatten(content: Any, images: list[Image]) -> str:
    """Blocks become their text, and other data becomes JSON. Images are added to `images`."""
    if type(content) is str:
        return content
    if content is None:
        return ""
    blocks = content if type(content) is list else [content]
    if not any(map(_is_block, blocks)):
        return to_json(content, images)
    return "\n".join(filter(None, [block_text(block, images) for block in blocks]))


def block_text(block: Any, images: list[Image]) -> str:
    if type(block) is str:
        return block
    if isinstance(block, Image) or (isinstance(block, PurePath) and _is_image_file(block)):
        return add_image(block, images)
    if type(block) is dict:
        if (text := _text(block)) is not None:
            return text
        if _is_media(block):
            return _media(block, images)
    return to_json(block, images)


def add_image(source: object, images: list[Image]) -> str:
    """Returns what stands for an image that is only referred to.

    A transcript is untrusted, so its URLs are not fetched and its file names are not opened.
    A `Path` can only have come from the caller's own code.
    """
    if isinstance(source, Image | PurePath):
        images.append(load_image(source))
        return ""
    text = string(source)
    if image := from_base64(text):
        images.append(image)
        return ""
    name = f": {text}" if 0 < len(text) < 300 and "." in text and ";base64" not in text else ""
    return f"{NOT_SHOWN}{name}]"


def _is_block(value: Any) -> bool:
    """A tool's own data may well have a `type` or a `text`, and must not lose its other fields."""
    if type(value) is not dict:
        return isinstance(value, Image)
    if value.keys().isdisjoint(_ONLY_IN_BLOCKS) and not without(value).keys() <= _BARE_BLOCK:
        return False
    return _text(value) is not None or _is_media(value)


def _is_image_file(path: PurePath) -> bool:
    return path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp")


def _text(block: Record) -> str | None:
    kind = block.get("type")
    if kind is None:
        text = block.get("text")
        only_text = type(text) is str and sum(v is not None for v in block.values()) == 1
        return text if only_text else None
    if string(kind) in _TEXT:
        text = first(block, "text", "content", "refusal")
        return text if type(text) is str else "" if without(block).keys() == {"type"} else None
    return None


def _is_media(block: Record) -> bool:
    kind = string(block.get("type") or block.get("kind"))
    if kind in ("file", "document", "video", "audio"):  # Also common words in tools' data.
        return first(block, "file", "base64") is not None or "type" in record(block.get("source"))
    if kind in _MEDIA:
        return first(block, *_HOLDERS, *_PAYLOADS, "file_data", "file_url") is not None
    return not kind and first(block, *_GEMINI_MEDIA) is not None


def _media(block: Record, images: list[Image]) -> str:
    source = first(block, *_HOLDERS) or block
    if type(source) is dict:
        if source.get("type") in ("text", "content"):
            return flatten(first(source, "data", "content"), images)
        source = first(source, *_PAYLOADS, "filename")
    sources = source if type(source) is list else [source]
    return "\n".join(filter(None, [add_image(each, images) for each in sources]))
