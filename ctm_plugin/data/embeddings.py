"""Document embeddings from an array, a .npy file, a function or a sentence-transformers model."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ctm_plugin.data.corpus import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import PathLike, format_value, require_extra

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

type Encoder = str | Callable[[list[str]], ArrayLike]
"""The name or directory of a sentence-transformers model, or a function from texts to vectors."""

type EmbeddingsLike = np.ndarray | PathLike | Encoder


def get_encoder(source: EmbeddingsLike | None) -> Encoder | None:
    """Return `source` if it can embed further documents, and None if it is an array or its file."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        return None if name.lower().endswith(".npy") else name
    return source if callable(source) else None


def compute_embeddings(
    source: EmbeddingsLike, corpus: Corpus, dimension: int | None = None
) -> np.ndarray:
    """Return validated (len(corpus), dimension) float32 embeddings."""
    encoder = get_encoder(source)
    values: object
    if encoder is not None:
        values = _encode_texts(encoder, corpus)
    elif isinstance(source, str | os.PathLike):
        try:
            values = np.load(source)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"Cannot read the embeddings in {source}: {error}") from error
    else:
        values = source
    try:
        embeddings = np.array(values, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"embeddings must be an array of numbers: {error}") from error
    _check_embeddings(embeddings, corpus, dimension)
    return embeddings


def _check_embeddings(embeddings: np.ndarray, corpus: Corpus, dimension: int | None) -> None:
    shape = embeddings.shape
    if (
        len(shape) != 2
        or shape[0] != len(corpus)
        or not shape[1]
        or dimension not in (None, shape[1])
    ):
        raise InputError(
            f"embeddings must have shape ({len(corpus)}, {dimension or 'dimension'}), with one row "
            f"for each document in order; got {shape}."
        )
    is_invalid = ~(np.abs(embeddings) < 1e15).all(axis=1)  # Their squares must fit in float32.
    if is_invalid.any():
        document_id = format_value(corpus.ids[int(is_invalid.argmax())])
        raise InputError(f"embeddings must be finite; the row of document {document_id} is not.")


def _encode_texts(encoder: Encoder, corpus: Corpus) -> ArrayLike:
    if corpus.texts is None:
        raise InputError("The corpus has no texts to embed. Pass embeddings as an array.")
    texts = list(corpus.texts)
    if isinstance(encoder, str):
        return _load_model(encoder).encode(texts, show_progress_bar=False)
    return encoder(texts)


@lru_cache(maxsize=1)
def _load_model(name: str) -> "SentenceTransformer":
    with require_extra("embeddings", f"embeddings={format_value(name)}"):
        from sentence_transformers import SentenceTransformer
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"embeddings={format_value(name)} is neither a .npy file nor a sentence-transformers "
            f"model that can be loaded: {error}"
        ) from error
