"""`History`: the documents that each user has read, with their ratings, weights and times."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ctm_plugin.data import Interactions
from ctm_plugin.exceptions import InputError
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.rating_scale import RatingScale, compute_bounds
from ctm_plugin.recommend.read_values import ReadValues
from ctm_plugin.storage import Archive, EntryGroup, encode_matrix, read_matrix
from ctm_plugin.utils import (
    IdIndex,
    SparseMatrix,
    build_csr,
    emit_warning,
    get_row_indices,
    to_canonical_csr,
    with_data,
)

_MAX_CONFIDENCE = 3.0
_MIN_CONFIDENCE = 1e-3  # Keeps a tiny weight from rounding to zero in float32.


@dataclass(frozen=True)
class History:
    """The reads of a fitted recommender. Each is a like, a dislike, or neither.

    seen: (user_count, document_count), 1 for each read
    values: arrays of shape (seen.nnz,), in the order of `seen.data`
    read_weight: the median weight of a training read, which a read without a weight gets
    like_weight: the median total weight of a training like, which has confidence 1
    """

    users: IdIndex
    seen: SparseMatrix
    values: ReadValues
    scale: RatingScale
    has_times: bool = False
    read_weight: float = 1.0
    like_weight: float = 1.0

    @classmethod
    def from_interactions(
        cls, reads: Interactions, document_count: int, min_rating: float | None
    ) -> "History":
        """Validate training reads. If `min_rating` is None, it is inferred from their ratings."""
        scale, reads = RatingScale(min_rating).interpret_ratings(reads)
        read_weight = 1.0 if reads.weights is None else _compute_positive_median(reads.weights)
        seen, values = _merge_reads(
            reads.user_rows,
            reads.item_rows,
            ReadValues.from_interactions(reads, read_weight, 0.0),
            (len(reads.users), document_count),
        )
        history = cls(reads.users, seen, values, scale, reads.times is not None, read_weight)
        is_like = history.is_like
        if is_like.any():
            return replace(history, like_weight=_compute_positive_median(values.weights[is_like]))
        if scale.bounds is None or (values.ratings >= scale.min_rating).any():
            raise InputError(
                "No read has a positive weight, so there are no likes to fit. Check the weight "
                "column and event_weights (--event-weights)."
            )
        raise InputError(
            f"No rating reaches min_rating={scale.min_rating:g}, so there are no likes to fit. "
            "Lower min_rating (--min-rating)."
        )

    @property
    def ratings(self) -> np.ndarray:
        """(seen.nnz,): each read's latest rating, or NaN."""
        return self.values.ratings

    @property
    def times(self) -> np.ndarray | None:
        """(seen.nnz,): the time of each pair's first read, or None for a log without times."""
        return self.values.first_times if self.has_times else None

    @property
    def min_rating(self) -> float | None:
        """The lowest rating of a like, or None if there is no rating scale yet."""
        return self.scale.min_rating

    @property
    def is_like(self) -> np.ndarray:
        """(seen.nnz,): whether each read is a like."""
        is_positive = np.isnan(self.ratings) & (self.values.weights > 0)
        if self.min_rating is not None:
            is_positive |= self.ratings >= np.float32(self.min_rating)
        return is_positive & (self.values.dislikes == 0)

    @property
    def confidences(self) -> np.ndarray:
        """(seen.nnz,): positive for a like, negative for a dislike, and 0 for any other read."""
        values = self.values
        strengths = _saturate_weights(values.weights / self.like_weight)
        # A high rating is at least a typical like, however briefly the item was read.
        strengths = np.where(np.isnan(self.ratings), strengths, np.maximum(strengths, 1))
        is_like = self.is_like
        confidences = np.where(is_like, strengths, 0).astype(np.float32)
        if self.scale.max_dislike is not None:
            confidences[~is_like & (self.ratings <= np.float32(self.scale.max_dislike))] = -1
        is_dislike = values.dislikes > 0
        confidences[is_dislike] = -_saturate_weights(values.dislikes[is_dislike] / self.like_weight)
        return confidences

    @cached_property
    def likes(self) -> SparseMatrix:
        """(user_count, document_count): 1 for each like."""
        is_like = self.is_like
        return self.seen if is_like.all() else self._build_matrix(self.seen.data, is_like)

    @cached_property
    def feedback(self) -> Feedback:
        """The signed confidences of the likes and dislikes, with any times."""
        confidences = self.confidences
        if (confidences == 1).all():
            return Feedback(self.seen, self.times)
        has_entry = confidences != 0
        times = None if self.times is None else self.times[has_entry]
        return Feedback(self._build_matrix(confidences, has_entry), times)

    @cached_property
    def popularity(self) -> np.ndarray:
        """(document_count,): each document's number of likes."""
        return np.bincount(self.likes.indices, minlength=self.seen.shape[1])

    @cached_property
    def rating_matrix(self) -> SparseMatrix:
        """(user_count, document_count): the ratings. A rating of 0 is a stored entry."""
        return self._build_matrix(self.ratings, ~np.isnan(self.ratings))

    def _build_matrix(self, data: np.ndarray, is_stored: np.ndarray) -> SparseMatrix:
        """Return the matrix of the (seen.nnz,) `data`, with an entry where `is_stored` is true."""
        cumulative_counts = np.concatenate([[0], np.cumsum(is_stored)])
        indptr = cumulative_counts[self.seen.indptr].astype(np.int32)
        return build_csr((data[is_stored], self.seen.indices[is_stored], indptr), self.seen.shape)

    def append_reads(self, reads: Interactions) -> "History":
        """Return a history with more reads. New users come last."""
        scale, reads = self.scale.interpret_ratings(reads)
        is_new_user = self.users.find_rows(reads.users.values) < 0
        users = self.users.append_ids(reads.users.select_rows(np.flatnonzero(is_new_user)))
        user_rows = users.find_rows(reads.users.values)[reads.user_rows]
        old_values = self.values
        latest_time = float(old_values.last_times.max()) if self.seen.nnz else 0.0
        new_values = ReadValues.from_interactions(reads, self.read_weight, latest_time)
        if reads.times is not None and not self.has_times:
            emit_warning(
                "The model was fitted without times, so the times of these reads only order them. "
                "To use time in recommendations, fit it to reads with times."
            )
            old_values = old_values._replace(last_times=np.full(self.seen.nnz, -np.inf))
        seen, values = _merge_reads(
            np.concatenate([get_row_indices(self.seen), user_rows]),
            np.concatenate([self.seen.indices, reads.item_rows]),
            old_values.append_rows(new_values),
            (len(users), self.seen.shape[1]),
        )
        if not self.has_times:
            zeros = np.zeros(seen.nnz)
            values = values._replace(first_times=zeros, last_times=zeros)
        return replace(self, users=users, seen=seen, values=values, scale=scale)

    def remove_reads(self, user_rows: np.ndarray, item_rows: np.ndarray) -> "History":
        """Return the history without the pairs in two parallel arrays. Every user keeps its row."""
        shape = self.seen.shape
        keys = _compute_pair_keys(get_row_indices(self.seen), self.seen.indices, shape)
        is_kept = ~np.isin(keys, _compute_pair_keys(user_rows, item_rows, shape))
        seen = self._build_matrix(self.seen.data, is_kept)
        return replace(self, seen=seen, values=self.values.select_rows(is_kept))

    def append_documents(self, added_count: int) -> "History":
        """Return a history with `added_count` more documents, which have no reads."""
        seen = self.seen
        shape = (seen.shape[0], seen.shape[1] + added_count)
        return replace(self, seen=build_csr((seen.data, seen.indices, seen.indptr), shape=shape))

    def select_users(self, rows: np.ndarray) -> "History":
        """Return the history of the users at `rows`."""
        return self._select_reads(self.users.select_rows(rows), self._build_positions()[rows])

    def select_documents(self, rows: np.ndarray) -> "History":
        """Return the history of the documents at `rows`."""
        return self._select_reads(self.users, self._build_positions()[:, rows])

    def _build_positions(self) -> SparseMatrix:
        """Return `seen` with each read's position in `values`, from 1 so that none is zero."""
        return with_data(self.seen, np.arange(1, self.seen.nnz + 1))

    def _select_reads(self, users: IdIndex, positions: SparseMatrix) -> "History":
        positions = to_canonical_csr(positions, np.int64)
        seen = with_data(positions, np.ones(positions.nnz, np.float32))
        values = self.values.select_rows(positions.data - 1)
        return replace(self, users=users, seen=seen, values=values)

    def to_entries(self) -> EntryGroup:
        """Return the entries of the saved format. An array that equals its default is omitted."""
        values = self.values
        is_rated = ~np.isnan(self.ratings)
        arrays_and_defaults = {
            "weights": (values.weights, ~is_rated),
            "dislikes": (values.dislikes, 0),
            "first_times": (values.first_times, 0),
            "last_times": (values.last_times, values.first_times),
        }
        return EntryGroup(
            {
                "ids": self.users.values,
                "seen": encode_matrix(self.seen),
                "rated": is_rated,
                "ratings": self.ratings[is_rated],
                "scale": self.scale.to_json(),
                "has_times": self.has_times,
                "median_weights": [self.read_weight, self.like_weight],
                **{
                    key: array
                    for key, (array, default) in arrays_and_defaults.items()
                    if (array != default).any()
                },
            }
        )

    @classmethod
    def from_archive(cls, archive: Archive, document_count: int) -> "History":
        """Decode the entries that `to_entries` returns, or those of format version 1."""
        users = IdIndex(archive.read_json("ids"), "user")
        seen = read_matrix(archive / "seen", np.float32, len(users), document_count)
        is_rated = archive.read_array("rated", bool, seen.nnz)
        ratings = np.full(seen.nnz, np.nan, np.float32)
        ratings[is_rated] = archive.read_array("ratings", np.float32, int(is_rated.sum()))

        def read_values(key: str, default: np.ndarray) -> np.ndarray:
            return archive.read_array(key, np.float64, seen.nnz) if key in archive else default

        zeros = np.zeros(seen.nnz)
        first_times = read_values("first_times", zeros)
        values = ReadValues(
            ratings,
            read_values("weights", (~is_rated).astype(np.float64)),
            read_values("dislikes", zeros),
            first_times,
            read_values("last_times", first_times),
        )
        if archive.version == 1:
            # Its vectors were fitted without dislikes, so no rating becomes one.
            min_rating = archive.read_json("min_rating")
            bounds = compute_bounds(ratings[is_rated], min_rating) if is_rated.any() else None
            return cls(users, seen, values, RatingScale(min_rating, bounds=bounds))
        scale = RatingScale.from_json(archive.read_json("scale"))
        read_weight, like_weight = archive.read_json("median_weights")
        has_times = archive.read_json("has_times")
        return cls(users, seen, values, scale, has_times, read_weight, like_weight)


def _compute_pair_keys(
    user_rows: np.ndarray, item_rows: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    return np.asarray(user_rows, np.int64) * shape[1] + item_rows


def _merge_reads(
    user_rows: np.ndarray, item_rows: np.ndarray, values: ReadValues, shape: tuple[int, int]
) -> tuple[SparseMatrix, ReadValues]:
    """Return the matrix of the distinct pairs, and their values in the order of its entries."""
    keys, pair_values = values.merge_pairs(_compute_pair_keys(user_rows, item_rows, shape))
    seen = build_csr((np.ones(len(keys)), np.divmod(keys, shape[1])), shape)
    return to_canonical_csr(seen, np.float32), pair_values


def _compute_positive_median(weights: np.ndarray) -> float:
    positive_weights = weights[weights > 0]
    return float(np.median(positive_weights)) if len(positive_weights) else 1.0


def _saturate_weights(relative_weights: np.ndarray) -> np.ndarray:
    """Return confidences: a concave function that maps 1 to 1, and approaches `_MAX_CONFIDENCE`."""
    confidences = _MAX_CONFIDENCE * relative_weights / (relative_weights + _MAX_CONFIDENCE - 1)
    return np.maximum(confidences, _MIN_CONFIDENCE)
