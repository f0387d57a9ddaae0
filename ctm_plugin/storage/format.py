"""The saved format: a manifest that lists immutable files, each named by its digest."""

import hashlib
import io
import json
import os
import re
from collections.abc import Buffer, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ctm_plugin.exceptions import InputError

FORMAT_NAME = "ctm_plugin"
FORMAT_VERSION = 2  # the latest. A kind of model whose entries never changed stays at 1.
MANIFEST_NAME = "manifest.json"
FILE_NAME_PATTERN = re.compile(r"[a-z_.]+-(?P<digest>[0-9a-f]{24})\.(npy|json)")

Entries = Mapping[str, Any]
"""By name, an array, a JSON value, a `StoredEntry` or an `EntryGroup`."""


class EntryGroup(dict[str, Any]):
    """Entries that are saved as separate files under a common prefix."""


class StoredEntry(NamedTuple):
    """An entry of another saved model, which is written again without being parsed."""

    suffix: str
    content: Buffer


class EncodedEntry(NamedTuple):
    """An entry that is ready to write. Its file is the concatenation of `buffers`."""

    name: str
    file_name: str
    buffers: list[Buffer]


def compute_digest(*buffers: Buffer) -> str:
    """Return the first 24 hexadecimal digits of the SHA-256 of the concatenated `buffers`."""
    hasher = hashlib.sha256()
    for buffer in buffers:
        hasher.update(buffer)
    return hasher.hexdigest()[:24]


def _encode_value(value: object) -> tuple[str, list[Buffer]]:
    """Return the suffix and the content of the file for `value`. An array's data is not copied."""
    if isinstance(value, StoredEntry):
        return value.suffix, [value.content]
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value)
        header = io.BytesIO()
        header_fields = np.lib.format.header_data_from_array_1_0(array)
        np.lib.format.write_array_header_1_0(header, header_fields)
        return "npy", [header.getvalue(), array.reshape(-1).view(np.uint8)]
    return "json", [json.dumps(value).encode()]


def encode_entries(entries: Entries, prefix: str = "") -> Iterator[EncodedEntry]:
    """Yield every entry under its full name, in which a dot follows the name of each group."""
    for name, value in entries.items():
        full_name = prefix + name
        if isinstance(value, EntryGroup):
            yield from encode_entries(value, f"{full_name}.")
        else:
            suffix, buffers = _encode_value(value)
            file_name = f"{full_name}-{compute_digest(*buffers)}.{suffix}"
            yield EncodedEntry(full_name, file_name, buffers)


def compute_manifest_digest(fields: Mapping[str, Any]) -> str:
    """Return the digest of a manifest's other fields."""
    return compute_digest(json.dumps(fields).encode())


def encode_manifest(
    kind: str, settings: Mapping[str, Any], file_names: Mapping[str, str], version: int = 1
) -> bytes:
    """Return the content of a manifest. `file_names` is keyed by entry name."""
    fields = {
        "format": FORMAT_NAME,
        "version": version,
        "kind": kind,
        "settings": settings,
        "files": file_names,
    }
    return json.dumps({**fields, "digest": compute_manifest_digest(fields)}, indent=1).encode()


def _read_manifest(directory: Path) -> dict[str, Any]:
    """Return the fields of the manifest in `directory`, or {} if it has none in this format."""
    path = directory / MANIFEST_NAME
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises, whatever the name)
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        return manifest if manifest["format"] == FORMAT_NAME else {}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_saved_kind(directory: Path) -> str | None:
    """Return the kind of model in `directory`, or None if it contains no model."""
    return _read_manifest(directory).get("kind")


def read_file_names(directory: Path) -> dict[str, str]:
    """Return, by entry name, the files that the manifest in `directory` lists."""
    files = _read_manifest(directory).get("files")
    if not isinstance(files, dict):
        return {}
    return {
        name: file_name
        for name, file_name in files.items()
        if FILE_NAME_PATTERN.fullmatch(str(file_name))
    }
