"""Turns anything that `criteria` accepts into a Rubric."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from pytest_verifier.engine.project import ReadFile, read_from_disk
from pytest_verifier.errors import InputError, suggestion
from pytest_verifier.scoring.rubric import Criterion, Rubric

Criteria = str | os.PathLike[str] | Sequence[str | Criterion] | Mapping[str, str] | Rubric

MAX_EXTENDS = 10
_NAME_OR_PATH = re.compile(r"[\w./\\:~-]*[\w/]|.*\.ya?ml", re.ASCII | re.IGNORECASE)


@cache
def built_in_files() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds the rubrics inside the package, and a checkout beside it.
    folder = package / "rubrics" if (package / "rubrics").is_dir() else package.parent / "rubrics"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_rubric(criteria: object, *folders: Path, read: ReadFile = read_from_disk) -> Rubric:
    """A relative path is looked for in each folder, by default in the working directory."""
    if isinstance(criteria, Rubric):
        return criteria
    if isinstance(criteria, Criterion):
        return Rubric("custom", [criteria])
    if isinstance(criteria, os.PathLike):
        return _named(os.fspath(criteria), folders or [Path.cwd()], read)
    if isinstance(criteria, str):
        if not (text := criteria.strip()):
            raise InputError("criteria is empty; give a sentence or a rubric's name.")
        if _NAME_OR_PATH.fullmatch(text) or "-".join(text.lower().split()) in built_in_files():
            return _named(text, folders or [Path.cwd()], read)
        return Rubric("custom", [Criterion(" ".join(text.split()), text)])
    if isinstance(criteria, Mapping):
        return Rubric("custom", [Criterion(str(name), text) for name, text in criteria.items()])
    if isinstance(criteria, list | tuple):
        return _joined([load_rubric(each, *folders, read=read) for each in criteria])
    raise InputError(
        "criteria must be a rubric's name, a YAML file, a sentence, a list of sentences, a "
        f"{{name: sentence}} dict or a Rubric, not {type(criteria).__name__}."
    )


def _joined(rubrics: Sequence[Rubric]) -> Rubric:
    return Rubric(
        "+".join(dict.fromkeys(rubric.name for rubric in rubrics)),
        [criterion for rubric in rubrics for criterion in rubric.criteria],
        "\n\n".join(dict.fromkeys(rubric.note for rubric in rubrics if rubric.note)),
        [need for rubric in rubrics for need in rubric.needs],
    )


@cache
def _built_in(name: str) -> Rubric:
    path = built_in_files()[name]
    return _parse(path, path.read_text(encoding="utf-8"), read_from_disk, ())


def _named(
    name: str, folders: Sequence[Path], read: ReadFile, children: tuple[Path, ...] = ()
) -> Rubric:
    if name in built_in_files():
        return _built_in(name)
    expanded = os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
    paths = [Path(os.path.normpath(folder / expanded)) for folder in folders]
    for path in paths:
        if path in children or len(children) > MAX_EXTENDS:
            raise InputError(
                f"{path.name} extends itself, or more than {MAX_EXTENDS} rubrics extend each "
                "other; remove an `extends`."
            )
        if (text := read(path)) is not None:
            return _parse(path, text, read, children)
    if re.search(r"[./\\]", name):
        missing = f"There is no rubric file at {' or '.join(map(str, dict.fromkeys(paths)))}."
    else:
        missing = f"No built-in rubric is named {name!r}. {suggestion(name, built_in_files())}"
    raise InputError(f"{missing} To use it as a criterion, write a sentence with a full stop.")


def _parse(path: Path, text: str, read: ReadFile, children: tuple[Path, ...]) -> Rubric:
    from pytest_verifier.engine.rubric_file import RubricFile

    return RubricFile(path, text).rubric(
        lambda parent: _named(parent, [path.parent], read, (*children, path))
    )
