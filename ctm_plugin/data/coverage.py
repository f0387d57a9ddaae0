"""Detecting new documents that a model's vocabulary does not cover."""

from collections.abc import Container

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.text import get_stop_words, is_wordlike
from ctm_plugin.utils import format_value

_MIN_TOKEN_COUNT = 200  # A smaller sample is not checked.
# These are fractions of the content tokens: those that are, or could be, vocabulary words.
_MIN_COVERAGE = 0.1
_MIN_FOREIGN_TEXT_COVERAGE = 0.4
_MIN_STOP_WORD_RATIO = 0.12
_MAX_UNSTEMMED_FRACTION = 0.3

_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 5
_EXAMPLE_COUNT = 3


def check_vocabulary_coverage(
    forms: list[str],
    frequencies: np.ndarray,
    word_indices: np.ndarray,
    vocabulary: Container[str],
    lang: str,
    *,
    includes_stop_words: bool,
) -> None:
    """Raise if so few tokens are in `vocabulary` that their topics would be the prior, or noise.

    frequencies, word_indices: (len(forms),), each form's count and its vocabulary index or -1.
    includes_stop_words: whether the forms are unfiltered, so that stop words indicate the language.
    """
    token_count = frequencies.sum()
    known_count = frequencies[word_indices >= 0].sum()
    if token_count < _MIN_TOKEN_COUNT or known_count > (1 - _MAX_UNSTEMMED_FRACTION) * token_count:
        return

    stop_words = get_stop_words(lang)
    unknown_forms = (forms[index] for index in np.flatnonzero(word_indices < 0).tolist())
    unknown_counts = {
        form: 0 for form in unknown_forms if form not in stop_words and is_wordlike(form)
    }
    stop_word_count = 0
    for form, frequency in zip(forms, frequencies.tolist(), strict=True):
        if form in unknown_counts:
            unknown_counts[form] += frequency
        elif form in stop_words:
            stop_word_count += frequency
    content_count = known_count + sum(unknown_counts.values())
    if content_count < _MIN_TOKEN_COUNT:
        return

    # Foreign text needs more coverage, because its function words may be in the vocabulary.
    has_few_stop_words = stop_word_count < _MIN_STOP_WORD_RATIO * content_count
    is_foreign = includes_stop_words and bool(stop_words) and has_few_stop_words
    min_coverage = _MIN_FOREIGN_TEXT_COVERAGE if is_foreign else _MIN_COVERAGE
    unstemmed_count = sum(
        count for form, count in unknown_counts.items() if _has_known_stem(form, vocabulary)
    )
    is_unstemmed = unstemmed_count > _MAX_UNSTEMMED_FRACTION * content_count
    if known_count < min_coverage * content_count or is_unstemmed:
        raise _make_coverage_error(known_count / content_count, unknown_counts)


def _has_known_stem(form: str, vocabulary: Container[str]) -> bool:
    min_length = max(len(form) - _MAX_SUFFIX_LENGTH, _MIN_STEM_LENGTH)
    return any(form[:length] in vocabulary for length in range(min_length, len(form)))


def _make_coverage_error(coverage: float, unknown_counts: dict[str, int]) -> InputError:
    most_frequent = sorted(unknown_counts, key=unknown_counts.__getitem__)[-_EXAMPLE_COUNT:]
    examples = ", ".join(map(format_value, reversed(most_frequent)))
    return InputError(
        f"The model's vocabulary covers only {coverage:.0%} of these documents' words; it lacks "
        f"{examples}. If it consists of stems, stem the documents the same way. Otherwise they "
        "are in another language or on another subject, and need their own model."
    )
