"""The theme evolution graph: topics fitted per period, and matched between adjacent periods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.context.plsa.estimation import PLSASettings, estimate_plsa
from ctm_plugin.context.plsa.model import PLSA
from ctm_plugin.data import Bins, Contexts, Corpus, check_corpus, make_grouping
from ctm_plugin.exceptions import InputError
from ctm_plugin.topics import choose_num_topics
from ctm_plugin.training import run_fit
from ctm_plugin.utils import check_optional_float, emit_warning, format_value, sum_columns

_DEFAULT_NUM_TOPICS = 15
_DOCUMENTS_PER_TOPIC = 8
_BACKGROUND_WEIGHT = 0.01  # Keeps every divergence finite.
_MAX_DIVERGENCE_RATIO = 1.6  # Of an edge, to the later topic's divergence from the background.
_COLUMNS = [
    "period",
    "topic",
    "label",
    "next_period",
    "next_topic",
    "next_label",
    "divergence",
    "event",
]


@dataclass(frozen=True)
class _PeriodTopics:
    """One period's topics. topic_words: (num_topics, word_count), smoothed probabilities."""

    period: object
    labels: list[str]
    topic_words: np.ndarray

    def describe_node(self, topic: int | None) -> tuple[object, int | None, str | None]:
        """Return the period, topic and label at one end of an edge. None means no topic."""
        return self.period, topic, None if topic is None else self.labels[topic]


def theme_evolution(
    corpus: Corpus,
    time: str,
    *,
    bins: Bins | Mapping[str, Bins] | None = "year",
    num_topics: int | None = None,
    threshold: float | None = None,
    day_first: bool | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Fit a `PLSA` to each period, and connect similar topics of adjacent periods.

    Parameters
    ----------
    corpus : Corpus
        The documents of all periods.
    time : str
        The metadata column of dates or numbers.
    bins : str, float or list, default="year"
        The periods: "year", "decade", "month", "day", a width, or a list of cut points. A period
        with too little text is skipped, with a warning.
    num_topics : int, optional
        Topics per period. By default 15, or fewer for a small corpus.
    threshold : float, optional
        The largest Kullback-Leibler divergence of an edge. By default, the 1 / num_topics quantile
        of all divergences, and at most 1.6 times the later topic's divergence from the corpus.
    day_first : bool, optional
        Whether the day precedes the month in ambiguous dates such as 01/02/2003.
    **settings
        Further arguments of `PLSA`.

    Returns
    -------
    DataFrame
        One row per edge, and per topic with no successor or no predecessor. Columns: period,
        topic, label, next_period, next_topic, next_label, divergence, and event, which is
        "continues", "splits", "merges", "splits and merges", "fades" or "emerges". Topic numbers
        are specific to a period.

    References
    ----------
    Mei and Zhai (2005). Discovering evolutionary theme patterns from text: an exploration of
    temporal text mining. KDD.

    Examples
    --------
    >>> graph = ctm.theme_evolution(corpus, "year", bins=5, num_topics=4)
    >>> graph.event.tolist()
    ['continues', 'continues', 'continues', 'continues']
    """
    check_optional_float("threshold", threshold)
    periods = make_grouping(time, bins, None, day_first).build_contexts(
        check_corpus(corpus).metadata, time
    )
    topic_count = choose_num_topics(corpus, num_topics, _DEFAULT_NUM_TOPICS)
    if num_topics is None:
        period_limit = len(corpus) // (_DOCUMENTS_PER_TOPIC * len(periods.values) + 1)
        topic_count = min(topic_count, max(period_limit, 2))
    period_corpora = _split_by_period(corpus, periods, topic_count)
    if len(period_corpora) < 2:
        raise InputError(
            f"time={format_value(time)} has fewer than two periods with enough text for "
            f"{topic_count} topics. Change bins, or lower num_topics."
        )

    model = PLSA(topic_count, **settings)
    plsa_settings = PLSASettings.from_mapping(model.settings)
    word_counts = sum_columns(corpus.counts) + 1e-9
    background = word_counts / word_counts.sum()
    period_topics = []
    for period, period_corpus in period_corpora:
        job = partial(estimate_plsa, period_corpus, plsa_settings, background_counts=word_counts)
        topics = run_fit(job, model.workers).topics
        smoothed = (1 - _BACKGROUND_WEIGHT) * topics.get_topics() + _BACKGROUND_WEIGHT * background
        period_topics.append(_PeriodTopics(period, topics.labels, smoothed))
    return _build_graph_table(period_topics, background, threshold)


def _split_by_period(
    corpus: Corpus, periods: Contexts, num_topics: int
) -> list[tuple[object, Corpus]]:
    """Return each period that has enough text for `num_topics`, with its documents."""
    period_documents = periods.members.T.tocsr()
    period_corpora = []
    for index, period in enumerate(periods.values.iloc[:, 0].tolist()):
        period_corpus = corpus.subset(period_documents[[index]].indices)
        try:
            choose_num_topics(period_corpus, num_topics, num_topics)
        except InputError:
            emit_warning(
                f"The period {format_value(period)} has too little text for {num_topics} topics, "
                "and is skipped."
            )
        else:
            period_corpora.append((period, period_corpus))
    return period_corpora


def _compute_divergences(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Return KL(later[j] || earlier[i]) at [i, j]."""
    return (later * np.log(later)).sum(axis=1) - np.log(earlier) @ later.T


def _build_graph_table(
    period_topics: list[_PeriodTopics], background: np.ndarray, threshold: float | None
) -> pd.DataFrame:
    transitions = list(pairwise(period_topics))
    all_divergences = [
        _compute_divergences(earlier.topic_words, later.topic_words)
        for earlier, later in transitions
    ]
    num_topics = len(period_topics[0].labels)
    limit = np.quantile(all_divergences, 1 / num_topics) if threshold is None else threshold
    rows = []
    for (earlier, later), divergences in zip(transitions, all_divergences, strict=True):
        is_edge = divergences <= limit
        if threshold is None:
            # A quantile alone would select edges even if all topics were unrelated.
            log_ratios = np.log(later.topic_words / background)
            background_divergences = (later.topic_words * log_ratios).sum(axis=1)
            is_edge &= divergences <= _MAX_DIVERGENCE_RATIO * background_divergences
        rows += _list_transition_rows(earlier, later, divergences, is_edge)
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"topic": "Int64", "next_topic": "Int64"})


def _list_transition_rows(
    earlier: _PeriodTopics, later: _PeriodTopics, divergences: np.ndarray, is_edge: np.ndarray
) -> list[tuple[object, ...]]:
    """Return the edges between two periods, then the topics that fade, then those that emerge."""
    successor_counts = is_edge.sum(axis=1)
    predecessor_counts = is_edge.sum(axis=0)
    rows: list[tuple[object, ...]] = []
    for source, target in np.argwhere(is_edge).tolist():
        events = []
        if successor_counts[source] > 1:
            events.append("splits")
        if predecessor_counts[target] > 1:
            events.append("merges")
        nodes = earlier.describe_node(source) + later.describe_node(target)
        rows.append((*nodes, divergences[source, target], " and ".join(events) or "continues"))
    for source in np.flatnonzero(successor_counts == 0).tolist():
        rows.append((*earlier.describe_node(source), *later.describe_node(None), np.nan, "fades"))
    for target in np.flatnonzero(predecessor_counts == 0).tolist():
        rows.append((*earlier.describe_node(None), *later.describe_node(target), np.nan, "emerges"))
    return rows
