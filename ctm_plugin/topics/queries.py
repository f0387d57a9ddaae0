"""Resolving the documents that a query names."""

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import Pipeline
from ctm_plugin.topics.inference import count_known_words
from ctm_plugin.topics.parameters import TopicParameters
from ctm_plugin.utils import Id, IdSelection, SparseMatrix


def get_distinct_rows(corpus: Corpus, ids: IdSelection | None) -> np.ndarray:
    """Return the sorted, distinct rows of no, one or several documents."""
    return np.unique(corpus.index.get_rows([] if ids is None else ids)).astype(np.int32)


def get_result_rows(corpus: Corpus, results: IdSelection | pd.DataFrame) -> np.ndarray:
    """Return the rows, in order, of some ids or of a table with the column item or id."""
    if isinstance(results, pd.DataFrame):
        results = results.filter(["item", "id"]).to_numpy()[:, :1].ravel()
    return corpus.index.get_rows(results)


def get_query_counts(
    topics: TopicParameters, corpus: Corpus, id: Id | None, text: str | None, nlp: Pipeline | None
) -> tuple[np.ndarray, SparseMatrix]:
    """Return the row and counts of the document `id`, or no row and the counts of `text`."""
    if (id is None) == (text is None):
        raise InputError("Pass either id or text, not both or neither.")
    rows = get_distinct_rows(corpus, None if id is None else [id])
    return rows, corpus.counts[rows] if text is None else count_known_words(topics, [text], nlp)
