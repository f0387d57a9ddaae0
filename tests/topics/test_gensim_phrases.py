"""A gensim model trained on the output of `Phrases`."""

import numpy as np
import pytest
import spacy
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from gensim.utils import simple_preprocess

import ctm_plugin as ctm
from ctm_plugin.data.vectorizer import Vectorizer
from ctm_plugin.text.config import TokenizerConfig

THEMES = [
    ["climate change", "sea level rise", "glacier", "carbon", "warming", "ocean", "drought"],
    ["Bank of America", "interest rate", "loan", "credit", "deposit", "mortgage", "lender"],
]
NEW_TEXTS = [
    "Climate change, and a loan from Bank of America.",
    "Sea-level rise: climate\nchange and the interest rate",
    "interest rate",
]


@pytest.fixture(scope="module")
def texts():
    random = np.random.default_rng(0)
    return [", ".join(random.choice(THEMES[row % 2], 12)) + "." for row in range(200)]


@pytest.fixture(scope="module")
def join_phrases(texts):
    sentences = [simple_preprocess(text) for text in texts]
    settings = {"scoring": "npmi", "threshold": 0.8, "connector_words": ENGLISH_CONNECTOR_WORDS}
    bigrams = Phrases(sentences, **settings)
    trigrams = Phrases(bigrams[sentences], **settings)
    return lambda text: trigrams[bigrams[simple_preprocess(text)]]


@pytest.fixture(scope="module")
def gensim_model(texts, join_phrases):
    documents = list(map(join_phrases, texts))
    dictionary = Dictionary(documents)
    assert {"climate_change", "bank_of_america", "sea_level_rise"} <= set(dictionary.token2id)
    bags = list(map(dictionary.doc2bow, documents))
    return LdaModel(bags, 2, dictionary, passes=5, random_state=0)


@pytest.fixture(scope="module")
def expected_proportions(gensim_model, join_phrases):
    bags = [gensim_model.id2word.doc2bow(join_phrases(text)) for text in NEW_TEXTS]
    gamma = gensim_model.inference(bags)[0]
    return pytest.approx(gamma / gamma.sum(axis=1, keepdims=True), abs=0.01)


def test_component_matches_gensim(gensim_model, expected_proportions, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ctm_topics", config={"segments": True}).set_model(gensim_model)
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path)):
        docs = list(pipeline.pipe(NEW_TEXTS))
        assert np.array([doc._.topics for doc in docs]) == expected_proportions
        assert np.array([doc[:]._.topics for doc in docs]) == expected_proportions
    topics = [token._.topic for token in docs[0]]
    assert topics[0] == topics[1] == 1 - topics[5]
    assert topics[7:10] == [topics[5]] * 3
    assert [span.text for span in docs[0].spans["topics"]][-1].endswith("Bank of America.")


def test_topics_match_gensim(gensim_model, expected_proportions, tmp_path):
    ctm.Topics.from_gensim(gensim_model).save(tmp_path / "topics")
    topics = ctm.load(tmp_path / "topics")
    path = tmp_path / "texts.txt"
    path.write_text("\n".join(text.replace("\n", " ") for text in NEW_TEXTS))
    assert topics.transform(NEW_TEXTS) == expected_proportions
    assert topics.transform(ctm.Corpus.from_texts(NEW_TEXTS)) == expected_proportions
    for table in (topics.annotate(NEW_TEXTS), *ctm.annotate_batches(topics, path)):
        assert table[["topic_0", "topic_1"]].to_numpy() == expected_proportions


def test_recommender_counts_phrases(
    gensim_model, texts, join_phrases, expected_proportions, tmp_path
):
    reads = [(user, (user + 2 * step) % 200) for user in range(40) for step in range(5)]
    ctm.CTR(topics=gensim_model).fit(ctm.Corpus.from_texts(texts), reads).save(tmp_path)
    model = ctm.load(tmp_path)
    bags = [gensim_model.id2word.doc2bow(join_phrases(text)) for text in texts]
    assert list(model.corpus) == list(model.corpus.split("paragraphs")) == bags
    assert model.transform(NEW_TEXTS) == expected_proportions
    tags = model.tag(0)
    assert tags.topic.notna().tolist() == tags.text.str.strip().str.isalpha().tolist()


def test_labels_use_phrases(gensim_model, texts):
    labels = ctm.label_topics(gensim_model, ctm.Corpus.from_texts(texts), n=10)
    assert {"climate change", "Bank of America"} <= set(labels.label)


@pytest.mark.parametrize(
    ("words", "texts", "expected_counts"),
    [
        (["b_c", "a_b", "c"], ["a b c"], [[0, 1, 1]]),
        (["y_z", "w_x", "w_x_y"], ["w x y z", "w x y"], [[1, 1, 0], [0, 0, 1]]),
        (["new_york_times", "new"], ["New York Times", "new york"], [[1, 0], [0, 1]]),
        (
            ["sea_ice", "ice"],
            ["sea", "ice", "sea_ice", "sea of ice"],
            [[0, 0], [0, 1], [1, 0], [0, 1]],
        ),
        (["long-term_care", "care"], ["long-term care"], [[1, 0]]),
        (["sea ice", "ice"], ["sea ice"], [[1, 0]]),
    ],
)
def test_phrases_are_joined_in_gensim_order(words, texts, expected_counts):
    counts = Vectorizer(words, TokenizerConfig()).count_words(texts)
    assert counts.toarray().tolist() == expected_counts


def test_vocabulary_built_from_text_is_not_joined():
    corpus = ctm.Corpus.from_texts(["snake_case snake case"])
    assert corpus.words == ["case", "snake", "snake_case"]
    counts = Vectorizer(corpus.words, corpus.rule).count_words(["snake case"])
    assert counts.toarray().tolist() == [[1, 1, 0]]
