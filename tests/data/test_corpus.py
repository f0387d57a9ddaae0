import json
import textwrap
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import spacy
from gensim.corpora import Dictionary
from spacy.language import Language

import ctm_plugin as ctm
from ctm_plugin.data.corpus import get_counts
from ctm_plugin.utils import memory
from tests import synthetic_data

CHINESE_SENTENCE = "我们在北京学习自然语言处理技术。"


@Language.component("strip_plurals")
def strip_plurals(doc):
    for token in doc:
        token.lemma_ = token.text.removesuffix("s")
    return doc


def test_vocabulary_excludes_stop_words_numbers_punctuation_and_addresses():
    text = "The U.S. doesn't number 42 Cats, x, me@here.org or http://a.org/b; dogs!"
    assert ctm.Corpus.from_texts([text], stop_words=["Dogs"]).words == ["cats", "number", "u.s."]


def test_tokens_reconstruct_the_text():
    texts = ["Hello,  World!\nNew-line.", "", "Zwei Wörter"]
    tokens = ctm.Corpus.from_texts(texts).tokens
    token_texts = [
        tokens.spellings[type_index] + " " * int(has_space)
        for type_index, has_space in zip(tokens.types, tokens.spaces, strict=True)
    ]
    assert ["".join(token_texts[start:stop]) for start, stop in pairwise(tokens.starts)] == texts


def test_default_filters_depend_on_the_document_count():
    texts = [f"{text} zebra" for text in synthetic_data.make_documents().text]
    texts[0] += " unicorn"
    assert {"zebra", "unicorn"}.isdisjoint(ctm.Corpus.from_texts(texts).words)
    assert "unicorn" in ctm.Corpus.from_texts(texts[:10]).words
    assert {"zebra", "unicorn"} <= set(ctm.Corpus.from_texts(texts, no_below=1, no_above=1).words)
    with pytest.raises(ctm.InputError, match="at least 900 documents"):
        ctm.Corpus.from_texts(texts, no_below=900)


def test_default_filters_keep_a_word_that_every_long_document_has():
    texts = synthetic_data.make_documents(400).sort_values("theme").text
    long_texts = [" ".join(texts[offset::12]) for offset in range(12)]
    assert "orbit" in ctm.Corpus.from_texts(long_texts).words


@pytest.mark.parametrize(
    ("lang", "sentence", "expected_word"),
    [
        ("de", "Die Bu\u0308rger und der Staat sind nicht mit uns im Gespräch. ", "bürger"),
        ("ru", "Это не наука, но она для нас уже как математика. ", "наука"),
        ("hi", "भारत की सरकार ने शिक्षा के लिए एक योजना बनाई है। ", "शिक्षा"),
        ("zh", CHINESE_SENTENCE, "北京"),
    ],
)
def test_other_languages_require_lang(lang, sentence, expected_word):
    assert expected_word in ctm.Corpus.from_texts([sentence * 9], lang=lang).words
    with pytest.raises(ctm.InputError, match=f"{lang}.*--lang|--lang.*{lang}"):
        ctm.Corpus.from_texts([sentence * 9])


def test_chinese_character_tokenizer_is_rejected():
    with pytest.raises(ctm.InputError, match="jieba"):
        ctm.Corpus.from_texts([CHINESE_SENTENCE * 9], nlp=spacy.blank("zh"))


def test_iteration_matches_gensims_doc2bow(corpus):
    docs = spacy.blank("en").pipe(corpus.texts[:3])
    expected = [corpus.dictionary.doc2bow([token.lower_ for token in doc]) for doc in docs]
    assert list(corpus)[:3] == expected
    assert corpus[:3] == expected
    assert corpus[2 - len(corpus)] == expected[2]


def test_from_gensim_round_trips(corpus):
    converted = ctm.Corpus.from_gensim(corpus, corpus.dictionary)
    assert converted.words == corpus.words
    assert list(converted) == list(corpus)
    assert converted.texts is None


def test_from_gensim_rejects_unknown_word_ids():
    with pytest.raises(ctm.InputError, match="word id -1"):
        ctm.Corpus.from_gensim([[(-1, 1)]], Dictionary([["a"]]))


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[1, -1]], "Row 1 has the count -1"),
        ([[1, 1], [0.5, 1]], "Row 2 has the count 0.5"),
        ([[np.nan, 1]], "Row 1 has the count nan"),
        ([[1, 2, 3]], "3 columns but there are 2 words"),
    ],
)
def test_from_counts_rejects_invalid_counts(counts, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.Corpus.from_counts(np.array(counts), ["a", "b"])


def test_from_docs_matches_from_texts(corpus):
    converted = ctm.Corpus.from_docs(spacy.blank("en").pipe(corpus.texts))
    assert list(converted) == list(corpus)
    assert converted.rule == corpus.rule


def test_from_docs_keeps_merged_tokens():
    doc = spacy.blank("en")("New York wins")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    corpus = ctm.Corpus.from_docs([doc])
    assert corpus.words == ["new york", "wins"]
    assert corpus.rule.own_tokens


def test_lemmas_require_a_lemmatizer_for_training_and_inference():
    nlp = spacy.blank("en")
    with pytest.raises(ctm.InputError, match="lemmatizer"):
        ctm.Corpus.from_texts(["cats"], nlp=nlp, lemmas=True)
    nlp.add_pipe("strip_plurals")
    nlp.max_length = 12
    corpus = ctm.Corpus.from_texts(["cats and cat and Cats", "dogs"], nlp=nlp, lemmas=True)
    assert corpus.words == ["cat", "dog"]
    assert corpus[0] == [(0, 3)]

    model = ctm.LDA(2).fit(corpus)
    plural, singular = model.transform(["dogs", "dog"], nlp=nlp)
    np.testing.assert_array_equal(plural, singular)
    with pytest.raises(ctm.InputError, match="nlp="):
        model.transform(["dogs"])


def test_text_outside_the_vocabulary_is_rejected(lda):
    with pytest.raises(ctm.InputError, match="covers only"):
        lda.transform(["Der schnelle braune Fuchs springt weiter"] * 60)
    with pytest.raises(ctm.InputError, match="another language"):
        lda.transform(["Der schnelle braune comet springt weiter"] * 60)


def test_model_of_stems_rejects_unstemmed_text(corpus):
    stems = [word[:-1] if len(word) > 5 else word for word in corpus.words]
    model = ctm.LDA(4).fit(ctm.Corpus.from_counts(corpus.counts, stems))
    with pytest.raises(ctm.InputError, match="stems"):
        model.transform(corpus.texts)


def test_corpus_too_large_for_memory_is_rejected_before_fitting(corpus, monkeypatch):
    monkeypatch.setattr(memory, "get_memory_limit", lambda: 1e4)
    with pytest.raises(ctm.InputError, match=r"GB of memory.*--num-topics"):
        ctm.LDA(4).fit(corpus)


def test_subset_extended_by_its_complement_equals_the_corpus(corpus):
    combined = corpus.subset(slice(0, 50)).extended(corpus.subset(slice(50, None)))
    assert combined.ids == corpus.ids
    assert list(combined) == list(corpus)
    assert list(combined.texts) == list(corpus.texts)
    assert (get_counts(combined, ["the"]) != get_counts(corpus, ["the"])).nnz == 0


@pytest.mark.parametrize("line_width", [45, 60, 79])
@pytest.mark.parametrize(("unit", "expected_count"), [("paragraphs", 3), ("sentences", 15)])
def test_split_ignores_line_wrapping(unit, expected_count, line_width):
    def split_texts(paragraphs):
        corpus = ctm.Corpus.from_texts(["\n\n".join(paragraphs[:2]), paragraphs[2]])
        return [" ".join(text.split()) for text in corpus.split(unit).texts]

    paragraphs = list(synthetic_data.make_documents(3).text)
    expected = split_texts(paragraphs)
    assert len(expected) == expected_count
    assert split_texts([textwrap.fill(text, line_width) for text in paragraphs]) == expected


@pytest.mark.parametrize("seed", range(8))
def test_unusual_ids_and_metadata_survive_saving(seed, corpus, tmp_path):
    rng = np.random.default_rng(seed)
    unusual_ids = ["007", "é\n", "=1", "\x1b[0m", "中", 10**25, -3, 2.5]
    ids = unusual_ids + [f"{value}-{row}" for row, value in enumerate(unusual_ids * 2, 8)]
    value_pairs = [
        [1, 2**60],
        [0.1, np.nan],
        ["a", None],
        [True, False],
        [["x"], []],
        list(pd.date_range("2001", periods=2, tz="UTC")),
    ]
    metadata = pd.DataFrame(
        {
            json.dumps(name): [values[index] for index in rng.integers(2, size=24)]
            for name, values in zip(unusual_ids, value_pairs, strict=False)
        }
    )
    model = ctm.LDA(int(rng.integers(1, 20)), iterations=3)
    model.fit(ctm.Corpus.from_texts(corpus.texts[:24], ids, metadata)).save(tmp_path)
    loaded = ctm.load(tmp_path)
    assert loaded.corpus.ids == model.corpus.ids
    pd.testing.assert_frame_equal(loaded.corpus.metadata, metadata)
    np.testing.assert_array_equal(loaded.doc_topics, model.doc_topics)
