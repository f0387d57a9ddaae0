"""The jobs of everything.py that run in its own process.

The generators are lazy, and a job can depend on files that earlier generators saved.
"""

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
import spacy
from job_inputs import Arguments
from spacy.language import Language
from starlette.testclient import TestClient

import ctm_plugin as ctm
from ctm_plugin.explorer import create_app
from ctm_plugin.registry import MODEL_CLASS_PATHS, get_model_class
from ctm_plugin.training.estimator import Estimator, is_fitted

type Job = Callable[[], object]
type NamedJobs = Iterator[tuple[str, Job]]

MAX_PLOTTED_TOPICS = 40
MODEL_PARAMETERS = {
    "cplsa": {"views": ["party", "year"], "coverages": "party", "bins": {"year": [2010]}},
}
# A method whose name has one of these prefixes changes its model, so it runs on a copy.
MUTATING_PREFIXES = ("add_", "fit_", "relabel", "remove", "rename", "renumber", "set_", "update")
# Optional arguments without which a job would be rejected, or trivial.
OPTIONAL_ARGUMENTS = {
    "evaluate_links": ["num_topics"],
    "evaluate_recommender": ["num_topics", "folds"],
    "evaluate_topics": ["num_topics", "seeds"],
    "explain_for": ["items", "text"],
    "fit": ["links", "positive", "negative"],
    "impact": ["context"],
    "life_cycle": ["place"],
    "reasons": ["items"],
    "recommend_for": ["items", "text"],
    "remove": ["items"],
    "reviewers": ["text"],
    "search": ["query"],
    "sentiment": ["by"],
    "similar": ["id"],
    "snapshot": ["place"],
    "suggest_links": ["id"],
    "theme_evolution": ["bins", "num_topics"],
}
# Arguments that a method accepts through its ** parameter.
VARIADIC_ARGUMENTS = {"fit_transform": ["reads"], "set_params": ["random_state"]}
WEB_PATHS = [
    "/",
    "/topics/1",
    "/documents?q=a",
    "/document?id=d1",
    "/readers",
    "/reader?id=u1",
    "/try?item=d1",
    "/docs",
    "/api/topics",
    "/api/recommend?user=u1",
    "/api/recommend?items=d1&reasons=1",
    '/api/recommend?user=u1&diversity=0.3&where={"year":{"min":2005}}',
    "/api/similar?id=d1",
    "/api/explain?user=u1&item=d1",
]


def get_public_methods(instance: object) -> dict[str, Callable[..., Any]]:
    """Return the bound public methods of `instance`, without evaluating its properties."""
    members = inspect.getmembers(type(instance), inspect.isroutine)
    return {
        name: getattr(instance, name)
        for name, member in members
        if callable(member) and not name.startswith("_")
    }


def is_defined_by(method: Callable[..., Any], class_name: str) -> bool:
    return method.__qualname__.startswith(f"{class_name}.")


def bind_arguments(function: Callable[..., Any], arguments: Arguments) -> Job:
    """Return a job that calls `function` with the arguments it needs, and consumes its result."""
    optional_names = OPTIONAL_ARGUMENTS.get(function.__name__, [])
    names = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            names += VARIADIC_ARGUMENTS.get(function.__name__, [])
        elif parameter.default is parameter.empty or name in optional_names:
            names.append(name)

    def run_job() -> object:
        result = function(**{name: arguments[name] for name in names})
        return list(result) if inspect.isgenerator(result) else result

    return run_job


def make_models(num_topics: int) -> dict[str, Estimator]:
    """Return an unfitted model of each kind, and an online LDA, by their directory names."""
    models = {
        kind: get_model_class(kind)(num_topics, **MODEL_PARAMETERS.get(kind, {}))
        for kind in MODEL_CLASS_PATHS
    }
    return models | {"online": ctm.LDA(num_topics, method="gensim")}


def iter_corpus_jobs(arguments: Arguments) -> NamedJobs:
    for name, method in get_public_methods(arguments["corpus"]).items():
        overrides = {"path": "saved"} if name == "save" else {}
        yield f"Corpus.{name}", bind_arguments(method, arguments | overrides)


def should_time_method(model_name: str, name: str, method: Callable[..., Any]) -> bool:
    """Only the online LDA can `update`, and the methods of every topic model run on CTR alone."""
    if name == "update" or model_name == "online":
        return name == "update" and model_name == "online"
    return name != "fit" and (model_name == "ctr" or not is_defined_by(method, "TopicModel"))


def iter_model_jobs(model_name: str, model: Estimator, arguments: Arguments) -> NamedJobs:
    """Yield the jobs of a model, which ends up fitted, and saved in the directory `model_name`."""
    arguments = arguments | {"path": model_name}
    if isinstance(model, ctm.EventModes):
        arguments |= {"sources": [1], "targets": [1]}
    fit_model = bind_arguments(model.fit, arguments)
    yield f"{model_name}.fit", fit_model
    if not is_fitted(model):  # --only excluded the job, but later jobs need the model.
        fit_model()
    model.save(model_name)
    yield f"{model_name}.load", partial(ctm.load, model_name)
    for name, method in get_public_methods(model).items():
        if should_time_method(model_name, name, method):
            target = copy.deepcopy(model) if name.startswith(MUTATING_PREFIXES) else model
            overrides = {
                "export_vectors": {"path": "vectors.npz"},
                "transform_linked": {"documents": arguments["corpus"]},
                "update_documents": {"documents": "edits.csv"},
            }.get(name, {})
            job = bind_arguments(getattr(target, name), arguments | overrides)
            yield f"{model_name}.{name}", job


def iter_topics_jobs(models: dict[str, Estimator], arguments: Arguments) -> NamedJobs:
    topics = models["lda"].topics
    topics.save("topics")
    arguments = arguments | {"path": "topics", "model": models["online"].to_gensim()}
    for name, method in get_public_methods(topics).items():
        if not is_defined_by(method, "TopicParameters"):  # the internal base class
            yield f"Topics.{name}", bind_arguments(method, arguments)


def iter_function_jobs(models: dict[str, Estimator], arguments: Arguments) -> NamedJobs:
    corpus = arguments["corpus"]
    num_topics = arguments["num_topics"]
    overrides = {
        "annotate_batches": {"documents": "docs.csv"},
        "read_interactions": {"path": "reads.csv"},
        "theme_evolution": {"num_topics": min(num_topics, 10)},
    }
    for name, function in inspect.getmembers(ctm, inspect.isfunction):
        # Each model has its own `load` job, and `checkpoints` is a context manager.
        if name not in ("load", "checkpoints"):
            model_arguments = {"model": copy.deepcopy(models["lda"]), "earlier": models["plsa"]}
            yield (
                name,
                bind_arguments(function, arguments | model_arguments | overrides.get(name, {})),
            )
    for model_class in (ctm.LdaModel, ctm.LdaMulticore):
        yield model_class.__name__, partial(model_class, corpus, num_topics, corpus.dictionary)


def render_plot(plot: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> str:
    return ctm.plots.to_html(plot(table))


def iter_plot_jobs(models: dict[str, Estimator]) -> NamedJobs:
    lda = models["lda"]
    cplsa = models["cplsa"]
    topics = list(range(min(lda.num_topics, MAX_PLOTTED_TOPICS)))
    trends = ctm.trends(lda, "year")
    sentiment = models["sentiment"].sentiment("year")
    tables = {
        ctm.plots.topic_sizes: lda.topics.summary(),
        ctm.plots.top_words: lda.top_words(topics),
        ctm.plots.trace: lda.trace,
        ctm.plots.trends: trends[trends.topic.isin(topics)],
        ctm.plots.views: cplsa.view(topic=topics),
        ctm.plots.life_cycle: cplsa.life_cycle("year", "party", topics),
        ctm.plots.snapshot: cplsa.snapshot("year", "party", topics),
        ctm.plots.sentiment: sentiment[sentiment.topic.isin(topics)],
        ctm.plots.corrections: models["ctr"].corrections("d1"),
    }
    for plot, table in tables.items():
        yield f"plots.{plot.__name__}", partial(render_plot, plot, table)


def process_texts(nlp: Language, texts: list[str]) -> object:
    return list(nlp.pipe(texts))


def iter_component_jobs(arguments: Arguments) -> NamedJobs:
    for segments in (False, True):
        nlp = spacy.blank("en")
        nlp.max_length = 10**7
        nlp.add_pipe("ctm_topics", config={"segments": segments}).set_model("lda")
        yield (
            f"component: pipe, segments {segments}",
            partial(process_texts, nlp, arguments["texts"]),
        )
    doc = nlp(arguments["text"])
    yield "component: one text", partial(nlp, arguments["text"])
    yield "component: every token", lambda: [token._.topic for token in doc]
    yield "component: a span", lambda: doc[:50]._.topics
    yield "component: to_disk", partial(nlp.to_disk, "pipeline")
    nlp.to_disk("pipeline")  # --only may have excluded the previous job.
    yield "component: load", partial(spacy.load, "pipeline")


def iter_web_jobs(arguments: Arguments) -> NamedJobs:
    yield "web: start", partial(create_app, "ctr")
    client = TestClient(create_app("ctr"), "http://localhost")

    def send_request(method: str, path: str, body: dict[str, str] | None = None) -> None:
        client.request(method, path, json=body).raise_for_status()

    for path in WEB_PATHS:
        yield f"web: {path}", partial(send_request, "GET", path)
    body = {"text": arguments["text"]}
    yield "web: /api/annotate", partial(send_request, "POST", "/api/annotate", body)


def iter_python_jobs(arguments: Arguments) -> NamedJobs:
    """Yield every job. Each model is saved in the current directory, for the commands."""
    yield from iter_corpus_jobs(arguments)
    models = make_models(arguments["num_topics"])
    for model_name, model in models.items():
        yield from iter_model_jobs(model_name, model, arguments)
    yield from iter_topics_jobs(models, arguments)
    yield from iter_function_jobs(models, arguments)
    yield from iter_plot_jobs(models)
    yield from iter_component_jobs(arguments)
    yield from iter_web_jobs(arguments)
