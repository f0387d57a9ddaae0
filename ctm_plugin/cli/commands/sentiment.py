"""Commands that query a topic-sentiment model."""

from pathlib import Path
from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model
from ctm_plugin.cli.option_groups import DocumentOptions
from ctm_plugin.cli.options import Bins, DayFirst, ModelDirectory, Topic
from ctm_plugin.cli.output import Output, Plot
from ctm_plugin.cli.parsing import parse_bins
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.SENTIMENT)

_OPINION_COUNT = 3


@register_command(app, "opinions")
def list_opinions(
    model: ModelDirectory,
    document_options: DocumentOptions,
    output: Output,
    topic: Topic = None,
    n: Annotated[
        int | None,
        Option("-n", help="Sentences per facet and sentiment.  [default: 3; all with --documents]"),
    ] = None,
    documents: Annotated[
        Path | None, Option("--documents", help="Classify the sentences of this file instead.")
    ] = None,
) -> None:
    """List each facet's top sentences, by sentiment."""
    sentiment_model = load_model(model, ctm.TopicSentiment)
    if documents is None:
        document_options.reject_options("--documents")
        output.write_table(sentiment_model.opinions(topic, _OPINION_COUNT if n is None else n))
        return
    corpus = document_options.read_for_topics(documents, sentiment_model.topics)
    nlp = document_options.pipeline
    if n is not None:
        output.write_table(sentiment_model.opinions(topic, n, corpus, nlp=nlp))
        return
    table = sentiment_model.sentences(corpus, nlp=nlp)
    if topic is not None:
        table = table[table.topic.isin(sentiment_model.topics.check_indices(topic))]
    output.write_table(table)


@register_command(app, "sentiment")
def count_opinions(
    model: ModelDirectory,
    output: Output,
    plot: Plot,
    by: Annotated[str | None, Option("--by", help="A column to group by.")] = None,
    bins: Bins = None,
    day_first: DayFirst = None,
) -> None:
    """Count each facet's opinions, in total or by group."""
    sentiment_model = load_model(model, ctm.TopicSentiment)
    table = sentiment_model.sentiment(by, bins=parse_bins(bins), day_first=day_first)
    if plot.is_requested:
        plot.write_figure(ctm.plots.sentiment(table))
    output.write_table(table)
