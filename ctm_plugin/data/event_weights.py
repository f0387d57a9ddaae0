"""The weights of a log's event types, such as view, save and dislike."""

import math
import re
from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table, join_name_words
from ctm_plugin.utils import emit_warning, format_value, normalize_id

type EventWeights = Mapping[str, float]

_MAX_LISTED_EVENTS = 10
_OBJECT = "(item|article|page|post|product|video|content)?"
_IMPRESSION = re.compile(f"{_OBJECT}(impressions?|impressed|shown?|displayed|served|exposure)")
_DEFAULT_WEIGHTS = {
    re.compile(f"{_OBJECT}({names})(s|d|ed)?{_OBJECT}"): weight
    for names, weight in {
        "view|click|read|open|play|watch|listen|visit|download|comment|reply|review|rate|rating": 1,
        "like|love|save|bookmark|favou?rite|star|starred|share|upvote|up|thumbs?up|follow|subscribe"
        "|purchase|buy|order|transaction|(addto)?(cart|wishlist)|positive": 2,
        "skip|skipped|bounce|un(like|save|star|bookmark|favou?rite|follow|subscribe)"
        "|remove(fromcart)?": 0,
        "dislike|hide|hidden|thumbs?down|downvote|down|notinterested|uninterested|unwanted|dismiss"
        "|block|mute|report|reject|hate|(show|see)less|negative": -2,
    }.items()
}


def check_event_weights(event_weights: object) -> dict[str, float]:
    """Return `event_weights` with keys in the form that `convert_events` looks up."""
    if not isinstance(event_weights, Mapping) or not event_weights:
        raise InputError(
            "event_weights must map event names to numbers, such as {'view': 1, 'dislike': -1}; "
            f"got {format_value(event_weights)}."
        )
    for name, weight in event_weights.items():
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(
                f"event_weights[{format_value(name)}] must be a finite number; "
                f"got {format_value(weight)}."
            )
    return {_normalize_event(name): float(weight) for name, weight in event_weights.items()}


def has_known_events(values: list[object]) -> bool:
    """Return whether most of the nonblank `values` are events with a default meaning."""
    counts = pd.Series(values, dtype=object).map(_normalize_event).value_counts()
    counts = counts[counts.index != ""]
    known_count = sum(
        count
        for name, count in counts.items()
        if _is_impression(str(name)) or _find_default_weight(str(name)) is not None
    )
    return bool(2 * known_count > counts.sum())


def convert_events(
    table: Table, column: str, event_weights: dict[str, float] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weight, NaN for a blank event, and whether the row is an impression."""
    codes, values = pd.factorize(pd.Series(table[column]).map(str, na_action="ignore").fillna(""))
    names = [_normalize_event(table[column][row]) for row in np.unique(codes, return_index=True)[1]]
    if event_weights is not None:
        for code, name in enumerate(names):
            if name not in event_weights:
                raise InputError(
                    f"{table.describe_row(int((codes == code).argmax()))}: the event "
                    f"{format_value(values[code])} is not in event_weights (--event-weights). Add "
                    "it, with the weight 0 if it is neither a like nor a dislike."
                )
        weights = np.array([event_weights[name] for name in names])
        is_impression = (weights == 0) & [_is_impression(name) for name in names]
        return weights[codes], is_impression[codes]

    weights = np.array([_find_default_weight(name) for name in names], float)
    is_impression = np.array([_is_impression(name) for name in names])
    is_unknown = np.isnan(weights) & ~is_impression & [bool(name) for name in names]
    if is_unknown.any():
        listing = ", ".join(map(format_value, values[is_unknown][:_MAX_LISTED_EVENTS]))
        emit_warning(
            f"{table.source}: the column {format_value(column)} has {is_unknown.sum():,} unknown "
            f"event names, which count as likes: {listing}. To weight them, set event_weights in "
            "read_interactions (--event-weights)."
        )
    weights[is_unknown] = 1
    return weights[codes], is_impression[codes]


def _normalize_event(value: object) -> str:
    return normalize_id(value).strip().casefold()


def _is_impression(name: str) -> bool:
    return _IMPRESSION.fullmatch(join_name_words(name)) is not None


def _find_default_weight(name: str) -> float | None:
    key = join_name_words(name)
    matches = (weight for pattern, weight in _DEFAULT_WEIGHTS.items() if pattern.fullmatch(key))
    return next(matches, None)
