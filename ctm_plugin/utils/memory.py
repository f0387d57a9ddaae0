"""Rejecting a job that would exceed the available memory, before it starts."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from ctm_plugin.exceptions import InputError

_CGROUP_LIMIT_PATHS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Thread stacks, allocator arenas, BLAS buffers and blocks of rows, which no estimate counts.
_OVERHEAD_FRACTION = 0.25
_MAX_OVERHEAD_BYTES = 600_000_000


def get_memory_limit() -> float:
    """Return the minimum of the physical memory and the container's limit, in bytes."""
    if sys.platform == "win32":
        return math.inf
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CGROUP_LIMIT_PATHS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def get_address_space_limit() -> float:
    """Return the limit that `ulimit -v` sets, in bytes."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit if limit > 0 else math.inf


def read_memory_usage() -> tuple[int, int]:
    """Return this process's private resident bytes and its address space; zeros without /proc."""
    try:
        page_counts = Path("/proc/self/statm").read_text().split()[:3]
    except OSError:
        return 0, 0
    total_pages, resident_pages, shared_pages = map(int, page_counts)
    page_size = os.sysconf("SC_PAGE_SIZE")
    return (resident_pages - shared_pages) * page_size, total_pages * page_size


def require_memory(required_bytes: float, remedy: str, *, mapped_bytes: float = 0) -> None:
    """Raise InputError unless `required_bytes` more bytes are available.

    mapped_bytes: further arrays in temporary files, which occupy address space only.
    """
    resident_bytes, address_space_bytes = read_memory_usage()
    for required, available in (
        (required_bytes, get_memory_limit() - resident_bytes),
        (required_bytes + mapped_bytes, get_address_space_limit() - address_space_bytes),
    ):
        required += min(_OVERHEAD_FRACTION * required, _MAX_OVERHEAD_BYTES)
        if required > available:
            raise InputError(
                f"This job requires about {required / 1e9:,.1f} GB of memory, and "
                f"{max(available, 0) / 1e9:,.1f} GB are available. {remedy}"
            )
