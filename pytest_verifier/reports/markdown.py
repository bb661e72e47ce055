"""GitHub Markdown: escaping for untrusted text, and the parts that all comments share."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pytest_verifier.reports.text import one_line, printable

LIMIT = 65_000
"""GitHub takes 65,536 characters; the rest is left for the poster's marker."""

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!@]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")
# GitHub links these after it has undone any escapes, so only an invisible joiner stops it.
_LINKED = re.compile(r"(?<=[@#])(?=\S)|(?<=\bgh-)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_BACKTICKS = re.compile("`+")


def text(untrusted: str) -> str:
    """One line of prose with no markup, link or mention. It is also safe in a table cell."""
    unlinked = _LINKED.sub("\u2060", printable(one_line(untrusted)))
    return _LIST_NUMBER.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", unlinked))


def code(untrusted: str) -> str:
    """A code span, for use outside tables."""
    line = printable(one_line(untrusted))
    ticks = _longer_than_any_in(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line or ' '}`"


def cell(untrusted: str) -> str:
    """A code span for a table cell, where a bar would end the cell even inside the span."""
    # Renderers disagree on a backslash before an escaped bar, so the two are kept apart.
    return code(untrusted).replace("\\|", "\\ |").replace("|", "\\|")


def fence(untrusted: str) -> str:
    """A code block. It must start a line, outside any list or quotation."""
    body = printable(untrusted).strip("\n")
    ticks = _longer_than_any_in(body, 3)
    return f"{ticks}text\n{body}\n{ticks}"


def _longer_than_any_in(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(content))])


def within(room: int, items: Iterable[str], total: int | None = None, joint: str = "\n") -> str:
    """As many whole items as fit, and the number left out."""
    if total is None:
        items = list(items)
        total = len(items)
    kept = []
    for item in items:
        # GitHub may count as JavaScript does, where an emoji is two characters.
        room -= len(item.encode("utf-16-le")) // 2 + len(joint)
        if room < 0:
            break
        kept.append(item)
    more = f"\n\n{total - len(kept):,} more are in the run record." if total > len(kept) else ""
    return joint.join(kept) + more


def folded(title: str, body: str, open: bool = False) -> str:
    start = "<details open>" if open else "<details>"
    return body and f"{start}<summary>{title}</summary>\n\n{body}\n\n</details>"


def document(sections: Iterable[str]) -> str:
    return "\n\n".join(filter(None, sections)) + "\n"
