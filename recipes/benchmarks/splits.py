"""Train-test splits of documents, interactions and links.

The published figures depend on the order of the random draws in each function.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from loaders import build_binary_matrix
from scipy import sparse

import ctm_plugin as ctm
from ctm_plugin.utils.sparse import (
    count_column_nonzeros,
    count_row_nonzeros,
    to_canonical_csr,
    with_data,
)

DOCUMENT_TEST_FRACTION = 0.1
TEST_FRACTION = 0.2
MIN_WARM_USER_COUNT = 5
DAY_SECONDS = 24 * 60 * 60
CUTOFF_INTERVAL_DAYS = 60
HISTORY_ONLY_EVENT = "open"  # The author's own post, which no recommender should predict.


class DocumentSplit(NamedTuple):
    """A training corpus, and two halves of the test documents' counts over its vocabulary."""

    train: ctm.Corpus
    observed: sparse.csr_array
    held_out: sparse.csr_array


class InteractionSplit(NamedTuple):
    """Two disjoint binary (user_count, item_count) matrices, and the items to rank."""

    train: sparse.csr_array
    test: sparse.csr_array
    candidates: np.ndarray

    @property
    def test_users(self) -> np.ndarray:
        """The indices of the users who have a test interaction."""
        return np.flatnonzero(count_row_nonzeros(self.test))


class TemporalSplit(NamedTuple):
    """A cutoff in Unix seconds, the log rows before it, and the matrices on both sides of it."""

    cutoff: float
    train_log: pd.DataFrame
    interactions: InteractionSplit


class LinkSplit(NamedTuple):
    """Document indices, and the links from each part to the training documents."""

    train_indices: np.ndarray
    test_indices: np.ndarray
    train: sparse.csr_array
    test: sparse.csr_array


def sample_test_mask(row_count: int, fraction: float, seed: int = 0) -> np.ndarray:
    """Return a mask in which each element is true with probability `fraction`."""
    return np.random.default_rng(seed).random(row_count) < fraction


def split_documents(corpus: ctm.Corpus, seed: int = 0) -> DocumentSplit:
    """Split for document completion. The vocabulary is that of the training documents."""
    rng = np.random.default_rng(seed)
    is_test = rng.random(len(corpus)) < DOCUMENT_TEST_FRACTION
    train_counts = corpus.counts[~is_test]
    word_indices = np.flatnonzero(count_column_nonzeros(train_counts))
    words = [corpus.words[index] for index in word_indices]
    train = ctm.Corpus.from_counts(train_counts[:, word_indices], words)
    test_counts = to_canonical_csr(corpus.counts[is_test][:, word_indices], np.int32)
    observed_counts = rng.binomial(test_counts.data, 0.5)
    return DocumentSplit(
        train,
        observed=_replace_values(test_counts, observed_counts),
        held_out=_replace_values(test_counts, test_counts.data - observed_counts),
    )


def split_warm_start(interactions: sparse.csr_array, seed: int = 0) -> InteractionSplit:
    """Test on random interactions with items that have enough users. Every item is a candidate."""
    is_eligible = count_column_nonzeros(interactions) >= MIN_WARM_USER_COUNT
    is_sampled = sample_test_mask(interactions.nnz, TEST_FRACTION, seed)
    is_test = is_sampled & is_eligible[interactions.indices]
    return _partition_nonzeros(interactions, is_test, np.arange(interactions.shape[1]))


def split_cold_start(interactions: sparse.csr_array, seed: int = 0) -> InteractionSplit:
    """Test on all interactions with random items, which are the only candidates."""
    is_test_item = sample_test_mask(interactions.shape[1], TEST_FRACTION, seed)
    is_test = is_test_item[interactions.indices]
    return _partition_nonzeros(interactions, is_test, np.flatnonzero(is_test_item))


def split_predefined(interactions: sparse.csr_array, train: sparse.csr_array) -> InteractionSplit:
    """Test on the interactions that are not in `train`. Every item is a candidate."""
    train = build_binary_matrix(*train.nonzero(), interactions.shape)
    test = to_canonical_csr(interactions > train, np.float32)
    return InteractionSplit(train, test, np.arange(interactions.shape[1]))


def split_by_time(
    log: pd.DataFrame,
    publication_times: np.ndarray,
    window_days: float,
    *,
    split_count: int = 12,
    skip_days: float = 0,
) -> Iterator[TemporalSplit]:
    """Yield splits at cutoffs that step back from the end of the log by CUTOFF_INTERVAL_DAYS.

    Parameters
    ----------
    log : DataFrame
        Columns: user and item (indices), time (Unix seconds), and optionally event.
    publication_times : ndarray of shape (item_count,)
        Unix seconds, or NaN. An item is a candidate after that time or its first interaction.
    window_days : float
        The length of the test period that starts at each cutoff. A test pair is new, and joins a
        candidate to a user who occurs before the cutoff.
    split_count : int, default=12
        The number of cutoffs.
    skip_days : float, default=0
        Move every cutoff back by this many days, to tune on periods that are not reported.
    """
    item_count = len(publication_times)
    shape = (log.user.max() + 1, item_count)
    first_interaction_times = log.groupby("item").time.min().reindex(range(item_count))
    release_times = np.fmin(publication_times, first_interaction_times.to_numpy(float))
    targets = log[log.event != HISTORY_ONLY_EVENT] if "event" in log else log
    cutoff = log.time.max() - skip_days * DAY_SECONDS
    for _ in range(split_count):
        cutoff -= CUTOFF_INTERVAL_DAYS * DAY_SECONDS
        window_end = cutoff + window_days * DAY_SECONDS
        candidates = np.flatnonzero(release_times < cutoff)
        train_log = log[log.time < cutoff]
        window = targets[(targets.time >= cutoff) & (targets.time < window_end)]
        window = window[window.user.isin(train_log.user) & window.item.isin(candidates)]
        train = build_binary_matrix(train_log.user, train_log.item, shape)
        window_pairs = build_binary_matrix(window.user, window.item, shape)
        test = to_canonical_csr(window_pairs > train, np.float32)
        yield TemporalSplit(cutoff, train_log, InteractionSplit(train, test, candidates))


def split_links(links: sparse.csr_array, seed: int = 0, *, directed: bool = False) -> LinkSplit:
    """Test on the links from random documents to the rest; train on links among the rest."""
    if not directed:
        links = links.maximum(links.T)
    is_test = sample_test_mask(links.shape[0], TEST_FRACTION, seed)
    train_indices = np.flatnonzero(~is_test)
    test_indices = np.flatnonzero(is_test)
    links_to_train = links[:, train_indices]
    return LinkSplit(
        train_indices, test_indices, links_to_train[train_indices], links_to_train[test_indices]
    )


def _replace_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Return a copy of `matrix` with `values` as its data, and no explicit zeros."""
    return to_canonical_csr(with_data(matrix, values).copy(), matrix.dtype)


def _partition_nonzeros(
    interactions: sparse.csr_array, is_test: np.ndarray, candidates: np.ndarray
) -> InteractionSplit:
    train = _replace_values(interactions, ~is_test)
    test = _replace_values(interactions, is_test)
    return InteractionSplit(train, test, candidates)
