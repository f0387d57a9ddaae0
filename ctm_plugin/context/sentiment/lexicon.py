"""The sentiment lexicon: words that the user lists, or that rated examples imply."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ctm_plugin.context.sentiment.counting import count_with_negation
from ctm_plugin.data import Corpus, PairsLike, Vectorizer
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import as_table, get_file_type, iter_lines
from ctm_plugin.text import Pipeline, Tokens, get_stop_words, is_wordlike, normalize_word
from ctm_plugin.utils import PathLike, as_list, count_column_nonzeros, is_missing

type WordListLike = PathLike | pd.DataFrame | Iterable[str]
"""Words, a text file with one word per line, or a table with the column "word"."""

_MIN_Z_SCORE = 2.0  # Of a word's association with the ratings, for it to enter the lexicon.


@dataclass(frozen=True)
class Lexicon:
    """Sorted opinion words, and for each whether it is positive or negative."""

    words: list[str]
    is_positive: np.ndarray

    def build_polarity_matrix(self, word_count: int) -> np.ndarray:
        """Return (positive, negative) indicators for each column of `count_sentence_words`."""
        polarities = np.column_stack([self.is_positive, ~self.is_positive])
        return np.vstack([np.zeros((word_count, 2)), polarities, ~polarities])


def read_word_list(words: WordListLike, encoding: str | None = None) -> list[str]:
    """Return the distinct normalized words, sorted. In a text file, ; and # start comments."""
    if isinstance(words, str | os.PathLike) and get_file_type(words) in ("", ".txt"):
        entries = [line for line in iter_lines(words, encoding) if not line.startswith((";", "#"))]
    elif isinstance(words, str | os.PathLike | pd.DataFrame):
        table = as_table(words, "words", ["word"], encoding)
        entries = [word for word in table["word"] if not is_missing(word)]
    else:
        entries = as_list(words)
    return sorted({normalize_word(str(entry).strip()) for entry in entries} - {""})


def build_lexicon(
    positive: WordListLike | None,
    negative: WordListLike | None,
    examples: PairsLike | None,
    corpus: Corpus,
    nlp: Pipeline | None,
) -> Lexicon:
    """Combine the word lists with the words of `examples`, dropping those of both polarities."""
    positive_words = set() if positive is None else set(read_word_list(positive))
    negative_words = set() if negative is None else set(read_word_list(negative))
    if examples is not None:
        table = as_table(examples, "examples", ["text", "rating"])
        texts = Vectorizer(corpus.words, corpus.rule).build_corpus(table["text"], nlp=nlp)
        tokens = texts.tokens or Tokens.from_row_count(len(texts))
        z_scores = _compute_z_scores(tokens, table.parse_numbers("rating"), corpus.rule.lang)
        positive_words.update(word for word, score in z_scores.items() if score > _MIN_Z_SCORE)
        negative_words.update(word for word, score in z_scores.items() if score < -_MIN_Z_SCORE)
    words = sorted(positive_words ^ negative_words)
    return Lexicon(words, np.array([word in positive_words for word in words], bool))


def _compute_z_scores(tokens: Tokens, ratings: np.ndarray, lang: str) -> dict[str, float]:
    """Return each word's association with high ratings, ignoring its negated occurrences."""
    is_rated = ~np.isnan(ratings)
    ratings = ratings[is_rated]
    if len(set(ratings)) < 2:
        raise InputError(
            f"examples must have at least two distinct ratings; got {len(set(ratings))}. "
            "Include both high and low ratings."
        )
    words = sorted(form for form in set(tokens.forms) - get_stop_words(lang) if is_wordlike(form))
    columns = tokens.get_word_indices({word: column for column, word in enumerate(words)})
    counts = count_with_negation(tokens, columns, np.full_like(columns, -1), len(words), lang)
    occurrences = (counts > 0)[is_rated]
    standardized_ratings = (ratings - ratings.mean()) / ratings.std()
    z_scores = (
        occurrences.T @ standardized_ratings / np.sqrt(count_column_nonzeros(occurrences) + 1)
    )
    return dict(zip(words, z_scores.tolist(), strict=True))
