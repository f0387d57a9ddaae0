import numpy as np
import pytest

from ctm_plugin.utils.threads import split_by_nonzeros


@pytest.mark.parametrize("range_cost", [1, 7, 100, 10_000])
def test_ranges_cover_every_row_once(threads, range_cost):
    indptr = np.cumsum([0, 0, 500, 0, 1, 2, 3, 90, 0])
    ranges = threads.map_ranges(range, split_by_nonzeros(indptr, range_cost))
    assert [row for rows in ranges for row in rows] == list(range(8))


def test_error_in_any_range_propagates(threads):
    with pytest.raises(ZeroDivisionError):
        threads.map_ranges(lambda start, stop: 1 / (start - 37), range(100))
