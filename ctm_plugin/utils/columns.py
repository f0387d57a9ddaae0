"""Comparing column names, and detecting missing values."""

import unicodedata

import pandas as pd


def normalize_column_name(name: object) -> str:
    """Return the key by which column names match: NFC, stripped and case-folded."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def is_missing(value: object) -> bool:
    """Return whether `value` is None, a blank string, or a scalar that pandas treats as NA."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))
