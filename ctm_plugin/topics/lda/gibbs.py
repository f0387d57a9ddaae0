"""Collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ctm_plugin.numerics import SCRATCH_WIDTH, allocate_padded, pad_array
from ctm_plugin.topics.lda.gibbs_kernels import count_assignments, expand_tokens, sample_blocks
from ctm_plugin.topics.lda.priors import Histogram, compute_log_evidence, optimize_prior
from ctm_plugin.topics.lda.seeding import Clusters
from ctm_plugin.training import State
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    allocate_array,
    require_memory,
    split_evenly,
    sum_columns,
    sum_rows,
)

_MIN_BLOCK_TOKENS = 16_000
_MAX_GRID_SIZE = 16  # With more groups, nearly every token's document row is a cache miss.
_MAX_BATCH_SIZE = 16
_TOKENS_PER_BATCH_SLOT = 2_000  # A batch must be too small a fraction of the corpus to bias draws.
_BYTES_PER_TOKEN = 10
_SEEDING_CHUNK_TOKENS = 1 << 22
_MAX_WORK_PER_CALL = 200_000_000  # Token-topic pairs. Ctrl-C cannot interrupt a kernel call.

_INITIAL_BETA = 0.02
_MAX_INITIAL_CONCENTRATION = 50
_MAX_BETA_INCREASE = 0.1
# On a tiny corpus, unbounded priors grow until all topics are alike.
_MAX_ALPHA = 2.0
_MAX_BETA = 0.1


class BaseSampler(ABC):
    """The word counts and priors of a Gibbs sampler, whether it is local or distributed.

    lengths: (document_count,), the tokens in each document
    alpha: (num_topics,), the Dirichlet prior on a document's topic proportions
    beta: the symmetric Dirichlet prior on a topic's words
    beta_multiplier: the factor on `beta` during draws; 1 gives the exact sampler
    word_counts: (word_count, padded_width), the tokens of each word in each topic
    totals: (padded_width,), the tokens in each topic
    """

    def __init__(self, counts: SparseMatrix, num_topics: int, threads: ThreadPool) -> None:
        self.num_topics = num_topics
        self.threads = threads
        self.lengths = sum_rows(counts).astype(np.int64)
        self.token_count = int(self.lengths.sum())
        # A concentration of half the mean length lets documents leave their initial clusters.
        mean_length = self.token_count / len(self.lengths)
        concentration = min(mean_length / 2, _MAX_INITIAL_CONCENTRATION, _MAX_ALPHA * num_topics)
        self.alpha = np.full(num_topics, concentration / num_topics)
        self.beta = _INITIAL_BETA
        self.beta_multiplier = 1.0
        self.word_counts = allocate_padded(counts.shape[1], num_topics)
        self.totals = np.zeros(self.word_counts.shape[1])

    @abstractmethod
    def run_sweep(self) -> None:
        """Resample every token's topic once."""

    @abstractmethod
    def compute_doc_histogram(self) -> Histogram:
        """Return the histogram of the (documents, topics) counts."""

    @abstractmethod
    def start_averaging(self) -> None:
        """Accumulate the probabilities of all later draws, which vary less than the draws do."""

    @abstractmethod
    def get_word_averages(self) -> np.ndarray:
        """Return the expected (words, topics) counts."""

    @abstractmethod
    def compute_proportions(self, order: np.ndarray) -> np.ndarray:
        """Return the expected (documents, topics) proportions, with the topics in `order`."""

    def compute_log_likelihood(self, *, optimize_priors: bool) -> float:
        """Return log p(w, z) per token. If `optimize_priors`, update alpha and beta first."""
        doc_histogram = self.compute_doc_histogram()
        doc_lengths = Histogram.from_values(self.lengths)
        # beta is symmetric, so the counts of all topics are pooled in one column.
        unpooled = Histogram.from_matrix(self.word_counts, self.token_count, self.threads)
        word_histogram = Histogram.from_values(unpooled.values, unpooled.frequencies)
        topic_sizes = Histogram.from_values(self.totals)
        vocabulary_size = len(self.word_counts)
        beta = np.array([self.beta])
        if optimize_priors:
            alpha = optimize_prior(doc_histogram, doc_lengths, self.alpha)
            self.alpha = np.minimum(alpha, _MAX_ALPHA)
            beta = optimize_prior(word_histogram, topic_sizes, beta, vocabulary_size)
            beta = np.minimum(beta, _MAX_BETA)
            self.beta = float(beta[0])
        doc_evidence = compute_log_evidence(doc_histogram, doc_lengths, self.alpha)
        word_evidence = compute_log_evidence(word_histogram, topic_sizes, beta, vocabulary_size)
        return (doc_evidence + word_evidence) / self.token_count

    def get_state(self) -> State:
        return {
            "alpha": self.alpha,
            "beta": self.beta,
            "word_counts": self.word_counts,
            "totals": self.totals,
        }

    def set_state(self, state: State) -> None:
        self.alpha = state["alpha"]
        self.beta = state["beta"]
        self.word_counts = state["word_counts"]
        self.totals = state["totals"]


class GibbsSampler(BaseSampler):
    """A sampler that holds every token in this process.

    Documents and words are each partitioned into groups, which define a square grid of blocks.
    Threads sample the blocks of one diagonal at a time. The grid depends only on the data, so the
    result does not depend on the number of threads.

    docs, words, assignments: (token_count,), each token's document, word and topic
    doc_counts: (document_count, padded_width), the tokens of each document in each topic
    topic_weights: (document_count, padded_width) factors on the probabilities of draws, or no rows
    """

    def __init__(
        self,
        counts: SparseMatrix,
        num_topics: int,
        seed: int | Sequence[int],
        threads: ThreadPool,
        clusters: Clusters | None = None,
    ) -> None:
        super().__init__(counts, num_topics, threads)
        matrix_bytes = 2 * self.word_counts[0].nbytes * sum(counts.shape)
        require_memory(
            matrix_bytes + _BYTES_PER_TOKEN * self.token_count,
            'Lower num_topics (--num-topics), or use method="gensim" or a cluster.',
        )
        self._random = np.random.default_rng(seed)
        self._batch_size = min(self.token_count // _TOKENS_PER_BATCH_SLOT + 1, _MAX_BATCH_SIZE)
        self._build_grid(counts)
        self.assignments = self._random.integers(num_topics, size=self.token_count, dtype=np.uint16)
        if clusters is not None:
            self._seed_assignments(counts, clusters)
        self.doc_counts = allocate_padded(counts.shape[0], num_topics)
        self._initialize_counts()
        self.topic_weights = allocate_padded(0, num_topics)
        # The accumulators have no rows until `start_averaging`.
        self._doc_sums = allocate_padded(0, num_topics)
        self._word_sums = allocate_padded(0, num_topics)
        self._sweeps_summed = 0

    def _build_grid(self, counts: SparseMatrix) -> None:
        """Partition the documents and words, and store the tokens block by block."""
        exponent = int(max(np.log2(self.token_count / _MIN_BLOCK_TOKENS) / 2, 0))
        grid_size = min(2**exponent, _MAX_GRID_SIZE)
        token_offsets = np.concatenate([[0], np.cumsum(self.lengths)])
        doc_bounds = np.searchsorted(token_offsets, np.linspace(0, self.token_count, grid_size + 1))
        self._block_bounds = np.zeros((grid_size, grid_size + 1), np.int64)
        self._block_bounds[:, 0] = token_offsets[doc_bounds[:-1]]
        self.docs, self.words = np.empty((2, self.token_count), np.uint32)
        self.threads.map_ranges(
            expand_tokens, range(grid_size + 1), doc_bounds, counts.indptr, counts.indices,
            counts.data, _partition_words(counts, grid_size), self._batch_size, self._block_bounds,
            self.docs, self.words,
        )  # fmt: skip
        self._total_deltas = allocate_padded(grid_size, self.num_topics)
        self._scratch = allocate_padded(
            grid_size, self._batch_size + 1, self.num_topics + SCRATCH_WIDTH
        )

    def _seed_assignments(self, counts: SparseMatrix, clusters: Clusters) -> None:
        """Assign a random fraction of the tokens to their document's cluster."""
        doc_clusters = clusters.assign_documents(counts, self._random, self.threads)
        doc_clusters = doc_clusters.astype(np.uint16)
        for start, stop in pairwise(split_evenly(self.token_count, _SEEDING_CHUNK_TOKENS)):
            is_seeded = self._random.random(stop - start, np.float32) < clusters.seeded_fraction
            token_clusters = doc_clusters[self.docs[start:stop]]
            np.copyto(self.assignments[start:stop], token_clusters, where=is_seeded)

    def replace_assignments(self, assignments: np.ndarray) -> None:
        """Restart the chain from these (token_count,) topics."""
        self.assignments = assignments
        self.doc_counts.fill(0)
        self.word_counts.fill(0)
        self._initialize_counts()

    def _initialize_counts(self) -> None:
        """Count the assignments by document and by word, on one thread each."""
        targets = [(self.docs, self.doc_counts), (self.words, self.word_counts)]

        def count_targets(start: int, stop: int) -> None:
            for rows, counts in targets[start:stop]:
                count_assignments(rows, self.assignments, counts)

        self.threads.map_ranges(count_targets, range(len(targets) + 1))
        self.totals = self.word_counts.sum(axis=0, dtype=np.float64)

    def _prepare_sweep(self) -> tuple[int, np.ndarray, float]:
        """Return the next sweep's seed, padded alpha and effective beta."""
        beta = min(self.beta_multiplier * self.beta, self.beta + _MAX_BETA_INCREASE)
        return int(self._random.integers(2**63)), pad_array(self.alpha), beta

    def run_sweep(self) -> None:
        grid_size = len(self._block_bounds)
        work_per_block = max(self.token_count * self.num_topics // grid_size**2, 1)
        blocks_per_thread = math.ceil(grid_size / self.threads.workers)
        blocks_per_call = min(blocks_per_thread, _MAX_WORK_PER_CALL // work_per_block)
        group_bounds = split_evenly(grid_size, blocks_per_call)
        seed, alpha, beta = self._prepare_sweep()
        for diagonal in range(grid_size):
            smoothed_totals = (self.totals + len(self.word_counts) * beta).astype(np.float32)
            self._total_deltas.fill(0)
            self.threads.map_ranges(
                sample_blocks, group_bounds, diagonal, seed, self._batch_size, self._block_bounds,
                self.docs, self.words, self.assignments, self.doc_counts, self.word_counts,
                smoothed_totals, alpha, np.float32(beta), self.num_topics, self._total_deltas,
                self._scratch, self._doc_sums, self._word_sums, self.topic_weights,
            )  # fmt: skip
            self.totals += self._total_deltas.sum(axis=0)
        if len(self._word_sums):
            self._sweeps_summed += 1

    def compute_doc_histogram(self) -> Histogram:
        return Histogram.from_matrix(self.doc_counts, self.token_count, self.threads)

    def start_averaging(self) -> None:
        self._doc_sums = allocate_padded(*self.doc_counts.shape)
        self._word_sums = allocate_padded(*self.word_counts.shape)
        self._sweeps_summed = 0

    def get_word_averages(self) -> np.ndarray:
        return self._word_sums[:, : self.num_topics] / np.float32(self._sweeps_summed)

    def compute_proportions(self, order: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self._normalize_sums(self._doc_sums, order, out)

    def _normalize_sums(
        self, sums: np.ndarray, order: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return accumulated (rows, padded_width) `sums` as proportions, smoothed by alpha."""
        proportions = allocate_array((len(sums), len(order)), np.float32) if out is None else out
        prior = (self._sweeps_summed * self.alpha[order]).astype(np.float32)

        def normalize_rows(start: int, stop: int) -> None:
            counts = sums[start:stop].take(order, axis=1) + prior
            np.divide(counts, counts.sum(axis=1, keepdims=True), out=proportions[start:stop])

        self.threads.map_ranges(normalize_rows, split_evenly(len(sums), 500_000 // len(order)))
        return proportions

    def get_state(self) -> State:
        return super().get_state() | {
            "assignments": self.assignments,
            "doc_counts": self.doc_counts,
            "random": self._random,
            "doc_sums": self._doc_sums,
            "word_sums": self._word_sums,
            "sweeps_summed": self._sweeps_summed,
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.assignments = state["assignments"]
        self.doc_counts = state["doc_counts"]
        self._random = state["random"]
        self._doc_sums = state["doc_sums"]
        self._word_sums = state["word_sums"]
        self._sweeps_summed = state["sweeps_summed"]


def _partition_words(counts: SparseMatrix, group_count: int) -> np.ndarray:
    """Return each word's group. Serpentine order by frequency balances the groups' token counts."""
    words_by_frequency = np.argsort(-sum_columns(counts), kind="stable")
    serpentine_order = [*range(group_count), *reversed(range(group_count))]
    word_groups = np.empty(counts.shape[1], np.int32)
    word_groups[words_by_frequency] = np.resize(serpentine_order, counts.shape[1])
    return word_groups
