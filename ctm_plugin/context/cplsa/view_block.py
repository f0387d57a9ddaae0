"""The M-step of the views, which are the contexts' own versions of the topics."""

from typing import Any

import numpy as np

from ctm_plugin.context.em.blocks import TopicBlock
from ctm_plugin.numerics import (
    LANES,
    allocate_padded,
    inlined,
    kernel,
    load,
    pad_array,
    reduce_add,
    splat,
    split_by_work,
    split_exponent,
    store,
)
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, ThreadPool


@inlined
def _compute_log(vector: Any) -> Any:
    """Return each lane's logarithm, to about 1e-6, by the series of artanh."""
    mantissa, exponent = split_exponent(vector)
    z = (mantissa - splat(2**0.5)) / (mantissa + splat(2**0.5))
    series = splat(2) + z * z * (splat(2 / 3) + z * z * (splat(2 / 5) + z * z * splat(2 / 7)))
    return z * series + (exponent + splat(0.5)) * splat(np.log(2))


@kernel
def _update_views(
    start: int,
    stop: int,
    indptr: np.ndarray,
    word_indices: np.ndarray,
    counts: np.ndarray,
    prior_topics: np.ndarray,
    prior_strength: np.float32,
    out: np.ndarray,
) -> float:
    """Set the rows of views start to stop to phi = (n + mu phi0) / (n_k + mu).

    Returns their log prior, the sum of mu phi0 log(phi / phi0). A word with no row has n = 0, so
    the sum needs only one term per row and one per topic.

    indptr, word_indices: the CSR structure of `view_words`
    counts, out: (view_words.nnz, padded_width), n and phi
    prior_topics: (word_count, padded_width), phi0; prior_strength is mu
    """
    padded_width = out.shape[1]
    log_prior = 0.0
    scale = np.empty(padded_width, np.float32)
    for view in range(start, stop):
        scale[:] = 0
        for row in range(indptr[view], indptr[view + 1]):
            for k in range(0, padded_width, LANES):
                store(scale, k, load(scale, k) + load(counts, (row, k)))
        for k in range(padded_width):
            log_prior -= prior_strength * np.log1p(np.float64(scale[k]) / prior_strength)
            scale[k] = 1 / (scale[k] + prior_strength)
        for row in range(indptr[view], indptr[view + 1]):
            row_terms = splat(0)
            for k in range(0, padded_width, LANES):
                prior_mean = load(prior_topics, (word_indices[row], k))
                prior = splat(prior_strength) * prior_mean + splat(1e-25)
                posterior = load(counts, (row, k)) + prior
                store(out, (row, k), posterior * load(scale, k))
                row_terms += prior * _compute_log(posterior / prior)
            log_prior += reduce_add(row_terms)
    return log_prior


class ViewBlock:
    """The global topics, followed by one row for each nonzero of `view_words`.

    Each view's topic k has a prior of `prior_strength` pseudo-counts, distributed as topic k of
    `prior_topics`. That aligns the topics across views, and gives a probability to the words for
    which a view has no row.
    """

    def __init__(
        self,
        global_topics: TopicBlock,
        view_words: SparseMatrix,
        prior_topics: np.ndarray,
        prior_strength: float,
        threads: ThreadPool,
    ) -> None:
        self.global_topics = global_topics
        self._view_words = view_words
        self._threads = threads
        self._prior_topics = pad_array(prior_topics)
        self._prior_strength = np.float32(prior_strength)
        self._view_log_prior = 0.0
        self.values = pad_array(
            np.vstack([global_topics.values, self._prior_topics[view_words.indices]])
        )
        self.view_counts = allocate_padded(view_words.nnz, prior_topics.shape[1])

    def update(self, expected_counts: np.ndarray) -> None:
        word_count = len(self._prior_topics)
        self.global_topics.update(expected_counts[:word_count])
        self.values[:word_count] = self.global_topics.values
        self.view_counts = expected_counts[word_count:]
        log_priors = self._threads.map_ranges(
            _update_views,
            split_by_work(self._view_words, expected_counts.shape[1], 8),
            self._view_words.indptr,
            self._view_words.indices,
            self.view_counts,
            self._prior_topics,
            self._prior_strength,
            self.values[word_count:],
        )
        self._view_log_prior = sum(log_priors)

    def compute_log_prior(self) -> float:
        return self.global_topics.compute_log_prior() + self._view_log_prior

    def get_state(self) -> State:
        return {
            "global_topics": self.global_topics,
            "values": self.values,
            "view_counts": self.view_counts,
            "view_log_prior": self._view_log_prior,
        }

    def set_state(self, state: State) -> None:
        self.global_topics = state["global_topics"]
        self.values = state["values"]
        self.view_counts = state["view_counts"]
        self._view_log_prior = state["view_log_prior"]
