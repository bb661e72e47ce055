"""Puts scores into the file that pytest's --junitxml writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pytest


def add_scores(config: pytest.Config, teardown: pytest.TestReport, scores: Sequence[Any]) -> None:
    """The default schema, xunit2, allows properties on the suite only; older ones on a case too."""
    if not config.getoption("xmlpath", None):
        return
    from _pytest.junitxml import xml_key

    writer = config.stash[xml_key]
    for score in scores:
        name = f"verifier[{score['name']}]" if score["name"] else "verifier"
        low, high = score["interval"]
        verdict = ("passed" if score["passed"] else "failed") + " borderline" * score["borderline"]
        for field, value in {
            "score": f"{score['value']:.4f}",
            "interval": f"{low:.4f} {high:.4f}",
            "threshold": f"{score['threshold']:g}",
            "verdict": verdict,
        }.items():
            writer.add_global_property(f"{teardown.nodeid}::{name}.{field}", value)
            if config.getini("junit_family") != "xunit2":
                teardown.user_properties.append((f"{name}.{field}", value))
