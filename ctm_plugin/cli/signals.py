"""Turning termination signals into exceptions, so that temporary files are deleted."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

if sys.platform == "win32":
    _TERMINATION_SIGNALS = [signal.SIGTERM]
else:
    _TERMINATION_SIGNALS = [signal.SIGTERM, signal.SIGHUP]


def _raise_system_exit(signal_number: int, frame: FrameType | None) -> None:
    # Supervisors often signal both a process and its group; the repeat must not abort clean-up.
    if not isinstance(sys.exception(), SystemExit):
        sys.exit(128 + signal_number)


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM and SIGHUP, unless they are handled or ignored already."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    handled_signals = [
        number
        for number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in handled_signals:
        signal.signal(number, _raise_system_exit)
    try:
        yield
    finally:
        for number in handled_signals:
            signal.signal(number, signal.SIG_DFL)
