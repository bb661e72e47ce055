"""Retries, back-off, prefix warming and the budget."""

import asyncio
import socket
import time

import pytest

from pytest_verifier import (
    Answer,
    InputError,
    Model,
    ModelUnavailable,
    NoVerdict,
    Reading,
    TransientFailure,
    Usage,
    Verifier,
)
from pytest_verifier.engine.throttle import Throttle

ONE = {"criteria": "Is right.", "mode": "off", "repeats": 1}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("pytest_verifier.engine.channel.FIRST_PAUSE", 0.0005)
    monkeypatch.setattr("pytest_verifier.engine.channel.LONGEST_PAUSE", 0.001)


def score_all(verifier, outputs):
    async def main():
        return await asyncio.gather(*map(verifier.ascore, outputs), return_exceptions=True)

    return asyncio.run(main())


class Scripted(Model):
    name = "scripted"
    priced_as = ("openai", "gpt-6-sol")
    reply_tokens = 1000

    def __init__(self, failure=lambda output: None, seconds=0.001):
        self.seconds = seconds
        self.failure = failure
        self.asked = 0

    async def ask(self, question, samples):
        self.asked += 1
        await asyncio.sleep(self.seconds)
        if error := self.failure(question.case.outputs[0].text):
            raise error
        return Answer([(Reading.of_value(0.9),)], Usage(input_tokens=500, output_tokens=100))


def test_a_dead_server_gives_no_verdict_and_then_fails_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        verifier = Verifier("openai:x", base_url=url, **ONE)
        errors = [score_all(verifier, [str(n)])[0] for n in range(4)]
    assert all(isinstance(error, NoVerdict) and "127.0.0.1" in str(error) for error in errors)
    assert isinstance(errors[-1], ModelUnavailable)


def test_one_input_that_crashes_the_server_does_not_end_the_run():
    model = Scripted(lambda output: TransientFailure("500.") if "poison" in output else None)
    verifier = Verifier(model, **{**ONE, "criteria": "coding-agent"})
    for n in range(4):
        with pytest.raises(NoVerdict, match="Retries did not help"):
            verifier.score(f"poison {n}", task="t")
        assert verifier.score("fine", task="t") == 0.9


def test_a_server_that_has_answered_gets_every_try_even_from_one_caller_at_a_time():
    failures = iter([False, *[True] * 11, False])
    verifier = Verifier(Scripted(lambda _: next(failures) and TransientFailure("500.")), **ONE)
    assert verifier.score("a") == verifier.score("b") == 0.9


def test_after_a_fatal_error_nothing_more_is_sent():
    model = Scripted(lambda _: ModelUnavailable("The balance is empty."))
    errors = score_all(Verifier(model, concurrency=2, **ONE), map(str, range(20)))
    assert {str(error) for error in errors} == {"The balance is empty."}
    assert model.asked <= 2


def test_retry_after_is_waited_for_unless_it_is_minutes():
    waits = iter([0.1, 0, 3600])
    model = Scripted(lambda _: (wait := next(waits)) and TransientFailure("429.", wait, True))
    verifier = Verifier(model, **ONE)
    started = time.monotonic()
    assert verifier.score("a") == 0.9
    assert time.monotonic() - started >= 0.1
    with pytest.raises(NoVerdict, match="run again later"):
        verifier.score("b")


def test_concurrency_backs_off_under_429_and_recovers(remote, server):
    server.capacity, server.latency = 4, 0.02
    verifier = remote(**ONE, concurrency=32)
    assert all(score_all(verifier, [f"quality=9 {n}" for n in range(60)]))
    assert 0 < server.counts.faults < 120
    server.capacity, server.latency = None, 0.2
    score_all(verifier, [f"quality=9 {n} again" for n in range(60)])
    assert server.counts.peak_in_flight > 12


def test_the_oldest_job_goes_first_and_a_cancelled_one_frees_its_turn():
    throttle, order = Throttle(1), []

    async def request(priority):
        async with throttle.slot(priority):
            await asyncio.sleep(0)
            order.append(priority)

    async def main():
        tasks = [asyncio.create_task(request(priority)) for priority in (9, 3, 1, 2)]
        await asyncio.sleep(0)
        tasks[2].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(main())
    assert order == [9, 2, 3]


def test_a_prefix_is_warmed_only_where_it_is_long(remote, server):
    server.latency = 0.25
    verifier = remote(**{**ONE, "criteria": "coding-agent"})
    long = verifier.score("a long log line\n" * 2000, task="t")
    assert server.counts.peak_in_flight == 2
    assert long.usage.cached_tokens > 0.6 * long.usage.input_tokens
    verifier.score("short", task="t")
    assert server.counts.peak_in_flight == 3


def test_cost_is_counted_and_the_limit_holds_with_many_calls_in_flight():
    verifier = Verifier(Scripted(), max_cost=0.05, **ONE)
    results = score_all(verifier, map(str, range(50)))
    assert results[0].usage.cost == pytest.approx(500 * 2e-6 + 100 * 10e-6)
    assert 0.03 < verifier.usage.cost <= 0.05
    assert "max_cost = 0.05" in str(results[-1])


def test_the_call_limit_holds_but_stored_readings_stay_free():
    model = Scripted()
    verifier = Verifier(model, max_calls=3, **{**ONE, "mode": "live"})
    results = score_all(verifier, map(str, range(6)))
    assert [isinstance(result, NoVerdict) for result in results] == [False] * 3 + [True] * 3
    assert model.asked == 3
    assert verifier.score("0") == 0.9


def test_a_cost_limit_needs_a_price(remote, server):
    with pytest.raises(InputError, match="no known price"):
        remote(max_cost=1, **ONE).score("quality=1")
    assert server.counts.requests == 0


def test_the_timeout_holds_for_a_custom_model():
    with pytest.raises(NoVerdict, match="did not answer"):
        Verifier(Scripted(seconds=60), timeout=0.002, **ONE).score("a")
