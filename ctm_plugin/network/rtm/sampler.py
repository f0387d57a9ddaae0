"""The collapsed Gibbs sampler of the relational topic model."""

from collections.abc import Callable

import numpy as np

from ctm_plugin.network.rtm.link_functions import LinkFunction, SigmoidLink
from ctm_plugin.numerics import compute_sampled_dot_products, multiply_sparse_dense, pad_array
from ctm_plugin.storage import compute_digest
from ctm_plugin.topics import Clusters, GibbsSampler
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, ThreadPool, build_csr, with_data

NON_EDGE_METHODS = ("regression", "ignore", "fast", "subsample")

_REFIT_INTERVAL = 10  # Sweeps between estimates of the link function.
_NEGATIVE_SAMPLES = 10  # Per document and sweep.
_MAX_LOG_WEIGHT = 20


class RelationalSampler(GibbsSampler):
    """LDA's sampler, with each document's topic probabilities reweighted by its link terms.

    The log weights are the gradient of the link terms, computed once per sweep. That is exact for
    the edges of the exponential link, given the neighbors, and otherwise a first-order
    approximation. `RTM` describes `non_edges` and `link_weight`.
    """

    def __init__(
        self,
        counts: SparseMatrix,
        graph: SparseMatrix,
        link_function: LinkFunction,
        non_edges: str,
        link_weight: float,
        seed: int,
        threads: ThreadPool,
    ) -> None:
        num_topics = len(link_function.eta)
        clusters = Clusters.from_counts(counts, num_topics, seed, threads)
        super().__init__(counts, num_topics, seed, threads, clusters)
        self._link_function = link_function
        self._graph = graph
        self._non_edges = non_edges
        self._link_weight = link_weight
        self._sweep_count = 0
        self._inverse_lengths = (1 / np.maximum(self.lengths, 1)).astype(np.float32)[:, None]
        non_neighbor_counts = graph.shape[0] - 1 - np.diff(graph.indptr)
        self._non_neighbor_counts = non_neighbor_counts.astype(np.float32)[:, None]
        # A checkpoint is identified by its first sweep, on which the links have no effect yet.
        options = repr((type(link_function).__name__, non_edges, link_weight))
        self._input_digest = np.array(compute_digest(graph.indptr, graph.indices, options.encode()))

    def run_sweep(self) -> None:
        self._sweep_count += 1
        if self._non_edges != "regression":
            self._update_topic_weights()
        super().run_sweep()

    def _update_topic_weights(self) -> None:
        doc_topics = pad_array(self.doc_counts * self._inverse_lengths)
        if self._sweep_count % _REFIT_INTERVAL == 0:
            self._link_function = self._link_function.fit(
                doc_topics[:, : self.num_topics], self._graph, self._random
            )
        eta = pad_array(self._link_function.eta)
        weighted_topics = pad_array(doc_topics * eta)
        gradients = self._compute_gradients(doc_topics, weighted_topics)
        log_weights = self._link_weight * eta * gradients * self._inverse_lengths
        log_weights = np.clip(log_weights, -_MAX_LOG_WEIGHT, _MAX_LOG_WEIGHT)
        self.topic_weights = pad_array(np.exp(log_weights))

    def _compute_gradients(self, doc_topics: np.ndarray, weighted_topics: np.ndarray) -> np.ndarray:
        """Return the link terms' gradient with respect to `weighted_topics`, eta * doc_topics."""
        function = self._link_function
        graph = self._graph
        nu = np.float32(function.nu)

        def sum_over_pairs(
            pairs: SparseMatrix, compute_derivatives: Callable[[np.ndarray], np.ndarray]
        ) -> np.ndarray:
            dots = compute_sampled_dot_products(pairs, weighted_topics, doc_topics, self.threads)
            coefficients = with_data(pairs, pairs.data * compute_derivatives(dots + nu))
            return multiply_sparse_dense(coefficients, doc_topics, self.threads)

        if self._non_edges == "subsample":
            # The sample may include neighbors. Adding their non-edge terms back avoids a search.
            if isinstance(function, SigmoidLink):  # Its two derivatives sum to 1.
                gradients = multiply_sparse_dense(graph, doc_topics, self.threads)
            else:
                gradients = sum_over_pairs(
                    graph, lambda scores: 1 + function.compute_non_edge_derivatives(scores)
                )
            sampled_pairs = self._sample_pairs()
            return gradients - sum_over_pairs(sampled_pairs, function.compute_non_edge_derivatives)

        gradients = sum_over_pairs(graph, function.compute_edge_derivatives)
        if self._non_edges == "fast":
            neighbor_sums = multiply_sparse_dense(graph, doc_topics, self.threads)
            non_neighbor_sums = doc_topics.sum(axis=0) - doc_topics - neighbor_sums
            terms = weighted_topics * non_neighbor_sums / np.maximum(self._non_neighbor_counts, 1)
            mean_scores = terms.sum(axis=1, keepdims=True) + nu
            gradients -= function.compute_non_edge_derivatives(mean_scores) * non_neighbor_sums
        return gradients

    def _sample_pairs(self) -> SparseMatrix:
        """Pair each document with random others, weighted so as to represent all others."""
        document_count = self._graph.shape[0]
        offsets = self._random.integers(1, document_count, (document_count, _NEGATIVE_SAMPLES))
        indices = (np.arange(document_count)[:, None] + offsets).ravel() % document_count
        weights = np.full(len(indices), (document_count - 1) / _NEGATIVE_SAMPLES, np.float32)
        indptr = np.arange(document_count + 1) * _NEGATIVE_SAMPLES
        return build_csr((weights, indices, indptr), shape=self._graph.shape)

    def get_state(self) -> State:
        return super().get_state() | {
            "link_function": self._link_function,
            "sweep_count": self._sweep_count,
            "input_digest": self._input_digest,
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._link_function = state["link_function"]
        self._sweep_count = state["sweep_count"]
        self._input_digest = state["input_digest"]
