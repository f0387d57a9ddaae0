"""Validating scalar arguments, and formatting values for error messages."""

import math
import numbers
from collections.abc import Collection
from typing import Protocol, runtime_checkable

from ctm_plugin.exceptions import InputError

_MAX_VALUE_LENGTH = 80


@runtime_checkable
class _NumpyScalar(Protocol):
    """Stands for `np.generic`, because `ctm --help` must not import NumPy."""

    def item(self) -> object: ...


def format_value(value: object) -> str:
    """Return the truncated `repr` of a user's value, in which control characters are escaped."""
    if isinstance(value, numbers.Number) and isinstance(value, _NumpyScalar):
        value = value.item()
    text = repr(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else text[: _MAX_VALUE_LENGTH - 3] + "..."


def check_integer(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Return the argument `name` as an int, which must be from `low` to `high` inclusive."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not low <= int(value) <= high
    ):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise InputError(f"{name} must be an integer {bounds}; got {format_value(value)}.")
    return int(value)


def check_float(name: str, value: object, low: float = 0, high: float = 1e12) -> float:
    """Return the argument `name` as a float, which must be from `low` to `high` inclusive."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not low <= float(value) <= high
    ):
        raise InputError(
            f"{name} must be a number from {low:g} to {high:g}; got {format_value(value)}."
        )
    return float(value)


def check_optional_float(name: str, value: object, low: float = 0) -> float | None:
    """Return None for None, and otherwise the result of `check_float`."""
    return None if value is None else check_float(name, value, low)


def check_choice[Value](name: str, value: Value, options: Collection[object]) -> Value:
    """Return the argument `name`, which must equal one of `options`."""
    if value not in list(options):  # A list also accepts an unhashable value.
        raise InputError(
            f"{name} must be one of {', '.join(map(repr, options))}; got {format_value(value)}."
        )
    return value
