import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_verifier.engine.calibration.labels import read_labels
from pytest_verifier.errors import InputError
from tests.support.data import shared_data

CLEAN = 'output,label,group\n"Yes; really, café\nand ""more""",1,a\nNo,0,a\n'
CELL = '"Yes; really, café\nand ""more"""'
TEXT = 'Yes; really, café\nand "more"'


def read(text, name="labels.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_labels(name)


def essentials(labels):
    return [(row.id, row.output, row.good, row.group) for row in labels.rows]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (f"output\tlabel\tgroup\n{CELL}\tTRUE\ta\nNo\tFALSE\ta", "utf-16"),
        (f"sep=;\nOutput;LABEL;Group\n{CELL};WAHR;a\nNo;FALSCH;a\n", "utf-8"),
        (
            f"Review, March;;\n\noutput;label;group;\n;;;\n{CELL};1,0;a;\n\nNo;0,0;a ;\n;;\n",
            "utf-8",
        ),
        (f'"output", "label", "group"\n{CELL}, Pass, a\nNo, fail , a\n', "utf-8"),
        (f"group,label,output\na,yes,{CELL}\ngroup,label,output\na,no,No\n", "utf-8"),
    ],
    ids=["clean", "bom", "unicode text", "german", "title", "spaces", "joined"],
)
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    expected = [("row 1", TEXT, True, "a"), ("row 2", "No", False, "a")]
    assert essentials(read(text, encoding=encoding)) == expected


@given(st.text('ab,;\t|"\n\u2028 '), st.sampled_from(",;\t|"))
def test_any_cell_survives(tmp_path_factory, output, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([["output", "label"], [output, 1], ["b", 0]])
    labels = read(table.getvalue(), tmp_path_factory.getbasetemp() / "cells.csv")
    assert [row.output for row in labels.rows] == [output, "b"]


def test_a_cell_may_hold_a_whole_transcript():
    limit = csv.field_size_limit()
    assert len(read(f"output,label\n{'x' * 200_000},1\nb,0").rows[0].output) == 200_000
    assert csv.field_size_limit() == limit


def test_json_lines_an_array_and_python_rows_agree():
    messages = [{"role": "assistant", "content": "a\u2028b"}]
    rows = [{"Output": messages, "label": True, "group": 0}, {"output": "", "label": 0, "group": 0}]
    expected = [("row 1", messages, True, "0"), ("row 2", "", False, "0")]
    lines = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    assert essentials(read(lines, "a.jsonl")) == expected
    assert essentials(read(json.dumps(rows, indent=2), "a.json")) == expected
    assert essentials(read_labels(rows)) == expected


def test_a_misspelt_column_and_an_empty_output_are_pointed_out():
    assert read("output,label,contxt\na,1,c\n,0,c").notes == [
        "These columns were not used: contxt.",
        "Empty outputs were scored as such: 1, such as row 2.",
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "answer,label\na,1", "no header"),
        ("a.csv", "output,label\n", "0 good and 0 bad"),
        ("a.csv", "output,label\na,1\nb,1", "2 good and 0 bad"),
        ("a.csv", 'Title\noutput,label\n"a\nb",1\nc,0.5', "line 5: the label is '0.5'"),
        ("a.csv", "output,label\na,\nb,0", "line 2: the label is missing"),
        ("a.csv", "label,output\n1,a, and b\n0,c", "line 2: the row has more cells"),
        ("a.csv", 'label,output\n1,"a\n0,c\n', "line 2: a quote is out of place"),
        ("a.csv", "output,label,label\na,1,0", "'label' is given twice"),
        ("a.csv", "output,label,group\na,1,g\nb,0,", "line 3: the group is empty"),
        (
            "a.jsonl",
            '{"output": "a", "label": 1}\n{"output": "b", "la',
            "line 2: this is not valid",
        ),
        ("a.jsonl", '{"label": 1}', "line 1: there is no output"),
        ("a.jsonl", '{"output": NaN, "label": 1}', "line 1: there is no output"),
        ("a.json", "[1]", "item 1: a row must be an object"),
        pytest.param("a.json", "[" * 100_000, "nested over the limit", id="deep"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_place(name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_a_run_is_labelled_by_its_reward_and_then_loses_it(tmp_path):
    runs = {"sort/1": {"reward": 1.0, "log": "x"}, "sort/2": {"reward": "0"}, "config": {}}
    (tmp_path / "sort").mkdir()
    for name, run in runs.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(run))
    labels = read_labels(tmp_path)
    assert essentials(labels) == [
        ("sort/1.json", {"log": "x"}, True, "sort"),
        ("sort/2.json", {}, False, "sort"),
    ]
    assert labels.notes == ["Files without a reward were left out: 1, such as config.json."]


def test_terminal_bench_runs_are_grouped_by_task():
    rows = read_labels(shared_data("terminal-bench")).rows
    assert (len(rows), len({row.group for row in rows})) == (30, 6)
