"""`RTM`: the relational topic model."""

from typing import Any, Self

import numpy as np

from ctm_plugin.data import (
    DocumentsLike,
    PairsLike,
    as_corpus,
    as_internal_links,
    to_undirected,
    warn_empty_documents,
)
from ctm_plugin.network.link_model import LinkModel
from ctm_plugin.network.rtm.link_functions import LINK_FUNCTIONS, LinkFunction
from ctm_plugin.network.rtm.sampler import NON_EDGE_METHODS, RelationalSampler
from ctm_plugin.topics import (
    ROWS_PER_PAIR,
    RTM_FOOTPRINT,
    TOPICS,
    attach_labels,
    choose_num_topics,
    run_sampler,
)
from ctm_plugin.training import Fitted, build_trace_table, declare_array, declare_json, start_fit
from ctm_plugin.utils import SparseMatrix, check_choice, check_optional_float, open_blas_pool

_DEFAULT_NUM_TOPICS = 20
_DEFAULT_WEIGHT_PER_TOKEN = 0.12  # Times the tokens per link endpoint, the default link_weight.


class RTM(LinkModel):
    """The relational topic model (Chang and Blei, 2009), by collapsed Gibbs sampling.

    Words are generated as in LDA, and two documents are linked with a probability that depends on
    the overlap of their topic proportions. Links are undirected.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
    link : {"sigmoid", "exp"}, default="sigmoid"
        The function from a pair's weighted topic overlap to its link probability.
    non_edges : {"subsample", "fast", "ignore", "regression"}, default="subsample"
        The treatment of unlinked pairs during sampling. "subsample" draws ten per document and
        sweep. "fast" uses the mean of a document's non-neighbors. "ignore" treats them as
        unobserved. "regression" samples plain LDA, and fits the link function afterwards.
    link_weight : float, optional
        The exponent of the link terms; 1 is the paper's model. By default it increases with the
        tokens per link, so that long texts do not outweigh their links.
    iterations : int, optional
        The number of sweeps. By default, the fit stops when its objective converges.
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
        The training links, in both directions.
    target_vectors : ndarray of shape (document_count, num_topics)
        `doc_topics` times the link function's coefficients.
    trace : DataFrame
        The log likelihood per token, without the link terms. Columns: iteration, objective.

    References
    ----------
    Chang and Blei (2009). Relational topic models for document networks. AISTATS.

    Examples
    --------
    >>> table = ctm.RTM(4).fit(corpus, links).suggest_links(text="A guitar melody", n=2)
    >>> documents.set_index("id").subject[table.target].tolist()
    ['music', 'music']
    """

    kind = "rtm"

    _eta = declare_array("eta", np.float32, 1, TOPICS)
    _nu: Fitted[float] = declare_json("nu")

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        link: str = "sigmoid",
        non_edges: str = "subsample",
        link_weight: float | None = None,
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics, iterations=iterations, random_state=random_state, workers=workers
        )
        self.link = link
        self.non_edges = non_edges
        self.link_weight = link_weight

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "link": check_choice("link", self.link, LINK_FUNCTIONS),
            "non_edges": check_choice("non_edges", self.non_edges, NON_EDGE_METHODS),
            "link_weight": check_optional_float("link_weight", self.link_weight),
        }

    @property
    def _link_class(self) -> type[LinkFunction]:
        return LINK_FUNCTIONS[self.settings["link"]]

    @start_fit
    def fit(self, corpus: DocumentsLike, links: PairsLike) -> Self:
        """Fit the topics and the link function, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents. The ids of texts and of a matrix are their row numbers.
        links : path, DataFrame, list of (source, target) or sparse matrix
            Links between the documents. Their direction is ignored.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.RTM(4).fit(corpus, links).links.nnz == 2 * len(links)
        True
        """
        settings = self.settings
        corpus = as_corpus(corpus)
        graph = to_undirected(as_internal_links(links, corpus.index))
        pair_count = self._link_class.count_sampled_pairs(graph)
        footprint = RTM_FOOTPRINT.add_rows(ROWS_PER_PAIR * pair_count)
        num_topics = choose_num_topics(
            corpus, settings["num_topics"], _DEFAULT_NUM_TOPICS, footprint
        )
        warn_empty_documents(corpus.counts)
        link_weight = settings["link_weight"]
        if link_weight is None:
            link_weight = max(_DEFAULT_WEIGHT_PER_TOKEN * corpus.counts.data.sum() / graph.nnz, 1)
        log_density = float(np.log(graph.nnz / len(corpus) ** 2))
        with open_blas_pool(self.workers) as threads:
            sampler = RelationalSampler(
                corpus.counts,
                graph,
                self._link_class(eta=np.zeros(num_topics), nu=log_density),
                settings["non_edges"],
                float(link_weight),
                self.random_state,
                threads,
            )
            topics, doc_topics, trace = run_sampler(sampler, corpus, self.iterations)
            random = np.random.default_rng(self.random_state)
            link_function = self._link_class.fit(doc_topics, graph, random)
        eta = link_function.eta[None].astype(np.float32)
        self.topics = attach_labels(corpus, topics, self.workers)
        self.corpus = corpus
        self.doc_topics = doc_topics
        self.trace = build_trace_table(trace)
        self.links = graph
        self.target_vectors = eta * doc_topics
        self._eta = eta
        self._nu = link_function.nu
        return self

    def _compute_scores(self, counts: SparseMatrix, proportions: np.ndarray) -> np.ndarray:
        return proportions @ self.target_vectors.T + np.float32(self._nu)

    def _compute_topic_log_weights(self, target_rows: np.ndarray) -> np.ndarray:
        link_function = self._link_class(self._eta[0], self._nu)
        scores = self.target_vectors[target_rows].astype(float) + self._nu
        return np.log(link_function.compute_probabilities(scores)).sum(axis=0)
