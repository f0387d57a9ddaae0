"""Topic shares by period or group, their slopes, and their correlations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ctm_plugin.analysis.group_shares import GroupShares, compute_group_shares
from ctm_plugin.data import Bins, Columns, Corpus, make_grouping
from ctm_plugin.exceptions import InputError
from ctm_plugin.topics import TopicsLike, build_context_table, build_topic_table
from ctm_plugin.utils import IdSelection, check_float, check_integer, format_value

_MIN_PERIODS = 3
_SLOPE_SAMPLES = 200
_SHARE_TOLERANCE = 1e-5  # A smaller change over the full time range is rounding error.


def _compute_interval(samples: np.ndarray, level: float) -> np.ndarray:
    """Return the lower and upper quantiles of a central interval, along the first axis."""
    return np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0)


def trends(
    model: TopicsLike,
    by: Columns,
    corpus: Corpus | None = None,
    *,
    bins: Bins | Mapping[str, Bins] | None = None,
    separator: str | None = None,
    only: Mapping[str, IdSelection] | None = None,
    day_first: bool | None = None,
    level: float = 0.95,
    samples: int = 200,
) -> pd.DataFrame:
    """Compute each topic's share of the tokens in each period or group.

    The interval is a Bayesian bootstrap over documents. The pieces of a split document, and any
    other rows with the same source_id, are resampled together.

    Parameters
    ----------
    model : TopicModel, Topics, gensim LdaModel or path
        The source of the topics.
    by : str or list of str
        A metadata column. "year+party" or a list crosses several.
    corpus : Corpus, optional
        The documents to analyze. By default, the model's training documents.
    bins : str, float, list or dict, optional
        For the first column of `by`: "year", "decade", "month", "day", a width, or a list of cut
        points. A dict gives these by column.
    separator : str, optional
        The delimiter of several values in one metadata string. A list needs none.
    only : dict, optional
        By metadata column, the values that a document must have to be included.
    day_first : bool, optional
        Whether the day precedes the month in ambiguous dates such as 01/02/2003.
    level : float, default=0.95
        The confidence level of the interval.
    samples : int, default=200
        The number of bootstrap samples.

    Returns
    -------
    DataFrame
        Columns: those of `by`, topic, label, share, low and high (the interval, which is missing
        for a group of one document), and documents, the group's number of source documents.

    References
    ----------
    Rubin (1981). The Bayesian bootstrap. Annals of Statistics.

    Examples
    --------
    >>> table = ctm.trends(lda, "year", bins=5)
    >>> table.query("topic == 0")[["year", "share", "documents"]].round(2)
       year  share  documents
    0  2000   0.25         40
    4  2005   0.25         40
    """
    level = check_float("level", level, 0, 1)
    grouping = make_grouping(by, bins, separator, day_first, only)
    groups = compute_group_shares(model, by, corpus, grouping, check_integer("samples", samples))
    cluster_counts = groups.cluster_counts[:, None]
    low, high = np.where(cluster_counts > 1, _compute_interval(groups.samples, level), np.nan)
    return build_context_table(
        groups.topics,
        groups.values,
        share=groups.shares,
        low=low,
        high=high,
        documents=cluster_counts,
    )


def _compute_period_shares(
    model: TopicsLike,
    time: str,
    corpus: Corpus | None,
    bins: Bins | Mapping[str, Bins] | None,
    day_first: bool | None,
    sample_count: int,
) -> GroupShares:
    """Return the shares by period, which are certain to have `positions`."""
    grouping = make_grouping(time, "year" if bins is None else bins, None, day_first)
    periods = compute_group_shares(model, time, corpus, grouping, sample_count)
    period_count, column_count = periods.values.shape
    if periods.positions is None or column_count > 1:
        raise InputError(
            f"time must be a single binned column; got {format_value(time)}. "
            "Name one column, and include it in bins if that is a dict."
        )
    if period_count < _MIN_PERIODS:
        raise InputError(
            f"time={format_value(time)} must have three or more periods; got {period_count}. "
            "Use finer bins."
        )
    return periods


def hot_topics(
    model: TopicsLike,
    time: str,
    corpus: Corpus | None = None,
    *,
    bins: Bins | Mapping[str, Bins] | None = None,
    day_first: bool | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Rank the topics by the least-squares slope of their share over time.

    Parameters
    ----------
    model : TopicModel, Topics, gensim LdaModel or path
        The source of the topics.
    time : str
        The metadata column of dates or numbers. It must have at least three periods.
    corpus : Corpus, optional
        The documents to analyze. By default, the model's training documents.
    bins : str, float, list or dict, optional
        The periods: "year" (the default), "decade", "month", "day", a width, or cut points.
        A dict gives these by column.
    day_first : bool, optional
        Whether the day precedes the month in ambiguous dates such as 01/02/2003.
    level : float, default=0.95
        The confidence level of the interval, which is a bootstrap as in `trends`.

    Returns
    -------
    DataFrame
        Columns: topic, label, slope (the change in share per year, or per unit of a numeric
        column), low, high, and trend: "hot" if the interval is above 0, "cold" if it is below 0,
        and otherwise "steady".

    References
    ----------
    Griffiths and Steyvers (2004). Finding scientific topics. PNAS.

    Examples
    --------
    >>> documents.loc[documents.subject == "space", "year"] += 5
    >>> table = ctm.hot_topics(lda, "year", ctm.Corpus.from_frame(documents))
    >>> table.trend[0], bool(table.topic[0] == lda.transform(["comet"]).argmax())
    ('hot', True)
    """
    level = check_float("level", level, 0, 1)
    periods = _compute_period_shares(model, time, corpus, bins, day_first, _SLOPE_SAMPLES)
    times = np.asarray(periods.positions)
    centered_times = times - times.mean()
    slope_weights = centered_times / (len(times) * times.var())
    slopes = slope_weights @ periods.shares

    # Resampling cannot vary a period of one document, so its residual is perturbed instead.
    residuals = periods.shares - periods.shares.mean(axis=0) - np.outer(centered_times, slopes)
    noise = np.random.default_rng(0).standard_normal((_SLOPE_SAMPLES, len(times)))
    noise *= periods.cluster_counts == 1
    slope_samples = slope_weights @ periods.samples + (noise * slope_weights) @ residuals
    low, high = _compute_interval(slope_samples, level)

    tolerance = _SHARE_TOLERANCE / np.ptp(times)
    table = build_topic_table(
        periods.topics,
        periods.topics.check_indices(),
        slope=slopes,
        low=low,
        high=high,
        trend=np.select([low > tolerance, high < -tolerance], ["hot", "cold"], "steady"),
    )
    return table.sort_values("slope", ascending=False, ignore_index=True)


def moving_together(
    model: TopicsLike,
    time: str,
    corpus: Corpus | None = None,
    *,
    bins: Bins | Mapping[str, Bins] | None = None,
    day_first: bool | None = None,
    n: int = 20,
) -> pd.DataFrame:
    """List the pairs of topics whose shares are most correlated over time.

    Parameters
    ----------
    model : TopicModel, Topics, gensim LdaModel or path
        The source of the topics.
    time : str
        The metadata column of dates or numbers. It must have at least three periods.
    corpus : Corpus, optional
        The documents to analyze. By default, the model's training documents.
    bins : str, float, list or dict, optional
        The periods: "year" (the default), "decade", "month", "day", a width, or cut points.
        A dict gives these by column.
    day_first : bool, optional
        Whether the day precedes the month in ambiguous dates such as 01/02/2003.
    n : int, default=20
        The number of pairs.

    Returns
    -------
    DataFrame
        Columns: topic, label, other_topic, other_label, and score, the Pearson correlation.

    Examples
    --------
    >>> documents.loc[documents.subject.isin(["space", "law"]), "year"] += 5
    >>> table = ctm.moving_together(lda, "year", ctm.Corpus.from_frame(documents), n=3)
    >>> table.score.round(1).tolist()
    [1.0, 1.0, -1.0]
    """
    periods = _compute_period_shares(model, time, corpus, bins, day_first, sample_count=0)
    correlations = np.atleast_2d(np.corrcoef(periods.shares.T))
    topic_indices, other_indices = np.triu_indices(periods.topics.num_topics, 1)
    other_topics = build_topic_table(periods.topics, other_indices).add_prefix("other_")
    table = build_topic_table(periods.topics, topic_indices).join(other_topics)
    table["score"] = correlations[topic_indices, other_indices]
    return table.nlargest(check_integer("n", n), "score").reset_index(drop=True)
