"""Commands that relate topic proportions to time and other metadata."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_topic_model
from ctm_plugin.cli.option_groups import CorpusOptions, FitOptions
from ctm_plugin.cli.options import (
    Bins,
    DayFirst,
    DocumentsPath,
    ModelDirectory,
    ResultCount,
    Separator,
    TimeColumn,
    Topic,
    ValueFilters,
)
from ctm_plugin.cli.output import Output, Plot
from ctm_plugin.cli.parsing import parse_assignments, parse_bins
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.TRENDS)


@register_command(app, "trends")
def list_trends(
    model: ModelDirectory,
    by: Annotated[list[str], Option("--by", help="A column, or several crossed: year+party.")],
    output: Output,
    plot: Plot,
    bins: Bins = None,
    topic: Topic = None,
    only: ValueFilters = None,
    separator: Separator = None,
    day_first: DayFirst = None,
) -> None:
    """List topic shares by period or group, with intervals."""
    topic_model = load_topic_model(model)
    table = ctm.trends(
        topic_model,
        by,
        bins=parse_bins(bins),
        separator=separator,
        only=parse_assignments("--only", only),
        day_first=day_first,
    )
    table = table[table.topic.isin(topic_model.topics.check_indices(topic))]
    if plot.is_requested:
        plot.write_figure(ctm.plots.trends(table))
    output.write_table(table)


@register_command(app, "hot")
def rank_topics_by_slope(
    model: ModelDirectory,
    time: TimeColumn,
    output: Output,
    bins: Bins = None,
    day_first: DayFirst = None,
) -> None:
    """Rank topics by the slope of their share over time."""
    topic_model = load_topic_model(model)
    table = ctm.hot_topics(topic_model, time, bins=parse_bins(bins), day_first=day_first)
    output.write_table(table)


@register_command(app, "together")
def list_correlated_topics(
    model: ModelDirectory,
    time: TimeColumn,
    output: Output,
    bins: Bins = None,
    day_first: DayFirst = None,
    n: ResultCount = 20,
) -> None:
    """List topic pairs whose shares correlate over time."""
    topic_model = load_topic_model(model)
    table = ctm.moving_together(topic_model, time, bins=parse_bins(bins), day_first=day_first, n=n)
    output.write_table(table)


@register_command(app, "evolution")
def show_theme_evolution(
    documents: DocumentsPath,
    time: TimeColumn,
    corpus_options: CorpusOptions,
    fit_options: FitOptions,
    output: Output,
    plot: Plot,
    bins: Bins = "year",
    threshold: Annotated[
        float | None, Option("--threshold", help="The maximum KL divergence of an edge.")
    ] = None,
    day_first: DayFirst = None,
) -> None:
    """Fit topics to each period, and link adjacent periods."""
    table = ctm.theme_evolution(
        corpus_options.read_corpus(documents, fit_options.workers),
        time,
        bins=parse_bins(bins),
        threshold=threshold,
        day_first=day_first,
        **asdict(fit_options),
    )
    if plot.is_requested:
        plot.write_figure(ctm.plots.evolution(table))
    output.write_table(table)
