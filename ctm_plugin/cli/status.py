"""Writing the package's log records to standard error while a command runs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("ctm_plugin")


class _StandardErrorHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because a progress bar replaces it temporarily."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def log_to_standard_error() -> Iterator[None]:
    """Write records of level INFO and above as plain messages, until the block ends."""
    handler = _StandardErrorHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
        logger.removeHandler(handler)
