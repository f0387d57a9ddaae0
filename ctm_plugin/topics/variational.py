"""The steps of online variational LDA (Hoffman, Blei and Bach, 2010) on sparse count matrices.

Each function takes a float32 gensim model that has a `workers` attribute, and follows gensim's
updates and random draws. The symbols are the paper's: gamma and lambda are the parameters of the
Dirichlet posteriors of the documents and of the topics.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from ctm_plugin.numerics import (
    allocate_padded,
    compute_sampled_dot_products,
    multiply_sparse_dense,
    pad_array,
    split_by_work,
)
from ctm_plugin.topics.em_kernels import compute_geometric_means, run_variational_step
from ctm_plugin.utils import SparseMatrix, ThreadPool, drop_empty_columns, split_evenly, with_data

if TYPE_CHECKING:
    from gensim.models import LdaModel

_MIN_PROBABILITY = np.float32(1e-30)
_EPSILON = np.finfo(np.float32).eps
_TYPICAL_ITERATIONS = 10
# The kernels compute exp(digamma(x)) / exp(digamma(sum)), with a lower limit of about 1e-17 on each
# exponential. That limit is negligible only if the Dirichlet's parameters sum to at least this.
_MIN_CONCENTRATION = 0.1


class DocumentPosterior(NamedTuple):
    """The result of an E-step on a chunk of documents, over the words that occur in it.

    gamma: (document_count, num_topics)
    doc_weights: (document_count, padded_width), exp E[log theta]
    word_indices: the vocabulary indices of the chunk's words
    word_topics: (len(word_indices), padded_width), exp E[log phi]
    ratios: (document_count, len(word_indices)), each count over doc_weights . word_topics
    """

    gamma: np.ndarray
    doc_weights: np.ndarray
    word_indices: np.ndarray
    word_topics: np.ndarray
    ratios: SparseMatrix


def run_e_step(model: "LdaModel", counts: SparseMatrix) -> DocumentPosterior:
    """Infer the posterior of the documents in `counts`, from a random initial gamma."""
    num_topics = model.num_topics
    counts = with_data(counts, counts.data.astype(np.float32, copy=False))
    # Only the chunk's words are copied, so that one short document stays cheap.
    word_indices, counts = drop_empty_columns(counts)
    uses_every_word = len(word_indices) == model.num_terms
    word_topics = pad_array(
        model.expElogbeta.T if uses_every_word else model.expElogbeta.T[word_indices]
    )
    initial_gamma = model.random_state.gamma(100.0, 0.01, (counts.shape[0], num_topics))
    gamma = pad_array(initial_gamma)
    doc_weights = allocate_padded(*gamma.shape)
    ratios = np.empty(counts.nnz, np.float32)
    topic_mask = pad_array(np.ones(num_topics))
    offsets = np.full(len(word_indices), _EPSILON, np.float32)
    tolerance = float(model.gamma_threshold * num_topics)
    row_bounds = split_by_work(counts, gamma.shape[1], _TYPICAL_ITERATIONS)
    with ThreadPool(model.workers) as threads:
        threads.map_ranges(
            run_variational_step, row_bounds, counts.indptr, counts.indices, counts.data,
            word_topics, pad_array(model.alpha), topic_mask, offsets, int(model.iterations),
            tolerance, gamma, doc_weights, ratios,
        )  # fmt: skip
    if model.alpha.sum() < _MIN_CONCENTRATION:
        # With less than one effective token, an iterate may have been below the kernels' limit.
        for row in np.flatnonzero(gamma.sum(axis=1) < 1):
            nonzeros = slice(counts.indptr[row], counts.indptr[row + 1])
            row_word_topics = word_topics[counts.indices[nonzeros], :num_topics]
            gamma[row, :num_topics], doc_weights[row, :num_topics], ratios[nonzeros] = (
                _infer_in_log_space(
                    model, initial_gamma[row], counts.data[nonzeros], row_word_topics
                )
            )
    gamma = gamma[:, :num_topics].copy()
    ratio_matrix = with_data(counts, ratios)
    return DocumentPosterior(gamma, doc_weights, word_indices, word_topics, ratio_matrix)


def _infer_in_log_space(
    model: "LdaModel", gamma: np.ndarray, counts: np.ndarray, word_topics: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gamma, weights and ratios of `run_variational_step` for one document."""
    has_converged = False
    for iteration in range(model.iterations + 1):
        weights = np.exp(digamma(gamma) - digamma(gamma.sum()))
        ratios = counts / (word_topics @ weights + _EPSILON)
        if has_converged or iteration == model.iterations:
            break
        next_gamma = model.alpha + weights * (ratios @ word_topics)
        has_converged = np.abs(next_gamma - gamma).mean() < model.gamma_threshold
        gamma = next_gamma
    return gamma, weights, ratios


def compute_sufficient_statistics(model: "LdaModel", posterior: DocumentPosterior) -> np.ndarray:
    """Return the expected (topics, words) counts of a chunk, which gensim calls sstats."""
    word_ratios = posterior.ratios.T.tocsr()
    with ThreadPool(model.workers) as threads:
        expected_counts = multiply_sparse_dense(word_ratios, posterior.doc_weights, threads)
    expected_counts *= posterior.word_topics
    statistics = np.zeros((model.num_terms, model.num_topics), np.float32)
    statistics[posterior.word_indices] = expected_counts[:, : model.num_topics]
    return statistics.T


def run_online_step(
    model: "LdaModel", counts: SparseMatrix, rho: float, *, extra_pass: bool
) -> None:
    """Update `model` with step size `rho`. extra_pass: an earlier pass included these documents."""
    from gensim.models.ldamodel import LdaState

    chunk_state = LdaState(model.eta, (0, 0), model.dtype)
    chunk_state.sstats = compute_sufficient_statistics(model, run_e_step(model, counts))
    chunk_state.numdocs = counts.shape[0]
    model.do_mstep(rho, chunk_state, extra_pass)


def compute_topic_weights(lambdas: np.ndarray, workers: int | None) -> np.ndarray:
    """Return exp E[log phi] for `lambdas`. Both have shape (num_topics, word_count)."""
    num_topics = len(lambdas)
    concentrations = lambdas.sum(axis=1, dtype=np.float64)
    scales = pad_array(np.exp(-digamma(np.maximum(concentrations, _MIN_CONCENTRATION))))
    weights = pad_array(lambdas.T)
    row_bounds = split_evenly(len(weights), 500_000 // num_topics)
    with ThreadPool(workers) as threads:
        threads.map_ranges(compute_geometric_means, row_bounds, weights, scales, weights)
    # For an unused topic under a small eta, subtract the digammas before exponentiating.
    for topic in np.flatnonzero(concentrations < _MIN_CONCENTRATION):
        weights[:, topic] = np.exp(digamma(lambdas[topic]) - digamma(concentrations[topic]))
    return weights[:, :num_topics].T


def compute_bound(
    model: "LdaModel",
    chunks: Iterable[SparseMatrix],
    gamma: np.ndarray | None,
    subsample_ratio: float,
) -> float:
    """Return gensim's `bound` for the documents in `chunks`. If `gamma` is None, it is inferred."""
    from gensim.matutils import dirichlet_expectation

    lambdas = model.state.get_lambda()
    log_phi = dirichlet_expectation(lambdas)
    word_topics, word_maxima = _compute_shifted_exp(log_phi.T)
    document_bound = 0.0
    start = 0
    for counts in chunks:
        stop = start + counts.shape[0]
        if gamma is None:
            chunk_gamma = run_e_step(model, counts).gamma
        else:
            chunk_gamma = np.asarray(gamma[start:stop])
        log_theta = dirichlet_expectation(chunk_gamma)
        doc_weights, doc_maxima = _compute_shifted_exp(log_theta)
        with ThreadPool(model.workers) as threads:
            products = compute_sampled_dot_products(counts, doc_weights, word_topics, threads)
        log_products = np.log(products + _MIN_PROBABILITY, dtype=np.float64)
        log_products += word_maxima[counts.indices] + np.repeat(doc_maxima, np.diff(counts.indptr))
        divergence = _sum_kl_divergences(chunk_gamma, log_theta, model.alpha)
        document_bound += (counts.data * log_products).sum() - divergence
        start = stop
    topic_divergence = _sum_kl_divergences(lambdas, log_phi, model.eta)
    return float(document_bound * subsample_ratio - topic_divergence)


def _compute_shifted_exp(log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the padded exp(log_values - row maximum), and each row's maximum."""
    maxima = log_values.max(axis=1)
    return pad_array(np.exp(log_values - maxima[:, None])), maxima


def _sum_kl_divergences(
    parameters: np.ndarray, expected_logs: np.ndarray, prior: np.ndarray
) -> float:
    """Return the sum over rows of KL(Dirichlet(parameters) || Dirichlet(prior))."""
    element_terms = (parameters - prior) * expected_logs - gammaln(parameters) + gammaln(prior)
    concentrations = parameters.sum(axis=1, dtype=np.float64)
    prior_concentrations = prior.sum(axis=-1, dtype=np.float64)
    row_terms = gammaln(concentrations) - gammaln(prior_concentrations)
    return float(element_terms.sum(dtype=np.float64) + row_terms.sum())
