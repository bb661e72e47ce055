"""One run, which may span several processes."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """What the processes of one run must agree on. Plain values, so xdist can send them."""

    started_ns: int = field(default_factory=time.time_ns)
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    @property
    def folder(self) -> Path:
        return Path(tempfile.gettempdir(), f"pytest-verifier-{self.id}")

    def clean_up(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
