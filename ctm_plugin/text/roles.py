"""The role of each token in a noun phrase, from a pipeline's tags or dependency parse."""

from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from spacy.tokens import Doc


class Role(IntEnum):
    """A token's role in a noun phrase. The values are part of the saved format."""

    OTHER = 0
    MODIFIER = 1
    NOUN = 2


# By spaCy attribute, in order of preference: Universal tags; Penn and STTS tags; ClearNLP,
# Universal and TIGER dependencies.
_LABELS = {
    "POS": {Role.NOUN: "NOUN PROPN", Role.MODIFIER: "ADJ"},
    "TAG": {Role.NOUN: "NN NNS NNP NNPS NE NOUN PROPN", Role.MODIFIER: "JJ JJR JJS ADJA ADJ"},
    "DEP": {
        Role.NOUN: "nsubj nsubjpass dobj pobj attr appos obj iobj obl nmod compound sb oa nk",
        Role.MODIFIER: "amod",
    },
}


def get_token_roles(doc: "Doc") -> np.ndarray:
    """Return each token's `Role`; all OTHER if `doc` is neither tagged nor parsed."""
    roles = np.zeros(len(doc), np.int8)
    attribute = next(filter(doc.has_annotation, _LABELS), None)
    if attribute and len(doc):
        if doc.has_annotation("DEP"):  # Only the parse identifies participles: "named entity".
            roles[_match_role(doc, "DEP", Role.MODIFIER)] = Role.MODIFIER
        roles[_match_role(doc, attribute, Role.MODIFIER)] = Role.MODIFIER
        roles[_match_role(doc, attribute, Role.NOUN)] = Role.NOUN
    return roles


def _match_role(doc: "Doc", attribute: str, role: Role) -> np.ndarray:
    """Return a mask of the tokens whose `attribute` indicates `role`."""
    return np.isin(doc.to_array(attribute), _get_label_ids(attribute, role))  # type: ignore


@cache
def _get_label_ids(attribute: str, role: Role) -> np.ndarray:
    from spacy.strings import get_string_id

    return np.array([get_string_id(label) for label in _LABELS[attribute][role].split()], np.uint64)
