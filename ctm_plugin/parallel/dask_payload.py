"""The arguments that travel between a Dask client and its workers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ctm_plugin.parallel.reference import Reference
from ctm_plugin.utils import SparseMatrix, slice_rows


@dataclass
class OpaquePayload[Content]:
    """Stops Dask from traversing an argument, in which it would interpret tuples as tasks."""

    content: Content


@dataclass
class RowReference:
    """Some rows of a matrix that the worker loads from disk."""

    reference: Reference[Any]
    rows: slice | np.ndarray


def select_rows(
    matrix: np.ndarray | SparseMatrix, rows: slice | np.ndarray
) -> np.ndarray | SparseMatrix:
    """Return matrix[rows], without a copy if `rows` is a slice."""
    if sparse.issparse(matrix) and isinstance(rows, slice):
        return slice_rows(matrix, rows.start, rows.stop)
    return matrix[rows]


def resolve_reference(argument: object) -> object:
    """Load the value that `argument` refers to. Any other argument is returned unchanged."""
    if isinstance(argument, RowReference):
        return select_rows(argument.reference.value, argument.rows)
    return argument.value if isinstance(argument, Reference) else argument
