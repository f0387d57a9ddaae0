"""Parsing Blei's LDA-C format."""

import re

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.bag_of_words import build_count_matrix
from ctm_plugin.utils import SparseMatrix, format_value

_LINE = re.compile(r"\s*[0-9]{1,9}(\s+[0-9]{1,9}:[0-9]{1,9}(\.0*)?)*+\s*")


def parse_ldac(lines: list[str], word_count: int, source: str) -> SparseMatrix:
    """Parse lines such as `2 0:1 7:3`: the number of distinct words, then id:count for each."""
    pair_texts = []
    row_lengths = [0]
    for line_number, line in enumerate(lines, 1):
        declared_length, *remainder = line.split(maxsplit=1) or [""]
        if not _LINE.fullmatch(line) or int(declared_length) != line.count(":"):
            raise InputError(
                f"{source}, line {line_number}: {format_value(line)} is not LDA-C. A line has the "
                "number of distinct words, then id:count for each; an empty document is 0."
            )
        pair_texts += remainder
        row_lengths.append(int(declared_length))
    values = np.fromstring(" ".join(pair_texts).replace(":", " "), sep=" ")
    indptr = np.cumsum(row_lengths)
    return build_count_matrix(values.reshape(-1, 2), indptr, word_count, f"{source}, line")
