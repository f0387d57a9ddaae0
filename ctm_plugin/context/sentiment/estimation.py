"""Fitting the topic-sentiment mixture: PLSA over sentences, with two sentiment components."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ctm_plugin.context.em.blocks import MIN_PSEUDO_COUNT, TopicBlock
from ctm_plugin.context.em.driver import EMDriver
from ctm_plugin.context.em.normalization import normalize_columns, normalize_rows
from ctm_plugin.context.plsa.estimation import (
    Initialization,
    PLSASettings,
    build_topics,
    initialize_topics,
)
from ctm_plugin.data import Corpus
from ctm_plugin.parallel import Executor, RowSplit
from ctm_plugin.topics import Topics, infer_proportions
from ctm_plugin.training import Trace
from ctm_plugin.utils import SparseMatrix, build_csr, sum_columns, sum_rows

POLARITY_COUNT = 2  # The positive and the negative component follow the topics, in that order.

_LEXICON_SMOOTHING = 0.1  # An opinion word's pseudo-count is its frequency plus this.
_INITIAL_NEUTRAL_WEIGHT = 0.05  # Of other words' frequencies, in a sentiment component.
_INITIAL_TOPIC_PROPORTION = 0.8
_INITIAL_POLARITY_PROPORTION = 0.1


@dataclass(frozen=True)
class SentimentEstimate:
    """The result of a fit. word_sentiments: (column_count, 2), the two sentiment components."""

    topics: Topics
    doc_topics: np.ndarray
    trace: Trace
    word_sentiments: np.ndarray


def estimate_topic_sentiment(
    corpus: Corpus,
    counts: SparseMatrix,
    document_rows: np.ndarray,
    polarities: np.ndarray,
    settings: PLSASettings,
    executor: Executor,
) -> SentimentEstimate:
    """Fit the mixture to the sentences of `corpus`.

    counts: (sentence_count, column_count), from `count_sentence_words`
    document_rows: (sentence_count,), each sentence's document
    polarities: (column_count, 2), from `Lexicon.build_polarity_matrix`
    """
    # Opinion words have their own columns, so the topics start from the other words alone.
    word_count = len(corpus.words)
    sentences = Corpus.from_counts(counts[:, :word_count], corpus.words)
    initial = initialize_topics(sentences, settings, executor)
    num_topics = initial.num_topics
    components = _initialize_components(initial, sum_columns(counts), polarities)
    driver = EMDriver(
        executor,
        RowSplit(counts),
        np.pad(initial.background_mass, (0, counts.shape[1] - word_count)),
        partial(_initialize_proportions, initial.gibbs_topics),
        settings.alpha,
    )
    trace = driver.run(components, None, settings.iterations)

    coordinates = (document_rows, np.arange(len(document_rows)))
    sentence_lengths = build_csr((sum_rows(counts), coordinates), dtype=np.float32)
    doc_counts = sentence_lengths @ driver.compute_doc_topics(num_topics + POLARITY_COUNT)
    topic_counts = components.expected_counts[:word_count]
    return SentimentEstimate(
        topics=build_topics(corpus, settings, initial, topic_counts, len(corpus), executor),
        doc_topics=normalize_rows(doc_counts[:, :num_topics] + MIN_PSEUDO_COUNT),
        trace=trace,
        word_sentiments=components.values[:, num_topics : num_topics + POLARITY_COUNT].copy(),
    )


def _initialize_components(
    initial: Initialization, frequencies: np.ndarray, polarities: np.ndarray
) -> TopicBlock:
    """Return the topics, followed by the sentiment components, whose prior is the lexicon."""
    lexicon_counts = (frequencies[:, None] + _LEXICON_SMOOTHING) * polarities + MIN_PSEUDO_COUNT
    is_neutral = ~polarities.any(axis=1, keepdims=True)
    neutral_counts = _INITIAL_NEUTRAL_WEIGHT * frequencies[:, None] * is_neutral
    word_sentiments = normalize_columns(lexicon_counts + neutral_counts)
    padding = ((0, len(polarities) - len(initial.word_topics)), (0, 0))
    return TopicBlock(
        np.hstack([np.pad(initial.word_topics, padding), word_sentiments]),
        np.hstack([np.pad(initial.pseudo_counts, padding), lexicon_counts]),
    )


def _initialize_proportions(topics: Topics, counts: SparseMatrix, workers: int) -> np.ndarray:
    """Return the sentences' initial (sentence_count, num_topics + 2) proportions."""
    proportions = infer_proportions(topics, counts[:, : len(topics.words)], workers)
    shape = (len(proportions), POLARITY_COUNT)
    polarity_proportions = np.full(shape, _INITIAL_POLARITY_PROPORTION, np.float32)
    return np.hstack([_INITIAL_TOPIC_PROPORTION * proportions, polarity_proportions])
