import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.data import convert_times

SECONDS = np.array([1_700_006_400, 1_700_092_800])
DATES = pd.to_datetime(SECONDS, unit="s")


@pytest.mark.parametrize(
    "values",
    [
        SECONDS,
        SECONDS * 10**3,
        SECONDS * 10**6,
        SECONDS * 10**9,
        SECONDS * [1, 10**3],
        (SECONDS * 10**3).astype(str).tolist(),
        pd.Series(SECONDS, index=[5, 3], dtype="Int64"),
        DATES,
        DATES.as_unit("ns").tolist(),
        DATES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        ["2023-11-15", "2023-11-16T01:00:00+01:00"],
        [20231115, 20231116],
        ["20231115", "20231116"],
    ],
)
def test_every_form_is_converted_to_seconds(values):
    assert convert_times(values, str).tolist() == SECONDS.tolist()


def test_early_date_has_the_unit_of_its_column():
    seconds = [-86400, *SECONDS]
    assert convert_times(np.array(seconds) * 1000, str).tolist() == seconds


@pytest.mark.parametrize("values", [[3, None], ["3", ""], ["1970-01-01 00:00:03", None]])
def test_missing_time_is_nan(values):
    np.testing.assert_array_equal(convert_times(values, str), [3, np.nan])


@pytest.mark.parametrize("values", [["2020-01-01", "2020-01-01", "soon"], [1, 1, np.inf]])
def test_invalid_time_error_names_the_row(values):
    with pytest.raises(ctm.InputError, match=r"^index 2"):
        convert_times(values, "index {}".format)
