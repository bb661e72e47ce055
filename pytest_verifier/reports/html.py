"""A run record as one self-contained page."""

from __future__ import annotations

from html import escape
from pathlib import Path

from pytest_verifier.reports.files import write_text
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.terminal import summary


def write_html(record: RunRecord, path: Path | str) -> None:
    text = summary(record, width=120, color=False, verbose=True, encoding="utf-8")
    write_text(path, f'<!doctype html><meta charset="utf-8"><pre>{escape(text)}</pre>\n')
