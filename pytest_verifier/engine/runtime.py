"""What all calls of one run share: hooks, models, the store, the budget and the runners."""

from __future__ import annotations

import os
import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property

from pytest_verifier.engine.budget import Budget
from pytest_verifier.engine.core import EngineConfig
from pytest_verifier.engine.helper import HelperRunner
from pytest_verifier.engine.hooks import Hooks
from pytest_verifier.engine.jobs import Job, Outcome
from pytest_verifier.engine.project import Project
from pytest_verifier.engine.run import Run
from pytest_verifier.engine.store import DEFAULT_FOLDER, Store
from pytest_verifier.engine.thread import ThreadRunner
from pytest_verifier.errors import InputError
from pytest_verifier.evidence.masking import Masker
from pytest_verifier.models.base import Model, ModelSpec
from pytest_verifier.settings import Settings

NO_MODEL = """No verifier model is set, and we never guess one. Add this to pyproject.toml:

    [tool.pytest.ini_options]
    verifier_model = "openai:gpt-6-luna"

or set VERIFIER_MODEL. The model `local` needs no key, and suits a first try."""


def open_store(project: Project, settings: Settings, run: Run) -> Store:
    folder = settings.store or project.root / DEFAULT_FOLDER
    return Store(folder, settings.mode, settings.store is None, run.started_ns)


class Runtime:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        run: Run,
        *,
        isolated: bool = False,
        stderr: int | None = None,
    ) -> None:
        """With `isolated`, built-in models are called from a helper that writes to `stderr`."""
        self.project = project
        self.settings = settings
        self._run = run
        self._isolated = isolated and settings.mode != "replay"
        self._stderr = stderr
        self._models: dict[ModelSpec, ModelSpec | Model] = {}
        self._runners: dict[tuple[int, bool], ThreadRunner | HelperRunner] = {}
        self._lock = threading.Lock()
        self._masker: tuple[dict[str, str], Masker] | None = None

    @cached_property
    def hooks(self) -> Hooks:
        return Hooks(self.project.plugins)

    @property
    def masker(self) -> Masker:
        """Knows the secrets of the environment as it was, and as a test has patched it."""
        now = dict(os.environ)
        now.pop("PYTEST_CURRENT_TEST", None)
        if self._masker is None or self._masker[0] != now:
            replaced = {
                f"ORIGINAL_{name}": value
                for name, value in self.project.environ.items()
                if now.get(name, value) != value
            }
            self._masker = (now, Masker({**self.project.environ, **now, **replaced}))
        return self._masker[1]

    def model(self, settings: Settings, *, analyst: bool = False) -> ModelSpec | Model:
        """The model that a hook provides, or the spec of a built-in one."""
        setting = settings.analyst if analyst else settings.model
        if isinstance(setting, Model):
            return setting
        if setting is None:
            raise InputError(NO_MODEL)
        if not isinstance(setting, str):
            raise InputError(f"A model is 'provider:name' or a Model object, not {setting!r}.")
        provider, _, name = setting.strip().partition(":")
        spec = ModelSpec(
            provider.strip().lower(),
            name.strip(),
            settings.analyst_base_url if analyst else settings.base_url,
            settings.method == "sampled",
            settings.timeout,
            settings.max_tokens,
            is_analyst=analyst,
        )
        if spec not in self._models:
            # The dummy keys that tests set for their own app must not replace the real ones.
            spec = replace(spec, environ={**os.environ, **self.project.environ})
            self._models[spec] = self.hooks.provide(spec) or spec
        return self._models[spec]

    def is_isolated(self, job: Job) -> bool:
        """Whether the job runs where the calling process cannot disturb it."""
        return self._isolated and not any(isinstance(m, Model) for m in (job.model, job.analyst))

    def start(self, job: Job) -> Future[Outcome]:
        isolated = self.is_isolated(job)
        key = (os.getpid(), isolated)
        with self._lock:
            if key not in self._runners:
                config = self.config
                runner = HelperRunner(config, self._stderr) if isolated else ThreadRunner(config)
                self._runners[key] = runner
        return self._runners[key].start(job)

    def close(self) -> None:
        runners, self._runners = self._runners, {}
        for (process_id, _), runner in runners.items():
            if process_id == os.getpid():
                runner.close()

    @property
    def config(self) -> EngineConfig:
        settings, budget = self.settings, None
        if settings.max_calls is not None or settings.max_cost is not None:
            self._run.folder.mkdir(mode=0o700, exist_ok=True)
            ledger = self._run.folder / "budget.json"
            budget = Budget(ledger, settings.max_calls, settings.max_cost, settings.timeout)
        store = open_store(self.project, settings, self._run)
        return EngineConfig(store, budget, settings.concurrency, dict(self.project.environ))
