"""The result tables of the topic-sentiment mixture. `TopicSentiment` describes their columns."""

import numpy as np
import pandas as pd

from ctm_plugin.data import Contexts
from ctm_plugin.topics import TopicParameters, build_context_table, build_topic_table
from ctm_plugin.utils import build_csr, check_integer, to_canonical_csr

_SENTIMENTS = ["positive", "negative", "neutral"]
_NEUTRAL_MARGIN = 0.25  # The largest absolute score of a neutral sentence.
# The expected tokens that a sentence's topic needs, for the sentence to be counted or listed.
_MIN_COUNTED_WEIGHT = 0.5
_MIN_LISTED_WEIGHT = 1


def build_sentence_table(
    topics: TopicParameters,
    document_ids: np.ndarray,
    texts: list[str],
    proportions: np.ndarray,
    expected_counts: np.ndarray,
) -> pd.DataFrame:
    """Classify each sentence by topic and sentiment.

    proportions, expected_counts: (sentence_count, at least num_topics + 2), by component
    """
    num_topics = topics.num_topics
    scores = expected_counts[:, num_topics] - expected_counts[:, num_topics + 1]
    sentiments = np.select(
        [scores > _NEUTRAL_MARGIN, scores < -_NEUTRAL_MARGIN], ["positive", "negative"], "neutral"
    )
    table = build_topic_table(
        topics,
        proportions[:, :num_topics].argmax(axis=1),
        weight=expected_counts[:, :num_topics].max(axis=1),
        sentiment=sentiments,
        score=scores.round(4) + 0,  # Adding 0 turns -0.0 into 0.0.
        text=texts,
    )
    table.insert(0, "id", document_ids)
    return table


def build_opinion_table(sentences: pd.DataFrame, topic_indices: np.ndarray, n: int) -> pd.DataFrame:
    """Select the `n` most representative rows of a sentence table per topic and sentiment."""
    is_candidate = sentences.topic.isin(topic_indices) & (sentences.weight >= _MIN_LISTED_WEIGHT)
    table = sentences[is_candidate]
    sentiment_factors = 1 + table.score.abs().clip(upper=2)
    # The length penalty favors sentences that make a single statement.
    length_penalties = (table.text.str.len() + 30) ** 1.3
    relevance = table.weight * sentiment_factors / length_penalties
    order = relevance.sort_values(ascending=False, kind="stable").index
    table = table.loc[order].drop_duplicates("text")
    table = table.groupby(["topic", "sentiment"]).head(check_integer("n", n))
    return table.sort_values(
        ["topic", "sentiment"], ascending=[True, False], kind="stable", ignore_index=True
    )


def build_sentiment_table(
    topics: TopicParameters, sentences: pd.DataFrame, contexts: Contexts | None
) -> pd.DataFrame:
    """Count the rows of a sentence table by context, if any, and by topic and sentiment."""
    sentence_count = len(sentences)
    if contexts is None:
        context_values = pd.DataFrame(index=[0])
        memberships = to_canonical_csr(np.ones((sentence_count, 1)), np.float32)
    else:
        context_values = contexts.values
        memberships = contexts.members
    topic_indicators = build_csr(
        (np.ones(sentence_count), (sentences.index, sentences.topic)),
        (sentence_count, topics.num_topics),
    )
    has_topic = sentences.weight.to_numpy() >= _MIN_COUNTED_WEIGHT
    counts = {}
    for sentiment in _SENTIMENTS:
        is_counted = has_topic & (sentences.sentiment.to_numpy() == sentiment)
        context_counts = memberships.T @ topic_indicators.multiply(is_counted[:, None])
        counts[sentiment] = context_counts.toarray().astype(int)
    table = build_context_table(topics, context_values, **counts)
    return table.assign(score=(table.positive - table.negative) / table[_SENTIMENTS].sum(axis=1))
