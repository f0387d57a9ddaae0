"""Products of sparse and dense matrices: the inner loops of EM and of conjugate gradients.

Dense matrices and vectors are padded to a multiple of LANES. `indices[offset:offset + length]`
selects rows of a dense matrix. The loops use four accumulators, to hide the latency of addition.
"""

import numpy as np

from ctm_plugin.numerics.jit import inlined, kernel
from ctm_plugin.numerics.simd import (
    LANES,
    allocate_padded,
    load,
    prefetch,
    reduce_add,
    splat,
    store,
)
from ctm_plugin.utils import SparseMatrix, ThreadPool, split_by_nonzeros

# `compute_row_dots` writes four results at a time, and so up to three beyond the last.
DOT_PADDING = 3
_OPERATIONS_PER_RANGE = 8_000_000
_PREFETCH_DISTANCE = 1024  # in float32 values


@inlined
def compute_row_dots(
    dense: np.ndarray,
    indices: np.ndarray,
    offset: int,
    length: int,
    vector: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set out[i] to `vector` dot the i-th selected row. `out` needs DOT_PADDING more elements."""
    last = offset + length - 1
    for i in range(0, length, 4):
        row0 = indices[np.uint64(offset + i)]
        row1 = indices[np.uint64(min(offset + i + 1, last))]
        row2 = indices[np.uint64(min(offset + i + 2, last))]
        row3 = indices[np.uint64(min(offset + i + 3, last))]
        sum0 = sum1 = sum2 = sum3 = splat(0)
        for k in range(0, len(vector), LANES):
            segment = load(vector, k)
            sum0 += segment * load(dense, (row0, k))
            sum1 += segment * load(dense, (row1, k))
            sum2 += segment * load(dense, (row2, k))
            sum3 += segment * load(dense, (row3, k))
        out[np.uint64(i)] = reduce_add(sum0)
        out[np.uint64(i + 1)] = reduce_add(sum1)
        out[np.uint64(i + 2)] = reduce_add(sum2)
        out[np.uint64(i + 3)] = reduce_add(sum3)


@inlined
def sum_weighted_rows(
    dense: np.ndarray,
    indices: np.ndarray,
    offset: int,
    length: int,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out` to the sum of the selected rows, the i-th multiplied by weights[i]."""
    last = len(out) - LANES
    for k0 in range(0, len(out), 4 * LANES):
        k1 = min(k0 + LANES, last)
        k2 = min(k0 + 2 * LANES, last)
        k3 = min(k0 + 3 * LANES, last)
        sum0 = sum1 = sum2 = sum3 = splat(0)
        for i in range(length):
            row = indices[np.uint64(offset + i)]
            weight = splat(weights[np.uint64(i)])
            sum0 += weight * load(dense, (row, k0))
            sum1 += weight * load(dense, (row, k1))
            sum2 += weight * load(dense, (row, k2))
            sum3 += weight * load(dense, (row, k3))
        store(out, k0, sum0)
        store(out, k1, sum1)
        store(out, k2, sum2)
        store(out, k3, sum3)


@inlined
def prefetch_rows(dense: np.ndarray, indices: np.ndarray, offset: int, length: int) -> None:
    """Prefetch rows that `indices` selects later, which the hardware cannot predict."""
    distance = _PREFETCH_DISTANCE // dense.shape[1] + 1
    for position in range(
        offset + max(length, distance), min(offset + length + distance, len(indices))
    ):
        row = indices[np.uint64(position)]
        for k in range(0, dense.shape[1], LANES):
            prefetch(dense, (row, k))


@inlined
def get_row_extent(indptr: np.ndarray, row: int) -> tuple[int, int]:
    """Return the offset and the number of a CSR row's nonzeros."""
    return np.int64(indptr[row]), np.int64(indptr[row + 1] - indptr[row])  # type: ignore[return-value]


@inlined
def get_max_row_length(indptr: np.ndarray, start: int, stop: int) -> int:
    """Return the maximum number of nonzeros in the CSR rows start:stop."""
    max_length = 0
    for row in range(start, stop):
        max_length = max(max_length, indptr[row + 1] - indptr[row])
    return max_length


@kernel
def _multiply_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set out[start:stop] to those rows of a CSR matrix times the padded `dense`."""
    for row in range(start, stop):
        offset, length = get_row_extent(indptr, row)
        prefetch_rows(dense, indices, offset, length)
        sum_weighted_rows(dense, indices, offset, length, values[offset:], out[row])


@kernel
def _compute_sampled_dots(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out` to left @ right.T at the nonzeros of the CSR rows start:stop."""
    dots = np.empty(get_max_row_length(indptr, start, stop) + DOT_PADDING, np.float32)
    for row in range(start, stop):
        offset, length = get_row_extent(indptr, row)
        prefetch_rows(right, indices, offset, length)
        compute_row_dots(right, indices, offset, length, left[row], dots)
        for i in range(length):
            out[offset + i] = dots[i]


@kernel
def _add_sparse_product(
    left_indptr: np.ndarray,
    left_indices: np.ndarray,
    left_values: np.ndarray,
    right_indptr: np.ndarray,
    right_indices: np.ndarray,
    right_values: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(out)):
        for i in range(left_indptr[row], left_indptr[row + 1]):
            inner = left_indices[i]
            weight = left_values[i]
            for j in range(np.uint32(right_indptr[inner]), np.uint32(right_indptr[inner + 1])):
                out[row, np.uint32(right_indices[j])] += weight * right_values[j]


def add_sparse_product(
    left: tuple[np.ndarray, np.ndarray, np.ndarray], right: SparseMatrix, out: np.ndarray
) -> None:
    """Add left @ right to the dense `out`. `left` is a CSR matrix's (indptr, indices, data)."""
    _add_sparse_product(*left, right.indptr, right.indices, right.data, out)


def split_by_work(matrix: SparseMatrix, width: int, passes: int = 1) -> list[int]:
    """Return the bounds of row ranges, where each nonzero costs `width * passes` operations."""
    return split_by_nonzeros(matrix.indptr, _OPERATIONS_PER_RANGE // (width * passes))


def multiply_sparse_dense(
    matrix: SparseMatrix, dense: np.ndarray, threads: ThreadPool, out: np.ndarray | None = None
) -> np.ndarray:
    """Return matrix @ dense, for a float32 `matrix` and a padded `dense`."""
    out = allocate_padded(matrix.shape[0], dense.shape[1]) if out is None else out
    bounds = split_by_work(matrix, dense.shape[1])
    threads.map_ranges(
        _multiply_rows, bounds, matrix.indptr, matrix.indices, matrix.data, dense, out
    )
    return out


def compute_sampled_dot_products(
    matrix: SparseMatrix, left: np.ndarray, right: np.ndarray, threads: ThreadPool
) -> np.ndarray:
    """Return left @ right.T at the nonzeros of `matrix`, for padded `left` and `right`."""
    out = np.empty(matrix.nnz, np.float32)
    bounds = split_by_work(matrix, left.shape[1])
    threads.map_ranges(
        _compute_sampled_dots, bounds, matrix.indptr, matrix.indices, left, right, out
    )
    return out
