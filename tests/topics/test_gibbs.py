"""The Gibbs sampler against exact probabilities and known topics."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln

import ctm_plugin as ctm
from ctm_plugin.topics.lda.gibbs import GibbsSampler
from ctm_plugin.utils.sparse import to_canonical_csr
from tests import synthetic_data


def compute_log_evidence(counts, prior):
    """Return the log probability of the rows of `counts` under a Dirichlet-multinomial."""
    element_terms = gammaln(counts + prior) - gammaln(prior)
    row_terms = gammaln(prior.sum()) - gammaln(counts.sum(axis=1) + prior.sum())
    return element_terms.sum() + row_terms.sum()


def compute_log_joint(docs, words, assignments, alpha, beta):
    """Return log p(w, z) for tokens with these documents, words and topics."""
    doc_counts = np.zeros((docs.max() + 1, len(alpha)))
    topic_counts = np.zeros((len(alpha), words.max() + 1))
    np.add.at(doc_counts, (docs, assignments), 1)
    np.add.at(topic_counts, (assignments, words), 1)
    word_prior = np.full(topic_counts.shape[1], beta)
    return compute_log_evidence(doc_counts, alpha) + compute_log_evidence(topic_counts, word_prior)


def make_grid_corpus(document_count, document_length):
    """Return a corpus and its topics, which are the rows and columns of a 5 x 5 grid of words."""
    random = np.random.default_rng(0)
    identity = np.eye(5)
    topics = np.vstack([np.repeat(identity, 5, axis=1), np.tile(identity, 5)]) / 5
    doc_topics = random.dirichlet(np.full(10, 0.3), document_count)
    counts = random.multinomial(document_length, doc_topics @ topics)
    return ctm.Corpus.from_counts(counts, map(str, range(25))), topics


def test_samples_match_enumerated_posterior(threads):
    sampler = GibbsSampler(to_canonical_csr([[2, 1, 0], [0, 1, 1]], np.int32), 2, 0, threads)
    sampler.alpha = np.array([0.5, 0.5])
    sampler.beta = 0.1
    states = np.array(list(product(range(2), repeat=5)))
    joint = np.exp(
        [
            compute_log_joint(sampler.docs, sampler.words, state, sampler.alpha, 0.1)
            for state in states
        ]
    )
    assert np.log(joint.sum()) == pytest.approx(-7.675599)

    samples = np.empty((30_000, 5), int)
    for sample in samples:
        sampler.run_sweep()
        sample[:] = sampler.assignments
    for first, second in [(0, 1), (0, 2), (2, 3), (3, 4)]:
        expected = joint[states[:, first] == states[:, second]].sum() / joint.sum()
        actual = (samples[:, first] == samples[:, second]).mean()
        assert actual == pytest.approx(expected, abs=0.015)


def test_counts_and_log_likelihood_are_exact_with_several_blocks(threads):
    counts = make_grid_corpus(700, 400)[0].counts
    sampler = GibbsSampler(counts, 19, 0, threads)
    for _ in range(30):
        sampler.run_sweep()

    token_counts = np.zeros(counts.shape)
    np.add.at(token_counts, (sampler.docs, sampler.words), 1)
    np.testing.assert_array_equal(token_counts, counts.toarray())
    word_counts = np.zeros(sampler.word_counts.shape)
    np.add.at(word_counts, (sampler.words, sampler.assignments), 1)
    np.testing.assert_array_equal(sampler.word_counts, word_counts)
    np.testing.assert_array_equal(sampler.totals, word_counts.sum(axis=0))

    log_likelihood = sampler.compute_log_likelihood(optimize_priors=False)
    expected = compute_log_joint(
        sampler.docs, sampler.words, sampler.assignments, sampler.alpha, sampler.beta
    )
    assert log_likelihood == pytest.approx(expected / sampler.token_count)
    assert sampler.compute_log_likelihood(optimize_priors=True) > log_likelihood


def test_fit_recovers_topics_and_alpha_with_any_thread_count():
    corpus, true_topics = make_grid_corpus(3000, 100)
    model = ctm.LDA(10, workers=1).fit(corpus)
    distances = np.abs(true_topics[:, None] - model.get_topics()).sum(axis=2) / 2
    assert distances[linear_sum_assignment(distances)].max() < 0.05
    assert model.topics.alpha == pytest.approx(0.3, abs=0.06)
    np.testing.assert_array_equal(model.doc_topics, ctm.LDA(10, workers=3).fit(corpus).doc_topics)


def test_fit_separates_two_themes_in_ten_short_documents():
    texts = synthetic_data.make_documents(20).query("theme in ['space', 'law']").text.str[:120]
    main_topics = ctm.LDA().fit(ctm.Corpus.from_texts(texts)).doc_topics.argmax(axis=1)
    assert set(main_topics[::2]).isdisjoint(main_topics[1::2])
