"""Input tokens to rank real Terminal-Bench runs, with a cached token counting a tenth."""

from __future__ import annotations

from statistics import fmean
from typing import NamedTuple

from benchmarks.bench import ROOT, Bench
from benchmarks.figures import Figures, Target, table
from benchmarks.server import PeerServer
from pytest_verifier.engine.rubrics import load_rubric
from tests.support.data import DATA

RUBRIC = "coding-agent"
LATENCY = 0.3
"""Long enough that requests sent together cannot use each other's cached prefixes."""
SEEDS = 3


class Task(NamedTuple):
    name: str
    text: str
    traces: list[str]
    """The runs as llm-verifier renders them. We read the files ourselves."""


def measure(bench: Bench) -> Figures:
    if DATA is None:
        return Figures([], "Not measured: VERIFIER_TEST_DATA is not set.", measured=False)
    loaded = bench.call_peer("paper.terminal_bench", folder=str(DATA / "terminal-bench"))
    tasks = [Task(*each) for each in loaded[: bench.size(len(loaded))]]
    costs = {
        "Ours": [_ours(bench, task) for task in tasks],
        "Ours, on a server without `n`": [_ours(bench, task, ignores_n=True) for task in tasks],
        "llm-verifier": [_peers(bench, task, one_request=False) for task in tasks],
        "llm-verifier, as on DeepSeek": [_peers(bench, task, one_request=True) for task in tasks],
    }
    means = [fmean(each) for each in costs.values()]
    rows = [*zip([task.name for task in tasks], *costs.values(), strict=True), ("Mean", *means)]
    details = table(["Task", *costs], ([name, *(f"{n:,.0f}" for n in row)] for name, *row in rows))
    ours, _, peer, _ = means
    target = Target(
        "Input tokens to rank a Terminal-Bench task",
        f"{ours:,.0f} ({peer / ours:.1f}x fewer)",
        f"llm-verifier: {peer:,.0f}",
        "2x fewer",
        peer >= 2 * ours,
    )
    return Figures([target], details)


def _ours(bench: Bench, task: Task, **server_options: bool) -> float:
    """Our cost depends on how close the runs are, so it is a mean over several simulations."""
    runs = sorted((DATA / "terminal-bench" / task.name).glob("*.json"))
    costs = []
    for seed in bench.seeds(SEEDS):
        server = PeerServer(seed=seed, latency=LATENCY, keep_log=False, **server_options)
        with server, server.verifier() as verifier:
            verifier.rank(runs, task=task.text, criteria=RUBRIC, seed=seed)
        costs.append(_cost(server))
    return fmean(costs)


def _peers(bench: Bench, task: Task, one_request: bool) -> float:
    criteria = {each.name: each.description for each in load_rubric(RUBRIC, ROOT).criteria}
    with PeerServer(seed=bench.seed, latency=LATENCY, keep_log=False) as server:
        options = {"url": server.url, "criteria": criteria, "one_request": one_request}
        bench.call_peer("paper.select", task=task.text, pools=[task.traces], **options)
    return _cost(server)


def _cost(server: PeerServer) -> float:
    return server.counts.input_tokens - 0.9 * server.counts.cached_tokens
