"""Digests of a recommender's training input, which reveal later edits and removals.

They cover the input as a whole, so that no removed read or replaced text stays on disk.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, Interactions, to_json_value
from ctm_plugin.recommend import Recommender
from ctm_plugin.utils import get_row_indices


@dataclass(frozen=True)
class InputDigests:
    """The size and digest of the documents and of the reads. The defaults match no input."""

    document_count: int = 0
    document_digest: str = ""
    read_count: int = 0
    read_digest: str = ""

    @classmethod
    def from_input(cls, corpus: Corpus, reads: Interactions) -> "InputDigests":
        """Compute the digests. `reads` has the rows of `corpus`."""
        return cls(
            len(corpus),
            _hash_documents(corpus, len(corpus)),
            len(reads),
            _hash_reads(corpus, reads, len(reads)),
        )

    def find_undone_edits(self, old_model: Recommender, corpus: Corpus) -> np.ndarray:
        """Return the rows of the old documents that may be edited, and that `corpus` changes."""
        old_corpus = old_model.corpus
        is_unedited = _hash_documents(old_corpus, self.document_count) == self.document_digest
        old_rows = np.arange(self.document_count if is_unedited else 0, len(old_corpus))
        new_rows = corpus.index.find_rows(old_corpus.ids)[old_rows]
        old_rows = old_rows[new_rows >= 0]
        new_rows = new_rows[new_rows >= 0]
        columns = list(old_corpus.metadata)
        old_fields = _iter_fields(old_corpus, old_rows, columns)
        new_fields = _iter_fields(corpus, new_rows, columns)
        is_changed = [old != new for old, new in zip(old_fields, new_fields, strict=True)]
        return old_rows[np.array(is_changed, bool)]

    def count_restored_reads(
        self, old_model: Recommender, corpus: Corpus, reads: Interactions
    ) -> int:
        """Count the training reads that `old_model` has lost, if `reads` starts with them all."""
        count = self.read_count
        if _hash_reads(corpus, reads, count) != self.read_digest:
            return 0
        user_rows = reads.user_rows[:count]
        item_rows = reads.item_rows[:count]
        old_user_rows = old_model.users.find_rows(reads.users.values)[user_rows]
        old_item_rows = old_model.corpus.index.find_rows(corpus.ids)[item_rows]
        seen = old_model.history.seen
        is_kept = pd.MultiIndex.from_arrays([old_user_rows, old_item_rows]).isin(
            pd.MultiIndex.from_arrays([get_row_indices(seen), seen.indices])
        )
        return pd.MultiIndex.from_arrays([user_rows[~is_kept], item_rows[~is_kept]]).nunique()


def _iter_fields(corpus: Corpus, rows: np.ndarray, columns: list[str]) -> Iterator[list[object]]:
    """Yield the text and the non-missing metadata of each of `rows`, independently of dtypes."""
    texts = corpus.texts
    values = corpus.metadata.reindex(columns=columns).iloc[rows].astype(object).to_numpy()
    for row, cells in zip(rows.tolist(), values, strict=True):
        metadata = {
            name: str(value).removesuffix(".0")
            for name, value in zip(columns, to_json_value(cells.tolist()), strict=True)
            if value not in (None, "")
        }
        yield [None if texts is None else texts[row], metadata]


def _hash_documents(corpus: Corpus, count: int) -> str:
    digest = hashlib.sha256()
    for fields in _iter_fields(corpus, np.arange(min(count, len(corpus))), list(corpus.metadata)):
        digest.update(json.dumps(fields, sort_keys=True).encode())
    return digest.hexdigest()


def _hash_reads(corpus: Corpus, reads: Interactions, count: int) -> str:
    digest = hashlib.sha256()
    for ids, rows in ((reads.users.values, reads.user_rows), (corpus.ids, reads.item_rows)):
        id_hashes = pd.util.hash_array(np.array([ascii(str(value)) for value in ids], object))
        digest.update(id_hashes[rows[:count]].tobytes())
    return digest.hexdigest()
