"""Large arrays backed by anonymous temporary files, which the operating system can page out."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from ctm_plugin.exceptions import InputError

MAX_IN_MEMORY_BYTES = 32_000_000


@contextmanager
def _translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write a temporary file: {error.strerror}. "
            "Set TMPDIR to a directory with enough free space."
        ) from error


def allocate_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an uninitialized array, which is on disk if it exceeds MAX_IN_MEMORY_BYTES."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    if byte_count <= MAX_IN_MEMORY_BYTES:
        return np.empty(shape, dtype)
    with _translate_os_errors(), tempfile.TemporaryFile() as file:
        # Without a reservation, a full disk would raise SIGBUS at a later write.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, byte_count)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def copy_array(values: np.ndarray) -> np.ndarray:
    """Return a copy, which is on disk if it exceeds MAX_IN_MEMORY_BYTES."""
    copy = allocate_array(values.shape, values.dtype)
    copy[...] = values
    return copy


def _discard_file(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, close fails to flush but still closes.
        file.close()


class DiskBackedBuffer:
    """An append-only flat array that moves to disk once it exceeds MAX_IN_MEMORY_BYTES."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._memory = bytearray()
        self._file: IO[bytes] | None = None

    def append_values(self, values: np.ndarray) -> None:
        """Append `values`, converted to the buffer's dtype."""
        data = np.ascontiguousarray(values, self._dtype).view(np.uint8).data
        if self._file is None and len(self._memory) + len(data) <= MAX_IN_MEMORY_BYTES:
            self._memory += data
            return
        with _translate_os_errors():
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                # After an error or an interrupt, `to_array` is never called.
                weakref.finalize(self, _discard_file, self._file)
            self._file.writelines([self._memory, data])
            self._file.flush()
        self._memory = bytearray()

    def to_array(self) -> np.ndarray:
        """Return all values. Nothing can be appended afterwards."""
        if self._file is None:
            return np.frombuffer(self._memory, self._dtype)
        with self._file:
            return np.asarray(np.memmap(self._file, self._dtype, "r+"))
