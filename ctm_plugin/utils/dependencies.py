"""Importing optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctm_plugin.exceptions import MissingDependencyError


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that names `feature` and its `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"{feature} needs {error.name}. "
            f'In the project\'s directory, run: pip install ".[{extra}]"'
        ) from None
