"""`Edit`: new versions of some documents of a fitted model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, Vectorizer, propagate_id_source, select_metadata
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import as_table, find_column
from ctm_plugin.text import Pipeline
from ctm_plugin.utils import Id, IdIndex, PathLike, count_row_nonzeros, normalize_column_name


@dataclass(frozen=True)
class Edit:
    """An edit is applied by appending `revisions`, and selecting them in place of `rows`.

    corpus: the documents before the edit
    rows: (len(revisions),), the row of `corpus` that each revision replaces
    revisions: the new versions, with every metadata column and with generated ids
    """

    corpus: Corpus
    rows: np.ndarray
    revisions: Corpus

    def find_changed_texts(self) -> np.ndarray:
        """Return (len(revisions),): whether each revision's text differs from the previous one."""
        old_texts = self.corpus.texts
        new_texts = self.revisions.texts
        if old_texts is None or new_texts is None:
            return count_row_nonzeros(self.corpus.counts[self.rows] != self.revisions.counts) > 0
        pairs = zip(self.rows.tolist(), new_texts, strict=True)
        return np.array([old_texts[row] != text for row, text in pairs], bool)

    def get_source_rows(self, is_applied: np.ndarray | bool = True) -> np.ndarray:
        """Return, for each document, its row after the revisions have been appended."""
        source_rows = np.arange(len(self.corpus))
        revision_rows = len(self.corpus) + np.arange(len(self.rows))
        source_rows[self.rows] = np.where(is_applied, revision_rows, self.rows)
        return source_rows

    def restore_ids(self, edited: Corpus, extended_metadata: pd.DataFrame) -> Corpus:
        """Return `edited` with the original ids, and with the metadata of every revision."""
        metadata = select_metadata(extended_metadata, self.get_source_rows())
        index = propagate_id_source(self.corpus.index, self.corpus.index, metadata)
        return _replace_columns(edited, index, metadata)


def build_edit(
    corpus: Corpus,
    vectorizer: Vectorizer,
    documents: DocumentsLike | pd.DataFrame | PathLike,
    ids: Iterable[Id] | None,
    nlp: Pipeline | None,
) -> Edit:
    """Validate the arguments of `update_documents`. An absent column keeps its values."""
    if isinstance(documents, pd.DataFrame) and ids is None and not _has_text(documents, corpus):
        id_column = corpus.rule.id_column or "id"
        id_column = find_column("documents", id_column, list(map(str, documents))) or "id"
        table = as_table(documents, "documents", [id_column])
        index = IdIndex.from_unique_values(table[id_column], "document", table.describe_row)
        rows = corpus.index.get_rows(index.values)
        revisions = corpus.subset(rows)
        metadata = documents.rename(columns=str).reset_index(drop=True)
        metadata = metadata.drop(columns=table.find_column(id_column), errors="ignore")
    else:
        revisions = vectorizer.build_additions(documents, ids, nlp)
        if not revisions.index.is_explicit:
            raise InputError(
                "update_documents needs the id of each document. Pass ids with a list of texts, "
                "or a table with an id column."
            )
        rows = corpus.index.get_rows(revisions.ids)
        metadata = revisions.metadata
    edited_columns = list(map(normalize_column_name, metadata))
    kept_columns = [
        name for name in corpus.metadata if normalize_column_name(name) not in edited_columns
    ]
    metadata = corpus.metadata[kept_columns].iloc[rows].reset_index(drop=True).join(metadata)
    index = IdIndex.from_row_count(len(rows), "document")
    return Edit(corpus, rows, _replace_columns(revisions, index, metadata))


def _has_text(frame: pd.DataFrame, corpus: Corpus) -> bool:
    text_columns = set(map(normalize_column_name, [*corpus.rule.text_columns, "text"]))
    return not text_columns.isdisjoint(map(normalize_column_name, frame))


def _replace_columns(corpus: Corpus, index: IdIndex, metadata: pd.DataFrame) -> Corpus:
    return Corpus(
        corpus.rule,
        index=index,
        metadata=metadata,
        words=corpus.words,
        counts=corpus.counts,
        texts=corpus.texts,
        tokens=corpus.tokens,
    )
