"""The samplers' long-run frequencies, against posteriors computed by enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from ctm_plugin.network.author_topic.sampler import AuthorSampler
from ctm_plugin.network.event_modes.sampler import EventSampler
from ctm_plugin.network.rtm import sampler as rtm_sampler
from ctm_plugin.network.rtm.link_functions import ExponentialLink, SigmoidLink
from ctm_plugin.utils.sparse import to_canonical_csr

ALPHA = 0.5
BETA = 0.1


def count_pairs(rows, columns, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (rows, columns), 1)
    return counts


def compute_log_evidence(counts, prior):
    """Return the log probability of draws with these counts, each row from its own Dirichlet."""
    prior_sum = prior * counts.shape[1]
    normalizers = gammaln(prior_sum) - gammaln(counts.sum(axis=1) + prior_sum)
    return (gammaln(counts + prior) - gammaln(prior)).sum() + normalizers.sum()


def compute_lda_joint(docs, words, topics):
    """Return p(words, topics) under LDA with two topics and three words."""
    log_probability = compute_log_evidence(count_pairs(docs, topics, (3, 2)), ALPHA)
    log_probability += compute_log_evidence(count_pairs(topics, words, (2, 3)), BETA)
    return np.exp(log_probability)


def enumerate_states(variable_count):
    return np.array(list(product(range(2), repeat=variable_count)))


def draw_samples(sampler, sweep_count, get_state):
    """Return a copy of `get_state()` after each sweep."""
    samples = []
    for _ in range(sweep_count):
        sampler.run_sweep()
        samples.append(np.array(get_state()))
    return np.array(samples)


@pytest.mark.parametrize(
    ("link_class", "log_evidence"), [(ExponentialLink, -12.765036), (SigmoidLink, -12.846011)]
)
@pytest.mark.parametrize("non_edges", ["fast", "subsample"])
def test_relational_sampler_approximates_the_posterior(
    link_class, log_evidence, non_edges, threads, monkeypatch
):
    sweep_count = 6_000
    monkeypatch.setattr(rtm_sampler, "_REFIT_INTERVAL", sweep_count + 1)
    counts = to_canonical_csr([[2, 1, 0], [0, 1, 1], [1, 0, 1]], np.int32)
    graph = to_canonical_csr([[0, 1, 0], [1, 0, 0], [0, 0, 0]], np.float32)
    link = link_class(eta=np.array([2.0, 1.0]), nu=-2.5)
    sampler = rtm_sampler.RelationalSampler(counts, graph, link, non_edges, 1, 0, threads)
    sampler.alpha = np.full(2, ALPHA)
    sampler.beta = BETA

    def compute_graph_probability(topics):
        doc_topics = count_pairs(sampler.docs, topics, (3, 2)) / [[3], [2], [2]]
        probabilities = link.compute_probabilities(doc_topics * link.eta @ doc_topics.T + link.nu)
        return probabilities[0, 1] * (1 - probabilities[:2, 2]).prod()

    states = enumerate_states(7)
    lda_weights = np.array([compute_lda_joint(sampler.docs, sampler.words, z) for z in states])
    weights = lda_weights * [compute_graph_probability(z) for z in states]
    assert np.log(weights.sum()) == pytest.approx(log_evidence)

    # Tokens 0 and 4 are in the linked documents, so they agree more often than under LDA.
    is_agreement = states[:, 0] == states[:, 4]
    expected = np.average(is_agreement, weights=weights)
    assert expected - np.average(is_agreement, weights=lda_weights) > 0.04
    samples = draw_samples(sampler, sweep_count, lambda: sampler.assignments)
    assert (samples[:, 0] == samples[:, 4]).mean() == pytest.approx(expected, abs=0.04)


def test_author_sampler_matches_the_posterior(threads):
    counts = to_canonical_csr([[2, 1, 0], [0, 1, 1]], np.int32)
    bylines = to_canonical_csr([[1, 1], [0, 1]], np.float32)
    sampler = AuthorSampler(counts, bylines, 2, 0, threads)
    sampler.alpha = np.full(2, ALPHA)
    sampler.beta = BETA
    # The last two tokens are in the second document, whose only author is author 1.
    author_states = [(*authors, 1, 1) for authors in enumerate_states(3)]
    states = np.array(list(product(author_states, enumerate_states(5))))
    weights = [compute_lda_joint(authors, sampler.words, topics) for authors, topics in states]

    samples = draw_samples(
        sampler, 20_000, lambda: [sampler.author_assignments, sampler.assignments]
    )
    expected_authors = np.average(states[:, 0], axis=0, weights=weights)
    assert samples[:, 0].mean(axis=0) == pytest.approx(expected_authors, abs=0.02)
    agreement = (samples[:, 1, 2] == samples[:, 1, 3]).mean()
    expected_agreement = np.average(states[:, 1, 2] == states[:, 1, 3], weights=weights)
    assert agreement == pytest.approx(expected_agreement, abs=0.02)


def test_event_sampler_matches_the_posterior():
    endpoints = np.array([[0, 0, 1, 2, 2], [1, 1, 2, 0, 1]], np.uint32)

    def compute_joint(modes):
        log_probability = compute_log_evidence(np.bincount(modes, minlength=2)[None], 1.0)
        for persons in endpoints:
            log_probability += compute_log_evidence(count_pairs(modes, persons, (2, 3)), BETA)
        return np.exp(log_probability)

    states = enumerate_states(5)
    weights = [compute_joint(modes) for modes in states]
    expected = np.average(states == states[:, :1], axis=0, weights=weights)
    sampler = EventSampler(endpoints, 3, 2, np.random.default_rng(0))
    samples = draw_samples(sampler, 20_000, lambda: sampler.assignments)
    assert (samples == samples[:, :1]).mean(axis=0) == pytest.approx(expected, abs=0.02)
