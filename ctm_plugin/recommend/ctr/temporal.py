"""Features from the times of reads: momentum, age, and a user's preference for new documents."""

from functools import cached_property

import numpy as np

from ctm_plugin.recommend.feedback import TimedLikes
from ctm_plugin.recommend.user_batch import UserBatch

# Half-lives, as multiples of the time scale. The ranker weighs them, so they span a wide range.
HALF_LIVES = {"shortest": 1 / 32, "short": 1 / 8, "medium": 1 / 2, "long": 2, "longest": 8}
_NOVELTY_HALF_LIFE = 2
_MAX_GAP = 1 / 8
_MOMENTUM_UNIT = 0.3  # the decayed like count at which the logarithm sets in


def compress_gaps(likes: TimedLikes, time_scale: float) -> TimedLikes:
    """Return `likes` on a clock that starts at 0, and stops in any long gap between two of them.

    Otherwise the first read after an outage, or one mistyped date, would age every document.
    """
    gaps = np.minimum(np.diff(likes.times, prepend=likes.times[0]), _MAX_GAP * time_scale)
    return likes._replace(times=np.cumsum(gaps))


class Timeline:
    """The times of a log's likes and documents. Ages are measured by `compress_gaps`' clock.

    published: (document_count,), NaN where unknown
    time_scale: the duration of one validation window, to which all half-lives are relative
    """

    def __init__(self, likes: TimedLikes, published: np.ndarray, time_scale: float) -> None:
        self.latest_time = float(likes.times[-1])
        self._time_scale = time_scale
        self._log_times = likes.times
        self._likes = compress_gaps(likes, time_scale)
        # A date that is further ahead than the log is long is an error, not a new document.
        is_plausible = published - self.latest_time <= self._likes.times[-1]
        # The earlier of publication and first like, or NaN if neither is known.
        self._release_times = np.where(is_plausible, self._convert_times(published), np.nan)
        np.fmin.at(self._release_times, likes.item_rows, self._likes.times)

    def _convert_times(self, times: np.ndarray | float) -> np.ndarray:
        """Return the clock's readings at `times`. Outside the log, it runs normally."""
        inside = np.clip(times, self._log_times[0], self.latest_time)
        return np.interp(inside, self._log_times, self._likes.times) + (times - inside)

    def count_recent_likes(self, now: float, half_life: float) -> np.ndarray:
        """Return (document_count,) decayed like counts. They stop decaying when the log ends."""
        clock_time = float(self._convert_times(min(now, self.latest_time)))
        return self._likes.count_decayed(clock_time, half_life, len(self._release_times))

    def _compute_freshness(self, ages: np.ndarray, half_life: float) -> np.ndarray:
        """Return 1 for a document of no age, falling to 0 for an old or undated one."""
        half_lives = np.clip(ages / (half_life * self._time_scale), 0, 50).astype(np.float32)
        return np.nan_to_num(np.exp2(-half_lives))

    def compute_item_features(self, now: float) -> dict[str, np.ndarray]:
        """Return, by coefficient name, features that are 0 for an old and inactive document."""
        ages = self._convert_times(now) - self._release_times
        features = {"undated": np.isnan(ages).astype(np.float32)}
        for name, half_life in HALF_LIVES.items():
            counts = self.count_recent_likes(now, half_life * self._time_scale)
            features[f"momentum:{name}"] = np.log1p(counts.astype(np.float32) / _MOMENTUM_UNIT)
            features[f"freshness:{name}"] = self._compute_freshness(ages, half_life)
        return features

    def compute_item_novelty(self, now: float) -> np.ndarray:
        """Return (document_count,): how new each document is, from 0 to 1."""
        return self._compute_freshness(
            self._convert_times(now) - self._release_times, _NOVELTY_HALF_LIFE
        )

    @cached_property
    def _mean_novelty(self) -> float:
        ages = self._likes.times - self._release_times[self._likes.item_rows]
        return float(self._compute_freshness(ages, _NOVELTY_HALF_LIFE).mean())

    def compute_user_novelty(self, users: UserBatch) -> np.ndarray:
        """Return (user_count,): how new each user's recent likes were when they read them."""
        _, item_rows, weights = users.recent_likes
        times = self._convert_times(self.latest_time if users.times is None else users.times)
        novelty = self._compute_freshness(
            times - self._release_times[item_rows], _NOVELTY_HALF_LIFE
        )
        user_count = len(users.vectors)
        positions = users.likes.row_indices
        weights = np.maximum(weights, 0)
        # One pseudo-like of average novelty shrinks a short history.
        totals = np.bincount(positions, weights * novelty, user_count) + self._mean_novelty
        return (totals / (np.bincount(positions, weights, user_count) + 1)).astype(np.float32)
