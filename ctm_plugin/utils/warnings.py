"""Emitting a `DataWarning`, and collecting those of one thread."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from traceback import walk_stack

from ctm_plugin.exceptions import DataWarning

_collected_warnings: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


def emit_warning(message: str) -> None:
    """Issue a `DataWarning` at the user's line, unless `collect_warnings` is active."""
    messages = _collected_warnings.get()
    if messages is None:
        warnings.warn(message, DataWarning, stacklevel=_find_caller_stack_level())
    elif message not in messages:
        messages.append(message)


def _find_caller_stack_level() -> int:
    """Return the stack level, relative to `emit_warning`, of the first frame of another package."""
    frames = walk_stack(sys._getframe(1))
    module_names = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    internal_names = list(takewhile(lambda name: name.startswith("ctm_plugin."), module_names))
    return 1 + len(internal_names)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Redirect this thread's warnings to a list; `catch_warnings` would affect every thread."""
    messages: list[str] = []
    token = _collected_warnings.set(messages)
    try:
        yield messages
    finally:
        _collected_warnings.reset(token)
