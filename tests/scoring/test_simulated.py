"""The simulated verifier, on which other tests and the benchmarks rest."""

import json
import random
from statistics import fmean
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.simulated import SimulatedServer
from tests.support.simulated_noise import Noise, Output


def ask(server, output, **options):
    content = f"<output>\n{output}\n</output>\n\n<criterion>\nIs good.\n</criterion>"
    body = json.dumps({"messages": [{"role": "user", "content": content}], **options}).encode()
    with build_opener(ProxyHandler({})).open(f"{server.url}/chat/completions", body) as response:
        return json.load(response)


def test_a_faulty_run_gets_the_samples_of_a_clean_one():
    with SimulatedServer() as server:
        clean = [each["message"] for each in ask(server, "quality=1", n=6)["choices"]]
    faulty = []
    with SimulatedServer(fault_rate=0.6, stall=0.01) as server:
        while len(faulty) < len(clean):
            try:
                faulty.append(ask(server, "quality=1")["choices"][0]["message"])
            except OSError:
                continue
    assert faulty == clean
    assert server.counts.faults == server.counts.requests - len(clean) > 0
    assert len({message["content"] for message in clean}) > 1


def test_a_long_prefix_is_cached_once_it_was_read():
    with SimulatedServer() as server:
        first, second = (ask(server, "word " * 2000 + end)["usage"] for end in "ab")
    assert first["prompt_tokens_details"]["cached_tokens"] == 0
    assert 2300 < second["prompt_tokens_details"]["cached_tokens"] < second["prompt_tokens"]


@pytest.mark.parametrize("limit", [{"most_n": 1}, {"context_tokens": 5}])
def test_a_request_past_a_limit_is_refused(limit):
    with SimulatedServer(**limit) as server, pytest.raises(HTTPError, match="400") as refusal:
        ask(server, "text", n=2)
    refusal.value.close()


@pytest.mark.parametrize("regime", ["typical", "saturated", "one-hot"])
def test_the_long_run_mean_is_that_of_many_readings(regime):
    noise, output, rng = Noise(regime), Output("text", 0.5), random.Random(0)
    mean = fmean(noise.read([output], "c", rng)[0] for _ in range(3000))
    assert mean == pytest.approx(noise.long_run(noise.level(output, "c")), abs=0.015)
