"""Choosing the reader for a file's format, and converting other tabular input to a `Table`."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.delimited import read_delimited
from ctm_plugin.io.directory import read_directory
from ctm_plugin.io.docbin import read_docbin_texts
from ctm_plugin.io.excel import read_workbook
from ctm_plugin.io.files import STANDARD_INPUT, get_file_type, iter_lines
from ctm_plugin.io.frame_index import move_index_to_columns
from ctm_plugin.io.headers import HEADER_SEARCH_ROWS
from ctm_plugin.io.json import read_json
from ctm_plugin.io.parquet import read_parquet
from ctm_plugin.io.plain_text import read_plain_text
from ctm_plugin.io.privacy import redact_log_columns
from ctm_plugin.io.table import Table, concatenate_tables
from ctm_plugin.utils import PathLike

type TableLike = PathLike | pd.DataFrame | Table | Iterable[Sequence[object]]

# A file that must have one of these columns is a log of personal identifiers.
_LOG_COLUMNS = frozenset({"user", "source"})
_JSON_START = re.compile(r'(\[\s*)?\{\s*"')
_TEXT_FIELD = re.compile(r'(^|[,;\t|])[ "]*text[ "]*([,;\t|]|$)', re.IGNORECASE)
_MAX_TEXT_HEADER_LENGTH = 500


def read_table(
    path: PathLike, required_columns: Sequence[str], encoding: str | None = None
) -> Table:
    """Read an entire file, which must have `required_columns`."""
    is_log = not _LOG_COLUMNS.isdisjoint(required_columns)
    with redact_log_columns() if is_log else nullcontext():
        return concatenate_tables(read_batches(path, required_columns, encoding))


def read_batches(
    path: PathLike, required_columns: Sequence[str], encoding: str | None
) -> Iterator[Table]:
    """Yield a file in one or more batches. A workbook, DocBin or JSON array is a single batch."""
    row_count = 0
    for batch in _open_reader(path, required_columns, encoding):
        for name in required_columns:
            batch.require_column(name)
        batch.first_row = row_count
        row_count += len(batch)
        yield batch


def _open_reader(
    path: PathLike, required_columns: Sequence[str], encoding: str | None
) -> Iterable[Table]:
    if Path(path).is_dir():
        return read_directory(Path(path), encoding)
    source = "Standard input" if str(path) == STANDARD_INPUT else str(path)
    match get_file_type(path):
        case ".parquet" | ".pq":
            return read_parquet(path, source)
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            return [read_workbook(path, required_columns, source)]
        case ".spacy":
            return [read_docbin_texts(path, source)]
        case ".jsonl" | ".ndjson" | ".json":
            return read_json(iter_lines(path, encoding), source)
        case "" | ".txt" | ".text":
            return _read_by_content(iter_lines(path, encoding), required_columns, source)
        case _:
            return read_delimited(iter_lines(path, encoding), required_columns, source)


def _read_by_content(
    lines: Iterator[str], required_columns: Sequence[str], source: str
) -> Iterator[Table]:
    """Read JSON, delimited text or plain text, whichever the first lines indicate."""
    first_lines = list(islice(lines, HEADER_SEARCH_ROWS))
    all_lines = chain(first_lines, lines)
    if _JSON_START.match("".join(first_lines).lstrip()):
        return read_json(all_lines, source)
    nonblank_lines = [line for line in first_lines if line.strip()]
    has_header = any(map(_is_text_header, nonblank_lines[:3]))
    if list(required_columns) == ["text"] and not has_header:
        return read_plain_text(all_lines, source)
    return read_delimited(all_lines, required_columns, source)


def _is_text_header(line: str) -> bool:
    """Return whether `line` has a field "text", and is not a sentence that contains that word."""
    is_sentence = len(line) >= _MAX_TEXT_HEADER_LENGTH or line.strip().endswith(".")
    return not is_sentence and _TEXT_FIELD.search(line.strip()) is not None


def as_table(
    rows: TableLike, noun: str, column_names: list[str], encoding: str | None = None
) -> Table:
    """Convert a path, a DataFrame or tuples. The first two of `column_names` are required.

    noun: what the rows are, such as "reads", for error messages.
    """
    required_columns = column_names[:2]
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, str | os.PathLike):
        return read_table(rows, required_columns, encoding)
    if not isinstance(rows, pd.DataFrame):
        return _convert_tuples(rows, noun, column_names)
    frame, _ = move_index_to_columns(rows)
    table = Table.from_frame(frame, f"The table of {noun}")
    with redact_log_columns():
        for name in required_columns:
            table.require_column(name)
    return table


def _convert_tuples(
    tuples: Iterable[Sequence[object]], noun: str, column_names: list[str]
) -> Table:
    """Return pairs, or triples, as a table."""
    try:
        rows = tuples.tolist() if isinstance(tuples, np.ndarray) else list(tuples)
        row_lengths = {0 if isinstance(row, str | dict) else len(row) for row in rows} or {2}
    except TypeError:
        row_lengths = set()
    if row_lengths not in ({2}, {3}):
        # The rows contain user ids, so the message reports only their lengths.
        detail = f" with rows of length {sorted(row_lengths)}" if any(row_lengths) else ""
        raise InputError(
            f"The {noun} must be a path, a DataFrame, ({', '.join(column_names[:2])}) pairs or a "
            f"sparse matrix, not a value of type {type(tuples).__name__}{detail}."
        )
    names = column_names[: row_lengths.pop()]
    columns = {name: [row[position] for row in rows] for position, name in enumerate(names)}
    return Table(f"The list of {noun}", columns)
