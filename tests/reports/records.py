"""Records for the reports' tests. Their scores come from the real plans."""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from pathlib import Path

from pytest_verifier.reports.record import RunRecord, TestRecord
from pytest_verifier.reports.storage import read_record
from pytest_verifier.scoring.plan import Policy
from pytest_verifier.scoring.repeats import score_plan
from pytest_verifier.scoring.results import Shown, Usage
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from tests.support.simulated_plans import play

VERSION_1 = Path(__file__).with_name("record_version_1.json")
SPENT = Usage(
    calls=2, samples=4, input_tokens=1800, cached_tokens=600, output_tokens=400, cost=0.002
)
CUT = Shown("text", 90_000, omitted=12_345, excerpt="The start ... the end")
HOSTILE = (
    '</pre></summary></details></title></svg>"\'><script>document.title="taken"</script>'
    '<img src="x.png" onerror="document.title=`taken`"> ![a](https://example.invalid/a.png) '
    "[b](https://example.invalid) @octocat #12 GH-12 www.example.invalid | \\| ``` {{ 7 * 7 }} "
    "[bold red] ]]> <!-- \x1b[2J\x00\x07\x9b\u202e\ud800\ufffe 漢字\r"
    "\n::error::taken\n  ::stop-commands::x ##[error]taken\n```\n# Heading\n"
)


def score(value=0.9, *, threshold=0.8, analysis="It is fine.", strict=False, **overrides):
    """`value` may map criterion names to values, and a value may be a list of readings."""
    values = value if isinstance(value, dict) else {"correct": value}
    rubric = Rubric("support", [Criterion(name, f"The reply is {name}.") for name in values])

    def judge(ask):
        given = values[ask.criterion]
        reading = given[ask.repeat % len(given)] if isinstance(given, list) else given
        return [Reading.of_value(reading, analysis=analysis)]

    result = play(score_plan(rubric, Policy(threshold=threshold, strict=strict)), judge).result
    defaults = {"model": "openai:judge", "rubric": "support", "gated": True, "usage": SPENT}
    return replace(result, **{"rubric_digest": rubric.digest, **defaults, **overrides})


def case(name, *scores, **overrides):
    outcome = "passed" if all(each.passed or not each.gated for each in scores) else "failed"
    defaults = {"id": f"tests/test_bot.py::{name}", "outcome": outcome, "usage": SPENT}
    return TestRecord(scores=scores, **{**defaults, **overrides})


def run(*tests, **overrides):
    return RunRecord(tests=tests, **{"exit_status": 0, **overrides})


def large_run(count, failing_every=10):
    good, bad = (
        score({"polite": 0.97, "grounded": value, "concise": 0.9}, analysis="Because. " * 60)
        for value in (0.95, 0.2)
    )
    tests = (case(f"test_{n}", good if n % failing_every else bad) for n in range(count))
    return run(*tests, exit_status=1)


def everything():
    """A record with every kind of result."""
    return read_record(VERSION_1)


_FIXED = {"outcome", "method", "strategy", "winner", "status", "not_judged", "distribution"}


def poisoned(value, text=HOSTILE):
    """The same record with `text` added to every free string in it."""
    if isinstance(value, str):
        return value + text
    if isinstance(value, tuple):
        return tuple(poisoned(each, text) for each in value)
    if isinstance(value, dict):
        return {poisoned(key, text): poisoned(each, text) for key, each in value.items()}
    if is_dataclass(value):
        names = [each.name for each in fields(value) if each.name not in _FIXED]
        return replace(value, **{name: poisoned(getattr(value, name), text) for name in names})
    return value
