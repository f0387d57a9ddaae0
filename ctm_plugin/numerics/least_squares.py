"""The weighted least-squares step that fits user factors, item factors and link offsets.

Each row x solves (G + w sum v v') x = sum t v + lambda m. The sums run over the row's nonzeros,
each with a vector v and a target t. G is shared by all rows, and m is the row's prior mean. If the
targets are signed confidences, each term v v' is also multiplied by |t|.

The solution is G^-1 (lambda m + sum c v), with one unknown c per nonzero. After G^-1 is applied
once to all vectors, conjugate gradients find c in O(nonzeros x width) per step, and in exact
arithmetic need no more steps than the row has nonzeros.
"""

import numpy as np

from ctm_plugin.numerics.jit import inlined, kernel
from ctm_plugin.numerics.products import (
    DOT_PADDING,
    compute_row_dots,
    get_max_row_length,
    get_row_extent,
    split_by_work,
    sum_weighted_rows,
)
from ctm_plugin.numerics.simd import LANES, allocate_padded, load, splat, store
from ctm_plugin.utils import SparseMatrix, ThreadPool, split_evenly

EXACT_TOLERANCE = 1e-6
_MAX_STEPS = 300
_BLAS_BLOCK_ROWS = 1024
_ESTIMATED_PASSES = 8  # over a row's nonzeros, for sizing the row ranges


def compute_gram_matrix(vectors: np.ndarray, threads: ThreadPool) -> np.ndarray:
    """Return vectors.T @ vectors, in float64."""

    def multiply_block(start: int, stop: int) -> np.ndarray:
        return vectors[start:stop].T @ vectors[start:stop]

    row_count, width = vectors.shape
    bounds = split_evenly(row_count, max(_BLAS_BLOCK_ROWS, row_count // 32))
    return sum(threads.map_ranges(multiply_block, bounds), np.zeros((width, width)))


def _multiply_dense(
    vectors: np.ndarray, matrix: np.ndarray, threads: ThreadPool, out: np.ndarray | None = None
) -> np.ndarray:
    """Return vectors @ matrix, for padded `vectors` and a square `matrix`."""
    result = allocate_padded(*vectors.shape) if out is None else out
    matrix = matrix.astype(np.float32)

    def multiply_block(start: int, stop: int) -> None:
        np.matmul(vectors[start:stop], matrix, out=result[start:stop])

    threads.map_ranges(multiply_block, split_evenly(len(vectors), _BLAS_BLOCK_ROWS))
    return result


class LeastSquaresSolver:
    """The terms that all rows share, with G = gram_matrix + ridge I.

    vectors: (vector_count, padded_width), v.
    gram_matrix: (padded_width, padded_width).
    ridge, weight: lambda and w.
    workspace: an array like `vectors`, which the solver overwrites and retains.
    has_confidences: whether the targets are signed confidences, none of which is zero.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        gram_matrix: np.ndarray,
        ridge: float,
        weight: float,
        threads: ThreadPool,
        workspace: np.ndarray | None = None,
        *,
        has_confidences: bool = False,
    ) -> None:
        self._has_confidences = has_confidences
        self._vectors = vectors
        self._ridge = ridge
        self._weight = np.float32(weight)
        self._inverse = np.linalg.inv(gram_matrix + ridge * np.eye(len(gram_matrix)))
        self._preconditioned_vectors = _multiply_dense(vectors, self._inverse, threads, workspace)

    def solve_rows(
        self,
        targets: SparseMatrix,
        threads: ThreadPool,
        means: np.ndarray | None = None,
        tolerance: float = EXACT_TOLERANCE,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the solutions x, of shape (row_count, padded_width).

        targets: (row_count, vector_count) float32, t.
        means: (row_count, padded_width), m. By default, zero.
        tolerance: the norm of the final residual, relative to that of the first.
        """
        out = allocate_padded(targets.shape[0], self._vectors.shape[1]) if out is None else out
        if means is None:
            out.fill(0)
        else:
            _multiply_dense(means, self._ridge * self._inverse, threads, out)
        threads.map_ranges(
            _solve_rows,
            split_by_work(targets, out.shape[1], _ESTIMATED_PASSES),
            targets.indptr,
            targets.indices,
            targets.data,
            self._vectors,
            self._preconditioned_vectors,
            self._weight,
            self._has_confidences,
            np.float32(tolerance),
            out,
        )
        return out


@inlined
def _compute_dot(left: np.ndarray, right: np.ndarray, length: int) -> np.float32:
    result = np.float32(0)
    for i in range(np.uint64(length)):
        result += left[i] * right[i]
    return result


@kernel
def _solve_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    targets: np.ndarray,
    vectors: np.ndarray,
    preconditioned_vectors: np.ndarray,
    weight: np.float32,
    has_confidences: bool,
    tolerance: np.float32,
    out: np.ndarray,
) -> None:
    """Add sum c G^-1 v to out[row], where (I + w V G^-1 V') c = t - w V out[row].

    With confidences, each row of V and of V G^-1 is multiplied by sqrt(|t|), and t divided by it.

    indptr, indices, targets: a CSR matrix of shape (row_count, vector_count)
    vectors, preconditioned_vectors: (vector_count, padded_width), V and V G^-1
    out: (row_count, padded_width)
    """
    capacity = get_max_row_length(indptr, start, stop) + DOT_PADDING
    residual = np.empty(capacity, np.float32)
    direction = np.empty(capacity, np.float32)
    product = np.empty(capacity, np.float32)  # the system's matrix times `direction`
    scales = np.ones(capacity, np.float32)
    update = np.empty(out.shape[1], np.float32)
    for row in range(start, stop):
        offset, length = get_row_extent(indptr, row)
        compute_row_dots(vectors, indices, offset, length, out[row], product)
        for i in range(np.uint64(length)):
            target = targets[np.uint64(offset) + i]
            if has_confidences:
                scales[i] = np.sqrt(abs(target))
                target /= scales[i]
            residual[i] = direction[i] = target - weight * (scales[i] * product[i])
        squared_norm = _compute_dot(residual, residual, length)
        threshold = max(tolerance * tolerance * squared_norm, np.float32(1e-24))
        for _ in range(_MAX_STEPS):
            if squared_norm <= threshold:
                break
            for i in range(np.uint64(length)):
                product[i] = scales[i] * direction[i]
            sum_weighted_rows(preconditioned_vectors, indices, offset, length, product, update)
            compute_row_dots(vectors, indices, offset, length, update, product)
            for i in range(np.uint64(length)):
                product[i] = direction[i] + weight * (scales[i] * product[i])
            step_size = squared_norm / _compute_dot(direction, product, length)
            for k in range(0, len(update), LANES):
                store(out, (row, k), load(out, (row, k)) + splat(step_size) * load(update, k))
            for i in range(np.uint64(length)):
                residual[i] -= step_size * product[i]
            previous_squared_norm = squared_norm
            squared_norm = _compute_dot(residual, residual, length)
            for i in range(np.uint64(length)):
                direction[i] = residual[i] + squared_norm / previous_squared_norm * direction[i]
