"""Mapping spaCy's Docs, Spans and Tokens to the word indices of a vocabulary."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import LEMMA, ORTH, SPACY
from spacy.tokens import Doc, Span, Token

from ctm_plugin.data import Vectorizer
from ctm_plugin.numerics import kernel
from ctm_plugin.text import normalize_word, require_lemmas

_MAX_CACHE_SIZE = 500_000
_PHRASE_WINDOW = 16  # Tokens searched on each side of a token for a phrase that contains it.
_TOKEN_ATTRIBUTES: Any = [ORTH, SPACY]  # spaCy's stubs reject a list of attribute ids.


class DocWords(NamedTuple):
    """A Doc that is tokenized as the model requires, and each token's word index or -1."""

    doc: Doc
    word_indices: np.ndarray


class WordLookup:
    """Finds word indices, reusing a Doc's tokens if they equal those of the model's tokenizer.

    Any component may have merged or split tokens, so they must be compared. spaCy tokenizes each
    space-delimited chunk independently, so a chunk is compared only on its first occurrence.

    A full cache is replaced rather than cleared, because another thread may be reading it.
    """

    def __init__(self, vectorizer: Vectorizer) -> None:
        self._vectorizer = vectorizer
        self._verified_hashes: set[int] = set()
        self._word_indices: dict[int, int] = {}  # By spaCy's string id.
        self._phrase_codes: dict[int, int] = {}  # By spaCy's string id.

    def find_doc_words(self, doc: Doc) -> DocWords:
        """Return `doc`, retokenized if necessary, with its word indices."""
        config = self._vectorizer.rule
        if config.lemmas:
            require_lemmas(doc)
            lemma_ids = doc.to_array(LEMMA)
            string_ids = np.where(lemma_ids, lemma_ids, doc.to_array(ORTH))
            return DocWords(doc, self._find_words(doc, string_ids))
        attributes = doc.to_array(_TOKEN_ATTRIBUTES)
        if not config.own_tokens and not self._verify_tokens(doc, attributes):
            doc = self._tokenize_text(doc.text)
            attributes = doc.to_array(_TOKEN_ATTRIBUTES)
        return DocWords(doc, self._find_words(doc, attributes[:, 0]))

    def find_span_words(self, span: Span) -> np.ndarray:
        """Return the word index, or -1, of each of the model's tokens in `span`."""
        tokens = span if self._vectorizer.rule.needs_pipeline else self._tokenize_text(span.text)
        return self._find_words(tokens, self._get_string_ids(tokens))

    def find_token_words(self, token: Token) -> np.ndarray:
        """Return the word index of the phrase that contains `token`, or else its own indices."""
        if self._vectorizer.phrase_matcher is not None:
            start = max(token.i - _PHRASE_WINDOW, 0)
            window = token.doc[start : token.i + _PHRASE_WINDOW + 1]
            for positions, word_index in self._find_phrases(window, self._get_string_ids(window)):
                if token.i - start in positions:
                    return np.array([word_index], np.int32)
        return self.find_span_words(token.doc[token.i : token.i + 1])

    def _get_string_ids(self, tokens: Doc | Span) -> np.ndarray:
        if self._vectorizer.rule.lemmas:
            return np.array([token.lemma or token.orth for token in tokens], np.uint64)
        return np.array([token.orth for token in tokens], np.uint64)

    def _find_words(self, tokens: Doc | Span, string_ids: np.ndarray) -> np.ndarray:
        """Return each token's word index or -1. A phrase's index is at its first token."""
        word_indices = self._find_single_words(tokens, string_ids)
        for positions, word_index in self._find_phrases(tokens, string_ids):
            word_indices[positions] = -1
            word_indices[positions[0]] = word_index
        return word_indices

    def _find_single_words(self, tokens: Doc | Span, string_ids: np.ndarray) -> np.ndarray:
        if len(self._word_indices) > _MAX_CACHE_SIZE:
            self._word_indices = {}
        cache = self._word_indices
        keys = string_ids.tolist()
        try:
            return np.fromiter(map(cache.__getitem__, keys), np.int32, len(keys))
        except KeyError:
            for key in keys:
                if key not in cache:
                    form = normalize_word(tokens.vocab.strings[key])
                    cache[key] = self._vectorizer.word_indices.get(form, -1)
            return np.fromiter(map(cache.__getitem__, keys), np.int32, len(keys))

    def _find_phrases(
        self, tokens: Doc | Span, string_ids: np.ndarray
    ) -> Iterable[tuple[np.ndarray, int]]:
        """Return the token positions and the word index of each phrase in `tokens`."""
        matcher = self._vectorizer.phrase_matcher
        if matcher is None:
            return ()
        if len(self._phrase_codes) > _MAX_CACHE_SIZE:
            self._phrase_codes = {}
        cache = self._phrase_codes
        keys = string_ids.tolist()
        for key in keys:
            if key not in cache:
                cache[key] = matcher.encode_form(normalize_word(tokens.vocab.strings[key]))
        return matcher.find_matches(np.array([cache[key] for key in keys], np.int32))

    def _tokenize_text(self, text: str) -> Doc:
        return next(self._vectorizer.rule.tokenize_texts([text]))

    def _verify_tokens(self, doc: Doc, attributes: np.ndarray) -> bool:
        """Return whether the model's tokenizer would produce the tokens of `doc`."""
        hash_buffer = np.empty(len(attributes), np.uint64)
        chunk_stops = np.empty(len(attributes), np.int64)
        chunk_count = _hash_chunks(attributes, hash_buffer, chunk_stops)
        hashes = hash_buffer[:chunk_count].tolist()
        if self._verified_hashes.issuperset(hashes):
            return True

        indptr = [0, *chunk_stops[:chunk_count].tolist()]
        string_ids = attributes[:, 0].tolist()
        new_chunks = {
            chunk_hash: string_ids[indptr[index] : indptr[index + 1]]
            for index, chunk_hash in enumerate(hashes)
            if chunk_hash not in self._verified_hashes
        }
        strings = doc.vocab.strings
        chunk_texts = ["".join([strings[key] for key in chunk]) for chunk in new_chunks.values()]
        expected_ids = self._tokenize_text(" ".join(chunk_texts)).to_array(_TOKEN_ATTRIBUTES)[:, 0]
        if expected_ids.tolist() != [key for chunk in new_chunks.values() for key in chunk]:
            return False
        if len(self._verified_hashes) > _MAX_CACHE_SIZE:
            self._verified_hashes = set()
        self._verified_hashes.update(new_chunks)
        return True


@kernel
def _hash_chunks(attributes: np.ndarray, hashes: np.ndarray, stops: np.ndarray) -> int:
    """Write the hash and the token stop of each space-delimited chunk, and return their count.

    attributes: (token_count, 2), each token's string id and whether a space follows
    hashes, stops: (token_count,)
    """
    chunk_count = 0
    state = np.uint64(0)
    for token in range(len(attributes)):
        state ^= state >> np.uint64(29)
        state = state * np.uint64(0x9E3779B97F4A7C15) + attributes[token, 0]
        if attributes[token, 1] or token == len(attributes) - 1:
            hashes[chunk_count] = state
            stops[chunk_count] = token + 1
            chunk_count += 1
            state = np.uint64(0)
    return chunk_count
