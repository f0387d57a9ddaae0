"""Restricting a ranking by document ids and by metadata."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, Grouping, resolve_columns, to_json_value
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import parse_times
from ctm_plugin.utils import (
    IdSelection,
    SparseMatrix,
    as_list,
    emit_warning,
    format_value,
    normalize_id,
)

type Conditions = Mapping[str, Any]
"""By metadata column: a value, a list of values, or a dict with the keys min and max."""

_DATE_WITHOUT_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_LAST_MICROSECOND_OF_DAY = pd.Timedelta(days=1, microseconds=-1)


class _ColumnIndex:
    """The distinct values of one metadata column, and the documents that have each."""

    def __init__(self, metadata: pd.DataFrame, name: str) -> None:
        contexts = Grouping(separator=";").build_contexts(metadata, name)
        self._name = name
        self._has_dates = metadata[name].dtype.kind == "M"
        self._values = contexts.values[name].tolist()
        self._positions = {key: position for position, (key,) in enumerate(contexts.keys)}
        self._members: SparseMatrix = contexts.members
        self._parsed_values: pd.Series | None = None

    def match_documents(self, condition: object) -> np.ndarray:
        """Return (document_count,): whether any value of each document satisfies `condition`."""
        if isinstance(condition, Mapping):
            is_match = self._match_range(condition)
        else:
            is_match = self._match_values(to_json_value(as_list(condition)))
        return self._members @ is_match.astype(np.float32) > 0

    def _match_values(self, values: list[object]) -> np.ndarray:
        is_match = np.zeros(len(self._values), bool)
        for value in values:
            if self._has_dates:
                is_match |= self._match_range({"min": value, "max": value})
            elif (position := self._positions.get(normalize_id(value))) is not None:
                is_match[position] = True
        if values and not is_match.any():
            emit_warning(
                f"where[{self._name!r}] matches no document, so the result is empty. "
                "Values are case-sensitive."
            )
        return is_match

    def _match_range(self, bounds: Mapping[str, object]) -> np.ndarray:
        if not bounds or not bounds.keys() <= {"min", "max"}:
            raise InputError(
                f"where[{self._name!r}] must have the keys 'min', 'max' or both; "
                f"got {format_value(list(bounds))}."
            )
        if self._parsed_values is None:
            location = f"where[{self._name!r}] needs numbers or dates in that column"
            self._parsed_values = parse_times(self._values, lambda _: location)
        values = self._parsed_values
        is_match = np.ones(len(values), bool)
        if "min" in bounds and len(values):
            is_match &= (values >= self._parse_bound("min", bounds["min"], values)).to_numpy()
        if "max" in bounds and len(values):
            is_match &= (values <= self._parse_bound("max", bounds["max"], values)).to_numpy()
        return is_match

    def _parse_bound(self, key: str, bound: object, values: pd.Series) -> float | pd.Timestamp:
        location = f"where[{self._name!r}][{key!r}]"
        parsed = parse_times([bound], lambda _: location)
        has_dates = values.dtype.kind == "M"
        if parsed.hasnans or (parsed.dtype.kind == "M") != has_dates:
            expected = "a date, such as '2001-12-31'" if has_dates else "a number"
            raise InputError(
                f"{location} must be {expected}, like the column; got {format_value(bound)}."
            )
        if key == "max" and _DATE_WITHOUT_TIME.fullmatch(str(bound)):
            return parsed[0] + _LAST_MICROSECOND_OF_DAY
        return parsed[0]


class DocumentFilter:
    """Evaluates filters on one corpus. It indexes each metadata column on first use."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._columns: dict[str, _ColumnIndex] = {}

    def find_excluded_rows(
        self, candidates: IdSelection | None, exclude: IdSelection | None, where: Conditions | None
    ) -> np.ndarray:
        """Return the rows that are outside `candidates`, are in `exclude`, or fail `where`."""
        if candidates is None and exclude is None and where is None:
            return np.empty(0, np.int64)
        if not isinstance(where, Mapping | None):
            raise InputError(
                f"where must be a dict, such as {{'year': 2020}}; got {format_value(where)}."
            )
        is_excluded = np.full(len(self._corpus), candidates is not None)
        if candidates is not None:
            is_excluded[self._find_known_rows("candidates", candidates)] = False
        if exclude is not None:
            is_excluded[self._find_known_rows("exclude", exclude)] = True
        for name, condition in (where or {}).items():
            is_excluded |= ~self._get_column(name).match_documents(condition)
        return np.flatnonzero(is_excluded)

    def _find_known_rows(self, parameter: str, ids: IdSelection) -> np.ndarray:
        values = as_list(ids)
        rows = self._corpus.index.find_rows(values)
        if unknown_count := np.count_nonzero(rows < 0):
            emit_warning(
                f"{unknown_count:,} of {len(rows):,} ids in {parameter} are unknown, and are "
                f"skipped (first: {format_value(values[rows.argmin()])})."
            )
        return rows[rows >= 0]

    def _get_column(self, name: str) -> _ColumnIndex:
        metadata = self._corpus.metadata
        column, *other_columns = resolve_columns(metadata, name)
        if other_columns:
            raise InputError(f"Each key of where must be one column; got {format_value(name)}.")
        if column not in self._columns:
            # Rebinding lets another thread pickle the previous dict meanwhile.
            index = _ColumnIndex(metadata, column)
            self._columns = self._columns | {column: index}
            return index
        return self._columns[column]
