"""The entries of a sparse matrix in the saved format."""

import numpy as np
from numpy.typing import DTypeLike

from ctm_plugin.storage.archive import Archive
from ctm_plugin.storage.format import EntryGroup
from ctm_plugin.utils import SparseMatrix, build_csr


def encode_matrix(matrix: SparseMatrix) -> EntryGroup:
    """Return the three arrays of a CSR matrix as entries."""
    return EntryGroup(
        {"starts": matrix.indptr.astype(np.int64), "columns": matrix.indices, "values": matrix.data}
    )


def read_matrix(
    archive: Archive, dtype: DTypeLike, row_count: int | None, column_count: int
) -> SparseMatrix:
    """Read and validate the entries of `encode_matrix`. A `row_count` of None accepts any."""
    indices = archive.read_array("columns", np.int32, None, upper_bound=column_count)
    values = archive.read_array("values", dtype, len(indices))
    indptr = archive.read_indptr("starts", row_count, len(indices))
    shape = (len(indptr) - 1, column_count)
    return build_csr((values, indices, indptr.astype(np.int32)), shape)
