"""The steps of `ctm train` before and after a model's `fit`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.escaping import escape_control_characters
from ctm_plugin.cli.option_groups import CorpusOptions
from ctm_plugin.cli.options import DocumentsPath, ModelDirectory, Overwrite
from ctm_plugin.cli.output import Plot
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import log_status

if TYPE_CHECKING:
    from ctm_plugin.cli.retraining import ModelDestination
    from ctm_plugin.io import Table
    from ctm_plugin.topics import TopicModel


def check_parameters(model: "TopicModel | ctm.EventModes") -> None:
    """Raise for an invalid parameter now. `fit` would do so only after every file is read."""
    _ = model.settings


@dataclass
class SaveOptions:
    """The destination of a trained model, its checkpoints and the figure of its trace."""

    model: ModelDirectory
    plot: Plot
    resume: Annotated[
        bool, Option("--resume", help="Continue an interrupted fit from its checkpoint.")
    ] = False
    checkpoint_every: Annotated[
        float, Option("--checkpoint-every", help="Seconds between checkpoints.")
    ] = 30
    overwrite: Overwrite = False

    @contextmanager
    def save_after_fit(self, model: "TopicModel | ctm.EventModes") -> Iterator["ModelDestination"]:
        """Write checkpoints while the block fits `model`, and then save it."""
        from ctm_plugin.cli.retraining import ModelDestination

        destination = ModelDestination(self.model, model, self.overwrite)
        checkpoint_directory = f"{self.model.resolve()}.checkpoint"
        with ctm.checkpoints(checkpoint_directory, resume=self.resume, every=self.checkpoint_every):
            yield destination
            conflict_message = destination.save_model()
        # Raised outside the block, which then deletes the checkpoints of the completed fit.
        if conflict_message:
            raise InputError(conflict_message)
        if self.plot.is_requested:
            self.plot.write_figure(ctm.plots.trace(model.trace))

    def format_directory(self) -> str:
        """Return the model's directory for a message."""
        return escape_control_characters(str(self.model))


@dataclass
class TrainingJob:
    """The input and the output of training a model with topics."""

    documents: DocumentsPath
    corpus_options: CorpusOptions
    save_options: SaveOptions

    @property
    def encoding(self) -> str | None:
        """The encoding of every input file."""
        return self.corpus_options.encoding

    @contextmanager
    def train_model(
        self,
        model: "TopicModel",
        client: "ctm.Cluster | None" = None,
        reads: "Table | None" = None,
    ) -> Iterator["ctm.Corpus"]:
        """Yield the corpus for the block to fit `model` to, and then save `model`.

        reads: a recommender's interactions, to compare with those of the model that it replaces.
        """
        if client and self.save_options.resume:
            raise InputError("--resume cannot be used with --scheduler, which has no checkpoints.")
        # The stack exits last, because saving reads the corpus's temporary files.
        with ExitStack() as stack, self.save_options.save_after_fit(model) as destination:
            corpus = stack.enter_context(self._open_corpus(model.workers, client))
            destination.check_input(corpus, reads)
            yield corpus
        contents = "the documents" if reads is None else "the documents and the users' reads"
        log_status(
            f"Saved {model.num_topics} topics of {len(model.corpus):,} documents in "
            f"{self.save_options.format_directory()}. It contains {contents}; `ctm export` writes "
            "only the topics, for sharing."
        )

    @contextmanager
    def _open_corpus(
        self, workers: int | None, client: "ctm.Cluster | None"
    ) -> Iterator["ctm.Corpus"]:
        """Yield the corpus. A cluster tokenizes into a temporary directory beside the model's."""
        from ctm_plugin.parallel import create_shared_directory

        options = self.corpus_options
        if client is None or (
            options.document_options.is_precounted(self.documents) and not options.split
        ):
            yield options.read_corpus(self.documents, workers)
            return
        with create_shared_directory(self.save_options.model.parent) as directory:
            yield options.prepare_corpus([self.documents], directory, client)
