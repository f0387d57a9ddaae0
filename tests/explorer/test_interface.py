"""The URLs and OpenAPI names that clients depend on, which no refactoring may change."""

from fastapi.openapi.utils import get_openapi

from ctm_plugin.explorer import pages, playground

USER_FIELDS = ["items", "text", "user"]
# By path: the query parameters, and the names of the request and response schemas.
ENDPOINTS = {
    "/api/recommend": (
        [*USER_FIELDS, "n", "candidates", "exclude", "reasons", "where", "diversity", "now"],
        "Recommend",
        "Recommendation",
    ),
    "/api/similar": (["id", "text", "n"], "Similar", "Neighbour"),
    "/api/annotate": (["text"], "Annotate", "Annotation"),
    "/api/explain": ([*USER_FIELDS, "item", "n", "now"], "Explain", "Part"),
}


def iter_operations(spec):
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            yield method, path, operation


def get_parameter_names(operation):
    return [parameter["name"] for parameter in operation.get("parameters", [])]


def get_json_schema(body):
    return body["content"]["application/json"]["schema"]


def test_api_routes_and_operation_ids(client):
    operations = iter_operations(client.get("/openapi.json").json())
    assert {(method, path, operation["operationId"]) for method, path, operation in operations} == {
        ("get", "/api/recommend", "get_recommend"),
        ("post", "/api/recommend", "post_recommend"),
        ("get", "/api/similar", "get_similar"),
        ("post", "/api/similar", "post_similar"),
        ("get", "/api/annotate", "get_annotate"),
        ("post", "/api/annotate", "post_annotate"),
        ("get", "/api/explain", "get_explain"),
        ("post", "/api/explain", "post_explain"),
        ("get", "/api/topics", "get_topics"),
    }


def test_api_parameters_and_schema_names(client):
    spec = client.get("/openapi.json").json()
    schemas = spec["components"]["schemas"]
    expected_names = {"Topic", "Problem"}
    for path, (parameters, request_name, row_name) in ENDPOINTS.items():
        get_operation = spec["paths"][path]["get"]
        request_schema = get_json_schema(spec["paths"][path]["post"]["requestBody"])
        row_schema = get_json_schema(get_operation["responses"]["200"])["items"]
        assert get_parameter_names(get_operation) == parameters
        assert list(schemas[request_name]["properties"]) == parameters
        assert request_schema["$ref"] == f"#/components/schemas/{request_name}"
        assert row_schema["$ref"] == f"#/components/schemas/{row_name}"
        expected_names |= {request_name, row_name}
    assert set(schemas) == expected_names


def test_page_routes_and_parameters(monkeypatch):
    routes = [*pages.router.routes, *playground.router.routes]
    for route in routes:
        monkeypatch.setattr(route, "include_in_schema", True)
    operations = iter_operations(get_openapi(title="pages", version="1", routes=routes))
    assert {
        (method, path): get_parameter_names(operation) for method, path, operation in operations
    } == {
        ("get", "/"): [],
        ("get", "/topics/{topic}"): ["topic"],
        ("post", "/topics/{topic}"): ["topic"],
        ("get", "/documents"): ["q"],
        ("get", "/document"): ["id"],
        ("get", "/readers"): [],
        ("get", "/reader"): ["id"],
        ("get", "/try"): ["item", "text", "q", "skip"],
        ("post", "/try"): [],
    }


def test_pagination_parameters(client):
    for url, parameter in [
        ("/?", "page"),
        ("/topics/0?", "documents"),
        ("/documents?", "page"),
        ("/document?id=d1&", "text"),
        ("/readers?", "page"),
        ("/reader?id=u1&", "recommended"),
        ("/reader?id=u1&", "library"),
    ]:
        html = client.get(f"{url}{parameter}=2").text
        assert f'{parameter}=1#{parameter}"' in html, url
        assert f'id="{parameter}"' in html, url
