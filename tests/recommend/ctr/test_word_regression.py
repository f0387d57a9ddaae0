import numpy as np
import pytest
from scipy import sparse

from ctm_plugin.numerics.simd import pad_array
from ctm_plugin.parallel.executor import Executor, RowSplit
from ctm_plugin.recommend.ctr.sharded_matrix import ShardedMatrix
from ctm_plugin.recommend.ctr.word_regression import WordRegression
from ctm_plugin.utils.sparse import to_canonical_csr


def test_weights_converge_to_the_ridge_solution(threads):
    ridge = 0.7
    features = to_canonical_csr(sparse.random(40, 25, 0.3, random_state=0), np.float32)
    targets = np.random.default_rng(0).normal(size=(40, 5))
    sharded_features = ShardedMatrix(Executor(threads), RowSplit(features))
    regression = WordRegression(sharded_features, 5, ridge, threads)
    predictions = pad_array(np.zeros_like(targets))
    for _ in range(3):
        regression.update_weights(pad_array(targets), predictions, step_count=10)

    dense = features.toarray()
    expected_weights = np.linalg.solve(dense.T @ dense + ridge * np.eye(25), dense.T @ targets)
    np.testing.assert_allclose(regression.weights[:, :5], expected_weights, atol=1e-4)
    expected_penalty = ridge * (expected_weights**2).sum()
    assert regression.compute_penalty() == pytest.approx(expected_penalty, rel=1e-3)
