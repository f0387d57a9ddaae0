"""Reading a CTR of format 1, whose score is a special case of the current one:

    scale * (u.v + word_weight * words + reader_weight * readers + popularity_weight * popularity)

The logarithm of `scale` was (log(new_weight) - log(|v| / 0.25) / 2) * 6 / (6 + like count) for a
document with no likes or in the entry "fresh", and 0 for any other.
"""

from typing import Any

import numpy as np

from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.hyperparameters import WEIGHT_TERMS, convert_new_weight
from ctm_plugin.recommend.ctr.signals import compute_evidence, compute_log_norms
from ctm_plugin.storage import Archive

_NORM_EXPONENT = -0.5
_DECAY_LIKES = 6


def migrate_hyperparameters(saved: dict[str, Any], use_words: bool) -> dict[str, Any]:
    """Return the entry "fitted" in the current format."""
    if not use_words:
        return {"penalties": saved["penalties"], "coefficients": None}
    weights = {"factors": 1.0, "text": 0.0, "baseline": 0.0} | {
        term: saved["weights"][name] for name, term in WEIGHT_TERMS.items()
    }
    gate = {
        "newness": convert_new_weight(saved["weights"]["new_weight"]),
        "text_norm": _NORM_EXPONENT,
        "text_length": 0.0,
    }
    coefficients = Coefficients(weights, dict.fromkeys(weights, 1.0), gate, normalizes_users=False)
    return {"penalties": saved["penalties"], "coefficients": coefficients.to_json()}


def compute_newness_offsets(
    archive: Archive, like_counts: np.ndarray, item_vectors: np.ndarray, text_vectors: np.ndarray
) -> np.ndarray:
    """Return (document_count,): what each document's weight of newness lacks to keep its scale."""
    is_scaled = archive.read_array("fresh", bool, len(like_counts)) | (like_counts == 0)
    new_weight = archive.read_json("fitted")["weights"]["new_weight"]
    saved = convert_new_weight(new_weight) + _NORM_EXPONENT * compute_log_norms(item_vectors)
    current = convert_new_weight(new_weight) + _NORM_EXPONENT * compute_log_norms(text_vectors)
    decay_ratios = _DECAY_LIKES / (_DECAY_LIKES + like_counts) / (1 - compute_evidence(like_counts))
    return (is_scaled * decay_ratios * saved - current).astype(np.float32)
