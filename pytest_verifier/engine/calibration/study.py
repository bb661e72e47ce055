"""Scores labelled rows, to see how far a verifier can be trusted on data like them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from pytest_verifier.engine.calibration.labels import LabelledRow, Source, read_labels
from pytest_verifier.engine.estimate import Estimate
from pytest_verifier.engine.jobs import Job, Outcome
from pytest_verifier.engine.options import Options
from pytest_verifier.errors import InputError, NoVerdict
from pytest_verifier.scoring.calibration.results import Calibration, Selection, Unscored
from pytest_verifier.scoring.calibration.summary import ScoredRow, select, summarise
from pytest_verifier.scoring.results import Usage

if TYPE_CHECKING:
    from pytest_verifier.engine.verifier import Verifier

FALSE_PASS_RATE = 0.05

Track = Callable[[Sequence[Future[Outcome]]], Iterable[Future[Outcome]]]
"""Wraps the loop over results, as a progress bar does."""


def calibrate(
    verifier: Verifier,
    labels: Source,
    *,
    false_pass_rate: float = FALSE_PASS_RATE,
    rank: bool = False,
    **options: Unpack[Options],
) -> Calibration:
    """Check a verifier against labels: a file, a folder of runs with rewards, or dicts.

    `options` hold for each row that does not give its own. Rows without a verdict are left out
    of every figure, and listed in `unscored`.
    """
    return Study(verifier, labels, options, rank=rank).run(false_pass_rate)


class Study:
    """Every job is built first, so that a bad row stops the run before it costs anything."""

    def __init__(
        self, verifier: Verifier, labels: Source, options: Mapping[str, Any], *, rank: bool
    ) -> None:
        self._verifier = verifier
        self._options = {name: value for name, value in options.items() if value is not None}
        self._rows, self._notes = read_labels(labels)
        self._has_contexts = any("context" in row.inputs for row in self._rows)
        self._scores = [self._score_job(row) for row in self._rows]
        self._groups = _groups(self._rows) if rank else {}
        # Whichever row is picked from a group of equal labels, the result is the same.
        self._rankings = {
            name: self._rank_job(rows) for name, rows in self._groups.items() if _is_mixed(rows)
        }

    @property
    def _jobs(self) -> list[Job]:
        return [*self._scores, *self._rankings.values()]

    def estimate(self) -> Estimate:
        return sum(map(self._verifier._estimate, self._jobs), Estimate())

    def run(self, false_pass_rate: float, track: Track = iter) -> Calibration:
        if not 0 < false_pass_rate < 1:
            raise InputError(
                "The false-pass rate must lie between 0 and 1, as 0.05 for 5% does, not at "
                f"{false_pass_rate!r}."
            )
        outcomes = self._outcomes(track)
        scores, rankings = outcomes[: len(self._rows)], outcomes[len(self._rows) :]
        mask = self._verifier._intake.masker.text
        names = [mask(row.id) for row in self._rows]
        names += [mask(f"the ranking of {group}") for group in self._rankings]
        calibration = summarise(
            [
                ScoredRow(name, row.good, row.group, _content(job), outcome.result, job.rubric)
                for name, row, job, outcome in zip(
                    names, self._rows, self._scores, scores, strict=False
                )
                if not outcome.error
            ],
            false_pass_rate=false_pass_rate,
            selection=self._selection(dict(zip(self._rankings, rankings, strict=True))),
            unscored=[
                Unscored(id=name, reason=str(outcome.error))
                for name, outcome in zip(names, outcomes, strict=True)
                if outcome.error
            ],
            notes=[mask(note) for note in self._notes],
        )
        return replace(calibration, usage=sum((each.usage for each in outcomes), Usage()))

    def _outcomes(self, track: Track) -> list[Outcome]:
        futures = [self._verifier._start(job) for job in self._jobs]
        outcomes = []
        try:
            for future in track(futures):
                outcomes.append(future.result())
                with suppress(NoVerdict):
                    self._verifier._unwrap(outcomes[-1])
        finally:
            for future in futures:
                future.cancel()  # After Ctrl-C or an error, spend no more.
        return outcomes

    def _selection(self, rankings: Mapping[str, Outcome]) -> Selection | None:
        ranked = {name: each.result for name, each in rankings.items() if not each.error}
        if not ranked:
            return None
        return select(
            [
                ([row.good for row in rows], ranked.get(name))
                for name, rows in self._groups.items()
                if name in ranked or name not in rankings
            ]
        )

    def _score_job(self, row: LabelledRow) -> Job:
        # The tables compare K repeats with fewer, so every row needs all K.
        fixed = {"adaptive": False, "strict": False}
        try:
            return self._verifier._score_job(row.output, self._options_of(row) | fixed)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from None

    def _rank_job(self, rows: Sequence[LabelledRow]) -> Job:
        first = rows[0]
        if other := next((row for row in rows if row.inputs != first.inputs), None):
            raise InputError(
                f"{other.place}: rows that are ranked together must share their task, context, "
                f"reference and criteria, and this one differs from {first.place}. Give it "
                "another group."
            )
        job = self._verifier._intake.rank([row.output for row in rows], self._options_of(first))
        # A named task's prompts may differ in a date or a host; a folder may hold anything.
        if first.grouped_by_folder and len({run.prompt for run in job.outputs}) > 1:
            raise InputError(
                f"{first.place}: the runs in this folder were given different tasks, so they "
                "cannot be ranked together. Give each task a folder, or each run a task_name."
            )
        return job

    def _options_of(self, row: LabelledRow) -> dict[str, Any]:
        # Among rows that are judged alike, a blank context is a search that found nothing.
        blank = {"context": ""} if self._has_contexts and "criteria" not in row.inputs else {}
        return blank | self._options | row.inputs


def _content(job: Job) -> Hashable:
    return job.task, job.outputs, job.context, job.reference, job.rubric.digest


def _is_mixed(rows: Sequence[LabelledRow]) -> bool:
    return len({row.good for row in rows}) == 2


def _groups(rows: Sequence[LabelledRow]) -> dict[str, list[LabelledRow]]:
    groups = defaultdict(list)
    for row in rows:
        if row.group is not None:
            groups[row.group].append(row)
    if not any(map(_is_mixed, groups.values())):
        raise InputError(
            "Ranking needs a group with both a good and a bad output. Give the rows that answer "
            "the same task the same group, or do not rank."
        )
    return groups
