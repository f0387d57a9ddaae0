"""Status messages through `logging`, and progress bars on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_logger = logging.getLogger("ctm_plugin")
_logger.addHandler(logging.NullHandler())


def log_status(message: str) -> None:
    """Log `message` at level INFO on the logger "ctm_plugin"."""
    _logger.info(message, stacklevel=2)


@contextmanager
def track_progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar if standard error is a terminal, and yield a function that advances it.

    total: the number of steps; None if it is unknown, or 0 to show no bar.
    """
    if total == 0 or sys.stderr is None or not sys.stderr.isatty():
        yield lambda step_count: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn() if total else progress.TextColumn("{task.completed}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(description, total=total)
        yield lambda step_count: display.advance(task, step_count)
