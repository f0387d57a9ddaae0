"""Parsing a column of dates in any common format, or of numbers that represent times."""

import re
import warnings
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.table import THOUSANDS_OR_DECIMAL
from ctm_plugin.utils import format_value, is_missing

_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?(e[-+]?[0-9]+)?")
_COMPACT_DATE = re.compile(r"[12][0-9]{3}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])")
_UTC_OFFSET = re.compile(r"(?<=:[0-9]{2})(\.[0-9]+)? ?(Z|[-+][0-9]{2}:?[0-9]{2})$")
_YEAR_LAST_DATE = re.compile(r"([0-9]{1,2})([./-])([0-9]{1,2})\2[0-9]{2,4}\b")
_MAX_MONTH = 12


def parse_times(
    values: Iterable[object],
    describe_row: Callable[[int], str],
    day_first: bool | None = None,
    *,
    local: bool = False,
) -> pd.Series:
    """Return a column as floats if it holds only numbers, and otherwise as naive timestamps.

    describe_row: returns the location of a row, for error messages.
    day_first: whether 01/02/2003 is in February. By default, inferred from the other values.
    local: ignore UTC offsets. Otherwise timestamps are converted to UTC, so that they sort.
    """
    texts = ["" if is_missing(value) else str(value).strip() for value in values]
    if local:
        texts = [_UTC_OFFSET.sub("", text) for text in texts]
    distinct_texts = [text for text in dict.fromkeys(texts) if text]

    def describe_text(text: str) -> str:
        return f"{describe_row(texts.index(text))}: {format_value(text)}"

    if _is_numeric(distinct_texts):
        _check_decimal_commas(distinct_texts, describe_text)
        return pd.Series([float(text.replace(",", ".")) if text else np.nan for text in texts])
    timestamps = _parse_dates(distinct_texts, day_first, describe_text)
    return timestamps.reindex(texts).reset_index(drop=True).dt.tz_localize(None)


def _is_numeric(texts: list[str]) -> bool:
    """Return whether all `texts` are numbers, and not all are dates such as 20011231."""
    has_only_compact_dates = bool(texts) and all(map(_COMPACT_DATE.fullmatch, texts))
    return not has_only_compact_dates and all(map(_NUMBER.fullmatch, texts))


def _check_decimal_commas(texts: list[str], describe_text: Callable[[str], str]) -> None:
    if ambiguous_text := next(filter(THOUSANDS_OR_DECIMAL.fullmatch, texts), None):
        raise InputError(
            f"{describe_text(ambiguous_text)} could have a thousands separator or a decimal comma. "
            "Write 1200 or 1.2."
        )


def _parse_dates(
    texts: list[str], day_first: bool | None, describe_text: Callable[[str], str]
) -> pd.Series:
    """Return UTC timestamps, indexed by the distinct `texts`."""
    leading_fields = {
        text: (int(match[1]), int(match[3]))
        for text in texts
        if (match := _YEAR_LAST_DATE.match(text))
    }
    if day_first is None:
        day_first = _infer_day_first(leading_fields, describe_text)

    # pandas would also apply dayfirst to 2001-02-03, so the other dates are parsed separately.
    year_last_texts = list(leading_fields)
    other_texts = [text for text in texts if text not in leading_fields]
    timestamps = pd.Series(pd.NaT, index=texts, dtype="datetime64[us, UTC]")
    with warnings.catch_warnings(action="ignore"):
        timestamps[year_last_texts] = _convert_to_utc(year_last_texts, day_first=day_first)
        timestamps[other_texts] = _convert_to_utc(other_texts, day_first=False)

    # pandas silently swaps the day and the month if the month is out of range.
    month_position = 1 if day_first else 0
    swapped_texts = [
        text for text, fields in leading_fields.items() if fields[month_position] > _MAX_MONTH
    ]
    if invalid_texts := [*timestamps.index[timestamps.isna()], *swapped_texts]:
        raise InputError(
            f"{describe_text(invalid_texts[0])} is not a date, or its format differs from the "
            "other rows'. Write it as 2001-12-31."
        )
    return timestamps


def _infer_day_first(
    leading_fields: dict[str, tuple[int, int]], describe_text: Callable[[str], str]
) -> bool:
    """Return whether the day precedes the month, given the first two fields of each date."""
    # By convention, a date written with periods begins with the day.
    if any(first > _MAX_MONTH or "." in text[1:3] for text, (first, _) in leading_fields.items()):
        return True
    if any(second > _MAX_MONTH for _, second in leading_fields.values()):
        return False
    for text, (first, second) in leading_fields.items():
        if first != second:
            raise InputError(
                f"{describe_text(text)} could have the day or the month first. "
                "Pass --day-first or --month-first (day_first= in Python)."
            )
    return False


def _convert_to_utc(texts: list[str], *, day_first: bool) -> pd.DatetimeIndex:
    dates = pd.to_datetime(texts, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return dates.as_unit("us")
