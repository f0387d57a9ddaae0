"""`evaluate_topics` and its measures."""

import numpy as np
import pandas as pd
import pytest
from gensim.models import CoherenceModel

import ctm_plugin as ctm
from ctm_plugin.topics.evaluation import compute_coherence


def test_true_number_of_topics_scores_best(corpus):
    table = ctm.evaluate_topics(corpus, [2, 4], seeds=2, iterations=100)
    assert table[["num_topics", "seed"]].to_numpy().tolist() == [[2, 0], [2, 1], [4, 0], [4, 1]]
    means = table.groupby("num_topics").mean()
    assert means.perplexity.idxmin() == 4
    assert means.coherence.idxmax() == 4
    assert means.loc[4, ["diversity", "stability"]].tolist() == pytest.approx([1, 1], abs=0.01)


def test_texts_and_count_matrix_score_as_corpus_does(corpus):
    expected = ctm.evaluate_topics(corpus, 4, seeds=2, iterations=10)
    for documents in (list(corpus.texts), corpus.counts):
        actual = ctm.evaluate_topics(documents, 4, seeds=2, iterations=10)
        pd.testing.assert_frame_equal(actual, expected)


def test_too_few_documents_are_rejected(corpus):
    with pytest.raises(ctm.InputError, match=r"at least 5 nonempty documents.*got 4"):
        ctm.evaluate_topics(corpus.counts[:4])


def test_coherence_matches_gensim_npmi(lda, corpus):
    top_words = [[corpus.words[index] for index in row] for row in lda.topics.find_top_words(10)]
    reference = CoherenceModel(
        topics=top_words,
        dictionary=corpus.dictionary,
        texts=[[corpus.words[index] for index, _ in document] for document in corpus],
        coherence="c_npmi",
        topn=10,
        window_size=1000,
        processes=1,
    )
    actual = compute_coherence(lda.topics, corpus.counts)
    np.testing.assert_allclose(actual, reference.get_coherence_per_topic(), atol=1e-6)
