"""Dense rewards: per-step shaping, and a group reward for GRPO."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import InputError
from pytest_verifier.scoring.rewards import shaped, standardised

__all__ = ["GroupReward", "shaped"]

GROUPS_AT_ONCE = 32


class GroupReward:
    """A reward function in the form that TRL's trainers take.

    Completions of the same prompt form a group. Each gets its tournament score, standardised
    within the group and multiplied by `beta`. `context_column` and `reference_column` name
    columns of the data set; other keywords go to `Verifier.rank`.
    """

    __name__ = "verifier"  # Trainers log a reward under its function's name.

    def __init__(
        self,
        verifier: Verifier | None = None,
        *,
        beta: float = 0.1,
        context_column: str | None = None,
        reference_column: str | None = None,
        **options: Any,
    ) -> None:
        self._verifier = verifier or Verifier()
        self._beta = beta
        columns = {"context": context_column, "reference": reference_column}
        self._columns = {name: column for name, column in columns.items() if column}
        # Every completion gets a reward, so the losers' order matters as much as the winner.
        self._options: dict[str, Any] = {"adaptive": False, "repeats": 2, **options}

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float]:
        if len(prompts) != len(completions):
            raise InputError(
                f"There are {len(prompts)} prompts for {len(completions)} completions; "
                "repeat each prompt once for each of its completions."
            )
        for column in set(self._columns.values()) - columns.keys():
            raise InputError(f"The data set has no column {column!r}; it has {sorted(columns)}.")
        questions = [
            {"task": prompt, **{name: columns[key][row] for name, key in self._columns.items()}}
            for row, prompt in enumerate(prompts)
        ]
        # By equality: prompts may be lists, or hold images that print differently for each copy.
        groups: dict[int, list[int]] = {}
        for row, question in enumerate(questions):
            first = next((each for each in reversed(groups) if questions[each] == question), row)
            groups.setdefault(first, []).append(row)

        def reward_group(rows: list[int]) -> dict[int, float]:
            if all(completions[row] == completions[rows[0]] for row in rows):
                return dict.fromkeys(rows, 0.0)
            candidates = {row: completions[row] for row in rows}
            scores = self._verifier.rank(candidates, **self._options | questions[rows[0]]).scores
            rewards = standardised([scores[row] for row in rows], self._beta)
            return dict(zip(rows, rewards, strict=True))

        with ThreadPoolExecutor(GROUPS_AT_ONCE) as pool:
            by_group = list(pool.map(reward_group, groups.values()))
        by_row = {row: reward for rewards in by_group for row, reward in rewards.items()}
        return [by_row[row] for row in range(len(completions))]
