"""Filters, diversity, near-duplicates, visits and the time of a query."""

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import get_theme, make_documents, make_reads


@pytest.fixture(scope="module")
def catalog_model(lda):
    documents = make_documents().assign(
        tags=["a; b", "b", "c", None] * 40,
        authors=[["x", "y"], ["y"], [], ["z"]] * 40,
        date=pd.date_range("2020-01-01 12:00", periods=160),
    )
    return ctm.CTR(topics=lda).fit(ctm.Corpus.from_frame(documents), make_reads())


@pytest.mark.parametrize(
    ("where", "expected_rows"),
    [
        ({"theme": "law"}, range(2, 160, 4)),
        ({"Theme": ["law", "space"], "year": 2000}, range(0, 16, 2)),
        ({"year": {"min": 2001, "max": "2002"}}, range(16, 48)),
        ({"tags": "a"}, range(0, 160, 4)),
        ({"authors": ["x", "z"], "year": {"max": 2000}}, [0, 3, 4, 7, 8, 11, 12, 15]),
        ({"date": {"min": "2020-01-03", "max": "2020-01-05"}}, [2, 3, 4]),
        ({"date": "2020-01-03"}, [2]),
        ({"theme": []}, []),
    ],
)
def test_where_selects_documents(catalog_model, where, expected_rows):
    items = catalog_model.recommend_for(n=160, where=where).item
    assert set(items) == {f"d{row}" for row in expected_rows}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"venue": "ACL"}}, "venue"),
        ({"where": "year > 3"}, "where must be a dict"),
        ({"where": {"year": {"from": 3}}}, "keys 'min', 'max'"),
        ({"where": {"date": {"min": 2020}}}, "must be a date"),
        ({"where": {"theme": {"min": 3}}}, "needs numbers or dates"),
        ({"diversity": 2}, "diversity must be a number from 0 to 1"),
        ({"now": "2020-01-01"}, "needs a model that uses the times"),
    ],
)
def test_invalid_option_is_rejected(catalog_model, options, message):
    with pytest.raises(ctm.InputError, match=message):
        catalog_model.recommend("u1", **options)


def test_value_of_no_document_gives_an_empty_list_and_a_warning(catalog_model):
    with pytest.warns(ctm.DataWarning, match="matches no document"):
        assert catalog_model.recommend("u1", where={"theme": "Law"}).empty


@pytest.mark.parametrize(("parameter", "expected"), [("candidates", True), ("exclude", False)])
def test_unknown_ids_are_skipped_and_counted(ctr, parameter, expected):
    with pytest.warns(ctm.DataWarning, match=f"2 of 3 ids in {parameter} are unknown"):
        items = set(ctr.recommend("u2", 160, **{parameter: ["old", "d150", "older"]}).item)
    assert ("d150" in items) == expected
    assert ("d159" in items) != expected


def test_diversity_adds_themes_and_keeps_the_best_document(model):
    plain = model.recommend("u2", 4)
    diverse = model.recommend("u2", 4, diversity=0.9)
    assert plain.item.map(get_theme).nunique() == 1
    assert diverse.item.map(get_theme).nunique() == 4
    assert diverse.item[0] == plain.item[0]
    assert model.recommend("u2", 500, diversity=0.9).item.nunique() == 148


def test_single_and_batch_lists_agree(model, corpus):
    model.add_documents([corpus.texts[150], corpus.texts[2]] * 2, ids=list("abcd"))
    options = {"diversity": 0.4, "exclude": "d154"}
    for where in (None, {"year": {"min": 2003}}):
        table = model.recommend_all(30, where=where, **options)
        for user in ("u2", "u6", "u79"):
            expected = model.recommend(user, 30, where=where, **options)
            actual = table[table.user == user]
            # Rounding depends on the batch size, and may swap documents with equal scores.
            np.testing.assert_allclose(actual.score, expected.score, rtol=1e-5)
            assert set(actual.item) & set("abcd") == set(expected.item) & set("abcd")


def test_copies_of_a_read_document_are_dropped(model, corpus, tmp_path):
    item = model.library("u2").item[0]
    copies = [f"copy{index}" for index in range(5)]
    model.add_documents([corpus.texts[int(item[1:])]] * 5, ids=copies).save(tmp_path)
    model = ctm.load(tmp_path)
    assert set(copies) <= set(model.recommend("u2", 200, keep_duplicates=True).item)
    assert not set(copies) & set(model.recommend("u2", 200).item)
    assert not set(copies) & set(model.recommend_for(item, n=200).item)
    assert model.recommend_for(text="jury", n=200).item.isin([item, *copies]).sum() == 1
    assert model.recommend_for(text="jury", candidates=copies[3:]).item.tolist() == ["copy3"]


def test_visit_steers_the_list_without_changing_the_model(model):
    previous_scores = model.scores("u2")
    visit = [f"d{row}" for row in range(1, 60, 4)]
    items = model.recommend("u2", 45, items=visit).item
    assert set(items.map(get_theme)) == {"law", "cooking"}
    assert not set(items) & {*visit, *model.library("u2").item}
    assert set(model.reasons(["d153"], user="u2", items=visit).reads[0]) & set(visit)
    np.testing.assert_array_equal(model.scores("u2"), previous_scores)


def test_text_weighs_as_much_as_many_items_and_is_named(model):
    query = {"items": [f"d{row}" for row in range(2, 40, 4)], "text": "a guitar and piano concert"}
    scores = model.recommend_for(**query, n=160).set_index("item").score.groupby(get_theme).max()
    assert 0.5 < scores["music"] / scores["law"] < 2
    reasons = model.reasons(["d150", "d151"], **query)
    assert reasons.from_text.tolist() == [False, True]
    assert reasons.reads.map(bool).tolist() == [True, False]
    assert model.explain_for("d151", **query).from_text[0]


def test_readership_lists_of_a_topic_are_disjoint(model):
    assert not model.readership(n=160).duplicated(["topic", "item"]).any()


@pytest.mark.parametrize("suffix", [".npz", ".parquet"])
def test_exported_vectors_recover_the_reported_share(model, reads, tmp_path, suffix):
    path = tmp_path / f"vectors{suffix}"
    recall = model.export_vectors(path)
    if suffix == ".npz":
        with np.load(path) as arrays:
            users = pd.DataFrame(arrays["user_vectors"], arrays["user_ids"])
            items = pd.DataFrame(arrays["item_vectors"], arrays["item_ids"])
    else:
        groups = dict(list(pd.read_parquet(path).groupby("kind")))
        users, items = (
            pd.DataFrame(np.stack(groups[kind].vector), groups[kind].id)
            for kind in ("user", "item")
        )
    shares = [
        model.recommend(user).item.isin((items.drop(read) @ users.loc[user]).nlargest(10).index)
        for user, read in reads.groupby("user").item
    ]
    assert recall == pytest.approx(np.mean(shares), abs=0.01)  # Rounding decides ties.
    assert recall > 0.5


def test_export_rejects_another_format(ctr, tmp_path):
    with pytest.raises(ctm.InputError, match=r"\.parquet or \.npz"):
        ctr.export_vectors(tmp_path / "vectors.csv")
    assert not list(tmp_path.iterdir())


def test_new_document_loses_its_freshness_over_time(timed_model):
    timed_model.add_documents(["The jury heard the witness at the trial."], ids=["new"])
    scores = [
        timed_model.scores("u2", now=now)[0, -1] for now in (None, "2021-04-20", "2030-01-01")
    ]
    assert scores[0] > scores[1] > scores[2] > 0
    np.testing.assert_allclose(timed_model.scores("u2", now="2021-04-09")[0, -1], scores[0])


@pytest.mark.parametrize("now", [None, "2040-01-01"])
def test_user_without_likes_gets_unread_trending_documents(timed_model, now):
    trending = [(f"v{user}", item) for user in range(4) for item in ("d158", "d159")]
    added = pd.DataFrame([*trending, ("critic", "d158")], columns=["user", "item"])
    timed_model.add_reads(added.assign(time="2021-06-01", weight=[1] * 8 + [-1]))
    table = timed_model.recommend("critic", 1, now=now)
    assert table[["item", "popular"]].to_numpy().tolist() == [["d159", True]]
    assert timed_model.explain("critic", "d159", now=now).score.sum() == pytest.approx(
        table.score[0]
    )
    assert "critic" not in set(timed_model.likely_readers("d150", 999, now=now).user)
    assert set(timed_model.recommend("u2", 5, now=now).item.map(get_theme)) == {"law"}


@pytest.mark.parametrize("now", [2021, "2019-01-01", ""])
def test_now_before_the_first_like_is_rejected(timed_model, now):
    with pytest.raises(ctm.InputError, match="now must be a time from the first like on"):
        timed_model.recommend("u2", now=now)


def test_library_has_times_and_weights_only_if_the_log_does(timed_model, ctr):
    row = timed_model.library("u2").set_index("item").loc["d3"]
    assert (row.time, row.weight) == (pd.Timestamp("2021-04-10"), -1)
    assert list(ctr.library("u2")) == ["item", "rating", "title"]
