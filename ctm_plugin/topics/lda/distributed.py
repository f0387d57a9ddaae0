"""Approximate distributed Gibbs sampling (Newman, Asuncion, Smyth and Welling, 2009).

Each shard samples its own documents against its own copy of the word counts. The driver merges
the shards' changes after every sweep. Only the counts that changed are transferred.
"""

from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import (
    LANES,
    allocate_padded,
    compare_greater,
    find_lowest_bit,
    kernel,
    load,
)
from ctm_plugin.parallel import Executor, RowSplit
from ctm_plugin.topics.lda.gibbs import BaseSampler, GibbsSampler
from ctm_plugin.topics.lda.priors import Histogram
from ctm_plugin.topics.lda.seeding import Clusters
from ctm_plugin.utils import SparseMatrix, ThreadPool, allocate_array


class _SparseDelta(NamedTuple):
    """A change to a count matrix: `values` to add at the flat `indices`."""

    indices: np.ndarray
    values: np.ndarray

    def add_to(self, counts: np.ndarray, sign: int = 1) -> None:
        _scatter_add(self.indices, self.values, np.float32(sign), counts.reshape(-1))


@kernel
def _scatter_add(
    indices: np.ndarray, values: np.ndarray, sign: np.float32, out: np.ndarray
) -> None:
    """Add sign * values to out[indices]."""
    for i in range(len(indices)):
        out[indices[i]] += sign * values[i]


@kernel
def _collect_differences(
    baseline: np.ndarray, counts: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> int:
    """Write the nonzeros of counts - baseline, copy counts to baseline, and return their number.

    All four arrays are flat, and their common length is a multiple of LANES.
    """
    difference_count = 0
    for first in range(0, len(counts), LANES):
        old = load(baseline, first)
        new = load(counts, first)
        mask = compare_greater(old, new) | compare_greater(new, old)
        while mask:
            index = np.uint64(first + find_lowest_bit(mask))
            mask &= mask - 1
            indices[difference_count] = index
            values[difference_count] = counts[index] - baseline[index]
            baseline[index] = counts[index]
            difference_count += 1
    return difference_count


def _advance_baseline(baseline: np.ndarray, counts: np.ndarray) -> _SparseDelta:
    """Return `counts - baseline`, and set `baseline` to `counts`."""
    indices = np.empty(counts.size, np.uint32 if counts.size < 2**32 else np.uint64)
    values = np.empty(counts.size, np.float32)
    length = _collect_differences(baseline.reshape(-1), counts.reshape(-1), indices, values)
    return _SparseDelta(indices[:length].copy(), values[:length].copy())


class _ShardSampler(GibbsSampler):
    """The sampler of one shard. `rows` are the corpus rows of its `counts`."""

    def __init__(
        self,
        counts: SparseMatrix,
        rows: np.ndarray,
        num_topics: int,
        seed: int,
        clusters: Clusters | None,
        threads: ThreadPool,
    ) -> None:
        super().__init__(counts, num_topics, [seed, 2, int(rows[0])], threads, clusters)
        self._baseline = allocate_padded(*self.word_counts.shape)

    def extract_delta(self) -> _SparseDelta:
        """Return this shard's changes to the word counts since the previous call."""
        self._own_delta = _advance_baseline(self._baseline, self.word_counts)
        return self._own_delta

    def run_synchronized_sweep(
        self,
        merged_delta: _SparseDelta,
        totals: np.ndarray,
        alpha: np.ndarray,
        beta: float,
        beta_multiplier: float,
    ) -> _SparseDelta:
        """Adopt the driver's counts and priors, run a sweep, and return its changes."""
        for counts in (self._baseline, self.word_counts):
            merged_delta.add_to(counts)
            # merged_delta includes this shard's own changes, which counts has already.
            self._own_delta.add_to(counts, sign=-1)
        self.totals = totals.copy()
        self.alpha = alpha
        self.beta = beta
        self.beta_multiplier = beta_multiplier
        self.run_sweep()
        return self.extract_delta()


class DistributedGibbsSampler(BaseSampler):
    """The driver's sampler: it holds the merged word counts, and the shards hold the tokens."""

    def __init__(
        self,
        corpus: Corpus,
        num_topics: int,
        seed: int,
        clusters: Clusters | None,
        executor: Executor,
    ) -> None:
        super().__init__(corpus.counts, num_topics, executor.threads)
        rows = RowSplit(np.arange(len(corpus)))
        self._baseline = allocate_padded(*self.word_counts.shape)
        self._shards = executor.create_shards(
            corpus.counts.indptr, _ShardSampler, corpus.sharded_counts, rows, num_topics, seed,
            clusters,
        )  # fmt: skip
        self._merge_deltas(self._shards.call_each(_ShardSampler.extract_delta))

    def _merge_deltas(self, deltas: list[_SparseDelta]) -> None:
        """Add the shards' `deltas` to the counts, and store their sum for the next sweep."""
        for delta in deltas:
            delta.add_to(self.word_counts)
        self._merged_delta = _advance_baseline(self._baseline, self.word_counts)
        padded_width = len(self.totals)
        topics = self._merged_delta.indices % padded_width
        self.totals += np.bincount(topics, self._merged_delta.values, padded_width)

    def run_sweep(self) -> None:
        deltas = self._shards.call_each(
            _ShardSampler.run_synchronized_sweep,
            self._merged_delta,
            self.totals,
            self.alpha,
            self.beta,
            self.beta_multiplier,
        )
        self._merge_deltas(deltas)

    def compute_doc_histogram(self) -> Histogram:
        return Histogram.from_parts(self._shards.call_each(_ShardSampler.compute_doc_histogram))

    def start_averaging(self) -> None:
        self._shards.call_each(_ShardSampler.start_averaging)

    def get_word_averages(self) -> np.ndarray:
        return self._shards.sum_results(_ShardSampler.get_word_averages)

    def compute_proportions(self, order: np.ndarray) -> np.ndarray:
        proportions = allocate_array((len(self.lengths), len(order)), np.float32)
        return self._shards.fill_rows(proportions, _ShardSampler.compute_proportions, order)
