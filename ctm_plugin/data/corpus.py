"""`Corpus`, and the last stage of ingestion: selecting a vocabulary and counting it.

The stages are `documents.read_documents`, `tokenized.tokenize_documents` and `build_corpus`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ctm_plugin.data.document_ids import (
    ImplicitIds,
    append_ids,
    build_document_index,
    propagate_id_source,
    restore_id_source,
)
from ctm_plugin.data.documents import Documents, build_documents, convert_frame
from ctm_plugin.data.metadata import (
    MetadataLike,
    check_metadata,
    concatenate_metadata,
    decode_metadata,
    encode_metadata,
    select_metadata,
)
from ctm_plugin.data.titles import Titles
from ctm_plugin.data.tokenized import (
    ReadOptions,
    TokenizedDocuments,
    convert_docs,
    tokenize_documents,
    tokenize_files,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import (
    BagOfWords,
    check_counts,
    check_words,
    convert_bow,
    expand_paths,
    get_dictionary_words,
    is_count_file,
    read_counts,
)
from ctm_plugin.parallel import Reference, RowSplit
from ctm_plugin.storage import Archive, EntryGroup, read_saved_kind, save_model
from ctm_plugin.text import (
    SOURCE_COLUMN,
    Filters,
    Pipeline,
    Texts,
    Tokenizer,
    TokenizerConfig,
    Tokens,
    build_phrase_matcher,
    build_vocabulary,
    check_filters,
    check_language,
    index_words,
    make_dictionary,
    remap_counts,
    split_documents,
)
from ctm_plugin.training import (
    Axis,
    Fitted,
    declare_json,
    declare_matrix,
    decode_fields,
    encode_fields,
    get_archive,
    get_pickle_state,
    load_lazy_fields,
    make_reference,
)
from ctm_plugin.utils import (
    Id,
    IdIndex,
    PathLike,
    SparseMatrix,
    format_value,
    stack_rows,
    to_canonical_csr,
)

if TYPE_CHECKING:
    from gensim.corpora import Dictionary
    from spacy.tokens import Doc

type RowSelection = slice | list[int] | list[bool] | np.ndarray
type _WordCounts = list[tuple[int, int]]


def _decode_index(archive: Archive, corpus: "Corpus") -> IdIndex:
    ids = archive.read_json("ids")
    archive.check_integrity(len(ids) == len(corpus), "its ids and its counts differ in number")
    index = IdIndex(ids, "document", min_next_number=archive.read_json("next_number"))
    return restore_id_source(index, corpus.rule, lambda: corpus.metadata)


def _decode_metadata(archive: Archive, corpus: "Corpus") -> pd.DataFrame:
    return decode_metadata(archive.read_json("metadata"), len(corpus))


def _decode_texts(archive: Archive, corpus: "Corpus") -> Texts | None:
    return Texts.from_archive(archive / "texts", len(corpus)) if "texts" in archive else None


def _decode_tokens(archive: Archive, corpus: "Corpus") -> Tokens | None:
    return Tokens.from_archive(archive / "tokens", len(corpus)) if "tokens" in archive else None


class Corpus:
    """A collection of documents, with their ids, metadata, text, tokens and word counts.

    Create one with `read` or a `from_` method, since the constructor does not validate its
    arguments. A `Corpus` is also a gensim corpus: indexing and iteration return each document as
    a list of (word id, count) pairs.

    Parameters
    ----------
    rule : TokenizerConfig
        The language and other tokenizer settings, which a model applies to new text.
    index : IdIndex
        The documents' ids, with lookup from an id to its row.
    metadata : DataFrame
        One row per document, with a default index.
    words : list of str
        The vocabulary.
    counts : csr_array of shape (document_count, word_count)
        The int32 count of each word in each document, in canonical format.
    texts : Texts, optional
        The original texts, as a sequence of strings. A corpus of counts has none.
    tokens : Tokens, optional
        Every token in order, including those outside the vocabulary. A corpus of counts has none.

    Attributes
    ----------
    rule, index, metadata, words, counts, texts, tokens
        As in Parameters.
    ids : list
        The documents' ids, in row order.
    dictionary : gensim.corpora.Dictionary
        The vocabulary, with its frequencies.
    titles : Titles
        By row, the metadata column "title", or else the start of the text.

    Notes
    -----
    A word is a lowercased token, or lemma, that is not a stop word, number, punctuation mark,
    single letter, URL or email address. The methods that take text accept four further filters:

    - `stop_words` (list of str): words to drop in addition to the language's stop words.
    - `no_below` (int): drop words that occur in fewer documents. The default is 1 for under 50
      documents, 2 for under 1,000, 3 for under 5,000, and otherwise 5.
    - `no_above` (float): drop words that occur in a larger fraction of the documents. The default
      is 1 for under 10 documents, 0.9 for under 100, and otherwise 0.7.
    - `keep_n` (int): keep at most this many of the remaining words, those with the highest
      document frequency. The default is 100,000.

    The default thresholds count a long document as several passages of about 400 tokens, because
    a topical word may occur in every long document. Explicit thresholds count entire documents.

    Examples
    --------
    >>> pets = ctm.Corpus.from_texts(["Cats chase other cats.", "The dogs chase 3 cats."])
    >>> pets.words
    ['cats', 'chase', 'dogs']
    >>> pets[0]
    [(0, 2), (1, 1)]
    """

    kind = "corpus"

    index = Fitted[IdIndex]("ids", lambda index: index.values, _decode_index, lazy=True)
    metadata = Fitted[pd.DataFrame]("metadata", encode_metadata, _decode_metadata, lazy=True)
    words: Fitted[list[str]] = declare_json("words", lazy=True)
    counts = declare_matrix(
        "counts", np.int32, Axis(len), Axis(lambda corpus: len(corpus.words)), lazy=True
    )
    texts = Fitted[Texts | None]("texts", Texts.to_entries, _decode_texts, lazy=True)
    tokens = Fitted[Tokens | None]("tokens", Tokens.to_entries, _decode_tokens, lazy=True)

    # The length of a loaded corpus, which is needed to validate each field as it is decoded.
    _saved_document_count: int | None = None

    __getstate__ = get_pickle_state

    def __init__(
        self,
        rule: TokenizerConfig,
        *,
        index: IdIndex,
        metadata: pd.DataFrame,
        words: list[str],
        counts: SparseMatrix,
        texts: Texts | None = None,
        tokens: Tokens | None = None,
    ) -> None:
        self.rule = rule
        self.index = index
        self.metadata = metadata
        self.words = words
        self.counts = counts
        self.texts = texts
        self.tokens = tokens

    def __reference__(self) -> Reference["Corpus"] | None:
        return make_reference(self, decode_corpus)

    @classmethod
    def read(
        cls,
        path: PathLike | Sequence[PathLike],
        text: str | Sequence[str] = "text",
        id: str | None = None,
        *,
        lang: str = "en",
        nlp: Pipeline | None = None,
        lemmas: bool = False,
        encoding: str | None = None,
        vocabulary: PathLike | None = None,
        workers: int | None = None,
        **filters: Unpack[Filters],
    ) -> "Corpus":
        """Read documents from files.

        Text may be CSV, TSV, JSON, JSON Lines, Parquet, Excel, a spaCy DocBin, one document per
        line, or a directory of text files. Counts may be LDA-C, Matrix Market or UCI. A saved
        corpus, or the training corpus of a saved model, is memory-mapped.

        Parameters
        ----------
        path : str, path or list of those
            A file, which may be compressed; a directory; or "-" for standard input. Text may be
            in several files: pass a list, or a pattern such as "parts/*.csv".
        text : str or list of str, default="text"
            The text column, or several to join. The other columns become metadata.
        id : str, optional
            The id column, or "row-number". By default the column "id"; or else, with a warning, a
            unique column whose name indicates ids, such as "paper_id"; or else row numbers.
        lang : str, default="en"
            A spaCy language code, which selects the tokenizer and stop words. "xx" accepts any.
        nlp : spacy.Language, optional
            A pipeline to tokenize with. Its language overrides `lang`.
        lemmas : bool, default=False
            Count the lemmas from `nlp`, or from a DocBin, instead of the tokens.
        encoding : str, optional
            The encoding of text files. By default, UTF-8.
        vocabulary : str or path, optional
            For counts, a file with one word per line, or from gensim's `Dictionary.save_as_text`.
            By default, `path` followed by ".vocab".
        workers : int, optional
            Threads, which never affect a result. By default, one per core.
        **filters
            `stop_words`, `no_below`, `no_above` and `keep_n`, as in the Notes of `Corpus`. They
            apply only to text.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> documents.to_csv("documents.csv", index=False)
        >>> ctm.Corpus.read("documents.csv", stop_words=["comet", "jury"])
        <Corpus of 80 documents and 30 words>
        """
        check_filters(filters)
        paths = expand_paths(path)
        is_saved = read_saved_kind(Path(paths[0])) is not None
        has_counts = is_count_file(paths[0], vocabulary)
        if not is_saved and not has_counts:
            options = ReadOptions(text, id, lang, nlp, lemmas, encoding)
            return build_corpus(tokenize_files(paths, options, workers), filters, workers)

        if len(paths) > 1 or (has_counts and nlp) or lemmas or any(filters.values()):
            raise InputError(
                f"{paths[0]} contains counts, which are used unchanged. Filters, nlp, lemmas and "
                "further paths apply only to text."
            )
        if is_saved:
            corpus = decode_corpus(Archive.from_directory(paths[0]))
            # A default is indistinguishable from an explicit value, so it matches any corpus.
            requested_text = None if text == "text" else text
            requested_lang = None if lang == "en" else lang
            corpus.rule.check_prepared_with(requested_text, id, requested_lang)
            return corpus
        counts, words = read_counts(paths[0], vocabulary, encoding)
        return cls.from_counts(counts, words, lang=lang)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        ids: Iterable[Id] | None = None,
        metadata: MetadataLike | None = None,
        lang: str = "en",
        *,
        nlp: Pipeline | None = None,
        lemmas: bool = False,
        **filters: Unpack[Filters],
    ) -> "Corpus":
        """Tokenize strings and count their words.

        Parameters
        ----------
        texts : iterable of str
            One text per document. A missing value is an empty document.
        ids : iterable of ids, optional
            A unique number or string for each document. By default, row numbers.
        metadata : DataFrame, dict of columns or list of dicts, optional
            One row per document, matched by position.
        lang : str, default="en"
            A spaCy language code, which selects the tokenizer and stop words. "xx" accepts any.
        nlp : spacy.Language, optional
            A pipeline to tokenize with. Its language overrides `lang`.
        lemmas : bool, default=False
            Count the lemmas from `nlp` instead of the tokens.
        **filters
            `stop_words`, `no_below`, `no_above` and `keep_n`, as in the Notes of `Corpus`.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> ctm.Corpus.from_texts(["Cats purr.", "Cats hunt.", "Owls hunt."], no_below=2).words
        ['cats', 'hunt']
        """
        check_filters(filters)
        documents = build_documents(texts, ids, metadata)
        return build_corpus(tokenize_documents(documents, lang, nlp, lemmas=lemmas), filters)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        text: str | Sequence[str] = "text",
        id: str | None = None,
        *,
        lang: str = "en",
        nlp: Pipeline | None = None,
        lemmas: bool = False,
        **filters: Unpack[Filters],
    ) -> "Corpus":
        """Tokenize the text columns of a DataFrame and count their words.

        Parameters
        ----------
        frame : DataFrame
            One row per document. Column names are matched case-insensitively.
        text : str or list of str, default="text"
            The text column, or several to join. The other columns become metadata.
        id : str, optional
            The id column or index level, or "row-number". By default it is inferred as in `read`.
            The frame's index is a candidate, unless it consists of unnamed integers.
        lang : str, default="en"
            A spaCy language code, which selects the tokenizer and stop words. "xx" accepts any.
        nlp : spacy.Language, optional
            A pipeline to tokenize with. Its language overrides `lang`.
        lemmas : bool, default=False
            Count the lemmas from `nlp` instead of the tokens.
        **filters
            `stop_words`, `no_below`, `no_above` and `keep_n`, as in the Notes of `Corpus`.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> corpus = ctm.Corpus.from_frame(documents, text="text", id="id")
        >>> corpus.ids[:2], list(corpus.metadata)
        (['d0', 'd1'], ['subject', 'year', 'authors'])
        """
        check_filters(filters)
        documents = convert_frame(frame, text, id)
        return build_corpus(tokenize_documents(documents, lang, nlp, lemmas=lemmas), filters)

    @classmethod
    def from_docs(
        cls,
        docs: Iterable["Doc"],
        ids: Iterable[Id] | None = None,
        metadata: MetadataLike | None = None,
        *,
        lemmas: bool = False,
        **filters: Unpack[Filters],
    ) -> "Corpus":
        """Count the words of spaCy Docs, keeping their tokenization.

        Parameters
        ----------
        docs : iterable of spacy.tokens.Doc
            Documents in one language. They are iterated once.
        ids : iterable of ids, optional
            A unique number or string for each document. By default, row numbers.
        metadata : DataFrame, dict of columns or list of dicts, optional
            One row per document, matched by position.
        lemmas : bool, default=False
            Count the Docs' lemmas instead of their tokens.
        **filters
            `stop_words`, `no_below`, `no_above` and `keep_n`, as in the Notes of `Corpus`.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import spacy
        >>> doc = spacy.blank("en")("New York wins")
        >>> with doc.retokenize() as retokenizer:
        ...     retokenizer.merge(doc[:2])
        >>> ctm.Corpus.from_docs([doc]).words
        ['new york', 'wins']
        """
        check_filters(filters)
        return build_corpus(convert_docs(docs, ids, metadata, lemmas=lemmas), filters)

    @classmethod
    def from_gensim(
        cls,
        bow: Iterable[BagOfWords],
        dictionary: Mapping[int, str],
        ids: Iterable[Id] | None = None,
        metadata: MetadataLike | None = None,
        lang: str = "en",
    ) -> "Corpus":
        """Convert a gensim corpus. Its words are neither filtered nor reordered.

        Parameters
        ----------
        bow : iterable of lists of (int, int)
            Each document's (word id, count) pairs.
        dictionary : gensim.corpora.Dictionary or dict
            The word for each id. The ids must be consecutive from 0.
        ids : iterable of ids, optional
            A unique number or string for each document. By default, row numbers.
        metadata : DataFrame, dict of columns or list of dicts, optional
            One row per document, matched by position.
        lang : str, default="en"
            The spaCy language code with which a model tokenizes new text.

        Returns
        -------
        Corpus
            Its `texts` and `tokens` are None.

        Examples
        --------
        >>> pets = ctm.Corpus.from_gensim([[(0, 2)], [(0, 1), (1, 3)]], {0: "cats", 1: "dogs"})
        >>> pets.counts.toarray().tolist()
        [[2, 0], [1, 3]]
        """
        words = check_words(get_dictionary_words(dictionary))
        return cls.from_counts(convert_bow(list(bow), len(words)), words, ids, metadata, lang)

    @classmethod
    def from_counts(
        cls,
        matrix: ArrayLike | SparseMatrix,
        words: Iterable[str],
        ids: Iterable[Id] | None = None,
        metadata: MetadataLike | None = None,
        lang: str = "en",
    ) -> "Corpus":
        """Convert a document-term matrix. Its words are neither filtered nor reordered.

        Parameters
        ----------
        matrix : array or sparse matrix of shape (document_count, word_count)
            Non-negative integer counts, not weights such as tf-idf. It is copied.
        words : iterable of str
            A distinct word for each column.
        ids : iterable of ids, optional
            A unique number or string for each document. By default, row numbers.
        metadata : DataFrame, dict of columns or list of dicts, optional
            One row per document, matched by position.
        lang : str, default="en"
            The spaCy language code with which a model tokenizes new text.

        Returns
        -------
        Corpus
            Its `texts` and `tokens` are None.

        Examples
        --------
        >>> list(ctm.Corpus.from_counts([[2, 0], [1, 3]], ["cats", "dogs"]))
        [[(0, 2)], [(0, 1), (1, 3)]]
        """
        vocabulary = check_words(words)
        counts = check_counts(matrix, len(vocabulary))
        index = build_document_index(ids, counts.shape[0])
        frame = check_metadata(metadata, counts.shape[0])
        return cls(
            TokenizerConfig(lang),
            index=ImplicitIds(index, None, frame) if ids is None else index,
            metadata=frame,
            words=vocabulary,
            counts=counts,
        )

    @property
    def ids(self) -> list[Id]:
        """The documents' ids, in row order."""
        return self.index.values

    @cached_property
    def dictionary(self) -> "Dictionary":
        """The vocabulary as a gensim Dictionary."""
        return make_dictionary(self.words, self.counts)

    @cached_property
    def titles(self) -> Titles:
        """By row, the metadata column "title", or else the start of the text."""
        return Titles(self.ids, self.metadata, self.texts)

    @property
    def sharded_counts(self) -> RowSplit:
        """The counts as an argument for shards. Workers read those of a saved corpus from disk."""
        return RowSplit(self.counts, make_reference(self, _decode_counts))

    def __len__(self) -> int:
        return self._saved_document_count or len(self.index)

    @overload
    def __getitem__(self, row: int) -> _WordCounts: ...

    @overload
    def __getitem__(self, row: RowSelection) -> list[_WordCounts]: ...

    def __getitem__(self, row: int | RowSelection) -> _WordCounts | list[_WordCounts]:
        """Return one document's (word id, count) pairs, or a list of those for several rows."""
        if isinstance(row, slice | list | np.ndarray):
            return list(map(self._get_word_counts, np.arange(len(self))[row].tolist()))
        return self._get_word_counts(range(len(self))[row])

    def __iter__(self) -> Iterator[_WordCounts]:
        return map(self._get_word_counts, range(len(self)))

    def _get_word_counts(self, row: int) -> _WordCounts:
        counts = self.counts
        nonzeros = slice(counts.indptr[row], counts.indptr[row + 1])
        word_ids = counts.indices[nonzeros].tolist()
        return list(zip(word_ids, counts.data[nonzeros].tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents and {len(self.words):,} words>"

    def subset(self, rows: RowSelection) -> "Corpus":
        """Select documents by position.

        Parameters
        ----------
        rows : list of int, slice or boolean mask
            The documents to select, in the order of the result.

        Returns
        -------
        Corpus
            It has the same vocabulary.

        Examples
        --------
        >>> corpus.subset([4, 0]).ids
        ['d4', 'd0']
        >>> corpus.subset(corpus.metadata.subject == "law")
        <Corpus of 20 documents and 32 words>
        """
        row_indices = np.arange(len(self))[rows]
        metadata = select_metadata(self.metadata, row_indices)
        texts = self.texts
        if texts is not None:
            texts = Texts.from_strings(map(texts.__getitem__, row_indices.tolist()))
        return Corpus(
            self.rule,
            index=propagate_id_source(self.index.select_rows(row_indices), self.index, metadata),
            metadata=metadata,
            words=self.words,
            counts=to_canonical_csr(self.counts[row_indices], np.int32),
            texts=texts,
            tokens=None if self.tokens is None else self.tokens.select_documents(row_indices),
        )

    def split(self, unit: str = "paragraphs") -> "Corpus":
        r"""Make each paragraph or sentence a document.

        Parameters
        ----------
        unit : {"paragraphs", "sentences"}, default="paragraphs"
            The segments to split the texts into.

        Returns
        -------
        Corpus
            It has the same vocabulary. A segment has an id such as "speech7#3", its document's
            metadata, and that document's id in the column source_id.

        Examples
        --------
        >>> pets = ctm.Corpus.from_texts(["Cats purr.\n\nDogs bark.", "Owls hunt."], ["a", "b"])
        >>> paragraphs = pets.split("paragraphs")
        >>> paragraphs.ids, paragraphs.metadata.source_id.tolist()
        (['a#0', 'a#1', 'b#0'], ['a', 'a', 'b'])
        """
        if self.tokens is None:
            raise InputError(f"A corpus of counts has no {unit}. Create the corpus from text.")
        tokens, source_rows = split_documents(self.tokens, unit)
        metadata = self.metadata.iloc[source_rows].reset_index(drop=True)
        if SOURCE_COLUMN not in metadata:
            metadata[SOURCE_COLUMN] = self.index.get_ids(source_rows)
        matcher = build_phrase_matcher(self.words, self.rule.lang)
        marked_tokens = tokens if matcher is None else matcher.mark_tokens(tokens)
        return Corpus(
            self.rule,
            index=_build_segment_index(self.ids, source_rows),
            metadata=metadata,
            words=self.words,
            counts=_count_tokens(marked_tokens, self.words),
            texts=Texts.from_strings(text.strip() for text in tokens.iter_texts()),
            tokens=tokens,
        )

    def extended(self, other: "Corpus") -> "Corpus":
        """Return a new corpus of these documents followed by another corpus's.

        Parameters
        ----------
        other : Corpus
            The documents to append. Their ids must be new. If they are only row numbers, they are
            replaced by numbers that continue after the largest in this corpus.

        Returns
        -------
        Corpus
            It has this corpus's vocabulary, to which the other's words are matched by spelling.

        Examples
        --------
        >>> corpus.extended(ctm.Corpus.from_texts(["A comet and a unicorn."], ["new"]))
        <Corpus of 81 documents and 32 words>
        """
        index, new_metadata = append_ids(self.index, self.metadata, other.index, other.metadata)
        metadata = concatenate_metadata([self.metadata, new_metadata])
        texts = None
        tokens = None
        if self.texts is not None and self.tokens is not None:
            new_texts = other.texts or Texts.from_strings([""] * len(other))
            new_tokens = other.tokens or Tokens.from_row_count(len(other))
            texts = Texts.concatenate_parts([self.texts, new_texts])
            tokens = Tokens.concatenate_parts([self.tokens, new_tokens])
        return Corpus(
            self.rule,
            index=propagate_id_source(index, self.index, metadata),
            metadata=metadata,
            words=self.words,
            counts=stack_rows([self.counts, get_counts(other, self.words)], len(self.words)),
            texts=texts,
            tokens=tokens,
        )

    def save(self, path: PathLike) -> None:
        """Save the corpus, including its texts, in a form that `read` and every command memory-map.

        Parameters
        ----------
        path : str or path
            The output directory. A corpus already saved there is replaced.

        Examples
        --------
        >>> corpus.save("prepared")
        >>> ctm.Corpus.read("prepared").ids == corpus.ids
        True
        """
        entries = {"documents": encode_corpus(self)}
        save_model(path, self.kind, {}, entries, _validate_archive, {})


def build_corpus(
    tokenized: TokenizedDocuments, filters: Filters, workers: int | None = None
) -> Corpus:
    """Select the words that pass `filters`, and count them in each document."""
    tokens = tokenized.tokens
    rule = tokenized.rule
    check_language(tokens, rule.lang)
    words = build_vocabulary(tokens, rule.lang, filters)
    counts = _count_tokens(tokens, words, workers)
    if rule.own_tokens:
        # New text needs the user's pipeline only if the blank one would produce other counts.
        blank_rule = replace(rule, own_tokens=False)
        blank_tokens = Tokenizer(blank_rule, workers=workers)(tokenized.documents.texts)
        if (_count_tokens(blank_tokens, words, workers) != counts).nnz == 0:
            rule = blank_rule
    return assemble_corpus(tokenized.documents, tokens, rule, words, counts)


def assemble_corpus(
    documents: Documents,
    tokens: Tokens,
    rule: TokenizerConfig,
    words: list[str],
    counts: SparseMatrix,
) -> Corpus:
    """Return a corpus of documents that are already tokenized and counted."""
    return Corpus(
        rule,
        index=documents.index,
        metadata=documents.metadata,
        words=words,
        counts=counts,
        texts=Texts.from_strings(documents.texts),
        tokens=tokens,
    )


def _count_tokens(tokens: Tokens, words: list[str], workers: int | None = None) -> SparseMatrix:
    word_indices = tokens.get_word_indices(index_words(words))
    return tokens.count_words(word_indices, len(words), workers=workers)


def _build_segment_index(ids: list[Id], source_rows: np.ndarray) -> IdIndex:
    """Return ids such as "speech7#3", given each segment's document in ascending order."""
    positions = np.arange(len(source_rows)) - np.searchsorted(source_rows, source_rows)
    segments = zip(source_rows.tolist(), positions.tolist(), strict=True)
    return IdIndex([f"{ids[row]}#{position}" for row, position in segments], "document")


def check_corpus(corpus: object) -> Corpus:
    """Return `corpus`. Raise if it is not a `Corpus`."""
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"Expected a Corpus, not {format_value(corpus)}. "
            "Create one with Corpus.read, Corpus.from_texts or Corpus.from_gensim."
        )
    return corpus


def get_counts(corpus: Corpus, words: list[str]) -> SparseMatrix:
    """Return the counts over another vocabulary, including words that the filters dropped."""
    if words is corpus.words or words == corpus.words:
        return corpus.counts
    if corpus.tokens is None:
        return remap_counts(corpus.counts, corpus.words, words)
    return _count_tokens(corpus.tokens, words)


def replace_vocabulary(
    corpus: Corpus, rule: TokenizerConfig, words: list[str], counts: SparseMatrix
) -> Corpus:
    """Return a corpus that shares these documents, but has other `words` and `counts`."""
    return Corpus(
        rule,
        index=corpus.index,
        metadata=corpus.metadata,
        words=words,
        counts=counts,
        texts=corpus.texts,
        tokens=corpus.tokens,
    )


def select_words(corpus: Corpus, word_indices: np.ndarray) -> Corpus:
    """Return the same documents over a subset of the vocabulary."""
    words = [corpus.words[index] for index in word_indices.tolist()]
    counts = to_canonical_csr(corpus.counts[:, word_indices], np.int32)
    return replace_vocabulary(corpus, corpus.rule, words, counts)


def encode_corpus(corpus: Corpus) -> EntryGroup:
    """Return the entries that a saved corpus or model holds under "documents"."""
    archive = get_archive(corpus)
    next_number = corpus.index.next_number if archive is None else archive.read_json("next_number")
    return EntryGroup(encode_fields(corpus), rule=corpus.rule.to_json(), next_number=next_number)


def decode_corpus(archive: Archive) -> Corpus:
    """Return the documents of a saved corpus or model. Each field is decoded on first use."""
    if "documents" not in archive:
        raise InputError(f"{archive.location} contains no documents, only {archive.kind}.")
    group = archive / "documents"
    corpus = Corpus.__new__(Corpus)
    corpus._saved_document_count = len(group.read_array("counts.starts", np.int64, None)) - 1
    corpus.rule = TokenizerConfig.from_json(group.read_json("rule"))
    decode_fields(corpus, group)
    return corpus


def _decode_counts(archive: Archive) -> SparseMatrix:
    return decode_corpus(archive).counts


def _validate_archive(archive: Archive) -> None:
    load_lazy_fields(decode_corpus(archive))
