"""Ridge logistic regression, by Newton's method."""

import numpy as np
from scipy.special import expit

_MAX_STEPS = 30
_RELATIVE_TOLERANCE = 1e-5


def fit_logistic(
    features: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    ridge: np.ndarray | float,
) -> np.ndarray:
    """Return the coefficients that minimize the weighted log loss plus an L2 penalty.

    features: (sample_count, feature_count)
    is_positive, weights: (sample_count,)
    ridge: the penalty's weight, a scalar or (feature_count,)
    """
    float32_features = features.astype(np.float32)
    features = features.astype(np.float64)
    signs = np.where(is_positive, 1, -1)

    def compute_loss(coefficients: np.ndarray) -> float:
        log_losses = np.logaddexp(0, -signs * (features @ coefficients))
        return float(weights @ log_losses + (ridge * coefficients**2).sum() / 2)

    coefficients = np.zeros(features.shape[1])
    loss = compute_loss(coefficients)
    for _ in range(_MAX_STEPS):
        probabilities = expit(features @ coefficients)
        gradient = features.T @ (weights * (probabilities - is_positive)) + ridge * coefficients
        # The Hessian dominates the cost, and affects only the direction, so float32 suffices.
        scales = np.sqrt(weights * probabilities * (1 - probabilities), dtype=np.float32)
        scaled_features = float32_features * scales[:, None]
        hessian = scaled_features.T @ scaled_features + np.eye(len(coefficients)) * ridge
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _RELATIVE_TOLERANCE * loss:
            break
        while (new_loss := compute_loss(coefficients - step)) > loss:
            step /= 2
        coefficients = coefficients - step
        loss = new_loss
    return coefficients
