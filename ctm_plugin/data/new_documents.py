"""Reading documents for a fitted model, by default from the columns of its training file."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import pandas as pd

from ctm_plugin.data.documents import (
    Documents,
    assign_implicit_ids,
    concatenate_files,
    convert_frame,
    convert_tables,
    infer_ids,
)
from ctm_plugin.data.id_columns import (
    ROW_NUMBER,
    format_id_remedy,
    get_id_texts,
    infer_id_column,
    is_row_number,
    is_unique,
    is_unnamed_index,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import MissingColumnError, Table, read_batches
from ctm_plugin.text import TokenizerConfig
from ctm_plugin.utils import PathLike, as_list, format_value, normalize_column_name


class _OpenFile(NamedTuple):
    """A file's batches, with the columns selected for its text and ids."""

    tables: Iterator[Table]
    text_columns: list[str]
    id_column: str | None


def read_new_documents(
    paths: Sequence[PathLike],
    rule: TokenizerConfig,
    text: Sequence[str] | None,
    id: str | None,
    encoding: str | None,
) -> Documents:
    """Read files. `text` and `id` default to the columns in `rule`, or else to "text" and "id"."""

    def read_file(path: PathLike) -> Documents:
        file = _open_file(path, rule, text, id, encoding)
        return convert_tables(file.tables, file.text_columns, file.id_column)

    return infer_ids(concatenate_files(paths, read_file))


def iter_new_document_batches(
    path: PathLike,
    rule: TokenizerConfig,
    text: Sequence[str] | None,
    id: str | None,
    encoding: str | None,
) -> Iterator[Documents]:
    """Yield one file's documents in batches. Row numbers that serve as ids restart in each."""
    file = _open_file(path, rule, text, id, encoding)
    inferred_column = None
    for table in file.tables:
        batch = convert_tables([table], file.text_columns, file.id_column)
        if batch.id_column is None and table.first_row == 0:
            batch = infer_ids(batch)
            inferred_column = batch.id_column
        elif batch.id_column is None:
            _check_inferred_column(inferred_column, batch.metadata, table)
            batch = assign_implicit_ids(batch, inferred_column)
        yield batch


def convert_new_frame(frame: pd.DataFrame, rule: TokenizerConfig) -> Documents:
    """Convert a DataFrame, using the columns in `rule` if it has them, or else "text" and "id"."""
    keys = {normalize_column_name(name) for name in [*frame.columns, *frame.index.names]}
    has_text_columns = all(normalize_column_name(name) in keys for name in rule.text_columns)
    has_id_column = normalize_column_name(rule.id_column) in keys
    text_columns = rule.text_columns if rule.text_columns and has_text_columns else ["text"]
    id_column = rule.id_column if has_id_column or is_row_number(rule.id_column) else None
    return convert_frame(frame, text_columns, id_column)


def _open_file(
    path: PathLike,
    rule: TokenizerConfig,
    text: Sequence[str] | None,
    id: str | None,
    encoding: str | None,
) -> _OpenFile:
    """Start reading with the first choice of text columns that the file has."""
    choices = [as_list(text)] if text else [rule.text_columns or ["text"], ["text"]]
    errors = []
    for text_columns in choices:
        tables = read_batches(path, text_columns, encoding)
        try:
            first_table = next(tables)
        except MissingColumnError as error:
            errors.append(error)
            continue
        default_id_column = _find_training_id_column(first_table, rule)
        return _OpenFile(chain([first_table], tables), text_columns, id or default_id_column)
    raise errors[0]


def _find_training_id_column(table: Table, rule: TokenizerConfig) -> str | None:
    if is_row_number(rule.id_column):
        return ROW_NUMBER
    return table.find_column(rule.id_column or "id")


def _check_inferred_column(column: str | None, metadata: pd.DataFrame, table: Table) -> None:
    """Raise if a later batch contradicts the id `column` inferred from the file's first batch."""
    if column is None:
        unnamed_indexes = metadata[list(filter(is_unnamed_index, metadata))]
        if index_column := infer_id_column(unnamed_indexes, first_row=table.first_row):
            raise _make_id_column_error(index_column, "differs from the row numbers", table)
    elif column not in metadata or not is_unique(get_id_texts(metadata[column])):
        raise _make_id_column_error(column, "has missing or repeated values", table)


def _make_id_column_error(column: str, problem: str, table: Table) -> InputError:
    return InputError(
        f"{table.describe_row(0)}: the column {format_value(column)} may hold the ids, but "
        f"{problem} in the batch that starts here. Pass {format_id_remedy(column)}."
    )
