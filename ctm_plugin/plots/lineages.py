"""The theme evolution graph. A lineage is one of its connected components."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ctm_plugin.plots.inputs import check_table, escape_texts
from ctm_plugin.plots.layout import Figure, Trace, build_figure
from ctm_plugin.plots.style import MUTED_COLOR, apply_opacity, colour

_SOURCE_COLUMNS = ["period", "topic", "label"]
_TARGET_COLUMNS = ["next_period", "next_topic", "next_label"]

type _Node = tuple[object, int]
"""A period, and the index of one of its topics."""


def evolution(table: pd.DataFrame) -> Figure:
    """Plot the theme evolution graph, with one column of topics per period.

    Each period has its own topics, so a color identifies a lineage of connected topics. A topic
    with no edge is gray.

    Parameters
    ----------
    table : DataFrame
        The result of `theme_evolution`. Columns: period, topic, label, next_period, next_topic,
        next_label.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> table = ctm.theme_evolution(corpus, "year", bins=5, num_topics=4)
    >>> ctm.plots.evolution(table).layout.xaxis.ticktext
    ('2000', '2005')
    """
    check_table(table, "theme_evolution", *_SOURCE_COLUMNS, *_TARGET_COLUMNS)
    periods = list(pd.unique(table[["period", "next_period"]].to_numpy(object).ravel()))
    labels_by_node = {
        (period, topic): label
        for columns in (_SOURCE_COLUMNS, _TARGET_COLUMNS)
        for period, topic, label in table[columns].dropna().itertuples(index=False)
    }
    edges = _find_edges(table, list(labels_by_node))
    nodes = _compute_node_layout([periods.index(period) for period, _ in labels_by_node], edges)
    edge_traces = [_build_edge_trace(nodes.iloc[endpoints]) for endpoints in edges]
    node_trace = {
        "type": "scatter",
        "mode": "markers+text",
        "x": nodes.x.tolist(),
        "y": nodes.y.tolist(),
        "marker": {"color": nodes.color.tolist(), "size": 13},
        "text": escape_texts(labels_by_node.values(), 20),
        "textposition": "bottom center",
        "textfont": {"size": 11},
        "hoverinfo": "text",
    }
    x_axis = {
        "tickvals": list(range(len(periods))),
        "ticktext": escape_texts(periods),
        "side": "top",
        "range": [-0.5, len(periods) - 0.5],
        "zeroline": False,
        "showgrid": False,
    }
    return build_figure(
        "How themes evolve",
        [*edge_traces, node_trace],
        height=150 + 62 * (nodes.y.max() + 1),
        width=140 * len(periods) if len(periods) > 8 else None,
        showlegend=False,
        xaxis=x_axis,
        yaxis={"visible": False, "range": [nodes.y.max() + 0.8, -0.4]},
        margin={"t": 100, "l": 16, "r": 16, "b": 16},
    )


def _find_edges(table: pd.DataFrame, nodes: list[_Node]) -> np.ndarray:
    """Return (edge_count, 2) indices into `nodes`."""
    node_indices = {node: index for index, node in enumerate(nodes)}
    edges = [
        (node_indices[row.period, row.topic], node_indices[row.next_period, row.next_topic])
        for row in table.dropna(subset=["topic", "next_topic"]).itertuples()
    ]
    return np.array(edges, int).reshape(-1, 2)


def _compute_node_layout(period_indices: list[int], edges: np.ndarray) -> pd.DataFrame:
    """Return each node's x, y and color. A period is sorted by lineage, isolated nodes last."""
    node_count = len(period_indices)
    adjacency = coo_array((np.ones(len(edges)), edges.T), (node_count, node_count))
    _, lineages = connected_components(adjacency, directed=False)
    is_isolated = np.bincount(lineages)[lineages] == 1
    nodes = pd.DataFrame({"x": period_indices, "lineage": lineages, "is_isolated": is_isolated})
    sorted_nodes = nodes.sort_values(["is_isolated", "lineage"], kind="stable")
    colors = np.where(is_isolated, MUTED_COLOR, list(map(colour, lineages)))
    return nodes.assign(y=sorted_nodes.groupby("x").cumcount(), color=colors)


def _build_edge_trace(endpoints: pd.DataFrame) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": endpoints.x.tolist(),
        "y": endpoints.y.tolist(),
        "hoverinfo": "skip",
        "line": {"color": apply_opacity(endpoints.color.iloc[0], 0.4), "width": 4},
    }
