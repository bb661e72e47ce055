"""The folder in which other jobs left each candidate's test results, logs and transcript."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.git import COMMIT_ID, Branch, readable
from pytest_verifier.evidence.junit import JUnitCase, read_junit
from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.transcript import Step, ToolCall

MOST_FILES = 500


@dataclass
class Evidence:
    cases: list[JUnitCase] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    damaged: bool = False
    """Some test results could not be read, so the rest prove nothing."""


def folders_of(branch: Branch, root: Path) -> list[Path]:
    """A branch cannot claim another's evidence by taking that one's commit id as its name."""
    names = [branch.commit]
    if not COMMIT_ID.fullmatch(branch.name.partition("/")[0]):
        names.append(branch.name)
    return [root / name for name in names if _is_folder_in(root, root / name)]


def read_evidence(branch: Branch, root: Path) -> Evidence:
    """A file that cannot be read counts against its own candidate, and stops no other."""
    evidence = Evidence()
    paths = [path for folder in folders_of(branch, root) for path in _files(folder)]
    if len(paths) > MOST_FILES:
        note = f"Its evidence has more than {MOST_FILES} files, so none was read."
        return Evidence(notes=[note], damaged=True)
    for path in paths:
        is_xml = path.suffix.lower() == ".xml"
        try:
            if is_xml:
                evidence.cases += read_junit(path) or ()
            else:
                evidence.steps += _steps(path)
        except InputError as error:
            evidence.damaged |= is_xml
            evidence.notes.append(readable(f"Evidence left out: {error}".replace(f"{root}/", "")))
    return evidence


def _is_folder_in(root: Path, folder: Path) -> bool:
    try:
        return folder.is_dir() and folder.resolve() == root.resolve() / folder.relative_to(root)
    except (OSError, ValueError):
        return False


def _files(folder: Path) -> Iterator[Path]:
    # A link could lead to this job's secrets.
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink() and not path.name.startswith("."):
            yield path


def _steps(path: Path) -> list[Step]:
    """Images are dropped: one that the model cannot take would stop the whole ranking."""
    transcript = read(path)
    if transcript.is_run:
        return [replace(step, images=()) for step in transcript.steps]
    if transcript.images:
        raise InputError(f"{path.name} is an image; only text is read.")
    log = ToolCall("read_log", path.name, "".join(step.text for step in transcript.steps))
    return [Step("assistant", calls=(log,))]
