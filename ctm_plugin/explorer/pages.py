"""The pages of topics, documents and users. Paths and query parameters are interfaces."""

import json
from typing import Annotated, NamedTuple

import pandas as pd
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from ctm_plugin import plots
from ctm_plugin.context import CPLSA
from ctm_plugin.data import Corpus, to_records
from ctm_plugin.exceptions import InputError
from ctm_plugin.explorer.dependencies import FormDependency, StateDependency
from ctm_plugin.explorer.mounting import get_url_prefix
from ctm_plugin.explorer.pagination import Paginator
from ctm_plugin.explorer.rendering import render_page
from ctm_plugin.explorer.state import AppState, Trends
from ctm_plugin.network import AuthorTopic, LinkModel
from ctm_plugin.plots.style import PLOTLY_CONFIG
from ctm_plugin.recommend import Recommender
from ctm_plugin.topics import TopicModel
from ctm_plugin.utils import Id

_MAX_NAME_LENGTH = 200
_MIN_RELATIVE_SHARE = 0.05  # A document's topic is listed if it has this fraction of the largest.
# One outlier in a period of few documents would dominate the y axis, so such periods are not
# plotted, unless together they contain a large fraction of the documents.
_MIN_PERIOD_DOCUMENTS = 5
_MAX_OMITTED_FRACTION = 0.2

router = APIRouter(include_in_schema=False)


class _TrendSection(NamedTuple):
    table: pd.DataFrame
    bins: str | int
    omitted_period_count: int
    figure_json: str


@router.get("/")
def list_topics(state: StateDependency, request: Request) -> Response:
    model = state.model
    table = state.summary.sort_values("share", ascending=False, kind="stable")
    return render_page(
        request,
        "topics.html",
        state=state,
        topics=Paginator(request, "page", 60).select_page(table),
        max_share=table.share.max(),
        document_count=len(model.corpus) if isinstance(model, TopicModel) else model.num_documents,
        user_count=len(model.users) if isinstance(model, Recommender) else None,
    )


@router.get("/topics/{topic}")
def show_topic(state: StateDependency, request: Request, topic: int) -> Response:
    _check_topic(state, topic)
    model = state.model
    label = state.topics.labels[topic]
    views = Paginator(request, "views", 12).select_page(state.views)
    view_words = []
    if isinstance(model, CPLSA):
        view_words = [
            model.view(context, key, topic, 8).word.tolist() for context, key in views.entries
        ]
    paginator = Paginator(request, "documents", 10)
    documents = None
    if isinstance(model, TopicModel):
        documents = paginator.select_page(model.top_documents(topic, paginator.stop))
    return render_page(
        request,
        "topic.html",
        state=state,
        topic=topic,
        label=label,
        words=model.top_words(topic, 15),
        documents=documents,
        trend=_build_trend_section(state.trends, topic, label) if state.trends else None,
        views=views,
        view_words=view_words,
        authors=to_records(model.experts(topic, 10)) if isinstance(model, AuthorTopic) else None,
        readership=to_records(model.readership(topic)) if isinstance(model, Recommender) else None,
    )


@router.post("/topics/{topic}")
def rename_topic(
    state: StateDependency, request: Request, form: FormDependency, topic: int
) -> Response:
    _check_topic(state, topic)
    names = form.get("name", [])
    if len(names) != 1 or len(names[0]) > _MAX_NAME_LENGTH:
        raise InputError(f"Send exactly one `name`, of at most {_MAX_NAME_LENGTH} characters.")
    state.rename_topic(topic, names[0])
    return RedirectResponse(f"{get_url_prefix(request)}/topics/{topic}", 303)


def _check_topic(state: AppState, topic: int) -> None:
    num_topics = state.topics.num_topics
    if not 0 <= topic < num_topics:
        raise HTTPException(404, f"topic must be from 0 to {num_topics - 1}; got {topic}.")


def _build_trend_section(trends: Trends, topic: int, label: str) -> _TrendSection:
    table = trends.table[trends.table.topic == topic].assign(label=label)
    is_omitted = table.documents < _MIN_PERIOD_DOCUMENTS
    is_omitted &= table.documents[is_omitted].sum() < _MAX_OMITTED_FRACTION * table.documents.sum()
    figure = plots.trends(table[~is_omitted]).to_dict()
    figure["layout"] |= {
        "title": None,
        "annotations": [],
        "height": 260,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "dragmode": False,
    }
    figure["config"] = PLOTLY_CONFIG
    return _TrendSection(table, trends.bins, is_omitted.sum(), json.dumps(figure))


@router.get("/documents")
def list_documents(
    state: StateDependency, request: Request, query: Annotated[str, Query(alias="q")] = ""
) -> Response:
    model = state.require_topic_model()
    paginator = Paginator(request, "page", 25)
    matches = model.search(query, paginator.limit, skip=paginator.offset)
    return render_page(
        request,
        "documents.html",
        state=state,
        query=query,
        document_count=len(model.corpus),
        documents=paginator.build_page(matches),
    )


@router.get("/document")
def show_document(
    state: StateDependency, request: Request, document_id: Annotated[str, Query(alias="id")]
) -> Response:
    model = state.require_topic_model()
    corpus = model.corpus
    row = corpus.index.get_row(document_id)
    metadata_records = to_records(corpus.metadata.iloc[[row]])
    tokens = None
    if corpus.tokens is not None:
        tokens = Paginator(request, "text", 1200).select_page(model.tag(document_id))
    links = None
    if isinstance(model, LinkModel):
        links = to_records(model.suggest_links(document_id, 6))
    return render_page(
        request,
        "document.html",
        state=state,
        id=corpus.ids[row],
        title=corpus.titles[row],
        metadata=metadata_records[0] if metadata_records else {},
        tokens=tokens,
        shares=_get_main_topics(model, document_id, row),
        words=_get_frequent_words(corpus, row),
        similar=model.similar(document_id, 6),
        links=links,
    )


def _get_main_topics(model: TopicModel, document_id: Id, row: int) -> pd.DataFrame:
    """Return rows of `corrections` for a document with interactions, or else of `proportions`."""
    if isinstance(model, Recommender) and model.history.popularity[row]:
        table = model.corrections(document_id, 6)
    else:
        table = model.proportions(document_id, 6)
    shares = table.drop(columns=["topic", "label"]).max(axis=1)
    return table[shares >= _MIN_RELATIVE_SHARE * shares.max()]


def _get_frequent_words(corpus: Corpus, row: int) -> list[str]:
    word_counts = sorted(corpus[row], key=lambda word_count: -word_count[1])
    return [corpus.words[word_index] for word_index, _ in word_counts[:100]]


@router.get("/readers")
def list_users(state: StateDependency, request: Request) -> Response:
    table = state.require_recommender().libraries()
    users = Paginator(request, "page", 60).select_page(table)
    return render_page(request, "users.html", state=state, users=users, user_count=len(table))


@router.get("/reader")
def show_user(
    state: StateDependency, request: Request, user: Annotated[str, Query(alias="id")]
) -> Response:
    model = state.require_recommender()
    library = model.library(user)
    paginator = Paginator(request, "recommended", 8)
    recommendations = paginator.select_page(model.recommend(user, paginator.stop))
    return render_page(
        request,
        "user.html",
        state=state,
        id=user,
        profile=model.profile(user, 6),
        read_count=len(library),
        library=Paginator(request, "library", 12).select_page(library),
        recommendations=recommendations,
        reasons=model.reasons(recommendations.entries.item, user=user),
    )
