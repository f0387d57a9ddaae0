"""`NetPLSA`: probabilistic latent semantic analysis with network regularization."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ctm_plugin.context.em.blocks import fold_in_documents, make_uniform_proportions
from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.context.netplsa.estimation import GraphProportionBlock, estimate_netplsa
from ctm_plugin.context.plsa.model import PLSA
from ctm_plugin.context.plsa.seed_words import SeedWordsLike
from ctm_plugin.data import (
    Corpus,
    DocumentsLike,
    Grouping,
    PairsLike,
    as_corpus,
    as_internal_links,
    as_links,
    to_undirected,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import pad_array
from ctm_plugin.parallel import ClientLike
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import build_topic_table, get_title_column
from ctm_plugin.training import (
    Fitted,
    build_trace_table,
    declare_json,
    run_fit,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import (
    SparseMatrix,
    ThreadPool,
    check_float,
    check_integer,
    format_value,
    sum_rows,
    to_canonical_csr,
)


def _build_coauthor_network(
    corpus: Corpus, column: str, separator: str | None
) -> tuple[Corpus, SparseMatrix]:
    """Return a corpus with one document per author, and each pair's number of joint documents."""
    if corpus.metadata.columns.empty:
        raise InputError(
            f"authors names the column {format_value(column)}, but corpus has no metadata. "
            "Pass a Corpus or DataFrame that has that column."
        )
    authors = Grouping(separator=separator).build_contexts(corpus.metadata, column)
    author_documents = authors.members.T.tocsr()
    joint_counts = author_documents @ authors.members
    graph = to_canonical_csr(joint_counts - sparse.diags_array(joint_counts.diagonal()), np.float32)
    if not graph.nnz:
        raise InputError(
            f"No document has two authors in the column {format_value(column)}, so there are no "
            "links. If a value lists several authors, set separator (--separator)."
        )
    nodes = Corpus.from_counts(
        author_documents @ corpus.counts,
        corpus.words,
        authors.values.iloc[:, 0],
        lang=corpus.rule.lang,
    )
    return nodes, graph


class NetPLSA(PLSA):
    """Probabilistic latent semantic analysis with network regularization (Mei et al., 2008).

    A penalty on the difference between linked nodes' topic proportions makes the topics
    correspond to the network's communities. The nodes are documents or authors.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
    link_weight : float, default=1.0
        The weight of an average node's links, relative to its text. 0 gives `PLSA`.
    background : float, default=0.3
        The fraction of tokens that come from the corpus's word frequencies, and from no topic.
    seed_words : dict of str to list of str, or list of lists of str, optional
        Words that guide the first topics, one list per topic. A dict's keys name those topics.
    seed_weight : float, default=0.1
        The pseudo-counts of a topic's seed words, as a fraction of an average topic's tokens.
    smoothing : float, default=0.01
        The pseudo-count of each word in each topic. That of each topic in each document is ten
        times as large. 0 gives the maximum likelihood estimate.
    iterations : int, optional
        The number of EM iterations. By default, the fit stops when its objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    topics : Topics
        The topics, with their words and labels.
    corpus : Corpus
        The nodes: the training documents, or one pooled document per author.
    doc_topics : ndarray of shape (node_count, num_topics)
        Each node's topic proportions.
    trace : DataFrame
        The penalized log likelihood during the fit. Columns: iteration, objective.

    References
    ----------
    Mei, Cai, Zhang and Zhai (2008). Topic modeling with network regularization. WWW.

    Examples
    --------
    >>> ctm.NetPLSA(4).fit(corpus, links).communities(n=1)["size"].tolist()
    [20, 20, 20, 20]
    """

    kind = "netplsa"

    _penalty_weight: Fitted[float] = declare_json("pull")

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        link_weight: float = 1.0,
        background: float = 0.3,
        seed_words: SeedWordsLike | None = None,
        seed_weight: float = 0.1,
        smoothing: float = 0.01,
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics,
            background=background,
            seed_words=seed_words,
            seed_weight=seed_weight,
            smoothing=smoothing,
            iterations=iterations,
            random_state=random_state,
            workers=workers,
        )
        self.link_weight = link_weight

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "link_weight": check_float("link_weight", self.link_weight),
        }

    @start_fit
    def fit(
        self,
        corpus: DocumentsLike,
        links: PairsLike | None = None,
        *,
        authors: str | None = None,
        separator: str | None = ";",
        client: ClientLike | None = None,
    ) -> Self:
        """Fit to a network of documents or of authors, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents. The ids of texts and of a matrix are their row numbers.
        links : path, DataFrame, list of (source, target) or sparse matrix, optional
            Links between documents. Their direction is ignored. Pass this or `authors`.
        authors : str, optional
            A metadata column. The nodes are then the authors, each with the words of their
            documents and with links to their co-authors.
        separator : str or None, default=";"
            The delimiter of several authors in one string. A list needs none.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, or its scheduler's address. By default, the fit runs in this process.

        Returns
        -------
        self

        Examples
        --------
        >>> documents["authors"] += "; " + documents.subject + " editor"
        >>> ctm.NetPLSA(4).fit(documents, authors="authors").doc_topics.shape
        (16, 4)
        """
        corpus = as_corpus(corpus)
        if links is not None and authors is None:
            nodes = corpus
            graph = to_undirected(as_internal_links(links, corpus.index))
        elif links is None and authors is not None:
            nodes, graph = _build_coauthor_network(corpus, authors, separator)
        else:
            raise InputError("Pass either links or authors, not both or neither.")
        token_count = nodes.counts.data.sum()
        penalty_weight = float(self.settings["link_weight"] * token_count / graph.data.sum())
        job = partial(estimate_netplsa, corpus, nodes, graph, penalty_weight, self._plsa_settings)
        topics, doc_topics, trace = run_fit(job, self.workers, client)
        self.topics = topics
        self.corpus = nodes
        self.doc_topics = doc_topics
        self.trace = build_trace_table(trace)
        self._penalty_weight = penalty_weight
        return self

    @use_snapshot
    def communities(self, n: int | None = None) -> pd.DataFrame:
        """List the nodes by their main topic, ranked by their number of tokens in that topic.

        Parameters
        ----------
        n : int, optional
            The most nodes per topic. By default, all.

        Returns
        -------
        DataFrame
            Columns: topic, label, rank, id, weight (the topic's share of the node), size (the
            community's number of nodes), title.

        Examples
        --------
        >>> table = ctm.NetPLSA(4).fit(corpus, links).communities()
        >>> documents.set_index("id").subject[table.query("topic == 0").id].nunique()
        1
        """
        max_rank = len(self.corpus) if n is None else check_integer("n", n)
        main_topics = self.doc_topics.argmax(axis=1)
        weights = self.doc_topics.max(axis=1)
        order = np.lexsort((-weights * sum_rows(self.corpus.counts), main_topics))
        sorted_topics = main_topics[order]
        ranks = np.arange(len(order)) - np.searchsorted(sorted_topics, sorted_topics) + 1
        is_listed = ranks <= max_rank
        rows = order[is_listed]
        return build_topic_table(
            self.topics,
            main_topics[rows],
            rank=ranks[is_listed],
            id=self.corpus.index.get_ids(rows),
            weight=weights[rows],
            size=np.bincount(main_topics)[main_topics[rows]],
            **get_title_column(self.corpus, rows),
        )

    @use_snapshot
    def transform_linked(
        self, documents: DocumentsLike, links: PairsLike, *, nlp: Pipeline | None = None
    ) -> np.ndarray:
        """Infer the topic proportions of new nodes, from their words and their links.

        Parameters
        ----------
        documents : list of str or Corpus
            The new nodes. The ids of texts are their row numbers.
        links : path, DataFrame, list of (source, target) or sparse matrix
            Links whose source is a new node, and whose target is a fitted node.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        ndarray of shape (document_count, num_topics)
            Rows sum to 1.

        Examples
        --------
        >>> model = ctm.NetPLSA(4).fit(corpus, links)
        >>> proportions = model.transform_linked([""], [(0, "d2")])
        >>> bool(proportions.argmax() == model.doc_topics[2].argmax())
        True
        """
        new_nodes = self.topics.vectorizer.build_corpus(documents, nlp=nlp)
        num_topics = self.topics.num_topics
        proportions = GraphProportionBlock(
            make_uniform_proportions(len(new_nodes), num_topics),
            self._plsa_settings.alpha,
            as_links(links, new_nodes.index, self.corpus.index),
            self._penalty_weight,
            fixed_neighbors=pad_array(self.doc_topics),
        )
        with ThreadPool(self.workers) as threads:
            mixture = Mixture(new_nodes.counts, self._background_mass, None, threads)
            fold_in_documents(mixture, self.topics.padded_parameters[0], proportions)
        return proportions.values[:, :num_topics].copy()
