"""The CSV formatter for float32 matrices."""

import numpy as np

from ctm_plugin.numerics.float_format import format_csv_rows


def test_formatted_values_round_trip():
    bit_patterns = np.random.default_rng(0).integers(2**32, size=50_000, dtype=np.uint32)
    random_values = bit_patterns.view(np.float32)
    values = np.concatenate(
        [
            random_values[np.isfinite(random_values)],
            10.0 ** np.arange(-44, 39),
            np.arange(3000) / 8,
        ],
        dtype=np.float32,
    )
    (line,) = format_csv_rows(values[None])
    np.testing.assert_array_equal(np.array(line.split(","), np.float32), values)


def test_notation_depends_on_magnitude():
    matrix = np.array([[0, 1, -0.25], [0.93, 1e-5, 120.5]])
    assert format_csv_rows(matrix) == ["0.0,1.0,-0.25", "0.93,1e-05,120.5"]
