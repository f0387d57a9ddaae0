"""The extension attributes of Doc, Span and Token.

spaCy has one getter per name for the whole process, but several pipelines may use that name with
different models. Each Doc therefore stores its model's fingerprint, which the getters look up.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
from spacy.tokens import Doc, Span, Token

from ctm_plugin.component.annotator import Annotator
from ctm_plugin.exceptions import InputError

_DEFAULT_TOP_N = 3  # For a serialized Doc that stores no top_n.

_annotators: WeakSet[Annotator] = WeakSet()


class _Extension(NamedTuple):
    container: type[Doc] | type[Span] | type[Token]
    name: str
    getter: Callable[[str, Any], object]  # Takes `attribute` and an instance of `container`.


def _list_extensions(attribute: str) -> list[_Extension]:
    singular = attribute.removesuffix("s")
    return [
        _Extension(Doc, attribute, _get_doc_topics),
        _Extension(Doc, f"top_{attribute}", _get_top_topics),
        _Extension(Span, attribute, _get_span_topics),
        _Extension(Token, singular, _get_token_topic),
        _Extension(Token, f"{singular}_probability", _get_token_probability),
    ]


def register_extensions(attribute: str) -> None:
    """Register every extension for `attribute`, or none if one of the names is in use."""
    extensions = _list_extensions(attribute)
    for extension in extensions:
        _check_ownership(extension, attribute)
    for container, name, getter in extensions:
        setter: Any = partial(_set_doc_value, name) if container is Doc else None
        container.set_extension(name, getter=partial(getter, attribute), setter=setter, force=True)


def register_annotator(annotator: Annotator) -> None:
    """Make `annotator` available to the getters, until it is garbage-collected."""
    _annotators.add(annotator)


def _check_ownership(extension: _Extension, attribute: str) -> None:
    """Raise `InputError` if the name of `extension` is registered with another getter."""
    definition = extension.container.get_extension(extension.name)
    if definition is None:
        return
    _default, _method, getter, _setter = definition
    if (
        isinstance(getter, partial)
        and getter.func is extension.getter
        and getter.args == (attribute,)
    ):
        return
    alternative = "subjects" if attribute == "themes" else "themes"
    raise InputError(
        f"attribute={attribute!r} would overwrite the existing extension "
        f"{extension.container.__name__}._.{extension.name}. "
        f"Set attribute to another name, as in config={{'attribute': {alternative!r}}}."
    )


def write_annotations(
    docs: list[Doc], attribute: str, annotator: Annotator, doc_topics: np.ndarray, top_n: int
) -> None:
    """Store in each Doc its row of `doc_topics`, its `top_n` topics and the model's fingerprint."""
    for extension in _list_extensions(attribute):
        if extension.container is Doc:  # The user may have replaced it since its registration.
            _check_ownership(extension, attribute)
    labels = annotator.topics.labels
    rankings = (-doc_topics).argsort(axis=1, kind="stable")[:, :top_n].tolist()
    for doc, proportions, ranking in zip(docs, doc_topics.tolist(), rankings, strict=True):
        top_topics = [(topic, labels[topic], proportions[topic]) for topic in ranking]
        _set_doc_value(attribute, doc, proportions)
        _set_doc_value(f"top_{attribute}", doc, top_topics)
        doc.user_data[f"ctm_topics.{attribute}"] = annotator.fingerprint
        doc.user_data[f"ctm_topics.{attribute}.top_n"] = top_n


def _get_value_key(name: str) -> Any:
    """Return spaCy's own `user_data` key for an extension, which needs no getter to be read."""
    return ("._.", name, None, None)


def _set_doc_value(name: str, doc: Doc, value: object) -> None:
    doc.user_data[_get_value_key(name)] = value


def _get_doc_value(name: str, attribute: str, doc: Doc) -> Any:
    key = _get_value_key(name)
    # `Span.as_doc` copies the fingerprint but not the Doc's values, which describe another text.
    if key not in doc.user_data and (annotator := _find_annotator(doc, attribute)):
        top_n = doc.user_data.get(f"ctm_topics.{attribute}.top_n", _DEFAULT_TOP_N)
        write_annotations([doc], attribute, annotator, annotator.infer_doc_topics([doc]), top_n)
    return doc.user_data.get(key)


def _find_annotator(doc: Doc, attribute: str) -> Annotator | None:
    """Return the annotator that processed `doc`, or None if none did."""
    fingerprint = doc.user_data.get(f"ctm_topics.{attribute}")
    if not fingerprint:
        return None
    for annotator in list(_annotators):
        if annotator.fingerprint == fingerprint:
            return annotator
    raise InputError(
        f"The model that set doc._.{attribute} is not loaded, and the topics of spans and tokens "
        "are computed on demand. Keep a reference to the pipeline that processed this Doc."
    )


def _get_doc_topics(attribute: str, doc: Doc) -> list[float] | None:
    return _get_doc_value(attribute, attribute, doc)


def _get_top_topics(attribute: str, doc: Doc) -> list[tuple[int, str, float]] | None:
    return _get_doc_value(f"top_{attribute}", attribute, doc)


def _get_span_topics(attribute: str, span: Span) -> list[float] | None:
    annotator = _find_annotator(span.doc, attribute)
    return annotator.infer_span_topics(span) if annotator else None


def _get_token_topic(attribute: str, token: Token) -> int | None:
    return _infer_token_topic(attribute, token)[0]


def _get_token_probability(attribute: str, token: Token) -> float | None:
    return _infer_token_topic(attribute, token)[1]


def _infer_token_topic(attribute: str, token: Token) -> tuple[int | None, float | None]:
    annotator = _find_annotator(token.doc, attribute)
    if annotator is None:
        return None, None
    return annotator.infer_token_topic(token, _get_doc_value(attribute, attribute, token.doc))
