"""The values that FastAPI injects into page handlers."""

from typing import Annotated
from urllib.parse import parse_qs

from fastapi import Depends, Request

from ctm_plugin.explorer.state import AppState


async def _get_state(request: Request) -> AppState:
    return request.app.state.explorer


async def _parse_form(request: Request) -> dict[str, list[str]]:
    body = await request.body()
    return parse_qs(body.decode("utf-8", "replace"), keep_blank_values=True)


StateDependency = Annotated[AppState, Depends(_get_state)]
FormDependency = Annotated[dict[str, list[str]], Depends(_parse_form)]
