"""Finding the users and documents that an update removes or affects."""

from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Interactions, PairsLike
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import as_table
from ctm_plugin.recommend.history import History
from ctm_plugin.utils import (
    IdIndex,
    IdSelection,
    as_list,
    emit_warning,
    format_value,
    get_flat_indices,
    get_row_indices,
)

_MAX_REPORTED_IDS = 20


class RowSelection(NamedTuple):
    """Sorted, distinct rows of users and of documents."""

    user_rows: np.ndarray
    item_rows: np.ndarray


NO_ROWS = RowSelection(np.empty(0, np.int64), np.empty(0, np.int64))


def find_rows_of_reads(users: IdIndex, reads: Interactions) -> RowSelection:
    """Return the users and documents that occur in `reads`, all of whose users are in `users`."""
    user_rows = users.find_rows(reads.users.values)[reads.user_rows]
    return RowSelection(np.unique(user_rows), np.unique(reads.item_rows))


def find_remaining_rows(index: IdIndex, removed_ids: IdSelection | None) -> np.ndarray:
    """Return the rows of `index` other than those of `removed_ids`, and warn of unknown ids."""
    ids = [] if removed_ids is None else as_list(removed_ids)
    removed_rows = index.find_rows(ids)
    unknown_ids = [format_value(ids[position]) for position in np.flatnonzero(removed_rows < 0)]
    if unknown_ids:
        emit_warning(
            f"{len(unknown_ids):,} {index.noun} ids are unknown or already removed: "
            f"{', '.join(unknown_ids[:_MAX_REPORTED_IDS])}."
        )
    return np.setdiff1d(np.arange(len(index)), removed_rows)


def find_removed_reads(history: History, items: IdIndex, reads: PairsLike | None) -> np.ndarray:
    """Return (history.seen.nnz,): whether each read is in `reads`. Warn of unknown reads."""
    if reads is None or (isinstance(reads, list | tuple) and not reads):
        return np.zeros(history.seen.nnz, bool)
    table = as_table(reads, "reads", ["user", "item"])
    user_rows = history.users.find_rows(table["user"])
    item_rows = items.find_rows(table["item"])
    requested = np.where((user_rows < 0) | (item_rows < 0), -1, user_rows * len(items) + item_rows)
    existing = get_flat_indices(history.seen)
    is_removed = np.isin(existing, requested)
    is_unknown = ~np.isin(requested, existing[is_removed])
    if is_unknown.any():
        emit_warning(
            f"{is_unknown.sum():,} of {len(table):,} reads are unknown or already removed "
            f"(first: {table.describe_row(int(is_unknown.argmax()))})."
        )
    return is_removed


def remove_reads(history: History, is_removed: np.ndarray) -> History:
    """Return `history` without the reads of the (history.seen.nnz,) mask."""
    if not is_removed.any():
        return history
    user_rows = get_row_indices(history.seen)
    return history.remove_reads(user_rows[is_removed], history.seen.indices[is_removed])


def find_rows_losing_reads(
    history: History, remaining: RowSelection, is_removed: np.ndarray
) -> RowSelection:
    """Return the remaining users and documents that lose a read, as rows after the removal.

    is_removed: (history.seen.nnz,), the reads that are removed singly

    Raises InputError if no like would remain.
    """
    user_rows = get_row_indices(history.seen)
    item_rows = history.seen.indices
    is_remaining = np.isin(user_rows, remaining.user_rows) & np.isin(item_rows, remaining.item_rows)
    is_remaining &= ~is_removed
    if not (is_remaining & history.is_like).any():
        raise InputError(
            "Removing these items, users and reads would leave no likes. Fit a new model instead."
        )
    return RowSelection(
        np.flatnonzero(np.isin(remaining.user_rows, user_rows[~is_remaining])),
        np.flatnonzero(np.isin(remaining.item_rows, item_rows[~is_remaining])),
    )
