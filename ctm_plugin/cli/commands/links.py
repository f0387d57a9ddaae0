"""Commands that query a model of linked documents."""

from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_link_model, load_model, load_pipeline, read_links
from ctm_plugin.cli.option_groups import DocumentOptions
from ctm_plugin.cli.options import (
    DocumentsPath,
    ItemId,
    LinksPath,
    ModelDirectory,
    PipelineName,
    QueryId,
    QueryText,
    ResultCount,
)
from ctm_plugin.cli.output import Output
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.LINKS)


@register_command(app, "links")
def suggest_links(
    model: ModelDirectory,
    output: Output,
    id: QueryId = None,
    text: QueryText = None,
    n: ResultCount = 10,
    pipeline_name: PipelineName = None,
) -> None:
    """Suggest links for a document or a text."""
    link_model = load_link_model(model)
    output.write_table(link_model.suggest_links(id, n, text=text, nlp=load_pipeline(pipeline_name)))


@register_command(app, "words")
def suggest_words(
    model: ModelDirectory,
    target: Annotated[list[str], Option("--target", help="A linked document's id; repeatable.")],
    output: Output,
    n: ResultCount = 10,
) -> None:
    """Predict a document's words from its links."""
    output.write_table(load_link_model(model).suggest_words(target, n))


@register_command(app, "offsets")
def show_offsets(model: ModelDirectory, id: ItemId, output: Output, n: ResultCount = 10) -> None:
    """Compare a document's topics from text and from links."""
    output.write_table(load_model(model, ctm.LinkOffsets).offsets(id, n))


@register_command(app, "communities")
def list_communities(model: ModelDirectory, output: Output, n: ResultCount = 5) -> None:
    """List the top nodes of each topic's community."""
    output.write_table(load_model(model, ctm.NetPLSA).communities(n))


@register_command(app, "annotate-linked")
def annotate_linked_documents(
    model: ModelDirectory,
    documents: DocumentsPath,
    links: LinksPath,
    document_options: DocumentOptions,
    output: Output,
) -> None:
    """Infer documents' topics from their text and links."""
    from ctm_plugin.topics import build_annotation_table

    netplsa = load_model(model, ctm.NetPLSA)
    corpus = document_options.read_for_topics(documents, netplsa.topics)
    proportions = netplsa.transform_linked(corpus, read_links(links, document_options.encoding))
    output.write_annotations([build_annotation_table(netplsa.topics, corpus.ids, proportions)])
