"""The commands that query a topic-sentiment model."""

import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.fixture
def sentiment_model(run_command, corpus):
    ctm.TopicSentiment(4).fit(corpus, ["comet"], ["oven"]).save("sentiment")
    return ctm.load("sentiment")


def test_opinions_contain_the_lexicons_words(check_output, sentiment_model):
    table = check_output("opinions sentiment -n 2", sentiment_model.opinions(n=2))
    assert table[table.sentiment == "positive"].text.str.contains("comet").tolist() == [True] * 2
    assert table[table.sentiment == "negative"].text.str.contains("oven").tolist() == [True] * 2


def test_every_sentence_of_new_documents_is_classified(check_output, sentiment_model):
    documents = synthetic_data.make_documents().head(3)
    documents.to_csv("new.csv", index=False)
    expected = sentiment_model.sentences(ctm.Corpus.from_frame(documents, no_below=1))
    table = check_output("opinions sentiment --documents new.csv", expected)
    assert table.id.tolist() == ["d0"] * 5 + ["d1"] * 5 + ["d2"] * 5


def test_opinions_are_counted_by_period(check_output, sentiment_model):
    table = check_output(
        "sentiment sentiment --by year --bins 5", sentiment_model.sentiment("year", bins=5)
    )
    assert table[table.positive > 0].label.tolist() == ["Milky Way"] * 2
    assert table[table.negative > 0].label.tolist() == ["olive oil"] * 2


def test_topic_and_count_apply_to_new_documents(check_output, sentiment_model, corpus):
    command_line = "opinions sentiment --documents docs.csv --topic 1"
    check_output(command_line, sentiment_model.sentences(corpus).query("topic == 1"))
    check_output(f"{command_line} -n 2", sentiment_model.opinions(1, 2, corpus))
