"""What every row shares: its size and seeds, and the peers' environment."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = ROOT / "benchmarks" / "requirements.txt"


def clean_environment(**more: object) -> dict[str, str]:
    """No key, endpoint, proxy or setting of the developer's reaches a measured process."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
    return {
        **kept,
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        **{name: str(value) for name, value in more.items()},
    }


@dataclass
class Bench:
    peers: Path
    seed: int
    quick: bool
    writes: bool

    def size(self, full: int) -> int:
        return max(2, full // 50) if self.quick else full

    def seeds(self, count: int) -> range:
        return range(self.seed * 10**6, self.seed * 10**6 + self.size(count))

    @cached_property
    def peer_python(self) -> Path:
        python = self.peers / "bin" / "python"
        installed = self.peers / REQUIREMENTS.name
        if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
            print(f"Installing the peers in {self.peers}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", self.peers], check=True)
            subprocess.run([python, "-m", "pip", "install", "-qr", REQUIREMENTS], check=True)
            installed.write_text(REQUIREMENTS.read_text())
        return python

    def call_peer(self, function: str, **arguments: Any) -> Any:
        """Call a `module.function` of `benchmarks.peer_side` in the peers' environment."""
        data = os.environ.get("VERIFIER_TEST_DATA", "")
        environment = clean_environment(
            PYTHONPATH=ROOT, VERIFIER_TEST_DATA=data and Path(data).resolve()
        )
        with TemporaryDirectory() as empty:  # The peers load a `.env` from where they run.
            done = subprocess.run(
                [self.peer_python, "-m", "benchmarks.peer_side", function],
                input=json.dumps(arguments).encode(),
                stdout=subprocess.PIPE,
                env=environment,
                cwd=empty,
                check=True,
            )
        return json.loads(done.stdout)

    def plot(self, name: str, **figure: Any) -> None:
        if self.writes:
            self.call_peer("plotting.plot", path=str(ROOT / "docs" / "images" / name), **figure)
