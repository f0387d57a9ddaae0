"""In-place normalization of matrices to probability distributions."""

import numpy as np

_EPSILON = np.float32(1e-37)  # An all-zero row or column stays zero.
_BLOCK_ROWS = 64


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1, in place, and return `matrix`."""
    sums = np.einsum("ij->i", matrix)[:, None]
    matrix *= 1 / (sums + _EPSILON)
    return matrix


def normalize_columns(matrix: np.ndarray) -> np.ndarray:
    """Scale each column to sum to 1, in place, and return `matrix`."""
    # Sum in blocks, because a long float32 sum is inaccurate and a float64 sum is slow.
    block_count = len(matrix) // _BLOCK_ROWS
    blocked_row_count = block_count * _BLOCK_ROWS
    blocks = matrix[:blocked_row_count].reshape(block_count, _BLOCK_ROWS, matrix.shape[1])
    partial_sums = np.vstack([np.einsum("bij->bj", blocks), matrix[blocked_row_count:]])
    sums = partial_sums.sum(axis=0, dtype=np.float64).astype(np.float32)
    matrix *= 1 / (sums + _EPSILON)
    return matrix
