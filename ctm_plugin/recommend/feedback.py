"""`Feedback`: the likes and dislikes that a model is fitted to, with their strengths and times."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ctm_plugin.recommend.user_batch import UserBatch, get_csr_rows
from ctm_plugin.utils import (
    SparseMatrix,
    count_column_nonzeros,
    gather_rows,
    get_row_indices,
    select_nonzeros,
)


class TimedLikes(NamedTuple):
    """Parallel arrays of likes, in order of time."""

    user_rows: np.ndarray
    item_rows: np.ndarray
    times: np.ndarray

    def select_range(self, start: int, stop: int) -> "TimedLikes":
        """Return the likes from position `start` to `stop`."""
        return TimedLikes(*(values[start:stop] for values in self))

    def count_decayed(self, now: float, half_life: float, document_count: int) -> np.ndarray:
        """Return each document's likes up to `now`, each halved for every `half_life` of age."""
        # Older likes would add less than a millionth each.
        start, stop = np.searchsorted(self.times, [now - 20 * half_life, now], side="right")
        weights = np.exp2((self.times[start:stop] - now) / half_life)
        return np.bincount(self.item_rows[start:stop], weights, document_count)


@dataclass(frozen=True)
class Feedback:
    """Signed confidences: positive for a like, negative for a dislike, and 1 for a typical like.

    matrix: (user_count, document_count) float32, with no stored zero
    times: (matrix.nnz,), in the order of `matrix.data`, or None if the log has no times
    """

    matrix: SparseMatrix
    times: np.ndarray | None = None

    @cached_property
    def likes(self) -> SparseMatrix:
        """(user_count, document_count): 1 for each like."""
        if (self.matrix.data == 1).all():
            return self.matrix
        return select_nonzeros(self.matrix, self.matrix.data > 0).sign()

    @cached_property
    def is_active(self) -> np.ndarray:
        """(document_count,): whether each document has a like or a dislike."""
        return count_column_nonzeros(self.matrix) > 0

    @cached_property
    def timed_likes(self) -> TimedLikes | None:
        """The likes in order of time, or None if the log has no times or no likes."""
        if self.times is None or not self.likes.nnz:
            return None
        positions = np.flatnonzero(self.matrix.data > 0)
        positions = positions[np.argsort(self.times[positions], kind="stable")]
        user_rows = get_row_indices(self.matrix)[positions]
        return TimedLikes(user_rows, self.matrix.indices[positions], self.times[positions])

    def select_entries(self, is_selected: np.ndarray) -> "Feedback":
        """Return the entries for which the (matrix.nnz,) mask is true."""
        times = None if self.times is None else self.times[is_selected]
        return Feedback(select_nonzeros(self.matrix, is_selected), times)

    def select_users(self, rows: np.ndarray, user_vectors: np.ndarray) -> UserBatch:
        """Return the users at `rows`. user_vectors: (user_count, width), those of all users."""
        likes = get_csr_rows(self.matrix, rows)
        if self.times is None:
            return UserBatch(user_vectors[rows], likes)
        _, positions = gather_rows(self.matrix.indptr, rows)
        return UserBatch(user_vectors[rows], likes, self.times[positions])
