import asyncio
import dataclasses
import datetime
import decimal
import enum
import io
import json
import pickle
import uuid
from collections import deque, namedtuple
from pathlib import PurePosixPath

import pydantic
import pytest
from PIL import Image as Picture

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.transcript import Image, Step, ToolCall, Transcript
from tests.evidence.samples import CHAT, PNG


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass
class Order:
    total: decimal.Decimal
    card: str = dataclasses.field(default="4111", repr=False)


class Account(pydantic.BaseModel):
    name: str
    key: pydantic.SecretStr


class Plain:
    def __init__(self):
        self.size, self._cache = 3, object()


def test_a_string_is_always_text(tmp_path):
    (tmp_path / "run.json").write_text("[]")
    for text in ("run.json", json.dumps(CHAT), "", " spaced \n"):
        assert read(text) == Transcript("text", (Step("assistant", text),))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Order(decimal.Decimal("1.10")), {"total": "1.10"}),
        (Account(name="Ada", key="k"), {"name": "Ada", "key": "**********"}),
        ({"pear", "fig", "apple"}, ["apple", "fig", "pear"]),
        (datetime.date(2026, 1, 2), "2026-01-02"),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        (namedtuple("Point", "x y")(1, 2), {"x": 1, "y": 2}),
        ({(1, 2): b"caf\xc3\xa9", None: b"\xff\xfe"}, {"[1, 2]": "café", "null": "[2 bytes]"}),
        (deque([Colour.RED, PurePosixPath("a/b")]), ["RED", "a/b"]),
        (Plain(), {"size": 3}),
        ([object(), len, Plain], ["<object object>", "<len>", "<Plain>"]),
        (KeyError("x"), "KeyError: 'x'"),
    ],
)
def test_python_values_become_stable_json(value, expected):
    assert json.loads(read({"value": value}).final) == {"value": expected}


def test_a_cycle_is_named_and_a_shared_part_is_not_one():
    shared = [1]
    data = {"a": shared, "b": shared}
    data["self"] = data
    assert json.loads(read(data).final) == {"a": [1], "b": [1], "self": "[circular reference]"}


def test_what_is_not_an_output_yet_is_refused():
    async def stream():
        yield "a"

    coroutine = asyncio.sleep(0)
    for source, remedy in [
        (None, "return"),
        (coroutine, "Await it"),
        ({"reply": coroutine}, "Await it"),
        (iter("ab"), "Collect it"),
        (stream(), "Collect it"),
        (io.StringIO("a"), "as a Path"),
        (read, "Call it"),
    ]:
        with pytest.raises(InputError, match=remedy):
            read(source)
    coroutine.close()


def test_a_transcript_is_detached_from_its_source():
    class Local(str):
        pass

    for source in (Local("hi"), [{"role": "assistant", "content": Local("hi")}]):
        assert pickle.loads(pickle.dumps(read(source))).final == "hi"


def test_surrogates_and_nuls_never_survive():
    bad, good = "a\0b\ud800c\ud83d\ude42", "a\ufffdb\ufffdc🙂"
    step = Step("assistant", bad, (ToolCall(bad, bad, bad),))
    for source in (bad, {bad: 1}, [{"role": "user", "content": bad}], [step], step):
        assert good[2:] in repr(read(source))
        assert "\\x00" not in repr(read(source))
    assert read(Transcript("mine", (step,), bad)).prompt == good


def test_a_reader_hook_comes_first_and_may_decline(tmp_path):
    def mine(data):
        return Transcript("mine", (Step("assistant", data["said"]),)) if "said" in data else None

    path = tmp_path / "run.json"
    path.write_text(json.dumps({"said": "hi", "messages": CHAT}))
    assert (
        read(path, readers=[mine]) == read({"said": "hi"}, readers=[mine]) == mine({"said": "hi"})
    )
    assert read(CHAT, readers=[mine]).format == "openai-chat"
    with pytest.raises(InputError, match="returned a str"):
        read({}, readers=[str])


def test_images_are_paths_bytes_or_pil(tmp_path):
    path = tmp_path / "shot.png"
    path.write_bytes(PNG)
    *same, drawn = read(CHAT, images=[path, str(path), PNG, Picture.new("CMYK", (3, 2))]).images
    assert same == [Image(PNG, "image/png")] * 3
    assert Picture.open(io.BytesIO(drawn.data)).size == (3, 2)
    assert read("a", images=path).images == read({"frame": PNG}).images == (same[0],)


@pytest.mark.parametrize(
    ("image", "message"),
    [(b"<svg/>", "not a PNG"), ("https://images.invalid/a", "URL"), (3, "int"), ("no.png", "read")],
)
def test_a_bad_image_is_refused(image, message):
    with pytest.raises(InputError, match=message):
        read("a", images=[image])
