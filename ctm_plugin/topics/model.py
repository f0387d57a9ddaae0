"""`TopicModel`, the base class of every model with topics."""

import inspect
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, decode_corpus, encode_corpus, select_words
from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import Archive
from ctm_plugin.text import Pipeline, make_dictionary
from ctm_plugin.topics import tables
from ctm_plugin.topics.labels.labeling import label_topics
from ctm_plugin.topics.parameters import TopicSelection
from ctm_plugin.topics.pyldavis import prepare_pyldavis
from ctm_plugin.topics.queries import get_distinct_rows, get_result_rows
from ctm_plugin.topics.topics import Topics, write_labels
from ctm_plugin.training import (
    Axis,
    Fitted,
    declare_array,
    estimator,
    publish_update,
    select_along,
    use_snapshot,
)
from ctm_plugin.utils import (
    Id,
    IdSelection,
    PathLike,
    check_integer,
    count_row_nonzeros,
    format_value,
)

if TYPE_CHECKING:
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel
    from pyLDAvis import PreparedData
    from sklearn.utils import Tags

MAX_TOPICS = 10_000

TOPICS = Axis(lambda model: model.topics.num_topics)
WORDS = Axis(lambda model: len(model.topics.words))
DOCUMENTS = Axis(lambda model: len(model.corpus))


def _decode_corpus(archive: Archive, model: "TopicModel") -> Corpus:
    corpus = decode_corpus(archive)
    archive.check_integrity(corpus.words == model.topics.words, "its two vocabularies differ")
    return corpus


class TopicModel:
    """The methods and fitted attributes that every model with topics has.

    Parameters
    ----------
    num_topics : int, optional
        The number of topics. By default, one that suits the model and the corpus.
    iterations : int, optional
        The number of iterations. By default, the fit stops when its objective converges.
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
        The objective during the fit. Columns: iteration, objective.

    Examples
    --------
    >>> lda.doc_topics.shape
    (80, 4)
    """

    kind: ClassVar[str]
    format_version: ClassVar[int] = 1

    topics = Fitted[Topics](
        "topics",
        Topics.to_entries,
        lambda archive, _: Topics.from_archive(archive),
        {TOPICS: Topics.reorder_topics, WORDS: Topics.select_words},
    )
    corpus = Fitted[Corpus](
        "documents",
        encode_corpus,
        _decode_corpus,
        {DOCUMENTS: Corpus.subset, WORDS: select_words},
    )
    doc_topics = declare_array("doc_topics", np.float32, DOCUMENTS, TOPICS, lazy=True)
    trace = estimator.declare_trace()

    get_params = estimator.get_params
    set_params = estimator.set_params
    save = estimator.save
    settings = property(estimator.get_settings)
    __repr__ = estimator.format_estimator
    __getstate__ = estimator.get_estimator_state
    __sklearn_clone__ = estimator.clone_estimator
    __sklearn_is_fitted__ = estimator.is_fitted

    def __init__(
        self,
        num_topics: int | None = None,
        *,
        iterations: int | None = None,
        random_state: int = 0,
        workers: int | None = None,
    ) -> None:
        self._requested_num_topics = num_topics
        self.iterations = iterations
        self.random_state = random_state
        self.workers = workers

    def _check_parameters(self) -> dict[str, Any]:
        num_topics = self._requested_num_topics
        if num_topics is not None:
            num_topics = check_integer("num_topics", num_topics, 1, MAX_TOPICS)
        return estimator.check_common_parameters(self) | {"num_topics": num_topics}

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float32"]),
            input_tags=InputTags(sparse=True, string=True, positive_only=True),
        )

    @property
    def num_topics(self) -> int | None:
        """The fitted number of topics; before a fit, the requested number."""
        topics: Topics | None = getattr(self, "topics", None)
        return self._requested_num_topics if topics is None else topics.num_topics

    @property
    def n_features_in_(self) -> int:
        """The size of the vocabulary, which is the number of columns of a count matrix."""
        return len(self.topics.words)

    @cached_property
    def id2word(self) -> "Dictionary":
        """The vocabulary as a gensim Dictionary, independent of the corpus's own."""
        corpus = self.corpus
        return make_dictionary(corpus.words, corpus.counts)

    if TYPE_CHECKING:  # Each subclass has its own arguments.

        def fit(self, *args: Any, **kwargs: Any) -> Self: ...

    @publish_update
    def fit_transform(
        self, corpus: DocumentsLike, y: object = None, **fit_arguments: object
    ) -> np.ndarray:
        """Fit the model, and return `transform` of the same documents.

        Parameters
        ----------
        corpus : Corpus, list of str or count matrix
            The training documents.
        y : object, optional
            The second argument of `fit`, such as reads or links. It is ignored if `fit` has none,
            or if that argument is passed by name, as a `Pipeline` with its own targets does.
        **fit_arguments
            Further arguments of `fit`.

        Returns
        -------
        ndarray of shape (document_count, num_topics)

        Examples
        --------
        >>> ctm.LDA(4).fit_transform(documents.text).shape
        (80, 4)
        """
        if iter(corpus) is corpus:  # An iterator can be read only once.
            corpus = list(corpus)
        parameter_names = list(inspect.signature(self.fit).parameters)
        if y is not None and len(parameter_names) > 1:
            fit_arguments.setdefault(parameter_names[1], y)
        self.fit(corpus, **fit_arguments)
        return self.transform(self.corpus if isinstance(corpus, pd.DataFrame) else corpus)

    @use_snapshot
    def transform(self, documents: DocumentsLike, *, nlp: Pipeline | None = None) -> np.ndarray:
        """Infer the topic proportions of documents. Each row depends only on its own document.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            A matrix has one column for each of `topics.words`.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        ndarray of shape (document_count, num_topics)
            Rows sum to 1. A document with no known word gets the prior.

        Examples
        --------
        >>> float(lda.transform(["The judge instructed the jury."]).max().round(1))
        1.0
        """
        return self.topics.transform(documents, nlp=nlp, workers=self.workers)

    @use_snapshot
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """Return the names of the columns of `transform`.

        Parameters
        ----------
        input_features : list of str, optional
            The names of a count matrix's columns. Only their number is checked.

        Returns
        -------
        ndarray of shape (num_topics,)

        Examples
        --------
        >>> lda.get_feature_names_out().tolist()
        ['topic_0', 'topic_1', 'topic_2', 'topic_3']
        """
        if input_features is not None and len(list(input_features)) != self.n_features_in_:
            raise InputError(
                f"input_features should have length equal to the {self.n_features_in_} words."
            )
        return np.array(tables.get_topic_column_names(self.topics.num_topics), object)

    @use_snapshot
    def perplexity(self, documents: DocumentsLike, *, nlp: Pipeline | None = None) -> float:
        """Compute perplexity by document completion: of half the tokens, given the other half.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            Held-out documents. Their words outside the vocabulary are not scored.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        float
            Lower is better.

        Examples
        --------
        >>> round(lda.perplexity(corpus))
        8
        """
        return self.topics.perplexity(documents, nlp=nlp, workers=self.workers)

    @use_snapshot
    def score(self, documents: DocumentsLike, y: object = None) -> float:
        """Return the held-out log likelihood per token, which `GridSearchCV` maximizes.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            Held-out documents.
        y : object, optional
            Part of scikit-learn's protocol. It has no effect.

        Returns
        -------
        float
            The negative logarithm of `perplexity`.

        Examples
        --------
        >>> lda.score(corpus) > ctm.LDA(1).fit(corpus).score(corpus)
        True
        """
        return float(-np.log(self.perplexity(documents)))

    @use_snapshot
    def get_topics(self) -> np.ndarray:
        """Return each topic's word probabilities, as gensim does.

        Returns
        -------
        ndarray of shape (num_topics, word_count)

        Examples
        --------
        >>> lda.get_topics().shape
        (4, 32)
        """
        return self.topics.get_topics()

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
        >>> lda.top_words(n=3).shape
        (12, 5)
        """
        return self.topics.top_words(topic, n)

    @use_snapshot
    def top_documents(self, topic: TopicSelection = None, n: int = 10) -> pd.DataFrame:
        """List the most typical documents of topics.

        Parameters
        ----------
        topic : int or list of int, optional
            The topics to list. By default, all.
        n : int, default=10
            Documents per topic.

        Returns
        -------
        DataFrame
            Columns: topic, label, rank, id, weight (the topic's share of the document), title.

        Examples
        --------
        >>> lda.top_documents(topic=0, n=3)["rank"].tolist()
        [1, 2, 3]
        """
        topic_indices = self.topics.check_indices(topic)
        proportions = self.doc_topics.T[topic_indices]
        proportions[:, count_row_nonzeros(self.corpus.counts) == 0] = -np.inf
        return tables.build_topic_ranking_table(
            self.topics,
            topic_indices,
            proportions,
            n,
            lambda _, rows, weights: {
                "id": self.corpus.index.get_ids(rows),
                "weight": weights,
                **tables.get_title_column(self.corpus, rows),
            },
        )

    @use_snapshot
    def similar(
        self,
        id: IdSelection | None = None,
        n: int = 10,
        *,
        text: str | None = None,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """List the documents most similar to known ones, to a text, or to both.

        Similarity is the Bhattacharyya coefficient of topic proportions. A recommender averages
        that with the cosine of item vectors.

        Parameters
        ----------
        id : id or list of ids, optional
            Known documents, which are left out of the result.
        n : int, default=10
            The number of documents.
        text : str, optional
            Any text.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs for `text`.

        Returns
        -------
        DataFrame
            Columns: rank, id, score (the mean similarity, at most 1), title.

        Examples
        --------
        >>> documents.set_index("id").subject[lda.similar(text="comet", n=2).id].tolist()
        ['space', 'space']
        """
        rows = get_distinct_rows(self.corpus, id)
        if not len(rows) and text is None:
            raise InputError("Pass id, text or both.")
        scores = self._sum_similarities(rows)
        if text is not None:
            scores += self._root_proportions @ np.sqrt(self.transform([text], nlp=nlp)[0])
        scores[rows] = -np.inf
        query_count = len(rows) + (text is not None)
        return tables.build_document_ranking(self.corpus, scores / query_count, n, "id")

    def _sum_similarities(self, rows: np.ndarray) -> np.ndarray:
        """Return every document's similarity to the documents at `rows`, summed."""
        return self._root_proportions @ self._root_proportions[rows].sum(axis=0)

    @cached_property
    def _root_proportions(self) -> np.ndarray:
        return np.sqrt(self.doc_topics)

    @use_snapshot
    def reasons(
        self,
        suggested: IdSelection | pd.DataFrame,
        *,
        items: IdSelection | None = None,
        text: str | None = None,
        n: int = 2,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """Explain in brief why documents are `similar` to some items and a text.

        Parameters
        ----------
        suggested : list of ids or DataFrame
            The documents to explain, or the table that listed them.
        items : id or list of ids, optional
            The known documents of the query.
        text : str, optional
            The text of the query.
        n : int, default=2
            The most topics and items to name for each document.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs for `text`.

        Returns
        -------
        DataFrame
            Columns: item; topics and labels, the topics that contribute most; reads and titles,
            the `items` that contribute most.

        Examples
        --------
        >>> lda.reasons(["d4"], items=["d0", "d1"]).reads.tolist()
        [['d0']]
        """
        if items is None and not text:
            raise InputError("Pass items, text or both.")
        rows = get_result_rows(self.corpus, suggested)
        query_rows = get_distinct_rows(self.corpus, items)
        query_proportions = [self.doc_topics[query_rows]]
        if text:
            query_proportions.append(self.transform([text], nlp=nlp))
        roots = np.sqrt(self.doc_topics[rows])
        query_roots = np.sqrt(np.vstack(query_proportions))
        topic_scores = roots * query_roots.sum(axis=0)
        return tables.build_reasons_table(
            self.topics, self.corpus, rows, topic_scores, query_rows, roots @ query_roots.T, n
        )

    @use_snapshot
    def search(self, query: str = "", n: int = 10, *, skip: int = 0) -> pd.DataFrame:
        """Find documents whose title or id contains every word of a query.

        Parameters
        ----------
        query : str, default=""
            Words to match, whatever their case and accents. An empty query matches all.
        n : int, default=10
            The most documents to return.
        skip : int, default=0
            The number of matches to skip, for paging.

        Returns
        -------
        DataFrame
            Columns: id, title, and the topic and label of the main topic.

        Examples
        --------
        >>> lda.search("d17").id.tolist()
        ['d17']
        """
        matches = self.corpus.titles.find_matches(query)
        rows = matches[check_integer("skip", skip, 0) :][: check_integer("n", n)]
        titles = tables.get_title_column(self.corpus, rows)
        main_topics = tables.build_topic_table(self.topics, self.doc_topics[rows].argmax(axis=1))
        return pd.DataFrame({"id": self.corpus.index.get_ids(rows), **titles}).join(main_topics)

    @use_snapshot
    def proportions(self, id: Id, n: int = 10) -> pd.DataFrame:
        """List a training document's main topics.

        Parameters
        ----------
        id : id
            The document.
        n : int, default=10
            The number of topics.

        Returns
        -------
        DataFrame
            Columns: topic, label, share.

        Examples
        --------
        >>> lda.proportions("d0", n=1).share.round(1).tolist()
        [1.0]
        """
        return tables.build_share_table(
            self.topics, self.doc_topics[self.corpus.index.get_row(id)], n
        )

    @use_snapshot
    def tag(self, id: Id) -> pd.DataFrame:
        """List a training document's tokens, each with its most probable topic in that document.

        Parameters
        ----------
        id : id
            The document.

        Returns
        -------
        DataFrame
            Columns: text (with any space after it), topic and probability. The last two are
            missing for a token outside the vocabulary.

        Examples
        --------
        >>> "".join(lda.tag("d0").text) == documents.text[0]
        True
        """
        row = self.corpus.index.get_row(id)
        if self.corpus.tokens is None:
            raise InputError("tag needs text, but the model was fitted to counts.")
        tokens = self.corpus.tokens.select_documents(np.array([row]))
        return tables.build_token_table(self.topics, tokens, self.doc_topics[row])

    @publish_update
    def rename(self, topic: int, name: str) -> None:
        """Give a topic your own name, which is saved with the model and outlasts `relabel`.

        Parameters
        ----------
        topic : int
            The topic's number.
        name : str
            The new name. An empty string restores the automatic label.

        Examples
        --------
        >>> lda.rename(0, "Astronomy")
        >>> lda.top_words(topic=0, n=1).label.item()
        'Astronomy'
        """
        self.topics.rename(topic, name)

    @publish_update
    def relabel(self, corpus: Corpus | None = None, **settings: Any) -> pd.DataFrame:
        """Run `label_topics` and adopt its labels. Names given by `rename` stay.

        Parameters
        ----------
        corpus : Corpus, optional
            The source of the phrases. By default, the training corpus.
        **settings
            Further arguments of `label_topics`.

        Returns
        -------
        DataFrame
            Columns: topic, rank, label, score.

        Examples
        --------
        >>> lda.relabel(order=0, n=1).topic.tolist()
        [0, 1, 2, 3]
        """
        table = label_topics(self, corpus, **settings)
        if (self.corpus if corpus is None else corpus).tokens is not None:
            labels = table[table.score.notna()].groupby("topic").label.agg(list)
            phrases = [labels.get(topic, []) for topic in self.topics.check_indices()]
            self.topics = self.topics.with_changes(phrases=phrases)
        return table

    @publish_update
    def renumber(self, order: Iterable[int]) -> None:
        """Reorder the topics everywhere in the model.

        Parameters
        ----------
        order : list of int
            Every topic's number once. Topic `order[k]` becomes topic k.

        Examples
        --------
        >>> labels = lda.topics.labels
        >>> lda.renumber([3, 2, 1, 0])
        >>> lda.topics.labels == labels[::-1]
        True
        """
        indices = self.topics.check_indices(order)
        if sorted(indices) != list(self.topics.check_indices()):
            raise InputError(
                f"order must list every topic once; got {format_value(indices.tolist())}."
            )
        select_along(self, TOPICS, indices)

    @publish_update
    def save_labels(self, path: PathLike) -> None:
        """Write only the names and labels, which is faster than `save`.

        Parameters
        ----------
        path : str or path
            The directory that the model was loaded from, or saved to.

        Examples
        --------
        >>> lda.save("saved")
        >>> lda.rename(0, "Astronomy")
        >>> lda.save_labels("saved")
        >>> ctm.load("saved").topics.labels[0]
        'Astronomy'
        """
        write_labels(self.topics, path, estimator.get_known_manifests(self))

    @use_snapshot
    def to_gensim(self) -> "LdaModel":
        """Convert the topics to a gensim model that can infer, update and save.

        Returns
        -------
        gensim.models.LdaModel

        Examples
        --------
        >>> lda.to_gensim().num_topics
        4
        """
        model = self.topics.to_gensim()
        model.id2word = make_dictionary(self.corpus.words, self.corpus.counts)
        return model

    @use_snapshot
    def to_pyldavis(self) -> "PreparedData":
        """Prepare the model for `pyLDAvis.display` or `pyLDAvis.save_html`.

        Returns
        -------
        pyLDAvis.PreparedData
            pyLDAvis counts from 1, so it shows topic k as k + 1.

        Examples
        --------
        >>> lda.to_pyldavis().topic_order
        [1, 2, 3, 4]
        """
        return prepare_pyldavis(self.topics, self.doc_topics, self.corpus.counts)
