"""Reading Parquet files, including the index that pandas stores in them."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import open_binary
from ctm_plugin.io.frame_index import get_level_column_names
from ctm_plugin.io.table import Table
from ctm_plugin.utils import PathLike, require_extra

if TYPE_CHECKING:
    from pyarrow import Schema
    from pyarrow.parquet import ParquetFile

type _IndexLevel = str | range
"""The name of the field that stores a level, or the values of a RangeIndex, which has no field."""

_BATCH_ROWS = 2000


def read_parquet(path: PathLike, source: str) -> Iterator[Table]:
    """Yield a file's rows in batches. A pandas index becomes the last columns."""
    with require_extra("files", source):
        from pyarrow import ArrowException, parquet
    with open_binary(path) as file:
        try:
            yield from _iter_tables(parquet.ParquetFile(file), source)
        except (ArrowException, OSError) as error:
            raise InputError(
                f"{source} is truncated, or is not Parquet ({error}). Copy it again."
            ) from error


def _iter_tables(file: "ParquetFile", source: str) -> Iterator[Table]:
    schema = file.schema_arrow
    row_count = file.metadata.num_rows
    index_levels = _find_index_levels(schema, row_count)
    names = [name for name in schema.names if not name.startswith("__index_level")]
    if not row_count:
        yield Table(source, {name: [] for name in [*names, *index_levels]})
    start = 0
    for batch in file.iter_batches(_BATCH_ROWS):
        # pandas would convert long integer ids to floats if one were missing.
        fields = batch.to_pydict()
        stop = start + batch.num_rows
        columns = {name: fields[name] for name in names}
        for name, level in index_levels.items():
            columns[name] = list(level[start:stop]) if isinstance(level, range) else fields[level]
        yield Table(source, columns, index_columns=list(index_levels))
        start = stop


def _find_index_levels(schema: "Schema", row_count: int) -> dict[str, _IndexLevel]:
    """Return the levels of the pandas index, by the name of the column that each becomes."""
    level_names: list[Hashable] = []
    levels: list[_IndexLevel] = []
    try:
        descriptors = list((schema.pandas_metadata or {}).get("index_columns", []))
        for descriptor in descriptors:
            if isinstance(descriptor, str):
                if descriptor in schema.names:
                    is_unnamed = descriptor.startswith("__index_level_")
                    level_names.append(None if is_unnamed else descriptor)
                    levels.append(descriptor)
                continue
            values = range(descriptor["start"], descriptor["stop"], descriptor["step"])
            is_default = descriptor["name"] is None and values == range(row_count)
            # Filtering with Arrow leaves a stale range, which pandas also ignores.
            if len(values) == row_count and not is_default:
                level_names.append(descriptor["name"])
                levels.append(values)
    except (AttributeError, LookupError, TypeError, ValueError):
        return {}  # The columns are readable without another program's malformed metadata.
    data_columns = [name for name in schema.names if name not in descriptors]
    names = get_level_column_names(level_names, data_columns)
    return {name: level for name, level in zip(names, levels, strict=True) if name is not None}
