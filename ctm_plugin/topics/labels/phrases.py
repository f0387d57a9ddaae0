"""Extraction of candidate labels: recurring n-grams that are complete noun phrases."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ctm_plugin.text import Role, TokenizerConfig, Tokens
from ctm_plugin.topics.labels.units import UnitKind, Units

_MAX_LENGTH = 5
_MAX_CONJUNCTION_LENGTH = 3  # "goods and services" is a phrase, but a longer one is usually a list.
_MIN_T_STATISTIC = 2.58
_MIN_LIFT = 3
_MAX_NEIGHBOR_RATE = 0.7  # An n-gram with the same neighbor this often is part of a longer phrase.
_MIN_NOUN_PHRASE_RATE = 0.4
_MIN_BOUNDARY_RATE = 0.04
_MIN_QUALITY = 0.25
# An n-gram that covers this fraction of each of its words' occurrences gets at least this quality.
_FIXED_EXPRESSION_RATE = 0.8
_FIXED_EXPRESSION_QUALITY = 0.7
_PSEUDOCOUNT = 4


@dataclass(frozen=True)
class Phrases:
    """Candidate labels and their occurrences, which are sorted by phrase.

    starts, stops: (occurrence_count,), each occurrence's range of tokens
    frequencies: (phrase_count,), each phrase's number of occurrences
    lengths: (phrase_count,), each phrase's number of units
    quality: (phrase_count,), from 0 to 1, the evidence that each is a complete noun phrase
    """

    starts: np.ndarray
    stops: np.ndarray
    frequencies: np.ndarray
    lengths: np.ndarray
    quality: np.ndarray

    @classmethod
    def from_parts(cls, parts: list["Phrases"]) -> Self:
        """Concatenate disjoint sets of phrases."""
        return cls(
            starts=np.concatenate([part.starts for part in parts]),
            stops=np.concatenate([part.stops for part in parts]),
            frequencies=np.concatenate([part.frequencies for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
            quality=np.concatenate([part.quality for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def indptr(self) -> np.ndarray:
        """Phrase i has the occurrences indptr[i]:indptr[i + 1]."""
        return np.concatenate([[0], np.cumsum(self.frequencies)])

    def get_occurrences(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the `starts` and `stops` of one phrase."""
        occurrences = slice(self.indptr[index], self.indptr[index + 1])
        return self.starts[occurrences], self.stops[occurrences]


@dataclass(frozen=True)
class _Ngrams:
    """Occurrences of n-grams of `length` units: n-gram `ids[i]` starts at unit `positions[i]`."""

    positions: np.ndarray
    ids: np.ndarray
    length: int

    @property
    def last_positions(self) -> np.ndarray:
        return self.positions + self.length - 1

    def select_occurrences(self, mask: np.ndarray) -> "_Ngrams":
        return _Ngrams(self.positions[mask], self.ids[mask], self.length)


def find_phrases(tokens: Tokens, rule: TokenizerConfig) -> Phrases:
    """Find the candidate labels, by extending the recurring n-grams one unit at a time."""
    units = Units.from_tokens(tokens, rule.lang, lemmas=rule.lemmas)
    scorer = _PhraseScorer(units, tokens)
    min_frequency = int(np.clip(np.log10(len(units.types)) - 1, 2, 5))
    positions = np.flatnonzero(scorer.kinds == UnitKind.WORD)
    keys = units.types[positions]
    parts = []
    for length in range(1, _MAX_LENGTH + 1):
        ids = pd.factorize(keys)[0]
        is_frequent = np.bincount(ids)[ids] >= min_frequency
        ngrams = _Ngrams(positions, ids, length).select_occurrences(is_frequent)
        parts.append(_collect_phrases(units, ngrams, scorer.compute_quality(ngrams)))
        is_extensible = scorer.kinds[ngrams.positions + length] <= UnitKind.CONNECTOR
        prefixes = ngrams.select_occurrences(is_extensible)
        positions = prefixes.positions
        keys = prefixes.ids * len(units.kinds) + units.types[positions + length]
    return Phrases.from_parts(parts)


def _collect_phrases(units: Units, ngrams: _Ngrams, quality: np.ndarray) -> Phrases:
    """Return the n-grams with a positive `quality`, in order of first occurrence."""
    ngrams = ngrams.select_occurrences(quality[ngrams.ids] > 0)
    phrase_indices, ngram_ids = pd.factorize(ngrams.ids)
    order = np.argsort(phrase_indices, kind="stable")
    return Phrases(
        starts=units.starts[ngrams.positions[order]],
        stops=units.stops[ngrams.last_positions[order]],
        frequencies=np.bincount(phrase_indices),
        lengths=np.full(len(ngram_ids), ngrams.length),
        quality=quality[ngram_ids],
    )


def _estimate_rates(
    groups: np.ndarray, flags: np.ndarray, group_count: int, prior: np.ndarray | float = 0
) -> np.ndarray:
    """Return the fraction of each group's `flags` that are true, smoothed toward `prior`."""
    flagged_counts = np.bincount(groups, flags, group_count)
    totals = np.bincount(groups, minlength=group_count)
    return (flagged_counts + _PSEUDOCOUNT * prior) / (totals + _PSEUDOCOUNT)


class _BoundaryCue:
    """Evidence of a phrase boundary on one side of a unit, such as punctuation after it.

    is_present, is_word: (unit_count,), whether each unit has the cue, and whether it is a word
    """

    def __init__(self, units: Units, is_present: np.ndarray, is_word: np.ndarray) -> None:
        word_flags = is_present[is_word]
        self._is_present = is_present
        self._type_rates = _estimate_rates(units.types[is_word], word_flags, len(units.kinds))
        self._base_rate = word_flags.sum() / max(is_word.sum(), 1)

    def score_ngrams(
        self, ids: np.ndarray, edge_positions: np.ndarray, edge_types: np.ndarray
    ) -> np.ndarray:
        """Return each n-gram's rate of the cue, relative to all words' and at most 1.

        ids, edge_positions: by occurrence, the n-gram and the position of its first or last unit
        edge_types: by n-gram, the type of that unit, whose own rate is the prior
        """
        # The cue is uninformative in text that was stripped of punctuation or stop words.
        if self._base_rate <= _MIN_BOUNDARY_RATE:
            return np.ones(len(edge_types))
        flags = self._is_present[edge_positions]
        rates = _estimate_rates(ids, flags, len(edge_types), self._type_rates[edge_types])
        return np.minimum(rates / self._base_rate, 1)


class _PhraseScorer:
    """Scores n-grams as noun phrases, by their tags if there are any, or else by their neighbors.

    A noun phrase often follows an article or preposition, and often precedes punctuation.
    "analysis aims" and "propose a method" each do only one of the two.

    kinds: (unit_count,), each unit's `UnitKind`
    """

    def __init__(self, units: Units, tokens: Tokens) -> None:
        self.kinds = units.kinds[units.types]
        self._units = units
        self._unit_count = len(units.types)
        type_counts = np.bincount(units.types, minlength=len(units.kinds))
        self._type_probabilities = type_counts / self._unit_count
        is_word = self.kinds == UnitKind.WORD
        follows_introducer = np.roll(units.is_introducer[units.types], 1)
        precedes_delimiter = np.roll(self.kinds == UnitKind.DELIMITER, -1)
        self._start_cue = _BoundaryCue(units, follows_introducer, is_word)
        self._end_cue = _BoundaryCue(units, precedes_delimiter, is_word)
        self._roles = None if tokens.roles is None else tokens.roles[units.stops - 1]
        self._is_compound = units.stops - units.starts > 1

    def compute_quality(self, ngrams: _Ngrams) -> np.ndarray:
        """Return the quality of each n-gram id, from 0 to 1. A quality of 0 rejects it."""
        counts = np.bincount(ngrams.ids)
        part_types = self._get_part_types(ngrams, len(counts))
        is_valid = self._test_collocations(part_types, counts)
        ngrams = ngrams.select_occurrences(is_valid[ngrams.ids])
        is_valid &= ~self._detect_fragments(ngrams, counts)
        if self._roles is not None:
            is_noun_phrase = self._match_noun_phrases(ngrams, self._roles)
            rates = _estimate_rates(ngrams.ids, is_noun_phrase, len(counts), prior=0.5)
            return np.where(is_valid & (rates > _MIN_NOUN_PHRASE_RATE), rates, 0)

        quality = is_valid.astype(float)
        quality *= self._start_cue.score_ngrams(ngrams.ids, ngrams.positions, part_types[:, 0])
        quality *= self._end_cue.score_ngrams(ngrams.ids, ngrams.last_positions, part_types[:, -1])
        if ngrams.length > 1:
            max_probabilities = self._type_probabilities[part_types].max(axis=1)
            is_fixed = counts > _FIXED_EXPRESSION_RATE * self._unit_count * max_probabilities
            quality = np.maximum(quality, _FIXED_EXPRESSION_QUALITY * (is_valid & is_fixed))
        return np.where(quality > _MIN_QUALITY, quality, 0)

    def _get_part_types(self, ngrams: _Ngrams, ngram_count: int) -> np.ndarray:
        """Return the (ngram_count, length) unit types. The row of an unused id is arbitrary."""
        example_positions = np.zeros(ngram_count, np.int64)
        example_positions[ngrams.ids] = ngrams.positions
        part_positions = example_positions[:, None] + np.arange(ngrams.length)
        return self._units.types[np.minimum(part_positions, self._unit_count - 1)]

    def _test_collocations(self, part_types: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return whether each n-gram ends in a word and is more frequent than by chance."""
        length = part_types.shape[1]
        is_valid = (counts > 0) & (self._units.kinds[part_types[:, -1]] == UnitKind.WORD)
        if length > 1:
            expected_counts = self._unit_count * self._type_probabilities[part_types].prod(axis=1)
            # The t test's threshold is lowered for a corpus so small that no n-gram could pass.
            threshold = min(_MIN_T_STATISTIC, np.log10(self._unit_count) / 2.3)
            is_valid &= counts - expected_counts > threshold * np.sqrt(counts)
            is_valid &= counts > _MIN_LIFT * expected_counts
        if length > _MAX_CONJUNCTION_LENGTH:
            is_valid &= ~self._units.is_conjunction[part_types].any(axis=1)
        return is_valid

    def _detect_fragments(self, ngrams: _Ngrams, counts: np.ndarray) -> np.ndarray:
        """Return whether each n-gram usually has the same word before it, or after it."""
        # Skip up to two connectors: "Democratic Republic" continues with "of the Congo".
        next_positions = ngrams.last_positions + 1
        for _ in range(2):
            next_positions += self.kinds[next_positions] == UnitKind.CONNECTOR
        left_counts = self._count_top_neighbors(ngrams.ids, ngrams.positions - 1, len(counts))
        right_counts = self._count_top_neighbors(ngrams.ids, next_positions, len(counts))
        return np.maximum(left_counts, right_counts) >= _MAX_NEIGHBOR_RATE * counts

    def _count_top_neighbors(
        self, ids: np.ndarray, neighbor_positions: np.ndarray, ngram_count: int
    ) -> np.ndarray:
        """Return, by n-gram, the count of its most frequent neighbor that is not a stop word."""
        type_count = len(self._units.kinds)
        neighbor_kinds = self.kinds[neighbor_positions]
        is_content = (neighbor_kinds == UnitKind.WORD) | (neighbor_kinds == UnitKind.OTHER)
        neighbor_types = self._units.types[neighbor_positions[is_content]]
        pair_indices, pair_keys = pd.factorize(ids[is_content] * type_count + neighbor_types)
        top_counts = np.zeros(ngram_count, np.int64)
        np.maximum.at(top_counts, pair_keys // type_count, np.bincount(pair_indices))
        return top_counts

    def _match_noun_phrases(self, ngrams: _Ngrams, roles: np.ndarray) -> np.ndarray:
        """Return whether each occurrence is modifiers and nouns, ending at the last noun."""
        last_positions = ngrams.last_positions
        matches = (roles[last_positions] == Role.NOUN) & (roles[last_positions + 1] != Role.NOUN)
        for offset in range(ngrams.length - 1):
            positions = ngrams.positions + offset
            is_compound = self._is_compound[positions]
            is_connector = self.kinds[positions] == UnitKind.CONNECTOR
            matches &= (roles[positions] != Role.OTHER) | is_connector | is_compound
            is_inverted = (roles[positions] == Role.NOUN) & (roles[positions + 1] == Role.MODIFIER)
            matches &= ~is_inverted | is_compound | self._is_compound[positions + 1]
        return matches
