"""Figures of topics' sizes, words and proportions."""

import pandas as pd

from ctm_plugin.plots.inputs import check_table, escape_texts, group_by_topic
from ctm_plugin.plots.layout import (
    ROW_AXIS,
    ROW_HEIGHT,
    AxisSpec,
    Figure,
    Panel,
    build_bar_trace,
    build_figure,
    build_panel_figure,
)
from ctm_plugin.plots.style import MUTED_COLOR, apply_opacity, colour


def topic_sizes(table: pd.DataFrame) -> Figure:
    """Plot each topic's share of the corpus as a bar beside its top words, largest first.

    Parameters
    ----------
    table : DataFrame
        The result of `Topics.summary`. Columns: topic, label, share, words.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = ctm.plots.topic_sizes(lda.topics.summary())
    >>> round(sum(figure.data[0].x), 2)
    1.0
    """
    check_table(table, "summary", "topic", "label", "share", "words")
    table = table.sort_values("share", ascending=False, kind="stable")
    rows = range(len(table))
    bars = build_bar_trace(rows, table.share, list(map(colour, table.topic)), hoverinfo="x")
    words = {
        "type": "scatter",
        "mode": "text",
        "xaxis": "x2",
        "x": [0] * len(table),
        "y": escape_texts(rows),
        "text": escape_texts(table.words),
        "textposition": "middle right",
        "textfont": {"color": MUTED_COLOR, "size": 12},
        "hoverinfo": "skip",
    }
    return build_figure(
        "Topics by size",
        [bars, words],
        height=130 + (ROW_HEIGHT + 4) * len(table),
        showlegend=False,
        yaxis=_build_label_axis(table) | {"autorange": False, "range": [len(table) - 0.5, -0.5]},
        xaxis={"domain": [0, 0.25], "tickformat": ".1~%", "title": "share of all words"},
        xaxis2={"domain": [0.27, 1], "range": [0, 1], "visible": False},
    )


def top_words(table: pd.DataFrame) -> Figure:
    """Plot the probabilities of each topic's top words, in one panel per topic.

    Parameters
    ----------
    table : DataFrame
        The result of a model's `top_words`. Columns: topic, label, word, weight.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = ctm.plots.top_words(lda.top_words(n=5))
    >>> [len(bars.y) for bars in figure.data]
    [5, 5, 5, 5]
    """
    check_table(table, "top_words", "topic", "label", "word", "weight")
    groups = group_by_topic(table)
    panels = [
        Panel(label, [build_bar_trace(rows.word, rows.weight, color)])
        for label, color, rows in groups
    ]
    x_axis = {"tickformat": ".1~%", "nticks": 4}
    panel_height = ROW_HEIGHT * max(len(group.rows) for group in groups)
    return build_panel_figure("Topics' words", panels, x_axis, ROW_AXIS, panel_height=panel_height)


def corrections(table: pd.DataFrame) -> Figure:
    """Plot a document's topic proportions from its text alone, and with its interactions.

    Parameters
    ----------
    table : DataFrame
        The result of a recommender's `corrections`. Columns: topic, label, before, after.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> [bars.name for bars in ctm.plots.corrections(ctr.corrections("d0")).data]
    ['its text', 'after reading']
    """
    check_table(table, "corrections", "topic", "label", "before", "after")
    rows = range(len(table))
    colors = list(map(colour, table.topic))
    translucent_colors = [apply_opacity(color, 0.35) for color in colors]
    legend = {"showlegend": True, "hoverinfo": "x+name"}
    traces = [
        build_bar_trace(rows, table.before, translucent_colors, name="its text", **legend),
        build_bar_trace(rows, table.after, colors, name="after reading", **legend),
    ]
    return build_figure(
        "Topics before and after reading",
        traces,
        height=140 + 2 * ROW_HEIGHT * len(table),
        yaxis=_build_label_axis(table),
        xaxis={"tickformat": ".0%"},
    )


def _build_label_axis(table: pd.DataFrame) -> AxisSpec:
    """Return an axis of row indices with labels as tick text, so that equal labels never merge."""
    return ROW_AXIS | {
        "tickvals": escape_texts(range(len(table))),
        "ticktext": [f"{label} " for label in escape_texts(table.label, 48)],
    }
