"""Terms of the score that compare a document with a user's likes directly, without factors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ctm_plugin.numerics import add_sparse_product, select_top_k
from ctm_plugin.recommend.scoring import compute_row_norms
from ctm_plugin.recommend.user_batch import CsrArrays, UserBatch
from ctm_plugin.utils import (
    SparseMatrix,
    build_csr,
    count_column_nonzeros,
    count_row_nonzeros,
    to_canonical_csr,
    with_data,
)

_FEATURE_NEIGHBOR_COUNT = 40
_USER_NEIGHBOR_COUNT = 50
_EPSILON = np.float32(1e-30)

type _Neighbors = tuple[np.ndarray, np.ndarray]
"""(user_count, neighbor_count) indices and weights."""


@dataclass(frozen=True)
class Neighborhood:
    """Scores documents by the neighbors (words, users, tags...) they share with a user's likes.

    Only a user's `neighbor_count` strongest neighbors count, and no (documents, documents) matrix
    is formed.

    item_neighbors: (document_count, candidate_count), summed over likes to select the neighbors
    neighbor_items: (candidate_count, item_count), summed over neighbors to give the scores
    uses_text: whether the neighbors are words, so that a query text has neighbors too
    uses_recency: whether a like's weight decays with the number of later ones
    """

    item_neighbors: SparseMatrix
    neighbor_items: SparseMatrix
    neighbor_count: int
    uses_text: bool = False
    uses_recency: bool = False

    @classmethod
    def from_features(cls, features: SparseMatrix, *, uses_text: bool = False) -> Self:
        """Use the columns of (document_count, feature_count) `features` as neighbors."""
        transpose = to_canonical_csr(features.T, np.float32)
        return cls(features, transpose, _FEATURE_NEIGHBOR_COUNT, uses_text)

    @classmethod
    def from_likes(cls, likes: SparseMatrix) -> Self:
        """Use users as neighbors, normalized by the degrees of both user and document."""
        like_counts = count_row_nonzeros(likes)
        user_scales = np.repeat(np.maximum(like_counts, 1) ** -0.5, like_counts)
        item_scales = np.maximum(count_column_nonzeros(likes), 1) ** -0.5
        weights = (user_scales * item_scales[likes.indices]).astype(np.float32)
        return cls(with_data(likes, weights).T.tocsr(), likes, _USER_NEIGHBOR_COUNT)

    def scale_items(self, scales: np.ndarray) -> Self:
        """Return the term with each document's scores multiplied by its element of `scales`."""
        matrix = self.neighbor_items
        return replace(self, neighbor_items=with_data(matrix, matrix.data * scales[matrix.indices]))

    def select_items(self, item_rows: np.ndarray) -> Self:
        """Return the term for only these documents."""
        return replace(self, neighbor_items=build_csr(self.neighbor_items[:, item_rows]))

    def _get_likes(self, users: UserBatch) -> CsrArrays:
        return users.recent_likes if self.uses_recency else users.likes

    def _select_neighbors(self, affinities: np.ndarray, norm: np.float32) -> _Neighbors:
        neighbors, weights = select_top_k(affinities, self.neighbor_count, 0)
        scales = norm / (compute_row_norms(weights)[:, None] + _EPSILON)
        return np.maximum(neighbors, 0), weights * scales

    def _find_neighbors(self, users: UserBatch) -> list[_Neighbors]:
        """Return the neighbors of the likes, and then those of any text."""
        affinities = np.zeros((len(users.vectors), self.item_neighbors.shape[1]), np.float32)
        add_sparse_product(self._get_likes(users), self.item_neighbors, affinities)
        queries = [affinities]
        if self.uses_text and users.text_features is not None:
            queries.append(users.text_features.toarray())
        return list(map(self._select_neighbors, queries, users.query_weights))

    def add_scores(self, users: UserBatch, out: np.ndarray) -> None:
        """Add the (user_count, item_count) scores to `out`."""
        for neighbors, weights in self._find_neighbors(users):
            is_neighbor = weights > 0
            indptr = np.zeros(len(neighbors) + 1, np.int32)
            np.cumsum(is_neighbor.sum(axis=1), out=indptr[1:])
            indices = neighbors[is_neighbor].astype(np.int32)
            add_sparse_product(
                CsrArrays(indptr, indices, weights[is_neighbor]), self.neighbor_items, out
            )

    def compute_like_scores(self, user: UserBatch) -> np.ndarray:
        """Split one user's scores by like: (like_count, item_count), with any text's row last."""
        ((neighbors,), (weights,)), *text_queries = self._find_neighbors(user)
        likes = self._get_likes(user)
        affinities = (
            self.item_neighbors[likes.indices][:, neighbors].toarray() * likes.data[:, None]
        )
        totals = np.where(weights > 0, affinities.sum(axis=0), 1)
        like_scores = (affinities * weights / totals) @ self.neighbor_items[neighbors].toarray()
        text_scores = [
            word_weights @ self.neighbor_items[words].toarray()
            for (words,), word_weights in text_queries
        ]
        return np.vstack([like_scores, *text_scores])


@dataclass(frozen=True)
class EmbeddingSimilarity:
    """The squared positive cosine between a document and the sum of a user's likes.

    embeddings: (document_count, dimension), centered and of unit norm
    item_embeddings, item_scales: the embeddings and score multipliers of the scored documents
    """

    embeddings: np.ndarray
    item_embeddings: np.ndarray
    item_scales: np.ndarray

    @classmethod
    def from_embeddings(cls, embeddings: np.ndarray) -> Self:
        """Center and normalize `embeddings`. Sentence encoders add a large common direction."""
        centered = embeddings - embeddings.mean(axis=0)
        centered /= compute_row_norms(centered)[:, None] + _EPSILON
        return cls(centered, centered, np.ones(len(centered), np.float32))

    def scale_items(self, scales: np.ndarray) -> Self:
        """Return the term with each document's scores multiplied by its element of `scales`."""
        return replace(self, item_scales=self.item_scales * scales)

    def select_items(self, item_rows: np.ndarray) -> Self:
        """Return the term for only these documents."""
        return replace(
            self,
            item_embeddings=self.item_embeddings[item_rows],
            item_scales=self.item_scales[item_rows],
        )

    def _sum_likes(self, users: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's sum of embeddings, and the divisor that normalizes it."""
        indptr, indices, weights = users.likes
        shape = (len(users.vectors), len(self.embeddings))
        profiles = sparse.csr_array((weights, indices, indptr), shape) @ self.embeddings
        norms = compute_row_norms(profiles)[:, None] + _EPSILON
        # The cosine is squared, so this multiplies the term by the weight.
        return profiles, norms / np.sqrt(users.query_weights[0] + 1e-12)

    def add_scores(self, users: UserBatch, out: np.ndarray) -> None:
        """Add the (user_count, item_count) scores to `out`."""
        profiles, norms = self._sum_likes(users)
        cosines = (profiles / norms) @ self.item_embeddings.T
        np.maximum(cosines, 0, out=cosines)
        cosines *= cosines
        cosines *= self.item_scales
        out += cosines

    def compute_like_scores(self, user: UserBatch) -> np.ndarray:
        """Split one user's scores by like: (like_count, item_count)."""
        _, norms = self._sum_likes(user)
        weighted_likes = self.embeddings[user.likes.indices] * user.likes.data[:, None] / norms
        cosine_parts = weighted_likes @ self.item_embeddings.T
        return cosine_parts * np.maximum(cosine_parts.sum(axis=0), 0) * self.item_scales


type Similarity = Neighborhood | EmbeddingSimilarity
