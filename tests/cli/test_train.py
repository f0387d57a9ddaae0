"""`ctm train` and `ctm corpus` save what the Python API computes from the same arguments."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data

FIT_OPTIONS = "--num-topics 4 --iterations 20 --random-state 5"
FIT_ARGUMENTS = {"num_topics": 4, "iterations": 20, "random_state": 5}


def assert_same_fit(model, expected):
    assert type(model) is type(expected)
    assert model.settings == expected.settings
    assert model.topics.labels == expected.topics.labels
    np.testing.assert_array_equal(model.get_topics(), expected.get_topics())
    np.testing.assert_array_equal(model.doc_topics, expected.doc_topics)
    pd.testing.assert_frame_equal(model.trace, expected.trace)


def test_default_recommender_matches_python(run_successfully, check_output, ctr):
    result = run_successfully("train ctr docs.csv new --reads reads.csv --num-topics 4")
    assert result.out == ""
    assert f"--lambda-u {ctr.chosen['lambda_u']:g} " in result.err
    assert "4 topics of 160 documents" in result.err
    assert "users' reads" in result.err
    check_output("recommend new --user u5 -n 3", ctr.recommend("u5", 3))


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("lda", ctm.LDA(**FIT_ARGUMENTS)),
        (
            "plsa --seed-words Stars=comet,orbit --seed-weight 0.2 --background 0.1",
            ctm.PLSA(
                seed_words={"Stars": ["comet", "orbit"]},
                seed_weight=0.2,
                background=0.1,
                **FIT_ARGUMENTS,
            ),
        ),
        (
            "cplsa --views year --coverages theme --bins year=5 --view-weight 0.4",
            ctm.CPLSA(
                views="year", coverages="theme", bins={"year": 5}, view_weight=0.4, **FIT_ARGUMENTS
            ),
        ),
    ],
)
def test_text_model_matches_python(run_successfully, corpus, arguments, model):
    run_successfully(f"train {arguments} docs.csv new {FIT_OPTIONS}")
    assert_same_fit(ctm.load("new"), model.fit(corpus))


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("ctpf", ctm.CTPF(**FIT_ARGUMENTS)),
        (
            "ctr --no-use-words --lambda-u 2 --lambda-v 30",
            ctm.CTR(use_words=False, lambda_u=2, lambda_v=30, **FIT_ARGUMENTS),
        ),
    ],
)
def test_recommender_matches_python(run_successfully, corpus, arguments, model):
    run_successfully(f"train {arguments} docs.csv new --reads reads.csv {FIT_OPTIONS}")
    model.fit(corpus, synthetic_data.make_reads())
    assert_same_fit(ctm.load("new"), model)
    np.testing.assert_array_equal(ctm.load("new").user_vectors, model.user_vectors)


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("netplsa --link-weight 2", ctm.NetPLSA(link_weight=2, **FIT_ARGUMENTS)),
        ("rtm --link exp --non-edges fast", ctm.RTM(link="exp", non_edges="fast", **FIT_ARGUMENTS)),
        ("offsets --lambda-v 3", ctm.LinkOffsets(lambda_v=3, **FIT_ARGUMENTS)),
    ],
)
def test_link_model_matches_python(run_successfully, corpus, links, arguments, model):
    links.rename(columns=str.title).to_csv("links.csv", sep=";", index=False)
    run_successfully(f"train {arguments} docs.csv new --links links.csv {FIT_OPTIONS}")
    assert_same_fit(ctm.load("new"), model.fit(corpus, links))


def test_sentiment_model_matches_python(run_successfully, corpus):
    Path("positive.txt").write_text("; a comment\ncomet\n")
    Path("negative.csv").write_text("Word;note\noven;hot\n")
    lexicon_options = "--positive positive.txt --negative negative.csv"
    run_successfully(f"train sentiment docs.csv new {lexicon_options} {FIT_OPTIONS}")
    expected = ctm.TopicSentiment(**FIT_ARGUMENTS).fit(corpus, ["comet"], ["oven"])
    assert_same_fit(ctm.load("new"), expected)


def test_author_model_matches_python(run_successfully, corpus):
    run_successfully(f"train authors docs.csv new --authors theme {FIT_OPTIONS}")
    assert_same_fit(ctm.load("new"), ctm.AuthorTopic(**FIT_ARGUMENTS).fit(corpus, "theme"))


def test_event_model_matches_python(run_successfully, check_output, links):
    run_successfully("train events links.csv new --num-modes 3 --iterations 20 --random-state 5")
    expected = ctm.EventModes(3, iterations=20, random_state=5).fit(links)
    check_output("trace new", expected.trace)


def test_prepared_corpus_applies_the_vocabulary_options(run_successfully):
    options = "--stop-words comet,oven --stop-words jury --keep-n 30 --split sentences"
    assert "800 documents and 30 words" in run_successfully(f"corpus docs.csv saved {options}").err
    expected = ctm.Corpus.read("docs.csv", stop_words=["comet", "oven", "jury"], keep_n=30)
    assert ctm.load("saved").words == expected.words
    run_successfully(f"train lda saved from_corpus {FIT_OPTIONS}")
    run_successfully(f"train lda docs.csv from_file {options} {FIT_OPTIONS}")
    assert_same_fit(ctm.load("from_corpus"), ctm.load("from_file"))
