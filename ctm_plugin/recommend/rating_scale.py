"""`RatingScale`: what the numbers in a log's rating column mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctm_plugin.data import Interactions
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import emit_warning

_LIKE_FRACTION = 0.7  # four stars of five, after rounding up to half a star
_DISLIKE_FRACTION = 0.4  # two stars of five
_CONVENTIONAL_MAXIMA = (5, 10, 20, 100)
_MAX_OUTLIER_FRACTION = 0.05
_MIN_SAMPLE_SIZE = 10  # Fewer values have no recognizable distribution.
_MIN_LIKE_FRACTION = 0.1  # of real ratings; fewer high values are the tail of counts
_SET_MIN_RATING = "set min_rating (--min-rating)"


@dataclass(frozen=True)
class RatingScale:
    """The interpretation of ratings, which the first ratings of a model fix until it is refitted.

    min_rating: the lowest rating of a like, or None if it is not yet known
    max_dislike: the highest rating of a dislike, or None if no rating is one
    bounds: the lowest and highest valid rating, or None before the first rating
    is_count: whether the values are counts, and so weights instead of ratings
    is_zero_unrated: whether 0 marks a read without a rating
    """

    min_rating: float | None = None
    max_dislike: float | None = None
    bounds: tuple[float, float] | None = None
    is_count: bool = False
    is_zero_unrated: bool = False

    def interpret_ratings(self, reads: Interactions) -> tuple["RatingScale", Interactions]:
        """Return the scale, inferred if these are the first ratings, and `reads` on that scale."""
        if np.isnan(reads.ratings).all():
            return self, reads
        scale = self
        if self.bounds is None and not self.is_count:
            scale = _infer_scale(reads, self.min_rating)
        ratings = reads.ratings
        if scale.bounds is None:
            weights = reads.weights
            if scale.is_count:
                weights = ratings if weights is None else _multiply_present(weights, ratings)
            return scale, replace(reads, ratings=np.full(len(reads), np.nan), weights=weights)
        _check_bounds(reads, scale.bounds, "To change the scale, fit a new model.")
        if scale.is_zero_unrated:
            reads = replace(reads, ratings=np.where(ratings == 0, np.nan, ratings))
        return scale, reads

    def to_json(self) -> dict[str, Any]:
        """Return the value of the saved format."""
        return {
            "min_rating": self.min_rating,
            "max_dislike": self.max_dislike,
            "bounds": self.bounds,
            "is_count": self.is_count,
            "is_zero_unrated": self.is_zero_unrated,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "RatingScale":
        """Decode the value that `to_json` returns."""
        return cls(
            fields["min_rating"],
            fields["max_dislike"],
            fields["bounds"] and tuple(fields["bounds"]),
            fields["is_count"],
            fields["is_zero_unrated"],
        )


def compute_bounds(values: np.ndarray, min_rating: float) -> tuple[float, float]:
    """Return the range of the smallest conventional scale that holds `values` and `min_rating`."""
    magnitude = max(float(np.abs(values).max()), min_rating)
    maxima = (1, *_CONVENTIONAL_MAXIMA) if values.min() < 1 else _CONVENTIONAL_MAXIMA
    upper = float(next((limit for limit in maxima if magnitude <= limit), 10 * magnitude))
    return (-upper if values.min() < 0 else 0.0, upper)


def _multiply_present(weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the product, or whichever factor is not NaN."""
    product = np.where(weights < 0, weights * np.abs(counts), weights * counts)
    return np.where(np.isnan(product), np.fmax(weights, counts), product)


def _infer_scale(reads: Interactions, min_rating: float | None) -> RatingScale:
    """Infer the scale from the distribution of the ratings, and report each guess in a warning."""
    values = reads.ratings[~np.isnan(reads.ratings)]
    inlier_bounds = _find_inlier_bounds(values, is_strict=min_rating is None)
    lower, upper = inlier_bounds
    inliers = values[(values >= lower) & (values <= upper)]
    if min_rating is None and (values == 1).all():
        emit_warning(
            "Every rating is 1, so the reads are treated as unrated. "
            f"To treat them as ratings, {_SET_MIN_RATING}."
        )
        return RatingScale()
    if _has_count_distribution(inliers):
        if min_rating is None:
            emit_warning(
                f"The ratings, from {values.min():g} to {values.max():g} with median "
                f"{np.median(values):g}, are distributed like counts, so they are used as weights: "
                f"each positive one is a like. To treat them as ratings, {_SET_MIN_RATING}."
            )
            return RatingScale(is_count=True)
    else:
        _check_bounds(reads, inlier_bounds, "If the values are counts, name the column weight.")

    has_zero_spike = _has_zero_spike(values)
    is_zero_unrated = has_zero_spike and min_rating is None
    zero_count = int((values == 0).sum())
    if is_zero_unrated:
        values = values[values != 0]
    scale_min = min(float(values.min()), 0)
    max_dislike = scale_min + _DISLIKE_FRACTION * (_get_scale_max(values) - scale_min)
    if min_rating is None:
        min_rating = _compute_like_threshold(values)
        zeros = f"{zero_count:,} zeros count as unrated reads. " if is_zero_unrated else ""
        emit_warning(
            f"The reads have ratings from {values.min():g} to {values.max():g}. {zeros}"
            f"{(values >= min_rating).sum():,} of {len(values):,} reach {min_rating:g} and count "
            f"as likes; {(values <= max_dislike).sum():,} are at most {max_dislike:g} and count as "
            f"dislikes; any others count only as read. To change the threshold, {_SET_MIN_RATING}."
        )
    elif has_zero_spike and min_rating > 0:
        emit_warning(
            f"{zero_count:,} of {len(values):,} ratings are 0, and count as dislikes because "
            "min_rating is set. If 0 means unrated, leave those ratings blank."
        )
    bounds = compute_bounds(values, min_rating)
    return RatingScale(min_rating, max_dislike, bounds, is_zero_unrated=is_zero_unrated)


def _get_scale_max(values: np.ndarray) -> float:
    maximum = float(values.max())
    return maximum if maximum <= 1 else max(maximum, 5)


def _compute_like_threshold(values: np.ndarray) -> float:
    scale_min = min(values.min(), 1)
    threshold = scale_min + _LIKE_FRACTION * (_get_scale_max(values) - scale_min)
    return float(np.ceil(2 * threshold) / 2)


def _find_inlier_bounds(values: np.ndarray, *, is_strict: bool) -> tuple[float, float]:
    """Return the range of a conventional scale that nearly all `values` fill, or an infinite one.

    is_strict: if False, the range is infinite unless a value exceeds twice the scale's maximum.
    """
    max_outlier_count = max(1, _MAX_OUTLIER_FRACTION * len(values))
    for maximum in _CONVENTIONAL_MAXIMA:
        inliers = values[(values >= 0) & (values <= maximum)]
        is_filled = len(inliers) > 1 and inliers.max() > _LIKE_FRACTION * maximum
        if is_filled and len(values) - len(inliers) <= max_outlier_count:
            has_far_outlier = np.abs(values).max() > 2 * maximum
            if has_far_outlier or (is_strict and len(values) >= _MIN_SAMPLE_SIZE):
                return (0, maximum)
            break
    return (-np.inf, np.inf)


def _has_count_distribution(values: np.ndarray) -> bool:
    """Return whether `values` concentrate at the low end, or fit no conventional scale."""
    positives = values[values > 0]
    if len(positives) < _MIN_SAMPLE_SIZE or values.min() < 0:
        return False
    distinct_values, frequencies = np.unique(positives, return_counts=True)
    if distinct_values[:2].tolist() == [1, 2]:
        is_decreasing = frequencies[0] > frequencies[1] >= frequencies[2:].max(initial=0)
        if is_decreasing and frequencies[0] >= len(positives) / 3:
            return True
    maximum = positives.max()
    if maximum <= _CONVENTIONAL_MAXIMA[0]:
        return False
    fills_scale = maximum <= _CONVENTIONAL_MAXIMA[1] or any(
        _LIKE_FRACTION * limit < maximum <= limit for limit in _CONVENTIONAL_MAXIMA
    )
    has_few_likes = (positives >= _compute_like_threshold(positives)).mean() < _MIN_LIKE_FRACTION
    return not fills_scale or bool(has_few_likes and np.median(positives) < maximum / 2)


def _has_zero_spike(values: np.ndarray) -> bool:
    """Return whether zeros far outnumber the ratings next to them, as placeholders would."""
    positives = values[values > 0]
    if values.min() != 0 or values.max() <= 1 or positives.min() == positives.max():
        return False
    low_count = int((positives <= _get_scale_max(values) / 5).sum())
    return len(values) - len(positives) > 2 * max(low_count, 1)


def _check_bounds(reads: Interactions, bounds: tuple[float, float], remedy: str) -> None:
    lower, upper = bounds
    is_outside = (reads.ratings < lower) | (reads.ratings > upper)
    if is_outside.any():
        position = int(is_outside.argmax())
        raise InputError(
            f"{reads.describe_read(position)}: the rating {reads.ratings[position]:g} is outside "
            f"the scale of the other ratings, {lower:g} to {upper:g}. Correct or remove that row. "
            f"{remedy}"
        )
