import datetime

import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.cutoffs import find_windows

DAY = 86_400
TIMES = DAY * np.arange(100.0)


def find_test_days(cutoffs, window):
    windows = find_windows(TIMES, cutoffs, window, None)
    days = [np.flatnonzero((cutoff <= TIMES) & (end > TIMES)) for cutoff, end in windows]
    return [(window_days[0], window_days[-1]) for window_days in days]


@pytest.mark.parametrize(
    ("cutoffs", "window", "expected"),
    [
        (None, None, [(80, 99)]),
        (2, None, [(80, 89), (90, 99)]),
        (None, "2 weeks", [(86, 99)]),
        (None, "3d", [(97, 99)]),
        (2, "7 days", [(86, 92), (93, 99)]),
        (2, 7 * DAY, [(86, 92), (93, 99)]),
        (["1970-02-01", "1970-01-11"], None, [(10, 30), (31, 99)]),
        ([datetime.date(1970, 1, 11)], datetime.timedelta(days=5), [(10, 14)]),
        ("1970-02-01", None, [(31, 99)]),
    ],
)
def test_windows_hold_the_expected_days(cutoffs, window, expected):
    assert find_test_days(cutoffs, window) == expected


@pytest.mark.parametrize(
    ("cutoffs", "window", "message"),
    [
        (0, None, "cutoffs must be"),
        ([], None, "cutoffs is empty"),
        (["1970-01-11", "1999-01-01"], None, r"cutoffs\[1\] is '1999-01-01'"),
        (20, "7 days", "leaves no training reads"),
        (1, "3M", "window must be"),
        (1, "soon", "window must be"),
        (1, -1, "window must be"),
    ],
)
def test_invalid_windows_raise(cutoffs, window, message):
    with pytest.raises(ctm.InputError, match=message):
        find_windows(TIMES, cutoffs, window, None)


def test_equal_times_raise():
    with pytest.raises(ctm.InputError, match="same time"):
        find_windows(np.ones(5), None, None, None)
