import json

import pytest

from tests.support.llamacpp import MODEL, llama_server

pytestmark = pytest.mark.real


def test_doctor_finds_that_logprobs_arrive_and_that_a_tiny_model_is_unfit(cli):
    with llama_server() as url:
        settings = ["--model", f"openai:{MODEL}", "--base-url", url, "--max-tokens", 48]
        result = cli("doctor", *settings, "--format", "json")
    report = json.loads(result.stdout)
    checks = {check["name"]: check for check in report["checks"]}
    assert checks["logprobs"]["status"] == "ok"
    assert "20 alternatives" in checks["logprobs"]["finding"]
    assert (result.exit_code, report["conclusion"]) == (1, "unfit")
