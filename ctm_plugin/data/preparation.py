"""`prepare_corpus`: from files to a saved corpus, locally or on a Dask cluster."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from ctm_plugin.data.corpus import Corpus, assemble_corpus, build_corpus
from ctm_plugin.data.documents import Documents, concatenate_files, infer_ids
from ctm_plugin.data.id_columns import IdLikelihood, classify_column, is_row_number
from ctm_plugin.data.tokenized import ReadOptions, TokenizedDocuments, tokenize_files
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import STANDARD_INPUT, EmptyFileError, expand_paths, is_precounted
from ctm_plugin.parallel import ClientLike, Executor, create_shared_directory, open_executor
from ctm_plugin.storage import check_destination
from ctm_plugin.text import Filters, Pipeline, Tokens, check_filters
from ctm_plugin.utils import IdIndex, PathLike, build_csr, track_progress


def prepare_corpus(
    path: PathLike | Sequence[PathLike],
    folder: PathLike,
    text: str | Sequence[str] = "text",
    id: str | None = None,
    *,
    lang: str = "en",
    nlp: Pipeline | None = None,
    lemmas: bool = False,
    encoding: str | None = None,
    vocabulary: PathLike | None = None,
    split: str | None = None,
    workers: int | None = None,
    client: ClientLike | None = None,
    **filters: Unpack[Filters],
) -> Corpus:
    """Read files as `Corpus.read` does, save the corpus, and open it memory-mapped.

    Later fits and commands open the directory without tokenizing again.

    Parameters
    ----------
    path : str, path or list of those
        The input, in any form that `Corpus.read` accepts, such as the pattern "parts/*.csv".
    folder : str or path
        The output directory. A corpus already saved there is replaced.
    text : str or list of str, default="text"
        The text column, or several to join. The other columns become metadata.
    id : str, optional
        The id column, or "row-number". By default it is inferred as in `Corpus.read`.
    lang : str, default="en"
        A spaCy language code, which selects the tokenizer and stop words. "xx" accepts any.
    nlp : spacy.Language, optional
        A pipeline to tokenize with. Its language overrides `lang`.
    lemmas : bool, default=False
        Count the lemmas from `nlp`, or from a DocBin, instead of the tokens.
    encoding : str, optional
        The encoding of text files. By default, UTF-8.
    vocabulary : str or path, optional
        For a file of counts, the file that lists its words.
    split : {"paragraphs", "sentences"}, optional
        Make these segments the documents, as `Corpus.split` does.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address. Each task tokenizes one file, so the workers need
        access to `path` and to the parent directory of `folder`.
    **filters
        `stop_words`, `no_below`, `no_above` and `keep_n`, as in the Notes of `Corpus`.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> documents[:40].to_csv("part1.csv", index=False)
    >>> documents[40:].to_csv("part2.csv", index=False)
    >>> ctm.prepare_corpus("part*.csv", "prepared")
    <Corpus of 80 documents and 32 words>
    """
    check_filters(filters)
    check_destination(folder, Corpus.kind)
    paths = expand_paths(path)
    is_local_input = STANDARD_INPUT in map(str, paths) or is_precounted(paths[0], vocabulary)
    if client is None or is_local_input:
        corpus = Corpus.read(
            paths,
            text,
            id,
            lang=lang,
            nlp=nlp,
            lemmas=lemmas,
            encoding=encoding,
            vocabulary=vocabulary,
            workers=workers,
            **filters,
        )
        _save_corpus(corpus, split, folder)
    else:
        options = ReadOptions(text, id, lang, nlp, lemmas, encoding)
        with open_executor(workers, client) as executor:
            _prepare_on_cluster(executor, paths, options, filters, split, Path(folder).resolve())
    return Corpus.read(folder)


def _save_corpus(corpus: Corpus, split: str | None, output_directory: PathLike) -> None:
    if split:
        corpus = corpus.split(split)
    corpus.save(output_directory)


def _prepare_on_cluster(
    executor: Executor,
    paths: list[PathLike],
    options: ReadOptions,
    filters: Filters,
    split: str | None,
    output_directory: Path,
) -> None:
    """Tokenize each file into a temporary partition, then merge the partitions on one worker."""
    with create_shared_directory(output_directory.parent) as temporary_directory:
        partitions = [Path(temporary_directory, str(number)) for number in range(len(paths))]
        tasks = zip((Path(path).absolute() for path in paths), partitions, strict=True)
        with track_progress("Reading files", len(paths)) as advance:
            for _ in executor.stream_tasks(_write_partition, [options], tasks):
                advance(1)
        executor.run_task(
            _merge_partitions, None, partitions, paths, filters, split, output_directory
        )


def _write_partition(options: ReadOptions, path: Path, partition: Path, workers: int) -> None:
    """Save one file's documents and tokens, as a corpus with an empty vocabulary."""
    if not partition.parent.is_dir():
        raise InputError(
            f"A worker cannot access {partition.parents[1]}. "
            "Use a file system that all workers share."
        )
    try:
        tokenized = tokenize_files([path], options, workers)
    except EmptyFileError:
        return  # `_merge_partitions` warns about the missing partition.
    documents = tokenized.documents
    empty_counts = build_csr((len(documents.index), 0), dtype=np.int32)
    assemble_corpus(documents, tokenized.tokens, tokenized.rule, [], empty_counts).save(partition)


def _merge_partitions(
    _: None,
    partitions: list[Path],
    paths: list[PathLike],
    filters: Filters,
    split: str | None,
    output_directory: Path,
    workers: int,
) -> None:
    """Concatenate the partitions of `paths`, select a vocabulary, and save the corpus."""

    def read_partition(path: PathLike) -> Documents:
        partition = partitions[paths.index(path)]
        if not partition.exists():
            raise EmptyFileError(f"{path} contains no documents.")
        return _restore_documents(Corpus.read(partition))

    # Partitions are opened one at a time, since each maps about a dozen files.
    documents = infer_ids(concatenate_files(paths, read_partition))
    saved_partitions = [partition for partition in partitions if partition.exists()]
    tokens = Tokens.concatenate_parts(
        Corpus.read(partition).tokens or Tokens.from_row_count(0) for partition in saved_partitions
    )
    rule = replace(Corpus.read(saved_partitions[0]).rule, id_column=documents.id_column)
    corpus = build_corpus(TokenizedDocuments(documents, tokens, rule), filters, workers)
    _save_corpus(corpus, split, output_directory)


def _restore_documents(partition: Corpus) -> Documents:
    """Return a partition's documents as they were before id inference."""
    texts: Sequence[str] = partition.texts or []
    column = partition.rule.id_column
    row_numbers = IdIndex.from_row_count(len(partition), "document")
    if column is not None and column in partition.metadata:
        # The column was inferred from one file, and must be unique across all of them. If its
        # name is too weak for that inference, it came from a pandas index.
        index_columns = [column] if classify_column(column) <= IdLikelihood.KEY else []
        return Documents(texts, row_numbers, partition.metadata, index_columns=index_columns)
    has_ids = column is not None and not is_row_number(column)
    index = IdIndex(partition.ids, "document") if has_ids else row_numbers
    return Documents(texts, index, partition.metadata, id_column=column)
