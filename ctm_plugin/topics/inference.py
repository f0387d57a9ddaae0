"""Inference of new documents' topic proportions, with the topics held fixed."""

import numpy as np

from ctm_plugin.data import DocumentsLike, warn_empty_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import LANES, compute_sampled_dot_products, pad_array, split_by_work
from ctm_plugin.text import Pipeline
from ctm_plugin.topics.em_kernels import count_runs, fold_in_documents
from ctm_plugin.topics.parameters import TopicParameters
from ctm_plugin.utils import SparseMatrix, ThreadPool, allocate_array, with_data

MAX_ITERATIONS = 50
TOLERANCE = 2e-3
_TYPICAL_ITERATIONS = 10


def count_known_words(
    topics: TopicParameters, documents: DocumentsLike, nlp: Pipeline | None
) -> SparseMatrix:
    """Return the counts of `documents` over the topics' vocabulary, and warn of empty rows."""
    counts = topics.vectorizer.count_words(documents, nlp)
    warn_empty_documents(counts)
    return counts


def infer_proportions(
    topics: TopicParameters,
    counts: SparseMatrix,
    workers: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return the (documents, topics) proportions of validated int32 `counts`."""
    if out is None:
        out = allocate_array((counts.shape[0], topics.num_topics), np.float32)
    bounds = split_by_work(counts, topics.num_topics + LANES, _TYPICAL_ITERATIONS)
    with ThreadPool(workers) as threads:
        threads.map_ranges(
            fold_in_documents, bounds, counts.indptr, counts.indices, counts.data,
            *topics.padded_parameters, MAX_ITERATIONS, TOLERANCE, out,
        )  # fmt: skip
    return out


def infer_from_word_indices(topics: TopicParameters, documents: list[np.ndarray]) -> np.ndarray:
    """Return `infer_proportions` of documents given as int32 word indices, where -1 is skipped.

    It builds no sparse matrix and no thread pool, which would dominate the cost of one short text.
    """
    indptr = np.empty(len(documents) + 1, np.int32)
    indices = np.concatenate([np.sort(document) for document in documents])
    counts = np.empty_like(indices)
    count_runs(np.array([len(document) for document in documents]), indices, indptr, counts)
    out = np.empty((len(documents), topics.num_topics), np.float32)
    fold_in_documents(
        0,
        len(out),
        indptr,
        indices,
        counts,
        *topics.padded_parameters,
        MAX_ITERATIONS,
        TOLERANCE,
        out,
    )
    return out


def split_tokens(counts: SparseMatrix) -> tuple[SparseMatrix, np.ndarray]:
    """Split the tokens at random into an observed matrix and each nonzero's held-out count."""
    observed = np.random.default_rng(0).binomial(counts.data, 0.5).astype(np.int32)
    if (observed == counts.data).all():
        raise InputError(
            f"documents has too few known words to measure perplexity; got {counts.data.sum()}. "
            "Pass more text."
        )
    return with_data(counts, observed), counts.data - observed


def compute_perplexity(topics: TopicParameters, counts: SparseMatrix, workers: int | None) -> float:
    """Return the perplexity of half of each document's tokens, given the other half."""
    observed, held_out_counts = split_tokens(counts)
    proportions = pad_array(infer_proportions(topics, observed, workers))
    word_topics = topics.padded_parameters[0]
    with ThreadPool(workers) as threads:
        probabilities = compute_sampled_dot_products(observed, proportions, word_topics, threads)
    background = topics.background_weights
    probabilities = (probabilities + background[observed.indices]) / (1 + background.sum())
    log_probabilities = np.log(probabilities, dtype=np.float64)
    return float(np.exp(-np.average(log_probabilities, weights=held_out_counts)))
