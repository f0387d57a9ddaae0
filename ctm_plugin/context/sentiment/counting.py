"""Word counts by sentence, in which a negated opinion word has its own column."""

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.text import Tokens, count_words, index_words, split_documents
from ctm_plugin.utils import SparseMatrix

_NEGATIONS = {
    "en": "not n't nt never no without hardly barely cannot neither nor nothing none",
    "de": "nicht nie niemals kein keine keinen keiner keinem ohne kaum",
    "es": "no nunca sin jamás ni",
    "fr": "pas jamais sans aucun aucune ni",
}
_NEGATION_WINDOW = 3  # Tokens after a negation, within the same clause.


def split_sentences(corpus: Corpus) -> tuple[Tokens, np.ndarray]:
    """Return the sentences of `corpus`, and the row of each one's document."""
    if corpus.tokens is None:
        raise InputError(
            "TopicSentiment needs sentences, but the documents are word counts. "
            "Pass texts, or a Corpus made from text."
        )
    return split_documents(corpus.tokens, "sentences")


def _find_last_positions(mask: np.ndarray) -> np.ndarray:
    """Return, at each position, the last one so far where `mask` is true; if none, out of range."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -_NEGATION_WINDOW - 1))


def _mark_negated_tokens(tokens: Tokens, lang: str) -> np.ndarray:
    """Return whether each token is within the window of a preceding negation."""
    negations = set(_NEGATIONS.get(lang, "").split())
    is_negation = np.array([form in negations for form in tokens.forms], bool)[tokens.types]
    is_punctuation = np.array(
        [not form[:1].isalnum() and form not in ("-", "'s") for form in tokens.forms], bool
    )[tokens.types]
    is_document_start = np.zeros(len(is_negation) + 1, bool)
    is_document_start[tokens.starts] = True
    last_negations = _find_last_positions(is_negation)
    clause_starts = _find_last_positions(is_punctuation | is_document_start[:-1])
    distances = np.arange(len(is_negation)) - last_negations
    return (last_negations >= clause_starts) & (distances > 0) & (distances <= _NEGATION_WINDOW)


def count_with_negation(
    tokens: Tokens, columns: np.ndarray, negated_columns: np.ndarray, column_count: int, lang: str
) -> SparseMatrix:
    """Count each token in its type's column, or negated column. A column of -1 is not counted."""
    is_negated = _mark_negated_tokens(tokens, lang)
    token_columns = np.where(is_negated, negated_columns[tokens.types], columns[tokens.types])
    return count_words(token_columns, tokens.starts, column_count)


def count_sentence_words(
    sentences: Tokens, vocabulary: list[str], opinion_words: list[str], lang: str
) -> SparseMatrix:
    """Return counts whose columns are `vocabulary`, `opinion_words`, and the latter negated."""
    word_indices = sentences.get_word_indices(index_words(vocabulary))
    opinion_indices = sentences.get_word_indices(index_words(opinion_words))
    is_opinion = opinion_indices >= 0
    opinion_start = len(vocabulary)
    negated_start = opinion_start + len(opinion_words)
    columns = np.where(is_opinion, opinion_start + opinion_indices, word_indices)
    negated_columns = np.where(is_opinion, negated_start + opinion_indices, word_indices)
    column_count = negated_start + len(opinion_words)
    return count_with_negation(sentences, columns, negated_columns, column_count, lang)
