"""Authorship attribution: the posterior over authors, given a text."""

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from ctm_plugin.numerics import multiply_sparse_dense, pad_array
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    drop_empty_columns,
    open_blas_pool,
    split_evenly,
    sum_rows,
    to_canonical_csr,
)

_MAX_EFFECTIVE_TOKENS = 12  # A text's tokens are correlated, so its likelihood is tempered.
_VALUES_PER_BATCH = 2_000_000


def compute_author_log_posteriors(
    counts: SparseMatrix,
    word_topics: np.ndarray,
    author_topics: np.ndarray,
    document_counts: np.ndarray,
    workers: int | None,
) -> np.ndarray:
    """Return log p(author | text), of shape (text_count, author_count).

    counts: (text_count, word_count)
    word_topics: (word_count, num_topics)
    author_topics: (author_count, num_topics)
    document_counts: (author_count,), to which the prior is proportional
    """
    word_indices, counts = drop_empty_columns(counts)
    word_topics = word_topics[word_indices]
    token_weights = np.minimum(_MAX_EFFECTIVE_TOKENS / np.maximum(sum_rows(counts), 1), 1)
    weighted_counts = to_canonical_csr(sparse.diags_array(token_weights) @ counts, np.float32)
    log_priors = np.log(document_counts, dtype=np.float32)
    text_count = counts.shape[0]
    author_count = len(log_priors)
    scores = np.empty((text_count, author_count), np.float32)

    def score_authors(start: int, stop: int) -> None:
        log_probabilities = pad_array(np.log(word_topics @ author_topics[start:stop].T))
        log_likelihoods = multiply_sparse_dense(weighted_counts, log_probabilities, ThreadPool(1))
        scores[:, start:stop] = log_priors[start:stop] + log_likelihoods[:, : stop - start]

    def normalize_texts(start: int, stop: int) -> None:
        scores[start:stop] = log_softmax(scores[start:stop], axis=1)

    authors_per_batch = _VALUES_PER_BATCH // max(*counts.shape, 1)
    texts_per_batch = _VALUES_PER_BATCH // author_count
    with open_blas_pool(workers) as threads:
        threads.map_ranges(score_authors, split_evenly(author_count, authors_per_batch))
        threads.map_ranges(normalize_texts, split_evenly(text_count, texts_per_batch))
    return scores
