"""Adding and removing documents, reads and users of a fitted recommender."""

import copy

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import get_theme, make_documents


def test_added_document_scores_like_its_duplicate(model, corpus):
    previous_scores = model.scores("u0")[0]
    model.add_documents([corpus.texts[152]], ids=["duplicate"])
    scores = model.scores("u0")[0]
    np.testing.assert_allclose(scores[:160], previous_scores, atol=1e-5)
    assert scores[160] == pytest.approx(scores[152], rel=0.05)


def test_added_reads_take_effect_and_are_saved(model, corpus, tmp_path):
    model.add_documents([corpus.texts[152], "garlic butter recipe"], ids=["duplicate", "soup"])
    model.add_reads([("cook", "soup"), ("cook", "d1"), ("u0", "duplicate")])
    assert set(model.recommend("cook").item.map(get_theme)) == {"cooking"}
    assert "duplicate" not in set(model.recommend("u0", 200).item)
    model.save(tmp_path)
    pd.testing.assert_frame_equal(ctm.load(tmp_path).recommend("cook"), model.recommend("cook"))


def test_duplicate_id_is_rejected_and_changes_nothing(model):
    with pytest.raises(ctm.InputError, match="already"):
        model.add_documents(["comet"], ids=["d0"])
    assert len(model.corpus) == len(model.item_vectors) == 160


def test_score_does_not_grow_with_document_length(model, corpus):
    text = corpus.texts[150]
    model.add_documents([text, " ".join([text] * 20)])
    short_score, long_score = model.scores("u2")[0, -2:]
    assert long_score == pytest.approx(short_score, rel=0.1)


@pytest.mark.parametrize("input_form", ["frame", "file", "corpus"])
def test_add_documents_accepts_tables(model, input_form, tmp_path):
    frame = make_documents(4, seed=1, prefix="new").assign(title=list("abcd"))
    frame.to_csv(tmp_path / "new.csv", index=False)
    ctm.Corpus.from_frame(frame).save(tmp_path / "corpus")
    sources = {"frame": frame, "file": str(tmp_path / "new.csv"), "corpus": tmp_path / "corpus"}
    model.add_documents(sources[input_form])
    assert model.recommend("u1", candidates=frame.id).title[0] == "b"
    with pytest.raises(ctm.InputError, match="its own ids"):
        model.add_documents(sources[input_form], ids=range(4))


def test_add_documents_rejects_a_single_string(model):
    with pytest.raises(ctm.InputError, match="Put one text in a list"):
        model.add_documents("comet " * 1000)


def test_updates_preserve_titles_metadata_and_numbering(ctr, corpus, lda, tmp_path):
    sizes = pd.Categorical(["small"] * 160, ["small", "large"], ordered=True)
    metadata = {"year": [1999] * 160, "size": sizes}
    numbered_corpus = ctm.Corpus.from_texts(corpus.texts, metadata=metadata)
    ctm.CTR(topics=lda).fit(numbered_corpus, ctr.history.likes).remove(159).save(tmp_path)
    model = ctm.load(tmp_path)
    assert model.corpus.metadata["size"].dtype == sizes.dtype

    model.add_documents(ctm.Corpus.from_texts(["comet"], metadata={"Title": ["Added"]}))
    assert model.corpus.ids[-1] == 160
    assert str(model.corpus.metadata.year[0]) == "1999"
    titles = model.recommend(0, candidates=[160, 156]).set_index("item").title
    assert titles[160] == "Added"
    assert titles[156].startswith("The ")


def test_removed_ids_and_text_are_absent_from_saved_files(model, reads, tmp_path):
    model.add_documents(["comet Xyzzy"], ids=["secret-item"])
    model.add_reads([("secret-user", "d150"), ("u0", "secret-item")])
    model.save(tmp_path)
    model.remove(items=["secret-item", "d6"], users="secret-user").save(tmp_path)

    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"secret" not in content
    assert b"Xyzzy" not in content
    loaded = ctm.load(tmp_path)
    assert set(loaded.recommend("u2").item.map(get_theme)) == {"law"}
    assert np.allclose(loaded.explain("u2", "d150").dropna().readership, 0, atol=1e-6)
    assert loaded.history.seen.nnz == (reads.item != "d6").sum()


def test_removal_refits_only_users_who_lose_a_read(model, reads):
    previous_vectors = model.user_vectors
    model.remove(items="d6")
    changed_rows = np.flatnonzero((model.user_vectors != previous_vectors).any(axis=1))
    assert set(model.users.get_ids(changed_rows)) == set(reads.user[reads.item == "d6"])


def test_removal_is_idempotent_and_reports_unknown_ids(ctr):
    model = copy.deepcopy(ctr).remove(items=["d3"])
    with pytest.warns(ctm.DataWarning, match="1 document ids are unknown or already removed: 'd3'"):
        model.remove(items=["d3", "d4"])
    assert len(model.corpus) == 158


def test_removal_of_nothing_or_of_every_like_is_rejected(ctr):
    model = copy.deepcopy(ctr)
    with pytest.raises(ctm.InputError, match="Pass items, users or reads"):
        model.remove()
    with pytest.raises(ctm.InputError, match="no likes"):
        model.remove(users=model.users.values)
    assert len(model.users) == 80


def test_edit_changes_text_and_keeps_reads_rows_and_other_columns(model, corpus, tmp_path):
    previous = copy.deepcopy(model)
    edits = pd.DataFrame({"id": ["d151", "d6"], "text": corpus.texts[154] + " Xyzzy", "year": 1999})
    model.update_documents(edits).save(tmp_path)
    model = ctm.load(tmp_path)
    assert model.corpus.ids == corpus.ids
    assert model.corpus.texts[6].endswith("Xyzzy")
    assert model.corpus.metadata.loc[151].tolist() == ["music", 1999]
    assert (model.history.seen != previous.history.seen).nnz == 0
    changed_rows = np.flatnonzero((model.item_vectors != previous.item_vectors).any(axis=1))
    assert changed_rows.tolist() == [6, 151]
    assert (model.explain("u2", "d6").readership != 0).any()
    assert model.scores("u2")[0, 151] == pytest.approx(model.scores("u2")[0, 154], rel=0.1)
    assert model.recommend_for(candidates=["d151", "d154"]).item.tolist() == ["d151"]


def test_metadata_edit_keeps_the_scores(model):
    previous_scores = model.scores("u2")
    model.update_documents(pd.DataFrame({"id": ["d150"], "Year": [1999], "venue": ["ACL"]}))
    assert model.recommend("u2", where={"year": 1999, "venue": "ACL"}).item.tolist() == ["d150"]
    assert list(model.corpus.metadata) == ["theme", "year", "venue"]
    np.testing.assert_array_equal(model.scores("u2"), previous_scores)


@pytest.mark.parametrize(("ids", "message"), [(None, "needs the id"), (["x"], "Unknown document")])
def test_edit_requires_known_ids(ctr, ids, message):
    with pytest.raises(ctm.InputError, match=message):
        copy.deepcopy(ctr).update_documents(["comet"], ids)


def get_component(model, item, label):
    return model.explain("u2", item).set_index("label").score[label]


@pytest.mark.parametrize(
    ("method", "item"), [("add_documents", "new"), ("update_documents", "d159")]
)
def test_links_and_embeddings_of_an_update_reach_the_score(timed_model, method, item):
    previous_score = get_component(timed_model, "d150", "links")
    links = [(item, liked) for liked in timed_model.library("u2").query("weight > 0").item]
    getattr(timed_model, method)(["comet orbit"], [item], links=links, embeddings=[[0, 0, 25, 0]])
    assert get_component(timed_model, item, "links") > previous_score > 0
    assert get_component(timed_model, item, "embeddings") > 0.1


def test_edit_keeps_links_and_updates_features(timed_model):
    previous_scores = [get_component(timed_model, "d150", name) for name in ("links", "embeddings")]
    assert get_component(timed_model, "d150", "shared theme") > 0
    timed_model.update_documents(pd.DataFrame({"id": ["d150"], "theme": ["space"]}))
    scores = [get_component(timed_model, "d150", name) for name in ("links", "embeddings")]
    assert scores == pytest.approx(previous_scores)
    assert get_component(timed_model, "d150", "shared theme") == 0


@pytest.mark.parametrize("side_input", [{"links": [("d0", "d1")]}, {"embeddings": [[1.0]]}])
@pytest.mark.parametrize(("method", "item"), [("add_documents", "new"), ("update_documents", "d0")])
def test_side_information_that_the_model_lacks_is_rejected(model, method, item, side_input):
    with pytest.raises(ctm.InputError, match="Omit"):
        getattr(model, method)(["comet"], [item], **side_input)


def test_removing_a_read_restores_the_recommendation(model, reads):
    previous_score = model.scores("u2")[0, 151]
    model.add_reads([("u2", "d151")])
    with pytest.warns(ctm.DataWarning, match="2 of 3 reads are unknown or already removed"):
        model.remove(reads=[("u2", "d151"), ("u2", "d155"), ("nobody", "d0")])
    assert set(model.library("u2").item) == set(reads.item[reads.user == "u2"])
    assert model.history.seen.nnz == len(reads)
    assert model.scores("u2")[0, 151] == pytest.approx(previous_score, abs=0.02)
    with pytest.raises(ctm.InputError, match="no likes"):
        model.remove(reads=reads)
