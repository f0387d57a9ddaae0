"""Restoring a metadata column's dtype from its saved name and JSON values."""

import ast
import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

_ARROW_DECIMAL = re.compile(
    r"decimal(?P<bits>32|64|128|256)\((?P<precision>\d+), (?P<scale>-?\d+)\)\[pyarrow\]"
)
_SPARSE = re.compile(r"Sparse\[(.+), ([^,]+)\]")
_INTERVAL = re.compile(r"interval\[(.+), (left|right|both|neither)\]")
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0(?=, |[)\]]$)")

# By the start of a dtype's name, the inverse of `str` for its values.
_PARSERS: dict[str, Callable[[str], object]] = {
    "decimal": Decimal,
    "complex": complex,
    "timestamp": pd.Timestamp,
    "duration": pd.Timedelta,
    "date32": datetime.date.fromisoformat,
    "date64": datetime.date.fromisoformat,
    "time32": datetime.time.fromisoformat,
    "time64": datetime.time.fromisoformat,
    "binary": ast.literal_eval,
    "large_binary": ast.literal_eval,
    "|S": ast.literal_eval,
}
# pandas and Arrow raise all of these for a dtype that they cannot parse or cast to.
_CONVERSION_ERRORS = (
    ArithmeticError,
    AssertionError,
    ImportError,
    LookupError,
    NotImplementedError,
    SyntaxError,
    TypeError,
    ValueError,
)


def format_interval(interval: pd.Interval | str) -> str:
    """Return an interval's text, which stays the same when pandas casts its bounds to floats."""
    return _ZERO_FRACTION.sub("", str(interval))


def restore_column(column: dict[str, Any]) -> pd.Series:
    """Return a saved column with its dtype, or as JSON values if that cannot be constructed.

    The fallback covers nested Arrow types, whose lists and dicts are intact, and extension types
    from packages that are not installed.
    """
    values = pd.Series(column["values"], dtype=object)
    try:
        if "categories" in column:
            return _convert_categorical(values, column["categories"], column["ordered"])
        return _convert_values(values, column["type"])
    except _CONVERSION_ERRORS:
        return values


def _convert_categorical(values: pd.Series, categories: list[Any], ordered: bool) -> pd.Series:
    if not set(values.dropna()) <= set(categories):
        # Earlier releases wrote the category (0, 5] as (0.0, 5.0] in a column with missing values.
        values = values.map(format_interval, na_action="ignore").astype(object)
    if not set(values.dropna()) <= set(categories):
        return values  # The cast would replace the unknown values with NaN.
    return values.astype(pd.CategoricalDtype(categories, ordered))


def _convert_values(values: pd.Series, dtype_name: str) -> pd.Series:
    if match := _SPARSE.fullmatch(dtype_name):
        dense = _convert_values(values, match[1])
        fill_value = None if match[2] in ("nan", "NaT", "<NA>") else ast.literal_eval(match[2])
        if fill_value is None and dense.dtype.kind in "biu":
            return dense
        return dense.astype(pd.SparseDtype(dense.dtype, fill_value))
    if match := _INTERVAL.fullmatch(dtype_name):
        return _parse_intervals(values, match[1], match[2])
    dtype = _parse_dtype(dtype_name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        # The UTC offset varies between rows under daylight saving time.
        return pd.to_datetime(values, format="ISO8601", utc=True).astype(dtype)
    for prefix, parse_value in _PARSERS.items():
        if dtype_name.startswith(prefix):
            parsed = [parse_value(value) if type(value) is str else value for value in values]
            return pd.Series(parsed, dtype=object).astype(dtype)
    converted = values.astype(dtype)
    return converted.where(values.notna()) if values.hasnans else converted


def _parse_dtype(dtype_name: str) -> np.dtype | pd.api.extensions.ExtensionDtype:
    # pandas cannot parse the name of an Arrow type that has parameters.
    if match := _ARROW_DECIMAL.fullmatch(dtype_name):
        import pyarrow

        make_type = {
            "32": pyarrow.decimal32,
            "64": pyarrow.decimal64,
            "128": pyarrow.decimal128,
            "256": pyarrow.decimal256,
        }[match["bits"]]
        return pd.ArrowDtype(make_type(int(match["precision"]), int(match["scale"])))
    return pd.api.types.pandas_dtype(dtype_name)


def _parse_intervals(values: pd.Series, bound_dtype_name: str, closed: str) -> pd.Series:
    """Parse values such as "(0, 5]"."""
    bounds = [(None, None) if value is None else value[1:-1].split(", ") for value in values]
    left_texts, right_texts = zip(*bounds, strict=True)
    left = _convert_values(pd.Series(left_texts, dtype=object), bound_dtype_name)
    right = _convert_values(pd.Series(right_texts, dtype=object), bound_dtype_name)
    return pd.Series(pd.arrays.IntervalArray.from_arrays(left, right, closed))
