"""Every setting's one definition. Each pytest run imports this, so it stays light."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from pytest_verifier.errors import InputError, suggestion


class Kind(NamedTuple):
    """A type of value: `parse` takes text or a Python value, and raises ValueError if unfit."""

    metavar: str
    expected: str
    parse: Callable[[Any], Any]

    def checked(self, value: Any, spelling: str) -> Any:
        try:
            return self.parse(value)
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{spelling} must be {self.expected}, not {value!r}.") from None


def _number(metavar: str, expected: str, low: float, high: float = math.inf) -> Kind:
    def parse(value: Any) -> float:
        number = float(value)
        whole = metavar == "N"
        if isinstance(value, bool) or not low <= number <= high or math.isinf(number):
            raise ValueError
        if whole and not number.is_integer():
            raise ValueError
        return int(number) if whole else number

    return Kind(metavar, expected, parse)


def _choice(*names: str) -> Kind:
    by_name = {name: name for name in names}
    return Kind("|".join(names), "one of " + ", ".join(names), lambda value: by_name[_word(value)])


def _word(value: object) -> str:
    return str(value).strip().lower()


def _path(value: Any) -> Path:
    if value == "":
        raise ValueError
    return Path(os.path.expanduser(value))  # noqa: PTH111 - Path's raises for an unknown user


def _one_word(text: str) -> str:
    """An ini file keeps a trailing comment as part of the value."""
    (word,) = str.split(text)
    return word


def _model(value: Any) -> Any:
    if not isinstance(value, str) or value.startswith("local:"):  # A folder may have spaces.
        return value
    return _one_word(value.replace(": ", ":", 1))


_TRUTH = dict.fromkeys(["1", "true", "yes", "on"], True) | dict.fromkeys(
    ["0", "false", "no", "off"], False
)
SWITCH = Kind("", "true or false", lambda value: _TRUTH[_word(value)])
PATH = Kind("PATH", "a path", _path)
SHARE = _number("X", "a number from 0 to 1", 0, 1)
COUNT = _number("N", "a whole number, at least 1", 1)
URL = Kind("URL", "a URL, with nothing after it", _one_word)
MODEL = Kind("PROVIDER:NAME", "provider:name, with nothing after it", _model)
CRITERIA = Kind("RUBRIC", "a rubric", lambda value: value)

CALL, RUN, PYTEST = "call", "run", "pytest"
"""Where a setting applies: to each call; to a whole run or Verifier; or to a pytest run alone."""


def _setting(default: Any, kind: Kind, scope: str, help: str) -> Any:
    return field(default=default, metadata={"kind": kind, "scope": scope, "help": help})


@dataclass(frozen=True)
class Settings:
    model: Any = _setting(None, MODEL, CALL, "The verifier: provider:name, or local.")
    base_url: str | None = _setting(None, URL, CALL, "The address of the model's server.")
    analyst: Any = _setting(
        None, MODEL, CALL, "A model that writes the analysis, which model then scores (two-stage)."
    )
    analyst_base_url: str | None = _setting(None, URL, CALL, "The address of the analyst's server.")
    method: str = _setting(
        "logprobs",
        _choice("logprobs", "sampled"),
        CALL,
        "Read the letters' probabilities, or average the written letters.",
    )
    criteria: Any = _setting(
        None, CRITERIA, CALL, "A built-in rubric's name, a YAML file or a sentence."
    )
    threshold: float = _setting(0.8, SHARE, CALL, "The score that an output must reach.")
    strict: bool = _setting(False, SWITCH, CALL, "Fail borderline outputs.")
    repeats: int = _setting(8, COUNT, CALL, "Readings per criterion; a ceiling while adaptive.")
    adaptive: bool = _setting(True, SWITCH, CALL, "Stop taking readings once a result is settled.")
    granularity: int = _setting(
        20, _number("N", "a whole number from 2 to 20", 2, 20), CALL, "Letters on the scale."
    )
    context_tokens: int | None = _setting(
        None, COUNT, CALL, "Tokens of evidence in one prompt. The default depends on the model."
    )
    max_tokens: int | None = _setting(
        None, COUNT, CALL, "Tokens in one reply. The default depends on the provider."
    )
    timeout: float = _setting(
        120.0, _number("SECONDS", "seconds, above 0", 0.001), CALL, "Seconds to wait for a reply."
    )
    concurrency: int | None = _setting(
        None, COUNT, RUN, "Requests in flight per process. The default depends on the provider."
    )
    store: Path | None = _setting(
        None, PATH, RUN, "The folder of recorded readings. The default is .verifier_cache."
    )
    mode: str = _setting(
        "live", _choice("live", "replay", "refresh", "off"), RUN, "How the store is used."
    )
    max_cost: float | None = _setting(
        None, _number("USD", "dollars, as a plain number", 0), RUN, "Dollars that a run may spend."
    )
    max_calls: int | None = _setting(
        None, _number("N", "a whole number", 0), RUN, "Model calls that a run may make."
    )
    overlap: bool = _setting(
        True, SWITCH, PYTEST, "Judge a submitted output while later tests run."
    )
    report: Path | None = _setting(None, PATH, PYTEST, "Write the run record, as JSON, here.")
    html: Path | None = _setting(None, PATH, PYTEST, "Write the HTML report here.")
    baseline: Path | None = _setting(
        None, PATH, PYTEST, "Fail if scores fell against this run record."
    )
    tolerance: float = _setting(0.02, SHARE, PYTEST, "The fall against the baseline to accept.")
    prune: bool = _setting(
        False, SWITCH, PYTEST, "After a whole, passing run, delete the readings it did not use."
    )
    origins: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The spelling that set each setting which is not at its default."""

    @property
    def has_own_threshold(self) -> bool:
        """The threshold was given in code, for these very calls, and not for the project."""
        return self.origins.get("threshold", "").endswith("=...)")

    def overlaid(self, layer: Layer) -> Settings:
        """These settings, with the layer's on top. None means "not given"."""
        given = {
            name: layer.parse(name, value)
            for name, value in layer.values.items()
            if value is not None
        }
        if not given:
            return self
        origins = {**self.origins, **{name: layer.spell(name) for name in given}}
        return Settings(**{**vars(self), **given, "origins": origins})


class Definition(NamedTuple):
    name: str
    default: Any
    kind: Kind
    scope: str
    help: str


DEFINITIONS = {
    each.name: Definition(each.name, each.default, **each.metadata)
    for each in fields(Settings)
    if each.metadata
}


class Layer(NamedTuple):
    """The settings from one source."""

    values: Mapping[str, Any]
    spell: Callable[[str], str]
    """A setting's name as that source writes it."""
    folder: Path | None = None
    """Relative paths start here; by default, in the working directory."""

    def parse(self, name: str, value: Any) -> Any:
        if name not in DEFINITIONS:
            raise InputError(f"{self.spell(name)} is no setting. {suggestion(name, DEFINITIONS)}")
        kind = DEFINITIONS[name].kind
        parsed = kind.checked(value, self.spell(name))
        return (self.folder or Path.cwd()) / parsed if kind is PATH else parsed


def flag(name: str, prefix: str = "") -> str:
    return f"--{prefix}{name.replace('_', '-')}"


def environment_variable(name: str) -> str:
    return f"VERIFIER_{name.upper()}"


_VARIABLES = {name: environment_variable(name) for name in DEFINITIONS}


def from_environment(environ: Mapping[str, str]) -> Layer:
    values = {name: environ.get(variable) for name, variable in _VARIABLES.items()}
    return Layer(without_blanks(values), environment_variable)


def without_blanks(values: Mapping[str, Any]) -> dict[str, Any]:
    """In a file or the environment, an empty value means "not given"."""
    return {name: value for name, value in values.items() if value is not None and value != ""}


def from_arguments(values: Mapping[str, Any], caller: str) -> Layer:
    return Layer(values, lambda name: f"{caller}({name}=...)")


def resolve(layers: Iterable[Layer]) -> Settings:
    """Combine layers, weakest first."""
    settings = Settings()
    for layer in layers:
        settings = settings.overlaid(layer)
    return settings
