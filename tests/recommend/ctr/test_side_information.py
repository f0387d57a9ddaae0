"""Users read one of 8 groups of documents. The text does not reveal the group; side data does."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.data import embeddings as embeddings_module
from tests import synthetic_data

GROUPS = np.arange(160) // 20
UNREAD_ROWS = np.flatnonzero(np.arange(160) % 20 >= 16)
EMBEDDINGS = np.eye(8)[GROUPS] + np.random.default_rng(0).normal(0, 0.1, (160, 8))
LINKS = [
    (f"d{row}", f"d{row // 20 * 20 + (row + step) % 20}") for row in range(160) for step in (3, 7)
]
SIDE_INFORMATION = {
    "shared authors": {"features": "authors"},
    "links": {"links": LINKS},
    "embeddings": {"embeddings": EMBEDDINGS},
}


@pytest.fixture(scope="module")
def grouped_corpus():
    documents = synthetic_data.make_documents()
    authors = [f"Group {group}; Author {row}" for row, group in enumerate(GROUPS)]
    noise = np.random.default_rng(1).permutation(GROUPS)
    return ctm.Corpus.from_frame(documents.assign(authors=authors, noise=noise))


@pytest.fixture(scope="module")
def likes():
    is_liked = np.random.default_rng(0).random((320, 160)) < 0.4
    is_liked &= np.arange(320)[:, None] % 8 == GROUPS
    is_liked[:, UNREAD_ROWS] = False
    return [(user, f"d{row}") for user, row in np.argwhere(is_liked).tolist()]


@pytest.fixture(scope="module")
def fit_model(grouped_corpus, likes, lda):
    return lambda **arguments: ctm.CTR(topics=lda).fit(grouped_corpus, likes, **arguments)


def compute_cold_start_precision(model):
    users = np.array(list(model.users))
    top_rows = UNREAD_ROWS[np.argsort(-model.scores(users)[:, UNREAD_ROWS])[:, :4]]
    return (GROUPS[top_rows] == users[:, None] % 8).mean()


@pytest.mark.parametrize("label", SIDE_INFORMATION)
def test_side_information_ranks_and_explains_unread_documents(label, fit_model, tmp_path):
    model = fit_model(**SIDE_INFORMATION[label])
    assert compute_cold_start_precision(model) > 0.9
    components = model.explain(0, "d19")
    assert components.label[components.score.idxmax()] == label
    assert components.score.sum() == pytest.approx(model.scores(0)[0, 19], rel=1e-4)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(ctm.load(tmp_path / "model").scores(0), model.scores(0))
    assert model.remove(items="d0").scores(0).shape == (1, 159)


def test_uninformative_feature_finds_nothing_and_gets_little_weight(fit_model):
    assert compute_cold_start_precision(fit_model(features="noise")) < 0.3
    weights = fit_model(features=np.array(["noise", "authors"])).chosen["coefficients"]["weights"]
    assert weights["feature:authors"] > 10 * weights["feature:noise"]


def test_added_document_uses_its_features(fit_model):
    model = fit_model(features="authors")
    additions = synthetic_data.make_documents(2, seed=1, prefix="new")
    model.add_documents(additions.assign(authors=["GROUP 3", "Group 5|Someone"]))
    assert model.scores([3, 5])[:, -2:].argmax(axis=1).tolist() == [0, 1]


def test_embeddings_may_be_a_file_a_function_or_a_model_name(fit_model, tmp_path, monkeypatch):
    def encode_texts(texts, **options):
        return EMBEDDINGS[: len(texts)]

    names = []

    def load_model(name):
        names.append(name)
        return SimpleNamespace(encode=encode_texts)

    library = SimpleNamespace(SentenceTransformer=load_model)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    embeddings_module._load_model.cache_clear()
    np.save(tmp_path / "vectors.npy", EMBEDDINGS)
    expected = fit_model(embeddings=EMBEDDINGS).scores(0)
    for source in (tmp_path / "vectors.npy", encode_texts, "owner/encoder"):
        model = fit_model(embeddings=source)
        np.testing.assert_array_equal(model.scores(0), expected)
    model.save(tmp_path / "model")
    loaded = ctm.load(tmp_path / "model").add_documents(["A comet."], ids=["new"])
    assert loaded.scores([0, 1])[:, -1].argmax() == 0
    assert names == ["owner/encoder"]
    embeddings_module._load_model.cache_clear()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"embeddings": EMBEDDINGS[:5]}, r"shape \(160, dimension\).*\(5, 8\)"),
        ({"embeddings": np.where(GROUPS[:, None] == 1, np.nan, EMBEDDINGS)}, "finite.*'d20'"),
        ({"embeddings": "absent.npy"}, "Cannot read the embeddings in absent.npy"),
        ({"features": "absent"}, "no column 'absent'"),
        ({"published": "year"}, "needs reads with a time column"),
    ],
)
def test_invalid_side_information_is_rejected(fit_model, arguments, message):
    with pytest.raises(ctm.InputError, match=message):
        fit_model(**arguments)


def test_paper_model_rejects_side_information(grouped_corpus, likes, lda):
    with pytest.raises(ctm.InputError, match="no effect with use_words=False"):
        ctm.CTR(topics=lda, use_words=False).fit(grouped_corpus, likes, links=LINKS)
