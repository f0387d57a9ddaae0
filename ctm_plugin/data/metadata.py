"""Document metadata: validation, type inference, concatenation and conversion to JSON."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.data.dtypes import format_interval, restore_column
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Column, Table
from ctm_plugin.utils import is_missing, normalize_column_name, normalize_id

type MetadataLike = pd.DataFrame | Mapping[str, Iterable[object]] | Iterable[Mapping[str, object]]
"""A DataFrame, a dict of columns, or a list of records."""

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,8})\.[0-9]{1,6}")


def parse_column(texts: list[str]) -> Column:
    """Convert a column to numbers if that is lossless: 007 and 3.10 remain strings."""
    stripped_texts = {text: text.strip() for text in set(texts) if text.strip()}
    values: Mapping[str, object] = stripped_texts
    if all(map(_INTEGER.fullmatch, stripped_texts.values())):
        values = {text: int(stripped) for text, stripped in stripped_texts.items()}
    elif all(map(_is_lossless_float, stripped_texts.values())):
        values = {text: float(stripped) for text, stripped in stripped_texts.items()}
    return list(map(values.get, texts))


def _is_lossless_float(text: str) -> bool:
    if _INTEGER.fullmatch(text):
        return True
    return _DECIMAL.fullmatch(text) is not None and str(float(text)) == text


def _build_series(values: Column) -> pd.Series:
    """Infer a dtype. Integers with missing values stay integers, so that 1999 is not 1999.0."""
    if {type(value) for value in values} == {int, type(None)}:
        with suppress(OverflowError, TypeError):
            return pd.Series(values, dtype="Int64")
    return pd.Series(values)


def extract_metadata(
    table: Table, excluded_columns: Collection[str], row_count: int
) -> pd.DataFrame:
    """Return the other columns of `table`, with inferred dtypes."""
    columns = {
        name: _build_series(values if table.is_typed else parse_column(values))
        for name, values in table.columns.items()
        if name not in excluded_columns
    }
    return pd.DataFrame(columns, index=range(row_count))


def check_metadata(metadata: MetadataLike | None, row_count: int) -> pd.DataFrame:
    """Return a copy of `metadata` with `row_count` rows, a default index and string columns."""
    if metadata is None:
        return pd.DataFrame(index=range(row_count))
    try:
        frame = pd.DataFrame(metadata).reset_index(drop=True).rename(columns=str).copy()
    except (ValueError, TypeError) as error:
        raise InputError(f"metadata must be a table with one row per document: {error}") from error
    if len(frame) != row_count and len(frame.columns):
        raise InputError(f"There are {row_count:,} documents but {len(frame):,} rows of metadata.")
    if frame.columns.has_duplicates:
        raise InputError(f"metadata has duplicate column names: {list(frame)}. Rename one.")
    return frame.reindex(range(row_count))


def select_metadata(metadata: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Return `rows`, without the categories that only the other rows use."""
    selection = metadata.iloc[rows].reset_index(drop=True)
    for name in selection.select_dtypes("category"):
        unused_categories = set(metadata[name].dropna()) - set(selection[name].dropna())
        selection[name] = selection[name].cat.remove_categories(list(unused_categories))
    return selection


def concatenate_metadata(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate rows, matching columns case-insensitively and preserving integer dtypes."""
    frames = _align_column_names(frames)
    common_columns = set.intersection(*(set(frame) for frame in frames))
    frames = [_make_integers_nullable(frame, common_columns) for frame in frames]
    metadata = pd.concat(frames, ignore_index=True)
    for name in metadata:
        dtype_names = {str(frame[name].dtype) for frame in frames if name in frame}
        if len(dtype_names) > 1 and metadata[name].dtype == object:
            metadata[name] = _coerce_mixed_column(metadata[name])
    return metadata


def _align_column_names(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Rename each column to its first spelling, unless the frame has that spelling too."""
    first_spellings: dict[str, str] = {}
    renamed_frames = []
    for frame in frames:
        new_names = {}
        for name in frame:
            first_spelling = first_spellings.setdefault(normalize_column_name(name), name)
            if first_spelling not in frame:
                new_names[name] = first_spelling
        renamed_frames.append(frame.rename(columns=new_names))
    return renamed_frames


def _make_integers_nullable(frame: pd.DataFrame, common_columns: set[str]) -> pd.DataFrame:
    """Cast the integer columns that concatenation will fill with missing values."""
    names = [name for name in frame if frame[name].dtype == np.int64 and name not in common_columns]
    return frame.astype(dict.fromkeys(names, "Int64"))


def _coerce_mixed_column(column: pd.Series) -> pd.Series:
    """Infer a dtype as for a single file: if any value is a string, numbers become strings."""
    values = [None if is_missing(value) else value for value in column]
    if str in map(type, values):
        values = [
            normalize_id(value) if isinstance(value, int | float) else value for value in values
        ]
    return _build_series(values)


def to_json_value(value: object) -> Any:
    """Return a JSON-serializable form of `value`. Types that JSON lacks become strings."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return [to_json_value(element) for element in value]
    if isinstance(value, set | frozenset):
        return sorted(map(to_json_value, value), key=str)
    if isinstance(value, dict):
        return {str(key): to_json_value(element) for key, element in value.items()}
    if is_missing(value):
        return None
    if isinstance(value, pd.Interval):
        return format_interval(value)
    if isinstance(value, np.floating):
        return float(value)  # item() of a long double is still a NumPy scalar.
    if isinstance(value, np.number | np.bool_) and value.dtype.kind in "biu":
        return value.item()
    return value if isinstance(value, int | float) else str(value)


def _to_json_list(column: pd.Series) -> list[Any]:
    dtype = column.dtype
    is_native = isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8
    is_serializable = (is_native or isinstance(dtype, pd.StringDtype)) and not column.hasnans
    return column.tolist() if is_serializable else to_json_value(column.tolist())


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows as JSON-serializable dicts."""
    columns = [_to_json_list(column) for _, column in table.items()]
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def encode_metadata(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the saved form of metadata: a JSON object for each column."""
    return [_encode_column(name, column) for name, column in frame.items()]


def _encode_column(name: str, column: pd.Series) -> dict[str, Any]:
    saved_column = {"name": name, "type": str(column.dtype), "values": _to_json_list(column)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        saved_column["categories"] = to_json_value(column.cat.categories.tolist())
        saved_column["ordered"] = column.cat.ordered
    return saved_column


def decode_metadata(saved_columns: list[dict[str, Any]], row_count: int) -> pd.DataFrame:
    """Invert `encode_metadata`."""
    columns = {column["name"]: restore_column(column) for column in saved_columns}
    return pd.DataFrame(columns, index=range(row_count))
