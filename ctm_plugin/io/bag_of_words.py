"""Validating vocabularies and word counts, and converting gensim's form of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import get_file_type
from ctm_plugin.storage import read_saved_kind
from ctm_plugin.utils import PathLike, SparseMatrix, build_csr, format_value, to_canonical_csr

type BagOfWords = Sequence[tuple[int, float]]
"""One document of a gensim corpus: (word id, count) pairs."""

_COUNT_FILE_TYPES = (".ldac", ".lda-c", ".mm", ".mtx", ".uci")
_MAX_COUNT = 2**24  # The samplers count in float32.


def is_count_file(path: PathLike, vocabulary: PathLike | None) -> bool:
    """Return whether `path` holds word counts, judging by its suffix or by having a vocabulary."""
    return vocabulary is not None or get_file_type(path) in _COUNT_FILE_TYPES


def is_precounted(path: PathLike, vocabulary: PathLike | None = None) -> bool:
    """Return whether `path` is a count file or a saved corpus, and so needs no tokenizing."""
    return is_count_file(path, vocabulary) or read_saved_kind(Path(path)) is not None


def check_words(words: Iterable[object]) -> list[str]:
    """Return a vocabulary as strings. Raise if it is empty or has duplicates."""
    vocabulary = [str(word) for word in words]
    if not vocabulary:
        raise InputError("The vocabulary is empty. Pass one word for each column of the counts.")
    word, occurrence_count = Counter(vocabulary).most_common(1)[0]
    if occurrence_count > 1:
        raise InputError(
            f"The vocabulary contains {format_value(word)} {occurrence_count} times. "
            "List each word once."
        )
    return vocabulary


def check_counts(matrix: ArrayLike | SparseMatrix, word_count: int) -> SparseMatrix:
    """Return a canonical int32 copy of `matrix`. Raise unless it holds non-negative integers."""
    try:
        counts = build_csr(matrix, dtype=np.float64, copy=True)
        counts.check_format()
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The counts must be a numeric matrix of shape (documents, words): {error}"
        ) from error
    if counts.shape[1] != word_count:
        raise InputError(
            f"The counts have {counts.shape[1]:,} columns but there are {word_count:,} words. "
            "Pass a matrix of shape (documents, words)."
        )
    values = counts.data
    is_valid = (values >= 0) & (values <= _MAX_COUNT) & (values == np.round(values))
    if not is_valid.all():
        position = is_valid.argmin()
        row_number = np.searchsorted(counts.indptr, position, side="right")
        raise InputError(
            f"Row {row_number} has the count {values[position]:g}. Counts must be integers from 0 "
            f"to {_MAX_COUNT:,}: pass raw counts, not weights such as tf-idf."
        )
    return to_canonical_csr(counts, np.int32)


def convert_bow(documents: Sequence[BagOfWords], word_count: int) -> SparseMatrix:
    """Return the documents of a gensim corpus as a float32 matrix."""
    try:
        indptr = np.cumsum([0, *map(len, documents)])
        values = np.fromiter(chain.from_iterable(chain.from_iterable(documents)), np.float64)
        pairs = values.reshape(indptr[-1], 2)
    except (ValueError, TypeError) as error:
        raise InputError("Each document must be a list of (word id, count) pairs.") from error
    return build_count_matrix(pairs, indptr, word_count, "Document")


def build_count_matrix(
    pairs: np.ndarray, indptr: np.ndarray, word_count: int, row_label: str
) -> SparseMatrix:
    """Return a float32 matrix of shape (len(indptr) - 1, word_count), validating the word ids.

    pairs: (nonzero_count, 2), word ids and counts
    row_label: the text before a row's number in an error message
    """
    word_ids, counts = pairs.T
    is_valid = (word_ids >= 0) & (word_ids < word_count)
    if not is_valid.all():
        position = is_valid.argmin()
        row_number = np.searchsorted(indptr, position, side="right")
        raise InputError(
            f"{row_label} {row_number} has word id {word_ids[position]:.0f}, but the vocabulary's "
            f"ids range from 0 to {word_count - 1}. "
            "Pass the vocabulary that the documents were encoded with."
        )
    arrays = (counts.astype(np.float32), word_ids.astype(np.int32), indptr)
    return build_csr(arrays, shape=(len(indptr) - 1, word_count))


def get_dictionary_words(dictionary: Mapping[int, str]) -> list[str]:
    """Return the words of a gensim Dictionary, or any mapping of ids to words, in id order."""
    try:
        return [dictionary[word_id] for word_id in range(len(dictionary))]
    except KeyError as error:
        raise InputError(
            f"The dictionary has no word with id {error}. Call its compactify()."
        ) from error
