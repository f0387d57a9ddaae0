"""Load the data sets that docs/datasets.md describes. Each function takes one set's directory."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import ctm_plugin as ctm
from ctm_plugin.utils.sparse import build_csr, to_canonical_csr

DOCUMENTS_FILE = "docs.jsonl.gz"
EMBEDDINGS_FILE = "embeddings.npy"
INTERACTIONS_FILE = "interactions.csv.gz"
MIN_RATING = 4


def load_documents(directory: Path) -> pd.DataFrame:
    """Return one row per document. Its position is the document's index in every matrix."""
    with gzip.open(directory / DOCUMENTS_FILE, "rt", encoding="utf-8") as file:
        return pd.DataFrame(map(json.loads, file))


def load_corpus(directory: Path, text: str | list[str] = "text", lang: str = "en") -> ctm.Corpus:
    """Return a data set's word counts if it has them, and otherwise its tokenized `text`."""
    counts_path = directory / "corpus.ldac.gz"
    if not counts_path.exists():
        return ctm.Corpus.read(directory / DOCUMENTS_FILE, text, lang=lang)
    corpus = ctm.Corpus.read(counts_path, vocabulary=directory / "vocab.txt")
    metadata = load_documents(directory).drop(columns="id")
    return ctm.Corpus.from_counts(corpus.counts, corpus.words, metadata=metadata)


def load_log(directory: Path, file_name: str = INTERACTIONS_FILE) -> pd.DataFrame:
    """Return the interaction log, with document indices in its `item` column."""
    return _read_references(directory / file_name, ["item"], load_documents(directory).id)


def load_interactions(directory: Path, file_name: str = INTERACTIONS_FILE) -> sparse.csr_array:
    """Return the binary (user_count, document_count) matrix, without ratings below MIN_RATING."""
    document_ids = load_documents(directory).id
    log = _read_references(directory / file_name, ["item"], document_ids)
    shape = (log.user.max() + 1, len(document_ids))
    if "rating" in log:
        log = log[log.rating >= MIN_RATING]
    return build_binary_matrix(log.user, log.item, shape)


def load_links(directory: Path) -> sparse.csr_array:
    """Return the binary (document_count, document_count) matrix, with one row per source."""
    document_ids = load_documents(directory).id
    links = _read_references(directory / "links.csv.gz", ["source", "target"], document_ids)
    return build_binary_matrix(links.source, links.target, (len(document_ids), len(document_ids)))


def load_embeddings(directory: Path) -> np.ndarray:
    """Return the (document_count, dimension) sentence embeddings."""
    return np.load(directory / EMBEDDINGS_FILE).astype(np.float32)


def load_publication_times(directory: Path) -> np.ndarray:
    """Return each document's `published` field in Unix seconds, or NaN where it has none."""
    return load_documents(directory).reindex(columns=["published"]).published.to_numpy(float)


def build_binary_matrix(
    rows: pd.Series | np.ndarray, columns: pd.Series | np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a float32 matrix with a 1 at each (row, column), however often the pair occurs."""
    pair_counts = build_csr((np.ones(len(rows)), (rows, columns)), shape)
    return to_canonical_csr(pair_counts > 0, np.float32)


def _read_references(path: Path, id_columns: list[str], document_ids: pd.Series) -> pd.DataFrame:
    """Read a CSV file, and convert the document ids in `id_columns` to indices."""
    index = pd.Index(document_ids.astype(str))
    # Ids such as "007" and "NaN" keep their text.
    dtypes = dict.fromkeys(id_columns, str)
    frame = pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""])
    for column in id_columns:
        indices = index.get_indexer(frame[column])
        if (indices < 0).any():
            unknown_id = frame[column].iloc[indices.argmin()]
            raise ctm.InputError(f"{path}: {column} {unknown_id!r} is not in {DOCUMENTS_FILE}.")
        frame[column] = indices
    return frame
