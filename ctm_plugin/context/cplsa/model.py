"""`CPLSA`: contextual probabilistic latent semantic analysis."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ctm_plugin.context.cplsa import tables
from ctm_plugin.context.cplsa.contexts import (
    ContextRange,
    check_contexts,
    compute_context_weights,
    compute_view_weights,
    find_context_range,
    map_memberships,
)
from ctm_plugin.context.cplsa.estimation import estimate_cplsa
from ctm_plugin.context.cplsa.views import FittedViews
from ctm_plugin.context.em.blocks import (
    MixedProportionBlock,
    ProportionBlock,
    fold_in_documents,
    make_uniform_proportions,
)
from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.context.plsa.model import PLSA
from ctm_plugin.context.plsa.seed_words import SeedWordsLike
from ctm_plugin.data import (
    Bins,
    Contexts,
    Corpus,
    DocumentsLike,
    Grouping,
    as_corpus,
    check_corpus,
    resolve_columns,
    to_json_value,
    warn_empty_documents,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import pad_array
from ctm_plugin.parallel import ClientLike
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import TOPICS, WORDS, TopicSelection, count_known_words, split_tokens
from ctm_plugin.training import (
    Axis,
    build_trace_table,
    declare_array,
    declare_matrix,
    run_fit,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import (
    IdSelection,
    SparseMatrix,
    ThreadPool,
    as_list,
    check_float,
    format_value,
    get_row_indices,
    sum_rows,
)


class CPLSA(PLSA):
    """Contextual probabilistic latent semantic analysis (Mei and Zhai, 2006).

    A context is the set of documents with one value of a metadata column. A view is a context's
    own version of every topic, and a coverage is its own topic proportions. A document with a
    missing value uses only the global view and its own proportions.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
    views : str or list of str, optional
        Metadata columns, each value of which gets a view. "party+year" crosses two columns.
    coverages : str or list of str, optional
        Metadata columns, each value of which gets a coverage.
    view_weight : float, default=0.5
        The weight of a document's views. The global view has the remainder.
    coverage_weight : float, default=0.1
        The weight of a document's coverages. Its own proportions have the remainder.
    bins : dict, optional
        By column: "year", "decade", "month", "day", a width, or a list of cut points.
    separator : str, optional
        The delimiter of several values in one metadata string. A list needs none.
    only : dict, optional
        By column, the values to model. Other values are treated as missing.
    day_first : bool, optional
        Whether the day precedes the month in ambiguous dates such as 01/02/2003.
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
        The topics, pooled over all views. `transform` uses these, and ignores contexts.
    corpus : Corpus
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions, including its coverages.
    trace : DataFrame
        The log likelihood plus the log priors during the fit. Columns: iteration, objective.

    References
    ----------
    Mei and Zhai (2006). A mixture model for contextual text mining. KDD.

    Examples
    --------
    >>> model = ctm.CPLSA(4, views="year", bins={"year": [2005]}).fit(corpus)
    >>> model.compare().columns.tolist()
    ['topic', 'label', 'common', 'before 2005', 'from 2005']
    """

    kind = "cplsa"

    _VIEWS = Axis(lambda model: model._count_contexts(model.settings["views"]))
    _VIEW_WORDS = Axis(lambda model: model._view_words.nnz)
    _COVERAGES = Axis(lambda model: model._count_contexts(model.settings["coverages"]))

    _global_topics = declare_array("common", np.float32, WORDS, TOPICS, lazy=True)
    _prior_topics = declare_array("anchor", np.float32, WORDS, TOPICS, lazy=True)
    _view_words = declare_matrix("pairs", np.float32, _VIEWS, WORDS, lazy=True)
    _view_counts = declare_array("view_counts", np.float32, _VIEW_WORDS, TOPICS, lazy=True)
    _coverage_topics = declare_array("kappa", np.float32, _COVERAGES, TOPICS, lazy=True)

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        views: str | Iterable[str] = (),
        coverages: str | Iterable[str] = (),
        view_weight: float = 0.5,
        coverage_weight: float = 0.1,
        bins: Mapping[str, Bins] | None = None,
        separator: str | None = None,
        only: Mapping[str, IdSelection] | None = None,
        day_first: bool | None = None,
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
        self.views = views
        self.coverages = coverages
        self.view_weight = view_weight
        self.coverage_weight = coverage_weight
        self.bins = bins
        self.separator = separator
        self.only = only
        self.day_first = day_first

    def _check_parameters(self) -> dict[str, Any]:
        return super()._check_parameters() | {
            "views": as_list(self.views or []),
            "coverages": as_list(self.coverages or []),
            "view_weight": check_float("view_weight", self.view_weight, 0, 1),
            "coverage_weight": check_float("coverage_weight", self.coverage_weight, 0, 1),
            "bins": to_json_value(dict(self.bins or {})),
            "only": to_json_value(dict(self.only or {})),
            "separator": self.separator,
            "day_first": self.day_first,
        }

    @property
    def grouping(self) -> Grouping:
        """The rules that turn metadata values into contexts."""
        settings = self.settings
        return Grouping(
            settings["bins"], settings["separator"], settings["only"], settings["day_first"]
        )

    @property
    def _context_names(self) -> list[str]:
        return list(dict.fromkeys(self.settings["views"] + self.settings["coverages"]))

    def _group_documents(self, corpus: Corpus) -> dict[str, Contexts]:
        """Return the contexts of `corpus` for each name in `views` and `coverages`."""
        return {
            name: self.grouping.build_contexts(corpus.metadata, name)
            for name in self._context_names
        }

    @cached_property
    def _contexts(self) -> dict[str, Contexts]:
        return self._group_documents(self.corpus)

    def _count_contexts(self, names: list[str]) -> int:
        return sum(len(self._contexts[name].values) for name in names)

    @cached_property
    def _fitted_views(self) -> FittedViews:
        return FittedViews(
            self._global_topics,
            self._prior_topics,
            self._view_words,
            self._view_counts,
            self.settings["view_weight"],
        )

    def _compute_weights(
        self, memberships: Mapping[str, SparseMatrix], document_count: int
    ) -> tuple[SparseMatrix, SparseMatrix]:
        """Return the documents' view weights and coverage weights."""
        settings = self.settings
        views = [memberships[name] for name in settings["views"]]
        coverages = [memberships[name] for name in settings["coverages"]]
        return (
            compute_view_weights(views, document_count, settings["view_weight"]),
            compute_context_weights(coverages, document_count, settings["coverage_weight"]),
        )

    @start_fit
    def fit(
        self, corpus: DocumentsLike, y: object = None, *, client: ClientLike | None = None
    ) -> Self:
        """Fit the topics, views and coverages, discarding any previous fit.

        Parameters
        ----------
        corpus : Corpus or DataFrame
            The training documents, with the columns of `views` and `coverages`. If both are
            empty, a list of texts or a count matrix is accepted too.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, or its scheduler's address. By default, the fit runs in this process.

        Returns
        -------
        self

        Examples
        --------
        >>> ctm.CPLSA(4, coverages="subject").fit(documents).doc_topics.shape
        (80, 4)
        """
        corpus = as_corpus(corpus)
        if self._context_names and corpus.metadata.columns.empty:
            raise InputError(
                f"views and coverages name the columns {format_value(self._context_names)}, but "
                "corpus has no metadata. Pass a Corpus or DataFrame that has those columns."
            )
        self.grouping.check_only(corpus.metadata)
        contexts_by_name = self._group_documents(corpus)
        check_contexts(contexts_by_name, self.settings["only"], corpus.metadata)
        warn_empty_documents(corpus.counts)
        memberships = {name: contexts.members for name, contexts in contexts_by_name.items()}
        view_weights, coverage_weights = self._compute_weights(memberships, len(corpus))
        job = partial(estimate_cplsa, corpus, self._plsa_settings, view_weights, coverage_weights)
        estimate = run_fit(job, self.workers, client)
        self.topics = estimate.topics
        self.corpus = corpus
        self.doc_topics = estimate.doc_topics
        self.trace = build_trace_table(estimate.trace)
        self._global_topics = estimate.global_topics
        self._prior_topics = estimate.prior_topics
        self._view_words = estimate.view_words
        self._view_counts = estimate.view_counts
        self._coverage_topics = estimate.coverage_topics
        return self

    def _fold_in(self, corpus: Corpus, counts: SparseMatrix) -> tuple[Mixture, np.ndarray]:
        """Return the final E-step and the proportions of `counts`, in the contexts of `corpus`."""
        memberships = {
            name: map_memberships(contexts, self._contexts[name])
            for name, contexts in self._group_documents(corpus).items()
        }
        view_weights, coverage_weights = self._compute_weights(memberships, len(corpus))
        num_topics = self.topics.num_topics
        uniform = make_uniform_proportions(len(corpus), num_topics)
        own = ProportionBlock(uniform, self._plsa_settings.alpha)
        proportions = MixedProportionBlock(own, coverage_weights, self._coverage_topics)
        with ThreadPool(self.workers) as threads:
            mixture = Mixture(counts, self._background_mass, view_weights, threads)
            view_words = mixture.view_words
            view_topics = self._fitted_views.compute_view_probabilities(
                get_row_indices(view_words), view_words.indices, self.topics.check_indices()
            )
            word_topics = pad_array(np.vstack([self._global_topics, view_topics]))
            fold_in_documents(mixture, word_topics, proportions)
        return mixture, proportions.values[:, :num_topics].copy()

    @use_snapshot
    def transform_in_context(self, corpus: Corpus, *, nlp: Pipeline | None = None) -> np.ndarray:
        """Infer the topic proportions of documents, using their views and coverages.

        Parameters
        ----------
        corpus : Corpus
            Documents with the modeled metadata columns. An unseen value is treated as missing.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        ndarray of shape (document_count, num_topics)
            Rows sum to 1.

        Examples
        --------
        >>> model = ctm.CPLSA(4, coverages="subject").fit(corpus)
        >>> model.transform_in_context(corpus.subset([0, 1])).shape
        (2, 4)
        """
        counts = count_known_words(self.topics, check_corpus(corpus), nlp)
        _, doc_topics = self._fold_in(corpus, counts)
        return doc_topics

    @use_snapshot
    def perplexity(self, documents: DocumentsLike, *, nlp: Pipeline | None = None) -> float:
        """Compute perplexity by document completion: of half the tokens, given the other half.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            Held-out documents. Those of a `Corpus` with metadata use their views and coverages.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        float
            Lower is better.

        Examples
        --------
        >>> model = ctm.CPLSA(4, views="subject").fit(corpus)
        >>> model.perplexity(corpus) < ctm.PLSA(1).fit(corpus).perplexity(corpus)
        True
        """
        if not isinstance(documents, Corpus) or documents.metadata.columns.empty:
            return super().perplexity(documents, nlp=nlp)
        observed, held_out = split_tokens(self.topics.vectorizer.count_words(documents, nlp))
        mixture, _ = self._fold_in(documents, observed)
        return float(np.exp(-mixture.compute_log_likelihood(held_out) / held_out.sum()))

    def _get_view_range(self, context: str | None) -> ContextRange:
        names = self.settings["views"]
        view_range = find_context_range(context, names, self._contexts, self.corpus.metadata)
        if view_range is None:
            raise InputError(
                f"context={format_value(context)} is not among the model's views, {names}. "
                "Fit a model with that column in views."
            )
        return view_range

    @use_snapshot
    def view(
        self,
        context: str | None = None,
        value: IdSelection | None = None,
        topic: TopicSelection = None,
        n: int = 10,
    ) -> pd.DataFrame:
        """List the words that most distinguish each view of a topic from the pooled topic.

        Parameters
        ----------
        context : str, optional
            One of `views`. By default, the first.
        value : str, number or list, optional
            The value of the context's column, or those of its leading columns. By default, all.
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=10
            The most words per view and topic. A topic that is rare in a context may have none.

        Returns
        -------
        DataFrame
            Columns: those of `context`, topic, label, rank, word, weight (the word's probability
            in that context), and score, its term of the Kullback-Leibler divergence.

        Examples
        --------
        >>> documents.loc[documents.year >= 2005, "text"] += " rocket rocket"
        >>> model = ctm.CPLSA(4, views="year", bins={"year": [2005]}).fit(documents)
        >>> model.view("year", "from 2005").nlargest(1, "score").word.item()
        'rocket'
        """
        view_range = self._get_view_range(context)
        topic_indices = self.topics.check_indices(topic)
        return tables.build_view_table(
            self.topics, self._fitted_views, view_range, value, topic_indices, n
        )

    @use_snapshot
    def compare(
        self, context: str | None = None, topic: TopicSelection = None, n: int = 8
    ) -> pd.DataFrame:
        """Compare the views side by side, with one row per topic.

        Parameters
        ----------
        context : str, optional
            One of `views`. By default, the first.
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=8
            The most words per view and topic.

        Returns
        -------
        DataFrame
            Columns: topic, label, common (the global view's most probable words), and for each
            value of `context`, the words that `view` lists. Words are separated by commas.

        Examples
        --------
        >>> documents.loc[documents.year >= 2005, "text"] += " rocket rocket"
        >>> model = ctm.CPLSA(4, views="year", bins={"year": [2005]}).fit(documents)
        >>> "rocket" in model.compare(n=1)["from 2005"].tolist()
        True
        """
        view_range = self._get_view_range(context)
        topic_indices = self.topics.check_indices(topic)
        return tables.build_comparison_table(
            self.topics, self._fitted_views, view_range, topic_indices, n
        )

    @use_snapshot
    def impact(
        self, context: str | None = None, topic: TopicSelection = None, n: int = 10
    ) -> pd.DataFrame:
        """List the words whose probability changed most at a cut point. This implies no cause.

        Parameters
        ----------
        context : str, optional
            One of `views` that has two ordered values, such as a column with one cut point in
            `bins`. By default, the first.
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=10
            The most words per topic and direction.

        Returns
        -------
        DataFrame
            Columns: topic, label, change ("rose" or "fell"), rank, word, before and after (its
            probabilities), and score, its term of the Kullback-Leibler divergence.

        Examples
        --------
        >>> documents.loc[documents.year >= 2005, "text"] += " rocket rocket"
        >>> model = ctm.CPLSA(4, views="year", bins={"year": [2005]}).fit(documents)
        >>> model.impact().query("change == 'rose'").nlargest(1, "score").word.item()
        'rocket'
        """
        view_range = self._get_view_range(context)
        topic_indices = self.topics.check_indices(topic)
        return tables.build_impact_table(
            self.topics, self._fitted_views, view_range, topic_indices, n
        )

    def _build_coverage_table(self, context: str | None) -> pd.DataFrame:
        settings = self.settings
        metadata = self.corpus.metadata
        coverage_range = find_context_range(
            context, settings["coverages"], self._contexts, metadata
        )
        if coverage_range is not None:
            contexts, start = coverage_range
            coverage_topics = self._coverage_topics[start : start + len(contexts.values)]
        elif context or settings["views"]:
            contexts = self.grouping.build_contexts(metadata, context or settings["views"][0])
            coverage_topics = None
        else:
            raise InputError("The model has no views or coverages. Pass a column as context.")
        doc_lengths = sum_rows(self.corpus.counts)
        return tables.build_coverage_table(
            self.topics, contexts, doc_lengths, self.doc_topics, coverage_topics
        )

    @use_snapshot
    def coverage(self, context: str | None = None, topic: TopicSelection = None) -> pd.DataFrame:
        """Compute each topic's share of each context's tokens.

        Parameters
        ----------
        context : str, optional
            Any metadata column. By default, the first of `coverages`, or else of `views`.
        topic : int or list of int, optional
            The topics to list. By default, all.

        Returns
        -------
        DataFrame
            Columns: those of `context`, topic, label, share, and weight. The weight is the fitted
            coverage if `context` is in `coverages`, and otherwise equals the share.

        Examples
        --------
        >>> table = ctm.CPLSA(4, coverages="subject").fit(corpus).coverage()
        >>> table.groupby("subject").share.max().round(1).tolist()
        [1.0, 1.0, 1.0, 1.0]
        """
        table = self._build_coverage_table(context).drop(columns="tokens")
        return table[table.topic.isin(self.topics.check_indices(topic))].reset_index(drop=True)

    def _resolve_time_and_location(self, time: str, location: str | None) -> list[str]:
        metadata = self.corpus.metadata
        return [resolve_columns(metadata, name)[0] for name in (time, location) if name]

    @use_snapshot
    def life_cycle(
        self, time: str, place: str | None = None, topic: TopicSelection = None
    ) -> pd.DataFrame:
        """Compute each topic's distribution over time, at each location.

        Parameters
        ----------
        time : str
            The metadata column of times.
        place : str, optional
            The metadata column of locations, or of any other groups.
        topic : int or list of int, optional
            The topics to list. By default, all.

        Returns
        -------
        DataFrame
            Columns: `time`, `place`, topic, label, share (as in `coverage`), and weight, which
            sums to 1 over the times.

        Examples
        --------
        >>> model = ctm.CPLSA(4, coverages="year", bins={"year": 5}).fit(corpus)
        >>> model.life_cycle("year", topic=0).weight.round(1).tolist()
        [0.5, 0.5]
        """
        columns = self._resolve_time_and_location(time, place)
        table = self._build_coverage_table("+".join(columns))
        return tables.build_life_cycle_table(table, columns, self.topics.check_indices(topic))

    @use_snapshot
    def snapshot(
        self, time: str, place: str | None = None, topic: TopicSelection = None
    ) -> pd.DataFrame:
        """Compute the joint distribution of topics and locations, at each time.

        Parameters
        ----------
        time : str
            The metadata column of times.
        place : str, optional
            The metadata column of locations, or of any other groups.
        topic : int or list of int, optional
            The topics to list. By default, all.

        Returns
        -------
        DataFrame
            Columns: `time`, `place`, topic, label, share (as in `coverage`), and weight, which
            sums to 1 over all topics and locations.

        Examples
        --------
        >>> model = ctm.CPLSA(4, coverages="year", bins={"year": 5}).fit(corpus)
        >>> model.snapshot("year").groupby("year").weight.sum().round(3).tolist()
        [1.0, 1.0]
        """
        columns = self._resolve_time_and_location(time, place)
        table = self._build_coverage_table("+".join(columns))
        return tables.build_snapshot_table(table, columns, self.topics.check_indices(topic))
