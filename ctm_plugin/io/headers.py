"""Finding the header row of a delimited file or a worksheet, which may have a title above it."""

from collections.abc import Sequence
from typing import NamedTuple

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.log_columns import count_id_roles
from ctm_plugin.io.table import Column, EmptyFileError, MissingColumnError
from ctm_plugin.utils import format_value, normalize_column_name

HEADER_SEARCH_ROWS = 50


class Header(NamedTuple):
    """A row's index, its fields, and in a delimited file the delimiter that produced them."""

    row: int
    names: list[str]
    delimiter: str = ""


def find_header(
    candidates: Sequence[Header], required_columns: Sequence[str], source: str
) -> Header:
    """Return the first candidate that has all of `required_columns`."""
    if not any(any(candidate.names) for candidate in candidates):
        raise EmptyFileError(f"{source} is empty.")
    required_keys = {normalize_column_name(name) for name in required_columns}
    header = max(candidates, key=lambda candidate: _score_header(candidate, required_keys))
    keys = {normalize_column_name(name) for name in header.names}
    for name in required_columns:
        if normalize_column_name(name) not in keys:
            raise MissingColumnError(source, name, list(filter(None, header.names)))
    return header


def _score_header(candidate: Header, required_keys: set[str]) -> tuple[int, bool, int, int]:
    """Return a sort key under which the most plausible header is the largest."""
    keys = {normalize_column_name(name) for name in candidate.names} - {""}
    # Only a log is read with no required column, because its ids have many conventional names.
    match_count = len(required_keys & keys) if required_keys else count_id_roles(candidate.names)
    # A title that equals a column's name ranks below a row of several fields.
    is_multicolumn_match = match_count > 0 and len(keys) > 1
    row = candidate.row if keys else HEADER_SEARCH_ROWS
    return match_count, is_multicolumn_match, -row, len(keys)


def label_columns(
    names: Sequence[str], columns: Sequence[Column], source: str
) -> dict[str, Column]:
    """Return `columns` by name, without those that have neither a name nor a value."""
    columns_by_name: dict[str, Column] = {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if name in columns_by_name:
            raise InputError(f"{source} has two columns named {format_value(name)}. Rename one.")
        if name or any(column):
            columns_by_name[name or f"column {position}"] = column
    return columns_by_name
