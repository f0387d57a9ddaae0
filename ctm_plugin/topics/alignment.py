"""Alignment of one model's topics with another's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.text import match_words
from ctm_plugin.topics.model import TopicModel
from ctm_plugin.topics.tables import build_topic_table
from ctm_plugin.topics.topics import Topics, TopicsLike, as_topics
from ctm_plugin.training import get_update_lock
from ctm_plugin.utils import check_float


class TopicMatching(NamedTuple):
    """Topic `indices[i]` is paired with `reference_indices[i]`, with similarity `cosines[i]`."""

    indices: np.ndarray
    reference_indices: np.ndarray
    cosines: np.ndarray


def match_topics(topics: Topics, reference: Topics) -> TopicMatching:
    """Return the one-to-one matching of topics that maximizes the total cosine similarity."""
    from scipy.optimize import linear_sum_assignment

    reference_rows = match_words(topics.words, reference.vectorizer.word_indices)
    is_shared = reference_rows >= 0
    if not is_shared.any():
        raise InputError(
            "The two models' vocabularies share no word, so their topics cannot be matched."
        )
    cosines = topics.word_topics[is_shared].T @ reference.word_topics[reference_rows[is_shared]]
    norms = np.linalg.norm(topics.word_topics, axis=0)
    reference_norms = np.linalg.norm(reference.word_topics, axis=0)
    cosines /= np.outer(norms, reference_norms)
    indices, reference_indices = linear_sum_assignment(cosines, maximize=True)
    return TopicMatching(indices, reference_indices, cosines[indices, reference_indices])


def align_topics(model: TopicsLike, earlier: TopicsLike, *, threshold: float = 0.5) -> pd.DataFrame:
    """Renumber a retrained model's topics in place, to match those of an earlier model.

    Topics are paired one to one, maximizing the total cosine similarity of their word
    distributions. The two models may differ in vocabulary and in number of topics.

    Parameters
    ----------
    model : fitted model, Topics, path or gensim.models.LdaModel
        The model to renumber. Only a fitted model of this package is modified; for the other
        forms, the result describes the renumbering.
    earlier : fitted model, Topics, path or gensim.models.LdaModel
        The model whose topic numbers to adopt.
    threshold : float, default=0.5
        The minimum cosine at which an unnamed topic inherits the name that `rename` gave its match.

    Returns
    -------
    DataFrame
        Columns: topic (its new number), label, was (its previous number), earlier (the number of
        its match) and score (their cosine). The last two are missing for an unmatched topic.

    Examples
    --------
    >>> retrained = ctm.LDA(4).fit(corpus)
    >>> retrained.renumber([3, 2, 1, 0])
    >>> lda.rename(0, "Mine")
    >>> ctm.align_topics(retrained, lda).was.tolist()
    [3, 2, 1, 0]
    >>> retrained.topics.labels[0]
    'Mine'
    """
    check_float("threshold", threshold, 0, 1)
    reference = as_topics(earlier)
    if not isinstance(model, TopicModel):
        return _compute_alignment(as_topics(model), reference, threshold)[1]
    with get_update_lock(model):
        names, table = _compute_alignment(model.topics, reference, threshold)
        model.renumber(table.was.to_numpy())
        for topic, name in enumerate(names):
            model.rename(topic, name)
    return table


def _compute_alignment(
    topics: Topics, reference: Topics, threshold: float
) -> tuple[list[str], pd.DataFrame]:
    """Return the topics' names in their new order, and the table of `align_topics`."""
    matching = match_topics(topics, reference)
    # A topic takes its match's number if that is in range, and otherwise the next unused one.
    order = np.full(topics.num_topics, -1)
    is_in_range = matching.reference_indices < topics.num_topics
    order[matching.reference_indices[is_in_range]] = matching.indices[is_in_range]
    order[order < 0] = np.setdiff1d(topics.check_indices(), order)

    names = list(topics.names)
    for topic, match, cosine in zip(*matching, strict=True):
        if cosine >= threshold and not names[topic] and reference.names[match] not in names:
            names[topic] = reference.names[match]
    aligned = topics.with_changes(names=names).reorder_topics(order)
    matches = pd.DataFrame(
        {"earlier": pd.array(matching.reference_indices, "Int64"), "score": matching.cosines},
        index=matching.indices,
    )
    table = build_topic_table(aligned, aligned.check_indices(), was=order).join(matches, on="was")
    return aligned.names, table
