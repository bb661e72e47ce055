"""Measure each target beside the peers, against the simulated verifier only."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from benchmarks import gate, ranking, reading, suites, tokens
from benchmarks.bench import ROOT, Bench
from benchmarks.figures import rewrite_page, targets_table

ROWS = {
    "suite": suites.overlapped,
    "gate": gate.measure,
    "ranking": ranking.measure,
    "decisive": ranking.decisive,
    "tokens": tokens.measure,
    "unused": suites.unused,
    "replay": suites.replayed,
    "reading": reading.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(ROWS)}; the default is all")
    parser.add_argument("--seed", type=int, default=2, help="the rules were tuned on 0 and 1")
    parser.add_argument("--peers", type=Path, default=ROOT / ".venv-peers", help="their venv")
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    purpose.add_argument("--quick", action="store_true", help="a smoke test, too small to judge by")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {min(unknown)!r}; use any of: {', '.join(ROWS)}")

    bench = Bench(options.peers.absolute(), options.seed, options.quick, options.write)
    targets = []
    for name in options.rows or ROWS:
        print(f"## {name}\n", flush=True)
        figures = ROWS[name](bench)
        print(figures.details, end="\n\n", flush=True)
        targets += figures.targets
        if options.write and figures.measured:
            rewrite_page(ROOT / "docs" / "benchmarks.md", name, figures)
    print(targets_table(targets))
    return int(not options.quick and not all(target.met for target in targets))


if __name__ == "__main__":
    sys.exit(main())
