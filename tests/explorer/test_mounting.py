"""The app under a path prefix, and behind a proxy."""

import html
import re
from urllib.parse import urljoin, urlsplit

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from ctm_plugin.explorer import create_app

TOKEN = "sixteen-characters"
PREFIX = "/tools/ctm"


@pytest.fixture(params=["mount", "root_path", "stripping proxy"])
def prefixed_client(request, model_directory):
    app = create_app(model_directory, token=TOKEN)

    async def strip_prefix(scope, receive, send):
        path = scope["path"].removeprefix(PREFIX)
        await app({**scope, "path": path, "root_path": PREFIX}, receive, send)

    if request.param == "root_path":
        return TestClient(app, "http://localhost", root_path=PREFIX)
    outer = Starlette(routes=[Mount(PREFIX, app)]) if request.param == "mount" else strip_prefix
    return TestClient(outer, "http://localhost")


def authenticate_client(client):
    return client.post(f"{PREFIX}/sign-in", data={"token": TOKEN})


def find_urls(response):
    urls = re.findall(r'\b(?:href|src|action|formaction)="([^"]*)"', response.text)
    return [urljoin(str(response.url), html.unescape(url)) for url in urls if url != "data:,"]


def test_sign_in_under_prefix(prefixed_client):
    form = prefixed_client.get(f"{PREFIX}/")
    assert form.status_code == 401
    assert f"http://localhost{PREFIX}/sign-in" in find_urls(form)
    stylesheet = prefixed_client.get(f"{PREFIX}/static/style.css")
    assert (stylesheet.status_code, "max-age" in stylesheet.headers["cache-control"]) == (200, True)
    assert "Bearer" in prefixed_client.get(f"{PREFIX}/api/topics").json()["detail"]
    response = authenticate_client(prefixed_client)
    assert (response.status_code, response.url.path) == (200, f"{PREFIX}/")
    assert [cookie.path for cookie in prefixed_client.cookies.jar] == [PREFIX]


def test_every_url_stays_under_prefix(prefixed_client):
    authenticate_client(prefixed_client)
    pending = [f"http://localhost{PREFIX}/{path}" for path in ("", "try?item=d1")]
    status_codes = {}
    while pending:
        url = pending.pop()
        path = urlsplit(url).path
        assert path.startswith(f"{PREFIX}/")
        if path not in status_codes:
            response = prefixed_client.get(url)
            status_codes[path] = response.status_code
            if "html" in response.headers["content-type"]:
                pending += find_urls(response)
    assert 404 not in status_codes.values()
    for path in ("document", "static/plotly.js", "static/api.js", "api/topics", "openapi.json"):
        assert status_codes[f"{PREFIX}/{path}"] == 200


def test_redirects_and_errors_under_prefix(prefixed_client):
    authenticate_client(prefixed_client)
    for path, data in [("topics/0", {"name": "Mine"}), ("try", {"text": "comet"})]:
        response = prefixed_client.post(f"{PREFIX}/{path}", data=data)
        assert (response.status_code, response.url.path) == (200, f"{PREFIX}/{path}")
    redirect = prefixed_client.get(f"{PREFIX}/readers/?page=1", follow_redirects=False)
    assert redirect.headers["location"] == f"{PREFIX}/readers?page=1"
    error = prefixed_client.get(f"{PREFIX}/api/recommend?user=nobody")
    assert (error.status_code, list(error.json())) == (404, ["detail"])
    assert f'href="{PREFIX}/"' in prefixed_client.get(f"{PREFIX}/topics/99").text
    assert prefixed_client.get(f"{PREFIX}/openapi.json").json()["servers"] == [{"url": PREFIX}]


def test_nested_explorers_keep_separate_sessions(model_directory):
    inner = Mount(PREFIX, create_app(model_directory, token=TOKEN))
    outer = Mount("", create_app(model_directory, token=TOKEN[::-1]))
    client = TestClient(Starlette(routes=[inner, outer]), "http://localhost")
    assert client.post("/sign-in", data={"token": TOKEN[::-1]}).status_code == 200
    assert client.get(f"{PREFIX}/").status_code == 401
    assert authenticate_client(client).status_code == 200


@pytest.mark.parametrize(
    ("host", "origin", "fetch_site", "status_code"),
    [
        ("site.invalid", "https://site.invalid:8443", "same-origin", 303),
        ("site.invalid", "http://site.invalid:8080", None, 303),
        ("[::1]", "http://[::1]:8080", "same-origin", 303),
        ("site.invalid", "https://site.invalid:9", "same-site", 403),
        ("site.invalid:8443", "https://site.invalid:9", None, 403),
        ("site.invalid", "https://other.invalid:8443", None, 403),
        ("site.invalid", "https://site.invalid.other.invalid", None, 403),
        ("site.invalid", "null", None, 403),
    ],
)
def test_proxy_may_drop_the_port(create_client, host, origin, fetch_site, status_code):
    headers = {"host": host, "origin": origin}
    if fetch_site:
        headers["sec-fetch-site"] = fetch_site
    client = create_client(token=TOKEN, hosts=["site.invalid"])
    response = client.post(
        "/sign-in", data={"token": TOKEN}, headers=headers, follow_redirects=False
    )
    assert response.status_code == status_code
