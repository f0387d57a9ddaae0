"""Writing a model directory, so that it always holds one complete model.

Under the directory's lock, a save journals the old and new file names, writes the new files, loads
them as a reader would, replaces the manifest, and only then deletes the files that it superseded.
"""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage.archive import Archive, DamagedModelError
from ctm_plugin.storage.atomic import read_permissions, synchronize_directory, write_atomically
from ctm_plugin.storage.format import (
    MANIFEST_NAME,
    EncodedEntry,
    Entries,
    encode_entries,
    encode_manifest,
    read_file_names,
    read_saved_kind,
)
from ctm_plugin.storage.journal import (
    JOURNAL_NAME,
    TEMPORARY_NAME,
    delete_recorded_files,
    read_journal,
    record_files,
)
from ctm_plugin.utils import PathLike

_LOCK_NAME = ".ctm.lock"
# The data files that `ctm train` wrote. While the manifest lists the same, nothing was added.
TRAINING_RECORD_NAME = ".ctm.trained"
_RESERVED_NAMES = {_LOCK_NAME, JOURNAL_NAME, TEMPORARY_NAME, TRAINING_RECORD_NAME}
_FILE_MANAGER_NAMES = {".DS_Store", "Thumbs.db", "desktop.ini"}

type Validator = Callable[[Archive], object]


class SaveConflictError(InputError):
    """Another writer has saved to the directory since this model was loaded from it."""


@contextmanager
def _translate_os_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot save to {path}: {error.strerror}. Choose another directory."
        ) from error


@contextmanager
def lock_directory(path: PathLike) -> Iterator[None]:
    """Exclude other threads and processes from writing to a directory. The lock is reentrant."""
    from filelock import FileLock

    lock = FileLock(Path(path).resolve() / _LOCK_NAME, is_singleton=True)
    with _translate_os_errors(path):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def check_destination(path: PathLike, kind: str = "model") -> None:
    """Raise `InputError` unless an object of this `kind` can be saved at `path`."""
    directory = Path(path).absolute()
    with _translate_os_errors(path):
        existing_kind = read_saved_kind(directory)
        if existing_kind is None and directory.exists() and not _is_unused(directory):
            raise InputError(
                f"{path} exists and is not a saved model. Choose a new or empty directory."
            )
        if existing_kind is not None:
            _check_replaceable(path, existing_kind, kind)
        ancestor = next(parent for parent in (directory, *directory.parents) if parent.exists())
        tempfile.TemporaryFile(dir=ancestor).close()


def _check_replaceable(path: PathLike, existing_kind: str, kind: str) -> None:
    """Let a model replace topics or any other model, and anything else only its own kind."""
    if existing_kind == kind:
        return
    if existing_kind == "corpus":
        description = "a prepared corpus"
    elif kind in ("topics", "corpus"):
        description = f"a complete {existing_kind} model"
    else:
        return
    raise InputError(
        f"{path} contains {description}, which this save would destroy. Choose another directory."
    )


def _is_unused(directory: Path) -> bool:
    """Return whether `directory` holds only what an unfinished first save leaves."""
    if not directory.is_dir():
        return False
    names = {path.name for path in directory.iterdir()} - _RESERVED_NAMES - _FILE_MANAGER_NAMES
    # A concurrent first save may finish, and delete its journal, after the listing.
    return names <= read_journal(directory) or read_saved_kind(directory) is not None


def save_model(
    path: PathLike,
    kind: str,
    settings: Mapping[str, Any],
    entries: Entries,
    validate: Validator,
    known_manifests: dict[Path, bytes],
    retained_files: Mapping[str, str] | None = None,
    *,
    version: int = 1,
) -> None:
    """Write a model directory.

    validate: loads the new files. If it raises, the directory keeps its previous model.
    known_manifests: by directory, the manifest that this model last loaded or wrote. It is
        updated. If the directory has another manifest, `SaveConflictError` is raised.
    retained_files: by entry name, files of the previous model that stay in the new one.
    """
    check_destination(path, kind)
    directory = Path(path).resolve()
    encoded_entries = list(encode_entries(entries))
    files = dict(retained_files or {}) | {entry.name: entry.file_name for entry in encoded_entries}
    manifest = encode_manifest(kind, settings, files, version)
    with _translate_os_errors(path):
        directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(directory):
            check_destination(path, kind)
            try:
                _check_unchanged(path, known_manifests.get(directory))
                _write_entries(directory, encoded_entries)
                _validate_files(path, manifest, validate)
                synchronize_directory(directory)
                with write_atomically(directory / MANIFEST_NAME, None, TEMPORARY_NAME) as file:
                    file.write(manifest)
                synchronize_directory(directory)
            finally:
                # An interrupt can arrive on either side of the swap, so read the outcome from disk.
                current_files = read_file_names(directory)
                if current_files == files:
                    known_manifests[directory] = (directory / MANIFEST_NAME).read_bytes()
                delete_recorded_files(directory, current_files.values())


def _check_unchanged(path: PathLike, expected_manifest: bytes | None) -> None:
    if expected_manifest is None or read_saved_kind(Path(path)) is None:
        return
    if Path(path, MANIFEST_NAME).read_bytes() != expected_manifest:
        raise SaveConflictError(
            f"The model in {path} has changed since it was loaded, and saving would undo that "
            "change. Load it again and repeat your update, or save to another directory."
        )


def _write_entries(directory: Path, entries: list[EncodedEntry]) -> None:
    manifest_path = directory / MANIFEST_NAME
    old_files = read_file_names(directory)
    new_names = [entry.file_name for entry in entries]
    record_files(directory, [*old_files.values(), *new_names], read_permissions(manifest_path))
    for name, file_name, buffers in entries:
        # Windows cannot replace a file that is mapped, and an unchanged one needs no write.
        if _is_intact(directory / file_name):
            continue
        predecessor = directory / old_files.get(name, MANIFEST_NAME)
        permissions = read_permissions(predecessor, manifest_path)
        with write_atomically(directory / file_name, permissions, TEMPORARY_NAME) as file:
            file.writelines(buffers)


def _is_intact(path: Path) -> bool:
    """Return whether `path` exists and has the digest that its name states."""
    if not path.is_file():
        return False
    expected_digest = path.stem.rpartition("-")[2]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().startswith(expected_digest)


def _validate_files(path: PathLike, manifest: bytes, validate: Validator) -> None:
    try:
        validate(Archive.open_pending(path, manifest))
    except DamagedModelError as error:
        raise InputError(
            f"Cannot save to {path}: the model would not load again, because {error.reason}. "
            "The directory is unchanged. Check the last input for extreme values."
        ) from error


def update_entries(
    path: PathLike,
    entries: Entries,
    required_entries: Entries,
    validate: Validator,
    known_manifests: dict[Path, bytes],
) -> None:
    """Replace some entries of the model that was loaded from `path`, or saved there.

    required_entries: entries that `entries` refers to, which must be the same on disk.
    """
    directory = Path(path).resolve()
    if directory not in known_manifests or not read_saved_kind(directory):
        raise InputError(f"The model was not saved in {path}, or was deleted from it. Call save.")
    manifest = json.loads(known_manifests[directory])
    files = manifest["files"]
    for entry in encode_entries(required_entries):
        if files.get(entry.name) != entry.file_name:
            raise InputError(f"The model's {entry.name} differs from that in {path}. Call save.")
    kind = manifest["kind"]
    save_model(
        path,
        kind,
        manifest["settings"],
        entries,
        validate,
        known_manifests,
        files,
        version=manifest["version"],
    )
