"""The mapping between external ids and row indices."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, overload, runtime_checkable

import numpy as np

from ctm_plugin.exceptions import InputError, UnknownIdError
from ctm_plugin.utils.validation import format_value

type Id = int | float | str
type IdSelection = Id | Iterable[Id]

_INTEGER_AS_DECIMAL = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")


def normalize_id(value: object) -> str:
    """Return the text by which an id is matched; empty if it is missing.

    7, "7" and a spreadsheet's 7.0 are one id. "007" is another.
    """
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        if value is None or str(value) in ("nan", "<NA>", "NaT"):
            return ""
        value = str(value)
    text = unicodedata.normalize("NFC", value.strip())
    integer_match = "." in text and _INTEGER_AS_DECIMAL.fullmatch(text)
    return integer_match[1] if integer_match else text


def _to_builtin_id(value: object) -> Id:
    """Return `value` as a built-in int, float or stripped str."""
    if isinstance(value, np.number | np.str_):
        value = value.item()
    if isinstance(value, str):
        return value.strip()
    return value if isinstance(value, int | float) else str(value)


@runtime_checkable
class _ArrayLike(Protocol):
    def tolist(self) -> list[Any]: ...


def as_list(values: object) -> list[Any]:
    """Return an iterable's elements as a list, or wrap a string or a scalar in a list."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, list):  # The common case avoids the slower protocol check.
        return list(values)
    return values.tolist() if isinstance(values, _ArrayLike) else list(values)


def _make_nested_id_error(values: Sequence[object], noun: str) -> InputError:
    """Locate the first collection in `values` without quoting the ids that it contains."""
    index = next(
        (index for index, value in enumerate(values) if not isinstance(value, int | float | str)), 0
    )
    return InputError(
        f"Expected one {noun} id at a time, but value {index + 1} has type "
        f"{type(values[index]).__name__}. Pass a number or a string."
    )


class IdIndex(Sequence[Id]):
    """A read-only sequence of distinct ids in row order, which match by `normalize_id`.

    Any number of threads may read, copy or pickle it at once.

    noun: what the ids identify, such as "document", for error messages.
    is_explicit: False if the ids are generated row numbers.
    min_next_number: a lower bound on `next_number`, so that a removed id is not generated again.
    """

    def __init__(
        self, values: list[Id], noun: str, *, is_explicit: bool = True, min_next_number: int = 0
    ) -> None:
        self.min_next_number = min_next_number
        self.values = values
        self.noun = noun
        self.is_explicit = is_explicit
        # Not cached_property, which would resize __dict__ while another thread pickles it.
        self._row_cache: dict[str, int] | None = None
        self._array_cache: np.ndarray | None = None

    @classmethod
    def from_row_count(cls, row_count: int, noun: str) -> "IdIndex":
        """Return an index of row numbers, for input without ids."""
        return cls(list(range(row_count)), noun, is_explicit=False)

    @classmethod
    def from_unique_values(
        cls,
        values: Iterable[object],
        noun: str,
        format_location: Callable[[int], str] = lambda row: f"Row {row + 1}",
    ) -> "IdIndex":
        """Return the index of `values`, in which no id may be missing or duplicated."""
        values = as_list(values)
        first_rows: dict[str, int] = {}
        for row, value in enumerate(values):
            key = normalize_id(value)
            if not key:
                raise InputError(
                    f"{format_location(row)}: the {noun} has no id. Give every {noun} an id."
                )
            if first_rows.setdefault(key, row) != row:
                raise InputError(
                    f"{format_location(row)}: duplicate {noun} id {format_value(value)} "
                    f"(first: {format_location(first_rows[key])}). Give every {noun} a unique id."
                )
        return cls([_to_builtin_id(value) for value in values], noun)

    @classmethod
    def factorize_values(cls, values: Sequence[object], noun: str) -> tuple["IdIndex", np.ndarray]:
        """Return the distinct ids in order of appearance, and the row of each value."""
        try:
            distinct_values = dict.fromkeys(values)
        except TypeError:
            raise _make_nested_id_error(values, noun) from None
        ids_by_key: dict[str, Id] = {}
        for value in distinct_values:
            ids_by_key.setdefault(normalize_id(value), _to_builtin_id(value))
        ids = cls(list(ids_by_key.values()), noun)
        return ids, ids.find_rows(values)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.values)

    @overload
    def __getitem__(self, index: int) -> Id: ...

    @overload
    def __getitem__(self, index: slice) -> list[Id]: ...

    def __getitem__(self, index: int | slice) -> Id | list[Id]:
        return self.values[index]

    def __contains__(self, value: object) -> bool:
        return normalize_id(value) in self._rows

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun} ids>"

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        """Return the row of an id, matched by its text as `in` matches it."""
        row = self.get_row(value)
        if row not in range(len(self))[start:stop]:
            raise UnknownIdError(
                f"The {self.noun} {format_value(value)} is not in rows {start}:{stop}."
            )
        return row

    def count(self, value: object) -> int:
        """Return 1 if the id is present, and otherwise 0."""
        return int(value in self)

    @property
    def _rows(self) -> dict[str, int]:
        if self._row_cache is None:
            self._row_cache = {normalize_id(value): row for row, value in enumerate(self.values)}
        return self._row_cache

    @property
    def _array(self) -> np.ndarray:
        if self._array_cache is None:
            fits_int64 = all(type(value) is int and abs(value) < 2**63 for value in self.values)
            array = np.array(self.values, dtype=np.int64 if fits_int64 else object)
            array.flags.writeable = False
            self._array_cache = array
        return self._array_cache

    def find_rows(self, values: Sequence[object]) -> np.ndarray:
        """Return each value's row, or -1 where it is unknown."""
        try:
            rows = {
                value: self._rows.get(normalize_id(value), -1) for value in dict.fromkeys(values)
            }
        except TypeError:
            raise _make_nested_id_error(values, self.noun) from None
        return np.fromiter(map(rows.__getitem__, values), np.int64, len(values))

    def get_rows(self, values: object) -> np.ndarray:
        """Return the rows of one id or several, all of which must be known."""
        values = as_list(values)
        rows = self.find_rows(values)
        if len(rows) and rows.min() < 0:
            # Every other kind of id identifies a person, and errors reach logs and HTTP clients.
            detail = (
                f", with ids such as {', '.join(map(format_value, self.values[:3]))}."
                if self.noun == "document"
                else ". Pass an id exactly as it appears in the training data."
            )
            raise UnknownIdError(
                f"Unknown {self.noun} {format_value(values[rows.argmin()])}. "
                f"The model has {len(self):,}{detail}"
            )
        return rows

    def get_row(self, value: object) -> int:
        """Return the row of one id, which must be known."""
        return int(self.get_rows([value])[0])

    def get_ids(self, rows: np.ndarray) -> np.ndarray:
        """Return the ids at `rows`, with their original types."""
        return self._array[rows]

    def select_rows(self, rows: np.ndarray) -> "IdIndex":
        """Return the index of the ids at `rows`."""
        values = [self.values[row] for row in rows.tolist()]
        return IdIndex(values, self.noun, min_next_number=self.next_number)

    @property
    def next_number(self) -> int:
        """The next id to generate, which exceeds every present or removed integer id."""
        keys = (
            normalize_id(value)
            for value in self.values
            if type(value) is not str or value[:1].isdecimal()
        )
        numbers = (int(key) for key in keys if key.isdecimal() and len(key) < 19)
        return max(1 + max(numbers, default=-1), self.min_next_number)

    def append_ids(self, other: "IdIndex") -> "IdIndex":
        """Return this index followed by `other`, whose generated ids restart at `next_number`."""
        if not other.is_explicit:
            start = self.next_number
            return IdIndex([*self.values, *range(start, start + len(other))], self.noun)
        for value in other.values:
            if value in self:
                raise InputError(
                    f"There is already a {self.noun} with id {format_value(value)}. Use a new id."
                )
        return IdIndex(self.values + other.values, self.noun, min_next_number=self.min_next_number)
