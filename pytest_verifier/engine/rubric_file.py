"""The YAML form of a rubric. Errors name the file, the line and the key."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from pytest_verifier.errors import InputError, suggestion
from pytest_verifier.scoring.rubric import NEEDS, Criterion, Rubric

MAX_CHARACTERS = 100_000
MAX_DEPTH = 20
KEYS = ("name", "note", "needs", "extends", "drop", "criteria")
CRITERION_KEYS = ("name", "description", "weight", "minimum")


class _ShallowLoader(yaml.BaseLoader):
    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # The scanner's time grows with the square of the open brackets.
        if self.flow_level > MAX_DEPTH:
            raise RecursionError
        super().fetch_flow_collection_start(TokenClass)


@lru_cache(maxsize=64)
def _nodes(text: str) -> yaml.Node | None:
    """A suite names the same file in every test. By its text, an edit is still seen at once."""
    document: yaml.Node | None = yaml.compose(text, _ShallowLoader)
    return document


class RubricFile:
    """Reads YAML nodes, not values: they have line numbers, and `no` or `1.10` stay text."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._source = text

    def rubric(self, load_parent: Callable[[str], Rubric]) -> Rubric:
        document = self._compose()
        keys = self._mapping(document, "the rubric", KEYS)
        criteria: dict[str, Criterion] = {}
        notes, needs = [], []
        if extends := keys.get("extends"):
            parent_name = self._text(extends, "extends")
            try:
                parent = load_parent(parent_name)
            except InputError as error:
                raise self._error(extends, "extends", str(error)) from None
            criteria = {criterion.name: criterion for criterion in parent.criteria}
            notes, needs = [parent.note], list(parent.needs)
        for name in self._names(keys.get("drop"), "drop", criteria):
            criteria.pop(name, None)
        if "criteria" in keys:
            for name, node in self._named_criteria(keys["criteria"]).items():
                criteria[name] = self._criterion(name, node, criteria.get(name))
        if not criteria:
            raise self._error(document, "criteria", "Add one, as `criteria: {name: a sentence}`.")
        if "note" in keys:
            notes.append(self._text(keys["note"], "note"))
        return Rubric(
            self._text(keys["name"], "name") if "name" in keys else self._path.stem,
            list(criteria.values()),
            "\n\n".join(filter(None, notes)),
            needs + self._names(keys.get("needs"), "needs", NEEDS),
        )

    def _compose(self) -> yaml.Node:
        if len(self._source) > MAX_CHARACTERS:
            raise InputError(f"{self._path} is over {MAX_CHARACTERS:,} characters; shorten it.")
        try:
            document = _nodes(self._source)
        except RecursionError:
            raise InputError(f"{self._path} is nested too deeply to be a rubric.") from None
        except yaml.YAMLError as error:
            cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
            raise InputError(
                f"{self._path} is not valid YAML: {cause}. Indent with spaces, and quote any "
                "text that holds ': '."
            ) from None
        if document is None:
            raise InputError(f"{self._path} is empty; add `criteria: {{name: a sentence}}`.")
        return document

    def _named_criteria(self, node: yaml.Node) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            return self._mapping(node, "criteria")
        pairs: list[tuple[yaml.Node, yaml.Node]] = []
        for item in node.value:
            if isinstance(item, yaml.ScalarNode):
                pairs.append((item, item))
            else:
                keys = self._mapping(item, "criteria", CRITERION_KEYS)
                pairs.append((keys.get("name") or keys.get("description") or item, item))
        return self._mapping(yaml.MappingNode(node.tag, pairs), "criteria")

    def _criterion(self, name: str, node: yaml.Node, inherited: Criterion | None) -> Criterion:
        where = f"criteria.{name}"
        is_sentence = isinstance(node, yaml.ScalarNode)
        keys = {"description": node} if is_sentence else self._mapping(node, where, CRITERION_KEYS)
        values: dict[str, Any] = {
            key: (self._text if key == "description" else self._number)(value, f"{where}.{key}")
            for key, value in keys.items()
            if key != "name"
        }
        try:
            if inherited:
                return replace(inherited, **values)
            return Criterion(name, **{"description": "", **values})
        except InputError as error:
            raise self._error(node, where, str(error)) from None

    def _mapping(
        self, node: yaml.Node, where: str, known: Collection[str] | None = None
    ) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, where, "Write this as indented `key: value` lines.")
        entries = {}
        for key_node, value in node.value:
            key = self._text(key_node, where)
            if known is not None and (key := key.lower()) not in known:
                raise self._error(key_node, where, f"Unknown key {key!r}. {suggestion(key, known)}")
            if key in entries:
                raise self._error(key_node, where, f"{key!r} is given twice; remove one.")
            entries[key] = value
        return entries

    def _names(self, node: yaml.Node | None, where: str, known: Collection[str]) -> list[str]:
        if node is None:
            return []
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        names = [self._text(item, where) for item in items]
        for name in names:
            if name not in known:
                advice = suggestion(name, known) if known else "Add `extends` first."
                raise self._error(node, where, f"Unknown name {name!r}. {advice}")
        return names

    def _text(self, node: yaml.Node, where: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._error(node, where, "Write this as text; quote it if it holds ': '.")
        return str(node.value).strip()

    def _number(self, node: yaml.Node, where: str) -> float:
        text = self._text(node, where)
        try:
            return float(text)
        except ValueError:
            raise self._error(node, where, f"Write a number such as 0.5, not {text!r}.") from None

    def _error(self, node: yaml.Node, where: str, problem: str) -> InputError:
        return InputError(f"{self._path}, line {node.start_mark.line + 1}, {where}: {problem}")
