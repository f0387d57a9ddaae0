"""Subclasses of gensim's `LdaModel` and `LdaMulticore` that run compiled kernels."""

import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ctm_plugin.exceptions import InputError
from ctm_plugin.io import convert_bow
from ctm_plugin.topics import variational
from ctm_plugin.utils import require_gensim

require_gensim()

from gensim import models, utils  # noqa: E402

type BagsOfWords = Iterable[Sequence[tuple[int, float]]]
"""A gensim corpus: each document is a list of (word id, count)."""

_gensim_logger = logging.getLogger(models.ldamodel.__name__)
_LOGGED_TOPIC_COUNT = 5


class LdaModel(models.LdaModel):
    """A drop-in replacement for `gensim.models.LdaModel`, with compiled and threaded steps.

    It runs online variational inference for latent Dirichlet allocation, with gensim's arguments,
    updates and random draws. Methods that are not listed here are gensim's own.

    Parameters
    ----------
    corpus : iterable of list of (int, float), optional
        The training documents, as bags of words. By default, the model is left untrained.
    num_topics : int, default=100
        The number of topics.
    id2word : gensim.corpora.Dictionary or dict, optional
        Each word by its id. By default, the ids in `corpus` are the words.
    distributed : bool, default=False
        Whether to use gensim's Pyro workers, which run gensim's own code.
    chunksize : int, default=2000
        Documents per E-step.
    passes : int, default=1
        Passes over `corpus`.
    update_every : int, default=1
        Chunks per M-step, or 0 for one M-step per pass.
    alpha : float, array of shape (num_topics,) or str, default="symmetric"
        The prior on a document's proportions. A string is "symmetric", "asymmetric" or "auto".
    eta : float, array or str, optional
        The prior on a topic's words, or "auto" to estimate it. By default, 1 / num_topics.
    decay : float, default=0.5
        The exponent by which the step size decays (kappa).
    offset : float, default=1.0
        The offset that reduces the first step sizes (tau_0).
    eval_every : int or None, default=10
        Updates between the perplexity estimates in gensim's log.
    iterations : int, default=50
        The maximum number of E-step iterations per document.
    gamma_threshold : float, default=0.001
        The mean change in gamma below which a document's E-step stops.
    minimum_probability : float, default=0.01
        The lowest topic probability that a query returns.
    random_state : int or numpy.random.RandomState, optional
        The seed or generator.
    ns_conf : dict, optional
        Arguments for the Pyro name server, if `distributed`.
    minimum_phi_value : float, default=0.01
        The lowest per-word topic weight that a query returns.
    per_word_topics : bool, default=False
        Whether `model[document]` also returns each word's topics.
    callbacks : list of gensim.models.callbacks.Metric, optional
        Metrics to log after each pass.
    dtype : dtype, default=numpy.float32
        The precision. With any other, gensim's code runs instead of the kernels.

    Attributes
    ----------
    workers : int or None
        Assign it to limit the threads. By default, one per core.

    References
    ----------
    Hoffman, Blei and Bach (2010). Online learning for latent Dirichlet allocation.

    Examples
    --------
    >>> ctm.LdaModel(corpus, 4, corpus.dictionary, random_state=0).get_topics().shape
    (4, 32)
    """

    workers: int | None = None

    @override
    def save(self, fname: str, *args: Any, **kwargs: Any) -> None:
        """Save the model as gensim's own class, which loads where this package is not installed.

        Parameters
        ----------
        fname : str
            The path of the main file. gensim writes further files beside it.
        *args, **kwargs
            Further arguments of gensim's `LdaModel.save`.

        Examples
        --------
        >>> import gensim
        >>> lda.to_gensim().save("model")
        >>> type(gensim.models.LdaModel.load("model")) is gensim.models.LdaModel
        True
        """
        is_user_subclass = type(self).__module__ != __name__
        model = self if is_user_subclass else _copy_as_gensim(self)
        models.LdaModel.save(model, fname, *args, **kwargs)

    @classmethod
    @override
    def load(cls, fname: str, *args: Any, **kwargs: Any) -> Self:
        """Load a model that gensim or this class saved. It is a pickle, so it must be trusted.

        Parameters
        ----------
        fname : str
            The path of the main file.
        *args, **kwargs
            Further arguments of gensim's `LdaModel.load`.

        Returns
        -------
        LdaModel
            An `LdaMulticore` if gensim's class of that name saved it.

        Examples
        --------
        >>> lda.to_gensim().save("model")
        >>> ctm.LdaModel.load("model").num_topics
        4
        """
        model = super().load(fname, *args, **kwargs)
        if type(model) is models.LdaMulticore and cls is LdaModel:
            model.__class__ = LdaMulticore
        elif type(model) in (models.LdaModel, models.LdaMulticore):
            model.__class__ = cls
        return model

    @override
    def diff(
        self, other: models.LdaModel, *args: Any, **kwargs: Any
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Compute the distance between each topic and each topic of another model.

        Parameters
        ----------
        other : gensim.models.LdaModel
            An instance of gensim's class, or of any subclass.
        *args, **kwargs
            Further arguments of gensim's `LdaModel.diff`.

        Returns
        -------
        distances : ndarray of shape (num_topics, other.num_topics)
        annotations : ndarray or None
            The shared and the differing words of each pair, unless `annotation=False`.

        Examples
        --------
        >>> distances, _ = lda.to_gensim().diff(lda.to_gensim(), "hellinger")
        >>> distances.argmin(axis=1).tolist()
        [0, 1, 2, 3]
        """
        if not isinstance(other, models.LdaModel):
            raise InputError(
                f"other must be a gensim LdaModel; got {type(other).__name__}. "
                "Convert a ctm_plugin model with to_gensim()."
            )
        # gensim requires other to be an instance of the receiver's class.
        receiver = self if isinstance(other, type(self)) else _copy_as_gensim(self)
        return models.LdaModel.diff(receiver, other, *args, **kwargs)

    @override
    def inference(
        self, chunk: BagsOfWords, collect_sstats: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Run the E-step on documents, without changing the topics.

        Parameters
        ----------
        chunk : iterable of list of (int, float)
            The documents, as bags of words.
        collect_sstats : bool, default=False
            Whether to compute the sufficient statistics of the M-step too.

        Returns
        -------
        gamma : ndarray of shape (document_count, num_topics)
            The parameters of each document's Dirichlet posterior.
        sstats : ndarray of shape (num_topics, word_count) or None
            The expected count of each word in each topic, if `collect_sstats`.

        Examples
        --------
        >>> gamma, sstats = lda.to_gensim().inference([[(0, 2), (5, 1)]], collect_sstats=True)
        >>> gamma.shape, round(float(sstats.sum()))
        ((1, 4), 3)
        """
        if self.dtype != np.float32:
            return super().inference(chunk, collect_sstats)
        posterior = variational.run_e_step(self, convert_bow(list(chunk), self.num_terms))
        if not collect_sstats:
            return posterior.gamma, None
        return posterior.gamma, variational.compute_sufficient_statistics(self, posterior)

    @override
    def do_mstep(
        self, rho: float, other: models.ldamodel.LdaState, extra_pass: bool = False
    ) -> None:
        """Run the M-step, which blends a chunk's statistics into the topics. `update` calls it.

        Parameters
        ----------
        rho : float
            The step size, from 0 to 1.
        other : gensim.models.ldamodel.LdaState
            The sufficient statistics of the chunk.
        extra_pass : bool, default=False
            Whether an earlier pass included the chunk, which then does not add to `num_updates`.

        Examples
        --------
        >>> model = lda.to_gensim()
        >>> model.do_mstep(0.5, lda.to_gensim().state)
        >>> model.num_updates
        160
        """
        # gensim's M-step spends most of its time on values for its log, so it runs only to log.
        can_log = not isinstance(self.random_state, np.random.Generator)  # It calls `rand`.
        if self.dtype != np.float32 or (can_log and _gensim_logger.isEnabledFor(logging.INFO)):
            super().do_mstep(rho, other, extra_pass)
            return
        self.state.blend(rho, other)
        lambdas = self.state.get_lambda()
        self.expElogbeta = variational.compute_topic_weights(lambdas, self.workers)
        if self.num_topics > _LOGGED_TOPIC_COUNT:
            self.random_state.random(self.num_topics)  # gensim draws these to pick topics to log.
        if self.optimize_eta:
            self.update_eta(lambdas, rho)
        if not extra_pass:
            self.num_updates += other.numdocs

    @override
    def bound(
        self, corpus: BagsOfWords, gamma: np.ndarray | None = None, subsample_ratio: float = 1.0
    ) -> float:
        """Compute the variational lower bound on the log likelihood of documents.

        Parameters
        ----------
        corpus : iterable of list of (int, float)
            The documents, as bags of words.
        gamma : ndarray of shape (document_count, num_topics), optional
            The parameters of each document's posterior. By default, they are inferred.
        subsample_ratio : float, default=1.0
            The factor on the documents' terms, if `corpus` is a sample of a larger one.

        Returns
        -------
        float
            Higher is better.

        Examples
        --------
        >>> lda.to_gensim().bound(corpus) > ctm.LDA(1).fit(corpus).to_gensim().bound(corpus)
        True
        """
        if self.dtype != np.float32:
            return super().bound(corpus, gamma, subsample_ratio)
        chunks = utils.grouper(corpus, self.chunksize)
        matrices = (convert_bow(chunk, self.num_terms) for chunk in chunks)
        return variational.compute_bound(self, matrices, gamma, subsample_ratio)


class LdaMulticore(LdaModel, models.LdaMulticore):
    """A drop-in replacement for `gensim.models.LdaMulticore`, whose workers are threads.

    It is `LdaModel` with that class's arguments, so its results follow gensim's `LdaModel`, and
    do not depend on `workers`.

    Parameters
    ----------
    corpus : iterable of list of (int, float), optional
        The training documents, as bags of words. By default, the model is left untrained.
    num_topics : int, default=100
        The number of topics.
    id2word : gensim.corpora.Dictionary or dict, optional
        Each word by its id. By default, the ids in `corpus` are the words.
    workers : int, optional
        Threads. By default, one per core.
    chunksize : int, default=2000
        Documents per E-step.
    passes : int, default=1
        Passes over `corpus`.
    batch : bool, default=False
        Whether to run one M-step per pass, instead of one per chunk.
    alpha : float, array of shape (num_topics,) or str, default="symmetric"
        The prior on a document's proportions. A string is "symmetric", "asymmetric" or "auto".
    eta : float, array or str, optional
        The prior on a topic's words, or "auto" to estimate it. By default, 1 / num_topics.
    decay : float, default=0.5
        The exponent by which the step size decays (kappa).
    offset : float, default=1.0
        The offset that reduces the first step sizes (tau_0).
    eval_every : int or None, default=10
        Updates between the perplexity estimates in gensim's log.
    iterations : int, default=50
        The maximum number of E-step iterations per document.
    gamma_threshold : float, default=0.001
        The mean change in gamma below which a document's E-step stops.
    random_state : int or numpy.random.RandomState, optional
        The seed or generator.
    minimum_probability : float, default=0.01
        The lowest topic probability that a query returns.
    minimum_phi_value : float, default=0.01
        The lowest per-word topic weight that a query returns.
    per_word_topics : bool, default=False
        Whether `model[document]` also returns each word's topics.
    dtype : dtype, default=numpy.float32
        The precision. With any other, gensim's code runs instead of the kernels.
    callbacks : list of gensim.models.callbacks.Metric, optional
        Metrics to log after each pass.

    References
    ----------
    Hoffman, Blei and Bach (2010). Online learning for latent Dirichlet allocation.

    Examples
    --------
    >>> ctm.LdaMulticore(corpus, 4, corpus.dictionary, workers=2).get_topics().shape
    (4, 32)
    """

    batch = False  # A model that gensim's LdaModel saved has no such attribute.

    def __init__(
        self,
        corpus: BagsOfWords | None = None,
        num_topics: int = 100,
        id2word: Mapping[int, str] | None = None,
        workers: int | None = None,
        chunksize: int = 2000,
        passes: int = 1,
        batch: bool = False,
        alpha: ArrayLike | str = "symmetric",
        eta: ArrayLike | str | None = None,
        decay: float = 0.5,
        offset: float = 1.0,
        eval_every: int | None = 10,
        iterations: int = 50,
        gamma_threshold: float = 0.001,
        random_state: int | np.random.RandomState | None = None,
        minimum_probability: float = 0.01,
        minimum_phi_value: float = 0.01,
        per_word_topics: bool = False,
        dtype: DTypeLike = np.float32,
        *,
        callbacks: "Sequence[models.callbacks.Metric] | None" = None,
    ) -> None:
        self.workers = workers
        self.batch = batch
        models.LdaModel.__init__(
            self,
            corpus=corpus,
            num_topics=num_topics,
            id2word=id2word,
            chunksize=chunksize,
            passes=passes,
            update_every=int(not batch),
            alpha=alpha,
            eta=eta,
            decay=decay,
            offset=offset,
            eval_every=eval_every,
            iterations=iterations,
            gamma_threshold=gamma_threshold,
            random_state=random_state,
            minimum_probability=minimum_probability,
            minimum_phi_value=minimum_phi_value,
            per_word_topics=per_word_topics,
            callbacks=callbacks,
            dtype=dtype,
        )

    @override
    def update(self, corpus: BagsOfWords, chunks_as_numpy: bool = False, **options: Any) -> None:
        """Train the model on more documents.

        Parameters
        ----------
        corpus : iterable of list of (int, float)
            The documents, as bags of words.
        chunks_as_numpy : bool, default=False
            Whether gensim converts each chunk to arrays before the E-step.
        **options
            Further keyword arguments of gensim's `LdaModel.update`, such as `passes`.

        Examples
        --------
        >>> model = ctm.LdaMulticore(num_topics=4, id2word=corpus.dictionary)
        >>> model.update(corpus)
        >>> model.num_updates
        80
        """
        if self.batch:  # gensim's LdaMulticore saves update_every=1 even in batch mode.
            options.setdefault("update_every", 0)
        models.LdaModel.update(self, corpus, chunks_as_numpy=chunks_as_numpy, **options)


def _copy_as_gensim(model: LdaModel) -> models.LdaModel:
    """Return a shallow copy of `model` whose class is gensim's `LdaModel`."""
    duplicate = copy.copy(model)
    duplicate.__class__ = models.LdaModel
    return duplicate
