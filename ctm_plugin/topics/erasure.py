"""Removal of documents from a model, with the words and phrases that occur only in them."""

import re
from collections.abc import Iterable

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import normalize_word
from ctm_plugin.topics.model import DOCUMENTS, WORDS, TopicModel
from ctm_plugin.training import select_along
from ctm_plugin.utils import count_column_nonzeros

_WORD = re.compile(r"\w+")
_GERMAN_ENDING = "(?:e[mnrs]?|[ns])?"
_UNSPACED_LANGUAGES = ("zh", "ja", "ko", "th")


def remove_documents(model: TopicModel, remaining_rows: np.ndarray) -> None:
    """Restrict every field of `model` to `remaining_rows`, and erase the others' unique terms.

    A word or phrase is erased if it occurs in a removed document and in no remaining one. Names
    that the user gave to topics stay.
    """
    corpus = model.corpus
    topics = model.topics
    select_along(model, DOCUMENTS, remaining_rows)
    was_used = count_column_nonzeros(corpus.counts) > 0
    is_erased = was_used & (count_column_nonzeros(model.corpus.counts) == 0)
    if is_erased.all():
        raise InputError("Removing these items would leave no words. Train a new model instead.")

    phrases = {phrase for candidates in topics.phrases for phrase in candidates}
    remaining_texts = model.corpus.texts
    if corpus.texts is None or remaining_texts is None:
        erased_phrases = _find_phrases_with_words(phrases, corpus, np.flatnonzero(is_erased))
    else:
        removed_rows = np.setdiff1d(np.arange(len(corpus)), remaining_rows)
        removed_texts = (corpus.texts[row] for row in removed_rows.tolist())
        lang = corpus.rule.lang
        affected_phrases = phrases - find_absent_phrases(phrases, removed_texts, lang)
        erased_phrases = find_absent_phrases(affected_phrases, remaining_texts, lang)

    if is_erased.any():
        select_along(model, WORDS, np.flatnonzero(~is_erased))
    remaining_phrases = [
        [phrase for phrase in candidates if phrase not in erased_phrases]
        for candidates in topics.phrases
    ]
    model.topics = model.topics.with_changes(phrases=remaining_phrases)


def _find_phrases_with_words(
    phrases: Iterable[str], corpus: Corpus, word_indices: np.ndarray
) -> set[str]:
    """Return the phrases that contain any of the corpus's words at `word_indices`."""
    words = {normalize_word(corpus.words[index]) for index in word_indices}
    return {phrase for phrase in phrases if words.intersection(normalize_word(phrase).split())}


def find_absent_phrases(phrases: Iterable[str], texts: Iterable[str], lang: str) -> set[str]:
    """Return the phrases that occur in none of `texts`, whatever their case and punctuation."""
    pending = {phrase: _compile_phrase(phrase, lang) for phrase in phrases}
    for text in map(normalize_word, texts):
        if not pending:
            break
        pending = {
            phrase: (substring, pattern)
            for phrase, (substring, pattern) in pending.items()
            if not (substring in text and pattern.search(text))
        }
    return set(pending)


def _compile_phrase(phrase: str, lang: str) -> tuple[str, re.Pattern[str]]:
    """Return a substring of every match, which is fast to search for, and the full pattern."""
    stems = _WORD.findall(normalize_word(phrase))
    # German labels are put into the nominative, so their endings differ from the text's.
    ending = _GERMAN_ENDING if lang == "de" else ""
    if ending:
        stems = [re.sub(f"(?<=..){ending}$", "", stem) for stem in stems]
        ending *= 2
    boundary = "" if lang in _UNSPACED_LANGUAGES else r"\b"
    pattern = r"\W+".join(re.escape(stem) + ending for stem in stems)
    return max(stems, key=len, default=""), re.compile(boundary + pattern + boundary)
