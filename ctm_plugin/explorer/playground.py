"""The page /try: topics and recommendations for selected documents and an entered text."""

from typing import Annotated, NamedTuple

import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from ctm_plugin.data import to_records
from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer.dependencies import FormDependency, StateDependency
from ctm_plugin.explorer.mounting import get_url_prefix
from ctm_plugin.explorer.rendering import build_url, render_page
from ctm_plugin.explorer.state import AppState
from ctm_plugin.recommend import Recommender
from ctm_plugin.topics import TopicModel, build_share_table
from ctm_plugin.utils import collect_warnings

_MAX_SELECTED_ITEMS = 50
_MAX_REDIRECT_URL_LENGTH = 7000
_MAX_OFFSET_DIGITS = 8
_SEARCH_PAGE_SIZE = 6
_RECOMMENDATION_COUNT = 8

router = APIRouter(include_in_schema=False)


class _Results(NamedTuple):
    shares: pd.DataFrame | None = None
    recommendations: pd.DataFrame | None = None
    reasons: pd.DataFrame | None = None


@router.get("/try")
def show_playground(
    state: StateDependency,
    request: Request,
    items: Annotated[list[str] | None, Query(alias="item")] = None,
    text: Annotated[str, Query(alias="text")] = "",
    query: Annotated[str, Query(alias="q")] = "",
    offset: Annotated[int, Query(alias="skip")] = 0,
) -> Response:
    return _render_playground(state, request, items or [], text, query, offset)


@router.post("/try")
def submit_playground(state: StateDependency, request: Request, form: FormDependency) -> Response:
    submitted_items = form.get("item", []) + form.get("add", [])
    items = [item for item in submitted_items if item not in form.get("drop", [])]
    text = form.get("text", [""])[-1]
    query = form.get("q", [""])[-1]
    offset = 0 if "search" in form else _parse_offset(form.get("skip", [""])[-1])
    # Redirect if the URL is short enough, because the back button cannot return to a POST.
    url = build_url(f"{get_url_prefix(request)}/try", item=items, text=text, q=query, skip=offset)
    if len(url) < _MAX_REDIRECT_URL_LENGTH:
        return RedirectResponse(url, 303)
    return _render_playground(state, request, items, text, query, offset)


def _parse_offset(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) <= _MAX_OFFSET_DIGITS else 0


def _render_playground(
    state: AppState, request: Request, items: list[str], text: str, query: str, offset: int
) -> Response:
    items = list(dict.fromkeys(items))
    if len(items) > _MAX_SELECTED_ITEMS:
        raise InputError(f"Select at most {_MAX_SELECTED_ITEMS} documents; got {len(items)}.")
    selected_titles = {item: _get_title(state.require_topic_model(), item) for item in items}
    matches = []
    if isinstance(state.model, TopicModel):
        matches = to_records(state.model.search(query, _SEARCH_PAGE_SIZE + 1, skip=offset))
    with collect_warnings() as warnings:
        try:
            results = _compute_results(state, items, text.strip() or None)
        except InputError as error:  # An error page would discard the contents of the form.
            results = _Results()
            warnings[:] = [str(error)]
    return render_page(
        request,
        "try.html",
        state=state,
        selected_titles=selected_titles,
        text=text,
        query=query,
        offset=offset,
        page_size=_SEARCH_PAGE_SIZE,
        matches=matches,
        warnings=warnings,
        results=results,
    )


def _get_title(model: TopicModel, item: str) -> str:
    return model.corpus.titles[model.corpus.index.get_row(item)]


def _compute_results(state: AppState, items: list[str], text: str | None) -> _Results:
    model = state.model
    shares = _infer_shares(state, text) if text else None
    if text and shares is None and not items:
        raise InputError("The text has no word that the model knows. Try other words.")
    if not (items or text) or not isinstance(model, TopicModel):
        return _Results(shares)
    if isinstance(model, Recommender):
        recommendations = model.recommend_for(items, text, _RECOMMENDATION_COUNT, nlp=state.nlp)
    else:
        similar = model.similar(items, _RECOMMENDATION_COUNT, text=text, nlp=state.nlp)
        recommendations = similar.rename(columns={"id": "item"})
    reasons = model.reasons(recommendations.item, items=items, text=text, nlp=state.nlp)
    return _Results(shares, recommendations, reasons)


def _infer_shares(state: AppState, text: str) -> pd.DataFrame | None:
    """Return the main topics of `text`, or None if it has no word of the vocabulary."""
    with collect_warnings() as warnings:
        proportions = state.model.transform([text], nlp=state.nlp)[0]
    return None if warnings else build_share_table(state.topics, proportions, 4)
