"""The demo's simulated log."""

import numpy as np
import pandas as pd

INTEREST_PATTERNS = (
    "school|teacher|education",
    "health care|medicare|insurance",
    "navy|naval|vessels",
    "farm|agricultur",
    "tariff|duties",
    "natural gas|oil|solar|fuel",
    "bank|currency",
    "railroad|canal",
    "nuclear|soviet",
    "deficit|budget",
    "crime|police",
    "treaty|boundary",
)
USER_COUNT = 1200

_LIKES_PER_USER = 20
_START_TIME = pd.Timestamp("2025-01-01")
_LOG_DAYS = 365
_PEAK_AGE_DAYS = 7
_DRIFT_PERIOD = 3  # One user in this many changes interest.
_DISLIKE_PROBABILITY = 0.5


def simulate_reads(texts: pd.Series) -> pd.DataFrame:
    """Return a year of reads in order of time. Columns: user, item (a row), time, event.

    A document appears on a random day. Its reads peak a week later and then fade, and their number
    follows its appeal. Users like documents that mention their interest, which some change during
    the year, and some dislike one document about another interest.
    """
    rng = np.random.default_rng(0)
    texts = texts.str.lower()
    rows_by_interest = [
        np.flatnonzero(texts.str.contains(rf"\b(?:{pattern})")) for pattern in INTEREST_PATTERNS
    ]
    release_days = rng.uniform(-4 * _PEAK_AGE_DAYS, _LOG_DAYS, len(texts))
    log_appeals = rng.standard_normal(len(texts))

    def sample_reads(interest: int, count: int, start: float, stop: float) -> dict[int, float]:
        """Return the day of each of `count` reads between two days, by document."""
        rows = rows_by_interest[interest]
        days = release_days[rows] + rng.gamma(2, _PEAK_AGE_DAYS, len(rows))
        positions = np.flatnonzero((days >= start) & (days < stop))
        # The largest Gumbel keys are a sample without replacement, in proportion to appeal.
        keys = log_appeals[rows[positions]] + rng.gumbel(size=len(positions))
        positions = positions[np.argsort(-keys)[:count]]
        return dict(zip(rows[positions].tolist(), days[positions].tolist(), strict=True))

    reads = []
    for user in range(USER_COUNT):
        cohort, interest = divmod(user, len(INTEREST_PATTERNS))
        others = rng.permutation(np.delete(np.arange(len(INTEREST_PATTERNS)), interest))
        is_drifting = cohort % _DRIFT_PERIOD == _DRIFT_PERIOD - 1
        early_count = int(rng.integers(5, _LIKES_PER_USER - 4)) if is_drifting else _LIKES_PER_USER
        change_day = _LOG_DAYS * early_count / _LIKES_PER_USER
        likes = sample_reads(others[0], _LIKES_PER_USER - early_count, change_day, _LOG_DAYS)
        likes |= sample_reads(interest, early_count, 0, change_day)
        dislikes = sample_reads(others[1], rng.binomial(1, _DISLIKE_PROBABILITY), 0, _LOG_DAYS)
        reads += [(user, item, day, "like") for item, day in likes.items()]
        reads += [
            (user, item, day, "dislike") for item, day in dislikes.items() if item not in likes
        ]
    log = pd.DataFrame(reads, columns=["user", "item", "time", "event"])
    log["time"] = _START_TIME + pd.to_timedelta(log.time, unit="D").dt.floor("s")
    return log.sort_values("time", kind="stable", ignore_index=True)
