"""Decomposing a user's scores by topic, by term and by liked document."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import find_leading_columns, find_top_indices
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.topics import TopicParameters, tables
from ctm_plugin.utils import IdIndex

_READS_PER_COMPONENT = 3


class ScoreTerm(NamedTuple):
    """One term, other than u.v, of one user's scores for some documents.

    is_from_text: whether the term depends on the document itself, and not on its readers
    scores: (item_count,)
    like_scores: (like_count, item_count), the part of `scores` that is due to each like
    """

    label: str
    is_from_text: bool
    scores: np.ndarray
    like_scores: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """The parts of one user's scores for some documents.

    An axis of length like_count has the user's likes and dislikes, and then any query text.

    user_vector: (num_topics,), scaled as in the score
    attributions: (like_count, num_topics), the part of `user_vector` that is due to each like
    item_vectors: (item_count, num_topics), scaled as in the score
    text_vectors: (item_count, num_topics), the part of `item_vectors` that the text predicts
    terms: the terms of the scores other than u.v
    """

    user: UserBatch
    user_vector: np.ndarray
    attributions: np.ndarray
    item_vectors: np.ndarray
    text_vectors: np.ndarray
    terms: list[ScoreTerm]

    @property
    def topic_scores(self) -> np.ndarray:
        """(item_count, num_topics): the term u.v, split by topic."""
        return self.item_vectors * self.user_vector

    @property
    def like_scores(self) -> np.ndarray:
        """(item_count, like_count): the scores, split by like."""
        term_scores = sum(term.like_scores.T for term in self.terms)
        return self.item_vectors @ self.attributions.T + term_scores


class _Component(NamedTuple):
    """One row of an explanation table. like_scores: (like_count,), its score split by like."""

    topic: int | None
    label: str
    text_score: float
    readership_score: float
    like_scores: np.ndarray


def build_explanation_table(
    explanation: Explanation,
    fallback_score: float,
    labels: list[str],
    items: IdIndex,
    n: int,
) -> pd.DataFrame:
    """Return the components of one document's score: topic, label, text, readership, score, reads.

    fallback_score: the document's score if the user has no likes
    """
    user = explanation.user
    if user.like_counts[0]:
        components = [
            *_iter_topic_components(explanation, labels, n),
            *map(_build_term_component, explanation.terms),
        ]
    else:
        components = [
            _Component(None, "popularity", 0, fallback_score, np.zeros(len(user.likes.data)))
        ]
    table = pd.DataFrame(
        [(row.topic, row.label, row.text_score, row.readership_score) for row in components],
        columns=["topic", "label", "text", "readership"],
    ).astype({"text": float, "readership": float})
    like_scores = np.stack([component.like_scores for component in components])
    read_scores, text_column = _select_causes(user, like_scores)
    reads = [
        items.get_ids(_find_top_likes(user.likes.indices, scores)).tolist()
        for scores in read_scores
    ]
    table = table.assign(score=table.text + table.readership, reads=reads, **text_column)
    return table.astype({"topic": "Int64"})


def build_reasons_table(
    explanation: Explanation, topics: TopicParameters, corpus: Corpus, rows: np.ndarray, n: int
) -> pd.DataFrame:
    """Return item, topics, labels, reads, titles, and from_text if the query has a text."""
    user = explanation.user
    # The fallback score of a user with only dislikes has no topics.
    topic_scores = explanation.topic_scores * (user.like_counts[0] > 0)
    read_scores, text_column = _select_causes(user, explanation.like_scores)
    table = tables.build_reasons_table(
        topics, corpus, rows, topic_scores, user.likes.indices, read_scores, n
    )
    return table.assign(**text_column)


def build_influence_table(explanation: Explanation, corpus: Corpus, n: int) -> pd.DataFrame:
    """Rank a user's likes by their parts of one document's score: rank, item, score, title."""
    _, rows, confidences = explanation.user.likes
    scores = np.full(len(corpus), -np.inf, np.float32)
    scores[rows] = np.where(confidences > 0, explanation.like_scores[0], -np.inf)
    return tables.build_document_ranking(corpus, scores, n, "item")


def _select_causes(
    user: UserBatch, like_scores: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the documents' `like_scores`, 0 where one is no cause, and any column from_text.

    A dislike is never a cause, and nor is a like that contributes far less than the query text.
    """
    if user.text is None:
        return like_scores * (user.likes.data > 0), {}
    is_cause = np.zeros(like_scores.shape, bool)
    for row, columns in enumerate(find_leading_columns(like_scores, like_scores.shape[1])):
        is_cause[row, columns] = True
    return (like_scores * is_cause)[:, :-1], {"from_text": is_cause[:, -1]}


def _iter_topic_components(
    explanation: Explanation, labels: list[str], n: int
) -> Iterator[_Component]:
    """Yield the `n` largest topics of the term u.v, and then the sum of the others."""
    scores = explanation.topic_scores[0]
    text_scores = explanation.user_vector * explanation.text_vectors[0]
    readership_scores = scores - text_scores
    like_scores = explanation.attributions * explanation.item_vectors[0]
    top_topics = find_top_indices(scores, n)
    for topic in top_topics:
        yield _Component(
            topic,
            labels[topic],
            text_scores[topic],
            readership_scores[topic],
            like_scores[:, topic],
        )
    other_topics = np.setdiff1d(np.arange(len(scores)), top_topics)
    if len(other_topics):
        yield _Component(
            None,
            "other topics",
            text_scores[other_topics].sum(),
            readership_scores[other_topics].sum(),
            like_scores[:, other_topics].sum(axis=1),
        )


def _build_term_component(term: ScoreTerm) -> _Component:
    if term.is_from_text:
        return _Component(None, term.label, term.scores[0], 0, term.like_scores[:, 0])
    return _Component(None, term.label, 0, term.scores[0], term.like_scores[:, 0])


def _find_top_likes(liked_rows: np.ndarray, like_scores: np.ndarray) -> np.ndarray:
    """Return the rows of the liked documents with the largest positive `like_scores`."""
    positions = find_top_indices(like_scores, _READS_PER_COMPONENT)
    return liked_rows[positions[like_scores[positions] > 0]]
