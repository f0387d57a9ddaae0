"""Declarative fitted fields.

A class declares each fitted attribute once, with its key in the saved format and its axes. Saving,
loading, shape validation, topic reordering and the removal of documents all follow from that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from ctm_plugin.exceptions import NotFittedError
from ctm_plugin.storage import Archive, EntryGroup, encode_matrix, read_matrix
from ctm_plugin.training.snapshots import LOCK_ATTRIBUTE, get_snapshot
from ctm_plugin.utils import SparseMatrix, to_canonical_csr

# The archive that an owner was loaded from. It is dropped when any field is assigned.
_ARCHIVE_ATTRIBUTE = "_archive"


@dataclass(frozen=True, eq=False)
class Axis:
    """A dimension that several fields share, such as the documents or the topics."""

    get_size: Callable[[Any], int]


@dataclass(eq=False)
class Fitted[Value]:
    """An attribute that `fit` assigns and `save` stores. Assigning it clears cached properties.

    key: the name of its entry or group of entries, which is part of the saved format.
    encode: returns an array, a JSON value or an `EntryGroup`. A value of None has no entry.
    decode: given the archive and the owner, whose earlier fields are readable, returns the value.
    selectors: by axis, a function that returns the value restricted to some indices of that axis.
    lazy: decode on first use, and not when the owner is loaded.
    """

    key: str
    encode: Callable[[Any], Any]
    decode: Callable[[Archive, Any], Value]
    selectors: Mapping[Axis, Callable[[Any, np.ndarray], Value]] = field(default_factory=dict)
    lazy: bool = False

    def __set_name__(self, owner_class: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, owner: None, owner_class: type) -> Self: ...

    @overload
    def __get__(self, owner: object, owner_class: type) -> Value: ...

    def __get__(self, owner: object, owner_class: type) -> Self | Value:
        if owner is None:
            return self
        try:
            return owner.__dict__[self.name]
        except KeyError:
            pass
        # An update may replace the owner's state while the value is being decoded.
        snapshot = get_snapshot(owner)
        state = vars(snapshot)
        if self.name not in state:
            if _ARCHIVE_ATTRIBUTE not in state:
                raise NotFittedError(
                    f"This {owner_class.__name__} is not fitted, so it has no {self.name}. "
                    "Call fit first."
                )
            state.setdefault(self.name, self.decode(state[_ARCHIVE_ATTRIBUTE], snapshot))
        return state[self.name]

    def __set__(self, owner: object, value: Value) -> None:
        # Saved shapes can be validated only against the state that was saved with them.
        load_lazy_fields(owner)
        vars(owner).pop(_ARCHIVE_ATTRIBUTE, None)
        vars(owner)[self.name] = value
        clear_caches(owner)


def _get_size(axis: Axis | int | None, owner: object) -> int | None:
    return axis.get_size(owner) if isinstance(axis, Axis) else axis


def declare_array(
    key: str, dtype: DTypeLike, *axes: Axis | int | None, lazy: bool = False
) -> Fitted[np.ndarray]:
    """Declare an array. Each of its `axes` is a shared axis, a fixed size, or None for any size."""

    def decode_array(archive: Archive, owner: object) -> np.ndarray:
        return archive.read_array(key, dtype, *(_get_size(axis, owner) for axis in axes))

    selectors = {
        axis: partial(np.take, axis=position)
        for position, axis in enumerate(axes)
        if isinstance(axis, Axis)
    }
    return Fitted(key, np.asarray, decode_array, selectors, lazy)


def declare_matrix(
    key: str, dtype: DTypeLike, rows: Axis, columns: Axis, *, lazy: bool = False
) -> Fitted[SparseMatrix]:
    """Declare a sparse matrix. Its `rows` and `columns` may be the same axis."""

    def decode_matrix(archive: Archive, owner: object) -> SparseMatrix:
        return read_matrix(archive / key, dtype, rows.get_size(owner), columns.get_size(owner))

    def select_submatrix(axis: Axis, matrix: SparseMatrix, indices: np.ndarray) -> SparseMatrix:
        matrix = matrix[indices] if axis is rows else matrix
        return to_canonical_csr(matrix[:, indices] if axis is columns else matrix, dtype)

    selectors = {axis: partial(select_submatrix, axis) for axis in (rows, columns)}
    return Fitted(key, encode_matrix, decode_matrix, selectors, lazy)


def declare_json(key: str, *, lazy: bool = False) -> Fitted[Any]:
    """Declare a value that JSON holds as it is."""
    return Fitted(key, lambda value: value, lambda archive, _: archive.read_json(key), lazy=lazy)


@cache
def get_fields(owner_class: type) -> list[Fitted[Any]]:
    """Return the fields of a class in order of declaration, those of its bases first."""
    members = {
        name: member
        for base in reversed(owner_class.__mro__)
        for name, member in vars(base).items()
    }
    return [member for member in members.values() if isinstance(member, Fitted)]


def _list_fields(owner: object) -> list[Fitted[Any]]:
    owner_class: type = type(owner)
    return get_fields(owner_class)


def get_archive(owner: object) -> Archive | None:
    """Return the archive that `owner` was loaded from, unless a field has been assigned since."""
    return vars(owner).get(_ARCHIVE_ATTRIBUTE)


def encode_fields(owner: object) -> EntryGroup:
    """Return the entries of all fields. Those that were never decoded are copied as stored."""
    archive = get_archive(owner)
    entries = EntryGroup()
    for fitted in _list_fields(owner):
        if archive is not None and fitted.name not in vars(owner):
            if fitted.key in archive:
                entries[fitted.key] = archive.get_stored_entry(fitted.key)
        elif (value := getattr(owner, fitted.name)) is not None:
            entries[fitted.key] = fitted.encode(value)
    return entries


def decode_fields(owner: object, archive: Archive) -> None:
    """Attach `archive` to a new owner, and decode the fields that are not lazy."""
    vars(owner)[_ARCHIVE_ATTRIBUTE] = archive
    for fitted in _list_fields(owner):
        if not fitted.lazy:
            getattr(owner, fitted.name)


def load_lazy_fields(owner: object, *, recursive: bool = False) -> None:
    """Decode, and so validate, every remaining field; if `recursive`, also those of the values."""
    if _list_fields(owner) and get_archive(owner) is not None:
        for fitted in _list_fields(owner):
            value = getattr(owner, fitted.name)
            if recursive:
                load_lazy_fields(value, recursive=True)


def select_along(owner: object, axis: Axis, indices: np.ndarray) -> None:
    """Restrict or reorder every field that has `axis`, so that it holds `indices` of that axis."""
    for fitted in _list_fields(owner):
        if axis in fitted.selectors and (value := getattr(owner, fitted.name)) is not None:
            setattr(owner, fitted.name, fitted.selectors[axis](value, indices))


def clear_fields(owner: object) -> None:
    """Return `owner` to its unfitted state."""
    for name in (_ARCHIVE_ATTRIBUTE, *(fitted.name for fitted in _list_fields(owner))):
        vars(owner).pop(name, None)
    clear_caches(owner)


def clear_caches(owner: object) -> None:
    """Discard every cached property, after a change to what they were computed from."""
    for name in list(vars(owner)):
        if isinstance(getattr(type(owner), name, None), cached_property):
            del vars(owner)[name]


def get_pickle_state(owner: object) -> dict[str, Any]:
    """Return the state of `owner` with every field decoded, and without its archive or lock."""
    snapshot = get_snapshot(owner)
    load_lazy_fields(snapshot)
    state = vars(snapshot).copy()
    state.pop(_ARCHIVE_ATTRIBUTE, None)
    state.pop(LOCK_ATTRIBUTE, None)
    return state
