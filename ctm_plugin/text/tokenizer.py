"""Converting texts and Docs to `Tokens`, in batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, repeat
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.text.chunks import Chunks, expand_chunks, split_chunks
from ctm_plugin.text.config import Pipeline, TokenizerConfig
from ctm_plugin.text.normalization import normalize_text, normalize_word
from ctm_plugin.text.pipelines import get_multiword_exceptions, tokenize_text
from ctm_plugin.text.roles import get_token_roles
from ctm_plugin.text.tokens import Tokens
from ctm_plugin.utils import ThreadPool, gather_rows, iter_batches, track_progress

if TYPE_CHECKING:
    from spacy.tokens import Doc

_CHARACTERS_PER_TOKEN = 20  # The memory of a Doc's token, in the unit that limits a batch.
_MAX_CACHE_SIZE = 2_000_000  # The maximum number of cached chunks or token types.
_CHUNK_SEPARATOR = (
    " \x01 "  # Prevents spaCy from matching an exception such as ": )" across chunks.
)


class Tokenizer:
    """Tokenizes texts as `config` specifies. `nlp` is used only if `config.needs_pipeline`."""

    def __init__(
        self, config: TokenizerConfig, nlp: Pipeline | None = None, workers: int | None = None
    ) -> None:
        self._config = config
        self._nlp = nlp
        self._workers = workers
        self._cache = _ChunkCache(config.lang)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        return concatenate_batches(self._iter_batches(texts), len(texts))

    def _iter_batches(self, texts: Iterable[str]) -> Iterator[Tokens]:
        config = self._config
        exceptions = None if config.needs_pipeline else get_multiword_exceptions(config.lang)
        if exceptions is not None:
            return self._iter_cached_batches(texts, exceptions)
        docs = config.tokenize_texts(texts, self._nlp)
        return iter_token_batches(docs, lemmas=config.lemmas, tagged=config.needs_pipeline)

    def _iter_cached_batches(self, texts: Iterable[str], exceptions: list[str]) -> Iterator[Tokens]:
        split_batch = partial(_split_batch, exceptions)
        with ThreadPool(self._workers) as threads:
            for chunks in threads.stream_results(split_batch, zip(iter_batches(texts, len))):
                if len(self._cache) > _MAX_CACHE_SIZE:
                    self._cache = _ChunkCache(self._config.lang)
                yield self._cache.tokenize_chunks(chunks)


def _split_batch(exceptions: list[str], texts: list[str]) -> Chunks:
    """Normalize `texts` and split them into chunks, except those that contain an exception."""
    texts = list(map(normalize_text, texts))
    has_exception = [any(map(text.__contains__, exceptions)) for text in texts]
    return split_chunks(texts, np.array(has_exception, bool))


def iter_token_batches(
    docs: Iterable["Doc"], *, lemmas: bool, tagged: bool = False
) -> Iterator[Tokens]:
    """Yield the tokens of `docs` in batches, which share append-only `spellings` and `forms`."""
    encoder = _TypeEncoder(lemmas)
    for batch in iter_batches(docs, lambda doc: _CHARACTERS_PER_TOKEN * len(doc)):
        if len(encoder) > _MAX_CACHE_SIZE:
            encoder = _TypeEncoder(lemmas)
        yield encoder.encode_docs(batch, tagged=tagged)


def concatenate_batches(batches: Iterator[Tokens], document_count: int | None) -> Tokens:
    """Concatenate `batches`, reporting progress unless the first has all `document_count` rows."""
    first_batch = next(batches)
    if first_batch.document_count == document_count:
        has_roles = first_batch.roles is not None and first_batch.roles.any()
        return replace(first_batch, roles=first_batch.roles if has_roles else None)
    with track_progress("Reading", document_count) as advance_progress:

        def report_batch(batch: Tokens) -> Tokens:
            advance_progress(batch.document_count)
            return batch

        return Tokens.concatenate_parts(map(report_batch, chain([first_batch], batches)))


def require_lemmas(doc: "Doc") -> None:
    """Raise `InputError` if `doc` has tokens but no lemmas."""
    if len(doc) and not doc.has_annotation("LEMMA"):
        raise InputError(
            "Lemmas are required, but the pipeline assigned none. "
            "Use a pipeline with a lemmatizer, such as en_core_web_sm."
        )


def _assign_indices(
    indices_by_key: dict[int, int], keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each distinct key, adding new keys, and the new keys' positions."""
    indices = np.fromiter(map(indices_by_key.get, keys.tolist(), repeat(-1)), np.int32, len(keys))
    new_positions = np.flatnonzero(indices < 0)
    new_indices = range(len(indices_by_key), len(indices_by_key) + len(new_positions))
    indices[new_positions] = np.arange(new_indices.start, new_indices.stop)
    indices_by_key.update(zip(keys[new_positions].tolist(), new_indices, strict=True))
    return indices, new_positions


class _TypeEncoder:
    """Assigns consecutive indices to token types. `spellings` and `forms` are append-only."""

    def __init__(self, lemmas: bool) -> None:
        self._lemmas = lemmas
        self._indices_by_key: dict[int, int] = {}
        self.spellings: list[str] = []
        self.forms: list[str] = []

    def __len__(self) -> int:
        return len(self.forms)

    def encode_docs(self, docs: list["Doc"], *, tagged: bool = False) -> Tokens:
        """Return the tokens of `docs`, with their roles if `tagged`."""
        spelling_ids, spaces, form_ids = self._read_attributes(docs).T
        indptr = np.cumsum([0, *map(len, docs)])
        inverse_indices, keys = pd.factorize(spelling_ids * np.uint64(2) + form_ids)
        occurrences = np.empty(len(keys), np.int64)
        occurrences[inverse_indices] = np.arange(len(inverse_indices))
        types, new_positions = _assign_indices(self._indices_by_key, keys)

        new_tokens = occurrences[new_positions]
        rows = np.searchsorted(indptr, new_tokens, side="right") - 1
        for row, spelling_id, form_id in zip(
            rows.tolist(),
            spelling_ids[new_tokens].tolist(),
            form_ids[new_tokens].tolist(),
            strict=True,
        ):
            strings = docs[row].vocab.strings
            spelling = strings[spelling_id]
            has_distinct_lemma = form_id not in (0, spelling_id)
            self.spellings.append(spelling)
            self.forms.append(normalize_word(strings[form_id] if has_distinct_lemma else spelling))

        roles = None
        if tagged:
            roles = np.concatenate([np.empty(0, np.int8), *map(get_token_roles, docs)])
        return Tokens(
            self.spellings, self.forms, types[inverse_indices], spaces.astype(bool), indptr, roles
        )

    def _read_attributes(self, docs: list["Doc"]) -> np.ndarray:
        """Return (token_count, 3): the spelling's id, the space flag, and the form's id."""
        if self._lemmas:
            for doc in docs:
                require_lemmas(doc)
        attributes = ["ORTH", "SPACY", "LEMMA" if self._lemmas else "ORTH"]
        arrays = [doc.to_array(attributes) for doc in docs]  # type: ignore
        return np.concatenate([np.empty((0, 3), np.uint64), *arrays])


class _ChunkCache:
    """The tokens of every chunk encountered, so that spaCy tokenizes each chunk only once."""

    def __init__(self, lang: str) -> None:
        self._lang = lang
        self._encoder = _TypeEncoder(lemmas=False)
        self._indices_by_hash: dict[int, int] = {}
        self._indptr = np.zeros(1, np.int64)  # Each chunk's range in `_types` and `_spaces`.
        self._types = np.empty(0, np.int32)
        self._spaces = np.empty(0, bool)

    def __len__(self) -> int:
        return len(self._indices_by_hash)

    def tokenize_chunks(self, chunks: Chunks) -> Tokens:
        """Return the tokens of the texts that `chunks` came from, caching any new chunks."""
        cache_indices, new_positions = _assign_indices(self._indices_by_hash, chunks.hashes)
        if len(new_positions):
            new_spans = chunks.spans[new_positions].tolist()
            self._add_chunks([chunks.text[start:stop] for start, stop in new_spans])
        token_counts = self._indptr[cache_indices + 1] - self._indptr[cache_indices]
        token_offsets = np.concatenate([[0], token_counts[chunks.inverse_indices].cumsum()])
        types = np.empty(token_offsets[-1], np.int32)
        spaces = np.empty(token_offsets[-1], bool)
        expand_chunks(
            cache_indices[chunks.inverse_indices],
            chunks.spaces,
            self._indptr,
            self._types,
            self._spaces,
            types,
            spaces,
        )
        encoder = self._encoder
        return Tokens(encoder.spellings, encoder.forms, types, spaces, token_offsets[chunks.indptr])

    def _add_chunks(self, chunks: list[str]) -> None:
        """Tokenize the chunks without whitespace as one joined text, and the others separately."""
        is_joined = np.array([chunk.split() == [chunk] for chunk in chunks])
        joined_text = "".join(chunk + _CHUNK_SEPARATOR for chunk in compress(chunks, is_joined))
        texts = [joined_text, *compress(chunks, ~is_joined)]
        tokens = self._encoder.encode_docs([tokenize_text(text, self._lang) for text in texts])

        # In the joined text, spaces alternately follow a chunk and a separator.
        joined_token_count = tokens.starts[1]
        space_offsets = np.flatnonzero(tokens.spaces[:joined_token_count]) + 1
        token_ranges = np.empty((len(chunks), 2), np.int64)
        token_ranges[is_joined, 0] = np.append(0, space_offsets[1::2])[:-1]
        token_ranges[is_joined, 1] = space_offsets[::2]
        token_ranges[~is_joined, 0] = tokens.starts[1:-1]
        token_ranges[~is_joined, 1] = tokens.starts[2:]

        # Read as an indptr, the flattened ranges have the chunks as their even rows.
        indptr, positions = gather_rows(token_ranges.ravel(), np.arange(0, token_ranges.size, 2))
        spaces = tokens.spaces[positions] & (positions >= joined_token_count)
        self._indptr = np.concatenate([self._indptr, self._indptr[-1] + indptr[1:]])
        self._types = np.concatenate([self._types, tokens.types[positions]])
        self._spaces = np.concatenate([self._spaces, spaces])
