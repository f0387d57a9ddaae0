"""Selecting the vocabulary of a corpus, and mapping one vocabulary to another."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import kernel
from ctm_plugin.text.normalization import is_wordlike, normalize_word
from ctm_plugin.text.pipelines import get_stop_words
from ctm_plugin.text.tokens import Tokens
from ctm_plugin.utils import (
    SparseMatrix,
    as_list,
    build_csr,
    check_float,
    check_integer,
    count_column_nonzeros,
    require_gensim,
    sum_columns,
    to_canonical_csr,
)

if TYPE_CHECKING:
    from gensim.corpora import Dictionary

_PASSAGE_TOKENS = 400
_DEFAULT_KEEP_N = 100_000


class Filters(TypedDict, total=False):
    """Vocabulary filters, applied after removing stop words, numbers and punctuation.

    stop_words: additional stop words
    no_below: the minimum number of documents that contain a word
    no_above: the maximum fraction of documents that contain a word
    keep_n: the maximum vocabulary size; the words of highest document frequency are retained

    The default thresholds depend on the size of the collection. They count passages rather than
    documents, because almost every topical word occurs somewhere in a long document.
    """

    stop_words: Iterable[str]
    no_below: int | None
    no_above: float | None
    keep_n: int | None


def check_filters(filters: Filters) -> None:
    """Raise `TypeError` for an unknown key of `filters`, and `InputError` for an invalid value."""
    for name in filters:
        if name not in Filters.__annotations__:
            raise TypeError(f"Unexpected keyword argument {name!r}.")
    if (no_below := filters.get("no_below")) is not None:
        check_integer("no_below", no_below)
    if (keep_n := filters.get("keep_n")) is not None:
        check_integer("keep_n", keep_n)
    if (no_above := filters.get("no_above")) is not None:
        check_float("no_above", no_above, 0, 1)


def build_vocabulary(tokens: Tokens, lang: str, filters: Filters) -> list[str]:
    """Return the words of `tokens` that pass `filters`, sorted."""
    words = _find_candidate_words(tokens, lang, filters)
    word_indices = tokens.get_word_indices({word: index for index, word in enumerate(words)})
    passage_indptr = split_passages(tokens.starts)
    passage_count = len(passage_indptr) - 1
    document_frequencies = _count_frequencies(tokens, word_indices, tokens.starts, len(words))
    passage_frequencies = _count_frequencies(tokens, word_indices, passage_indptr, len(words))

    no_below = filters.get("no_below")
    if no_below is None:
        no_below = _get_default_no_below(passage_count)
        is_selected = passage_frequencies >= no_below
    else:
        is_selected = document_frequencies >= no_below
    no_above = filters.get("no_above")
    if no_above is None:
        no_above = _get_default_no_above(passage_count)
        is_selected &= passage_frequencies <= no_above * passage_count
    else:
        is_selected &= document_frequencies <= no_above * tokens.document_count
    if not is_selected.any():
        raise InputError(
            f"The vocabulary is empty: none of the {len(words):,} words is in at least "
            f"{no_below} documents (no_below) and in at most {no_above:.0%} of them (no_above). "
            "Lower no_below, raise no_above, or add documents."
        )

    order = np.argsort(-document_frequencies[is_selected], kind="stable")
    keep_n = filters.get("keep_n") or _DEFAULT_KEEP_N
    selected_indices = np.flatnonzero(is_selected)[order[:keep_n]]
    return [words[index] for index in np.sort(selected_indices).tolist()]


def _find_candidate_words(tokens: Tokens, lang: str, filters: Filters) -> list[str]:
    extra_stop_words = as_list(filters.get("stop_words") or [])
    stop_words = get_stop_words(lang) | {
        normalize_word(str(word).strip()) for word in extra_stop_words
    }
    words = sorted(form for form in set(tokens.forms) - stop_words if is_wordlike(form))
    if not words:
        raise InputError(
            "The vocabulary is empty: the texts contain only stop words, numbers and punctuation. "
            "Check that --text (text= in Python) names the text column."
        )
    return words


def _get_default_no_below(passage_count: int) -> int:
    if passage_count < 50:
        return 1
    if passage_count < 1_000:
        return 2
    return 3 if passage_count < 5_000 else 5


def _get_default_no_above(passage_count: int) -> float:
    if passage_count < 10:
        return 1.0
    return 0.9 if passage_count < 100 else 0.7


def split_passages(indptr: np.ndarray) -> np.ndarray:
    """Return the indptr of passages that divide each document evenly. Empty documents have none."""
    lengths = np.diff(indptr)
    passage_counts = np.where(lengths > 0, np.maximum(lengths // _PASSAGE_TOKENS, 1), 0)
    rows = np.repeat(np.arange(len(lengths)), passage_counts)
    first_passages = np.cumsum(passage_counts) - passage_counts
    ranks = np.arange(len(rows)) - first_passages[rows]
    return np.append(indptr[rows] + lengths[rows] * ranks // passage_counts[rows], indptr[-1])


def _count_frequencies(
    tokens: Tokens, word_indices: np.ndarray, indptr: np.ndarray, word_count: int
) -> np.ndarray:
    """Return, for each word, the number of token ranges of `indptr` that contain it."""
    # Bin 0 collects the types outside the vocabulary, so that the kernel needs no branch.
    type_bins = word_indices + np.int32(1)
    last_rows = np.full(word_count + 1, -1)
    frequencies = np.zeros(word_count + 1, np.int64)
    _count_containing_rows(tokens.types, type_bins, indptr, last_rows, frequencies)
    return frequencies[1:]


@kernel
def _count_containing_rows(
    types: np.ndarray,
    type_bins: np.ndarray,
    indptr: np.ndarray,
    last_rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the number of rows in which each bin occurs.

    types: (token_count,), indices into `type_bins`
    last_rows, out: (bin_count,); `last_rows` is a workspace, initially -1
    """
    for row in range(len(indptr) - 1):
        for token in range(indptr[row], indptr[row + 1]):
            bin_index = type_bins[types[token]]
            out[bin_index] += last_rows[bin_index] != row
            last_rows[bin_index] = row


def index_words(words: Sequence[str]) -> dict[str, int]:
    """Map each word to its index, and its normalized form too, unless that is another word."""
    normalized = {normalize_word(word): index for index, word in reversed(list(enumerate(words)))}
    return normalized | {word: index for index, word in enumerate(words)}


def match_words(words: Sequence[str], indices_by_word: dict[str, int]) -> np.ndarray:
    """Return each word's index in another vocabulary, or else its normalized form's, or -1."""
    keys = (word if word in indices_by_word else normalize_word(word) for word in words)
    return np.array([indices_by_word.get(key, -1) for key in keys], np.int32)


def remap_counts(
    counts: SparseMatrix, words: Sequence[str], new_words: Sequence[str]
) -> SparseMatrix:
    """Convert `counts` of `words` to counts of `new_words`, dropping the unmatched words."""
    indices = match_words(words, index_words(new_words))[counts.indices]
    csr_arrays = (counts.data * (indices >= 0), np.maximum(indices, 0), counts.indptr.copy())
    return to_canonical_csr(build_csr(csr_arrays, (counts.shape[0], len(new_words))), np.int32)


def make_dictionary(words: Sequence[str], counts: SparseMatrix) -> "Dictionary":
    """Return a gensim Dictionary of `words`, with their frequencies in `counts`."""
    require_gensim()
    from gensim.corpora import Dictionary

    dictionary = Dictionary()
    dictionary.token2id = {word: index for index, word in enumerate(words)}
    dictionary.dfs = dict(enumerate(count_column_nonzeros(counts).tolist()))
    dictionary.cfs = dict(enumerate(sum_columns(counts).astype(int).tolist()))
    dictionary.num_docs = counts.shape[0]
    dictionary.num_nnz = counts.nnz
    dictionary.num_pos = int(counts.data.sum())
    dictionary.id2token = dict(enumerate(words))
    return dictionary
