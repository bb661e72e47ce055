"""What is particular to the logs of coding agents."""

import pytest

from pytest_verifier.evidence.reading import read
from tests.evidence import samples as s
from tests.evidence.samples import FINAL, SAMPLES, TASK, claude, codex_item, shown, text


def test_what_claude_code_files_as_the_users_is_not_the_task():
    reminded = f"<system-reminder>\n{s.HIDDEN}\n</system-reminder>\n{TASK}"
    lines = [claude("user", "<bash-input>ls</bash-input>"), claude("user", reminded)]
    assert read(lines).prompt == TASK


def test_early_openhands_gives_its_answer_as_an_output():
    finish = {"source": "agent", "action": "finish", "args": {"outputs": {"content": FINAL}}}
    assert read([finish]).final == FINAL


def test_a_slash_command_is_the_prompt_with_its_expansion():
    command = "<command-name>/fix</command-name>\n<command-args>the <b> tag</command-args>"
    lines = [claude("user", command), claude("user", [text("Fix it.")], isMeta=True)]
    assert read(lines).prompt == "/fix the <b> tag\n\nFix it."


def test_claude_codes_short_result_is_the_answer():
    assert shown({"type": "result", "subtype": "success", "session_id": "s", "result": "4"}) == "4"


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("claude-code-stream", {"type": "result", "is_error": True, "result": "Out of quota"}),
        ("claude-code-session", claude("assistant", "Out of quota", isApiErrorMessage=True)),
        ("codex-exec", {"type": "turn.failed", "error": {"message": "Out of quota"}}),
        ("codex-rollout", s.rollout({"type": "error", "message": "Out of quota"}, "event_msg")),
        ("gemini-cli-stream", {"type": "result", "error": {"message": "Out of quota"}}),
        ("gemini-cli-session", {"id": "9", "type": "error", "content": "Out of quota"}),
        ("openhands/sdk", {"kind": "ConversationErrorEvent", "detail": "Out of quota"}),
        ("mini-swe-agent", {"role": "exit", "extra": {"exit_status": "Out of quota"}}),
    ],
)
def test_a_run_that_broke_off_says_so(name, ending):
    run = read([*SAMPLES[name], ending])
    assert (run.steps[-1].role, run.final) == ("system", FINAL)
    assert "Out of quota" in run.steps[-1].text


def test_a_killed_codex_run_keeps_its_last_command():
    started = codex_item("started", "9", "command_execution", command="make", status="in_progress")
    last = read([*SAMPLES["codex-exec"], started]).calls[-1]
    assert (last.arguments, last.result) == ("make", None)


def test_a_submitted_patch_is_shown():
    assert "+fixed" in shown({**SAMPLES["swe-agent"], "info": {"submission": "+fixed"}})


def test_terminus_has_its_task_dug_out():
    opening = "You are an AI assistant tasked with solving command-line tasks.\nRules."
    message = f"{opening}\nTask Description:\n{TASK}\n\nCurrent terminal state:\n$"
    assert (
        read({"schema_version": "1", "steps": [{"source": "user", "message": message}]}).prompt
        == TASK
    )


def test_a_harness_keeps_a_system_step_that_is_its_only_instruction():
    steps = [{"source": "system", "message": TASK}, {**s.ATIF_STEPS[2], "source": "Agent"}]
    run = read({"schema_version": "1", "agent": {"name": "codex"}, "steps": steps})
    assert [(step.role, step.text) for step in run.steps] == [
        ("system", TASK),
        ("assistant", s.SAID),
    ]
    assert run.calls[0].result == s.OUTPUT


def test_openhands_events_in_pairs():
    events = SAMPLES["openhands"]
    assert read({"history": [events[:2], events[2:4], events[4:]], "report": 1}) == read(events)
