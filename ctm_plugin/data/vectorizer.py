"""Counting the words of new documents with a fitted model's vocabulary and tokenizer."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ctm_plugin.data.corpus import Corpus, assemble_corpus, get_counts, replace_vocabulary
from ctm_plugin.data.coverage import check_vocabulary_coverage
from ctm_plugin.data.documents import Documents, build_documents
from ctm_plugin.data.inputs import DocumentsLike, convert_count_matrix, is_count_matrix
from ctm_plugin.data.new_documents import convert_new_frame, read_new_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import expand_paths, is_precounted
from ctm_plugin.text import (
    PhraseMatcher,
    Pipeline,
    Tokenizer,
    TokenizerConfig,
    Tokens,
    build_phrase_matcher,
    check_texts,
    index_words,
    match_words,
)
from ctm_plugin.utils import (
    Id,
    PathLike,
    SparseMatrix,
    count_row_nonzeros,
    emit_warning,
    sum_columns,
)


class Vectorizer:
    """A model's vocabulary, with the tokenizer configuration that maps text to it."""

    def __init__(self, words: list[str], rule: TokenizerConfig) -> None:
        self.words = words
        self.rule = rule
        self.word_indices = index_words(words)

    @cached_property
    def phrase_matcher(self) -> PhraseMatcher | None:
        """The matcher of the vocabulary's multiword phrases, if it has any."""
        return build_phrase_matcher(self.words, self.rule.lang)

    def mark_phrases(self, tokens: Tokens, *, mark_all_tokens: bool = False) -> Tokens:
        """Return tokens whose forms include the vocabulary's phrases, such as `climate_change`."""
        matcher = self.phrase_matcher
        return (
            tokens
            if matcher is None
            else matcher.mark_tokens(tokens, mark_all_tokens=mark_all_tokens)
        )

    def count_words(self, documents: DocumentsLike, nlp: Pipeline | None = None) -> SparseMatrix:
        """Return a count matrix of shape (document_count, len(words))."""
        if is_count_matrix(documents):
            documents = convert_count_matrix(documents, self.words)
        if not isinstance(documents, Corpus):
            return self._count_tokens(self._tokenize_texts(check_texts(documents), nlp))
        if documents.tokens is None or documents.texts is None:
            return self._remap_counts(documents)
        if not self._can_reuse_tokens(documents, nlp):
            return self._count_tokens(self._tokenize_texts(documents.texts, nlp))
        if documents.words == self.words:
            return documents.counts
        return self._count_tokens(documents.tokens)

    def build_corpus(
        self,
        documents: DocumentsLike,
        ids: Iterable[Id] | None = None,
        nlp: Pipeline | None = None,
    ) -> Corpus:
        """Return `documents` as a corpus with this vocabulary."""
        if is_count_matrix(documents):
            documents = convert_count_matrix(documents, self.words)
        if not isinstance(documents, Corpus):
            return self._vectorize_documents(build_documents(documents, ids), nlp)
        if ids is not None:
            raise InputError("A Corpus has its own ids. Pass ids only with texts.")
        return self._convert_corpus(documents, nlp)

    def read_corpus(
        self,
        path: PathLike,
        *,
        text: Sequence[str] | None = None,
        id: str | None = None,
        encoding: str | None = None,
        vocabulary: PathLike | None = None,
        nlp: Pipeline | None = None,
    ) -> Corpus:
        """Read files as a corpus with this vocabulary, by default from the training columns."""
        if is_precounted(path, vocabulary):
            corpus = Corpus.read(path, text or "text", id, encoding=encoding, vocabulary=vocabulary)
            return self._convert_corpus(corpus, nlp)
        documents = read_new_documents(expand_paths(path), self.rule, text, id, encoding)
        return self._vectorize_documents(documents, nlp)

    def build_additions(
        self,
        documents: DocumentsLike | pd.DataFrame | PathLike,
        ids: Iterable[Id] | None,
        nlp: Pipeline | None,
    ) -> Corpus:
        """Like `build_corpus`, but also accept a DataFrame or a file with the training columns."""
        # Unlike Path.exists, this is False for a long text, which `build_corpus` then rejects.
        if isinstance(documents, str | os.PathLike) and os.path.exists(documents):  # noqa: PTH110
            _reject_table_ids(ids)
            return self.read_corpus(documents, nlp=nlp)
        if isinstance(documents, pd.DataFrame):
            _reject_table_ids(ids)
            return self._vectorize_documents(convert_new_frame(documents, self.rule), nlp)
        return self.build_corpus(documents, ids, nlp)

    def get_tokens(self, corpus: Corpus) -> Tokens:
        """Return the tokens of `corpus` under this configuration, after checking coverage."""
        tokens = corpus.tokens
        if tokens is None or not self._can_reuse_tokens(corpus, None):
            tokens = self._tokenize_texts(corpus.texts or [], None)
        if set(corpus.words) != set(self.words):
            marked_tokens = self.mark_phrases(tokens)
            word_indices = marked_tokens.get_word_indices(self.word_indices)
            self.check_coverage(marked_tokens.forms, marked_tokens.frequencies, word_indices)
        return tokens

    def check_coverage(
        self,
        forms: list[str],
        frequencies: np.ndarray,
        word_indices: np.ndarray,
        *,
        includes_stop_words: bool = True,
    ) -> None:
        """Apply `check_vocabulary_coverage` with this vocabulary and language."""
        check_vocabulary_coverage(
            forms,
            frequencies,
            word_indices,
            self.word_indices,
            self.rule.lang,
            includes_stop_words=includes_stop_words,
        )

    def _convert_corpus(self, corpus: Corpus, nlp: Pipeline | None) -> Corpus:
        if corpus.words == self.words and corpus.rule == self.rule:
            return corpus
        if corpus.texts is None or self._can_reuse_tokens(corpus, nlp):
            return replace_vocabulary(corpus, self.rule, self.words, self.count_words(corpus))
        documents = Documents(corpus.texts, corpus.index, corpus.metadata)
        return self._vectorize_documents(documents, nlp)

    def _vectorize_documents(self, documents: Documents, nlp: Pipeline | None) -> Corpus:
        tokens = self._tokenize_texts(documents.texts, nlp)
        counts = self._count_tokens(tokens)
        return assemble_corpus(documents, tokens, self.rule, self.words, counts)

    def _can_reuse_tokens(self, corpus: Corpus, nlp: Pipeline | None) -> bool:
        """Return whether the tokens of `corpus` are those that this configuration would produce."""
        if self.rule.own_tokens and nlp is None:
            # In a small corpus, the user's pipeline may happen to agree with the blank one.
            return not corpus.rule.lemmas
        return corpus.rule == self.rule

    def _tokenize_texts(self, texts: Sequence[str], nlp: Pipeline | None) -> Tokens:
        return Tokenizer(self.rule, nlp)(texts)

    def _count_tokens(self, tokens: Tokens) -> SparseMatrix:
        marked_tokens = self.mark_phrases(tokens)
        word_indices = marked_tokens.get_word_indices(self.word_indices)
        self.check_coverage(marked_tokens.forms, marked_tokens.frequencies, word_indices)
        return marked_tokens.count_words(word_indices, len(self.words))

    def _remap_counts(self, corpus: Corpus) -> SparseMatrix:
        """Map a corpus that has no text to this vocabulary, by word."""
        if corpus.words is not self.words and corpus.words != self.words:
            frequencies = sum_columns(corpus.counts)
            word_indices = match_words(corpus.words, self.word_indices)
            self.check_coverage(corpus.words, frequencies, word_indices, includes_stop_words=False)
        return get_counts(corpus, self.words)


def _reject_table_ids(ids: Iterable[Id] | None) -> None:
    if ids is not None:
        raise InputError("A table has its own ids. Pass ids only with texts.")


def warn_empty_documents(counts: SparseMatrix) -> None:
    """Warn if any row of `counts` is empty."""
    empty_rows = np.flatnonzero(count_row_nonzeros(counts) == 0)
    if len(empty_rows):
        warn_empty_rows(len(empty_rows), counts.shape[0], empty_rows[0])


def warn_empty_rows(empty_count: int, document_count: int, first_empty_row: int) -> None:
    """Warn that `empty_count` documents have no vocabulary word, unless it is 0."""
    if empty_count:
        emit_warning(
            f"{empty_count:,} of {document_count:,} documents have no known word "
            f"(first: row {first_empty_row + 1}). Their topic proportions are the prior."
        )
