"""`ctm.LdaModel` and `ctm.LdaMulticore` against gensim's classes of the same names."""

import inspect
import pickle

import numpy as np
import pytest
from gensim import models

import ctm_plugin as ctm

ID2WORD = {index: f"word{index}" for index in range(2000)}
CLASSES = [ctm.LdaModel, ctm.LdaMulticore, models.LdaModel, models.LdaMulticore]
CLASS_PAIRS = [(ctm.LdaModel, models.LdaModel), (ctm.LdaMulticore, models.LdaMulticore)]


@pytest.fixture(scope="module")
def documents():
    """Three disjoint groups of 40 words, so most words and topics stay unused."""
    generator = np.random.default_rng(0)
    counts = generator.multinomial(60, np.full(40, 1 / 40), 120).tolist()
    return [
        [(40 * (index % 3) + word, count) for word, count in enumerate(row) if count]
        for index, row in enumerate(counts)
    ]


def fit_pair(documents, **settings):
    settings = {"num_topics": 20, "id2word": ID2WORD, "passes": 5, "random_state": 0} | settings
    return ctm.LdaModel(documents, **settings), models.LdaModel(documents, **settings)


def get_defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        (parameter.name, parameter.default)
        for parameter in parameters
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"alpha": "auto", "eta": "auto", "chunksize": 50},
        {"update_every": 0, "num_topics": 17},
        {"dtype": np.float64},
    ],
)
def test_training_and_inference_match_gensim(corpus, settings):
    documents = [*corpus, []]
    settings = {"id2word": corpus.dictionary, "num_topics": 6, "passes": 2} | settings
    actual, expected = fit_pair(documents, **settings)
    np.testing.assert_allclose(actual.get_topics(), expected.get_topics(), atol=2e-3)
    np.testing.assert_allclose(actual.alpha, expected.alpha, rtol=0.01)
    actual_bound = actual.log_perplexity(documents)
    assert actual_bound == pytest.approx(expected.log_perplexity(documents), rel=1e-3)
    assert dict(actual[corpus[0]]) == pytest.approx(dict(expected[corpus[0]]), abs=0.02)


@pytest.mark.parametrize("batch", [False, True])
def test_multicore_matches_gensim_and_saves_gensim_class(corpus, batch, tmp_path):
    settings = {"passes": 2, "chunksize": 50, "random_state": 0}
    path = str(tmp_path / "model")
    ctm.LdaMulticore(corpus, 4, corpus.dictionary, 2, batch=batch, **settings).save(path)
    assert not any(b"ctm_plugin." in file.read_bytes() for file in tmp_path.iterdir())
    expected = models.LdaModel(
        corpus, 4, corpus.dictionary, update_every=int(not batch), **settings
    )
    for loader_class in (models.LdaModel, ctm.LdaMulticore):
        actual = loader_class.load(path)
        assert type(actual) is loader_class
        np.testing.assert_allclose(actual.get_topics(), expected.get_topics(), atol=2e-3)


@pytest.mark.parametrize("eta", [1e-4, 1e-5, 1e-6, 1e-10])
def test_small_eta_matches_gensim(documents, eta):
    actual, expected = fit_pair(documents, eta=eta, chunksize=10, eval_every=None)
    assert expected.state.sstats.sum(axis=1).min() < 0.01  # Some topic is unused.
    np.testing.assert_allclose(actual.get_topics(), expected.get_topics(), atol=2e-3)
    np.testing.assert_allclose(actual.expElogbeta, expected.expElogbeta, atol=2e-3)


def test_small_alpha_matches_gensim_on_documents_with_small_weights(documents):
    weighted = [[(word, count * 1e-4) for word, count in document] for document in documents[:9]]
    queries = [*weighted, [(1999, 1)], [], documents[0]]
    actual, expected = fit_pair(documents + queries, alpha=1e-4)
    actual_gamma, actual_statistics = actual.inference(queries, collect_sstats=True)
    expected_gamma, expected_statistics = expected.inference(queries, collect_sstats=True)
    np.testing.assert_allclose(actual_gamma, expected_gamma, rtol=0.01)
    np.testing.assert_allclose(actual_statistics, expected_statistics, rtol=0.01, atol=1e-6)
    assert actual.bound(queries) == pytest.approx(expected.bound(queries), rel=1e-3)


def test_bound_is_equal_for_eta_vector_and_repeated_rows(documents):
    bounds = [
        ctm.LdaModel(documents, 4, ID2WORD, eta=np.full(shape, 0.1), random_state=0).bound(
            documents
        )
        for shape in (2000, (4, 2000))
    ]
    assert bounds[0] == pytest.approx(bounds[1])
    assert bounds[0] < 0


@pytest.mark.parametrize(("actual_class", "expected_class"), CLASS_PAIRS)
def test_methods_accept_gensim_positional_arguments(actual_class, expected_class):
    assert issubclass(actual_class, expected_class)
    for name, expected_method in inspect.getmembers(expected_class, inspect.isroutine):
        if name.startswith("_") and name not in ("__init__", "__getitem__"):
            continue
        method = getattr(actual_class, name)
        expected = get_defaults(expected_method)
        if "args" in inspect.signature(method).parameters:
            expected = expected[: len(get_defaults(method))]
        assert get_defaults(method) == expected, name


def test_multicore_applies_every_positional_argument():
    arguments = (None, 3, ID2WORD, 1, 7, 2, True, 0.3, 0.2, 0.6, 2.0, 4, 9, 0.1, 5, 0.02, 0.03)
    actual = ctm.LdaMulticore(*arguments, True, np.float64)
    expected = models.LdaMulticore(*arguments, True, np.float64)
    for name in vars(expected).keys() - {"state", "random_state", "update_every"}:
        np.testing.assert_equal(getattr(actual, name), getattr(expected, name), err_msg=name)


def test_multicore_update_takes_chunks_as_numpy_second(documents):
    actual = ctm.LdaMulticore(None, 4, ID2WORD, random_state=0)
    expected = models.LdaModel(None, 4, ID2WORD, random_state=0)
    actual.update(documents, True)
    expected.update(documents, chunks_as_numpy=True)
    np.testing.assert_allclose(actual.get_topics(), expected.get_topics(), atol=2e-4)


@pytest.mark.parametrize("receiver_class", CLASSES[:2])
@pytest.mark.parametrize("other_class", CLASSES)
def test_diff_accepts_any_lda_model(receiver_class, other_class):
    receiver = receiver_class(None, 3, ID2WORD, random_state=0)
    other = other_class(None, 4, ID2WORD, random_state=1)
    expected = models.LdaModel(None, 3, ID2WORD, random_state=0).diff(other, "jaccard", 50)
    distances, annotations = receiver.diff(other, "jaccard", 50)
    np.testing.assert_array_equal(distances, expected[0])
    assert annotations.tolist() == expected[1].tolist()
    assert type(receiver) is receiver_class


def test_diff_rejects_other_types(lda):
    with pytest.raises(ctm.InputError, match=r"got LDA.*to_gensim"):
        lda.to_gensim().diff(lda)


@pytest.mark.parametrize("loader_class", CLASSES[:2])
def test_loaded_gensim_multicore_model_keeps_batch_mode(loader_class, documents, tmp_path):
    settings = {"chunksize": 10, "random_state": 0}
    models.LdaMulticore(None, 4, ID2WORD, batch=True, **settings).save(str(tmp_path / "model"))
    actual = loader_class.load(str(tmp_path / "model"))
    assert type(actual) is ctm.LdaMulticore
    actual.update(documents)
    expected = models.LdaModel(documents, 4, ID2WORD, update_every=0, **settings)
    np.testing.assert_allclose(actual.get_topics(), expected.get_topics(), atol=2e-4)


def test_queries_match_gensim_after_pickling(documents):
    actual, expected = fit_pair(documents, num_topics=3)
    actual = pickle.loads(pickle.dumps(actual))
    assert str(actual) == str(expected)
    assert dict(actual.show_topic(0, 2000)) == pytest.approx(
        dict(expected.show_topic(0, 2000)), abs=1e-4
    )
    assert dict(actual.get_term_topics(5)) == pytest.approx(
        dict(expected.get_term_topics(5)), abs=1e-4
    )
    actual_result = actual.get_document_topics(documents[0], per_word_topics=True)
    expected_result = expected.get_document_topics(documents[0], per_word_topics=True)
    assert dict(actual_result[0]) == pytest.approx(dict(expected_result[0]), abs=1e-3)
    assert actual_result[1] == expected_result[1]
    assert actual.inference([], collect_sstats=True)[0].shape == (0, 3)
