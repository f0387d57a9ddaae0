"""`LinkModel`, the base class of the link predictors."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from ctm_plugin.data import DocumentsLike
from ctm_plugin.numerics import LANES, find_leading_columns, find_top_indices
from ctm_plugin.text import Pipeline
from ctm_plugin.topics import (
    DOCUMENTS,
    TOPICS,
    TopicModel,
    build_document_ranking,
    build_ranking_table,
    count_known_words,
    get_query_counts,
    infer_proportions,
)
from ctm_plugin.training import declare_array, declare_matrix, use_snapshot
from ctm_plugin.utils import Id, IdSelection, SparseMatrix, open_blas_pool, split_evenly

_SCORES_PER_BATCH = 500_000
_TOPICS_PER_SUGGESTION = 3


class LinkModel(TopicModel):
    """The methods and fitted attributes that every link predictor has.

    Attributes
    ----------
    links : sparse array of shape (document_count, document_count)
        The training links, with a row per source and a column per target.
    target_vectors : ndarray of shape (document_count, num_topics)
        Each document as a link target, to be multiplied by a source's topic proportions.
    """

    links = declare_matrix("links", np.float32, DOCUMENTS, DOCUMENTS)
    target_vectors = declare_array("target_vectors", np.float32, DOCUMENTS, TOPICS)

    @abstractmethod
    def _compute_scores(self, counts: SparseMatrix, proportions: np.ndarray) -> np.ndarray:
        """Return the (sources, training documents) link scores, given the sources' rows."""

    @abstractmethod
    def _compute_topic_log_weights(self, target_rows: np.ndarray) -> np.ndarray:
        """Return each topic's log weight in a source that links to `target_rows`."""

    @use_snapshot
    def link_scores(self, documents: DocumentsLike, *, nlp: Pipeline | None = None) -> np.ndarray:
        """Score the links from new documents to every training document, from their words alone.

        Parameters
        ----------
        documents : list of str, Corpus or count matrix
            The sources of the links.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        ndarray of shape (source_count, document_count)
            A higher score means a more probable link.

        Examples
        --------
        >>> scores = ctm.RTM(4).fit(corpus, links).link_scores(["comet orbit", "judge jury"])
        >>> documents.subject[scores.argmax(axis=1)].tolist()
        ['space', 'law']
        """
        counts = count_known_words(self.topics, documents, nlp)
        proportions = infer_proportions(self.topics, counts, self.workers)
        scores = np.empty((len(proportions), len(self.corpus)), np.float32)

        def score_batch(start: int, stop: int) -> None:
            scores[start:stop] = self._compute_scores(counts[start:stop], proportions[start:stop])

        batch_size = LANES * (_SCORES_PER_BATCH // LANES // len(self.corpus) + 1)
        with open_blas_pool(self.workers) as threads:
            threads.map_ranges(score_batch, split_evenly(len(scores), batch_size))
        return scores

    @use_snapshot
    def suggest_links(
        self,
        id: Id | None = None,
        n: int = 10,
        *,
        text: str | None = None,
        nlp: Pipeline | None = None,
    ) -> pd.DataFrame:
        """Suggest link targets for a training document or for a text.

        Parameters
        ----------
        id : id, optional
            A training document. It and its existing targets are excluded. Pass this or `text`.
        n : int, default=10
            The number of targets.
        text : str, optional
            Any text.
        nlp : spacy.Language, optional
            The training pipeline, which a model of lemmas or of custom tokens needs.

        Returns
        -------
        DataFrame
            Columns: source, rank, target, score, topics (the labels of those that contribute most
            to the score), title.

        Examples
        --------
        >>> table = ctm.LinkOffsets(topics=lda).fit(corpus, links).suggest_links("d0", n=2)
        >>> documents.set_index("id").subject[table.target].tolist()
        ['space', 'space']
        """
        rows, counts = get_query_counts(self.topics, self.corpus, id, text, nlp)
        if len(rows):
            source = self.corpus.ids[rows[0]]
            proportions = self.doc_topics[rows]
        else:
            source = None
            proportions = infer_proportions(self.topics, counts)
        scores = self._compute_scores(counts, proportions)[0]
        scores[np.append(self.links[rows].indices, rows)] = -np.inf
        table = build_document_ranking(self.corpus, scores, n, "target")
        topic_scores = proportions * self.target_vectors[find_top_indices(scores, n)]
        topic_lists = find_leading_columns(topic_scores, _TOPICS_PER_SUGGESTION)
        labels = self.topics.labels
        table.insert(0, "source", source)
        table.insert(4, "topics", [[labels[topic] for topic in topics] for topics in topic_lists])
        return table

    @use_snapshot
    def suggest_words(self, targets: IdSelection, n: int = 10) -> pd.DataFrame:
        """List the most probable words of a document, given only its links.

        Parameters
        ----------
        targets : id or list of ids
            The training documents that it links to.
        n : int, default=10
            The number of words.

        Returns
        -------
        DataFrame
            Columns: rank, word, and score, the word's probability.

        Examples
        --------
        >>> table = ctm.LinkOffsets(topics=lda).fit(corpus, links).suggest_words(["d1", "d5"], n=8)
        >>> sorted(table.word)
        ['butter', 'dough', 'flour', 'garlic', 'onion', 'oven', 'pepper', 'recipe']
        """
        target_rows = self.corpus.index.get_rows(targets)
        log_weights = self._compute_topic_log_weights(target_rows) + np.log(self.topics.alpha)
        weights = np.exp(log_weights - log_weights.max())
        probabilities = self.topics.word_topics @ (weights / weights.sum())
        return build_ranking_table(
            probabilities,
            n,
            lambda indices: {
                "word": [self.topics.words[index] for index in indices],
                "score": probabilities[indices],
            },
        )
