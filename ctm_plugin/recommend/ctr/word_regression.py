"""Ridge regression from documents' tf-idf rows to their vectors, by conjugate gradients."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import (
    LANES,
    allocate_padded,
    compute_tfidf,
    kernel,
    load,
    reduce_add,
    splat,
    store,
)
from ctm_plugin.parallel import Executor
from ctm_plugin.recommend.ctr.sharded_matrix import ShardedMatrix
from ctm_plugin.recommend.ctr.similarities import Neighborhood
from ctm_plugin.training import State
from ctm_plugin.utils import ThreadPool, split_evenly

_MIN_SQUARED_RESIDUAL = 1e-20


@kernel
def _combine_rows(
    start: int,
    stop: int,
    target_scales: np.ndarray,
    target: np.ndarray,
    addend_scales: np.ndarray,
    addend: np.ndarray,
    dot_operand: np.ndarray,
) -> float:
    """Set target[start:stop] to a linear combination, and return its dot with `dot_operand`.

    target_scales, addend_scales: (row_count,), the coefficients of each row
    target, addend, dot_operand: padded (row_count, num_topics)
    """
    dot_product = 0.0
    for row in range(start, stop):
        lane_sums = splat(0)
        for column in range(0, target.shape[1], LANES):
            scaled_target = splat(target_scales[row]) * load(target, (row, column))
            value = scaled_target + splat(addend_scales[row]) * load(addend, (row, column))
            store(target, (row, column), value)
            lane_sums += value * load(dot_operand, (row, column))
        dot_product += reduce_add(lane_sums)
    return dot_product


@dataclass(frozen=True)
class WordFeatures:
    """A corpus's tf-idf rows, which each shard computes from its own counts."""

    corpus: Corpus
    idf: np.ndarray

    @cached_property
    def neighborhood(self) -> Neighborhood:
        """The term of the score that compares documents by their words."""
        return Neighborhood.from_features(
            compute_tfidf(self.corpus.counts, self.idf), uses_text=True
        )

    def to_sharded_matrix(
        self, executor: Executor, rows: np.ndarray | None = None
    ) -> ShardedMatrix:
        """Return the tf-idf of the documents at `rows`, or of all."""
        counts = replace(self.corpus.sharded_counts, row_indices=rows)
        return ShardedMatrix(executor, counts, partial(compute_tfidf, idf=self.idf))


class WordRegression:
    """Minimizes |Y - X W|^2 + ridge |W|^2 over W, a few steps at a time, while Y may change.

    features: X, (document_count, word_count). Its columns are rescaled in place.
    """

    def __init__(
        self, features: ShardedMatrix, num_topics: int, ridge: float, threads: ThreadPool
    ) -> None:
        document_count, word_count = features.shape
        # Jacobi preconditioning: the scaled normal equations have a unit diagonal.
        self._scales = ((features.sum_column_squares() + ridge) ** -0.5).astype(np.float32)
        features.scale_columns(self._scales)
        self._features = features
        self._scaled_ridge = ridge * self._scales**2
        self._threads = threads
        self._solution = allocate_padded(word_count, num_topics)
        self._residual = allocate_padded(word_count, num_topics)
        self._direction = allocate_padded(word_count, num_topics)
        self._document_buffer = allocate_padded(document_count, num_topics)

    @property
    def weights(self) -> np.ndarray:
        """W, padded (word_count, num_topics)."""
        return self._solution * self._scales[:, None]

    def compute_penalty(self) -> float:
        """Return ridge |W|^2."""
        return float(np.einsum("wk,wk->w", self._solution, self._solution) @ self._scaled_ridge)

    def update_weights(
        self, targets: np.ndarray, predictions: np.ndarray, step_count: int = 3
    ) -> None:
        """Take conjugate-gradient steps, and add the change in X W to `predictions`.

        targets, predictions: padded (document_count, num_topics). Predictions are a constant plus
            X W, and Y is `targets` minus that constant.
        """
        features = self._features
        ridge = self._scaled_ridge
        residual = self._residual
        direction = self._direction
        errors = np.subtract(targets, predictions, out=self._document_buffer)
        residual[:] = features.multiply_transposed(errors)
        squared_residual = self._combine_arrays(1, residual, -ridge, self._solution)
        momentum = 0.0
        for _ in range(step_count):
            if squared_residual < _MIN_SQUARED_RESIDUAL:
                break
            self._combine_arrays(momentum, direction, 1, residual)
            prediction_change = features.multiply_dense(direction, self._document_buffer)
            hessian_product = features.multiply_transposed(prediction_change)
            curvature = self._combine_arrays(1, hessian_product, ridge, direction, direction)
            step_size = squared_residual / curvature
            self._combine_arrays(1, self._solution, step_size, direction)
            self._combine_arrays(1, predictions, step_size, prediction_change)
            previous_squared_residual = squared_residual
            squared_residual = self._combine_arrays(1, residual, -step_size, hessian_product)
            momentum = squared_residual / previous_squared_residual

    def _combine_arrays(
        self,
        target_scale: float,
        target: np.ndarray,
        addend_scale: float | np.ndarray,
        addend: np.ndarray,
        dot_operand: np.ndarray | None = None,
    ) -> float:
        """Run `_combine_rows` on all rows. By default, it returns the new target's squared norm."""
        row_count = len(target)
        dot_products = self._threads.map_ranges(
            _combine_rows,
            split_evenly(row_count, 4096),
            np.full(row_count, target_scale, np.float32),
            target,
            np.full(row_count, addend_scale, np.float32),
            addend,
            target if dot_operand is None else dot_operand,
        )
        return sum(dot_products)

    def get_state(self) -> State:
        return {"solution": self._solution}

    def set_state(self, state: State) -> None:
        self._solution = state["solution"]
