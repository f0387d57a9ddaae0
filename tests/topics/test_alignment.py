"""`align_topics`."""

import copy

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.mark.parametrize("num_topics", [4, 6])
def test_alignment_transfers_numbers_and_names(lda, num_topics):
    earlier = copy.deepcopy(lda)
    earlier.rename(2, "Mine")
    new_corpus = ctm.Corpus.from_frame(synthetic_data.make_documents(seed=8))
    model = ctm.CTR(num_topics, random_state=3).fit(new_corpus, synthetic_data.make_reads())
    expected_scores = model.scores(["u1"])

    table = ctm.align_topics(model, earlier)

    assert table.earlier[:4].tolist() == [0, 1, 2, 3]
    for theme in synthetic_data.NAMES:
        top_word = model.top_words(synthetic_data.find_topic(lda, theme), 1).word.item()
        assert top_word in synthetic_data.THEMES[theme] + synthetic_data.PHRASES[theme].lower()
    assert model.topics.labels[2] == "Mine"
    np.testing.assert_allclose(model.scores(["u1"]), expected_scores, atol=1e-5)
    assert np.abs(model.doc_topics - model.transform(model.corpus)).mean() < 0.03


def test_alignment_does_not_modify_bare_topics(lda):
    topics = lda.topics.reorder_topics(np.array([2, 0, 3, 1]))
    expected_weights = topics.get_topics()
    table = ctm.align_topics(topics, lda)
    assert table.was.tolist() == [1, 3, 0, 2]
    assert table.label.tolist() == lda.topics.labels
    np.testing.assert_array_equal(topics.get_topics(), expected_weights)
