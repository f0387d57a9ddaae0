"""Referring Dask workers to the directory that a model or corpus was loaded from."""

from collections.abc import Callable
from functools import partial

from ctm_plugin.parallel import Reference
from ctm_plugin.storage import Archive, ArchiveAddress
from ctm_plugin.training.fitted import get_archive


def make_reference[Value](
    owner: object, decode: Callable[[Archive], Value]
) -> Reference[Value] | None:
    """Return a reference to `decode(archive)`, unless `owner` or its directory has changed."""
    archive = get_archive(owner)
    if archive is None or archive.address is None or not archive.address.is_current():
        return None
    return Reference(partial(_decode_at, archive.address, decode))


def _decode_at[Value](address: ArchiveAddress, decode: Callable[[Archive], Value]) -> Value:
    return decode(address.open_archive())
