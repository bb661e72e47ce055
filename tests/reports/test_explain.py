import subprocess
import sys

from pytest_verifier.reports.explain import explain_failure
from tests.reports.records import CUT, poisoned, score


def test_the_verdict_comes_first_then_the_weakest_criterion_then_the_model():
    failed = score({"polite": 0.95, "grounded": 0.2}, analysis="No source.", evidence=(CUT,))
    first, *rest = explain_failure(failed).splitlines()
    assert first.startswith("Score 0.57") and "below the threshold of 0.80" in first
    assert rest[:-1] == [
        "",
        "  0.20  grounded (below its minimum of 0.50)",
        "        Criterion: The reply is grounded.",
        "        Reason: No source.",
        "  0.95  polite",
        "",
        "Note: 12,345 characters were cut to fit the model's context.",
    ]
    assert rest[-1].startswith("Judged by openai:judge (logprobs), rubric support, ")


def test_a_missed_minimum_is_named():
    text = explain_failure(score({"a": 1.0, "b": 1.0, "c": 0.3}, threshold=0.7))
    assert "reaches the threshold of 0.70, but c at 0.30 misses its minimum of 0.50" in text


def test_strict_mode_is_named():
    assert "borderline, and strict mode" in explain_failure(score([0.7, 0.92], strict=True))


def test_a_long_analysis_keeps_its_conclusion():
    text = explain_failure(score(0.1, analysis="First. " + "More. " * 900 + "So it is wrong."))
    assert "So it is wrong." in text and "First." not in text
    assert len(text) < 1_000


def test_a_model_that_writes_no_analysis_gets_no_empty_reason():
    assert "Reason" not in explain_failure(score(0.1, analysis=""))


def test_model_text_cannot_act_in_a_log():
    text = explain_failure(poisoned(score(0.1, evidence=(CUT,))))
    assert "\x1b" not in text and "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_it_imports_nothing_heavy():
    code = "import sys, pytest_verifier.reports.explain; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "pydantic", "jinja2"} & set(modules)
