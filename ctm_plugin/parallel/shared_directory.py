"""Temporary directories that a cluster's workers read and write."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def create_shared_directory(parent: Path) -> Iterator[Path]:
    """Yield a new hidden directory in parent, and delete it on exit.

    Its mode follows the umask. `tempfile` always uses 0700, which excludes another user's workers.
    """
    directory = parent / f".ctm-{secrets.token_hex(8)}"
    directory.mkdir(parents=True)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
