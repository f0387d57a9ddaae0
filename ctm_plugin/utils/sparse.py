"""Operations on the package's one sparse format: CSR with int32 indices."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array, safely_cast_index_arrays, sparray, spmatrix

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils.buffers import DiskBackedBuffer
from ctm_plugin.utils.threads import split_by_nonzeros

type SparseMatrix = csr_array
type MatrixSource = sparray | spmatrix | np.ndarray | tuple[object, ...]
"""The first argument of `csr_array`: a matrix, a shape, or a tuple of arrays."""

_MAX_NONZEROS = 2**31 - 1
_BLOCK_NONZEROS = 2_000_000


def _check_nonzero_count(nonzero_count: int) -> None:
    if nonzero_count > _MAX_NONZEROS:
        raise InputError(
            f"The matrix has {nonzero_count:,} non-zero entries, and the limit is "
            f"{_MAX_NONZEROS:,}. Use a subset of the data."
        )


def build_csr(
    source: MatrixSource,
    shape: tuple[int, int] | None = None,
    dtype: DTypeLike | None = None,
    copy: bool = False,
) -> SparseMatrix:
    """Return a `csr_array` of these constructor arguments, with int32 indices.

    SciPy preserves int64 indices, but the kernels and the saved format require int32.
    """
    matrix = csr_array(source, shape=shape, dtype=dtype, copy=copy)
    _check_nonzero_count(matrix.nnz)
    matrix.indices, matrix.indptr = safely_cast_index_arrays(matrix, np.int32)
    return matrix


def to_canonical_csr(source: MatrixSource, dtype: DTypeLike) -> SparseMatrix:
    """Return a CSR matrix with sorted int32 indices, no duplicates and no explicit zeros.

    The memory of `source` may be reused and reordered.
    """
    matrix = build_csr(source, dtype=dtype)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def get_row_indices(matrix: SparseMatrix) -> np.ndarray:
    """Return the row index of each nonzero."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def get_flat_indices(matrix: SparseMatrix) -> np.ndarray:
    """Return each nonzero's index in the flattened matrix, increasing if `matrix` is canonical."""
    return get_row_indices(matrix) * np.int64(matrix.shape[1]) + matrix.indices


def with_data(matrix: SparseMatrix, values: np.ndarray) -> SparseMatrix:
    """Return a matrix with the sparsity pattern of `matrix`, and `values` as its data."""
    return build_csr((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def select_nonzeros(matrix: SparseMatrix, is_selected: np.ndarray) -> SparseMatrix:
    """Return a float32 copy with only some entries. is_selected: (matrix.nnz,), ordered as data."""
    # Dropping the zeros would otherwise modify the index arrays that `matrix` shares.
    return to_canonical_csr(with_data(matrix, matrix.data * is_selected).copy(), np.float32)


def slice_rows(matrix: SparseMatrix, start: int, stop: int) -> SparseMatrix:
    """Return matrix[start:stop], whose data and indices are views."""
    nonzero_start = matrix.indptr[start]
    nonzero_stop = matrix.indptr[stop]
    block = build_csr((stop - start, matrix.shape[1]), dtype=matrix.dtype)
    # SciPy's constructor would copy a small view of a large array.
    block.data = matrix.data[nonzero_start:nonzero_stop]
    block.indices = matrix.indices[nonzero_start:nonzero_stop]
    block.indptr = matrix.indptr[start : stop + 1] - nonzero_start
    return block


def iter_row_blocks(matrix: SparseMatrix) -> Iterator[tuple[slice, SparseMatrix]]:
    """Yield consecutive row ranges and their blocks, which bounds the size of temporary arrays."""
    for start, stop in pairwise(split_by_nonzeros(matrix.indptr, _BLOCK_NONZEROS)):
        yield slice(start, stop), slice_rows(matrix, start, stop)


def sum_rows(matrix: SparseMatrix) -> np.ndarray:
    """Return the sum of each row, in float64."""
    ones = np.ones(matrix.shape[1])
    return np.concatenate([block @ ones for _, block in iter_row_blocks(matrix)])


def sum_columns(matrix: SparseMatrix) -> np.ndarray:
    """Return the sum of each column, in float64."""
    column_count = matrix.shape[1]
    block_sums = (
        np.bincount(block.indices, block.data, column_count) for _, block in iter_row_blocks(matrix)
    )
    return sum(block_sums, np.zeros(column_count))


def count_row_nonzeros(matrix: SparseMatrix) -> np.ndarray:
    """Return the number of stored entries in each row."""
    return np.diff(matrix.indptr)


def count_column_nonzeros(matrix: SparseMatrix) -> np.ndarray:
    """Return the number of stored entries in each column."""
    column_count = matrix.shape[1]
    block_counts = (
        np.bincount(block.indices, minlength=column_count) for _, block in iter_row_blocks(matrix)
    )
    return sum(block_counts, np.zeros(column_count, np.int64))


def stack_rows(blocks: Iterable[SparseMatrix], column_count: int) -> SparseMatrix:
    """Stack canonical int32 matrices vertically. A large result is on disk."""
    values = DiskBackedBuffer(np.int32)
    indices = DiskBackedBuffer(np.int32)
    row_lengths = [np.zeros(1, np.int64)]
    for block in blocks:
        values.append_values(block.data)
        indices.append_values(block.indices)
        row_lengths.append(np.diff(block.indptr))
    indptr = np.concatenate(row_lengths).cumsum()
    _check_nonzero_count(indptr[-1])
    shape = (len(indptr) - 1, column_count)
    return build_csr((values.to_array(), indices.to_array(), indptr.astype(np.int32)), shape)


def drop_empty_columns(matrix: SparseMatrix) -> tuple[np.ndarray, SparseMatrix]:
    """Return the indices of the non-empty columns, and the matrix of those columns."""
    is_used = np.zeros(matrix.shape[1], bool)
    is_used[matrix.indices] = True
    used_columns = np.flatnonzero(is_used)
    new_columns = np.cumsum(is_used, dtype=np.int32) - 1
    shape = (matrix.shape[0], len(used_columns))
    return used_columns, build_csr((matrix.data, new_columns[matrix.indices], matrix.indptr), shape)


def gather_rows(indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index pointer of some `rows` of a ragged array, and their values' indices."""
    row_lengths = indptr[rows + 1] - indptr[rows]
    new_indptr = np.concatenate([[0], np.cumsum(row_lengths)])
    offsets = np.repeat(indptr[rows] - new_indptr[:-1], row_lengths)
    return new_indptr, np.arange(new_indptr[-1]) + offsets
