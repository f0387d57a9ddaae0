"""Detecting text that is evidently not in its declared language."""

import unicodedata

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.text.pipelines import get_stop_words
from ctm_plugin.text.tokens import Tokens

_CANDIDATE_LANGUAGES = (
    "en", "de", "fr", "es", "it", "pt", "nl", "ru", "uk", "hi", "pl", "sv", "tr", "ar", "el",
)  # fmt: skip
_CJK_LANGUAGES = ("zh", "ja", "ko")
_MAX_INSPECTED_TYPES = 500
_MIN_TOKEN_COUNT = 50
_MIN_STOP_WORD_FRACTION = 0.2  # A lower bound for prose in any of the languages.

type _FormCounts = list[tuple[str, int]]


def check_language(tokens: Tokens, lang: str) -> None:
    """Raise `InputError` if another language fits far better. Keyword lists and stems pass."""
    frequent_types = np.argsort(-tokens.frequencies, kind="stable")[:_MAX_INSPECTED_TYPES]
    is_alphabetic = [form[:1].isalpha() for form in tokens.forms]
    form_counts = [
        (tokens.forms[index], int(tokens.frequencies[index]))
        for index in frequent_types
        if is_alphabetic[index]
    ]
    _check_script(form_counts, lang)
    token_count = int(tokens.frequencies[is_alphabetic].sum())
    if token_count >= _MIN_TOKEN_COUNT and lang != "xx":
        _check_stop_words(form_counts, token_count, lang)


def _check_script(form_counts: _FormCounts, lang: str) -> None:
    character_count = sum(len(form) * count for form, count in form_counts)
    ideograph_count = sum(
        count * sum(unicodedata.name(character, "").startswith("CJK") for character in form)
        for form, count in form_counts
        if not form.isascii()
    )
    if ideograph_count > character_count / 3 and lang not in _CJK_LANGUAGES:
        raise InputError(
            f"The text appears to be Chinese or Japanese, but lang is {lang!r}. "
            "Set --lang (lang= in Python) to zh or ja."
        )
    is_unsegmented = all(len(form) == 1 for form, _ in form_counts)
    if lang == "zh" and ideograph_count > _MIN_TOKEN_COUNT and is_unsegmented:
        raise InputError(
            "nlp splits Chinese into single characters. "
            "Pass a pipeline with the jieba segmenter, or omit nlp."
        )


def _check_stop_words(form_counts: _FormCounts, token_count: int, lang: str) -> None:
    def compute_stop_word_fraction(language: str) -> float:
        stop_words = get_stop_words(language)
        # Single letters are stop words in many languages, and variable names in all of them.
        counts = (count for form, count in form_counts if len(form) > 1 and form in stop_words)
        return sum(counts) / token_count

    declared_fraction = compute_stop_word_fraction(lang)
    if declared_fraction >= _MIN_STOP_WORD_FRACTION:
        return
    best_language = max(_CANDIDATE_LANGUAGES, key=compute_stop_word_fraction)
    threshold = max(_MIN_STOP_WORD_FRACTION, 2 * declared_fraction)
    if compute_stop_word_fraction(best_language) > threshold:
        raise InputError(
            f"The text appears to be in {best_language!r}, but lang is {lang!r}. "
            "Set --lang (lang= in Python) to the text's language, or to xx for none."
        )
