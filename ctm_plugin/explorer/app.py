"""`create_app`, which assembles the ASGI application."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.resources import files

from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ctm_plugin import __version__, plots
from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer import api, pages, playground
from ctm_plugin.explorer.dependencies import FormDependency
from ctm_plugin.explorer.mounting import get_url_prefix
from ctm_plugin.explorer.rendering import render_error, render_page
from ctm_plugin.explorer.security import SESSION_COOKIE, AccessPolicy, SecurityMiddleware
from ctm_plugin.explorer.state import AppState
from ctm_plugin.text import Pipeline
from ctm_plugin.utils import PathLike


def create_app(
    model: PathLike,
    *,
    token: str | None = None,
    hosts: Iterable[str] = (),
    time: str | None = None,
    nlp: Pipeline | None = None,
) -> FastAPI:
    """Create the explorer of a saved model: its web pages, and the JSON API under /api.

    Parameters
    ----------
    model : str or path
        The directory of a saved model or of exported topics. It is loaded once. A topic that is
        renamed in the app is saved there.
    token : str, optional
        A secret of 16 or more printable ASCII characters, without spaces. If it is set, every
        request needs it as a bearer token, or needs the cookie from the sign-in page.
    hosts : list of str, optional
        Accepted values of the Host header, in addition to the loopback names. They need `token`.
    time : str, optional
        The metadata column for trends. By default, a column of dates or one named like "year".
    nlp : spacy.Language, optional
        The training pipeline, which a model of lemmas or of custom tokens needs for new text.

    Returns
    -------
    FastAPI
        An ASGI application, which may be mounted under a path prefix.

    Examples
    --------
    >>> from starlette.testclient import TestClient
    >>> from ctm_plugin.explorer import create_app
    >>> ctr.save("model")
    >>> client = TestClient(create_app("model"), "http://localhost")
    >>> [row["rank"] for row in client.get("/api/recommend?user=u1&n=3").json()]
    [1, 2, 3]
    """
    policy = AccessPolicy(token, hosts)
    state = AppState(model, time, nlp)
    if state.trends is not None:
        plots.trends(state.trends.table[:2])  # plotly imports most of its modules on first use.

    app = FastAPI(
        title="ctm_plugin",
        version=__version__,
        # FastAPI's own documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        lifespan=_limit_handler_threads,
    )
    app.state.explorer = state
    app.add_middleware(SecurityMiddleware, policy=policy)
    for error_class in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_class, _handle_error)
    app.include_router(api.create_router(state))
    app.include_router(pages.router)
    app.include_router(playground.router)
    _add_sign_in_route(app, policy)
    _add_static_routes(app)
    _add_documentation(app, state, requires_token=token is not None)
    return app


@asynccontextmanager
async def _limit_handler_threads(app: FastAPI) -> AsyncIterator[None]:
    """Run one handler at a time: BLAS uses every core, and concurrent calls slow it tenfold."""
    to_thread.current_default_thread_limiter().total_tokens = 1
    yield


async def _handle_error(request: Request, error: Exception) -> Response:
    """Render `error`. As a coroutine, this does not wait for the handler thread."""
    return render_error(request, error)


def _add_sign_in_route(app: FastAPI, policy: AccessPolicy) -> None:
    @app.post("/sign-in", include_in_schema=False)
    def authenticate_browser(form: FormDependency, request: Request) -> Response:
        if not policy.is_valid_token(form.get("token", [""])[0]):
            return render_page(request, "sign_in.html", 401, is_rejected=True)
        url_prefix = get_url_prefix(request)
        response = RedirectResponse(f"{url_prefix}/", 303)
        response.set_cookie(
            SESSION_COOKIE,
            policy.session_id,
            path=url_prefix or "/",
            httponly=True,
            samesite="strict",
            secure=request.url.scheme == "https",
        )
        return response


def _add_static_routes(app: FastAPI) -> None:
    @app.get("/static/plotly.js", include_in_schema=False)
    def get_plotly_script() -> Response:
        return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))

    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))


def _add_documentation(app: FastAPI, state: AppState, *, requires_token: bool) -> None:
    """Add the page /docs. Call this last, because FastAPI caches the OpenAPI document."""

    @app.get("/docs", include_in_schema=False)
    def show_api_reference(request: Request) -> Response:
        return render_page(
            request, "api.html", state=state, spec=app.openapi(), requires_token=requires_token
        )

    if requires_token:
        spec = app.openapi()
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"token": []}]
