"""Collaborative topic Poisson factorization."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ctm_plugin.data import Corpus, DocumentsLike, PairsLike, as_corpus, as_interactions
from ctm_plugin.numerics import pad_array
from ctm_plugin.recommend.ctpf.posterior import (
    PRIOR_RATE,
    PRIOR_SHAPE,
    GammaFactors,
    Posterior,
    fold_in_offsets,
    fold_in_rows,
    normalize_lengths,
)
from ctm_plugin.recommend.duplicates import find_duplicate_groups
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.recommender import Recommender
from ctm_plugin.recommend.user_batch import UserBatch
from ctm_plugin.topics import (
    CTPF_FOOTPRINT,
    DOCUMENTS,
    METHODS,
    ROWS_PER_USER,
    TOPICS,
    WORDS,
    Topics,
    TopicsLike,
    attach_labels,
    fit_first_stage,
    infer_proportions,
)
from ctm_plugin.training import (
    build_trace_table,
    declare_array,
    make_convergence_test,
    run_until_converged,
    start_fit,
)
from ctm_plugin.utils import (
    ThreadPool,
    check_choice,
    check_optional_float,
    count_row_nonzeros,
    drop_empty_columns,
    open_blas_pool,
    to_canonical_csr,
)

_DEFAULT_NUM_TOPICS = 100
_CONVERGENCE_TOLERANCE = 2e-3
_MIN_ITERATIONS = 9


def _convert_to_topics(beta: GammaFactors, initial: Topics, corpus: Corpus) -> Topics:
    """Return beta as unlabeled topics with the priors and names of the `initial` ones."""
    expected_counts = np.maximum(beta.shapes[:, : initial.num_topics] - PRIOR_SHAPE, 0)
    # The fit saw documents of normalized length, so restore the corpus's own token count.
    expected_counts *= corpus.counts.data.sum() / expected_counts.sum(dtype=np.float64)
    topics = Topics.from_counts(
        initial.words, expected_counts, initial.alpha, initial.eta, len(corpus), initial.rule
    )
    return topics.with_changes(names=initial.names)


class CTPF(Recommender):
    """Collaborative topic Poisson factorization (Gopalan, Charlin and Blei, 2014).

    Word counts and likes are both Poisson, with Gamma priors on all factors. A document's vector
    is its topic intensities plus a non-negative offset, so reads can only add topics to it. Every
    document's counts are scaled to the same length. The model has the methods of `CTR`, except
    `predict`.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default, 100, or fewer on a small corpus.
    topics : model, Topics, path or gensim LdaModel, optional
        The initial topics, which the fit then updates. By default, an `LDA` is fitted first.
    min_rating : float, optional
        The lowest rating that is a like. By default, 4 of 5, or the equivalent on another scale.
    method : {"gibbs", "gensim"}, default="gibbs"
        The inference method of the `LDA`.
    iterations : int, optional
        Iterations of variational inference. By default, until the objective converges.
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
        The posterior mean of each user's preferences, eta.
    item_vectors : ndarray of shape (document_count, num_topics)
        The posterior mean of theta + epsilon. A score is its dot product with a user's vector.
    text_vectors : ndarray of shape (document_count, num_topics)
        The posterior mean of the topic intensities, theta.
    trace : DataFrame
        The expected log likelihood, which is the data term of the variational bound, during the
        fit. Columns: iteration, objective.

    References
    ----------
    Gopalan, P., Charlin, L. and Blei, D. M. (2014). Content-based recommendations with Poisson
    factorization. NIPS.

    Examples
    --------
    >>> model = ctm.CTPF(topics=lda).fit(corpus, reads)
    >>> model.recommend("u2", n=1, candidates=["d76", "d77", "d78", "d79"]).item.tolist()
    ['d78']
    """

    kind = "ctpf"

    # A weight is a geometric mean, exp E[log x]: of theta, of theta plus that of epsilon, of beta.
    _text_weights = declare_array("text_weights", np.float32, DOCUMENTS, TOPICS, lazy=True)
    _item_weights = declare_array("item_weights", np.float32, DOCUMENTS, TOPICS, lazy=True)
    _word_weights = declare_array("word_weights", np.float32, WORDS, TOPICS, lazy=True)
    # The rates of theta for a document with no like.
    _text_rates = declare_array("text_rate", np.float32, 1, TOPICS, lazy=True)

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        topics: TopicsLike | None = None,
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
        self.min_rating = min_rating
        self.method = method

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "min_rating": check_optional_float("min_rating", self.min_rating, -1e12),
            "method": check_choice("method", self.method, METHODS),
        }

    @start_fit
    def fit(self, corpus: DocumentsLike, reads: PairsLike) -> Self:
        """Fit the topics and the user and item vectors, by variational inference.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The documents. The ids of texts and of a matrix are their row numbers.
        reads : path, DataFrame, list of tuples or sparse matrix
            A table with the columns user, item and optionally rating; such tuples; or a
            (user_count, document_count) matrix. With ratings, only the likes are fitted.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.CTPF(topics=lda).fit(corpus, reads).user_vectors.shape
        (40, 4)
        """
        corpus = as_corpus(corpus)
        min_rating = self.settings["min_rating"]
        history = History.from_interactions(
            as_interactions(reads, corpus.index), len(corpus), min_rating
        )
        footprint = CTPF_FOOTPRINT.add_rows(ROWS_PER_USER * len(history.users))
        initial_topics, corpus, doc_topics = fit_first_stage(
            self, self._requested_topics, corpus, _DEFAULT_NUM_TOPICS, footprint
        )
        self.corpus = corpus
        self.history = history
        self._duplicate_groups = find_duplicate_groups(corpus)
        with open_blas_pool(self.workers) as threads:
            posterior = Posterior(
                corpus.counts, history.likes, doc_topics, initial_topics.word_topics, threads
            )
            trace = run_until_converged(
                "Fitting readers",
                posterior,
                self.settings["iterations"],
                posterior.run_iteration,
                make_convergence_test(_CONVERGENCE_TOLERANCE, _MIN_ITERATIONS),
            )
            self._store_factors(posterior, threads)
        topics = _convert_to_topics(posterior.beta, initial_topics, corpus)
        self.topics = attach_labels(corpus, topics, self.workers)
        self.doc_topics = infer_proportions(self.topics, corpus.counts, self.workers)
        self.trace = build_trace_table(trace)
        return self

    def _store_factors(self, posterior: Posterior, threads: ThreadPool) -> None:
        """Assign the means and geometric means of the factors to the fitted fields."""
        text_vectors, text_weights = posterior.compute_text_factors()
        num_topics = text_vectors.shape[1]
        is_active = self.history.popularity > 0
        item_vectors = text_vectors.copy()
        item_vectors[is_active] += posterior.epsilon.means
        item_weights = text_weights.copy()
        item_weights[is_active] += posterior.epsilon.compute_geometric_means(threads)[
            :, :num_topics
        ]
        self.user_vectors = posterior.eta.means
        self.item_vectors = item_vectors
        self.text_vectors = text_vectors
        self._item_weights = item_weights
        self._text_weights = text_weights
        self._word_weights = posterior.beta.compute_geometric_means(threads)[:, :num_topics].copy()
        self._text_rates = posterior.inactive_theta.rates[None].astype(np.float32)

    @cached_property
    def _user_rates(self) -> np.ndarray:
        """(num_topics,): the rates of eta."""
        active_vectors = self.item_vectors[self.history.popularity > 0]
        return PRIOR_RATE + active_vectors.sum(axis=0, dtype=np.float64)

    def _compute_user_weights(self, user_vectors: np.ndarray, threads: ThreadPool) -> np.ndarray:
        """Return the padded geometric means of eta, given its means."""
        eta = GammaFactors(pad_array(user_vectors * self._user_rates), self._user_rates)
        return eta.compute_geometric_means(threads)

    def _infer_text_factors(self, documents: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and geometric means of theta for documents with no like."""
        word_indices, counts = drop_empty_columns(normalize_lengths(documents.counts))
        word_weights = self._word_weights[word_indices]
        with ThreadPool(self.workers) as threads:
            theta = fold_in_rows(counts, word_weights, self._text_rates[0], threads)
            return theta.means, theta.compute_geometric_means(threads)[:, : self.topics.num_topics]

    def _gather_likes(self, user: UserBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the (like_count, num_topics) weights and the counts, any text's last."""
        _, liked_rows, counts = user.likes
        if user.text is None:
            return self._item_weights[liked_rows], counts
        _, text_weights = self._infer_text_factors(user.text)
        # The vector is linear in the counts, so the text counts as much as all likes together.
        counts = np.append(counts, max(len(counts), 1))
        return np.vstack([self._item_weights[liked_rows], text_weights]), counts

    def _fold_in_user(self, user: UserBatch) -> UserBatch:
        liked_weights, counts = self._gather_likes(user)
        likes = to_canonical_csr(counts[None], np.float32)
        eta = fold_in_rows(likes, liked_weights, self._user_rates, ThreadPool(1))
        return replace(user, vectors=eta.means)

    def _compute_attributions(self, user: UserBatch) -> np.ndarray:
        user_weights = self._compute_user_weights(user.vectors, ThreadPool(1))
        liked_weights, counts = self._gather_likes(user)
        products = liked_weights * user_weights[:, : self.topics.num_topics]
        responsibilities = products / products.sum(axis=1, keepdims=True)
        return counts[:, None] * responsibilities / self._user_rates

    def _compute_corrected_proportions(self, item_rows: np.ndarray) -> np.ndarray:
        """Normalize the expected likes by topic, which the text and the offsets both explain."""
        preference_sums = self.user_vectors.sum(axis=0)
        offsets = self.item_vectors[item_rows] - self.text_vectors[item_rows]
        offset_likes = np.maximum(offsets * (PRIOR_RATE + preference_sums) - PRIOR_SHAPE, 0)
        text_like_counts = self.text_vectors[item_rows] @ preference_sums
        expected_likes = self.doc_topics[item_rows] * text_like_counts[:, None] + offset_likes
        return expected_likes / expected_likes.sum(axis=1, keepdims=True)

    def _append_item_factors(self, documents: Corpus, doc_topics: np.ndarray) -> None:
        text_vectors, text_weights = self._infer_text_factors(documents)
        self.item_vectors = np.concatenate([self.item_vectors, text_vectors])
        self.text_vectors = np.concatenate([self.text_vectors, text_vectors])
        self._item_weights = np.concatenate([self._item_weights, text_weights])
        self._text_weights = np.concatenate([self._text_weights, text_weights])

    def _refit_users(self, user_rows: np.ndarray, threads: ThreadPool) -> None:
        liked_rows, likes = drop_empty_columns(self.history.likes[user_rows])
        eta = fold_in_rows(likes, self._item_weights[liked_rows], self._user_rates, threads)
        self.user_vectors[user_rows] = eta.means

    def _refit_items(self, item_rows: np.ndarray, threads: ThreadPool) -> None:
        item_likes = to_canonical_csr(self.history.likes[:, item_rows].T, np.float32)
        user_weights = self._compute_user_weights(self.user_vectors, threads)
        text_weights = pad_array(self._text_weights[item_rows])
        rates = PRIOR_RATE + self.user_vectors.sum(axis=0, dtype=np.float64)
        epsilon = fold_in_offsets(item_likes, text_weights, user_weights, rates, threads)
        is_active = count_row_nonzeros(item_likes)[:, None] > 0
        self.item_vectors[item_rows] = self.text_vectors[item_rows] + is_active * epsilon.means
        padded_weights = text_weights + is_active * epsilon.compute_geometric_means(threads)
        item_weights = self._item_weights.copy()
        item_weights[item_rows] = padded_weights[:, : self.topics.num_topics]
        self._item_weights = item_weights
