"""Detection of phrases that are variants of each other: inflections, reorderings and acronyms."""

import re

_MAX_STEM_LENGTH = 6
_SUFFIX_PATTERNS = (r"(?<=...)(s|ern)$", r"(?<=...)(ie|ing|en|er|ed|[aeioy])$", r"(?<=...)s+$")


class PhraseSignature:
    """A phrase's `text`, the `stems` of its content words, and its possible `acronyms`."""

    def __init__(self, text: str, stop_words: frozenset[str]) -> None:
        words = [word for word in re.split(r"[\s\-‐‑–]+", text.lower()) if word]
        content_words = [word for word in words if word not in stop_words] or words
        self.text = text
        self.stems = frozenset(map(_get_stem, content_words))
        self.acronyms = {
            "".join(word[0] for word in sequence)
            for sequence in (words, content_words)
            if len(sequence) > 1
        }

    def is_variant_of(self, other: "PhraseSignature") -> bool:
        """Return whether either phrase has all the other's stems, two of them, or its acronym."""
        shared_count = len(self.stems & other.stems)
        return (
            shared_count == min(len(self.stems), len(other.stems))
            or shared_count > 1
            or bool(self.stems & other.acronyms or other.stems & self.acronyms)
        )


class SignatureSet:
    """A set that contains any phrase equal to a member up to suffixes, order or abbreviation."""

    def __init__(self) -> None:
        self._stem_sets: set[frozenset[str]] = set()
        self._acronym_sets: set[frozenset[str]] = set()

    def add_signature(self, signature: PhraseSignature) -> None:
        self._stem_sets.add(signature.stems)
        self._acronym_sets.update(frozenset([acronym]) for acronym in signature.acronyms)

    def __contains__(self, signature: PhraseSignature) -> bool:
        return (
            signature.stems in self._stem_sets
            or signature.stems in self._acronym_sets
            or any(frozenset([acronym]) in self._stem_sets for acronym in signature.acronyms)
        )


def _get_stem(word: str) -> str:
    """Strip common English and German suffixes, and truncate the rest."""
    word = word.replace(".", "")
    for pattern in _SUFFIX_PATTERNS:
        word = re.sub(pattern, "", word)
    return word[:_MAX_STEM_LENGTH]
