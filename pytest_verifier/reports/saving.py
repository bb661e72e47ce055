"""Writes the reports that were asked for, loading only the writers that they need."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_verifier.reports.record import RunRecord

Destination = Path | str | None


def save_reports(
    record: RunRecord,
    *,
    report: Destination = None,
    html: Destination = None,
    junit: Destination = None,
) -> None:
    if report:
        from pytest_verifier.reports.storage import write_record

        write_record(record, report)
    if html:
        from pytest_verifier.reports.html import write_html

        write_html(record, html)
    if junit:
        from pytest_verifier.reports.junit import write_junit

        write_junit(record, junit)
