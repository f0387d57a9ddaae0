"""The fitted views, and the word probabilities that follow from them."""

import numpy as np

from ctm_plugin.utils import SparseMatrix, build_csr, get_flat_indices

PRIOR_STRENGTH = 1000  # The pseudo-counts of the prior on each topic of each view.
_SENTINEL = 2**62  # Larger than any flat index, so that a binary search stays in range.


class FittedViews:
    """Every context's version of the topics, stored only for the words that the context uses.

    global_topics: (word_count, num_topics), the word probabilities of the global view
    prior_topics: (word_count, num_topics), the mean of the prior on every other view
    view_words: (view_count, word_count), with a nonzero for each word that a view uses
    view_counts: (view_words.nnz, num_topics), the expected counts of those nonzeros
    view_weight: the fraction of a document's topical tokens that come from its views
    """

    def __init__(
        self,
        global_topics: np.ndarray,
        prior_topics: np.ndarray,
        view_words: SparseMatrix,
        view_counts: np.ndarray,
        view_weight: float,
    ) -> None:
        self.global_topics = global_topics
        self.prior_topics = prior_topics
        self.view_words = view_words
        self.view_counts = view_counts
        self.view_weight = view_weight
        self._flat_indices = np.append(get_flat_indices(view_words), _SENTINEL)
        view_rows = build_csr(
            (view_words.data, np.arange(view_words.nnz), view_words.indptr),
            (view_words.shape[0], view_words.nnz),
        )
        self._topic_totals = view_rows @ view_counts

    def get_word_counts(self, view: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the words that `view` uses, and their expected counts by topic."""
        start, stop = self.view_words.indptr[view : view + 2]
        return self.view_words.indices[start:stop], self.view_counts[start:stop]

    def compute_view_probabilities(
        self, view_indices: np.ndarray, word_indices: np.ndarray, topic_indices: np.ndarray
    ) -> np.ndarray:
        """Return p(word | view, topic): a row per (view, word) pair, and a column per topic."""
        flat_indices = view_indices * np.int64(self.view_words.shape[1]) + word_indices
        positions = np.searchsorted(self._flat_indices, flat_indices)
        is_stored = self._flat_indices[positions] == flat_indices
        counts = PRIOR_STRENGTH * self.prior_topics[np.ix_(word_indices, topic_indices)]
        counts[is_stored] += self.view_counts[np.ix_(positions[is_stored], topic_indices)]
        return counts / (self._topic_totals[np.ix_(view_indices, topic_indices)] + PRIOR_STRENGTH)

    def compute_mixed_probabilities(
        self, view: int, word_indices: np.ndarray, topic_indices: np.ndarray
    ) -> np.ndarray:
        """Return the (words, topics) probabilities of `view`, mixed with the global view's."""
        view_indices = np.full(len(word_indices), view)
        in_view = self.compute_view_probabilities(view_indices, word_indices, topic_indices)
        in_global_view = self.global_topics[np.ix_(word_indices, topic_indices)]
        return (1 - self.view_weight) * in_global_view + self.view_weight * in_view
