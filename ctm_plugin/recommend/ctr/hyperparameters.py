"""The penalties and coefficients of a fitted CTR, and their saved form."""

import math
from typing import Any, NamedTuple

from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.factors import Penalties

# The constructor parameters that set one weight of the score, and that weight's term.
WEIGHT_TERMS = {
    "word_weight": "words",
    "reader_weight": "readers",
    "popularity_weight": "popularity",
}
# The constructor parameters that the paper's model does not have.
WORD_PARAMETER_NAMES = ("lambda_w", *WEIGHT_TERMS, "new_weight", "coefficients")


class Hyperparameters(NamedTuple):
    """The penalties of the factorization, and the score's coefficients unless it is just u.v."""

    penalties: Penalties
    coefficients: Coefficients | None

    def to_parameters(self) -> dict[str, Any]:
        """Return the constructor arguments that reproduce these values."""
        penalties, coefficients = self
        parameters = {"lambda_u": penalties.lambda_u, "lambda_v": penalties.lambda_v}
        if coefficients is None:
            return parameters
        return parameters | {
            "lambda_w": penalties.lambda_w,
            **{name: coefficients.get_weight(term) for name, term in WEIGHT_TERMS.items()},
            "new_weight": get_new_weight(coefficients),
            "coefficients": coefficients.to_json(),
        }

    def to_json(self) -> dict[str, Any]:
        """Return the JSON value of the saved format."""
        return {
            "penalties": {
                "lambda_u": self.penalties.lambda_u,
                "lambda_v": self.penalties.lambda_v,
                "lambda_w": self.penalties.lambda_w,
                "unread": self.penalties.unread_confidence,
            },
            "coefficients": None if self.coefficients is None else self.coefficients.to_json(),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Hyperparameters":
        """Decode the value that `to_json` returns."""
        penalties = saved["penalties"]
        coefficients = saved["coefficients"]
        return cls(
            Penalties(
                lambda_u=penalties["lambda_u"],
                lambda_v=penalties["lambda_v"],
                lambda_w=penalties["lambda_w"],
                unread_confidence=penalties["unread"],
            ),
            None if coefficients is None else Coefficients.from_json(coefficients),
        )


def get_new_weight(coefficients: Coefficients) -> float:
    """Return the factor by which newness multiplies the score of a document with no likes."""
    return float(f"{math.exp(coefficients.get_gate_weight('newness')):.12g}")


def convert_new_weight(new_weight: float) -> float:
    """Return the gate's weight of newness: the inverse of `get_new_weight`."""
    return math.log(max(new_weight, 1e-13))
