"""Grouping documents into contexts: the sets that share values of metadata columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ctm_plugin.data.binning import Bins, bin_times
from ctm_plugin.data.metadata import to_json_value
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import MissingColumnError, find_column, is_person_column, parse_times
from ctm_plugin.utils import (
    SparseMatrix,
    as_list,
    build_csr,
    count_row_nonzeros,
    format_value,
    is_missing,
    normalize_id,
    to_canonical_csr,
)

Columns = str | list[str]
"""A metadata column, or several to cross: "party+year" or ["party", "year"]."""

_METADATA_SOURCE = "The metadata"
_TIME_COLUMN_NAME = re.compile(r"(?i)(\b|_)(year|date|time|timestamp|day|created|published)(\b|_)")
_MAX_SAMPLED_ROWS = 5000
_MIN_PERIOD_COUNT = 4
_MAX_YEARLY_BINS = 100
_MULTIYEAR_BIN_WIDTH = 5


@dataclass(frozen=True)
class Contexts:
    """Sorted groups of documents. A document may be in several, or in none.

    values: one row per context, and one column per grouping column.
    members: (document_count, context_count), 1 where a document is in a context.
    positions: (context_count,), the start of each context's bin, if the first column is binned.
    """

    values: pd.DataFrame
    members: SparseMatrix
    positions: np.ndarray | None

    @property
    def keys(self) -> list[tuple[str, ...]]:
        """Each context's values, normalized for comparison."""
        return [tuple(map(normalize_id, row)) for row in self.values.itertuples(index=False)]


@dataclass(frozen=True)
class Grouping:
    """The options by which metadata values become contexts.

    bins: by column, how to bin its numbers or dates.
    separator: splits a string into several values. A list is always several values.
    only: by column, the value or values to keep.
    day_first: whether a date such as 01/02/2003 is in February.
    """

    bins: Mapping[str, Bins] = field(default_factory=dict)
    separator: str | None = None
    only: Mapping[str, object] = field(default_factory=dict)
    day_first: bool | None = None

    def build_contexts(self, metadata: pd.DataFrame, context: Columns) -> Contexts:
        """Return the contexts of a column, or of several crossed, as in "country+year"."""
        columns = resolve_columns(metadata, context)
        for name in [*self.bins, *self.only]:
            resolve_columns(metadata, name)  # Raises if the column does not exist.

        # One row per document and combination of values: row, value0, order0, value1 and so on.
        memberships = pd.DataFrame({"row": np.arange(len(metadata))})
        for position, name in enumerate(columns):
            column_values = self._list_memberships(metadata, name).add_suffix(str(position))
            memberships = memberships.merge(column_values, left_on="row", right_index=True)
        sort_columns = [f"order{position}" for position in range(len(columns))]
        context_indices = memberships.groupby(sort_columns).ngroup().to_numpy()

        _, first_occurrences = np.unique(context_indices, return_index=True)
        contexts = memberships.iloc[first_occurrences]
        values = pd.DataFrame(
            {name: contexts[f"value{position}"].tolist() for position, name in enumerate(columns)}
        )
        coordinates = (memberships.row, context_indices)
        shape = (len(metadata), len(values))
        multiplicities = build_csr((np.ones(len(memberships)), coordinates), shape)
        members = to_canonical_csr(multiplicities > 0, np.float32)
        is_binned = find_column("bins", columns[0], list(self.bins))
        return Contexts(values, members, contexts.order0.to_numpy(float) if is_binned else None)

    def check_only(self, metadata: pd.DataFrame) -> None:
        """Raise if `only` has a value that no document has, which is probably misspelled."""
        unfiltered_grouping = replace(self, only={})
        for name, requested_values in self.only.items():
            existing_values = [
                key[0] for key in unfiltered_grouping.build_contexts(metadata, name).keys
            ]
            requested_keys = set(map(normalize_id, as_list(requested_values)))
            if unknown_values := requested_keys.difference(existing_values):
                raise _make_unknown_value_error(name, min(unknown_values), existing_values)

    def get_row_mask(self, metadata: pd.DataFrame) -> np.ndarray:
        """Return whether each document has a requested value in every column of `only`."""
        mask = np.ones(len(metadata), bool)
        for name in self.only:
            mask &= count_row_nonzeros(self.build_contexts(metadata, name).members) > 0
        return mask

    def _list_memberships(self, metadata: pd.DataFrame, name: str) -> pd.DataFrame:
        """Return each document's values of a column, indexed by row: value, and its sort order."""
        value_lists = pd.Series(list(map(self._split_value, metadata[name])), dtype=object)
        values = value_lists.explode().dropna()
        if bins_key := find_column("bins", name, list(self.bins)):
            memberships = self._bin_values(values, name, self.bins[bins_key])
        else:
            is_numeric = all(isinstance(value, int | float) for value in values)
            sort_keys = values.astype(float) if is_numeric else values.map(normalize_id)
            memberships = pd.DataFrame({"value": values, "order": sort_keys})
        if only_key := find_column("only", name, list(self.only)):
            requested_keys = list(map(normalize_id, as_list(self.only[only_key])))
            return memberships[memberships.value.map(normalize_id).isin(requested_keys)]
        return memberships

    def _bin_values(self, values: pd.Series, name: str, bins: Bins) -> pd.DataFrame:
        def describe_row(position: int) -> str:
            return f"Column {format_value(name)}, row {values.index[position] + 1}"

        times = parse_times(values.tolist(), describe_row, self.day_first, local=True)
        return bin_times(times.set_axis(values.index), to_json_value(bins), name, self.day_first)

    def _split_value(self, value: object) -> list[object]:
        """Return the non-missing elements of one document's value."""
        value = to_json_value(value)
        if isinstance(value, str) and self.separator:
            value = value.split(self.separator)
        return [_normalize_value(element) for element in as_list(value) if not is_missing(element)]


def _normalize_value(value: object) -> object:
    if isinstance(value, str):
        return value.strip()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _make_unknown_value_error(name: str, value: str, existing_values: list[str]) -> InputError:
    hint = ""
    if not is_person_column(name):
        suggestions = get_close_matches(value, existing_values, n=5, cutoff=0)
        hint = f"The nearest values are: {', '.join(map(format_value, suggestions)) or 'none'}. "
    return InputError(
        f"No document has the {format_value(name)} {format_value(value)}. {hint}"
        "To select several values, pass a list as only=, or repeat --only."
    )


def make_grouping(
    by: Columns,
    bins: Bins | Mapping[str, Bins] | None,
    separator: str | None,
    day_first: bool | None,
    only: Mapping[str, object] | None = None,
) -> Grouping:
    """Return a `Grouping`. Unless `bins` is a mapping, it applies to the first column of `by`."""
    if bins is not None and not isinstance(bins, Mapping):
        first_column = "+".join(map(str, as_list(by))).split("+")[0]
        bins = {first_column: bins}
    return Grouping(bins or {}, separator, only or {}, day_first)


def find_time_column(
    metadata: pd.DataFrame, column: str | None = None
) -> tuple[str, str | int] | None:
    """Return a time column, and bins that yield enough periods to plot; None if there is none.

    column: the only candidate. By default, the columns of dates or with a name such as "year".
    """
    if column is None:
        candidates = [
            name
            for name in metadata
            if metadata[name].dtype.kind == "M" or _TIME_COLUMN_NAME.search(name)
        ]
    else:
        candidates = resolve_columns(metadata, column)[:1]
    for name in candidates:
        sample = metadata[[name]].iloc[:: len(metadata) // _MAX_SAMPLED_ROWS + 1]
        for bins in ("year", "month", "day"):
            try:
                period_count = len(Grouping({name: bins}).build_contexts(sample, name).values)
            except InputError:
                if column is not None and bins == "year":
                    raise
                break
            if bins == "year" and period_count > _MAX_YEARLY_BINS:
                return name, _MULTIYEAR_BIN_WIDTH
            if period_count >= _MIN_PERIOD_COUNT:
                return name, bins
    return None


def resolve_columns(metadata: pd.DataFrame, context: Columns) -> list[str]:
    """Return the metadata's spelling of each column in `context`. Raise if one is missing."""
    if context and isinstance(context, list | tuple):
        return [name for element in context for name in resolve_columns(metadata, element)]
    if not isinstance(context, str):
        raise InputError(
            "A context must be a column name, such as 'party' or 'party+year'; "
            f"got {format_value(context)}."
        )
    columns = list(metadata)
    # A column's own name may contain a plus sign.
    if column := find_column(_METADATA_SOURCE, context, columns):
        return [column]
    return [_require_column(name, columns) for name in context.split("+")]


def _require_column(name: str, columns: list[str]) -> str:
    column = find_column(_METADATA_SOURCE, name, columns)
    if column is None:
        error = MissingColumnError(_METADATA_SOURCE, name, columns)
        raise InputError(f"{error} Cross columns with +.") if "," in name else error
    return column
