"""`Recommender`, the base class of the models that are fitted to documents and reads."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from ctm_plugin.data import (
    Corpus,
    DocumentsLike,
    EmbeddingsLike,
    PairsLike,
    as_interactions,
    warn_empty_documents,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import find_top_indices
from ctm_plugin.parallel import ClientLike, Reference, open_executor
from ctm_plugin.recommend import ranking, updates
from ctm_plugin.recommend.duplicates import DuplicateFilter, find_duplicate_groups
from ctm_plugin.recommend.edits import Edit, build_edit
from ctm_plugin.recommend.explanation import (
    Explanation,
    build_explanation_table,
    build_influence_table,
    build_reasons_table,
)
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.filters import Conditions, DocumentFilter
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.library import build_library_table
from ctm_plugin.recommend.readership import (
    build_readership_table,
    compute_max_offsets,
    score_lists,
)
from ctm_plugin.recommend.scoring import Scorer, TimeLike, parse_now
from ctm_plugin.recommend.user_batch import UserBatch, get_csr_rows
from ctm_plugin.recommend.vectors import DenseVectors, build_dense_vectors, write_vectors
from ctm_plugin.storage import Archive
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import (
    DOCUMENTS,
    TOPICS,
    TopicModel,
    TopicSelection,
    get_distinct_rows,
    get_result_rows,
    infer_proportions,
    remove_documents,
    tables,
)
from ctm_plugin.training import (
    Axis,
    Fitted,
    clear_caches,
    declare_array,
    make_reference,
    publish_update,
    restore_estimator,
    select_along,
    use_snapshot,
)
from ctm_plugin.utils import (
    Id,
    IdIndex,
    IdSelection,
    PathLike,
    ThreadPool,
    check_choice,
    check_float,
    check_integer,
    count_row_nonzeros,
    emit_warning,
    open_blas_pool,
)

USERS = Axis(lambda model: len(model.users))


def _decode_duplicate_groups(archive: Archive, model: "Recommender") -> np.ndarray:
    if "duplicate_groups" not in archive:  # Format 1 has no such entry.
        return find_duplicate_groups(model.corpus)
    return archive.read_array("duplicate_groups", np.int32, len(model.corpus))


class Recommender(TopicModel):
    """The queries and updates of `CTR` and `CTPF`. A subclass supplies `fit` and the hooks.

    Attributes
    ----------
    history : History
        Each user's reads and ratings.
    user_vectors : ndarray of shape (user_count, num_topics)
        Each user's preferences, u.
    item_vectors : ndarray of shape (document_count, num_topics)
        Each document's factors, v. The dot product u.v is the main term of a score.
    text_vectors : ndarray of shape (document_count, num_topics)
        The part of `item_vectors` that the text predicts. The rest is learned from reads.
    """

    format_version = 2

    history = Fitted[History](
        "readers",
        History.to_entries,
        lambda archive, model: History.from_archive(archive / "readers", len(model.corpus)),
        {USERS: History.select_users, DOCUMENTS: History.select_documents},
    )
    user_vectors = declare_array("readers.vectors", np.float32, USERS, TOPICS)
    item_vectors = declare_array("item_vectors", np.float32, DOCUMENTS, TOPICS)
    text_vectors = declare_array("text_vectors", np.float32, DOCUMENTS, TOPICS, lazy=True)
    _duplicate_groups = Fitted[np.ndarray](
        "duplicate_groups", np.asarray, _decode_duplicate_groups, {DOCUMENTS: np.take}, lazy=True
    )

    # Subclass hooks

    @abstractmethod
    def _fold_in_user(self, user: UserBatch) -> UserBatch:
        """Return one user with the vector that their likes and any text imply."""

    @abstractmethod
    def _compute_attributions(self, user: UserBatch) -> np.ndarray:
        """Return (like_count, num_topics): the part of one user's vector due to each like."""

    @abstractmethod
    def _compute_corrected_proportions(self, item_rows: np.ndarray) -> np.ndarray:
        """Return (len(item_rows), num_topics): topic proportions, corrected by the reads."""

    @abstractmethod
    def _append_item_factors(self, documents: Corpus, doc_topics: np.ndarray) -> None:
        """Extend `item_vectors`, `text_vectors` and the subclass's fields by unread documents."""

    @abstractmethod
    def _refit_users(self, user_rows: np.ndarray, threads: ThreadPool) -> None:
        """Overwrite `user_vectors[user_rows]`, with the documents' factors fixed."""

    @abstractmethod
    def _refit_items(self, item_rows: np.ndarray, threads: ThreadPool) -> None:
        """Overwrite `item_vectors[item_rows]`, with the users' factors fixed."""

    def _append_side_information(
        self, links: PairsLike | None, embeddings: EmbeddingsLike | None
    ) -> None:
        """Extend any side information to the documents that were appended to `corpus`."""
        if links is not None or embeddings is not None:
            raise InputError(
                f"{type(self).__name__} cannot use links or embeddings. Omit them, or fit a CTR."
            )

    @cached_property
    def _scorer(self) -> Scorer:
        """The dot product, unless a subclass adds terms."""
        return Scorer(self.item_vectors, self.text_vectors, self._feedback)

    @cached_property
    def _feedback(self) -> Feedback:
        """What the model is fitted to: only the likes, unless a subclass uses more."""
        return Feedback(self.history.likes)

    def __reference__(self) -> Reference["Recommender"] | None:
        return make_reference(self, partial(restore_estimator, type(self)))

    # Users

    @property
    def users(self) -> IdIndex:
        """The user ids, in the order of the rows of `user_vectors`."""
        return self.history.users

    def _get_users(self, user_rows: np.ndarray) -> UserBatch:
        return self._feedback.select_users(user_rows, self.user_vectors)

    def _get_user(
        self, user: Id, items: IdSelection | None = None, now: float | None = None
    ) -> UserBatch:
        """Return a training user, with any `items` as their latest likes."""
        batch = self._get_users(self.users.get_rows([user]))
        if items is None or not len(liked_rows := get_distinct_rows(self.corpus, items)):
            return batch
        if now is None and self._feedback.timed_likes is not None:
            now = self._feedback.timed_likes.times[-1]
        return self._fold_in_user(batch.add_likes(liked_rows, now))

    def _build_anonymous_user(
        self, items: IdSelection | None, text: str | None, nlp: Pipeline | None
    ) -> UserBatch:
        liked_rows = get_distinct_rows(self.corpus, items)
        text_corpus = self.topics.vectorizer.build_corpus([text], nlp=nlp) if text else None
        if text_corpus is not None and not text_corpus.counts.nnz:
            emit_warning("text has no word in the model's vocabulary, so it is ignored.")
            text_corpus = None
        return self._fold_in_user(UserBatch.from_query(liked_rows, text_corpus))

    @use_snapshot
    def libraries(self) -> pd.DataFrame:
        """List every user with their number of reads.

        Returns
        -------
        DataFrame
            Columns: user, reads.

        Examples
        --------
        >>> ctr.libraries().head(2)
          user  reads
        0   u0      6
        1   u1      6
        """
        user_ids = self.users.get_ids(np.arange(len(self.users)))
        return pd.DataFrame({"user": user_ids, "reads": count_row_nonzeros(self.history.seen)})

    @use_snapshot
    def library(self, user: Id) -> pd.DataFrame:
        """List the documents that a user has read.

        Parameters
        ----------
        user : id
            A user of the model.

        Returns
        -------
        DataFrame
            Columns: item, rating (NaN for an unrated read), title. If the log has them, also time
            (of the first read) and weight (the total, which is negative for a dislike).

        Examples
        --------
        >>> set(ctr.library("u0").item) == set(reads.item[reads.user == "u0"])
        True
        """
        return build_library_table(self.history, self.corpus, self.users.get_row(user))

    @use_snapshot
    def profile(self, user: Id, n: int = 10) -> pd.DataFrame:
        """List the topics that a user prefers.

        Parameters
        ----------
        user : id
            A user of the model.
        n : int, default=10
            The number of topics.

        Returns
        -------
        DataFrame
            Columns: topic, label, weight (in the user's vector), and share (the topic's mean
            proportion in the user's likes).

        Examples
        --------
        >>> ctr.profile("u0", n=2).share.round(1).tolist()
        [1.0, 0.0]
        """
        batch = self._get_user(user)
        weights = batch.vectors[0]
        liked_rows = batch.likes.indices[batch.likes.data > 0]
        shares = self.doc_topics[liked_rows].sum(axis=0) / max(len(liked_rows), 1)
        top_topics = find_top_indices(weights, check_integer("n", n))
        return tables.build_topic_table(
            self.topics, top_topics, weight=weights[top_topics], share=shares[top_topics]
        )

    # Rankings

    def _get_scorer(self, now: float | None) -> Scorer:
        return self._scorer if now is None else self._scorer.shift_time(now)

    @cached_property
    def _document_filter(self) -> DocumentFilter:
        return DocumentFilter(self.corpus)

    @cached_property
    def _duplicate_filter(self) -> DuplicateFilter:
        return DuplicateFilter(self._duplicate_groups)

    def _check_list_options(
        self,
        n: int,
        candidates: IdSelection | None,
        exclude: IdSelection | None,
        where: Conditions | None,
        diversity: float,
        keep_duplicates: bool,
        now: TimeLike | None,
    ) -> ranking.ListOptions:
        return ranking.ListOptions(
            check_integer("n", n),
            self._document_filter.find_excluded_rows(candidates, exclude, where),
            check_float("diversity", diversity, 0, 1),
            check_choice("keep_duplicates", keep_duplicates, (False, True)),
            parse_now(now, self._feedback),
        )

    def _create_list_builder(self, options: ranking.ListOptions) -> ranking.ListBuilder:
        return ranking.ListBuilder(
            options,
            self._get_scorer(options.now),
            None if options.keep_duplicates else self._duplicate_filter,
            self.doc_topics if options.diversity else None,
        )

    @use_snapshot
    def scores(
        self,
        users: IdSelection,
        *,
        now: TimeLike | None = None,
    ) -> np.ndarray:
        """Score every document for some users, including the documents that they have read.

        Parameters
        ----------
        users : id or list of ids
            Users of the model.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        ndarray of shape (user_count, document_count)
            A user with no likes has the scores of the popular list, as in `recommend`.

        Examples
        --------
        >>> ctr.scores(["u0", "u1"]).shape
        (2, 80)
        """
        scorer = self._get_scorer(parse_now(now, self._feedback))
        return scorer.score_with_fallback(self._get_users(self.users.get_rows(users)))[0]

    @use_snapshot
    def recommend(
        self,
        user: Id,
        n: int = 10,
        *,
        candidates: IdSelection | None = None,
        exclude: IdSelection | None = None,
        items: IdSelection | None = None,
        where: Conditions | None = None,
        diversity: float = 0,
        keep_duplicates: bool = False,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Recommend the highest-scoring documents that a user has not read.

        Parameters
        ----------
        user : id
            A user of the model. An unknown id raises `UnknownIdError`; use `recommend_for` for a
            user who is not in `users`.
        n : int, default=10
            The most documents to return.
        candidates : id or list of ids, optional
            The documents to rank. By default, all.
        exclude : id or list of ids, optional
            Documents to leave out. Unknown ids, here and in `candidates`, are skipped with a
            warning.
        items : id or list of ids, optional
            The documents of the current visit, which count as the user's latest likes.
        where : dict, optional
            Conditions by metadata column, which must all hold: a value, a list of values, or
            inclusive bounds, as in ``{"venue": ["ACL"], "year": {"min": 2020}}``.
        diversity : float, default=0
            From 0 to 1, the weight of a document's difference in topics from those ranked above it.
        keep_duplicates : bool, default=False
            Keep near-duplicates of higher-scoring documents and of documents that were read.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: rank, item, score, popular, title. For a user with no likes, popular is true
            and score is the fraction of users who like the document. If the log's times carry a
            signal, recent likes count more, so the list is what is trending.

        Examples
        --------
        >>> best = ctr.recommend("u2", n=3)
        >>> documents.set_index("id").subject[best.item].tolist()
        ['law', 'law', 'law']
        >>> recent = ctr.recommend("u2", where={"subject": "law", "year": {"min": 2009}})
        >>> sorted(recent.item)
        ['d74', 'd78']
        """
        options = self._check_list_options(
            n, candidates, exclude, where, diversity, keep_duplicates, now
        )
        batch = self._get_user(user, items, options.now)
        reads = get_csr_rows(self.history.seen, self.users.get_rows([user]))
        return self._create_list_builder(options).build_table(self.corpus, batch, reads)

    @use_snapshot
    def recommend_for(
        self,
        items: IdSelection | None = None,
        text: str | None = None,
        n: int = 10,
        *,
        candidates: IdSelection | None = None,
        exclude: IdSelection | None = None,
        nlp: Pipeline | None = None,
        where: Conditions | None = None,
        diversity: float = 0,
        keep_duplicates: bool = False,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Recommend documents for an anonymous user who likes some items, a text, or both.

        Parameters
        ----------
        items : id or list of ids, optional
            The liked documents, which are left out of the result.
        text : str, optional
            A text that weighs as much as all `items` together.
        n : int, default=10
            The most documents to return.
        candidates : id or list of ids, optional
            The documents to rank. By default, all.
        exclude : id or list of ids, optional
            Documents to leave out. Unknown ids, here and in `candidates`, are skipped with a
            warning.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs for `text`.
        where : dict, optional
            Conditions by metadata column, which must all hold: a value, a list of values, or
            inclusive bounds, as in ``{"venue": ["ACL"], "year": {"min": 2020}}``.
        diversity : float, default=0
            From 0 to 1, the weight of a document's difference in topics from those ranked above it.
        keep_duplicates : bool, default=False
            Keep near-duplicates of higher-scoring documents and of documents that were read.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: rank, item, score, popular, title. Without `items` and `text`, popular is true,
            and the list is that of a user with no likes in `recommend`.

        Examples
        --------
        >>> best = ctr.recommend_for(text="a piano concert", n=2)
        >>> documents.set_index("id").subject[best.item].tolist()
        ['music', 'music']
        """
        options = self._check_list_options(
            n, candidates, exclude, where, diversity, keep_duplicates, now
        )
        batch = self._build_anonymous_user(items, text, nlp)
        return self._create_list_builder(options).build_table(self.corpus, batch)

    @use_snapshot
    def recommend_all(
        self,
        n: int = 10,
        *,
        candidates: IdSelection | None = None,
        exclude: IdSelection | None = None,
        client: ClientLike | None = None,
        where: Conditions | None = None,
        diversity: float = 0,
        keep_duplicates: bool = False,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Recommend documents for every user.

        Parameters
        ----------
        n : int, default=10
            The most documents for each user.
        candidates : id or list of ids, optional
            The documents to rank. By default, all.
        exclude : id or list of ids, optional
            Documents to leave out. Unknown ids, here and in `candidates`, are skipped with a
            warning.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, whose workers then compute the scores.
        where : dict, optional
            Conditions by metadata column, which must all hold: a value, a list of values, or
            inclusive bounds, as in ``{"venue": ["ACL"], "year": {"min": 2020}}``.
        diversity : float, default=0
            From 0 to 1, the weight of a document's difference in topics from those ranked above it.
        keep_duplicates : bool, default=False
            Keep near-duplicates of higher-scoring documents and of documents that were read.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: user, rank, item, score, popular, as in `recommend`.

        Examples
        --------
        >>> ctr.recommend_all(n=3).shape
        (120, 5)
        """
        batches = self.recommend_batches(
            n,
            candidates=candidates,
            exclude=exclude,
            client=client,
            where=where,
            diversity=diversity,
            keep_duplicates=keep_duplicates,
            now=now,
        )
        return pd.concat(batches, ignore_index=True)

    @use_snapshot
    def recommend_batches(
        self,
        n: int = 10,
        *,
        candidates: IdSelection | None = None,
        exclude: IdSelection | None = None,
        client: ClientLike | None = None,
        where: Conditions | None = None,
        diversity: float = 0,
        keep_duplicates: bool = False,
        now: TimeLike | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of `recommend_all` in batches, to write them in constant memory.

        Parameters
        ----------
        n : int, default=10
            The most documents for each user.
        candidates : id or list of ids, optional
            The documents to rank. By default, all.
        exclude : id or list of ids, optional
            Documents to leave out. Unknown ids, here and in `candidates`, are skipped with a
            warning.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, whose workers then compute the scores.
        where : dict, optional
            Conditions by metadata column, which must all hold: a value, a list of values, or
            inclusive bounds, as in ``{"venue": ["ACL"], "year": {"min": 2020}}``.
        diversity : float, default=0
            From 0 to 1, the weight of a document's difference in topics from those ranked above it.
        keep_duplicates : bool, default=False
            Keep near-duplicates of higher-scoring documents and of documents that were read.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Yields
        ------
        DataFrame
            Columns: user, rank, item, score, popular. A user's rows are all in one batch.

        Examples
        --------
        >>> sum(len(batch) for batch in ctr.recommend_batches(n=3))
        120
        """
        options = self._check_list_options(
            n, candidates, exclude, where, diversity, keep_duplicates, now
        )
        task_bounds = ranking.iter_task_bounds(len(self.users), len(self.corpus), options.n)
        calls = ([bounds] for bounds in task_bounds)
        with open_executor(self.workers, client) as executor:
            for recommendations in executor.stream_tasks(
                Recommender._run_ranking_task, [self, options], calls
            ):
                yield recommendations.to_table(self.users, self.corpus.index)

    def _run_ranking_task(
        self, options: ranking.ListOptions, bounds: list[int], workers: int
    ) -> ranking.Recommendations:
        """A method, so that a Dask worker can open the saved model in place of receiving it."""
        return ranking.recommend_for_batches(
            self._create_list_builder(options), self.history, self.user_vectors, bounds, workers
        )

    @use_snapshot
    def likely_readers(
        self,
        item: Id,
        n: int = 10,
        *,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """List the users who score a document highest and have not read it.

        Parameters
        ----------
        item : id
            The document.
        n : int, default=10
            The most users to return.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: rank, user, score. A user with no likes is never listed.

        Examples
        --------
        >>> [int(user[1:]) % 4 for user in ctr.likely_readers("d78", n=3).user]
        [2, 2, 2]
        """
        item_row = self.corpus.index.get_row(item)
        scorer = self._get_scorer(parse_now(now, self._feedback))
        scores = ranking.score_item(scorer, self.user_vectors, item_row)
        reader_rows, _ = self.history.seen[:, [item_row]].nonzero()
        scores[reader_rows] = -np.inf
        return tables.build_ranking_table(
            scores, n, lambda rows: {"user": self.users.get_ids(rows), "score": scores[rows]}
        )

    def _sum_similarities(self, rows: np.ndarray) -> np.ndarray:
        """Average the similarity of topic proportions with the cosine of item vectors."""
        unit_vector_sum = (self.item_vectors[rows] / self._item_norms[rows, None]).sum(axis=0)
        cosines = self.item_vectors @ unit_vector_sum / self._item_norms
        return (super()._sum_similarities(rows) + cosines) / 2

    @cached_property
    def _item_norms(self) -> np.ndarray:
        return np.sqrt(np.einsum("dk,dk->d", self.item_vectors, self.item_vectors)) + 1e-30

    # Explanations

    @use_snapshot
    def explain(
        self,
        user: Id,
        item: Id,
        n: int = 5,
        *,
        items: IdSelection | None = None,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Split a user's score for a document into components that sum to it.

        Parameters
        ----------
        user : id
            A user of the model.
        item : id
            The document.
        n : int, default=5
            The number of topics that get their own row.
        items : id or list of ids, optional
            The documents of the current visit, which count as the user's latest likes.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            One row for each of the `n` largest topics, for the other topics together, and for each
            further term of the score. Columns: topic, label; text and readership, the parts due to
            the document's text and to its readers; score, their sum; and reads, the user's likes
            that contribute most.

        Examples
        --------
        >>> components = ctr.explain("u2", "d78")
        >>> bool(np.isclose(components.score.sum(), ctr.scores("u2")[0, 78], atol=1e-5))
        True
        """
        time = parse_now(now, self._feedback)
        batch = self._get_user(user, items, time)
        return self._build_explanation_table(batch, self.corpus.index.get_row(item), n, time)

    @use_snapshot
    def explain_for(
        self,
        item: Id,
        items: IdSelection | None = None,
        text: str | None = None,
        n: int = 5,
        *,
        nlp: Pipeline | None = None,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Split a score of `recommend_for` into components that sum to it.

        Parameters
        ----------
        item : id
            The document to explain.
        items : id or list of ids, optional
            The documents that the anonymous user likes.
        text : str, optional
            A text that weighs as much as all `items` together.
        n : int, default=5
            The number of topics that get their own row.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs for `text`.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: topic, label, text, readership, score, reads, as in `explain`. With a `text`,
            also from_text, whether it is among the main causes of the component.

        Examples
        --------
        >>> ctr.explain_for("d78", items=["d2"]).reads[0]
        ['d2']
        """
        item_row = self.corpus.index.get_row(item)
        batch = self._build_anonymous_user(items, text, nlp)
        return self._build_explanation_table(batch, item_row, n, parse_now(now, self._feedback))

    @use_snapshot
    def reasons(
        self,
        suggested: IdSelection | pd.DataFrame,
        *,
        user: Id | None = None,
        items: IdSelection | None = None,
        text: str | None = None,
        n: int = 2,
        nlp: Pipeline | None = None,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """Explain in brief why documents are recommended for a user, or for items and a text.

        Parameters
        ----------
        suggested : list of ids or DataFrame
            The documents to explain, or the table that recommended them.
        user : id, optional
            A user of the model, as in `recommend`.
        items : id or list of ids, optional
            The documents of the user's current visit, or else those that an anonymous user likes.
        text : str, optional
            In place of `user`, a text that an anonymous user likes.
        n : int, default=2
            The most topics and likes to name for each document.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs for `text`.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: item; topics and labels, the topics that contribute most; reads and titles,
            the likes that contribute most. With a `text`, also from_text, whether it is among the
            main causes; reads then omits the likes that contribute far less.

        Examples
        --------
        >>> ctr.reasons(["d6", "d7"], items=["d2", "d3"], n=1).reads.tolist()
        [['d2'], ['d3']]
        """
        if user is None and items is None and text is None:
            raise InputError("Pass user, items or text.")
        if user is not None and text is not None:
            raise InputError("Pass either user, or text for an anonymous user; not both.")
        time = parse_now(now, self._feedback)
        item_rows = get_result_rows(self.corpus, suggested)
        if user is None:
            batch = self._build_anonymous_user(items, text, nlp)
        else:
            batch = self._get_user(user, items, time)
        explanation = self._explain_scores(self._get_scorer(time), batch, item_rows)
        return build_reasons_table(explanation, self.topics, self.corpus, item_rows, n)

    @use_snapshot
    def influences(
        self,
        user: Id,
        item: Id,
        n: int = 5,
        *,
        items: IdSelection | None = None,
        now: TimeLike | None = None,
    ) -> pd.DataFrame:
        """List the likes that contribute most to a user's score for a document.

        Parameters
        ----------
        user : id
            A user of the model.
        item : id
            The document.
        n : int, default=5
            The most likes to return.
        items : id or list of ids, optional
            The documents of the current visit, which count as the user's latest likes.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DataFrame
            Columns: rank, item, score (the like's part of the document's score), title.

        Examples
        --------
        >>> set(ctr.influences("u2", "d78", n=6).item) == set(ctr.library("u2").item)
        True
        """
        time = parse_now(now, self._feedback)
        batch = self._get_user(user, items, time)
        item_rows = self.corpus.index.get_rows([item])
        explanation = self._explain_scores(self._get_scorer(time), batch, item_rows)
        return build_influence_table(explanation, self.corpus, n)

    def _explain_scores(
        self, scorer: Scorer, user: UserBatch, item_rows: np.ndarray
    ) -> Explanation:
        return scorer.explain_scores(user, self._compute_attributions(user), item_rows)

    def _build_explanation_table(
        self, user: UserBatch, item_row: int, n: int, now: float | None
    ) -> pd.DataFrame:
        scorer = self._get_scorer(now)
        return build_explanation_table(
            self._explain_scores(scorer, user, np.array([item_row])),
            scorer.fallback_scores[item_row],
            self.topics.labels,
            self.corpus.index,
            check_integer("n", n),
        )

    @use_snapshot
    def corrections(self, item: Id, n: int = 10) -> pd.DataFrame:
        """List a document's main topics, before and after the correction by its reads.

        Parameters
        ----------
        item : id
            The document.
        n : int, default=10
            The number of topics.

        Returns
        -------
        DataFrame
            Columns: topic, label, before and after, the topic's two proportions.

        Examples
        --------
        >>> unread = ctr.corrections("d78")
        >>> np.allclose(unread.before, unread.after, atol=1e-4)
        True
        """
        item_rows = self.corpus.index.get_rows([item])
        (before,) = self.doc_topics[item_rows]
        (after,) = self._compute_corrected_proportions(item_rows)
        top_topics = find_top_indices(np.maximum(before, after), check_integer("n", n))
        return tables.build_topic_table(
            self.topics, top_topics, before=before[top_topics], after=after[top_topics]
        )

    @use_snapshot
    def readership(
        self,
        topic: TopicSelection = None,
        n: int = 5,
        *,
        about: float = 0.1,
        not_about: float = 0.02,
    ) -> pd.DataFrame:
        """List, for each topic, documents by whether their text and their readers belong to it.

        The three lists hold the documents that are about the topic and read by its readers, about
        it and read by others, and not about it but read by its readers. Only documents with a like
        are listed, each in at most one of a topic's lists, so a list may be short.

        Parameters
        ----------
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=5
            The most documents in each list.
        about : float, default=0.1
            A document is about a topic if its proportion is at least this.
        not_about : float, default=0.02
            A document is not about a topic if its proportion is below this.

        Returns
        -------
        DataFrame
            Columns: topic, label, list, rank, item, score, title.

        Examples
        --------
        >>> ctr.readership(topic=0, n=1)["list"][0]
        'about it, read here'
        """
        topic_indices = self.topics.check_indices(topic)
        n = check_integer("n", n)
        about = check_float("about", about, 0, 1)
        not_about = check_float("not_about", not_about, 0, 1)
        item_rows = np.flatnonzero(self.history.popularity)
        max_offsets = self._max_offsets[item_rows]
        list_scores = (
            score_lists(
                self.doc_topics[item_rows, topic_index],
                self.item_vectors[item_rows, topic_index],
                self.text_vectors[item_rows, topic_index],
                max_offsets,
                about,
                not_about,
            )
            for topic_index in topic_indices
        )
        return build_readership_table(
            self.topics, self.corpus, topic_indices, item_rows, list_scores, n
        )

    @cached_property
    def _max_offsets(self) -> np.ndarray:
        return compute_max_offsets(self.item_vectors, self.text_vectors)

    # Export

    @use_snapshot
    def compute_vectors(self, *, now: TimeLike | None = None) -> DenseVectors:
        """Compute user and item vectors whose dot products approximate the scores.

        They omit the terms that have no low-rank form: shared words, readers and features, direct
        links, and embeddings. For `CTPF` and the paper's CTR, they are exact.

        Parameters
        ----------
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        DenseVectors
            With the arrays user_ids, user_vectors, item_ids and item_vectors; and recall, the share
            of the top 10 by `scores` that the dot product recovers, for up to 1,000 sampled users.

        Examples
        --------
        >>> vectors = ctr.compute_vectors()
        >>> (vectors.user_vectors @ vectors.item_vectors.T).shape
        (40, 80)
        """
        scorer = self._get_scorer(parse_now(now, self._feedback))
        return build_dense_vectors(scorer, self.history, self.user_vectors, self.corpus.index)

    @use_snapshot
    def export_vectors(self, path: PathLike, *, now: TimeLike | None = None) -> float:
        """Write the vectors of `compute_vectors`, with their ids, for an inner-product index.

        Parameters
        ----------
        path : path
            A .parquet file, with the columns kind (user or item), id (as text) and vector; or an
            .npz file, with the arrays user_ids, user_vectors, item_ids and item_vectors.
        now : str, number or datetime, optional
            The time of the query, in the format of the reads' times. By default, the latest.

        Returns
        -------
        float
            The measured share of the top 10 that the dot product recovers.

        Examples
        --------
        >>> ctr.export_vectors("vectors.npz") > 0.5
        True
        >>> np.load("vectors.npz")["item_ids"][:2].tolist()
        ['d0', 'd1']
        """
        vectors = self.compute_vectors(now=now)
        write_vectors(vectors, path)
        return vectors.recall

    # Updates

    @publish_update
    def add_documents(
        self,
        documents: DocumentsLike | pd.DataFrame | PathLike,
        ids: Iterable[Id] | None = None,
        *,
        nlp: Pipeline | None = None,
        links: PairsLike | None = None,
        embeddings: EmbeddingsLike | None = None,
    ) -> Self:
        """Add documents, which can be recommended at once. The topics do not change.

        Parameters
        ----------
        documents : list of str, Corpus, DataFrame or path
            The new documents. A DataFrame or a file has the columns of the training file.
        ids : list of ids, optional
            The ids of a list of texts. By default, the next unused row numbers.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.
        links : path, DataFrame or list of pairs, optional
            Links to add, for a `CTR` that was fitted with links.
        embeddings : ndarray, path, function or str, optional
            One row for each of `documents`, for a `CTR` that was fitted with embeddings. By
            default, the fit's function or model computes them. A function is not saved.

        Returns
        -------
        self

        Examples
        --------
        >>> ctr = ctr.add_documents(["The jury reached a verdict."], ids=["new"])
        >>> ctr.recommend("u2", candidates=["new", "d79"]).item.tolist()
        ['new', 'd79']
        """
        additions = self.topics.vectorizer.build_additions(documents, ids, nlp)
        self._append_documents(additions, links, embeddings)
        self._duplicate_groups = find_duplicate_groups(self.corpus)
        return self

    def _append_documents(
        self, additions: Corpus, links: PairsLike | None, embeddings: EmbeddingsLike | None
    ) -> None:
        self.corpus = self.corpus.extended(additions)
        warn_empty_documents(additions.counts)
        doc_topics = infer_proportions(self.topics, additions.counts, self.workers)
        self.doc_topics = np.concatenate([self.doc_topics, doc_topics])
        self.history = self.history.append_documents(len(additions))
        self._duplicate_groups = np.pad(self._duplicate_groups, (0, len(additions)))
        self._append_item_factors(additions, doc_topics)
        self._append_side_information(links, embeddings)
        self._refit_rows(updates.NO_ROWS)

    @publish_update
    def update_documents(
        self,
        documents: DocumentsLike | pd.DataFrame | PathLike,
        ids: Iterable[Id] | None = None,
        *,
        nlp: Pipeline | None = None,
        links: PairsLike | None = None,
        embeddings: EmbeddingsLike | None = None,
    ) -> Self:
        """Replace the text and metadata of documents, which keep their reads, links and rows.

        Words and label phrases that occur only in the replaced texts are erased.

        Parameters
        ----------
        documents : list of str, Corpus, DataFrame or path
            The new versions, with the ids of existing documents. A metadata column that is absent
            keeps its values, and a DataFrame without the text columns keeps the texts.
        ids : list of ids, optional
            The ids of a list of texts.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.
        links : path, DataFrame or list of pairs, optional
            Links to add, for a `CTR` that was fitted with links.
        embeddings : ndarray, path, function or str, optional
            One row for each of `documents`, for a `CTR` that was fitted with embeddings. By
            default, the fit's function or model computes them. A function is not saved.

        Returns
        -------
        self

        Examples
        --------
        >>> ctr = ctr.update_documents(["The jury reached a verdict."], ids=["d79"])
        >>> ctr.recommend("u2", n=1, candidates=["d77", "d79"]).item.tolist()
        ['d79']
        """
        edit = build_edit(self.corpus, self.topics.vectorizer, documents, ids, nlp)
        self._apply_edit(edit, links, embeddings)
        return self

    def _apply_edit(
        self, edit: Edit, links: PairsLike | None, embeddings: EmbeddingsLike | None
    ) -> None:
        history = self.history
        is_changed = edit.find_changed_texts()
        self._append_documents(edit.revisions, links, embeddings)
        extended_metadata = self.corpus.metadata
        # A document whose text is unchanged keeps its fitted vectors.
        remove_documents(self, edit.get_source_rows(is_changed))
        self.corpus = edit.restore_ids(self.corpus, extended_metadata)
        self.history = history
        self._duplicate_groups = find_duplicate_groups(self.corpus)
        self._refit_rows(updates.NO_ROWS._replace(item_rows=np.sort(edit.rows[is_changed])))

    @publish_update
    def add_reads(self, reads: PairsLike) -> Self:
        """Add reads by known or new users, and refit those users and documents.

        Parameters
        ----------
        reads : path, DataFrame, list of tuples or sparse matrix
            The new reads, as for `fit`. A rating replaces an earlier one for the same pair.

        Returns
        -------
        self

        Examples
        --------
        >>> ctr = ctr.add_reads([("cook", "d1"), ("cook", "d5")])
        >>> documents.set_index("id").subject[ctr.recommend("cook", n=2).item].tolist()
        ['cooking', 'cooking']
        """
        interactions = as_interactions(reads, self.corpus.index, is_fitted=True)
        self.history = self.history.append_reads(interactions)
        new_user_count = len(self.users) - len(self.user_vectors)
        self.user_vectors = np.pad(self.user_vectors, ((0, new_user_count), (0, 0)))
        self._refit_rows(updates.find_rows_of_reads(self.users, interactions))
        return self

    @publish_update
    def remove(
        self,
        items: IdSelection | None = None,
        users: IdSelection | None = None,
        *,
        reads: PairsLike | None = None,
    ) -> Self:
        """Remove documents, users or single reads, and refit those that lose a read.

        Words and label phrases that occur only in the removed documents are erased too. Unknown
        ids are skipped with a warning, so a removal is idempotent.

        Parameters
        ----------
        items : id or list of ids, optional
            The documents to remove.
        users : id or list of ids, optional
            The users to remove.
        reads : path, DataFrame or list of tuples, optional
            The (user, item) pairs to remove. Their users and documents remain.

        Returns
        -------
        self

        Examples
        --------
        >>> ctr = ctr.remove(items=["d0", "d1"], users="u0")
        >>> len(ctr.corpus), len(ctr.users)
        (78, 39)
        """
        if items is None and users is None and reads is None:
            raise InputError("Pass items, users or reads.")
        remaining = updates.RowSelection(
            item_rows=updates.find_remaining_rows(self.corpus.index, items),
            user_rows=updates.find_remaining_rows(self.users, users),
        )
        is_removed = updates.find_removed_reads(self.history, self.corpus.index, reads)
        affected = updates.find_rows_losing_reads(self.history, remaining, is_removed)
        self.history = updates.remove_reads(self.history, is_removed)
        if len(remaining.item_rows) < len(self.corpus):
            remove_documents(self, remaining.item_rows)
        select_along(self, USERS, remaining.user_rows)
        self._refit_rows(affected)
        return self

    def _refit_rows(self, affected: updates.RowSelection) -> None:
        """Refit the users and documents whose reads have changed. Every update ends with this."""
        if not len(affected.user_rows) and not len(affected.item_rows):
            return
        # The hooks write in place, and concurrent queries still read the previous arrays.
        self.user_vectors = self.user_vectors.copy()
        self.item_vectors = self.item_vectors.copy()
        with open_blas_pool(self.workers) as threads:
            self._refit_users(affected.user_rows, threads)
            self._refit_items(affected.item_rows, threads)
            clear_caches(self)
            self._refit_users(affected.user_rows, threads)
