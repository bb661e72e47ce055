"""Writes the table in docs/settings.md from the settings' definitions."""

from pathlib import Path

from pytest_verifier.settings import CALL, DEFINITIONS, PYTEST, RUN

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
MARK = "<!-- table -->\n"
SCOPES = {CALL: "call", RUN: "run", PYTEST: "pytest run"}


def page():
    lines = ["| Setting | Per | Takes | Default | Meaning |", "| --- | --- | --- | --- | --- |"]
    for name, default, kind, scope, meaning in DEFINITIONS.values():
        shown = "" if default is None else f"`{str(default).lower()}`"
        lines.append(f"| `{name}` | {SCOPES[scope]} | {kind.expected} | {shown} | {meaning} |")
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
