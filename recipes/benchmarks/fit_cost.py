"""Measure the time and peak memory of CTR's whole default fit, with and without times.

It uses only the public interface, so PYTHONPATH can select another version of the package.
"""

import statistics
from pathlib import Path

import pandas as pd
import typer
from harness import THREAD_COUNT, DataDirectory, measure_seconds, report_figures, run_in_subprocess

import ctm_plugin as ctm

DATA_SETS = ("ifdb", "bitcoin-issues")
WARM_UP_NUM_TOPICS = 2


def measure_fit(directory: Path, num_topics: int | None, has_times: bool) -> float:
    """Return the seconds that the topics and the recommender take to fit."""
    corpus = ctm.Corpus.read(directory / "docs.jsonl.gz", ["title", "text"])
    reads = pd.read_csv(directory / "interactions.csv.gz")
    if not has_times:
        reads = reads[["user", "item"]]
    return measure_seconds(ctm.CTR(num_topics, workers=THREAD_COUNT).fit, corpus, reads)


def main(data: DataDirectory, num_topics: int | None = None, repeats: int = 1) -> None:
    print(f"Package: {Path(ctm.__file__).parent}", flush=True)
    # This fills the cache of compiled kernels.
    run_in_subprocess(measure_fit, data / DATA_SETS[0], WARM_UP_NUM_TOPICS, True)
    for name in DATA_SETS:
        for label, has_times in {"without times": False, "with times": True}.items():
            runs = [
                run_in_subprocess(measure_fit, data / name, num_topics, has_times)
                for _ in range(repeats)
            ]
            seconds, peak_gb = map(statistics.median, zip(*runs, strict=True))
            report_figures(f"{name}, {label}", seconds=seconds, peak_gb=peak_gb)


if __name__ == "__main__":
    typer.run(main)
