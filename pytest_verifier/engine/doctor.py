"""Tries the configured model on control outputs, and says what to change."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_verifier.engine.doctor_controls import CONTROLS
from pytest_verifier.engine.project import Project
from pytest_verifier.engine.run import Run
from pytest_verifier.engine.runtime import Runtime
from pytest_verifier.engine.verifier import Verifier
from pytest_verifier.errors import InputError, NoVerdict, VerifierError
from pytest_verifier.models.base import Model, ModelSpec
from pytest_verifier.models.endpoint import public_url
from pytest_verifier.models.failures import NoLogprobs
from pytest_verifier.models.registry import create_model
from pytest_verifier.models.remote import RemoteModel
from pytest_verifier.scoring.results import Score, Usage
from pytest_verifier.scoring.scale import Unreadable
from pytest_verifier.settings import DEFINITIONS, URL, Layer, Settings

HEALTHY_COVERAGE = 0.9

Conclusion = Literal["fit", "unfit", "unavailable", "misconfigured"]


@dataclass(frozen=True)
class Setting:
    name: str
    value: str
    origin: str


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    finding: str
    fix: str = ""
    """Empty where nothing is wrong, or where the finding is an error that names its own fix."""


@dataclass(frozen=True)
class Trial:
    name: str
    good: bool
    value: float
    passed: bool
    seconds: float


@dataclass(frozen=True)
class Diagnosis:
    conclusion: Conclusion
    settings: tuple[Setting, ...]
    checks: tuple[Check, ...]
    controls: tuple[Trial, ...] = ()
    usage: Usage = field(default_factory=Usage)


def diagnose(project: Project, *layers: Layer) -> Diagnosis:
    """Makes real calls whatever the store holds, and adds nothing to it."""
    settings = project.settings(*layers)
    shown = tuple(_settings(settings))
    try:
        model, analyst = _models(project, settings)
    except InputError as error:
        return Diagnosis("misconfigured", shown, (Check("settings", "failed", str(error)),))
    shown += (*_access("model", model), *_access("analyst", analyst))

    scores: list[Score] = []
    trials: list[Trial] = []
    failure: VerifierError | None = None
    with Verifier.within(project, *layers, model=model, analyst=analyst, mode="off") as verifier:
        # One at a time, so that the latency is a verdict's own, and a failure is paid for once.
        for control in CONTROLS:
            started = time.perf_counter()
            try:
                score = verifier.score(
                    control.output,
                    task=control.task,
                    context=control.context,
                    criteria=[control.criterion],
                    gate=True,
                )
            except (NoVerdict, InputError) as error:
                failure = error
                break
            seconds = round(time.perf_counter() - started, 3)
            scores.append(score)
            trials.append(Trial(control.name, control.good, score.value, score.passed, seconds))

    checks = list(_logprobs(model, settings, scores))
    conclusion: Conclusion
    if failure is None:
        checks += [_speed(trials), _cost(verifier.usage), _separation(trials, settings.threshold)]
        conclusion = "unfit" if any(each.status == "failed" for each in checks) else "fit"
    else:
        name, conclusion = _meaning(failure)
        checks.append(Check(name, "failed", str(failure)))
    return Diagnosis(conclusion, shown, tuple(checks), tuple(trials), verifier.usage)


def _models(project: Project, settings: Settings) -> tuple[Model, Model | None]:
    runtime = Runtime(project, settings, Run())

    def created(analyst: bool) -> Model:
        model = runtime.model(settings, analyst=analyst)
        return create_model(model) if isinstance(model, ModelSpec) else model

    return created(False), created(True) if settings.analyst else None


def _settings(settings: Settings) -> Iterator[Setting]:
    for name, definition in DEFINITIONS.items():
        value = getattr(settings, name)
        if value is not None:
            text = public_url(value) if definition.kind is URL else str(value)
            text = text.lower() if isinstance(value, bool) else text
            yield Setting(name, text, settings.origins.get(name, "default"))


def _access(role: str, model: Model | None) -> Iterator[Setting]:
    if isinstance(model, RemoteModel):
        endpoint = model.endpoint
        yield Setting(f"{role} address", str(endpoint), endpoint.origin)
        if endpoint.signs_in:
            yield Setting(f"{role} key", "Google's default credentials", "GOOGLE_CLOUD_PROJECT")
        elif variables := endpoint.key_variable or " or ".join(endpoint.key_variables):
            yield Setting(f"{role} key", "set" if endpoint.key_variable else "not set", variables)


def _meaning(failure: VerifierError) -> tuple[str, Conclusion]:
    if isinstance(failure, InputError):
        return "settings", "misconfigured"
    if isinstance(failure, NoLogprobs):
        return "logprobs", "unavailable"
    if isinstance(failure, Unreadable):
        return "replies", "unfit"
    return "calls", "unavailable"


def _logprobs(model: Model, settings: Settings, scores: Sequence[Score]) -> Iterator[Check]:
    if settings.method == "sampled":
        yield Check("logprobs", "ok", "Not asked for: the written letters are averaged.")
        return
    if isinstance(model, RemoteModel) and model.alternatives_seen:
        finding = f"They arrive, with up to {model.alternatives_seen} alternatives a token."
        yield Check("logprobs", "ok", finding)
    elif scores:
        yield Check("logprobs", "ok", "The model gives probabilities of its own.")
    if scores:
        coverage = statistics.fmean(c.coverage for each in scores for c in each.criteria.values())
        finding = f"The score letters hold {coverage:.0%} of the probability."
        if coverage >= HEALTHY_COVERAGE:
            yield Check("letters", "ok", finding)
        else:
            fix = "Lower granularity, or use a model that gives more alternatives."
            yield Check("letters", "warning", finding, fix)


def _speed(trials: Sequence[Trial]) -> Check:
    seconds = statistics.median(trial.seconds for trial in trials)
    return Check("latency", "ok", f"A verdict on one short criterion takes {seconds:.2f} s.")


def _cost(usage: Usage) -> Check:
    count = len(CONTROLS)
    tokens = (usage.input_tokens + usage.output_tokens) / count
    finding = f"Such a verdict takes {usage.calls / count:.1f} calls and {tokens:,.0f} tokens"
    if usage.cost is None:
        fix = "To limit spending, set max_calls; max_cost needs a price."
        return Check("cost", "warning", f"{finding}, at no known price.", fix)
    return Check("cost", "ok", f"{finding}: ${usage.cost / count * 1000:.2f} for 1,000 of them.")


def _separation(trials: Sequence[Trial], threshold: float) -> Check:
    low = min(trial.value for trial in trials if trial.good)
    high = max(trial.value for trial in trials if not trial.good)
    spans = f"Good controls score {low:.2f} or more, and bad ones {high:.2f} or less."
    wrong = [
        f"{'passes' if trial.passed else 'fails'} {trial.name}"
        for trial in trials
        if trial.passed != trial.good
    ]
    if not wrong:
        return Check("controls", "ok", f"The threshold of {threshold:g} separates them. {spans}")
    fix = "Use a stronger model, or name one as the analyst."
    if low > high:
        fix = (
            f"A threshold of {(low + high) / 2:.3g} would separate these. Choose yours on your own "
            "examples, with `pytest-verifier calibrate`."
        )
    finding = f"The threshold of {threshold:g} {', '.join(wrong)}. {spans}"
    return Check("controls", "failed", finding, fix)
