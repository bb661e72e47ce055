"""The terms on which candidates are judged. None comes from the working tree, which may be one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from pytest_verifier.engine.project import CONFIG_FILES, Project
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import decode
from pytest_verifier.evidence.git import Branch, Repository
from pytest_verifier.settings import Layer

DEFAULT_RUBRIC = "patch"
STORE = "pytest-verifier"


def verifier_at(repository: Repository, base: Branch, layer: Layer) -> Verifier:
    project = _project_at(repository, base)
    settings = project.settings(layer)
    if settings.model is None:
        raise InputError(
            f"No verifier model is set. Settings come from {base.name}, not from the working "
            "tree: pass --model provider:name, set VERIFIER_MODEL, or commit verifier_model there."
        )
    store = settings.store
    if store is None or repository.in_working_tree(store):
        store = repository.git_folder / STORE
    return Verifier.within(
        project,
        layer,
        store=store,
        criteria=settings.criteria or DEFAULT_RUBRIC,
        threshold=settings.threshold,
    )


def _project_at(repository: Repository, base: Branch) -> Project:
    """The base's nearest pytest project, from the folder that we run in upwards."""
    repository.fetch([base.commit])

    def read(path: str) -> str | None:
        content = repository.read(base.commit, path)
        return None if content is None else decode(content, path)

    whole = Project.load(repository.root, read)

    def load(folder: Path) -> Project:
        return Project.load(folder, lambda name: whole.read(folder / name))

    start = repository.start
    nested = (load(each) for each in (start, *start.parents) if repository.root in each.parents)
    project = next((each for each in nested if each.ini_name in CONFIG_FILES), whole)
    # A suite that replays its committed readings has none for these candidates.
    ini = {key: value for key, value in project.ini.items() if key != "verifier_mode"}
    return replace(project, ini=ini, read=whole.read)
