"""Variational inference for collaborative topic Poisson factorization (Gopalan et al., 2014)."""

from typing import NamedTuple

import numpy as np

from ctm_plugin.numerics import (
    allocate_padded,
    compute_sampled_dot_products,
    multiply_sparse_dense,
    pad_array,
    split_by_work,
)
from ctm_plugin.topics import compute_geometric_means, run_variational_step
from ctm_plugin.training import State
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    count_column_nonzeros,
    count_row_nonzeros,
    split_evenly,
    sum_rows,
    to_canonical_csr,
    with_data,
)

PRIOR_SHAPE = 0.3
PRIOR_RATE = 0.3
NORMALIZED_LENGTH = 100  # tokens in every document, or long documents would outscore short ones
_FOLD_IN_ITERATIONS = 30
_FOLD_IN_TOLERANCE = 1e-3
_MIN_NORMALIZER = np.float32(1e-30)


def normalize_lengths(counts: SparseMatrix) -> SparseMatrix:
    """Return float32 counts whose non-empty rows sum to `NORMALIZED_LENGTH`."""
    row_scales = NORMALIZED_LENGTH / np.maximum(sum_rows(counts), 1)
    scaled_counts = counts.data * np.repeat(row_scales, count_row_nonzeros(counts))
    return with_data(counts, scaled_counts.astype(np.float32))


class GammaFactors(NamedTuple):
    """A matrix of independent Gamma distributions.

    shapes: padded (row_count, num_topics)
    rates: (num_topics,), shared by all rows
    """

    shapes: np.ndarray
    rates: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """(row_count, num_topics): E[x]."""
        return self.shapes[:, : len(self.rates)] / self.rates.astype(np.float32)

    @property
    def column_sums(self) -> np.ndarray:
        """(num_topics,): the sum of `means` over the rows."""
        shape_sums = np.ones(len(self.shapes), np.float32) @ self.shapes
        return shape_sums[: len(self.rates)] / self.rates

    def compute_geometric_means(self, threads: ThreadPool) -> np.ndarray:
        """Return exp E[log x], padded (row_count, num_topics)."""
        out = allocate_padded(*self.shapes.shape)
        bounds = split_evenly(len(out), 4096)
        scales = pad_array(1 / self.rates)
        threads.map_ranges(compute_geometric_means, bounds, self.shapes, scales, out)
        return out


def fold_in_rows(
    counts: SparseMatrix, column_weights: np.ndarray, rates: np.ndarray, threads: ThreadPool
) -> GammaFactors:
    """Infer the factors of new rows of Poisson `counts`, with those of the columns fixed.

    column_weights: (column_count, num_topics), the geometric means of the columns' factors
    rates: (num_topics,), the prior rate plus the sum of the means of all columns' factors
    """
    row_count = counts.shape[0]
    num_topics = len(rates)
    shapes = pad_array(np.ones((row_count, num_topics)))
    row_weights = allocate_padded(row_count, num_topics)
    threads.map_ranges(
        run_variational_step,
        split_by_work(counts, num_topics + 16, 20),
        counts.indptr,
        counts.indices,
        counts.data,
        pad_array(column_weights[:, :num_topics] / rates),
        pad_array(np.full(num_topics, PRIOR_SHAPE)),
        pad_array(np.ones(num_topics)),
        np.full(len(column_weights), _MIN_NORMALIZER),
        _FOLD_IN_ITERATIONS,
        _FOLD_IN_TOLERANCE,
        shapes,
        row_weights,
        np.empty(counts.nnz, np.float32),
    )
    return GammaFactors(shapes, rates)


def fold_in_offsets(
    item_likes: SparseMatrix,
    text_weights: np.ndarray,
    user_weights: np.ndarray,
    rates: np.ndarray,
    threads: ThreadPool,
) -> GammaFactors:
    """Infer some documents' offsets epsilon, with theta and eta fixed.

    item_likes: (item_count, user_count)
    text_weights: padded (item_count, num_topics), the geometric means of theta
    user_weights: padded (user_count, num_topics), the geometric means of eta
    rates: (num_topics,), the prior rate plus the sum of the means of eta
    """
    epsilon = GammaFactors(pad_array(np.ones((len(text_weights), len(rates)))), rates)
    for _ in range(_FOLD_IN_ITERATIONS):
        offset_weights = epsilon.compute_geometric_means(threads)
        normalizers = compute_sampled_dot_products(
            item_likes, text_weights + offset_weights, user_weights, threads
        )
        ratios = with_data(item_likes, 1 / (normalizers + _MIN_NORMALIZER))
        expected_counts = offset_weights * multiply_sparse_dense(ratios, user_weights, threads)
        epsilon = GammaFactors(PRIOR_SHAPE + expected_counts, rates)
    return epsilon


class _PoissonCounts:
    """Observed counts c, each Poisson in the dot product of its row's and its column's factors."""

    def __init__(self, counts: SparseMatrix, threads: ThreadPool) -> None:
        self._counts = counts
        self._threads = threads
        self._transposed_positions = with_data(counts, np.arange(counts.nnz)).T.tocsr()

    def compute_statistics(
        self, row_weights: np.ndarray, column_weights: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the sum of c log Z, and its gradients by `row_weights` and by `column_weights`.

        Z is the dot product of the weights, which are padded geometric means.
        """
        counts = self._counts
        threads = self._threads
        normalizers = compute_sampled_dot_products(counts, row_weights, column_weights, threads)
        normalizers += _MIN_NORMALIZER
        ratios = counts.data / normalizers
        row_gradients = multiply_sparse_dense(with_data(counts, ratios), column_weights, threads)
        positions = self._transposed_positions
        transposed_ratios = with_data(positions, ratios[positions.data])
        column_gradients = multiply_sparse_dense(transposed_ratios, row_weights, threads)
        log_term = float((counts.data * np.log(normalizers)).sum(dtype=np.float64))
        return log_term, row_gradients, column_gradients


class Posterior:
    """The variational factors, named as in the paper.

    An active document is one with a like. The others stay out of every sum over likes, so their
    theta has its own rates, and they have no epsilon.

    beta: the topics, one row for each word
    eta: the preferences, one row for each user
    active_theta, inactive_theta: the topic intensities of the documents
    epsilon: the offsets of the active documents
    """

    def __init__(
        self,
        counts: SparseMatrix,
        likes: SparseMatrix,
        doc_topics: np.ndarray,
        word_topics: np.ndarray,
        threads: ThreadPool,
    ) -> None:
        is_active = count_column_nonzeros(likes) > 0
        active_rows = np.flatnonzero(is_active)
        active_count = len(active_rows)
        active_likes = to_canonical_csr(likes[:, active_rows], np.float32)
        self._threads = threads
        self._order = np.argsort(~is_active, kind="stable")  # the active documents first
        self._word_counts = _PoissonCounts(
            to_canonical_csr(normalize_lengths(counts)[self._order], np.float32), threads
        )
        self._likes = _PoissonCounts(active_likes, threads)

        token_counts = NORMALIZED_LENGTH * doc_topics[self._order]
        self.beta = GammaFactors(
            pad_array(PRIOR_SHAPE + word_topics * token_counts.sum(axis=0)),
            PRIOR_RATE + token_counts.sum(axis=0, dtype=np.float64) / NORMALIZED_LENGTH,
        )
        theta_shapes = pad_array(PRIOR_SHAPE + token_counts)
        text_rates = PRIOR_RATE + self.beta.column_sums
        self.active_theta = GammaFactors(theta_shapes[:active_count], text_rates)
        self.inactive_theta = GammaFactors(theta_shapes[active_count:], text_rates)
        self.eta = GammaFactors(
            pad_array(PRIOR_SHAPE + active_likes @ doc_topics[active_rows]),
            PRIOR_RATE + self.active_theta.column_sums,
        )
        self.epsilon = GammaFactors(
            pad_array(np.full((active_count, doc_topics.shape[1]), PRIOR_SHAPE)),
            PRIOR_RATE + self.eta.column_sums + self.beta.column_sums,
        )

    def run_iteration(self) -> float:
        """Update every factor, and return the expected log likelihood before the update."""
        active_count = len(self.epsilon.shapes)
        theta_weights = self._compute_theta_weights()
        beta_weights = self.beta.compute_geometric_means(self._threads)
        eta_weights = self.eta.compute_geometric_means(self._threads)
        epsilon_weights = self.epsilon.compute_geometric_means(self._threads)
        item_weights = theta_weights[:active_count] + epsilon_weights
        word_term, theta_gradients, beta_gradients = self._word_counts.compute_statistics(
            theta_weights, beta_weights
        )
        like_term, eta_gradients, epsilon_gradients = self._likes.compute_statistics(
            eta_weights, item_weights
        )
        active_sums = self.active_theta.column_sums
        expected_tokens = (active_sums + self.inactive_theta.column_sums) @ self.beta.column_sums
        expected_likes = self.eta.column_sums @ (active_sums + self.epsilon.column_sums)
        log_likelihood = word_term + like_term - expected_tokens - expected_likes

        theta_gradients[:active_count] += epsilon_gradients
        self._update_factors(
            theta_shapes=_convert_to_shapes(theta_gradients, theta_weights),
            beta_shapes=_convert_to_shapes(beta_gradients, beta_weights),
            eta_shapes=_convert_to_shapes(eta_gradients, eta_weights),
            epsilon_shapes=_convert_to_shapes(epsilon_gradients, epsilon_weights),
        )
        return float(log_likelihood)

    def _update_factors(
        self,
        theta_shapes: np.ndarray,
        beta_shapes: np.ndarray,
        eta_shapes: np.ndarray,
        epsilon_shapes: np.ndarray,
    ) -> None:
        """Adopt new shapes, block by block. Each block's rates use the newest means of the rest."""
        active_shapes, inactive_shapes = np.split(theta_shapes, [len(epsilon_shapes)])
        text_rates = PRIOR_RATE + self.beta.column_sums
        self.active_theta = GammaFactors(active_shapes, text_rates + self.eta.column_sums)
        self.inactive_theta = GammaFactors(inactive_shapes, text_rates)
        active_rates = PRIOR_RATE + self.active_theta.column_sums
        self.beta = GammaFactors(beta_shapes, active_rates + self.inactive_theta.column_sums)
        self.eta = GammaFactors(eta_shapes, active_rates + self.epsilon.column_sums)
        self.epsilon = GammaFactors(epsilon_shapes, PRIOR_RATE + self.eta.column_sums)

    def _compute_theta_weights(self) -> np.ndarray:
        """Return the padded geometric means of theta, with the active documents first."""
        blocks = (self.active_theta, self.inactive_theta)
        return np.concatenate([block.compute_geometric_means(self._threads) for block in blocks])

    def compute_text_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and geometric means of theta, (document_count, num_topics) each."""
        inverse_order = np.argsort(self._order)
        means = np.vstack([self.active_theta.means, self.inactive_theta.means])[inverse_order]
        return means, self._compute_theta_weights()[inverse_order, : means.shape[1]]

    def get_state(self) -> State:
        return {
            "beta": self.beta,
            "active_theta": self.active_theta,
            "inactive_theta": self.inactive_theta,
            "eta": self.eta,
            "epsilon": self.epsilon,
        }

    def set_state(self, state: State) -> None:
        self.beta = state["beta"]
        self.active_theta = state["active_theta"]
        self.inactive_theta = state["inactive_theta"]
        self.eta = state["eta"]
        self.epsilon = state["epsilon"]


def _convert_to_shapes(gradients: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Overwrite `gradients` with the prior shape plus the expected counts, and return it."""
    gradients *= weights
    gradients += np.float32(PRIOR_SHAPE)
    return gradients
