"""`ctm evaluate`: comparing models on held-out data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_recommender, read_links
from ctm_plugin.cli.option_groups import CorpusOptions, LogOptions, SideInformationOptions
from ctm_plugin.cli.options import (
    DocumentsPath,
    Iterations,
    LinksPath,
    Method,
    MinRating,
    NumTopics,
    RandomState,
    ReadsPath,
    Workers,
)
from ctm_plugin.cli.output import Format, Output, Plot
from ctm_plugin.cli.parsing import parse_cutoffs, parse_integers
from ctm_plugin.cli.registration import create_app, register_command
from ctm_plugin.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

app = create_app("Compare models on held-out parts of your data.")

_TABLE_LENGTHS = (20, 100)
_PLOT_LENGTHS = (5, 10, 20, 50, 100, 200)


@register_command(app, "topics")
def evaluate_topics(
    documents: DocumentsPath,
    corpus_options: CorpusOptions,
    output: Output,
    plot: Plot,
    num_topics: Annotated[
        list[str] | None,
        Option("--num-topics", help="The numbers of topics to compare.  [default: 10,20,50,100]"),
    ] = None,
    seed_count: Annotated[int, Option("--seeds", help="Fits for each number of topics.")] = 3,
    method: Method = "gibbs",
    iterations: Iterations = None,
    workers: Workers = None,
) -> None:
    """Compare numbers of topics.

    The measures are perplexity, coherence, diversity and stability.
    """
    topic_counts = parse_integers("--num-topics", num_topics)
    table = ctm.evaluate_topics(
        corpus_options.read_corpus(documents, workers),
        topic_counts or None,
        seed_count,
        method=method,
        iterations=iterations,
        workers=workers,
    )
    if plot.is_requested:
        plot.write_figure(ctm.plots.topic_choice(table))
    output.write_table(table)


@register_command(app, "recommender")
def evaluate_recommender(
    documents: DocumentsPath,
    reads: ReadsPath,
    log_options: LogOptions,
    side_options: SideInformationOptions,
    corpus_options: CorpusOptions,
    output: Output,
    plot: Plot,
    lengths: Annotated[
        list[int] | None,
        Option("-n", help="A list length; repeatable.  [default: 20 and 100; more with --plot]"),
    ] = None,
    folds: Annotated[
        int | None,
        Option("--folds", help="Run this many of 5 random folds.  [default: by time, or else 5]"),
    ] = None,
    cutoffs: Annotated[
        list[str] | None,
        Option("--cutoffs", help="A number of cutoffs, up to 1000; or a time, repeatable."),
    ] = None,
    window: Annotated[
        str | None, Option("--window", help="The test period after each cutoff, such as '14 days'.")
    ] = None,
    test: Annotated[
        Path | None, Option("--test", help="The reads to predict, with the columns of --reads.")
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", help="Also score this saved model on --test; or ctpf, to fit one."),
    ] = None,
    split_column: Annotated[
        str | None, Option("--time", help="Hold out the latest reads, by this column.")
    ] = None,
    num_topics: NumTopics = None,
    min_rating: MinRating = None,
    random_state: RandomState = 0,
    workers: Workers = None,
) -> None:
    """Compare CTR with baseline recommenders."""
    if split_column is not None:
        if log_options.time_column not in (None, split_column):
            raise InputError("--time and --time-column name different columns. Pass only one.")
        log_options = replace(log_options, time_column=split_column)
    interactions = log_options.read_log(reads, corpus_options.encoding)
    test_interactions = (
        None if test is None else log_options.read_log(test, corpus_options.encoding)
    )
    side_information = side_options.read_arguments(corpus_options.encoding)
    custom_model: ctm.CTR | ctm.CTPF | None = None
    if model == Path(ctm.CTPF.kind) and not model.exists():
        custom_model = ctm.CTPF(
            num_topics, min_rating=min_rating, random_state=random_state, workers=workers
        )
    elif model is not None:
        if test is None:
            raise InputError(f"--model {model} requires --test: reads that it was not trained on.")
        custom_model = cast("ctm.CTR | ctm.CTPF", load_recommender(model))
    lengths = lengths or list(_PLOT_LENGTHS if plot.is_requested else _TABLE_LENGTHS)
    table = ctm.evaluate_recommender(
        corpus_options.read_corpus(documents, workers),
        interactions,
        n=lengths,
        folds=folds,
        time=split_column,
        cutoffs=parse_cutoffs(cutoffs),
        window=window,
        test=test_interactions,
        model=custom_model,
        **side_information,
        day_first=log_options.day_first,
        num_topics=num_topics,
        min_rating=min_rating,
        random_state=random_state,
        workers=workers,
    )
    if plot.is_requested:
        plot.write_figure(ctm.plots.recall_curves(table))
    if output.format == Format.TABLE:
        output.write_sections(_build_sections(table, lengths))
    else:
        output.write_table(table)


def _build_sections(table: "pd.DataFrame", lengths: list[int]) -> dict[str, "pd.DataFrame"]:
    """Split an evaluation by task and list length, so that each part fits in 80 columns."""
    sections = {}
    for task, rows in table.groupby("task"):
        for length in lengths:
            section = rows[["model"]].copy()
            for name in (f"recall@{length}", f"ndcg@{length}"):
                estimates = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
                section[name] = [
                    f"{mean:.3f} ({low:.3f}-{high:.3f})" for mean, low, high in estimates
                ]
            heading = f"{task}, top {length}: {rows.test_users.max():,} test users, 95% intervals"
            sections[heading] = section.join(rows[f"coverage@{length}"])
    return sections


@register_command(app, "links")
def evaluate_links(
    documents: DocumentsPath,
    links: LinksPath,
    corpus_options: CorpusOptions,
    output: Output,
    cutoff: Annotated[int, Option("-n", help="The rank cutoff for recall.")] = 20,
    num_topics: NumTopics = None,
    random_state: RandomState = 0,
    workers: Workers = None,
) -> None:
    """Compare link predictors on held-out documents."""
    link_table = read_links(links, corpus_options.encoding)
    table = ctm.evaluate_links(
        corpus_options.read_corpus(documents, workers),
        link_table,
        n=cutoff,
        num_topics=num_topics,
        random_state=random_state,
        workers=workers,
    )
    output.write_table(table)
