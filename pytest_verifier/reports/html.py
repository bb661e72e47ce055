"""A run record as one self-contained page. Its templates are in `page/`."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from pytest_verifier.reports import charts, overview, wording
from pytest_verifier.reports.files import write_text
from pytest_verifier.reports.ranking import advice
from pytest_verifier.reports.record import RunRecord
from pytest_verifier.reports.text import visible


def write_html(record: RunRecord, path: Path | str) -> None:
    write_text(path, _template().render(record=record))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("pytest_verifier.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = _asset("style.css"), _asset("filter.js")
    environment.globals.update(
        charts=charts,
        overview=overview,
        wording=wording,
        advice=advice,
        style=Markup(style),
        script=Markup(script),
        # Should escaping ever fail, the browser still loads nothing and runs only our script.
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )
    return environment.get_template("report.html")


def _asset(name: str) -> str:
    return (files("pytest_verifier.reports") / "page" / name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
