"""Install the Action's pinned dependencies apart from the job's own, and run it."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def install(requirements: Path) -> Path:
    """A job's later steps reuse what its first installed."""
    digest = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()[:16]
    target = Path(os.environ["RUNNER_TEMP"]) / f"pytest-verifier-{digest}"
    if not target.exists():
        # The job's virtual environment may have no pip; the Python behind it does.
        python = str(Path(sys.executable).resolve())
        pip = [python, "-I", "-m", "pip", "install", "--disable-pip-version-check", "-q"]
        exactly = ["--require-hashes", "--no-deps", "--only-binary=:all:", "--no-compile"]
        command = [*pip, *exactly, "--target", str(target), "-r", str(requirements)]
        done = subprocess.run(command, cwd=HERE, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stderr}\n::error::pip could not install the action's dependencies.")
    return target


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - the runner's Python may be older
        sys.exit("::error::The action needs Python 3.11 or later; run actions/setup-python first.")
    ranks = json.loads(os.environ["ACTION_INPUTS"]).get("command", "").strip() == "rank"
    sys.path += [str(HERE.parent), str(install(HERE / ("rank.txt" if ranks else "gate.txt")))]

    from pytest_verifier.github.action import main

    sys.exit(main(os.environ))
