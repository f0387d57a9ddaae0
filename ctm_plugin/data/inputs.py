"""The forms in which models accept documents and pairs, and their conversion to a `Corpus`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ctm_plugin.data.corpus import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table
from ctm_plugin.utils import PathLike

if TYPE_CHECKING:
    from spacy.tokens import Doc

type CountMatrixLike = sparse.sparray | sparse.spmatrix | np.ndarray
type DocumentsLike = Corpus | Iterable[str] | Iterable[Doc] | CountMatrixLike
"""A corpus, texts, spaCy Docs, or a (documents, words) count matrix."""
type PairsLike = PathLike | pd.DataFrame | Table | Iterable[Sequence[object]] | CountMatrixLike
"""Reads, links or events: a file, a table, tuples, or a sparse matrix."""


def is_count_matrix(documents: object) -> bool:
    """Return whether `documents` is a two-dimensional numeric array, table or nested list."""
    if isinstance(documents, pd.DataFrame):
        return all(dtype.kind in "biuf" for dtype in documents.dtypes)
    if isinstance(documents, list) and documents and isinstance(documents[0], list):
        return all(isinstance(value, int | float) for value in documents[0])
    is_dense = isinstance(documents, np.ndarray) and documents.dtype.kind in "biuf"
    return (is_dense or sparse.issparse(documents)) and np.ndim(documents) == 2  # type: ignore[arg-type]


def convert_count_matrix(counts: CountMatrixLike, words: list[str] | None = None) -> Corpus:
    """Return a count matrix as a corpus.

    Its words are a DataFrame's column names, or else `words`, or else x0, x1 and so on.
    """
    if isinstance(counts, pd.DataFrame) and all(isinstance(name, str) for name in counts):
        return Corpus.from_counts(counts.to_numpy(), counts.columns)
    column_count = np.shape(counts)[1]
    if words is not None and column_count != len(words):
        raise InputError(
            f"X has {column_count} features, but the model is expecting {len(words)} features as "
            "input. Pass one column for each word of model.topics.words, in that order."
        )
    matrix = counts if sparse.issparse(counts) else np.asarray(counts)
    return Corpus.from_counts(matrix, words or [f"x{index}" for index in range(column_count)])


def as_corpus(documents: DocumentsLike | pd.DataFrame) -> Corpus:
    """Return training data as a corpus. Texts get the default language and filters."""
    if isinstance(documents, Corpus):
        return documents
    if is_count_matrix(documents):
        return convert_count_matrix(documents)
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_frame(documents)
    return Corpus.from_texts(documents)  # type: ignore[arg-type]
