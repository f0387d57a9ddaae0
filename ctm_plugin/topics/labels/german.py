"""Rules for German labels: part-of-speech tagging by capitalization, and the nominative case."""

from collections import Counter
from functools import cached_property

import numpy as np

from ctm_plugin.text import Role, Tokens, get_stop_words

_ADJECTIVE_ENDINGS = ("e", "en", "em", "er", "es")
# By article, the nominative ending that its noun implies for an adjective with no article.
_NOMINATIVE_ENDINGS = {"die": "e", "eine": "e", "einer": "e", "das": "es", "einen": "er"}
_NON_FEMININE_ARTICLES = ("dem", "des", "ein", "einem", "eines", "im", "zum")
_CONNECTORS = ("der", "des", "für", "von", "und")
_MAX_SAMPLED_OCCURRENCES = 200


def infer_roles(tokens: Tokens) -> np.ndarray:
    """Return each token's `Role`: noun if capitalized, modifier if it has an adjective ending."""
    stop_words = get_stop_words("de")
    type_roles = np.zeros(len(tokens.spellings), np.int8)
    recurring_types = np.flatnonzero(tokens.frequencies > 1)
    type_roles[recurring_types] = [
        _infer_role(tokens.spellings[index], stop_words) for index in recurring_types.tolist()
    ]
    return type_roles[tokens.types]


def _infer_role(spelling: str, stop_words: frozenset[str]) -> Role:
    if not spelling[:1].isalpha() or spelling.lower() in stop_words:
        return Role.OTHER
    if spelling[0].isupper():
        return Role.NOUN
    return Role.MODIFIER if spelling.endswith(_ADJECTIVE_ENDINGS) else Role.OTHER


class Inflector:
    """Inflects phrases, inferring each noun's gender and case from its articles in `tokens`."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def to_nominative(self, phrase: str) -> str:
        """Return `phrase` with its head noun and the adjectives before it in the nominative."""
        words = phrase.split()
        last = len(words) - 1
        # The head noun precedes the first connector, or else ends the phrase.
        head = next((index for index in range(last) if words[index + 1] in _CONNECTORS), last)
        for index in {head, last} if "und" in words else {head}:
            words[index] = self._strip_case_ending(words[index])
        words[head] = words[head][0].upper() + words[head][1:]
        ending = self._infer_adjective_ending(words[head], first_word=words[0])
        words[:head] = [self._inflect_adjective(word, ending) for word in words[:head]]
        return " ".join(words)

    def _strip_case_ending(self, noun: str) -> str:
        """Remove the -s of a genitive or the -n of a dative plural."""
        if not noun.endswith(("ern", "eln", "en", "s")):
            return noun
        articles = self._count_articles(noun)
        if noun.endswith("s") and articles["des"] + articles["eines"] > articles.total() / 2:
            return max(noun[:-1], noun.removesuffix("es"), key=self._get_frequency)
        if noun.endswith("n") and not articles["die"] and self._count_articles(noun[:-1])["die"]:
            return noun[:-1] if noun.endswith("ern") or articles["den"] else noun
        return noun

    def _infer_adjective_ending(self, noun: str, first_word: str) -> str:
        """Return the nominative ending of the adjectives before `noun`, by vote of its articles."""
        articles = self._count_articles(noun)
        votes: Counter[str] = Counter()
        for article, ending in _NOMINATIVE_ENDINGS.items():
            votes[ending] += articles[article]
        non_feminine_count = sum(articles[article] for article in _NON_FEMININE_ARTICLES)
        if not votes["es"] and non_feminine_count > votes["e"]:
            votes["er"] = votes["e"] + 1
        if noun.endswith("er") and articles["der"] > 2 * votes["e"] and first_word.endswith("e"):
            votes["er"] = votes.total() + 1
        return votes.most_common(1)[0][0]

    def _inflect_adjective(self, word: str, ending: str) -> str:
        """Return `word` with `ending` instead of its own, if it is an adjective."""
        if not word.endswith(_ADJECTIVE_ENDINGS):
            return word
        stem = word[:-1] if word.endswith("e") else word[:-2]
        # A name such as "Bremer" or "Jürgen" has no lowercase form in the corpus.
        lowercase_forms = (stem.lower() + "e", stem.lower())
        is_adjective = word.islower() or any(map(self._get_frequency, lowercase_forms))
        return stem + ending if is_adjective else word

    def _count_articles(self, noun: str) -> Counter[str]:
        """Count the lowercased words that precede `noun`, skipping one adjective."""
        types = self._tokens.types
        spellings = self._tokens.spellings
        positions = np.flatnonzero(types == self._type_indices.get(noun, -1))
        positions = positions[:_MAX_SAMPLED_OCCURRENCES]
        counts: Counter[str] = Counter()
        for position in positions[positions > 1].tolist():
            previous_word = spellings[types[position - 1]]
            if len(previous_word) > 5 and previous_word.endswith(("e", "en")):
                previous_word = spellings[types[position - 2]]
            counts[previous_word.lower()] += 1
        return counts

    def _get_frequency(self, spelling: str) -> int:
        index = self._type_indices.get(spelling)
        return 0 if index is None else int(self._tokens.frequencies[index])

    @cached_property
    def _type_indices(self) -> dict[str, int]:
        return {spelling: index for index, spelling in enumerate(self._tokens.spellings)}
