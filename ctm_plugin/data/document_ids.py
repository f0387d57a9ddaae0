"""Document ids, and checks that reads, links and new documents are consistent with them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.data.id_columns import (
    IdLikelihood,
    classify_column,
    format_id_remedy,
    get_id_texts,
    is_mostly_unique,
    is_row_number,
    is_unique,
    is_unnamed_index,
)
from ctm_plugin.data.metadata import parse_column
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table
from ctm_plugin.text import TokenizerConfig
from ctm_plugin.utils import Id, IdIndex, emit_warning, format_value, normalize_id

_MIN_KNOWN_FRACTION = 0.5
_RECENT_ID_COUNT = 100


class ImplicitIds(IdIndex):
    """Row numbers, or the values of an inferred id column, with the metadata to check them against.

    column: the inferred column, which also stays in the metadata; None for row numbers.
    metadata: the documents' metadata, or a function that loads it.
    """

    def __init__(
        self, ids: IdIndex, column: str | None, metadata: pd.DataFrame | Callable[[], pd.DataFrame]
    ) -> None:
        super().__init__(
            ids.values, ids.noun, is_explicit=ids.is_explicit, min_next_number=ids.min_next_number
        )
        self.column = column
        self._metadata = metadata

    @property
    def metadata(self) -> pd.DataFrame:
        """The documents' metadata, which a loaded corpus decodes on first use."""
        metadata = self._metadata
        return metadata if isinstance(metadata, pd.DataFrame) else metadata()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_metadata": self.metadata}


def build_document_index(ids: Iterable[Id] | None, document_count: int) -> IdIndex:
    """Validate one unique id per document. If `ids` is None, return row numbers."""
    if not document_count:
        raise InputError("There are no documents. Pass at least one.")
    if ids is None:
        return IdIndex.from_row_count(document_count, "document")
    index = IdIndex.from_unique_values(ids, "document")
    if len(index) != document_count:
        raise InputError(f"There are {document_count:,} documents but {len(index):,} ids.")
    return index


def propagate_id_source(ids: IdIndex, parent: IdIndex, metadata: pd.DataFrame) -> IdIndex:
    """Return the ids of a subset or extension of `parent`, implicit if those are."""
    return ImplicitIds(ids, parent.column, metadata) if isinstance(parent, ImplicitIds) else ids


def restore_id_source(
    ids: IdIndex, rule: TokenizerConfig, load_metadata: Callable[[], pd.DataFrame]
) -> IdIndex:
    """Return a saved corpus's ids, implicit unless the user evidently chose them."""
    if rule.id_column is None:
        is_from_table = bool(rule.text_columns) and type(next(iter(ids), None)) is int
        if is_from_table or ids.values == list(range(len(ids))):
            return ImplicitIds(ids, None, load_metadata)
    elif rule.id_column.casefold() != "id" and not is_row_number(rule.id_column):
        return ImplicitIds(ids, rule.id_column, load_metadata)
    return ids


def _is_explicit(ids: ImplicitIds) -> bool:
    # A column that the user named is removed from the metadata, and an inferred one is not.
    if ids.column is None:
        return False
    if ids.column not in ids.metadata:
        return True
    # The passages of a split corpus keep the column, but have ids of their own.
    return not any(normalize_id(value) in ids for value in ids.metadata[ids.column])


def report_unknown_documents(
    table: Table,
    is_known: np.ndarray,
    noun: str,
    get_unknown_id: Callable[[int], object],
    ids: IdIndex,
) -> None:
    """Warn about the rows that refer to a document outside `ids`; raise if they are the majority.

    is_known: (len(table),), False for those rows.
    noun: what the rows are, such as "reads".
    """
    if is_known.all():
        return
    first_row = int(is_known.argmin())
    problem = (
        f"{(~is_known).sum():,} of {len(is_known):,} {noun} refer to a document that is not in the "
        f"corpus (first: {format_value(get_unknown_id(first_row))}; "
        f"{table.describe_row(first_row)})."
    )
    if is_known.mean() < _MIN_KNOWN_FRACTION:
        raise InputError(
            f"{problem} Add the documents first if they are new. If not, the ids don't match: "
            f"the corpus has ids such as {format_value(ids[0])}. "
            "Select its id column with --id (id= in Python)."
        )
    emit_warning(f"{problem} They are skipped.")


def check_references(
    ids: IdIndex, references: Iterable[Id], source: str, *, is_fitted: bool
) -> None:
    """Raise if reads or links may refer to documents by something other than implicit `ids`.

    references: the document ids in the reads or links. source: their file or table.
    is_fitted: whether a model was already fitted with `ids`, which breaks a tie in their favor.
    """
    if not isinstance(ids, ImplicitIds) or _is_explicit(ids):
        return
    texts = set(map(normalize_id, dict.fromkeys(references)))
    matches = {text for text in texts if text in ids}
    if is_fitted and matches == texts:
        return
    conflicts = []
    for name, alternative in _list_alternatives(ids):
        rows = {text: row for row, text in enumerate(alternative) if text in texts}
        if all(text in matches and ids.get_row(text) == row for text, row in rows.items()):
            continue
        is_ambiguous = not is_fitted and _is_ambiguous(ids, name, alternative, set(rows), matches)
        if len(rows) > len(matches) or is_ambiguous:
            conflicts.append((len(rows), name))
    if conflicts:
        match_count, name = max(conflicts, key=lambda conflict: conflict[0])
        raise InputError(
            f"{source}: of {len(texts):,} distinct document ids, {match_count:,} match "
            f"{_describe_source(name)} and {len(matches):,} match {_describe_source(ids.column)}, "
            "which the documents have as ids because no id column was specified. Read the "
            f"documents again with {format_id_remedy(name or ids.column or '')}."
        )


def _describe_source(column: str | None) -> str:
    return "the row numbers" if column is None else f"the column {format_value(column)}"


def _list_alternatives(ids: ImplicitIds) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each other possible source of ids, with its values. None stands for row numbers."""
    for name, column in ids.metadata.items():
        if name != ids.column and is_mostly_unique(texts := get_id_texts(column)):
            yield name, texts
    if ids.column is not None:
        yield None, list(map(str, range(len(ids))))


def _is_ambiguous(
    ids: ImplicitIds,
    name: str | None,
    alternative: list[str],
    alternative_matches: set[str],
    matches: set[str],
) -> bool:
    """Return whether an alternative that matches no more references than `ids` is plausible."""
    current = IdLikelihood.ATTRIBUTE if ids.column is None else classify_column(ids.column)
    if name is None:
        # The index of a shuffled DataFrame holds the row numbers, so no log can distinguish them.
        return current == IdLikelihood.UNNAMED_INDEX and all(text in ids for text in alternative)
    likelihood = classify_column(name)
    if likelihood <= IdLikelihood.ATTRIBUTE or likelihood < current:
        return False
    overlap = sum(text in ids for text in alternative) / len(alternative)
    if likelihood == IdLikelihood.UNKNOWN and (ids.column is not None or overlap < 0.5):
        return False
    # References to deleted documents can make the true column match fewer than the row numbers.
    has_own_matches = not alternative_matches <= matches
    return len(alternative_matches) == len(matches) or (
        has_own_matches and 2 * len(alternative_matches) >= len(matches)
    )


def append_ids(
    ids: IdIndex, metadata: pd.DataFrame, new_ids: IdIndex, new_metadata: pd.DataFrame
) -> tuple[IdIndex, pd.DataFrame]:
    """Return `ids` followed by the new documents' ids, and the new documents' metadata.

    Raises if it is unclear whether a column of the new documents holds their ids.
    """
    id_column = ids.column if isinstance(ids, ImplicitIds) else None
    if isinstance(new_ids, ImplicitIds) and not _is_explicit(new_ids):
        if new_ids.column is None:
            _check_numbering(ids, metadata, new_metadata)
        elif new_ids.column != id_column:
            new_ids = _resolve_inferred_ids(ids, metadata, new_ids, new_ids.column)
    if id_column in metadata and id_column not in new_metadata and new_ids.is_explicit:
        values: list[Id] = new_ids.values
        if metadata[id_column].dtype.kind in "iu":
            values = parse_column(list(map(normalize_id, values)))
        new_ids = IdIndex(values, new_ids.noun)
        new_metadata = new_metadata.assign(**{str(id_column): values})
    return ids.append_ids(new_ids), new_metadata


def _resolve_inferred_ids(
    ids: IdIndex, metadata: pd.DataFrame, new_ids: IdIndex, column: str
) -> IdIndex:
    """Return `new_ids` if `column` can continue `ids`, and otherwise row numbers."""
    if is_unnamed_index(column):
        is_usable = column not in metadata and not any(value in ids for value in new_ids)
    elif column in metadata and is_mostly_unique(get_id_texts(metadata[column])):
        raise _make_addition_error(ids, column)
    else:
        # A column that repeats among the existing documents is unique here only by chance.
        is_usable = column not in metadata
    if is_usable:
        return new_ids
    emit_warning(
        f"The column {format_value(column)} does not continue the model's ids, so the new "
        f"documents are numbered from {ids.next_number} instead."
    )
    return IdIndex.from_row_count(len(new_ids), new_ids.noun)


def _check_numbering(ids: IdIndex, metadata: pd.DataFrame, new_metadata: pd.DataFrame) -> None:
    """Raise if numbering new documents would ignore a column that may hold their ids."""
    has_row_numbers = isinstance(ids, ImplicitIds) and ids.column is None
    for name, column in new_metadata.items():
        likelihood = classify_column(name)
        if name in metadata or likelihood in (IdLikelihood.ATTRIBUTE, IdLikelihood.UNNAMED_INDEX):
            continue
        texts = get_id_texts(column)
        if likelihood > IdLikelihood.KEY:
            is_possible_id = bool(texts)
        elif has_row_numbers or not is_unique(texts):
            is_possible_id = False
        else:
            is_possible_id = likelihood == IdLikelihood.KEY or _has_id_pattern(texts, ids)
        if is_possible_id:
            raise _make_addition_error(ids, name)


def _has_id_pattern(texts: list[str], ids: IdIndex) -> bool:
    """Return whether the values differ from recent ids only in their digits."""
    digit_deletions = str.maketrans("", "", "0123456789")
    patterns = {normalize_id(value).translate(digit_deletions) for value in ids[-_RECENT_ID_COUNT:]}
    return all(text.translate(digit_deletions) in patterns for text in texts)


def _make_addition_error(ids: IdIndex, column: str) -> InputError:
    return InputError(
        f"The new documents' column {format_value(column)} may hold their ids, but the model's "
        f"ids, such as {format_value(ids[-1])}, do not come from it. "
        f"Read the new documents with {format_id_remedy(column)}."
    )
