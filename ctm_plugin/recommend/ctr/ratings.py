"""Explicit ratings: mean + user bias + item bias + u.v, fitted to the rated pairs only."""

from dataclasses import dataclass, replace

import numpy as np

from ctm_plugin.numerics import LeastSquaresSolver, pad_array
from ctm_plugin.storage import Archive, EntryGroup
from ctm_plugin.utils import SparseMatrix, ThreadPool, count_column_nonzeros, with_data

_USER_PENALTY = 4.0
_ITEM_PENALTY = 25.0
_TOPIC_BIAS_PENALTY = 10
_BIAS_FEATURE = 2.0  # A bias is the coefficient of this constant, which weakens its penalty.
_TOPIC_SCALE = 0.5
_ITERATIONS = 8
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class RatingModel:
    """A factorization of the ratings, standardized by `mean` and `std`.

    min_value, max_value: the observed range, to which predictions are clipped
    user_factors: (user_count, 1 + num_topics), a bias and then a vector
    item_factors: (document_count, 1 + num_topics), a bias and then a vector
    topic_biases: (1 + num_topics,), the regression of item biases on an intercept and the topics
    """

    mean: float
    std: float
    min_value: float
    max_value: float
    user_factors: np.ndarray
    item_factors: np.ndarray
    topic_biases: np.ndarray

    def compute_prior_means(self, doc_topics: np.ndarray) -> np.ndarray:
        """Return the item factors of documents with no ratings."""
        return _compute_prior_means(doc_topics, self.topic_biases)

    def append_rows(self, user_count: int, doc_topics: np.ndarray) -> "RatingModel":
        """Return a model of `user_count` users and all `doc_topics`. New rows get their priors."""
        new_user_count = user_count - len(self.user_factors)
        new_item_factors = self.compute_prior_means(doc_topics)[len(self.item_factors) :]
        return replace(
            self,
            user_factors=np.pad(self.user_factors, ((0, new_user_count), (0, 0))),
            item_factors=np.concatenate([self.item_factors, new_item_factors]),
        )

    def refit_rows(
        self,
        ratings: SparseMatrix,
        doc_topics: np.ndarray,
        user_rows: np.ndarray | slice,
        item_rows: np.ndarray | slice,
        threads: ThreadPool,
    ) -> "RatingModel":
        """Return the model after solving for `user_rows`, and then for `item_rows`."""
        targets = with_data(ratings, (ratings.data - np.float32(self.mean)) / np.float32(self.std))
        user_factors = self.user_factors.copy()
        user_factors[user_rows] = _solve_factors(
            targets[user_rows], self.item_factors, None, _USER_PENALTY, threads
        )
        prior_means = self.compute_prior_means(doc_topics[item_rows])
        item_factors = self.item_factors.copy()
        item_factors[item_rows] = _solve_factors(
            targets.T.tocsr()[item_rows], user_factors, prior_means, _ITEM_PENALTY, threads
        )
        return replace(
            self,
            min_value=float(ratings.data.min(initial=self.min_value)),
            max_value=float(ratings.data.max(initial=self.max_value)),
            user_factors=user_factors,
            item_factors=item_factors,
        )

    def predict(self, user_rows: np.ndarray, item_rows: np.ndarray) -> np.ndarray:
        """Return the expected rating of each pair of rows."""
        user_factors = self.user_factors[user_rows]
        item_factors = self.item_factors[item_rows]
        biases = _BIAS_FEATURE * (user_factors[:, 0] + item_factors[:, 0])
        dot_products = (user_factors[:, 1:] * item_factors[:, 1:]).sum(axis=1)
        ratings = self.mean + self.std * (biases + dot_products)
        return np.clip(ratings, self.min_value, self.max_value)

    def select_users(self, rows: np.ndarray) -> "RatingModel":
        """Return the model of the users at `rows`."""
        return replace(self, user_factors=self.user_factors[rows])

    def select_documents(self, rows: np.ndarray) -> "RatingModel":
        """Return the model of the documents at `rows`."""
        return replace(self, item_factors=self.item_factors[rows])

    def reorder_topics(self, order: np.ndarray) -> "RatingModel":
        """Return the model in which topic `order[k]` is topic k."""
        columns = np.append(0, order + 1)
        return replace(
            self,
            user_factors=self.user_factors.take(columns, axis=1),
            item_factors=self.item_factors.take(columns, axis=1),
            topic_biases=self.topic_biases[columns],
        )

    def to_entries(self) -> EntryGroup:
        """Return the entries of the saved format."""
        return EntryGroup(
            {
                "scale": [self.mean, self.std, self.min_value, self.max_value],
                "users": self.user_factors,
                "items": self.item_factors,
                "topic_biases": self.topic_biases,
            }
        )

    @classmethod
    def from_archive(
        cls, archive: Archive, user_count: int, document_count: int, num_topics: int
    ) -> "RatingModel":
        """Decode the entries that `to_entries` returns."""
        mean, std, min_value, max_value = archive.read_json("scale")
        return cls(
            mean=mean,
            std=std,
            min_value=min_value,
            max_value=max_value,
            user_factors=archive.read_array("users", np.float32, user_count, 1 + num_topics),
            item_factors=archive.read_array("items", np.float32, document_count, 1 + num_topics),
            topic_biases=archive.read_array("topic_biases", np.float32, 1 + num_topics),
        )


def fit_rating_model(
    ratings: SparseMatrix, doc_topics: np.ndarray, threads: ThreadPool
) -> RatingModel | None:
    """Fit to the (user_count, document_count) `ratings`. Return None if there are none."""
    if not ratings.nnz:
        return None
    factor_count = 1 + doc_topics.shape[1]
    zero_biases = np.zeros(factor_count, np.float32)
    model = RatingModel(
        mean=float(ratings.data.mean()),
        std=float(ratings.data.std()) or 1.0,
        min_value=float(ratings.data.min()),
        max_value=float(ratings.data.max()),
        user_factors=np.zeros((ratings.shape[0], factor_count), np.float32),
        item_factors=_compute_prior_means(doc_topics, zero_biases),
        topic_biases=zero_biases,
    )
    for _ in range(_ITERATIONS):
        model = model.refit_rows(ratings, doc_topics, slice(None), slice(None), threads)
    rating_counts = count_column_nonzeros(ratings)
    topic_biases = _fit_topic_biases(doc_topics, model.item_factors[:, 0], rating_counts)
    unrated_rows = np.flatnonzero(rating_counts == 0)
    model.item_factors[unrated_rows] = _compute_prior_means(doc_topics[unrated_rows], topic_biases)
    return replace(model, topic_biases=topic_biases)


def _build_features(doc_topics: np.ndarray) -> np.ndarray:
    """Return (document_count, 1 + num_topics): an intercept and the roots of the proportions."""
    return np.column_stack([np.ones(len(doc_topics), np.float32), np.sqrt(doc_topics)])


def _compute_prior_means(doc_topics: np.ndarray, topic_biases: np.ndarray) -> np.ndarray:
    features = _build_features(doc_topics)
    return np.column_stack([features @ topic_biases, _TOPIC_SCALE * features[:, 1:]])


def _fit_topic_biases(
    doc_topics: np.ndarray, item_biases: np.ndarray, rating_counts: np.ndarray
) -> np.ndarray:
    """Regress the item biases on the topics, and return the (1 + num_topics,) coefficients."""
    features = _build_features(doc_topics)
    weighted_features = features.T * np.sqrt(rating_counts)
    ridge = np.diag([1e-6] + [_TOPIC_BIAS_PENALTY] * doc_topics.shape[1])
    coefficients = np.linalg.solve(
        weighted_features @ features + ridge, weighted_features @ item_biases
    )
    # Queries mostly concern popular documents, so the intercept weights each by its rating count.
    coefficients[0] += np.average(item_biases - features @ coefficients, weights=rating_counts)
    return coefficients.astype(np.float32)


def _solve_factors(
    targets: SparseMatrix,
    column_factors: np.ndarray,
    prior_means: np.ndarray | None,
    ridge: float,
    threads: ThreadPool,
) -> np.ndarray:
    """Return the factors of the rows of `targets`, with those of its columns fixed."""
    column_biases = np.float32(_BIAS_FEATURE) * column_factors[targets.indices, 0]
    residuals = with_data(targets, targets.data - column_biases)
    features = pad_array(column_factors)
    features[:, 0] = _BIAS_FEATURE
    padded_width = features.shape[1]
    solver = LeastSquaresSolver(features, np.zeros((padded_width, padded_width)), ridge, 1, threads)
    padded_means = None if prior_means is None else pad_array(prior_means)
    factors = solver.solve_rows(residuals, threads, padded_means, _TOLERANCE)
    return factors[:, : column_factors.shape[1]]
