"""Sampling validation users' candidates, with their terms and gate features."""

from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from ctm_plugin.numerics import compute_sampled_dot_products, select_top_k
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.scorer import scale_user_vectors
from ctm_plugin.recommend.ctr.signals import Signals
from ctm_plugin.recommend.user_batch import CsrArrays, UserBatch, mask_scores
from ctm_plugin.utils import ThreadPool, build_csr

_TOP_COUNT = 120
_RANDOM_COUNT = 60
_MAX_POSITIVE_COUNT = 12
_MERGED_USER_COUNT = 256


@dataclass(frozen=True)
class ValidationSet:
    """Some users' candidates: those that a provisional score ranks highest, a sample of the rest,
    and the held-out likes. Flat arrays have a column for each element of `item_rows`.

    user_rows: (user_count,)
    item_rows: (user_count, candidate_count)
    like_weights: (user_count, candidate_count), positive for held-out likes, and at most 1 in sum
    importance: (user_count, candidate_count), the number of documents that a candidate stands for
    terms: (len(term_names), flat), with the vector terms first
    features: (len(feature_names), flat)
    evidence_weights: (2, flat), e and 1 - e
    """

    user_rows: np.ndarray
    item_rows: np.ndarray
    like_weights: np.ndarray
    importance: np.ndarray
    term_names: list[str]
    terms: np.ndarray
    feature_names: list[str]
    features: np.ndarray
    evidence_weights: np.ndarray

    def weigh_items(self, like_weights: np.ndarray, importance: np.ndarray) -> "ValidationSet":
        """Weight each document, as a held-out like and as a candidate. Both: (document_count,)."""
        weights = ((self.like_weights > 0) * like_weights[self.item_rows]).astype(np.float32)
        return replace(
            self,
            like_weights=weights / np.maximum(weights.sum(axis=1, keepdims=True), 1),
            importance=self.importance * importance[self.item_rows].astype(np.float32),
        )

    def replace_vectors(self, signals: Signals, user_vectors: np.ndarray) -> "ValidationSet":
        """Return the same candidates, with the vector terms and static features of another fit."""
        terms = self.terms.copy()
        vector_terms = _compute_vector_terms(signals, user_vectors[self.user_rows], self.item_rows)
        terms[: len(vector_terms)] = vector_terms
        features = self.features.copy()
        for index, values in enumerate(signals.static_features.values()):
            features[index] = values[self.item_rows.ravel()]
        return replace(self, terms=terms, features=features)


def merge_blocks(blocks: list[ValidationSet]) -> list[ValidationSet]:
    """Concatenate consecutive blocks, so that array operations outweigh their overhead."""
    user_count = sum(len(block.user_rows) for block in blocks)
    blocks_per_group = max(_MERGED_USER_COUNT * len(blocks) // user_count, 1)
    return [
        replace(
            group[0],
            user_rows=np.concatenate([block.user_rows for block in group]),
            item_rows=np.vstack([block.item_rows for block in group]),
            like_weights=np.vstack([block.like_weights for block in group]),
            importance=np.vstack([block.importance for block in group]),
            terms=np.hstack([block.terms for block in group]),
            features=np.hstack([block.features for block in group]),
            evidence_weights=np.hstack([block.evidence_weights for block in group]),
        )
        for group in batched(blocks, blocks_per_group, strict=False)
    ]


class CandidateSampler:
    """Builds validation sets from one state of the training data, whose vectors are padded.

    is_available: (document_count,), the documents that could have been read
    """

    def __init__(self, signals: Signals, is_available: np.ndarray) -> None:
        self._signals = signals
        self._is_available = is_available
        self._similarities = signals.similarities
        self._item_biases = signals.compute_item_biases(None)
        time_features = signals.compute_time_features(None)
        self._features = signals.static_features | time_features
        # The provisional score need only find most of the documents that any good score favors.
        prior = Coefficients()
        self._weights = {
            name: prior.compute_item_weights(name, signals.evidence) for name in self._similarities
        }
        self._item_scales = sum(
            prior.compute_item_weights(name, signals.evidence) * signals.vector_terms[name][1]
            for name in ("factors", "text")
        )
        log_gates = prior.sum_gate_features(signals.static_features)
        self._gates = np.exp(
            log_gates + 0.15 * sum(time_features.values()) - time_features.get("undated", 0)
        )

    def build_validation_set(
        self, user_rows: np.ndarray, users: UserBatch, held_out: CsrArrays, rng: np.random.Generator
    ) -> ValidationSet:
        """Sample the candidates of `users`, each of whom has a like in `held_out`."""
        signals = self._signals
        vectors = scale_user_vectors(users.vectors, Coefficients())
        scores = vectors @ signals.item_vectors.T
        scores *= self._item_scales
        similarity_scores = []
        for name, similarity in self._similarities.items():
            term_scores = np.zeros_like(scores)
            similarity.add_scores(users, term_scores)
            similarity_scores.append(term_scores)
            scores += term_scores * self._weights[name]
        scores += np.float32(0.05)
        scores *= self._gates
        scores[:, ~self._is_available] = -np.inf
        mask_scores(scores, users.likes)
        mask_scores(scores, held_out)
        item_rows, importance, is_positive = self._sample_candidates(scores, held_out, rng)

        flat_rows = item_rows.ravel()
        user_biases = signals.compute_user_biases(users, vectors)
        terms = [
            *_compute_vector_terms(signals, users.vectors, item_rows),
            *(
                np.take_along_axis(values, item_rows, axis=1).ravel()
                for values in similarity_scores
            ),
            *(
                (user_biases[name][:, None] * values[item_rows]).ravel()
                for name, values in self._item_biases.items()
            ),
        ]
        evidence = signals.evidence[flat_rows]
        return ValidationSet(
            user_rows=user_rows,
            item_rows=item_rows,
            like_weights=is_positive / is_positive.sum(axis=1, keepdims=True, dtype=np.float32),
            importance=importance,
            term_names=[*signals.vector_terms, *self._similarities, *self._item_biases],
            terms=np.stack(terms),
            feature_names=list(self._features),
            features=np.stack([values[flat_rows] for values in self._features.values()]),
            evidence_weights=np.stack([evidence, 1 - evidence]),
        )

    def _sample_candidates(
        self, scores: np.ndarray, held_out: CsrArrays, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return item_rows, importance and is_positive. `scores` is -inf except for negatives."""
        user_count = len(scores)
        top_rows, _ = select_top_k(scores, _TOP_COUNT)
        is_top = top_rows >= 0
        scores[np.nonzero(is_top)[0], top_rows[is_top]] = -np.inf
        available_rows = np.flatnonzero(self._is_available)
        random_rows = rng.choice(available_rows, (user_count, _RANDOM_COUNT))
        is_random = np.take_along_axis(scores, random_rows, axis=1) > -np.inf

        # Consecutive positions from a random offset sample a long list of likes without repeats.
        like_counts = np.diff(held_out.indptr)[:, None]
        slots = np.arange(_MAX_POSITIVE_COUNT)
        positions = (rng.integers(like_counts) + slots) % like_counts
        positive_rows = held_out.indices[held_out.indptr[:-1, None] + positions]
        is_sampled = slots < like_counts

        item_rows = np.hstack([np.maximum(top_rows, 0), random_rows, positive_rows])
        random_importance = is_random * len(available_rows) / _RANDOM_COUNT
        importance = np.hstack([is_top, random_importance, is_sampled]).astype(np.float32)
        is_positive = np.hstack([np.zeros_like(is_top), np.zeros_like(is_random), is_sampled])
        return item_rows.astype(np.int32), importance, is_positive


def _compute_vector_terms(
    signals: Signals, user_vectors: np.ndarray, item_rows: np.ndarray
) -> list[np.ndarray]:
    """Return each vector term at `item_rows`, flattened."""
    vectors = scale_user_vectors(user_vectors, Coefficients())
    flat_rows = item_rows.ravel()
    indptr = np.arange(0, item_rows.size + 1, item_rows.shape[1], dtype=np.int32)
    shape = (len(vectors), len(signals.evidence))
    pattern = build_csr((np.ones(item_rows.size, np.float32), flat_rows, indptr), shape)
    return [
        compute_sampled_dot_products(pattern, vectors, matrix, ThreadPool(1)) * scales[flat_rows]
        for matrix, scales in signals.vector_terms.values()
    ]
