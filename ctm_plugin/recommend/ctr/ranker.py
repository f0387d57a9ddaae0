"""Fitting the score's coefficients: a softmax over each validation user's candidates.

A held-out like has probability proportional to score ** gamma. The estimate maximizes a robust log
likelihood, with a Gaussian prior on the coefficients' logarithms (and on the gate's weights).
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.validation import ValidationSet
from ctm_plugin.utils import ThreadPool

_INITIAL_EXPONENT = 3.0
_SOFTNESS = np.float32(0.01)  # the sum of terms below which its positive part is smoothed
# Likes that no ranking would reach, with a probability below this, barely affect the estimate.
_PROBABILITY_FLOOR = np.float32(1e-4)
_WEIGHT_PRECISION = 0.5
_COLD_START_PRECISION = 1.0
_GATE_PRECISION = 10.0
_MAX_ITERATIONS = 50
_BOUNDS = (-12.0, 5.0)  # Trial steps must not overflow float32.
# Few logs have enough short texts to show that these deserve less confidence.
_FEATURE_BOUNDS = {"text_length": (1.0, 5.0)}


class RankerFit(NamedTuple):
    """The coefficients, gamma, and the mean loss per validation user."""

    coefficients: Coefficients
    exponent: float
    loss: float


def fit_ranker(
    blocks: list[ValidationSet],
    prior: Coefficients,
    fixed_names: Collection[str],
    threads: ThreadPool,
    initial: RankerFit | None = None,
    *,
    fits_cold_start: bool = True,
) -> RankerFit:
    """Return the coefficients that best rank the held-out likes in `blocks`.

    fixed_names: the terms and gate features that keep their weight in `prior`
    fits_cold_start: whether the cold-start multipliers are fitted
    """
    terms = blocks[0].term_names
    features = blocks[0].feature_names
    prior_mean = _pack_parameters(RankerFit(prior, _INITIAL_EXPONENT, 0), terms, features)
    precisions = np.repeat(
        [_WEIGHT_PRECISION, _COLD_START_PRECISION, _GATE_PRECISION, _WEIGHT_PRECISION],
        [len(terms), len(terms), len(features), 1],
    )
    is_free = np.array(
        [name not in fixed_names for name in terms]
        + [fits_cold_start] * len(terms)
        + [name not in fixed_names for name in features]
        + [True]
    )
    feature_bounds = [_FEATURE_BOUNDS.get(name, _BOUNDS) for name in features]
    bounds = [_BOUNDS] * (2 * len(terms)) + feature_bounds + [_BOUNDS]
    user_count = sum(len(block.like_weights) for block in blocks)

    def compute_objective(free_parameters: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = prior_mean.copy()
        parameters[is_free] = free_parameters
        results = threads.map_ranges(
            lambda index, _: compute_loss(blocks[index], parameters), range(len(blocks) + 1)
        )
        deviations = parameters - prior_mean
        loss = sum(loss for loss, _ in results) + precisions @ deviations**2 / 2
        gradient = sum(gradient for _, gradient in results) + precisions * deviations
        return loss / user_count, gradient[is_free] / user_count

    parameters = (
        prior_mean.copy() if initial is None else _pack_parameters(initial, terms, features)
    )
    result = minimize(
        compute_objective,
        parameters[is_free],
        jac=True,
        method="L-BFGS-B",
        bounds=np.array(bounds)[is_free],
        options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-5},
    )
    parameters[is_free] = result.x
    log_weights, log_multipliers, gate, log_exponent = _split_parameters(parameters, len(terms))
    fixed_weights = {name: prior.get_weight(name) for name in terms if name in fixed_names}
    fixed_gate = {name: prior.get_gate_weight(name) for name in features if name in fixed_names}
    coefficients = replace(
        prior,
        weights=_round_values(terms, np.exp(log_weights)) | fixed_weights,
        cold_start=_round_values(terms, np.exp(log_multipliers)),
        gate=_round_values(features, gate) | fixed_gate,
    )
    return RankerFit(coefficients, float(np.exp(log_exponent)), float(result.fun))


def _round_values(names: list[str], values: np.ndarray) -> dict[str, float]:
    return {name: float(f"{value:.3g}") for name, value in zip(names, values, strict=True)}


def _pack_parameters(fit: RankerFit, terms: list[str], features: list[str]) -> np.ndarray:
    coefficients = fit.coefficients
    weights = [coefficients.get_weight(name) for name in terms]
    multipliers = [coefficients.get_cold_start_multiplier(name) for name in terms]
    gate = [coefficients.get_gate_weight(name) for name in features]
    logarithms = np.log(np.maximum(weights + multipliers, 1e-20))
    return np.concatenate([logarithms, gate, [np.log(fit.exponent)]])


def _split_parameters(
    parameters: np.ndarray, term_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return log w, log cold, theta and log gamma."""
    log_weights, log_multipliers, gate = np.split(parameters[:-1], [term_count, 2 * term_count])
    return log_weights, log_multipliers, gate, parameters[-1]


def compute_loss(block: ValidationSet, parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the summed loss of a block's users, and its gradient in `parameters`."""
    log_weights, log_multipliers, gate, log_exponent = _split_parameters(
        parameters, len(block.terms)
    )
    # Row 0 holds the warm weights, and row 1 the cold-start ones.
    weights = np.exp([log_weights, log_weights + log_multipliers]).astype(np.float32)
    exponent = np.float32(np.exp(log_exponent))
    shape = block.like_weights.shape

    affinities = ((weights @ block.terms) * block.evidence_weights).sum(axis=0)
    # exp(arcsinh(x)) is 2x for large x, and positive everywhere.
    log_scores = np.arcsinh(affinities / _SOFTNESS) + gate.astype(np.float32) @ block.features
    logits = exponent * log_scores.reshape(shape)
    logits -= logits.max(axis=1, keepdims=True)
    probabilities = np.exp(np.maximum(logits, -60))
    probabilities /= (probabilities * block.importance).sum(axis=1, keepdims=True)

    like_weights = block.like_weights
    floored = probabilities + _PROBABILITY_FLOOR
    loss = -(like_weights * np.log(floored)).sum(dtype=np.float64)

    responsibilities = like_weights * probabilities / floored
    expected = responsibilities.sum(axis=1, keepdims=True) * probabilities * block.importance
    score_gradient = exponent * (expected - responsibilities).ravel()
    affinity_gradient = score_gradient / np.sqrt(affinities**2 + _SOFTNESS**2)
    warm_gradient, cold_gradient = weights * (
        (affinity_gradient * block.evidence_weights) @ block.terms.T
    )
    gradient = np.concatenate(
        [
            warm_gradient + cold_gradient,
            cold_gradient,
            block.features @ score_gradient,
            [score_gradient @ log_scores],
        ]
    )
    return float(loss), gradient.astype(np.float64)
