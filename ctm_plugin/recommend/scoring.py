"""`Scorer`: the dot product u.v, and the interface that richer scores extend."""

from datetime import date
from functools import cached_property
from typing import Self

import numpy as np

from ctm_plugin.data import convert_times
from ctm_plugin.exceptions import InputError
from ctm_plugin.recommend.explanation import Explanation
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.utils import count_column_nonzeros, format_value

type TimeLike = str | float | date | np.datetime64


class Scorer:
    """Scores documents for users at one point in time.

    item_vectors, text_vectors: (document_count, num_topics)
    """

    def __init__(
        self, item_vectors: np.ndarray, text_vectors: np.ndarray, feedback: Feedback
    ) -> None:
        self._item_vectors = item_vectors
        self._text_vectors = text_vectors
        self.feedback = feedback

    def shift_time(self, now: float) -> Self:
        """Return the scorer for the time `now`. By default it is that of the latest read."""
        return self

    def score_users(self, users: UserBatch) -> np.ndarray:
        """Return the (user_count, document_count) scores."""
        return users.vectors @ self._item_vectors.T

    def score_items(self, users: UserBatch, item_rows: np.ndarray) -> np.ndarray:
        """Return the (user_count, len(item_rows)) scores, without scoring other documents."""
        return users.vectors @ self._item_vectors[item_rows].T

    @cached_property
    def fallback_scores(self) -> np.ndarray:
        """(document_count,): the scores for a user with no likes, as a fraction of all users."""
        likes = self.feedback.likes
        return count_column_nonzeros(likes) / likes.shape[0]

    def score_with_fallback(self, users: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the (user_count, document_count) scores, and which users got the fallback."""
        scores = self.score_users(users)
        is_fallback = users.like_counts == 0
        if is_fallback.any():
            scores[is_fallback] = self.fallback_scores
        return scores, is_fallback

    def explain_scores(
        self, user: UserBatch, attributions: np.ndarray, item_rows: np.ndarray
    ) -> Explanation:
        """Split one user's scores. attributions: (like_count, num_topics), summing to u."""
        return Explanation(
            user_vector=user.vectors[0],
            user=user,
            attributions=attributions,
            item_vectors=self._item_vectors[item_rows],
            text_vectors=self._text_vectors[item_rows],
            terms=[],
        )

    def build_dense_vectors(self, users: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return vectors of `users` and of all documents whose dot products approach the scores."""
        return users.vectors, self._item_vectors


def parse_now(now: TimeLike | None, feedback: Feedback) -> float | None:
    """Return the argument `now` on the time axis of `feedback`, or None for the default."""
    if now is None:
        return None
    if feedback.timed_likes is None:
        raise InputError(
            f"now={format_value(now)} needs a model that uses the times of reads. Omit now, or "
            "fit a CTR, with use_words=True, to reads with a time column."
        )
    (time,) = convert_times([now], lambda _: "now")
    # This also rejects a year or another unit where the log has dates.
    if not feedback.timed_likes.times[0] <= time < np.inf:
        raise InputError(
            f"now must be a time from the first like on; got {format_value(now)}. "
            "Write it in the format of the reads' time column."
        )
    return float(time)


def compute_row_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
