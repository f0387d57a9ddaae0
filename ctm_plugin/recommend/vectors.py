"""User and item vectors for a vector index, with a measure of how well they reproduce the score."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import select_top_k
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.scoring import Scorer
from ctm_plugin.recommend.user_batch import get_csr_rows, mask_scores
from ctm_plugin.storage import write_atomically
from ctm_plugin.utils import IdIndex, PathLike, format_value, require_extra

_LIST_LENGTH = 10
_SAMPLE_SIZE = 1000
_USERS_PER_BATCH = 32
_ROWS_PER_ROW_GROUP = 50_000


@dataclass(frozen=True)
class DenseVectors:
    """Vectors whose dot products approximate a recommender's scores.

    user_ids, item_ids: the id of each row
    user_vectors, item_vectors: (user_count, dimension) and (document_count, dimension), float32
    recall: the share of the 10 highest-scoring unread documents that the dot product also ranks
        in its top 10, over a sample of the users with a like
    """

    user_ids: np.ndarray
    user_vectors: np.ndarray
    item_ids: np.ndarray
    item_vectors: np.ndarray
    recall: float


def build_dense_vectors(
    scorer: Scorer, history: History, user_factors: np.ndarray, items: IdIndex
) -> DenseVectors:
    """Return the vectors of all users and documents. The last dimension is the fallback score."""
    user_rows = np.arange(len(history.users))
    users = scorer.feedback.select_users(user_rows, user_factors)
    has_likes = users.like_counts > 0
    user_vectors, item_vectors = scorer.build_dense_vectors(users)
    user_vectors = np.hstack(
        [user_vectors * has_likes[:, None], ~has_likes[:, None]], dtype=np.float32
    )
    item_vectors = np.hstack([item_vectors, scorer.fallback_scores[:, None]], dtype=np.float32)

    sampled_rows = np.random.default_rng(0).permutation(user_rows[has_likes])[:_SAMPLE_SIZE]
    is_recovered = []
    for rows in np.array_split(sampled_rows, len(sampled_rows) // _USERS_PER_BATCH + 1):
        exact_scores = scorer.score_users(scorer.feedback.select_users(rows, user_factors))
        expected = _find_top_unread(exact_scores, history, rows)
        actual = _find_top_unread(user_vectors[rows] @ item_vectors.T, history, rows)
        is_recovered += (expected[:, :, None] == actual[:, None]).any(2)[expected >= 0].tolist()
    return DenseVectors(
        history.users.get_ids(user_rows),
        user_vectors,
        items.get_ids(np.arange(len(items))),
        item_vectors,
        float(np.mean(is_recovered)) if is_recovered else 1.0,
    )


def _find_top_unread(scores: np.ndarray, history: History, user_rows: np.ndarray) -> np.ndarray:
    mask_scores(scores, get_csr_rows(history.seen, user_rows))
    return select_top_k(scores, _LIST_LENGTH)[0]


def write_vectors(vectors: DenseVectors, path: PathLike) -> None:
    """Write `vectors` atomically, in the format that the suffix of `path` names."""
    path = Path(path)
    write_file = {".npz": _write_npz, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write_file is None:
        raise InputError(f"path must end in .parquet or .npz; got {format_value(str(path))}.")
    if not path.parent.is_dir():
        raise InputError(f"The directory of path, {path.parent}, does not exist. Create it first.")
    with write_atomically(path) as file:
        write_file(vectors, file)


def _write_npz(vectors: DenseVectors, file: BinaryIO) -> None:
    def convert_ids(ids: np.ndarray) -> np.ndarray:
        return ids.astype(str) if ids.dtype == object else ids  # Objects would need pickle.

    np.savez(
        file,
        user_ids=convert_ids(vectors.user_ids),
        user_vectors=vectors.user_vectors,
        item_ids=convert_ids(vectors.item_ids),
        item_vectors=vectors.item_vectors,
        allow_pickle=False,
    )


def _write_parquet(vectors: DenseVectors, file: BinaryIO) -> None:
    with require_extra("files", "Writing Parquet"):
        import pyarrow as pa
        from pyarrow import parquet
    dimension = vectors.item_vectors.shape[1]
    schema = pa.schema(
        {"kind": pa.string(), "id": pa.string(), "vector": pa.list_(pa.float32(), dimension)}
    )
    with parquet.ParquetWriter(file, schema) as writer:
        for kind, ids, matrix in [
            ("user", vectors.user_ids, vectors.user_vectors),
            ("item", vectors.item_ids, vectors.item_vectors),
        ]:
            rows = pa.FixedSizeListArray.from_arrays(matrix.ravel(), dimension)
            table = pa.table([[kind] * len(ids), list(map(str, ids)), rows], schema=schema)
            writer.write_table(table, _ROWS_PER_ROW_GROUP)
