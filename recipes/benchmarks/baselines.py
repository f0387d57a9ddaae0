"""Recommenders that give every user the same scores."""

import numpy as np
import pandas as pd
from metrics import Scorer
from splits import DAY_SECONDS


def compute_trending_scores(
    log: pd.DataFrame, item_count: int, half_life_days: float
) -> np.ndarray:
    """Return each item's interaction count, with weights that halve every `half_life_days`.

    The latest row of `log` has weight 1. An infinite half-life gives plain popularity.
    """
    ages = log.time.max() - log.time.to_numpy()
    weights = np.exp2(-ages / (half_life_days * DAY_SECONDS))
    return np.bincount(log.item, weights, minlength=item_count)


def make_constant_scorer(item_scores: np.ndarray) -> Scorer:
    """Return a scorer that ranks the items by `item_scores` for every user."""
    # Unlike decayed counts, ranks cannot underflow to ties in float32.
    _, ranks = np.unique(item_scores, return_inverse=True)
    return lambda users: np.broadcast_to(ranks, (len(users), len(ranks)))
