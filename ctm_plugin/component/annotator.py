"""Topic inference for spaCy's Docs, Spans and Tokens."""

import numpy as np
from spacy.tokens import Doc, Span, Token

from ctm_plugin.component.word_lookup import WordLookup
from ctm_plugin.storage import compute_digest
from ctm_plugin.text import Tokens, iter_token_batches, normalize_text
from ctm_plugin.topics import Topics, infer_from_word_indices, segment_words

_COVERAGE_CHECK_TOKENS = 500
_MARKUP_REPLACEMENTS = str.maketrans("<>", "‹›")  # displaCy does not escape labels in its HTML.


class Annotator:
    """Computes the component's annotations from one set of topics.

    fingerprint: identifies the topics in the `user_data` of the Docs that they annotated
    """

    def __init__(self, topics: Topics) -> None:
        self.topics = topics
        self.fingerprint = compute_fingerprint(topics)
        self._lookup = WordLookup(topics.vectorizer)
        self._known_token_count = 0

    def check_coverage(self, docs: list[Doc]) -> None:
        """Raise `InputError` if the vocabulary covers too little of `docs`.

        The check ends once enough known tokens have passed, so that an outlier stops no stream.
        """
        if self._known_token_count >= _COVERAGE_CHECK_TOKENS:
            return
        vectorizer = self.topics.vectorizer
        batches = iter_token_batches(docs, lemmas=vectorizer.rule.lemmas)
        tokens = vectorizer.mark_phrases(Tokens.concatenate_parts(batches))
        word_indices = tokens.get_word_indices(vectorizer.word_indices)
        vectorizer.check_coverage(tokens.forms, tokens.frequencies, word_indices)
        self._known_token_count += tokens.frequencies[word_indices >= 0].sum()

    def infer_doc_topics(self, docs: list[Doc]) -> np.ndarray:
        """Return topic proportions of shape (len(docs), num_topics)."""
        word_indices = [self._lookup.find_doc_words(doc).word_indices for doc in docs]
        return infer_from_word_indices(self.topics, word_indices)

    def infer_span_topics(self, span: Span) -> list[float]:
        """Return the topic proportions of the text of `span` alone."""
        word_indices = self._lookup.find_span_words(span)
        return infer_from_word_indices(self.topics, [word_indices])[0].tolist()

    def infer_token_topic(
        self, token: Token, proportions: list[float]
    ) -> tuple[int | None, float | None]:
        """Return a token's most probable topic and its probability, given its Doc's proportions."""
        word_indices = self._lookup.find_token_words(token)
        known_words = word_indices[word_indices >= 0]
        if not len(known_words):
            return None, None
        log_likelihoods = np.log(self.topics.word_topics[known_words] + 1e-30).sum(axis=0)
        log_weights = log_likelihoods + np.log(proportions)
        probability = 1 / np.exp(log_weights - log_weights.max()).sum()
        return int(log_weights.argmax()), float(probability)

    def segment_doc(self, doc: Doc, proportions: np.ndarray) -> list[Span]:
        """Partition `doc` into spans, each with its topic's label, and its topic's index as id."""
        tokenized_doc, word_indices = self._lookup.find_doc_words(doc)
        positions = np.flatnonzero(word_indices >= 0)
        if not len(positions):
            return []
        assignments = segment_words(self.topics, word_indices[positions], proportions)
        if tokenized_doc is not doc:
            positions = _align_tokens(doc, tokenized_doc)[positions]
        change_points = np.flatnonzero(np.diff(assignments)) + 1
        boundaries = [
            _choose_boundary(doc, positions[index - 1], positions[index]) for index in change_points
        ]
        segment_topics = assignments[[0, *change_points]].tolist()
        segments = zip([0, *boundaries], [*boundaries, len(doc)], segment_topics, strict=True)
        labels = self.topics.labels
        return [
            Span(
                doc, start, stop, labels[topic].translate(_MARKUP_REPLACEMENTS), span_id=str(topic)
            )
            for start, stop, topic in segments
            if start < stop
        ]


def compute_fingerprint(topics: Topics) -> str:
    """Hash `topics`. Serialized Docs store the result, so the hashed text must never change."""
    config = topics.rule
    description = (
        f"({topics.words!r}, TokenRule(lang={config.lang!r}, lemmas={config.lemmas!r}, "
        f"own_tokens={config.own_tokens!r}, text_columns={config.text_columns!r}, "
        f"id_column={config.id_column!r}))"
    )
    return compute_digest(np.ascontiguousarray(topics.word_topics), description.encode())


def _align_tokens(doc: Doc, retokenized_doc: Doc) -> np.ndarray:
    """Return the index of the token of `doc` in which each token of `retokenized_doc` begins."""
    lengths = (len(normalize_text(token.text_with_ws)) for token in doc)
    offsets = np.cumsum([0, *lengths])[:-1]
    return np.searchsorted(offsets, [token.idx for token in retokenized_doc], side="right") - 1


def _choose_boundary(doc: Doc, left: int, right: int) -> int:
    """Return a boundary between two tokens: after a sentence, or punctuation, or else `right`."""
    separators = [
        index
        for index in range(left + 1, right)
        if doc[index].is_space or (doc[index].is_punct and doc[index].whitespace_)
    ]
    terminators = [index for index in separators if doc[index].text in ".!?" or doc[index].is_space]
    candidates = terminators or separators
    return candidates[-1] + 1 if candidates else int(right)
