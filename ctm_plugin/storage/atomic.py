"""Atomic file replacement. Every file that the package writes for a user goes through here."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple


class Permissions(NamedTuple):
    """A file's mode bits and owner. An id of -1 stands for that of the current process."""

    mode: int
    user_id: int = -1
    group_id: int = -1


def read_permissions(*paths: Path) -> Permissions | None:
    """Return the mode bits that all existing `paths` share, and the owner of the first."""
    statuses = [path.stat() for path in paths if path.exists()]
    if not statuses:
        return None
    mode = 0o777
    for status in statuses:
        mode &= stat.S_IMODE(status.st_mode)
    return Permissions(mode, statuses[0].st_uid, statuses[0].st_gid)


@contextmanager
def write_atomically(
    path: Path, permissions: Permissions | None = None, temporary_name: str | None = None
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block raises no exception.

    permissions: by default those of the file that is replaced, or the umask's for a new file.
    temporary_name: by default a random name. A caller that holds a lock passes a fixed name, so
        that it can delete what a killed process left behind.
    """
    if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    permissions = permissions or read_permissions(path)
    temporary_path = path.with_name(temporary_name or f".ctm-{secrets.token_hex(8)}.partial")
    # A private file must not be readable even before its mode is set.
    initial_mode = 0o600 if permissions else 0o666
    try:
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, initial_mode)
        ) as file:
            if permissions:
                _set_permissions(file.fileno(), permissions)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _set_permissions(descriptor: int, permissions: Permissions) -> None:
    # Only root may change the owner, and some file systems store neither owner nor mode.
    if os.name == "posix":
        with suppress(OSError):
            os.fchown(descriptor, -1, permissions.group_id)
            os.fchown(descriptor, permissions.user_id, -1)
    with suppress(OSError):
        os.fchmod(descriptor, permissions.mode)


def synchronize_directory(directory: Path) -> None:
    """Flush the renames in `directory` to disk, so that a power failure cannot reorder them."""
    with suppress(OSError):  # Windows and some network file systems cannot open a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
