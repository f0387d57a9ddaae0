"""The JSON API. Each response is the table of one library method, as an array of objects.

Paths, operation ids and OpenAPI schema names are interfaces, so they are all literals.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, create_model

from ctm_plugin.data import to_records
from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer import schemas
from ctm_plugin.explorer.rendering import render_json
from ctm_plugin.explorer.state import AppState
from ctm_plugin.plots import colour
from ctm_plugin.recommend import Recommender
from ctm_plugin.topics import get_topic_column_names
from ctm_plugin.utils import collect_warnings


def _require_recommender(state: AppState, request: schemas.UserRequest) -> Recommender:
    if request.user is not None and (request.items or request.text):
        raise InputError("Pass either user, or items and text for a new user, but not both.")
    return state.require_recommender()


def _recommend_documents(state: AppState, request: schemas.RecommendRequest) -> pd.DataFrame:
    model = _require_recommender(state, request)
    options = request.model_dump(
        include={"n", "candidates", "exclude", "where", "diversity", "now"}
    )
    user_arguments: dict[str, Any]
    if request.user is None:
        user_arguments = {"items": request.items, "text": request.text, "nlp": state.nlp}
        table = model.recommend_for(**user_arguments, **options)
    else:
        user_arguments = {"user": request.user}
        table = model.recommend(**user_arguments, **options)
    if not request.reasons:
        return table
    return table.join(model.reasons(table, **user_arguments, now=request.now).drop(columns="item"))


def _find_similar_documents(state: AppState, request: schemas.SimilarRequest) -> pd.DataFrame:
    model = state.require_topic_model()
    return model.similar(request.id, request.n, text=request.text, nlp=state.nlp)


def _annotate_texts(state: AppState, request: schemas.AnnotateRequest) -> pd.DataFrame:
    table = state.topics.annotate(request.text, nlp=state.nlp)
    topic_columns = get_topic_column_names(state.topics.num_topics)
    return table.drop(columns=topic_columns).assign(topics=table[topic_columns].to_numpy().tolist())


def _explain_score(state: AppState, request: schemas.ExplainRequest) -> pd.DataFrame:
    model = _require_recommender(state, request)
    if request.user is not None:
        return model.explain(request.user, request.item, request.n, now=request.now)
    return model.explain_for(
        request.item, request.items, request.text, request.n, nlp=state.nlp, now=request.now
    )


def _export_schema[Model: BaseModel](name: str, model: type[Model]) -> type[Model]:
    """Return a subclass of `model` that the OpenAPI document lists as `name`."""
    return create_model(name, __base__=model)


@dataclass(frozen=True)
class _Endpoint[Request: BaseModel]:
    """A query whose fields are GET parameters, or the JSON body of a POST."""

    path: str
    get_operation_id: str
    post_operation_id: str
    summary: str
    description: str
    handler: Callable[[AppState, Request], pd.DataFrame]
    request_model: type[Request]
    row_model: type[BaseModel]


_ENDPOINTS: list[_Endpoint[Any]] = [
    _Endpoint(
        path="/recommend",
        get_operation_id="get_recommend",
        post_operation_id="post_recommend",
        summary="Recommend",
        description="Rank unread documents for a known user, or for a new user's items and text.",
        handler=_recommend_documents,
        request_model=_export_schema("Recommend", schemas.RecommendRequest),
        row_model=_export_schema("Recommendation", schemas.RecommendationRow),
    ),
    _Endpoint(
        path="/similar",
        get_operation_id="get_similar",
        post_operation_id="post_similar",
        summary="Similar",
        description="Rank documents by similarity to known documents, to a text, or to both.",
        handler=_find_similar_documents,
        request_model=_export_schema("Similar", schemas.SimilarRequest),
        row_model=_export_schema("Neighbour", schemas.SimilarityRow),
    ),
    _Endpoint(
        path="/annotate",
        get_operation_id="get_annotate",
        post_operation_id="post_annotate",
        summary="Annotate",
        description="Infer each text's main topic and topic proportions.",
        handler=_annotate_texts,
        request_model=_export_schema("Annotate", schemas.AnnotateRequest),
        row_model=_export_schema("Annotation", schemas.AnnotationRow),
    ),
    _Endpoint(
        path="/explain",
        get_operation_id="get_explain",
        post_operation_id="post_explain",
        summary="Explain",
        description="Split a document's score by topic, with the reads that contribute to each.",
        handler=_explain_score,
        request_model=_export_schema("Explain", schemas.ExplainRequest),
        row_model=_export_schema("Part", schemas.ExplanationRow),
    ),
]
_TOPIC_ROW_MODEL = _export_schema("Topic", schemas.TopicRow)
_ERROR_MODEL = _export_schema("Problem", schemas.ErrorResponse)


def create_router(state: AppState) -> APIRouter:
    """Return the routes under /api."""
    error_response = {"model": _ERROR_MODEL, "description": "An invalid request, and the remedy."}
    router = APIRouter(prefix="/api", responses={"4XX": error_response})
    for endpoint in _ENDPOINTS:
        _add_endpoint(router, endpoint, state)

    @router.get(
        "/topics",
        operation_id="get_topics",
        summary="Topics",
        description="List every topic's label, share, top words and color.",
        response_model=list[_TOPIC_ROW_MODEL],  # type: ignore[valid-type]
    )
    def list_topics() -> Response:
        colors = state.summary.topic.map(colour)
        table = state.summary.assign(label=state.topics.labels, colour=colors)
        return render_json(to_records(table))

    return router


def _add_endpoint(router: APIRouter, endpoint: _Endpoint[Any], state: AppState) -> None:
    # FastAPI evaluates these as annotations, which mypy does not allow for variables.
    request_model: Any = endpoint.request_model
    row_model: Any = endpoint.row_model

    def handle_post(request: request_model) -> Response:
        with collect_warnings() as warnings:
            table = endpoint.handler(state, request)
        headers = {"ctm-warnings": json.dumps(warnings)} if warnings else None
        return render_json(to_records(table), headers=headers)

    def handle_get(request: Annotated[request_model, Query()]) -> Response:
        return handle_post(request)

    for method, handler, operation_id in [
        ("GET", handle_get, endpoint.get_operation_id),
        ("POST", handle_post, endpoint.post_operation_id),
    ]:
        router.add_api_route(
            endpoint.path,
            handler,
            methods=[method],
            response_model=list[row_model],
            summary=endpoint.summary,
            description=endpoint.description,
            operation_id=operation_id,
        )
