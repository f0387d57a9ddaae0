"""The peer libraries that several benchmarks run."""

import numpy as np
import tomotopy
from harness import THREAD_COUNT, measure_seconds
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import ctm_plugin as ctm

TOMOTOPY_SWEEPS = 200


def fit_tomotopy(
    corpus: ctm.Corpus, num_topics: int, eta: float = 0.05
) -> tuple[float, np.ndarray]:
    """Return the training time in seconds, and the (num_topics, word_count) probabilities."""
    model = tomotopy.LDAModel(k=num_topics, eta=eta, seed=0)
    for row in corpus.counts:
        if row.nnz:
            model.add_doc(np.repeat(row.indices, row.data).astype(str).tolist())
    seconds = measure_seconds(model.train, TOMOTOPY_SWEEPS, workers=THREAD_COUNT)
    word_indices = list(map(int, model.used_vocabs))
    topic_words = np.zeros((num_topics, len(corpus.words)))
    topic_words[:, word_indices] = [model.get_topic_word_dist(topic) for topic in range(num_topics)]
    return seconds, topic_words


def fit_als(
    interactions: sparse.csr_array,
    factor_count: int,
    regularization: float = 100,
    alpha: float = 100,
    iterations: int = 15,
) -> AlternatingLeastSquares:
    """Fit implicit's alternating least squares, with the single BLAS thread that it recommends."""
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factor_count,
            regularization,
            alpha,
            iterations=iterations,
            num_threads=THREAD_COUNT,
            random_state=0,
        )
        model.fit(sparse.csr_matrix(interactions), show_progress=False)
    return model
