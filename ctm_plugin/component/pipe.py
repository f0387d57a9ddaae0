"""`TopicPipe`, the spaCy pipeline component."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from ctm_plugin.component.annotator import Annotator
from ctm_plugin.component.attributes import (
    register_annotator,
    register_extensions,
    write_annotations,
)
from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import Archive, serialize_entries
from ctm_plugin.text import TokenizerConfig
from ctm_plugin.topics import Topics, TopicsLike, as_topics
from ctm_plugin.utils import PathLike, check_integer, format_value


class TopicPipe(Pipe):
    """A spaCy component that annotates text with the topics of a fitted model.

    Create it with `nlp.add_pipe("ctm_topics", config=...)`, and then call `set_model`. It sets
    `doc._.topics`, the topic proportions, and `doc._.top_topics`, a list of (topic, label, share).
    `span._.topics`, `token._.topic` and `token._.topic_probability` are computed when read.

    Parameters
    ----------
    nlp : spacy.Language
        The pipeline, whose language must be the model's. spaCy passes it.
    name : str
        The component's name in the pipeline. spaCy passes it.
    attribute : str
        The base name of the extensions; "topics" in the default config. "themes" gives
        `doc._.themes`, `doc._.top_themes`, `token._.theme` and so on.
    top_n : int
        The length of `doc._.top_topics`; 3 in the default config.
    segments : bool
        Whether to partition each Doc into spans of one topic, stored in `doc.spans[attribute]`;
        False in the default config.

    Attributes
    ----------
    topics : Topics
        The component's copy of the model's topics.

    Examples
    --------
    >>> import spacy
    >>> nlp = spacy.blank("en")
    >>> component = nlp.add_pipe("ctm_topics", config={"top_n": 2}).set_model(lda)
    >>> doc = nlp("The judge instructed the jury.")
    >>> doc._.topics == lda.transform([doc.text])[0].tolist()
    True
    >>> len(doc._.top_topics)
    2
    """

    attribute: str

    def __init__(
        self, nlp: Language, name: str, *, attribute: str, top_n: int, segments: bool
    ) -> None:
        if not attribute.isidentifier():
            raise InputError(
                "attribute must be a Python identifier such as 'topics'; "
                f"got {format_value(attribute)}."
            )
        for other_name, other in nlp.components:
            if isinstance(other, TopicPipe) and other.attribute == attribute and other_name != name:
                raise InputError(
                    f"The component {other_name!r} already writes doc._.{attribute}. "
                    "Set attribute to another name, as in config={'attribute': 'themes'}."
                )
        self.name = name
        self.attribute = attribute
        self.segments = segments
        self.top_n = check_integer("top_n", top_n)
        self._lang = nlp.lang or "xx"
        self._annotator: Annotator | None = None
        register_extensions(attribute)

    @property
    def topics(self) -> Topics:
        """The component's copy of the model's topics."""
        return self._require_annotator().topics

    def _require_annotator(self) -> Annotator:
        if self._annotator is None:
            raise InputError(
                f"The component {self.name!r} has no model. Call its set_model, "
                f"or set path under [initialize.components.{self.name}] in the config."
            )
        return self._annotator

    def set_model(self, model: TopicsLike) -> Self:
        """Copy the topics of a model. Later changes to the model do not affect the component.

        Parameters
        ----------
        model : model, Topics, path or gensim LdaModel
            A fitted model, its topics, or the directory in which either was saved.

        Returns
        -------
        TopicPipe
            This component.

        Examples
        --------
        >>> import spacy
        >>> component = spacy.blank("en").add_pipe("ctm_topics")
        >>> component.set_model(lda).topics.num_topics
        4
        """
        topics = as_topics(model, TokenizerConfig(self._lang)).with_changes()
        topics.rule.check_language(self._lang)
        self._annotator = Annotator(topics)
        register_annotator(self._annotator)
        return self

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]] | None = None,
        *,
        nlp: Language | None = None,
        path: str | None = None,
    ) -> None:
        """Load a saved model. spaCy calls this in `nlp.initialize` and `spacy assemble`.

        Parameters
        ----------
        get_examples : callable, optional
            Part of spaCy's protocol. Topics are never fitted to spaCy's training examples.
        nlp : spacy.Language, optional
            Part of spaCy's protocol. It has no effect.
        path : str, optional
            The model's directory, from `[initialize.components.ctm_topics]` in the config. It is
            required unless the component already has a model.

        Examples
        --------
        >>> import spacy
        >>> lda.save("model")
        >>> component = spacy.blank("en").add_pipe("ctm_topics")
        >>> component.initialize(path="model")
        >>> component.topics.num_topics
        4
        """
        if path is not None:
            self.set_model(path)
        self._require_annotator()

    def __call__(self, doc: Doc) -> Doc:
        """Annotate `doc` in place, and return it."""
        self._annotate_batch([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Annotate Docs in batches. spaCy calls this in `nlp.pipe`.

        Parameters
        ----------
        stream : iterable of Doc
            The Docs, which are annotated in place.
        batch_size : int, default=128
            Docs per batch. It never affects a result.

        Yields
        ------
        Doc
            The Docs in order. A batch that fails is passed to the pipeline's error handler.

        Examples
        --------
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("ctm_topics").set_model(lda)
        >>> docs = component.pipe(map(nlp.make_doc, ["a comet", "a guitar"]))
        >>> [len(doc._.topics) for doc in docs]
        [4, 4]
        """
        for docs in minibatch(stream, batch_size):
            try:
                self._annotate_batch(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def _annotate_batch(self, docs: list[Doc]) -> None:
        annotator = self._require_annotator()
        annotator.check_coverage(docs)
        doc_topics = annotator.infer_doc_topics(docs)
        write_annotations(docs, self.attribute, annotator, doc_topics, self.top_n)
        if self.segments:
            for doc, proportions in zip(docs, doc_topics, strict=True):
                doc.spans[self.attribute] = annotator.segment_doc(doc, proportions)

    def to_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> None:
        """Save the topics, without training text or users. spaCy calls this in `nlp.to_disk`.

        Parameters
        ----------
        path : str or path
            The output directory. A component with no model writes nothing.
        exclude : list of str, optional
            Part of spaCy's protocol. It has no effect.

        Examples
        --------
        >>> import spacy
        >>> spacy.blank("en").add_pipe("ctm_topics").set_model(lda).to_disk("component")
        >>> ctm.load("component").num_topics
        4
        """
        if self._annotator is not None:
            self.topics.with_changes().save(path)

    def from_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> Self:
        """Load the topics that `to_disk` saved. spaCy calls this in `spacy.load`.

        Parameters
        ----------
        path : str or path
            The directory. If it does not exist, the component is unchanged.
        exclude : list of str, optional
            Part of spaCy's protocol. It has no effect.

        Returns
        -------
        TopicPipe
            This component.

        Examples
        --------
        >>> import spacy
        >>> lda.topics.save("component")
        >>> spacy.blank("en").add_pipe("ctm_topics").from_disk("component").topics.num_topics
        4
        """
        return self.set_model(path) if Path(path).exists() else self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialize the topics. spaCy calls this in `nlp.to_bytes`.

        Parameters
        ----------
        exclude : list of str, optional
            Part of spaCy's protocol. It has no effect.

        Returns
        -------
        bytes
            A ZIP archive of the saved topics; empty if the component has no model.

        Examples
        --------
        >>> import spacy
        >>> spacy.blank("en").add_pipe("ctm_topics").set_model(lda).to_bytes()[:2]
        b'PK'
        """
        if self._annotator is None:
            return b""
        return serialize_entries(Topics.kind, {"topics": self.topics.to_entries()})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load the topics that `to_bytes` serialized. spaCy calls this in `nlp.from_bytes`.

        Parameters
        ----------
        data : bytes
            The result of `to_bytes`. If it is empty, the component is unchanged.
        exclude : list of str, optional
            Part of spaCy's protocol. It has no effect.

        Returns
        -------
        TopicPipe
            This component.

        Examples
        --------
        >>> import spacy
        >>> data = spacy.blank("en").add_pipe("ctm_topics").set_model(lda).to_bytes()
        >>> spacy.blank("en").add_pipe("ctm_topics").from_bytes(data).topics.num_topics
        4
        """
        return self.set_model(Topics.from_archive(Archive.from_bytes(data))) if data else self

    def __reduce__(self) -> tuple[Callable[..., "TopicPipe"], tuple[dict[str, Any], bytes]]:
        settings = {
            "name": self.name,
            "attribute": self.attribute,
            "segments": self.segments,
            "top_n": self.top_n,
            "_lang": self._lang,
            "error_handler": self.get_error_handler(),
        }
        return _unpickle, (settings, self.to_bytes())


def _unpickle(settings: dict[str, Any], data: bytes) -> TopicPipe:
    """Restore a component. Pickles contain this function's path and the keys of `settings`."""
    component = TopicPipe.__new__(TopicPipe)
    # Pickles from version 0.2 lack the name, and lack the error handler unless one was set.
    component.name = settings.get("name", "ctm_topics")
    if "error_handler" in settings:
        component.set_error_handler(settings["error_handler"])
    component.attribute = settings["attribute"]
    component.segments = settings["segments"]
    component.top_n = settings["top_n"]
    component._lang = settings["_lang"]
    component._annotator = None
    register_extensions(component.attribute)
    return component.from_bytes(data)
