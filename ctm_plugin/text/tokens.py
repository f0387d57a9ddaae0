"""`Tokens`, the token stream of a collection, encoded as integers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from ctm_plugin.storage import Archive, EntryGroup
from ctm_plugin.utils import (
    DiskBackedBuffer,
    SparseMatrix,
    ThreadPool,
    build_csr,
    gather_rows,
    split_by_nonzeros,
    stack_rows,
    to_canonical_csr,
)

_BLOCK_TOKENS = 1_000_000


@dataclass(frozen=True)
class Tokens:
    """Every token of a collection, including stop words and punctuation.

    spellings: the original text of each token type
    forms: the normalized word under which each token type is counted
    types: (token_count,) int32, indices into `spellings` and `forms`
    spaces: (token_count,), whether a space follows the token
    starts: (document_count + 1,), the indptr: each document's range of tokens
    roles: (token_count,), each token's `Role`, if the pipeline tagged or parsed the text
    """

    spellings: list[str]
    forms: list[str]
    types: np.ndarray
    spaces: np.ndarray
    starts: np.ndarray
    roles: np.ndarray | None = None

    @classmethod
    def from_row_count(cls, row_count: int) -> Self:
        """Return a stream of `row_count` empty documents."""
        indptr = np.zeros(row_count + 1, np.int64)
        return cls([], [], np.empty(0, np.int32), np.empty(0, bool), indptr)

    @classmethod
    def concatenate_parts(cls, parts: Iterable["Tokens"]) -> Self:
        """Concatenate streams, on disk if they are large.

        Consecutive parts may share append-only `spellings` and `forms`, which are then read once.
        """
        type_indices: dict[tuple[str, str], int] = {}
        types = DiskBackedBuffer(np.int32)
        spaces = DiskBackedBuffer(bool)
        role_buffer = DiskBackedBuffer(np.int8)
        document_lengths = [np.zeros(1, np.int64)]
        previous_spellings = None
        type_map = np.empty(0, np.int32)  # From the current part's types to the result's.
        for part in parts:
            mapped_count = len(type_map) if part.spellings is previous_spellings else 0
            previous_spellings = part.spellings
            new_types = zip(part.spellings[mapped_count:], part.forms[mapped_count:], strict=True)
            new_indices = [type_indices.setdefault(key, len(type_indices)) for key in new_types]
            type_map = np.concatenate([type_map[:mapped_count], np.array(new_indices, np.int32)])
            for block in _split_blocks(len(part.types)):
                types.append_values(type_map[part.types[block]])
                spaces.append_values(part.spaces[block])
                if part.roles is not None:
                    role_buffer.append_values(part.roles[block])
            document_lengths.append(np.diff(part.starts))
        indptr = np.concatenate(document_lengths).cumsum()
        roles = role_buffer.to_array()
        has_roles = len(roles) == indptr[-1] and roles.any()
        return cls(
            spellings=[spelling for spelling, _ in type_indices],
            forms=[form for _, form in type_indices],
            types=types.to_array(),
            spaces=spaces.to_array(),
            starts=indptr,
            roles=roles if has_roles else None,
        )

    @property
    def document_count(self) -> int:
        """The number of documents."""
        return len(self.starts) - 1

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The number of occurrences of each type."""
        frequencies = np.zeros(len(self.forms), np.int64)
        for block in _split_blocks(len(self.types)):
            frequencies += np.bincount(self.types[block], minlength=len(frequencies))
        return frequencies

    def select_documents(self, rows: np.ndarray) -> "Tokens":
        """Return the tokens of `rows`. Types that occur only in other documents are removed."""
        indptr, positions = gather_rows(self.starts, rows)
        types, used_types = pd.factorize(self.types[positions])
        return Tokens(
            spellings=[self.spellings[index] for index in used_types.tolist()],
            forms=[self.forms[index] for index in used_types.tolist()],
            types=types.astype(np.int32),
            spaces=self.spaces[positions],
            starts=indptr,
            roles=None if self.roles is None else self.roles[positions],
        )

    def get_text(self, start: int, stop: int) -> str:
        """Return the text of the tokens from `start` to `stop`, without trailing spaces."""
        tokens = zip(self.types[start:stop].tolist(), self.spaces[start:stop].tolist(), strict=True)
        text = "".join([self.spellings[index] + " " * has_space for index, has_space in tokens])
        return text.rstrip(" ")

    def iter_texts(self) -> Iterator[str]:
        """Yield the text of each document."""
        # Entry 2 * type + has_space is a token's text with its trailing whitespace.
        variants = np.array(
            [spelling + space for spelling in self.spellings for space in ("", " ")], object
        )
        for start_row, stop_row in pairwise(split_by_nonzeros(self.starts, _BLOCK_TOKENS)):
            indptr = self.starts[start_row : stop_row + 1]
            block = slice(indptr[0], indptr[-1])
            token_texts = variants[2 * self.types[block] + self.spaces[block]].tolist()
            for start, stop in pairwise((indptr - block.start).tolist()):
                yield "".join(token_texts[start:stop])

    def get_word_indices(self, indices_by_word: dict[str, int]) -> np.ndarray:
        """Return each type's index in a vocabulary, or -1."""
        return np.array([indices_by_word.get(form, -1) for form in self.forms], np.int32)

    def count_words(
        self,
        word_indices: np.ndarray,
        word_count: int,
        indptr: np.ndarray | None = None,
        workers: int | None = None,
    ) -> SparseMatrix:
        """Return a count matrix with one row per document, or per token range of `indptr`.

        word_indices: (type_count,), the result of `get_word_indices`
        """
        row_indptr = self.starts if indptr is None else indptr

        def count_block(start_row: int, stop_row: int) -> SparseMatrix:
            block_indptr = row_indptr[start_row : stop_row + 1]
            block_types = self.types[block_indptr[0] : block_indptr[-1]]
            return count_words(
                word_indices[block_types], block_indptr - block_indptr[0], word_count
            )

        boundaries = split_by_nonzeros(row_indptr, _BLOCK_TOKENS)
        if len(boundaries) == 2:
            return count_block(*boundaries)
        with ThreadPool(workers) as threads:
            return stack_rows(threads.stream_results(count_block, pairwise(boundaries)), word_count)

    def to_entries(self) -> EntryGroup:
        """Return the fields under their names in the saved format."""
        entries = EntryGroup(
            {
                "spellings": self.spellings,
                "forms": self.forms,
                "types": self.types,
                "spaces": self.spaces,
                "starts": self.starts,
            }
        )
        if self.roles is not None:
            entries["roles"] = self.roles
        return entries

    @classmethod
    def from_archive(cls, archive: Archive, row_count: int) -> Self:
        """Invert `to_entries`, validating that there are `row_count` documents."""
        spellings = archive.read_json("spellings")
        forms = archive.read_json("forms")
        archive.check_integrity(
            len(spellings) == len(forms), "its token spellings and forms differ in length"
        )
        types = archive.read_array("types", np.int32, None, upper_bound=len(forms))
        spaces = archive.read_array("spaces", bool, len(types))
        roles = archive.read_array("roles", np.int8, len(types)) if "roles" in archive else None
        indptr = archive.read_indptr("starts", row_count, len(types))
        return cls(spellings, forms, types, spaces, indptr, roles)


def _split_blocks(token_count: int) -> list[slice]:
    return [slice(start, start + _BLOCK_TOKENS) for start in range(0, token_count, _BLOCK_TOKENS)]


def count_words(word_indices: np.ndarray, indptr: np.ndarray, word_count: int) -> SparseMatrix:
    """Return a count matrix with one row per range of `indptr`. An index of -1 is skipped.

    word_indices: (token_count,)
    """
    positions = np.flatnonzero(word_indices >= 0)
    data = np.ones(len(positions), np.int32)
    csr_arrays = (data, word_indices[positions], np.searchsorted(positions, indptr))
    counts = build_csr(csr_arrays, (len(indptr) - 1, word_count))
    # The copy releases the part of the buffers that summing the duplicates left unused.
    return to_canonical_csr(counts, np.int32).copy()
