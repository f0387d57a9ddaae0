"""The names and values that installed packages, pickles and serialized Docs depend on."""

import hashlib
import pickle
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import spacy
from spacy.util import ignore_error

TEXT = "A comet and a guitar"


def test_entry_point_is_the_registered_factory():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    target = "ctm_plugin.component:make_topics"
    assert project["project"]["entry-points"]["spacy_factories"] == {"ctm_topics": target}
    assert resolve_name(target) is spacy.registry.factories.get("ctm_topics")


def test_pickle_has_stable_function_and_keys(lda):
    nlp = spacy.blank("en")
    component = nlp.add_pipe("ctm_topics", "second", config={"top_n": 2}).set_model(lda)
    nlp.set_error_handler(ignore_error)
    function, (settings, _) = component.__reduce__()
    assert (function.__module__, function.__name__) == ("ctm_plugin.component.pipe", "_unpickle")
    assert settings == {
        "name": "second",
        "attribute": "topics",
        "segments": False,
        "top_n": 2,
        "_lang": "en",
        "error_handler": ignore_error,
    }
    restored = pickle.loads(pickle.dumps(component))
    assert (restored.name, restored.get_error_handler()) == ("second", ignore_error)


def test_pickle_from_version_0_2_loads(lda):
    nlp = spacy.blank("en")
    data = nlp.add_pipe("ctm_topics").set_model(lda).to_bytes()
    settings = {"attribute": "themes", "segments": True, "top_n": 1, "_lang": "en"}
    component = resolve_name("ctm_plugin.component.pipe:_unpickle")(settings, data)
    doc = component(nlp.make_doc(TEXT))
    assert doc._.themes == lda.transform([TEXT])[0].tolist()
    assert len(doc._.top_themes) == 1
    assert "".join(span.text_with_ws for span in doc.spans["themes"]) == TEXT


def test_doc_stores_stable_model_fingerprint(lda):
    nlp = spacy.blank("en")
    nlp.add_pipe("ctm_topics").set_model(lda)
    description = (
        f"({lda.topics.words}, TokenRule(lang='en', lemmas=False, own_tokens=False, "
        "text_columns=['text'], id_column='id'))"
    )
    digest = hashlib.sha256(lda.topics.word_topics.tobytes() + description.encode())
    assert nlp(TEXT).user_data["ctm_topics.topics"] == digest.hexdigest()[:24]
