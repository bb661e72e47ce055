"""The embedded model: FLAN-T5 on the CPU, which answers yes or no. That is the method at G = 2."""

from __future__ import annotations

import hashlib
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_verifier.errors import (
    ContextOverflow,
    InputError,
    ModelUnavailable,
    NoVerdict,
    VerifierError,
)
from pytest_verifier.models.base import Answer, Model, ModelSpec, Question
from pytest_verifier.models.local.prompts import WORDING, Probe, probes
from pytest_verifier.scoring.results import Usage
from pytest_verifier.scoring.scale import MINIMUM_COVERAGE, Reading

if TYPE_CHECKING:
    from pytest_verifier.models.local.runtime import Runtime

DEFAULT = "google/flan-t5-base"
LONGEST_PROMPT = 2048
"""In tokens. Attention's time and memory grow with the square of the length."""
REFITTED_PROMPT = 1400
"""A refit gets one try, and this vocabulary's token counts are hard to estimate."""
MOST_UNKNOWN_LETTERS = 0.2


class LocalModel(Model):
    # The engine may pass on far more than one prompt holds, since sources are searched.
    context_tokens = 32_000
    reply_tokens = 1
    granularity = 2
    concurrency = 1
    deterministic = True
    keeps_time = True
    judges_pairs = False
    free = True

    def __init__(self, spec: ModelSpec) -> None:
        if spec.sampled:
            raise InputError("The embedded model gives probabilities; remove method=sampled.")
        self.name = str(spec)
        name = spec.name or DEFAULT
        folder = Path(name).expanduser()
        is_folder = name.startswith((".", "~")) or folder.is_absolute() or folder.is_dir()
        self._source = folder.resolve() if is_folder else name
        # Parallel workers already fill the cores, and threads that share one mostly spin.
        self._threads = 1 if "PYTEST_XDIST_WORKER" in spec.environ else 0
        self._runtime: Runtime | None = None
        self._loading = threading.Lock()

    def identity(self) -> str:
        return f"local {self._fingerprint} {WORDING}"

    @cached_property
    def _fingerprint(self) -> str:
        """A hub id; or a digest of a folder's weights, which changes when they are retrained."""
        if isinstance(self._source, str):
            return self._source
        try:
            with (self._source / "model.safetensors").open("rb") as weights:
                return hashlib.file_digest(weights, "sha256").hexdigest()
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. After local:, name a model on "
                "the Hugging Face Hub, or a folder with config.json, tokenizer.json and "
                "model.safetensors."
            ) from None

    async def ask(self, question: Question, samples: int) -> Answer:
        # Unlike asyncio's threads, anyio's let Ctrl-C end the process in mid-download.
        from anyio.to_thread import run_sync

        return await run_sync(self._answer, question, abandon_on_cancel=True)

    async def aclose(self) -> None:
        self._runtime = None

    def _answer(self, question: Question) -> Answer:
        runtime = self._loaded()
        prompts = {
            each: runtime.tokenize(each.prompt) for each in probes(question, runtime.tokenize)
        }
        for text in (text for probe in prompts for text in probe.quoted):
            if runtime.unknown_share(text) > MOST_UNKNOWN_LETTERS:
                raise NoVerdict(
                    f"{self.name} knows only the Latin alphabet, so it cannot read "
                    f"{text[:40]!r}. Use a multilingual model."
                )
        if (longest := max(map(len, prompts.values()))) > LONGEST_PROMPT:
            raise ContextOverflow(
                f"The question takes {longest} tokens, and {self.name} reads {LONGEST_PROMPT}. "
                "Shorten the task or the output, or use a larger model.",
                limit=REFITTED_PROMPT,
                used=longest,
            )
        readings = [self._read(runtime, probe, tokens) for probe, tokens in prompts.items()]
        return Answer(
            [(min(readings, key=lambda reading: reading.value),)],
            Usage(input_tokens=sum(map(len, prompts.values())), output_tokens=len(prompts)),
        )

    def _read(self, runtime: Runtime, probe: Probe, tokens: tuple[str, ...]) -> Reading:
        yes, no = runtime.yes_and_no(tokens, probe.denials)
        # Not `Unreadable`: asking a deterministic model again would change nothing.
        if not yes + no >= MINIMUM_COVERAGE:
            raise NoVerdict(
                f'{self.name} did not answer the question: "yes" and "no" held only '
                f"{yes + no:.0%} of the probability. Write the criterion as one short yes-or-no "
                "question, or use a larger model."
            )
        return Reading.from_probabilities({"A": yes, "B": no}, 2, probe.account)

    def _loaded(self) -> Runtime:
        with self._loading:
            try:
                from pytest_verifier.models.local.runtime import Runtime

                self._runtime = self._runtime or Runtime(
                    self._source, self._fingerprint, self._threads
                )
            except ModuleNotFoundError as error:
                raise ModelUnavailable(
                    f"The embedded model needs {error.name}, which is not installed. Install "
                    "pytest-llm-verifier with its extra `local`: in a clone, "
                    "pip install '.[local]'."
                ) from None
            except VerifierError:
                raise
            except Exception as error:  # Three native libraries, each with errors of its own.
                raise ModelUnavailable(
                    f"Could not load {self._source} ({type(error).__name__}: {error}). Check "
                    "that it is a whole FLAN-T5 checkpoint, and that the disk has room for a copy."
                ) from error
            return self._runtime
