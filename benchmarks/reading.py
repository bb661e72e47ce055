"""Reading a large transcript, against parsing its JSON."""

from __future__ import annotations

import gc
import json
import random
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figures import Figures, Target, table
from pytest_verifier.evidence.fitting import fit
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.reading import read

TARGET = 5.0
ENVIRON = {f"SERVICE_{n}_TOKEN": f"{n}f3a9c1e7b5d2486f0a1" for n in range(5)}
LINES = [*Path(json.decoder.__file__).read_text(encoding="utf-8").splitlines(), "✓ passed"]
COLUMNS = {
    "parse_seconds": "Parsing (s)",
    "read_seconds": "Reading (s)",
    "ratio": "Ratio",
    "growth_for_5x_the_size": "Growth for 5x the size",
    "peak_memory_per_byte": "Peak memory per byte",
    "mask_and_fit_seconds": "Masking and fitting (s)",
}


def claude_code(number, said, arguments, output):
    def line(kind, part, block):
        message = {"role": kind, "content": [block]}
        if kind == "assistant":
            message |= {"id": f"msg_{number}", "usage": {"input_tokens": 9, "output_tokens": 9}}
        ids = {"uuid": f"{number}-{part}", "parentUuid": None, "sessionId": "s"}
        return {"type": kind, **ids, "timestamp": "2026-01-01T00:00:00Z", "message": message}

    id = f"toolu_{number}"
    return [
        line("assistant", 0, {"type": "text", "text": said}),
        line("assistant", 1, {"type": "tool_use", "id": id, "name": "Bash", "input": arguments}),
        line("user", 2, {"type": "tool_result", "tool_use_id": id, "content": output}),
    ]


def openai_chat(number, said, arguments, output):
    function = {"name": "bash", "arguments": json.dumps(arguments)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": said, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": output},
    ]


# Name: the format, whether it is JSON lines, and the most lines in one tool output.
SHAPES = {
    "Claude Code log": (claude_code, True, 120),
    "Chat messages": (openai_chat, False, 120),
    "Chat messages, one-line outputs": (openai_chat, False, 1),
}


def write(path, shape, megabytes):
    turn, as_lines, longest = SHAPES[shape]
    rng, lines, size = random.Random(0), [], 0
    while size < megabytes * 1_000_000:
        output = "\n".join(rng.choices(LINES, k=rng.randint(1, longest)))
        said, arguments = rng.choice(LINES) + " Next.", {"command": rng.choice(LINES)}
        for record in turn(len(lines), said, arguments, output):
            lines.append(json.dumps(record, ensure_ascii=False))
            size += len(lines[-1]) + 1
    path.write_text("\n".join(lines) if as_lines else f"[{','.join(lines)}]", encoding="utf-8")


def parse(path, as_lines):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file] if as_lines else json.load(file)


def seconds(work):
    """The least CPU time of three tries."""
    return min(timeit.repeat(work, gc.enable, time.process_time, repeat=3, number=1))


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_shape(path, shape, megabytes):
    write(path, shape, megabytes / 5)
    fifth = seconds(lambda: read(path))
    memory = peak_bytes(lambda: read(path)) / path.stat().st_size
    write(path, shape, megabytes)
    parsing, reading = seconds(lambda: parse(path, SHAPES[shape][1])), seconds(lambda: read(path))
    run, start = read(path), time.process_time()
    fit(read("Fix the tests."), [Masker(ENVIRON).transcript(run)], room=100_000)
    return {
        "parse_seconds": parsing,
        "read_seconds": reading,
        "ratio": reading / parsing,
        "growth_for_5x_the_size": reading / fifth,
        "peak_memory_per_byte": memory,
        "mask_and_fit_seconds": time.process_time() - start,
    }


def measure(bench: Bench) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        shapes = {shape: measure_shape(path, shape, bench.size(50)) for shape in SHAPES}
    ratios = [each["ratio"] for each in shapes.values()]
    target = Target(
        "Reading a 50 MB transcript",
        f"{min(ratios):.1f}x to {max(ratios):.1f}x",
        "parsing its JSON",
        f"at most {TARGET:g}x",
        max(ratios) <= TARGET,
    )
    rows = ([name, *(f"{each[key]:.2f}" for key in COLUMNS)] for name, each in shapes.items())
    return Figures([target], table(["Transcript", *COLUMNS.values()], rows))
