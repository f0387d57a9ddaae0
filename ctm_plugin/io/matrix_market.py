"""Parsing the Matrix Market format, and the UCI format, which differs only in its header."""

import io

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.bag_of_words import build_count_matrix
from ctm_plugin.utils import SparseMatrix, build_csr, require_memory

_BYTES_PER_DOCUMENT = 100


def is_matrix_market(lines: list[str]) -> bool:
    """Return whether `lines` begins with the Matrix Market banner."""
    return bool(lines) and lines[0].startswith("%%MatrixMarket")


def is_uci(lines: list[str]) -> bool:
    """Return whether `lines` begins with the numbers of documents, words and nonzeros."""
    # In LDA-C, a line with only 0 is an empty document.
    return len(lines) > 3 and all(line.isdecimal() for line in lines[:3]) and lines[0] != "0"


def parse_matrix_market(lines: list[str], word_count: int, source: str) -> SparseMatrix:
    """Parse a header followed by lines of document, word and count, with ids counted from 1."""
    from scipy.io import mmread

    try:
        matrix = mmread(io.StringIO("\n".join([*lines, ""])), spmatrix=False)
        require_memory(
            _BYTES_PER_DOCUMENT * matrix.shape[0],
            "Check the number of documents in the file's header.",
        )
        counts = build_csr(matrix)
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(f"{source} is truncated or malformed: {error}") from error
    pairs = np.column_stack([counts.indices, counts.data])
    return build_count_matrix(pairs, counts.indptr, word_count, f"{source}, document")


def parse_uci(lines: list[str], word_count: int, source: str) -> SparseMatrix:
    """Parse the UCI bag-of-words format."""
    header = ["%%MatrixMarket matrix coordinate real general", " ".join(lines[:3])]
    return parse_matrix_market(header + lines[3:], word_count, source)
