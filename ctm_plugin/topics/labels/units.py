"""Text as a stream of units: lowercased tokens, with each hyphenated compound merged into one."""

import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd

from ctm_plugin.text import Tokens, get_stop_words, is_wordlike, normalize_word

_MAX_COMPOUND_TOKENS = 7
_HYPHENS = ("-", "‐", "‑", "–", "/")
_DELIMITERS = frozenset(".,;:!?()।。，、")
_LATIN_STOP_WORDS = frozenset(
    {"et", "al", "al.", "etc", "etc.", "e.g.", "i.e.", "vs", "vs.", "cf."}
)

# By language, the stop words that may occur inside a label. Other languages have none.
_CONNECTORS = {
    "en": "of the and for",
    "de": "der des und für von",
    "es": "de del la las los y",
    "fr": "de des du la et",
    "it": "di del della dei e",
    "nl": "van de het en",
    "pt": "de da do das dos e",
}
_CONJUNCTIONS = frozenset({"and", "und", "y", "et", "e", "en"})
# By language, the words that introduce a noun phrase. In other languages, any stop word does.
_INTRODUCERS = {
    "en": "the a an of in on for with from its their our his her",
    "de": "der die das des dem den ein eine einer eines einem einen im zur zum von mit für in",
    "es": "el la los las un una de del en",
    "fr": "le la les l' un une de des du d' en",
    "it": "il lo la i gli le l' un una di del della dei",
    "nl": "de het een van in",
    "pt": "o a os as um uma de da do em",
}


class UnitKind(IntEnum):
    """The class of a unit. A phrase contains only kinds up to CONNECTOR."""

    WORD = 0
    CONNECTOR = 1
    STOP_WORD = 2
    DELIMITER = 3  # Punctuation that can follow a complete phrase.
    OTHER = 4


@dataclass(frozen=True)
class Units:
    """A stream of units, in which a delimiter follows each document.

    types: (unit_count,), each unit's type index
    starts, stops: (unit_count,), each unit's range of tokens
    kinds: (type_count,), each type's `UnitKind`
    is_introducer: (type_count,), whether the type introduces a noun phrase
    is_conjunction: (type_count,), whether the type is the language's "and"
    """

    types: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    kinds: np.ndarray
    is_introducer: np.ndarray
    is_conjunction: np.ndarray

    @classmethod
    def from_tokens(cls, tokens: Tokens, lang: str, *, lemmas: bool) -> Self:
        """Build the units. If `lemmas`, the tokens' forms are lemmas, so spellings are used."""
        token_forms = map(normalize_word, tokens.spellings) if lemmas else tokens.forms
        form_indices, forms = pd.factorize(np.array([*token_forms, "."], object))
        delimiter_type = form_indices[-1]
        form_stream = form_indices[tokens.types]
        starts = _find_unit_starts(tokens, form_stream, forms)
        stops = np.append(starts[1:], len(form_stream))
        types, texts = _assign_unit_types(form_stream, forms.tolist(), starts, stops)
        types[stops - starts > _MAX_COMPOUND_TOKENS] = delimiter_type

        stop_words = get_stop_words(lang) | _LATIN_STOP_WORDS
        connectors = frozenset(_CONNECTORS.get(lang, "").split())
        introducers = frozenset(_INTRODUCERS.get(lang, "").split()) or stop_words
        conjunctions = connectors & _CONJUNCTIONS
        # A type that occurs once cannot be in a recurring phrase, so it is not classified.
        recurring_types = [*np.flatnonzero(np.bincount(types) > 1).tolist(), delimiter_type]
        kinds = np.full(len(texts), UnitKind.WORD, np.int8)
        kinds[recurring_types] = [
            _classify_unit(texts[index], stop_words, connectors) for index in recurring_types
        ]

        document_stops = tokens.starts[1:]
        delimiter_positions = np.searchsorted(starts, document_stops)
        return cls(
            types=np.insert(types, delimiter_positions, delimiter_type),
            starts=np.insert(starts, delimiter_positions, document_stops),
            stops=np.insert(stops, delimiter_positions, document_stops),
            kinds=kinds,
            is_introducer=np.array([text in introducers for text in texts]),
            is_conjunction=np.array([text in conjunctions for text in texts]),
        )


def _find_unit_starts(tokens: Tokens, form_stream: np.ndarray, forms: np.ndarray) -> np.ndarray:
    """Return each unit's first token. A hyphen with no space joins its alphanumeric neighbors."""
    is_alphanumeric = np.array([form.isalnum() for form in forms])[form_stream]
    touches_next = ~tokens.spaces
    document_stops = tokens.starts[1:]
    touches_next[document_stops[document_stops > 0] - 1] = False
    hyphens = np.flatnonzero(np.isin(forms, _HYPHENS)[form_stream[1:-1]]) + 1
    joins_previous = touches_next[hyphens - 1] & is_alphanumeric[hyphens - 1]
    joins_next = touches_next[hyphens] & is_alphanumeric[hyphens + 1]
    hyphens = hyphens[joins_previous & joins_next]
    is_unit_start = np.ones(len(form_stream), bool)
    is_unit_start[hyphens] = False
    is_unit_start[hyphens + 1] = False
    return np.flatnonzero(is_unit_start)


def _assign_unit_types(
    form_stream: np.ndarray, forms: list[str], starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Return each unit's type index, and each type's text: `forms`, followed by the compounds."""
    types = form_stream[starts]
    texts = list(forms)
    lengths = stops - starts
    for length in range(3, _MAX_COMPOUND_TOKENS + 1, 2):
        positions = np.flatnonzero(lengths == length)
        parts = form_stream[starts[positions, None] + np.arange(length)]
        compound_indices = np.zeros(len(positions), np.int64)
        for column in parts.T:
            compound_indices = pd.factorize(compound_indices * len(forms) + column)[0]
        types[positions] = len(texts) + compound_indices
        first_occurrences = np.unique(compound_indices, return_index=True)[1]
        for compound in parts[first_occurrences].tolist():
            texts.append("".join([forms[index] for index in compound]))
    return types, texts


def _classify_unit(text: str, stop_words: frozenset[str], connectors: frozenset[str]) -> UnitKind:
    if text in connectors:
        return UnitKind.CONNECTOR
    if text in stop_words:
        return UnitKind.STOP_WORD
    if text in _DELIMITERS or text.isspace():
        return UnitKind.DELIMITER
    has_only_word_characters = text.replace("-", "").isalnum() or all(
        character in "-‐‑–.'&" or unicodedata.category(character)[0] in "LMN" for character in text
    )
    is_word = has_only_word_characters and is_wordlike(text) and text[-1] not in "-'"
    return UnitKind.WORD if is_word else UnitKind.OTHER
