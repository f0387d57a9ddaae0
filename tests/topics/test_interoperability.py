"""Fitted models behave as Python, gensim and pyLDAvis expect."""

import copy

import gensim
import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def test_filtering_the_corpus_dictionary_affects_no_model():
    corpus = ctm.Corpus.from_frame(synthetic_data.make_documents())
    model = ctm.LDA(4, iterations=3).fit(corpus)
    corpus.dictionary.filter_extremes(keep_n=5)
    later_model = ctm.LDA(4, method="gensim", iterations=1).fit(corpus)
    for fitted in (model, later_model):
        assert [fitted.id2word[index] for index in range(len(fitted.id2word))] == corpus.words


def test_corpus_supports_slices_and_index_lists(corpus):
    documents = list(corpus)
    assert corpus[:5] == documents[:5]
    assert corpus[[7, 2]] == corpus[np.array([7, 2])] == [documents[7], documents[2]]


@pytest.mark.parametrize("name", ["corpus", "topics", "doc_topics", "trace", "users", "id2word"])
def test_unfitted_model_lacks_fitted_attributes(name):
    assert not hasattr(ctm.CTR(), name)


def test_pyldavis_token_rows_index_their_topic(lda):
    data = lda.to_pyldavis()
    topic = synthetic_data.find_topic(lda, "law")
    rows = data.token_table[data.token_table.Term == "judge"]
    # Its script highlights the circle at position Topic - 1.
    assert rows.nlargest(1, "Freq").Topic.item() - 1 == topic
    assert data.topic_coordinates.topics.tolist() == [1, 2, 3, 4]


def test_pyldavis_preserves_topic_order(lda):
    model = copy.deepcopy(lda)
    model.renumber([3, 1, 0, 2])
    terms = model.to_pyldavis().topic_info
    top_term = terms[terms.Category == "Topic1"].nlargest(1, "Freq").Term.item()
    assert top_term in set(lda.top_words(3, 3).word)


def test_gensim_conversion_supports_inference_saving_and_updates(lda, corpus, tmp_path):
    path = str(tmp_path / "model")
    lda.to_gensim().save(path)
    model = gensim.models.LdaModel.load(path)
    assert model.state.sstats.dtype == np.float32
    gamma, _ = model.inference(corpus)
    proportions = gamma / gamma.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(proportions, lda.transform(corpus), atol=0.05)

    # A small update must adjust the topics, and not replace them.
    model.update(list(corpus)[:5])
    assert model.state.sstats.sum() > 0.9 * corpus.counts.sum()
    assert np.abs(model.get_topics() - lda.get_topics()).sum(axis=1).max() < 0.3
