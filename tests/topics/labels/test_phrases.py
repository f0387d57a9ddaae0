"""The extraction, comparison and inflection of candidate labels."""

import pytest

import ctm_plugin as ctm
from ctm_plugin.text.config import TokenizerConfig
from ctm_plugin.topics.labels.german import Inflector
from ctm_plugin.topics.labels.phrases import find_phrases
from ctm_plugin.topics.labels.signatures import PhraseSignature, SignatureSet
from ctm_plugin.topics.labels.spelling import select_spelling
from tests import synthetic_data


def extract_phrases(texts):
    tokens = ctm.Corpus.from_texts(texts, no_above=1).tokens
    phrases = find_phrases(tokens, TokenizerConfig())
    occurrences = map(phrases.get_occurrences, range(len(phrases)))
    return {select_spelling(tokens, starts, stops) for starts, stops in occurrences}


def make_signature(text):
    return PhraseSignature(text, stop_words=frozenset())


def test_candidates_are_complete_phrases_in_their_usual_spelling():
    sentences = [
        "We study the task of named entity recognition.",
        "Named Entity Recognition is hard, as is the use of sequence-to-sequence models.",
        "Our analysis aims to serve the Bank of England, see https://example.org/a for the code.",
        "It aims high, as an analysis should.",
    ]
    texts = synthetic_data.make_documents(60).text
    phrases = extract_phrases([f"{text} {sentences[row % 4]}" for row, text in enumerate(texts)])
    assert {"named entity recognition", "sequence-to-sequence models", "Bank of England"} <= phrases
    fragments = {"named entity", "entity recognition", "analysis aims", "Bank of", "Milky"}
    assert phrases.isdisjoint(fragments)
    assert not any("example" in phrase or "," in phrase for phrase in phrases)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("slot", "slots", True),
        ("bias", "biases", True),
        ("knowledge base", "Knowledge Bases", True),
        ("NER", "named entity recognition", True),
        ("machine translation", "neural machine translation", True),
        ("tropical storm", "tropical wave", False),
    ],
)
def test_variants_are_detected(first, second, expected):
    assert make_signature(first).is_variant_of(make_signature(second)) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("neural networks", "neural network", True),
        ("HMM", "hidden Markov model", True),
        ("neural network", "social network", False),
    ],
)
def test_duplicates_are_detected_in_either_order(first, second, expected):
    for member, candidate in ((first, second), (second, first)):
        signatures = SignatureSet()
        signatures.add_signature(make_signature(member))
        assert (make_signature(candidate) in signatures) == expected


def test_german_phrases_are_inflected_to_nominative():
    text = (
        "Wir lieben die europäische Union, das Gesetz und den Text des Gesetzes. "
        "Mit dem Rat und in den Ländern leben die Länder."
    )
    inflector = Inflector(ctm.Corpus.from_texts([text], lang="de").tokens)
    expected = {
        "Europäischen Union": "Europäische Union",
        "neuen Gesetzes": "neues Gesetz",
        "hohen Rat": "hoher Rat",
        "alten Ländern": "alte Länder",
        "Jürgen Rat": "Jürgen Rat",
    }
    assert {phrase: inflector.to_nominative(phrase) for phrase in expected} == expected
