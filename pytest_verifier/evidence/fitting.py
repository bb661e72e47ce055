"""Share a model's context among the pieces of a case, and shorten what is too long."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, islice

from pytest_verifier.errors import TooLarge
from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.evidence.rendering import Layout, Limits, Rendered
from pytest_verifier.evidence.tokens import MOST_CHARACTERS_PER_TOKEN, estimate_tokens
from pytest_verifier.evidence.transcript import Transcript
from pytest_verifier.scoring.results import Shown

__all__ = ["estimate_tokens", "fit", "shown"]

_EXCERPT = 4_000
_RESULT_FLOOR = 600
"""Tool outputs are cut to this many characters before anything else is touched."""
_PIECE_FLOOR = 150
"""Below this, pieces say too little, and whole steps go instead."""
_LEAST_PIECE = 5
_LEAST_ROOM = 80
_REMEDY = "Use a model with a larger context, or pass less."


def fit(
    task: Transcript,
    outputs: Sequence[Transcript],
    *,
    context: Transcript | None = None,
    reference: Transcript | None = None,
    room: int,
    per_prompt: int = 1,
    takes_images: bool = True,
) -> Case:
    """Make any `per_prompt` of the outputs fit in `room` tokens, beside all the rest.

    Without `takes_images`, images that tools returned are left out, with a mark. All other
    images stay, for the caller to refuse.
    """
    asked = Layout(task).render(room, Limits())
    if asked is None:
        raise TooLarge(
            f"The task does not fit the model's room of about {max(room, 0):,} tokens, "
            f"and a task is never shortened. {_REMEDY}"
        )
    left = room - asked.tokens
    task_text = None if task.is_run else task.steps[0].text
    judged = [_Piece(Layout(output, task_text, takes_images), left) for output in outputs]
    sides = {
        name: _Piece(Layout(side, None, takes_images), left)
        for name, side in (("context", context), ("reference", reference))
        if side is not None
    }
    longest = max((piece.wanted for piece in judged), default=0)
    share = _fair_share([side.wanted for side in sides.values()] + [longest] * per_prompt, left)

    def arrange(side_room: int) -> Case:
        fitted = {name: side.within(side_room, f"The {name}") for name, side in sides.items()}
        each = (left - sum(side.tokens for side in fitted.values())) // per_prompt
        passages = (piece.within(each, "The output", i).passage for i, piece in enumerate(judged))
        named = {name: side.passage for name, side in fitted.items()}
        return Case(asked.passage, tuple(passages), **named)

    try:
        return arrange(share)
    except TooLarge as error:
        least = max(share // 4, _LEAST_ROOM)
        if error.output is None or not sides or least >= share:
            raise
        # An output that may not be cut has the better claim to the room.
        return arrange(least)


def shown(transcript: Transcript, passage: Passage) -> Shown:
    notes, excerpt = list(transcript.notes), passage.text
    if not (passage.text.strip() or passage.images):
        notes.append("The output is empty.")
    if passage.omitted:
        notes.append(f"{passage.omitted:,} characters were cut to fit the model's context.")
    if unseen := len(transcript.images) - len(passage.images):
        notes.append(f"The model was not shown {unseen} of the run's images.")
    if len(excerpt) > _EXCERPT:
        end = _EXCERPT // 2 - 40
        gap = f"\n[... {len(excerpt) - 2 * end:,} characters are not in this excerpt ...]\n"
        excerpt = excerpt[:end] + gap + excerpt[-end:]
    return Shown(transcript.format, len(passage.text), passage.omitted, tuple(notes), excerpt)


class _Piece:
    def __init__(self, layout: Layout, most: int) -> None:
        self.layout = layout
        self.whole = layout.render(most, Limits())
        self.wanted = self.whole.tokens if self.whole else most + 1

    def within(self, room: int, name: str, position: int | None = None) -> Rendered:
        if self.whole and self.whole.tokens <= room:
            return self.whole
        if shortened := _shorten(self.layout, room):
            return shortened
        raise TooLarge(
            f"{name} cannot be shortened to the {room:,} tokens that the task "
            f"leaves for it in the model's context. {_REMEDY}",
            position,
        )


def _fair_share(wants: list[int], room: int) -> int:
    """The most that anyone gets, once those who want less than an equal share have had theirs."""
    for served, want in enumerate(sorted(wants)):
        share = room // (len(wants) - served)
        if want >= share:
            return share
        room -= want
    return max(wants)


def _shorten(layout: Layout, room: int) -> Rendered | None:
    """Take the gentlest measure that is enough."""
    forms = max((len(part.step.shorter or ()) for part in layout.parts), default=0)
    most = room * MOST_CHARACTERS_PER_TOKEN

    def results(size: int) -> Rendered | None:
        return layout.render(room, Limits(result=size))

    def everything(size: int, form: int, kept: Sequence[int] | None = None) -> Rendered | None:
        limits = Limits(min(size, _RESULT_FLOOR), 2 * size, 4 * size, 8 * size, form)
        return layout.render(room, limits, kept)

    if found := _largest(results, _RESULT_FLOOR, most):
        return found
    for form in range(forms + 1):
        if everything(_PIECE_FLOOR, form):
            return _largest(lambda size: everything(size, form), _PIECE_FLOOR, most)  # noqa: B023

    needed, optional = _by_importance(layout, room)

    def some_steps(count: int) -> Rendered | None:
        return everything(_PIECE_FLOOR, forms, sorted(needed + optional[:count]))

    def smaller(kept: list[int]) -> Rendered | None:
        return _largest(lambda size: everything(size, forms, kept), _LEAST_PIECE, _PIECE_FLOOR)

    fixed = [i for i in needed[:-1] if layout.parts[i].step.shorter is not None]
    return _largest(some_steps, 0, len(optional)) or smaller(needed) or smaller(fixed + needed[-1:])


def _by_importance(layout: Layout, most: int) -> tuple[list[int], list[int]]:
    """The parts that must stay, and the first `most` of the others, most telling first."""
    parts = layout.parts
    backwards = range(len(parts) - 1, -1, -1)
    needed = {i for i in backwards if i in layout.ending or parts[i].step.shorter is not None}
    users = [i for i in backwards if parts[i].step.role == "user"]
    failed = [i for i in backwards if (call := parts[i].call) and call.failed]
    suspect = (
        i
        for i in backwards[:most]
        if (call := parts[i].call) and layout.failure_lines((call.result or "")[-_RESULT_FLOOR:])
    )
    # Neither errors nor user turns may crowd out how the run ended.
    quota = max(1, most // 600)
    favoured = chain(users[-1:], failed[:1], backwards[:4], failed[: 2 * quota], users[:quota])
    both_ends = (i for n in range(len(parts)) for i in (*backwards[3 * n : 3 * n + 3], n))
    order = dict.fromkeys(chain(favoured, islice(suspect, quota), islice(both_ends, most)))
    return sorted(needed), [i for i in order if i not in needed]


def _largest(attempt: Callable[[int], Rendered | None], low: int, high: int) -> Rendered | None:
    """The result of about the largest value from `low` to `high` that gives one."""
    best = attempt(low)
    while best and high - low > low // 50:
        middle = min(high, max(low + 1, int((low * high) ** 0.5)))
        if found := attempt(middle):
            best, low = found, middle
        else:
            high = middle - 1
    return best
