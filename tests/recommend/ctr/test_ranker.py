import numpy as np
import pytest

from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.ranker import compute_loss, fit_ranker
from ctm_plugin.recommend.ctr.validation import ValidationSet


def make_block(user_count, weights, gate_weight):
    """Draw one like for each user, with a probability proportional to the cubed true score."""
    rng = np.random.default_rng(0)
    shape = (user_count, 30)
    terms = rng.exponential(0.3, (2, *shape)).astype(np.float32)
    feature = rng.normal(size=shape).astype(np.float32)
    scores = np.tensordot(weights, terms, 1) * np.exp(gate_weight * feature)
    choices = (3 * np.log(scores) + rng.gumbel(size=shape)).argmax(axis=1)
    evidence = rng.random(feature.size, np.float32)
    return ValidationSet(
        user_rows=np.arange(user_count),
        item_rows=np.zeros(shape, np.int32),
        like_weights=np.eye(shape[1], dtype=np.float32)[choices],
        importance=np.ones(shape, np.float32),
        term_names=["factors", "words"],
        terms=terms.reshape(2, -1),
        feature_names=["momentum"],
        features=feature.reshape(1, -1),
        evidence_weights=np.stack([evidence, 1 - evidence]),
    )


def test_gradient_matches_finite_differences():
    block = make_block(200, [1, 0.5], 0.3)
    parameters = np.array([0.1, -1, 0.4, -0.3, 0.2, 0.8])
    differences = [
        compute_loss(block, parameters + step)[0] - compute_loss(block, parameters - step)[0]
        for step in 0.005 * np.eye(len(parameters))
    ]
    _, gradient = compute_loss(block, parameters)
    np.testing.assert_allclose(gradient, np.array(differences) / 0.01, rtol=0.01, atol=0.05)


@pytest.mark.parametrize(("word_weight", "gate_weight"), [(2, 0.4), (0.5, 0)])
def test_true_coefficients_are_recovered(word_weight, gate_weight, threads):
    block = make_block(5000, [1, word_weight], gate_weight)
    fit = fit_ranker([block], Coefficients(), {"factors"}, threads)
    assert fit.coefficients.get_weight("factors") == 1
    assert fit.coefficients.get_weight("words") == pytest.approx(word_weight, rel=0.25)
    assert fit.coefficients.get_gate_weight("momentum") == pytest.approx(gate_weight, abs=0.04)
    assert fit.exponent == pytest.approx(3, rel=0.15)
