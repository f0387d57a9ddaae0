"""Parameter blocks, each with its own M-step."""

from typing import Protocol

import numpy as np

from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.context.em.normalization import normalize_columns, normalize_rows
from ctm_plugin.numerics import pad_array
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, sum_rows

MIN_PSEUDO_COUNT = np.float32(1e-16)  # Prevents denormal products, which are slow.
_FOLD_IN_ITERATIONS = 40


class ParameterBlock(Protocol):
    """Parameters that one M-step updates together."""

    @property
    def values(self) -> np.ndarray:
        """The padded matrix that the E-step reads."""

    def update(self, statistics: np.ndarray, /) -> None:
        """Run the M-step, given the E-step's statistics, which it may overwrite."""

    def compute_log_prior(self) -> float:
        """Return this block's term of the objective."""


def _compute_dirichlet_log_prior(pseudo_counts: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the sum of pseudo_counts * log(probabilities)."""
    logs = np.log(probabilities + np.float32(1e-37))
    row_sums = np.einsum("ij,ij->i", logs, np.broadcast_to(pseudo_counts, logs.shape))
    return float(row_sums.sum(dtype=np.float64))


class TopicBlock:
    """The global topics, with (word_count, num_topics) pseudo-counts for smoothing and seeds."""

    def __init__(self, word_topics: np.ndarray, pseudo_counts: np.ndarray) -> None:
        self.values = pad_array(word_topics)
        self._pseudo_counts = pad_array(pseudo_counts)
        self.expected_counts = pad_array(word_topics)

    def update(self, expected_counts: np.ndarray) -> None:
        self.expected_counts = expected_counts
        np.add(expected_counts, self._pseudo_counts, out=self.values)
        normalize_columns(self.values)

    def compute_log_prior(self) -> float:
        return _compute_dirichlet_log_prior(self._pseudo_counts, self.values)

    def get_state(self) -> State:
        return {"values": self.values, "expected_counts": self.expected_counts}

    def set_state(self, state: State) -> None:
        self.values = state["values"]
        self.expected_counts = state["expected_counts"]


class ProportionBlock:
    """Rows of topic proportions, with `alpha` pseudo-counts per topic."""

    def __init__(self, proportions: np.ndarray, alpha: float) -> None:
        self.values = pad_array(proportions)
        self._alpha = pad_array(np.full(proportions.shape[1], alpha + MIN_PSEUDO_COUNT))

    def update(self, gradients: np.ndarray) -> None:
        gradients *= self.values
        gradients += self._alpha
        self.values = normalize_rows(gradients)

    def compute_log_prior(self) -> float:
        return _compute_dirichlet_log_prior(self._alpha, self.values)

    def get_state(self) -> State:
        return {"values": self.values}

    def set_state(self, state: State) -> None:
        self.values = state["values"]


class MixedProportionBlock:
    """Each document's own proportions, mixed with proportions that several documents share.

    values[d] = (1 - sum_c weights[d, c]) own[d] + sum_c weights[d, c] shared[c]

    Only `own` is learned here. It is None if the documents have only shared proportions.
    """

    def __init__(
        self, own: ProportionBlock | None, weights: SparseMatrix, shared: np.ndarray
    ) -> None:
        self.own = own
        self.weights = weights
        self.shared = shared
        self._own_weights = np.maximum(1 - sum_rows(weights), 0).astype(np.float32)[:, None]

    @property
    def values(self) -> np.ndarray:
        if self.own is not None and not self.weights.nnz:
            return self.own.values
        proportions = pad_array(self.weights @ self.shared)
        if self.own is not None:
            proportions += self._own_weights * self.own.values
        return proportions

    def update(self, gradients: np.ndarray) -> None:
        if self.own is not None:
            self.own.update(gradients * self._own_weights if self.weights.nnz else gradients)

    def compute_log_prior(self) -> float:
        return 0.0 if self.own is None else self.own.compute_log_prior()

    def get_state(self) -> State:
        return {"own": self.own}

    def set_state(self, state: State) -> None:
        self.own = state["own"]


def make_uniform_proportions(row_count: int, num_topics: int) -> np.ndarray:
    """Return the (row_count, num_topics) proportions from which fold-in starts."""
    return np.full((row_count, num_topics), 1 / num_topics)


def fold_in_documents(
    mixture: Mixture, word_topics: np.ndarray, proportions: ParameterBlock
) -> np.ndarray:
    """Fit `proportions` with the padded `word_topics` fixed, and return the final gradients."""
    for _ in range(_FOLD_IN_ITERATIONS):
        proportions.update(mixture.run_e_step(word_topics, proportions.values))
    return mixture.run_e_step(word_topics, proportions.values)
