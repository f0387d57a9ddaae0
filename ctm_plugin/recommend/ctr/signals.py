"""The unweighted inputs of CTR's score.

    score(u, i) = exp(sum_f theta_f x_f(i)) * sum_t w_t (e_i + cold_t (1 - e_i)) s_t(u, i)

The terms s_t are affinities between user and document, and the features x_f of the gate describe
the document alone. The evidence e_i rises smoothly from 0 to 1 with the document's likes, so each
term's weight moves from its cold-start value to its warm one. Nothing depends on whether a like or
a document arrived before the fit or after it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ctm_plugin.recommend.ctr.side_information import SideInformation
from ctm_plugin.recommend.ctr.similarities import Neighborhood, Similarity
from ctm_plugin.recommend.ctr.temporal import Timeline
from ctm_plugin.recommend.ctr.word_regression import WordFeatures
from ctm_plugin.recommend.scoring import compute_row_norms
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.utils import SparseMatrix, count_column_nonzeros, count_row_nonzeros

# These fix the scales of features. The fitted coefficients determine their effects.
HALF_EVIDENCE_LIKES = 4
REFERENCE_NORM = 0.25
_SHORT_TEXT_FRACTION = 0.2  # of the median number of distinct words
_EPSILON = np.float32(1e-12)


def compute_evidence(like_counts: np.ndarray) -> np.ndarray:
    """Return e. It is flat at 0, because a first like says little about a document's audience."""
    return like_counts**2 / (like_counts**2 + HALF_EVIDENCE_LIKES**2)


def compute_log_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the logarithm of each row's norm, relative to that of a typical document."""
    return np.log(np.maximum(compute_row_norms(vectors), 1e-3) / REFERENCE_NORM)


@dataclass(frozen=True)
class Signals:
    """The terms and gate features of all documents, by coefficient name.

    item_vectors, text_vectors: (document_count, width), padded or not
    likes: (user_count, document_count), 1 for each like
    timeline: None unless the model uses time
    """

    item_vectors: np.ndarray
    text_vectors: np.ndarray
    likes: SparseMatrix
    words: WordFeatures
    side_information: SideInformation
    timeline: Timeline | None = None

    @cached_property
    def like_counts(self) -> np.ndarray:
        """(document_count,), in float32."""
        return count_column_nonzeros(self.likes).astype(np.float32)

    @cached_property
    def evidence(self) -> np.ndarray:
        """(document_count,): e, from 0 with no likes toward 1 with many."""
        return compute_evidence(self.like_counts)

    @cached_property
    def vector_terms(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Matrices and row scales whose scaled rows are multiplied with the user's vector."""
        newness = 1 - self.evidence
        terms = {
            "factors": (self.item_vectors, np.ones_like(newness)),
            "text": (self.text_vectors, newness),
        }
        if self.side_information.links is not None:
            transitions = self.side_information.link_transitions
            linked_text = transitions @ (transitions @ self.text_vectors)
            # Diffusion shrinks the vectors of well-linked documents; this undoes half of that.
            scales = newness * np.sqrt(REFERENCE_NORM / (compute_row_norms(linked_text) + _EPSILON))
            terms["linked_text"] = (linked_text, scales)
            linked_factors = transitions @ (
                transitions @ (self.evidence[:, None] * self.item_vectors)
            )
            terms["linked_factors"] = (linked_factors, np.ones_like(newness))
        return terms

    @cached_property
    def similarities(self) -> dict[str, Similarity]:
        """The terms that compare documents with a user's likes."""
        readers = Neighborhood.from_likes(self.likes)
        terms: dict[str, Similarity] = {"words": self.words.neighborhood, "readers": readers}
        if self.timeline is not None:
            terms["recent_words"] = replace(self.words.neighborhood, uses_recency=True)
            terms["recent_readers"] = replace(readers, uses_recency=True)
        return terms | self.side_information.similarities

    def compute_item_biases(self, now: float | None) -> dict[str, np.ndarray]:
        """Return the documents' halves of the rank-one terms. `now` is None for the latest time."""
        biases = {"baseline": np.ones_like(self.evidence), "popularity": np.log1p(self.like_counts)}
        if self.timeline is not None:
            now = self.timeline.latest_time if now is None else now
            biases["novelty"] = self.timeline.compute_item_novelty(now)
        return biases

    def compute_user_biases(self, users: UserBatch, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Return the users' halves of the rank-one terms. vectors: the users' scaled vectors."""
        norms = compute_row_norms(vectors)
        biases = {"baseline": norms, "popularity": norms}
        if self.timeline is not None:
            biases["novelty"] = self.timeline.compute_user_novelty(users)
        return biases

    @cached_property
    def static_features(self) -> dict[str, np.ndarray]:
        """The gate's features that do not depend on the time."""
        newness = 1 - self.evidence
        word_counts = count_row_nonzeros(self.words.corpus.counts).astype(np.float32) + 0.1
        short_length = np.float32(_SHORT_TEXT_FRACTION * np.median(word_counts))
        features = {
            "newness": newness,
            "like_count": np.log1p((self.like_counts / HALF_EVIDENCE_LIKES) ** 2) / 2,
            "text_norm": newness * compute_log_norms(self.text_vectors),
            "text_length": newness * np.log(np.minimum(word_counts / short_length, 1)),
        }
        if self.side_information.links is not None:
            degrees = self.side_information.link_degrees.astype(np.float32)
            features["link_count"] = newness * np.log1p(degrees)
        return features

    def compute_time_features(self, now: float | None) -> dict[str, np.ndarray]:
        """Return the gate's features at `now`, or at the latest time if that is None."""
        if self.timeline is None:
            return {}
        return self.timeline.compute_item_features(
            self.timeline.latest_time if now is None else now
        )
