"""Time every public method, every command, the spaCy component and the web API.

Jobs are discovered by inspection and get their arguments by name, so a new one cannot be missed.
Inputs are simulated. Memory is the peak of the resident megabytes that a job adds (Linux only).
If a job rejects its input, the others still run, and the exit status is 1.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer
from command_jobs import iter_commands
from harness import CTM_COMMAND, measure_seconds
from job_inputs import SHAPES, Arguments, Shape, write_inputs
from python_jobs import Job, iter_python_jobs

import ctm_plugin as ctm

POLL_SECONDS = 0.01
MIN_GROWTH_MEGABYTES = 5  # A ratio of smaller peaks would be noise.


class Measurement(NamedTuple):
    seconds: float
    megabytes: float


def read_megabytes(process_id: int | str, field: str) -> float:
    """Return a memory field of /proc/<process_id>/status, or 0 if the process has exited."""
    match = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(match[1]) / 1024 if match else 0


def measure_job(job: Job) -> Measurement:
    Path("/proc/self/clear_refs").write_text("5")  # This resets VmHWM, the peak.
    initial_megabytes = read_megabytes("self", "VmRSS")
    seconds = measure_seconds(job)
    return Measurement(seconds, read_megabytes("self", "VmHWM") - initial_megabytes)


def measure_process(arguments: list[str]) -> Measurement:
    """Run `ctm` with `arguments`. Raise ChildProcessError with its standard error if it fails."""
    peak_megabytes = 0.0
    with tempfile.TemporaryFile("w+") as error_file:
        start_time = time.perf_counter()
        command = [*CTM_COMMAND, *arguments]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=error_file)
        while process.poll() is None:
            with suppress(OSError):
                peak_megabytes = max(peak_megabytes, read_megabytes(process.pid, "VmHWM"))
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - start_time
        if process.returncode:
            error_file.seek(0)
            raise ChildProcessError(error_file.read())
    return Measurement(seconds, peak_megabytes)


def iter_measurers(arguments: Arguments) -> Iterator[tuple[str, Callable[[], Measurement]]]:
    for name, job in iter_python_jobs(arguments):
        yield name, partial(measure_job, job)
    for name, command_arguments in iter_commands(arguments):
        yield name, partial(measure_process, command_arguments)


def measure_shape(shape: Shape, pattern: str) -> pd.DataFrame:
    """Return a row for each job whose name matches `pattern`. That of a failed job is NaN."""
    measurements = {}
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for name, measure in iter_measurers(write_inputs(shape)):
            if not re.search(pattern, name):
                continue
            try:
                seconds, megabytes = measurements[name] = measure()
            except (ctm.InputError, ChildProcessError) as error:
                measurements[name] = Measurement(np.nan, np.nan)
                print(f"{name} failed: {error}", file=sys.stderr)
            else:
                print(f"{seconds:8.3f} s {megabytes:6.0f} MB  {name}", file=sys.stderr)
    return pd.DataFrame.from_dict(measurements, orient="index", columns=["s", "MB"])


def format_figure(value: float) -> str:
    return f"{value:.3f}" if value < 10 else f"{value:.0f}"


def main(
    shapes: Annotated[
        list[str], typer.Option("--shape", help=f"One of {', '.join(SHAPES)}. Repeat it for more.")
    ] = tuple(SHAPES),
    only: Annotated[str, typer.Option(help="A regular expression that selects jobs.")] = "",
    output: Annotated[Path | None, typer.Option(help="Also write the table as CSV.")] = None,
) -> None:
    if unknown_shapes := set(shapes) - SHAPES.keys():
        raise typer.BadParameter(f"unknown shapes {sorted(unknown_shapes)}.", param_hint="--shape")
    measure_shape(SHAPES["small"], f"^(?!ctm ).*(?:{only})")  # Import and compile before timing.
    results = {name: measure_shape(SHAPES[name], only) for name in shapes}
    table = pd.concat(results, axis=1)
    if {"usual", "tenfold"} <= results.keys():
        megabytes = table.xs("MB", axis=1, level=1).clip(lower=MIN_GROWTH_MEGABYTES)
        table["growth", "s"] = table["tenfold", "s"] / table["usual", "s"]
        table["growth", "MB"] = megabytes["tenfold"] / megabytes["usual"]
    print(table.to_string(float_format=format_figure))
    if output:
        table.to_csv(output)
    if not np.isfinite(table.to_numpy(float)).all():
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
