"""Runs jobs on one event loop."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_verifier.engine.briefing import Briefing
from pytest_verifier.engine.budget import Budget
from pytest_verifier.engine.channel import Channel, Tab
from pytest_verifier.engine.hearing import Hearing
from pytest_verifier.engine.jobs import Job, Outcome
from pytest_verifier.engine.judge import Judge, Prefix, digest
from pytest_verifier.engine.prices import PROMPT_TOKENS
from pytest_verifier.engine.store import NotRecorded, Store
from pytest_verifier.errors import ContextOverflow, NoVerdict, VerifierError
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.models.base import Model, ModelSpec
from pytest_verifier.models.registry import create_model
from pytest_verifier.scoring.results import Judged

LEAST_TOKEN_RATIO = 1.15
"""A refit is the last try, so it assumes that the server counts more tokens than we do."""


@dataclass(frozen=True)
class EngineConfig:
    store: Store
    budget: Budget | None
    concurrency: int | None
    environ: Mapping[str, str] = field(repr=False)


class Engine:
    def __init__(self, config: EngineConfig) -> None:
        self._config = config
        self._masker = Masker(config.environ)
        self._priorities = itertools.count()
        self._channels: dict[object, Channel] = {}
        self._judges: dict[tuple[Channel, Channel | None], Judge] = {}

    async def run(self, job: Job) -> Outcome:
        tab = Tab(next(self._priorities))
        try:
            result = await self._hear(job, self.judge(job), tab)
        except VerifierError as error:
            # Servers and custom models can put anything into a message.
            error.args = (self._masker.text(str(error)),)
            error.usage = tab.usage
            return Outcome(None, error, tab.usage, frozenset(tab.keys))
        return Outcome(result, None, tab.usage, frozenset(tab.keys))

    async def aclose(self) -> None:
        for channel in self._channels.values():
            await channel.model.aclose()

    def judge(self, job: Job) -> Judge:
        analyst = self._channel(job.analyst, job.timeout, "analyst") if job.analyst else None
        channels = (self._channel(job.model, job.timeout, "scorer"), analyst)
        if channels not in self._judges:
            self._judges[channels] = Judge(*channels, self._config.store, self._masker)
        return self._judges[channels]

    def _channel(self, model: ModelSpec | Model, timeout: float, role: str) -> Channel:
        key = (model if isinstance(model, ModelSpec) else id(model), role)
        if key not in self._channels:
            created = create_model(model) if isinstance(model, ModelSpec) else model
            config = self._config
            self._channels[key] = Channel(created, config.concurrency, timeout, config.budget)
        return self._channels[key]

    async def _hear(self, job: Job, judge: Judge, tab: Tab) -> Judged:
        """Judge the evidence, and refit it once if the server finds it too long."""
        briefing = Briefing(job, judge)
        try:
            if judge.last_overflow and briefing.largest_prompt > judge.last_overflow[0]:
                raise ContextOverflow("", limit=judge.last_overflow[0])
            return await Hearing(briefing, tab).result()
        except (ContextOverflow, NotRecorded) as error:
            room = _smaller_room(error, briefing, tab)
        try:
            return await Hearing(Briefing(job, judge, room), tab).result()
        except ContextOverflow as error:
            raise NoVerdict(
                f"{error} It was still too long when refitted to {room:,} tokens; set "
                "context_tokens lower, or give the server a larger context."
            ) from None


def _smaller_room(error: ContextOverflow | NotRecorded, briefing: Briefing, tab: Tab) -> int:
    """The choice is stored, since a later run finds its readings only by making the same cuts."""
    judge = briefing.judge
    key = digest(judge.identity, Prefix(briefing.case).digest)
    tab.keys.add(key)
    stored = judge.store.refits(key)
    if isinstance(error, NotRecorded):
        if stored is None:
            raise error
        return stored[1]
    size = briefing.largest_prompt
    room = size // 2
    if error.limit:
        ratio = judge.last_overflow[1] if judge.last_overflow else LEAST_TOKEN_RATIO
        if error.used:
            ratio = max(LEAST_TOKEN_RATIO, 1.05 * error.used / (size + PROMPT_TOKENS))
        # A model that runs here finds an overflow again at no cost, and exactly.
        if not judge.model.deterministic:
            judge.last_overflow = (error.limit, ratio)
        for_prompt = error.limit - min(judge.model.reply_tokens, error.limit // 4)
        room = int(min(for_prompt / ratio - PROMPT_TOKENS, 0.9 * size))
    if room <= 0:
        raise NoVerdict(f"{error} That leaves no room for evidence; use a larger context.".strip())
    if stored and stored[0] == error.limit:
        return stored[1]
    judge.store.keep_refit(key, error.limit, room)
    return room
