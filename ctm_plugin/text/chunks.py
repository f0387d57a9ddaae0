"""Splitting text into whitespace-delimited chunks, which spaCy tokenizes independently."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.numerics import kernel

# Indexed by code point. The last entry represents all higher code points, none of them whitespace.
_IS_WHITESPACE = np.array([chr(code_point).isspace() for code_point in range(0x3002)])
_SPACE = ord(" ")


class Chunks(NamedTuple):
    """The chunks of a batch of texts, deduplicated by hash.

    inverse_indices: (chunk_count,), each chunk's index among the distinct chunks
    spaces: (chunk_count,), whether a space follows the chunk
    indptr: (text_count + 1,), each text's range of chunks
    hashes: (distinct_count,)
    spans: (distinct_count, 2), the start and stop of each distinct chunk in `text`
    text: the concatenated texts
    """

    inverse_indices: np.ndarray
    spaces: np.ndarray
    indptr: np.ndarray
    hashes: np.ndarray
    spans: np.ndarray
    text: str


def split_chunks(texts: list[str], is_indivisible: np.ndarray) -> Chunks:
    """Return the chunks of `texts`. A text for which `is_indivisible` is set is a single chunk."""
    joined_text = "".join(texts)
    text_stops = np.cumsum([len(text) for text in texts], dtype=np.int64)
    code_points = np.frombuffer(joined_text.encode("utf-32-le"), np.uint32)
    # Allocated for one chunk per character. Pages that are never written use no memory.
    hashes = np.empty(len(code_points), np.uint64)
    spans = np.empty((len(code_points), 2), np.int32)
    spaces = np.empty(len(code_points), bool)
    indptr = np.zeros(len(texts) + 1, np.int64)
    _scan_chunks(
        code_points, text_stops, is_indivisible, _IS_WHITESPACE, hashes, spans, spaces, indptr
    )
    chunk_count = indptr[-1]
    inverse_indices, distinct_hashes = pd.factorize(hashes[:chunk_count])
    occurrences = np.empty(len(distinct_hashes), np.int64)
    occurrences[inverse_indices] = np.arange(chunk_count)
    return Chunks(
        inverse_indices=inverse_indices,
        spaces=spaces[:chunk_count],
        indptr=indptr,
        hashes=distinct_hashes,
        spans=spans[occurrences],
        text=joined_text,
    )


@kernel
def _scan_chunks(
    code_points: np.ndarray,
    text_stops: np.ndarray,
    is_indivisible: np.ndarray,
    is_whitespace: np.ndarray,
    hashes: np.ndarray,
    spans: np.ndarray,
    spaces: np.ndarray,
    indptr: np.ndarray,
) -> None:
    """Fill `hashes`, `spans` and `spaces` with one entry per chunk, and `indptr` with one per text.

    As in spaCy, one space after a word only sets `spaces`. Any other whitespace is a chunk.

    code_points: (character_count,), the concatenated texts
    text_stops, is_indivisible: (text_count,)
    """
    chunk = 0
    offset = np.uint64(0)
    max_code_point = np.uint32(len(is_whitespace) - 1)
    for text in range(len(text_stops)):
        stop = np.uint64(text_stops[text])
        while offset < stop:
            spans[chunk, 0] = offset
            state = np.uint64(0xCBF29CE484222325)
            in_whitespace = is_whitespace[min(code_points[offset], max_code_point)]
            while offset < stop and (
                is_whitespace[min(code_points[offset], max_code_point)] == in_whitespace
                or is_indivisible[text]
            ):
                state ^= state >> np.uint64(31)
                state = (state + code_points[offset]) * np.uint64(0x9E3779B97F4A7C15)
                offset += np.uint64(1)
            hashes[chunk] = state
            spans[chunk, 1] = offset
            spaces[chunk] = offset < stop and not in_whitespace and code_points[offset] == _SPACE
            offset += np.uint64(spaces[chunk])
            chunk += 1
        indptr[text + 1] = chunk


@kernel
def expand_chunks(
    cache_indices: np.ndarray,
    chunk_spaces: np.ndarray,
    cached_indptr: np.ndarray,
    cached_types: np.ndarray,
    cached_spaces: np.ndarray,
    types: np.ndarray,
    spaces: np.ndarray,
) -> None:
    """Copy the cached tokens of consecutive chunks to `types` and `spaces`.

    cache_indices, chunk_spaces: (chunk_count,)
    cached_indptr: each cached chunk's range in `cached_types` and `cached_spaces`
    types, spaces: (token_count,)
    """
    token = 0
    for chunk in range(len(cache_indices)):
        cache_index = cache_indices[chunk]
        for position in range(cached_indptr[cache_index], cached_indptr[cache_index + 1]):
            types[token] = cached_types[position]
            spaces[token] = cached_spaces[position]
            token += 1
        spaces[token - 1] |= chunk_spaces[chunk]
