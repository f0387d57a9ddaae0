"""Reading JSON and JSON Lines."""

import json
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.table import Column, EmptyFileError, Table
from ctm_plugin.utils import iter_batches, normalize_column_name

_MAX_DEPTH = 50
_CONTAINER_TYPES = frozenset({dict, list})


def read_json(lines: Iterator[str], source: str) -> Iterator[Table]:
    """Read one object per line, an array of objects, or an object that wraps such an array."""
    numbered_lines = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    first_lines = list(islice(numbered_lines, 2))
    if not first_lines:
        raise EmptyFileError(f"{source} is empty.")
    if len(first_lines) == 2 and all(line.lstrip().startswith("{") for _, line in first_lines):
        yield from _read_json_lines(chain(first_lines, numbered_lines), source)
        return
    text = "".join(chain((line for _, line in first_lines), lines))
    first_line_number = first_lines[0][0]
    records = _iter_records(_decode_json(text, source, first_line_number))
    table = _build_table(enumerate(records, 1), source, "row", {})
    yield replace(table, line_numbers=None)


def _read_json_lines(numbered_lines: Iterable[tuple[int, str]], source: str) -> Iterator[Table]:
    column_spellings: dict[str, str] = {}
    for batch in iter_batches(numbered_lines, lambda numbered_line: len(numbered_line[1])):
        records = ((number, _decode_json(line, source, number)) for number, line in batch)
        yield _build_table(records, source, "line", column_spellings)


def _decode_json(text: str, source: str, first_line_number: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line_number = first_line_number + text.rstrip()[: error.pos].count("\n")
        raise InputError(
            f"{source}, line {line_number}: not valid JSON ({error.msg}). "
            "Write one object per line, or one array."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source}, line {first_line_number}: nested too deeply, or a number is too long."
        ) from error


def _iter_records(root: Any) -> Iterator[Any]:
    """Yield the records of a JSON document. A string becomes a record with the field "text"."""
    if isinstance(root, dict) and "text" not in root:
        record_arrays = [
            value
            for value in root.values()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(record_arrays) == 1:
            root = record_arrays[0]
    for record in root if isinstance(root, list) else [root]:
        yield {"text": record} if isinstance(record, str) else record


def _is_too_deep(record: dict[str, Any]) -> bool:
    containers: list[Any] = [record]
    for _ in range(_MAX_DEPTH):
        containers = [
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not containers:
            return False
    return True


def _build_table(
    numbered_records: Iterable[tuple[int, Any]],
    source: str,
    unit: str,
    column_spellings: dict[str, str],
) -> Table:
    """Transpose records into columns, with None for absent fields.

    unit: what the records' numbers count, "line" or "row".
    column_spellings: each column's first spelling, by normalized name. It is updated in place.
    """
    columns: dict[str, Column] = {name: [] for name in column_spellings.values()}
    record_numbers = array("q")
    for number, record in numbered_records:
        if not isinstance(record, dict):
            raise InputError(
                f"{source}, {unit} {number}: expected an object, not a value of type "
                f"{type(record).__name__}. Write each row as an object with named fields."
            )
        is_flat = _CONTAINER_TYPES.isdisjoint(map(type, record.values()))
        if not is_flat and _is_too_deep(record):
            raise InputError(
                f"{source}, {unit} {number}: nested past the limit of {_MAX_DEPTH} levels."
            )
        row = len(record_numbers)
        for name, value in record.items():
            if name not in columns:
                # "Text" in one record is "text" in another, unless a record has both.
                first_spelling = column_spellings.setdefault(normalize_column_name(name), name)
                name = name if first_spelling in record else first_spelling
            column = columns.setdefault(name, [])
            if len(column) != row:
                _resize_column(column, row)
            column.append(value)
        record_numbers.append(number)
    if not record_numbers:
        raise EmptyFileError(f"{source} is empty.")
    for column in columns.values():
        _resize_column(column, len(record_numbers))
    return Table(source, columns, record_numbers)


def _resize_column(column: Column, row_count: int) -> None:
    """Truncate `column` in place, or pad it with None."""
    del column[row_count:]
    column += [None] * (row_count - len(column))
