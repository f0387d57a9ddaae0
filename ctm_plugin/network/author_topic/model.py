"""`AuthorTopic`: the author-topic model."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ctm_plugin.data import Corpus, DocumentsLike, Grouping, as_corpus, warn_empty_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.network.author_topic.attribution import compute_author_log_posteriors
from ctm_plugin.network.author_topic.sampler import AuthorSampler
from ctm_plugin.numerics import find_top_indices
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import (
    AUTHOR_TOPIC_FOOTPRINT,
    DOCUMENTS,
    ROWS_PER_AUTHOR,
    TOPICS,
    TopicModel,
    TopicSelection,
    attach_labels,
    build_document_ranking,
    build_ranking_table,
    build_topic_ranking_table,
    build_topic_table,
    choose_num_topics,
    count_known_words,
    get_query_counts,
    run_sampler,
)
from ctm_plugin.training import (
    Axis,
    Fitted,
    build_trace_table,
    declare_array,
    declare_matrix,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import (
    Id,
    IdIndex,
    IdSelection,
    SparseMatrix,
    ThreadPool,
    as_list,
    check_integer,
    emit_warning,
    format_value,
    sum_rows,
    to_canonical_csr,
)

AUTHORS = Axis(lambda model: len(model.authors))

_DEFAULT_NUM_TOPICS = 20
_DEFAULT_COLUMN = "authors"
# The weights of an author's documents, and of the corpus, in that author's smoothed proportions.
_DOCUMENT_WEIGHT = 0.7
_CORPUS_WEIGHT = 0.1


def _read_bylines(
    corpus: Corpus, column: str, separator: str | None
) -> tuple[IdIndex, SparseMatrix]:
    """Return the authors in a metadata column, and the (documents, authors) indicator matrix."""
    if corpus.metadata.columns.empty:
        raise InputError(
            f"authors names the column {format_value(column)}, but corpus has no metadata. "
            "Pass a Corpus or DataFrame that has that column."
        )
    groups = Grouping(separator=separator).build_contexts(corpus.metadata, column)
    if not groups.members.nnz:
        raise InputError(
            f"The column {format_value(column)} names no author. Set authors to one that does."
        )
    return IdIndex.from_unique_values(groups.values.iloc[:, 0], "author"), groups.members


def _add_placeholder_authors(bylines: SparseMatrix) -> SparseMatrix:
    """Return `bylines` with a further column for each document that has no author."""
    document_count = bylines.shape[0]
    anonymous_rows = np.flatnonzero(np.diff(bylines.indptr) == 0)
    if len(anonymous_rows):
        emit_warning(
            f"{len(anonymous_rows):,} of {document_count:,} documents have no author. "
            "Each gets its own placeholder author."
        )
    placeholders = sparse.eye_array(document_count, format="csc")[:, anonymous_rows]
    return to_canonical_csr(sparse.hstack([bylines, placeholders]), np.float32)


class AuthorTopic(TopicModel):
    """The author-topic model (Rosen-Zvi et al., 2004), by collapsed Gibbs sampling.

    Each token comes from one of its document's authors, and then from that author's topic
    proportions.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
    iterations : int, optional
        The number of sweeps. By default, the fit stops when its objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core. A sweep uses only one.

    Attributes
    ----------
    topics : Topics
        The topics, with their words and labels.
    corpus : Corpus
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions.
    authors : sequence of ids
        The authors, in the order of every axis of length author_count.
    author_topics : ndarray of shape (author_count, num_topics)
        Each author's topic proportions.
    bylines : sparse array of shape (document_count, author_count)
        1 where a document has an author.
    trace : DataFrame
        The log likelihood per token during the fit. Columns: iteration, objective.

    References
    ----------
    Rosen-Zvi, Griffiths, Steyvers and Smyth (2004). The author-topic model for authors and
    documents. UAI.

    Examples
    --------
    >>> model = ctm.AuthorTopic(4).fit(corpus)
    >>> sorted(model.attribute("The judge and the jury", n=3).author)
    ['law author 0', 'law author 1', 'law author 2']
    """

    kind = "authors"

    authors = Fitted[IdIndex](
        "authors.ids",
        lambda index: index.values,
        lambda archive, _: IdIndex(archive.read_json("authors.ids"), "author"),
    )
    bylines = declare_matrix("authors.bylines", np.float32, DOCUMENTS, AUTHORS)
    author_topics = declare_array("authors.topics", np.float32, AUTHORS, TOPICS)
    _token_counts = declare_array("authors.tokens", np.int64, AUTHORS)

    @start_fit
    def fit(
        self,
        corpus: DocumentsLike,
        authors: str | None = _DEFAULT_COLUMN,
        *,
        separator: str | None = ";",
    ) -> Self:
        """Fit the topics and the authors' proportions, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus or DataFrame
            The training documents, with a metadata column of authors. A document with no author
            gets its own placeholder author, with a warning.
        authors : str or None, default="authors"
            That column. None, which a scikit-learn `Pipeline` passes, means the default.
        separator : str or None, default=";"
            The delimiter of several authors in one string. A list needs none.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.AuthorTopic(4).fit(documents, authors="authors").author_topics.shape
        (12, 4)
        """
        corpus = as_corpus(corpus)
        column = _DEFAULT_COLUMN if authors is None else authors
        author_index, bylines = _read_bylines(corpus, column, separator)
        author_count = len(author_index)
        footprint = AUTHOR_TOPIC_FOOTPRINT.add_rows(ROWS_PER_AUTHOR * author_count)
        num_topics = choose_num_topics(
            corpus, self.settings["num_topics"], _DEFAULT_NUM_TOPICS, footprint
        )
        complete_bylines = _add_placeholder_authors(bylines)
        warn_empty_documents(corpus.counts)
        with ThreadPool(self.workers) as threads:
            sampler = AuthorSampler(
                corpus.counts, complete_bylines, num_topics, self.random_state, threads
            )
            topics, proportions, trace = run_sampler(sampler, corpus, self.iterations)
        doc_topics, author_topics = np.split(proportions, [len(corpus)])
        self.topics = attach_labels(corpus, topics, self.workers)
        self.corpus = corpus
        self.doc_topics = doc_topics
        self.trace = build_trace_table(trace)
        self.authors = author_index
        self.bylines = bylines
        self.author_topics = author_topics[:author_count]
        self._token_counts = sampler.lengths[:author_count]
        return self

    @cached_property
    def _author_documents(self) -> SparseMatrix:
        return self.bylines.T.tocsr()

    @property
    def _document_counts(self) -> np.ndarray:
        return np.diff(self._author_documents.indptr)

    @property
    def _corpus_proportions(self) -> np.ndarray:
        return self.topics.sizes / self.topics.sizes.sum()

    @cached_property
    def _smoothed_author_topics(self) -> np.ndarray:
        """Authors' proportions, mixed with their documents', which include co-authors' topics."""
        document_sums = self._author_documents @ self.doc_topics
        document_means = document_sums / self._document_counts[:, None].astype(np.float32)
        mixed = _DOCUMENT_WEIGHT * document_means + (1 - _DOCUMENT_WEIGHT) * self.author_topics
        corpus_proportions = self._corpus_proportions.astype(np.float32)
        return (1 - _CORPUS_WEIGHT) * mixed + _CORPUS_WEIGHT * corpus_proportions

    def _compute_log_posteriors(self, counts: SparseMatrix) -> np.ndarray:
        return compute_author_log_posteriors(
            counts,
            self.topics.word_topics,
            self._smoothed_author_topics,
            self._document_counts,
            self.workers,
        )

    def _rank_authors(self, scores: np.ndarray, n: int) -> pd.DataFrame:
        return build_ranking_table(
            scores,
            n,
            lambda rows: {
                "author": self.authors.get_ids(rows),
                "score": scores[rows],
                "documents": self._document_counts[rows],
            },
        )

    @use_snapshot
    def profile(self, author: Id, n: int = 10) -> pd.DataFrame:
        """List an author's main topics.

        Parameters
        ----------
        author : id
            The author.
        n : int, default=10
            The number of topics.

        Returns
        -------
        DataFrame
            Columns: topic, label, and weight, the topic's share of the author's tokens.

        Examples
        --------
        >>> ctm.AuthorTopic(4).fit(corpus).profile("law author 0", n=1).weight.round(1).tolist()
        [1.0]
        """
        weights = self.author_topics[self.authors.get_row(author)]
        topic_indices = find_top_indices(weights, check_integer("n", n))
        return build_topic_table(self.topics, topic_indices, weight=weights[topic_indices])

    @use_snapshot
    def experts(self, topic: TopicSelection = None, n: int = 10) -> pd.DataFrame:
        """List the authors with the most tokens in each topic.

        Parameters
        ----------
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=10
            Authors per topic.

        Returns
        -------
        DataFrame
            Columns: topic, label, rank, author, and score, the author's share of the topic.

        Examples
        --------
        >>> model = ctm.AuthorTopic(4).fit(corpus)
        >>> sorted(model.experts(model.transform(["comet"]).argmax(), n=3).author)
        ['space author 0', 'space author 1', 'space author 2']
        """
        topic_indices = self.topics.check_indices(topic)
        counts = self.author_topics[:, topic_indices] * self._token_counts[:, None]
        shares = counts / (counts.sum(axis=0) + 1e-30)
        return build_topic_ranking_table(
            self.topics,
            topic_indices,
            shares.T,
            n,
            lambda _, rows, scores: {"author": self.authors.get_ids(rows), "score": scores},
        )

    @use_snapshot
    def author_scores(self, documents: DocumentsLike, *, nlp: Pipeline | None = None) -> np.ndarray:
        """Compute the log probability that each author wrote each document.

        The prior is proportional to an author's number of documents. A document counts as at most
        twelve independent tokens.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            The documents to attribute.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        ndarray of shape (document_count, author_count)
            The columns are in the order of `authors`.

        Examples
        --------
        >>> scores = ctm.AuthorTopic(4).fit(corpus).author_scores(["comet orbit", "judge"])
        >>> scores.shape, np.exp(scores).sum(axis=1).round(3).tolist()
        ((2, 12), [1.0, 1.0])
        """
        return self._compute_log_posteriors(count_known_words(self.topics, documents, nlp))

    @use_snapshot
    def attribute(self, text: str, n: int = 10, *, nlp: Pipeline | None = None) -> pd.DataFrame:
        """List the most probable authors of a text.

        Parameters
        ----------
        text : str
            Any text.
        n : int, default=10
            The number of authors.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            Columns: rank, author, score (as in `author_scores`), and documents, the author's
            number of training documents.

        Examples
        --------
        >>> sorted(ctm.AuthorTopic(4).fit(corpus).attribute("Garlic butter", n=3).author)
        ['cooking author 0', 'cooking author 1', 'cooking author 2']
        """
        return self._rank_authors(self.author_scores([text], nlp=nlp)[0], n)

    @use_snapshot
    def reviewers(
        self,
        text: str | None = None,
        authors: IdSelection | None = None,
        n: int = 10,
        *,
        id: Id | None = None,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """Suggest reviewers: as `attribute`, but without the authors and their co-authors.

        Parameters
        ----------
        text : str, optional
            The text to review. Pass this or `id`.
        authors : id or list of ids, optional
            The authors of the text.
        n : int, default=10
            The number of reviewers.
        id : id, optional
            A training document to review. Its authors are added to `authors`.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            The columns of `attribute`.

        Examples
        --------
        >>> model = ctm.AuthorTopic(4).fit(corpus)
        >>> sorted(model.reviewers("The judge and the jury", "law author 0", n=2).author)
        ['law author 1', 'law author 2']
        """
        document_rows, counts = get_query_counts(self.topics, self.corpus, id, text, nlp)
        author_ids = [] if authors is None else as_list(authors)
        author_rows = self.authors.find_rows(author_ids)
        is_unknown = author_rows < 0
        if is_unknown.any():
            emit_warning(
                f"{is_unknown.sum()} authors are not in the model "
                f"(first: {format_value(author_ids[author_rows.argmin()])}), "
                "so their co-authors cannot be excluded."
            )
        author_rows = np.append(author_rows[~is_unknown], self.bylines[document_rows].indices)
        authored_rows = self._author_documents[author_rows].indices
        scores = self._compute_log_posteriors(counts)[0]
        scores[self.bylines[authored_rows].indices] = -np.inf
        return self._rank_authors(scores, n)

    @use_snapshot
    def similar_authors(self, author: Id, n: int = 10) -> pd.DataFrame:
        """List the authors whose topic proportions are most similar to an author's.

        Parameters
        ----------
        author : id
            The author, who is excluded from the result.
        n : int, default=10
            The number of authors.

        Returns
        -------
        DataFrame
            Columns: rank, author, score (the Bhattacharyya coefficient), documents.

        Examples
        --------
        >>> sorted(ctm.AuthorTopic(4).fit(corpus).similar_authors("law author 0", n=2).author)
        ['law author 1', 'law author 2']
        """
        row = self.authors.get_row(author)
        root_proportions = np.sqrt(self._smoothed_author_topics)
        scores = root_proportions @ root_proportions[row]
        scores[row] = -np.inf
        return self._rank_authors(scores, n)

    @use_snapshot
    def unusual(self, author: Id | None = None, n: int = 10) -> pd.DataFrame:
        """List an author's least typical documents, or the least typical authors.

        Parameters
        ----------
        author : id, optional
            The author whose documents to rank. By default, the authors are ranked.
        n : int, default=10
            The number of documents or authors.

        Returns
        -------
        DataFrame
            For documents: rank, id, score, title. The score is the document's perplexity under
            the proportions of the author's other documents, divided by that under its own.
            For authors: rank, author, score, documents. The score is the Kullback-Leibler
            divergence from the corpus's proportions, shrunk toward 0 for authors with few tokens.

        Examples
        --------
        >>> documents.loc[0, "authors"] = "law author 0"  # d0 is about space.
        >>> ctm.AuthorTopic(4).fit(documents).unusual("law author 0", n=1).id.item()
        'd0'
        """
        if author is None:
            return self._rank_authors(self._compute_author_divergences(), n)
        rows = self._author_documents[[self.authors.get_row(author)]].indices
        scores = np.full(len(self.corpus), -np.inf)
        scores[rows] = self._compute_perplexity_ratios(rows)
        return build_document_ranking(self.corpus, scores, n, "id")

    def _compute_author_divergences(self) -> np.ndarray:
        log_ratios = np.log(self.author_topics / (self._corpus_proportions + 1e-12))
        divergences = (self.author_topics * log_ratios).sum(axis=1)
        token_counts = self._token_counts
        return divergences * token_counts / (token_counts + token_counts.mean())

    def _compute_perplexity_ratios(self, rows: np.ndarray) -> list[float]:
        """Return each row's perplexity under the other rows' topics, over that under its own."""
        topic_counts = self.doc_topics[rows] * sum_rows(self.corpus.counts[rows])[:, None]
        leave_one_out_counts = topic_counts.sum(axis=0) - topic_counts + self.topics.alpha
        ratios = []
        for row, other_counts in zip(rows, leave_one_out_counts, strict=True):
            counts = self.corpus.counts[[row]]
            word_topics = self.topics.word_topics[counts.indices]
            own_probabilities = word_topics @ self.doc_topics[row]
            other_probabilities = word_topics @ (other_counts / other_counts.sum())
            log_ratio = counts.data @ np.log(own_probabilities / other_probabilities)
            ratios.append(np.exp(log_ratio / max(counts.data.sum(), 1)))
        return ratios
