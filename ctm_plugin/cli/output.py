"""The options that select where and in what format a command writes its result."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.output_files import open_output_file
from ctm_plugin.cli.writers import write_aligned_text, write_csv, write_json
from ctm_plugin.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

_HTML_SUFFIXES = (".html", ".htm")
_BINARY_SUFFIXES = (".gz", ".bz2", ".xz", ".zip", ".xlsx", ".xls", ".parquet")
_AMBIGUOUS_SUFFIXES = (".jsonl", ".tsv")  # text formats that no writer produces
_MAIN_TOPIC_COLUMN_COUNT = 4


class Format(StrEnum):
    """The values of --format."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


_WRITE_FUNCTIONS = {
    Format.TABLE: write_aligned_text,
    Format.CSV: write_csv,
    Format.JSON: write_json,
}
_FORMATS_BY_SUFFIX = {".csv": Format.CSV, ".json": Format.JSON}


@dataclass
class Output:
    """The destination and format of a result table."""

    requested_format: Annotated[
        Format | None,
        Option("--format", help="The output format.  [default: from --output's suffix, or table]"),
    ] = None
    output_path: Annotated[
        Path | None, Option("--output", help="Write to this file instead of standard output.")
    ] = None

    def __post_init__(self) -> None:
        if self._suffix in _HTML_SUFFIXES:
            raise InputError(
                f"--output writes a table, not HTML; got {self.output_path}. Use the suffix .csv, "
                "or --plot for a figure."
            )
        is_ambiguous = self._suffix in _AMBIGUOUS_SUFFIXES and self.requested_format is None
        if is_ambiguous or self._suffix in _BINARY_SUFFIXES:
            raise InputError(
                f"--output cannot write {self._suffix} files. Use the suffix .csv, .json or .txt."
            )

    @property
    def _suffix(self) -> str:
        return self.output_path.suffix.lower() if self.output_path else ""

    @property
    def format(self) -> Format:
        """The requested format, or else the one that the file's suffix implies."""
        return self.requested_format or _FORMATS_BY_SUFFIX.get(self._suffix, Format.TABLE)

    def write_table(self, table: "pd.DataFrame") -> None:
        """Write one table."""
        self.write_batches([table])

    def write_batches(self, tables: Iterable["pd.DataFrame"]) -> None:
        """Write tables with the same columns as one, with only one in memory at a time."""
        with self._open_file() as file:
            _WRITE_FUNCTIONS[self.format](tables, file)

    def write_sections(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        """Write each table as aligned text, under its key as a heading."""
        with self._open_file() as file:
            for index, (heading, table) in enumerate(tables.items()):
                print(f"\n{heading}" if index else heading, file=file)
                write_aligned_text([table], file)

    def _open_file(self) -> AbstractContextManager[TextIO]:
        return open_output_file(self.output_path) if self.output_path else nullcontext(sys.stdout)

    def write_annotations(self, tables: Iterable["pd.DataFrame"]) -> None:
        """Write annotation tables. Aligned text omits the column for each topic."""
        if self.format == Format.TABLE:
            tables = (table.iloc[:, :_MAIN_TOPIC_COLUMN_COUNT] for table in tables)
        self.write_batches(tables)


@dataclass
class Plot:
    """The destination of a figure. Build one only if `is_requested`, as plotly is optional."""

    plot_path: Annotated[
        Path | None, Option("--plot", help="Also write a figure to this .html file.")
    ] = None

    def __post_init__(self) -> None:
        if self.plot_path is None:
            return
        if self.plot_path.suffix.lower() not in _HTML_SUFFIXES:
            raise InputError(f"--plot must have the suffix .html; got {self.plot_path}.")
        import_module("ctm_plugin.plots")  # reports a missing extra before a long fit

    @property
    def is_requested(self) -> bool:
        """Whether --plot was passed."""
        return self.plot_path is not None

    def write_figure(self, figure: "Figure") -> None:
        """Write `figure` as a self-contained HTML page."""
        assert self.plot_path is not None
        with open_output_file(self.plot_path) as file:
            file.write(ctm.plots.to_html(figure))
