"""The latest windows of a log, and whether its times predict anything."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ctm_plugin.recommend.ctr.temporal import HALF_LIVES, compress_gaps
from ctm_plugin.recommend.feedback import TimedLikes

_MAX_WINDOW_COUNT = 16
_WINDOW_FRACTION = 0.01
_MIN_WINDOW_LIKES = 40
_MAX_HELD_OUT_FRACTION = 0.4
_MIN_USER_WINDOWS = 30
_MIN_Z_SCORE = 3.0
_MIN_EXPLAINED_VARIANCE = 0.1
_TRENDING_MIXTURE = 0.5


class TimeWindows(NamedTuple):
    """Consecutive ranges of a log's latest likes.

    start_times: the time of each window's first like
    duration: the median duration of a window
    trending_half_life: the half-life at which a trending list best predicts the windows
    """

    start_times: list[float]
    duration: float
    trending_half_life: float


def find_time_windows(likes: TimedLikes, topic_vectors: np.ndarray) -> TimeWindows | None:
    """Return the validation windows, or None if the times carry no significant signal.

    The signal may be in documents, whose likes are concentrated in time or predict the next ones.
    It may be in users, whose latest like resembles their next more than an earlier one does.
    """
    like_count = len(likes.times)
    window_size = max(int(_WINDOW_FRACTION * like_count), _MIN_WINDOW_LIKES)
    window_count = min(int(_MAX_HELD_OUT_FRACTION * like_count) // window_size, _MAX_WINDOW_COUNT)
    starts = like_count - window_size * np.arange(window_count, 0, -1)
    starts = np.unique(np.searchsorted(likes.times, likes.times[starts]))
    bounds = [*starts[starts > 0].tolist(), like_count]
    if len(bounds) < 2:
        return None
    duration = float(np.median(np.diff(likes.times[np.array(bounds) - 1])))
    half_lives = duration * np.array(list(HALF_LIVES.values()))
    gains = _compute_trending_gains(
        compress_gaps(likes, duration), bounds, half_lives, len(topic_vectors)
    )
    best = int(gains.mean(axis=1).argmax())
    if (
        _are_likes_concentrated(likes)
        or _is_significant(gains[best])
        or _is_significant(_compute_recency_gains(likes, topic_vectors))
    ):
        return TimeWindows(likes.times[bounds[:-1]].tolist(), duration, float(half_lives[best]))
    return None


def _are_likes_concentrated(likes: TimedLikes) -> bool:
    """Return whether documents explain much of the variance in the ranks of their likes' times.

    This is the Kruskal-Wallis test, which needs far fewer likes than a test of predictions does.
    """
    _, positions, tie_counts = np.unique(likes.times, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(tie_counts) - tie_counts / 2)[positions]
    ranks -= ranks.mean()
    like_counts = np.bincount(likes.item_rows)
    statistic = (np.bincount(likes.item_rows, ranks) ** 2 / np.maximum(like_counts, 1)).sum()
    degrees_of_freedom = np.count_nonzero(like_counts) - 1
    excess = statistic / ranks.var() - degrees_of_freedom
    noise = _MIN_Z_SCORE * np.sqrt(2 * degrees_of_freedom)
    return bool(excess > max(noise, _MIN_EXPLAINED_VARIANCE * len(ranks)))


def _is_significant(gains: np.ndarray) -> bool:
    """Return whether the mean of independent `gains` is clearly positive."""
    if len(gains) < _MIN_USER_WINDOWS:
        return False
    return bool(gains.mean() * np.sqrt(len(gains)) > _MIN_Z_SCORE * gains.std() + 1e-6)


def _compute_trending_gains(
    likes: TimedLikes, bounds: list[int], half_lives: np.ndarray, document_count: int
) -> np.ndarray:
    """Return, by half-life and by user in each window, the log likelihood gain over popularity."""
    gains = []
    for start, stop in pairwise(bounds):
        earlier = likes.select_range(0, start)
        window = likes.select_range(start, stop)
        counts = np.bincount(earlier.item_rows, minlength=document_count) + 0.5
        popularity = counts[window.item_rows] / counts.sum()
        _, positions, like_counts = np.unique(
            window.user_rows, return_inverse=True, return_counts=True
        )
        window_gains = []
        for half_life in half_lives:
            decayed = earlier.count_decayed(earlier.times[-1], half_life, document_count)
            ratios = decayed[window.item_rows] / decayed.sum() / popularity
            log_ratios = np.log(1 - _TRENDING_MIXTURE + _TRENDING_MIXTURE * ratios)
            window_gains.append(np.bincount(positions, log_ratios) / like_counts)
        gains.append(window_gains)
    return np.hstack(gains)


def _compute_recency_gains(likes: TimedLikes, topic_vectors: np.ndarray) -> np.ndarray:
    """Return, by user, how much more their last like resembles the previous one than the first."""
    order = np.argsort(likes.user_rows, kind="stable")
    _, first, like_counts = np.unique(likes.user_rows[order], return_index=True, return_counts=True)
    last = (first + like_counts - 1)[like_counts >= 3]
    first = first[like_counts >= 3]
    # Equal times give no order, and the position of such likes follows from their documents.
    times = likes.times[order]
    is_ordered = (times[first] < times[last - 1]) & (times[last - 1] < times[last])
    item_rows = likes.item_rows[order]
    first_vectors, previous_vectors, last_vectors = (
        topic_vectors[item_rows[positions[is_ordered][:5000]]]
        for positions in (first, last - 1, last)
    )
    return (last_vectors * (previous_vectors - first_vectors)).sum(axis=1)
