"""The decorators that compile Python functions with numba, and their on-disk cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

from ctm_plugin.utils import log_status

# No "nnan" or "ninf": top-k selection masks with infinities.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


def compute_source_digest(package_directory: Path) -> str:
    """Hash every source file in `package_directory` that uses a compiling decorator."""
    markers = [f"@{decorator.__name__}".encode() for decorator in (kernel, inlined, intrinsic)]
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted(package_directory.rglob("*.py")):
        source = path.read_bytes()
        if any(marker in source for marker in markers):
            digest.update(source)
    return digest.hexdigest()


@cache
def _compute_package_digest() -> str:
    return compute_source_digest(Path(__file__).parents[1])


@cache
def _log_compilation_once() -> None:
    log_status("Compiling kernels for this machine. This takes several seconds, once.")


class _PackageCache(FunctionCache):
    """A cache that a change to any kernel invalidates; numba's tracks only the function's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _compute_package_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _log_compilation_once()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk must not fail the job.
            super().save_overload(signature, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and cache the code if a directory is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # numba has no writable cache directory.
        compiled._cache = _PackageCache(function)
    return compiled


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, and cannot allocate arrays."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)
