import numpy as np
import pytest
from scipy.special import digamma, gammaln

from ctm_plugin.recommend.ctpf.posterior import (
    NORMALIZED_LENGTH,
    PRIOR_RATE,
    PRIOR_SHAPE,
    Posterior,
)


@pytest.fixture
def posterior(ctr, threads):
    return Posterior(
        ctr.corpus.counts, ctr.history.likes, ctr.doc_topics, ctr.topics.word_topics, threads
    )


def compute_kl_divergence(factors):
    """Return the KL divergence of Gamma `factors` from their prior."""
    rates = factors.rates
    shapes = factors.shapes[:, : len(rates)].astype(np.float64)
    shape_terms = (shapes - PRIOR_SHAPE) * digamma(shapes) - gammaln(shapes) + gammaln(PRIOR_SHAPE)
    rate_terms = PRIOR_SHAPE * np.log(rates / PRIOR_RATE) + shapes * (PRIOR_RATE / rates - 1)
    return (shape_terms + rate_terms).sum()


def sum_expected_counts(*blocks):
    return sum((block.shapes[:, : len(block.rates)] - PRIOR_SHAPE).sum() for block in blocks)


def test_variational_bound_increases(posterior):
    bounds = []
    for _ in range(15):
        divergence = sum(map(compute_kl_divergence, posterior.get_state().values()))
        bounds.append(posterior.run_iteration() - divergence)
    assert (np.diff(bounds) > -1e-5 * abs(bounds[0])).all()
    assert bounds[-1] > bounds[0]


def test_shapes_account_for_every_token_and_like(posterior, ctr):
    for _ in range(3):
        posterior.run_iteration()
    token_count = 160 * NORMALIZED_LENGTH
    like_count = ctr.history.likes.nnz
    document_blocks = (posterior.active_theta, posterior.inactive_theta, posterior.epsilon)
    assert sum_expected_counts(posterior.beta) == pytest.approx(token_count, rel=1e-4)
    assert sum_expected_counts(posterior.eta) == pytest.approx(like_count, rel=1e-4)
    assert sum_expected_counts(*document_blocks) == pytest.approx(
        token_count + like_count, rel=1e-4
    )
