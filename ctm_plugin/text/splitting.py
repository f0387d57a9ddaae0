"""Splitting the documents of a token stream into paragraphs or sentences."""

from dataclasses import replace

import numpy as np

from ctm_plugin.text.tokens import Tokens
from ctm_plugin.utils import check_choice

SOURCE_COLUMN = "source_id"
_TERMINATORS = ".!?…।"
_FULL_WIDTH_TERMINATORS = "。！？"
_CLOSING_PUNCTUATION = ":\"'”’»)」"
_MIN_WRAPPED_LINE_TOKENS = 6  # A shorter line is a heading or a list item.


def split_documents(tokens: Tokens, unit: str) -> tuple[Tokens, np.ndarray]:
    """Return `tokens` with one document per `unit`, and the source row of each new document.

    Every source document, even an empty one, produces at least one document.
    """
    check_choice("unit", unit, ("paragraphs", "sentences"))
    is_end = _find_paragraph_ends(tokens) if unit == "paragraphs" else _find_sentence_ends(tokens)
    new_boundaries = np.setdiff1d(np.flatnonzero(is_end) + 1, tokens.starts)
    source_rows = np.append(np.arange(tokens.document_count), _find_rows(tokens, new_boundaries))
    indptr = np.sort(np.concatenate([new_boundaries, tokens.starts]))
    return replace(tokens, starts=indptr), np.sort(source_rows)


def _find_paragraph_ends(tokens: Tokens) -> np.ndarray:
    break_counts = _count_line_breaks(tokens)
    # If blank lines are frequent, a single line break separates units smaller than paragraphs.
    uses_blank_lines = (break_counts > 1).sum() > len(tokens.starts)
    return break_counts >= (2 if uses_blank_lines else 1)


def _find_sentence_ends(tokens: Tokens) -> np.ndarray:
    is_line_break = _count_line_breaks(tokens) > 0
    is_terminator = _match_characters(tokens, _TERMINATORS)
    is_full_width_terminator = _match_characters(tokens, _FULL_WIDTH_TERMINATORS)
    precedes_whitespace = tokens.spaces | np.roll(_match_characters(tokens, " \t\r\n"), -1)
    is_candidate = (is_terminator & precedes_whitespace) | is_full_width_terminator
    precedes_end = np.roll(is_line_break | is_terminator, -1)
    return is_line_break | (is_candidate & ~precedes_end)


def _find_rows(tokens: Tokens, positions: np.ndarray) -> np.ndarray:
    """Return the document that contains each token position."""
    return np.searchsorted(tokens.starts, positions, side="right") - 1


def _match_characters(tokens: Tokens, characters: str) -> np.ndarray:
    """Return a mask of the tokens that consist only of `characters`."""
    type_mask = np.array([not spelling.strip(characters) for spelling in tokens.spellings], bool)
    return type_mask[tokens.types]


def _count_line_breaks(tokens: Tokens) -> np.ndarray:
    """Count each token's line breaks, up to 2, ignoring single breaks in hard-wrapped documents.

    A document is hard-wrapped if most of its single breaks end a long line within a sentence.
    """
    type_break_counts = [
        min(spelling.count("\n"), 2) if spelling.isspace() else 0 for spelling in tokens.spellings
    ]
    break_counts = np.array(type_break_counts, np.int8)[tokens.types]
    positions = np.flatnonzero(break_counts)
    rows = _find_rows(tokens, positions)
    line_lengths = np.minimum(np.diff(positions, prepend=-1) - 1, positions - tokens.starts[rows])
    is_single = break_counts[positions] == 1
    is_final = _match_characters(
        tokens, _TERMINATORS + _FULL_WIDTH_TERMINATORS + _CLOSING_PUNCTUATION
    )
    is_wrap = is_single & ~is_final[positions - 1] & (line_lengths >= _MIN_WRAPPED_LINE_TOKENS)
    is_hard_wrapped = 2 * np.bincount(rows, is_wrap) > np.bincount(rows, is_single)
    break_counts[positions[is_single & is_hard_wrapped[rows]]] = 0
    return break_counts
