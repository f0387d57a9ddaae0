"""The relevance of a phrase to a topic (Mei, Shen and Zhai, 2007).

word_topics: (word_count, num_topics), phi
background: (word_count,), each word's probability p(w) in the corpus
contexts: (phrase_count, word_count), the word counts of the passages that contain each phrase
"""

import numpy as np

from ctm_plugin.numerics import LANES, multiply_sparse_dense, pad_array
from ctm_plugin.utils import SparseMatrix, ThreadPool, sum_rows, with_data

_PSEUDOCOUNT = 1000  # Tokens of the background distribution that smooth each context.


def compute_zero_order_scores(
    phrase_words: SparseMatrix, word_topics: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """Return the (phrases, topics) sums of log(phi_kw / p(w)) over each phrase's own words."""
    return phrase_words @ np.log((word_topics + 1e-12) / background[:, None])


def compute_first_order_scores(
    contexts: SparseMatrix, word_topics: np.ndarray, background: np.ndarray, threads: ThreadPool
) -> np.ndarray:
    """Return the (phrases, topics) expectations under each topic of PMI(word, phrase).

    `word_topics` is not copied if it is already padded for the kernels.
    """
    # The PMI is a sparse term, which is zero outside the context, plus a constant for each phrase.
    sparse_terms = np.log1p(contexts.data / (_PSEUDOCOUNT * background[contexts.indices]))
    constant_terms = np.log(_PSEUDOCOUNT / (sum_rows(contexts) + _PSEUDOCOUNT))
    is_padded = word_topics.shape[1] % LANES == 0 and word_topics.dtype == np.float32
    padded_word_topics = np.ascontiguousarray(word_topics) if is_padded else pad_array(word_topics)
    expectations = multiply_sparse_dense(
        with_data(contexts, sparse_terms.astype(np.float32)), padded_word_topics, threads
    )
    return expectations[:, : word_topics.shape[1]] + constant_terms[:, None]


def apply_discrimination(scores: np.ndarray, weight: float) -> np.ndarray:
    """Subtract from each (phrases, topics) score `weight` times the mean over the other topics."""
    other_topic_count = max(scores.shape[1] - 1, 1)
    other_topic_means = (scores.sum(axis=1, keepdims=True) - scores) / other_topic_count
    return scores - weight * other_topic_means


def compute_divergences(contexts: SparseMatrix, background: np.ndarray) -> np.ndarray:
    """Return the (phrases, phrases) matrix of KL(row's context || column's context), smoothed."""
    probabilities = contexts.toarray() + _PSEUDOCOUNT * background.astype(np.float32)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    expected_logs = probabilities @ np.log(probabilities).T
    return np.diag(expected_logs)[:, None] - expected_logs
