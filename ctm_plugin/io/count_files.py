"""Reading a file of word counts, in any supported format, with its vocabulary file."""

import re
import string
from pathlib import Path

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.bag_of_words import check_words, get_dictionary_words
from ctm_plugin.io.files import get_file_type, iter_lines
from ctm_plugin.io.ldac import parse_ldac
from ctm_plugin.io.matrix_market import is_matrix_market, is_uci, parse_matrix_market, parse_uci
from ctm_plugin.utils import PathLike, SparseMatrix

_GENSIM_DICTIONARY_LINE = re.compile(r"[0-9]+\t.+\t[0-9]+")  # id, word, document frequency


def read_counts(
    path: PathLike, vocabulary: PathLike | None, encoding: str | None
) -> tuple[SparseMatrix, list[str]]:
    """Return the counts and the words of an LDA-C, Matrix Market or UCI file."""
    default_vocabulary = f"{path}.vocab"  # gensim writes it beside the counts.
    if vocabulary is None and not Path(default_vocabulary).exists():
        raise InputError(
            f"{path} contains word ids. "
            "Pass its vocabulary file with --vocabulary (vocabulary= in Python)."
        )
    words = read_vocabulary(vocabulary or default_vocabulary, encoding)
    lines = _read_stripped_lines(path, encoding)
    if is_uci(lines):
        return parse_uci(lines, len(words), str(path)), words
    if is_matrix_market(lines):
        return parse_matrix_market(lines, len(words), str(path)), words
    return parse_ldac(lines, len(words), str(path)), words


def read_vocabulary(path: PathLike, encoding: str | None) -> list[str]:
    """Read one word per line, or the output of gensim's `Dictionary.save_as_text`."""
    if get_file_type(path) == ".dict":
        raise InputError(
            f"{path} is a pickle, which could run code. Write it with Dictionary.save_as_text."
        )
    lines = _read_stripped_lines(path, encoding)
    if not _is_gensim_dictionary(lines):
        return check_words(lines)
    records = (line.split("\t") for line in lines[1:])
    dictionary = {int(fields[0]): fields[1] for fields in records}
    return check_words(get_dictionary_words(dictionary))


def _is_gensim_dictionary(lines: list[str]) -> bool:
    has_document_count = len(lines) > 1 and lines[0].isdecimal()
    return has_document_count and all(map(_GENSIM_DICTIONARY_LINE.fullmatch, lines[1:]))


def _read_stripped_lines(path: PathLike, encoding: str | None) -> list[str]:
    """Return the stripped lines. Line numbers are ids, so only trailing blank lines are dropped."""
    # Two words may differ only in other white space, such as a no-break space.
    lines = [line.strip(string.whitespace) for line in iter_lines(path, encoding)]
    while lines and not lines[-1]:
        lines.pop()
    return lines
