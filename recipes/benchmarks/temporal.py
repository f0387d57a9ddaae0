"""Compare CTR's recall with trending lists on logs that are split by time."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from baselines import compute_trending_scores, make_constant_scorer
from harness import DataDirectory, report_figures, select_names
from loaders import load_corpus, load_log, load_publication_times
from metrics import Scorer, compute_recall
from splits import TemporalSplit, split_by_time

import ctm_plugin as ctm

WINDOW_DAYS = {"ifdb": 30, "bitcoin-issues": 14}
TRENDING_HALF_LIFE_DAYS = {
    **{f"trending, {days}-day half-life": days for days in (1, 3, 7, 14, 30, 90, 365)},
    "popularity": math.inf,
}


def make_scorers(lda: ctm.LDA, split: TemporalSplit) -> dict[str, Scorer]:
    corpus = lda.corpus
    reads = split.train_log.assign(item=corpus.index.get_ids(split.train_log.item.to_numpy()))
    scorers = {
        "CTR": ctm.CTR(topics=lda).fit(corpus, reads, published="published").scores,
        "CTR without times": ctm.CTR(topics=lda).fit(corpus, reads.drop(columns="time")).scores,
    }
    for name, half_life in TRENDING_HALF_LIFE_DAYS.items():
        item_scores = compute_trending_scores(split.train_log, len(corpus), half_life)
        scorers[name] = make_constant_scorer(item_scores)
    return scorers


def compare_recall(title: str, lda: ctm.LDA, splits: list[TemporalSplit]) -> None:
    """Report recall over all cutoffs, each weighted by its number of test users."""
    results = []
    user_counts = []
    for split in splits:
        if user_count := len(split.interactions.test_users):
            scorers = make_scorers(lda, split).items()
            results.append(
                {name: compute_recall(score, split.interactions) for name, score in scorers}
            )
            user_counts.append(user_count)
    if not results:
        raise ValueError(f"{title} has no test user at any cutoff; lower --skip-days.")
    report_figures(title, cutoffs=len(results), test_users=sum(user_counts))
    recalls = np.average([pd.DataFrame(result) for result in results], axis=0, weights=user_counts)
    mean_recalls = pd.DataFrame(recalls, list(results[0]["CTR"]), list(results[0]))
    for name, recall in mean_recalls.items():
        report_figures(f"{title}, {name}", **recall)
    # Selecting the half-life on the test set favors the trending list.
    best_trending = mean_recalls[list(TRENDING_HALF_LIFE_DAYS)].max(axis=1)
    report_figures(f"{title}, CTR / best trending list", **mean_recalls["CTR"] / best_trending)
    ratios = mean_recalls["CTR"] / mean_recalls["CTR without times"]
    report_figures(f"{title}, CTR / CTR without times", **ratios)


def make_splits(
    directory: Path, split_count: int, skip_days: int, *, shuffle_times: bool
) -> list[TemporalSplit]:
    log = load_log(directory)
    if shuffle_times:
        log["time"] = np.random.default_rng(0).permutation(log.time)
    splits = split_by_time(
        log,
        load_publication_times(directory),
        WINDOW_DAYS[directory.name],
        split_count=split_count,
        skip_days=skip_days,
    )
    return list(splits)


def main(
    data: DataDirectory,
    num_topics: int = 200,
    split_count: int = 12,
    skip_days: int = 0,
    data_set: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    shuffle_times: Annotated[
        bool, typer.Option(help="Also compare after permuting the log's times among its rows.")
    ] = False,
) -> None:
    for name in select_names("--data-set", data_set, WINDOW_DAYS):
        directory = data / name
        lda = ctm.LDA(num_topics).fit(load_corpus(directory, ["title", "text"]))
        splits = make_splits(directory, split_count, skip_days, shuffle_times=False)
        compare_recall(name, lda, splits)
        if shuffle_times:
            splits = make_splits(directory, split_count, skip_days, shuffle_times=True)
            compare_recall(f"{name}, shuffled times", lda, splits)


if __name__ == "__main__":
    typer.run(main)
