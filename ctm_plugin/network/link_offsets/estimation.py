"""Fitting `LinkOffsets`: the target vectors, and the weights of the link features."""

import numpy as np

from ctm_plugin.network.link_offsets.features import LinkFeatures
from ctm_plugin.numerics import (
    LeastSquaresSolver,
    compute_gram_matrix,
    compute_sampled_dot_products,
    fit_logistic,
    pad_array,
)
from ctm_plugin.training import State, Trace, make_convergence_test, run_until_converged
from ctm_plugin.utils import SparseMatrix, ThreadPool, split_evenly, to_canonical_csr

_NON_EDGE_CONFIDENCE = 0.01  # That of an edge is 1.
_SOLVER_TOLERANCE = 1e-3
_RELATIVE_TOLERANCE = 0.02
_MIN_ITERATIONS = 3
_MAX_ITERATIONS = 30

_MAX_VALIDATION_DOCUMENTS = 400
_VALIDATION_BATCH_SIZE = 32
_MIN_RANKING_PAIRS = 40_000
_WEIGHT_PENALTY = 2.0
_MIN_LINKS = 50  # With fewer training or validation links, the default weights are used.
_DEFAULT_WEIGHTS = (1, 0.3, 0.2, 0.1, 0.2, 0.3, 0.3, 0.2, 0, 0, 0, 0)


class _OffsetOptimizer:
    """Alternating least squares for links[d, e] ~ scale * doc_topics[d] . target_vectors[e]."""

    def __init__(
        self, doc_topics: np.ndarray, links: SparseMatrix, lambda_v: float, threads: ThreadPool
    ) -> None:
        self.target_vectors = pad_array(doc_topics)
        self._scale = 1.0
        self._doc_topics = pad_array(doc_topics)
        self._source_gram = compute_gram_matrix(self._doc_topics, threads)
        self._incoming_links = to_canonical_csr(links.T, np.float32)
        self._lambda_v = lambda_v
        self._threads = threads

    def run_iteration(self) -> float:
        """Update the target vectors and then the scale, and return the objective."""
        doc_topics = self._doc_topics
        vectors = self.target_vectors
        threads = self._threads
        solver = LeastSquaresSolver(
            pad_array(self._scale * doc_topics),
            _NON_EDGE_CONFIDENCE * self._scale**2 * self._source_gram,
            self._lambda_v,
            1 - _NON_EDGE_CONFIDENCE,
            threads,
        )
        solver.solve_rows(self._incoming_links, threads, doc_topics, _SOLVER_TOLERANCE, vectors)

        dots = compute_sampled_dot_products(self._incoming_links, vectors, doc_topics, threads)
        dots = dots.astype(np.float64)
        target_gram = compute_gram_matrix(vectors, threads)
        all_pair_squares = _NON_EDGE_CONFIDENCE * np.vdot(self._source_gram, target_gram)
        edge_squares = (1 - _NON_EDGE_CONFIDENCE) * (dots @ dots)
        self._scale = float(dots.sum() / (all_pair_squares + edge_squares))
        penalty = self._lambda_v * ((vectors - doc_topics) ** 2).sum(dtype=np.float64)
        return float(self._scale * dots.sum() - len(dots) - penalty) / 2

    def get_state(self) -> State:
        return {"target_vectors": self.target_vectors, "scale": self._scale}

    def set_state(self, state: State) -> None:
        self.target_vectors = state["target_vectors"]
        self._scale = state["scale"]


def fit_target_vectors(
    doc_topics: np.ndarray,
    links: SparseMatrix,
    lambda_v: float,
    iterations: int | None,
    threads: ThreadPool,
) -> tuple[np.ndarray, Trace]:
    """Return each document's topic proportions plus its fitted offset, and the trace."""
    optimizer = _OffsetOptimizer(doc_topics, links, lambda_v, threads)
    trace = run_until_converged(
        "Fitting offsets",
        optimizer,
        iterations,
        optimizer.run_iteration,
        make_convergence_test(_RELATIVE_TOLERANCE, _MIN_ITERATIONS),
        _MAX_ITERATIONS,
    )
    return optimizer.target_vectors[:, : doc_topics.shape[1]].copy(), trace


def fit_feature_weights(
    counts: SparseMatrix,
    doc_topics: np.ndarray,
    links: SparseMatrix,
    lambda_v: float,
    iterations: int | None,
    seed: int,
    threads: ThreadPool,
) -> np.ndarray:
    """Return the weights that best rank held-out documents' targets above random documents."""
    train_rows, validation_rows = _split_documents(links, seed)
    train_links = to_canonical_csr(links[train_rows][:, train_rows], np.float32)
    validation_links = links[validation_rows][:, train_rows]
    if min(train_links.nnz, validation_links.nnz) < _MIN_LINKS:
        return np.array(_DEFAULT_WEIGHTS, np.float32)
    train_topics = doc_topics[train_rows]
    target_vectors, _ = fit_target_vectors(train_topics, train_links, lambda_v, iterations, threads)
    features = LinkFeatures(counts[train_rows], train_topics, target_vectors, train_links)
    samples_per_link = _MIN_RANKING_PAIRS // validation_links.nnz + 1

    def compute_differences(start: int, stop: int) -> np.ndarray:
        """Return (pairs, features): each true target's features minus a negative sample's."""
        sources, targets = np.repeat(validation_links[start:stop].nonzero(), samples_per_link, 1)
        random = np.random.default_rng([seed, start])
        negative_samples = random.integers(len(train_rows), size=len(sources))
        rows = validation_rows[start:stop]
        matrices = features.iter_matrices(counts[rows], doc_topics[rows])
        return np.column_stack(
            [matrix[targets, sources] - matrix[negative_samples, sources] for matrix in matrices]
        )

    bounds = split_evenly(len(validation_rows), _VALIDATION_BATCH_SIZE)
    differences = np.vstack(threads.map_ranges(compute_differences, bounds))
    labels = np.ones(len(differences), bool)
    sample_weights = np.full(len(differences), 1 / samples_per_link)
    return fit_logistic(differences, labels, sample_weights, _WEIGHT_PENALTY).astype(np.float32)


def _split_documents(links: SparseMatrix, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training rows, and validation rows that each have an outgoing link."""
    document_count = links.shape[0]
    source_rows = np.flatnonzero(np.diff(links.indptr))
    validation_count = min(_MAX_VALIDATION_DOCUMENTS, document_count // 6)
    validation_rows = np.random.default_rng(seed).permutation(source_rows)[:validation_count]
    return np.setdiff1d(np.arange(document_count), validation_rows), validation_rows
