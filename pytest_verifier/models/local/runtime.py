"""Runs a converted FLAN-T5 on the CPU."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from pytest_verifier.models.local.weights import TOKENIZER, converted

_WORD_START = "\u2581"


class Runtime:
    def __init__(self, source: str | Path, fingerprint: str, threads: int) -> None:
        """With `threads` at 0, CTranslate2 chooses."""
        folder = converted(source, fingerprint)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # int8 is faster, but changes verdicts.
        self._translator = ctranslate2.Translator(
            str(folder), compute_type="float32", intra_threads=threads
        )
        # Criteria that ask for the same support, and outputs that share a sentence, ask once.
        self.yes_and_no = lru_cache(maxsize=1024)(self._yes_and_no)
        self._unknown = self._tokenizer.token_to_id("<unk>")

    def tokenize(self, text: str) -> tuple[str, ...]:
        return tuple(self._tokenizer.encode(text).tokens)

    def unknown_share(self, text: str) -> float:
        """The share of the text's letters that the model cannot read."""
        encoding = self._tokenizer.encode(text)
        lacking = {
            letter
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
            if token == self._unknown and text[start:end] != "<unk>"
            for letter in text[start:end]
        }
        # The vocabulary holds many Cyrillic letters, though the model knows no words in them.
        unknown = sum(
            letter in lacking or "LATIN" not in unicodedata.name(letter, "")
            for letter in filter(str.isalpha, text)
        )
        return unknown / max(1, sum(map(str.isalpha, text)))

    def _yes_and_no(self, tokens: tuple[str, ...], denials: tuple[str, ...]) -> tuple[float, float]:
        """The probabilities that the reply begins with "yes", and with one of the denials."""
        (result,) = self._translator.translate_batch(
            [list(tokens)],
            beam_size=1,
            max_decoding_length=1,
            return_logits_vocab=True,
            max_input_length=0,  # The default cuts long input without a word.
        )
        logits = np.array(result.logits[0][0], dtype=np.float64).ravel()
        weights = np.exp(logits - logits.max())
        weights /= weights.sum()
        return float(weights[self._ids("yes")].sum()), float(weights[self._ids(*denials)].sum())

    def _ids(self, *words: str) -> list[Any]:
        spellings = (each for word in words for each in (word, word.title()))
        return [self._tokenizer.token_to_id(_WORD_START + each) for each in spellings]
