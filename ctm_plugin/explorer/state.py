"""`AppState`: the served model, and the results that are too slow to compute per request."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ctm_plugin.analysis import trends
from ctm_plugin.context import CPLSA
from ctm_plugin.data import find_time_column
from ctm_plugin.exceptions import InputError
from ctm_plugin.network import LinkModel
from ctm_plugin.recommend import Recommender
from ctm_plugin.registry import load
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import TopicModel, Topics, as_topics
from ctm_plugin.utils import PathLike, collect_warnings


class Trends(NamedTuple):
    """Every topic's share by period. `bins` is a calendar unit, or a number of years."""

    table: pd.DataFrame
    bins: str | int


class View(NamedTuple):
    """One value of a context for which a CPLSA model has its own word distributions."""

    context: str
    key: tuple[str, ...]


class AppState:
    """The model that one app serves.

    summary: the table of `Topics.summary`, whose labels are not updated by a rename
    trends: None if the model has no documents or no time column
    views: empty unless the model is a CPLSA with views
    """

    def __init__(self, directory: PathLike, time: str | None, nlp: Pipeline | None) -> None:
        model = load(directory)
        if not isinstance(model, TopicModel | Topics):
            raise InputError(
                f"{directory} has no topics to explore: its kind is {model.kind!r}. "
                "Pass a topic model, or use `ctm modes` for event modes."
            )
        self.model: TopicModel | Topics = model
        self.directory = Path(directory).resolve()
        self.nlp = nlp
        self.summary = self.topics.summary(8)
        self.trends = _compute_trends(model, time) if isinstance(model, TopicModel) else None
        self.views = _list_views(model) if isinstance(model, CPLSA) else []
        self._rename_lock = threading.Lock()
        with collect_warnings():
            self._run_warmup_queries()

    @property
    def topics(self) -> Topics:
        return as_topics(self.model)

    @property
    def has_documents(self) -> bool:
        return isinstance(self.model, TopicModel)

    @property
    def has_users(self) -> bool:
        return isinstance(self.model, Recommender)

    def require_topic_model(self) -> TopicModel:
        """Return the model, or raise `InputError` if only its topics were saved."""
        if not isinstance(self.model, TopicModel):
            raise InputError(
                f"This model, of kind {self.model.kind!r}, has no documents. "
                "Serve the model that these topics were exported from."
            )
        return self.model

    def require_recommender(self) -> Recommender:
        """Return the model, or raise `InputError` if it is not a recommender."""
        if not isinstance(self.model, Recommender):
            raise InputError(
                f"This model, of kind {self.model.kind!r}, has no users. "
                "Serve a recommender, or use /api/similar."
            )
        return self.model

    def rename_topic(self, topic: int, name: str) -> None:
        """Rename `topic` both in memory and on disk, or in neither if saving fails."""
        with self._rename_lock:
            previous_name = self.topics.names[topic]
            labels = self.topics.labels
            label = name.strip()
            if label in labels and label != labels[topic]:
                raise InputError(
                    f"Topic {labels.index(label)} already has the label {label!r}. "
                    "Choose another name."
                )
            self.model.rename(topic, name)
            try:
                self.model.save_labels(self.directory)
            except InputError:
                self.model.rename(topic, previous_name)
                raise

    def _run_warmup_queries(self) -> None:
        """Load the lazy fields and the kernels now, so that no request waits for them."""
        model = self.model
        word = self.topics.words[0]
        with suppress(InputError):  # A model of lemmas may be served without its pipeline.
            model.transform([word], nlp=self.nlp)
        if not isinstance(model, TopicModel):
            return
        document_id = model.corpus.ids[0]
        model.search(word)
        model.similar(document_id)
        if model.corpus.tokens is not None:
            model.tag(document_id)
        if isinstance(model, Recommender):
            model.reasons(model.recommend_for([document_id]).item, items=[document_id])
            model.readership(0)
            model.profile(model.users.values[0])
        if isinstance(model, LinkModel):
            model.suggest_links(document_id)
        if isinstance(model, CPLSA):
            for context, key in dict(self.views).items():  # One key per context.
                model.view(context, key, 0)


def _compute_trends(model: TopicModel, time: str | None) -> Trends | None:
    """Compute trends by the column `time`. If it is None, detect a column and suppress errors."""
    column_and_bins = find_time_column(model.corpus.metadata, time)
    if column_and_bins is None:
        if time:
            raise InputError(
                f"time={time!r} spans too few periods for a trend. Name another column, or omit it."
            )
        return None
    column, bins = column_and_bins
    try:
        return Trends(trends(model, column, bins=bins), bins)
    except InputError:
        if time:
            raise
        return None


def _list_views(model: CPLSA) -> list[View]:
    return [
        View(context, key)
        for context in model.settings["views"]
        for key in model.grouping.build_contexts(model.corpus.metadata, context).keys
    ]
