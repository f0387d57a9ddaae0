"""`UserBatch`: the users that a query scores documents for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.utils import SparseMatrix

_RECENCY_HALF_LIFE = 10  # in later likes, because users differ in pace


class CsrArrays(NamedTuple):
    """The arrays of a CSR matrix. Constructing a SciPy matrix would dominate a one-user query."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @property
    def row_indices(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))


def get_csr_rows(matrix: SparseMatrix, rows: np.ndarray) -> CsrArrays:
    """Return the arrays of `matrix[rows]`."""
    if len(rows) == 1:
        start, stop = matrix.indptr[rows[0] : rows[0] + 2]
        return _build_row(matrix.indices[start:stop], matrix.data[start:stop])
    submatrix = matrix[rows]
    return CsrArrays(submatrix.indptr, submatrix.indices, submatrix.data)


def _build_row(indices: np.ndarray, values: np.ndarray) -> CsrArrays:
    return CsrArrays(np.array([0, len(indices)], np.int32), indices, values)


def mask_scores(scores: np.ndarray, entries: CsrArrays) -> None:
    """Set the (user_count, document_count) `scores` to -inf at `entries`."""
    scores[entries.row_indices, entries.indices] = -np.inf


@dataclass(frozen=True)
class UserBatch:
    """Some training users, or one anonymous user.

    vectors: (user_count, num_topics)
    likes: (user_count, document_count), confidences that are negative for dislikes
    times: the time of each entry of `likes`, if known
    text: an anonymous user's query, as a corpus of one document.
    text_features: (1, word_count), the tf-idf of `text`, if the model's score uses words
    text_share: the fraction of a mixed query that is `text`, after each part is normalized
    """

    vectors: np.ndarray
    likes: CsrArrays
    times: np.ndarray | None = None
    text: Corpus | None = None
    text_features: SparseMatrix | None = None
    text_share: float = 0.5

    @classmethod
    def from_query(cls, liked_rows: np.ndarray, text: Corpus | None) -> "UserBatch":
        """Return one anonymous user, whose vector is yet to be inferred."""
        likes = _build_row(liked_rows, np.ones(len(liked_rows), np.float32))
        return cls(np.empty((1, 0), np.float32), likes, text=text)

    def add_likes(self, liked_rows: np.ndarray, time: float | None) -> "UserBatch":
        """Return one user with more likes, which are their latest. The vector is not updated.

        liked_rows: sorted and distinct. A dislike of one of them becomes a like.
        time: the earliest time of the new likes, if there are times
        """
        rows = np.union1d(self.likes.indices, liked_rows).astype(np.int32)
        old_positions = np.searchsorted(rows, self.likes.indices)
        new_positions = np.searchsorted(rows, liked_rows)
        confidences = np.zeros(len(rows), np.float32)
        confidences[old_positions] = self.likes.data
        confidences[new_positions] = np.maximum(confidences[new_positions], 1)
        times = None
        if self.times is not None and time is not None:
            times = np.empty(len(rows))
            times[old_positions] = self.times
            times[new_positions] = np.nextafter(self.times.max(initial=time), np.inf)
        return replace(self, likes=_build_row(rows, confidences), times=times)

    @property
    def is_mixed(self) -> bool:
        """Whether the query has both a text and likes."""
        return self.text is not None and len(self.likes.indices) > 0

    @property
    def query_weights(self) -> np.ndarray:
        """(2,): the weights of the likes and of the text. Those of a mixed query have unit norm."""
        if not self.is_mixed:
            return np.ones(2, np.float32)
        shares = np.array([1 - self.text_share, self.text_share], np.float32)
        return shares / np.linalg.norm(shares)

    @property
    def like_counts(self) -> np.ndarray:
        """(user_count,): each user's number of likes, `text` included."""
        cumulative_counts = np.append(0, np.cumsum(self.likes.data > 0))
        return np.diff(cumulative_counts[self.likes.indptr]) + (self.text is not None)

    @cached_property
    def recent_likes(self) -> CsrArrays:
        """`likes`, each discounted by the number of the user's entries with a later time."""
        if self.times is None:
            return self.likes
        indptr, indices, confidences = self.likes
        user_positions = self.likes.row_indices
        _, time_ranks = np.unique(self.times, return_inverse=True)
        keys = user_positions * len(indices) + time_ranks
        later_counts = indptr[user_positions + 1] - np.searchsorted(np.sort(keys), keys, "right")
        discounts = np.exp2(-np.minimum(later_counts / _RECENCY_HALF_LIFE, 30), dtype=np.float32)
        return CsrArrays(indptr, indices, confidences * discounts)
