import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_verifier.engine.calibration.study import calibrate
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import InputError, NoVerdict
from pytest_verifier.models.base import Answer, Model
from pytest_verifier.reports.calibration_text import calibration_text
from pytest_verifier.reports.storage import read_record
from pytest_verifier.scoring.rubric import Criterion, Rubric
from pytest_verifier.scoring.scale import Reading
from pytest_verifier.testing import FakeModel
from tests.support.simulated import SimulatedServer


def as_written(output, criterion):
    """An output is its own score; "0.9 0.2" gives one for the criterion "second" too."""
    if output == "down":
        raise NoVerdict("The model is down.")
    return float(output.split()[-(criterion == "Is second")])


def rows_of(*groups):
    return [
        {"output": str(output), "label": label, "group": number}
        for number, group in enumerate(groups)
        for output, label in group
    ]


def run(rows, model=None, criteria="Is first", **options):
    with Verifier(model or FakeModel(as_written, "Because."), mode="off") as verifier:
        return calibrate(verifier, rows, criteria=criteria, **options)


ROWS = rows_of([(0.9, 1), (0.85, 0)], [(0.4, 1), (0.4, 0)], [(0.7, 1), (0.1, 0)])


def test_the_figures_of_a_small_set():
    result = run(ROWS)
    assert (result.rows, result.good, result.groups, result.pairs) == (6, 3, 3, 3)
    assert result.auc == pytest.approx(6.5 / 9)
    assert result.pairwise_accuracy == pytest.approx(2 / 3)
    assert result.brier == pytest.approx((0.01 + 0.7225 + 0.36 + 0.16 + 0.09 + 0.01) / 6)
    assert result.current.false_pass_rate == pytest.approx(1 / 3)
    assert result.current.false_fail_rate == pytest.approx(2 / 3)
    assert [each.id for each in result.disagreements] == ["row 2", "row 3", "row 5"]
    assert result.recommended is None
    assert "too few labels" in result.notes[-1]
    assert result.usage.calls + result.usage.reused == 6


def test_a_few_rows_in_perfect_order_prove_little():
    result = run(rows_of([(0.9, 1), (0.8, 1), (0.2, 0), (0.1, 0)]))
    assert result.auc == 1
    assert result.intervals["auc"][0] < 0.5


def test_no_figure_is_certain_because_a_few_rows_agree():
    rows = rows_of([("1.000", 1), ("0", 0)], [("0.9", 1)], [("0.001", 0)])
    result = run(rows, rank=True)
    assert result.length_bias.correlation == pytest.approx(1)
    assert result.length_bias.interval[0] < 0

    result = run(rows_of([(1, 1), (0, 0)]), rank=True)
    assert all(high - low > 0.5 for low, high in result.intervals.values())
    assert result.selection.gain_interval[0] < 0


def test_one_pair_proves_little_however_many_other_rows_there_are():
    others = [[(index / 40, index % 2)] for index in range(40)]
    result = run(rows_of([(0.9, 1), (0.1, 0)], *others))
    assert (result.pairs, result.pairwise_accuracy) == (1, 1)
    assert result.intervals["pairwise_accuracy"][0] < 0.5


def test_copies_of_a_row_are_no_further_evidence():
    rows = [{"output": row["output"], "label": row["label"]} for row in ROWS]
    once, often = run(rows), run(rows * 20)
    assert (often.rows, often.groups, often.pairs) == (120, 6, 3600)
    assert often.intervals["auc"] == pytest.approx(once.intervals["auc"])
    assert often.recommended is None
    assert "Rows that repeat another: 114." in " ".join(often.notes)
    assert "Bad rows whose copy is labelled good: 1, such as row 4." in once.notes


def test_a_blank_context_among_others_is_an_empty_one():
    def contexts(**options):
        model = FakeModel()
        rows = [{"output": "a", "label": 1, "context": "A."}, {"output": "b", "label": 0}]
        assert run(rows, model, criteria=None, **options).rubric == "grounded"
        return {question.case.context.text for question in model.questions}

    assert contexts() == {"A.", ""}
    assert contexts(context="B.") == {"A.", "B."}


def write_runs(folder_of, **fields):
    for number in range(4):
        path = Path("runs", folder_of(number), f"{number}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        messages = [
            {"role": "user", "content": f"Do task {number}."},
            {"role": "assistant", "content": "Done."},
        ]
        path.write_text(json.dumps({"reward": number % 2, "messages": messages, **fields}))
    return "runs"


def test_folders_that_sort_runs_by_label_are_no_groups():
    assert run(write_runs(lambda number: ["bad", "good"][number % 2]), FakeModel()).groups == 4


def test_runs_of_different_tasks_are_not_ranked_for_sharing_a_folder():
    with pytest.raises(InputError, match="were given different tasks"):
        run(write_runs(lambda _: "."), FakeModel(), rank=True)
    named = write_runs(lambda _: ".", task_name="one")
    assert run(named, FakeModel(), rank=True).selection.groups == 1


def test_perfectly_calibrated_scores_can_have_no_calibration_error():
    rows = [
        {"output": str(tenths / 10), "label": int(index < tenths)}
        for tenths in (2, 5, 8)
        for index in range(10)
    ]
    result = run(rows)
    assert result.calibration_error == pytest.approx(0)
    assert result.intervals["calibration_error"][0] == 0


def test_the_gate_includes_minimums_and_each_criterion_is_tabled():
    rows = rows_of([("1 0.9", 1), ("1 0.3", 0)], [("0.9 1", 1), ("1 0.6", 0)])
    rubric = Rubric("two", [Criterion("first", "Is first", 9), Criterion("second", "Is second")])
    result = run(rows, criteria=rubric)
    assert result.current.false_pass_rate == 0.5  # The mean of "1 0.3" is 0.93.
    assert [(each.name, each.pairwise_accuracy, each.ties) for each in result.by_criterion] == [
        ("first", 0, 0.5),
        ("second", 1, 0),
        ("their mean", 0.5, 0),
    ]
    assert run(rows, criteria=rubric, threshold=0.25).current.false_pass_rate == 1


class Repeating(Model):
    """An output lists its readings, which are given in turn."""

    name = "repeating"
    samples_per_call = 8

    async def ask(self, question, samples):
        values = map(float, question.case.outputs[0].text.split())
        return Answer([(Reading.of_value(value, 2),) for value in values][:samples])


def test_the_papers_tables_come_from_one_set_of_readings():
    rows = rows_of([("0.9 0.9 0.9 0.6", 1), ("0.7 0.7 0.7 0.7", 0)])
    result = run(rows, Repeating(), repeats=4, threshold=0.1)
    assert result.usage.samples == 8
    assert [(each.name, each.pairwise_accuracy) for each in result.by_repeats] == [
        ("K = 1", 0.75),
        ("K = 2", 1),
        ("K = 4", 1),
    ]
    assert [(each.name, each.pairwise_accuracy, each.ties) for each in result.by_reading[:2]] == [
        ("expectation, K = 1", 0.75, 0),
        ("top token, K = 1", 0, 1),
    ]


def test_rank_gives_pass_at_1_the_pick_and_the_oracle():
    rows = rows_of(
        [(0.2, 0), (0.9, 1)],
        [(0.5, 1), (0.1, 0), (0.8, 0), (0.3, 0)],
        [(0.4, 1), (0.4, 0)],  # A tie earns half, though the good row stands first.
        [(0.6, 0), (0.7, 0)],
    )
    selection = run(rows, rank=True).selection
    assert (selection.pass_at_1, selection.verifier, selection.oracle) == (1.25 / 4, 1.5 / 4, 0.75)


def test_a_row_without_a_verdict_is_listed_and_in_no_figure():
    result = run([*ROWS, {"output": "down", "label": 0, "group": 0, "id": "x"}], rank=True)
    assert (result.rows, result.auc) == (6, run(ROWS).auc)
    assert [each.id for each in result.unscored] == ["x", "the ranking of 0"]
    assert result.selection.groups == 2
    assert "x, the ranking of 0: The model is down." in calibration_text(
        result, width=100, color=False
    )
    with pytest.raises(NoVerdict, match="row 2: The model is down"):
        run(rows_of([(0.9, 1), ("down", 0)]))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"criteria": "grounded"}, {}, "Row 6: The rubric 'grounded' judges against the context"),
        ({"task": "Another."}, {"rank": True}, "Row 6: rows that are ranked together"),
        ({}, {"false_pass_rate": 5}, "between 0 and 1"),
    ],
)
def test_a_mistake_stops_the_run_before_any_call(change, options, message):
    model = FakeModel()
    with pytest.raises(InputError, match=message):
        run([*ROWS[:5], ROWS[5] | change], model, **options)
    assert not model.questions


def test_no_reward_reaches_the_model(tmp_path):
    for reward in (0, 1):
        (tmp_path / f"{reward}.json").write_text(
            json.dumps({"reward": reward, "said": reward * "a"})
        )
    model = FakeModel()
    assert run(tmp_path, model).rows == 2
    assert "said" in repr(model.questions)
    assert "reward" not in repr(model.questions)


def test_untrusted_text_stays_text():
    result = run(ROWS)
    hostile = replace(result.disagreements[0], id="\x1b[2J", excerpt="::error::x", analysis="##[a]")
    text = calibration_text(replace(result, disagreements=(hostile,)), width=80, color=False)
    assert "\\x1b[2J" in text
    assert not re.search(r"\x1b|^\s*::|##\[", text, re.MULTILINE)


def test_the_command(cli):
    Path("labels.csv").write_text(
        "output;label;group\n"
        + "".join(f"{n} quality=5;yes;{n}\n{n} quality=-4;no;{n}\n" for n in range(4))
    )
    with SimulatedServer() as server:
        command = ["calibrate", "labels.csv", "--criteria", "Is right", "--repeats", 2, "--rank"]
        command += ["--model", "openai:simulated", "--base-url", server.url]
        assert " samples" in cli(*command, "--dry-run").stdout
        assert server.counts.requests == 0

        stopped = cli(*command, "--max-calls", 6, "--concurrency", 1)
        assert stopped.exit_code == 3
        assert "No verdict" in stopped.output

        result = cli(*command, "--format", "json", "--report", "r.json", "--html", "r.html")
        assert (result.exit_code, json.loads(result.stdout)["auc"]) == (0, 1)
        assert read_record(Path("r.json")).calibration.selection.verifier == 1
        assert "AUC" in Path("r.html").read_text("utf-8")

        paid = server.counts.requests
        assert re.search(
            r"AUC +1\.000.*top token.*verifier's pick", cli(*command).stdout, re.DOTALL
        )
        assert server.counts.requests == paid
