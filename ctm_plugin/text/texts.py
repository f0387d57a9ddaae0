"""Validating raw texts, and storing them in one contiguous buffer."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol, Self, overload, runtime_checkable

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import Archive, EntryGroup
from ctm_plugin.utils import DiskBackedBuffer, format_value, is_missing, iter_batches


@runtime_checkable
class _DataFrameLike(Protocol):
    """A table of any library. Iterating over one may yield its column names, which are strings."""

    columns: object


def check_texts(texts: object) -> list[str]:
    """Return `texts` as strings. A Doc becomes its text, and a missing value the empty string."""
    if isinstance(texts, _DataFrameLike):
        raise InputError("Expected a list of texts, not a table. Pass the table's text column.")
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(
            f"Expected a list of texts; got {format_value(texts)}. Put one text in a list."
        )
    return [
        text if isinstance(text, str) else _convert_text(text, row)
        for row, text in enumerate(texts)
    ]


def _convert_text(value: object, row: int) -> str:
    from spacy.tokens import Doc, Span

    if isinstance(value, Doc | Span):
        return value.text
    if is_missing(value):
        return ""
    raise InputError(f"Text {row + 1} is {format_value(value)}, which is not a string.")


class Texts(Sequence[str]):
    """A sequence of strings stored as UTF-8, so that a saved one can be memory-mapped.

    data: (byte_count,) uint8, the concatenated texts
    indptr: (text_count + 1,), each text's range in `data`
    """

    def __init__(self, data: np.ndarray, indptr: np.ndarray) -> None:
        self._data = data
        self._indptr = indptr

    @classmethod
    def from_strings(cls, texts: Iterable[str]) -> "Texts":
        """Encode `texts` in batches. A large result is backed by a temporary file."""
        if isinstance(texts, Texts):
            return texts
        data = DiskBackedBuffer(np.uint8)
        byte_counts = array("q", [0])
        for batch in iter_batches(texts, len):
            encoded_texts = [text.encode("utf-8", "replace") for text in batch]
            data.append_values(np.frombuffer(b"".join(encoded_texts), np.uint8))
            byte_counts.extend(map(len, encoded_texts))
        return cls(data.to_array(), np.cumsum(byte_counts))

    @classmethod
    def concatenate_parts(cls, parts: Iterable["Texts"]) -> Self:
        """Concatenate `parts` without decoding them."""
        data = DiskBackedBuffer(np.uint8)
        byte_counts = [np.zeros(1, np.int64)]
        for part in parts:
            data.append_values(part._data)
            byte_counts.append(np.diff(part._indptr))
        return cls(data.to_array(), np.concatenate(byte_counts).cumsum())

    def __len__(self) -> int:
        return len(self._indptr) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        rows = range(len(self))
        if isinstance(index, slice):
            return [self[row] for row in rows[index]]
        row = rows[index]
        return str(self._data[self._indptr[row] : self._indptr[row + 1]].data, "utf-8")

    def __iter__(self) -> Iterator[str]:
        data = self._data.data
        return (str(data[start:stop], "utf-8") for start, stop in pairwise(self._indptr.data))

    def get_prefix(self, row: int, max_bytes: int) -> str:
        """Decode only the complete characters within the first `max_bytes` of a text."""
        start, stop = self._indptr[row : row + 2].tolist()
        return str(self._data[start : min(stop, start + max_bytes)].data, "utf-8", "ignore")

    def to_entries(self) -> EntryGroup:
        """Return the arrays under their names in the saved format."""
        return EntryGroup({"utf": self._data, "starts": self._indptr})

    @classmethod
    def from_archive(cls, archive: Archive, row_count: int) -> Self:
        """Invert `to_entries`, validating that there are `row_count` texts."""
        data = archive.read_array("utf", np.uint8, None)
        return cls(data, archive.read_indptr("starts", row_count, len(data)))
