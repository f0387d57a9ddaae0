"""Alternating least squares for collaborative topic regression (Wang and Blei, 2011)."""

from typing import NamedTuple

import numpy as np

from ctm_plugin.numerics import (
    EXACT_TOLERANCE,
    allocate_padded,
    compute_gram_matrix,
    compute_sampled_dot_products,
    pad_array,
)
from ctm_plugin.parallel import Executor, RowSplit
from ctm_plugin.recommend.ctr.sharded_matrix import ShardedMatrix, SolverTerms
from ctm_plugin.recommend.ctr.word_regression import WordFeatures, WordRegression
from ctm_plugin.training import State
from ctm_plugin.utils import (
    SparseMatrix,
    drop_empty_columns,
    require_memory,
    split_evenly,
    to_canonical_csr,
)

_DEFAULT_TOLERANCE = 0.03
_INITIAL_REGRESSION_ITERATIONS = 4


class Penalties(NamedTuple):
    """The L2 penalties on user vectors, item offsets and word vectors.

    unread_confidence: b in the paper, the weight of a pair with no like. That of a like, a, is 1.
    """

    lambda_u: float
    lambda_v: float
    lambda_w: float
    unread_confidence: float

    def get_user_terms(self, item_gram: np.ndarray) -> SolverTerms:
        """Return the terms of the user step, given the Gram matrix of the active item vectors."""
        confidence = self.unread_confidence
        return SolverTerms(confidence * item_gram, self.lambda_u, 1 - confidence)

    def get_item_terms(self, user_gram: np.ndarray) -> SolverTerms:
        """Return the terms of the item step, given the Gram matrix of the user vectors."""
        confidence = self.unread_confidence
        return SolverTerms(confidence * user_gram, self.lambda_v, 1 - confidence)


class Factors:
    """The vectors of the users and of the active documents, those with a like or dislike.

    An inactive document takes no part, or it would count as a negative example for every user.

    active_rows: (active_count,), the rows of the active documents
    user_vectors: padded (user_count, num_topics)
    active_vectors: padded (active_count, num_topics)
    prior_means: padded (active_count, num_topics), topic vectors plus any prediction from words
    tolerance: the relative residual at which `run_iteration` stops solving a row
    """

    def __init__(
        self,
        likes: SparseMatrix,
        topic_vectors: np.ndarray,
        features: WordFeatures | None,
        penalties: Penalties,
        executor: Executor,
    ) -> None:
        user_count, document_count = likes.shape
        num_topics = topic_vectors.shape[1]
        require_memory(
            4 * num_topics * (2 * user_count + 6 * document_count),
            "Lower num_topics (--num-topics).",
        )
        self.penalties = penalties
        self.tolerance = _DEFAULT_TOLERANCE
        self._topic_vectors = topic_vectors
        self._features = features
        self._executor = executor
        self._threads = executor.threads
        self.active_rows, user_likes = drop_empty_columns(likes)
        self._item_likes = to_canonical_csr(user_likes.T, np.float32)
        self._user_shards = ShardedMatrix(executor, RowSplit(user_likes))
        self._item_shards = ShardedMatrix(executor, RowSplit(self._item_likes))
        self.prior_means = pad_array(topic_vectors[self.active_rows])
        self.active_vectors = pad_array(self.prior_means)
        self.user_vectors = allocate_padded(user_count, num_topics)
        self._item_gram = compute_gram_matrix(self.active_vectors, self._threads)
        self._user_gram = np.zeros_like(self._item_gram)
        self._iteration = 0
        self._regression: WordRegression | None = None
        if features is not None:
            active_features = features.to_sharded_matrix(executor, self.active_rows)
            self._regression = WordRegression(
                active_features, num_topics, penalties.lambda_w, self._threads
            )

    def run_iteration(self) -> None:
        """Update the users, then the active documents, and at times the word regression."""
        self.update_users(self.tolerance)
        terms = self.penalties.get_item_terms(self._user_gram)
        self._item_shards.solve_rows(
            self.user_vectors, terms, self.prior_means, self.tolerance, self.active_vectors
        )
        self._item_gram = compute_gram_matrix(self.active_vectors, self._threads)
        self._iteration += 1
        # The regression costs more than both steps above, and converges early.
        is_initial = self._iteration <= _INITIAL_REGRESSION_ITERATIONS
        is_power_of_two = self._iteration.bit_count() == 1
        if self._regression and (is_initial or is_power_of_two):
            self._regression.update_weights(self.active_vectors, self.prior_means)

    def update_users(self, tolerance: float = EXACT_TOLERANCE) -> None:
        """Solve for `user_vectors`, with the documents' vectors fixed."""
        terms = self.penalties.get_user_terms(self._item_gram)
        self._user_shards.solve_rows(self.active_vectors, terms, None, tolerance, self.user_vectors)
        self._user_gram = compute_gram_matrix(self.user_vectors, self._threads)

    def compute_word_vectors(self) -> np.ndarray:
        """Return the padded (word_count, num_topics) regression weights; no rows without words."""
        if self._regression is None:
            return allocate_padded(0, self.user_vectors.shape[1])
        return self._regression.weights

    def compute_text_vectors(self) -> np.ndarray:
        """Return the padded (document_count, num_topics) prior means of all documents."""
        document_count, num_topics = self._topic_vectors.shape
        text_vectors = allocate_padded(document_count, num_topics)
        if self._features is not None:
            features = self._features.to_sharded_matrix(self._executor)
            features.multiply_dense(self.compute_word_vectors(), text_vectors)
        text_vectors[:, :num_topics] += self._topic_vectors
        return text_vectors

    def fill_item_vectors(self, text_vectors: np.ndarray) -> np.ndarray:
        """Overwrite the active rows of `text_vectors` with their fitted vectors, and return it."""
        text_vectors[self.active_rows] = self.active_vectors
        return text_vectors

    def compute_objective(self) -> float:
        """Return the log posterior, up to a constant."""
        penalties = self.penalties
        confidence = penalties.unread_confidence
        like_scores = compute_sampled_dot_products(
            self._item_likes, self.active_vectors, self.user_vectors, self._threads
        ).astype(np.float64)
        signed = self._item_likes.data
        # The Gram matrices give the loss as if no pair were a like; the likes then correct it.
        unread_loss = confidence * np.vdot(self._user_gram, self._item_gram)
        like_correction = np.abs(signed) @ (
            (np.sign(signed) - like_scores) ** 2 - confidence * like_scores**2
        )
        user_penalty = penalties.lambda_u * np.trace(self._user_gram)
        word_penalty = self._regression.compute_penalty() if self._regression else 0
        item_penalty = penalties.lambda_v * (self._sum_squared_offsets() + word_penalty)
        return float(-(unread_loss + like_correction + user_penalty + item_penalty) / 2)

    def _sum_squared_offsets(self) -> float:
        def sum_range(start: int, stop: int) -> float:
            offsets = self.active_vectors[start:stop] - self.prior_means[start:stop]
            return float(np.vdot(offsets, offsets))

        return sum(self._threads.map_ranges(sum_range, split_evenly(len(self.active_rows), 512)))

    def get_state(self) -> State:
        return {
            "user_vectors": self.user_vectors,
            "active_vectors": self.active_vectors,
            "prior_means": self.prior_means,
            "user_gram": self._user_gram,
            "item_gram": self._item_gram,
            "iteration": self._iteration,
            "regression": self._regression,
        }

    def set_state(self, state: State) -> None:
        self.user_vectors = state["user_vectors"]
        self.active_vectors = state["active_vectors"]
        self.prior_means = state["prior_means"]
        self._user_gram = state["user_gram"]
        self._item_gram = state["item_gram"]
        self._iteration = state["iteration"]
        self._regression = state["regression"]
