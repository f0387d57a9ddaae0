"""Result tables. Every ranking and every table with topic labels is built here."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import find_leading_columns, find_top_indices, select_top_k
from ctm_plugin.text import Tokens
from ctm_plugin.topics.parameters import TopicParameters
from ctm_plugin.utils import check_integer

type Columns = Mapping[str, ArrayLike]


def build_ranking_table(
    scores: np.ndarray, n: int, get_columns: Callable[[np.ndarray], Columns]
) -> pd.DataFrame:
    """Return the `n` highest `scores` above -inf: rank, then `get_columns(indices)`."""
    indices = find_top_indices(scores, check_integer("n", n))
    ranks = np.arange(1, len(indices) + 1)
    return pd.DataFrame({"rank": ranks, **get_columns(indices)}, copy=False)


def build_topic_ranking_table(
    topics: TopicParameters,
    topic_indices: np.ndarray,
    scores: np.ndarray,
    n: int,
    get_columns: Callable[[np.ndarray, np.ndarray, np.ndarray], Columns],
    min_score: float = -np.inf,
) -> pd.DataFrame:
    """Return each topic's `n` highest scores above `min_score`: topic, label, rank, and more.

    scores: (len(topic_indices), candidate_count)
    get_columns: maps the selected scores' rows, columns and float32 values to the other columns
    """
    columns, values = select_top_k(scores, check_integer("n", n), min_score)
    rows, ranks = np.nonzero(columns >= 0)
    other_columns = get_columns(rows, columns[rows, ranks], values[rows, ranks])
    return build_topic_table(topics, topic_indices[rows], rank=ranks + 1, **other_columns)


def build_document_ranking(
    corpus: Corpus, scores: np.ndarray, n: int, id_column: str, **other_columns: np.ndarray
) -> pd.DataFrame:
    """Rank documents: rank, `id_column`, score, `other_columns` (one value per document), title."""
    return build_ranking_table(
        scores,
        n,
        lambda rows: {
            id_column: corpus.index.get_ids(rows),
            "score": scores[rows],
            **{name: values[rows] for name, values in other_columns.items()},
            **get_title_column(corpus, rows),
        },
    )


def get_title_column(corpus: Corpus, rows: np.ndarray) -> dict[str, list[str]]:
    """Return the column "title" for `rows`, or no column if the corpus has no titles or text."""
    titles = corpus.titles
    return {"title": [titles[row] for row in rows.tolist()]} if titles else {}


def build_topic_table(
    topics: TopicParameters, topic_indices: np.ndarray, /, **columns: ArrayLike
) -> pd.DataFrame:
    """Return a table with the columns topic and label, followed by `columns`."""
    labels = np.array(topics.labels, object)[topic_indices]
    return pd.DataFrame({"topic": topic_indices, "label": labels, **columns})


def build_share_table(topics: TopicParameters, proportions: np.ndarray, n: int) -> pd.DataFrame:
    """Return the `n` largest of one document's `proportions`: topic, label, share."""
    topic_indices = find_top_indices(proportions, check_integer("n", n))
    return build_topic_table(topics, topic_indices, share=proportions[topic_indices])


def build_token_table(
    topics: TopicParameters, tokens: Tokens, proportions: np.ndarray
) -> pd.DataFrame:
    """Return one document's tokens, given its `proportions`: text, topic, probability."""
    tokens = topics.vectorizer.mark_phrases(tokens, mark_all_tokens=True)
    word_indices = tokens.get_word_indices(topics.vectorizer.word_indices)
    is_unknown = word_indices < 0
    weights = topics.word_topics[word_indices] * proportions + np.float32(1e-37)
    type_table = pd.DataFrame(
        {
            "text": pd.array(tokens.spellings, object),
            "topic": pd.arrays.IntegerArray(weights.argmax(axis=1), is_unknown),
            "probability": np.where(is_unknown, np.nan, weights.max(axis=1) / weights.sum(axis=1)),
        }
    )
    table = type_table.iloc[tokens.types].reset_index(drop=True)
    return table.assign(text=table.text.to_numpy(object) + np.where(tokens.spaces, " ", ""))


def get_topic_column_names(num_topics: int) -> list[str]:
    """Return the names of the columns that hold each topic's proportion."""
    return [f"topic_{topic}" for topic in range(num_topics)]


def build_annotation_table(
    topics: TopicParameters, ids: ArrayLike, doc_topics: np.ndarray
) -> pd.DataFrame:
    """Return one row per document: id, its main topic, label and share, then topic_0 and so on."""
    main_topics = build_topic_table(topics, doc_topics.argmax(axis=1), share=doc_topics.max(axis=1))
    main_topics.insert(0, "id", ids)
    proportions = pd.DataFrame(doc_topics, columns=get_topic_column_names(topics.num_topics))
    return pd.concat([main_topics, proportions], axis=1)


def build_reasons_table(
    topics: TopicParameters,
    corpus: Corpus,
    rows: np.ndarray,
    topic_scores: np.ndarray,
    liked_rows: np.ndarray,
    like_scores: np.ndarray,
    n: int,
) -> pd.DataFrame:
    """Return each document's `n` leading topics and likes: item, topics, labels, reads, titles.

    topic_scores: (len(rows), num_topics), each score split by topic
    like_scores: (len(rows), at least len(liked_rows)), each score split by liked document
    """
    topic_lists = find_leading_columns(topic_scores, check_integer("n", n))
    like_positions = find_leading_columns(like_scores[:, : len(liked_rows)], n)
    like_lists = [liked_rows[positions] for positions in like_positions]
    labels = topics.labels
    return pd.DataFrame(
        {
            "item": corpus.index.get_ids(rows),
            "topics": [indices.tolist() for indices in topic_lists],
            "labels": [[labels[topic] for topic in indices] for indices in topic_lists],
            "reads": [corpus.index.get_ids(likes).tolist() for likes in like_lists],
            "titles": [[corpus.titles[row] for row in likes] for likes in like_lists],
        }
    )


def prepend_contexts(contexts: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Put each row's context before it. A context named like a column gets the suffix _context."""
    suffixed_names = {name: f"{name}_context" for name in table.columns}
    return contexts.rename(columns=suffixed_names).reset_index(drop=True).join(table)


def build_context_table(
    topics: TopicParameters, contexts: pd.DataFrame, /, **statistics: np.ndarray
) -> pd.DataFrame:
    """Return one row per context and topic. `statistics` broadcast to (contexts, topics)."""
    shape = (len(contexts), topics.num_topics)
    columns = {name: np.broadcast_to(values, shape).ravel() for name, values in statistics.items()}
    table = build_topic_table(topics, np.tile(topics.check_indices(), len(contexts)), **columns)
    return prepend_contexts(contexts.loc[contexts.index.repeat(topics.num_topics)], table)
