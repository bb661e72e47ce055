"""Labelled outputs, from JSON Lines, a spreadsheet's CSV, a folder of runs, or Python."""

from __future__ import annotations

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.evidence.limits import MAX_BYTES, too_deep

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

REQUIRED = ("output", "label")
INPUTS = ("task", "context", "reference", "criteria")
OPTIONAL = (*INPUTS, "group", "id")
DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 30

# Spreadsheets write TRUE and FALSE in the language that they run in.
_GOOD = "true yes y pass passed good wahr vrai verdadero verdadeiro vero waar"
_BAD = "false no n fail failed bad falsch faux falso onwaar"
_LABELS = dict.fromkeys(_GOOD.split(), True) | dict.fromkeys(_BAD.split(), False)

Records = Iterator[tuple[str, object]]
"""Each record, after the words that lead a user to it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class LabelledRow:
    id: str
    place: str
    good: bool
    output: object
    group: str | None = None
    grouped_by_folder: bool = False
    inputs: dict[str, object] = field(default_factory=dict)
    """Those of `INPUTS` that the row gives."""


class Labels(NamedTuple):
    rows: list[LabelledRow]
    notes: list[str]


def read_labels(source: Source) -> Labels:
    if not isinstance(source, str | os.PathLike):
        labels = _from_records((f"Row {n}", each) for n, each in enumerate(source, 1))
    elif (path := Path(source)).is_dir():
        labels = _from_runs(path)
    else:
        text = read_text(path)
        records = _json_records if _is_json(text, path) else _table_records
        labels = _from_records(records(text, path))
    good = sum(row.good for row in labels.rows)
    if good in (0, len(labels.rows)):
        raise InputError(
            f"Calibration needs both good and bad outputs, and there are {good} good and "
            f"{len(labels.rows) - good} bad. Add labelled rows."
        )
    return labels


def _from_records(records: Records) -> Labels:
    rows: list[LabelledRow] = []
    ignored: dict[str, None] = {}
    for place, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{place}: a row must be an object with an output and a label.")
        fields = _fields(record.items(), place)
        ignored |= dict.fromkeys(name for name in fields if name not in REQUIRED + OPTIONAL)
        if _is_missing(fields.get("output")):
            raise InputError(f"{place}: there is no output. Add one, or remove the row.")
        given = {name: fields[name] for name in OPTIONAL if not _is_blank(fields.get(name))}
        rows.append(
            LabelledRow(
                id=str(given.get("id", f"row {len(rows) + 1}")).strip(),
                place=place,
                good=_label(fields.get("label"), place),
                output=fields["output"],
                group=str(given["group"]).strip() if "group" in given else None,
                inputs={name: given[name] for name in INPUTS if name in given},
            )
        )
    ungrouped = [row for row in rows if row.group is None]
    if 0 < len(ungrouped) < len(rows):
        raise InputError(
            f"{ungrouped[0].place}: the group is empty, though other rows have one. Fill it in "
            "on every row; a merged cell is saved on its first row only."
        )
    notes = [f"These columns were not used: {', '.join(ignored)}."] if ignored else []
    if empty := [row.id for row in rows if row.output == ""]:
        notes.append(f"Empty outputs were scored as such: {len(empty)}, such as {empty[0]}.")
    return Labels(rows, notes)


def _fields(items: Iterable[tuple[object, Any]], place: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in items:
        name = _word(key)
        if name in fields and name in REQUIRED + OPTIONAL:
            raise InputError(f"{place}: {name!r} is given twice; remove or rename one.")
        if name:
            fields[name] = value
    return fields


def _word(value: object) -> str:
    return str(value).strip().lower()


def _is_missing(value: object) -> bool:
    # A data frame's empty cell is NaN.
    return value is None or (isinstance(value, float) and math.isnan(value))


def _is_blank(value: object) -> bool:
    return _is_missing(value) or not _word(value)


def _label(value: object, place: str, name: str = "label") -> bool:
    word = _word(value)
    try:
        return _LABELS[word] if word in _LABELS else {1.0: True, 0.0: False}[_number(word)]
    except (KeyError, ValueError):
        found = "missing" if _is_blank(value) else repr(value)[:60]
        raise InputError(
            f"{place}: the {name} is {found}. Write 1, true, yes or pass for a good output, and "
            "0, false, no or fail for a bad one."
        ) from None


def _number(word: str) -> float:
    return float(word.replace(",", "."))


def _is_json(text: str, path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix not in (".csv", ".tsv") and (
        suffix in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith(("{", "["))
    )


def _parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line}: this is not valid JSON ({getattr(error, 'msg', error)}). "
            "Repair it; a label file holds one object on each line, or one array of objects."
        ) from None


def _json_records(text: str, path: Path) -> Records:
    if text.lstrip().startswith("["):
        for number, record in enumerate(_parse_json(text, path), 1):
            yield f"{path}, item {number}", record
        return
    for number, line in enumerate(text.split("\n"), 1):
        # Files that were joined end to end keep their byte order marks.
        if line := line.strip().removeprefix("\ufeff"):
            yield f"{path}, line {number}", _parse_json(line, path, number)


def _find_header(text: str, path: Path) -> tuple[int, str, bool]:
    """The number of lines above the header, the delimiter, and whether a space follows it."""
    for skipped, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN_LINES)):
        for delimiter in DELIMITERS:
            if set(REQUIRED) <= {_word(cell).strip('"') for cell in line.split(delimiter)}:
                return skipped, delimiter, f"{delimiter} " in line
    raise InputError(
        f"{path} has no header that names the columns output and label. Add one, and save the "
        f"file as CSV or JSON Lines. The optional columns are {', '.join(OPTIONAL)}."
    )


def _table_records(text: str, path: Path) -> Records:
    skipped, delimiter, spaced = _find_header(text, path)
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    place = f"{path}, line {skipped + 1}"
    usual_limit = csv.field_size_limit(MAX_BYTES)
    rows = []
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((place, cells))
            place = f"{path}, line {skipped + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f'{place}: a quote is out of place ({error}). Put the cell between ", and double '
            'each " inside it.'
        ) from None
    finally:
        csv.field_size_limit(usual_limit)
    (place, header), *body = rows
    _fields(((name, None) for name in header), place)
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    for place, cells in body:
        if any(cell.strip() for cell in cells[named:]):
            raise InputError(
                f"{place}: the row has more cells than the header has names. Name every column, "
                f'and put a cell that holds {delimiter!r} between ".'
            )
        if cells != header:
            yield place, dict(zip(header, cells, strict=False))


def _from_runs(folder: Path) -> Labels:
    rows, unlabelled = [], []
    for path in sorted(folder.rglob("*.json")):
        name = path.relative_to(folder)
        if any(part.startswith(".") for part in name.parts):
            continue
        run = _parse_json(read_text(path), path)
        if not isinstance(run, dict) or run.get("reward") is None:
            unlabelled.append(name.as_posix())
            continue
        # The reward is the label, so it leaves the run before anything can show it to a model.
        good = _label(run.pop("reward"), str(path), "reward")
        rows.append(
            LabelledRow(
                id=name.as_posix(),
                place=str(path),
                good=good,
                output=run,
                group=str(run.get("task_name") or name.parent.as_posix()),
                grouped_by_folder=not run.get("task_name"),
            )
        )
    if not rows:
        raise InputError(
            f"No .json file under {folder} has a top-level reward. Give a folder of such runs, "
            "or a label file."
        )
    left_out = f"Files without a reward were left out: {len(unlabelled)}, such as "
    return Labels(rows, [f"{left_out}{each}." for each in unlabelled[:1]])
