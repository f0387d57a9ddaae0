"""The commands before and after training: preparing a corpus, and showing a fit's trace."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import ctm_plugin as ctm
from ctm_plugin.cli.escaping import escape_control_characters
from ctm_plugin.cli.loading import make_kind_error
from ctm_plugin.cli.option_groups import ClusterOptions, CorpusOptions
from ctm_plugin.cli.options import ModelDirectory, Workers
from ctm_plugin.cli.output import Output, Plot
from ctm_plugin.cli.registration import Heading, create_app, register_command
from ctm_plugin.utils import log_status

app = create_app(heading=Heading.TRAINING)


@register_command(app, "corpus")
def prepare_corpus(
    documents: Annotated[list[Path], Argument(metavar="INPUT...", help="Files of documents.")],
    output_directory: Annotated[
        Path, Argument(metavar="DIRECTORY", help="The directory to save the corpus in.")
    ],
    corpus_options: CorpusOptions,
    cluster: ClusterOptions,
    workers: Workers = None,
) -> None:
    """Tokenize documents once, for any number of models."""
    corpus = corpus_options.prepare_corpus(documents, output_directory, cluster.client, workers)
    log_status(
        f"Saved {len(corpus):,} documents and {len(corpus.words):,} words in "
        f"{escape_control_characters(str(output_directory))}. Pass that directory as the INPUT of "
        "any command."
    )


@register_command(app, "trace")
def show_trace(model: ModelDirectory, output: Output, plot: Plot) -> None:
    """List the training objective by iteration."""
    from ctm_plugin.topics import TopicModel

    estimator = ctm.load(model)
    if not isinstance(estimator, TopicModel | ctm.EventModes):
        raise make_kind_error(model, estimator.kind, TopicModel, ctm.EventModes)
    if plot.is_requested:
        plot.write_figure(ctm.plots.trace(estimator.trace))
    output.write_table(estimator.trace)
