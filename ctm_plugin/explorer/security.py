"""Authentication, host and origin checks, request size limits and security headers."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer.mounting import get_route_path, normalize_scope
from ctm_plugin.explorer.rendering import render_error

MAX_BODY_BYTES = 1_000_000
MAX_URL_BYTES = 16_000
SESSION_COOKIE = "ctm_session"
_TOKEN_PATTERN = re.compile(r"[!-~]{16,}")
_HOST_PATTERN = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_PUBLIC_PATHS = ("/sign-in", "/static/style.css")
_BODY_TOO_LARGE = (
    f"The request body exceeds {MAX_BODY_BYTES:,} bytes. Split it into smaller requests."
)
_CONTENT_SECURITY_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self' 'unsafe-inline'",  # plotly and the topic colors need inline styles.
    "img-src 'self' data:",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
]
_SECURITY_HEADERS = [
    (b"content-security-policy", "; ".join(_CONTENT_SECURITY_POLICY).encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class AccessPolicy:
    """Decides which requests are served.

    token: if set, every request must be authenticated
    hosts: accepted values of the Host header, in addition to the loopback names
    """

    def __init__(self, token: str | None, hosts: Iterable[str]) -> None:
        self._token = token or ""
        self._hosts = {host.lower() for host in hosts}
        check_access_settings(token, self._hosts)
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.session_id = hmac.new(self._token.encode(), b"session", "sha256").hexdigest()
        self._listens_on_all_addresses = any(
            address and address.is_unspecified for address in map(_parse_ip_address, self._hosts)
        )

    def is_valid_token(self, token: str) -> bool:
        return _compare_secrets(token, self._token)

    def check_request(self, request: Request) -> None:
        """Raise `HTTPException` unless the host, origin and credentials of `request` are valid."""
        host = request.headers.get("host", "").lower()
        if not self._is_allowed_host(host):
            raise HTTPException(400, "The Host header is not allowed. Add it with --allow-host.")
        if request.method not in ("GET", "HEAD") and _is_cross_origin(request, host):
            raise HTTPException(403, "Cross-origin requests may use only GET and HEAD.")
        needs_token = self._token and get_route_path(request.scope) not in _PUBLIC_PATHS
        if needs_token and not self._is_authenticated(request):
            raise HTTPException(
                401,
                "Send the token in the header `Authorization: Bearer TOKEN`.",
                {"www-authenticate": "Bearer"},
            )

    def _is_allowed_host(self, host: str) -> bool:
        match = _HOST_PATTERN.fullmatch(host)
        if match is None:
            return False
        hostname = match["ipv6"] or match["name"]
        if hostname in self._hosts or _is_loopback(hostname):
            return True
        # DNS rebinding needs a domain name, so any IP address of the server is safe.
        return self._listens_on_all_addresses and _parse_ip_address(hostname) is not None

    def _is_authenticated(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_valid_token(token):
            return True
        # Explorers under nested paths each set this cookie, and `request.cookies` keeps only one.
        cookies = ";".join(request.headers.getlist("cookie")).split(";")
        expected = f"{SESSION_COOKIE}={self.session_id}"
        return any(_compare_secrets(cookie.strip(), expected) for cookie in cookies)


class SecurityMiddleware:
    """Enforces an `AccessPolicy` and the size limits, and adds security headers to responses."""

    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app = app
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope = normalize_scope(scope)
        request = Request(scope)
        send = _add_response_headers(send, is_static=get_route_path(scope).startswith("/static/"))
        try:
            self._policy.check_request(request)
            _check_request_size(request)
        except HTTPException as error:
            return await render_error(request, error)(scope, receive, send)
        return await self._app(scope, _limit_body_size(receive), send)


def check_access_settings(token: str | None, hosts: Iterable[str]) -> None:
    """Raise `InputError` if `token` is malformed, or is None although a host is not loopback."""
    if token is not None and not _TOKEN_PATTERN.fullmatch(token):
        raise InputError("token must be 16 or more printable ASCII characters, without spaces.")
    remote_hosts = sorted(host for host in hosts if not _is_loopback(host))
    if token is None and remote_hosts:
        raise InputError(
            f"The host {remote_hosts[0]!r} would expose documents and users to other machines, "
            "so a token is needed. "
            "Set CTM_TOKEN (token= in Python) to 16 or more random characters."
        )


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _parse_ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _compare_secrets(provided: str, expected: str) -> bool:
    """Return whether the strings are equal, in constant time."""
    return hmac.compare_digest(provided.encode("utf-8", "replace"), expected.encode())


def _is_cross_origin(request: Request, host: str) -> bool:
    """Check Origin and Sec-Fetch-Site. Browsers send one with every POST; other clients neither."""
    fetch_site = request.headers.get("sec-fetch-site")
    origin = request.headers.get("origin")
    is_own_origin = origin is None or _is_origin_of_host(origin.lower(), host)
    return not is_own_origin or fetch_site not in (None, "same-origin", "none")


def _is_origin_of_host(origin: str, host: str) -> bool:
    """Compare Origin with Host, ignoring the port if a proxy has dropped it from Host.

    Sec-Fetch-Site then still distinguishes a page on another port of the same host.
    """
    scheme, _, authority = origin.partition("://")
    hostname = re.sub(r":[0-9]{1,5}\Z", "", authority)
    return scheme in ("http", "https") and host in (authority, hostname)


def _check_request_size(request: Request) -> None:
    if len(request.scope["query_string"]) + len(request.scope["path"]) > MAX_URL_BYTES:
        raise HTTPException(414, f"The URL exceeds {MAX_URL_BYTES:,} bytes. Use POST.")
    content_length = request.headers.get("content-length", "0")
    if not re.fullmatch(r"[0-9]{1,9}", content_length) or int(content_length) > MAX_BODY_BYTES:
        raise HTTPException(413, _BODY_TOO_LARGE)


def _limit_body_size(receive: Receive) -> Receive:
    """Wrap `receive` to enforce the limit on a body that has no Content-Length."""
    received_bytes = 0

    async def receive_message() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > MAX_BODY_BYTES:
            raise HTTPException(413, _BODY_TOO_LARGE)
        return message

    return receive_message


def _add_response_headers(send: Send, *, is_static: bool) -> Send:
    """Wrap `send` to add the security and caching headers."""
    cache_header = (b"cache-control", b"private, max-age=3600" if is_static else b"no-store")

    async def send_message(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_SECURITY_HEADERS, cache_header]
            _make_location_relative(MutableHeaders(scope=message))
        await send(message)

    return send_message


def _make_location_relative(headers: MutableHeaders) -> None:
    """Starlette builds its trailing-slash redirects from Host, which may lack the public port."""
    if "location" in headers:
        headers["location"] = urlsplit(headers["location"])._replace(scheme="", netloc="").geturl()
