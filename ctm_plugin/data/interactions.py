"""Interaction logs: which user read which document, with optional ratings, weights and times."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ctm_plugin.data.document_ids import check_references, report_unknown_documents
from ctm_plugin.data.inputs import PairsLike
from ctm_plugin.data.logs import MAX_RATING, Log, read_log
from ctm_plugin.data.times import convert_times
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import IdIndex, SparseMatrix, emit_warning

# SciPy sums duplicate entries, so a matrix with more ones than this holds counts, not ratings.
_MIN_FRACTION_OF_ONES = 0.9


def _describe_position(position: int) -> str:
    return f"Read {position + 1:,}"


@dataclass(frozen=True)
class Interactions:
    """A validated log. Each array has shape (interaction_count,).

    user_rows, item_rows: rows of `users`, and of the corpus.
    ratings: NaN where there is none.
    times: finite, as `convert_times` returns them, or None for a log without times.
    weights: negative for a dislike and NaN where there is none, or None for a log without weights.
    items: the documents that the log was validated against.
    describe_read: returns the location in the input of the read at a position.
    """

    users: IdIndex
    user_rows: np.ndarray
    item_rows: np.ndarray
    ratings: np.ndarray
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    items: IdIndex | None = None
    describe_read: Callable[[int], str] = _describe_position

    def __len__(self) -> int:
        return len(self.user_rows)

    def select_rows(self, rows: np.ndarray) -> "Interactions":
        """Return the reads that a mask or an array of indices selects. Every user keeps its row."""
        positions = np.arange(len(self))[rows]
        describe_read = self.describe_read
        return replace(
            self,
            user_rows=self.user_rows[positions],
            item_rows=self.item_rows[positions],
            ratings=self.ratings[positions],
            times=None if self.times is None else self.times[positions],
            weights=None if self.weights is None else self.weights[positions],
            describe_read=lambda position: describe_read(int(positions[position])),
        )


def as_interactions(
    reads: PairsLike | Interactions,
    items: IdIndex,
    time: str | None = None,
    day_first: bool | None = None,
    *,
    is_fitted: bool = False,
) -> Interactions:
    """Validate a path, a DataFrame, (user, item) pairs or a sparse matrix against `items`.

    time: the name of the time column, if every read must have a time.
    is_fitted: whether `items` belongs to a model that was already fitted to reads.
    """
    if isinstance(reads, Interactions):
        if not (reads.items is None or reads.items is items or reads.items.values == items.values):
            raise InputError("The reads were validated against other documents. Pass their table.")
        interactions = reads
    elif sparse.issparse(reads):
        if time:
            raise InputError("A matrix of reads has no times. Pass a table.")
        interactions = _convert_matrix(reads, items)
    else:
        log = reads if isinstance(reads, Log) else read_log(reads, {"time": time}, None, day_first)
        interactions = _convert_log(log, items, time, is_fitted)
    if time and interactions.times is None:
        raise InputError(f"time={time!r} needs reads with times, and these have none.")
    return interactions


def _convert_log(log: Log, items: IdIndex, time: str | None, is_fitted: bool) -> Interactions:
    user_ids = log["user"]
    item_ids = log["item"]
    item_rows = items.find_rows(item_ids)
    check_references(items, item_ids, log.source, is_fitted=is_fitted)
    is_known = item_rows >= 0
    report_unknown_documents(log, is_known, "reads", item_ids.__getitem__, items)
    rows = np.flatnonzero(is_known & log.is_read)
    if not len(rows):
        raise InputError(f"{log.source} contains no reads, only impressions.")

    def describe_read(position: int) -> str:
        return log.describe_row(int(rows[position]))

    users, user_rows = IdIndex.factorize_values([user_ids[row] for row in rows.tolist()], "user")
    values = log.values.iloc[rows]
    ratings = values["rating"].to_numpy() if "rating" in values else np.full(len(rows), np.nan)
    weights = values["weight"].to_numpy() if "weight" in values else None
    times = None
    if "time" in values:
        times = _fill_times(convert_times(values["time"], describe_read), describe_read, time)
    return Interactions(
        users, user_rows, item_rows[rows], ratings, times, weights, items, describe_read
    )


def _fill_times(
    times: np.ndarray, describe_read: Callable[[int], str], required_column: str | None
) -> np.ndarray | None:
    """Replace missing times with the earliest. Return None if every time is missing."""
    is_missing = np.isnan(times)
    if not is_missing.any():
        return times
    location = describe_read(int(is_missing.argmax()))
    if required_column:
        raise InputError(
            f"{location}: the {required_column} is missing. Fill it in or remove the row."
        )
    if is_missing.all():
        return None
    emit_warning(
        f"{is_missing.sum():,} of {len(times):,} reads have no time (first: {location}). "
        "They count as the oldest."
    )
    return np.where(is_missing, np.nanmin(times), times)


def _convert_matrix(matrix: SparseMatrix, items: IdIndex) -> Interactions:
    if matrix.ndim != 2 or matrix.shape[1] != len(items):
        raise InputError(
            f"The matrix of reads has shape {matrix.shape}, but needs one row per user and one "
            f"column for each of the {len(items):,} documents."
        )
    entries = matrix.tocoo()
    is_nonzero = entries.data != 0
    values = entries.data[is_nonzero].astype(float)
    if not len(values) or not (np.abs(values) <= MAX_RATING).all():
        raise InputError(
            f"The matrix of reads must be finite, from {-MAX_RATING:g} to {MAX_RATING:g}, and have "
            "at least one nonzero entry."
        )
    users = IdIndex.from_row_count(matrix.shape[0], "user")
    user_rows = entries.row[is_nonzero]
    item_rows = entries.col[is_nonzero]

    def describe_read(position: int) -> str:
        return f"The matrix of reads, row {user_rows[position]}, column {item_rows[position]}"

    reads = Interactions(users, user_rows, item_rows, values, None, None, items, describe_read)
    is_one = values == 1
    if is_one.mean() <= _MIN_FRACTION_OF_ONES or (values < 1).any():
        return reads
    reads = replace(reads, ratings=np.full(len(values), np.nan))
    if is_one.all():
        return reads
    emit_warning(
        f"{(~is_one).sum():,} entries of the matrix exceed 1. "
        "They count as repeated reads, not ratings."
    )
    return replace(reads, weights=values)
