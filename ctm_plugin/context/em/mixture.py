"""The E-step that every model of the PLSA family shares.

p(w | d) = lambda_B p(w | B) + (1 - lambda_B) sum_v s_dv sum_k theta_dk phi_vkw

B is the background distribution, and s_dv is the weight of view v in document d. One matrix,
`word_topics`, stacks phi for all views: first a row per word for the global view, and then a row
for each word that the documents of another view contain.
"""

from functools import cached_property

import numpy as np

from ctm_plugin.numerics import (
    LANES,
    allocate_padded,
    compute_row_dots,
    get_max_row_length,
    get_row_extent,
    kernel,
    load,
    split_by_work,
    store,
    sum_weighted_rows,
)
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    build_csr,
    gather_rows,
    get_row_indices,
    to_canonical_csr,
    with_data,
)


@kernel
def _compute_gradients(
    start: int,
    stop: int,
    count_indptr: np.ndarray,
    counts: np.ndarray,
    background_mass: np.ndarray,
    view_indptr: np.ndarray,
    view_weights: np.ndarray,
    ratio_indptr: np.ndarray,
    ratio_indices: np.ndarray,
    word_topics: np.ndarray,
    doc_topics: np.ndarray,
    probabilities: np.ndarray,
    ratios: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Write `probabilities`, `ratios` and `gradients` for documents start to stop.

    counts, background_mass, probabilities: (nonzero_count,); the last is p(w | d)
    ratio_indices: each document's rows of word_topics, which are its words once per view
    ratios: s_dv count / p(w | d), for each of ratio_indices
    gradients: (document_count, padded_width), of the log likelihood with respect to doc_topics
    """
    dots = np.empty(get_max_row_length(ratio_indptr, start, stop) + 3, np.float32)
    for doc in range(start, stop):
        first_word, word_count = get_row_extent(count_indptr, doc)
        first_ratio, ratio_count = get_row_extent(ratio_indptr, doc)
        weights = view_weights[view_indptr[doc] : view_indptr[doc + 1]]
        doc_probabilities = probabilities[first_word : first_word + word_count]
        doc_ratios = ratios[first_ratio : first_ratio + ratio_count]
        compute_row_dots(
            word_topics, ratio_indices, first_ratio, ratio_count, doc_topics[doc], dots
        )
        for i in range(word_count):
            doc_probabilities[i] = background_mass[np.uint64(first_word + i)]
        for view in range(len(weights)):
            for i in range(word_count):
                doc_probabilities[i] += weights[view] * dots[np.uint64(view * word_count + i)]
        for view in range(len(weights)):
            for i in range(word_count):
                doc_ratios[np.uint64(view * word_count + i)] = (
                    weights[view] * counts[np.uint64(first_word + i)] / doc_probabilities[i]
                )
        sum_weighted_rows(
            word_topics, ratio_indices, first_ratio, ratio_count, doc_ratios, gradients[doc]
        )


@kernel
def _compute_expected_counts(
    start: int,
    stop: int,
    indptr: np.ndarray,
    doc_indices: np.ndarray,
    ratio_positions: np.ndarray,
    ratios: np.ndarray,
    word_topics: np.ndarray,
    doc_topics: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set out[row] to word_topics[row] times the ratio-weighted sum of its documents' topics.

    indptr, doc_indices, ratio_positions: a CSR matrix of shape (len(word_topics), document_count)
    """
    weights = np.empty(get_max_row_length(indptr, start, stop), np.float32)
    sums = np.empty(out.shape[1], np.float32)
    for row in range(start, stop):
        first_doc, doc_count = get_row_extent(indptr, row)
        for i in range(doc_count):
            weights[i] = ratios[np.uint32(ratio_positions[np.uint64(first_doc + i)])]
        sum_weighted_rows(doc_topics, doc_indices, first_doc, doc_count, weights, sums)
        for k in range(0, len(sums), LANES):
            store(out, (row, k), load(sums, k) * load(word_topics, (row, k)))


def _build_layout(
    counts: SparseMatrix, view_weights: SparseMatrix
) -> tuple[SparseMatrix, SparseMatrix]:
    """Return `Mixture.view_words`, and a (documents, rows of word_topics) matrix for the ratios."""
    document_count, word_count = counts.shape
    # One segment for each pair of a document and one of its views.
    segment_indptr, positions = gather_rows(
        counts.indptr.astype(np.int64), get_row_indices(view_weights)
    )
    rows = counts.indices[positions]
    views = np.repeat(view_weights.indices, np.diff(segment_indptr))
    is_local = views > 0
    flat_indices, inverse_indices = np.unique(
        (views[is_local] - 1) * np.int64(word_count) + rows[is_local], return_inverse=True
    )
    rows[is_local] = word_count + inverse_indices
    view_words = build_csr(
        (np.ones(len(flat_indices)), divmod(flat_indices, word_count)),
        (view_weights.shape[1] - 1, word_count),
    )
    ratios = build_csr(
        (np.zeros(len(rows), np.float32), rows, segment_indptr[view_weights.indptr]),
        (document_count, word_count + len(flat_indices)),
    )
    return to_canonical_csr(view_words, np.float32), ratios


class Mixture:
    """Word counts in the layout of the E-step, with the results of the last E-step.

    background_mass: (word_count,), lambda_B p(w | B)
    view_weights: (document_count, 1 + view_count), the global view first; None for no other view
    view_words: (view_count, word_count), with a nonzero for each non-global row of word_topics
    """

    def __init__(
        self,
        counts: SparseMatrix,
        background_mass: np.ndarray,
        view_weights: SparseMatrix | None,
        threads: ThreadPool,
    ) -> None:
        self._counts = with_data(counts, counts.data.astype(np.float32))
        self._threads = threads
        self._background_mass = background_mass[counts.indices].astype(np.float32)
        self._background_mass += np.float32(1e-30)
        weights = np.ones((counts.shape[0], 1)) if view_weights is None else view_weights
        topic_mass = np.float32(1 - background_mass.sum())
        self._view_weights = to_canonical_csr(weights, np.float32) * topic_mass
        self.view_words, self._ratios = _build_layout(counts, self._view_weights)
        self._probabilities = np.empty(counts.nnz, np.float32)
        self._expected_counts = allocate_padded(0, 1)

    def run_e_step(self, word_topics: np.ndarray, doc_topics: np.ndarray) -> np.ndarray:
        """Return the gradients, whose product with the padded `doc_topics` is expected counts."""
        gradients = allocate_padded(*doc_topics.shape)
        self._threads.map_ranges(
            _compute_gradients,
            split_by_work(self._ratios, word_topics.shape[1]),
            self._counts.indptr,
            self._counts.data,
            self._background_mass,
            self._view_weights.indptr,
            self._view_weights.data,
            self._ratios.indptr,
            self._ratios.indices,
            word_topics,
            doc_topics,
            self._probabilities,
            self._ratios.data,
            gradients,
        )
        return gradients

    def compute_log_likelihood(self, held_out_counts: np.ndarray | None = None) -> float:
        """Return the log likelihood of the counts, or of other counts at the same nonzeros."""
        counts = self._counts.data if held_out_counts is None else held_out_counts
        return float((counts * np.log(self._probabilities)).sum(dtype=np.float64))

    @cached_property
    def _ratio_positions(self) -> SparseMatrix:
        """The transpose of the ratios, holding each one's position instead of its value."""
        return with_data(self._ratios, np.arange(self._ratios.nnz, dtype=np.int32)).T.tocsr()

    def compute_expected_counts(
        self, word_topics: np.ndarray, doc_topics: np.ndarray
    ) -> np.ndarray:
        """Return the expected count of each entry of `word_topics`, in a buffer that is reused."""
        positions = self._ratio_positions
        if self._expected_counts.shape != word_topics.shape:
            self._expected_counts = allocate_padded(*word_topics.shape)
        self._threads.map_ranges(
            _compute_expected_counts,
            split_by_work(positions, word_topics.shape[1]),
            positions.indptr,
            positions.indices,
            positions.data,
            self._ratios.data,
            word_topics,
            doc_topics,
            self._expected_counts,
        )
        return self._expected_counts
