"""The embedded model's AUC on labelled sets, apart for the half that chose its questions.

    python -m benchmarks.local_model qags.jsonl short.jsonl

Rows without criteria of their own are judged by the `grounded` rubric. Readings are stored, so
a second run is quick.
"""

import argparse
import json
from pathlib import Path

from pytest_verifier.engine.calibration.study import calibrate
from pytest_verifier.engine.verifier import Verifier


def halves(rows):
    """Groups alternate in the file's order. Choose questions on the tuning half alone."""
    tuning = set(list(dict.fromkeys(row["group"] for row in rows))[::2])
    return {
        "tuning": [row for row in rows if row["group"] in tuning],
        "held out": [row for row in rows if row["group"] not in tuning],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, help="JSON Lines labels, with groups")
    parser.add_argument("--model", default="local")
    arguments = parser.parse_args()
    print("| Set | Half | Rows | AUC (95%) | Top token only | No verdict |")
    print("| --- | --- | --- | --- | --- | --- |")
    with Verifier(arguments.model, criteria="grounded") as verifier:
        for path in arguments.files:
            rows = [json.loads(line) for line in path.read_bytes().splitlines()]
            for name, half in halves(rows).items():
                result = calibrate(verifier, half)
                low, high = result.intervals["auc"]
                print(
                    f"| {path.stem} | {name} | {result.rows} "
                    f"| {result.auc:.3f} ({low:.2f} to {high:.2f}) "
                    f"| {result.by_reading[1].auc:.3f} | {len(result.unscored)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
