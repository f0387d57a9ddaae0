"""`label_topics`, and the labels that a fit attaches."""

import copy

import numpy as np
import pandas as pd
import pytest
import spacy
from spacy.language import Language

import ctm_plugin as ctm
from ctm_plugin.topics.labels import cooccurrence
from ctm_plugin.topics.labels.labeler import Labeler
from tests import synthetic_data

THEME_WORDS = set(" ".join(synthetic_data.THEMES.values()).split())


@Language.component("tag_theme_words_as_nouns")
def tag_theme_words_as_nouns(doc):
    for token in doc:
        token.pos_ = "NOUN" if token.text in THEME_WORDS else "VERB"
    return doc


@pytest.mark.parametrize("order", [0, 1])
def test_theme_phrase_is_first_label(lda, corpus, order):
    table = ctm.label_topics(lda, corpus, order=order, n=3)
    assert list(table) == ["topic", "rank", "label", "score"]
    first_labels = table[table["rank"] == 1].label.tolist()
    for theme, phrase in synthetic_data.PHRASES.items():
        assert first_labels[synthetic_data.find_topic(lda, theme)] == phrase


def test_fit_labels_every_table(ctr):
    for table in (ctr.top_words(), ctr.top_documents(), ctr.topics.summary()):
        assert set(table.label) == set(synthetic_data.PHRASES.values())


def test_gensim_model_is_labeled_from_another_corpus(lda):
    texts = synthetic_data.make_documents(seed=3).text
    texts = texts.str.replace("Milky Way and the", "deep orbit, and the")
    with pytest.warns(ctm.DataWarning, match="lacks"):
        table = ctm.label_topics(lda.to_gensim(), ctm.Corpus.from_texts(texts), n=1)
    assert table.label[synthetic_data.find_topic(lda, "space")] == "deep orbit"


def test_texts_are_tokenized_in_model_language():
    texts = [
        "Wir sehen den Mond, die Sterne und das Teleskop.",
        "Wir kochen mit dem Mehl, der Butter und den Zwiebeln.",
        "Wir hören die Geige, das Klavier und den Chor.",
    ] * 20
    model = ctm.LDA(3).fit(ctm.Corpus.from_texts(texts, lang="de"))
    expected = ctm.label_topics(model)
    assert expected.score.notna().all()
    pd.testing.assert_frame_equal(ctm.label_topics(model, texts), expected)


def test_count_matrix_gives_top_words(lda, corpus):
    table = ctm.label_topics(lda, corpus.counts)
    assert table.label.tolist() == lda.topics.summary(3).words.tolist()
    assert table.score.isna().all()


def test_model_of_counts_is_labeled_with_top_words(corpus):
    model = ctm.LDA(4).fit(ctm.Corpus.from_counts(corpus.counts, corpus.words))
    assert model.topics.labels[0] == ", ".join(model.top_words(0, 3).word)
    assert ctm.label_topics(model).label.tolist() == model.topics.labels


def test_identical_topics_get_different_labels(lda, corpus):
    duplicates = lda.topics.reorder_topics(np.array([0, 0, 0, 1]))
    assert ctm.label_topics(duplicates, corpus, n=1).label.nunique() == 4
    assert len(set(duplicates.labels)) == 4


def test_name_persists_through_relabel_and_save(lda, tmp_path):
    model = copy.deepcopy(lda)
    model.rename(1, "Mine")
    model.relabel(order=0, n=5)
    model.save(tmp_path)
    loaded = ctm.load(tmp_path)
    assert loaded.topics.labels[1] == "Mine"
    assert len(loaded.topics.phrases[1]) == 5
    loaded.rename(1, "")
    assert loaded.topics.labels == lda.topics.labels


def test_tags_determine_noun_phrases(lda, corpus):
    nlp = spacy.blank("en")
    nlp.add_pipe("tag_theme_words_as_nouns")
    tagged_corpus = ctm.Corpus.from_docs(nlp.pipe(corpus.texts))
    for table in (ctm.label_topics(lda, nlp=nlp), ctm.label_topics(lda, tagged_corpus)):
        assert set(table.label) <= THEME_WORDS


@pytest.mark.parametrize("order", [0, 1])
def test_labels_do_not_depend_on_block_size(lda, monkeypatch, order):
    expected = ctm.label_topics(lda, order=order)
    monkeypatch.setattr(cooccurrence, "_MAX_BLOCK_VALUES", 12)
    pd.testing.assert_frame_equal(ctm.label_topics(lda, order=order), expected, check_exact=True)


def test_memory_error_in_labeling_preserves_fit(corpus, lda, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(Labeler, "select_labels", raise_memory_error)
    with pytest.warns(ctm.DataWarning, match="relabel"):
        model = ctm.LDA(4).fit(corpus)
    np.testing.assert_array_equal(model.get_topics(), lda.get_topics())
    assert model.topics.labels[0] == ", ".join(model.top_words(0, 3).word)
