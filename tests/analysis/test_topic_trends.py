import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data
from tests.context.speeches import make_speeches

RISING_THEMES = ["space", "law"]


@pytest.fixture(scope="module")
def dated_corpus():
    frame = synthetic_data.make_documents(400)
    probabilities = np.where(frame.theme.isin(RISING_THEMES), 0.6, 0.4)
    frame["year"] = 2000 + np.random.default_rng(0).binomial(9, probabilities)
    return ctm.Corpus.from_frame(frame)


@pytest.fixture(scope="module")
def rising_topics(lda):
    return {synthetic_data.find_topic(lda, theme) for theme in RISING_THEMES}


@pytest.fixture(scope="module")
def speeches():
    return make_speeches()


def test_hot_topics_are_the_rising_topics(lda, dated_corpus, rising_topics):
    table = ctm.hot_topics(lda, "year", dated_corpus)
    assert set(table.topic[table.trend == "hot"]) == rising_topics
    assert table.slope.sum() == pytest.approx(0, abs=1e-6)


def test_most_correlated_topics_have_the_same_trend(lda, dated_corpus, rising_topics):
    pair = ctm.moving_together(lda, "year", dated_corpus, bins=3).iloc[0]
    assert (pair.topic in rising_topics) == (pair.other_topic in rising_topics)


def test_slopes_require_three_periods_of_one_column(lda):
    with pytest.raises(ctm.InputError, match="three or more periods; got 2"):
        ctm.hot_topics(lda, "year", bins=5)
    with pytest.raises(ctm.InputError, match=r"single binned column; got 'year\+theme'"):
        ctm.hot_topics(lda, "year+theme")


def test_interval_width_is_binomial_and_unchanged_by_splitting(lda, dated_corpus):
    by_document = ctm.trends(lda, "year", dated_corpus, bins="decade")
    by_sentence = ctm.trends(lda, "year", dated_corpus.split("sentences"), bins="decade")
    assert by_document.share.between(by_document.low, by_document.high, "neither").all()
    widths = by_document.high - by_document.low
    np.testing.assert_allclose(widths, 2 * 1.96 * np.sqrt(0.25 * 0.75 / 400), rtol=0.3)
    np.testing.assert_allclose(by_sentence.high - by_sentence.low, widths, rtol=0.1)


def test_only_filters_by_a_column_that_is_not_grouped(lda, speeches):
    filtered = ctm.trends(lda, "year", speeches, only={"party": "left"})
    expected = ctm.trends(lda, ["year", "party"], speeches).query("party == 'left'")
    np.testing.assert_allclose(filtered.share, expected.share, rtol=1e-5)
    assert filtered.documents.tolist() == expected.documents.tolist()


def test_invalid_groups_are_rejected_with_a_suggestion(lda, speeches):
    with pytest.raises(ctm.InputError, match=r"'lefty'\. The nearest values are: 'left'"):
        ctm.trends(lda, "year+party", speeches, only={"party": ["lefty", "right"]})
    with pytest.raises(ctm.InputError, match=r"Cross columns with \+"):
        ctm.trends(lda, "year,party", speeches)
