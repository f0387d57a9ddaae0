"""The contract of every topic model."""

import _thread
import copy
import io
import pickle
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from gensim.models import CoherenceModel

import ctm_plugin as ctm
from tests import synthetic_data
from tests.synthetic_data import fit_model

TEXTS = ["The telescope saw a comet.", "Simmer the garlic in butter, judge!", "A GUITAR chord"]
MODELS = {
    "lda": (ctm.LDA, {}),
    "lda-gensim": (ctm.LDA, {"method": "gensim", "random_state": 1}),
    "ctr": (ctm.CTR, {}),
    "ctpf": (ctm.CTPF, {}),
    "plsa": (ctm.PLSA, {}),
    "cplsa": (
        ctm.CPLSA,
        {"views": "year", "coverages": ["year"], "bins": {"year": 5}, "coverage_weight": 0.05},
    ),
    "netplsa": (ctm.NetPLSA, {"link_weight": 0.1}),
    "sentiment": (ctm.TopicSentiment, {}),
    "rtm": (ctm.RTM, {}),
    "offsets": (ctm.LinkOffsets, {}),
    "authors": (ctm.AuthorTopic, {}),
    "ctr-joint": (ctm.CTR, {"joint": True}),
}


@pytest.fixture(scope="module", params=MODELS)
def build_model(request):
    model_class, settings = MODELS[request.param]
    return lambda **overrides: model_class(**{"num_topics": 4, **settings, **overrides})


@pytest.fixture(scope="module")
def model(build_model, corpus):
    return fit_model(build_model(workers=1), corpus)


def assert_models_equal(first, second):
    np.testing.assert_array_equal(first.get_topics(), second.get_topics())
    np.testing.assert_array_equal(first.doc_topics, second.doc_topics)
    np.testing.assert_array_equal(first.transform(TEXTS), second.transform(TEXTS))
    pd.testing.assert_frame_equal(first.top_documents(), second.top_documents())
    pd.testing.assert_frame_equal(first.trace, second.trace)
    if hasattr(first, "recommend"):
        pd.testing.assert_frame_equal(first.recommend("u1"), second.recommend("u1"))


def test_recovers_the_synthetic_themes(model):
    assert len({synthetic_data.find_topic(model, theme) for theme in synthetic_data.NAMES}) == 4
    law_documents = model.top_documents(synthetic_data.find_topic(model, "law"))
    assert set(law_documents.id.map(synthetic_data.get_theme)) == {"law"}
    assert set(model.similar("d0").id.map(synthetic_data.get_theme)) == {"space"}
    assert set(model.similar(text="piano concert").id.map(synthetic_data.get_theme)) == {"music"}
    assert "d0" not in set(model.similar("d0", n=500).id)


def test_refit_discards_state_and_is_independent_of_workers(build_model, model, corpus):
    other = fit_model(
        build_model(workers=3), ctm.Corpus.from_frame(synthetic_data.make_documents(seed=5))
    )
    assert fit_model(other, corpus) is other
    assert_models_equal(model, other)


def test_runs_the_requested_iterations(build_model, corpus):
    trace = fit_model(build_model(iterations=7), corpus).trace
    assert trace.iteration.iloc[-1] == 7
    assert np.isfinite(trace.objective).all()


def test_shows_progress_on_a_terminal(build_model, corpus, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    fit_model(build_model(iterations=3), corpus)
    assert "Finding topics" in terminal.getvalue()


def test_ctrl_c_stops_a_fit_and_its_threads(build_model, model, corpus):
    initial_threads = set(threading.enumerate())
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        fit_model(build_model(iterations=10**8), corpus)
    timer.join()
    signal.signal(signal.SIGINT, previous_handler)
    assert set(threading.enumerate()) <= initial_threads


def test_inference_depends_on_the_text_alone(model):
    batch = model.transform(TEXTS)
    np.testing.assert_array_equal(batch, np.vstack([model.transform([text]) for text in TEXTS]))
    np.testing.assert_array_equal(batch[::-1], model.transform(TEXTS[::-1]))
    np.testing.assert_array_equal(batch, model.transform(ctm.Corpus.from_texts(TEXTS)))


def test_proportions_are_dense_and_close_to_transform(model, corpus):
    for table in (model.doc_topics, model.get_topics()):
        assert (table > 0).all()
        np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-5)
    assert np.abs(model.doc_topics - model.transform(corpus)).mean() < 0.03


def test_a_text_with_no_known_word_gets_the_prior(model):
    with pytest.warns(ctm.DataWarning, match="2 of 3"):
        proportions = model.transform(["", "comet", "zzz"])
    np.testing.assert_allclose(
        proportions[0], model.topics.alpha / model.topics.alpha.sum(), rtol=1e-5
    )
    np.testing.assert_array_equal(proportions[0], proportions[2])


def test_another_vocabulary_is_matched_by_word(model, corpus):
    reversed_corpus = ctm.Corpus.from_counts(corpus.counts[:, ::-1], corpus.words[::-1])
    np.testing.assert_array_equal(model.transform(reversed_corpus), model.transform(corpus))


def test_held_out_perplexity_beats_one_topic(model, corpus):
    held_out = synthetic_data.make_documents(40, seed=9).text
    assert model.perplexity(held_out) < 0.5 * ctm.LDA(1).fit(corpus).perplexity(held_out)


def test_loaded_model_equals_saved_model(model, tmp_path):
    model = copy.deepcopy(model)
    model.rename(2, "Mine")
    model.save(tmp_path / "model")
    loaded = ctm.load(tmp_path / "model")
    assert_models_equal(model, pickle.loads(pickle.dumps(loaded)))
    assert_models_equal(model, loaded)
    assert loaded.settings == model.settings
    assert loaded.topics.labels[2] == "Mine"
    assert list(loaded.corpus.texts) == list(model.corpus.texts)
    pd.testing.assert_frame_equal(loaded.corpus.metadata, model.corpus.metadata)


def test_exported_topics_hold_no_text_or_ids(model, tmp_path):
    model.topics.save(tmp_path)
    saved = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(private in saved for private in (b"were there", b'"d17"', b'"u17"'))
    np.testing.assert_array_equal(ctm.load(tmp_path).transform(TEXTS), model.transform(TEXTS))


def test_works_in_gensim(model, corpus):
    assert np.isfinite(
        CoherenceModel(model, corpus=corpus, coherence="u_mass", topn=5).get_coherence()
    )
    np.testing.assert_allclose(model.to_gensim().get_topics(), model.get_topics(), atol=1e-5)


@pytest.mark.parametrize(
    "setting", [{"num_topics": 0}, {"num_topics": 2.5}, {"iterations": -1}, {"workers": 0}]
)
def test_fit_rejects_invalid_parameters(build_model, setting, corpus):
    with pytest.raises(ctm.InputError, match=next(iter(setting))):
        fit_model(build_model(**setting), corpus)


def test_invalid_input_names_the_remedy(build_model, model, corpus):
    with pytest.raises(ctm.InputError, match="num_topics"):
        fit_model(build_model(num_topics=500), corpus)
    with pytest.raises(ctm.InputError, match="Call fit"):
        build_model().transform(TEXTS)
    with pytest.raises(ctm.InputError, match="list"):
        model.transform("one text")
    with pytest.raises(ctm.InputError, match="0 to 3"):
        model.top_words(-1)
