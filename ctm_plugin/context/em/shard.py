"""The part of EM that is local to a range of documents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ctm_plugin.context.em.blocks import MixedProportionBlock, ProportionBlock
from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.context.em.normalization import normalize_rows
from ctm_plugin.numerics import allocate_padded
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, ThreadPool, build_csr, drop_empty_columns

type ProportionInitializer = Callable[[SparseMatrix, int], np.ndarray]
"""Given counts and a number of threads, returns the documents' initial topic proportions."""


class ShardStatistics(NamedTuple):
    """One shard's contribution to the objective and to the M-steps of the global parameters."""

    objective: float
    expected_counts: np.ndarray
    shared_gradients: np.ndarray


class EMShard:
    """A range of documents, with their own topic proportions."""

    def __init__(
        self,
        counts: SparseMatrix,
        background_mass: np.ndarray,
        initialize_proportions: ProportionInitializer | None,
        alpha: float,
        threads: ThreadPool,
    ) -> None:
        self._counts = counts
        self._background_mass = background_mass
        self._threads = threads
        self._mixture = Mixture(counts, background_mass, None, threads)
        own = None
        if initialize_proportions is not None:
            own = ProportionBlock(initialize_proportions(counts, threads.workers), alpha)
        empty_weights = build_csr((counts.shape[0], 0), dtype=np.float32)
        self._proportions = MixedProportionBlock(own, empty_weights, allocate_padded(0, 0))

    def set_view_weights(self, view_weights: SparseMatrix) -> SparseMatrix:
        """Use `view_weights` from now on, and return this shard's `Mixture.view_words`."""
        self._mixture = Mixture(self._counts, self._background_mass, view_weights, self._threads)
        return self._mixture.view_words

    def set_shared_weights(self, weights: SparseMatrix) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the shared rows in use, and for each the weighted sum of own proportions."""
        shared_rows, weights = drop_empty_columns(weights)
        own = self._proportions.own
        self._proportions = MixedProportionBlock(own, weights, self._proportions.shared)
        return shared_rows, None if own is None else weights.T @ own.values

    def run_iteration(self, word_topics: np.ndarray, shared: np.ndarray) -> ShardStatistics:
        """Run the E-step, and the M-step of the documents' own proportions."""
        self._proportions.shared = shared
        doc_topics = self._proportions.values
        gradients = self._mixture.run_e_step(word_topics, doc_topics)
        statistics = ShardStatistics(
            self._compute_objective(),
            self._mixture.compute_expected_counts(word_topics, doc_topics),
            self._proportions.weights.T @ gradients,
        )
        self._proportions.update(gradients)
        return statistics

    def _compute_objective(self) -> float:
        """Return the log likelihood plus the log prior, which two threads compute concurrently."""
        terms = (self._mixture.compute_log_likelihood, self._proportions.compute_log_prior)
        bounds = range(len(terms) + 1)
        return sum(self._threads.map_ranges(lambda index, _: terms[index](), bounds))

    def write_doc_topics(self, shared: np.ndarray, out: np.ndarray) -> None:
        """Write the documents' proportions, normalized over the first `out.shape[1]` topics."""
        self._proportions.shared = shared
        out[:] = self._proportions.values[:, : out.shape[1]]
        normalize_rows(out)

    def get_state(self) -> State:
        return {"proportions": self._proportions}

    def set_state(self, state: State) -> None:
        self._proportions = state["proportions"]
