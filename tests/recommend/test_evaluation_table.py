import numpy as np
import pytest
from scipy import stats

from ctm_plugin.recommend.evaluation_table import build_evaluation_table, compute_interval
from ctm_plugin.recommend.metrics import UserMetrics


def test_interval_of_binary_values_is_wilsons():
    expected = stats.binomtest(300, 1000).proportion_ci(method="wilson")
    values = (np.arange(1000) < 300).astype(float)
    assert compute_interval(values, np.arange(1000)) == pytest.approx(expected, abs=1e-4)


def test_recurring_users_do_not_narrow_the_interval():
    values = np.random.default_rng(0).random(40)
    repeated = compute_interval(np.tile(values, 5), np.tile(np.arange(40), 5))
    assert repeated == pytest.approx(compute_interval(values, np.arange(40)))


def test_few_users_with_equal_values_have_a_wide_interval():
    assert compute_interval(np.zeros(14), np.arange(14))[1] > 0.2
    assert np.ptp(compute_interval(np.full(3, 0.5), np.arange(3))) > 0.7
    assert compute_interval(np.array([0.5, 0.5]), np.zeros(2, int)) == (0, 1)


@pytest.mark.parametrize("user_count", [14, 200])
def test_interval_covers_the_true_mean(user_count):
    rng = np.random.default_rng(0)
    covered_count = 0
    for _ in range(500):
        user_rows = np.repeat(np.arange(user_count), rng.integers(1, 6, user_count))
        values = rng.binomial(3, rng.beta(0.5, 2, user_count)[user_rows]) / 3
        low, high = compute_interval(values, user_rows)
        covered_count += low <= 0.2 <= high
    assert 0.93 < covered_count / 500 < 0.998


def test_table_weights_splits_by_their_users():
    splits = [
        UserMetrics(np.array([0, 1, 2]), {"recall@1": np.ones(3)}, {"coverage@1": 0.5}),
        UserMetrics(np.array([2]), {"recall@1": np.zeros(1)}, {"coverage@1": 0.1}),
    ]
    row = build_evaluation_table({("in-matrix", "CTR"): splits}).iloc[0]
    assert row[["recall@1", "test_users", "coverage@1"]].tolist() == [0.75, 3, 0.3]
