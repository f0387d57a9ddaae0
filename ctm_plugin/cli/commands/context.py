"""Commands that query a contextual PLSA model."""

from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model
from ctm_plugin.cli.option_groups import DocumentOptions
from ctm_plugin.cli.options import DocumentsPath, ModelDirectory, ResultCount, TimeColumn, Topic
from ctm_plugin.cli.output import Output, Plot
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.CONTEXTS)

ContextColumn = Annotated[
    str | None, Option("--context", help="The context's column.  [default: the model's first]")
]
LocationColumn = Annotated[str | None, Option("--place", help="The column of locations.")]


@register_command(app, "view")
def show_views(
    model: ModelDirectory,
    output: Output,
    plot: Plot,
    context: ContextColumn = None,
    values: Annotated[
        list[str] | None,
        Option("--value", help="The context's value; repeat for each crossed column."),
    ] = None,
    topic: Topic = None,
    n: ResultCount = 10,
) -> None:
    """List each topic's distinctive words in each context."""
    table = load_model(model, ctm.CPLSA).view(context, values, topic, n)
    if plot.is_requested:
        plot.write_figure(ctm.plots.views(table))
    output.write_table(table)


@register_command(app, "compare")
def compare_views(
    model: ModelDirectory,
    output: Output,
    plot: Plot,
    context: ContextColumn = None,
    topic: Topic = None,
    n: ResultCount = 5,
) -> None:
    """Compare common and context-specific words."""
    cplsa = load_model(model, ctm.CPLSA)
    if plot.is_requested:
        plot.write_figure(ctm.plots.views(cplsa.view(context, topic=topic, n=n)))
    output.write_table(cplsa.compare(context, topic, n))


@register_command(app, "impact")
def show_impact(
    model: ModelDirectory,
    output: Output,
    context: ContextColumn = None,
    topic: Topic = None,
    n: ResultCount = 5,
) -> None:
    """List the words that changed most after a date."""
    output.write_table(load_model(model, ctm.CPLSA).impact(context, topic, n))


@register_command(app, "coverage")
def show_coverage(
    model: ModelDirectory, output: Output, context: ContextColumn = None, topic: Topic = None
) -> None:
    """List each context's topic proportions."""
    output.write_table(load_model(model, ctm.CPLSA).coverage(context, topic))


@register_command(app, "life-cycle")
def show_life_cycle(
    model: ModelDirectory,
    time: TimeColumn,
    output: Output,
    plot: Plot,
    location: LocationColumn = None,
    topic: Topic = None,
) -> None:
    """List each topic's weight over time, by location."""
    table = load_model(model, ctm.CPLSA).life_cycle(time, location, topic)
    if plot.is_requested:
        plot.write_figure(ctm.plots.life_cycle(table))
    output.write_table(table)


@register_command(app, "snapshot")
def show_snapshot(
    model: ModelDirectory,
    time: TimeColumn,
    output: Output,
    plot: Plot,
    location: LocationColumn = None,
    topic: Topic = None,
) -> None:
    """List the weights of topics and locations, by period."""
    table = load_model(model, ctm.CPLSA).snapshot(time, location, topic)
    if plot.is_requested:
        plot.write_figure(ctm.plots.snapshot(table))
    output.write_table(table)


@register_command(app, "annotate-in-context")
def annotate_documents_in_context(
    model: ModelDirectory,
    documents: DocumentsPath,
    document_options: DocumentOptions,
    output: Output,
) -> None:
    """Infer documents' topics from their text and metadata."""
    from ctm_plugin.topics import build_annotation_table

    cplsa = load_model(model, ctm.CPLSA)
    corpus = document_options.read_for_topics(documents, cplsa.topics)
    proportions = cplsa.transform_in_context(corpus)
    output.write_annotations([build_annotation_table(cplsa.topics, corpus.ids, proportions)])
