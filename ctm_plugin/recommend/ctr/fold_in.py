"""Solving for some users or documents of a fitted CTR, with all other vectors fixed."""

from dataclasses import replace

import numpy as np

from ctm_plugin.numerics import LeastSquaresSolver, compute_gram_matrix, pad_array, select_top_k
from ctm_plugin.recommend.ctr.factors import Penalties
from ctm_plugin.recommend.ctr.sharded_matrix import SolverTerms
from ctm_plugin.recommend.scoring import Scorer
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.utils import SparseMatrix, ThreadPool, count_row_nonzeros

_BALANCED_RANK_COUNT = 5  # half of a default list


def solve_user_vectors(
    likes: SparseMatrix, item_vectors: np.ndarray, terms: SolverTerms, threads: ThreadPool
) -> np.ndarray:
    """Return (user_count, num_topics), given (user_count, len(item_vectors)) `likes`."""
    solver = LeastSquaresSolver(pad_array(item_vectors), *terms, threads, has_confidences=True)
    return solver.solve_rows(likes, threads)[:, : item_vectors.shape[1]]


def solve_item_vectors(
    item_likes: SparseMatrix,
    user_vectors: np.ndarray,
    text_vectors: np.ndarray,
    penalties: Penalties,
    threads: ThreadPool,
) -> np.ndarray:
    """Return (item_count, num_topics). A document with no like keeps its text vector.

    item_likes: (item_count, user_count)
    user_vectors: (user_count, num_topics), of all users
    text_vectors: (item_count, num_topics), the prior means
    """
    padded_users = pad_array(user_vectors)
    terms = penalties.get_item_terms(compute_gram_matrix(padded_users, threads))
    solver = LeastSquaresSolver(padded_users, *terms, threads, has_confidences=True)
    solutions = solver.solve_rows(item_likes, threads, pad_array(text_vectors))
    is_active = count_row_nonzeros(item_likes) > 0
    return np.where(is_active[:, None], solutions[:, : text_vectors.shape[1]], text_vectors)


def compute_attributions(
    liked_vectors: np.ndarray, confidences: np.ndarray, terms: SolverTerms
) -> np.ndarray:
    """Return (like_count, num_topics), whose rows sum to the vector of a user with these likes."""
    vectors = liked_vectors.astype(np.float64)
    num_topics = vectors.shape[1]
    normal_matrix = (
        terms.shared_matrix[:num_topics, :num_topics]
        + terms.entry_weight * (vectors.T * np.abs(confidences)) @ vectors
        + terms.ridge * np.eye(num_topics)
    )
    return np.linalg.solve(normal_matrix, vectors.T * confidences).T


def mix_attributions(attributions: np.ndarray, text_share: float) -> np.ndarray:
    """Scale the likes' rows and the text's last row to their shares of the two sums' mean norm."""
    queries = (attributions[:-1], attributions[-1:])
    norms = np.array([np.linalg.norm(parts.sum(axis=0)) for parts in queries])
    scales = np.array([1 - text_share, text_share]) * norms.mean() / (norms + 1e-30)
    return np.vstack([parts * scale for parts, scale in zip(queries, scales, strict=True)])


def balance_query(user: UserBatch, attributions: np.ndarray, scorer: Scorer) -> UserBatch:
    """Return a mixed query in which the best matches of the text and of the likes score alike.

    Equal norms would favor the likes, which have terms that a text lacks, such as shared readers.

    attributions: (like_count, num_topics), of the likes alone, and then of the text alone
    """

    def mix_query(text_share: float) -> UserBatch:
        vector = mix_attributions(attributions, text_share).sum(axis=0, dtype=np.float32)
        return replace(user, vectors=vector[None], text_share=text_share)

    def measure_top_margin(query: UserBatch) -> float:
        (scores,) = scorer.score_users(query)
        median = np.median(scores)
        scores[user.likes.indices] = median
        return float(select_top_k(scores, _BALANCED_RANK_COUNT)[1].mean() - median) + 1e-30

    like_margin = measure_top_margin(mix_query(0))
    text_margin = measure_top_margin(mix_query(1))
    return mix_query(float(np.clip(like_margin / (like_margin + text_margin), 0.1, 0.9)))
