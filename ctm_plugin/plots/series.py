"""Panels of one value per topic and context: lines, markers or heatmaps.

The columns before `topic` are a table's contexts. The first is an axis. Each combination of the
others is a group, which has its own line or heatmap row.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ctm_plugin.plots.inputs import escape_text, escape_texts, group_by_topic, join_columns
from ctm_plugin.plots.layout import (
    ROW_AXIS,
    ROW_HEIGHT,
    AxisSpec,
    Figure,
    Panel,
    Trace,
    build_panel_figure,
)
from ctm_plugin.plots.style import apply_opacity

_GROUP_DASHES = ("solid", "dot", "dash", "dashdot", "longdash", "longdashdot")
_DATE_PATTERN = r"\d{4}-\d\d(-\d\d)?"
_MAX_MARKED_PERIODS = 12
_TRANSPOSED_KEYS = {"x": "y", "y": "x", "error_y": "error_x"}


def build_series_figure(
    title: str, table: pd.DataFrame, context_columns: list[str], y_column: str, y_axis: AxisSpec
) -> Figure:
    """Return one panel per topic with one series per group, or heatmaps for too many groups."""
    x_column, *group_columns = context_columns
    x_axis = _build_context_axis(table[x_column])
    groups = join_columns(table, group_columns)
    group_indices = {group: index for index, group in enumerate(groups.unique())}
    if len(group_indices) > len(_GROUP_DASHES):
        return build_heatmap_figure(title, table, context_columns, y_column)
    is_categorical = x_axis["type"] == "category"
    periods = pd.Index(table[x_column].unique())

    panels: list[Panel] = []
    for label, color, topic_rows in group_by_topic(table):
        traces = []
        for group, rows in topic_rows.groupby(groups, sort=False):
            style = _build_group_style(rows, color, group_indices[group]) | {
                "hoverinfo": "x+y+name" if group_columns else "x+y",
                "name": escape_text(group or label),
                "legendgroup": escape_text(group),
                "showlegend": bool(group_columns) and not panels,
            }
            points = _select_points(rows, x_column, y_column)
            if is_categorical:  # Category names are more legible on the y axis.
                traces.append(_transpose_trace(_build_markers(points, color) | style))
            else:
                traces += _build_line_traces(points, periods, color, style)
        panels.append(Panel(label, traces))

    if is_categorical:
        panel_height = ROW_HEIGHT * len(x_axis["categoryarray"])
        row_axis = x_axis | ROW_AXIS
        return build_panel_figure(
            title, panels, y_axis, row_axis, panel_height=panel_height, share_row_labels=True
        )
    panel_height = 150 if len(panels) > 2 else 300
    return build_panel_figure(title, panels, x_axis, y_axis, panel_height=panel_height)


def _build_group_style(rows: pd.DataFrame, color: str, group_index: int) -> Trace:
    """Distinguish a group by its dash and marker symbol, because color identifies the topic."""
    marker_size = rows["size"].tolist() if "size" in rows else 6
    return {
        "line": {"color": color, "dash": _GROUP_DASHES[group_index]},
        "marker": {"color": color, "size": marker_size, "symbol": group_index},
    }


def _select_points(rows: pd.DataFrame, x_column: str, y_column: str) -> pd.DataFrame:
    """Return the columns x and y, and low and high if there are intervals."""
    values = rows[y_column]
    bounds = {name: rows[name].fillna(values) for name in ("low", "high") if name in rows}
    return pd.DataFrame({"x": rows[x_column], "y": values, **bounds})


def _build_markers(points: pd.DataFrame, color: str) -> Trace:
    markers: Trace = {
        "type": "scatter",
        "mode": "markers",
        "x": _to_coordinates(points.x),
        "y": points.y.tolist(),
    }
    if "low" in points:
        markers["error_y"] = {
            "array": (points.high - points.y).tolist(),
            "arrayminus": (points.y - points.low).tolist(),
            "color": color,
            "width": 0,
        }
    return markers


def _transpose_trace(trace: Trace) -> Trace:
    return {_TRANSPOSED_KEYS.get(key, key): value for key, value in trace.items()}


def _build_line_traces(
    points: pd.DataFrame, periods: pd.Index, color: str, style: Trace
) -> list[Trace]:
    """Return the interval band, if any, and the line. Both have gaps at missing `periods`."""
    run_ids = periods.get_indexer(points.x) - np.arange(len(points))
    runs = [run for _, run in points.groupby(run_ids)]
    has_markers = len(periods) <= _MAX_MARKED_PERIODS or min(map(len, runs)) == 1
    line = {
        "type": "scatter",
        "mode": "lines+markers" if has_markers else "lines",
        "x": _join_with_gaps(_to_coordinates(run.x) for run in runs),
        "y": _join_with_gaps(run.y.tolist() for run in runs),
        **style,
    }
    if "low" not in points:
        return [line]
    band = {
        "type": "scatter",
        "mode": "none",
        "x": _join_with_gaps(_to_coordinates(run.x) + _to_coordinates(run.x[::-1]) for run in runs),
        "y": _join_with_gaps([*run.high, *run.low[::-1]] for run in runs),
        "fill": "toself",
        "fillcolor": apply_opacity(color, 0.18),
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": style["legendgroup"],
    }
    return [band, line]


def _join_with_gaps[Value](runs: Iterable[list[Value]]) -> list[Value | None]:
    """Concatenate `runs` with None between them, at which plotly interrupts a line."""
    return [value for run in runs for value in (None, *run)][1:]


def build_heatmap_figure(
    title: str, table: pd.DataFrame, context_columns: list[str], value_column: str
) -> Figure:
    """Return one heatmap per topic, with the first context as columns and the groups as rows."""
    time_column, *group_columns = context_columns
    table = sort_by_time(table, time_column)
    times = table[time_column].drop_duplicates()
    groups = join_columns(table, group_columns)
    panels = []
    for label, color, rows in group_by_topic(table):
        grid = rows[value_column].groupby([groups, rows[time_column]]).mean().unstack()
        grid = grid.reindex(index=groups.unique(), columns=times)
        heatmap = {
            "type": "heatmap",
            "x": _to_coordinates(times),
            "y": escape_texts(grid.index),
            "z": grid.to_numpy().tolist(),
            "zmin": min(0, table[value_column].min()),
            "colorscale": [[0, apply_opacity(color, 0.05)], [1, color]],
            "showscale": False,
            "xgap": 1,
            "ygap": 1,
            "hoverinfo": "x+y+z",
            "zhoverformat": ".2%",
            "hoverongaps": False,
        }
        panels.append(Panel(label, [heatmap]))
    return build_panel_figure(
        title,
        panels,
        _build_context_axis(times),
        ROW_AXIS,
        max_columns=3,
        panel_height=max(18 * groups.nunique(), 40),
        share_row_labels=True,
    )


def sort_by_time(table: pd.DataFrame, time_column: str) -> pd.DataFrame:
    """Sort by numbers or dates. Named periods keep their order of first occurrence."""

    def get_sort_keys(times: pd.Series) -> pd.Series:
        is_categorical = _build_context_axis(times)["type"] == "category"
        return pd.Series(pd.factorize(times)[0]) if is_categorical else times

    return table.sort_values(time_column, kind="stable", key=get_sort_keys)


def _build_context_axis(values: pd.Series) -> AxisSpec:
    if _is_numeric(values):
        return {"type": "linear", "showgrid": False, "nticks": 6, "exponentformat": "none"}
    if values.astype(str).str.fullmatch(_DATE_PATTERN).all():
        return {"type": "date", "showgrid": False, "nticks": 5}
    return {"type": "category", "showgrid": False, "categoryarray": escape_texts(values.unique())}


def _to_coordinates(values: pd.Series) -> list[float | str]:
    return values.tolist() if _is_numeric(values) else [*escape_texts(values)]


def _is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"
