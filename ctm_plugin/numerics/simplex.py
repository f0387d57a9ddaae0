"""The multinomial likelihood with a quadratic penalty, maximized on the probability simplex."""

import numpy as np

from ctm_plugin.numerics.jit import kernel

_MAX_STEPS = 100


@kernel
def maximize_on_simplex(
    start: int, stop: int, counts: np.ndarray, penalty: float, targets: np.ndarray, out: np.ndarray
) -> None:
    """Set out[row] to the proportions x that maximize sum g log x - (penalty / 2) |x - v|^2.

    counts: (row_count, width), g, which is non-negative
    penalty: positive
    targets, out: (row_count, at least width), v and x

    Newton's method finds the Lagrange multiplier of the constraint sum x = 1.
    """
    width = counts.shape[1]
    for row in range(start, stop):
        multiplier = -np.inf
        for k in range(width):
            multiplier = max(multiplier, counts[row, k] + penalty * (targets[row, k] - 1.0))
        for _ in range(_MAX_STEPS):
            total = 0.0
            slope = 0.0
            for k in range(width):
                count = counts[row, k]
                shifted = penalty * targets[row, k] - multiplier
                root = np.sqrt(shifted * shifted + 4 * penalty * count)
                # Two forms of the quadratic's positive root, chosen to avoid cancellation.
                if shifted >= 0:
                    proportion = (shifted + root) / (2 * penalty)
                else:
                    proportion = 2 * count / (root - shifted)
                out[row, k] = proportion
                total += proportion
                slope += proportion / max(root, 1e-300)
            if total - 1 < 1e-9:
                break
            multiplier += (total - 1) / slope
