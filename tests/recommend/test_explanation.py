import zipfile
from pathlib import Path

import numpy as np
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import get_theme


@pytest.mark.parametrize("item_row", [2, 150, 3])
def test_components_sum_to_the_score(model, reads, item_row):
    item = f"d{item_row}"
    table = model.explain("u2", item, n=2)
    assert table.score.sum() == pytest.approx(model.scores("u2")[0, item_row], abs=1e-5)
    np.testing.assert_allclose(table.text + table.readership, table.score, atol=1e-6)
    cited_items = set(model.influences("u2", item).item) | set(table.reads.sum())
    assert cited_items <= set(reads.item[reads.user == "u2"])


def test_unread_document_is_explained_by_text_alone(model):
    table = model.explain("u2", "d150", n=2)
    assert table.label[0] == "Supreme Court"
    assert np.allclose(table.readership[table.label != "popularity"], 0, atol=1e-6)


@pytest.mark.parametrize("model_fixture", ["ctr", "paper_ctr"])
@pytest.mark.parametrize("item", ["d2", "d150", "d3"])
def test_influences_sum_to_the_ctr_score_without_popularity(request, model_fixture, item):
    model = request.getfixturevalue(model_fixture)
    table = model.explain("u2", item)
    expected_sum = table.score[table.label != "popularity"].sum()
    assert model.influences("u2", item, n=99).score.sum() == pytest.approx(expected_sum, abs=1e-3)


@pytest.mark.parametrize(
    "query", [{"items": ["d2", "d6"]}, {"text": "jury"}, {"items": "d2", "text": "piano"}, {}]
)
def test_components_sum_to_an_anonymous_users_score(model, query):
    table = model.recommend_for(**query, n=3)
    sums = [model.explain_for(item, **query).score.sum() for item in table.item]
    np.testing.assert_allclose(sums, table.score, atol=1e-5)


def test_reasons_name_the_like_and_topic_of_each_document(model):
    table = model.reasons(["d6", "d7"], items=["d2", "d3"], n=1)
    assert table.reads.tolist() == [["d2"], ["d3"]]
    assert table.labels.tolist() == [["Supreme Court"], ["string quartet"]]


def test_reasons_accept_a_recommendation_table(model):
    recommendations = model.recommend("u1")
    assert model.reasons(recommendations, user="u1").item.tolist() == recommendations.item.tolist()


@pytest.mark.parametrize(
    ("query", "message"),
    [({}, "Pass user, items or text"), ({"user": "u1", "text": "jury"}, "Pass either user")],
)
def test_reasons_require_exactly_one_kind_of_user(ctr, query, message):
    with pytest.raises(ctm.InputError, match=message):
        ctr.reasons(["d1"], **query)


def check_sums_of_random_queries(model, now=None):
    random = np.random.default_rng(0)
    for user in ["u2", *random.choice(model.users.values, 3)]:
        visit = random.choice(model.corpus.ids, 2).tolist()
        for items in (None, visit):
            table = model.recommend(user, 200, items=items, now=now).iloc[::50]
            sums = [
                model.explain(user, item, items=items, now=now).score.sum() for item in table.item
            ]
            np.testing.assert_allclose(sums, table.score, rtol=1e-4, atol=1e-5)
            query = {"items": items, "text": "a jury and a piano", "now": now}
            table = model.recommend_for(**query, n=200).iloc[::50]
            sums = [model.explain_for(item, **query).score.sum() for item in table.item]
            np.testing.assert_allclose(sums, table.score, rtol=1e-4, atol=1e-5)


def test_components_sum_to_the_score_of_random_queries(model):
    check_sums_of_random_queries(model)


@pytest.mark.parametrize("now", [None, "2021-02-01", "2035-01-01"])
def test_components_sum_to_the_score_with_every_term(timed_model, now):
    # These reads move the vectors of documents that other users like.
    timed_model.add_reads([("u1", f"d{row}") for row in range(2, 100, 4)])
    labels = set(timed_model.explain("u2", "d150").label)
    assert {"links", "embeddings", "shared theme", "momentum and freshness"} <= labels
    check_sums_of_random_queries(timed_model, now)


@pytest.mark.parametrize("kind", ["ctr", "ctpf"])
def test_components_sum_to_the_score_of_a_migrated_model(kind, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "saved" / "v1" / f"{kind}.zip") as archive:
        archive.extractall(tmp_path)
    check_sums_of_random_queries(ctm.load(tmp_path))


def test_disliked_document_is_never_a_reason(timed_model):
    items = timed_model.corpus.ids
    cited_items = set(timed_model.reasons(items, user="u2", n=20).reads.sum())
    cited_items |= set(timed_model.influences("u2", "d151", 99).item)
    for item in items[148:152]:
        cited_items |= set(timed_model.explain("u2", item).reads.sum())
    assert set(map(get_theme, cited_items)) == {"law"}
    assert timed_model.profile("u2").share[0] > 0.95
