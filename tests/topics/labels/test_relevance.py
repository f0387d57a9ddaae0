"""The sparse relevance scores against their dense definitions."""

import numpy as np

from ctm_plugin.topics.labels import relevance
from ctm_plugin.utils.sparse import to_canonical_csr

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(0.5, (12, 30)) * 40
PHI = RANDOM.dirichlet(np.ones(30), 3)
BACKGROUND = RANDOM.dirichlet(np.ones(30))
CONTEXTS = to_canonical_csr(COUNTS, np.float32)
SMOOTHED_CONTEXTS = (COUNTS + 1000 * BACKGROUND) / (COUNTS.sum(axis=1, keepdims=True) + 1000)


def test_zero_order_score_is_sum_of_log_ratios():
    actual = relevance.compute_zero_order_scores(CONTEXTS, PHI.T, BACKGROUND)
    np.testing.assert_allclose(actual, COUNTS @ np.log(PHI / BACKGROUND).T)


def test_first_order_score_is_expected_pmi(threads):
    actual = relevance.compute_first_order_scores(CONTEXTS, PHI.T, BACKGROUND, threads)
    np.testing.assert_allclose(actual, np.log(SMOOTHED_CONTEXTS / BACKGROUND) @ PHI.T, atol=1e-5)


def test_discrimination_subtracts_mean_of_other_topics():
    actual = relevance.apply_discrimination(np.array([[1.0, 2.0, 6.0]]), 0.5)
    np.testing.assert_allclose(actual, [[-1.0, 0.25, 5.25]])


def test_divergences_are_kl_divergences():
    rows = SMOOTHED_CONTEXTS[:, None]
    expected = (rows * np.log(rows / SMOOTHED_CONTEXTS)).sum(axis=2)
    actual = relevance.compute_divergences(CONTEXTS, BACKGROUND)
    np.testing.assert_allclose(actual, expected, atol=1e-5)
