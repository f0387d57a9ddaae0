"""Validating and grouping the tables that figures take, and escaping their text."""

import html
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.plots.style import colour
from ctm_plugin.utils import format_value


class TopicGroup(NamedTuple):
    """The rows of a table that belong to one topic."""

    label: str
    color: str
    rows: pd.DataFrame


def check_table(table: object, source: str, *columns: str) -> None:
    """Raise `InputError` unless `table` has rows and `columns`, as the result of `source` does."""
    expectation = f"This figure draws the table of {source}, with the columns {', '.join(columns)}"
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{expectation}; got {format_value(table)}.")
    if not set(columns) <= set(table):
        raise InputError(f"{expectation}; got the columns {format_value(list(table))}.")
    if table.empty:
        raise InputError(f"The table of {source} is empty. Pass a table with at least one row.")


def group_by_topic(table: pd.DataFrame) -> list[TopicGroup]:
    """Split `table` by topic, in order of topic index."""
    return [
        TopicGroup(rows.label.iloc[0], colour(topic), rows)
        for topic, rows in table.groupby("topic")
    ]


def get_context_columns(table: pd.DataFrame, source: str) -> list[str]:
    """Return the columns before `topic`, of which there must be at least one."""
    columns = list(table)
    context_columns = columns[: columns.index("topic")]
    if not context_columns:
        raise InputError(
            f"The table of {source} has no context column before 'topic'. "
            "Keep the table's columns in their original order."
        )
    return context_columns


def join_columns(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Return each row's values of `columns`, joined by spaces."""
    rows = table[columns].to_numpy(object)
    return pd.Series([" ".join(map(str, row)) for row in rows], table.index)


def escape_text(value: object, width: int | None = None) -> str:
    """Escape the HTML, %{fields} and $TeX$ that plotly interprets, and wrap lines at `width`."""
    text = str(value)
    lines = textwrap.wrap(text, width, max_lines=3, placeholder="…") if width else [text]
    return "<br>".join(
        html.escape(line, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")
        for line in lines
    )


def escape_texts(values: Iterable[object], width: int | None = None) -> list[str]:
    """Apply `escape_text` to each of `values`."""
    return [escape_text(value, width) for value in values]
