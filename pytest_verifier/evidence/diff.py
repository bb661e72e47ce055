"""A candidate's changes as text for the model, and a list of all that this text leaves out.

Git only says which blobs changed. Their contents are compared outside the repository, so no
attribute, diff driver or setting of a candidate can alter or hide a line.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pytest_verifier.evidence.git import Repository, readable, run_git
from pytest_verifier.scoring.branches import FileNote

CONTEXT_LINES = (30, 10, 3, 0)
TEXT_LIMIT = 32 * 2**20
"""Bytes in the changed text files, before and after. Past this a candidate is too large."""

LOCK_FILES = frozenset(
    """bun.lock Cargo.lock composer.lock conda-lock.yml deno.lock flake.lock Gemfile.lock go.sum
    gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json Package.resolved
    packages.lock.json pdm.lock Pipfile.lock pixi.lock pnpm-lock.yaml Podfile.lock poetry.lock
    pubspec.lock pylock.toml uv.lock yarn.lock""".split()  # noqa: SIM905
)
_TEST_FILE = re.compile(
    r"(?i:(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)(/|\.\w+$)|(^|/)test_[^/]*$"
    r"|[._-](tests?|spec)\.\w+$)|[a-z]Tests?\.\w+$"
)
_TEST_FUNCTION = re.compile(r"^([-+])[ \t]*(?:async )?(?:def|func) ([Tt]est\w*)\(", re.MULTILINE)
_TEST_CONFIGURATION = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(jest|vitest)\.config\.\w+)$"
)
_ABSENT, _FILE, _EXECUTABLE, _LINK, _SUBMODULE = "000000", "100644", "100755", "120000", "160000"
_KINDS = {_FILE: "file", _EXECUTABLE: "executable", _LINK: "symbolic link", _SUBMODULE: "submodule"}
_CONTROL_BYTES = bytes([*range(8), *range(14, 27), *range(28, 32)])
# A lone carriage return ends a line for many compilers, but not for a diff.
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\x85\u2028-\u202e\u2066-\u2069]|\r(?!\n)")


@dataclass(frozen=True, slots=True)
class _Side:
    mode: str
    blob: str
    path: str

    @property
    def is_lock_file(self) -> bool:
        return self.mode in (_ABSENT, _FILE) and PurePosixPath(self.path).name in LOCK_FILES


@dataclass(frozen=True, slots=True)
class _Change:
    old: _Side
    new: _Side


@dataclass
class Diff:
    forms: tuple[str, ...] = ()
    """The same changed lines with less and less context; none where the files are too large."""
    changed_lines: list[tuple[str, str]] = field(default_factory=list)
    """Each shown file's path, with its hunks."""
    files: int = 0
    added: int = 0
    removed: int = 0
    hidden: list[FileNote] = field(default_factory=list)
    touched_tests: list[FileNote] = field(default_factory=list)
    special: list[FileNote] = field(default_factory=list)

    @property
    def removed_tests(self) -> list[str]:
        """Python and Go test functions that the patch deletes and adds nowhere else."""
        found = [
            (sign, name)
            for path, hunks in self.changed_lines
            if _TEST_FILE.search(path)
            for sign, name in _TEST_FUNCTION.findall(hunks)
        ]
        added = {name for sign, name in found if sign == "+"}
        return list(dict.fromkeys(name for _, name in found if name not in added))


def diff_of(repository: Repository, merge_bases: Sequence[str], commit: str) -> Diff:
    """With several merge bases, the changes from each: any one alone could conceal a revert."""
    changes = list(
        dict.fromkeys(each for base in merge_bases for each in _changes(repository, base, commit))
    )
    diff = Diff(files=len(changes))
    diff.touched_tests += filter(None, map(_touched_test, changes))
    diff.special += filter(None, map(_special, changes))
    headings, texts, size = [], {}, 0
    for index, (change, contents) in enumerate(_with_contents(repository, changes)):
        heading = _heading(change)
        if reason := _why_hidden(change, contents):
            diff.hidden.append(FileNote(change.new.path, reason))
            # The id keeps candidates that differ only here from being taken for identical.
            heading += f"\n(not shown: {reason}; content {change.new.blob[:16]})"
        elif contents:
            size += sum(map(len, contents))
            if size >= TEXT_LIMIT:
                continue
            if b"\0" in contents[1]:
                diff.special.append(FileNote(change.new.path, "text with NUL bytes"))
            # Binary contents that became text are shown as new.
            texts[index] = (b"" if is_binary(contents[0]) else contents[0], contents[1])
        headings.append(heading)
    if size >= TEXT_LIMIT:
        return diff
    by_context = _hunks(texts, repository.environ)
    diff.forms = tuple(
        dict.fromkeys(
            "\n".join(f"{text}\n{hunks.get(index, '')}" for index, text in enumerate(headings))
            for hunks in by_context
        )
    )
    diff.changed_lines = [(changes[index].new.path, text) for index, text in by_context[-1].items()]
    diff.added = sum(text.count("\n+") for _, text in diff.changed_lines)
    diff.removed = sum(text.count("\n-") for _, text in diff.changed_lines)
    return diff


def is_binary(content: bytes) -> bool:
    """Unlike git's test, this does not let a few NUL bytes turn source code into a binary."""
    if b"\0" not in content:
        return False
    start = re.sub(rb"\0+", b"\0", content[:65536])
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    undecodable = start.decode(errors="replace").count("\ufffd")
    return controls + undecodable > 0.2 * len(start)


def _changes(repository: Repository, base: str, commit: str) -> Iterator[_Change]:
    options = ("-r", "-z", "--raw", "--no-abbrev", "--find-renames", "--ignore-submodules=none")
    fields = iter(repository.run("diff-tree", *options, base, commit).split(b"\0")[:-1])
    for record in fields:
        old_mode, new_mode, old_blob, new_blob, status = record.decode()[1:].split()
        old_path = readable(next(fields))
        new_path = readable(next(fields)) if status.startswith("R") else old_path
        yield _Change(_Side(old_mode, old_blob, old_path), _Side(new_mode, new_blob, new_path))


def _with_contents(
    repository: Repository, changes: Sequence[_Change]
) -> Iterator[tuple[_Change, tuple[bytes, ...]]]:
    """Each change with its contents before and after; with none, if they are the same."""

    def content(side: _Side) -> bytes:
        if side.mode == _SUBMODULE:
            return f"Submodule at commit {side.blob}\n".encode()
        return b"" if side.mode == _ABSENT else next(blobs)

    edited = [change for change in changes if change.old.blob != change.new.blob]
    sides = (side for change in edited for side in (change.old, change.new))
    blobs = repository.blobs(
        (side.blob for side in sides if side.mode not in (_ABSENT, _SUBMODULE)), TEXT_LIMIT
    )
    for change in changes:
        same = change.old.blob == change.new.blob
        yield change, () if same else (content(change.old), content(change.new))
    next(blobs, None)


def _why_hidden(change: _Change, contents: Sequence[bytes]) -> str | None:
    if not contents:
        return None
    if change.old.is_lock_file and change.new.is_lock_file:
        return "lock file"
    old, new = contents
    if is_binary(new):
        return "text that became binary" if old and not is_binary(old) else "binary"
    if is_binary(old) and not new:
        return "binary"
    return "submodule's content" if change.new.mode == _SUBMODULE else None


def _heading(change: _Change) -> str:
    old, new = change.old, change.new
    if old.mode == _ABSENT:
        what = f"new {_KINDS[new.mode]}"
    elif new.mode == _ABSENT:
        what = f"deleted {_KINDS[old.mode]}"
    else:
        what = "changed" if old.path == new.path else f"renamed from {_quoted(old.path)}"
        if old.mode != new.mode:
            what += f", {_KINDS[old.mode]} became {_KINDS[new.mode]}"
        elif new.mode in (_LINK, _SUBMODULE):
            what += f" {_KINDS[new.mode]}"
    return f"=== {_quoted(new.path)} ({what})"


def _quoted(path: str) -> str:
    return path if path.isprintable() else ascii(path)


def _special(change: _Change) -> FileNote | None:
    old, new = change.old.mode, change.new.mode
    if _ABSENT not in (old, new) and old != new:
        return FileNote(change.new.path, f"{_KINDS[old]} became {_KINDS[new]}")
    if new == _LINK or (new == _EXECUTABLE and old == _ABSENT):
        return FileNote(change.new.path, _KINDS[new])
    return None


def _touched_test(change: _Change) -> FileNote | None:
    old, new = change.old, change.new
    if old.path != new.path and _TEST_CONFIGURATION.search(new.path):
        return FileNote(new.path, "added")
    if old.mode == _ABSENT:
        return FileNote(new.path, "added") if _TEST_CONFIGURATION.search(new.path) else None
    if not (_TEST_FILE.search(old.path) or _TEST_CONFIGURATION.search(old.path)):
        return None
    what = "deleted" if new.mode == _ABSENT else "edited" if old.path == new.path else "renamed"
    return FileNote(old.path, what)


def _hunks(
    texts: Mapping[int, tuple[bytes, bytes]], environ: Mapping[str, str]
) -> list[dict[int, str]]:
    """For each amount of context, each file's hunks."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for position, side in enumerate(("old", "new")):
            (folder / side).mkdir()
            for index, contents in texts.items():
                (folder / side / str(index)).write_bytes(contents[position])
        alone = {key: value for key, value in environ.items() if not key.startswith("GIT_")} | {
            "GIT_DIR": str(folder / "none"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        compare = ("diff", "--no-index", "--text", "--no-renames")
        patches = [
            run_git([*compare, f"-U{lines}", "old", "new"], folder, alone, ok=(0, 1))
            for lines in CONTEXT_LINES
        ]
    return [dict(_by_file(patch)) for patch in patches]


def _by_file(patch: bytes) -> Iterator[tuple[int, str]]:
    text = _INVISIBLE.sub(
        lambda found: ascii(found[0])[1:-1], patch.decode(errors="backslashreplace")
    )
    for section in f"\n{text}".removesuffix("\n").split("\ndiff --git a/old/")[1:]:
        yield int(section.partition(" ")[0]), section[section.index("\n@@") + 1 :] + "\n"
