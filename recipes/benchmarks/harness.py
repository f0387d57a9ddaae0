"""Timing, memory measurement and reporting for the benchmark scripts."""

import multiprocessing
import re
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import psutil
import typer

import ctm_plugin as ctm

THREAD_COUNT = 2
CTM_COMMAND = (sys.executable, "-m", "ctm_plugin")
MEMORY_POLL_SECONDS = 0.05

DataDirectory = Annotated[
    Path,
    typer.Argument(exists=True, file_okay=False, help="The data sets; see docs/datasets.md."),
]

warnings.filterwarnings("ignore", category=ctm.DataWarning)
warnings.filterwarnings("ignore", "The training result may differ")  # tomotopy, with two workers


def select_names(option: str, requested: list[str] | None, choices: Collection[str]) -> list[str]:
    """Return the validated values of a repeatable option, or all `choices` if it was not given."""
    for name in requested or []:
        if name not in choices:
            message = f"{name!r} is not one of {', '.join(choices)}."
            raise typer.BadParameter(message, param_hint=option)
    return list(dict.fromkeys(requested or choices))


def measure_call[Result](
    function: Callable[..., Result], *args: Any, repeats: int = 1, **kwargs: Any
) -> tuple[float, Result]:
    """Return the median duration in seconds of `function(*args, **kwargs)`, and its last result."""
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        result = function(*args, **kwargs)
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations), result


def measure_seconds(
    function: Callable[..., object], *args: Any, repeats: int = 1, **kwargs: Any
) -> float:
    """Return the median duration in seconds of `function(*args, **kwargs)`."""
    seconds, _ = measure_call(function, *args, repeats=repeats, **kwargs)
    return seconds


def measure_command(*arguments: object) -> float:
    """Return the duration in seconds of a `ctm` process."""
    command = [*CTM_COMMAND, *map(str, arguments)]
    return measure_seconds(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def measure_memory(process: psutil.Process) -> int:
    """Return the resident bytes of a process and its descendants, less mapped files. Linux only."""
    kilobytes = 0
    with suppress(OSError, psutil.Error):  # A process can exit at any time.
        for member in (process, *process.children(recursive=True)):
            status = Path(f"/proc/{member.pid}/status").read_text()
            kilobytes += sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))
    return 1024 * kilobytes


def _send_result(sender: Connection, function: Callable[..., object], args: tuple) -> None:
    sender.send(function(*args))


def run_in_subprocess[Result](function: Callable[..., Result], *args: Any) -> tuple[Result, float]:
    """Return the result of `function(*args)` in a new process, and its peak memory in GB."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send_result, args=(sender, function, args))
    child.start()
    sender.close()  # so that `recv` raises EOFError if the child fails
    process = psutil.Process(child.pid)
    peak_bytes = 0
    while not receiver.poll(MEMORY_POLL_SECONDS):
        peak_bytes = max(peak_bytes, measure_memory(process))
    result = receiver.recv()
    child.join()
    return result, peak_bytes / 1e9


def report_figures(title: str, /, **figures: float) -> None:
    """Print one line of named figures. Raise ValueError if one is NaN or infinite."""
    fields = []
    for name, value in figures.items():
        if not np.isfinite(value):
            raise ValueError(f"Figure {name!r} of {title!r} must be finite; got {value}.")
        is_integer = isinstance(value, int | np.integer)
        fields.append(f"{name} {value}" if is_integer else f"{name} {value:.4g}")
    print(f"{title}: {', '.join(fields)}", flush=True)


def report_speedup(
    title: str, peer_name: str, peer_seconds: float, seconds: float, **figures: float
) -> None:
    """Print a peer's duration, ours, and their ratio, followed by any other `figures`."""
    durations = {peer_name: peer_seconds, "ours": seconds}
    report_figures(title, **durations, speedup=peer_seconds / seconds, **figures)
