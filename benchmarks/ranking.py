"""Samples to find the best candidate, beside the paper's tournament, and false leads."""

from __future__ import annotations

import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import fmean

from benchmarks.bench import Bench
from benchmarks.figures import Figures, Target, paired_points, table
from benchmarks.server import PeerServer
from benchmarks.worlds import REGIMES, SIMULATED, pool, replay_rows
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.tournament import compare_plan, rank_plan
from tests.support.data import DATA
from tests.support.simulated_noise import SLOT_A_BONUS, Noise, pool_quality
from tests.support.simulated_plans import play, rubric_of

FIXED = (1, 2, 4, 8)
CRITERIA = 3
WORKERS = 4
RUBRIC = rubric_of(CRITERIA)
POOLS = {5: 2_000, 20: 300}
"""Pools in each regime, by the number of candidates."""
GOALS = {5: (60, 0), 20: (330, 10)}
"""The most samples, and the points by which to beat the paper's tournament at K = 8."""


@dataclass
class Contest:
    found: tuple[bool, ...]
    samples: tuple[int, ...]
    rounds: tuple[int, ...]
    decisive: tuple[bool, ...]
    paper: dict[int, tuple[tuple[bool, ...], tuple[int, ...]]]
    """For each K: whether the best was found in each pool, and the samples."""

    @classmethod
    def hold(cls, bench: Bench, regime: str, count: int) -> Contest:
        seeds = list(bench.seeds(POOLS[count]))
        ours = []
        for seed in seeds:
            world = pool(regime, count, CRITERIA, seed)
            played = play(rank_plan(count, RUBRIC, Policy(), seed=seed), world.judge)
            found = world.is_best(played.result.best)
            ours.append((found, len(played.asks), len(played.rounds), played.result.decisive))
        theirs = bench.call_peer(
            "paper.tournaments",
            regime=regime,
            count=count,
            criteria=CRITERIA,
            seeds=seeds,
            repeats=FIXED,
        )
        paper = {k: tuple(zip(*each, strict=True)) for k, each in zip(FIXED, theirs, strict=True)}
        return cls(*zip(*ours, strict=True), paper)

    @property
    def gain(self) -> float:
        return 100 * (fmean(self.found) - fmean(self.paper[8][0]))

    def cells(self) -> list[str]:
        misled = [sure and not found for sure, found in zip(self.decisive, self.found, strict=True)]
        return [
            _found_in(self.found, self.samples),
            *(_found_in(*self.paper[k]) for k in FIXED),
            paired_points(self.found, self.paper[8][0]),
            f"{fmean(self.rounds):.1f}",
            f"{fmean(self.decisive):.0%}",
            f"{fmean(misled):.1%}",
        ]

    def points(self) -> dict[str, object]:
        return {
            "fixed": [(fmean(samples), 100 * fmean(hit)) for hit, samples in self.paper.values()],
            "adaptive": (fmean(self.samples), 100 * fmean(self.found)),
        }


def _found_in(found: tuple[bool, ...], samples: tuple[int, ...]) -> str:
    return f"{fmean(found):.1%} in {fmean(samples):,.0f}"


def measure(bench: Bench) -> Figures:
    bench.peer_python  # noqa: B018 - install the peers once, before the workers need them
    with ProcessPoolExecutor(WORKERS) as workers:
        held = {(n, r): workers.submit(Contest.hold, bench, r, n) for n in POOLS for r in REGIMES}
    contests = {key: each.result() for key, each in held.items()}
    panels = {
        f"{count} candidates": {each: contests[count, each].points() for each in SIMULATED}
        for count in POOLS
    }
    bench.plot(
        "ranking-accuracy.png",
        panels=panels,
        fixed_label="llm-verifier's PPT, K = 1, 2, 4, 8",
        accuracy_label="True best found (%)",
    )
    headings = ["Candidates", "Regime", "Ours", *(f"PPT, K = {k}" for k in FIXED)]
    details = table(
        [*headings, "Points over K = 8", "Rounds", "Decisive", "Decisive and wrong"],
        ([*key, *contest.cells()] for key, contest in contests.items()),
    )
    return Figures(_targets(contests), f"{details}\n\n{_over_http(bench)}")


def _targets(contests: dict[tuple[int, str], Contest]) -> list[Target]:
    targets = []
    for count, (most, points) in GOALS.items():
        contest = contests[count, "typical"]
        how_often = f"{points} points more often" if points else "as often"
        targets.append(
            Target(
                f"Rank {count} candidates on 3 criteria: best found, samples",
                _found_in(contest.found, contest.samples),
                f"PPT at K = 8: {_found_in(*contest.paper[8])}",
                f"at most {most} samples; best found {how_often}",
                fmean(contest.samples) <= most and contest.gain >= points,
            )
        )
    (count, regime), worst = min(contests.items(), key=lambda item: item[1].gain)
    ours = f"{paired_points(worst.found, worst.paper[8][0])} points ({regime}, {count} candidates)"
    goal = "at least as often"
    return [
        *targets,
        Target("Best found, worst regime", ours, "PPT at K = 8", goal, worst.gain >= 0),
    ]


def _over_http(bench: Bench) -> str:
    """The two public calls with their defaults, counted by the server."""
    rng = random.Random(bench.seed)
    criteria = {each.name: each.description for each in RUBRIC.criteria}
    rows = []
    for count, size in [(5, 12), (20, 2)]:
        pools = [
            [f"Candidate {name}: quality={pool_quality(rng):.4f}" for name in range(count)]
            for _ in range(bench.size(size))
        ]
        with PeerServer(keep_log=False) as ours, ours.verifier() as verifier:
            for seed, candidates in enumerate(pools):
                verifier.rank(candidates, task="Solve it.", criteria=criteria, seed=seed)
        with PeerServer(keep_log=False) as peer:
            bench.call_peer(
                "paper.select", url=peer.url, task="Solve it.", pools=pools, criteria=criteria
            )
        totals = [n for each in (ours.counts, peer.counts) for n in (each.samples, each.requests)]
        rows.append([count, len(pools), *(f"{total / len(pools):,.0f}" for total in totals)])
    headings = ["Our samples", "Our requests", "llm-verifier's samples", "Its requests"]
    return table(["Candidates, over HTTP", "Pools", *headings], rows)


def decisive(bench: Bench) -> Figures:
    """How often a lead is called decisive where all candidates are equal."""
    fields = {"`compare`": None, "`rank` of 2": 2, "`rank` of 3": 3, "`rank` of 5": 5}
    rows = (
        [regime, criteria, *(_false_leads(bench, regime, criteria, n) for n in fields.values())]
        for regime in SIMULATED
        for criteria in (1, 3)
    )
    details = table(["Regime", "Criteria", *fields], rows)
    return Figures([], f"{details}\n\n{_recorded_slot_bias()}" if DATA else details)


def _false_leads(bench: Bench, regime: str, criteria: int, count: int | None) -> str:
    noise, rubric, rng = Noise(regime), rubric_of(criteria), random.Random(bench.seed)

    def is_decisive(level: float, seed: int) -> bool:
        plan = (
            rank_plan(count, rubric, Policy(), seed=seed)
            if count
            else compare_plan(rubric, Policy())
        )
        levels = (level + SLOT_A_BONUS, level)
        return play(plan, lambda ask: [noise.disturb(z, rng) for z in levels]).result.decisive

    seeds = bench.seeds(1_000 if (count or 2) == 2 else 250)
    return f"{fmean([is_decisive(pool_quality(rng), seed) for seed in seeds]):.1%}"


def _recorded_slot_bias() -> str:
    """Replay the judges who chose whichever output held a given slot."""
    called = []
    for row in replay_rows("llmbar_both_orders.jsonl"):
        winners = {(0, 1): row["winner_1_shown_first"], (1, 0): row["winner_2_shown_first"]}
        if set(winners.values()) == {1, 2}:

            def judge(ask, winners=winners):
                return [float(output + 1 == winners[ask.outputs]) for output in ask.outputs]

            called.append(play(compare_plan(rubric_of(1), Policy()), judge).result.winner)
    return (
        f"In {len(called)} recorded pairs, a real judge's choice changed with the order. "
        f"Replayed through `compare`, {len(called) - called.count(None)} of them get a winner."
    )
