"""Selection of each topic's labels from the phrases of a corpus."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.text import Tokens, get_stop_words, split_passages
from ctm_plugin.topics.labels import german, relevance
from ctm_plugin.topics.labels.cooccurrence import CooccurrenceStatistics, split_rows
from ctm_plugin.topics.labels.phrases import find_phrases
from ctm_plugin.topics.labels.signatures import PhraseSignature, SignatureSet
from ctm_plugin.topics.labels.spelling import select_spelling
from ctm_plugin.topics.topics import Topics
from ctm_plugin.utils import (
    ThreadPool,
    check_choice,
    check_float,
    check_integer,
    open_blas_pool,
    sum_rows,
)

_MAX_TOKENS = 4_000_000
_TOKENS_PER_COUNTED_WORD = 3  # Tokens include stop words and punctuation, and counts do not.
_BASE_SHORTLIST_LENGTH = 24
_DIVERGENCE_WORD_COUNT = 2000

type _Shortlist = dict[int, float]
"""One topic's candidate labels: scores by phrase index."""
type _SignatureLookup = Callable[[int], PhraseSignature]


class Label(NamedTuple):
    """A phrase, and its score for one topic: relevance plus log prior."""

    text: str
    score: float


@dataclass(frozen=True)
class Labeler:
    """The labeling algorithm, with the settings that `label_topics` describes."""

    n: int = 3
    order: int = 1
    discrimination: float = 0.7
    coverage: float = 0.1

    def __post_init__(self) -> None:
        check_integer("n", self.n, 1, 100)
        check_choice("order", self.order, (0, 1))
        check_float("discrimination", self.discrimination, 0, 10)
        check_float("coverage", self.coverage, 0, 1)

    def select_labels(
        self, topics: Topics, tokens: Tokens, workers: int | None = None
    ) -> list[list[Label]]:
        """Return up to `n` labels for each topic, best first. A topic may get none."""
        passages = _sample_passages(tokens)
        if topics.rule.lang != "de":
            return self._select_phrases(topics, passages, workers)
        if passages.roles is None:
            passages = replace(passages, roles=german.infer_roles(passages))
        inflector = german.Inflector(passages)
        return [
            [Label(inflector.to_nominative(text), score) for text, score in labels]
            for labels in self._select_phrases(topics, passages, workers)
        ]

    def _select_phrases(
        self, topics: Topics, passages: Tokens, workers: int | None
    ) -> list[list[Label]]:
        """Return each topic's labels, spelled as in `passages`."""
        labels: list[list[Label]] = [[] for _ in range(topics.num_topics)]
        phrases = find_phrases(passages, topics.rule)
        if not len(phrases):
            return labels
        stop_words = get_stop_words(topics.rule.lang)

        @cache
        def get_signature(phrase: int) -> PhraseSignature:
            text = select_spelling(passages, *phrases.get_occurrences(phrase))
            return PhraseSignature(text, stop_words)

        with open_blas_pool(workers) as threads:
            statistics = CooccurrenceStatistics(topics, passages, phrases, threads)
            candidates, priors = statistics.select_shortlists(_BASE_SHORTLIST_LENGTH + 2 * self.n)
            scores = self._score_candidates(statistics, candidates, threads) + priors
            shortlists = list(map(_build_shortlist, candidates, scores))
            first_labels = _assign_first_labels(shortlists, get_signature)
            for topic, divergences in enumerate(_iter_divergences(statistics, candidates)):
                if topic not in first_labels:
                    continue
                shortlist = shortlists[topic]
                selection = self._select_diverse_phrases(
                    shortlist, first_labels[topic], divergences, get_signature
                )
                labels[topic] = [
                    Label(get_signature(phrase).text, shortlist[phrase]) for phrase in selection
                ]
        return labels

    def _score_candidates(
        self, statistics: CooccurrenceStatistics, candidates: np.ndarray, threads: ThreadPool
    ) -> np.ndarray:
        """Return the relevance of each (topics, length) phrase index to its topic, or 0 for -1."""
        distinct_phrases = np.unique(candidates[candidates >= 0])
        scores = np.zeros(candidates.shape)
        # A context is sparse: it holds a small fraction of the vocabulary.
        row_width = max(len(candidates), len(statistics.background) // 8)
        for block in split_rows(len(distinct_phrases), row_width):
            phrase_indices = distinct_phrases[block]
            block_scores = self._compute_relevance(statistics, phrase_indices, threads)
            is_in_block = (candidates >= phrase_indices[0]) & (candidates <= phrase_indices[-1])
            topics, ranks = np.nonzero(is_in_block)
            rows = np.searchsorted(phrase_indices, candidates[topics, ranks])
            scores[topics, ranks] = block_scores[rows, topics]
        return scores

    def _compute_relevance(
        self, statistics: CooccurrenceStatistics, phrase_indices: np.ndarray, threads: ThreadPool
    ) -> np.ndarray:
        """Return the (phrases, topics) relevance, after discrimination."""
        if self.order == 0:
            phrase_words, word_indices = statistics.get_phrase_words(phrase_indices)
            word_topics = statistics.word_topics[word_indices]
            background = statistics.background[word_indices]
            scores = relevance.compute_zero_order_scores(phrase_words, word_topics, background)
            scores /= 2 * sum_rows(phrase_words)[:, None]  # A plain sum favors long phrases.
        else:
            contexts = statistics.count_context_words(phrase_indices)
            padded_scores = relevance.compute_first_order_scores(
                contexts, statistics.padded_word_topics, statistics.background, threads
            )
            scores = padded_scores[:, : statistics.word_topics.shape[1]]
        return relevance.apply_discrimination(scores, self.discrimination)

    def _select_diverse_phrases(
        self,
        shortlist: _Shortlist,
        first_phrase: int,
        divergences: np.ndarray,
        get_signature: _SignatureLookup,
    ) -> list[int]:
        """Extend `first_phrase` to `n` phrases by maximal marginal relevance, skipping variants."""
        phrases = list(shortlist)
        scores = np.array(list(shortlist.values()))
        selected = [phrases.index(first_phrase)]
        is_available = np.ones(len(phrases), bool)
        while len(selected) < self.n and is_available.any():
            gains = (1 - self.coverage) * scores + self.coverage * divergences[selected].min(axis=0)
            best = int(np.where(is_available, gains, -np.inf).argmax())
            is_available[best] = False
            signature = get_signature(phrases[best])
            if not any(signature.is_variant_of(get_signature(phrases[rank])) for rank in selected):
                selected.append(best)
        return [phrases[rank] for rank in selected]


def _build_shortlist(candidates: np.ndarray, scores: np.ndarray) -> _Shortlist:
    is_phrase = candidates >= 0
    return dict(zip(candidates[is_phrase].tolist(), scores[is_phrase].tolist(), strict=True))


def _assign_first_labels(
    shortlists: list[_Shortlist], get_signature: _SignatureLookup
) -> dict[int, int]:
    """Return phrases by topic, assigned greedily by score so that no two topics share one."""
    first_labels: dict[int, int] = {}
    used_signatures = SignatureSet()
    ranking = sorted(
        (-score, topic, phrase)
        for topic, shortlist in enumerate(shortlists)
        for phrase, score in shortlist.items()
    )
    for _, topic, phrase in ranking:
        if topic not in first_labels and get_signature(phrase) not in used_signatures:
            first_labels[topic] = phrase
            used_signatures.add_signature(get_signature(phrase))
    return first_labels


def _iter_divergences(
    statistics: CooccurrenceStatistics, candidates: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield, for each topic, the divergences between the contexts of its candidate phrases."""
    # The most frequent words suffice to compare two contexts.
    words_by_frequency = np.argsort(-statistics.background, kind="stable")
    word_indices = np.sort(words_by_frequency[:_DIVERGENCE_WORD_COUNT])
    background = statistics.background[word_indices]
    for block in split_rows(len(candidates), candidates.shape[1] * _DIVERGENCE_WORD_COUNT // 4):
        block_candidates = candidates[block]
        distinct_phrases = np.unique(block_candidates[block_candidates >= 0])
        contexts = statistics.count_context_words(distinct_phrases, word_indices)
        for topic_candidates in block_candidates:
            rows = np.searchsorted(distinct_phrases, topic_candidates[topic_candidates >= 0])
            yield relevance.compute_divergences(contexts[rows], background)


def _sample_passages(tokens: Tokens) -> Tokens:
    """Split documents into passages, and sample them evenly down to about _MAX_TOKENS tokens."""
    passages = replace(tokens, starts=split_passages(tokens.starts))
    if len(tokens.types) <= _MAX_TOKENS:
        return passages
    passage_count = len(passages.starts) - 1
    sample_size = passage_count * _MAX_TOKENS // len(tokens.types)
    rows = np.linspace(0, passage_count - 1, sample_size).astype(np.int64)
    return passages.select_documents(rows)


def estimate_passage_count(corpus: Corpus) -> int:
    """Estimate the number of passages that labeling samples, without loading the tokens."""
    word_count = int(corpus.counts.data.sum())
    sampled_document_count = len(corpus) * _MAX_TOKENS // max(word_count, _MAX_TOKENS)
    token_count = min(_TOKENS_PER_COUNTED_WORD * word_count, _MAX_TOKENS)
    return max(sampled_document_count, len(split_passages(np.array([0, token_count]))) - 1)
