"""Maximum-likelihood estimation of Dirichlet priors from count matrices (Minka, 2000)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import digamma, gammaln

from ctm_plugin.topics.lda.gibbs_kernels import accumulate_histogram
from ctm_plugin.utils import ThreadPool, split_evenly

_BIN_COUNT = 64
_FIXED_POINT_ITERATIONS = 10
_MIN_PRIOR = 1e-4


class Histogram(NamedTuple):
    """The nonzeros of a count matrix: `frequencies[i]` rows have `values[i]` in `columns[i]`."""

    values: np.ndarray
    columns: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def from_matrix(cls, counts: np.ndarray, token_count: int, threads: ThreadPool) -> Self:
        """Return the histogram of a padded float32 matrix whose sum is at most `token_count`."""

        def scan_rows(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            bins = np.zeros((_BIN_COUNT, counts.shape[1]), np.int32)
            overflow = np.empty((token_count // _BIN_COUNT + 1, 2), np.int64)
            overflow_count = accumulate_histogram(start, stop, counts, bins, overflow)
            return bins, overflow[:overflow_count].copy()

        row_bounds = split_evenly(len(counts), len(counts) // 8 + 512)
        bin_parts, overflow_parts = zip(*threads.map_ranges(scan_rows, row_bounds), strict=True)
        bins = np.sum(bin_parts, axis=0)
        overflow = np.concatenate(overflow_parts)
        values, columns = np.nonzero(bins)
        return cls(
            np.concatenate([values, overflow[:, 0]]),
            np.concatenate([columns, overflow[:, 1]]),
            np.concatenate([bins[values, columns], np.ones(len(overflow))]),
        )

    @classmethod
    def from_values(cls, values: np.ndarray, frequencies: np.ndarray | None = None) -> Self:
        """Return the histogram of one column, in which each value occurs once by default."""
        distinct_values, inverse_indices = np.unique(values, return_inverse=True)
        columns = np.zeros(len(distinct_values), np.int64)
        return cls(distinct_values, columns, np.bincount(inverse_indices, frequencies))

    @classmethod
    def from_parts(cls, parts: Sequence["Histogram"]) -> Self:
        """Return the histogram of a matrix, given those of disjoint sets of its rows."""
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.frequencies for part in parts]),
        )

    def sum_digamma_terms(self, prior: np.ndarray) -> np.ndarray:
        """Return each column's sum of digamma(n + prior) - digamma(prior)."""
        terms = digamma(self.values + prior[self.columns]) - digamma(prior)[self.columns]
        return np.bincount(self.columns, self.frequencies * terms, len(prior))

    def sum_log_gamma_terms(self, prior: np.ndarray) -> float:
        """Return the sum of gammaln(n + prior) - gammaln(prior) over all nonzeros."""
        terms = gammaln(self.values + prior[self.columns]) - gammaln(prior)[self.columns]
        return float((self.frequencies * terms).sum())


def compute_log_evidence(
    counts: Histogram, row_totals: Histogram, prior: np.ndarray, repeat_count: int = 1
) -> float:
    """Return the log probability of the rows of a count matrix under a Dirichlet-multinomial.

    The Dirichlet's parameter vector is `prior`, repeated `repeat_count` times.
    """
    concentration = repeat_count * prior.sum(keepdims=True)
    return counts.sum_log_gamma_terms(prior) - row_totals.sum_log_gamma_terms(concentration)


def optimize_prior(
    counts: Histogram, row_totals: Histogram, prior: np.ndarray, repeat_count: int = 1
) -> np.ndarray:
    """Return a prior with a higher `compute_log_evidence`, by fixed-point iteration."""
    for _ in range(_FIXED_POINT_ITERATIONS):
        concentration = repeat_count * prior.sum(keepdims=True)
        denominator = repeat_count * row_totals.sum_digamma_terms(concentration)
        prior = np.maximum(prior * counts.sum_digamma_terms(prior) / denominator, _MIN_PRIOR)
    return prior
