import numpy as np
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import find_topic


def test_single_unsmoothed_topic_equals_the_word_frequencies(corpus):
    frequencies = np.asarray(corpus.counts.sum(axis=0)) / corpus.counts.sum()
    model = ctm.PLSA(1, background=0.5, smoothing=0, iterations=50).fit(corpus)
    np.testing.assert_allclose(model.get_topics()[0], frequencies, rtol=1e-3)


def test_seed_words_name_and_guide_the_first_topics(corpus):
    model = ctm.PLSA(4, seed_words={"Tunes": ["guitar"], "Courts": "judge, jury"}).fit(corpus)
    assert find_topic(model, "music") == 0
    assert find_topic(model, "law") == 1
    assert model.topics.labels[:2] == ["Tunes", "Courts"]


def test_large_seed_weight_fixes_the_topic(corpus):
    model = ctm.PLSA(4, seed_words=[["comet", "oven"]], seed_weight=1e6).fit(corpus)
    assert model.top_words(0, 2).weight.tolist() == pytest.approx([0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize(
    ("seed_words", "message"),
    [
        ([["zzz"]], "None of the seed words"),
        (["comet", "oven", "jury"], "seed_words has 3 lists, but num_topics is 2"),
    ],
)
def test_invalid_seed_words_are_rejected(corpus, seed_words, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.PLSA(2, seed_words=seed_words).fit(corpus)
