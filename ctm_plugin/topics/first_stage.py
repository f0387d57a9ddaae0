"""The first stage of a two-stage model: topics from a new LDA fit, or from the user."""

from functools import partial

import numpy as np

from ctm_plugin.data import Corpus, warn_empty_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel import ClientLike, Executor
from ctm_plugin.topics.footprint import Footprint
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.labels.labeling import attach_labels
from ctm_plugin.topics.lda.model import LDA, choose_num_topics
from ctm_plugin.topics.lda.warm_start import continue_topics
from ctm_plugin.topics.model import TopicModel
from ctm_plugin.topics.topics import Topics, TopicsLike, as_topics
from ctm_plugin.training import get_snapshot, run_fit
from ctm_plugin.utils import SparseMatrix, ThreadPool, allocate_array


class _InferenceShard:
    """The counts of one shard's documents."""

    def __init__(self, counts: SparseMatrix, threads: ThreadPool) -> None:
        self._counts = counts
        self._workers = threads.workers

    def infer_rows(self, topics: Topics, out: np.ndarray) -> None:
        infer_proportions(topics, self._counts, self._workers, out)


def fit_first_stage(
    model: TopicModel,
    source: TopicsLike | None,
    corpus: Corpus,
    default_num_topics: int,
    footprint: Footprint,
    client: ClientLike | None = None,
    *,
    warm_start: TopicsLike | None = None,
) -> tuple[Topics, Corpus, np.ndarray]:
    """Return topics, the corpus over their words, and its (documents, topics) proportions.

    model: supplies `workers`, and the settings num_topics, method and random_state
    source: the user's topics, or None to fit an LDA
    warm_start: the topics from which that LDA starts
    """
    if warm_start is not None:
        if source is not None or client is not None or model.settings["method"] != "gibbs":
            raise InputError(
                "warm_start continues Gibbs sampling on one machine. Omit topics, client and "
                'method="gensim", or omit warm_start.'
            )
        return _fit_warm_topics(model, as_topics(warm_start, corpus.rule), corpus, footprint)
    settings = model.settings
    requested = settings["num_topics"]
    if source is None:
        lda = LDA(
            choose_num_topics(corpus, requested, default_num_topics, footprint),
            method=settings["method"],
            random_state=settings["random_state"],
            workers=model.workers,
        ).fit(corpus, client=client)
        return lda.topics, corpus, lda.doc_topics
    if isinstance(source, TopicModel):
        source = get_snapshot(source)
    # A copy, so that renaming a topic in one model does not rename it in the other.
    topics = as_topics(source, corpus.rule).with_changes()
    _check_num_topics(requested, topics, "topics")
    footprint.check_memory(corpus, topics.num_topics, len(topics.words))
    if isinstance(source, TopicModel) and source.corpus is corpus:
        return topics, corpus, source.doc_topics
    corpus = topics.vectorizer.build_corpus(corpus)
    warn_empty_documents(corpus.counts)

    def apply_topics(executor: Executor) -> tuple[Topics, Corpus, np.ndarray]:
        labeled_topics = topics
        if not any(topics.phrases):
            labeled_topics = executor.run_task(attach_labels, corpus, topics)
        shards = executor.create_shards(
            corpus.counts.indptr, _InferenceShard, corpus.sharded_counts
        )
        doc_topics = allocate_array((len(corpus), topics.num_topics), np.float32)
        doc_topics = shards.fill_rows(doc_topics, _InferenceShard.infer_rows, topics)
        return labeled_topics, corpus, doc_topics

    return run_fit(apply_topics, model.workers, client)


def _check_num_topics(requested: int | None, topics: Topics, argument_name: str) -> None:
    if requested not in (None, topics.num_topics):
        raise InputError(
            f"num_topics is {requested}, but the {argument_name} argument has {topics.num_topics} "
            "topics. Omit num_topics."
        )


def _fit_warm_topics(
    model: TopicModel, previous: Topics, corpus: Corpus, footprint: Footprint
) -> tuple[Topics, Corpus, np.ndarray]:
    _check_num_topics(model.settings["num_topics"], previous, "warm_start")
    footprint.check_memory(corpus, previous.num_topics, len(corpus.words))
    warn_empty_documents(corpus.counts)
    job = partial(continue_topics, previous, corpus, model.settings["random_state"])
    topics, doc_topics, _ = run_fit(job, model.workers)
    return attach_labels(corpus, topics, model.workers), corpus, doc_topics
