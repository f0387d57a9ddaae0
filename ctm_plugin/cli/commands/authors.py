"""Commands that query an author-topic model."""

from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model, load_pipeline
from ctm_plugin.cli.options import (
    ModelDirectory,
    PipelineName,
    QueryId,
    QueryText,
    ResultCount,
    Topic,
)
from ctm_plugin.cli.output import Output
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.AUTHORS)


@register_command(app, "experts")
def list_experts(
    model: ModelDirectory, output: Output, topic: Topic = None, n: ResultCount = 10
) -> None:
    """List the authors who write most on each topic."""
    output.write_table(load_model(model, ctm.AuthorTopic).experts(topic, n))


@register_command(app, "reviewers")
def find_reviewers(
    model: ModelDirectory,
    output: Output,
    id: QueryId = None,
    text: QueryText = None,
    authors: Annotated[
        list[str] | None, Option("--authors", help="An author of the document; repeatable.")
    ] = None,
    n: ResultCount = 10,
    pipeline_name: PipelineName = None,
) -> None:
    """Find reviewers, excluding authors and co-authors."""
    author_model = load_model(model, ctm.AuthorTopic)
    table = author_model.reviewers(text, authors, n, id=id, nlp=load_pipeline(pipeline_name))
    output.write_table(table)


@register_command(app, "attribute")
def attribute_text(
    model: ModelDirectory,
    text: Annotated[str, Option("--text", help="The text to attribute.")],
    output: Output,
    n: ResultCount = 10,
    pipeline_name: PipelineName = None,
) -> None:
    """List the most probable authors of a text."""
    author_model = load_model(model, ctm.AuthorTopic)
    output.write_table(author_model.attribute(text, n, nlp=load_pipeline(pipeline_name)))


@register_command(app, "unusual")
def list_outliers(
    model: ModelDirectory,
    output: Output,
    author: Annotated[
        str | None, Option("--author", help="List this author's documents instead of authors.")
    ] = None,
    n: ResultCount = 10,
) -> None:
    """List atypical authors, or one's atypical documents."""
    output.write_table(load_model(model, ctm.AuthorTopic).unusual(author, n))


@register_command(app, "similar-authors")
def find_similar_authors(
    model: ModelDirectory,
    author: Annotated[str, Option("--author", help="The author to compare with.")],
    output: Output,
    n: ResultCount = 10,
) -> None:
    """List the authors with the most similar topics."""
    output.write_table(load_model(model, ctm.AuthorTopic).similar_authors(author, n))
