"""Times as numbers on one axis: seconds since 1970 for dates, and plain numbers as they are."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io import parse_times

_UNITS_PER_SECOND = (1.0, 1e3, 1e6, 1e9)
_MAX_SECONDS = 1e11  # the year 5138 in seconds, and 1973 in milliseconds
_RECENT_SECONDS = (6e8, 4e9)  # the years 1989 to 2096
_COMPACT_DATES = (1e7, 3e7)  # the range of numbers such as 20011231


def convert_times(
    values: Iterable[object], describe_row: Callable[[int], str], day_first: bool | None = None
) -> np.ndarray:
    """Return float64 times, with NaN for a missing one. describe_row: a row's location.

    Unix milliseconds, microseconds and nanoseconds are converted to seconds.
    """
    times = parse_time_column(values, describe_row, day_first)
    if times.dtype.kind == "M":
        return (times.dt.as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return _convert_to_seconds(times.to_numpy(np.float64))


def parse_time_column(
    values: Iterable[object], describe_row: Callable[[int], str], day_first: bool | None = None
) -> pd.Series:
    """Return `parse_times` of `values`, without formatting numbers and timestamps as strings."""
    is_array = isinstance(values, pd.Series | pd.Index | np.ndarray)
    column = pd.Series(values if is_array else list(values)).reset_index(drop=True)
    if column.dtype.kind == "M":
        return column if column.dt.tz is None else column.dt.tz_convert(None)
    if column.dtype.kind not in "iuf":
        codes, distinct_values = pd.factorize(column, use_na_sentinel=False)
        times = parse_times(
            distinct_values.tolist(),
            lambda code: describe_row(int((codes == code).argmax())),
            day_first,
        )
        column = times.take(codes).reset_index(drop=True)
        if column.dtype.kind == "M":
            return column
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    if np.isinf(numbers).any():
        row = int(np.isinf(numbers).argmax())
        raise InputError(f"{describe_row(row)}: a time must be finite; got {numbers[row]}.")
    column = pd.Series(numbers)
    present = column.dropna()
    if len(present) and present.between(*_COMPACT_DATES).all() and not (present % 1).any():
        return parse_times(column.astype("Int64").tolist(), describe_row)
    return column


def _convert_to_seconds(numbers: np.ndarray) -> np.ndarray:
    magnitudes = np.abs(numbers[~np.isnan(numbers)])
    if magnitudes.max(initial=0) < _MAX_SECONDS:
        return numbers.copy()
    median = np.median(magnitudes)
    column_unit = next((unit for unit in _UNITS_PER_SECOND if median / unit < _MAX_SECONDS), 1.0)
    seconds = numbers / column_unit
    # A log that several programs wrote can mix units. A recent time identifies its own.
    start, stop = _RECENT_SECONDS
    for unit in _UNITS_PER_SECOND:
        has_unit = (numbers >= start * unit) & (numbers < stop * unit)
        seconds[has_unit] = numbers[has_unit] / unit
    return seconds
