"""The features of a link from a text to each training document."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ctm_plugin.data import to_undirected
from ctm_plugin.numerics import LANES, compute_idf, compute_tfidf, multiply_sparse_dense
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    count_column_nonzeros,
    sum_rows,
    to_canonical_csr,
)

# The keys of `LinkOffsets.weights`, in the order of the saved weights.
FEATURE_NAMES = (
    "offsets",
    "citations",
    *(
        f"{similarity}, {propagation}"
        for similarity in ("words", "topics")
        for propagation in ("itself", "citers", "neighbours", "two steps", "six steps")
    ),
)
_PROPAGATION_STEPS = (1, 2, 6)
_LOG_OFFSET = 0.1  # Added before taking the logarithm of a similarity, whose mean is 1.


class LinkFeatures:
    """A text's similarity to each document, by words and by topics, propagated along the links."""

    def __init__(
        self,
        counts: SparseMatrix,
        doc_topics: np.ndarray,
        target_vectors: np.ndarray,
        links: SparseMatrix,
    ) -> None:
        self._idf = compute_idf(counts)
        self._tfidf = compute_tfidf(counts, self._idf)
        self._root_proportions = np.sqrt(doc_topics)
        self._target_vectors = target_vectors
        graph = to_undirected(links) + sparse.eye_array(links.shape[0])
        degree_scaling = sparse.diags_array(sum_rows(graph) ** -0.5)
        self._adjacency = to_canonical_csr(degree_scaling @ graph @ degree_scaling, np.float32)
        self._incoming_links = to_canonical_csr((degree_scaling @ links).T, np.float32)
        self._log_in_degrees = np.log1p(count_column_nonzeros(links), dtype=np.float32)[:, None]

    def iter_matrices(self, counts: SparseMatrix, proportions: np.ndarray) -> Iterator[np.ndarray]:
        """Yield a (document_count, text_count) matrix for each of `FEATURE_NAMES`."""
        yield self._target_vectors @ proportions.T
        yield np.broadcast_to(self._log_in_degrees, (len(self._log_in_degrees), len(proportions)))
        word_cosines = (self._tfidf @ compute_tfidf(counts, self._idf).T).toarray()
        yield from self._propagate_similarities(word_cosines**2)
        topic_overlaps = self._root_proportions @ np.sqrt(proportions).T
        # Three squarings are faster than an eighth power.
        yield from self._propagate_similarities(np.square(np.square(np.square(topic_overlaps))))

    def _propagate_similarities(self, similarities: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the log similarity of each document, of its citers, and of its neighborhoods."""
        similarities = similarities / (similarities.mean(axis=0) + np.float32(1e-30))
        yield np.log(similarities + _LOG_OFFSET)
        yield np.log(_multiply_matrices(self._incoming_links, similarities) + _LOG_OFFSET)
        for step in range(1, max(_PROPAGATION_STEPS) + 1):
            similarities = _multiply_matrices(self._adjacency, similarities)
            if step in _PROPAGATION_STEPS:
                yield np.log(similarities + _LOG_OFFSET)


def _multiply_matrices(left: SparseMatrix, right: np.ndarray) -> np.ndarray:
    """Return left @ right, by the faster SIMD kernel if `right` needs no padding."""
    if right.shape[1] % LANES:
        return left @ right
    return multiply_sparse_dense(left, np.ascontiguousarray(right, np.float32), ThreadPool(1))
