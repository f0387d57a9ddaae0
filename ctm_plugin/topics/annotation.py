"""Streaming inference: the topic proportions of more documents than fit in memory."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.data import (
    Corpus,
    Documents,
    iter_new_document_batches,
    skip_empty_file,
    warn_empty_rows,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import STANDARD_INPUT, expand_paths, is_precounted
from ctm_plugin.parallel import ClientLike, Executor, get_reference, open_executor
from ctm_plugin.text import Pipeline, Tokenizer
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.tables import build_annotation_table
from ctm_plugin.topics.topics import Topics, TopicsLike, as_topics
from ctm_plugin.utils import (
    PathLike,
    SparseMatrix,
    emit_warning,
    slice_rows,
    split_evenly,
    track_progress,
)

_MAX_BATCH_VALUES = 1_000_000


class _Batch(NamedTuple):
    """The result for consecutive documents.

    ids: (document_count,), or None if the documents have no ids
    doc_topics: (document_count, num_topics)
    empty_rows: the rows with no known word
    """

    ids: np.ndarray | None
    doc_topics: np.ndarray
    empty_rows: np.ndarray


def annotate_batches(
    model: TopicsLike,
    documents: Corpus | PathLike | Sequence[PathLike],
    text: Sequence[str] | str | None = None,
    id: str | None = None,
    *,
    encoding: str | None = None,
    nlp: Pipeline | None = None,
    workers: int | None = None,
    client: ClientLike | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the table of `Topics.annotate` in batches, for a corpus or for files of any size.

    Parameters
    ----------
    model : fitted model, Topics, path or gensim.models.LdaModel
        The topics.
    documents : Corpus, path or list of paths
        The documents. A path may be a glob pattern.
    text : str or list of str, optional
        The files' text columns. By default, those of the training file.
    id : str, optional
        The files' id column. By default it is inferred, or else the ids are row numbers.
    encoding : str, optional
        The files' text encoding, as for `Corpus.read`.
    nlp : spacy.Language, optional
        The training pipeline, which a model of lemmas or of custom tokens needs.
    workers : int, optional
        Threads. By default, one per core.
    client : distributed.Client, Cluster or str, optional
        A Dask cluster to run the batches on. The tables are the same.

    Yields
    ------
    DataFrame
        Consecutive documents. Columns: id; topic, label and share, of the main topic; then topic_0,
        topic_1 and so on.

    Examples
    --------
    >>> documents.to_csv("new.csv", index=False)
    >>> table = pd.concat(ctm.annotate_batches(lda, "new.csv"))
    >>> len(table), table.columns[:5].tolist()
    (80, ['id', 'topic', 'label', 'share', 'topic_0'])
    """
    topics = as_topics(model)
    paths = [] if isinstance(documents, Corpus) else expand_paths(documents)
    if paths and is_precounted(paths[0]):
        documents = Corpus.read(paths, text or "text", id)
    with open_executor(workers, client) as executor:
        if isinstance(documents, Corpus):
            batches = _annotate_corpus(topics, documents, nlp, executor)
        else:
            text_columns = [text] if isinstance(text, str) else text
            annotator = _FileAnnotator(topics, nlp, text_columns, id, encoding)
            batches = _annotate_files(annotator, paths, executor)
        yield from _iter_tables(topics, batches)


def _iter_tables(topics: Topics, batches: Iterable[_Batch]) -> Iterator[pd.DataFrame]:
    """Yield each batch's table, numbering rows across batches, and then warn of empty rows."""
    row_count = 0
    empty_count = 0
    first_empty_row = 0
    has_ids: bool | None = None
    with track_progress("Annotating") as advance:
        for ids, doc_topics, empty_rows in batches:
            if has_ids is None:
                has_ids = ids is not None
            if has_ids != (ids is not None):
                raise InputError(
                    f"Some documents have ids and some have none, from about row {row_count + 1:,}."
                    " Give every file an id column, or none."
                )
            if ids is None:
                ids = np.arange(row_count, row_count + len(doc_topics))
            yield build_annotation_table(topics, ids, doc_topics)
            if len(empty_rows) and not empty_count:
                first_empty_row = row_count + empty_rows[0]
            empty_count += len(empty_rows)
            row_count += len(doc_topics)
            advance(len(doc_topics))
    if not row_count:
        raise InputError("The input has no documents. Pass at least one.")
    warn_empty_rows(empty_count, row_count, first_empty_row)


def _infer_batch(
    topics: Topics, counts: SparseMatrix, ids: np.ndarray | None, workers: int
) -> _Batch:
    empty_rows = np.flatnonzero(np.diff(counts.indptr) == 0)
    return _Batch(ids, infer_proportions(topics, counts, workers), empty_rows)


def _infer_corpus_rows(
    topics: Topics, corpus: Corpus, start: int, stop: int, ids: np.ndarray, workers: int
) -> _Batch:
    return _infer_batch(topics, slice_rows(corpus.counts, start, stop), ids, workers)


def _annotate_corpus(
    topics: Topics, corpus: Corpus, nlp: Pipeline | None, executor: Executor
) -> Iterator[_Batch]:
    """Return the batches of a corpus. Workers read a saved corpus, and are sent any other."""
    counts = topics.vectorizer.count_words(corpus, nlp)
    row_bounds = split_evenly(len(corpus), _MAX_BATCH_VALUES // topics.num_topics)
    row_ranges = (
        (start, stop, corpus.index.get_ids(np.arange(start, stop)))
        for start, stop in pairwise(row_bounds)
    )
    if counts is corpus.counts and get_reference(corpus):
        return executor.stream_tasks(_infer_corpus_rows, [topics, corpus], row_ranges)
    blocks = ((slice_rows(counts, start, stop), ids) for start, stop, ids in row_ranges)
    return executor.stream_tasks(_infer_batch, [topics], blocks)


class _ThreadState(threading.local):
    """Each thread's own tokenizer, whose cache is reused across batches."""

    tokenizer: Tokenizer | None = None

    def __reduce__(self) -> tuple[type["_ThreadState"], tuple[()]]:
        return _ThreadState, ()  # A Dask worker starts with no tokenizers.


class _FileAnnotator:
    """Reads, tokenizes and annotates files with the settings of the training text."""

    def __init__(
        self,
        topics: Topics,
        nlp: Pipeline | None,
        text_columns: Sequence[str] | None,
        id_column: str | None,
        encoding: str | None,
    ) -> None:
        self._topics = topics
        self._nlp = nlp
        self._text_columns = text_columns
        self._id_column = id_column
        self._encoding = encoding
        self._thread_state = _ThreadState()

    def read_batches(self, path: PathLike, *, allow_empty: bool) -> Iterator[Documents]:
        """Yield a file's documents. If `allow_empty`, an empty file is only a warning."""
        with skip_empty_file() if allow_empty else nullcontext():
            yield from iter_new_document_batches(
                path, self._topics.rule, self._text_columns, self._id_column, self._encoding
            )

    def annotate_batch(self, batch_index: int, documents: Documents, workers: int) -> _Batch:
        """Annotate one batch. Low vocabulary coverage is an error only in the first."""
        state = self._thread_state
        if state.tokenizer is None:
            state.tokenizer = Tokenizer(self._topics.rule, self._nlp, workers)
        vectorizer = self._topics.vectorizer
        tokens = vectorizer.mark_phrases(state.tokenizer(documents.texts))
        word_indices = tokens.get_word_indices(vectorizer.word_indices)
        try:
            vectorizer.check_coverage(tokens.forms, tokens.frequencies, word_indices)
        except InputError as error:
            if batch_index == 0:
                raise
            emit_warning(f"One batch of the input does not match the model. {error}")
        counts = tokens.count_words(word_indices, len(vectorizer.words))
        index = documents.index
        ids = index.get_ids(np.arange(len(index))) if index.is_explicit else None
        return _infer_batch(self._topics, counts, ids, workers)

    def annotate_file(self, file_index: int, path: PathLike, workers: int) -> list[_Batch]:
        """Annotate one of several files. Only the first file has a batch with index 0."""
        batches = enumerate(self.read_batches(path, allow_empty=True), file_index)
        return [self.annotate_batch(index, documents, workers) for index, documents in batches]


def _annotate_files(
    annotator: _FileAnnotator, paths: list[PathLike], executor: Executor
) -> Iterator[_Batch]:
    """Return the batches of files. Workers read several files, and are sent a single one."""
    has_several_files = len(paths) > 1
    if executor.is_remote and has_several_files and STANDARD_INPUT not in map(str, paths):
        files = enumerate(Path(path).absolute() for path in paths)
        file_batches = executor.stream_tasks(_FileAnnotator.annotate_file, [annotator], files)
        return chain.from_iterable(file_batches)
    batches = chain.from_iterable(
        annotator.read_batches(path, allow_empty=has_several_files) for path in paths
    )
    return executor.stream_tasks(_FileAnnotator.annotate_batch, [annotator], enumerate(batches))
