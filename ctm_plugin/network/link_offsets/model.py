"""`LinkOffsets`: latent random offsets, combined with text and graph features."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ctm_plugin.data import DocumentsLike, PairsLike, as_corpus, as_internal_links
from ctm_plugin.network.link_model import LinkModel
from ctm_plugin.network.link_offsets.estimation import fit_feature_weights, fit_target_vectors
from ctm_plugin.network.link_offsets.features import FEATURE_NAMES, LinkFeatures
from ctm_plugin.numerics import find_top_indices
from ctm_plugin.topics import (
    LINK_OFFSETS_FOOTPRINT,
    METHODS,
    TopicsLike,
    build_topic_table,
    fit_first_stage,
)
from ctm_plugin.training import build_trace_table, declare_array, start_fit, use_snapshot
from ctm_plugin.utils import (
    Id,
    SparseMatrix,
    check_choice,
    check_float,
    check_integer,
    open_blas_pool,
)

_DEFAULT_NUM_TOPICS = 50


class LinkOffsets(LinkModel):
    """Link prediction with latent random offsets (Neiswanger et al., 2014).

    A source is represented by its topic proportions, and a target by its proportions plus an
    offset learned from its incoming links. A link's score is a weighted sum of their dot product,
    the target's in-degree, and word and topic similarities propagated along the links.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 50, or fewer for a small corpus.
    topics : TopicModel, Topics, gensim LdaModel or path, optional
        Existing topics to use. By default, an `LDA` is fitted first.
    lambda_v : float, default=1.0
        The L2 penalty on the offsets.
    method : {"gibbs", "gensim"}, default="gibbs"
        The inference method of that `LDA`.
    iterations : int, optional
        The iterations that fit the offsets. By default, until the objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    topics : Topics
        The topics, with their words and labels.
    corpus : Corpus
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions.
    links : sparse array of shape (document_count, document_count)
        The training links, with a row per source and a column per target.
    target_vectors : ndarray of shape (document_count, num_topics)
        `doc_topics` plus the offsets.
    weights : dict of str to float
        Each feature's weight in a link's score, learned on held-out training documents.
    trace : DataFrame
        The objective of the offsets during the fit. Columns: iteration, objective.

    References
    ----------
    Neiswanger, Wang, Ho and Xing (2014). Modeling citation networks using latent random offsets.
    UAI.

    Examples
    --------
    >>> model = ctm.LinkOffsets(topics=lda).fit(corpus, links)
    >>> table = model.suggest_links(text="A guitar melody", n=2)
    >>> documents.set_index("id").subject[table.target].tolist()
    ['music', 'music']
    """

    kind = "offsets"

    _feature_weights = declare_array("weights", np.float32, len(FEATURE_NAMES))

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        topics: TopicsLike | None = None,
        lambda_v: float = 1.0,
        method: str = "gibbs",
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics, iterations=iterations, random_state=random_state, workers=workers
        )
        self._requested_topics = topics
        self.lambda_v = lambda_v
        self.method = method

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "lambda_v": check_float("lambda_v", self.lambda_v, 1e-4),
            "method": check_choice("method", self.method, METHODS),
        }

    @property
    def weights(self) -> dict[str, float]:
        """Each feature's weight in a link's score."""
        return dict(zip(FEATURE_NAMES, self._feature_weights.tolist(), strict=True))

    @start_fit
    def fit(self, corpus: DocumentsLike, links: PairsLike) -> Self:
        """Fit the topics, the offsets and the feature weights, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents. The ids of texts and of a matrix are their row numbers.
        links : path, DataFrame, list of (source, target) or sparse matrix
            Directed links between the documents.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.LinkOffsets(4).fit(corpus, links).target_vectors.shape
        (80, 4)
        """
        corpus = as_corpus(corpus)
        graph = as_internal_links(links, corpus.index)
        topics, corpus, doc_topics = fit_first_stage(
            self, self._requested_topics, corpus, _DEFAULT_NUM_TOPICS, LINK_OFFSETS_FOOTPRINT
        )
        lambda_v = self.settings["lambda_v"]
        iterations = self.iterations
        with open_blas_pool(self.workers) as threads:
            vectors, trace = fit_target_vectors(doc_topics, graph, lambda_v, iterations, threads)
            feature_weights = fit_feature_weights(
                corpus.counts, doc_topics, graph, lambda_v, iterations, self.random_state, threads
            )
        self.topics = topics
        self.corpus = corpus
        self.doc_topics = doc_topics
        self.trace = build_trace_table(trace)
        self.links = graph
        self.target_vectors = vectors
        self._feature_weights = feature_weights
        return self

    @cached_property
    def _features(self) -> LinkFeatures:
        return LinkFeatures(self.corpus.counts, self.doc_topics, self.target_vectors, self.links)

    def _compute_scores(self, counts: SparseMatrix, proportions: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(self.corpus), len(proportions)), np.float32)
        matrices = self._features.iter_matrices(counts, proportions)
        for weight, matrix in zip(self._feature_weights, matrices, strict=True):
            scores += weight * matrix
        return scores.T

    def _compute_topic_log_weights(self, target_rows: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(self.target_vectors[target_rows], 0).sum(axis=0) + 1e-6)

    @use_snapshot
    def offsets(self, id: Id, n: int = 10) -> pd.DataFrame:
        """Compare the topics of a document's text with the topics for which it is cited.

        Parameters
        ----------
        id : id
            A training document.
        n : int, default=10
            The number of topics.

        Returns
        -------
        DataFrame
            Columns: topic, label, says (the topic's proportion in the text), cited_for (its entry
            in the target vector), and offset, their difference.

        Examples
        --------
        >>> citations = [(source, "d0") for source in documents.query("subject == 'law'").id]
        >>> model = ctm.LinkOffsets(topics=lda).fit(corpus, links + citations)
        >>> topic = model.offsets("d0").nlargest(1, "offset").topic.item()
        >>> bool(topic == lda.transform(["judge jury"]).argmax())
        True
        """
        row = self.corpus.index.get_row(id)
        proportions = self.doc_topics[row]
        vector = self.target_vectors[row]
        topic_indices = find_top_indices(np.maximum(proportions, vector), check_integer("n", n))
        return build_topic_table(
            self.topics,
            topic_indices,
            says=proportions[topic_indices],
            cited_for=vector[topic_indices],
            offset=(vector - proportions)[topic_indices],
        )
