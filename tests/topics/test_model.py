"""The document queries of `TopicModel`."""

import ctm_plugin as ctm
from tests import synthetic_data


def test_tag_reproduces_text_and_assigns_main_topic(lda, corpus):
    tags = lda.tag("d2")
    expected_topic = synthetic_data.find_topic(lda, "law")
    assert "".join(tags.text) == corpus.texts[2]
    assert set(tags.topic.dropna()) == {expected_topic}
    assert lda.proportions("d2").topic[0] == expected_topic
    assert tags.topic[tags.text == "the "].isna().all()


def test_search_ignores_case_accents_and_order():
    documents = synthetic_data.make_documents().assign(title="Plain")
    documents.loc[[3, 9], "title"] = ["Café société", "Society of the CAFE"]
    model = ctm.LDA(4, iterations=5).fit(ctm.Corpus.from_frame(documents))
    assert model.search("SOCIET café").id.tolist() == ["d3", "d9"]
    assert model.search("cafe", skip=1).id.tolist() == ["d9"]
    assert model.search("d159").id.tolist() == ["d159"]
