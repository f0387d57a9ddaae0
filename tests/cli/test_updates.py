"""The commands that change a saved model without retraining."""

from pathlib import Path

import numpy as np

import ctm_plugin as ctm


def test_add_and_remove_match_python(run_successfully, check_output):
    expected = ctm.load("model")
    Path("new_documents.csv").write_text("id,text\nnew,guitar and drum\n")
    Path("new_reads.csv").write_text("user,item\nfan,new\n")

    result = run_successfully("add model --documents new_documents.csv --reads new_reads.csv")
    assert "161 documents, 81 users and 961 reads" in result.err
    expected.add_documents(["guitar and drum"], ["new"]).add_reads([("fan", "new")])
    check_output("recommend model --user fan", expected.recommend("fan"))
    profile = check_output("profile model --user fan", expected.profile("fan"))
    assert profile.label[0] == "string quartet"

    result = run_successfully("remove model --item new --user fan")
    assert "160 documents, 80 users and 960 reads" in result.err
    expected.remove(["new"], ["fan"])
    check_output("recommend model --user u3", expected.recommend("u3"))


def test_update_matches_python(run_successfully):
    run_successfully("train lda docs.csv online --method gensim --num-topics 4")
    expected = ctm.load("online").update(["guitar and drum"], ["new"])
    Path("new.csv").write_text("id,text\nnew,guitar and drum\n")
    run_successfully("update online new.csv")
    model = ctm.load("online")
    assert model.corpus.ids[-1] == "new"
    np.testing.assert_array_equal(model.get_topics(), expected.get_topics())


def test_edits_with_side_information_match_python(run_successfully, check_output):
    rng = np.random.default_rng(0)
    np.save("all.npy", rng.random((160, 3)))
    np.save("one.npy", rng.random((1, 3)))
    run_successfully(
        "train ctr docs.csv new --topics model --reads reads.csv --links links.csv "
        "--embeddings all.npy"
    )
    expected = ctm.load("new")
    for command, item, method in [
        ("add", "x", expected.add_documents),
        ("update", "d150", expected.update_documents),
    ]:
        Path("one.csv").write_text(f"id,text\n{item},guitar and drum\n")
        Path("link.csv").write_text(f"source,target\n{item},d3\n")
        run_successfully(f"{command} new --documents one.csv --links link.csv --embeddings one.npy")
        method("one.csv", links="link.csv", embeddings="one.npy")
        check_output("recommend new --item d3 -n 200", expected.recommend_for(["d3"], n=200))
    assert ctm.load("new").corpus.texts[150] == "guitar and drum"


def test_edit_without_a_text_column_keeps_the_text(run_successfully, ctr):
    Path("edits.csv").write_text("key,year\nd1,1999\n")
    run_successfully("update model --documents edits.csv --id key")
    corpus = ctm.load("model").corpus
    assert corpus.metadata.year[:3].tolist() == [2000, 1999, 2000]
    assert corpus.texts[1] == ctr.corpus.texts[1]


def test_one_read_is_removed(run_successfully, ctr):
    removed_item, *kept_items = ctr.library("u1").item
    Path("removed.csv").write_text(f"who,item\nu1,{removed_item}\n")
    assert "959 reads" in run_successfully("remove model --reads removed.csv --user-column who").err
    assert ctm.load("model").library("u1").item.tolist() == kept_items
