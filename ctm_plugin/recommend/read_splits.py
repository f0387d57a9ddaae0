"""The splits of a log that `evaluate_recommender` runs: random, by time, or given."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Interactions
from ctm_plugin.recommend.cutoffs import Window
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.splits import assign_folds, split_likes
from ctm_plugin.utils import (
    SparseMatrix,
    build_csr,
    count_column_nonzeros,
    count_row_nonzeros,
    emit_warning,
    get_flat_indices,
    get_row_indices,
    to_canonical_csr,
)

FOLD_COUNT = 5
IN_MATRIX = "in-matrix"
OUT_OF_MATRIX = "out-of-matrix"


class Task(NamedTuple):
    """The (user_count, document_count) likes to predict, and the documents to rank for them."""

    name: str
    test: SparseMatrix
    candidate_rows: np.ndarray


class ReadSplit(NamedTuple):
    """Training reads, and the tasks that have a test user.

    document_rows: the corpus's documents that exist in this split. Everything else refers to
        positions in this array, and to the rows of `reads.users`.
    history: that of `reads`
    seen: (user_count, document_count), nonzero for the pairs that are never ranked
    duration: that of the test window, if the split is by time
    """

    document_rows: np.ndarray
    reads: Interactions
    history: History
    seen: SparseMatrix
    tasks: list[Task]
    duration: float | None = None


def iter_fold_splits(
    reads: Interactions, history: History, fold_count: int, seed: int
) -> Iterator[ReadSplit]:
    """Yield a split for each task in each of the first `fold_count` folds. history: of `reads`."""
    likes = history.likes
    all_rows = np.arange(likes.shape[1])
    like_folds, item_folds = assign_folds(likes, FOLD_COUNT, seed, min_like_count=FOLD_COUNT)
    if reads.times is not None:
        # In a random split, times would reveal the future. The order keeps the latest rating last.
        reads = replace(reads.select_rows(np.argsort(reads.times, kind="stable")), times=None)
    read_indices = reads.user_rows.astype(np.int64) * len(all_rows) + reads.item_rows
    for fold in range(fold_count):
        is_test_pair = np.isin(read_indices, get_flat_indices(likes)[like_folds == fold])
        is_test_item = item_folds == fold
        for name, is_test, candidate_rows in (
            (IN_MATRIX, is_test_pair, all_rows),
            (OUT_OF_MATRIX, is_test_item[reads.item_rows], np.flatnonzero(is_test_item)),
        ):
            train_reads = reads.select_rows(~is_test)
            if not likes[train_reads.user_rows, train_reads.item_rows].sum():
                continue
            train = History.from_interactions(train_reads, len(all_rows), history.min_rating)
            test = _select_test_likes(likes, train.likes, train.seen)
            tasks = [Task(name, test, candidate_rows)] if test.nnz else []
            yield ReadSplit(all_rows, train_reads, train, train.seen, tasks)


def iter_time_splits(
    reads: Interactions, windows: list[Window], published: np.ndarray, min_rating: float | None
) -> Iterator[ReadSplit]:
    """Yield a split for each window. published: (document_count,), NaN where unknown."""
    times = reads.times
    assert times is not None
    for cutoff, end in windows:
        train_reads = reads.select_rows(times < cutoff)
        is_available = ~(published >= cutoff)
        is_available[train_reads.item_rows] = True
        document_rows = np.flatnonzero(is_available)
        item_rows = np.searchsorted(document_rows, train_reads.item_rows)
        train_reads = replace(train_reads, item_rows=item_rows, items=None)
        train = History.from_interactions(train_reads, len(document_rows), min_rating)
        later = History.from_interactions(
            reads.select_rows(times < end), len(published), min_rating
        )
        likes = to_canonical_csr(later.likes[:, document_rows], np.float32)
        tasks = _build_tasks(likes, train.likes, train.seen)
        duration = min(end, times.max()) - cutoff
        yield ReadSplit(document_rows, train_reads, train, train.seen, tasks, duration)


def build_given_split(
    reads: Interactions, train: History, test_reads: Interactions, model_seen: SparseMatrix | None
) -> ReadSplit:
    """Return the user's own split.

    train: the history of `reads`
    model_seen: (user_count, document_count), the reads of a fitted model, which are never tested
    """
    document_count = train.seen.shape[1]
    scale, test_reads = train.scale.interpret_ratings(test_reads)
    test = History.from_interactions(test_reads, document_count, scale.min_rating)
    likes = align_users(test.likes, test, train)
    seen = train.seen
    if model_seen is not None:
        seen = to_canonical_csr(seen + model_seen, np.float32)
    if overlap_count := likes.multiply(seen).count_nonzero():
        emit_warning(
            f"{overlap_count:,} of the {test.likes.nnz:,} likes in test are also training reads, "
            "so they are not evaluated."
        )
    duration = None
    if reads.times is not None and test_reads.times is not None:
        duration = float(np.ptp(test_reads.times))
    tasks = _build_tasks(likes, train.likes, seen)
    return ReadSplit(np.arange(document_count), reads, train, seen, tasks, duration)


def align_users(matrix: SparseMatrix, source: History, target: History) -> SparseMatrix:
    """Convert rows for the users of `source` to rows for those of `target`, matched by id."""
    user_rows = target.users.find_rows(source.users.values)[get_row_indices(matrix)]
    is_known = user_rows >= 0
    entries = (matrix.data[is_known], (user_rows[is_known], matrix.indices[is_known]))
    return to_canonical_csr(build_csr(entries, (len(target.users), matrix.shape[1])), np.float32)


def _select_test_likes(
    likes: SparseMatrix, train_likes: SparseMatrix, seen: SparseMatrix
) -> SparseMatrix:
    """Return the `likes` that are not in `seen`, of the users who have a training like."""
    is_unseen = ~np.isin(get_flat_indices(likes), get_flat_indices(seen))
    has_history = count_row_nonzeros(train_likes) > 0
    return split_likes(likes, is_unseen & has_history[get_row_indices(likes)])[1]


def _build_tasks(likes: SparseMatrix, train_likes: SparseMatrix, seen: SparseMatrix) -> list[Task]:
    """Divide the test likes by whether their document has a training read."""
    test = _select_test_likes(likes, train_likes, seen)
    is_cold_start = count_column_nonzeros(seen) == 0
    warm_test, cold_test = split_likes(test, is_cold_start[test.indices])
    tasks = [
        Task(IN_MATRIX, warm_test, np.arange(seen.shape[1])),
        Task(OUT_OF_MATRIX, cold_test, np.flatnonzero(is_cold_start)),
    ]
    return [task for task in tasks if task.test.nnz]
