"""Measures of topic quality, for selecting the number of topics."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, as_corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import index_words, split_passages
from ctm_plugin.topics.alignment import match_topics
from ctm_plugin.topics.footprint import GIBBS_FOOTPRINT
from ctm_plugin.topics.lda.model import LDA, choose_num_topics
from ctm_plugin.topics.topics import Topics
from ctm_plugin.utils import SparseMatrix, as_list, check_integer

_TOP_WORD_COUNT = 10
_TEST_FRACTION = 0.1
_MIN_DOCUMENTS = 5
_DEFAULT_TOPIC_COUNTS = (10, 20, 50, 100)


def compute_coherence(topics: Topics, counts: SparseMatrix) -> np.ndarray:
    """Return each topic's mean NPMI between its top words, by co-occurrence in rows of `counts`."""
    occurrences = (counts > 0).astype(np.float64).tocsc()
    scores = []
    for word_indices in topics.find_top_words(_TOP_WORD_COUNT):
        columns = occurrences[:, word_indices]
        probabilities = (columns.T @ columns).toarray() / counts.shape[0]
        first, second = np.triu_indices(len(word_indices), 1)
        joint = probabilities[first, second]
        independent = probabilities[first, first] * probabilities[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(independent) / np.log(joint) - 1
        scores.append(np.select([joint == 0, joint == 1], [-1, 0], npmi).mean())
    return np.array(scores)


def compute_diversity(topics: Topics) -> float:
    """Return the fraction of all topics' top words that are distinct."""
    word_indices = topics.find_top_words(_TOP_WORD_COUNT)
    return len(np.unique(word_indices)) / word_indices.size


def compute_stability(topics: Topics, replicates: list[Topics]) -> float:
    """Return the mean cosine between `topics` and their matches in `replicates`, or NaN if none."""
    cosines = [match_topics(topics, replicate).cosines for replicate in replicates]
    return float(np.mean(cosines)) if cosines else np.nan


def evaluate_topics(
    corpus: DocumentsLike,
    num_topics: int | Iterable[int] | None = None,
    seeds: int | Iterable[int] = 3,
    **settings: Any,
) -> pd.DataFrame:
    """Fit and score an `LDA` for each number of topics and each seed.

    Every fit holds out the same random tenth of the documents.

    Parameters
    ----------
    corpus : Corpus, list of str or count matrix
        The documents, as for `LDA.fit`. At least 5 must be nonempty.
    num_topics : int or list of int, optional
        The numbers of topics to compare. By default 10, 20, 50 and 100, lowered for a small corpus.
    seeds : int or list of int, default=3
        The number of seeds, counted from 0, or the seeds themselves.
    **settings
        Further arguments of `LDA`, such as `method` or `iterations`.

    Returns
    -------
    DataFrame
        One row per fit, with the columns num_topics, seed, and:

        - perplexity: of the held-out documents, by document completion. Lower is better.
        - coherence: the mean normalized pointwise mutual information (NPMI) between a topic's top
          10 words, from -1 to 1. Higher is better.
        - diversity: the fraction of all topics' top 10 words that are distinct.
        - stability: the mean cosine between the topics and their matches under the other seeds.
          It is missing if there is only one seed.

    Examples
    --------
    >>> table = ctm.evaluate_topics(documents.text, num_topics=[2, 4], seeds=2)
    >>> table.columns.tolist()
    ['num_topics', 'seed', 'perplexity', 'coherence', 'diversity', 'stability']
    >>> int(table.groupby("num_topics").perplexity.mean().idxmin())
    4
    """
    corpus = as_corpus(corpus)
    train, test = _split_corpus(corpus)
    topic_counts = _check_topic_counts(train, num_topics)
    seeds = list(seeds) if isinstance(seeds, Iterable) else range(check_integer("seeds", seeds))
    passage_counts = _count_passage_words(corpus)
    rows = []
    for topic_count in topic_counts:
        models = [LDA(topic_count, random_state=seed, **settings).fit(train) for seed in seeds]
        for model in models:
            replicates = [other.topics for other in models if other is not model]
            rows.append(
                {
                    "num_topics": topic_count,
                    "seed": model.settings["random_state"],
                    "perplexity": model.perplexity(test),
                    "coherence": compute_coherence(model.topics, passage_counts).mean(),
                    "diversity": compute_diversity(model.topics),
                    "stability": compute_stability(model.topics, replicates),
                }
            )
    return pd.DataFrame(rows)


def _split_corpus(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Split the nonempty documents into training and test counts, which skip labeling."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(corpus.counts.indptr)))
    if len(rows) < _MIN_DOCUMENTS:
        raise InputError(
            f"corpus must have at least {_MIN_DOCUMENTS} nonempty documents for a held-out split; "
            f"got {len(rows)}."
        )
    test_count = max(round(_TEST_FRACTION * len(rows)), 1)
    train = Corpus.from_counts(corpus.counts[np.sort(rows[test_count:])], corpus.words)
    test = Corpus.from_counts(corpus.counts[np.sort(rows[:test_count])], corpus.words)
    return train, test


def _check_topic_counts(train: Corpus, num_topics: int | Iterable[int] | None) -> list[int]:
    """Return the numbers of topics to compare, all validated before the first fit."""
    if num_topics is None:
        num_topics = sorted(
            {choose_num_topics(train, None, default) for default in _DEFAULT_TOPIC_COUNTS}
        )
    topic_counts = [check_integer("num_topics", count) for count in as_list(num_topics)]
    return [choose_num_topics(train, count, count, GIBBS_FOOTPRINT) for count in topic_counts]


def _count_passage_words(corpus: Corpus) -> SparseMatrix:
    """Return counts by passage if there is text, since any two words co-occur in a long book."""
    tokens = corpus.tokens
    if tokens is None:
        return corpus.counts
    word_indices = tokens.get_word_indices(index_words(corpus.words))
    return tokens.count_words(word_indices, len(corpus.words), split_passages(tokens.starts))
