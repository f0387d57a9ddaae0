"""Rendering results and errors as HTML and JSON responses."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi.exceptions import RequestValidationError
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ctm_plugin.data import to_records, truncate_text
from ctm_plugin.exceptions import UnknownIdError
from ctm_plugin.explorer.mounting import get_route_path, get_url_prefix
from ctm_plugin.plots import colour

_MAX_VALIDATION_MESSAGE_LENGTH = 200


def build_url(path: str, /, **query: object) -> str:
    """Return `path` with a query string. A list gives one parameter per element."""
    return f"{path}?{urlencode(query, doseq=True, errors='replace')}"


def _format_percent(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.0995 else f"{fraction:.1%}"


def _truncate_value(value: object, max_length: int) -> str:
    return truncate_text(str(value), max_length)


def _format_metadata(value: object) -> str:
    if isinstance(value, list | tuple | dict):
        return ", ".join(map(str, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(get_color=colour, build_url=build_url)
_TEMPLATES.filters.update(
    to_records=to_records,
    format_count="{:,}".format,
    format_percent=_format_percent,
    format_metadata=_format_metadata,
    truncate_value=_truncate_value,
)


def render_page(
    request: Request,
    template_name: str,
    status_code: int = 200,
    headers: Mapping[str, str] | None = None,
    /,
    **context: object,
) -> Response:
    """Render a template. The page has navigation links only if `context` includes `state`."""
    defaults = {"state": None, "url_prefix": get_url_prefix(request)}
    html = _TEMPLATES.get_template(template_name).render(defaults | context)
    return HTMLResponse(html.encode("utf-8", "replace"), status_code, headers)


def render_json(
    content: object, status_code: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """Return `content` as ASCII JSON, which can represent lone surrogates."""
    return Response(json.dumps(content), status_code, headers, "application/json")


def render_error(request: Request, error: Exception) -> Response:
    """Render a client error: as JSON for the API's paths, and otherwise as a page."""
    http_error = _to_http_exception(error)
    status_code = http_error.status_code
    headers = http_error.headers
    if get_route_path(request.scope).startswith(("/api/", "/openapi")):
        return render_json({"detail": http_error.detail}, status_code, headers)
    if status_code == HTTPStatus.UNAUTHORIZED:
        return render_page(request, "sign_in.html", status_code, headers, is_rejected=False)
    heading = HTTPStatus(status_code).phrase
    return render_page(
        request, "error.html", status_code, headers, heading=heading, message=http_error.detail
    )


def _to_http_exception(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"][:2]))
        message = f"{location}: {first_error['msg']}."
        return HTTPException(422, truncate_text(message, _MAX_VALIDATION_MESSAGE_LENGTH))
    return HTTPException(404 if isinstance(error, UnknownIdError) else 400, str(error))
