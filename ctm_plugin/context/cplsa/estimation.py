"""Fitting CPLSA: plain PLSA first, and then EM with the views and coverages."""

from dataclasses import dataclass

import numpy as np

from ctm_plugin.context.cplsa.view_block import ViewBlock
from ctm_plugin.context.cplsa.views import PRIOR_STRENGTH
from ctm_plugin.context.em.blocks import ProportionBlock, TopicBlock
from ctm_plugin.context.em.normalization import normalize_rows
from ctm_plugin.context.plsa.estimation import (
    PLSASettings,
    build_topics,
    create_driver,
    initialize_topics,
)
from ctm_plugin.data import Corpus
from ctm_plugin.parallel import Executor
from ctm_plugin.topics import ROWS_PER_VIEW_WORD, Topics
from ctm_plugin.training import Trace
from ctm_plugin.utils import SparseMatrix

_PLSA_ITERATIONS = 20


@dataclass(frozen=True)
class CPLSAEstimate:
    """The result of a fit. `FittedViews` describes the four fields of the views.

    coverage_topics: (coverage_count, num_topics), each coverage's topic proportions
    """

    topics: Topics
    doc_topics: np.ndarray
    trace: Trace
    global_topics: np.ndarray
    prior_topics: np.ndarray
    view_words: SparseMatrix
    view_counts: np.ndarray
    coverage_topics: np.ndarray


def estimate_cplsa(
    corpus: Corpus,
    settings: PLSASettings,
    view_weights: SparseMatrix,
    coverage_weights: SparseMatrix,
    executor: Executor,
) -> CPLSAEstimate:
    """Fit CPLSA, given the fixed (documents, 1 + views) and (documents, coverages) weights."""
    view_word_count = (view_weights.T @ corpus.counts).nnz
    initial = initialize_topics(
        corpus, settings, executor, extra_rows=ROWS_PER_VIEW_WORD * view_word_count
    )
    num_topics = initial.num_topics
    driver = create_driver(corpus, settings, initial, executor)
    plsa_topics = TopicBlock(initial.word_topics, initial.pseudo_counts)
    driver.run(plsa_topics, None, _PLSA_ITERATIONS)
    prior_topics = plsa_topics.values[:, :num_topics].copy()

    view_words = driver.set_view_weights(view_weights)
    coverage_sums = driver.set_shared_weights(coverage_weights, num_topics)
    coverages = ProportionBlock(normalize_rows(coverage_sums), settings.alpha)
    global_topics = TopicBlock(prior_topics, initial.pseudo_counts)
    views = ViewBlock(global_topics, view_words, prior_topics, PRIOR_STRENGTH, executor.threads)
    trace = driver.run(views, coverages, settings.iterations)

    # The model's topics pool the counts of all views.
    pooled_counts = global_topics.expected_counts.copy()
    np.add.at(pooled_counts, view_words.indices, views.view_counts)
    doc_topics = driver.compute_doc_topics(num_topics)
    return CPLSAEstimate(
        topics=build_topics(corpus, settings, initial, pooled_counts, len(corpus), executor),
        doc_topics=doc_topics,
        trace=trace,
        global_topics=global_topics.values[:, :num_topics].copy(),
        prior_topics=prior_topics,
        view_words=view_words,
        view_counts=views.view_counts[:, :num_topics].copy(),
        coverage_topics=coverages.values[:, :num_topics].copy(),
    )
