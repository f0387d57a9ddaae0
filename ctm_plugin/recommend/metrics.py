"""Recall, normalized discounted cumulative gain (NDCG) and coverage on held-out likes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ctm_plugin.numerics import select_top_k
from ctm_plugin.recommend.splits import find_test_users
from ctm_plugin.recommend.user_batch import get_csr_rows, mask_scores
from ctm_plugin.utils import SparseMatrix, ThreadPool, count_row_nonzeros, split_evenly

type ScoreFunction = Callable[[np.ndarray], np.ndarray]
"""Given user rows, returns their (user_count, document_count) scores."""

_USER_BATCH_SIZE = 128


class UserMetrics(NamedTuple):
    """The quality of one model's rankings on one split.

    values: recall@n and ndcg@n, each with one element for each of `user_rows`
    coverages: coverage@n, the fraction of the candidates that is in some user's top n
    """

    user_rows: np.ndarray
    values: dict[str, np.ndarray]
    coverages: dict[str, float]


def compute_ranking_metrics(
    score_users: ScoreFunction,
    train: SparseMatrix,
    test: SparseMatrix,
    candidate_rows: np.ndarray,
    cutoffs: list[int],
    threads: ThreadPool,
) -> dict[str, float]:
    """Return recall@n and ndcg@n for each cutoff n, averaged over the users in both matrices."""
    metrics = compute_user_metrics(score_users, train, test, candidate_rows, cutoffs, threads)
    return {name: float(values.mean()) for name, values in metrics.values.items()}


def compute_user_metrics(
    score_users: ScoreFunction,
    train: SparseMatrix,
    test: SparseMatrix,
    candidate_rows: np.ndarray,
    cutoffs: list[int],
    threads: ThreadPool,
) -> UserMetrics:
    """Return the metrics of each user in both matrices, for each cutoff n.

    Each user's ranking holds the documents at `candidate_rows`, except their entries in `train`.
    """
    user_rows = find_test_users(train, test)
    shuffled_rows = np.random.default_rng(0).permutation(candidate_rows)  # breaks ties at random

    def rank_users(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        rows = user_rows[start:stop]
        scores = np.asarray(score_users(rows), np.float32)
        mask_scores(scores, get_csr_rows(train, rows))
        positions, _ = select_top_k(scores[:, shuffled_rows], max(cutoffs))
        relevance = np.take_along_axis(test[rows].toarray(), shuffled_rows[positions], axis=1)
        return positions, relevance * (positions >= 0)

    batches = threads.map_ranges(rank_users, split_evenly(len(user_rows), _USER_BATCH_SIZE))
    positions, hits = map(np.vstack, zip(*batches, strict=True))
    relevant_counts = count_row_nonzeros(test)[user_rows]
    discounts = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    metrics = UserMetrics(user_rows, {}, {})
    for cutoff in cutoffs:
        ideal_hit_counts = np.minimum(relevant_counts, min(cutoff, len(discounts)))
        ideal_gains = discounts.cumsum()[ideal_hit_counts - 1]
        recalls = hits[:, :cutoff].sum(axis=1) / relevant_counts
        normalized_gains = hits[:, :cutoff] @ discounts[:cutoff] / ideal_gains
        metrics.values[f"recall@{cutoff}"] = recalls
        metrics.values[f"ndcg@{cutoff}"] = normalized_gains
        # A position of -1 pads a ranking that is too short.
        covered_count = np.count_nonzero(np.bincount(positions[:, :cutoff].ravel() + 1)[1:])
        metrics.coverages[f"coverage@{cutoff}"] = float(covered_count / len(candidate_rows))
    return metrics
