"""The table of `evaluate_recommender`: means over test users, with intervals and coverage."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from ctm_plugin.recommend.metrics import UserMetrics

_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval


def build_evaluation_table(results: Mapping[tuple[str, str], list[UserMetrics]]) -> pd.DataFrame:
    """Return one row for each (task, model), from its result in each split."""
    rows = []
    for (task, model), splits in results.items():
        user_rows = np.concatenate([split.user_rows for split in splits])
        means = {}
        bounds = {}
        for name in splits[0].values:
            values = np.concatenate([split.values[name] for split in splits])
            means[name] = values.mean()
            bounds[f"{name}_low"], bounds[f"{name}_high"] = compute_interval(values, user_rows)
        coverages = pd.DataFrame([split.coverages for split in splits]).mean().to_dict()
        counts = {"test_users": len(np.unique(user_rows))}
        rows.append({"task": task, "model": model} | means | counts | bounds | coverages)
    return pd.DataFrame(rows).sort_values("task", kind="stable", ignore_index=True)


def compute_interval(values: np.ndarray, user_rows: np.ndarray) -> tuple[float, float]:
    """Return a 95% confidence interval for the mean of `values`, which are from 0 to 1.

    A user's values are correlated, so users are the sampling unit. This is Wilson's interval at
    the effective sample size. Unlike a normal or bootstrap interval, it stays wide when a few
    users all have the same value.
    """
    _, positions, value_counts = np.unique(user_rows, return_inverse=True, return_counts=True)
    if len(value_counts) < 2:
        return 0.0, 1.0
    mean = float(np.clip(values.mean(), 0, 1))
    max_variance = mean * (1 - mean)
    # Each user's contribution to the variance of the sum, in units of `max_variance`.
    max_dispersions = value_counts.astype(np.float64) ** 2
    dispersions = max_dispersions
    if max_variance > 1e-9:
        dispersions = np.bincount(positions, values - mean) ** 2 / max_variance
    # One pseudo-user of maximal variance keeps a small sample from understating it.
    sample_size = len(values) ** 2 / (dispersions.sum() + max_dispersions.mean())
    shrinkage = special.stdtrit(len(value_counts) - 1, _UPPER_QUANTILE) ** 2 / sample_size
    center = (mean + shrinkage / 2) / (1 + shrinkage)
    radius = np.sqrt(shrinkage * max_variance + shrinkage**2 / 4) / (1 + shrinkage)
    return float(np.clip(center - radius, 0, mean)), float(np.clip(center + radius, mean, 1))
