"""The row for `benchmarks.reading`."""

from __future__ import annotations

from benchmarks import reading
from benchmarks.bench import Bench
from benchmarks.figures import Figures, Target, table

COLUMNS = {
    "parse_seconds": "Parsing (s)",
    "read_seconds": "Reading (s)",
    "ratio": "Ratio",
    "growth_for_5x_the_size": "Growth for 5x the size",
    "peak_memory_per_byte": "Peak memory per byte",
    "mask_and_fit_seconds": "Masking and fitting (s)",
}


def measure(bench: Bench) -> Figures:
    shapes = reading.measure(bench.size(50))["shapes"]
    ratios = [each["ratio"] for each in shapes.values()]
    target = Target(
        "Reading a 50 MB transcript",
        f"{min(ratios):.1f}x to {max(ratios):.1f}x",
        "parsing its JSON",
        f"at most {reading.TARGET:g}x",
        max(ratios) <= reading.TARGET,
    )
    rows = ([name, *(f"{each[key]:.2f}" for key in COLUMNS)] for name, each in shapes.items())
    return Figures([target], table(["Transcript", *COLUMNS.values()], rows))
