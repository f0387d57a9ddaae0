import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy import displacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin

import ctm_plugin as ctm
from ctm_plugin.component.word_lookup import WordLookup
from tests import synthetic_data

TEXTS = [
    *synthetic_data.make_documents(6, seed=4).text,
    "Milky Way, cafe\u0301 (COMET)!\n judge's oven-roast ",
    "guitar",
]


@Language.component("merge_pairs")
def merge_pairs(doc):
    with doc.retokenize() as retokenizer:
        for start in range(0, len(doc) - 1, 3):
            retokenizer.merge(doc[start : start + 2])
    return doc


@Language.component("strip_plurals")
def strip_plurals(doc):
    for token in doc:
        token.lemma_ = token.text.removesuffix("s")
    return doc


def build_pipeline(model, *preceding_components, **config):
    nlp = spacy.blank("en")
    for name in preceding_components:
        nlp.add_pipe(name)
    nlp.add_pipe("ctm_topics", config=config).set_model(model)
    return nlp


@pytest.mark.parametrize("tokenization", ["none", "merge", "spaces", "letters"])
def test_topics_equal_transform_for_any_tokenization(lda, tokenization):
    preceding_components = ["merge_pairs"] if tokenization == "merge" else []
    nlp = build_pipeline(lda, *preceding_components, segments=True)
    if tokenization == "spaces":
        nlp.tokenizer = spacy.tokenizer.Tokenizer(nlp.vocab)
    if tokenization == "letters":
        nlp.tokenizer = lambda text: Doc(nlp.vocab, list(text), [False] * len(text))
    expected = lda.transform(TEXTS).tolist()
    assert [doc._.topics for doc in nlp.pipe(TEXTS, batch_size=3)] == expected
    assert [nlp(text)._.topics for text in TEXTS] == expected


def test_matching_tokens_are_reused(lda):
    doc = spacy.blank("en")(TEXTS[0])
    assert WordLookup(lda.topics.vectorizer).find_doc_words(doc).doc is doc


def test_top_topics_sentences_tokens_and_segments(lda):
    nlp = build_pipeline(lda, "sentencizer", segments=True, top_n=2)
    doc = nlp("The comet, planet, orbit and galaxy were there. A judge, jury and lawyer.")
    space = synthetic_data.find_topic(lda, "space")
    law = synthetic_data.find_topic(lda, "law")
    assert doc._.top_topics == [
        (space, "Milky Way", doc._.topics[space]),
        (law, "Supreme Court", doc._.topics[law]),
    ]
    sentences = list(doc.sents)
    assert [span._.topics for span in sentences] == lda.transform(
        [span.text for span in sentences]
    ).tolist()
    weights = doc._.topics * lda.topics.word_topics[lda.topics.words.index("comet")]
    assert (doc[1]._.topic, doc[0]._.topic) == (space, None)
    assert doc[1]._.topic_probability == pytest.approx(weights[space] / weights.sum())
    assert [(span.text, span.label_) for span in doc.spans["topics"]] == [
        (sentences[0].text, "Milky Way"),
        (sentences[1].text, "Supreme Court"),
    ]
    assert "Supreme Court" in displacy.render(doc, style="span", options={"spans_key": "topics"})
    assert nlp("")._.topics == pytest.approx(lda.topics.alpha / lda.topics.alpha.sum())


def test_models_annotate_independently(lda, corpus):
    other = ctm.LDA(2).fit(corpus)
    first = build_pipeline(lda)
    second = build_pipeline(other)
    component = first.add_pipe("ctm_topics", "second", config={"attribute": "themes"})
    component.set_model(other.to_gensim())
    doc = first(TEXTS[0])
    assert len(doc[:5]._.topics) == 4
    assert len(doc[:5]._.themes) == 2
    assert len(second("comet")[:]._.topics) == 2
    assert doc[1]._.theme == doc._.top_themes[0][0]
    with pytest.raises(ctm.InputError, match="already writes"):
        first.add_pipe("ctm_topics", "third")


def test_concurrent_calls_equal_transform(lda):
    with ThreadPoolExecutor(4) as pool:
        doc_topics = [doc._.topics for doc in pool.map(build_pipeline(lda), TEXTS * 20)]
    assert doc_topics == lda.transform(TEXTS * 20).tolist()


def test_serialization_round_trips(ctr, tmp_path):
    nlp = build_pipeline(ctr)
    expected = ctr.transform(TEXTS[:1])[0].tolist()
    nlp.to_disk(tmp_path)
    nlp.to_disk(tmp_path)
    empty_nlp = spacy.blank("en")
    empty_nlp.add_pipe("ctm_topics")
    for restored in (
        spacy.load(tmp_path),
        empty_nlp.from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ):
        assert restored(TEXTS[0])._.topics == expected
    saved = b"".join(path.read_bytes() for path in (tmp_path / "ctm_topics").iterdir())
    assert b"were there" not in saved
    assert b"u17" not in saved

    doc = nlp(TEXTS[0])
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (stored,) = DocBin().from_bytes(data).get_docs(nlp.vocab)
    assert list(stored._.topics) == stored[:]._.topics == expected
    assert doc.to_json(underscore=["topics", "top_topics"])["_"]["topics"] == expected


def test_lemma_model_requires_lemmatizer(corpus):
    nlp = spacy.blank("en")
    nlp.add_pipe("strip_plurals")
    model = ctm.LDA(4).fit(ctm.Corpus.from_texts(corpus.texts, nlp=nlp, lemmas=True))
    expected = model.transform(["comet"], nlp=nlp)[0].tolist()
    assert build_pipeline(model, "strip_plurals")("comets")._.topics == expected
    with pytest.raises(ctm.InputError, match="lemmatizer"):
        build_pipeline(model)("comets")


def test_invalid_input_raises(lda):
    nlp = spacy.blank("de")
    component = nlp.add_pipe("ctm_topics")
    with pytest.raises(ctm.InputError, match="set_model"):
        nlp("Text")
    with pytest.raises(ctm.InputError, match="language"):
        component.set_model(lda)
    with pytest.raises(ctm.InputError, match="nowhere"):
        component.set_model("nowhere")
    with pytest.raises(ctm.InputError, match="covers only"):
        list(build_pipeline(lda).pipe(["Der schnelle braune Fuchs springt weiter"] * 60))
