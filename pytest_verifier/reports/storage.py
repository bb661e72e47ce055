"""The run record as JSON: writing, reading and merging."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from pytest_verifier.errors import InputError
from pytest_verifier.evidence.files import read_text
from pytest_verifier.reports.files import write_text
from pytest_verifier.reports.record import VERSION, RunRecord, TestRecord
from pytest_verifier.scoring.baseline import BaselineChange

FORMAT = "pytest-verifier-run"
_REMEDY = "Write one with `pytest --verifier-report=FILE`."

Part = TypeVar("Part")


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
        data = json.loads(read_text(Path(path)))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is no run record: its JSON cannot be read ({error}). {_REMEDY}"
        ) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is JSON, but no run record. {_REMEDY}")
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a run record of version {version}, and this release reads version "
            f"{VERSION}. Upgrade pytest-llm-verifier."
        )
    # The defaults of these fields would turn a damaged record into a passing one.
    for key in ("version", "finished", "exit_status", "tests"):
        if key not in data:
            raise InputError(f"{path} is a damaged run record: {key} is missing. {_REMEDY}")
    try:
        record: RunRecord = _adapter(RunRecord).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path} is a damaged run record: at {place}: {first['msg']}. {_REMEDY}"
        ) from None
    return record


def merge_records(records: Iterable[RunRecord]) -> RunRecord:
    """Join the shards of one run. Every test of every shard is kept, and the worst news wins."""
    shards = list(records)
    if not shards:
        raise InputError(f"There is no run record to report on. {_REMEDY}")
    if len(shards) == 1:
        return shards[0]
    shards_with = Counter(id for shard in shards for id in {test.id for test in shard.tests})
    commits = dict.fromkeys(
        commit for shard in shards for commit in shard.mixed_commits or [shard.commit or "unknown"]
    )
    statuses = [shard.exit_status for shard in shards]
    return RunRecord(
        commit=shards[0].commit if len(commits) == 1 else None,
        mixed_commits=tuple(commits) if len(commits) > 1 else (),
        finished=all(shard.finished for shard in shards),
        exit_status=max(filter(None, statuses), default=None if None in statuses else 0),
        tests=tuple(
            replace(test, shard=number) if shards_with[test.id] > 1 else test
            for number, shard in enumerate(shards, 1)
            for test in shard.tests
        ),
        baseline=_merged_baseline(shards),
        branches=_only([shard.branches for shard in shards], "ranking of branches"),
        calibration=_only([shard.calibration for shard in shards], "calibration"),
    )


def _only(parts: Sequence[Part | None], what: str) -> Part | None:
    present = [part for part in parts if part is not None]
    if len(present) > 1:
        raise InputError(f"More than one record holds a {what}. Report on them one at a time.")
    return present[0] if present else None


def _merged_baseline(shards: Sequence[RunRecord]) -> BaselineChange | None:
    """Each shard's own result, side by side. Their statistics cannot be pooled from here."""
    changes = {number: shard.baseline for number, shard in enumerate(shards, 1) if shard.baseline}
    if len(set(changes.values())) <= 1:
        return next(iter(changes.values()), None)
    worst_first = sorted(changes.items(), key=lambda item: not item[1].failed)
    worst = worst_first[0][1]
    ran = {test.id for shard in shards for test in shard.tests if test.scores}
    falls = (fall for change in changes.values() for fall in change.falls)
    return BaselineChange(
        status=worst.status,
        failed=worst.failed,
        reason=" ".join(f"Shard {number}: {change.reason}" for number, change in worst_first),
        tolerance=worst.tolerance,
        paired=sum(change.paired for change in changes.values()),
        falls=tuple(sorted(falls, key=lambda fall: (not fall.failed, fall.change))),
        new=tuple(dict.fromkeys(id for change in changes.values() for id in change.new)),
        missing=tuple(
            dict.fromkeys(id for each in changes.values() for id in each.missing if id not in ran)
        ),
    )
