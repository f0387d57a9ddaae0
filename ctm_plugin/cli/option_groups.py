"""Groups of options that several commands share, each with the operations that use them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_pipeline, read_links
from ctm_plugin.cli.options import (
    DayFirst,
    DocumentLinks,
    Embeddings,
    Encoding,
    ItemColumn,
    Iterations,
    NumTopics,
    PipelineName,
    RandomState,
    UserColumn,
    Workers,
)
from ctm_plugin.cli.parsing import parse_event_weights, reject_options, split_on_commas
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import emit_warning

if TYPE_CHECKING:
    import pandas as pd
    from spacy.language import Language

    from ctm_plugin.data import Log
    from ctm_plugin.text import Filters

_DEFAULT_TEXT_COLUMN = "text"


@dataclass
class DocumentOptions:
    """The columns, encoding and pipeline with which a file of documents is read."""

    text_columns: Annotated[
        list[str] | None,
        Option("--text", help="A text column; repeatable.  [default: as in training, or text]"),
    ] = None
    id_column: Annotated[
        str | None, Option("--id", help="The id column, or row-number.  [default: id, or inferred]")
    ] = None
    encoding: Encoding = None
    vocabulary_path: Annotated[
        Path | None, Option("--vocabulary", help="The words of a file of counts, one per line.")
    ] = None
    pipeline_name: PipelineName = None

    @cached_property
    def pipeline(self) -> "Language | None":
        """The spaCy pipeline, loaded on first use."""
        return load_pipeline(self.pipeline_name)

    def reject_options(self, required_option: str, *, allows_encoding: bool = False) -> None:
        """Raise if any of these options was passed. Call it if `required_option` was not."""
        values = {
            "--text": self.text_columns or None,
            "--id": self.id_column,
            "--encoding": None if allows_encoding else self.encoding,
            "--vocabulary": self.vocabulary_path,
            "--nlp": self.pipeline_name,
        }
        reject_options(values, required_option)

    def is_precounted(self, path: Path) -> bool:
        """Return whether `path` holds word counts rather than text."""
        from ctm_plugin.io import is_precounted

        return is_precounted(path, self.vocabulary_path)

    def read_for_topics(self, path: Path, topics: "ctm.Topics") -> "ctm.Corpus":
        """Read new documents with the vocabulary, and by default the columns, of training."""
        return topics.vectorizer.read_corpus(
            path,
            text=self.text_columns,
            id=self.id_column,
            encoding=self.encoding,
            vocabulary=self.vocabulary_path,
            nlp=self.pipeline,
        )

    def read_revisions(self, path: Path, topics: "ctm.Topics") -> "ctm.Corpus | pd.DataFrame":
        """Read new versions of documents. A file without the text columns gives only metadata."""
        from ctm_plugin.data import read_new_documents
        from ctm_plugin.io import MissingColumnError

        rule = topics.vectorizer.rule
        try:
            return self.read_for_topics(path, topics)
        except MissingColumnError as error:
            if self.text_columns or error.column not in (*rule.text_columns, _DEFAULT_TEXT_COLUMN):
                raise
            emit_warning(f"{error} Only metadata is updated; --text names another text column.")
        model_id_column = rule.id_column or "id"
        id_column = self.id_column or model_id_column
        # The reader needs a text column, so it is given the ids.
        documents = read_new_documents([path], rule, [id_column], id_column, self.encoding)
        return documents.metadata.assign(**{model_id_column: list(documents.index.values)})


@dataclass
class CorpusOptions:
    """The options that build a corpus and its vocabulary from files of documents."""

    document_options: DocumentOptions
    lang: Annotated[str, Option("--lang", help="The texts' spaCy language code.")] = "en"
    lemmas: Annotated[bool, Option("--lemmas", help="Count the lemmas from --nlp.")] = False
    stop_words: Annotated[
        list[str] | None, Option("--stop-words", help="Additional stop words, comma-separated.")
    ] = None
    no_below: Annotated[
        int | None, Option("--no-below", help="Drop words that occur in fewer documents.")
    ] = None
    no_above: Annotated[
        float | None,
        Option("--no-above", help="Drop words that occur in a larger fraction of documents."),
    ] = None
    keep_n: Annotated[int | None, Option("--keep-n", help="The maximum vocabulary size.")] = None
    split: Annotated[
        str | None, Option("--split", help="Split documents into paragraphs or sentences.")
    ] = None

    @property
    def encoding(self) -> str | None:
        """The encoding of every input file."""
        return self.document_options.encoding

    @property
    def _filters(self) -> "Filters":
        return {
            "stop_words": split_on_commas(self.stop_words),
            "no_below": self.no_below,
            "no_above": self.no_above,
            "keep_n": self.keep_n,
        }

    def read_corpus(self, path: Path, workers: int | None = None) -> "ctm.Corpus":
        """Build a corpus in this process."""
        corpus = ctm.Corpus.read(
            path,
            self.document_options.text_columns or _DEFAULT_TEXT_COLUMN,
            self.document_options.id_column,
            lang=self.lang,
            nlp=self.document_options.pipeline,
            lemmas=self.lemmas,
            encoding=self.encoding,
            vocabulary=self.document_options.vocabulary_path,
            workers=workers,
            **self._filters,
        )
        return corpus.split(self.split) if self.split else corpus

    def prepare_corpus(
        self,
        paths: list[Path],
        output_directory: Path,
        client: "ctm.Cluster | None",
        workers: int | None = None,
    ) -> "ctm.Corpus":
        """Build a corpus in `output_directory`, on a cluster if there is a `client`."""
        return ctm.prepare_corpus(
            paths,
            output_directory,
            self.document_options.text_columns or _DEFAULT_TEXT_COLUMN,
            self.document_options.id_column,
            lang=self.lang,
            nlp=self.document_options.pipeline,
            lemmas=self.lemmas,
            encoding=self.encoding,
            vocabulary=self.document_options.vocabulary_path,
            split=self.split,
            workers=workers,
            client=client,
            **self._filters,
        )


@dataclass
class LogOptions:
    """The columns of a log of reads, and the meaning of its events."""

    user_column: UserColumn = None
    item_column: ItemColumn = None
    time_column: Annotated[
        str | None,
        Option("--time-column", help="The reads' times; '' for none.  [default: inferred]"),
    ] = None
    rating_column: Annotated[
        str | None,
        Option("--rating-column", help="The reads' ratings; '' for none.  [default: inferred]"),
    ] = None
    weight_column: Annotated[
        str | None,
        Option("--weight-column", help="Counts or durations; '' for none.  [default: inferred]"),
    ] = None
    event_column: Annotated[
        str | None,
        Option("--event-column", help="The reads' event types; '' for none.  [default: inferred]"),
    ] = None
    event_weights: Annotated[
        list[str] | None,
        Option("--event-weights", help="Every event's weight, such as view=1,save=4,hide=-1."),
    ] = None
    day_first: DayFirst = None

    def read_log(self, path: Path, encoding: str | None) -> "Log":
        """Read a log of reads."""
        from ctm_plugin.data import read_log

        choices = {
            "user": self.user_column,
            "item": self.item_column,
            "time": self.time_column,
            "rating": self.rating_column,
            "weight": self.weight_column,
            "event": self.event_column,
        }
        event_weights = parse_event_weights(self.event_weights)
        return read_log(path, choices, event_weights, self.day_first, encoding)


@dataclass
class SideInformationOptions:
    """What a recommender knows about the documents besides their text."""

    published: Annotated[
        str | None,
        Option("--published", help="The documents' publication times.  [default: published]"),
    ] = None
    features: Annotated[
        list[str] | None,
        Option("--features", help="A metadata column, such as authors or tags; repeatable."),
    ] = None
    links: DocumentLinks = None
    embeddings: Embeddings = None

    def read_arguments(self, encoding: str | None) -> dict[str, Any]:
        """Return the fields as arguments of `CTR.fit`."""
        return {
            "published": self.published,
            "features": self.features or None,
            "links": None if self.links is None else read_links(self.links, encoding),
            "embeddings": self.embeddings,
        }


@dataclass
class FitOptions:
    """The constructor arguments of every topic model."""

    num_topics: NumTopics = None
    iterations: Iterations = None
    random_state: RandomState = 0
    workers: Workers = None


@dataclass
class ClusterOptions:
    """The Dask cluster to run on."""

    scheduler: Annotated[
        str | None, Option("--scheduler", help="Run on the Dask cluster at this address.")
    ] = None
    partitions: Annotated[
        int | None,
        Option("--partitions", help="The number of partitions.  [default: one per Dask worker]"),
    ] = None

    @cached_property
    def client(self) -> "ctm.Cluster | None":
        """The cluster, or None to run in this process."""
        if self.scheduler is not None:
            return ctm.Cluster(self.scheduler, self.partitions)
        if self.partitions is not None:
            raise InputError("--partitions requires --scheduler.")
        return None
