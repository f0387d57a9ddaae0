import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data
from tests.synthetic_data import find_topic

POSITIVE_WORDS = ["superb", "fine"]
NEGATIVE_WORDS = ["awful"]
SENTENCES = {
    "The comet is fine.": "positive",
    "The comet isn't fine.": "negative",
    "Never awful, that comet.": "positive",
    "Not a comet, but fine.": "positive",
    "A comet.": "neutral",
}
TEXTS = [" ".join(SENTENCES)]


@pytest.fixture(scope="module")
def reviews():
    """Every sentence about music is positive, and every sentence about cooking is negative."""
    frame = synthetic_data.make_documents()
    for theme, word in [("music", "superb"), ("cooking", "awful")]:
        frame.loc[frame.theme == theme, "text"] = frame.text.str.replace("there", word)
    return ctm.Corpus.from_frame(frame)


@pytest.fixture(scope="module")
def model(reviews):
    return ctm.TopicSentiment(4).fit(reviews, POSITIVE_WORDS, NEGATIVE_WORDS)


def test_negation_reverses_polarity_within_its_clause(model):
    table = model.sentences(TEXTS)
    assert table.sentiment.tolist() == list(SENTENCES.values())
    assert set(table.topic) == {find_topic(model, "space")}


def test_sentiment_is_aggregated_by_topic(model):
    scores = model.sentiment().set_index("topic").score
    theme_scores = {theme: scores[find_topic(model, theme)] for theme in synthetic_data.NAMES}
    assert theme_scores == pytest.approx(
        {"space": 0, "cooking": -1, "law": 0, "music": 1}, abs=0.02
    )
    assert model.sentiment("year", bins=5).positive.sum() == model.sentiment().positive.sum()
    assert set(model.opinions(find_topic(model, "music")).sentiment) == {"positive"}


def test_swapping_the_word_lists_negates_the_scores(model, reviews):
    swapped = ctm.TopicSentiment(4).fit(reviews, NEGATIVE_WORDS, POSITIVE_WORDS)
    expected = -model.sentences(TEXTS).score
    np.testing.assert_allclose(swapped.sentences(TEXTS).score, expected, atol=1e-3)


def test_sentences_are_unchanged_by_saving(model, tmp_path):
    model.save(tmp_path)
    pd.testing.assert_frame_equal(ctm.load(tmp_path).sentences(TEXTS), model.sentences(TEXTS))


def test_lexicon_is_learned_from_rated_examples(reviews):
    texts = ["a superb thing", "an awful thing"] * 9
    examples = pd.DataFrame({"text": texts, "rating": [5, 1] * 9})
    model = ctm.TopicSentiment(4).fit(reviews, examples=examples)
    table = model.sentences(["A superb jury.", "An awful jury."])
    assert table.sentiment.tolist() == ["positive", "negative"]


def test_fit_requires_a_lexicon_and_text(reviews):
    with pytest.raises(ctm.InputError, match="--positive"):
        ctm.TopicSentiment(4).fit(reviews)
    with pytest.raises(ctm.InputError, match="the documents are word counts"):
        ctm.TopicSentiment(4).fit(reviews.counts, POSITIVE_WORDS, NEGATIVE_WORDS)
