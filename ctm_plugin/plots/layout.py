"""Assembling plotly figures from traces."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from ctm_plugin.plots.inputs import escape_text, escape_texts
from ctm_plugin.plots.style import TEMPLATE
from ctm_plugin.utils import require_extra

with require_extra("plot", "Plotting"):
    from plotly.graph_objects import Figure as Figure

type Trace = dict[str, Any]
"""The JSON specification of a plotly trace."""

type AxisSpec = dict[str, Any]
"""The JSON specification of a plotly axis."""

ROW_HEIGHT = 22
ROW_AXIS: AxisSpec = {
    "type": "category",
    "autorange": "reversed",
    "showgrid": False,
    "dtick": 1,
    "ticksuffix": " ",
}
_PANEL_GAP = 84


class Panel(NamedTuple):
    """One subplot."""

    heading: str
    traces: list[Trace]


def build_bar_trace(
    categories: Iterable[object],
    values: Iterable[float],
    color: str | list[str],
    **overrides: object,
) -> Trace:
    """Return a trace of horizontal bars."""
    return {
        "type": "bar",
        "orientation": "h",
        "showlegend": False,
        "hoverinfo": "x+y",
        "y": escape_texts(categories),
        "x": list(values),
        "marker": {"color": color},
        **overrides,
    }


def build_figure(title: str, traces: list[Trace], height: int = 440, **layout: object) -> Figure:
    """Return a figure with the common template. `layout` overrides plotly's layout properties."""
    defaults = {
        "template": TEMPLATE,
        "margin": {"l": 16, "r": 16, "t": 70, "b": 40},
        "title": {"text": escape_text(title)},
        "height": int(height),
    }
    return Figure(traces, defaults | layout)


def build_panel_figure(
    title: str,
    panels: list[Panel],
    x_axis: AxisSpec,
    y_axis: AxisSpec,
    *,
    max_columns: int = 4,
    panel_height: int = 150,
    share_row_labels: bool = False,
    **layout: Any,
) -> Figure:
    """Return a grid of `panels`. plotly's `make_subplots` takes seconds for a hundred panels.

    share_row_labels: whether only the first column has tick labels on its y axis
    """
    column_count = min(max_columns, len(panels))
    row_count = math.ceil(len(panels) / column_count)
    grid_height = row_count * (panel_height + _PANEL_GAP) - _PANEL_GAP
    label_width = _get_label_width(y_axis, share_row_labels) if column_count > 1 else 0
    traces = []
    headings = []
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        suffix = str(index + 1) if index else ""  # plotly's axes are x, x2, x3 and so on.
        top = 1 - row * (panel_height + _PANEL_GAP) / grid_height
        left = (column + label_width) / column_count
        layout[f"xaxis{suffix}"] = x_axis | {
            "anchor": f"y{suffix}",
            "domain": [left, (column + 1) / column_count],
        }
        layout[f"yaxis{suffix}"] = y_axis | {
            "showticklabels": column == 0 or not share_row_labels,
            "anchor": f"x{suffix}",
            "domain": [max(top - panel_height / grid_height, 0), top],
        }
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in panel.traces]
        headings.append(_build_heading(panel.heading, left, top, 100 // column_count))
    margin = {"l": 16, "r": 16, "t": 110, "b": 50}
    height = grid_height + margin["t"] + margin["b"]
    return build_figure(title, traces, height, annotations=headings, margin=margin, **layout)


def _get_label_width(y_axis: AxisSpec, share_row_labels: bool) -> float:
    """Return the fraction of a panel's width that is reserved for tick labels."""
    if share_row_labels:
        return 0.08
    return 0.36 if y_axis.get("type") == "category" else 0.16


def _build_heading(heading: str, left: float, top: float, line_width: int) -> dict[str, object]:
    return {
        "text": f"<b>{escape_text(heading, line_width)}</b>",
        "x": left,
        "y": top,
        "xref": "paper",
        "yref": "paper",
        "xanchor": "left",
        "yanchor": "bottom",
        "align": "left",
        "showarrow": False,
    }
