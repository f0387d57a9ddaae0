"""Commands that change a saved model's documents or users, without retraining."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model, load_recommender, lock_model, read_links
from ctm_plugin.cli.option_groups import DocumentOptions, LogOptions
from ctm_plugin.cli.options import (
    DocumentLinks,
    Embeddings,
    Encoding,
    ItemColumn,
    ModelDirectory,
    UserColumn,
)
from ctm_plugin.cli.parsing import reject_options
from ctm_plugin.cli.registration import Heading, create_app, register_command
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import log_status

if TYPE_CHECKING:
    from ctm_plugin.recommend import Recommender

app = create_app(heading=Heading.UPDATES)


@register_command(app, "add")
def add_data(
    model: ModelDirectory,
    document_options: DocumentOptions,
    log_options: LogOptions,
    documents: Annotated[
        Path | None, Option("--documents", help="A file of new documents.")
    ] = None,
    reads: Annotated[
        Path | None, Option("--reads", help="A table of new reads, by known or new users.")
    ] = None,
    links: DocumentLinks = None,
    embeddings: Embeddings = None,
) -> None:
    """Add documents or reads to a recommender."""
    if not (documents or reads):
        raise InputError("Pass --documents, --reads or both.")
    if not reads and log_options != LogOptions():
        raise InputError(
            "The --*-column options, --event-weights and --day-first describe --reads. "
            "Pass --reads, or omit them."
        )
    if not documents:
        document_options.reject_options("--documents", allows_encoding=True)
        reject_options({"--links": links, "--embeddings": embeddings}, "--documents")
    link_table = read_links(links, document_options.encoding) if links else None
    with lock_model(model):
        recommender = load_recommender(model)
        if documents:
            corpus = document_options.read_for_topics(documents, recommender.topics)
            recommender.add_documents(corpus, links=link_table, embeddings=embeddings)
        if reads:
            recommender.add_reads(log_options.read_log(reads, document_options.encoding))
        _save_recommender(recommender, model)


@register_command(app, "remove")
def remove_data(
    model: ModelDirectory,
    items: Annotated[
        list[str] | None, Option("--item", help="A document's id; repeatable.")
    ] = None,
    users: Annotated[list[str] | None, Option("--user", help="A user's id; repeatable.")] = None,
    reads: Annotated[
        Path | None, Option("--reads", help="A table of the user and item of each read to remove.")
    ] = None,
    user_column: UserColumn = None,
    item_column: ItemColumn = None,
    encoding: Encoding = None,
) -> None:
    """Remove documents, users or reads from a recommender."""
    from ctm_plugin.data import read_log

    if not (items or users or reads):
        raise InputError("Pass --item, --user or --reads.")
    log = None
    if reads:
        unused_columns = dict.fromkeys(["time", "rating", "weight", "event"], "")
        columns = {"user": user_column, "item": item_column, **unused_columns}
        log = read_log(reads, columns, encoding=encoding)
    else:
        values = {
            "--user-column": user_column,
            "--item-column": item_column,
            "--encoding": encoding,
        }
        reject_options(values, "--reads")
    with lock_model(model):
        recommender = load_recommender(model)
        recommender.remove(items, users, reads=log)
        _save_recommender(recommender, model)
    log_status("Remove them from the training files too, so that retraining cannot restore them.")


def _save_recommender(recommender: "Recommender", directory: Path) -> None:
    recommender.save(directory)
    log_status(
        f"The model now has {len(recommender.corpus):,} documents, "
        f"{len(recommender.users):,} users and {recommender.history.seen.nnz:,} reads."
    )


@register_command(app, "update")
def update_model(
    model: ModelDirectory,
    document_options: DocumentOptions,
    new_documents: Annotated[
        Path | None, Argument(metavar="[INPUT]", help="New documents, for an LDA.")
    ] = None,
    documents: Annotated[
        Path | None, Option("--documents", help="New versions of a recommender's documents, by id.")
    ] = None,
    links: DocumentLinks = None,
    embeddings: Embeddings = None,
) -> None:
    """Edit a recommender's documents, or extend an LDA.

    With --documents, each document keeps its reads, and any column that the file lacks.
    INPUT is added to an LDA trained with --method gensim.
    """
    if documents and not new_documents:
        link_table = read_links(links, document_options.encoding) if links else None
        with lock_model(model):
            recommender = load_recommender(model)
            revisions = document_options.read_revisions(documents, recommender.topics)
            recommender.update_documents(revisions, links=link_table, embeddings=embeddings)
            recommender.save(model)
        log_status(f"Updated {len(revisions):,} documents.")
    elif new_documents and not documents:
        reject_options({"--links": links, "--embeddings": embeddings}, "--documents")
        with lock_model(model):
            lda = load_model(model, ctm.LDA)
            lda.update(document_options.read_for_topics(new_documents, lda.topics))
            lda.save(model)
    else:
        raise InputError("Pass either --documents, to edit a recommender, or INPUT, for an LDA.")
