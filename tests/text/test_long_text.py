"""spaCy's tokenizer is quadratic in a whitespace-free run, so it must never receive a long one."""

import random

import pytest
import spacy
from spacy.tokenizer import Tokenizer as SpacyTokenizer

import ctm_plugin as ctm
from ctm_plugin.text import long_text, pipelines
from ctm_plugin.text.config import TokenizerConfig
from ctm_plugin.text.long_text import split_text
from ctm_plugin.text.tokenizer import Tokenizer

AFFIX_RUNS = [
    *(unit * 600 for unit in ["!", "=", "*", "_", ".", ":)", "'s", "US$", "😀", "a:"]),
    "".join(random.Random(0).choices("!?*=_()[]:;'\"", k=3000)),
    "http://example.com/" + "!" * 3000,
    "abc" + "." * 3000 + "abc",
]
ORDINARY_TEXTS = [
    "See (https://example.com/search?" + "query=a%20b-c&" * 200 + "page=2).",
    "ACGT" * 500 + " is a sequence.",
    "A rule\n" + "=" * 200 + "\nand text... :) " * 300,
]


def get_max_run_length(texts):
    return max(len(run) for text in texts for run in text.split())


def record_inputs(nlp, monkeypatch):
    """Return a list that receives every text that nlp's tokenizer is called with."""
    inputs = []
    tokenizer = nlp.tokenizer

    def record_text(text):
        inputs.append(text)
        return tokenizer(text)

    monkeypatch.setattr(nlp, "tokenizer", record_text)
    return inputs


@pytest.fixture
def blank_inputs(monkeypatch):
    nlp = pipelines.get_blank_pipeline("en")
    assert type(nlp.tokenizer) is SpacyTokenizer
    pipelines.get_multiword_exceptions("en")  # cached now, because it inspects the tokenizer's type
    return record_inputs(nlp, monkeypatch)


@pytest.mark.parametrize("run", AFFIX_RUNS, ids=lambda run: ascii(run[:4]))
def test_corpus_keeps_text_and_bounds_runs(run, blank_inputs):
    text = f"comet {run}\nplanet "
    corpus = ctm.Corpus.from_texts([text])
    assert get_max_run_length(blank_inputs) <= long_text.MAX_RUN_LENGTH
    assert list(corpus.texts) == list(corpus.tokens.iter_texts()) == [text]
    assert {"comet", "planet"} <= set(corpus.words)


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "comet,"])
def test_runs_without_affixes_are_bounded(unit):
    text = unit * 20_000
    slices = split_text(text, "en")
    assert "".join(slices) == text
    assert max(map(len, slices)) <= long_text.MAX_PLAIN_RUN_LENGTH


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("!" * 999 + "comet" + "!" * 999, 1),
        ("comet," * 2000, 2000),
        ("comet-" * 1999 + "comet", 2000),
    ],
    ids=["enclosed", "commas", "hyphens"],
)
def test_words_in_long_runs_are_counted(text, count):
    corpus = ctm.Corpus.from_texts([text], no_above=1)
    assert (corpus.words, corpus.counts.sum()) == (["comet"], count)


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        *(("en", text) for text in ORDINARY_TEXTS),
        ("zh", "我们喜欢学习，增长了3.5%。" * 1000),
        ("zh", "我们喜欢学习 Python 语言。\n" * 1000),
    ],
    ids=["url", "sequence", "rule", "chinese", "chinese-lines"],
)
def test_ordinary_text_matches_spacy(lang, text):
    tokens = Tokenizer(TokenizerConfig(lang))([text])
    doc = pipelines.get_blank_pipeline(lang).tokenizer(text)
    assert [tokens.spellings[index] for index in tokens.types] == [token.text for token in doc]
    assert tokens.spaces.tolist() == [bool(token.whitespace_) for token in doc]


@pytest.mark.parametrize("unit", ["龘", "学习 ", " "])
def test_segmenter_input_is_bounded(unit):
    text = unit * 30_000
    slices = split_text(text, "zh")
    assert "".join(slices) == text
    assert max(map(len, slices)) <= long_text.MAX_SEGMENTER_LENGTH


def test_user_pipeline_receives_bounded_runs(lda, monkeypatch):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    inputs = record_inputs(nlp, monkeypatch)
    texts = ["comet " + "!" * 3000, "planet"]
    corpus = ctm.Corpus.from_texts(texts, nlp=nlp)
    assert list(corpus.tokens.iter_texts()) == texts
    assert get_max_run_length(inputs) <= long_text.MAX_RUN_LENGTH


def test_transform_and_component_bound_runs(lda, blank_inputs):
    nlp = spacy.blank("en")
    nlp.tokenizer = SpacyTokenizer(nlp.vocab)  # splits at whitespace only
    nlp.add_pipe("ctm_topics", config={"segments": True}).set_model(lda)
    doc = nlp("judge comet" + "!" * 3000)
    expected = lda.transform(["judge comet"])[0].tolist()
    assert doc._.topics == doc[:]._.topics == lda.transform([doc.text])[0].tolist() == expected
    assert doc[1]._.topic == nlp("judge comet")[1]._.topic
    assert get_max_run_length(blank_inputs) <= long_text.MAX_RUN_LENGTH
