"""Links between documents, as sparse adjacency matrices."""

import numpy as np
from scipy import sparse

from ctm_plugin.data.document_ids import check_references, report_unknown_documents
from ctm_plugin.data.inputs import PairsLike
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table, as_table
from ctm_plugin.utils import IdIndex, SparseMatrix, build_csr, emit_warning, to_canonical_csr


def as_links(links: PairsLike, sources: IdIndex, targets: IdIndex) -> SparseMatrix:
    """Return a binary float32 matrix of shape (len(sources), len(targets))."""
    if sparse.issparse(links):
        return _convert_matrix(links, (len(sources), len(targets)))
    table = as_table(links, "links", ["source", "target", "weight"])
    return _convert_table(table, sources, targets)


def _convert_matrix(matrix: SparseMatrix, expected_shape: tuple[int, int]) -> SparseMatrix:
    if matrix.shape != expected_shape:
        raise InputError(
            f"The matrix of links must have shape {expected_shape}; got {matrix.shape}."
        )
    return to_canonical_csr(matrix != 0, np.float32)


def _convert_table(table: Table, sources: IdIndex, targets: IdIndex) -> SparseMatrix:
    source_ids = table["source"]
    target_ids = table["target"]
    source_rows = sources.find_rows(source_ids)
    target_rows = targets.find_rows(target_ids)
    if sources is targets:
        check_references(sources, source_ids + target_ids, table.source, is_fitted=False)
    else:  # The links lead from new documents to those of a fitted model.
        check_references(sources, source_ids, table.source, is_fitted=False)
        check_references(targets, target_ids, table.source, is_fitted=True)

    def get_unknown_id(row: int) -> object:
        return source_ids[row] if source_rows[row] < 0 else target_ids[row]

    is_known = (source_rows >= 0) & (target_rows >= 0)
    report_unknown_documents(table, is_known, "links", get_unknown_id, targets)

    link_count = is_known.sum()
    coordinates = (source_rows[is_known], target_rows[is_known])
    multiplicities = build_csr((np.ones(link_count), coordinates), (len(sources), len(targets)))
    adjacency = to_canonical_csr(multiplicities > 0, np.float32)
    if duplicate_count := link_count - adjacency.nnz:
        emit_warning(f"{duplicate_count:,} links are repeats of other links, and count once.")
    return adjacency


def as_internal_links(links: PairsLike, documents: IdIndex) -> SparseMatrix:
    """Return `as_links` within one set of documents, without self-loops."""
    adjacency = as_links(links, documents, documents)
    self_loops = adjacency.diagonal()
    if self_loop_count := int(self_loops.sum()):
        emit_warning(f"{self_loop_count:,} links join a document to itself. They are skipped.")
    adjacency = to_canonical_csr(adjacency - sparse.diags_array(self_loops), np.float32)
    if not adjacency.nnz:
        raise InputError("There are no links between two different documents. Pass at least one.")
    return adjacency


def to_undirected(links: SparseMatrix) -> SparseMatrix:
    """Return the symmetric matrix that has each link in both directions."""
    return to_canonical_csr(links.maximum(links.T), np.float32)
