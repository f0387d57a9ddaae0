import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.context.cplsa.view_block import ViewBlock
from ctm_plugin.context.em.blocks import TopicBlock
from ctm_plugin.context.em.driver import EMDriver
from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.numerics.simd import pad_array
from ctm_plugin.parallel.executor import Executor, RowSplit
from ctm_plugin.utils.sparse import to_canonical_csr

LINKS = [(f"d{row}", f"d{row + 4}") for row in range(150)]


def test_e_step_matches_the_dense_formulas(threads):
    # Axes: 9 documents (d), 3 views (v), 5 topics (k) and 12 words (w).
    random = np.random.default_rng(0)
    counts = random.poisson(0.7, (9, 12))
    counts[3] = 0
    background_mass = 0.3 * random.dirichlet(np.ones(12))
    view_weights = random.random((9, 3)) * (random.random((9, 3)) < 0.6) + [0.1, 0, 0]
    view_weights /= view_weights.sum(axis=1, keepdims=True)
    theta = random.dirichlet(np.ones(5), 9)
    phi = random.dirichlet(np.ones(12), (3, 5))
    probabilities = background_mass + 0.7 * np.einsum("dv,dk,vkw->dw", view_weights, theta, phi)
    ratios = 0.7 * counts / probabilities
    expected_counts = np.einsum("dw,dv,dk,vkw->dvkw", ratios, view_weights, theta, phi)

    mixture = Mixture(
        to_canonical_csr(counts, np.int32),
        background_mass,
        to_canonical_csr(view_weights, np.float32),
        threads,
    )
    views, words = mixture.view_words.nonzero()

    def stack_views(values):
        return np.vstack([values[0].T, values[views + 1, :, words]])

    word_topics = pad_array(stack_views(phi))
    gradients = mixture.run_e_step(word_topics, pad_array(theta))[:, :5]
    np.testing.assert_allclose(gradients * theta, expected_counts.sum(axis=(1, 3)), rtol=1e-4)
    word_counts = mixture.compute_expected_counts(word_topics, pad_array(theta))[:, :5]
    np.testing.assert_allclose(word_counts, stack_views(expected_counts.sum(axis=0)), rtol=1e-4)
    log_likelihood = (counts * np.log(probabilities)).sum()
    assert mixture.compute_log_likelihood() == pytest.approx(log_likelihood, rel=1e-5)


def test_views_are_independent_fits_without_a_global_view(corpus, lda, threads):
    def create_driver(rows):
        counts = RowSplit(corpus.counts[rows])
        background_mass = np.zeros(len(corpus.words))
        return EMDriver(
            Executor(threads), counts, background_mass, lambda *_: lda.doc_topics[rows], alpha=0
        )

    word_topics = lda.topics.word_topics
    zeros = np.zeros_like(word_topics)
    in_second_view = np.arange(160) >= 70
    view_weights = np.column_stack([np.zeros(160), ~in_second_view, in_second_view])
    joint = create_driver(slice(None))
    view_words = joint.set_view_weights(to_canonical_csr(view_weights, np.float32))
    views = ViewBlock(TopicBlock(word_topics, zeros), view_words, word_topics, 1e-9, threads)
    joint.run(views, None, iterations=5)
    separate = create_driver(in_second_view)
    separate.run(TopicBlock(word_topics, zeros + 1e-16), None, iterations=5)
    np.testing.assert_allclose(
        joint.compute_doc_topics(4)[in_second_view], separate.compute_doc_topics(4), atol=1e-4
    )


@pytest.mark.parametrize(
    ("model_class", "parameters", "fit_arguments"),
    [
        (ctm.PLSA, {"seed_words": [["comet", "oven"]]}, {}),
        (ctm.PLSA, {"smoothing": 0, "background": 0.9}, {}),
        (ctm.CPLSA, {"views": ["year", "theme"], "coverages": ["year"]}, {}),
        (ctm.NetPLSA, {"link_weight": 5}, {"links": [*LINKS, ("d1", "d2")]}),
        (ctm.TopicSentiment, {}, {"positive": ["comet"], "negative": ["oven"]}),
    ],
)
def test_objective_increases_monotonically(corpus, model_class, parameters, fit_arguments):
    model = model_class(5, iterations=30, **parameters).fit(corpus, **fit_arguments)
    objectives = model.trace.objective.to_numpy()
    assert (np.diff(objectives) > -1e-6 * abs(objectives[0])).all()
    assert objectives[-1] > objectives[0]


def test_extensions_with_zero_weights_equal_plsa(corpus):
    plsa = ctm.PLSA(4, iterations=25).fit(corpus)
    zero_weights = {"views": "year", "view_weight": 0, "coverages": "theme", "coverage_weight": 0}
    for model in (
        # CPLSA runs 20 iterations of PLSA first.
        ctm.CPLSA(4, iterations=5).fit(corpus),
        ctm.CPLSA(4, iterations=5, **zero_weights).fit(corpus),
        ctm.NetPLSA(4, link_weight=0, iterations=25).fit(corpus, LINKS),
    ):
        np.testing.assert_allclose(model.get_topics(), plsa.get_topics(), atol=1e-5)
        np.testing.assert_allclose(model.doc_topics, plsa.doc_topics, atol=1e-5)
