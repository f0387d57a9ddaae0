"""Comparing CTR with baseline recommenders on held-out reads."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.data import (
    Corpus,
    DocumentsLike,
    EmbeddingsLike,
    PairsLike,
    as_corpus,
    as_interactions,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.recommend.baselines import fit_baselines
from ctm_plugin.recommend.ctpf.model import CTPF
from ctm_plugin.recommend.ctr.model import CTR, DEFAULT_NUM_TOPICS
from ctm_plugin.recommend.ctr.side_information import SideInformation, build_side_information
from ctm_plugin.recommend.custom_model import CustomModel
from ctm_plugin.recommend.cutoffs import CutoffsLike, DurationLike, find_windows
from ctm_plugin.recommend.evaluation_table import build_evaluation_table
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.metrics import ScoreFunction, compute_user_metrics
from ctm_plugin.recommend.read_splits import (
    FOLD_COUNT,
    ReadSplit,
    build_given_split,
    iter_fold_splits,
    iter_time_splits,
)
from ctm_plugin.topics import CTR_FOOTPRINT, LDA, choose_num_topics
from ctm_plugin.utils import (
    ThreadPool,
    as_list,
    check_integer,
    emit_warning,
    open_blas_pool,
    track_progress,
)

_MIN_TEST_USERS = 30


def evaluate_recommender(
    corpus: DocumentsLike,
    reads: PairsLike,
    *,
    n: int | Iterable[int] = (20, 100),
    folds: int | None = None,
    time: str | None = None,
    cutoffs: CutoffsLike | None = None,
    window: DurationLike | None = None,
    test: PairsLike | None = None,
    model: CTR | CTPF | None = None,
    published: str | None = None,
    features: str | Iterable[str] | None = None,
    links: PairsLike | None = None,
    embeddings: EmbeddingsLike | None = None,
    day_first: bool | None = None,
    num_topics: int | None = None,
    min_rating: float | None = None,
    random_state: int = 0,
    workers: int | None = None,
) -> pd.DataFrame:
    """Compare `CTR` with baselines, by recall, NDCG and coverage on held-out likes.

    A log with times is split by time, and any other at random. The in-matrix task predicts likes
    of documents with training reads, and ranks every document that a user has not read. The
    out-of-matrix task predicts likes of documents with none, and ranks only those.

    Parameters
    ----------
    corpus : Corpus, list of str or count matrix
        The documents. The ids of texts and of a matrix are their row numbers.
    reads : path, DataFrame, list of tuples or sparse matrix
        The reads, as for `CTR.fit`. With `test`, the training reads.
    n : int or list of int, default=(20, 100)
        The lengths of the rankings to evaluate.
    folds : int, optional
        Split at random, without times, and run this many of five folds. By default, all five if
        the log has no times.
    time : str, optional
        The time column of `reads` and `test`. By default, one with a usual name.
    cutoffs : int or list of times, optional
        The times at which to train on all earlier reads, or a number of them at the end of the
        log. By default, one.
    window : str, timedelta or float, optional
        The test period after each cutoff, such as "14 days". A number is seconds for dates and
        Unix times, and otherwise in the units of the times. By default a period ends at the next
        cutoff, and a number of cutoffs divides the latest fifth of the reads.
    test : path, DataFrame, list of tuples or sparse matrix, optional
        The reads to predict, for a split of your own. Pairs that occur in training are left out.
    model : CTR or CTPF, optional
        A model to add to the table, as "custom CTR" or "custom CTPF". An unfitted one is cloned
        for each split. A fitted one needs `test`, and is scored as it is.
    published : str, optional
        The metadata column of publication times. By default, one named published. A split by time
        leaves out the documents published after its cutoff.
    features : str or list of str, optional
        Metadata columns, as for `CTR.fit`.
    links : path, DataFrame, list of pairs or sparse matrix, optional
        Links between the documents, as for `CTR.fit`.
    embeddings : ndarray, path, function or str, optional
        As for `CTR.fit`. They also add the baseline "embedding search".
    day_first : bool, optional
        Whether a date such as 01/02/2020 starts with the day. By default, inferred.
    num_topics : int, optional
        The number of topics. By default, that of `model`, or else 200, or fewer on a small corpus.
    min_rating : float, optional
        The lowest rating that is a like. By default, that of `model`, or else as in `CTR`.
    random_state : int, default=0
        The seed of the folds and of the models other than `model`.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Returns
    -------
    DataFrame
        One row for each task and model. Columns: task; model; recall@n and ndcg@n for each `n`,
        averaged over the test users of all splits; test_users, the number of distinct ones; each
        metric's 95% confidence interval, as in recall@n_low and recall@n_high; and coverage@n,
        the fraction of a split's candidates that is in some test user's top n.

    References
    ----------
    Wang, C. and Blei, D. M. (2011). Collaborative topic modeling for recommending scientific
    articles. KDD.

    Examples
    --------
    >>> table = ctm.evaluate_recommender(corpus, reads, n=5, folds=1, num_topics=4)
    >>> table.columns[:7].tolist()
    ['task', 'model', 'recall@5', 'ndcg@5', 'test_users', 'recall@5_low', 'recall@5_high']
    >>> cold_start = table[table.task == "out-of-matrix"].set_index("model")
    >>> bool(cold_start.at["CTR", "recall@5_low"] > cold_start.at["popularity", "recall@5_high"])
    True
    """
    lengths = [check_integer("n", length) for length in as_list(n)]
    if not lengths:
        raise InputError("n is empty. Pass at least one ranking length.")
    custom = None if model is None else CustomModel(model, has_test=test is not None)
    if custom is not None:
        num_topics = custom.resolve_setting("num_topics", num_topics)
        min_rating = custom.resolve_setting("min_rating", min_rating)
    corpus = as_corpus(corpus)
    log = as_interactions(reads, corpus.index, time, day_first)
    history = History.from_interactions(log, len(corpus), min_rating)
    _, log = history.scale.interpret_ratings(log)  # so that every split has the same scale
    _check_split_arguments(log.times is not None, folds, time, cutoffs, window, test, published)
    has_times = log.times is not None and (folds is None or time is not None)
    side_information = build_side_information(
        corpus, published, features, links, embeddings, read_times=log.times if has_times else None
    )

    splits: Iterable[ReadSplit]
    if test is not None:
        test_log = as_interactions(test, corpus.index, time, day_first)
        model_seen = None if custom is None else custom.align_reads(corpus, history)
        splits = [build_given_split(log, history, test_log, model_seen)]
        split_count = 1
    elif has_times and log.times is not None:
        windows = find_windows(log.times, cutoffs, window, day_first)
        splits = iter_time_splits(log, windows, side_information.published, history.min_rating)
        split_count = len(windows)
    else:
        fold_count = check_integer("folds", FOLD_COUNT if folds is None else folds, 1, FOLD_COUNT)
        seed = check_integer("random_state", random_state, 0, 2**32 - 1)
        splits = iter_fold_splits(log, history, fold_count, seed)
        split_count = 2 * fold_count

    default_model = CTR(
        num_topics, min_rating=history.min_rating, random_state=random_state, workers=workers
    )
    systems = _Systems(corpus, side_information, default_model, custom)
    results = defaultdict(list)
    with open_blas_pool(workers) as threads, track_progress("Evaluating", split_count) as advance:
        for split in splits:
            scorers = systems.fit_split(split, min(lengths), threads) if split.tasks else {}
            for task in split.tasks:
                for name, score_users in scorers.items():
                    metrics = compute_user_metrics(
                        score_users, split.seen, task.test, task.candidate_rows, lengths, threads
                    )
                    results[task.name, name].append(metrics)
            advance(1)
    if not results:
        raise InputError(
            "There are too few reads to evaluate: no user has both a training like and a held-out "
            "like that is new to the models. Pass more reads for each user, or another split."
        )
    table = build_evaluation_table(results)
    _warn_few_test_users(table)
    return table


def _check_split_arguments(
    has_times: bool,
    folds: int | None,
    time: str | None,
    cutoffs: CutoffsLike | None,
    window: DurationLike | None,
    test: PairsLike | None,
    published: str | None,
) -> None:
    """Raise unless the arguments describe one kind of split that the log allows."""
    rolling_name = "cutoffs" if cutoffs is not None else "window" if window is not None else None
    arguments = {"folds": folds, "test": test, rolling_name: rolling_name}
    names = [name for name, value in arguments.items() if value is not None]
    if len(names) > 1:
        raise InputError(f"{names[0]} and {names[1]} select different splits. Omit one of them.")
    if rolling_name and not has_times:
        raise InputError(
            f"{rolling_name} needs reads with a time column. Name it with time (--time), or omit "
            f"{rolling_name}."
        )
    if folds is not None and time is not None:
        emit_warning("folds has no effect with time, which splits the reads by time.")
    elif folds is not None and published is not None:
        raise InputError("published has no effect with folds, which ignores times. Omit one.")


class _Systems:
    """Fits CTR, the baselines and any custom model to each split, all with the same topics."""

    def __init__(
        self,
        corpus: Corpus,
        side_information: SideInformation,
        default_model: CTR,
        custom: CustomModel | None,
    ) -> None:
        self._corpus = corpus
        self._side_information = side_information
        self._ctr = default_model
        self._custom = custom
        self._topics = None if custom is None else custom.topics

    def _fit_topics(self, corpus: Corpus) -> LDA:
        ctr = self._ctr
        return LDA(
            choose_num_topics(
                corpus, ctr.settings["num_topics"], DEFAULT_NUM_TOPICS, CTR_FOOTPRINT
            ),
            method=ctr.method if self._custom is None else self._custom.method,
            random_state=ctr.random_state,
            workers=ctr.workers,
        ).fit(corpus)

    def fit_split(self, split: ReadSplit, n: int, threads: ThreadPool) -> dict[str, ScoreFunction]:
        """Return the score functions by name. Splits must come in order of time."""
        corpus = self._corpus
        side_information = self._side_information
        if len(split.document_rows) < len(corpus):
            corpus = corpus.subset(split.document_rows)
            side_information = side_information.select_documents(split.document_rows)
        if self._topics is None:  # The first split's documents exist in all later ones.
            self._topics = self._fit_topics(corpus)
        side_inputs = _get_side_inputs(side_information)
        ctr = self._ctr.set_params(topics=self._topics).fit(corpus, split.reads, **side_inputs)
        scorers = fit_baselines(ctr, split, side_information.embeddings, n, threads)
        scorers["CTR"] = lambda rows: ctr.scores(split.history.users.get_ids(rows))
        if custom := self._custom:
            scorers[custom.name] = custom.make_scorer(corpus, split, self._topics, side_inputs)
        return scorers


def _get_side_inputs(side_information: SideInformation) -> dict[str, Any]:
    """Return the keywords of `CTR.fit`, with the embeddings and links already computed."""
    links = side_information.links
    is_dated = not np.isnan(side_information.published).all()
    return {
        "published": side_information.published_column if is_dated else None,
        "features": list(side_information.features) or None,
        "links": links if links is not None and links.nnz else None,
        "embeddings": side_information.embeddings,
    }


def _warn_few_test_users(table: pd.DataFrame) -> None:
    for task, user_count in table.groupby("task").test_users.first().items():
        if user_count < _MIN_TEST_USERS:
            emit_warning(
                f"The {task} task has test_users={user_count}, too few to rank the models "
                "reliably. Compare their intervals, or hold out more reads."
            )
