"""Selecting the highest-scoring unread documents, for one user or for all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import select_top_k
from ctm_plugin.recommend.diversity import SHORTLIST_SIZE, compute_diverse_order
from ctm_plugin.recommend.duplicates import DuplicateFilter
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.scoring import Scorer
from ctm_plugin.recommend.user_batch import CsrArrays, UserBatch, get_csr_rows, mask_scores
from ctm_plugin.topics import get_title_column
from ctm_plugin.utils import IdIndex, count_row_nonzeros, open_blas_pool, split_evenly

# A batch of users is scored by one thread at once. A task is the batches of one result table.
_SCORES_PER_BATCH = 8_000_000
_MIN_BATCH_SIZE = 32
_MAX_BATCH_SIZE = 512
_RESULTS_PER_TASK = 200_000
_SCORES_PER_TASK = 1_000_000_000


class Recommendations(NamedTuple):
    """Parallel arrays with one element for each recommendation."""

    user_rows: np.ndarray
    ranks: np.ndarray
    item_rows: np.ndarray
    scores: np.ndarray
    is_fallback: np.ndarray

    def to_table(self, users: IdIndex, items: IdIndex) -> pd.DataFrame:
        """Return the columns user, rank, item, score and popular."""
        return pd.DataFrame(
            {
                "user": users.get_ids(self.user_rows),
                "rank": self.ranks,
                "item": items.get_ids(self.item_rows),
                "score": self.scores,
                "popular": self.is_fallback,
            }
        )


class ListOptions(NamedTuple):
    """The validated arguments that all lists of one query share."""

    n: int
    excluded_rows: np.ndarray
    diversity: float
    keep_duplicates: bool
    now: float | None


@dataclass(frozen=True)
class ListBuilder:
    """Builds the lists of one query, so that one user's list is the same in any batch.

    duplicates: None if `options.keep_duplicates`
    doc_topics: (document_count, num_topics), or None unless `options.diversity` is positive
    """

    options: ListOptions
    scorer: Scorer
    duplicates: DuplicateFilter | None
    doc_topics: np.ndarray | None

    def rank_documents(self, users: UserBatch, *reads: CsrArrays) -> Recommendations:
        """Return the top documents outside `reads`. Its user rows are positions in `users`."""
        scores, is_fallback = self.scorer.score_with_fallback(users)
        for entries in reads:
            mask_scores(scores, entries)
        if self.duplicates is not None:
            self.duplicates.extend_mask(scores)
        scores[:, self.options.excluded_rows] = -np.inf
        if self.duplicates is not None:
            self.duplicates.keep_best(scores)
        top_rows, top_scores = self._select_top(scores)
        positions, ranks = np.nonzero(top_rows >= 0)
        return Recommendations(
            positions,
            ranks + 1,
            top_rows[positions, ranks],
            top_scores[positions, ranks],
            is_fallback[positions],
        )

    def _select_top(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n = self.options.n
        if self.doc_topics is None:
            return select_top_k(scores, n)
        top_rows, top_scores = select_top_k(scores, max(n, SHORTLIST_SIZE))
        orders = np.stack(
            [
                compute_diverse_order(rows, values, self.doc_topics, self.options.diversity, n)
                for rows, values in zip(top_rows, top_scores, strict=True)
            ]
        )
        return np.take_along_axis(top_rows, orders, 1), np.take_along_axis(top_scores, orders, 1)

    def build_table(self, corpus: Corpus, user: UserBatch, *reads: CsrArrays) -> pd.DataFrame:
        """Return one user's list, without likes or `reads`: rank, item, score, popular, title."""
        top = self.rank_documents(user, user.likes, *reads)
        columns = {
            "rank": top.ranks,
            "item": corpus.index.get_ids(top.item_rows),
            "score": top.scores,
            "popular": top.is_fallback,
            **get_title_column(corpus, top.item_rows),
        }
        return pd.DataFrame(columns, copy=False)


def iter_task_bounds(user_count: int, document_count: int, n: int) -> Iterator[list[int]]:
    """Yield, for each task, the bounds of its batches of user rows."""
    batch_size = int(np.clip(_SCORES_PER_BATCH // document_count, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE))
    result_limit = _RESULTS_PER_TASK // (batch_size * min(n, document_count))
    score_limit = _SCORES_PER_TASK // (batch_size * document_count)
    batches_per_task = max(min(result_limit, score_limit), 2)
    bounds = split_evenly(user_count, batch_size)
    for first_batch in range(0, len(bounds) - 1, batches_per_task):
        yield bounds[first_batch : first_batch + batches_per_task + 1]


def recommend_for_batches(
    builder: ListBuilder,
    history: History,
    user_vectors: np.ndarray,
    bounds: list[int],
    workers: int,
) -> Recommendations:
    """Return the list of each training user within `bounds`."""

    def recommend_for_batch(start: int, stop: int) -> Recommendations:
        user_rows = np.arange(start, stop)
        users = builder.scorer.feedback.select_users(user_rows, user_vectors)
        top = builder.rank_documents(users, get_csr_rows(history.seen, user_rows))
        return top._replace(user_rows=user_rows[top.user_rows])

    with open_blas_pool(workers) as threads:
        batches = threads.map_ranges(recommend_for_batch, bounds)
    return Recommendations(*map(np.concatenate, zip(*batches, strict=True)))


def score_item(scorer: Scorer, user_vectors: np.ndarray, item_row: int) -> np.ndarray:
    """Return one document's (user_count,) scores, with -inf for a user who has no likes."""
    batches = np.array_split(np.arange(len(user_vectors)), len(user_vectors) // _MAX_BATCH_SIZE + 1)
    users = (scorer.feedback.select_users(rows, user_vectors) for rows in batches)
    scores = [scorer.score_items(batch, np.array([item_row]))[:, 0] for batch in users]
    return np.where(count_row_nonzeros(scorer.feedback.likes) > 0, np.concatenate(scores), -np.inf)
