"""The entry points of labeling: `label_topics` for users, and `attach_labels` for every fit."""

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike
from ctm_plugin.text import (
    Pipeline,
    Tokens,
    concatenate_batches,
    get_pipeline_language,
    iter_token_batches,
    run_pipeline,
)
from ctm_plugin.topics.labels.labeler import Label, Labeler
from ctm_plugin.topics.topics import Topics, TopicsLike, as_topics, resolve_topics_and_corpus
from ctm_plugin.utils import emit_warning

_MAX_TAGGED_TOKENS = 1_500_000
_MAX_MISSING_MASS = 0.05


def attach_labels(corpus: Corpus, topics: Topics, workers: int | None) -> Topics:
    """Return `topics` with phrases from `corpus`, or unchanged if it has no text."""
    if corpus.tokens is None:
        return topics
    try:
        labels = Labeler().select_labels(topics, corpus.tokens, workers)
    except MemoryError:
        emit_warning(
            "Labeling ran out of memory, so the topics have no new phrases. The fit is complete. "
            "Run `relabel` (`ctm label --relabel`) with more memory."
        )
        return topics
    phrases = [[label.text for label in topic_labels] for topic_labels in labels]
    return topics.with_changes(phrases=phrases)


def label_topics(
    model: TopicsLike,
    corpus: DocumentsLike | None = None,
    order: int = 1,
    n: int = 3,
    *,
    discrimination: float = 0.7,
    coverage: float = 0.1,
    nlp: Pipeline | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Suggest labels for each topic from the phrases of a corpus (Mei, Shen and Zhai, 2007).

    The model is not changed. Its `relabel` method adopts the result.

    Parameters
    ----------
    model : fitted model, Topics, path or gensim.models.LdaModel
        The topics to label.
    corpus : Corpus, list of str or count matrix, optional
        The source of the phrases. Texts are tokenized as the model's were. A count matrix has no
        phrases, so every topic gets its top words. By default, the model's training corpus.
    order : {1, 0}, default=1
        Score a phrase by the words of the passages that contain it (1), or by its own words (0).
    n : int, default=3
        The maximum number of labels per topic.
    discrimination : float, default=0.7
        The penalty on a phrase's mean relevance to the other topics (mu), from 0 to 10.
    coverage : float, default=0.1
        The weight of a label's divergence from the topic's earlier labels (1 - lambda), up to 1.
    nlp : spacy.Language, optional
        A pipeline with a tagger or parser, whose tags identify noun phrases. By default, they are
        identified by the words and punctuation around them.
    workers : int, optional
        Threads. By default, one per core.

    Returns
    -------
    DataFrame
        Columns: topic, rank, label, score. A topic with no relevant phrase has one row, with its
        top words as the label and a missing score.

    References
    ----------
    Mei, Shen and Zhai (2007). Automatic labeling of multinomial topic models.

    Examples
    --------
    >>> phrases = {"space": "Milky Way", "cooking": "olive oil", "law": "Supreme Court",
    ...            "music": "string quartet"}
    >>> texts = documents.text + " It is about the " + documents.subject.map(phrases) + "."
    >>> table = ctm.label_topics(ctm.LDA(4).fit(texts), n=1)
    >>> table.columns.tolist()
    ['topic', 'rank', 'label', 'score']
    >>> sorted(table.label)
    ['Milky Way', 'Supreme Court', 'olive oil', 'string quartet']
    """
    labeler = Labeler(n, order, discrimination, coverage)
    if not isinstance(corpus, Corpus | pd.DataFrame | None):
        # The default conversion would tokenize texts as English, whatever the model's language.
        model = as_topics(model)
        corpus = model.vectorizer.build_corpus(corpus, nlp=nlp)
    topics, corpus = resolve_topics_and_corpus(model, corpus)
    if corpus.tokens is None:
        return _build_label_table(topics, [[] for _ in range(topics.num_topics)])
    topics.rule.check_language(corpus.rule.lang)
    tokens = _prepare_tokens(topics, corpus, nlp)
    _warn_missing_words(topics, tokens)
    return _build_label_table(topics, labeler.select_labels(topics, tokens, workers))


def _build_label_table(topics: Topics, labels: list[list[Label]]) -> pd.DataFrame:
    """Return topic, rank, label and score. A topic without `labels` gets its top words."""
    unlabeled = topics.with_changes(names=[""] * len(labels), phrases=[[]] * len(labels))
    rows = [
        (topic, rank, label.text, label.score)
        for topic, top_words in enumerate(unlabeled.labels)
        for rank, label in enumerate(labels[topic] or [Label(top_words, np.nan)], 1)
    ]
    return pd.DataFrame(rows, columns=["topic", "rank", "label", "score"])


def _prepare_tokens(topics: Topics, corpus: Corpus, nlp: Pipeline | None) -> Tokens:
    """Return the corpus's tokens under the topics' rule, or a sample of them tagged by `nlp`."""
    vectorizer = topics.vectorizer
    if nlp is None or corpus.texts is None or corpus.tokens is None:
        return vectorizer.get_tokens(corpus)
    topics.rule.check_language(get_pipeline_language(nlp))
    stride = len(corpus.tokens.types) // _MAX_TAGGED_TOKENS + 1
    texts = corpus.texts[::stride]
    batches = iter_token_batches(run_pipeline(nlp, texts), lemmas=topics.rule.lemmas, tagged=True)
    tokens = concatenate_batches(batches, len(texts))
    marked_tokens = vectorizer.mark_phrases(tokens)
    word_indices = marked_tokens.get_word_indices(vectorizer.word_indices)
    vectorizer.check_coverage(marked_tokens.forms, marked_tokens.frequencies, word_indices)
    return tokens


def _warn_missing_words(topics: Topics, tokens: Tokens) -> None:
    """Warn if much of any topic's probability is on words that do not occur in `tokens`."""
    vectorizer = topics.vectorizer
    marked_tokens = vectorizer.mark_phrases(tokens)
    word_indices = np.unique(marked_tokens.get_word_indices(vectorizer.word_indices))
    missing_mass = 1 - topics.word_topics[word_indices[word_indices >= 0]].sum(axis=0)
    if missing_mass.max() > _MAX_MISSING_MASS:
        emit_warning(
            f"The corpus lacks words that have {missing_mass.mean():.0%} of the average topic's "
            f"probability and {missing_mass.max():.0%} of topic {missing_mass.argmax()}'s. The "
            "labels describe only the remaining words."
        )
