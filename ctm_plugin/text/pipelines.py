"""Creating and running spaCy pipelines. spaCy is imported on first use."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from ctm_plugin.exceptions import InputError
from ctm_plugin.text.long_text import split_text, tokenize_in_slices
from ctm_plugin.text.normalization import normalize_text, normalize_word
from ctm_plugin.utils import format_value

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_MAX_CACHED_STRINGS = 1_000_000
_blank_pipelines: dict[str, "Language"] = {}


@cache
def get_stop_words(lang: str) -> frozenset[str]:
    """Return spaCy's stop words for `lang`, normalized."""
    return frozenset(map(normalize_word, _get_language_class(lang).Defaults.stop_words))


def _get_language_class(lang: str) -> "type[Language]":
    import spacy

    try:
        return spacy.util.get_lang_class(lang)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"spaCy has no language {format_value(lang)}. "
            "Set --lang (lang= in Python) to a code such as en or de, or xx for any other language."
        ) from error


def get_blank_pipeline(lang: str) -> "Language":
    """Return the shared blank pipeline for `lang`. It is replaced when its string store is full."""
    nlp = _blank_pipelines.get(lang)
    if nlp is None or len(nlp.vocab.strings) > _MAX_CACHED_STRINGS:
        nlp = _create_blank_pipeline(lang)
        _blank_pipelines[lang] = nlp
    return nlp


def _create_blank_pipeline(lang: str) -> "Language":
    from spacy.attrs import LANG
    from spacy.tokenizer import Tokenizer

    language_class = _get_language_class(lang)
    try:
        if lang == "zh":  # spaCy's default for Chinese is one token per character.
            nlp = language_class.from_config({"nlp": {"tokenizer": {"segmenter": "jieba"}}})
        else:
            nlp = language_class()
    except ImportError as error:
        raise InputError(
            f"spaCy needs another package for lang={format_value(lang)}: {error}"
        ) from error
    # No other lexical attribute is used, and computing them is slow.
    vocab: Any = nlp.vocab  # spaCy's stubs omit lex_attr_getters.
    vocab.lex_attr_getters = {LANG: vocab.lex_attr_getters[LANG]}
    if isinstance(nlp.tokenizer, Tokenizer):
        nlp.tokenizer.max_cache_size = _MAX_CACHED_STRINGS  # The default is too small for a corpus.
    return nlp


def tokenize_text(text: str, lang: str) -> "Doc":
    """Tokenize normalized `text` with the blank pipeline for `lang`, in linear time."""
    return tokenize_in_slices(text, get_blank_pipeline(lang).tokenizer, lang)


@cache
def get_multiword_exceptions(lang: str) -> list[str] | None:
    """Return the tokenizer exceptions of `lang` that contain whitespace, such as "EE. UU.".

    spaCy's rule-based tokenizer treats all other whitespace-delimited chunks independently.
    Return None if `lang` has another tokenizer, which gives no such guarantee.
    """
    from spacy.tokenizer import Tokenizer

    tokenizer: Any = get_blank_pipeline(lang).tokenizer  # spaCy's stubs declare only a callable.
    if type(tokenizer) is not Tokenizer:
        return None
    return [text for text in tokenizer.rules or () if len(text.split()) > 1]


def get_pipeline_language(nlp: "Language") -> str:
    """Validate the user's `nlp` argument, and return its language code."""
    from spacy.language import Language

    if not isinstance(nlp, Language):
        raise InputError(
            f"nlp must be a spaCy pipeline; got {format_value(nlp)}. Pass spacy.load(name)."
        )
    return nlp.lang or "xx"


def run_pipeline(nlp: "Language", texts: Iterable[str]) -> Iterator["Doc"]:
    """Yield one Doc per text. A text longer than `nlp.max_length` is processed in segments."""
    from spacy.tokens import Doc

    def prepare_input(text: str) -> "str | Doc":
        if len(split_text(text, nlp.lang)) == 1:
            return text
        return tokenize_in_slices(text, nlp.make_doc, nlp.lang)

    inputs = (
        (prepare_input(segment), is_last)
        for text in texts
        for segment, is_last in _iter_segments(normalize_text(text), nlp.max_length)
    )
    segment_docs = []
    for doc, is_last in nlp.pipe(inputs, as_tuples=True):
        segment_docs.append(doc)
        if is_last:
            is_segmented = len(segment_docs) > 1
            yield Doc.from_docs(segment_docs, ensure_whitespace=False) if is_segmented else doc
            segment_docs = []


def _iter_segments(text: str, max_length: int) -> Iterator[tuple[str, bool]]:
    """Yield each segment, ending after a space if possible, and whether it is the last."""
    start = 0
    while len(text) - start > max_length:
        last_space = text.rfind(" ", start, start + max_length)
        stop = last_space + 1 if last_space >= 0 else start + max_length
        yield text[start:stop], False
        start = stop
    yield text[start:], True
