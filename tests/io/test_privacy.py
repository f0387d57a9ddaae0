import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ctm_plugin as ctm
from ctm_plugin.data.events import as_events
from ctm_plugin.data.grouping import Grouping
from ctm_plugin.data.interactions import as_interactions
from ctm_plugin.explorer import create_app
from ctm_plugin.utils.id_index import IdIndex
from tests import synthetic_data

DOCUMENT_IDS = IdIndex(["d1", "d2"], "document")


def get_error_message(function, *arguments):
    with pytest.raises(ctm.InputError) as error:
        function(*arguments)
    return str(error.value)


@pytest.mark.parametrize("noun", ["user", "person", "author"])
def test_unknown_person_error_names_only_the_requested_id(noun):
    ids = IdIndex(["secret1", "secret2"], noun)
    message = get_error_message(ids.get_rows, ["secret1", "absent"])
    assert f"Unknown {noun} 'absent'" in message
    assert "secret" not in message + repr(ids)
    assert "secret" not in get_error_message(ids.get_rows, ["secret1", ["secret2"]])


def test_unknown_document_error_lists_examples():
    assert "'d1', 'd2'" in get_error_message(DOCUMENT_IDS.get_row, "absent")


def test_http_error_names_no_other_user(corpus, lda, tmp_path):
    reads = synthetic_data.make_reads()
    reads["user"] = "secret" + reads["user"].astype(str)
    ctm.CTR(topics=lda).fit(corpus, reads).save(tmp_path / "model")
    client = TestClient(create_app(tmp_path / "model"), base_url="http://localhost")
    response = client.get("/api/recommend", params={"user": "absent"})
    assert "Unknown user 'absent'" in response.text
    assert "secret" not in response.text


@pytest.mark.parametrize(
    "rows",
    [
        [("secret1", "d1"), ("secret2",)],
        [("secret1", ["d1"])],
        [(["secret1"], "d1")],
        {"secret1": ["d1"]},
        [{"user": "secret1", "item": "d1"}],
        pd.DataFrame({"secret1": [1], "secret2": [0]}),
    ],
)
def test_malformed_log_error_names_no_user(rows):
    assert "secret" not in get_error_message(as_interactions, rows, DOCUMENT_IDS)
    assert "secret" not in get_error_message(as_events, rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "secret1,d1\nsecret2,d2\n"),
        ("log.json", '{"secret1": ["d1"], "secret2": ["d2"]}'),
        ("log.json", '[["secret1", "d1"]]'),
    ],
)
def test_log_without_header_error_names_no_user(name, content, tmp_path):
    path = tmp_path / name
    path.write_text(content)
    assert "secret" not in get_error_message(as_interactions, path, DOCUMENT_IDS)
    assert "secret" not in get_error_message(as_events, path)


def test_conventional_log_columns_are_listed():
    reads = pd.DataFrame({"userId": [1], "title": [2]})
    assert "'userId', 'title'" in get_error_message(as_interactions, reads, DOCUMENT_IDS)


def test_near_matches_are_suggested_except_for_personal_identifiers():
    metadata = pd.DataFrame({"user_id": ["secret1"], "party": ["Green"]})
    assert "secret" not in get_error_message(Grouping(only={"user_id": "x"}).check_only, metadata)
    assert "'Green'" in get_error_message(Grouping(only={"party": "Gren"}).check_only, metadata)
