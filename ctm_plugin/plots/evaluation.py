"""Figures of training objectives and evaluation metrics."""

import re
from collections.abc import Iterable

import pandas as pd

from ctm_plugin.plots.inputs import check_table, escape_text
from ctm_plugin.plots.layout import Figure, Panel, Trace, build_figure, build_panel_figure
from ctm_plugin.plots.style import ACCENT_COLOR, MUTED_COLOR, TEXT_COLOR

_METRIC_DIRECTIONS = {
    "perplexity": "lower",
    "coherence": "higher",
    "diversity": "higher",
    "stability": "higher",
}
_BASELINE_COLORS = (MUTED_COLOR, TEXT_COLOR)
_BASELINE_DASHES = ("dot", "dash", "dashdot", "solid", "longdash", "longdashdot")


def trace(table: pd.DataFrame) -> Figure:
    """Plot the training objective against the iteration.

    Parameters
    ----------
    table : DataFrame
        A model's `trace`. Columns: iteration, objective.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> list(ctm.plots.trace(lda.trace).data[0].y) == lda.trace.objective.tolist()
    True
    """
    check_table(table, "trace", "iteration", "objective")
    line = _build_line(table.iteration, table.objective)
    return build_figure(
        "Training", [line], xaxis={"title": "iteration"}, yaxis={"title": "objective"}
    )


def recall_curves(table: pd.DataFrame) -> Figure:
    """Plot each model's recall against the number of recommendations, in one panel per task.

    Parameters
    ----------
    table : DataFrame
        The result of `evaluate_recommender`. Columns: task, model, and recall@n for each cutoff n.
        The intervals, if present, become error bars.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> table = ctm.evaluate_recommender(corpus, reads, n=[5, 20], folds=1, num_topics=4)
    >>> ctm.plots.recall_curves(table).data[0].x
    (5, 20)
    """
    check_table(table, "evaluate_recommender", "task", "model")
    matches = (re.fullmatch(r"recall@(\d+)", column) for column in table)
    cutoffs = sorted(int(match[1]) for match in matches if match)
    panels: list[Panel] = []
    for task, rows in table.groupby("task", sort=False):
        curves = [
            _build_recall_curve(row, index, cutoffs) | {"showlegend": not panels}
            for index, (_, row) in enumerate(rows.iterrows())
        ]
        panels.append(Panel(task, curves))
    x_axis = {"title": "recommendations", "rangemode": "tozero"}
    y_axis = {"tickformat": ".0%", "rangemode": "tozero"}
    return build_panel_figure("Recall of held-out reads", panels, x_axis, y_axis, panel_height=340)


def _build_recall_curve(row: pd.Series, index: int, cutoffs: list[int]) -> Trace:
    if row.model == "CTR":
        line_style = {"color": ACCENT_COLOR, "width": 3}
    elif row.model in ("custom CTR", "custom CTPF"):
        line_style = {"color": ACCENT_COLOR, "width": 3, "dash": "dash"}
    else:
        line_style = {
            "color": _BASELINE_COLORS[index % len(_BASELINE_COLORS)],
            "width": 1.5,
            "dash": _BASELINE_DASHES[index % len(_BASELINE_DASHES)],
        }
    columns = [f"recall@{cutoff}" for cutoff in cutoffs]
    recalls = row[columns]
    name = escape_text(row.model)
    curve = _build_line(
        cutoffs, recalls, line=line_style, hoverinfo="x+y+name", name=name, legendgroup=name
    )
    if all(f"{column}_low" in row and f"{column}_high" in row for column in columns):
        curve["error_y"] = {
            "array": [row[f"{column}_high"] - row[column] for column in columns],
            "arrayminus": [row[column] - row[f"{column}_low"] for column in columns],
            "color": line_style["color"],
            "thickness": 1,
        }
    return curve


def topic_choice(table: pd.DataFrame) -> Figure:
    """Plot each metric against the number of topics: a marker per fit, and a line of their means.

    Parameters
    ----------
    table : DataFrame
        The result of `evaluate_topics`. Columns: num_topics, perplexity, coherence, diversity,
        stability. A metric whose values are all missing has no panel.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> table = ctm.evaluate_topics(corpus, [2, 4], seeds=1, iterations=10)
    >>> ctm.plots.topic_choice(table).data[0].x
    (2, 4)
    """
    check_table(table, "evaluate_topics", "num_topics", *_METRIC_DIRECTIONS)
    means = table.groupby("num_topics").mean()
    marker_style = {"color": MUTED_COLOR, "opacity": 0.6}
    panels = []
    for metric, direction in _METRIC_DIRECTIONS.items():
        if table[metric].notna().any():
            fits = _build_line(table.num_topics, table[metric], mode="markers", marker=marker_style)
            mean_line = _build_line(means.index, means[metric], mode="lines")
            panels.append(Panel(f"{metric} ({direction} is better)", [fits, mean_line]))
    x_axis = {"type": "log", "tickvals": list(means.index), "ticksuffix": " topics"}
    return build_panel_figure(
        "How many topics?", panels, x_axis, {}, max_columns=2, panel_height=220, showlegend=False
    )


def _build_line(x: Iterable[float], y: Iterable[float], **overrides: object) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "line": {"color": ACCENT_COLOR},
        "hoverinfo": "x+y",
        "x": list(x),
        "y": list(y),
        **overrides,
    }
