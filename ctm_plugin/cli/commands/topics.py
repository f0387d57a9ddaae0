"""Commands that list, label, align and export a model's topics."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_topic_model, load_topics, lock_model, make_kind_error
from ctm_plugin.cli.option_groups import DocumentOptions
from ctm_plugin.cli.options import ModelDirectory, Topic
from ctm_plugin.cli.output import Output, Plot
from ctm_plugin.cli.registration import Heading, create_app, register_command
from ctm_plugin.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

app = create_app(heading=Heading.TOPICS)

WordCount = Annotated[int, Option("-n", help="Words per topic.")]

_DEFAULT_ORDER = 1
_DEFAULT_LABEL_COUNT = 3


@register_command(app, "topics")
def list_topics(model: ModelDirectory, output: Output, plot: Plot, n: WordCount = 10) -> None:
    """List the topics, with their shares and words."""
    table = load_topics(model).summary(n)
    if plot.is_requested:
        plot.write_figure(ctm.plots.topic_sizes(table))
    output.write_table(table)


@register_command(app, "top-words")
def list_top_words(
    model: ModelDirectory, output: Output, plot: Plot, topic: Topic = None, n: WordCount = 10
) -> None:
    """List each topic's most probable words."""
    table = load_topics(model).top_words(topic, n)
    if plot.is_requested:
        plot.write_figure(ctm.plots.top_words(table))
    output.write_table(table)


@register_command(app, "label")
def label_topics(
    model: ModelDirectory,
    document_options: DocumentOptions,
    output: Output,
    topic: Annotated[int | None, Option("--topic", help="The topic to rename.")] = None,
    name: Annotated[
        str | None, Option("--name", help="Its new name; '' restores the automatic label.")
    ] = None,
    relabel: Annotated[bool, Option("--relabel", help="Compute new labels and save them.")] = False,
    corpus_path: Annotated[
        Path | None, Option("--corpus", help="Relabel with phrases from these documents.")
    ] = None,
    order: Annotated[
        int, Option("--order", help="Score a label by its words (0) or by its contexts (1).")
    ] = _DEFAULT_ORDER,
    n: Annotated[
        int, Option("-n", help="Labels per topic, when relabeling.")
    ] = _DEFAULT_LABEL_COUNT,
) -> None:
    """List, rename or recompute the topics' labels.

    With --nlp, the candidates are that pipeline's noun phrases. Relabeling preserves the names
    that were set with --name.
    """
    from ctm_plugin.topics import TopicModel, as_topics

    if (topic is None) != (name is None):
        raise InputError("To rename a topic, pass both --topic and --name.")
    if corpus_path is None:  # --nlp also applies to the model's own documents.
        replace(document_options, pipeline_name=None).reject_options("--corpus")
    should_relabel = (
        relabel
        or bool(corpus_path or document_options.pipeline_name)
        or order != _DEFAULT_ORDER
        or n != _DEFAULT_LABEL_COUNT
    )
    should_save = should_relabel or name is not None
    with lock_model(model) if should_save else nullcontext():
        owner = ctm.load(model)
        if not isinstance(owner, TopicModel | ctm.Topics):
            raise make_kind_error(model, owner.kind, TopicModel)
        if should_relabel:
            if not isinstance(owner, TopicModel):
                raise make_kind_error(model, owner.kind, TopicModel)
            corpus = None
            if corpus_path:
                corpus = document_options.read_for_topics(corpus_path, owner.topics)
            owner.relabel(corpus, order=order, n=n, nlp=document_options.pipeline)
        if topic is not None and name is not None:
            owner.rename(topic, name)
        if should_save:
            owner.save_labels(model)
    output.write_table(_build_label_table(as_topics(owner), topic))


def _build_label_table(topics: "ctm.Topics", topic: int | None) -> "pd.DataFrame":
    """Return the columns topic, label and alternatives, for one topic or for all."""
    from ctm_plugin.topics import build_topic_table

    topic_indices = topics.check_indices(topic)
    alternatives = [
        "; ".join(phrase for phrase in topics.phrases[index] if phrase != topics.labels[index])
        for index in topic_indices
    ]
    return build_topic_table(topics, topic_indices, alternatives=alternatives)


@register_command(app, "align")
def align_topics(
    model: ModelDirectory,
    earlier: Annotated[Path, Argument(metavar="EARLIER", help="The earlier model's directory.")],
    output: Output,
) -> None:
    """Copy topic numbers and names from an earlier model."""
    with lock_model(model):
        topic_model = load_topic_model(model)
        table = ctm.align_topics(topic_model, earlier)
        topic_model.save(model)
    output.write_table(table)


@register_command(app, "export")
def export_topics(
    model: ModelDirectory,
    destination: Annotated[Path, Argument(metavar="DESTINATION", help="A new directory.")],
) -> None:
    """Save only the topics, without documents or users."""
    load_topics(model).save(destination)
