"""Seed words: the user's prior on the first topics."""

from collections.abc import Iterable, Mapping

import numpy as np

from ctm_plugin.context.em.normalization import normalize_columns
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import index_words, match_words
from ctm_plugin.utils import as_list, emit_warning, format_value

type SeedWordsLike = Mapping[str, Iterable[str]] | Iterable[Iterable[str]]
"""Lists of words, optionally by topic name. A list may be one string, such as "judge, jury"."""
type SeedWords = dict[str, list[str]] | list[list[str]]


def normalize_seed_words(seed_words: SeedWordsLike | None) -> SeedWords | None:
    """Return `seed_words` in the form that is saved, with one word per string."""
    if seed_words is None:
        return None
    if isinstance(seed_words, Mapping):
        return {str(name): _split_words(words) for name, words in seed_words.items()}
    return [_split_words(words) for words in as_list(seed_words)]


def _split_words(entries: Iterable[str]) -> list[str]:
    return [word for entry in as_list(entries) for word in str(entry).replace(",", " ").split()]


def build_seed_matrix(seed_words: SeedWords | None, vocabulary: list[str]) -> np.ndarray:
    """Return a (word_count, list_count) matrix, each column uniform over one list's words."""
    word_lists = list(seed_words.values()) if isinstance(seed_words, dict) else seed_words or []
    matrix = np.zeros((len(vocabulary), len(word_lists)), np.float32)
    word_indices = index_words(vocabulary)
    for topic, words in enumerate(word_lists):
        rows = match_words(words, word_indices)
        is_unknown = rows < 0
        if is_unknown.all():
            raise InputError(
                f"None of the seed words {format_value(words)} is in the vocabulary. "
                "Set seed_words to words of corpus.words."
            )
        if is_unknown.any():
            emit_warning(
                f"{is_unknown.sum()} seed words are not in the vocabulary "
                f"(first: {format_value(words[rows.argmin()])})."
            )
        matrix[rows[~is_unknown], topic] = 1
    return normalize_columns(matrix)
