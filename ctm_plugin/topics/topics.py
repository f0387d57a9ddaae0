"""`Topics`, the shareable part of every model, and its extraction from other objects."""

import os
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, as_corpus, decode_corpus, warn_empty_documents
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import check_words, get_dictionary_words
from ctm_plugin.storage import Archive, EntryGroup, save_model, update_entries
from ctm_plugin.text import Pipeline, TokenizerConfig, make_dictionary
from ctm_plugin.topics.inference import compute_perplexity, count_known_words, infer_proportions
from ctm_plugin.topics.parameters import TopicParameters, TopicSelection
from ctm_plugin.topics.tables import (
    build_annotation_table,
    build_topic_ranking_table,
    build_topic_table,
)
from ctm_plugin.training import get_known_manifests, get_snapshot, publish_update, use_snapshot
from ctm_plugin.utils import PathLike, build_csr, check_integer, format_value

if TYPE_CHECKING:
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel


class Topics(TopicParameters):
    """Topics over a vocabulary, with everything needed to find them in new text.

    Every fitted topic model has one as `model.topics`. It holds no document and no user, so it can
    be shared. Get one from a model, from `ctm.load` of exported topics, or from `from_gensim`.

    Attributes
    ----------
    words : list of str
        The vocabulary.
    word_topics : ndarray of shape (word_count, num_topics)
        Each column is a topic's distribution over `words` (phi), in float32.
    alpha : ndarray of shape (num_topics,)
        The Dirichlet prior on a document's topic proportions.
    eta : float
        The Dirichlet prior on a topic's words.
    sizes : ndarray of shape (num_topics,)
        The expected number of training tokens in each topic.
    num_documents : int
        The number of training documents.
    rule : TokenizerConfig
        How the training text was tokenized.
    names : list of str
        The user's name for each topic, or "".
    phrases : list of list of str
        The labeler's candidate labels for each topic, best first.
    background : ndarray of shape (word_count,) or None
        Each word's probability of coming from no topic, relative to that of all topics.
    labels : list of str
        Each topic's unique label: its name, or else its best phrase, or else its top words.

    Examples
    --------
    >>> lda.topics.save("topics")
    >>> ctm.load("topics").transform(["a comet in orbit"]).shape
    (1, 4)
    """

    kind = "topics"

    @classmethod
    def from_gensim(cls, model: "LdaModel", rule: TokenizerConfig | None = None) -> Self:
        """Take the topics of a gensim model.

        Parameters
        ----------
        model : gensim.models.LdaModel
            A trained model with its `state` and `id2word`.
        rule : TokenizerConfig, optional
            How to tokenize new text, such as a corpus's `rule`. By default, as English.

        Returns
        -------
        Topics

        Examples
        --------
        >>> ctm.Topics.from_gensim(lda.to_gensim()).num_topics
        4
        """
        if getattr(model, "state", None) is None:
            raise InputError("The gensim model has no state. Load it with its .state file.")
        words = check_words(get_dictionary_words(model.id2word))
        state = model.state
        if len(words) != state.sstats.shape[1] or not np.isfinite(state.sstats).all():
            raise InputError(
                f"The gensim model's {state.sstats.shape[1]:,} word weights are not finite, or do "
                f"not match its id2word of {len(words):,}. Use the dictionary it was trained with."
            )
        eta = np.atleast_2d(state.eta).T
        rule = rule or TokenizerConfig()
        return cls.from_counts(words, state.sstats.T, model.alpha, eta, state.numdocs, rule)

    def to_gensim(self) -> "LdaModel":
        """Convert the topics to a gensim model that can infer, update and save.

        Returns
        -------
        gensim.models.LdaModel

        Examples
        --------
        >>> lda.topics.to_gensim().num_topics
        4
        """
        from ctm_plugin.topics.gensim_model import LdaModel

        model = LdaModel(
            id2word=deepcopy(self.id2word),
            num_topics=self.num_topics,
            alpha=self.alpha,
            eta=self.eta,
            random_state=0,
        )
        counts = self.word_topics * (self.sizes + len(self.words) * self.eta) - self.eta
        model.state.sstats[...] = np.maximum(counts, 0).T
        model.sync_state()
        # Without these counters, a small update would replace the topics instead of adjusting them.
        model.state.numdocs = self.num_documents
        model.num_updates = self.num_documents
        return model

    @cached_property
    def id2word(self) -> "Dictionary":
        """The vocabulary as a gensim Dictionary."""
        return make_dictionary(self.words, build_csr((0, len(self.words)), dtype=np.int32))

    def get_topics(self) -> np.ndarray:
        """Return each topic's word probabilities, as gensim does.

        Returns
        -------
        ndarray of shape (num_topics, word_count)

        Examples
        --------
        >>> lda.topics.get_topics().shape
        (4, 32)
        """
        return self.word_topics.T.copy()

    @publish_update
    def rename(self, topic: int, name: str) -> None:
        """Give a topic your own name, which replaces its label in every table.

        Parameters
        ----------
        topic : int
            The topic's number.
        name : str
            The new name. An empty string restores the automatic label.

        Examples
        --------
        >>> lda.topics.rename(0, "Astronomy")
        >>> lda.topics.labels[0]
        'Astronomy'
        """
        if not isinstance(name, str):
            raise InputError(f"name must be a string; got {format_value(name)}.")
        self.names = list(self.names)
        self.names[check_integer("topic", topic, 0, self.num_topics - 1)] = name.strip()
        vars(self).pop("labels", None)

    @use_snapshot
    def top_words(self, topic: TopicSelection = None, n: int = 10) -> pd.DataFrame:
        """List the most probable words of topics.

        Parameters
        ----------
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=10
            Words per topic.

        Returns
        -------
        DataFrame
            Columns: topic, label, rank, word, and weight, the word's probability in the topic.

        Examples
        --------
        >>> lda.topics.top_words(topic=0, n=3).shape
        (3, 5)
        """
        topic_indices = self.check_indices(topic)
        return build_topic_ranking_table(
            self,
            topic_indices,
            self.word_topics.T[topic_indices],
            n,
            lambda _, word_indices, weights: {
                "word": [self.words[index] for index in word_indices],
                "weight": weights,
            },
        )

    @use_snapshot
    def summary(self, n: int = 10) -> pd.DataFrame:
        """List every topic with its size and top words.

        Parameters
        ----------
        n : int, default=10
            Words per topic.

        Returns
        -------
        DataFrame
            Columns: topic, label, share (of the training tokens), and words, joined by commas.

        Examples
        --------
        >>> lda.topics.summary().share.round(2).tolist()
        [0.25, 0.25, 0.25, 0.25]
        """
        words = [", ".join(self.words[index] for index in row) for row in self.find_top_words(n)]
        shares = self.sizes / self.sizes.sum()
        return build_topic_table(self, self.check_indices(), share=shares, words=words)

    def transform(
        self, documents: DocumentsLike, *, nlp: Pipeline | None = None, workers: int | None = None
    ) -> np.ndarray:
        """Infer the topic proportions of documents. Each row depends only on its own document.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            A matrix has one column for each of `words`.
        nlp : spacy.Language, optional
            The training pipeline, which topics of lemmas or of custom tokens need.
        workers : int, optional
            Threads. By default, one per core.

        Returns
        -------
        ndarray of shape (document_count, num_topics)
            Rows sum to 1. A document with no known word gets the prior.

        Examples
        --------
        >>> lda.topics.transform(["judge and jury", "a comet"]).shape
        (2, 4)
        """
        return infer_proportions(self, count_known_words(self, documents, nlp), workers)

    @use_snapshot
    def annotate(
        self, documents: DocumentsLike, *, nlp: Pipeline | None = None, workers: int | None = None
    ) -> pd.DataFrame:
        """Return `transform` as a table, with each document's id and main topic.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            A matrix has one column for each of `words`.
        nlp : spacy.Language, optional
            The training pipeline, which topics of lemmas or of custom tokens need.
        workers : int, optional
            Threads. By default, one per core.

        Returns
        -------
        DataFrame
            Columns: id; topic, label and share, of the main topic; then topic_0, topic_1 and so on.

        Examples
        --------
        >>> lda.topics.annotate(["judge and jury"]).columns[:5].tolist()
        ['id', 'topic', 'label', 'share', 'topic_0']
        """
        corpus = self.vectorizer.build_corpus(documents, nlp=nlp)
        warn_empty_documents(corpus.counts)
        ids = corpus.index.get_ids(np.arange(len(corpus)))
        return build_annotation_table(self, ids, infer_proportions(self, corpus.counts, workers))

    def perplexity(
        self, documents: DocumentsLike, *, nlp: Pipeline | None = None, workers: int | None = None
    ) -> float:
        """Compute perplexity by document completion: of half the tokens, given the other half.

        Words outside the vocabulary are not scored, so compare only topics that share one.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            Held-out documents.
        nlp : spacy.Language, optional
            The training pipeline, which topics of lemmas or of custom tokens need.
        workers : int, optional
            Threads. By default, one per core.

        Returns
        -------
        float
            Lower is better.

        Examples
        --------
        >>> round(lda.topics.perplexity(corpus))
        8
        """
        return compute_perplexity(self, self.vectorizer.count_words(documents, nlp), workers)

    @publish_update
    def save(self, path: PathLike) -> None:
        """Write the topics alone, with no documents or users.

        Parameters
        ----------
        path : str or path
            A new or empty directory, or one that holds exported topics.

        Examples
        --------
        >>> lda.topics.save("topics")
        >>> ctm.load("topics")
        <Topics: 4 over 32 words>
        """
        entries = {"topics": self.to_entries()}
        save_model(path, self.kind, {}, entries, self.from_archive, get_known_manifests(self))

    @publish_update
    def save_labels(self, path: PathLike) -> None:
        """Write only the names and labels.

        Parameters
        ----------
        path : str or path
            The directory that these topics were loaded from, or saved to.

        Examples
        --------
        >>> lda.topics.save("topics")
        >>> lda.topics.rename(0, "Astronomy")
        >>> lda.topics.save_labels("topics")
        >>> ctm.load("topics").labels[0]
        'Astronomy'
        """
        write_labels(self, path, get_known_manifests(self))

    def __repr__(self) -> str:
        return f"<Topics: {self.num_topics} over {len(self.words):,} words>"


class _HasTopics(Protocol):
    @property
    def topics(self) -> Topics: ...


type TopicsLike = _HasTopics | Topics | PathLike | LdaModel
"""A fitted model, its topics, its directory, or a gensim `LdaModel`."""


def write_labels(topics: Topics, path: PathLike, known_manifests: dict[Path, bytes]) -> None:
    """Replace the labels in `path`, which must hold the same topics in the same order."""
    labels = EntryGroup(topics=EntryGroup(about=topics.to_entries()["about"]))
    required_entries = EntryGroup(topics=EntryGroup(word_topics=topics.word_topics))
    update_entries(path, labels, required_entries, Topics.from_archive, known_manifests)


def restore_topics(archive: Archive) -> Topics:
    """Return exported topics, which may be saved back to their directory."""
    topics = Topics.from_archive(archive)
    get_known_manifests(topics).update(archive.known_manifests)
    return topics


def as_topics(source: TopicsLike, rule: TokenizerConfig | None = None) -> Topics:
    """Return the topics of `source`. `rule` is the tokenizer configuration of a gensim model."""
    if isinstance(source, Topics):
        return source
    if isinstance(source, str | os.PathLike):
        return Topics.from_archive(Archive.from_directory(source))
    # gensim may not be installed, and importing it takes a second.
    if hasattr(source, "expElogbeta"):
        return Topics.from_gensim(source, rule)
    if _is_topic_model(source):
        return source.topics
    raise InputError(
        f"Expected a fitted model, its directory or a gensim LdaModel; got {format_value(source)}."
    )


def _is_topic_model(source: object) -> bool:
    # Asking the class lets an unfitted model raise its own error later.
    return hasattr(type(source), "topics")


def resolve_topics_and_corpus(
    model: TopicsLike, corpus: DocumentsLike | None
) -> tuple[Topics, Corpus]:
    """Return the topics of `model`, with `corpus` or else the model's own."""
    if corpus is not None:
        corpus = as_corpus(corpus)
    elif isinstance(model, str | os.PathLike):
        archive = Archive.from_directory(model)
        return Topics.from_archive(archive), decode_corpus(archive)
    elif _is_topic_model(model):
        model = get_snapshot(model)
        corpus = model.corpus  # type: ignore[union-attr]
    else:
        raise InputError("model has no documents of its own. Pass corpus too.")
    return as_topics(model, corpus.rule), corpus
