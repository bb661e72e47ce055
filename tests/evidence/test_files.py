import gc
import json
import random
import subprocess
import sys

import pytest

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.evidence.limits import MAX_BYTES, MAX_DEPTH
from pytest_verifier.evidence.reading import read
from tests.evidence.samples import CHAT, PNG, SAMPLES, as_lines

LOG = SAMPLES["claude-code-session"]
LINES = as_lines(LOG)
WAYS_TO_SAVE = {
    "plain": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="run.jsonl"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("encode", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_the_way_that_a_file_was_saved_makes_no_difference(saved, encode):
    layouts = [
        LINES,
        LINES.rstrip(),
        "\n" + LINES.replace("\n", " \n\n"),
        LINES.replace("\n", "\n\ufeff"),  # Files with a BOM each, joined.
        json.dumps(LOG, indent=2),
        "\n".join(json.dumps(line, indent=4) for line in LOG),
    ]
    for layout in layouts:
        for name in ("run.jsonl", "RUN.TXT"):
            assert read(saved(encode(layout), name)) == read(LOG)
    assert read_text(saved(encode("Привет\n世界 🙂\n"))) == "Привет\n世界 🙂\n"


def test_a_line_separator_within_a_string_ends_no_line(saved):
    messages = [{"role": "user", "content": "a\u2028b\x85c"}, CHAT[3]]
    assert read(saved(as_lines(messages))).prompt == "a\u2028b\x85c"


@pytest.mark.parametrize("rest", [b"{", b'{"type": "us', b'{"a": "caf\xc3', b'{\n  "a": [1,\n'])
def test_a_log_that_was_cut_off_is_read_with_a_note(saved, rest):
    run = read(saved(LINES.encode() + rest))
    assert run.steps == read(LOG).steps
    assert f"line {len(LOG) + 1}" in run.notes[0]


@pytest.mark.parametrize("name", ["run.jsonl", "run.log"])
@pytest.mark.parametrize("line", [1, 2, len(LOG)])
@pytest.mark.parametrize("damage", ['{"type": "us', '{"type": [', "Loaded credentials."])
def test_damage_elsewhere_names_its_line(saved, name, line, damage):
    lines = LINES.splitlines()
    lines.insert(line - 1, damage)
    with pytest.raises(InputError, match=f"{name}, line {line}: "):
        read(saved("\n".join(lines), name))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n "steps": [\n  1,,\n 2]\n}', "line 3"),
        ('[\n {"role": "user"},\n {"ro', "line 3"),
        ("one\ncafé!".encode("cp1252"), "line 2.*UTF-8"),
        ("[1, 2]".encode("utf-16-le"), "UTF-8"),
        ("\n", "is empty"),
        ("[" + "9" * 5000 + "]", "too long"),
    ],
)
def test_a_bad_file_gets_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, "run.json"))


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "none.json", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)
    assert gc.isenabled()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "42",
        '{"type": "dog",}',
        '{"kind": 1} is my answer.',
        "[INFO] started\n",
        "[1] A footnote",
        "{name} is here",
        f"```\n{LINES}```",
    ],
)
def test_a_text_file_is_text(saved, text):
    assert read(saved(text, "reply.md")) == read(text)


def test_an_image_file_is_an_image(saved):
    assert read(saved(PNG, "shot.dat")).images[0].data == PNG


def test_mutated_bytes_are_read_or_refused(saved):
    rng, outcomes = random.Random(0), set()
    for _ in range(200):
        content = bytearray(LINES.encode())
        start = rng.randrange(len(content))
        content[start : start + rng.choice([0, 1, 30, 9999])] = rng.randbytes(rng.randint(0, 2))
        try:
            outcomes.add(read(saved(bytes(content))).format)
        except InputError:
            outcomes.add("refused")
    assert {"refused", "claude-code-session"} <= outcomes


def test_the_nesting_limit_is_the_same_for_files_and_objects(saved):
    deepest = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert read(saved(deepest)).final == read(json.loads(deepest)).final == deepest
    for source in (saved(f"[{deepest}]"), json.loads(f"[{deepest}]")):
        with pytest.raises(InputError, match=f"limit of {MAX_DEPTH} levels"):
            read(source)


CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (150_000_000, 150_000_000))
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.reading import read

doubled = ["x" * 1000]
for _ in range(60):
    doubled = [doubled, doubled]
for source in (*map(pathlib.Path, sys.argv[1:]), doubled, range(10**12)):
    try:
        read(source)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap and sparse files")
def test_input_past_a_limit_is_refused_under_a_memory_cap(saved):
    huge, deep = saved("", "huge.json"), saved('{"a":[' * 1_000_000, "deep.json")
    with huge.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    command = [sys.executable, "-c", CAPPED, huge, deep]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert (printed.count("limit of 200 MB"), printed.count("limit of 100 levels")) == (3, 1)
