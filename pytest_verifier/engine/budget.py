"""Holds a run to `max_calls` and `max_cost`, across all of its processes."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_verifier.errors import NoVerdict

POLL_SECONDS = 0.05


class BudgetSpent(NoVerdict):
    """Another call would take the run past one of its limits."""


@dataclass(frozen=True)
class Budget:
    """Each request reserves the most that it can cost, so that those in flight cannot overspend."""

    ledger: Path
    """A file that the run's processes share."""
    max_calls: int | None
    max_cost: float | None
    patience: float
    """Seconds to wait with no change in the ledger; a killed worker never settles."""

    async def reserve(self, cost: float) -> None:
        waited, last_seen = 0.0, None
        while True:
            with self._totals() as totals:
                refusal = self._refusal(totals, cost)
                if refusal is None:
                    _add(totals, calls=1, cost=cost, open=1)
                    return
            waited = waited + POLL_SECONDS if totals == last_seen else 0.0
            if not totals["open"] or waited > self.patience:
                raise BudgetSpent(refusal)
            last_seen = totals
            await asyncio.sleep(POLL_SECONDS)

    def settle(self, reserved: float, cost: float, *, counts_as_call: bool) -> None:
        with self._totals() as totals:
            _add(totals, calls=0 if counts_as_call else -1, cost=cost - reserved, open=-1)

    def _refusal(self, totals: dict[str, float], cost: float) -> str | None:
        if self.max_calls is not None and totals["calls"] >= self.max_calls:
            limit = f"max_calls = {self.max_calls}"
        elif self.max_cost is not None and cost and totals["cost"] + cost > self.max_cost:
            limit = f"max_cost = {self.max_cost:g} dollars"
        else:
            return None
        return (
            f"Another call could take the run past {limit}. Raise the limit and run again; "
            "stored readings cost nothing."
        )

    @contextmanager
    def _totals(self) -> Iterator[dict[str, float]]:
        from filelock import FileLock

        with FileLock(self.ledger.with_suffix(".lock")):
            before = {"calls": 0.0, "cost": 0.0, "open": 0.0}
            if self.ledger.exists():
                before = json.loads(self.ledger.read_bytes())
            totals = dict(before)
            yield totals
            if totals != before:
                draft = self.ledger.with_suffix(".tmp")
                draft.write_bytes(json.dumps(totals).encode())
                draft.replace(self.ledger)


def _add(totals: dict[str, float], **amounts: float) -> None:
    for name, amount in amounts.items():
        totals[name] += amount
