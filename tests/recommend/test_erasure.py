"""Removing documents erases the words, phrases and categories that only they contain."""

import numpy as np
import pandas as pd
import pytest
import spacy

import ctm_plugin as ctm
from ctm_plugin.topics.erasure import find_absent_phrases
from tests.synthetic_data import get_theme, make_documents

PRIVATE_IDS = [f"p{index}" for index in range(12)]


@pytest.fixture(scope="module")
def private_corpus():
    text = "The record of Zelda Quixote, mrn77314, is with the ward of Zelda Quixote. " * 4
    private_documents = pd.DataFrame({"id": PRIVATE_IDS, "text": text, "theme": "Quixote file"})
    frame = pd.concat([make_documents(), private_documents], ignore_index=True)
    return ctm.Corpus.from_frame(frame.astype({"theme": "category"}))


@pytest.mark.parametrize(
    ("model_class", "parameters"), [(ctm.CTR, {}), (ctm.CTR, {"use_words": False}), (ctm.CTPF, {})]
)
def test_removal_erases_words_labels_and_categories(
    model_class, parameters, private_corpus, reads, tmp_path
):
    model = model_class(8, **parameters).fit(private_corpus, reads)
    model.save(tmp_path / "model")
    assert "Zelda Quixote" in str(model.topics.phrases)
    assert "mrn77314" in model.topics.words
    expected_items = model.recommend("u1").item.tolist()

    ctm.load(tmp_path / "model").remove(items=PRIVATE_IDS).save(tmp_path / "model")
    loaded = ctm.load(tmp_path / "model")
    loaded.topics.save(tmp_path / "export")
    nlp = spacy.blank("en")
    nlp.add_pipe("ctm_topics").set_model(loaded)
    nlp.to_disk(tmp_path / "pipeline")

    content = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).lower()
    assert [word for word in (b"zelda", b"quixote", b"mrn77314") if word in content] == []
    assert "Supreme Court" in str(loaded.topics.phrases)
    assert loaded.recommend("u1").item.tolist() == expected_items
    assert set(loaded.recommend_for(text="judge jury", n=3).item.map(get_theme)) == {"law"}
    np.testing.assert_allclose(loaded.get_topics().sum(axis=1), 1, atol=1e-5)
    assert "zelda" in private_corpus.words


def test_phrase_of_common_words_is_erased_with_its_last_occurrence():
    texts = ["The Supreme-court sat.", "Joann Leeds, Ann and Lee."]
    assert find_absent_phrases(["Supreme Court", "Ann Lee"], texts, "en") == {"Ann Lee"}


def test_german_phrase_matches_its_inflections():
    texts = ["Wir danken den roten Adlern."]
    assert find_absent_phrases(["roter Adler", "roter Falke"], texts, "de") == {"roter Falke"}


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_edit_erases_what_only_the_old_text_held(model_class, private_corpus, reads, tmp_path):
    model = model_class(8).fit(private_corpus, reads)
    edits = pd.DataFrame({"id": PRIVATE_IDS, "text": "The jury and the judge.", "theme": "law"})
    model.update_documents(edits).save(tmp_path)
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir()).lower()
    assert [word for word in (b"zelda", b"quixote", b"mrn77314") if word in content] == []
