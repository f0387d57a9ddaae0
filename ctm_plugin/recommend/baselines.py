"""The recommenders that `evaluate_recommender` compares CTR with."""

import numpy as np

from ctm_plugin.numerics import compute_tfidf
from ctm_plugin.parallel import Executor
from ctm_plugin.recommend.ctr.factors import Factors, Penalties
from ctm_plugin.recommend.ctr.model import CTR
from ctm_plugin.recommend.ctr.similarities import EmbeddingSimilarity
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.metrics import ScoreFunction, compute_ranking_metrics
from ctm_plugin.recommend.read_splits import ReadSplit
from ctm_plugin.recommend.splits import find_test_users
from ctm_plugin.utils import SparseMatrix, ThreadPool, count_column_nonzeros, to_canonical_csr

_FACTORIZATION_ITERATIONS = 12
_VALIDATION_WINDOW_COUNT = 3
# Multiples of the validation window. Infinity is all-time popularity, and is first to win ties.
_TRENDING_HALF_LIVES = (np.inf, *np.exp2([4, 2, 1, 0, -1, -2, -3, -4, -6]))


def fit_baselines(
    ctr: CTR, split: ReadSplit, embeddings: np.ndarray | None, n: int, threads: ThreadPool
) -> dict[str, ScoreFunction]:
    """Return the baselines' score functions by name.

    ctr: fitted to `split`. It supplies the documents, the topics and the penalties.
    n: the ranking length for which the half-life of trending is selected
    """
    likes = split.history.likes
    feedback = split.history.feedback
    tfidf = compute_tfidf(ctr.corpus.counts)
    transposed_tfidf = to_canonical_csr(tfidf.T, np.float32)
    baselines = {"popularity": _make_constant_scorer(count_column_nonzeros(likes))}
    if feedback.times is not None:
        half_life = select_trending_half_life(feedback, split.duration, n, threads)
        baselines["trending"] = _make_trending_scorer(feedback, half_life)
    baselines["tf-idf"] = lambda rows: (likes[rows] @ tfidf @ transposed_tfidf).toarray()
    if embeddings is not None:
        unit_vectors = EmbeddingSimilarity.from_embeddings(embeddings).embeddings
        baselines["embedding search"] = _make_search_scorer(likes, unit_vectors)
    baselines["topics alone"] = _make_search_scorer(likes, np.sqrt(ctr.doc_topics))
    baselines["factorisation alone"] = _fit_factorization(ctr, likes, threads)
    return baselines


def select_trending_half_life(
    feedback: Feedback, duration: float | None, n: int, threads: ThreadPool
) -> float:
    """Return the half-life with the best recall@n on the latest windows of `feedback`.

    duration: that of the test window. A validation window is as long, if the log allows.
    """
    times = feedback.times
    assert times is not None
    max_duration = (times.max() - np.median(times)) / _VALIDATION_WINDOW_COUNT
    duration = min(duration or max_duration, max_duration)
    if not duration:
        return np.inf
    half_lives = duration * np.array(_TRENDING_HALF_LIVES)
    all_rows = np.arange(feedback.matrix.shape[1])
    recall_sums = np.zeros(len(half_lives))
    for end in times.max() - duration * np.arange(_VALIDATION_WINDOW_COUNT):
        train = feedback.select_entries(times <= end - duration)
        test = feedback.select_entries((times > end - duration) & (times <= end)).likes
        if user_count := len(find_test_users(train.likes, test)):
            for index, half_life in enumerate(half_lives):
                score_users = _make_trending_scorer(train, half_life)
                metrics = compute_ranking_metrics(
                    score_users, train.likes, test, all_rows, [n], threads
                )
                recall_sums[index] += user_count * metrics[f"recall@{n}"]
    return float(half_lives[recall_sums.argmax()])


def _make_constant_scorer(item_scores: np.ndarray) -> ScoreFunction:
    return lambda rows: np.tile(item_scores.astype(np.float32), (len(rows), 1))


def _make_trending_scorer(feedback: Feedback, half_life: float) -> ScoreFunction:
    """Rank by decayed like counts, and documents without a recent like by popularity."""
    likes = feedback.timed_likes
    assert likes is not None
    popularity = count_column_nonzeros(feedback.likes)
    counts = likes.count_decayed(likes.times[-1], half_life, len(popularity))
    # Ranks, unlike decayed counts, keep their order in float32.
    _, ranks = np.unique(counts + 1e-12 * popularity, return_inverse=True)
    return _make_constant_scorer(ranks)


def _make_search_scorer(likes: SparseMatrix, vectors: np.ndarray) -> ScoreFunction:
    """Rank by dot product with the sum of the `vectors` of a user's likes."""
    return lambda rows: likes[rows] @ vectors @ vectors.T


def _fit_factorization(ctr: CTR, train: SparseMatrix, threads: ThreadPool) -> ScoreFunction:
    """Fit weighted matrix factorization with the rank and penalties of `ctr`, and no text."""
    penalties = Penalties(
        ctr.chosen["lambda_u"], ctr.chosen["lambda_v"], lambda_w=1, unread_confidence=0.02
    )
    initial_vectors = 0.01 * np.random.default_rng(0).standard_normal(ctr.item_vectors.shape)
    factors = Factors(train, initial_vectors, None, penalties, Executor(threads))
    factors.prior_means.fill(0)
    for _ in range(_FACTORIZATION_ITERATIONS):
        factors.run_iteration()
    is_active = count_column_nonzeros(train) > 0
    item_vectors = factors.fill_item_vectors(factors.compute_text_vectors()) * is_active[:, None]
    return lambda rows: factors.user_vectors[rows] @ item_vectors.T
