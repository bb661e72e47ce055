"""A failed request becomes one of our errors, which says whether to try again and what to do."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from pytest_verifier.errors import ContextOverflow, ModelUnavailable, NoVerdict, TransientFailure
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.endpoint import Endpoint


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient_quota",
    "credit.balance",
    "billing_not_active",
    "(spend|usage)_limit_exceeded",
    "insufficient (balance|credits)",
)
_DAILY_QUOTA = _any_of(r"quotaId\W+\w*PerDay")
_BAD_KEY = _any_of("api.key.(not.valid|invalid|expired)")
_OVERFLOW = _any_of(
    "exceed_context_size",
    "context[ _](length|size|window)",
    "maximum model length",
    "(prompt|input) (is )?too long",
    "input token count.{0,30} exceeds",
)
_LIMIT = _any_of(
    r"n_ctx\W+(\d+)",
    r"(?:context|model) (?:length|size)(?: is| of)?(?: only)? \(?(\d+)",
    r"(?:limit of|> |tokens allowed \(?)\s?(\d+)",
)
_PROMPT_SHARE = _any_of(r"\b(\d+) (?:tokens )?(?:in|from) the (?:input )?messages")
"""Of a total that includes the reply."""
_USED = _any_of(
    r"n_prompt_tokens\W+(\d+)",
    r"(?:resulted in|requested(?: about| a total of)?|request has|too long:) (\d+)",
    r"(?:input|count|request|prompt) \((?:length )?(\d+)",
)
_FILTERED = _any_of("content_filter", "content.policy", "invalid_prompt", "moderation", "flagged")
_NO_LOGPROBS = _any_of("logprob", "no endpoints found that can handle")
_UNKNOWN_MODEL = _any_of(
    "model_not_found",
    r"model\b.{0,80}(not (be )?found|not exist)",
    "(invalid|unknown|not a valid) model",
    "supported api model names",
)
_BUSY = _any_of("overload", "busy", "high demand", "loading")
_RETRY_DELAY = re.compile(r'retryDelay\W+([\d.]+)s"')


@dataclass(frozen=True)
class Rejection:
    """What a server said in place of a reply, with no credentials in it."""

    status: int
    message: str
    body: str
    inside_200: bool = False
    parameter: str = ""
    retry_after: float | None = None

    @classmethod
    def of(
        cls, status: int, body: str, headers: Mapping[str, str], endpoint: Endpoint
    ) -> Rejection:
        error = _innermost(body)
        stated = error.get("code")
        if inside_200 := status == 200:
            # The failure came after the headers had gone, so its status is in the body.
            status = stated if isinstance(stated, int) and 400 <= stated < 600 else 502
        message = endpoint.scrub(" ".join(str(error["message"])[:4000].split()))
        body = endpoint.scrub(body[:8000])
        parameter = endpoint.scrub(str(error.get("param") or ""))
        return cls(status, message[:400], body, inside_200, parameter, _retry_after(headers, body))

    @property
    def may_blame_a_parameter(self) -> bool:
        return self.status in (400, 422, 500) and not self.is_overflow

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_OVERFLOW.search(self.body)))

    def blames(self, parameter: str) -> bool:
        if self.parameter:
            return parameter in re.findall(r"\w+", self.parameter)
        return bool(re.search(rf"(?<![\w\\]){parameter}\b", self.message))


def _innermost(body: Any) -> dict[str, Any]:
    """The error object. Servers nest it in lists, in `error`, and as JSON inside a string."""
    found: dict[str, Any] = {}
    for _ in range(8):
        if isinstance(body, str):
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        if isinstance(body, list) and body:
            body = body[0]
        if not isinstance(body, dict):
            break
        found = {**found, **body}
        inner = body.get("error") or body.get("message") or body.get("detail")
        if isinstance(inner, list) or not inner:
            break
        body = inner
    return {**found, "message": body or "no message"}


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    stated = headers.get("retry-after", "")
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(stated),
        lambda: parsedate_to_datetime(stated).timestamp() - time.time(),
        lambda: float(_RETRY_DELAY.findall(body)[0]),
    )
    for read in readers:
        with suppress(LookupError, ValueError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return None


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(found[found.lastindex or 0]) if found else None


class NoLogprobs(ModelUnavailable):
    """The model works, but not with the method that is set."""


def no_logprobs(spec: ModelSpec, cause: str) -> NoLogprobs:
    return NoLogprobs(
        f"{spec} {cause}, so there is no distribution to read. Either set analyst = {spec} and "
        "name a model that has logprobs as model (two-stage), or set method = sampled to average "
        "the letters that it writes."
    )


def overflow(spec: ModelSpec, cause: str, limit: int | None, used: int | None) -> ContextOverflow:
    return ContextOverflow(
        f"The prompt does not fit the context of {spec}: {cause} Give the server a larger "
        "context, or lower the context_tokens setting.",
        limit,
        used,
    )


def explain(rejection: Rejection, spec: ModelSpec, endpoint: Endpoint) -> NoVerdict:
    status, body = rejection.status, rejection.body
    kind = "HTTP 200, but no reply" if rejection.inside_200 else f"HTTP {status}"
    said = f"{kind}: {rejection.message.rstrip('.')}"
    if status == 402 or _NO_CREDIT.search(body):
        return ModelUnavailable(
            f"The account for {spec} is out of credit ({said}). Add credit or raise its limit."
        )
    if status == 429 and _DAILY_QUOTA.search(body):
        return ModelUnavailable(
            f"The daily quota for {spec} is used up ({said}). Raise it, or wait until it resets."
        )
    if status < 500 and status != 429 and _FILTERED.search(body):
        return NoVerdict(
            f"The content filter of {spec} blocked the prompt ({said}). Use another model, or "
            "leave out what it objects to."
        )
    if status in (401, 403) or _BAD_KEY.search(body):
        return ModelUnavailable(
            f"{endpoint} denied access to {spec} ({said}). {_key_fix(endpoint)}"
        )
    if rejection.is_overflow:
        used = _number(_PROMPT_SHARE, body) or _number(_USED, body)
        return overflow(spec, f"{said}.", _number(_LIMIT, body), used)
    busy = rejection.retry_after is not None or _BUSY.search(body)
    if status in (429, 529) or (status == 503 and busy):
        return TransientFailure(
            f"{spec} is rate-limited or overloaded ({said}). Lower the concurrency setting, or "
            "try later.",
            rejection.retry_after,
            overloaded=True,
        )
    if status in (408, 409) or status >= 500:
        return TransientFailure(
            f"The server of {spec} failed ({said}). Check its status, or try later.",
            rejection.retry_after,
        )
    if _NO_LOGPROBS.search(f"{rejection.parameter} {rejection.message}") and not spec.sampled:
        return no_logprobs(spec, f"refuses to give logprobs ({said})")
    if status in (404, 405, 410) or status < 400 or _UNKNOWN_MODEL.search(body):
        return ModelUnavailable(
            f"{endpoint} does not serve {spec} ({said}). {endpoint.provider.not_found_remedy}"
        )
    return NoVerdict(
        f"{spec} rejected the request ({said}). `pytest-verifier doctor` shows whether the model "
        "or this input is the cause."
    )


def _key_fix(endpoint: Endpoint) -> str:
    if endpoint.signs_in:
        return "Check that your Google credentials may use this model in this project."
    if endpoint.key_variable:
        return f"Check the key in {endpoint.key_variable}, and that it may use this model."
    if endpoint.key_variables:
        return f"Set {endpoint.key_variables[0]}; no other key is sent to this address."
    return "Set base_url to this address and VERIFIER_API_KEY to its key."
