"""Reading CSV, TSV and other delimited text.

The dialect is not sniffed. The header is the first line that has the required columns under one
of the common delimiters, and that delimiter applies to the file.
"""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import MAX_LINE_LENGTH
from ctm_plugin.io.headers import HEADER_SEARCH_ROWS, Header, find_header, label_columns
from ctm_plugin.io.table import Table
from ctm_plugin.utils import format_value, iter_batches

_DELIMITERS = ",;\t|"
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's convention
_MAX_HEADER_LENGTH = 100_000


def read_delimited(
    lines: Iterator[str], required_columns: Sequence[str], source: str
) -> Iterator[Table]:
    """Yield the rows below the header in batches. Every value is a string."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    first_lines = list(islice(lines, HEADER_SEARCH_ROWS))
    header = find_header(_list_header_candidates(first_lines), required_columns, source)
    column_count = len(header.names)
    rows = _iter_rows(chain(first_lines[header.row + 1 :], lines), header, source)
    for batch in iter_batches(rows, lambda numbered_row: sum(map(len, numbered_row[1]))):
        values = list(chain.from_iterable([fields for _, fields in batch]))
        columns = [values[position::column_count] for position in range(column_count)]
        line_numbers = array("q", [line_number for line_number, _ in batch])
        columns_by_name = label_columns(header.names, columns, source)
        yield Table(source, columns_by_name, line_numbers, is_typed=False)


def _list_header_candidates(lines: list[str]) -> list[Header]:
    """Split each line by each possible delimiter."""
    declaration = _DELIMITER_DECLARATION.fullmatch(lines[0]) if lines else None
    delimiters = declaration[1] if declaration else _DELIMITERS
    first_row = 1 if declaration else 0
    return [
        Header(row, _split_line(lines[row][:_MAX_HEADER_LENGTH], delimiter), delimiter)
        for row in range(first_row, len(lines))
        for delimiter in delimiters
    ]


def _split_line(line: str, delimiter: str) -> list[str]:
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def _iter_rows(
    lines: Iterator[str], header: Header, source: str
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield the line number and fields of each non-blank row. `lines` starts below the header."""
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    column_count = len(header.names)
    first_line_number = header.row + 2
    line_number = first_line_number
    try:
        for fields in reader:
            if any(map(str.strip, fields)):
                if len(fields) != column_count:
                    fields = _resize_row(fields, header, f"{source}, line {line_number}")
                # Batches of lists, unlike tuples of strings, trigger full garbage collections.
                yield line_number, tuple(fields)
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line_number}: a quoted field is not terminated correctly ({error}). "
            'Quote the entire field, and write each quotation mark inside it as "".'
        ) from error


def _resize_row(fields: list[str], header: Header, location: str) -> list[str]:
    """Pad or truncate a row to the header's length. Raise unless the difference is empty fields."""
    column_count = len(header.names)
    if column_count == 1:  # In a file of one column, the delimiter is part of the text.
        return [f"{header.delimiter} ".join(fields)]
    has_extra_values = any(map(str.strip, fields[column_count:]))
    lacks_named_columns = any(header.names[len(fields) :])
    if has_extra_values or lacks_named_columns:
        raise InputError(
            f"{location}: {len(fields)} fields, but the header has {column_count}. Write one field "
            f"per column, and quote any text that contains {format_value(header.delimiter)}."
        )
    return (fields + [""] * column_count)[:column_count]
