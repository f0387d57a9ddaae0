"""The path prefix under which the app is mounted or proxied."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.types import Scope


def get_route_path(scope: Scope) -> str:
    """Return the request's path without root_path, which a proxy may already have stripped."""
    path = scope["path"]
    root_path = scope.get("root_path", "")
    for prefix in (root_path, root_path.rstrip("/")):
        if path == prefix or path.startswith(f"{prefix}/"):
            return path.removeprefix(prefix) or "/"
    return path


def normalize_scope(scope: Scope) -> Scope:
    """Return a scope whose path starts with root_path, as Starlette's static files require."""
    root_path = scope.get("root_path", "").rstrip("/")
    return {**scope, "root_path": root_path, "path": root_path + get_route_path(scope)}


def get_url_prefix(request: Request) -> str:
    """Return the percent-encoded prefix of every URL of the app; empty at the server's root."""
    return quote(request.scope.get("root_path", "").rstrip("/"))
