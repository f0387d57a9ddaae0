"""Matching a vocabulary's phrases, such as gensim's `climate_change`, to consecutive tokens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ctm_plugin.text.normalization import is_wordlike, normalize_word
from ctm_plugin.text.pipelines import get_stop_words
from ctm_plugin.text.tokens import Tokens
from ctm_plugin.utils import copy_array, split_by_nonzeros

_IGNORED = -2  # The code of a token that may occur inside a phrase without being one of its parts.
_UNRELATED = -1  # The code of any other token that is in no phrase.
_PART_SEPARATOR = re.compile(r"[_ -]+")  # spaCy splits "long-term" too
_BLOCK_TOKENS = 1_000_000


class PhraseMatcher:
    """Finds phrases as gensim's `Phrases` joins them: in pairs, left to right, in repeated passes.

    Parameters
    ----------
    words : list of str
        The vocabulary.
    phrases : dict
        Each phrase's parts, mapped to its index in words.
    lang : str
        The language, whose stop words substitute for gensim's connector words.
    """

    def __init__(self, words: list[str], phrases: dict[tuple[str, ...], int], lang: str) -> None:
        self._words = words
        self._single_words = frozenset(map(normalize_word, words))
        parts = dict.fromkeys(part for phrase in phrases for part in phrase)
        self._codes = {part: code for code, part in enumerate(parts)}
        self._word_indices = {
            tuple(self._codes[part] for part in phrase): word_index
            for phrase, word_index in phrases.items()
        }
        self._connectors = {self._codes[part] for part in parts.keys() & get_stop_words(lang)}
        self._max_length = max(map(len, phrases))
        adjacent_codes = (pair for phrase in self._word_indices for pair in pairwise(phrase))
        self._pair_keys = np.unique([left * len(parts) + right for left, right in adjacent_codes])

    def encode_form(self, form: str) -> int:
        """Return the code that `find_matches` takes for a token with this form."""
        if form in self._codes:
            return self._codes[form]
        # gensim's tokenizers drop punctuation, numbers and single letters before `Phrases` runs.
        is_dropped = form not in self._single_words and sum(map(str.isalpha, form)) < 2
        return _IGNORED if is_dropped else _UNRELATED

    def find_matches(
        self, codes: np.ndarray, indptr: Sequence[int] | np.ndarray = (0,)
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Yield each match's token indices and word index. None crosses an offset in `indptr`."""
        indices = np.flatnonzero(codes != _IGNORED)
        codes = codes[indices].astype(np.int64)
        is_linked = (
            (codes[:-1] >= 0)
            & (codes[1:] >= 0)
            & np.isin(codes[:-1] * len(self._codes) + codes[1:], self._pair_keys)
            & (np.diff(np.searchsorted(indptr, indices, side="right")) == 0)
        )
        run_bounds = np.flatnonzero(np.diff(is_linked, prepend=False, append=False))
        for first, last in run_bounds.reshape(-1, 2).tolist():
            offset = first
            for unit in self._join_parts(codes[first : last + 1].tolist()):
                if unit in self._word_indices:
                    yield indices[offset : offset + len(unit)], self._word_indices[unit]
                offset += len(unit)

    def _join_parts(self, codes: list[int]) -> list[tuple[int, ...]]:
        units: list[tuple[int, ...]] = [(code,) for code in codes]
        # The second round finds `new_york_times` where `new_york` is not in the vocabulary.
        for pairs_only in (True, False):
            while len(joined := self._join_units(units, pairs_only)) < len(units):
                units = joined
        return units

    def _join_units(self, units: list[tuple[int, ...]], pairs_only: bool) -> list[tuple[int, ...]]:
        """Join units from left to right. With `pairs_only`, two units and any connectors."""
        joined = []
        start = 0
        while start < len(units):
            match = units[start]
            candidate = match
            stop = start + 1
            for index in range(start + 1, min(start + self._max_length, len(units))):
                unit = units[index]
                candidate += unit
                if candidate in self._word_indices:
                    match = candidate
                    stop = index + 1
                    break
                if pairs_only and not (len(unit) == 1 and unit[0] in self._connectors):
                    break
            joined.append(match)
            start = stop
        return joined

    def mark_tokens(self, tokens: Tokens, *, mark_all_tokens: bool = False) -> Tokens:
        """Return the same tokens, with the phrase as the form of each match's first token.

        Unless `mark_all_tokens` is set, the others get an empty form, so that a match counts once.
        """
        type_codes = np.array([self.encode_form(form) for form in tokens.forms], np.int32)
        types = copy_array(tokens.types)
        new_types: dict[tuple[str, str], int] = {}
        block_bounds = split_by_nonzeros(tokens.starts, _BLOCK_TOKENS)
        for start_row, stop_row in pairwise(block_bounds):
            indptr = tokens.starts[start_row : stop_row + 1]
            block = types[indptr[0] : indptr[-1]]
            for indices, word_index in self.find_matches(type_codes[block], indptr - indptr[0]):
                for rank, index in enumerate(indices.tolist()):
                    form = self._words[word_index] if mark_all_tokens or rank == 0 else ""
                    key = (tokens.spellings[block[index]], form)
                    block[index] = new_types.setdefault(key, len(type_codes) + len(new_types))
        return replace(
            tokens,
            spellings=[*tokens.spellings, *(spelling for spelling, _ in new_types)],
            forms=[*tokens.forms, *(form for _, form in new_types)],
            types=types,
        )


def build_phrase_matcher(words: list[str], lang: str) -> PhraseMatcher | None:
    """Return a matcher, or None if words has no phrases or was built from text by `Corpus`."""
    phrases: dict[tuple[str, ...], int] = {}
    for word_index, word in enumerate(words):
        if "_" in word or " " in word:
            parts = tuple(_PART_SEPARATOR.split(normalize_word(word)))
            if all(parts):
                phrases.setdefault(parts, word_index)
    if not phrases or _is_built_from_text(words, lang):
        return None
    return PhraseMatcher(words, phrases, lang)


def _is_built_from_text(words: list[str], lang: str) -> bool:
    """Return whether `build_vocabulary` could have returned `words`, where `a_b` is one token.

    A saved model does not record its vocabulary's origin. gensim numbers words in order of first
    occurrence, whereas ours are sorted.
    """
    return (
        all(left < right for left, right in pairwise(words))
        and all(is_wordlike(word) and word == normalize_word(word) for word in words)
        and get_stop_words(lang).isdisjoint(words)
    )
