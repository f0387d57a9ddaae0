"""Near-duplicate documents: detection by MinHash, and suppression in rankings.

A document is a set of shingles, which are runs of words, or (word, count) pairs in a corpus of
counts. One-permutation hashing (Li, Owen and Zhang, 2012) reduces the set to a fixed-size
signature, so detection is linear in the tokens.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.io import find_column
from ctm_plugin.text import Tokens
from ctm_plugin.utils import get_row_indices, is_missing, iter_row_blocks, split_by_nonzeros

_WORD = re.compile(r"\w+")
_SHINGLE_LENGTH = 4
_MIN_SHINGLE_COUNT = 20  # Shorter texts, such as "No abstract is available", are equal by chance.
_BIN_COUNT = 64
_EMPTY_BIN = np.iinfo(np.uint32).max
_CANDIDATE_BIN_COUNT = 16
_MIN_COMPARED_BIN_COUNT = 16
_MIN_JACCARD = 0.8
_MAX_SHINGLE_FREQUENCY = 10  # A shingle of more distinct texts is boilerplate.
_TOKENS_PER_BLOCK = 1_000_000
_PAIRS_PER_BLOCK = 50_000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TIE_TOLERANCE = 1e-5

type _Shingles = Iterator[tuple[np.ndarray, np.ndarray]]
"""Blocks of parallel arrays: the row of each shingle's document, and its uint64 hash."""


def find_duplicate_groups(corpus: Corpus) -> np.ndarray:
    """Return (document_count,) int32: a positive label that near-duplicates share, or else 0."""
    signatures, checksums, shingle_counts = _compute_signatures(corpus)
    rows = np.flatnonzero(shingle_counts >= _MIN_SHINGLE_COUNT)
    originals = rows[_find_first_occurrences(checksums[rows])[0]]
    is_copy = originals != rows
    distinct_rows = rows[~is_copy]
    similar_pairs = distinct_rows[_find_similar_pairs(signatures[distinct_rows])]
    pairs = np.vstack([np.column_stack([rows, originals])[is_copy], similar_pairs])

    title_column = find_column("The metadata", "title", list(corpus.metadata))
    titles = None if title_column is None else corpus.metadata[title_column].to_numpy()
    labels = np.zeros(len(corpus), np.int32)
    # In order of row, each document joins the group of the first earlier one that it matches.
    for row, earlier_row in np.unique(pairs, axis=0).tolist():
        first_row = labels[earlier_row] - 1 if labels[earlier_row] else earlier_row
        if not labels[row] and (titles is None or _match_titles(titles[row], titles[first_row])):
            labels[[row, earlier_row]] = first_row + 1
    return labels


def _match_titles(*titles: object) -> bool:
    """Return whether one of two titles has every word of the other. "Part 1" is not "Part 2"."""
    first, second = (
        set() if is_missing(title) else set(_WORD.findall(str(title).casefold()))
        for title in titles
    )
    return first <= second or second <= first


def _hash_words(words: list[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(words, object), categorize=False)


def _combine_hashes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    products = (first * _HASH_MULTIPLIER + second) * _HASH_MULTIPLIER
    return products ^ (products >> 32)


def _iter_token_shingles(tokens: Tokens) -> _Shingles:
    words = ["".join(_WORD.findall(spelling.casefold())) for spelling in tokens.spellings]
    type_hashes = _hash_words(words)
    is_word = np.fromiter(map(bool, words), bool, len(words))
    indptr = tokens.starts
    for start, stop in pairwise(split_by_nonzeros(indptr, _TOKENS_PER_BLOCK)):
        types = tokens.types[indptr[start] : indptr[stop]]
        is_selected = is_word[types]
        rows = np.repeat(np.arange(start, stop), np.diff(indptr[start : stop + 1]))[is_selected]
        word_hashes = type_hashes[types[is_selected]]
        hashes = word_hashes
        for offset in range(1, _SHINGLE_LENGTH):
            hashes = _combine_hashes(hashes[:-1], word_hashes[offset:])
        last_rows = rows[_SHINGLE_LENGTH - 1 :]
        is_in_one_document = rows[: len(last_rows)] == last_rows
        yield last_rows[is_in_one_document], hashes[is_in_one_document]


def _iter_count_shingles(corpus: Corpus) -> _Shingles:
    word_hashes = _hash_words(corpus.words)
    for rows, block in iter_row_blocks(corpus.counts):
        hashes = _combine_hashes(word_hashes[block.indices], block.data.astype(np.uint64))
        yield get_row_indices(block) + np.int64(rows.start), hashes


def _compute_signatures(corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each document's (_BIN_COUNT,) minimum hashes, checksum and number of shingles."""
    signatures = np.full(len(corpus) * _BIN_COUNT, _EMPTY_BIN, np.uint32)
    checksums = np.zeros(len(corpus), np.uint64)
    shingle_counts = np.zeros(len(corpus), np.int64)
    tokens = corpus.tokens
    blocks = _iter_count_shingles(corpus) if tokens is None else _iter_token_shingles(tokens)
    for rows, hashes in blocks:
        bins = (hashes % _BIN_COUNT).astype(np.int64)
        np.minimum.at(signatures, rows * _BIN_COUNT + bins, (hashes >> 32).astype(np.uint32))
        np.add.at(checksums, rows, hashes)
        np.add.at(shingle_counts, rows, 1)
    return signatures.reshape(-1, _BIN_COUNT), checksums, shingle_counts


def _find_first_occurrences(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each of `values`, the index of its first occurrence and its frequency."""
    codes, distinct_values = pd.factorize(values)
    first_indices = np.full(len(distinct_values), len(values))
    np.minimum.at(first_indices, codes, np.arange(len(values)))
    return first_indices[codes], np.bincount(codes)[codes]


def _find_similar_pairs(signatures: np.ndarray) -> np.ndarray:
    """Return (pair_count, 2): a row and an earlier row, which are similar outside boilerplate."""
    row_count = len(signatures)
    is_informative = signatures != _EMPTY_BIN
    keys = []
    for column in range(_BIN_COUNT):
        first_rows, frequencies = _find_first_occurrences(signatures[:, column])
        is_informative[:, column] &= frequencies <= _MAX_SHINGLE_FREQUENCY
        if column < _CANDIDATE_BIN_COUNT:
            rows = np.flatnonzero(is_informative[:, column] & (first_rows < np.arange(row_count)))
            keys.append(rows * row_count + first_rows[rows])
    candidates = np.column_stack(np.divmod(np.unique(np.concatenate(keys)), max(row_count, 1)))

    def select_similar(pairs: np.ndarray) -> np.ndarray:
        is_compared = is_informative[pairs].any(axis=1)
        is_equal = signatures[pairs[:, 0]] == signatures[pairs[:, 1]]
        compared_counts = is_compared.sum(axis=1)
        is_similar = (is_equal & is_compared).sum(axis=1) >= _MIN_JACCARD * compared_counts
        return pairs[is_similar & (compared_counts >= _MIN_COMPARED_BIN_COUNT)]

    blocks = np.array_split(candidates, len(candidates) // _PAIRS_PER_BLOCK + 1)
    return np.vstack(list(map(select_similar, blocks)))


class DuplicateFilter:
    """Masks near-duplicates in (user_count, document_count) scores, by setting them to -inf.

    labels: (document_count,), from `find_duplicate_groups`
    """

    def __init__(self, labels: np.ndarray) -> None:
        rows = np.flatnonzero(labels)
        self._rows = rows[np.argsort(labels[rows], kind="stable")]
        _, self._starts, self._groups = np.unique(
            labels[self._rows], return_index=True, return_inverse=True
        )

    def _reduce_groups(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Return, in the shape of `values`, the reduction over each element's group."""
        return operation.reduceat(values, self._starts, axis=1)[:, self._groups]

    def extend_mask(self, scores: np.ndarray) -> None:
        """Mask every near-duplicate of a masked document."""
        if len(self._rows):
            member_scores = scores[:, self._rows]
            member_scores[self._reduce_groups(np.minimum, member_scores) == -np.inf] = -np.inf
            scores[:, self._rows] = member_scores

    def keep_best(self, scores: np.ndarray) -> None:
        """Mask all of each group but its highest-scoring document."""
        if len(self._rows):
            member_scores = scores[:, self._rows]
            best_scores = self._reduce_groups(np.maximum, member_scores)
            # Rounding depends on the batch size, and must not decide between identical copies.
            is_best = member_scores >= best_scores - _TIE_TOLERANCE * np.abs(best_scores)
            best_rows = np.where(is_best, self._rows, scores.shape[1])
            member_scores[self._reduce_groups(np.minimum, best_rows) != self._rows] = -np.inf
            scores[:, self._rows] = member_scores
