"""The result tables of CPLSA. The methods of `CPLSA` describe their columns."""

import numpy as np
import pandas as pd

from ctm_plugin.context.cplsa.contexts import ContextRange
from ctm_plugin.context.cplsa.views import FittedViews
from ctm_plugin.data import Contexts
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import select_top_k
from ctm_plugin.topics import (
    Columns,
    TopicParameters,
    build_context_table,
    build_topic_ranking_table,
    build_topic_table,
    prepend_contexts,
)
from ctm_plugin.utils import IdSelection, as_list, format_value, normalize_id

_MIN_EXPECTED_COUNT = 1.0  # Of a word in a view's topic, for the word to be listed.


def _rank_words(
    topics: TopicParameters,
    word_indices: np.ndarray,
    topic_indices: np.ndarray,
    scores: np.ndarray,
    n: int,
    **probabilities: np.ndarray,
) -> pd.DataFrame:
    """Rank each topic's words of positive score: topic, label, rank, word, `probabilities`, score.

    scores, probabilities: (len(word_indices), len(topic_indices))
    """

    def get_columns(
        topic_positions: np.ndarray, word_positions: np.ndarray, top_scores: np.ndarray
    ) -> Columns:
        selection = (word_positions, topic_positions)
        return {
            "word": [topics.words[index] for index in word_indices[word_positions]],
            **{name: matrix[selection] for name, matrix in probabilities.items()},
            "score": top_scores,
        }

    return build_topic_ranking_table(topics, topic_indices, scores.T, n, get_columns, min_score=0)


def _find_context_rows(contexts: Contexts, value: IdSelection | None) -> list[int]:
    """Return the rows of the contexts whose leading columns equal `value`."""
    prefix = () if value is None else tuple(map(normalize_id, as_list(value)))
    rows = [row for row, key in enumerate(contexts.keys) if key[: len(prefix)] == prefix]
    if not rows:
        raise InputError(f"There is no view {format_value(value)}. Omit value to list all views.")
    return rows


def build_view_table(
    topics: TopicParameters,
    views: FittedViews,
    view_range: ContextRange,
    value: IdSelection | None,
    topic_indices: np.ndarray,
    n: int,
) -> pd.DataFrame:
    """Rank each view's words by their terms of its divergence from the pooled topic."""
    context_rows = _find_context_rows(view_range.contexts, value)
    rankings = []
    for row in context_rows:
        view = view_range.start + row
        word_indices, expected_counts = views.get_word_counts(view)
        weights = views.compute_mixed_probabilities(view, word_indices, topic_indices)
        log_ratios = np.log(weights / topics.word_topics[np.ix_(word_indices, topic_indices)])
        is_frequent = expected_counts[:, topic_indices] >= _MIN_EXPECTED_COUNT
        scores = weights * log_ratios * is_frequent
        rankings.append(_rank_words(topics, word_indices, topic_indices, scores, n, weight=weights))
    repeated_rows = np.repeat(context_rows, [len(ranking) for ranking in rankings])
    context_values = view_range.contexts.values.iloc[repeated_rows]
    table = prepend_contexts(context_values, pd.concat(rankings, ignore_index=True))
    return table.sort_values("topic", kind="stable", ignore_index=True)


def build_comparison_table(
    topics: TopicParameters,
    views: FittedViews,
    view_range: ContextRange,
    topic_indices: np.ndarray,
    n: int,
) -> pd.DataFrame:
    """Pivot `build_view_table` to one column per view, after the global view's top words."""
    view_table = build_view_table(topics, views, view_range, None, topic_indices, n)
    contexts = view_range.contexts
    context_values = view_table.iloc[:, : len(contexts.values.columns)].itertuples(index=False)
    view_names = pd.Series(
        [" ".join(map(normalize_id, row)) for row in context_values], dtype=object
    )
    word_lists = view_table.groupby(["topic", view_names]).word.agg(", ".join).unstack()
    column_names = [" ".join(key) for key in contexts.keys]
    word_lists = word_lists.reindex(index=topic_indices, columns=column_names)
    word_lists = word_lists.astype(object).fillna("").astype(str)

    top_indices, _ = select_top_k(views.global_topics.T[topic_indices], n)
    common_words = [", ".join(topics.words[index] for index in row) for row in top_indices]
    table = build_topic_table(topics, topic_indices, common=common_words)
    return table.merge(word_lists, left_on="topic", right_index=True, suffixes=("", "_context"))


def _check_two_periods(contexts: Contexts) -> None:
    context_count = len(contexts.values)
    if context_count < 2:
        raise InputError(
            "All documents are on one side of the cut point. "
            "Fit with a cut point in bins that lies within the documents' range."
        )
    is_unordered = contexts.positions is None and contexts.values.iloc[:, 0].dtype.kind == "O"
    if context_count > 2 or is_unordered:
        raise InputError(
            f"impact needs two ordered views, a before and an after; got {context_count:,} "
            f"{'unordered ' if is_unordered else ''}views. "
            "Fit with one cut point in bins, or use compare."
        )


def build_impact_table(
    topics: TopicParameters,
    views: FittedViews,
    view_range: ContextRange,
    topic_indices: np.ndarray,
    n: int,
) -> pd.DataFrame:
    """Rank words by their terms of the divergence between two views, in both directions."""
    _check_two_periods(view_range.contexts)
    word_indices = np.arange(len(topics.words))
    before = views.compute_mixed_probabilities(view_range.start, word_indices, topic_indices)
    after = views.compute_mixed_probabilities(view_range.start + 1, word_indices, topic_indices)
    rose, fell = (
        _rank_words(topics, word_indices, topic_indices, scores, n, before=before, after=after)
        for scores in (after * np.log(after / before), before * np.log(before / after))
    )
    table = pd.concat([rose, fell], ignore_index=True)
    table.insert(2, "change", np.repeat(["rose", "fell"], [len(rose), len(fell)]))
    return table.sort_values("topic", kind="stable", ignore_index=True)


def build_coverage_table(
    topics: TopicParameters,
    contexts: Contexts,
    doc_lengths: np.ndarray,
    doc_topics: np.ndarray,
    coverage_topics: np.ndarray | None,
) -> pd.DataFrame:
    """Return a row per context and topic, with the columns share, weight and tokens.

    coverage_topics: (context_count, num_topics), if these contexts have fitted coverages
    """
    token_counts = contexts.members.T @ doc_lengths
    topic_counts = contexts.members.T @ (doc_lengths[:, None] * doc_topics)
    shares = topic_counts / np.where(token_counts > 0, token_counts, np.nan)[:, None]
    weights = shares if coverage_topics is None else coverage_topics
    return build_context_table(
        topics, contexts.values, share=shares, weight=weights, tokens=token_counts[:, None]
    )


def build_life_cycle_table(
    coverage_table: pd.DataFrame, context_columns: list[str], topic_indices: np.ndarray
) -> pd.DataFrame:
    """Normalize a coverage table over time. `context_columns` is the time and any location."""
    _, *location_columns = _resolve_result_columns(coverage_table, context_columns)
    return _normalize_weights(coverage_table, ["topic", *location_columns], topic_indices)


def build_snapshot_table(
    coverage_table: pd.DataFrame, context_columns: list[str], topic_indices: np.ndarray
) -> pd.DataFrame:
    """Normalize a coverage table at each time. `context_columns` is the time and any location."""
    time_column, *_ = _resolve_result_columns(coverage_table, context_columns)
    return _normalize_weights(coverage_table, [time_column], topic_indices)


def _resolve_result_columns(table: pd.DataFrame, context_columns: list[str]) -> list[str]:
    """Return the names that `prepend_contexts` gave to the metadata columns."""
    return [f"{name}_context" if f"{name}_context" in table else name for name in context_columns]


def _normalize_weights(
    coverage_table: pd.DataFrame, group_columns: list[str], topic_indices: np.ndarray
) -> pd.DataFrame:
    """Scale each weight by its context's tokens, and normalize within each group."""
    masses = coverage_table.weight * coverage_table.tokens
    totals = masses.groupby([coverage_table[name] for name in group_columns]).transform("sum")
    table = coverage_table.drop(columns="tokens").assign(weight=masses / totals)
    table = table[table.topic.isin(topic_indices)]
    return table.sort_values(group_columns, kind="stable", ignore_index=True)
