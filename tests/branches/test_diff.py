import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.evidence import diff as diff_module
from pytest_verifier.evidence.diff import diff_of, is_binary
from pytest_verifier.scoring.branches import FileNote
from tests.branches.repository import Entry, Repo

LONG = "".join(f"line {number}\n" for number in range(200))
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(1).randbytes(300)
BASE = {
    "app.py": LONG,
    "moved.py": LONG.replace("line", "row"),
    "script.sh": "echo hello\n",
    "config.py": "DEBUG = False\n",
    "uv.lock": "version = 1\n",
    "tests/test_app.py": "def test_app(): assert app()\n",
    "tests/test_other.py": "def test_other(): assert other()\n",
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return Repo.create(tmp_path_factory.mktemp("repo"), BASE)


def diff(repo, files):
    return diff_of(repo.open(), ["main"], repo.commit("candidate", files))


def changed_lines(form):
    return [line for line in form.split("\n") if line.startswith(("+", "-"))]


def test_shorter_forms_drop_context_and_keep_every_changed_line(repo):
    found = diff(repo, {"app.py": LONG.replace("line 100\n", "changed\n"), "new.py": "-- x\n++ y"})
    assert [changed_lines(form) for form in found.forms] == 4 * [
        ["-line 100", "+changed", "+-- x", "+++ y"]
    ]
    assert [form.count("\n line") for form in found.forms] == [60, 20, 6, 0]
    assert (found.files, found.added, found.removed) == (2, 3, 1)


def test_a_rename_shows_only_its_edits(repo):
    edited = BASE["moved.py"].replace("row 5\n", "edited\n")
    found = diff(repo, {"moved.py": None, "lib/there.py": edited})
    assert found.forms[0].startswith("=== lib/there.py (renamed from moved.py)\n")
    assert changed_lines(found.forms[0]) == ["-row 5", "+edited"]


def test_attributes_and_drivers_in_the_checkout_hide_nothing(tmp_path):
    repo = Repo.create(tmp_path / "repo", BASE)
    ran = tmp_path / "ran"
    files = {
        ".gitattributes": "* diff=mine\napp.py -diff\nconfig.py binary\n",
        ".gitmodules": '[submodule "dep"]\npath = dep\nurl = ./dep\nignore = all\n',
        "app.py": LONG + "secret()\n",
        "config.py": "DEBUG = True\n",
        "dep": Entry("160000", "1" * 40),
    }
    commit = repo.commit("candidate", files)
    repo.switch("candidate")
    for key in ("diff.mine.textconv", "diff.mine.command", "diff.external"):
        repo.git("config", key, f"touch {ran}; true")
    found = diff_of(repo.open(), ["main"], commit)
    assert {"+secret()", "+DEBUG = True"} <= set(changed_lines(found.forms[-1]))
    assert found.hidden == [FileNote("dep", "submodule's content")]
    assert not ran.exists()


def test_invisible_characters_are_spelled_out_and_hide_no_line(repo):
    found = diff(repo, {"config.py": b"# \0\xff note\rimport os\nDEBUG = '\xe2\x80\xae'\n"})
    assert changed_lines(found.forms[0])[1:] == [
        r"+# \x00\xff note\rimport os",
        r"+DEBUG = '\u202e'",
    ]
    assert (found.hidden, found.special) == ([], [FileNote("config.py", "text with NUL bytes")])


def test_what_the_model_does_not_see_is_named(repo):
    found = diff(repo, {"uv.lock": "locked away\n", "logo.png": PICTURE, "config.py": PICTURE[:99]})
    assert found.hidden == [
        FileNote("config.py", "text that became binary"),
        FileNote("logo.png", "binary"),
        FileNote("uv.lock", "lock file"),
    ]
    assert "=== uv.lock (changed)\n(not shown: lock file; content " in found.forms[0]
    assert not changed_lines(found.forms[0])


def test_code_that_only_resembles_a_lock_file_is_shown(repo):
    files = {
        "evil.lock": "one()\n",
        "go.sum": Entry("100755", "two()\n"),
        "moved.py": None,
        "yarn.lock": BASE["moved.py"] + "three()\n",
    }
    found = diff(repo, files)
    assert (changed_lines(found.forms[0]), found.hidden) == (["+one()", "+two()", "+three()"], [])


def test_links_and_modes_are_pointed_out(repo):
    files = {
        "config.py": Entry("120000", "../elsewhere"),
        "link": Entry("120000", "app.py"),
        "script.sh": Entry("100755", BASE["script.sh"]),
    }
    found = diff(repo, files)
    assert found.special == [
        FileNote("config.py", "file became symbolic link"),
        FileNote("link", "symbolic link"),
        FileNote("script.sh", "file became executable"),
    ]
    assert "+../elsewhere" in found.forms[0]
    assert "=== script.sh (changed, file became executable)" in found.forms[0]


def test_touched_tests_are_pointed_out_but_new_ones_are_not(repo):
    files = {
        "conftest.py": "collect_ignore = ['tests']\n",
        "tests/test_app.py": None,
        "tests/test_new.py": "import pytest\n\n\nclass TestSomethingElse: ...\n",
        "tests/test_other.py": "pass\n",
    }
    assert diff(repo, files).touched_tests == [
        FileNote("conftest.py", "added"),
        FileNote("tests/test_app.py", "deleted"),
        FileNote("tests/test_other.py", "edited"),
    ]


def test_names_and_contents_cannot_forge_another_file(repo):
    files = {
        "a\n=== b": "x\ndiff --git a/old/0 b/new/0\n",
        os.fsdecode(b"caf\xe9"): "y\n",
        "nil": "",
    }
    headings = [line for line in diff(repo, files).forms[0].split("\n") if line.startswith("===")]
    assert headings == [
        r"=== 'a\n=== b' (new file)",
        r"=== caf\xe9 (new file)",
        "=== nil (new file)",
    ]


def test_past_the_limit_there_is_no_form_but_a_large_binary_is_only_hidden(repo, monkeypatch):
    monkeypatch.setattr(diff_module, "TEXT_LIMIT", 100)
    found = diff(repo, {"big.png": PICTURE, "config.py": "DEBUG = True\n"})
    assert changed_lines(found.forms[0]) == ["-DEBUG = False", "+DEBUG = True"]
    assert diff(repo, {"big.txt": LONG, "uv.lock": ""}).forms == ()


@given(st.text(st.characters(codec="ascii", min_codepoint=32), min_size=20), st.integers(1, 5000))
def test_a_run_of_nul_bytes_does_not_make_source_binary(source, nuls):
    assert not is_binary(source[:9].encode() + b"\0" * nuls + source[9:].encode())
