"""What CTR knows about documents beside their text: dates, features, links and embeddings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ctm_plugin.data import (
    Corpus,
    EmbeddingsLike,
    Encoder,
    Grouping,
    PairsLike,
    as_internal_links,
    compute_embeddings,
    convert_times,
    get_encoder,
    resolve_columns,
    to_undirected,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import find_column
from ctm_plugin.numerics import compute_tfidf
from ctm_plugin.recommend.ctr.similarities import EmbeddingSimilarity, Neighborhood, Similarity
from ctm_plugin.storage import Archive, EntryGroup, encode_matrix, read_matrix
from ctm_plugin.utils import (
    SparseMatrix,
    as_list,
    count_row_nonzeros,
    emit_warning,
    format_value,
    to_canonical_csr,
)

DEFAULT_PUBLISHED_COLUMN = "published"
_FEATURE_SEPARATORS = r"[;|]"
_LINK_NEIGHBOR_COUNT = 200


@dataclass(frozen=True)
class SideInformation:
    """Optional data about documents, with one row for each. It caches what it derives.

    features: the metadata columns whose values documents share
    published: (document_count,), publication times in the log's units, NaN where unknown
    links: (document_count, document_count)
    embeddings: (document_count, dimension)
    encoder: embeds new documents. A model's name is saved, and a function is not.
    """

    features: pd.DataFrame
    published: np.ndarray
    published_column: str | None = None
    links: SparseMatrix | None = None
    embeddings: np.ndarray | None = None
    encoder: Encoder | None = None

    @classmethod
    def from_document_count(cls, document_count: int) -> Self:
        """Return no information about this many documents."""
        return cls(pd.DataFrame(index=range(document_count)), np.full(document_count, np.nan))

    @cached_property
    def link_degrees(self) -> np.ndarray:
        """(document_count,): the number of documents linked to or from each."""
        return count_row_nonzeros(to_undirected(self.links))

    @cached_property
    def link_transitions(self) -> SparseMatrix:
        """The undirected links with self-loops, symmetrically normalized by degree."""
        scales = sparse.diags_array((self.link_degrees + 1) ** -0.5)
        graph = to_undirected(self.links) + sparse.eye_array(len(self.published))
        return to_canonical_csr(scales @ graph @ scales, np.float32)

    @cached_property
    def similarities(self) -> dict[str, Similarity]:
        """The terms of the score, by coefficient name."""
        terms: dict[str, Similarity] = {
            f"feature:{name}": Neighborhood.from_features(_encode_feature(column))
            for name, column in self.features.items()
        }
        if self.links is not None:
            transitions = self.link_transitions
            identity = to_canonical_csr(sparse.eye_array(len(self.published)), np.float32)
            terms["links"] = Neighborhood(identity, transitions, _LINK_NEIGHBOR_COUNT)
            terms["two_step_links"] = Neighborhood(transitions, transitions, _LINK_NEIGHBOR_COUNT)
        if self.embeddings is not None:
            terms["embeddings"] = EmbeddingSimilarity.from_embeddings(self.embeddings)
        return terms

    def select_documents(self, rows: np.ndarray) -> Self:
        """Return the information about the documents at `rows`."""
        links = self.links
        return replace(
            self,
            features=self.features.iloc[rows].reset_index(drop=True),
            published=self.published[rows],
            links=None if links is None else to_canonical_csr(links[rows][:, rows], np.float32),
            embeddings=None if self.embeddings is None else self.embeddings[rows],
        )

    def append_documents(
        self,
        corpus: Corpus,
        now: float,
        links: PairsLike | None,
        embeddings: EmbeddingsLike | None,
    ) -> Self:
        """Extend the information to `corpus`, whose last documents are new.

        now: the publication time of a new document that states none
        """
        old_count = len(self.published)
        additions = corpus.subset(slice(old_count, None))
        published = _read_published(additions, self.published_column)
        return replace(
            self,
            features=corpus.metadata[list(self.features)],
            published=np.append(self.published, np.nan_to_num(published, nan=now)),
            links=self._append_links(corpus, links),
            embeddings=self._append_embeddings(additions, embeddings),
        )

    def _append_links(self, corpus: Corpus, links: PairsLike | None) -> SparseMatrix | None:
        if self.links is None:
            if links is not None:
                raise InputError(
                    "The model was fitted without links. Omit links, or fit with them."
                )
            return None
        extended = self.links.copy()
        extended.resize((len(corpus), len(corpus)))
        if links is not None:
            extended = extended.maximum(as_internal_links(links, corpus.index))
        return to_canonical_csr(extended, np.float32)

    def _append_embeddings(
        self, additions: Corpus, embeddings: EmbeddingsLike | None
    ) -> np.ndarray | None:
        if self.embeddings is None:
            if embeddings is not None:
                raise InputError(
                    "The model was fitted without embeddings. Omit embeddings, or fit with them."
                )
            return None
        source = self.encoder if embeddings is None else embeddings
        if source is None:
            raise InputError(
                "The model was fitted with embeddings, so new documents need them too. Pass "
                "embeddings (--embeddings), as an array or a function."
            )
        new_embeddings = compute_embeddings(source, additions, self.embeddings.shape[1])
        return np.vstack([self.embeddings, new_embeddings])

    def to_entries(self) -> EntryGroup:
        """Return the entries of the saved format."""
        is_dated = ~np.isnan(self.published)
        about = {
            "features": list(self.features),
            "published_column": self.published_column,
            "encoder": self.encoder if isinstance(self.encoder, str) else None,
        }
        entries = EntryGroup(
            {"about": about, "dated": is_dated, "published": self.published[is_dated]}
        )
        if self.links is not None:
            entries["links"] = encode_matrix(self.links)
        if self.embeddings is not None:
            entries["embeddings"] = self.embeddings
        return entries

    @classmethod
    def from_archive(cls, archive: Archive, corpus: Corpus) -> Self:
        """Decode the entries that `to_entries` returns."""
        count = len(corpus)
        about = archive.read_json("about")
        is_dated = archive.read_array("dated", bool, count)
        published = np.full(count, np.nan)
        published[is_dated] = archive.read_array("published", np.float64, int(is_dated.sum()))
        features = pd.DataFrame(index=range(count))
        if about["features"]:
            archive.check_integrity(
                set(about["features"]) <= set(corpus.metadata), "its metadata lacks a feature"
            )
            features = corpus.metadata[about["features"]]
        links = None
        if "links" in archive:
            links = read_matrix(archive / "links", np.float32, count, count)
        embeddings = None
        if "embeddings" in archive:
            embeddings = archive.read_array("embeddings", np.float32, count, None)
        return cls(
            features, published, about["published_column"], links, embeddings, about["encoder"]
        )


def build_side_information(
    corpus: Corpus,
    published: str | None,
    features: str | Iterable[str] | None,
    links: PairsLike | None,
    embeddings: EmbeddingsLike | None,
    *,
    read_times: np.ndarray | None,
) -> SideInformation:
    """Validate the side information that `CTR.fit` takes."""
    metadata = corpus.metadata
    feature_names = [] if features is None else as_list(features)
    feature_columns = resolve_columns(metadata, feature_names) if feature_names else []
    published_column = _choose_published_column(corpus, published, read_times)
    return SideInformation(
        features=metadata[list(dict.fromkeys(feature_columns))],
        published=_read_published(corpus, published_column),
        published_column=published_column,
        links=None if links is None else as_internal_links(links, corpus.index),
        embeddings=None if embeddings is None else compute_embeddings(embeddings, corpus),
        encoder=get_encoder(embeddings),
    )


def _choose_published_column(
    corpus: Corpus, published: str | None, read_times: np.ndarray | None
) -> str | None:
    if published is not None:
        if read_times is None:
            raise InputError(
                f"published={format_value(published)} needs reads with a time column. Add one, or "
                "omit published."
            )
        named_column = resolve_columns(corpus.metadata, published)[0]
        _check_published(corpus, named_column, read_times)
        return named_column
    column = find_column("The metadata", DEFAULT_PUBLISHED_COLUMN, list(corpus.metadata))
    if column is None or read_times is None:
        return None
    try:
        _check_published(corpus, column, read_times)
    except InputError as error:  # It may be a flag or free text, and the user did not name it.
        emit_warning(f"The column {format_value(column)} is not used as publication times. {error}")
        return None
    return column


def _check_published(corpus: Corpus, column: str, read_times: np.ndarray) -> None:
    """Raise if the column's range is far from that of the reads, as it is in another unit."""
    times = _read_published(corpus, column)
    times = times[~np.isnan(times)]
    start, stop = np.quantile(read_times, [0.01, 0.99])
    span = stop - start
    if len(times) and (times.min() > stop + span or times.max() < start - span):
        raise InputError(
            f"The times in column {format_value(column)} ({times.min():.10g} to "
            f"{times.max():.10g}) are far from those of the reads ({start:.10g} to {stop:.10g}). "
            "Write both as dates, or as numbers of one unit."
        )


def _read_published(corpus: Corpus, column: str | None) -> np.ndarray:
    if column is None or column not in corpus.metadata:
        return np.full(len(corpus), np.nan)
    return convert_times(
        corpus.metadata[column].tolist(),
        lambda row: f"Column {format_value(column)}, document {format_value(corpus.ids[row])}",
    )


def _encode_feature(column: pd.Series) -> SparseMatrix:
    """Return the (document_count, value_count) tf-idf of a column of values or lists of them."""
    cells = [
        re.split(_FEATURE_SEPARATORS, cell.casefold()) if isinstance(cell, str) else cell
        for cell in column
    ]
    members = (
        Grouping()
        .build_contexts(pd.DataFrame({"value": pd.Series(cells, dtype=object)}), "value")
        .members
    )
    if not members.nnz:
        return to_canonical_csr(np.zeros((len(column), 1)), np.float32)
    return compute_tfidf(members)
