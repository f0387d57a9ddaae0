"""The inference kernels against NumPy and SciPy."""

import numpy as np
from scipy.special import digamma

from ctm_plugin.numerics.simd import pad_array
from ctm_plugin.topics.em_kernels import compute_geometric_means


def test_transform_is_fixed_point_of_em(lda):
    texts = ["comet comet oven judge guitar drum"]
    counts = lda.topics.vectorizer.count_words(texts).toarray()[0]
    phi = lda.get_topics()
    theta = np.ones(4)
    for _ in range(200):
        theta = lda.topics.alpha + theta * (phi @ (counts / (theta @ phi)))
        theta /= theta.sum()
    np.testing.assert_allclose(lda.transform(texts)[0], theta, atol=2e-3)


def test_geometric_means_match_exp_digamma():
    shapes = pad_array(np.geomspace(1e-3, 1e6, 160)[None])
    actual = np.empty_like(shapes)
    compute_geometric_means(0, 1, shapes, pad_array(np.ones(160)), actual)
    expected = np.exp(digamma(shapes.astype(float)))
    np.testing.assert_allclose(actual, expected, rtol=2e-4, atol=1e-16)
