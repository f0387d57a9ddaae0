"""Checking that gensim is usable, before a feature imports its classes."""

import re

from ctm_plugin.exceptions import MissingDependencyError

MINIMUM_VERSION = "4.4"


def _parse_release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def require_gensim() -> None:
    """Raise `MissingDependencyError` unless gensim imports and is at least MINIMUM_VERSION."""
    try:
        import gensim
    except Exception as error:  # An ABI mismatch raises ValueError, an old release SyntaxError.
        is_missing = isinstance(error, ModuleNotFoundError) and error.name == "gensim"
        if is_missing:
            raise _make_error("it is not installed") from None
        raise _make_error(f"importing it raised {type(error).__name__}: {error}") from error
    # A directory named gensim on sys.path imports as a namespace package, with no version.
    version = getattr(gensim, "__version__", None)
    if version is None:
        raise _make_error("it is not installed")
    if _parse_release(version) < _parse_release(MINIMUM_VERSION):
        raise _make_error(f"version {version} is installed")


def check_method_dependency(method: str) -> str:
    """Return `method`, after checking that the library that it requires is installed."""
    if method == "gensim":
        require_gensim()
    return method


def _make_error(cause: str) -> MissingDependencyError:
    return MissingDependencyError(
        f"This feature requires gensim {MINIMUM_VERSION} or later, but {cause}. "
        "Run: ctm install-gensim"
    )
