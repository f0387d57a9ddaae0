"""Commands that annotate and find documents, for any model with topics."""

from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_pipeline, load_topic_model
from ctm_plugin.cli.option_groups import ClusterOptions, CorpusOptions, DocumentOptions
from ctm_plugin.cli.options import (
    DocumentsPath,
    ModelDirectory,
    PipelineName,
    QueryId,
    QueryText,
    ResultCount,
    Topic,
    Workers,
)
from ctm_plugin.cli.output import Output
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.DOCUMENTS)


@register_command(app, "annotate")
def annotate_documents(
    model: ModelDirectory,
    documents: DocumentsPath,
    document_options: DocumentOptions,
    output: Output,
    cluster: ClusterOptions,
    workers: Workers = None,
) -> None:
    """Infer each document's main topic.

    CSV and JSON also have every topic's proportion, in topic_0, topic_1 and so on.
    """
    # Text is streamed from its files; counts are loaded at once.
    is_precounted = document_options.is_precounted(documents)
    source = CorpusOptions(document_options).read_corpus(documents) if is_precounted else documents
    tables = ctm.annotate_batches(
        model,
        source,
        document_options.text_columns,
        document_options.id_column,
        encoding=document_options.encoding,
        nlp=document_options.pipeline,
        workers=workers,
        client=cluster.client,
    )
    output.write_annotations(tables)


@register_command(app, "documents")
def list_top_documents(
    model: ModelDirectory, output: Output, topic: Topic = None, n: ResultCount = 5
) -> None:
    """List each topic's most representative documents."""
    output.write_table(load_topic_model(model).top_documents(topic, n))


@register_command(app, "search")
def search_titles(
    model: ModelDirectory,
    query: Annotated[str, Option("--query", help="Words that the title or id must contain.")],
    output: Output,
    n: ResultCount = 10,
) -> None:
    """Find documents by title."""
    output.write_table(load_topic_model(model).search(query, n))


@register_command(app, "similar")
def find_similar_documents(
    model: ModelDirectory,
    output: Output,
    id: QueryId = None,
    text: QueryText = None,
    n: ResultCount = 10,
    pipeline_name: PipelineName = None,
) -> None:
    """List the documents most similar to one, or to a text."""
    topic_model = load_topic_model(model)
    output.write_table(topic_model.similar(id, n, text=text, nlp=load_pipeline(pipeline_name)))
