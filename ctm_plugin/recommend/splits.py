"""Splitting likes into a training and a test matrix."""

import numpy as np

from ctm_plugin.utils import (
    SparseMatrix,
    count_column_nonzeros,
    count_row_nonzeros,
    select_nonzeros,
)


def split_likes(likes: SparseMatrix, is_test: np.ndarray) -> tuple[SparseMatrix, SparseMatrix]:
    """Return the training and test matrices. is_test: (likes.nnz,), ordered as `likes.data`."""
    return select_nonzeros(likes, ~is_test), select_nonzeros(likes, is_test)


def assign_folds(
    likes: SparseMatrix, fold_count: int, seed: int, min_like_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a fold for each like, stratified by document, and a fold for each document.

    The likes of a document with fewer than `min_like_count` get -1, so they are never held out.
    """
    rng = np.random.default_rng(seed)
    item_folds = rng.permutation(likes.shape[1]) % fold_count
    order = np.lexsort((rng.random(likes.nnz), likes.indices))
    like_folds = np.empty(likes.nnz, np.int64)
    like_folds[order] = np.arange(likes.nnz) % fold_count
    like_folds[count_column_nonzeros(likes)[likes.indices] < min_like_count] = -1
    return like_folds, item_folds


def find_test_users(train: SparseMatrix, test: SparseMatrix) -> np.ndarray:
    """Return the rows of the users who can be evaluated: those with likes in both matrices."""
    return np.flatnonzero((count_row_nonzeros(train) > 0) & (count_row_nonzeros(test) > 0))
