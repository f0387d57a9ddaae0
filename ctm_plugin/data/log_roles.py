"""Deciding which columns of a log hold the user, item, time, rating, weight and event."""

import re
from collections.abc import Mapping
from typing import Literal

from ctm_plugin.data.event_weights import has_known_events
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table, describe_log_columns, join_name_words, match_log_columns
from ctm_plugin.utils import emit_warning, format_value

type ColumnChoice = str | Literal[False] | None
"""A column's name, None to find it by its conventional names, or False to use no column."""

ID_ROLES = ("user", "item")

_ROLES = (*ID_ROLES, "event", "rating", "weight", "time")
# These names are also common for other data, so their values decide.
_POSSIBLE_EVENT = re.compile("type|kind|activity|feedback|reaction|vote|thumbs?|verb|signal|status")
_DISLIKE_FLAG = re.compile("(is)?(disliked?|hidden|thumbs?down|downvoted?|notinterested)")
_CLOCK_TIME = re.compile(r"\s*\d{1,2}:\d{2}(:\d{2}(\.\d+)?)?\s*([ap]m)?\s*", re.IGNORECASE)
_SAMPLE_ROWS = 1000


def format_remedy(role: str) -> str:
    """Return how to name the column of `role`, in Python and on the command line."""
    return f"{role}= in read_interactions (--{role}-column)"


def assign_roles(table: Table, choices: Mapping[str, ColumnChoice]) -> dict[str, str]:
    """Return the column of each role that has one. `choices` overrides the conventional names."""
    columns: dict[str, str] = {}
    for role, choice in choices.items():
        if not choice:
            continue
        column = table.require_column(choice)
        if other_roles := [other for other, name in columns.items() if name == column]:
            raise InputError(
                f"{other_roles[0]} and {role} both name the column {format_value(column)}. "
                "Name a different column for each."
            )
        columns[role] = column
    for role in _ROLES:
        if choices.get(role) is None:
            unused_columns = [name for name in table.columns if name not in columns.values()]
            if inferred_column := _infer_column(table, role, unused_columns):
                columns[role] = inferred_column
        if role in ID_ROLES and role not in columns:
            raise InputError(
                f"{table.source} has no column {format_value(role)}. Its columns are: "
                f"{describe_log_columns(list(table.columns))}. Name the column with "
                f"{format_remedy(role)}, or add a header row if there is none."
            )
    if all(choices.get(role) is None for role in ("rating", "weight", "event")):
        _check_dislike_flags(table, columns)
    return columns


def _infer_column(table: Table, role: str, unused_columns: list[str]) -> str | None:
    if role == "time":
        unused_columns = [name for name in unused_columns if not _has_clock_times(table, name)]
    candidates = next(iter(match_log_columns(role, unused_columns)), [])
    if role == "event" and not candidates:
        candidates = [
            name
            for name in unused_columns
            if _POSSIBLE_EVENT.fullmatch(join_name_words(name))
            and has_known_events(table[name][:_SAMPLE_ROWS])
        ]
    if role in candidates:
        return role
    if len(candidates) > 1:
        problem = (
            f"{table.source}: the {role} column could be "
            f"{' or '.join(map(format_value, candidates))}."
        )
        # Either time or weight gives a valid model, but another role decides what is liked.
        if role not in ("time", "weight"):
            raise InputError(f"{problem} Choose one with {format_remedy(role)}.")
        emit_warning(f"{problem} The first is used. Choose one with {format_remedy(role)}.")
    return candidates[0] if candidates else None


def _has_clock_times(table: Table, column: str) -> bool:
    """Return whether a column starts with a time of day, which cannot order reads."""
    return _CLOCK_TIME.fullmatch(str(table[column][0])) is not None


def _check_dislike_flags(table: Table, columns: Mapping[str, str]) -> None:
    for name in table.columns:
        if name not in columns.values() and _DISLIKE_FLAG.fullmatch(join_name_words(name)):
            raise InputError(
                f"{table.source}: the column {format_value(name)} seems to mark dislikes, which "
                f"would count as likes. Name it with {format_remedy('event')} and weight its "
                "values with event_weights (--event-weights), or remove it."
            )
