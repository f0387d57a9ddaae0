"""Splitting text into slices that spaCy tokenizes in linear time.

spaCy strips one affix at a time and searches the whole remainder again, and its URL and ellipsis
patterns backtrack. Its time is therefore quadratic in the length of a whitespace-free run.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc

MAX_RUN_LENGTH = 256  # a run of up to this many characters is never split
MAX_PLAIN_RUN_LENGTH = 4096  # the limit for a run with few affixes, such as a URL
MAX_SEGMENTER_LENGTH = 12_000  # the limit for a whole text in _SEGMENTED_LANGUAGES
_MAX_SLICE_LENGTH = 64
_MAX_AFFIX_LENGTH = 24
_MAX_BACKTRACKING_COUNT = 32
# Their tokenizers copy the remaining text once per word, with or without whitespace.
_SEGMENTED_LANGUAGES = ("zh", "ja")

_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN_LENGTH + 1},}}")
_NON_AFFIX = re.compile(r"\d|[^\W_]{3}")
# In order of preference. No segmenter joins words across the first two classes.
_SEPARATORS = tuple(map(re.compile, ("[。！？]", "[，；、,;!?]", r"[\W_]")))
_TEXT_BOUNDARIES = tuple(map(re.compile, (r"[。！？\n](?=\S)", r"[\s，；、](?=\S)")))


def tokenize_in_slices(text: str, tokenizer: Callable[[str], "Doc"], lang: str | None) -> "Doc":
    """Return one Doc with exactly this text, calling tokenizer once per slice."""
    slices = split_text(text, lang)
    if len(slices) == 1:
        return tokenizer(text)
    from spacy.tokens import Doc

    return Doc.from_docs(list(map(tokenizer, slices)), ensure_whitespace=False)


def split_text(text: str, lang: str | None) -> list[str]:
    """Return slices that concatenate to text. Ordinary text is a single slice."""
    if len(text) <= MAX_RUN_LENGTH:
        return [text]
    offsets = {0, len(text)}
    for run in _LONG_RUN.finditer(text):
        offsets.update(_find_run_offsets(text, *run.span()))
    if lang in _SEGMENTED_LANGUAGES:
        for start, stop in pairwise(sorted(offsets)):
            offsets.update(_find_sentence_offsets(text, start, stop))
    return [text[start:stop] for start, stop in pairwise(sorted(offsets))]


def _find_run_offsets(text: str, start: int, stop: int) -> Iterator[int]:
    """Yield the offsets that bisect the run text[start:stop] until every slice is inexpensive."""
    length = stop - start
    if length <= _MAX_SLICE_LENGTH or (
        length <= MAX_PLAIN_RUN_LENGTH and _is_plain_run(text[start:stop])
    ):
        return
    separator = _search_middle(_SEPARATORS, text, start, stop)
    middle = start + length // 2
    # The separator is a slice of its own, so that it stays attached to neither adjacent word.
    left, right = separator.span() if separator else (middle, middle)
    yield from _find_run_offsets(text, start, left)
    yield from (left, right)
    yield from _find_run_offsets(text, right, stop)


def _is_plain_run(run: str) -> bool:
    """Return whether affix stripping stops near both ends, and no pattern backtracks far."""
    return bool(
        _NON_AFFIX.search(run[:_MAX_AFFIX_LENGTH])
        and _NON_AFFIX.search(run[-_MAX_AFFIX_LENGTH:])
        and run.count(":") <= _MAX_BACKTRACKING_COUNT
        and "." * _MAX_BACKTRACKING_COUNT not in run
    )


def _find_sentence_offsets(text: str, start: int, stop: int) -> Iterator[int]:
    """Yield the offsets that bisect text[start:stop] down to MAX_SEGMENTER_LENGTH."""
    if stop - start > MAX_SEGMENTER_LENGTH:
        boundary = _search_middle(_TEXT_BOUNDARIES, text, start, stop)
        offset = boundary.end() if boundary else (start + stop) // 2
        yield from _find_sentence_offsets(text, start, offset)
        yield offset
        yield from _find_sentence_offsets(text, offset, stop)


def _search_middle(
    patterns: tuple[re.Pattern[str], ...], text: str, start: int, stop: int
) -> re.Match[str] | None:
    """Return a match of the first pattern that occurs near the middle of text[start:stop]."""
    middle = (start + stop) // 2
    radius = min((stop - start) // 4, MAX_PLAIN_RUN_LENGTH)
    for pattern in patterns:
        for offset in (middle, middle - radius):
            if match := pattern.search(text, offset, offset + radius):
                return match
    return None
