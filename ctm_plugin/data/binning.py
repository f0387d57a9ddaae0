"""Binning a metadata column of numbers or dates."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io import parse_times
from ctm_plugin.utils import format_value

type Bins = str | float | Sequence[object] | np.ndarray
"""One of "year", "decade", "month" and "day"; a bin width; or a list of cut points."""

_PERIOD_WIDTHS = {"year": 1, "decade": 10}
_PERIOD_FORMATS = {"month": "%Y-%m", "day": "%Y-%m-%d"}
_PERIOD_FREQUENCIES = {"month": "M", "day": "D"}
_MIN_UNIX_SECONDS = 1e8
_MIN_UNIX_MILLISECONDS = 1000 * _MIN_UNIX_SECONDS
_MAX_YEAR = 9999
_SECONDS_PER_LEAP_YEAR = 366 * 86400
_DECIMALS = 9  # Rounding keeps 0.3 / 0.1 out of the bin below 3.


def bin_times(times: pd.Series, bins: Bins, name: str, day_first: bool | None) -> pd.DataFrame:
    """Return each time's bin: its label as "value", and its start as "order" (years, for dates).

    times: the column `name`, as returned by `parse_times`. The result has the same index.
    bins: a JSON value, so cut points are a list.
    """
    if times.dtype.kind == "f" and _is_calendar_binning(bins):
        times = _convert_unix_times(times, name)
    if isinstance(bins, list):
        return _bin_by_cut_points(times, bins, name, day_first)
    if isinstance(bins, str) and bins in _PERIOD_FORMATS and _is_datetime(times):
        return _bin_by_period(times, bins)
    return _bin_by_width(times, _get_bin_width(bins, name))


def _is_datetime(times: pd.Series) -> bool:
    return times.dtype.kind == "M"


def _is_calendar_binning(bins: Bins) -> bool:
    """Return whether `bins` is a named period, or cut points that are dates."""
    if isinstance(bins, list) and bins:
        return _is_datetime(parse_times(bins, str, day_first=True))
    return isinstance(bins, str)


def _convert_unix_times(numbers: pd.Series, name: str) -> pd.Series:
    """Return Unix times as dates, and years unchanged. Raise for any other numbers."""
    if numbers.min() > _MIN_UNIX_SECONDS:
        return pd.to_datetime(numbers, unit="s" if numbers.max() < _MIN_UNIX_MILLISECONDS else "ms")
    if numbers.max() > _MAX_YEAR:
        raise InputError(
            f"The column {format_value(name)} contains {numbers.max():g}, which is neither a year "
            "nor a date. If a spreadsheet wrote it, format the column as dates. For other numbers, "
            "pass a width as bins."
        )
    return numbers


def _to_fractional_years(times: pd.Series) -> pd.Series:
    """Return dates as fractional years, and numbers unchanged."""
    if not _is_datetime(times):
        return times
    time_in_year = times - times.dt.to_period("Y").dt.start_time
    return times.dt.year + time_in_year.dt.total_seconds() / _SECONDS_PER_LEAP_YEAR


def _bin_by_period(dates: pd.Series, period: str) -> pd.DataFrame:
    labels = dates.dt.strftime(_PERIOD_FORMATS[period])
    bin_starts = dates.dt.to_period(_PERIOD_FREQUENCIES[period]).dt.start_time
    return pd.DataFrame({"value": labels, "order": _to_fractional_years(bin_starts)})


def _get_bin_width(bins: Bins, name: str) -> float:
    width = _PERIOD_WIDTHS.get(str(bins), bins)
    if isinstance(width, bool) or not isinstance(width, int | float) or not width > 0:
        raise InputError(
            f"bins[{format_value(name)}] must be 'year', 'decade', a positive width, a list of cut "
            f"points or, for dates, 'month' or 'day'; got {format_value(bins)}."
        )
    return width


def _bin_by_width(times: pd.Series, width: float) -> pd.DataFrame:
    numbers = times.dt.year if _is_datetime(times) else times
    bin_indices = np.floor((numbers / width).round(_DECIMALS))
    bin_starts = (bin_indices * width).round(_DECIMALS)
    labels = bin_starts.astype(int) if width % 1 == 0 else bin_starts
    return pd.DataFrame({"value": labels, "order": bin_starts})


def _bin_by_cut_points(
    times: pd.Series, cut_points: list[object], name: str, day_first: bool | None
) -> pd.DataFrame:
    parameter = f"bins[{format_value(name)}]"
    edges = parse_times(cut_points, lambda index: f"{parameter}, cut point {index + 1}", day_first)
    if _is_datetime(edges) and not _is_datetime(times):
        raise InputError(
            f"{parameter} must be numbers, since the column is numeric; "
            f"got {format_value(cut_points)}."
        )
    positions = _to_fractional_years(times)
    edges = _to_fractional_years(edges)
    if not cut_points or not (np.diff(edges) > 0).all():
        raise InputError(
            f"{parameter} must be non-empty and strictly increasing; "
            f"got {format_value(cut_points)}."
        )
    labels = [
        f"before {cut_points[0]}",
        *(f"{low} until {high}" for low, high in pairwise(cut_points)),
        f"from {cut_points[-1]}",
    ]
    bin_starts = np.array([min(positions.min(), edges[0] - 1), *edges])
    bin_indices = np.searchsorted(edges, positions, side="right")
    columns = {"value": np.array(labels, object)[bin_indices], "order": bin_starts[bin_indices]}
    return pd.DataFrame(columns, index=times.index)
