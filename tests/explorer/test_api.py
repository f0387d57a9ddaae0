import json

import numpy as np
import pytest
from pydantic import TypeAdapter

import ctm_plugin as ctm
from ctm_plugin.data.metadata import to_records
from ctm_plugin.explorer import schemas
from tests import synthetic_data

REQUESTS = [
    ("recommend", {"user": "u1", "n": 3}, lambda model: model.recommend("u1", 3)),
    (
        "recommend",
        {"user": "u1", "exclude": ["d1"], "candidates": ["d1", "d141"]},
        lambda model: model.recommend("u1", candidates=["d141"]),
    ),
    (
        "recommend",
        {"items": ["d2", "d6"], "text": "jury"},
        lambda model: model.recommend_for(["d2", "d6"], "jury"),
    ),
    (
        "recommend",
        {"user": "u1", "where": '{"year": {"min": 2005}}', "diversity": 0.9},
        lambda model: model.recommend("u1", where={"year": {"min": 2005}}, diversity=0.9),
    ),
    ("recommend", {}, lambda model: model.recommend_for()),
    ("similar", {"id": "d3"}, lambda model: model.similar("d3")),
    ("similar", {"text": "piano", "n": 2}, lambda model: model.similar(text="piano", n=2)),
    ("explain", {"user": "u1", "item": "d141"}, lambda model: model.explain("u1", "d141")),
    ("explain", {"items": ["d1"], "item": "d141"}, lambda model: model.explain_for("d141", ["d1"])),
]
ROW_MODELS = {
    "recommend": schemas.RecommendationRow,
    "similar": schemas.SimilarityRow,
    "explain": schemas.ExplanationRow,
}


@pytest.mark.parametrize(("endpoint", "fields", "query_model"), REQUESTS)
def test_responses_equal_library_results(client, model_directory, endpoint, fields, query_model):
    expected = to_records(query_model(ctm.load(model_directory)))
    assert client.get(f"/api/{endpoint}", params=fields).json() == expected
    assert client.post(f"/api/{endpoint}", json=fields).json() == expected
    TypeAdapter(list[ROW_MODELS[endpoint]]).validate_python(expected)


def test_annotate_returns_proportions_and_warnings(client, model_directory):
    response = client.post("/api/annotate", json={"text": ["garlic and dough", "zzz"]})
    np.testing.assert_array_equal(
        response.json()[0]["topics"], ctm.load(model_directory).transform(["garlic and dough"])[0]
    )
    assert [row["id"] for row in response.json()] == [0, 1]
    assert "1 of 2" in json.loads(response.headers["ctm-warnings"])[0]
    assert client.post("/api/annotate", json={"text": "garlic"}).json()[0]["label"] == "olive oil"


def test_recommend_includes_reasons(client):
    (row,) = client.get("/api/recommend?user=u2&n=1&reasons=true").json()
    assert row["labels"] == ["Supreme Court"]
    assert set(map(synthetic_data.get_theme, row["reads"])) == {"law"}


@pytest.mark.parametrize(
    ("path", "status_code", "message"),
    [
        ("recommend?user=nobody", 404, "Unknown user"),
        ("recommend?user=u1&text=law", 400, "either"),
        ("recommend?n=100000", 422, "query.n"),
        ("recommend?usr=u1", 422, "query.usr"),
        ("similar", 400, "id, text or both"),
        ("explain?user=u1", 422, "query.item"),
        ("nothing", 404, "Not Found"),
    ],
)
def test_invalid_request_has_status_and_message(client, path, status_code, message):
    response = client.get(f"/api/{path}")
    assert response.status_code == status_code
    assert message in response.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff", b'{"user": NaN}', b'{"user": "\\ud800"}', b'{"user": [1]}', b"[" * 100_000],
    ids=range(6),
)
def test_malformed_body_is_client_error(client, body):
    response = client.post(
        "/api/recommend", content=body, headers={"content-type": "application/json"}
    )
    assert 400 <= response.status_code < 500
    assert response.json()["detail"]


def test_where_is_an_object_in_a_body(client):
    rows = client.post("/api/recommend", json={"user": "u1", "where": {"theme": "law"}}).json()
    assert {synthetic_data.get_theme(row["item"]) for row in rows} == {"law"}
    assert 400 <= client.get("/api/recommend?where=law").status_code < 500


@pytest.mark.parametrize(
    "query", ["recommend?user=u1", "explain?user=u1&item=d1", "explain?item=d1"]
)
def test_now_requires_a_model_with_times(client, query):
    assert "now='5' needs a model" in client.get(f"/api/{query}&now=5").json()["detail"]
