"""Quality metrics. They take arrays, so one implementation scores our models and the peers."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse, stats
from splits import DocumentSplit, InteractionSplit

import ctm_plugin as ctm
from ctm_plugin.numerics.products import compute_sampled_dot_products
from ctm_plugin.numerics.simd import pad_array
from ctm_plugin.numerics.top_k import select_top_k
from ctm_plugin.text.config import TokenizerConfig
from ctm_plugin.topics.evaluation import compute_coherence
from ctm_plugin.utils.sparse import count_row_nonzeros, with_data
from ctm_plugin.utils.threads import ThreadPool

# Maps user indices to scores of shape (len(users), item_count).
type Scorer = Callable[[np.ndarray], np.ndarray]

PRIOR_CONCENTRATIONS = (2, 5, 10, 20)
INFERENCE_ITERATIONS = 50
PROBABILITY_FLOOR = 1e-12
USER_BATCH_SIZE = 512


def compute_perplexity(topic_words: np.ndarray, split: DocumentSplit) -> float:
    """Return the perplexity of `split.held_out`, with proportions inferred from `split.observed`.

    topic_words: (num_topics, word_count) weights

    Libraries differ in their priors and their inference, so every model gets the same EM, and the
    symmetric Dirichlet prior of PRIOR_CONCENTRATIONS that gives it the lowest perplexity.
    """
    topic_words = _check_array("topic_words", topic_words, None, len(split.train.words))
    probabilities = topic_words / topic_words.sum(axis=1, keepdims=True) + PROBABILITY_FLOOR
    with ThreadPool(1) as threads:
        log_likelihood = max(
            _compute_log_likelihood(probabilities.T, split, concentration, threads)
            for concentration in PRIOR_CONCENTRATIONS
        )
    return float(np.exp(-log_likelihood / split.held_out.sum()))


def _compute_log_likelihood(
    word_topics: np.ndarray, split: DocumentSplit, concentration: float, threads: ThreadPool
) -> float:
    """Return the held-out log likelihood under a symmetric prior that sums to `concentration`."""
    num_topics = word_topics.shape[1]
    word_topics = np.ascontiguousarray(word_topics)
    padded_word_topics = pad_array(word_topics)
    observed = split.observed
    doc_topics = np.full((observed.shape[0], num_topics), 1 / num_topics)

    def predict_words(counts: sparse.csr_array) -> np.ndarray:
        padded_doc_topics = pad_array(doc_topics)
        return compute_sampled_dot_products(counts, padded_doc_topics, padded_word_topics, threads)

    for _ in range(INFERENCE_ITERATIONS):
        ratios = with_data(observed, observed.data / predict_words(observed))
        topic_counts = doc_topics * (ratios @ word_topics) + concentration / num_topics
        doc_topics = topic_counts / topic_counts.sum(axis=1, keepdims=True)
    log_probabilities = np.log(predict_words(split.held_out), dtype=np.float64)
    return float(log_probabilities @ split.held_out.data)


def compute_npmi(topic_words: np.ndarray, corpus: ctm.Corpus) -> float:
    """Return the mean NPMI between each topic's top ten words, over the documents of `corpus`."""
    topic_words = _check_array("topic_words", topic_words, None, len(corpus.words))
    alpha = np.ones(len(topic_words))
    topics = ctm.Topics.from_counts(
        corpus.words, topic_words.T, alpha, 0, len(corpus), TokenizerConfig("en")
    )
    return float(compute_coherence(topics, corpus.counts).mean())


def compute_recall(
    score_users: Scorer, split: InteractionSplit, cutoffs: Sequence[int] = (20, 100)
) -> dict[str, float]:
    """Return "recall@n" for each n in `cutoffs`, averaged over `split.test_users`.

    Each user's candidates are ranked without that user's training items. Scores are compared in
    float32, and ties are broken by a fixed random order.
    """
    test_users = split.test_users
    if not len(test_users):
        raise ValueError("split.test is empty, so recall is undefined.")
    candidates = np.random.default_rng(0).permutation(split.candidates)
    hit_batches = []
    for start in range(0, len(test_users), USER_BATCH_SIZE):
        users = test_users[start : start + USER_BATCH_SIZE]
        scores = _check_array("scores", score_users(users), len(users), split.train.shape[1])
        scores[split.train[users].nonzero()] = -np.inf
        positions, _ = select_top_k(scores[:, candidates], max(cutoffs))
        is_relevant = np.take_along_axis(split.test[users].toarray() > 0, candidates[positions], 1)
        hit_batches.append(is_relevant & (positions >= 0))  # -1 pads a list that is too short.
    hits = np.vstack(hit_batches)
    relevant_counts = count_row_nonzeros(split.test)[test_users]
    return {
        f"recall@{cutoff}": float(np.mean(hits[:, :cutoff].sum(axis=1) / relevant_counts))
        for cutoff in cutoffs
    }


def compute_mean_rank(scores: np.ndarray, relevant: sparse.csr_array) -> float:
    """Return the mean rank, within its row of `scores`, of each nonzero of `relevant`.

    The highest score has rank 1, and equal scores share their mean rank.
    """
    scores = _check_array("scores", scores, *relevant.shape)
    ranks = stats.rankdata(-scores, axis=1)
    return float(ranks[relevant.nonzero()].mean())


def _check_array(
    name: str, values: np.ndarray, row_count: int | None, column_count: int
) -> np.ndarray:
    """Return a float64 copy of a finite matrix. A `row_count` of None allows any."""
    matrix = np.array(values, np.float64)
    expected_shape = (len(matrix) if row_count is None else row_count, column_count)
    if matrix.shape != expected_shape:
        raise ValueError(f"{name} must have shape {expected_shape}; got {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} must be finite; got NaN or infinity.")
    return matrix
