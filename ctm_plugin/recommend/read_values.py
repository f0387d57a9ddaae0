"""`ReadValues`: the rating, weights and times of reads, and how those of one pair combine."""

from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Interactions


class ReadValues(NamedTuple):
    """Parallel arrays with one element per read, or per (user, item) pair after `merge_pairs`.

    A rating and a dislike are both opinions, and a pair keeps only its latest opinion.

    ratings: float32, NaN where there is none
    weights: the sum of the positive weights
    dislikes: the magnitude of a negative weight, or 0
    first_times: the time of the first read; 0 in a log without times
    last_times: the time of the opinion, or without one, of the last read
    """

    ratings: np.ndarray
    weights: np.ndarray
    dislikes: np.ndarray
    first_times: np.ndarray
    last_times: np.ndarray

    @classmethod
    def from_interactions(
        cls, reads: Interactions, default_weight: float, default_time: float
    ) -> "ReadValues":
        """Return the values of each read, with the defaults where it has no weight or time."""
        # Rating an item again is a correction, not another read.
        weights = np.where(np.isnan(reads.ratings), default_weight, 0.0)
        if reads.weights is not None:
            weights = np.where(np.isnan(reads.weights), weights, reads.weights)
        times = np.full(len(reads), default_time) if reads.times is None else reads.times
        ratings = reads.ratings.astype(np.float32)
        return cls(ratings, np.maximum(weights, 0), np.maximum(-weights, 0), times, times)

    def select_rows(self, rows: np.ndarray) -> "ReadValues":
        """Return the elements that a mask or an array of indices selects."""
        return ReadValues(*(values[rows] for values in self))

    def append_rows(self, other: "ReadValues") -> "ReadValues":
        """Return these elements followed by those of `other`."""
        return ReadValues(*map(np.concatenate, zip(self, other, strict=True)))

    def merge_pairs(self, pair_keys: np.ndarray) -> tuple[np.ndarray, "ReadValues"]:
        """Return the sorted distinct `pair_keys` and their values. Position breaks ties in time."""
        order = np.argsort(pair_keys, kind="stable")
        keys = pair_keys[order]
        reads = self.select_rows(order)
        is_start = np.diff(keys, prepend=-1) != 0
        if is_start.all():
            return keys, reads
        starts = np.flatnonzero(is_start)
        pairs = np.cumsum(is_start) - 1
        positions = np.arange(len(keys))

        is_opinion = ~np.isnan(reads.ratings) | (reads.dislikes > 0)
        is_candidate = is_opinion | ~np.logical_or.reduceat(is_opinion, starts)[pairs]
        last_times = np.maximum.reduceat(np.where(is_candidate, reads.last_times, -np.inf), starts)
        is_simultaneous = reads.last_times == last_times[pairs]
        latest = np.maximum.reduceat(np.where(is_candidate & is_simultaneous, positions, 0), starts)

        # A later like revokes a dislike, but a weaker event, such as a page reload, does not.
        dislikes = reads.dislikes[latest]
        is_later = np.where(
            is_simultaneous, positions > latest[pairs], reads.last_times > last_times[pairs]
        )
        is_revoked = np.logical_or.reduceat(is_later & (reads.weights >= dislikes[pairs]), starts)
        return keys[starts], ReadValues(
            reads.ratings[latest],
            np.add.reduceat(reads.weights, starts),
            np.where(is_revoked, 0.0, dislikes),
            np.minimum.reduceat(reads.first_times, starts),
            last_times,
        )
