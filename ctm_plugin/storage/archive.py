"""Reading a saved model. No content is executed, and every entry is validated before use."""

import copy
import io
import json
import mmap
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage.format import (
    FILE_NAME_PATTERN,
    FORMAT_NAME,
    FORMAT_VERSION,
    MANIFEST_NAME,
    Entries,
    EntryGroup,
    StoredEntry,
    compute_digest,
    compute_manifest_digest,
    encode_entries,
    encode_manifest,
)
from ctm_plugin.utils import PathLike

_MAX_NPY_HEADER_BYTES = 1024
_MIN_MAPPED_BYTES = 65_536  # Linux limits a process to about 65,000 mappings.
# By default each mapping would keep a file descriptor. Windows has no such limit, or option.
_MAPPING_OPTIONS: dict[str, Any] = {"trackfd": False} if os.name == "posix" else {}

type _FileContent = mmap.mmap | bytearray


class DamagedModelError(InputError):
    """The files of a saved model are missing, altered or inconsistent."""

    reason = ""


def _map_file(path: Path) -> _FileContent:
    """Return a writable buffer, since numba would compile again for read-only arrays."""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size < _MIN_MAPPED_BYTES:
            return bytearray(file.read())
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY, **_MAPPING_OPTIONS)


def serialize_entries(kind: str, entries: Entries) -> bytes:
    """Return the files of a model directory as one zip file, which `Archive.from_bytes` reads."""
    stream = io.BytesIO()
    file_names = {}
    with zipfile.ZipFile(stream, "w") as zip_file:
        for entry in encode_entries(entries):
            zip_file.writestr(zipfile.ZipInfo(entry.file_name), b"".join(entry.buffers))
            file_names[entry.name] = entry.file_name
        zip_file.writestr(zipfile.ZipInfo(MANIFEST_NAME), encode_manifest(kind, {}, file_names))
    return stream.getvalue()


class ArchiveAddress(NamedTuple):
    """One version of a saved model, which any process that shares the file system can open."""

    directory: Path
    manifest: bytes

    def is_current(self) -> bool:
        """Return whether the directory still contains this version."""
        with suppress(OSError):
            return (self.directory / MANIFEST_NAME).read_bytes() == self.manifest
        return False

    def open_archive(self) -> "Archive":
        """Open this version on a worker."""
        if not self.is_current():
            raise InputError(
                f"On a worker, {self.directory} is missing or has changed. Keep it unchanged "
                "during the job, on a file system that every worker mounts at that path."
            )
        return Archive.from_directory(self.directory)


class Archive:
    """The entries of a saved model. `archive / "topics"` is the view of one group of entries.

    location: the origin of the entries, for error messages.
    """

    def __init__(self, location: str, manifest: bytes) -> None:
        self.location = location
        self.known_manifests: dict[Path, bytes] = {}
        self.address: ArchiveAddress | None = None
        self._prefix = ""
        self._buffers: dict[str, _FileContent] = {}
        self._verified_names: set[str] = set()
        fields = self._parse_manifest(manifest)
        self.version: int = fields["version"]
        self.kind: str = fields["kind"]
        self.settings: Mapping[str, Any] = fields["settings"]
        self._file_names: dict[str, str] = fields["files"]
        self.check_integrity(
            all(map(FILE_NAME_PATTERN.fullmatch, self._file_names.values())),
            f"{MANIFEST_NAME} lists an invalid file name",
        )

    def _parse_manifest(self, manifest: bytes) -> dict[str, Any]:
        """Return the fields of `manifest`, after checking its format, version and digest."""
        try:
            fields = json.loads(manifest)
            format_name = fields["format"]
            version = fields["version"]
            digest = fields.pop("digest")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise self.make_damage_error(
                f"{MANIFEST_NAME} is truncated, or belongs to another program"
            ) from error
        self.check_integrity(
            format_name == FORMAT_NAME and isinstance(version, int),
            f"{MANIFEST_NAME} belongs to another program",
        )
        if version > FORMAT_VERSION:
            raise InputError(
                f"The model in {self.location} has format version {version}, and this release "
                f"reads up to {FORMAT_VERSION}. Upgrade ctm_plugin to a newer release."
            )
        self.check_integrity(
            digest == compute_manifest_digest(fields), f"{MANIFEST_NAME} was edited"
        )
        return fields

    @classmethod
    def from_directory(cls, path: PathLike) -> "Archive":
        """Open a model directory. All files are mapped now, since a later save may delete them."""
        directory = Path(path).resolve()
        try:
            manifest = (directory / MANIFEST_NAME).read_bytes()
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(
                f"No saved model in {path}: {MANIFEST_NAME}: {error.strerror}. "
                "Pass the directory that `ctm train` or `save` wrote."
            ) from error
        except OSError as error:
            raise InputError(
                f"Cannot read {Path(path, MANIFEST_NAME)}: {error.strerror}."
            ) from error
        archive = cls(str(path), manifest)
        archive.known_manifests[directory] = manifest
        archive.address = ArchiveAddress(directory, manifest)
        try:
            archive._map_files(directory)
        except DamagedModelError:
            # A concurrent save may have deleted a superseded file.
            if (directory / MANIFEST_NAME).read_bytes() != manifest:
                return cls.from_directory(path)
            raise
        return archive

    @classmethod
    def open_pending(cls, path: PathLike, manifest: bytes) -> "Archive":
        """Open the files of a save that has verified their digests but not written `manifest`."""
        archive = cls(str(path), manifest)
        archive._map_files(Path(path))
        archive._verified_names.update(archive._file_names)
        return archive

    @classmethod
    def from_bytes(cls, data: bytes) -> "Archive":
        """Open the result of `serialize_entries`."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
                archive = cls("these bytes", zip_file.read(MANIFEST_NAME))
                for name, file_name in archive._file_names.items():
                    archive._buffers[name] = bytearray(zip_file.read(file_name))
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"These bytes are not a complete saved model: {error}") from error
        return archive

    def _map_files(self, directory: Path) -> None:
        for name, file_name in self._file_names.items():
            try:
                self._buffers[name] = _map_file(directory / file_name)
            except FileNotFoundError as error:
                raise self.make_damage_error(f"{file_name} is missing") from error
            except OSError as error:
                raise InputError(
                    f"Cannot read {Path(self.location, file_name)}: {error.strerror}."
                ) from error

    def __truediv__(self, name: str) -> "Archive":
        view = copy.copy(self)
        view._prefix = f"{self._prefix}{name}."
        return view

    def __contains__(self, name: str) -> bool:
        prefix = f"{self._prefix}{name}."
        return any(f"{full_name}.".startswith(prefix) for full_name in self._file_names)

    def make_damage_error(self, reason: str) -> DamagedModelError:
        """Return the error for this archive, where `reason` is a clause that states the defect."""
        error = DamagedModelError(
            f"The model in {self.location} is damaged: {reason}. Restore it or train again."
        )
        error.reason = reason
        return error

    def check_integrity(self, condition: object, reason: str) -> None:
        """Raise `DamagedModelError` unless `condition` is true."""
        if not condition:
            raise self.make_damage_error(reason)

    def _get_verified_buffer(self, name: str) -> _FileContent:
        """Return the content of an entry's file, whose digest is checked on first use."""
        full_name = self._prefix + name
        self.check_integrity(full_name in self._file_names, f"it has no {full_name}")
        file_name = self._file_names[full_name]
        buffer = self._buffers[full_name]
        if full_name not in self._verified_names:
            self.check_integrity(
                f"-{compute_digest(buffer)}." in file_name, f"{file_name} was truncated or edited"
            )
            self._verified_names.add(full_name)
        return buffer

    def get_stored_entry(self, name: str) -> StoredEntry | EntryGroup:
        """Return an entry or a group without parsing it, for a save to copy."""
        prefix = f"{self._prefix}{name}."
        member_names = [
            full_name.removeprefix(prefix)
            for full_name in self._file_names
            if full_name.startswith(prefix)
        ]
        if member_names:
            group = self / name
            return EntryGroup({member: group.get_stored_entry(member) for member in member_names})
        suffix = self._file_names[self._prefix + name].rpartition(".")[2]
        return StoredEntry(suffix, self._get_verified_buffer(name))

    def read_json(self, name: str) -> Any:
        """Return the value of a JSON entry."""
        return json.loads(bytes(self._get_verified_buffer(name)))

    def read_array(
        self, name: str, dtype: DTypeLike, *shape: int | None, upper_bound: int | None = None
    ) -> np.ndarray:
        """Return an array entry, which must have `dtype` and `shape`, and be finite.

        shape: None accepts any length of that axis.
        upper_bound: for an array of indices, their exclusive upper bound.
        """
        buffer = self._get_verified_buffer(name)
        header = io.BytesIO(buffer[:_MAX_NPY_HEADER_BYTES])
        np.lib.format.read_magic(header)
        stored_shape, _, stored_dtype = np.lib.format.read_array_header_1_0(header)
        has_expected_shape = len(stored_shape) == len(shape) and all(
            expected in (None, actual) for expected, actual in zip(shape, stored_shape, strict=True)
        )
        self.check_integrity(
            has_expected_shape and stored_dtype == dtype,
            f"{name} has shape {stored_shape} and type {stored_dtype}, "
            f"not {shape} and {np.dtype(dtype)}",
        )
        values = np.frombuffer(buffer, dtype, offset=header.tell()).reshape(stored_shape)
        if values.size and upper_bound is not None:
            is_in_range = values.min() >= 0 and values.max() < upper_bound
            self.check_integrity(is_in_range, f"{name} is out of range")
        if values.size and values.dtype.kind == "f":
            is_finite = np.isfinite([values.min(), values.max()]).all()
            self.check_integrity(is_finite, f"{name} is not finite")
        return values

    def read_indptr(self, name: str, row_count: int | None, value_count: int) -> np.ndarray:
        """Return an index pointer, which must be non-decreasing from 0 to `value_count`."""
        indptr = self.read_array(name, np.int64, None if row_count is None else row_count + 1)
        spans_values = len(indptr) > 0 and indptr[0] == 0 and indptr[-1] == value_count
        is_valid = spans_values and (np.diff(indptr) >= 0).all()
        self.check_integrity(is_valid, f"{name} is out of range")
        return indptr
