"""Selecting the largest scores of each row."""

import numpy as np

from ctm_plugin.numerics.jit import inlined, kernel
from ctm_plugin.numerics.simd import LANES, compare_greater, find_lowest_bit, load, splat

_MIN_RATIO_TO_BEST = 0.2


def select_top_k(
    scores: np.ndarray, n: int, threshold: float = -np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's n largest scores, best first.

    Ties go to the earlier column. Only scores above `threshold` are selected; if a row has
    fewer than n of those, its remaining columns are -1.
    """
    scores = np.require(np.atleast_2d(scores), np.float32, ["C", "W"])
    shape = (len(scores), min(n, scores.shape[1]))
    columns = np.full(shape, -1, np.int64)
    values = np.full(shape, threshold, np.float32)
    if columns.size:
        _select_rows(scores, columns, values)
    return columns, values


def find_top_indices(scores: np.ndarray, n: int) -> np.ndarray:
    """Return the indices of a vector's n largest scores, excluding -inf."""
    columns = select_top_k(scores, n)[0][0]
    return columns[columns >= 0]


def find_leading_columns(scores: np.ndarray, n: int) -> list[np.ndarray]:
    """Return the columns of each row's n largest positive scores, if near enough to the best."""
    columns, values = select_top_k(scores, n, threshold=0)
    is_leading = (columns >= 0) & (values >= _MIN_RATIO_TO_BEST * values[:, :1])
    return [row[mask] for row, mask in zip(columns, is_leading, strict=True)]


@inlined
def _is_worse(value: float, column: int, other_value: float, other_column: int) -> bool:
    return (value < other_value) | ((value == other_value) & (column > other_column))


@inlined
def _replace_root(
    columns: np.ndarray, values: np.ndarray, row: int, heap_size: int, column: int, value: float
) -> None:
    """Replace the root of the min-heap in [row, :heap_size], and sift the new entry down."""
    parent = 0
    while 2 * parent + 1 < heap_size:
        child = 2 * parent + 1
        sibling = min(child + 1, heap_size - 1)
        child += _is_worse(
            values[row, sibling], columns[row, sibling], values[row, child], columns[row, child]
        )
        if not _is_worse(values[row, child], columns[row, child], value, column):
            break
        columns[row, parent] = columns[row, child]
        values[row, parent] = values[row, child]
        parent = child
    columns[row, parent] = column
    values[row, parent] = value


@kernel
def _select_rows(scores: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    """Fill `columns` and `values`, which are (row_count, n) and initially -1 and the threshold."""
    n = columns.shape[1]
    width = scores.shape[1]
    for row in range(len(scores)):
        for offset in range(0, width, LANES):
            if offset + LANES <= width:
                candidate_mask = compare_greater(load(scores, (row, offset)), splat(values[row, 0]))
            else:
                candidate_mask = (1 << (width - offset)) - 1
            while candidate_mask:
                column = offset + find_lowest_bit(candidate_mask)
                candidate_mask &= candidate_mask - 1
                if scores[row, column] > values[row, 0]:
                    _replace_root(columns, values, row, n, column, scores[row, column])
        # Heapsort leaves the best entry first.
        for heap_size in range(n - 1, 0, -1):
            column = columns[row, heap_size]
            value = values[row, heap_size]
            columns[row, heap_size] = columns[row, 0]
            values[row, heap_size] = values[row, 0]
            _replace_root(columns, values, row, heap_size, column, value)
