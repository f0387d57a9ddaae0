"""The coefficients of CTR's score, and their prior means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import check_float, format_value

# Each term's prior (warm weight, cold-start multiplier). A log too small to validate keeps these.
_TERM_PRIORS = {
    "factors": (1.0, 0.3),
    "text": (0.2, 5.0),
    "words": (0.2, 3.0),
    "readers": (0.3, 1.0),
    "baseline": (0.01, 1.0),
    "popularity": (0.01, 1.0),
    "recent_words": (0.1, 2.0),
    "recent_readers": (0.1, 1.0),
    "novelty": (0.1, 1.0),
    "links": (0.2, 1.0),
    "two_step_links": (0.2, 1.0),
    "linked_text": (0.2, 3.0),
    "linked_factors": (0.2, 2.0),
    "embeddings": (0.3, 3.0),
}
_FEATURE_PRIOR = (0.1, 3.0)
_GATE_PRIORS = {
    "newness": 0.5,
    "text_norm": -0.7,
    "text_length": 1.0,
    "momentum:medium": 0.1,
    "momentum:long": 0.1,
    "freshness:long": 0.3,
    "freshness:longest": 0.5,
}


@dataclass(frozen=True)
class Coefficients:
    """The weights of the formula in `signals`, by name. A name that is absent has its prior mean.

    weights: w_t. cold_start: cold_t. gate: theta_f.
    normalizes_users: whether user vectors are scaled to unit norm. Format 1 models do not.
    time_scale: the unit of the half-lives, or None if the model does not use time
    trending_half_life: that of the list for users with no likes
    """

    weights: Mapping[str, float] = field(default_factory=dict)
    cold_start: Mapping[str, float] = field(default_factory=dict)
    gate: Mapping[str, float] = field(default_factory=dict)
    normalizes_users: bool = True
    time_scale: float | None = None
    trending_half_life: float | None = None

    def get_weight(self, term: str) -> float:
        """Return w_t, the weight of `term` for a document with many likes."""
        return self.weights.get(term, _TERM_PRIORS.get(term, _FEATURE_PRIOR)[0])

    def get_cold_start_multiplier(self, term: str) -> float:
        """Return cold_t, the multiplier of that weight for a document with no likes."""
        return self.cold_start.get(term, _TERM_PRIORS.get(term, _FEATURE_PRIOR)[1])

    def get_gate_weight(self, feature: str) -> float:
        """Return theta_f."""
        return self.gate.get(feature, _GATE_PRIORS.get(feature, 0.0))

    def compute_item_weights(self, term: str, evidence: np.ndarray) -> np.ndarray:
        """Return the weight of `term` for documents with this `evidence`."""
        multipliers = evidence + self.get_cold_start_multiplier(term) * (1 - evidence)
        return self.get_weight(term) * multipliers

    def sum_gate_features(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the logarithm of the gate that `features` give."""
        terms = [self.get_gate_weight(name) * values for name, values in features.items()]
        return np.sum(terms, axis=0, dtype=np.float32)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON value of the saved format, which is also CTR's `coefficients`."""
        return {
            "weights": dict(self.weights),
            "cold_start": dict(self.cold_start),
            "gate": dict(self.gate),
            "normalizes_users": self.normalizes_users,
            "time_scale": self.time_scale,
            "trending_half_life": self.trending_half_life,
        }

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Self:
        """Validate and decode what `to_json` returns."""
        if not isinstance(value, Mapping) or value.keys() != cls().to_json().keys():
            raise InputError(
                f"coefficients must be those of a model's `chosen`; got {format_value(value)}."
            )

        def check_group(group: str, minimum: float) -> dict[str, float]:
            return {
                name: check_float(f"coefficients[{group!r}][{name!r}]", number, minimum, 1e6)
                for name, number in value[group].items()
            }

        def check_duration(name: str) -> float | None:
            if value[name] is None:
                return None
            return check_float(f"coefficients[{name!r}]", value[name], 1e-12, 1e30)

        return cls(
            weights=check_group("weights", 0),
            cold_start=check_group("cold_start", 0),
            gate=check_group("gate", -1e6),
            normalizes_users=bool(value["normalizes_users"]),
            time_scale=check_duration("time_scale"),
            trending_half_life=check_duration("trending_half_life"),
        )
