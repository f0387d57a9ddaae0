"""`Table`, the format-independent result of reading a file, and its errors."""

import re
from collections.abc import Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import format_value, is_missing, normalize_column_name

type Column = list[Any]
"""One column's values, of whatever types the file's format has."""

THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,200 is 1200 or 1.2, by locale.

_MAX_LISTED_COLUMNS = 30
_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class EmptyFileError(InputError):
    """A file has no rows."""


class MissingColumnError(InputError):
    """The table `source` lacks the required `column`. It has `columns`."""

    def __init__(self, source: str, column: str, columns: Sequence[str]) -> None:
        listing = ", ".join(map(format_value, columns[:_MAX_LISTED_COLUMNS])) or "none"
        super().__init__(
            f"{source} has no column {format_value(column)}. Its columns are: {listing}."
        )
        self.source = source
        self.column = column
        self.columns = columns

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, Sequence[str]]]:
        # Dask pickles a worker's error, and by default only the message would be passed.
        return type(self), (self.source, self.column, self.columns)


def split_column_name(name: str) -> list[str]:
    """Return the lowercase words of a name such as "paper_id", "paperId" or "Paper ID"."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+|#", normalize_column_name(spaced_name))


def find_column(source: str, name: str, columns: Sequence[str]) -> str | None:
    """Return the exact match of `name` in `columns`, or else its only case-insensitive match."""
    if name in columns:
        return name
    key = normalize_column_name(name)
    matches = [column for column in columns if normalize_column_name(column) == key]
    if len(matches) > 1:
        alternatives = " or ".join(map(format_value, matches))
        raise InputError(f"{source}: {format_value(name)} could mean {alternatives}. Rename one.")
    return matches[0] if matches else None


@dataclass
class Table:
    """Columns of Python values, with the location of each row. Lookup is case-insensitive.

    source: the file, or another description of the origin, for error messages.
    line_numbers: each row's line in the file, if the format has lines.
    is_typed: False if the format stores every value as a string.
    first_row: the offset of this batch in its file.
    index_columns: the columns that came from a pandas index.
    """

    source: str
    columns: dict[str, Column]
    line_numbers: MutableSequence[int] | None = None
    is_typed: bool = True
    first_row: int = 0
    index_columns: Sequence[str] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, source: str = "The table") -> Self:
        """Convert a DataFrame's columns, ignoring its index."""
        columns: dict[str, Column] = {}
        for label, column in frame.items():
            name = str(label)
            if name in columns:
                raise InputError(
                    f"{source} has two columns named {format_value(name)}. Rename one."
                )
            columns[name] = column.tolist()
        return cls(source, columns)

    def __len__(self) -> int:
        return len(self.line_numbers or next(iter(self.columns.values()), []))

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.require_column(name)]

    def find_column(self, name: str) -> str | None:
        """Return this table's spelling of a column's name, or None if there is no such column."""
        return find_column(self.source, name, list(self.columns))

    def require_column(self, name: str) -> str:
        """Return this table's spelling of a column's name. Raise if there is no such column."""
        column_name = self.find_column(name)
        if column_name is None:
            raise MissingColumnError(self.source, name, list(self.columns))
        return column_name

    def describe_row(self, row: int) -> str:
        """Return the location of a row, for an error message."""
        if self.line_numbers:
            return f"{self.source}, line {self.line_numbers[row]}"
        return f"{self.source}, row {self.first_row + row + 1}"

    def parse_numbers(self, name: str, *, allow_booleans: bool = False) -> np.ndarray:
        """Return a column as floats, with NaN for missing values. Decimal commas are accepted."""
        texts = ["" if is_missing(value) else str(value).strip() for value in self[name]]
        numbers = {"": np.nan}
        for text in dict.fromkeys(filter(None, texts)):
            try:
                number = float(text.replace(",", "."))
            except ValueError:
                number = _BOOLEANS.get(text.lower(), np.nan) if allow_booleans else np.nan
            if not np.isfinite(number) or THOUSANDS_OR_DECIMAL.fullmatch(text):
                raise InputError(
                    f"{self.describe_row(texts.index(text))}: the {name} {format_value(text)} is "
                    "not an unambiguous finite number. Write it like 4 or 4.5."
                )
            numbers[text] = number
        return np.array([numbers[text] for text in texts])


def concatenate_tables(batches: Iterable[Table]) -> Table:
    """Append one file's batches to the first, in place. Absent columns get missing values."""
    remaining_batches = iter(batches)
    table = next(remaining_batches)
    missing_value = None if table.is_typed else ""
    for batch in remaining_batches:
        row_count = len(table)
        for name in batch.columns:
            if name not in table.columns:
                table.columns[name] = [missing_value] * row_count
        for name, column in table.columns.items():
            column += batch.columns[name] if name in batch.columns else [missing_value] * len(batch)
        if table.line_numbers is not None and batch.line_numbers is not None:
            table.line_numbers.extend(batch.line_numbers)
    return table
