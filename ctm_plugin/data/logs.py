"""Reading an interaction log, whatever its columns are named."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ctm_plugin.data.event_weights import EventWeights, check_event_weights, convert_events
from ctm_plugin.data.log_roles import ID_ROLES, ColumnChoice, assign_roles, format_remedy
from ctm_plugin.data.times import parse_time_column
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import (
    Table,
    TableLike,
    as_table,
    move_index_to_columns,
    read_table,
    redact_log_columns,
)
from ctm_plugin.utils import PathLike, emit_warning, format_value, normalize_id

MAX_RATING = 1e9  # The rating model squares ratings in float32.

_MAX_MAGNITUDES = {"rating": MAX_RATING, "weight": 1e18}
_NULL_TEXTS = frozenset({"na", "n/a", "nan", "nat", "null", "none", "\\n"})  # of R, pandas and SQL


@dataclass
class Log(Table):
    """A table with the columns user and item, and the parsed values of each of its rows.

    values: any of the columns time, weight and rating, with NaN or NaT for a blank
    is_impression: (row_count,), whether the item was only displayed; None without events
    """

    values: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_impression: np.ndarray | None = None

    @property
    def is_read(self) -> np.ndarray:
        """(row_count,): whether each row is a read."""
        return np.ones(len(self), bool) if self.is_impression is None else ~self.is_impression


def read_interactions(
    path: PathLike | pd.DataFrame,
    *,
    user: str | None = None,
    item: str | None = None,
    time: ColumnChoice = None,
    rating: ColumnChoice = None,
    weight: ColumnChoice = None,
    event: ColumnChoice = None,
    event_weights: EventWeights | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a log of users' interactions with documents.

    A column that is not named is found by its conventional names, such as userId, movie_id,
    timestamp, stars, plays, dwell_time and event_type. False ignores an optional column.

    Parameters
    ----------
    path : path or DataFrame
        A table with a header, in any format that `Corpus.read` accepts.
    user, item : str, optional
        The columns of user ids and document ids.
    time : str or False, optional
        The column of dates, Unix times or other increasing numbers.
    rating : str or False, optional
        The column of explicit ratings.
    weight : str or False, optional
        The column of counts, durations or other strengths, in any unit. A negative weight is a
        dislike, and 0 is a read that is not a like.
    event : str or False, optional
        The column of event types. An event's weight multiplies the row's weight.
    event_weights : dict, optional
        The weight of every event type. By default, views weigh 1, likes and saves 2, and dislikes
        -2; impressions are dropped; and unknown types weigh 1, with a warning.
    day_first : bool, optional
        Whether 01/02/2003 is in February. By default, inferred from the other dates.
    encoding : str, optional
        The file's encoding. By default, UTF-8.

    Returns
    -------
    DataFrame
        One row per read, with the columns user and item, and any of time, weight and rating.

    Examples
    --------
    >>> log = pd.DataFrame({"userId": [1, 1], "post": ["d1", "d2"], "type": ["view", "hide"]})
    >>> ctm.read_interactions(log, event="type", event_weights={"view": 1, "hide": -1})
       user item  weight
    0     1   d1     1.0
    1     1   d2    -1.0
    """
    choices: dict[str, ColumnChoice] = {
        "user": user,
        "item": item,
        "time": time,
        "rating": rating,
        "weight": weight,
        "event": event,
    }
    log = read_log(path, choices, event_weights, day_first, encoding)
    return pd.DataFrame(log.columns).join(log.values)[log.is_read].reset_index(drop=True)


def read_log(
    source: TableLike,
    choices: Mapping[str, ColumnChoice],
    event_weights: EventWeights | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Log:
    """Parse a log as `read_interactions` does, keeping each row's location for error messages."""
    for role, choice in choices.items():
        if not (choice is None or choice is False or isinstance(choice, str)):
            raise InputError(f"{role} must be a column's name; got {format_value(choice)}.")
    weights_by_event = None if event_weights is None else check_event_weights(event_weights)
    with redact_log_columns():
        table = _open_table(source, [choice for choice in choices.values() if choice], encoding)
        if not len(table):
            raise InputError(f"{table.source} contains no reads.")
        columns = assign_roles(table, choices)
    for name, value, role in (
        ("event_weights", event_weights, "event"),
        ("day_first", day_first, "time"),
    ):
        if value is not None and role not in columns:
            raise InputError(
                f"{name} needs the {role} column, which {table.source} lacks. "
                f"Name it with {format_remedy(role)}, or omit {name}."
            )
    ids = {role: _check_ids(table, columns[role], role) for role in ID_ROLES}

    values = pd.DataFrame(index=pd.RangeIndex(len(table)))
    for role in ("time", "weight", "rating"):
        if role not in columns:
            continue
        try:
            values[role] = _parse_column(table, columns[role], role, day_first)
        except InputError as error:
            # A column that only has a conventional name may hold something else.
            is_other_time = role == "time" and day_first is None
            is_other_weight = role == "weight" and not _has_numbers(table[columns[role]])
            if choices.get(role) or not (is_other_time or is_other_weight):
                raise
            emit_warning(f"{error} The column {format_value(columns[role])} is ignored.")
    is_impression = None
    if "event" in columns:
        weights, is_impression = convert_events(table, columns["event"], weights_by_event)
        if "weight" in values:
            weights = _multiply_weights(weights, values["weight"].to_numpy())
        values["weight"] = weights
    return Log(
        table.source,
        ids,
        table.line_numbers,
        table.is_typed,
        values=values[[role for role in ("time", "weight", "rating") if role in values]],
        is_impression=is_impression,
    )


def _open_table(source: TableLike, required_columns: list[str], encoding: str | None) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(source, required_columns, encoding)
    if encoding is not None:
        raise InputError("encoding applies only to a file. Omit it.")
    if not isinstance(source, pd.DataFrame):
        return as_table(source, "reads", ["user", "item", "rating"])
    frame, _ = move_index_to_columns(source)
    # A list of timestamps takes far longer to build and to parse than one of NumPy scalars.
    is_datetime = [dtype.kind == "M" for dtype in frame.dtypes]
    table = Table.from_frame(frame.loc[:, np.logical_not(is_datetime)], "The table of reads")
    for name, column in frame.loc[:, is_datetime].items():
        table.columns[str(name)] = list(parse_time_column(column, table.describe_row).to_numpy())
    return table


def _check_ids(table: Table, column: str, role: str) -> list[object]:
    """Return a column, in which every row must have exactly one id."""
    ids = table[column]
    try:
        distinct_ids = dict.fromkeys(ids)
    except TypeError as error:
        raise InputError(f"{table.source}: each row must have one {role}, not a list.") from error
    if missing_ids := [value for value in distinct_ids if not normalize_id(value)]:
        # NaN does not equal itself, so the search is by identity.
        row = next(row for row, value in enumerate(ids) if value is missing_ids[0])
        raise InputError(
            f"{table.describe_row(row)}: the {role} is missing. Fill it in or remove the row."
        )
    return ids


def _parse_column(
    table: Table, column: str, role: str, day_first: bool | None
) -> pd.Series | np.ndarray:
    if role != "rating" and not table.is_typed:
        texts = ["" if text.lower() in _NULL_TEXTS else text for text in table[column]]
        table = replace(table, columns={column: texts})
    if role == "time":
        return parse_time_column(table[column], table.describe_row, day_first)
    numbers = table.parse_numbers(column, allow_booleans=True)
    limit = _MAX_MAGNITUDES[role]
    is_too_large = np.abs(numbers) > limit
    if is_too_large.any():
        row = int(is_too_large.argmax())
        raise InputError(
            f"{table.describe_row(row)}: {role} must be from {-limit:g} to {limit:g}; "
            f"got {numbers[row]:g}. Correct or remove that row."
        )
    return numbers


def _has_numbers(values: list[object]) -> bool:
    return bool(pd.to_numeric(pd.Series(values).map(str), errors="coerce").notna().any())


def _multiply_weights(event_weights: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return the product of both, where a negative one makes the row a dislike."""
    # Events such as save and dislike have no duration of their own, so they get the median.
    positive_weights = row_weights[row_weights > 0]
    median = np.median(positive_weights) if len(positive_weights) else 1.0
    event_weights = np.nan_to_num(event_weights, nan=1.0)
    is_unmeasured = np.isnan(row_weights) | (event_weights < 0)
    is_unmeasured |= (row_weights == 0) & (event_weights > 1)
    return event_weights * np.where(is_unmeasured, median, row_weights)
