"""Latent Dirichlet allocation."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, as_corpus, warn_empty_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel import ClientLike, Executor
from ctm_plugin.text import Pipeline
from ctm_plugin.topics.footprint import (
    GENSIM_FOOTPRINT,
    GIBBS_DRIVER_FOOTPRINT,
    GIBBS_FOOTPRINT,
    Footprint,
)
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.labels.labeling import attach_labels
from ctm_plugin.topics.lda.estimation import METHODS, Estimate, estimate_by_gibbs
from ctm_plugin.topics.lda.online import estimate_by_gensim, train_gensim_model
from ctm_plugin.topics.model import TopicModel
from ctm_plugin.training import build_trace_table, publish_update, run_fit, start_fit
from ctm_plugin.utils import Id, PathLike, check_choice, count_column_nonzeros, require_gensim

_DEFAULT_NUM_TOPICS = 20
_MIN_TOKENS_PER_TOPIC = 100
# A default number of topics is lowered until each topic has this many documents or tokens.
_DEFAULT_DOCUMENTS_PER_TOPIC = 8
_DEFAULT_TOKENS_PER_TOPIC = 2000


def choose_num_topics(
    corpus: Corpus, requested: int | None, default: int, footprint: Footprint | None = None
) -> int:
    """Return the validated `requested` number of topics, or `default` lowered for a small corpus.

    footprint: that of the entire fit, which is rejected if it exceeds the available memory
    """
    counts = corpus.counts
    if not counts.nnz:
        raise InputError("Every document in corpus is empty. Pass documents that contain words.")
    document_count = len(corpus)
    word_count = int(np.count_nonzero(count_column_nonzeros(counts)))
    token_count = int(counts.data.sum())
    max_topics = min(word_count, max(document_count, token_count // _MIN_TOKENS_PER_TOPIC))
    max_default = max(
        document_count // _DEFAULT_DOCUMENTS_PER_TOPIC, token_count // _DEFAULT_TOKENS_PER_TOPIC, 2
    )
    num_topics = min(default, max_default, max_topics) if requested is None else requested
    if num_topics > max_topics:
        raise InputError(
            f"{num_topics:,} topics are too many for {document_count:,} documents with "
            f"{word_count:,} distinct words. Set num_topics (--num-topics) to {max_topics:,} or "
            "fewer."
        )
    if footprint is not None:
        footprint.check_memory(corpus, num_topics, counts.shape[1])
    return num_topics


class LDA(TopicModel):
    """Latent Dirichlet allocation (Blei, Ng and Jordan, 2003).

    Each topic is a distribution over words, and each document is a mixture of topics. After a fit
    to text, each topic is labeled with a phrase from that text.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer on a small corpus.
    method : {"gibbs", "gensim"}, default="gibbs"
        "gibbs" is collapsed Gibbs sampling, which also estimates both Dirichlet priors. "gensim" is
        gensim's online variational inference, which is less accurate but supports `update`.
    iterations : int, optional
        The number of Gibbs sweeps or gensim passes. By default, the fit stops when its objective
        converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    topics : Topics
        The topics, with their words, labels and priors. Gibbs sampling sorts them, largest first.
    corpus : Corpus
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions.
    trace : DataFrame
        Columns: iteration, and objective, which is per token: the joint log likelihood of words and
        assignments for "gibbs", and the variational bound for "gensim".

    See Also
    --------
    evaluate_topics : Compare numbers of topics on held-out documents.

    References
    ----------
    Blei, Ng and Jordan (2003). Latent Dirichlet allocation.

    Griffiths and Steyvers (2004). Finding scientific topics.

    Hoffman, Blei and Bach (2010). Online learning for latent Dirichlet allocation.

    Examples
    --------
    >>> model = ctm.LDA(num_topics=4).fit(documents.text)
    >>> main_topics = model.transform(["comet orbit", "planet rocket", "judge jury"]).argmax(axis=1)
    >>> (main_topics == main_topics[0]).tolist()
    [True, True, False]
    """

    kind = "lda"

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        method: str = "gibbs",
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics, iterations=iterations, random_state=random_state, workers=workers
        )
        self.method = method

    def _check_parameters(self) -> dict[str, Any]:
        method = check_choice("method", self.method, METHODS)
        return super()._check_parameters() | {"method": method}

    @property
    def _uses_gensim(self) -> bool:
        return self.settings["method"] == "gensim"

    @start_fit
    def fit(
        self, corpus: DocumentsLike, y: object = None, *, client: ClientLike | None = None
    ) -> Self:
        """Estimate and label the topics, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents. Texts are tokenized as English, with the default vocabulary
            filters; build a `Corpus` to change that. A matrix, dense or sparse, has shape
            (document_count, word_count). Its words are a DataFrame's column names, or else x0, x1
            and so on, and its topics are labeled with their top words.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster to sample on, for `method="gibbs"`. The model then depends on the number
            of partitions. By default, the fit runs in this process.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.LDA(4).fit(corpus).doc_topics.shape
        (80, 4)
        >>> ctm.LDA(4).fit(documents.text).topics.words[:2]
        ['appeal', 'asteroid']
        >>> ctm.LDA(4).fit(corpus.counts).topics.words[:2]
        ['x0', 'x1']
        """
        corpus = as_corpus(corpus)
        settings = self.settings
        estimate_topics = estimate_by_gensim if self._uses_gensim else estimate_by_gibbs
        footprint = GENSIM_FOOTPRINT if self._uses_gensim else GIBBS_FOOTPRINT
        if client is not None:
            footprint = GIBBS_DRIVER_FOOTPRINT
        num_topics = choose_num_topics(
            corpus, settings["num_topics"], _DEFAULT_NUM_TOPICS, footprint
        )
        warn_empty_documents(corpus.counts)

        def estimate_labeled_topics(executor: Executor) -> Estimate:
            topics, doc_topics, trace = estimate_topics(
                corpus, num_topics, settings["iterations"], settings["random_state"], executor
            )
            return Estimate(executor.run_task(attach_labels, corpus, topics), doc_topics, trace)

        estimate = run_fit(estimate_labeled_topics, self.workers, client)
        self.topics = estimate.topics
        self.corpus = corpus
        self.doc_topics = estimate.doc_topics
        self.trace = build_trace_table(estimate.trace)
        return self

    @publish_update
    def update(
        self,
        documents: DocumentsLike | pd.DataFrame | PathLike,
        ids: Iterable[Id] | None = None,
        *,
        nlp: Pipeline | None = None,
    ) -> Self:
        """Add documents, and adjust the topics to them. It requires `method="gensim"`.

        The vocabulary and the names given by `rename` do not change. The automatic labels and
        `doc_topics` are recomputed.

        Parameters
        ----------
        documents : list of str, Corpus, count matrix, DataFrame or path
            The new documents. A DataFrame or a file has the columns of the training data.
        ids : list of ids, optional
            One new id for each text. A `Corpus`, DataFrame or file supplies its own.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        self

        Examples
        --------
        >>> model = ctm.LDA(4, method="gensim").fit(corpus)
        >>> model.update(["A comet passed the planet."], ids=["new"]).doc_topics.shape
        (81, 4)
        """
        if not self._uses_gensim:
            raise InputError(
                'update requires method="gensim", but this model was fitted with method="gibbs". '
                "Call fit with all the documents instead."
            )
        require_gensim()
        topics = self.topics
        additions = topics.vectorizer.build_additions(documents, ids, nlp)
        corpus = self.corpus.extended(additions)
        warn_empty_documents(additions.counts)
        if additions.counts.nnz:
            # gensim weights each pass as if the additions were the entire corpus, so run only one.
            estimate = train_gensim_model(
                topics.to_gensim(),
                additions,
                passes=1,
                seed=self.settings["random_state"],
                workers=self.workers,
            )
            named_topics = estimate.topics.with_changes(names=list(topics.names))
            topics = attach_labels(corpus, named_topics, self.workers)
        self.topics = topics
        self.corpus = corpus
        self.doc_topics = infer_proportions(topics, corpus.counts, self.workers)
        return self
