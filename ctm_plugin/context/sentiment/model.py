"""`TopicSentiment`: the topic-sentiment mixture."""

from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from ctm_plugin.context.em.blocks import (
    ProportionBlock,
    fold_in_documents,
    make_uniform_proportions,
)
from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.context.plsa.model import PLSA
from ctm_plugin.context.sentiment import tables
from ctm_plugin.context.sentiment.counting import count_sentence_words, split_sentences
from ctm_plugin.context.sentiment.estimation import POLARITY_COUNT, estimate_topic_sentiment
from ctm_plugin.context.sentiment.lexicon import WordListLike, build_lexicon
from ctm_plugin.data import Bins, DocumentsLike, PairsLike, as_corpus, make_grouping
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import pad_array
from ctm_plugin.parallel import ClientLike
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import TopicSelection
from ctm_plugin.training import (
    Axis,
    Fitted,
    build_trace_table,
    declare_array,
    declare_json,
    run_fit,
    start_fit,
    use_snapshot,
)
from ctm_plugin.utils import SparseMatrix, ThreadPool, sum_columns


class TopicSentiment(PLSA):
    """The topic-sentiment mixture (Mei et al., 2007).

    A sentence's tokens come from the topics, or from a positive and a negative word distribution
    whose prior is a lexicon. An opinion word up to three tokens after a negation, in the same
    clause, has the opposite polarity. English, German, Spanish and French negations are known.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default 20, or fewer for a small corpus.
    background : float, default=0.3
        The fraction of tokens that come from the corpus's word frequencies, and from no topic.
    seed_words : dict of str to list of str, or list of lists of str, optional
        Words that guide the first topics, one list per topic. A dict's keys name those topics.
    seed_weight : float, default=0.1
        The pseudo-counts of a topic's seed words, as a fraction of an average topic's tokens.
    smoothing : float, default=0.01
        The pseudo-count of each word in each topic. That of each topic in each document is ten
        times as large. 0 gives the maximum likelihood estimate.
    iterations : int, optional
        The number of EM iterations. By default, the fit stops when its objective converges.
    random_state : int, default=0
        The seed. The same seed and input give the same model.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Attributes
    ----------
    topics : Topics
        The topics, with their words and labels.
    corpus : Corpus
        The training documents.
    doc_topics : ndarray of shape (document_count, num_topics)
        Each training document's topic proportions.
    trace : DataFrame
        The log likelihood plus the log priors during the fit. Columns: iteration, objective.

    References
    ----------
    Mei, Ling, Wondra, Su and Zhai (2007). Topic sentiment mixture: modeling facets and opinions
    in weblogs. WWW.

    Examples
    --------
    >>> words = documents.subject.map({"music": "superb", "cooking": "awful"}).fillna("some")
    >>> texts = [text.replace("some", word) for text, word in zip(documents.text, words)]
    >>> model = ctm.TopicSentiment(4).fit(texts, ["superb"], ["awful"])
    >>> model.sentences(["The piano is superb. The singer is not superb."]).sentiment.tolist()
    ['positive', 'negative']
    """

    kind = "sentiment"

    # The vocabulary, the opinion words, and the negated opinion words.
    _COUNT_COLUMNS = Axis(lambda model: len(model.topics.words) + 2 * len(model._opinion_words))

    _opinion_words: Fitted[list[str]] = declare_json("opinion_words")
    _word_sentiments = declare_array("opinions", np.float32, _COUNT_COLUMNS, POLARITY_COUNT)

    @start_fit
    def fit(
        self,
        corpus: DocumentsLike,
        positive: WordListLike | None = None,
        negative: WordListLike | None = None,
        *,
        examples: PairsLike | None = None,
        nlp: Pipeline | None = None,
        client: ClientLike | None = None,
    ) -> Self:
        """Fit the topics and sentiments, given word lists, rated examples or both.

        Parameters
        ----------
        corpus : Corpus or list of str
            The training documents. Word counts are rejected, because they have no sentences.
        positive, negative : list of str, path or DataFrame, optional
            Opinion words: a list, a text file with one per line, or a table with the column word.
            A word of both polarities is ignored.
        examples : path or DataFrame, optional
            A table with the columns text and rating. Words that are associated with high or low
            ratings are added to `positive` and `negative`.
        nlp : spacy.Language, optional
            The pipeline that made `corpus`, if `examples` needs it for lemmas or custom tokens.
        client : distributed.Client, Cluster or str, optional
            A Dask cluster, or its scheduler's address. By default, the fit runs in this process.

        Returns
        -------
        self

        Examples
        --------
        >>> words = documents.subject.map({"music": "superb", "cooking": "awful"}).fillna("some")
        >>> texts = [text.replace("some", word) for text, word in zip(documents.text, words)]
        >>> examples = pd.DataFrame({"text": ["superb", "awful"] * 9, "rating": [5, 1] * 9})
        >>> model = ctm.TopicSentiment(4).fit(texts, examples=examples)
        >>> model.sentences(["An awful recipe."]).sentiment.item()
        'negative'
        """
        corpus = as_corpus(corpus)
        sentences, document_rows = split_sentences(corpus)
        lexicon = build_lexicon(positive, negative, examples, corpus, nlp)
        counts = count_sentence_words(sentences, corpus.words, lexicon.words, corpus.rule.lang)
        polarities = lexicon.build_polarity_matrix(len(corpus.words))
        polarity_counts = sum_columns(counts) @ polarities
        if len(set(lexicon.is_positive)) < POLARITY_COUNT or not polarity_counts.all():
            raise InputError(
                "The lexicon needs positive and negative words that occur in corpus. Pass positive "
                "and negative (--positive, --negative), or more rated examples (--examples)."
            )
        job = partial(
            estimate_topic_sentiment, corpus, counts, document_rows, polarities, self._plsa_settings
        )
        estimate = run_fit(job, self.workers, client)
        self.topics = estimate.topics
        self.corpus = corpus
        self.doc_topics = estimate.doc_topics
        self.trace = build_trace_table(estimate.trace)
        self._opinion_words = lexicon.words
        self._word_sentiments = estimate.word_sentiments
        return self

    def _fold_in(self, counts: SparseMatrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the sentences' padded proportions and expected counts, by component."""
        padding = (0, 2 * len(self._opinion_words))
        word_topics = np.pad(self.topics.word_topics, (padding, (0, 0)))
        components = pad_array(np.hstack([word_topics, self._word_sentiments]))
        uniform = make_uniform_proportions(counts.shape[0], self.topics.num_topics + POLARITY_COUNT)
        proportions = ProportionBlock(uniform, self._plsa_settings.alpha)
        with ThreadPool(self.workers) as threads:
            mixture = Mixture(counts, np.pad(self._background_mass, padding), None, threads)
            gradients = fold_in_documents(mixture, components, proportions)
        return proportions.values, gradients * proportions.values

    def _classify_sentences(
        self, documents: DocumentsLike | None, nlp: Pipeline | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the table of `sentences`, and the metadata of each row's document."""
        if documents is None:
            corpus = self.corpus
        else:
            corpus = self.topics.vectorizer.build_corpus(documents, nlp=nlp)
        sentences, document_rows = split_sentences(corpus)
        counts = count_sentence_words(
            sentences, corpus.words, self._opinion_words, corpus.rule.lang
        )
        proportions, expected_counts = self._fold_in(counts)
        ids = corpus.index.get_ids(document_rows)
        texts = [text.strip() for text in sentences.iter_texts()]
        table = tables.build_sentence_table(self.topics, ids, texts, proportions, expected_counts)
        return table, corpus.metadata.iloc[document_rows].reset_index(drop=True)

    @use_snapshot
    def sentences(
        self, documents: DocumentsLike | None = None, *, nlp: Pipeline | None = None
    ) -> pd.DataFrame:
        """Classify every sentence by topic and sentiment.

        Parameters
        ----------
        documents : list of str or Corpus, optional
            By default, the training documents.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            Columns: id (of the document), topic, label, weight (the topic's expected tokens),
            sentiment ("positive", "negative" or "neutral"), score (expected positive tokens minus
            expected negative tokens), text.

        Examples
        --------
        >>> words = documents.subject.map({"music": "superb", "cooking": "awful"}).fillna("some")
        >>> texts = [text.replace("some", word) for text, word in zip(documents.text, words)]
        >>> model = ctm.TopicSentiment(4).fit(texts, ["superb"], ["awful"])
        >>> model.sentences(["The jury is awful. The comet has an orbit."]).sentiment.tolist()
        ['negative', 'neutral']
        """
        table, _ = self._classify_sentences(documents, nlp)
        return table

    @use_snapshot
    def opinions(
        self,
        topic: TopicSelection = None,
        n: int = 3,
        documents: DocumentsLike | None = None,
        *,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """List each topic's most representative positive, neutral and negative sentences.

        Parameters
        ----------
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=3
            The most sentences per topic and sentiment.
        documents : list of str or Corpus, optional
            By default, the training documents.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            The columns of `sentences`.

        Examples
        --------
        >>> words = documents.subject.map({"music": "superb", "cooking": "awful"}).fillna("some")
        >>> texts = [text.replace("some", word) for text, word in zip(documents.text, words)]
        >>> model = ctm.TopicSentiment(4).fit(texts, ["superb"], ["awful"])
        >>> model.opinions(model.transform(["piano"]).argmax()).sentiment.tolist()
        ['positive', 'positive', 'positive']
        """
        topic_indices = self.topics.check_indices(topic)
        return tables.build_opinion_table(self.sentences(documents, nlp=nlp), topic_indices, n)

    @use_snapshot
    def sentiment(
        self,
        by: str | None = None,
        documents: DocumentsLike | None = None,
        *,
        bins: Bins | Mapping[str, Bins] | None = None,
        day_first: bool | None = None,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """Count each topic's sentences by sentiment. A sentence with no topical word is skipped.

        Parameters
        ----------
        by : str, optional
            A metadata column, whose values are counted separately. "party+year" crosses two.
        documents : list of str or Corpus, optional
            By default, the training documents.
        bins : str, float, list or dict, optional
            For the first column of `by`: "year", "decade", "month", "day", a width, or a list of
            cut points. A dict gives these by column.
        day_first : bool, optional
            Whether the day precedes the month in ambiguous dates such as 01/02/2003.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            Columns: those of `by`, topic, label, positive, negative, neutral, and score, the
            positive fraction minus the negative fraction.

        Examples
        --------
        >>> words = documents.subject.map({"music": "superb", "cooking": "awful"}).fillna("some")
        >>> texts = [text.replace("some", word) for text, word in zip(documents.text, words)]
        >>> model = ctm.TopicSentiment(4).fit(texts, ["superb"], ["awful"])
        >>> sorted(model.sentiment().score.round().astype(int))
        [-1, 0, 0, 1]
        """
        table, metadata = self._classify_sentences(documents, nlp)
        contexts = (
            None
            if by is None
            else make_grouping(by, bins, None, day_first).build_contexts(metadata, by)
        )
        return tables.build_sentiment_table(self.topics, table, contexts)
