"""The run record as JSON: writing and reading."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.reports.files import write_text
from pytest_verifier.reports.record import VERSION, RunRecord, TestRecord
from pytest_verifier.scoring.results import Score, Standing

FORMAT = "pytest-verifier-run"
REMEDY = "Write one with `pytest --verifier-report=FILE`."


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # A plain dataclass takes a config only from a type around it.
    return TypeAdapter(kind | None, config=ConfigDict(allow_inf_nan=False))


def to_json(obj: Any) -> Any:
    """A record or a result as plain data."""
    kind: Any = type(obj)
    data = _adapter(kind).dump_python(obj, mode="json")
    if isinstance(obj, RunRecord):
        return {"format": FORMAT, **data, "usage": to_json(obj.usage)}
    if isinstance(obj, TestRecord):
        # xdist sends text as UTF-8, and a lone surrogate would bring its worker down.
        return json.loads(json.dumps(data, ensure_ascii=False).encode("utf-8", "replace"))
    return data


def test_from_json(data: Any) -> TestRecord:
    test: TestRecord = _adapter(TestRecord).validate_python(data)
    return test


# Keeps pytest from collecting the function where a test module imports it.
test_from_json.__test__ = False  # type: ignore[attr-defined]


def write_record(record: RunRecord, path: Path | str) -> None:
    write_text(path, json.dumps(to_json(record)) + "\n")


def read_record(path: Path | str) -> RunRecord:
    try:
        data = json.loads(read_text(Path(path)), parse_int=_whole_number)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is no run record: its JSON cannot be read ({error}). {REMEDY}"
        ) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is JSON, but no run record. {REMEDY}")
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a run record of version {version}, and this release reads version "
            f"{VERSION}. Upgrade pytest-llm-verifier."
        )
    # The defaults of these fields would turn a damaged record into a passing one.
    for key in ("version", "finished", "exit_status", "tests"):
        if key not in data:
            raise InputError(f"{path} is a damaged run record: {key} is missing. {REMEDY}")
    try:
        record: RunRecord = _adapter(RunRecord).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path} is a damaged run record: at {place}: {first['msg']}. {REMEDY}"
        ) from None
    for part, sound in _checks(record):
        if not sound:
            raise InputError(f"{path} is a damaged run record: {part} is impossible. {REMEDY}")
    return record


def _whole_number(digits: str) -> int:
    if len(digits) > 100:
        raise ValueError("a number is too long")
    return int(digits)


def _checks(record: RunRecord) -> Iterator[tuple[str, bool]]:
    """What the reports rely on beyond the fields' types."""
    for test in record.tests:
        yield f"a score of {test.id}", all(map(_is_sound, test.scores))
        yield f"a ranking of {test.id}", all(_alike(each.ranking) for each in test.rankings)
        yield (
            f"a curve of {test.id}",
            all(each.values and each.checkpoints for each in test.progress),
        )
    if branches := record.branches:
        standings = [each.standing for each in branches.ranking if each.standing]
        judged = branches.score is not None and _is_sound(branches.score) and bool(standings)
        unjudged = branches.score is None and branches.winner is None
        yield "its ranking", (judged or unjudged) and _alike(standings)
    if calibration := record.calibration:
        yield "its calibration", calibration.rows > 0 and bool(calibration.intervals)


def _is_sound(score: Score) -> bool:
    return bool(score.criteria) and score.granularity > 1 and 0 <= round(score.value, 6) <= 1


def _alike(standings: Iterable[Standing]) -> bool:
    return len({frozenset(each.criteria) for each in standings}) <= 1
