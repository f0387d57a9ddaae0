"""The collapsed Gibbs sampler of the author-topic model."""

import numpy as np

from ctm_plugin.numerics import (
    LANES,
    SCRATCH_WIDTH,
    allocate_padded,
    compute_row_dots,
    draw_categorical,
    draw_uniform,
    get_row_extent,
    kernel,
    load,
    reduce_add,
    splat,
    store,
)
from ctm_plugin.topics import ONE, Clusters, GibbsSampler, count_assignments
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, ThreadPool, split_evenly

_MAX_WORK_PER_CALL = 20_000_000  # Token-topic pairs. A kernel call cannot be interrupted.


@kernel
def _sample_tokens(
    start: int,
    stop: int,
    seed: int,
    docs: np.ndarray,
    words: np.ndarray,
    byline_indptr: np.ndarray,
    byline_indices: np.ndarray,
    author_assignments: np.ndarray,
    topic_assignments: np.ndarray,
    author_counts: np.ndarray,
    author_totals: np.ndarray,
    word_counts: np.ndarray,
    topic_totals: np.ndarray,
    alpha: np.ndarray,
    beta: np.float32,
    num_topics: int,
    topic_scratch: np.ndarray,
    author_scratch: np.ndarray,
) -> None:
    """Resample tokens start to stop: the author from its marginal, and then the topic.

    p(a, k) ~ (n_ak + alpha_k) / (n_a + sum(alpha)) * (n_kw + beta) / (n_k + V beta)

    docs, words, author_assignments, topic_assignments: (token_count,)
    author_counts: (author_count, padded_width), n_ak; author_totals is n_a
    word_counts: (word_count, padded_width), n_kw; topic_totals is n_k + V beta
    """
    padded_width = len(alpha)
    draws = np.empty(1, np.uint64)
    alpha_sum = alpha.sum()
    word_probabilities = np.empty(padded_width, np.float32)
    for token in range(start, stop):
        word = words[token]
        author = author_assignments[token]
        topic = np.int64(topic_assignments[token])
        author_counts[author, topic] -= ONE
        word_counts[word, topic] -= ONE
        topic_totals[topic] -= ONE
        author_totals[author] -= 1

        prior_terms = splat(0)
        for k in range(0, padded_width, LANES):
            probabilities = (load(word_counts, (word, k)) + splat(beta)) / load(topic_totals, k)
            store(word_probabilities, k, probabilities)
            prior_terms += probabilities * load(alpha, k)
        first, byline_length = get_row_extent(byline_indptr, docs[token])
        compute_row_dots(
            author_counts, byline_indices, first, byline_length, word_probabilities, author_scratch
        )
        author_sum = np.float32(0)
        for i in range(byline_length):
            author_sum += (author_scratch[i] + reduce_add(prior_terms)) / (
                np.float32(author_totals[byline_indices[first + i]]) + alpha_sum
            )
            author_scratch[i] = author_sum
        threshold = author_sum * draw_uniform(~seed, token)
        position = 0
        for i in range(byline_length - 1):
            position += author_scratch[i] <= threshold
        author = byline_indices[first + position]

        topic_sums = splat(0)
        for k in range(0, padded_width, LANES):
            smoothed_counts = load(author_counts, (author, k)) + load(alpha, k)
            topic_sums += smoothed_counts * load(word_probabilities, k)
            store(topic_scratch, (0, k), topic_sums)
        draw_categorical(topic_scratch, 1, seed, token, draws)
        topic = min(np.int64(draws[0]), np.int64(num_topics - 1))

        author_assignments[token] = author
        topic_assignments[token] = topic
        author_counts[author, topic] += ONE
        word_counts[word, topic] += ONE
        topic_totals[topic] += ONE
        author_totals[author] += 1


class AuthorSampler(GibbsSampler):
    """LDA's sampler with authors instead of documents as the rows of `doc_counts` and `lengths`.

    A sweep uses one thread, because co-authorship makes all blocks of documents interdependent.

    bylines: (document_count, author_count), with at least one author per document
    """

    def __init__(
        self,
        counts: SparseMatrix,
        bylines: SparseMatrix,
        num_topics: int,
        seed: int,
        threads: ThreadPool,
    ) -> None:
        clusters = Clusters.from_counts(counts, num_topics, seed, threads)
        super().__init__(counts, num_topics, seed, threads, clusters)
        document_count, author_count = bylines.shape
        self._bylines = bylines
        self._document_topic_sums = allocate_padded(document_count, num_topics)
        byline_positions = self._random.integers(np.diff(bylines.indptr)[self.docs])
        self.author_assignments = bylines.indices[bylines.indptr[self.docs] + byline_positions]
        self.doc_counts = allocate_padded(author_count, num_topics)
        count_assignments(
            self.author_assignments.view(np.uint32), self.assignments, self.doc_counts
        )
        self.lengths = np.bincount(self.author_assignments, minlength=author_count)

    def run_sweep(self) -> None:
        seed, alpha, beta = self._prepare_sweep()
        topic_totals = (self.totals + len(self.word_counts) * beta).astype(np.float32)
        topic_scratch = allocate_padded(1, self.num_topics + SCRATCH_WIDTH)
        author_scratch = np.empty(np.diff(self._bylines.indptr).max() + 3, np.float32)
        ThreadPool(1).map_ranges(
            _sample_tokens,
            split_evenly(self.token_count, _MAX_WORK_PER_CALL // len(alpha)),
            seed,
            self.docs,
            self.words,
            self._bylines.indptr,
            self._bylines.indices,
            self.author_assignments,
            self.assignments,
            self.doc_counts,
            self.lengths,
            self.word_counts,
            topic_totals,
            alpha,
            np.float32(beta),
            self.num_topics,
            topic_scratch,
            author_scratch,
        )
        self.totals = self.word_counts.sum(axis=0, dtype=np.float64)
        is_averaging = len(self._word_sums) > 0
        if is_averaging:
            self._doc_sums += self.doc_counts
            self._word_sums += self.word_counts
            count_assignments(self.docs, self.assignments, self._document_topic_sums)
            self._sweeps_summed += 1

    def compute_proportions(self, order: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return the documents' topic proportions, followed by the authors'."""
        sums = np.vstack([self._document_topic_sums, self._doc_sums])
        return self._normalize_sums(sums, order, out)

    def get_state(self) -> State:
        return super().get_state() | {
            "author_assignments": self.author_assignments,
            "lengths": self.lengths,
            "document_topic_sums": self._document_topic_sums,
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.author_assignments = state["author_assignments"]
        self.lengths = state["lengths"]
        self._document_topic_sums = state["document_topic_sums"]
