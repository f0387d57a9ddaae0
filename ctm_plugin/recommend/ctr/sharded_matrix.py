"""A sparse matrix whose rows stay on their shards, so that only dense operands are transferred."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ctm_plugin.numerics import LeastSquaresSolver, allocate_padded, multiply_sparse_dense
from ctm_plugin.parallel import Executor, RowSplit
from ctm_plugin.utils import SparseMatrix, ThreadPool, count_row_nonzeros, sum_columns, with_data

type MatrixTransform = Callable[[SparseMatrix], SparseMatrix]


class SolverTerms(NamedTuple):
    """The arguments of a `LeastSquaresSolver` that all rows share, in its order."""

    shared_matrix: np.ndarray
    ridge: float
    entry_weight: float


class _Shard:
    """A range of rows. Its methods are the local parts of those of `ShardedMatrix`."""

    def __init__(
        self, matrix: SparseMatrix, transform: MatrixTransform | None, threads: ThreadPool
    ) -> None:
        self._matrix = transform(matrix) if transform else matrix
        self._threads = threads
        self._buffers: dict[tuple[int, ...], np.ndarray] = {}

    def _get_buffer(self, *shape: int) -> np.ndarray:
        """Return a reused padded array, because allocating one costs as much as a step."""
        if shape not in self._buffers:
            self._buffers[shape] = allocate_padded(*shape)
        return self._buffers[shape]

    @cached_property
    def _transpose(self) -> SparseMatrix:
        return self._matrix.T.tocsr()

    def sum_column_squares(self) -> np.ndarray:
        return sum_columns(with_data(self._matrix, self._matrix.data**2))

    def scale_columns(self, scales: np.ndarray) -> None:
        self._matrix = with_data(self._matrix, self._matrix.data * scales[self._matrix.indices])

    def multiply_dense(self, dense: np.ndarray, out: np.ndarray) -> None:
        multiply_sparse_dense(self._matrix, dense, self._threads, out)

    def multiply_transposed(self, dense: np.ndarray) -> np.ndarray:
        out = self._get_buffer(self._matrix.shape[1], dense.shape[1])
        return multiply_sparse_dense(self._transpose, dense, self._threads, out)

    def solve_rows(
        self,
        vectors: np.ndarray,
        terms: SolverTerms,
        prior_means: np.ndarray | None,
        tolerance: float,
        out: np.ndarray,
    ) -> None:
        buffer = self._get_buffer(*vectors.shape)
        solver = LeastSquaresSolver(vectors, *terms, self._threads, buffer, has_confidences=True)
        solver.solve_rows(self._matrix, self._threads, prior_means, tolerance, out)


class ShardedMatrix:
    """A float32 sparse matrix X, sharded by rows. Dense operands and results are padded.

    transform: applied by each shard to its rows, which it must convert to float32
    """

    def __init__(
        self, executor: Executor, rows: RowSplit, transform: MatrixTransform | None = None
    ) -> None:
        nonzero_counts = count_row_nonzeros(rows.matrix)
        if rows.row_indices is not None:
            nonzero_counts = nonzero_counts[rows.row_indices]
        self.shape = (len(nonzero_counts), rows.matrix.shape[1])
        cumulative_costs = np.cumsum(np.append(0, nonzero_counts + 1))
        self._shards = executor.create_shards(cumulative_costs, _Shard, rows, transform)

    def sum_column_squares(self) -> np.ndarray:
        """Return each column's sum of squares."""
        return self._shards.sum_results(_Shard.sum_column_squares)

    def scale_columns(self, scales: np.ndarray) -> None:
        """Multiply the columns by `scales`. Call it before `multiply_transposed`, which caches."""
        self._shards.call_each(_Shard.scale_columns, scales)

    def multiply_dense(self, dense: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write X @ dense to `out`, and return it."""
        return self._shards.fill_rows(out, _Shard.multiply_dense, dense)

    def multiply_transposed(self, dense: np.ndarray) -> np.ndarray:
        """Return X.T @ dense, in an array that the next call may overwrite."""
        return self._shards.sum_results(_Shard.multiply_transposed, RowSplit(dense))

    def solve_rows(
        self,
        vectors: np.ndarray,
        terms: SolverTerms,
        prior_means: np.ndarray | None,
        tolerance: float,
        out: np.ndarray,
    ) -> None:
        """Write each row's weighted least-squares solution to `out`, as `LeastSquaresSolver` does.

        vectors: (column_count, num_topics)
        prior_means, out: (row_count, num_topics)
        """
        split_means = None if prior_means is None else RowSplit(prior_means)
        self._shards.fill_rows(out, _Shard.solve_rows, vectors, terms, split_means, tolerance)
