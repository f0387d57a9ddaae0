"""Preparing a model for pyLDAvis."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ctm_plugin.exceptions import MissingDependencyError
from ctm_plugin.topics.topics import Topics
from ctm_plugin.utils import SparseMatrix, sum_columns, sum_rows

if TYPE_CHECKING:
    from pyLDAvis import PreparedData


def prepare_pyldavis(
    topics: Topics, doc_topics: np.ndarray, counts: SparseMatrix
) -> "PreparedData":
    """Return pyLDAvis's data, with the topics in our order."""
    try:
        import pyLDAvis
    except ImportError:
        raise MissingDependencyError(
            "to_pyldavis requires pyLDAvis. Run: ctm install-gensim && pip install pyLDAvis"
        ) from None
    topic_words = topics.get_topics().astype(float)
    doc_topics = doc_topics.astype(float)
    # start_index stays 1, because its script selects circle Topic - 1.
    return pyLDAvis.prepare(
        topic_words / topic_words.sum(axis=1, keepdims=True),
        doc_topics / doc_topics.sum(axis=1, keepdims=True),
        sum_rows(counts),
        topics.words,
        sum_columns(counts),
        lambda_step=0.01 if topics.num_topics <= 50 else 0.1,  # Each step ranks all topics' words.
        mds=_embed_topics,
        sort_topics=False,
        n_jobs=1,
    )


def _embed_topics(topic_words: ArrayLike) -> np.ndarray:
    """Embed topics in a plane by Hellinger distance. pyLDAvis's default loops over all pairs."""
    roots = np.sqrt(np.asarray(topic_words))
    roots -= roots.mean(axis=0)
    variances, axes = np.linalg.eigh(roots @ roots.T)
    return (axes * np.sqrt(np.abs(variances))).take([-1, -2], axis=1, mode="wrap")
