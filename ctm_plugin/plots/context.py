"""Figures of topics by context, such as time, location or group."""

import numpy as np
import pandas as pd

from ctm_plugin.plots.inputs import check_table, get_context_columns, group_by_topic, join_columns
from ctm_plugin.plots.layout import (
    ROW_AXIS,
    ROW_HEIGHT,
    Figure,
    Panel,
    build_bar_trace,
    build_figure,
    build_panel_figure,
)
from ctm_plugin.plots.series import build_heatmap_figure, build_series_figure, sort_by_time

_SHARE_AXIS = {"tickformat": ".1~%", "rangemode": "tozero", "nticks": 4}
_SENTIMENT_AXIS = {"range": [-1.15, 1.15], "tickformat": "+.0%", "tickvals": [-0.5, 0, 0.5]}
_POLARITY_COLORS = {"negative": "#c2503c", "neutral": "#d3d3ce", "positive": "#2f855a"}
_MAX_ALIGNED_CONTEXTS = 6


def trends(table: pd.DataFrame) -> Figure:
    """Plot each topic's share by period or group, with its confidence interval.

    Each topic has a panel. Numbers and dates give lines, and categories give markers. Further
    context columns give one series per group, or heatmaps if there are more than six groups.

    Parameters
    ----------
    table : DataFrame
        The result of `ctm.trends`. Columns: the contexts, then topic, label, share, low, high.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> band, line = ctm.plots.trends(ctm.trends(lda, "year").query("topic == 0")).data
    >>> line.x[:3]
    (2000, 2001, 2002)
    """
    check_table(table, "trends", "topic", "label", "share", "low", "high")
    context_columns = get_context_columns(table, "trends")
    return build_series_figure("Each topic's share", table, context_columns, "share", _SHARE_AXIS)


def life_cycle(table: pd.DataFrame) -> Figure:
    """Plot each topic's distribution over time, with one line per location.

    Parameters
    ----------
    table : DataFrame
        The result of `CPLSA.life_cycle`. Columns: the time, any location, topic, label, weight.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = ctm.CPLSA(4, coverages="year").fit(corpus)
    >>> [len(line.x) for line in ctm.plots.life_cycle(model.life_cycle("year")).data]
    [10, 10, 10, 10]
    """
    check_table(table, "life_cycle", "topic", "label", "weight")
    context_columns = get_context_columns(table, "life_cycle")
    table = sort_by_time(table, context_columns[0])
    return build_series_figure("Life cycles", table, context_columns, "weight", _SHARE_AXIS)


def snapshot(table: pd.DataFrame) -> Figure:
    """Plot each topic's weight as a heatmap of locations by times.

    Parameters
    ----------
    table : DataFrame
        The result of `CPLSA.snapshot`. Columns: the time, any location, topic, label, weight.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = ctm.CPLSA(4, coverages="year").fit(corpus)
    >>> ctm.plots.snapshot(model.snapshot("year", "subject")).data[0].y
    ('cooking', 'law', 'music', 'space')
    """
    check_table(table, "snapshot", "topic", "label", "weight")
    context_columns = get_context_columns(table, "snapshot")
    return build_heatmap_figure("What was strong where", table, context_columns, "weight")


def views(table: pd.DataFrame) -> Figure:
    """Plot the words that distinguish each context's version of a topic, side by side.

    Parameters
    ----------
    table : DataFrame
        The result of `CPLSA.view`. Columns: the contexts, then topic, label, rank, word, score.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = ctm.CPLSA(4, views="year", bins={"year": 5}).fit(corpus)
    >>> len(ctm.plots.views(model.view(topic=0)).data)  # One panel per period.
    2
    """
    check_table(table, "view", "topic", "label", "word", "score", "rank")
    row_contexts = join_columns(table, get_context_columns(table, "view"))
    contexts = row_contexts.unique()
    # With few contexts, a missing one gets an empty panel, so that the columns stay aligned.
    is_aligned = len(contexts) <= _MAX_ALIGNED_CONTEXTS
    panels = []
    for label, color, topic_rows in group_by_topic(table):
        rows_by_context = dict(list(topic_rows.groupby(row_contexts)))
        for context in contexts if is_aligned else rows_by_context:
            rows = rows_by_context.get(context, topic_rows[:0])
            bars = build_bar_trace(rows.word, rows.score, color)
            panels.append(Panel(f"{label}: {context}", [bars]))
    column_count = len(contexts) if is_aligned and len(contexts) >= 3 else 4
    word_count = int(table["rank"].max())
    return build_panel_figure(
        "Each context's own words",
        panels,
        {"visible": False},
        ROW_AXIS | {"autorange": False, "range": [word_count - 0.5, -0.5]},
        max_columns=column_count,
        panel_height=ROW_HEIGHT * word_count,
        width=290 * column_count if column_count > 4 else None,
    )


def sentiment(table: pd.DataFrame) -> Figure:
    """Plot each topic's sentiment score by context, or its sentence counts if there is no context.

    Parameters
    ----------
    table : DataFrame
        The result of `TopicSentiment.sentiment`. Columns: any contexts, then topic, label,
        negative, neutral, positive, score.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = ctm.TopicSentiment(4).fit(corpus, ["melody"], ["verdict"])
    >>> [bars.name for bars in ctm.plots.sentiment(model.sentiment()).data]
    ['negative', 'neutral', 'positive']
    """
    check_table(table, "sentiment", "topic", "label", "score", *_POLARITY_COLORS)
    if table.columns[0] == "topic":
        return _plot_polarity_counts(table)
    sentence_counts = table[list(_POLARITY_COLORS)].sum(axis=1)
    marker_sizes = 3 + 11 * np.sqrt(sentence_counts / sentence_counts.max())
    return build_series_figure(
        "Positive less negative sentences; larger dots rest on more",
        table.assign(size=marker_sizes),
        get_context_columns(table, "sentiment"),
        "score",
        _SENTIMENT_AXIS,
    )


def _plot_polarity_counts(table: pd.DataFrame) -> Figure:
    traces = [
        build_bar_trace(
            table.label, table[polarity], color, name=polarity, showlegend=True, hoverinfo="x+name"
        )
        for polarity, color in _POLARITY_COLORS.items()
    ]
    return build_figure(
        "Opinions",
        traces,
        height=140 + (ROW_HEIGHT + 6) * len(table),
        barmode="stack",
        yaxis=ROW_AXIS,
        xaxis={"title": "sentences"},
    )
