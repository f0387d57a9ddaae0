import numpy as np
import pandas as pd
import pytest

from ctm_plugin import InputError
from ctm_plugin.io.dates import parse_times

DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%Y-%m-%dT00:00:00Z",
    "%d-%b-%y",
]


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_common_formats_are_parsed(date_format):
    day_offsets = np.random.default_rng(0).integers(9000, size=40)
    expected = pd.Timestamp("1995-01-01") + pd.to_timedelta(day_offsets, "D")
    times = parse_times([*expected.strftime(date_format), " "], str)
    assert times[:-1].tolist() == expected.tolist()
    assert pd.isna(times.iloc[-1])


def test_ambiguous_date_requires_day_first():
    with pytest.raises(InputError, match="--day-first"):
        parse_times(["01/02/2003"], str)


def test_day_first_does_not_apply_to_iso_dates():
    times = parse_times(["01/02/2003", "2003-01-02"], str, day_first=True)
    assert times.dt.month.tolist() == [2, 1]


@pytest.mark.parametrize("values", [["13/01/2003", "01/13/2003"], ["2003-01-01", "soon"]])
def test_invalid_date_error_names_the_row(values):
    with pytest.raises(InputError, match=r"^1: .* is not a date"):
        parse_times(values, str)
