"""Collaborative topic regression."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ctm_plugin.data import (
    Corpus,
    DocumentsLike,
    EmbeddingsLike,
    PairsLike,
    as_corpus,
    as_interactions,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import compute_gram_matrix, compute_tfidf, pad_array
from ctm_plugin.parallel import ClientLike
from ctm_plugin.recommend.ctr import fold_in, migration
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.edits import edit_side_information
from ctm_plugin.recommend.ctr.estimation import (
    compute_topic_vectors,
    fit_second_stage,
    select_feedback,
)
from ctm_plugin.recommend.ctr.hyperparameters import (
    WORD_PARAMETER_NAMES,
    Hyperparameters,
)
from ctm_plugin.recommend.ctr.ratings import RatingModel, fit_rating_model
from ctm_plugin.recommend.ctr.scorer import BlendedScorer
from ctm_plugin.recommend.ctr.sharded_matrix import SolverTerms
from ctm_plugin.recommend.ctr.side_information import SideInformation, build_side_information
from ctm_plugin.recommend.ctr.signals import Signals
from ctm_plugin.recommend.ctr.temporal import Timeline
from ctm_plugin.recommend.ctr.word_regression import WordFeatures
from ctm_plugin.recommend.duplicates import find_duplicate_groups
from ctm_plugin.recommend.edits import Edit
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.recommender import USERS, Recommender
from ctm_plugin.recommend.scoring import Scorer
from ctm_plugin.recommend.updates import RowSelection
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.storage import Archive
from ctm_plugin.topics import (
    CTR_FOOTPRINT,
    DOCUMENTS,
    METHODS,
    ROWS_PER_USER,
    TOPICS,
    WORDS,
    TopicsLike,
    fit_first_stage,
    infer_proportions,
)
from ctm_plugin.training import (
    Fitted,
    build_trace_table,
    declare_array,
    run_fit,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import (
    IdSelection,
    ThreadPool,
    check_choice,
    check_optional_float,
    drop_empty_columns,
    open_blas_pool,
    to_canonical_csr,
)

DEFAULT_NUM_TOPICS = 200
_MIN_PENALTY = 1e-4


def _decode_word_vectors(archive: Archive, model: "CTR") -> np.ndarray:
    word_count = len(model.topics.words) if model.settings["use_words"] else 0
    return archive.read_array("word_vectors", np.float32, word_count, model.topics.num_topics)


def _select_word_vectors(word_vectors: np.ndarray, word_indices: np.ndarray) -> np.ndarray:
    return word_vectors[word_indices] if len(word_vectors) else word_vectors


def _decode_rating_model(archive: Archive, model: "CTR") -> RatingModel | None:
    if "ratings" not in archive:
        return None
    return RatingModel.from_archive(
        archive / "ratings", len(model.users), len(model.corpus), model.topics.num_topics
    )


def _decode_hyperparameters(archive: Archive, model: "CTR") -> Hyperparameters:
    saved = archive.read_json("fitted")
    if archive.version == 1:
        saved = migration.migrate_hyperparameters(saved, model.settings["use_words"])
    return Hyperparameters.from_json(saved)


def _decode_newness_offsets(archive: Archive, model: "CTR") -> np.ndarray:
    if archive.version == 1:
        return migration.compute_newness_offsets(
            archive, model.history.popularity, model.item_vectors, model.text_vectors
        )
    return archive.read_array("newness_offsets", np.float32, len(model.corpus))


def _decode_side_information(archive: Archive, model: "CTR") -> SideInformation:
    if archive.version == 1:
        return SideInformation.from_document_count(len(model.corpus))
    return SideInformation.from_archive(archive / "side_information", model.corpus)


class CTR(Recommender):
    """Collaborative topic regression (Wang and Blei, 2011).

    Each item vector is predicted from the document's text, plus an offset learned from reads, so a
    document with no reads can be ranked too. By default the score extends the paper's u.v::

        score = gate * (u.v + shared words + shared readers + popularity + side information)

    Each term has a weight that moves smoothly from a cold-start value to a warm one as the document
    gains likes. The gate multiplies the effects of the document's evidence, its momentum and its
    age. All coefficients are fitted to held-out likes: the log's latest windows if its times carry
    a signal, and otherwise a random split.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default, 200, or fewer on a small corpus.
    topics : model, Topics, path or gensim LdaModel, optional
        Fitted topics to use. By default, an `LDA` is fitted first.
    lambda_u : float, optional
        L2 penalty on the user vectors.
    lambda_v : float, optional
        L2 penalty on the offsets of the item vectors from the text vectors.
    lambda_w : float, optional
        L2 penalty on the word vectors, relative to `lambda_v`.
    word_weight : float, optional
        Weight, relative to u.v, of the words that a document shares with the user's likes.
    reader_weight : float, optional
        Weight of the readers that a document shares with the user's likes.
    popularity_weight : float, optional
        Weight of a document's popularity.
    new_weight : float, optional
        Multiplier of the score of a document with no likes. It decays to 1 as likes are added.
    coefficients : dict, optional
        All coefficients of the score, from another model's `chosen`. Nothing is then validated.
    use_words : bool, optional
        Predict item vectors from words as well as topics, and extend the score. False gives the
        paper's model, whose score is u.v on binary likes. By default, True unless `joint` is.
    joint : bool, default=False
        Refit the topics together with the vectors, as in the paper.
    min_rating : float, optional
        The lowest rating that is a like. By default, 4 of 5, or the equivalent on another scale.
    method : {"gibbs", "gensim"}, default="gibbs"
        The inference method of the `LDA`.
    iterations : int, optional
        Iterations of alternating least squares. By default, until the objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    topics : Topics
        The topics, with their words and labels.
    corpus : Corpus
        The documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each document's topic proportions.
    users : sequence of ids
        The users, in the order of `user_vectors`.
    user_vectors : ndarray of shape (user_count, num_topics)
        Each user's preferences, u.
    item_vectors : ndarray of shape (document_count, num_topics)
        Each document's factors, v.
    text_vectors : ndarray of shape (document_count, num_topics)
        The part of `item_vectors` that the text predicts.
    word_vectors : ndarray of shape (word_count, num_topics)
        The regression from tf-idf to `text_vectors`. It has no rows in the paper's model.
    chosen : dict
        The penalties and coefficients in use.
    trace : DataFrame
        The log posterior, up to a constant, during the fit. Columns: iteration, objective.

    References
    ----------
    Wang, C. and Blei, D. M. (2011). Collaborative topic modeling for recommending scientific
    articles. KDD.

    Examples
    --------
    No user has read d76 to d79, so their text alone ranks them.

    >>> model = ctm.CTR(num_topics=4).fit(corpus, reads)
    >>> model.recommend("u2", n=1, candidates=["d76", "d77", "d78", "d79"]).item.tolist()
    ['d78']
    """

    kind = "ctr"

    word_vectors = Fitted[np.ndarray](
        "word_vectors",
        np.asarray,
        _decode_word_vectors,
        {TOPICS: partial(np.take, axis=1), WORDS: _select_word_vectors},
        lazy=True,
    )
    _newness_offsets = Fitted[np.ndarray](
        "newness_offsets", np.asarray, _decode_newness_offsets, {DOCUMENTS: np.take}
    )
    _side_information = Fitted[SideInformation](
        "side_information",
        SideInformation.to_entries,
        _decode_side_information,
        {DOCUMENTS: SideInformation.select_documents},
    )
    _idf = declare_array("idf", np.float32, WORDS)
    _hyperparameters = Fitted[Hyperparameters](
        "fitted",
        Hyperparameters.to_json,
        _decode_hyperparameters,
    )
    _rating_model = Fitted[RatingModel | None](
        "ratings",
        RatingModel.to_entries,
        _decode_rating_model,
        {
            USERS: RatingModel.select_users,
            DOCUMENTS: RatingModel.select_documents,
            TOPICS: RatingModel.reorder_topics,
        },
        lazy=True,
    )

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        topics: TopicsLike | None = None,
        lambda_u: float | None = None,
        lambda_v: float | None = None,
        lambda_w: float | None = None,
        word_weight: float | None = None,
        reader_weight: float | None = None,
        popularity_weight: float | None = None,
        new_weight: float | None = None,
        coefficients: Mapping[str, Any] | None = None,
        use_words: bool | None = None,
        joint: bool = False,
        min_rating: float | None = None,
        method: str = "gibbs",
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics, iterations=iterations, random_state=random_state, workers=workers
        )
        self._requested_topics = topics
        self.lambda_u = lambda_u
        self.lambda_v = lambda_v
        self.lambda_w = lambda_w
        self.word_weight = word_weight
        self.reader_weight = reader_weight
        self.popularity_weight = popularity_weight
        self.new_weight = new_weight
        self.coefficients = coefficients
        self.use_words = use_words
        self.joint = joint
        self.min_rating = min_rating
        self.method = method

    def _check_parameters(self) -> dict[str, Any]:
        joint = bool(check_choice("joint", self.joint, (False, True)))
        use_words = not joint
        if self.use_words is not None:
            use_words = bool(check_choice("use_words", self.use_words, (False, True)))
        if joint and use_words:
            raise InputError("joint=True requires use_words=False. Omit use_words or joint.")
        coefficients = self.coefficients
        if coefficients is not None:
            coefficients = Coefficients.from_json(coefficients).to_json()
        settings = super()._check_parameters() | {
            "lambda_u": check_optional_float("lambda_u", self.lambda_u, _MIN_PENALTY),
            "lambda_v": check_optional_float("lambda_v", self.lambda_v, _MIN_PENALTY),
            "lambda_w": check_optional_float("lambda_w", self.lambda_w, _MIN_PENALTY),
            "word_weight": check_optional_float("word_weight", self.word_weight),
            "reader_weight": check_optional_float("reader_weight", self.reader_weight),
            "popularity_weight": check_optional_float("popularity_weight", self.popularity_weight),
            "new_weight": check_optional_float("new_weight", self.new_weight),
            "min_rating": check_optional_float("min_rating", self.min_rating, -1e12),
            "coefficients": coefficients,
            "joint": joint,
            "use_words": use_words,
            "method": check_choice("method", self.method, METHODS),
        }
        for name in WORD_PARAMETER_NAMES:
            if not use_words and settings[name] is not None:
                raise InputError(
                    f"{name} has no effect with use_words=False or joint=True. Omit {name}."
                )
        return settings

    @property
    def _uses_words(self) -> bool:
        return self.settings["use_words"]

    @property
    def chosen(self) -> dict[str, Any]:
        """The penalties and coefficients in use. `CTR(**model.chosen)` skips their selection."""
        return self._hyperparameters.to_parameters()

    @start_fit
    def fit(
        self,
        corpus: DocumentsLike,
        reads: PairsLike,
        *,
        published: str | None = None,
        features: str | Iterable[str] | None = None,
        links: PairsLike | None = None,
        embeddings: EmbeddingsLike | None = None,
        warm_start: TopicsLike | None = None,
        client: ClientLike | None = None,
    ) -> Self:
        """Fit the topics, unless they were provided, and then the user and item vectors.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The documents. The ids of texts and of a matrix are their row numbers.
        reads : path, DataFrame, list of tuples or sparse matrix
            A table with the columns user and item, and any of time, weight and rating (see
            `read_interactions`); (user, item) tuples; or a (user_count, document_count) matrix.
            With ratings, `predict` is available.
        published : str, optional
            The metadata column of publication times. By default, one named published. A document
            without one dates from its first like.
        features : str or list of str, optional
            Metadata columns, such as authors or tags. A value is a list, or text separated by
            semicolons or vertical bars.
        links : path, DataFrame, list of pairs or sparse matrix, optional
            Links between the documents, such as citations. Their direction is ignored.
        embeddings : ndarray, path, function or str, optional
            A (document_count, dimension) array or its .npy file; a function from a list of texts
            to such an array; or a sentence-transformers model's name, with the `embeddings` extra.
        warm_start : model, Topics or path, optional
            An earlier model. Its topics keep their numbers and names, and adapt to the documents
            and words of `corpus` in a short run of Gibbs sampling.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, whose workers then run the fit.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.CTR(topics=lda).fit(corpus, reads).user_vectors.shape
        (40, 4)
        """
        corpus = as_corpus(corpus)
        settings = self.settings
        if settings["joint"] and client is not None:
            raise InputError("joint=True runs on one machine. Omit joint or client.")
        min_rating = settings["min_rating"]
        history = History.from_interactions(
            as_interactions(reads, corpus.index), len(corpus), min_rating
        )
        side_inputs = (published, features, links, embeddings)
        if not settings["use_words"] and any(value is not None for value in side_inputs):
            raise InputError(
                "published, features, links and embeddings have no effect with use_words=False or "
                "joint=True. Omit them."
            )
        side_information = build_side_information(
            corpus, *side_inputs, read_times=history.feedback.times
        )
        footprint = CTR_FOOTPRINT.add_rows(ROWS_PER_USER * len(history.users))
        topics, corpus, doc_topics = fit_first_stage(
            self,
            self._requested_topics,
            corpus,
            DEFAULT_NUM_TOPICS,
            footprint,
            client,
            warm_start=warm_start,
        )
        job = partial(
            fit_second_stage, topics, corpus, doc_topics, history, side_information, settings
        )
        estimate = run_fit(job, self.workers, client)
        self.topics = estimate.topics
        self.corpus = corpus
        self.doc_topics = estimate.doc_topics
        self.trace = build_trace_table(estimate.trace)
        self.history = history
        self._duplicate_groups = find_duplicate_groups(corpus)
        self.user_vectors = estimate.user_vectors
        self.item_vectors = estimate.item_vectors
        self.text_vectors = estimate.text_vectors
        self.word_vectors = estimate.word_vectors
        self._newness_offsets = np.zeros(len(corpus), np.float32)
        self._side_information = side_information
        self._idf = estimate.idf
        self._hyperparameters = estimate.hyperparameters
        self._rating_model = estimate.rating_model
        return self

    @use_snapshot
    def predict(self, users: IdSelection, items: IdSelection) -> np.ndarray:
        """Predict the ratings of (user, item) pairs. The model's reads must include ratings.

        Parameters
        ----------
        users : id or list of ids
            The user of each pair. A single user is paired with every item.
        items : id or list of ids
            The document of each pair. A single document is paired with every user.

        Returns
        -------
        ndarray of shape (pair_count,)
            The expected ratings, within the range of the observed ones.

        Examples
        --------
        >>> is_cooking = reads.item.isin(documents.id[documents.subject == "cooking"])
        >>> rated = reads.assign(rating=np.where(is_cooking, 5, 2))
        >>> model = ctm.CTR(topics=lda, min_rating=2).fit(corpus, rated)
        >>> cooking, law = model.predict(["u1", "u2"], ["d77", "d78"])
        >>> bool(cooking > 4 > 3 > law)
        True
        """
        if self._rating_model is None:
            raise InputError(
                "predict needs ratings, but the model was fitted without ratings. "
                "Fit it to reads with a rating column."
            )
        user_rows = self.users.get_rows(users)
        item_rows = self.corpus.index.get_rows(items)
        if len(user_rows) != len(item_rows) and 1 not in (len(user_rows), len(item_rows)):
            raise InputError(
                "users and items must have the same length, or one of them length 1; "
                f"got {len(user_rows):,} users and {len(item_rows):,} items."
            )
        return self._rating_model.predict(*np.broadcast_arrays(user_rows, item_rows))

    @cached_property
    def _scorer(self) -> Scorer:
        feedback = self._feedback
        coefficients = self._hyperparameters.coefficients
        if coefficients is None:
            return Scorer(self.item_vectors, self.text_vectors, feedback)
        side_information = self._side_information
        timeline = None
        if coefficients.time_scale is not None and feedback.timed_likes is not None:
            timeline = Timeline(
                feedback.timed_likes, side_information.published, coefficients.time_scale
            )
        words = WordFeatures(self.corpus, self._idf)
        signals = Signals(
            self.item_vectors, self.text_vectors, feedback.likes, words, side_information, timeline
        )
        return BlendedScorer(signals, coefficients, feedback, self._newness_offsets)

    @cached_property
    def _feedback(self) -> Feedback:
        return select_feedback(self.history, self._uses_words)

    @cached_property
    def _user_terms(self) -> SolverTerms:
        """The terms that every user's least-squares problem shares."""
        active_vectors = pad_array(self.item_vectors[self._feedback.is_active])
        with open_blas_pool(self.workers) as threads:
            item_gram = compute_gram_matrix(active_vectors, threads)
        return self._hyperparameters.penalties.get_user_terms(item_gram)

    def _compute_text_vectors(self, documents: Corpus, doc_topics: np.ndarray) -> np.ndarray:
        text_vectors = compute_topic_vectors(doc_topics, self._uses_words)
        if self._uses_words:
            text_vectors += compute_tfidf(documents.counts, self._idf) @ self.word_vectors
        return text_vectors

    def _gather_likes(self, user: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the (like_count, num_topics) vectors and the confidences, any text's last."""
        _, liked_rows, confidences = user.likes
        if user.text is None:
            return self.item_vectors[liked_rows], confidences
        doc_topics = infer_proportions(self.topics, user.text.counts, self.workers)
        text_vectors = self._compute_text_vectors(user.text, doc_topics)
        return np.vstack([self.item_vectors[liked_rows], text_vectors]), np.append(confidences, 1)

    def _fold_in_user(self, user: UserBatch) -> UserBatch:
        if user.text is not None:
            user = replace(user, text_features=compute_tfidf(user.text.counts, self._idf))
        if user.is_mixed:
            return fold_in.balance_query(user, self._compute_unmixed_parts(user), self._scorer)
        liked_vectors, confidences = self._gather_likes(user)
        likes = to_canonical_csr(confidences[None], np.float32)
        vectors = fold_in.solve_user_vectors(likes, liked_vectors, self._user_terms, ThreadPool(1))
        return replace(user, vectors=vectors)

    def _compute_unmixed_parts(self, user: UserBatch) -> np.ndarray:
        """Return the attributions of a mixed query's likes alone, and then of its text alone."""
        vectors, confidences = self._gather_likes(user)
        parts = [
            fold_in.compute_attributions(vectors[rows], confidences[rows], self._user_terms)
            for rows in (slice(-1), slice(-1, None))
        ]
        return np.vstack(parts)

    def _compute_attributions(self, user: UserBatch) -> np.ndarray:
        if user.is_mixed:
            return fold_in.mix_attributions(self._compute_unmixed_parts(user), user.text_share)
        return fold_in.compute_attributions(*self._gather_likes(user), self._user_terms)

    def _compute_corrected_proportions(self, item_rows: np.ndarray) -> np.ndarray:
        topic_vectors = compute_topic_vectors(self.doc_topics[item_rows], self._uses_words)
        corrected = topic_vectors + self.item_vectors[item_rows] - self.text_vectors[item_rows]
        weights = np.maximum(corrected, 0)
        if self._uses_words:  # Topic vectors are then square roots of proportions.
            weights = weights**2
        return weights / (weights.sum(axis=1, keepdims=True) + 1e-30)

    def _append_item_factors(self, documents: Corpus, doc_topics: np.ndarray) -> None:
        text_vectors = self._compute_text_vectors(documents, doc_topics)
        self.item_vectors = np.concatenate([self.item_vectors, text_vectors])
        self.text_vectors = np.concatenate([self.text_vectors, text_vectors])
        self._newness_offsets = np.pad(self._newness_offsets, (0, len(documents)))

    def _append_side_information(
        self, links: PairsLike | None, embeddings: EmbeddingsLike | None
    ) -> None:
        timed_likes = self._feedback.timed_likes
        now = np.nan if timed_likes is None else timed_likes.times[-1]
        self._side_information = self._side_information.append_documents(
            self.corpus, now, links, embeddings
        )

    def _apply_edit(
        self, edit: Edit, links: PairsLike | None, embeddings: EmbeddingsLike | None
    ) -> None:
        side_information = edit_side_information(self._side_information, edit, links, embeddings)
        newness_offsets = self._newness_offsets
        self._side_information = SideInformation.from_document_count(len(self.corpus))
        super()._apply_edit(edit, None, None)
        self._side_information = side_information
        self._newness_offsets = newness_offsets

    def _refit_users(self, user_rows: np.ndarray, threads: ThreadPool) -> None:
        liked_rows, likes = drop_empty_columns(self._feedback.matrix[user_rows])
        self.user_vectors[user_rows] = fold_in.solve_user_vectors(
            likes, self.item_vectors[liked_rows], self._user_terms, threads
        )

    def _refit_items(self, item_rows: np.ndarray, threads: ThreadPool) -> None:
        self.item_vectors[item_rows] = fold_in.solve_item_vectors(
            to_canonical_csr(self._feedback.matrix[:, item_rows].T, np.float32),
            self.user_vectors,
            self.text_vectors[item_rows],
            self._hyperparameters.penalties,
            threads,
        )

    def _refit_rows(self, affected: RowSelection) -> None:
        """Also update the rating model, or fit one if the first ratings have been added."""
        super()._refit_rows(affected)
        ratings = self.history.rating_matrix
        with open_blas_pool(self.workers) as threads:
            if self._rating_model is None:
                self._rating_model = fit_rating_model(ratings, self.doc_topics, threads)
            else:
                extended_model = self._rating_model.append_rows(len(self.users), self.doc_topics)
                self._rating_model = extended_model.refit_rows(
                    ratings, self.doc_topics, affected.user_rows, affected.item_rows, threads
                )
