import pytest

import ctm_plugin as ctm
from ctm_plugin.explorer import create_app, serve
from ctm_plugin.explorer.security import MAX_BODY_BYTES

TOKEN = "sixteen-characters"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def test_only_loopback_hosts_are_allowed_by_default(client):
    for host in ["localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"]:
        assert client.get("/readers", headers={"host": host}).status_code == 200
    for host in [
        "other.invalid",
        "localhost.other.invalid",
        "localhost@other.invalid",
        "localhost/x",
        "192.0.2.1",
        "",
    ]:
        response = client.get("/readers", headers={"host": host})
        assert (response.status_code, "u1" in response.text) == (400, False)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.invalid"},
        {"origin": "null"},
        {"origin": "http://localhost:9"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_cross_origin_post_is_rejected(client, model_directory, headers):
    assert client.post("/topics/0", data={"name": "Forged"}, headers=headers).status_code == 403
    assert "Forged" not in ctm.load(model_directory).topics.labels


def test_non_loopback_host_requires_token(model_directory, monkeypatch):
    monkeypatch.delattr("socket.create_server")
    with pytest.raises(ctm.InputError, match="token is needed"):
        serve(model_directory, host="0.0.0.0")
    with pytest.raises(ctm.InputError, match="token is needed"):
        create_app(model_directory, hosts=["site.invalid"])
    with pytest.raises(ctm.InputError, match="16 or more"):
        create_app(model_directory, token="")


def test_token_is_required_for_pages_and_api(create_client):
    client = create_client(token=TOKEN, hosts=["site.invalid"])
    for path in ["/", "/reader?id=u1", "/api/recommend?user=u1", "/docs", "/openapi.json"]:
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"authorization": f"Bearer {TOKEN}x"}).status_code == 401
        assert client.get(path, headers=BEARER | {"host": "site.invalid"}).status_code == 200
    assert client.get("/", headers=BEARER | {"host": "other.invalid"}).status_code == 400
    assert client.post("/sign-in", data={"token": "wröng"}).status_code == 401
    assert client.post("/sign-in", data={"token": TOKEN}).status_code == 200
    assert client.get("/reader?id=u1").status_code == 200
    assert TOKEN not in str(dict(client.cookies))


def test_oversized_requests_are_rejected(client):
    assert client.post("/api/annotate", json={"text": "a" * MAX_BODY_BYTES}).status_code == 413
    for path in ("/api/annotate", "/try"):
        assert client.post(path, content=iter([b"a" * MAX_BODY_BYTES, b"a"])).status_code == 413
    assert client.get("/documents", params={"q": "a" * 20_000}).status_code == 414
