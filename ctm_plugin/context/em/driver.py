"""The EM loop, which sums the statistics of the shards and updates the global parameters."""

from collections.abc import Sequence

import numpy as np

from ctm_plugin.context.em.blocks import ParameterBlock
from ctm_plugin.context.em.shard import EMShard, ProportionInitializer
from ctm_plugin.numerics import allocate_padded
from ctm_plugin.parallel import Executor, PerShard, RowSplit
from ctm_plugin.training import Trace, run_until_converged
from ctm_plugin.utils import SparseMatrix, allocate_array, get_flat_indices, to_canonical_csr

_MIN_ITERATIONS = 6
_TOLERANCE_PER_TOKEN = 1.5e-4

type _ShardRows = list[np.ndarray] | None
"""For each shard, the rows of a matrix that it uses. None means all rows for every shard."""


class EMDriver:
    """EM over shards of documents.

    Two matrices are global: the topics, and the proportions that documents share. Each shard
    receives, and returns statistics for, only the rows that it uses. If `initialize_proportions`
    is None, the documents have only shared proportions.
    """

    def __init__(
        self,
        executor: Executor,
        counts: RowSplit,
        background_mass: np.ndarray,
        initialize_proportions: ProportionInitializer | None,
        alpha: float,
    ) -> None:
        self._shards = executor.create_shards(
            counts.matrix.indptr, EMShard, counts, background_mass, initialize_proportions, alpha
        )
        self._document_count, self._word_count = counts.matrix.shape
        self._tolerance = _TOLERANCE_PER_TOKEN * counts.matrix.data.sum(dtype=np.float64)
        self._word_rows: _ShardRows = None
        self._shared_rows: _ShardRows = None
        self._final_shared = allocate_padded(0, 0)

    def set_view_weights(self, view_weights: SparseMatrix) -> SparseMatrix:
        """Set the (documents, views) weights, and return `Mixture.view_words` of all documents."""
        by_shard = self._shards.call_each(EMShard.set_view_weights, RowSplit(view_weights))
        view_words = to_canonical_csr(sum(by_shard[1:], by_shard[0]) > 0, np.float32)
        if len(by_shard) > 1:
            flat_indices = get_flat_indices(view_words)
            global_rows = np.arange(self._word_count)
            self._word_rows = []
            for shard_view_words in by_shard:
                positions = np.searchsorted(flat_indices, get_flat_indices(shard_view_words))
                self._word_rows.append(np.append(global_rows, self._word_count + positions))
        return view_words

    def set_shared_weights(self, weights: SparseMatrix, num_topics: int) -> np.ndarray:
        """Set the (documents, shared rows) weights, and return weights.T @ own proportions."""
        by_shard = self._shards.call_each(EMShard.set_shared_weights, RowSplit(weights))
        self._shared_rows = [rows for rows, _ in by_shard]
        total = allocate_padded(weights.shape[1], num_topics)
        for rows, sums in by_shard:
            if sums is not None:
                total[rows] += sums
        return total[:, :num_topics]

    def run(
        self, topics: ParameterBlock, shared: ParameterBlock | None, iterations: int | None
    ) -> Trace:
        """Fit the blocks, and return the objective at the start of each iteration."""

        def get_shared_values() -> np.ndarray:
            return allocate_padded(0, topics.values.shape[1]) if shared is None else shared.values

        def run_iteration() -> float:
            statistics = self._shards.call_each(
                EMShard.run_iteration,
                _scatter_rows(topics.values, self._word_rows),
                _scatter_rows(get_shared_values(), self._shared_rows),
            )
            objectives, expected_counts, gradients = zip(*statistics, strict=True)
            objective = sum(objectives) + topics.compute_log_prior()
            topics.update(_sum_shard_rows(expected_counts, self._word_rows, topics.values.shape))
            if shared is not None:
                objective += shared.compute_log_prior()
                shared.update(_sum_shard_rows(gradients, self._shared_rows, shared.values.shape))
            return objective

        state = [self._shards, topics, shared]
        trace = run_until_converged(
            "Refining topics", state, iterations, run_iteration, self._has_converged
        )
        self._final_shared = get_shared_values()
        return trace

    def _has_converged(self, objectives: list[float]) -> bool:
        if len(objectives) < _MIN_ITERATIONS:
            return False
        return objectives[-1] - objectives[-2] < self._tolerance

    def compute_doc_topics(self, num_topics: int) -> np.ndarray:
        """Return the (document_count, num_topics) proportions at the end of the last `run`."""
        out = allocate_array((self._document_count, num_topics), np.float32)
        shared = _scatter_rows(self._final_shared, self._shared_rows)
        return self._shards.fill_rows(out, EMShard.write_doc_topics, shared)


def _scatter_rows(matrix: np.ndarray, shard_rows: _ShardRows) -> np.ndarray | PerShard:
    """Return the argument that gives each shard its rows of `matrix`."""
    return matrix if shard_rows is None else PerShard([matrix[rows] for rows in shard_rows])


def _sum_shard_rows(
    matrices: Sequence[np.ndarray], shard_rows: _ShardRows, shape: tuple[int, ...]
) -> np.ndarray:
    """Add each shard's matrix to its rows of a zero matrix of `shape`."""
    if shard_rows is None:
        return sum(matrices[1:], matrices[0])
    total = allocate_padded(*shape)
    for rows, matrix in zip(shard_rows, matrices, strict=True):
        total[rows] += matrix
    return total
