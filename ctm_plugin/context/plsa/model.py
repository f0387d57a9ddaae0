"""`PLSA`: probabilistic latent semantic analysis, with a background and seed words."""

from functools import partial
from typing import Any, Self

import numpy as np

from ctm_plugin.context.plsa.estimation import PLSASettings, estimate_plsa
from ctm_plugin.context.plsa.seed_words import SeedWordsLike, normalize_seed_words
from ctm_plugin.data import DocumentsLike, as_corpus, warn_empty_documents
from ctm_plugin.parallel import ClientLike
from ctm_plugin.topics import TopicModel
from ctm_plugin.training import build_trace_table, run_fit, start_fit
from ctm_plugin.utils import check_float


class PLSA(TopicModel):
    """Probabilistic latent semantic analysis (Hofmann, 1999).

    Each token comes from a fixed background distribution or from one of its document's topics.
    The fit is by expectation-maximization (EM). It starts from a run of Gibbs sampling, which is
    short if `iterations` is set.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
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
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions.
    trace : DataFrame
        The log likelihood plus the log priors during the fit. Columns: iteration, objective.

    References
    ----------
    Hofmann (1999). Probabilistic latent semantic indexing. SIGIR.

    Examples
    --------
    >>> model = ctm.PLSA(4, seed_words={"Courts": ["judge", "jury"]}).fit(corpus)
    >>> model.topics.labels[model.transform(["The witness and the lawyer"]).argmax()]
    'Courts'
    """

    kind = "plsa"

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        background: float = 0.3,
        seed_words: SeedWordsLike | None = None,
        seed_weight: float = 0.1,
        smoothing: float = 0.01,
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            num_topics, iterations=iterations, random_state=random_state, workers=workers
        )
        self.background = background
        self.seed_words = seed_words
        self.seed_weight = seed_weight
        self.smoothing = smoothing

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "background": check_float("background", self.background, 0, 0.99),
            "seed_words": normalize_seed_words(self.seed_words),
            "seed_weight": check_float("seed_weight", self.seed_weight),
            "smoothing": check_float("smoothing", self.smoothing),
        }

    @property
    def _plsa_settings(self) -> PLSASettings:
        return PLSASettings.from_mapping(self.settings)

    @property
    def _background_mass(self) -> np.ndarray:
        """(word_count,): the background distribution times its weight."""
        return self.topics.background_weights * (1 - self.settings["background"])

    @start_fit
    def fit(
        self, corpus: DocumentsLike, y: object = None, *, client: ClientLike | None = None
    ) -> Self:
        """Fit the topics, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, or its scheduler's address. By default, the fit runs in this process.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.PLSA(4).fit(documents.text).doc_topics.shape
        (80, 4)
        """
        corpus = as_corpus(corpus)
        warn_empty_documents(corpus.counts)
        job = partial(estimate_plsa, corpus, self._plsa_settings)
        topics, doc_topics, trace = run_fit(job, self.workers, client)
        self.topics = topics
        self.corpus = corpus
        self.doc_topics = doc_topics
        self.trace = build_trace_table(trace)
        return self
