"""Time the processes of the main job, with an empty kernel cache and with a full one."""

import os
import subprocess
import tempfile

import typer
from harness import CTM_COMMAND, DataDirectory, measure_seconds, report_figures
from loaders import DOCUMENTS_FILE, INTERACTIONS_FILE


def measure_process(arguments: list[str], directory: str, repeats: int = 1) -> float:
    """Return the median duration of `ctm`, with `directory` as its cwd and its kernel cache."""
    return measure_seconds(
        subprocess.run,
        [*CTM_COMMAND, *arguments],
        repeats=repeats,
        check=True,
        stdout=subprocess.DEVNULL,
        cwd=directory,
        env=os.environ | {"NUMBA_CACHE_DIR": directory},
    )


def main(data: DataDirectory, repeats: int = 3) -> None:
    articles = data.resolve() / "citeulike-a-abstracts"
    documents = str(articles / DOCUMENTS_FILE)
    options = ["--text", "title", "--text", "text", "--reads", str(articles / INTERACTIONS_FILE)]
    commands = {
        "train": ["train", "ctr", documents, "model", *options],
        "topics": ["topics", "model"],
        "recommend": ["recommend", "model", "--user", "5"],
    }
    with tempfile.TemporaryDirectory() as directory:
        uncached_seconds = sum(
            measure_process(arguments, directory) for arguments in commands.values()
        )
        cached_seconds = {
            name: measure_process(arguments, directory, repeats)
            for name, arguments in commands.items()
        }
        report_figures(
            "seconds",
            help=measure_process(["--help"], directory, repeats),
            **cached_seconds,
            compilation=uncached_seconds - sum(cached_seconds.values()),
        )


if __name__ == "__main__":
    typer.run(main)
