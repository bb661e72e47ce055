"""Recorded readings: a folder for each question, and in it a small file for each repeat.

A file is named `<repeat>-<stamp>.json` and never changes. Two branches or processes that record
the same repeat therefore write different files, and the older one counts.
"""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pytest_verifier.errors import InputError, NoVerdict
from pytest_verifier.scoring.scale import Reading, Sample, letters

VERSION = 1
DEFAULT_FOLDER = ".verifier_cache"
REFIT = "refit"
_ENTRY = re.compile(r"(\w+)-([0-9a-f]{16})[0-9a-f]{4}\.json")
_QUESTION_FOLDERS = "[0-9a-f]" * 2 + "/" + "[0-9a-f]" * 30

Entry = TypeVar("Entry")


class NotRecorded(NoVerdict):
    """A replay needs a reading that the store lacks."""


@dataclass(frozen=True)
class Store:
    folder: Path
    mode: str = "live"
    ignored_by_git: bool = False
    started_ns: int = 0
    """When the run began; a refresh keeps only what was written since."""

    def samples(self, key: str, repeats: Collection[int], outputs: int) -> dict[int, Sample]:
        found = self._load(key, set(map(str, repeats)), lambda data: _sample(data, outputs))
        return {int(repeat): sample for repeat, sample in found.items()}

    def keep(self, key: str, repeat: int, sample: Sample, model: str) -> Sample:
        """Return the sample that replays will see: another process may have been first."""
        if earlier := self.samples(key, [repeat], len(sample)):
            return earlier[repeat]
        readings = [
            {name: getattr(reading, name) for name in Reading.__dataclass_fields__}
            for reading in sample
        ]
        self._save(key, str(repeat), {"model": model, "readings": readings})
        return sample

    def refits(self, key: str) -> tuple[int | None, int] | None:
        """The server's limit when this evidence last overflowed it, and the room chosen then."""
        found = self._load(key, {REFIT}, lambda data: (data["limit"], int(data["room"])), True)
        return found.get(REFIT)

    def keep_refit(self, key: str, limit: int | None, room: int) -> None:
        self._save(key, REFIT, {"limit": limit, "room": room})

    def prune(self, used: Collection[str]) -> int:
        """Delete every question but those used, and say how many went."""
        unused = [
            folder
            for folder in self.folder.glob(_QUESTION_FOLDERS)
            if folder.parent.name + folder.name not in used
        ]
        for folder in unused:
            shutil.rmtree(folder)
        return len(unused)

    def missing(self) -> NotRecorded:
        return NotRecorded(
            f"A reading is not recorded in {self.folder}. The output has changed, or else the "
            "task, the rubric, the model or its address. If that is intended, record it by "
            "running once with the mode set to live (VERIFIER_MODE=live)."
        )

    def _question_folder(self, key: str) -> Path:
        return self.folder.joinpath(key[:2], key[2:])

    def _entries(self, folder: Path) -> list[re.Match[str]]:
        try:
            names = os.listdir(folder)  # noqa: PTH208 - names are all we need, and quicker
        except OSError:
            return []
        return [match for name in sorted(names) if (match := _ENTRY.fullmatch(name))]

    def _is_stale(self, entry: re.Match[str]) -> bool:
        return self.mode == "refresh" and int(entry[2], 16) < self.started_ns

    def _load(
        self, key: str, labels: set[str], parse: Callable[[Any], Entry], newest: bool = False
    ) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        folder = self._question_folder(key)
        for entry in [] if self.mode == "off" else self._entries(folder):
            label = entry[1]
            if label not in labels or (label in found and not newest) or self._is_stale(entry):
                continue
            try:
                data = json.loads((folder / entry[0]).read_bytes())
                if data["version"] == VERSION:
                    found[label] = parse(data)
            except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue  # A damaged entry is a miss.
        return found

    def _save(self, key: str, label: str, content: dict[str, Any]) -> None:
        if self.mode == "off":
            return
        folder = self._question_folder(key)
        # A test may have frozen the clock at an earlier date.
        stamp = f"{max(time.time_ns(), self.started_ns):016x}{os.urandom(2).hex()}"
        draft = folder / f"{label}-{stamp}.tmp"
        text = json.dumps({"version": VERSION, **content}, indent=1) + "\n"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if self.ignored_by_git and not (self.folder / ".gitignore").exists():
                (self.folder / ".gitignore").write_bytes(b"*\n")
            draft.write_bytes(text.encode())
            draft.replace(draft.with_suffix(".json"))
            if self.mode == "refresh":
                for entry in filter(self._is_stale, self._entries(folder)):
                    (folder / entry[0]).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot record a reading in {self.folder}: {error.strerror}. Set the store to a "
                "writable folder, or the mode to off."
            ) from None


def _sample(data: Any, outputs: int) -> Sample:
    sample = tuple(Reading(**reading) for reading in data["readings"])
    if len(sample) != outputs or not all(map(_is_whole, sample)):
        raise ValueError
    return sample


def _is_whole(reading: Reading) -> bool:
    probabilities = reading.distribution.values()
    return (
        reading.granularity in range(2, 21)
        and set(reading.distribution) <= set(letters(reading.granularity))
        and min(probabilities) >= 0
        and math.isclose(sum(probabilities), 1, abs_tol=1e-6)
        and 0 < reading.coverage <= 1
        and isinstance(reading.analysis, str)
    )
