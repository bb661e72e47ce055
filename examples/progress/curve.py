"""Score the prefixes of a finished run. Set VERIFIER_MODEL, then run this file."""

from pathlib import Path

from pytest_verifier import Verifier

with Verifier() as verifier:
    progress = verifier.progress(Path(__file__).with_name("run.json"))

for checkpoint in progress.checkpoints:
    print(f"step {checkpoint.step}: {checkpoint.value:.2f}  {checkpoint.summary}")
print("VOC:", progress.voc)
