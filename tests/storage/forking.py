"""Helpers for tests that fork a process, or kill one while it writes."""

import multiprocessing
import os
import signal
from itertools import count

import pytest

requires_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="requires os.fork")


def run_in_fork(function):
    """Call `function` in a forked child process, and return the child's exit code."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    return child.exitcode


def schedule_kill(fsync_count):
    """Make this process kill itself at the first `os.fsync` call after `fsync_count` calls."""
    call_indices = count()

    def count_fsync(descriptor):
        if next(call_indices) == fsync_count:
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = count_fsync
