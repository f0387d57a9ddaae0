"""Writing tables as JSON, CSV or aligned text. Each writer joins batches with the same columns."""

import csv
import json
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import takewhile
from types import SimpleNamespace
from typing import TYPE_CHECKING, TextIO

from ctm_plugin.cli.escaping import escape_control_characters, is_formula
from ctm_plugin.utils import emit_warning

if TYPE_CHECKING:
    import pandas as pd

_LIST_SEPARATOR = "; "
_COLUMN_SEPARATOR = "  "
_MIN_LAST_COLUMN_WIDTH = 24
_MIN_KERNEL_COLUMN_COUNT = 5


def write_json(tables: Iterable["pd.DataFrame"], file: TextIO) -> None:
    """Write one array, with an object for each row."""
    from ctm_plugin.data import to_records

    is_empty = True
    for table in tables:
        if len(table):
            objects = json.dumps(to_records(table))[1:-1]
            file.write(("[" if is_empty else ",\n") + objects)
            is_empty = False
    file.write("[]\n" if is_empty else "]\n")


def write_csv(tables: Iterable["pd.DataFrame"], file: TextIO) -> None:
    """Write CSV with a header row, and prefix text that resembles a formula with an apostrophe."""
    formula_count = 0
    is_terminal = file.isatty()

    def escape_value(value: object) -> object:
        nonlocal formula_count
        if isinstance(value, list):
            value = _LIST_SEPARATOR.join(map(str, value))
        if not isinstance(value, str):
            return value
        if is_formula(value):
            formula_count += 1
            value = "'" + value
        return escape_control_characters(value) if is_terminal else value

    for batch_index, table in enumerate(tables):
        if batch_index == 0:
            csv.writer(file, lineterminator="\n").writerow(map(escape_value, table.columns))
        text_columns = {
            name: column.map(escape_value)
            for name, column in table.items()
            if column.dtype.kind == "O"
        }
        _write_csv_rows(table.assign(**text_columns), file)
    if formula_count:
        emit_warning(
            f"{formula_count:,} text values begin like spreadsheet formulas, so each is prefixed "
            "with an apostrophe. Use --format json for the exact values."
        )


def _write_csv_rows(table: "pd.DataFrame", file: TextIO) -> None:
    """Write rows, using a kernel for trailing float32 columns such as topic proportions."""
    float_count = len(list(takewhile(lambda dtype: dtype == "float32", table.dtypes[::-1])))
    leading_count = table.shape[1] - float_count
    if float_count < _MIN_KERNEL_COLUMN_COUNT or leading_count < 2 or table.isna().any(axis=None):
        table.to_csv(file, index=False, header=False, lineterminator="\n")
        return
    from ctm_plugin.numerics import format_csv_rows

    # The writer calls `write` once per row. Its default terminator makes it quote both CR and LF.
    leading_rows: list[str] = []
    leading_writer = csv.writer(SimpleNamespace(write=leading_rows.append))
    leading_writer.writerows(table.iloc[:, :leading_count].itertuples(index=False))
    float_rows = format_csv_rows(table.iloc[:, leading_count:].to_numpy())
    for leading_row, float_row in zip(leading_rows, float_rows, strict=True):
        file.write(leading_row.removesuffix("\r\n") + "," + float_row + "\n")


def write_aligned_text(tables: Iterable["pd.DataFrame"], file: TextIO) -> None:
    """Write padded columns. On a terminal, the last column is truncated to fit."""
    line_width = shutil.get_terminal_size().columns if file.isatty() else sys.maxsize
    encoding = file.encoding or "utf-8"
    for batch_index, table in enumerate(tables):
        header, *lines = _format_lines(table, line_width)
        for line in lines if batch_index else [header, *lines]:
            print(line.encode(encoding, "replace").decode(encoding), file=file)


def _format_lines(table: "pd.DataFrame", line_width: int) -> Iterator[str]:
    """Yield the header line, then one line per row."""
    columns = [_format_column(name, column) for name, column in table.items()]
    leading_width = sum(_measure_width(column[0] + _COLUMN_SEPARATOR) for column in columns[:-1])
    last_width = max(line_width - leading_width, _MIN_LAST_COLUMN_WIDTH)
    for *leading_fields, last_field in zip(*columns, strict=True):
        if len(last_field.rstrip()) > last_width:
            last_field = last_field[: last_width - 1] + "…"
        yield _COLUMN_SEPARATOR.join([*leading_fields, last_field]).rstrip()


def _format_column(name: object, column: "pd.Series") -> list[str]:
    """Return the name and the values, padded to one width. Numbers are aligned to the right."""
    values = column.astype(object).where(column.notna(), None)
    fields = [escape_control_characters(str(name)), *map(_format_value, values)]
    field_widths = [_measure_width(field) for field in fields]
    column_width = max(field_widths)
    paddings = [" " * (column_width - width) for width in field_widths]
    is_numeric = column.dtype.kind in "iuf"
    return [
        padding + field if is_numeric else field + padding
        for field, padding in zip(fields, paddings, strict=True)
    ]


def _format_value(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return _LIST_SEPARATOR.join(map(_format_value, value))
    if isinstance(value, float):
        return f"{value:.4f}"
    return escape_control_characters(str(value))


def _measure_width(text: str) -> int:
    """Return the terminal columns of `text`: none for a combining mark, two for a CJK character."""
    if text.isascii():
        return len(text)
    spacing_count = sum(unicodedata.category(character) != "Mn" for character in text)
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return spacing_count + wide_count
