"""Run every benchmark script and subcommand on tiny synthetic data.

The exit status is 1 if any of them fails, which includes reporting a NaN or an infinite figure.
The figures themselves mean nothing at this size.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from smoke_data import write_data_sets

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 1200

# They run in a temporary directory, two at a time. The slowest are first.
COMMANDS = [
    "everything.py --shape small --output everything.csv",
    "commands.py data --repeats 1",
    "lda.py data --num-topics 4 --gensim-num-topics 4",
    "context.py data --num-topics 4",
    "scale.py cluster data cluster --num-topics 4",
    "scale.py tenfold data tenfold --num-topics 4",
    "scale.py raw data raw --num-topics 4",
    "scale.py links links --document-count 500",
    "scale.py ctr ctr --user-count 60 --document-count 200 --sample-count 1500 --num-topics 4",
    "accuracy.py data --seeds 1 --num-topics 4",
    "accuracy.py data --seeds 1 --num-topics 4 --data-set citeulike-t --task warm --no-als",
    "temporal.py data --split-count 2 --num-topics 4 --shuffle-times",
    "fit_cost.py data --num-topics 4",
    "new_items.py data --num-topics 4",
    "recommenders.py data --num-topics 4 --ctpf-num-topics 4",
    "labels.py data --num-topics 4 --output labels.json",
    "explorer.py data --num-topics 4 --user-count 30 --duration 1",
    "networks.py speed data --author-num-topics 4",
    "networks.py links data --seeds 1",
    "networks.py authors data --num-topics 4 --sweeps 5 --passes 1",
    "networks.py events data --seeds 1 --train-count 300",
    "kernels.py --document-count 400 --megabytes 16",
]


def run_benchmark(command: str, directory: str) -> bool:
    """Run one of COMMANDS in `directory`, print its output, and return whether it passed."""
    script_name, *arguments = command.split()
    start_time = time.monotonic()
    process = subprocess.run(
        [sys.executable, SCRIPT_DIRECTORY / script_name, *arguments],
        cwd=directory,
        env=os.environ | {"TYPER_STANDARD_TRACEBACK": "1"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    seconds = time.monotonic() - start_time
    has_passed = process.returncode == 0 and bool(process.stdout)
    status = "PASSED" if has_passed else "FAILED"
    output = process.stdout if has_passed else process.stdout + process.stderr
    print(f"{status} in {seconds:.0f} s: {command}\n{output}", flush=True)
    return has_passed


def main(
    only: Annotated[str, typer.Option(help="A regular expression that selects commands.")] = "",
) -> None:
    commands = [command for command in COMMANDS if re.search(only, command)]
    if not commands:
        raise typer.BadParameter(f"{only!r} matches no command.", param_hint="--only")
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(2) as pool:
        write_data_sets(Path(directory, "data"))
        outcomes = list(pool.map(partial(run_benchmark, directory=directory), commands))
    print(f"{sum(outcomes)} of {len(outcomes)} benchmarks passed.")
    if not all(outcomes):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
