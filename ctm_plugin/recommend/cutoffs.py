"""The test windows of an evaluation by time."""

import datetime
import numbers
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.data import convert_times
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import as_list, check_integer, format_value

type CutoffsLike = int | Iterable[object]
type DurationLike = float | str | datetime.timedelta | np.timedelta64

_TEST_FRACTION = 0.2
_MAX_CUTOFF_COUNT = 1000


class Window(NamedTuple):
    """Reads before `cutoff` are for training, and those from `cutoff` until `end` for testing."""

    cutoff: float
    end: float


def find_windows(
    times: np.ndarray,
    cutoffs: CutoffsLike | None,
    window: DurationLike | None,
    day_first: bool | None,
) -> list[Window]:
    """Validate the arguments of `evaluate_recommender`, and return the windows in order of time.

    times: (read_count,), those of the log
    """
    duration = None if window is None else _parse_duration(window)
    if times.min() == times.max():
        raise InputError(
            "Every read has the same time, so the reads cannot be split by time. Pass folds "
            "(--folds) for a random split."
        )
    if cutoffs is None or isinstance(cutoffs, numbers.Number):
        count = check_integer("cutoffs", 1 if cutoffs is None else cutoffs, 1, _MAX_CUTOFF_COUNT)
        if duration is None:
            return _build_consecutive_windows(_find_quantile_cutoffs(times, count))
        starts = np.nextafter(times.max() - duration * np.arange(count, 0, -1), np.inf)
        if starts[0] <= times.min():
            raise InputError(
                f"cutoffs={count} with window={format_value(window)} leaves no training reads. "
                "Lower cutoffs or window."
            )
        return _build_consecutive_windows(starts)
    starts = _parse_cutoffs(as_list(cutoffs), times, day_first)
    if duration is None:
        return _build_consecutive_windows(starts)
    return [Window(start, start + duration) for start in starts.tolist()]


def _build_consecutive_windows(starts: np.ndarray) -> list[Window]:
    return list(map(Window, starts.tolist(), [*starts[1:].tolist(), np.inf]))


def _find_quantile_cutoffs(times: np.ndarray, count: int) -> np.ndarray:
    """Divide the latest reads into `count` equal parts, or fewer if times are tied."""
    fractions = 1 - _TEST_FRACTION * np.arange(count, 0, -1) / count
    distinct_times = np.unique(times)
    positions = np.searchsorted(distinct_times, np.quantile(times, fractions), side="right")
    return distinct_times[np.unique(np.minimum(positions, len(distinct_times) - 1))]


def _parse_cutoffs(values: list[object], times: np.ndarray, day_first: bool | None) -> np.ndarray:
    if not values:
        raise InputError("cutoffs is empty. Pass a number of cutoffs, or at least one time.")
    starts = convert_times(values, lambda index: f"cutoffs[{index}]", day_first)
    for index, start in enumerate(starts):
        if not times.min() < start <= times.max():
            raise InputError(
                f"cutoffs[{index}] is {format_value(values[index])}, which does not have reads on "
                "both sides. Pass a time within the log, in the format of its time column."
            )
    return np.unique(starts)


def _parse_duration(window: DurationLike) -> float:
    """Return seconds for a duration with a unit, and a plain number as it is."""
    duration = np.nan
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(window, datetime.timedelta | np.timedelta64):
            duration = pd.Timedelta(window).total_seconds()
        elif isinstance(window, str) and re.search(r"[a-zA-Z:]", window):
            # pandas reads "3M" as minutes or months, by version, and deprecates "d" and "w".
            if not re.search(r"\d\s*[mM]$", window):
                text = re.sub(r"(?<=[\d\s])(d|w(eeks?)?)$", lambda unit: unit[0][0].upper(), window)
                duration = pd.Timedelta(text).total_seconds()
        elif not isinstance(window, bool):
            duration = float(window)
    if not 0 < duration < np.inf:
        raise InputError(
            "window must be a positive duration, such as '14 days' or '6 hours', or a number in "
            "the units of the times (seconds for dates and Unix times); "
            f"got {format_value(window)}."
        )
    return duration
