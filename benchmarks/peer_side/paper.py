"""The paper's own package, `llm-verifier`."""

import random
from functools import cache, partial
from statistics import fmean

import llm_verifier
from llm_verifier import loaders, pivot_tournament
from openai import OpenAI

from benchmarks.worlds import pool
from pytest_verifier.scoring.plan import Ask
from tests.support.simulated_plans import rubric_of, value_of


def tournaments(regime, count, criteria, seeds, repeats):
    """For each K, whether each pool's best was found and the samples that it took.

    Thousands of pools are too many for HTTP, so its tournament reads the noise model directly.
    """
    names = list(rubric_of(criteria).shares)
    results = {each: [] for each in repeats}
    for seed in seeds:
        world = pool(regime, count, criteria, seed)
        game = cache(partial(_game, world, names))
        for each in repeats:
            score = cache(partial(_comparison, game, each))
            ring = pivot_tournament.ring_cycle(count, random.Random(seed))
            best, _ = pivot_tournament.select_best(count, ring, 2, score)
            samples = score.cache_info().currsize * each * criteria
            results[each].append((world.is_best(best), samples))
    return list(results.values())


def _game(world, names, a, b, repeat):
    """As in the package, odd repeats swap the slots."""
    turn = -1 if repeat % 2 else 1
    samples = [world.judge(Ask((a, b)[::turn], name, repeat))[::turn] for name in names]
    return [fmean([value_of(sample[slot]) for sample in samples]) for slot in (0, 1)]


def _comparison(game, repeats, a, b):
    return [fmean([game(a, b, repeat)[slot] for repeat in range(repeats)]) for slot in (0, 1)]


def select(url, task, pools, criteria, one_request=False):
    """Its whole public call, with its defaults, over HTTP."""
    client = OpenAI(base_url=url, api_key="simulated")
    # On DeepSeek it reads the scores from the first reply, not by two more requests.
    client._llm_verifier_deepseek = one_request
    options = {"criteria": criteria, "client": client, "model": "simulated", "on_error": "raise"}
    # Without a cache file, it would ask about the ring's pairs again.
    return [
        llm_verifier.select(task, candidates, seed=seed, cache=f"{seed}.json", **options).index
        for seed, candidates in enumerate(pools)
    ]


def terminal_bench(folder):
    """Each task's text and runs, as its own loader renders them."""
    tasks, _ = loaders.load_terminal({"agent_dir": folder}, "")
    return [
        (name, runs[0]["problem"], [run["trace"] for run in runs]) for name, runs in tasks.items()
    ]
