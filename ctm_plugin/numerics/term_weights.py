"""TF-IDF weighting of a count matrix."""

import numpy as np

from ctm_plugin.utils import SparseMatrix, count_column_nonzeros, sum_rows, with_data


def compute_idf(counts: SparseMatrix) -> np.ndarray:
    """Return each word's smoothed inverse document frequency, in float32."""
    document_frequencies = count_column_nonzeros(counts)
    return np.log((1 + counts.shape[0]) / (0.5 + document_frequencies)).astype(np.float32)


def _normalize_rows(matrix: SparseMatrix) -> SparseMatrix:
    norms = np.sqrt(sum_rows(with_data(matrix, matrix.data**2)), dtype=np.float32)
    divisors = np.repeat(norms + np.float32(1e-30), np.diff(matrix.indptr))
    return with_data(matrix, matrix.data / divisors)


def compute_tfidf(counts: SparseMatrix, idf: np.ndarray | None = None) -> SparseMatrix:
    """Return float32 rows of unit L2 norm, with sublinear term frequencies."""
    idf = compute_idf(counts) if idf is None else idf
    weights = (1 + np.log(counts.data, dtype=np.float32)) * idf[counts.indices]
    return _normalize_rows(with_data(counts, weights))
