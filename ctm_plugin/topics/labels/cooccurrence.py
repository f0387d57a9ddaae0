"""Co-occurrence statistics of a corpus's phrases, its words and a model's topics."""

from dataclasses import replace

import numpy as np

from ctm_plugin.numerics import allocate_padded, select_top_k
from ctm_plugin.text import Tokens
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.labels.phrases import Phrases
from ctm_plugin.topics.topics import Topics
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    build_csr,
    gather_rows,
    sum_columns,
    sum_rows,
    to_canonical_csr,
)

_MAX_CONTEXT_PASSAGES = 100
_MAX_BLOCK_VALUES = 4_000_000
# The terms of a phrase's log prior.
_SUPPORT_WEIGHT = 0.65
_QUALITY_WEIGHT = 0.6
_SINGLE_WORD_PENALTY = 0.9


def split_rows(row_count: int, row_width: int) -> list[slice]:
    """Return consecutive slices of rows, each with at most _MAX_BLOCK_VALUES values or one row."""
    step = max(_MAX_BLOCK_VALUES // row_width, 1)
    return [slice(start, start + step) for start in range(0, row_count, step)]


class CooccurrenceStatistics:
    """Statistics of `phrases` in `passages`, over the words that the passages share with `topics`.

    background: (shared_word_count,), each word's probability in the passages
    word_topics: (shared_word_count, num_topics), the renormalized topics
    padded_word_topics: (shared_word_count, padded_width), of which `word_topics` is a view
    """

    def __init__(
        self, topics: Topics, passages: Tokens, phrases: Phrases, threads: ThreadPool
    ) -> None:
        counts = _count_vocabulary_words(topics, passages)
        self._phrases = phrases
        self._passage_topics = infer_proportions(topics, counts, threads.workers)

        word_totals = sum_columns(counts)
        shared_words = np.flatnonzero(word_totals)
        self.background = word_totals[shared_words] / word_totals.sum()
        self.padded_word_topics = allocate_padded(len(shared_words), topics.num_topics)
        self.word_topics = self.padded_word_topics[:, : topics.num_topics]
        for block in split_rows(len(shared_words), topics.num_topics):
            self.word_topics[block] = topics.word_topics[shared_words[block]]
        self.word_topics /= self.word_topics.sum(axis=0) + 1e-30

        self._passage_words = to_canonical_csr(counts[:, shared_words], np.float32)
        self._phrase_passages = _count_phrase_occurrences(passages, phrases)
        # Counted in isolation, since in context a phrase may be part of a vocabulary phrase.
        phrase_words = _count_vocabulary_words(topics, _extract_phrase_tokens(passages, phrases))
        self._phrase_words = to_canonical_csr(phrase_words[:, shared_words], np.float32)

    def select_shortlists(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (topics, length) phrase indices by descending prior, or -1, and those priors."""
        num_topics = self.word_topics.shape[1]
        shortlists = np.empty((num_topics, 0), np.int64)
        priors = np.empty((num_topics, 0), np.float32)
        for block in split_rows(len(self._phrases), num_topics):
            indices, block_priors = select_top_k(self._compute_priors(block).T, length)
            # Earlier blocks come first, so that ties go to the earlier phrase.
            candidates = np.hstack([shortlists, indices + block.start])
            ranks, priors = select_top_k(np.hstack([priors, block_priors]), length)
            shortlists = np.where(ranks >= 0, np.take_along_axis(candidates, ranks, 1), -1)
        return shortlists, priors

    def get_phrase_words(
        self, phrase_indices: slice | np.ndarray
    ) -> tuple[SparseMatrix, np.ndarray]:
        """Return the phrases' counts of only the words that they use, and those words' indices."""
        counts = self._phrase_words[phrase_indices]
        word_indices, columns = np.unique(counts.indices, return_inverse=True)
        shape = (counts.shape[0], len(word_indices))
        return build_csr((counts.data, columns, counts.indptr), shape), word_indices

    def count_context_words(
        self, phrase_indices: np.ndarray, word_indices: np.ndarray | None = None
    ) -> SparseMatrix:
        """Return the (phrases, words) counts in an evenly spaced sample of each phrase's passages.

        word_indices: the words to count; by default, all
        """
        sample = self._phrase_passages[phrase_indices]
        passage_counts = np.diff(sample.indptr)
        ranks = np.arange(sample.nnz) - np.repeat(sample.indptr[:-1], passage_counts)
        strides = -(-passage_counts // _MAX_CONTEXT_PASSAGES)
        sample.data[:] = ranks % np.repeat(strides, passage_counts) == 0
        sample.eliminate_zeros()
        if word_indices is None:
            return sample @ self._passage_words
        return sample @ self._passage_words[:, word_indices]

    def _compute_priors(self, block: slice) -> np.ndarray:
        """Return the (phrases, topics) log priors, from each phrase's form and its support.

        A phrase's support is the expected number of its passages that belong to the topic.
        Relevance alone would favor rare phrases that occur only in a topic's purest passages.
        """
        phrase_words, word_indices = self.get_phrase_words(block)
        word_counts = sum_rows(phrase_words).astype(np.float32)
        log_likelihoods = phrase_words @ np.log(self.word_topics[word_indices] + np.float32(1e-12))
        word_likelihoods = np.exp(log_likelihoods / np.maximum(word_counts, 1)[:, None])
        occurrences = self._phrase_passages[block]
        proportions = (occurrences @ self._passage_topics) * word_likelihoods
        proportions /= proportions.sum(axis=1, keepdims=True)
        support = proportions * np.diff(occurrences.indptr).astype(np.float32)[:, None]

        is_single_word = self._phrases.lengths[block] == 1
        log_quality = np.log(self._phrases.quality[block])
        form_scores = _QUALITY_WEIGHT * log_quality - _SINGLE_WORD_PENALTY * is_single_word
        priors = _SUPPORT_WEIGHT * np.log(support + 1e-9) + form_scores[:, None].astype(np.float32)
        return np.where((support >= 1) & (word_counts > 0)[:, None], priors, -np.inf)


def _count_vocabulary_words(topics: Topics, tokens: Tokens) -> SparseMatrix:
    """Return the (documents, words) counts of `tokens` over the vocabulary of `topics`."""
    tokens = topics.vectorizer.mark_phrases(tokens)
    word_indices = tokens.get_word_indices(topics.vectorizer.word_indices)
    return tokens.count_words(word_indices, len(topics.words))


def _count_phrase_occurrences(passages: Tokens, phrases: Phrases) -> SparseMatrix:
    """Return the (phrases, passages) occurrence counts."""
    passage_indices = np.searchsorted(passages.starts, phrases.starts, side="right") - 1
    shape = (len(phrases), len(passages.starts) - 1)
    counts = build_csr((np.ones(len(passage_indices)), passage_indices, phrases.indptr), shape)
    return to_canonical_csr(counts, np.float32)


def _extract_phrase_tokens(passages: Tokens, phrases: Phrases) -> Tokens:
    """Return one document for each phrase: the tokens of its first occurrence."""
    first_occurrences = phrases.indptr[:-1]
    ranges = np.column_stack([phrases.starts[first_occurrences], phrases.stops[first_occurrences]])
    # Read as an index pointer, the flattened ranges have each phrase in an even row.
    starts, positions = gather_rows(ranges.ravel(), np.arange(0, ranges.size, 2))
    return replace(passages, types=passages.types[positions], starts=starts)
