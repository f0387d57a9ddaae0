"""Opening input files, which may be compressed or piped to standard input."""

import atexit
import bz2
import codecs
import glob
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import PathLike, format_value

MAX_LINE_LENGTH = 2**27
STANDARD_INPUT = "-"

_ARCHIVE_ERRORS = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile)


def _open_zip_member(path: PathLike, mode: str) -> IO[bytes]:
    """Open the only file in a ZIP archive. `mode` is for symmetry with the other openers."""
    with zipfile.ZipFile(path) as archive:
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not name.startswith("__MACOSX")
        ]
        if len(names) != 1:
            raise InputError(f"{path} contains {len(names)} files, not one. Extract it first.")
        return archive.open(names[0])


_ARCHIVE_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


def expand_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """Return the files named by a path, a pattern such as "parts/*.csv", or a list of those."""
    expanded_paths: list[PathLike] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        is_pattern = not Path(path).exists() and glob.escape(str(path)) != str(path)
        matches = sorted(glob.glob(str(path))) if is_pattern else [path]  # noqa: PTH207
        if not matches:
            raise InputError(f"No file matches {path}.")
        expanded_paths += matches
    if not expanded_paths:
        raise InputError("The list of files is empty. Pass at least one path.")
    return expanded_paths


def get_file_type(path: PathLike) -> str:
    """Return the lowercase suffix, ignoring that of a compression format: ".csv" for a.CSV.gz."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _ARCHIVE_OPENERS else name.suffix


@cache
def _copy_to_temporary_file(stream: IO[bytes]) -> IO[bytes]:
    """Return a seekable copy of a pipe, since finding a table's columns may take two passes."""
    temporary_file = tempfile.TemporaryFile()  # noqa: SIM115
    atexit.register(temporary_file.close)
    shutil.copyfileobj(stream, temporary_file)
    temporary_file.flush()
    return temporary_file


@contextmanager
def open_binary(
    path: PathLike, get_location: Callable[[], str] | None = None
) -> Iterator[IO[bytes]]:
    """Open and decompress a file. `get_location` returns the current position, for errors."""
    try:
        if str(path) == STANDARD_INPUT:
            descriptor = _copy_to_temporary_file(sys.stdin.buffer).fileno()
            with open(descriptor, "rb", closefd=False) as file:
                file.seek(0)
                yield file
        else:
            open_file = _ARCHIVE_OPENERS.get(Path(path).suffix.lower(), open)
            with open_file(path, "rb") as file:
                yield file
    except _ARCHIVE_ERRORS as error:
        location = get_location() if get_location else path
        raise InputError(
            f"{location}: the archive is truncated or corrupt ({error}). Copy it again."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def read_bytes(path: PathLike) -> bytes:
    """Return a file's decompressed content."""
    with open_binary(path) as file:
        return file.read()


def iter_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """Yield a file's lines with their terminators. The default encoding is UTF-8."""
    codec = _get_codec_name(encoding)
    line_count = 0
    try:
        with open_binary(path, lambda: f"{path}, line {line_count + 1}") as stream:
            file = io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec, newline="")
            while line := file.readline(MAX_LINE_LENGTH + 1):
                line_count += 1
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {line_count}: longer than the limit of "
                        f"{MAX_LINE_LENGTH:,} characters. Put each document on its own line."
                    )
                yield line
    except UnicodeError as error:
        # Text is decoded in blocks, so the invalid byte may be several lines ahead.
        if isinstance(error, UnicodeDecodeError):
            line_count += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{path}, line {line_count + 1}: not {codec.upper()} text. Pass the file's encoding "
            "with --encoding (encoding= in Python), such as cp1252 or utf-16."
        ) from error


def _get_codec_name(encoding: str | None) -> str:
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)  # Raises for a binary codec, such as base64.
    except LookupError:
        raise InputError(
            f"Unknown encoding {format_value(encoding)}. Try cp1252 or utf-16."
        ) from None
    return codec
