"""The first stage of ingestion: from files, DataFrames or strings to validated `Documents`.

`tokenized` then tokenizes them, and `corpus.build_corpus` selects a vocabulary and counts it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ctm_plugin.data.document_ids import ImplicitIds, build_document_index
from ctm_plugin.data.id_columns import (
    ROW_NUMBER,
    find_possible_id_column,
    format_id_remedy,
    infer_id_column,
    is_row_number,
    is_unnamed_index,
)
from ctm_plugin.data.metadata import (
    MetadataLike,
    check_metadata,
    concatenate_metadata,
    extract_metadata,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import (
    Column,
    EmptyFileError,
    Table,
    concatenate_tables,
    move_index_to_columns,
    read_batches,
)
from ctm_plugin.text import Texts, check_texts
from ctm_plugin.utils import (
    Id,
    IdIndex,
    PathLike,
    as_list,
    emit_warning,
    format_value,
    is_missing,
    normalize_column_name,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc


@dataclass(frozen=True)
class Documents:
    """Texts with their ids and metadata, before tokenizing.

    text_columns: the table columns that the texts came from.
    id_column: the column that the ids came from, `ROW_NUMBER`, or None if none is selected.
    index_columns: the metadata columns that came from a pandas index.
    """

    texts: Sequence[str]
    index: IdIndex
    metadata: pd.DataFrame
    text_columns: list[str] = field(default_factory=list)
    id_column: str | None = None
    index_columns: Sequence[str] = ()


def build_documents(
    texts: Iterable["str | Doc"],
    ids: Iterable[Id] | None = None,
    metadata: MetadataLike | None = None,
) -> Documents:
    """Validate texts, ids and metadata, which correspond by position."""
    text_list = check_texts(texts)
    index = build_document_index(ids, len(text_list))
    frame = check_metadata(metadata, len(text_list))
    return Documents(text_list, ImplicitIds(index, None, frame) if ids is None else index, frame)


def read_documents(
    paths: Sequence[PathLike], text: str | Sequence[str], id: str | None, encoding: str | None
) -> Documents:
    """Read the `text` columns and the `id` column of files. Other columns become metadata."""
    required_columns = as_list(text)
    if id and not is_row_number(id):
        required_columns.append(id)

    def read_file(path: PathLike) -> Documents:
        return convert_tables(read_batches(path, required_columns, encoding), text, id)

    return infer_ids(concatenate_files(paths, read_file))


def convert_frame(frame: pd.DataFrame, text: str | Sequence[str], id: str | None) -> Documents:
    """Convert a DataFrame as `read_documents` converts a file. Its index may supply the ids."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"frame must be a pandas DataFrame; got {format_value(frame)}.")
    # Filtering a DataFrame leaves such an index. It is only checked against reads and links.
    is_residual_index = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    frame, index_columns = move_index_to_columns(frame)
    table = replace(Table.from_frame(frame), index_columns=index_columns)
    documents = convert_tables([table], text, id)

    # Selecting the columns from the frame itself preserves their dtypes.
    metadata = check_metadata(frame, len(frame))[list(documents.metadata)]
    if documents.id_column is not None:
        metadata = metadata.drop(columns=index_columns, errors="ignore")
    ignored_columns = index_columns if is_residual_index else []
    return infer_ids(replace(documents, metadata=metadata), ignored_columns)


def convert_tables(tables: Iterable[Table], text: str | Sequence[str], id: str | None) -> Documents:
    """Convert one file's batches. Without `id` or a column "id", the ids are row numbers."""
    texts, text_columns, table = _extract_texts(tables, text, id)
    id_column = _select_id_column(table, id)
    if not len(texts):
        raise EmptyFileError(f"{table.source} has a header but no documents.")

    excluded_columns = []
    if id_column is None or is_row_number(id):
        index = build_document_index(None, len(texts))
    else:
        index = IdIndex.from_unique_values(table[id_column], "document", table.describe_row)
        excluded_columns.append(id_column)
    if id_column is not None:
        excluded_columns += filter(is_unnamed_index, table.index_columns)
    metadata = extract_metadata(table, excluded_columns, len(texts))
    return Documents(texts, index, metadata, text_columns, id_column, table.index_columns)


def _select_id_column(table: Table, id: str | None) -> str | None:
    if is_row_number(id):
        return ROW_NUMBER
    return table.require_column(id) if id else table.find_column("id")


def _extract_texts(
    tables: Iterable[Table], text: str | Sequence[str], id: str | None
) -> tuple[Texts, list[str], Table]:
    """Return the texts, the names of their columns, and a table of the remaining columns.

    Each batch's text is encoded as UTF-8 before the next is read, which bounds memory use.
    """
    requested_columns = [str(name) for name in as_list(text)]
    if not requested_columns:
        raise InputError(f"text must name at least one column; got {format_value(text)}.")
    # A title may be part of the text, but result tables also display it.
    retained_keys = ("title", normalize_column_name(id or "id"))
    text_columns: list[str] = []
    remaining_tables: list[Table] = []

    def iter_texts() -> Iterator[str]:
        for table in tables:
            text_columns[:] = map(table.require_column, requested_columns)
            remaining_columns = {
                name: _deduplicate_strings(values)
                for name, values in table.columns.items()
                if name not in text_columns or normalize_column_name(name) in retained_keys
            }
            remaining_tables.append(replace(table, columns=remaining_columns))
            columns = [map(_format_text, table[name]) for name in text_columns]
            for fields in zip(*columns, strict=True):
                yield "\n\n".join(filter(None, fields))

    texts = Texts.from_strings(iter_texts())
    return texts, text_columns, concatenate_tables(remaining_tables)


def _format_text(value: object) -> str:
    """Return a text column's value as a string. The elements of a list or dict become lines."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict):
        value = value.values()
    if pd.api.types.is_list_like(value):
        return "\n".join(map(_format_text, as_list(value)))
    return "" if is_missing(value) else str(value)


def _deduplicate_strings(values: Column) -> Column:
    """Share one object among equal strings, since a large column often has few distinct values."""
    interned: dict[str, str] = {}
    return [interned.setdefault(value, value) if type(value) is str else value for value in values]


def concatenate_files(
    paths: Sequence[PathLike], read_file: Callable[[PathLike], Documents]
) -> Documents:
    """Call `read_file` on one path at a time, and concatenate the results."""
    if len(paths) == 1:
        return read_file(paths[0])
    nonempty_paths: list[PathLike] = []
    parts: list[Documents] = []  # Without their texts, which go straight into one buffer.

    def iter_file_texts() -> Iterator[Texts]:
        for path in paths:
            with skip_empty_file():
                part = read_file(path)
                nonempty_paths.append(path)
                parts.append(replace(part, texts=[]))
                yield Texts.from_strings(part.texts)

    texts = Texts.concatenate_parts(iter_file_texts())
    index = _concatenate_indexes([part.index for part in parts], nonempty_paths)
    metadata = concatenate_metadata([part.metadata for part in parts])
    return replace(parts[0], texts=texts, index=index, metadata=metadata)


@contextmanager
def skip_empty_file() -> Iterator[None]:
    """Turn an `EmptyFileError` into a warning, since a partitioned export often has empty parts."""
    try:
        yield
    except EmptyFileError as error:
        emit_warning(f"{error} It is skipped.")


def _concatenate_indexes(indexes: list[IdIndex], paths: list[PathLike]) -> IdIndex:
    """Return the ids of several files. Raise unless they are unique, or all are row numbers."""
    ids = [value for index in indexes for value in index.values]
    has_ids = [index.is_explicit for index in indexes]
    if not any(has_ids):
        return build_document_index(None, len(ids))
    if not all(has_ids):
        raise InputError(
            f"{paths[has_ids.index(True)]} has ids and {paths[has_ids.index(False)]} has none. "
            "Add the id column to every file."
        )
    first_rows = np.cumsum([0, *map(len, indexes)])

    def describe_row(row: int) -> str:
        file_index = int(np.searchsorted(first_rows, row, side="right")) - 1
        return f"{paths[file_index]}, document {row - first_rows[file_index] + 1}"

    return IdIndex.from_unique_values(ids, "document", describe_row)


def infer_ids(documents: Documents, ignored_columns: Sequence[str] = ()) -> Documents:
    """Replace default row numbers with the values of an evident id column, if there is one."""
    if documents.index.is_explicit or documents.id_column is not None:
        return documents
    candidates = documents.metadata.drop(columns=list(ignored_columns))
    column = infer_id_column(candidates, documents.index_columns)
    _warn_about_id_source(documents, column)
    return assign_implicit_ids(documents, column)


def _warn_about_id_source(documents: Documents, column: str | None) -> None:
    if column is not None:
        origin = "index" if column in documents.index_columns else "column"
        emit_warning(
            f"Document ids come from the {origin} {format_value(column)}, as no column is called "
            f"'id'. To choose explicitly, pass {format_id_remedy(column)}."
        )
    elif possible_column := find_possible_id_column(documents.metadata):
        emit_warning(
            f"Document ids are row numbers, although the column {format_value(possible_column)} "
            f"may hold ids. Pass {format_id_remedy(possible_column)}."
        )


def assign_implicit_ids(documents: Documents, column: str | None) -> Documents:
    """Take the ids from `column`, which stays in the metadata; if None, keep the row numbers."""
    index = documents.index
    if column is not None:
        index = IdIndex.from_unique_values(documents.metadata[column], "document")
    implicit_ids = ImplicitIds(index, column, documents.metadata)
    return replace(documents, index=implicit_ids, id_column=column)
