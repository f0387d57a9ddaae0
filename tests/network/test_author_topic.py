import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import ctm_plugin as ctm
from ctm_plugin.network.author_topic import attribution
from ctm_plugin.utils.sparse import to_canonical_csr
from tests import synthetic_data

MUSIC_TEXT = synthetic_data.THEMES["music"]
MUSIC_AUTHORS = {"music0", "music1", "music2", "music3"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A loaded model. Each theme has two pairs of co-authors. law0 also wrote d1, on cooking."""
    frame = synthetic_data.make_documents()
    frame["by"] = [
        f"{theme}{row // 4 % 4}; {theme}{row // 4 % 4 ^ 1}" for row, theme in enumerate(frame.theme)
    ]
    frame.loc[[1, 5], "by"] = ["law0", None]
    directory = tmp_path_factory.mktemp("model")
    with pytest.warns(ctm.DataWarning, match="1 of 160 documents have no author"):
        ctm.AuthorTopic(4).fit(ctm.Corpus.from_frame(frame), authors="by").save(directory)
    return ctm.load(directory)


def test_authors_are_matched_to_their_topics(model):
    assert model.profile("space1").label[0] == "Milky Way"
    assert set(model.experts(synthetic_data.find_topic(model, "music"), 4).author) == MUSIC_AUTHORS
    assert set(model.attribute(MUSIC_TEXT, 4).author) == MUSIC_AUTHORS
    assert set(model.similar_authors("music0", 3).author) == MUSIC_AUTHORS - {"music0"}


def test_reviewers_exclude_authors_and_coauthors(model):
    assert set(model.reviewers(MUSIC_TEXT, "music0", 2).author) == {"music2", "music3"}
    assert set(model.reviewers(id="d3", n=2).author) == {"music2", "music3"}


def test_unusual_ranks_documents_and_authors(model):
    assert model.unusual("law0").id[0] == "d1"
    # With two topics, law0 is closer to the corpus's proportions than most authors are.
    assert model.unusual(n=16).author.tolist().index("law0") > 7


def test_batched_posteriors_match_the_dense_formula(monkeypatch):
    random = np.random.default_rng(0)
    counts = random.poisson(random.random((41, 1)), (41, 50))
    counts[:, 0] += 1
    word_topics = random.dirichlet(np.ones(50), 4).T.astype(np.float32)
    author_topics = random.dirichlet(np.ones(4), 12).astype(np.float32)
    document_counts = random.integers(1, 9, 12)
    tempered_counts = counts * np.minimum(12 / counts.sum(axis=1, keepdims=True), 1)
    joint = document_counts * np.exp(tempered_counts @ np.log(word_topics @ author_topics.T))
    expected = np.log(joint / joint.sum(axis=1, keepdims=True))

    monkeypatch.setattr(attribution, "_VALUES_PER_BATCH", 400)
    log_posteriors = attribution.compute_author_log_posteriors(
        to_canonical_csr(counts, np.int32), word_topics, author_topics, document_counts, workers=2
    )
    np.testing.assert_allclose(log_posteriors, expected, atol=1e-3)


def test_pipeline_without_targets_uses_the_default_column():
    frame = synthetic_data.make_documents().rename(columns={"theme": "authors"})
    pipeline = make_pipeline(ctm.AuthorTopic(4, iterations=5)).fit(frame)
    assert list(pipeline[0].authors) == sorted(synthetic_data.NAMES)


def test_fit_requires_metadata(corpus):
    for documents in (list(corpus.texts), corpus.counts):
        with pytest.raises(ctm.InputError, match="'authors', but corpus has no metadata"):
            ctm.AuthorTopic(4).fit(documents)
