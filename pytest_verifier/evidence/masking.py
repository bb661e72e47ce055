"""Keep secrets and machine-specific paths out of everything that is sent, stored or shown."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from itertools import pairwise
from types import MappingProxyType

from pytest_verifier.evidence.secret_shapes import MASK, mask_shapes
from pytest_verifier.evidence.secret_variables import SHORTEST_SECRET, secrets_in
from pytest_verifier.evidence.transcript import Transcript

_LONGEST_MESSAGE = 4000
_SHORTEST_END, _LONGEST_END = 3, 400


class Masker:
    def __init__(
        self, environ: Mapping[str, str], aliases: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        self._secrets = secrets_in(environ)
        self._aliases = _ordered(aliases)

    def with_aliases(self, more: Mapping[str, str]) -> Masker:
        masker = copy.copy(self)
        masker._aliases = _ordered({**self._aliases, **more})
        return masker

    def text(self, text: str) -> str:
        if len(text) >= SHORTEST_SECRET:
            for secret in self._secrets:
                text = text.replace(secret, MASK)
            text = mask_shapes(text)
        for path, alias in self._aliases.items():
            if path in text:
                text = _replace_path(text, path, alias)
        return text

    def message(self, text: str) -> str:
        """The start of a pytest message, which shows a long value's two ends around `...`."""
        pieces = self.text(text)[:_LONGEST_MESSAGE].split("...")
        for secret in self._secrets if len(pieces) > 1 else ():
            for size in range(min(len(secret), _LONGEST_END), _SHORTEST_END - 1, -1):
                for index in range(len(pieces) - 1):
                    if pieces[index].endswith(secret[:size]):
                        pieces[index] = pieces[index][:-size] + MASK
                    if pieces[index + 1].startswith(secret[-size:]):
                        pieces[index + 1] = MASK + pieces[index + 1][size:]
        return "...".join(pieces)

    def transcript(self, transcript: Transcript) -> Transcript:
        return transcript.map_text(self.text)


def _ordered(aliases: Mapping[str, str]) -> dict[str, str]:
    """Longest first, since one path may lie within another. A root alone would match anything."""
    spelled = {
        spelling: alias
        for path, alias in aliases.items()
        if len(path.strip("/\\")) > 2
        for spelling in (path, path.replace("\\", "\\\\"), path.replace("\\", "/"))
    }
    return dict(sorted(spelled.items(), key=lambda item: -len(item[0])))


_ENDS_IN_A_NAME = re.compile(r"(?<!\\[nrt])(?<=[\w.>])\Z")
_CONTINUES_A_NAME = re.compile(r"[\w-]|\.\w")


def _replace_path(text: str, path: str, alias: str) -> str:
    """Replace whole paths only: `/app` is not in `/apple` or `example.com/app`."""
    pieces = text.split(path)
    joined = [pieces[0]]
    for before, after in pairwise(pieces):
        inside = _ENDS_IN_A_NAME.search(before[-2:]) or _CONTINUES_A_NAME.match(after)
        joined += (path if inside else alias, after)
    return "".join(joined)
