"""The contexts that CPLSA models, and their weights in each document.

Views are numbered consecutively over the names in `views`, and coverages over those in `coverages`.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ctm_plugin.data import Contexts, resolve_columns
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import (
    SparseMatrix,
    build_csr,
    format_value,
    get_row_indices,
    sum_rows,
    to_canonical_csr,
    with_data,
)


class ContextRange(NamedTuple):
    """The contexts of one name, and the view or coverage number of the first of them."""

    contexts: Contexts
    start: int


def check_contexts(
    contexts_by_name: Mapping[str, Contexts], only_columns: Iterable[str], metadata: pd.DataFrame
) -> None:
    """Raise if a column of `only` is not modeled, or if a name has no context."""
    modeled_columns = {
        column for contexts in contexts_by_name.values() for column in contexts.values
    }
    for name in only_columns:
        if not modeled_columns.issuperset(resolve_columns(metadata, name)):
            raise InputError(
                f"only filters the views and coverages, and none uses {format_value(name)}. "
                "Add that column to views or coverages, or filter the corpus instead."
            )
    for name, contexts in contexts_by_name.items():
        if not len(contexts.values):
            raise InputError(
                f"No document has a value for {format_value(name)}. "
                "Fill in that column, or remove it from views and coverages."
            )


def find_context_range(
    context: str | None,
    names: list[str],
    contexts_by_name: Mapping[str, Contexts],
    metadata: pd.DataFrame,
) -> ContextRange | None:
    """Find the first of `names` that has the columns of `context`. None matches any name."""
    start = 0
    for name in names:
        columns = set(resolve_columns(metadata, name))
        if context is None or columns == set(resolve_columns(metadata, context)):
            return ContextRange(contexts_by_name[name], start)
        start += len(contexts_by_name[name].values)
    return None


def map_memberships(contexts: Contexts, fitted_contexts: Contexts) -> SparseMatrix:
    """Return `contexts.members` with the columns of `fitted_contexts`, dropping unseen contexts."""
    fitted_indices = {key: index for index, key in enumerate(fitted_contexts.keys)}
    matches = [
        (index, fitted_indices[key])
        for index, key in enumerate(contexts.keys)
        if key in fitted_indices
    ]
    coordinates = np.array(matches, int).reshape(-1, 2).T
    shape = (len(contexts.values), len(fitted_indices))
    mapping = build_csr((np.ones(len(matches)), coordinates), shape)
    return to_canonical_csr(contexts.members @ mapping, np.float32)


def compute_context_weights(
    memberships: list[SparseMatrix], document_count: int, total_weight: float
) -> SparseMatrix:
    """Divide `total_weight` equally among a document's names, and then among each one's contexts.

    memberships: for each name, a (document_count, context_count) indicator matrix
    """
    blocks = [_scale_row_sums(members, 1) for members in memberships]
    weights = sparse.hstack([build_csr((document_count, 0)), *blocks])
    return _scale_row_sums(to_canonical_csr(weights, np.float32), total_weight)


def compute_view_weights(
    memberships: list[SparseMatrix], document_count: int, view_weight: float
) -> SparseMatrix:
    """Return `compute_context_weights` after a first column, the weight of the global view."""
    weights = compute_context_weights(memberships, document_count, view_weight)
    global_weights = np.where(np.diff(weights.indptr) > 0, 1 - view_weight, 1)
    return to_canonical_csr(
        sparse.hstack([build_csr(global_weights[:, None]), weights]), np.float32
    )


def _scale_row_sums(matrix: SparseMatrix, row_sum: float) -> SparseMatrix:
    """Return `matrix` with each non-empty row scaled to sum to `row_sum`."""
    values = row_sum * matrix.data / sum_rows(matrix)[get_row_indices(matrix)]
    return with_data(matrix, values.astype(np.float32))
