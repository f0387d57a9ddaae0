"""The link functions of the relational topic model, and the estimation of their parameters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from ctm_plugin.numerics import fit_logistic
from ctm_plugin.training import State
from ctm_plugin.utils import SparseMatrix, get_row_indices

_MAX_PAIRS_PER_CLASS = 5_000
_ETA_PENALTY = 0.05
_NU_PENALTY = 1e-3


@dataclass
class LinkFunction(ABC):
    """psi, which maps a pair's score, eta . (theta_d * theta_e) + nu, to its link probability.

    eta: (num_topics,)
    """

    eta: np.ndarray
    nu: float

    @abstractmethod
    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return psi."""

    @abstractmethod
    def compute_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        """Return the derivative of log(psi)."""

    @abstractmethod
    def compute_non_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        """Return the derivative of -log(1 - psi)."""

    @classmethod
    @abstractmethod
    def fit(cls, doc_topics: np.ndarray, graph: SparseMatrix, random: np.random.Generator) -> Self:
        """Estimate eta and nu from (documents, topics) proportions and a symmetric graph."""

    @staticmethod
    @abstractmethod
    def count_sampled_pairs(graph: SparseMatrix) -> int:
        """Return the most pairs of documents that `fit` builds features for."""

    def get_state(self) -> State:
        return {"eta": self.eta, "nu": self.nu}

    def set_state(self, state: State) -> None:
        self.eta = state["eta"]
        self.nu = state["nu"]


def _count_pairs(graph: SparseMatrix) -> tuple[float, float]:
    """Return the numbers of edges and of non-edges, the latter at least 1."""
    document_count = graph.shape[0]
    edge_count = graph.nnz / 2
    return edge_count, max(document_count * (document_count - 1) / 2 - edge_count, 1)


class ExponentialLink(LinkFunction):
    """psi = exp, whose parameters have a closed-form estimate."""

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores, -1e-3))

    def compute_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)

    def compute_non_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        probabilities = self.compute_probabilities(scores)
        return probabilities / (1 - probabilities)

    @classmethod
    def fit(cls, doc_topics: np.ndarray, graph: SparseMatrix, random: np.random.Generator) -> Self:
        # Every non-edge is approximated by a pair whose features are all 1 / num_topics^2.
        num_topics = doc_topics.shape[1]
        edge_count, non_edge_count = _count_pairs(graph)
        feature_sums = (doc_topics * (graph @ doc_topics)).sum(axis=0, dtype=np.float64) / 2
        feature_sums = np.maximum(feature_sums, 1e-9)
        remainder = max(edge_count - feature_sums.sum(), 1e-9)
        nu = np.log(remainder / (remainder + non_edge_count * (1 - 1 / num_topics)))
        eta = np.log(feature_sums / (feature_sums + non_edge_count / num_topics**2)) - nu
        return cls(eta, float(nu))

    @staticmethod
    def count_sampled_pairs(graph: SparseMatrix) -> int:
        return 0


class SigmoidLink(LinkFunction):
    """psi = the logistic function, fitted by regression on sampled edges and non-edges."""

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores)

    def compute_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        return expit(-scores)

    def compute_non_edge_derivatives(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores)

    @classmethod
    def fit(cls, doc_topics: np.ndarray, graph: SparseMatrix, random: np.random.Generator) -> Self:
        edges = _sample_edges(graph, random)
        non_edges = _sample_non_edges(graph, random)
        sources, targets = np.hstack([edges, non_edges])
        pair_count = len(sources)
        features = np.column_stack([doc_topics[sources] * doc_topics[targets], np.ones(pair_count)])
        is_edge = np.arange(pair_count) < edges.shape[1]
        penalties = np.append(np.full(doc_topics.shape[1], _ETA_PENALTY), _NU_PENALTY)
        coefficients = fit_logistic(features, is_edge, np.ones(pair_count), penalties)
        # A balanced sample has far less variance, and biases only the intercept.
        edge_count, non_edge_count = _count_pairs(graph)
        odds_ratio = edge_count / edges.shape[1] * max(non_edges.shape[1], 1) / non_edge_count
        return cls(coefficients[:-1], float(coefficients[-1] + np.log(odds_ratio)))

    @staticmethod
    def count_sampled_pairs(graph: SparseMatrix) -> int:
        return min(graph.nnz // 2, _MAX_PAIRS_PER_CLASS) + _MAX_PAIRS_PER_CLASS


def _sample_edges(graph: SparseMatrix, random: np.random.Generator) -> np.ndarray:
    """Return the (2, pair_count) endpoints of random edges."""
    positions = random.choice(graph.nnz, min(graph.nnz // 2, _MAX_PAIRS_PER_CLASS), replace=False)
    return np.array([get_row_indices(graph)[positions], graph.indices[positions]])


def _sample_non_edges(graph: SparseMatrix, random: np.random.Generator) -> np.ndarray:
    """Return the (2, pair_count) endpoints of random non-edges."""
    endpoints = random.integers(graph.shape[0], size=(2, _MAX_PAIRS_PER_CLASS))
    sources, targets = endpoints
    is_unlinked = np.asarray(graph[sources, targets]).ravel() == 0
    return endpoints[:, (sources != targets) & is_unlinked]


LINK_FUNCTIONS: dict[str, type[LinkFunction]] = {"exp": ExponentialLink, "sigmoid": SigmoidLink}
