"""Gets the samples of a question: from the store, from a request in flight, or by asking."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

from pytest_verifier.engine.channel import Channel, Tab
from pytest_verifier.engine.store import Store
from pytest_verifier.errors import ContextOverflow, NoVerdict
from pytest_verifier.evidence.case import Case, Passage
from pytest_verifier.evidence.fitting import estimate_tokens
from pytest_verifier.evidence.markup import escape
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.evidence.tokens import IMAGE_TOKENS
from pytest_verifier.models.base import Question
from pytest_verifier.scoring.results import Usage
from pytest_verifier.scoring.scale import Sample, Unreadable

READ_ATTEMPTS = 3
WARM_TOKENS = 2048
"""Below this, a cached prefix saves too little to wait a whole request for."""
ANALYSIS_TOKENS = 1500

Value = TypeVar("Value")
Fetched = dict[int, Sample | Unreadable]


async def gather_all(work: Iterable[Awaitable[Value]]) -> list[Value]:
    """Let every request end before one's error is raised, so that all are stored and counted."""
    pending = list(work)
    if len(pending) == 1:
        return [await pending[0]]
    results = await asyncio.gather(*pending, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        raise next((each for each in errors if isinstance(each, ContextOverflow)), errors[0])
    return [result for result in results if not isinstance(result, BaseException)]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@dataclass
class Prefix:
    """The evidence that several questions share."""

    case: Case
    warming: asyncio.Lock = field(default_factory=asyncio.Lock)
    is_warm: bool = False

    @property
    def passages(self) -> list[Passage | None]:
        return [self.case.task, self.case.context, self.case.reference, *self.case.outputs]

    @cached_property
    def digest(self) -> str:
        return digest(
            *(
                each and [each.text, [hashlib.sha256(i.data).hexdigest() for i in each.images]]
                for each in self.passages
            )
        )

    @cached_property
    def tokens(self) -> int:
        return sum(
            estimate_tokens(each.text) + IMAGE_TOKENS * len(each.images)
            for each in self.passages
            if each
        )


class Judge:
    """A model, with the analyst that writes for it in two-stage readings."""

    def __init__(
        self, scorer: Channel, analyst: Channel | None, store: Store, masker: Masker
    ) -> None:
        self._scorer = scorer
        self._analyst = analyst
        self._masker = masker
        self._in_flight: dict[tuple[str, int], asyncio.Task[Fetched]] = {}
        self.model = scorer.model
        self.models = [channel.model for channel in (analyst, scorer) if channel]
        self.name = " + ".join(model.name for model in self.models)
        self.identity = digest(*(model.identity() for model in self.models))
        self.deterministic = all(model.deterministic for model in self.models)
        stored = all(model.stored for model in self.models)
        self.store = store if stored else replace(store, mode="off")
        self.last_overflow: tuple[int, float] | None = None
        """The limit that the server stated, and its tokens for each that we estimated."""

    @property
    def room(self) -> int:
        room = self.model.context_tokens
        if self._analyst is None:
            return room
        return min(self._analyst.model.context_tokens, room - min(ANALYSIS_TOKENS, room // 4))

    @property
    def samples_per_call(self) -> int:
        return 1 if self._analyst else self.model.samples_per_call

    async def samples(
        self, prefix: Prefix, question: Question, repeats: Sequence[int], tab: Tab
    ) -> list[Sample]:
        asked = [question.criterion, question.note, question.granularity, question.unfinished]
        key = digest(self.identity, prefix.digest, *asked)
        tab.keys.add(key)
        found: dict[int, Sample] = {}
        failures: Counter[int] = Counter()
        while missing := [repeat for repeat in dict.fromkeys(repeats) if repeat not in found]:
            stored = self.store.samples(key, missing, len(question.case.outputs))
            reused = stored or await self._borrow(key, missing)
            if reused is not None:
                tab.usage += Usage(reused=len(reused))
                found |= reused
                continue
            for repeat, sample in (await self._fetch(prefix, question, key, missing, tab)).items():
                if not isinstance(sample, Unreadable):
                    found[repeat] = sample
                    continue
                failures[repeat] += 1
                if failures[repeat] >= READ_ATTEMPTS:
                    raise Unreadable(
                        f"{self.name} gave no readable score in {READ_ATTEMPTS} tries. {sample}"
                    )
        return [found[repeat] for repeat in repeats]

    async def _borrow(self, key: str, repeats: Sequence[int]) -> dict[int, Sample] | None:
        """What identical requests in flight bring; None if there are none."""
        tasks = {task for repeat in repeats if (task := self._in_flight.get((key, repeat)))}
        if not tasks:
            return None
        await asyncio.wait(tasks)
        return {
            repeat: sample
            for task in tasks
            if not task.cancelled()
            for repeat, sample in task.result().items()
            if repeat in repeats and not isinstance(sample, Unreadable)
        }

    async def _fetch(
        self, prefix: Prefix, question: Question, key: str, repeats: Sequence[int], tab: Tab
    ) -> Fetched:
        if self.store.mode == "replay":
            raise self.store.missing()
        size = self.samples_per_call
        tasks = []
        for start in range(0, len(repeats), size):
            batch = repeats[start : start + size]
            tasks.append(asyncio.create_task(self._record(prefix, question, key, batch, tab)))
            self._in_flight |= {(key, repeat): tasks[-1] for repeat in batch}
            tasks[-1].add_done_callback(partial(self._landed, key, batch))
        batches = await gather_all(tasks)
        return {repeat: sample for batch in batches for repeat, sample in batch.items()}

    def _landed(self, key: str, repeats: Sequence[int], _: object) -> None:
        for repeat in repeats:
            del self._in_flight[key, repeat]

    async def _record(
        self, prefix: Prefix, question: Question, key: str, repeats: Sequence[int], tab: Tab
    ) -> Fetched:
        samples = await self._ask_when_warm(prefix, question, len(repeats), tab)
        if not samples:
            raise NoVerdict(f"{self.name} answered with no sample; its `ask` must give one.")
        fetched: Fetched = {}
        for repeat, sample in zip(repeats, samples, strict=False):
            if not isinstance(sample, Unreadable):
                sample = tuple(
                    replace(reading, analysis=self._masker.text(reading.analysis))
                    for reading in sample
                )
                sample = self.store.keep(key, repeat, sample, self.name)
            fetched[repeat] = sample
        return fetched

    async def _ask_when_warm(
        self, prefix: Prefix, question: Question, count: int, tab: Tab
    ) -> Sequence[Sample | Unreadable]:
        """One request fills the server's cache with a long prefix before the others follow."""
        if not prefix.is_warm and self.models[0].caches_prefixes and prefix.tokens >= WARM_TOKENS:
            async with prefix.warming:
                if not prefix.is_warm:
                    try:
                        return await self._ask(question, count, tab, prefix.tokens)
                    finally:
                        prefix.is_warm = True
        return await self._ask(question, count, tab, prefix.tokens)

    async def _ask(
        self, question: Question, count: int, tab: Tab, tokens: int
    ) -> Sequence[Sample | Unreadable]:
        tokens += estimate_tokens(question.criterion + question.note)
        if self._analyst is None:
            ask = self.model.ask
            return (
                await self._scorer.send(lambda: ask(question, count), tab, tokens, count)
            ).samples
        analyse = self._analyst.model.analyse
        analysis = (await self._analyst.send(lambda: analyse(question), tab, tokens)).text
        if isinstance(analysis, Unreadable):
            return [analysis]
        informed = replace(question, analysis=escape(self._masker.text(analysis)))
        tokens += estimate_tokens(analysis)
        answer = await self._scorer.send(lambda: self.model.ask(informed, 1), tab, tokens)
        return [
            sample
            if isinstance(sample, Unreadable)
            else tuple(replace(reading, analysis=analysis) for reading in sample)
            for sample in answer.samples
        ]
