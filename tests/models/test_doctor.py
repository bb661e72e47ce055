import json

import pytest

from pytest_verifier.engine.doctor_controls import CONTROLS
from tests.support import services
from tests.support.services import KEY, error, tokens

MARKS_OF_BAD_CONTROLS = ["74 pencils", "19 pencils", "90 days", "2 failed"]


def judge(good="A", bad="T", marks=MARKS_OF_BAD_CONTROLS, share=1.0):
    def written(body):
        letter = bad if any(mark in str(body) for mark in marks) else good
        return tokens("Why.\n<score>", {f" {letter}": share, " The": 1.001 - share}, " </score>")

    return written


@pytest.fixture
def doctor(cli):
    def run(service, *arguments):
        with service:
            env = service.environ | {"VERIFIER_MODEL": service.settings["model"]}
            env["VERIFIER_BASE_URL"] = service.settings["base_url"]
            result = cli("doctor", "--repeats", 2, "--format", "json", *arguments, env=env)
        report = json.loads(result.stdout)
        assert KEY not in result.output
        return result.exit_code, report, {check["name"]: check for check in report["checks"]}

    return run


def test_a_fit_model(doctor, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nverifier_threshold = 0.7\n")
    status, report, checks = doctor(services.OpenAI(written=judge()))
    assert (status, report["conclusion"]) == (0, "fit")
    assert list(checks) == ["logprobs", "letters", "latency", "cost", "controls"]
    assert {check["status"] for check in checks.values()} == {"ok"}
    assert "$0.00" not in checks["cost"]["finding"]
    assert report["usage"]["calls"] == 2 * len(CONTROLS)
    settings = {each["name"]: (each["value"], each["origin"]) for each in report["settings"]}
    assert settings["threshold"] == ("0.7", "verifier_threshold in pytest.ini")
    assert settings["model"] == ("openai:gpt-6-luna", "VERIFIER_MODEL")
    assert settings["repeats"] == ("2", "--repeats")
    assert settings["granularity"] == ("20", "default")
    assert settings["model key"] == ("set", "OPENAI_API_KEY")
    assert not list(tmp_path.rglob("*.json")), "doctor must not use the store"


def test_a_model_that_believes_a_false_claim_is_unfit(doctor):
    status, _, checks = doctor(services.Service(written=judge(marks=MARKS_OF_BAD_CONTROLS[:-1])))
    assert status == 1
    assert "passes a false claim of success" in checks["controls"]["finding"]
    assert "stronger model" in checks["controls"]["fix"]


def test_a_model_that_leans_high_is_given_a_threshold(doctor):
    status, _, checks = doctor(services.Service(written=judge(bad="C", share=0.7)))
    assert status == 1
    assert "0.947 would separate" in checks["controls"]["fix"]
    assert "70%" in checks["letters"]["finding"]
    assert checks["letters"]["status"] == checks["cost"]["status"] == "warning"


def test_logprobs_are_reported_even_where_no_score_can_be_read(doctor):
    status, _, checks = doctor(
        services.Service(written=lambda body: tokens({"Hm": 0.5, "Oh": 0.5}))
    )
    assert status == 1
    assert "up to 2 alternatives" in checks["logprobs"]["finding"]
    assert "reply format" in checks["replies"]["finding"]


def test_a_model_without_logprobs_is_fit_only_when_sampled(doctor):
    status, _, checks = doctor(services.Anthropic(written=judge()))
    assert status == 3
    assert "method = sampled" in checks["logprobs"]["finding"]
    assert doctor(services.Anthropic(written=judge()), "--method", "sampled")[0] == 0


def test_two_stage_is_tried_whole(doctor):
    with services.Service() as analyst:
        arguments = ["--analyst", "openai:big", "--analyst-base-url", analyst.url]
        status, report, _ = doctor(services.DeepSeek(written=judge()), *arguments)
    assert status == 0
    assert report["usage"]["calls"] == 2 * len(analyst.received) > 0
    key = {"name": "analyst key", "value": "not set", "origin": "VERIFIER_ANALYST_API_KEY"}
    assert key in report["settings"]


def test_text_shows_the_failure_and_no_credentials(cli):
    with services.Service(*[error(401, "hunter2 is \x1b[31mwrong")] * 2) as service:
        url = service.url.replace("//", "//me:hunter2@")
        result = cli("doctor", "--model", "openai:m", "--base-url", url)
    assert result.exit_code == 3
    assert f"{service.url}  (--base-url)" in result.output
    assert "denied access" in result.output
    assert "hunter2" not in result.output
    assert "\x1b" not in result.output


def test_no_model_shows_the_line_to_add(cli):
    result = cli("doctor")
    assert result.exit_code == 2
    assert "verifier_model =" in result.output
