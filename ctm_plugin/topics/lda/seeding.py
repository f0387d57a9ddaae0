"""Initialization of the Gibbs sampler from a spherical k-means clustering of the documents.

After a uniformly random initialization, small unrelated subjects share a topic and never separate.
"""

from typing import NamedTuple, Self

import numpy as np

from ctm_plugin.numerics import allocate_padded, compute_idf, compute_tfidf, multiply_sparse_dense
from ctm_plugin.utils import SparseMatrix, ThreadPool, iter_row_blocks, slice_rows, split_evenly

_KMEANS_ITERATIONS = 3
_SAMPLE_NONZEROS = 2_000_000
_MIN_SAMPLE_DOCUMENTS_PER_CLUSTER = 20
_MAX_BLOCK_SCORES = 1_000_000
_MAX_BLOCK_ROWS = 2000
# Between these cluster counts, the fraction of tokens that clusters initialize rises from 0 to 1.
_UNSEEDED_CLUSTER_COUNT = 25
_FULLY_SEEDED_CLUSTER_COUNT = 100


class Clusters(NamedTuple):
    """One cluster of TF-IDF vectors for each topic.

    centroids: (word_count, padded_width), with columns of unit length
    idf: (word_count,), the inverse document frequencies
    seeded_fraction: the probability that a token's initial topic is its document's cluster
    """

    centroids: np.ndarray
    idf: np.ndarray
    cluster_count: int
    seeded_fraction: float

    @classmethod
    def from_counts(
        cls, counts: SparseMatrix, cluster_count: int, seed: int, threads: ThreadPool
    ) -> Self | None:
        """Cluster a sample of the documents, or return None if `cluster_count` is small.

        Each of a few topics must span many subjects, which clusters would hinder.
        """
        if cluster_count <= _UNSEEDED_CLUSTER_COUNT:
            return None
        random = np.random.default_rng([seed, 1])
        sample = _sample_documents(counts, cluster_count, random)
        seeding_range = (_UNSEEDED_CLUSTER_COUNT, _FULLY_SEEDED_CLUSTER_COUNT)
        clusters = cls(
            centroids=allocate_padded(counts.shape[1], cluster_count),
            idf=compute_idf(sample),
            cluster_count=cluster_count,
            seeded_fraction=float(np.interp(cluster_count, seeding_range, (0, 1))),
        )
        vectors = compute_tfidf(sample, clusters.idf)
        sample_size = vectors.shape[0]
        initial_rows = random.choice(
            sample_size, cluster_count, replace=sample_size < cluster_count
        )
        clusters._update_centroids(vectors[initial_rows], np.arange(cluster_count))
        for _ in range(_KMEANS_ITERATIONS):
            clusters._update_centroids(vectors, clusters._assign_vectors(vectors, random, threads))
        return clusters

    def assign_documents(
        self, counts: SparseMatrix, random: np.random.Generator, threads: ThreadPool
    ) -> np.ndarray:
        """Return each document's cluster."""
        blocks = (compute_tfidf(block, self.idf) for _, block in iter_row_blocks(counts))
        return np.concatenate([self._assign_vectors(block, random, threads) for block in blocks])

    def _update_centroids(self, vectors: SparseMatrix, assignments: np.ndarray) -> None:
        """Set each centroid to the normalized sum of the `vectors` assigned to it."""
        centroids = self.centroids
        centroids.fill(0)
        nonzero_clusters = np.repeat(assignments, np.diff(vectors.indptr))
        flat_indices = vectors.indices * np.int64(centroids.shape[1]) + nonzero_clusters
        np.add.at(centroids.reshape(-1), flat_indices, vectors.data)
        centroids /= np.sqrt(np.einsum("wk,wk->k", centroids, centroids)) + 1e-9

    def _assign_vectors(
        self, vectors: SparseMatrix, random: np.random.Generator, threads: ThreadPool
    ) -> np.ndarray:
        """Return each vector's nearest cluster, or a random one if it shares no word with any."""

        def find_nearest_clusters(start: int, stop: int) -> np.ndarray:
            block = slice_rows(vectors, start, stop)
            cosines = multiply_sparse_dense(block, self.centroids, ThreadPool(1))
            nearest = cosines.argmax(axis=1)
            return np.where(cosines[np.arange(len(nearest)), nearest] > 0, nearest, -1)

        block_rows = min(_MAX_BLOCK_SCORES // self.cluster_count, _MAX_BLOCK_ROWS)
        row_bounds = split_evenly(vectors.shape[0], block_rows)
        assignments = np.concatenate(threads.map_ranges(find_nearest_clusters, row_bounds))
        is_unassigned = assignments < 0
        assignments[is_unassigned] = random.integers(self.cluster_count, size=is_unassigned.sum())
        return assignments


def _sample_documents(
    counts: SparseMatrix, cluster_count: int, random: np.random.Generator
) -> SparseMatrix:
    """Return a random sample of the nonempty rows of `counts`, in their original order."""
    nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
    sample_size = max(
        len(nonempty_rows) * _SAMPLE_NONZEROS // counts.nnz,
        _MIN_SAMPLE_DOCUMENTS_PER_CLUSTER * cluster_count,
    )
    return counts[np.sort(random.permutation(nonempty_rows)[:sample_size])]
