"""Each topic's share of the tokens of each group of documents, with bootstrap samples."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ctm_plugin.data import Columns, Corpus, Grouping
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import SOURCE_COLUMN
from ctm_plugin.topics import (
    TopicModel,
    Topics,
    TopicsLike,
    infer_proportions,
    resolve_topics_and_corpus,
)
from ctm_plugin.training import get_snapshot
from ctm_plugin.utils import SparseMatrix, format_value, split_evenly, sum_rows

_MAX_BATCH_WEIGHTS = 10_000_000


@dataclass(frozen=True)
class GroupShares:
    """Topic shares of the groups that have tokens.

    values: each group's metadata values, one row per group
    positions: (group_count,), each group's position on the time axis, if it is binned
    shares: (group_count, num_topics)
    samples: (sample_count, group_count, num_topics), the shares in each bootstrap sample
    cluster_counts: (group_count,), each group's number of source documents
    """

    topics: Topics
    values: pd.DataFrame
    positions: np.ndarray | None
    shares: np.ndarray
    samples: np.ndarray
    cluster_counts: np.ndarray


def compute_group_shares(
    model: TopicsLike, by: Columns, corpus: Corpus | None, grouping: Grouping, sample_count: int
) -> GroupShares:
    """Group `corpus`, or else the model's own documents, and compute the groups' shares."""
    if isinstance(model, TopicModel):
        model = get_snapshot(model)
    topics, corpus = resolve_topics_and_corpus(model, corpus)
    grouping.check_only(corpus.metadata)
    groups = grouping.build_contexts(corpus.metadata, by)
    counts = topics.vectorizer.count_words(corpus)
    if isinstance(model, TopicModel) and corpus is model.corpus:
        doc_topics = model.doc_topics
    else:
        doc_topics = infer_proportions(topics, counts)

    doc_lengths = sum_rows(counts) * grouping.get_row_mask(corpus.metadata)
    group_tokens = groups.members.multiply(doc_lengths[:, None]).T.tocsr().astype(np.float32)
    group_tokens.eliminate_zeros()
    has_tokens = np.diff(group_tokens.indptr) > 0
    if not has_tokens.any():
        raise InputError(
            f"No document with words has a value for {format_value(by)}. "
            "Fill in that column, or group by another."
        )
    bootstrap = _ClusterBootstrap(group_tokens[has_tokens], doc_topics, _assign_clusters(corpus))
    return GroupShares(
        topics=topics,
        values=groups.values[has_tokens].reset_index(drop=True),
        positions=None if groups.positions is None else groups.positions[has_tokens],
        shares=bootstrap.compute_estimate(),
        samples=bootstrap.draw_samples(sample_count),
        cluster_counts=bootstrap.count_clusters(),
    )


def _assign_clusters(corpus: Corpus) -> np.ndarray:
    """Return each document's cluster. Pieces of one source are dependent, so they share one."""
    if SOURCE_COLUMN not in corpus.metadata:
        return np.arange(len(corpus))
    codes, _ = pd.factorize(corpus.metadata[SOURCE_COLUMN])
    has_no_source = codes < 0
    return np.where(has_no_source, codes.max() + np.cumsum(has_no_source), codes)


class _ClusterBootstrap:
    """A Bayesian bootstrap of the groups' shares, with one random weight per cluster.

    group_tokens: (group_count, document_count), each document's tokens in each group
    """

    def __init__(
        self, group_tokens: SparseMatrix, doc_topics: np.ndarray, clusters: np.ndarray
    ) -> None:
        self._groups = [
            (group_tokens.indices[start:stop], group_tokens.data[start:stop])
            for start, stop in pairwise(group_tokens.indptr)
        ]
        self._doc_topics = doc_topics
        self._clusters = clusters
        self._cluster_count = int(clusters.max()) + 1

    def _compute_shares(self, cluster_weights: np.ndarray) -> np.ndarray:
        """Return (samples, groups, topics) shares, given (samples, clusters) weights."""
        group_sums = [
            (cluster_weights[:, self._clusters[rows]] * token_counts) @ self._doc_topics[rows]
            for rows, token_counts in self._groups
        ]
        sums = np.stack(group_sums, axis=1)
        return sums / sums.sum(axis=2, keepdims=True)

    def compute_estimate(self) -> np.ndarray:
        """Return the (groups, topics) shares, with every cluster weighted equally."""
        return self._compute_shares(np.ones((1, self._cluster_count), np.float32))[0]

    def draw_samples(self, sample_count: int) -> np.ndarray:
        """Return (samples, groups, topics) shares, drawn with a fixed seed."""
        if not sample_count:
            return np.empty((0, len(self._groups), self._doc_topics.shape[1]), np.float32)
        random = np.random.default_rng(0)
        batches = []
        bounds = split_evenly(sample_count, _MAX_BATCH_WEIGHTS // self._cluster_count)
        for start, stop in pairwise(bounds):
            weights = random.standard_exponential((stop - start, self._cluster_count), np.float32)
            batches.append(self._compute_shares(weights))
        return np.concatenate(batches)

    def count_clusters(self) -> np.ndarray:
        """Return each group's number of clusters."""
        return np.array([len(np.unique(self._clusters[rows])) for rows, _ in self._groups])
