"""CTR's default score: the formula in `signals`, with fitted coefficients."""

import copy
from collections import defaultdict
from typing import Self

import numpy as np

from ctm_plugin.numerics import kernel
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.signals import Signals
from ctm_plugin.recommend.explanation import Explanation, ScoreTerm
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.scoring import Scorer, compute_row_norms
from ctm_plugin.recommend.user_batch import UserBatch

_MAX_LOG_GATE = 30
# By term: the row of `explain` that it adds to, and whether that is due to the document itself.
_LABELS = {
    "words": ("shared words", True),
    "readers": ("shared readers", False),
    "recent_words": ("words of recent reads", True),
    "recent_readers": ("readers of recent reads", False),
    "links": ("links", True),
    "two_step_links": ("links", True),
    "linked_text": ("links", True),
    "linked_factors": ("links", True),
    "embeddings": ("embeddings", True),
    "baseline": ("popularity", False),
    "popularity": ("popularity", False),
    "novelty": ("preference for new documents", False),
}


def scale_user_vectors(vectors: np.ndarray, coefficients: Coefficients) -> np.ndarray:
    """Return `vectors` with unit norm, so that weights suit short and long histories alike."""
    if not coefficients.normalizes_users:
        return vectors
    return vectors / (compute_row_norms(vectors)[:, None] + np.float32(1e-30))


class BlendedScorer(Scorer):
    """A weighted sum of affinities, multiplied by each document's gate.

    newness_offsets: (document_count,), added to the weight of newness. Only migration sets them.
    """

    def __init__(
        self,
        signals: Signals,
        coefficients: Coefficients,
        feedback: Feedback,
        newness_offsets: np.ndarray,
    ) -> None:
        self._signals = signals
        self._coefficients = coefficients
        # All vector terms cost one matrix product together.
        item_vectors = np.zeros(signals.item_vectors.shape, np.float32)
        for name, (matrix, _) in signals.vector_terms.items():
            _add_scaled_rows(matrix, self._get_vector_scales(name), item_vectors)
        super().__init__(item_vectors, signals.text_vectors, feedback)
        self._similarities = {
            name: term.scale_items(self._get_item_weights(name))
            for name, term in signals.similarities.items()
            if coefficients.get_weight(name)
        }
        self._static_log_gates = coefficients.sum_gate_features(signals.static_features)
        self._static_log_gates += newness_offsets * signals.static_features["newness"]
        self._set_time(None)

    def _get_item_weights(self, term: str) -> np.ndarray:
        return self._coefficients.compute_item_weights(term, self._signals.evidence)

    def _get_vector_scales(self, term: str) -> np.ndarray:
        return self._signals.vector_terms[term][1] * self._get_item_weights(term)

    def _set_time(self, now: float | None) -> None:
        signals = self._signals
        self.fallback_scores = self._compute_fallback_scores(now)
        log_gates = self._static_log_gates + self._coefficients.sum_gate_features(
            signals.compute_time_features(now)
        )
        self._gates = np.exp(np.clip(log_gates, -_MAX_LOG_GATE, _MAX_LOG_GATE))
        biases = signals.compute_item_biases(now)
        self._item_biases = np.stack(
            [biases[name] * self._get_item_weights(name) for name in biases]
        )

    def shift_time(self, now: float) -> Self:
        scorer = copy.copy(self)
        scorer._set_time(now)
        return scorer

    def _prepare_users(self, users: UserBatch) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the users' scaled vectors, and their halves of the rank-one terms."""
        vectors = scale_user_vectors(users.vectors, self._coefficients)
        return vectors, self._signals.compute_user_biases(users, vectors)

    def score_users(self, users: UserBatch) -> np.ndarray:
        vectors, biases = self._prepare_users(users)
        scores = vectors @ self._item_vectors.T
        for term in self._similarities.values():
            term.add_scores(users, scores)
        _add_biases_and_gate(
            np.stack(list(biases.values())), self._item_biases, self._gates, scores
        )
        return scores

    def score_items(self, users: UserBatch, item_rows: np.ndarray) -> np.ndarray:
        vectors, biases = self._prepare_users(users)
        scores = vectors @ self._item_vectors[item_rows].T
        for term in self._similarities.values():
            term.select_items(item_rows).add_scores(users, scores)
        scores += np.stack(list(biases.values())).T @ self._item_biases[:, item_rows]
        return scores * self._gates[item_rows]

    def _compute_fallback_scores(self, now: float | None) -> np.ndarray:
        """Return what is trending, or all-time popularity if the times carry no signal."""
        user_count = self.feedback.matrix.shape[0]
        popularity = self._signals.like_counts / user_count
        half_life = self._coefficients.trending_half_life
        timeline = self._signals.timeline
        if half_life is None or timeline is None:
            return popularity
        counts = timeline.count_recent_likes(
            timeline.latest_time if now is None else now, half_life
        )
        # All-time popularity orders the documents with no recent like.
        return counts / user_count + 1e-6 * popularity

    def explain_scores(
        self, user: UserBatch, attributions: np.ndarray, item_rows: np.ndarray
    ) -> Explanation:
        signals = self._signals
        vectors, biases = self._prepare_users(user)
        if self._coefficients.normalizes_users:
            attributions = attributions / (compute_row_norms(user.vectors) + 1e-30)
        # Every row gets the static gate, and what the time adds to it is a row of its own.
        gates = np.exp(np.clip(self._static_log_gates[item_rows], -_MAX_LOG_GATE, _MAX_LOG_GATE))
        scales = {
            name: (self._get_vector_scales(name)[item_rows] * gates)[:, None]
            for name in signals.vector_terms
        }
        scaled_items = {
            name: (matrix[item_rows] * scales[name]).T
            for name, (matrix, _) in signals.vector_terms.items()
            if name in _LABELS
        }
        # After other users' updates, the attributions no longer sum exactly to the vector.
        scores = {name: vectors[0] @ matrix for name, matrix in scaled_items.items()}
        like_scores = {name: attributions @ matrix for name, matrix in scaled_items.items()}
        for name, term in self._similarities.items():
            like_scores[name] = term.select_items(item_rows).compute_like_scores(user) * gates
            scores[name] = like_scores[name].sum(axis=0)
        for name, item_biases in zip(biases, self._item_biases, strict=True):
            scores[name] = biases[name] * item_biases[item_rows] * gates

        terms = _merge_terms(scores, like_scores, len(attributions))
        if signals.timeline is not None:
            totals = self.score_items(user, item_rows)[0]
            gains = totals * (1 - gates / self._gates[item_rows])
            no_likes = np.zeros((len(attributions), len(item_rows)), np.float32)
            terms.append(ScoreTerm("momentum and freshness", False, gains, no_likes))
        text_vectors = signals.text_vectors[item_rows]
        return Explanation(
            user_vector=vectors[0],
            user=user,
            attributions=attributions,
            item_vectors=scales["factors"] * signals.item_vectors[item_rows]
            + scales["text"] * text_vectors,
            text_vectors=(scales["factors"] + scales["text"]) * text_vectors,
            terms=terms,
        )

    def build_dense_vectors(self, users: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return every term but the similarities, which have no low-rank form."""
        vectors, biases = self._prepare_users(users)
        item_vectors = np.column_stack([self._item_vectors, self._item_biases.T])
        return np.column_stack([vectors, *biases.values()]), item_vectors * self._gates[:, None]


def _merge_terms(
    scores: dict[str, np.ndarray], like_scores: dict[str, np.ndarray], like_count: int
) -> list[ScoreTerm]:
    """Return one `ScoreTerm` for each label, from the scores of terms and their split by like."""
    names_by_label = defaultdict(list)
    for name in scores:
        feature_label = (f"shared {name.removeprefix('feature:')}", True)
        names_by_label[_LABELS.get(name, feature_label)].append(name)
    terms = []
    for (label, is_from_text), names in names_by_label.items():
        total = np.sum([scores[name] for name in names], axis=0)
        parts = np.zeros((like_count, len(total)), np.float32)
        for name in filter(like_scores.__contains__, names):
            parts[: len(like_scores[name])] += like_scores[name]  # Only words have a text's row.
        terms.append(ScoreTerm(label, is_from_text, total, parts))
    return terms


@kernel
def _add_scaled_rows(matrix: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    """Add scales[:, None] * matrix to `out`, without a temporary array."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] += scales[row] * matrix[row, column]


@kernel
def _add_biases_and_gate(
    user_biases: np.ndarray, item_biases: np.ndarray, gates: np.ndarray, scores: np.ndarray
) -> None:
    """Set `scores` to (scores + user_biases.T @ item_biases) * gates.

    user_biases: (term_count, user_count)
    item_biases: (term_count, document_count)
    """
    for user in range(len(scores)):
        for term in range(len(item_biases)):
            for item in range(len(gates)):
                scores[user, item] += user_biases[term, user] * item_biases[term, item]
        for item in range(len(gates)):
            scores[user, item] *= gates[item]
