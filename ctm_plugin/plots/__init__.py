"""Result tables as plotly figures. They need the `plot` extra.

Each function takes the table that its docstring names. A figure displays in a notebook, and `save`
writes it as one file that works offline. A topic's color depends only on its index.
"""

from ctm_plugin.plots.context import life_cycle, sentiment, snapshot, trends, views
from ctm_plugin.plots.evaluation import recall_curves, topic_choice, trace
from ctm_plugin.plots.export import save, to_html
from ctm_plugin.plots.lineages import evolution
from ctm_plugin.plots.style import colour
from ctm_plugin.plots.topics import corrections, top_words, topic_sizes

__all__ = [
    "colour",
    "corrections",
    "evolution",
    "life_cycle",
    "recall_curves",
    "save",
    "sentiment",
    "snapshot",
    "to_html",
    "top_words",
    "topic_choice",
    "topic_sizes",
    "trace",
    "trends",
    "views",
]
