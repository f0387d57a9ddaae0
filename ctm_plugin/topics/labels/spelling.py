"""Selection of the spelling under which a phrase is displayed."""

import re
from collections import Counter

import numpy as np

from ctm_plugin.text import Tokens

_SAMPLE_SIZE = 60
_MIN_RELATIVE_FREQUENCY = 0.25
_SENTENCE_END = re.compile(r"[.!?:\s]+")


def select_spelling(tokens: Tokens, starts: np.ndarray, stops: np.ndarray) -> str:
    """Return the least capitalized frequent spelling of the token ranges starts[i]:stops[i].

    Sentence-initial occurrences are used only if there are no others.
    """
    step = len(starts) // _SAMPLE_SIZE + 1
    starts = starts[::step]
    stops = stops[::step]
    is_passage_start = tokens.starts[np.searchsorted(tokens.starts, starts)] == starts
    initial_counts: Counter[str] = Counter()
    medial_counts: Counter[str] = Counter()
    occurrences = zip(starts.tolist(), stops.tolist(), is_passage_start.tolist(), strict=True)
    for start, stop, starts_passage in occurrences:
        if starts_passage or _SENTENCE_END.fullmatch(tokens.spellings[tokens.types[start - 1]]):
            initial_counts[tokens.get_text(start, stop)] += 1
        else:
            medial_counts[tokens.get_text(start, stop)] += 1
    counts = medial_counts or initial_counts
    min_count = _MIN_RELATIVE_FREQUENCY * max(counts.values())
    frequent_spellings = [text for text, count in counts.most_common() if count >= min_count]
    return min(frequent_spellings, key=_count_capitalized_words)


def _count_capitalized_words(text: str) -> int:
    """Count the words with an initial capital, excluding acronyms."""
    return sum(word[0].isupper() and not word.isupper() for word in re.findall(r"\w+", text))
