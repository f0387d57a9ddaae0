"""The joint fit's EM step, in which the reads also affect the topics and their proportions."""

import numpy as np

from ctm_plugin.numerics import (
    compute_sampled_dot_products,
    maximize_on_simplex,
    multiply_sparse_dense,
    pad_array,
)
from ctm_plugin.recommend.ctr.factors import Factors
from ctm_plugin.topics import Topics
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, ThreadPool, split_evenly, with_data


class JointTopics:
    """The proportions theta and the topics phi under EM, with LDA's priors as pseudo-counts."""

    def __init__(
        self, topics: Topics, counts: SparseMatrix, doc_topics: np.ndarray, threads: ThreadPool
    ) -> None:
        self._initial_topics = topics
        self._num_topics = topics.num_topics
        self._counts = counts
        self._threads = threads
        self._theta = pad_array(doc_topics)
        self._phi = pad_array(topics.word_topics)
        self._topic_sizes = topics.sizes
        self._word_probabilities = self._compute_word_probabilities()

    @property
    def doc_topics(self) -> np.ndarray:
        """A copy of theta, (document_count, num_topics)."""
        return self._theta[:, : self._num_topics].copy()

    @property
    def topics(self) -> Topics:
        """The initial topics with a copy of phi."""
        word_topics = self._phi[:, : self._num_topics].copy()
        return self._initial_topics.with_changes(word_topics=word_topics, sizes=self._topic_sizes)

    def _compute_word_probabilities(self) -> np.ndarray:
        """Return (counts.nnz,): the probability of each word in its document."""
        return compute_sampled_dot_products(self._counts, self._theta, self._phi, self._threads)

    def run_em_step(self, factors: Factors) -> None:
        """Update theta, with a penalty on its distance to the item vectors, and then phi.

        The active rows of theta are also written to `factors.prior_means`.
        """
        num_topics = self._num_topics
        alpha = self._initial_topics.alpha
        eta = self._initial_topics.eta
        doc_counts, word_counts = self._compute_expected_counts()
        doc_counts = doc_counts + alpha.astype(np.float32)
        self._threads.map_ranges(
            maximize_on_simplex,
            split_evenly(len(factors.active_rows), 500),
            doc_counts[factors.active_rows],
            factors.penalties.lambda_v,
            factors.active_vectors,
            factors.prior_means,
        )
        self._theta[:, :num_topics] = doc_counts / doc_counts.sum(axis=1, keepdims=True)
        self._theta[factors.active_rows] = factors.prior_means
        self._topic_sizes = word_counts.sum(axis=0, dtype=np.float64)
        smoothed_sizes = self._topic_sizes + len(word_counts) * eta
        self._phi[:, :num_topics] = (word_counts + eta) / smoothed_sizes
        self._word_probabilities = self._compute_word_probabilities()

    def _compute_expected_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (document_count, num_topics) and (word_count, num_topics) token counts."""
        counts = self._counts
        ratios = with_data(counts, counts.data.astype(np.float32) / self._word_probabilities)
        doc_counts = self._theta * multiply_sparse_dense(ratios, self._phi, self._threads)
        word_counts = self._phi * multiply_sparse_dense(
            ratios.T.tocsr(), self._theta, self._threads
        )
        return doc_counts[:, : self._num_topics], word_counts[:, : self._num_topics]

    def compute_objective(self) -> float:
        """Return the log likelihood of the words plus the log priors, up to a constant."""
        log_likelihood = (self._counts.data * np.log(self._word_probabilities)).sum(
            dtype=np.float64
        )
        log_theta_sums = np.log(self._theta[:, : self._num_topics]).sum(axis=0, dtype=np.float64)
        log_phi_sum = np.log(self._phi[:, : self._num_topics]).sum(dtype=np.float64)
        theta_log_prior = (self._initial_topics.alpha * log_theta_sums).sum()
        phi_log_prior = self._initial_topics.eta * log_phi_sum
        return float(log_likelihood + theta_log_prior + phi_log_prior)

    def get_state(self) -> State:
        return {
            "theta": self._theta,
            "phi": self._phi,
            "topic_sizes": self._topic_sizes,
            "word_probabilities": self._word_probabilities,
        }

    def set_state(self, state: State) -> None:
        self._theta = state["theta"]
        self._phi = state["phi"]
        self._topic_sizes = state["topic_sizes"]
        self._word_probabilities = state["word_probabilities"]
