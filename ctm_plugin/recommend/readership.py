"""Ranking documents by how their readers' topics compare with their text's."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import select_top_k
from ctm_plugin.topics import Columns, TopicParameters, build_topic_ranking_table, get_title_column

LIST_NAMES = ("about it, read here", "about it, read elsewhere", "not about it, read here")


def compute_max_offsets(item_vectors: np.ndarray, text_vectors: np.ndarray) -> np.ndarray:
    """Return (document_count,): the most that reads add to any topic of each document."""
    return (item_vectors - text_vectors).max(axis=1, initial=0)


def score_lists(
    proportions: np.ndarray,
    item_weights: np.ndarray,
    text_weights: np.ndarray,
    max_offsets: np.ndarray,
    about: float,
    not_about: float,
) -> np.ndarray:
    """Return one topic's (len(LIST_NAMES), item_count) scores, with -inf for a non-member.

    A document is read elsewhere if its reads add more to another topic than they change this one.

    proportions, item_weights, text_weights: (item_count,), the topic's column of `doc_topics`,
        `item_vectors` and `text_vectors`
    max_offsets: (item_count,), from `compute_max_offsets`
    """
    offsets = item_weights - text_weights
    is_about = proportions >= about
    is_read_elsewhere = max_offsets > np.abs(offsets)
    is_not_about = ~is_about & (proportions < not_about)
    return np.stack(
        [
            np.where(is_about & ~is_read_elsewhere, item_weights, -np.inf),
            np.where(is_about & is_read_elsewhere, max_offsets - np.maximum(offsets, 0), -np.inf),
            np.where(is_not_about & (offsets > 0), item_weights, -np.inf),
        ]
    )


def build_readership_table(
    topics: TopicParameters,
    corpus: Corpus,
    topic_indices: np.ndarray,
    item_rows: np.ndarray,
    list_scores: Iterable[np.ndarray],
    n: int,
) -> pd.DataFrame:
    """Return the top `n` of each list: topic, label, list, rank, item, score, title.

    list_scores: for each of `topic_indices`, the result of `score_lists` for `item_rows`
    """
    # Only one topic's scores are in memory at a time.
    list_topics = topic_indices.repeat(len(LIST_NAMES))
    shape = (len(list_topics), min(n, len(item_rows)))
    top_rows = np.empty(shape, np.int64)
    top_scores = np.empty(shape, np.float32)
    for index, scores in enumerate(list_scores):
        topic_lists = slice(index * len(LIST_NAMES), (index + 1) * len(LIST_NAMES))
        positions, top_scores[topic_lists] = select_top_k(scores, n)
        top_rows[topic_lists] = item_rows[positions]

    def get_columns(list_indices: np.ndarray, ranks: np.ndarray, scores: np.ndarray) -> Columns:
        rows = top_rows[list_indices, ranks]
        return {
            "list": np.array(LIST_NAMES, object)[list_indices % len(LIST_NAMES)],
            "item": corpus.index.get_ids(rows),
            "score": scores,
            **get_title_column(corpus, rows),
        }

    table = build_topic_ranking_table(topics, list_topics, top_scores, n, get_columns)
    table.insert(table.columns.get_loc("rank"), "list", table.pop("list"))
    return table
