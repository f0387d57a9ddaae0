import pytest
import spacy
from spacy.tokens import Doc, Span, Token
from spacy.tokens.underscore import Underscore

import ctm_plugin as ctm

TEXT = "The comet, planet, orbit and galaxy were there. A judge, jury and lawyer."


@pytest.fixture(autouse=True)
def empty_extensions(monkeypatch):
    for name in ("doc_extensions", "span_extensions", "token_extensions"):
        monkeypatch.setattr(Underscore, name, {})


def build_pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("ctm_topics", config=config).set_model(model)
    return nlp


@pytest.mark.parametrize("definition", [{"default": None}, {"getter": len}, {"method": len}])
@pytest.mark.parametrize(
    ("container", "name"),
    [
        (Doc, "topics"),
        (Doc, "top_topics"),
        (Span, "topics"),
        (Token, "topic"),
        (Token, "topic_probability"),
    ],
)
def test_user_extension_is_not_overwritten(lda, container, name, definition):
    container.set_extension(name, **definition)
    expected = container.get_extension(name)
    with pytest.raises(ctm.InputError, match=rf"attribute.*{container.__name__}\._\.{name}\."):
        build_pipeline(lda)
    assert sum(map(len, Underscore.get_state())) == 1
    assert len(build_pipeline(lda, attribute="themes")(TEXT)._.themes) == 4
    assert container.get_extension(name) == expected


def test_extension_replaced_later_is_not_written(lda):
    nlp = build_pipeline(lda)
    Doc.set_extension("topics", default="mine", force=True)
    with pytest.raises(ctm.InputError, match="attribute"):
        nlp(TEXT)


def test_attributes_with_overlapping_names_are_rejected(lda):
    build_pipeline(lda)
    with pytest.raises(ctm.InputError, match=r"Token\._\.topic"):
        build_pipeline(lda, attribute="topic")


def test_as_doc_describes_its_own_text(lda):
    nlp = build_pipeline(lda, top_n=2)
    span = nlp(TEXT)[11:]
    expected = nlp(span.text)
    copy = span.as_doc(copy_user_data=True)
    assert [(token._.topic, token._.topic_probability) for token in copy] == [
        (token._.topic, token._.topic_probability) for token in expected
    ]
    assert copy._.topics == span._.topics == expected._.topics
    assert span.as_doc(copy_user_data=True)._.top_topics == expected._.top_topics
    assert span.as_doc()._.topics is None


def test_json_keeps_the_named_attributes(lda):
    nlp = build_pipeline(lda)
    doc = nlp(TEXT)
    assert "_" not in doc.to_json()
    restored = Doc(nlp.vocab).from_json(doc.to_json(underscore=["topics", "top_topics"]))
    assert (restored._.topics, restored._.top_topics) == (doc._.topics, doc._.top_topics)


def test_factory_declares_every_extension(lda):
    assigns = build_pipeline(lda).analyze_pipes()["summary"]["ctm_topics"]["assigns"]
    registered = {
        f"{container}._.{name}"
        for container in ("doc", "span", "token")
        for name in getattr(Underscore, f"{container}_extensions")
    }
    assert set(assigns) == registered | {"doc.spans"}
