"""Read branches and files from git's object store. The working tree is never consulted."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from pytest_verifier.errors import InputError

COMMIT_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_HEADS, _REMOTES = "refs/heads/", "refs/remotes/"
# A fetch runs hooks, and a project may keep those in its working tree.
_GIT = ("git", "--no-pager", "--no-replace-objects", "-c", f"core.hooksPath={os.devnull}")


class GitError(InputError):
    """A git command failed."""


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    commit: str
    url: str | None = None


def run_git(
    arguments: Sequence[str],
    folder: Path,
    environ: Mapping[str, str],
    ok: Sequence[int] = (0,),
    given: bytes = b"",
) -> bytes:
    try:
        done = subprocess.run(
            [*_GIT, *arguments],
            cwd=folder,
            env={**environ, "GIT_TERMINAL_PROMPT": "0"},
            input=given,
            capture_output=True,
        )
    except FileNotFoundError:
        raise InputError("Ranking branches needs git; install it and put it on PATH.") from None
    if done.returncode not in ok:
        raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


class Repository:
    def __init__(self, folder: Path, environ: Mapping[str, str] = os.environ) -> None:
        self.environ = environ
        self.root = self.start = folder.resolve()
        try:
            self.root = Path(self._text("rev-parse", "--show-toplevel"))
        except GitError as error:
            raise InputError(
                f"Branches are read from a git checkout; run this inside one. {error}"
            ) from None

    def run(self, *arguments: str, ok: Sequence[int] = (0,)) -> bytes:
        return run_git(arguments, self.root, self.environ, ok)

    def _text(self, *arguments: str, ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, ok=ok)).removesuffix("\n")

    def _lines(self, *arguments: str, ok: Sequence[int] = (0,)) -> list[str]:
        # Not splitlines: a branch's name may hold Unicode's line separators.
        return [line for line in self._text(*arguments, ok=ok).split("\n") if line]

    @cached_property
    def git_folder(self) -> Path:
        return (self.root / self._text("rev-parse", "--git-common-dir")).resolve()

    def in_working_tree(self, path: Path) -> bool:
        """Whether the checked-out commit decides what is found there."""
        return any(
            each.is_relative_to(self.root) and not each.is_relative_to(self.git_folder)
            for each in (path, path.resolve())
        )

    @cached_property
    def remote(self) -> str | None:
        remotes = self._lines("remote")
        return "origin" if "origin" in remotes else next(iter(remotes), None)

    @property
    def shallow(self) -> bool:
        return (self.git_folder / "shallow").exists()

    @cached_property
    def _refs(self) -> dict[str, str]:
        listing = "--format=%(refname)\t%(objectname)\t%(symref)"
        rows = [line.split("\t") for line in self._lines("for-each-ref", listing, _HEADS, _REMOTES)]
        return {ref: commit for ref, commit, alias_of in rows if not alias_of}

    @cached_property
    def remote_heads(self) -> dict[str, str]:
        """The remote's branches as they are now."""
        if self.remote is None:
            return {}
        rows = [line.split("\t") for line in self._lines("ls-remote", "--heads", self.remote)]
        return _under(_HEADS, {ref: commit for commit, ref in rows})

    @cached_property
    def _known_heads(self) -> dict[str, str]:
        return _under(f"{_REMOTES}{self.remote}/", self._refs) | _under(_HEADS, self._refs)

    @cached_property
    def _tracks_every_branch(self) -> bool:
        refspecs = self._text("config", "--get-all", f"remote.{self.remote}.fetch", ok=(0, 1))
        return f"{_HEADS}*:" in refspecs and not self.shallow

    def branches(self, patterns: Iterable[str]) -> list[Branch]:
        """Those that match. A local branch stands for the remote's of the same name."""
        found: dict[str, Branch] = {}
        for pattern in patterns:
            matches = matching(pattern, self._known_heads) or matching(
                pattern, _under(_REMOTES, self._refs)
            )
            if not matches or not self._tracks_every_branch:
                matches = matching(pattern, self.remote_heads) | matches
            if not matches:
                raise InputError(
                    f"No branch matches {pattern!r}. `git branch --all` lists the branches; "
                    "quote a pattern, so that the shell leaves it alone."
                )
            found |= matches
        return list(found.values())

    def base(self, name: str) -> Branch:
        """A branch, tag or commit. No branch can stand in for a commit by taking its id as name."""
        if COMMIT_ID.fullmatch(name):
            return Branch(name, name)
        commit = (
            self._refs.get(_REMOTES + name)
            or self._known_heads.get(name)
            or self._commit(name)
            or self.remote_heads.get(name)
        )
        if not commit:
            raise InputError(
                f"The base {name!r} is no branch, tag or commit; name the one to merge into."
            )
        return Branch(name, commit)

    def _commit(self, revision: str) -> str:
        peeled = f"{revision}^{{commit}}"
        return self._text("rev-parse", "--quiet", "--verify", "--end-of-options", peeled, ok=(0, 1))

    def fetch(self, commits: Iterable[str]) -> None:
        """Get the commits that this clone lacks. No branch is created or moved."""
        if absent := sorted({commit for commit in commits if not self._commit(commit)}):
            self._fetch(*absent)

    def _fetch(self, *commits: str, depth: Sequence[str] = ()) -> None:
        if self.remote is None:
            raise InputError("This clone lacks commits and has no remote; use a full clone.")
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self.run("fetch", *quietly, *depth, "--", self.remote, *commits)

    def merge_bases(self, base: str, commit: str) -> list[str]:
        """Where the two histories part. A shallow clone is deepened until that is certain."""
        for depth in ("--deepen=200", "--unshallow"):
            if self.shallow and self._lines("rev-list", "--max-parents=0", f"{base}...{commit}"):
                self._fetch(depth=[depth])
        return self._lines("merge-base", "--all", base, commit, ok=(0, 1))

    def read(self, commit: str, path: str) -> bytes | None:
        """A file as of that commit, through its symbolic links; None if there is none."""
        command = ("cat-file", "--batch=%(objecttype)", "--follow-symlinks")
        answer = run_git(command, self.root, self.environ, given=os.fsencode(f"{commit}:{path}\n"))
        kind, _, content = answer.partition(b"\n")
        return content[:-1] if kind == b"blob" else None

    def blobs(self, ids: Iterable[str], limit: int) -> Iterator[bytes]:
        """The first `limit` bytes of each."""
        with subprocess.Popen(
            [*_GIT, "cat-file", "--batch"],
            cwd=self.root,
            env=self.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdin and process.stdout
            for blob in ids:
                process.stdin.write(f"{blob}\n".encode())
                process.stdin.flush()
                header = process.stdout.readline().split()
                if len(header) != 3:
                    raise GitError(f"The object {blob} is missing from this clone; clone it again.")
                size = int(header[2])
                start = process.stdout.read(min(size, limit))
                for left in range(size + 1 - len(start), 0, -limit):
                    process.stdout.read(min(left, limit))
                yield start


def matching(pattern: str, heads: Mapping[str, str]) -> dict[str, Branch]:
    return {name: Branch(name, heads[name]) for name in heads if fnmatchcase(name, pattern)}


def _under(prefix: str, refs: Mapping[str, str]) -> dict[str, str]:
    return {
        readable(ref.removeprefix(prefix)): commit
        for ref, commit in refs.items()
        if ref.startswith(prefix)
    }


def readable(name: str | bytes) -> str:
    """Git's names are bytes. Those that are not UTF-8 become escapes, which every report takes."""
    return os.fsencode(name).decode(errors="backslashreplace")
