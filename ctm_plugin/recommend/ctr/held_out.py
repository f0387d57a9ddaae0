"""Holding out likes for validation: at random, or from the latest windows of a log with times."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import LeastSquaresSolver, compute_gram_matrix, pad_array
from ctm_plugin.recommend.ctr.factors import Penalties
from ctm_plugin.recommend.ctr.sharded_matrix import SolverTerms
from ctm_plugin.recommend.ctr.side_information import SideInformation
from ctm_plugin.recommend.ctr.signals import Signals
from ctm_plugin.recommend.ctr.temporal import Timeline
from ctm_plugin.recommend.ctr.time_windows import TimeWindows
from ctm_plugin.recommend.ctr.validation import CandidateSampler, ValidationSet
from ctm_plugin.recommend.ctr.word_regression import WordFeatures
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.splits import find_test_users
from ctm_plugin.recommend.user_batch import get_csr_rows
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    count_column_nonzeros,
    count_row_nonzeros,
    drop_empty_columns,
    get_row_indices,
    open_blas_pool,
    split_evenly,
    to_canonical_csr,
)

_HELD_OUT_FRACTION = 0.2
_YOUNG_FRACTION = 0.2  # of the documents, which retain no like or very few
_MEAN_YOUNG_LIKES = 1.5
_MIN_YOUNG_FRACTION = 0.02  # of a real catalog, to which documents are added after the fit
_TAIL_HELD_OUT_FRACTION = 0.04  # for a document with so few likes that it would lose most
# Of its held-out likes, a young document is expected to get twice the fraction that others do.
_YOUNG_LIKE_WEIGHT = 2 * _HELD_OUT_FRACTION
_MIN_SPLIT_LIKES = 300
_MIN_RANKABLE_LIKES = 30
_MAX_USERS = 2000
_MAX_WINDOW_USERS = 200
_SCORES_PER_BATCH = 1_000_000
_MAX_BATCH_SIZE = 64
_REFIT_TOLERANCE = 0.05


class Vectors(NamedTuple):
    """The padded result of a short fit."""

    users: np.ndarray
    items: np.ndarray
    text: np.ndarray


class RandomSplit(NamedTuple):
    """The training feedback, the held-out likes, and the sampled users who have both.

    like_weights, importance: (document_count,), which undo the excess of young documents
    """

    train: Feedback
    test: SparseMatrix
    user_rows: np.ndarray
    like_weights: np.ndarray
    importance: np.ndarray

    @property
    def is_large_enough(self) -> bool:
        """Whether hyperparameters can be compared on it."""
        rankable_count = count_row_nonzeros(self.test)[self.user_rows].sum()
        like_count = min(self.test.nnz, self.train.likes.nnz)
        return like_count >= _MIN_SPLIT_LIKES and rankable_count >= _MIN_RANKABLE_LIKES


def split_at_random(feedback: Feedback, rng: np.random.Generator) -> RandomSplit:
    """Hold out a fifth of the likes, and most or all likes of a fifth of the documents.

    The second kind shows the ranker documents with no like, or a few, that are just young.
    """
    like_counts = count_column_nonzeros(feedback.likes)
    document_count = len(like_counts)
    # A document must retain likes to be a warm-start example. On sparse data, few have five.
    min_like_count = min(np.median(like_counts[like_counts > 0]) + 1, 5)
    fractions = np.where(
        like_counts < min_like_count, 1 - _TAIL_HELD_OUT_FRACTION, 1 - _HELD_OUT_FRACTION
    )
    max_fractions = np.minimum(2 * _MEAN_YOUNG_LIKES / np.maximum(like_counts, 1), 0.8)
    young_fractions = max_fractions * np.maximum(rng.uniform(-1, 1, document_count), 0)
    is_young = rng.random(document_count) < _YOUNG_FRACTION
    fractions = np.where(is_young, young_fractions, fractions)

    is_train = rng.random(feedback.matrix.nnz) < fractions[feedback.matrix.indices]
    train = Feedback(feedback.select_entries(is_train).matrix)
    test = feedback.select_entries(~is_train).likes
    user_rows = np.sort(rng.permutation(find_test_users(train.likes, test))[:_MAX_USERS])
    # A document that has few likes because it is new is no evidence against such documents.
    new_probabilities = _estimate_new_probabilities(like_counts)
    young_fraction = max(new_probabilities.mean(), _MIN_YOUNG_FRACTION)
    importance = np.where(is_young, min(young_fraction / _YOUNG_FRACTION, 1), 1)
    importance = importance * np.maximum(1 - new_probabilities, 0.01)
    like_weights = importance * np.where(is_young, _YOUNG_LIKE_WEIGHT, 1)
    return RandomSplit(train, test, user_rows, like_weights, importance)


def _estimate_new_probabilities(like_counts: np.ndarray) -> np.ndarray:
    """Return each document's probability of being new, and not in the long tail of popularity.

    Documents with one like or none are new if they exceed an extrapolation of the tail.
    """
    histogram = np.maximum(np.bincount(like_counts, minlength=4)[:4], 1)
    tail_singletons = min(histogram[1], _extrapolate_tail(histogram[2], histogram[3]))
    tail_unread = min(histogram[0], _extrapolate_tail(tail_singletons, histogram[2]))
    probabilities = 1 - np.array([tail_unread / histogram[0], tail_singletons / histogram[1], 1])
    return probabilities[np.minimum(like_counts, 2)]


def _extrapolate_tail(count: float, next_count: float) -> float:
    """Return the number of documents with k - 1 likes, given those with k and with k + 1."""
    # A falling histogram curves upward, as a power law does, and a rising one as a Poisson does.
    curvature = 2 if count > next_count else 0.5
    return curvature * count**2 / next_count


def build_random_blocks(
    corpus: Corpus,
    idf: np.ndarray,
    side_information: SideInformation,
    split: RandomSplit,
    vectors: Vectors,
    seed: int,
    workers: int,
) -> list[ValidationSet]:
    """An executor's task, so that tf-idf is computed where the corpus is."""
    train, test, user_rows, *_ = split
    words = WordFeatures(corpus, idf)
    signals = Signals(vectors.items, vectors.text, train.likes, words, side_information)
    sampler = CandidateSampler(signals, np.ones(len(corpus), bool))
    with open_blas_pool(workers) as threads:
        return _sample_blocks(sampler, train, test, user_rows, vectors.users, [seed], threads)


def split_at_time(
    feedback: Feedback, start_time: float, stop_time: float
) -> tuple[Feedback, Feedback]:
    """Return the feedback before `start_time`, and that from then until before `stop_time`."""
    assert feedback.times is not None
    is_earlier = feedback.times < start_time
    is_within = ~is_earlier & (feedback.times < stop_time)
    return feedback.select_entries(is_earlier), feedback.select_entries(is_within)


def build_window_blocks(
    corpus: Corpus,
    idf: np.ndarray,
    side_information: SideInformation,
    feedback: Feedback,
    windows: TimeWindows,
    vectors: Vectors,
    penalties: Penalties,
    seed: int,
    workers: int,
) -> list[ValidationSet]:
    """An executor's task: replay the windows, as a model that is updated after each would.

    vectors: fitted to the feedback before the first window
    """
    words = WordFeatures(corpus, idf)
    rng = np.random.default_rng([seed, 2])
    blocks = []
    with open_blas_pool(workers) as threads:
        states = _replay_windows(feedback, windows, vectors, penalties, threads)
        for index, (train, window) in enumerate(states):
            assert train.timed_likes is not None
            timeline = Timeline(train.timed_likes, side_information.published, windows.duration)
            signals = Signals(
                vectors.items, vectors.text, train.likes, words, side_information, timeline
            )
            is_available = train.is_active | ~(side_information.published > timeline.latest_time)
            test = window.select_entries(is_available[window.matrix.indices]).likes
            user_rows = rng.permutation(find_test_users(train.likes, test))[:_MAX_WINDOW_USERS]
            sampler = CandidateSampler(signals, is_available)
            blocks += _sample_blocks(
                sampler, train, test, np.sort(user_rows), vectors.users, [seed, index], threads
            )
    return blocks


def _replay_windows(
    feedback: Feedback,
    windows: TimeWindows,
    vectors: Vectors,
    penalties: Penalties,
    threads: ThreadPool,
) -> Iterator[tuple[Feedback, Feedback]]:
    """Yield the feedback before each window and within it, and keep `vectors` up to date."""
    previous_window = None
    for start_time, stop_time in pairwise([*windows.start_times, np.inf]):
        train, window = split_at_time(feedback, start_time, stop_time)
        if previous_window is not None:
            _refit_vectors(vectors, train, previous_window, penalties, threads)
        previous_window = window
        yield train, window


def _refit_vectors(
    vectors: Vectors, train: Feedback, added: Feedback, penalties: Penalties, threads: ThreadPool
) -> None:
    """Refit, in place, the users and documents of the `added` part of `train`."""
    user_rows = np.unique(get_row_indices(added.matrix))
    item_rows = np.flatnonzero(added.is_active)
    user_likes = train.matrix[user_rows]
    item_likes = to_canonical_csr(train.matrix[:, item_rows].T, np.float32)
    item_gram = compute_gram_matrix(vectors.items[train.is_active], threads)
    user_terms = penalties.get_user_terms(item_gram)
    vectors.users[user_rows] = _solve_rows(user_likes, vectors.items, user_terms, None, threads)
    item_terms = penalties.get_item_terms(compute_gram_matrix(vectors.users, threads))
    prior_means = pad_array(vectors.text[item_rows])
    vectors.items[item_rows] = _solve_rows(
        item_likes, vectors.users, item_terms, prior_means, threads
    )


def _solve_rows(
    likes: SparseMatrix,
    vectors: np.ndarray,
    terms: SolverTerms,
    prior_means: np.ndarray | None,
    threads: ThreadPool,
) -> np.ndarray:
    """Solve approximately, because exact solutions for heavy users would dominate the fit."""
    used_rows, used_likes = drop_empty_columns(likes)
    solver = LeastSquaresSolver(
        pad_array(vectors[used_rows]), *terms, threads, has_confidences=True
    )
    return solver.solve_rows(used_likes, threads, prior_means, _REFIT_TOLERANCE)


def _sample_blocks(
    sampler: CandidateSampler,
    train: Feedback,
    test: SparseMatrix,
    user_rows: np.ndarray,
    user_vectors: np.ndarray,
    entropy: list[int],
    threads: ThreadPool,
) -> list[ValidationSet]:
    def sample_block(start: int, stop: int) -> ValidationSet:
        rows = user_rows[start:stop]
        rng = np.random.default_rng([*entropy, start, 3])
        users = train.select_users(rows, user_vectors)
        return sampler.build_validation_set(rows, users, get_csr_rows(test, rows), rng)

    if not len(user_rows):
        return []
    batch_size = int(np.clip(_SCORES_PER_BATCH // test.shape[1], 4, _MAX_BATCH_SIZE))
    return threads.map_ranges(sample_block, split_evenly(len(user_rows), batch_size))
