"""The comparison of link predictors on held-out documents."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus, DocumentsLike, PairsLike, as_corpus, as_internal_links
from ctm_plugin.exceptions import InputError
from ctm_plugin.network.link_model import LinkModel
from ctm_plugin.network.link_offsets.model import LinkOffsets
from ctm_plugin.network.rtm.model import RTM
from ctm_plugin.network.rtm.sampler import NON_EDGE_METHODS
from ctm_plugin.numerics import compute_idf, compute_tfidf
from ctm_plugin.utils import SparseMatrix, check_integer, count_row_nonzeros

_MAX_TEST_DOCUMENTS = 500


def evaluate_links(
    corpus: DocumentsLike,
    links: PairsLike,
    *,
    n: int = 20,
    num_topics: int | None = None,
    random_state: int = 0,
    workers: int | None = None,
) -> pd.DataFrame:
    """Compare link predictors on the outgoing links of held-out documents.

    A fifth of the documents are held out, with all their links. For up to 500 of them, each
    predictor ranks all training documents from the words alone.

    Parameters
    ----------
    corpus : Corpus, list of str or count matrix
        The documents. The ids of texts and of a matrix are their row numbers.
    links : path, DataFrame, list of (source, target) or sparse matrix
        Directed links between the documents.
    n : int, default=20
        The cutoff of the recall.
    num_topics : int, optional
        The number of topics. By default, each model's own default.
    random_state : int, default=0
        The seed of the split and of the models.
    workers : int, optional
        Threads, which never affect a result. By default, one per core.

    Returns
    -------
    DataFrame
        One row for `RTM` with each value of `non_edges`, `LinkOffsets`, tf-idf similarity, and a
        random ranking ("chance"). Columns: model, rank (the mean rank of the true targets, where 1
        is best and ties share their mean), and recall@n, the fraction of them in the top `n`.

    Examples
    --------
    >>> results = ctm.evaluate_links(corpus, links, num_topics=4).set_index("model")
    >>> results.loc[["LinkOffsets", "chance"], "recall@20"].round(2).tolist()
    [1.0, 0.31]
    """
    check_integer("n", n)
    corpus = as_corpus(corpus)
    graph = as_internal_links(links, corpus.index)
    train_rows, test_rows = _split_documents(graph, random_state)
    train_links = graph[train_rows][:, train_rows]
    test_links = graph[test_rows][:, train_rows]
    if not (train_links.nnz and test_links.nnz):
        raise InputError(
            f"There are too few links to evaluate: the split has {train_links.nnz:,} for training "
            f"and {test_links.nnz:,} for testing. Pass more links."
        )
    train = Corpus.from_counts(corpus.counts[train_rows], corpus.words)
    test = Corpus.from_counts(corpus.counts[test_rows], corpus.words)

    rows = []
    for name, model in _iter_models(num_topics, random_state, workers):
        scores = model.fit(train, train_links).link_scores(test)
        rows.append((name, *_compute_metrics(scores, test_links, n)))
    idf = compute_idf(train.counts)
    similarities = compute_tfidf(test.counts, idf) @ compute_tfidf(train.counts, idf).T
    rows.append(("tf-idf", *_compute_metrics(similarities.toarray(), test_links, n)))
    rows.append(("chance", (len(train) + 1) / 2, min(n / len(train), 1)))
    return pd.DataFrame(rows, columns=["model", "rank", f"recall@{n}"])


def _split_documents(graph: SparseMatrix, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training rows, and the held-out rows that link to a training row."""
    rows = np.random.default_rng(seed).permutation(graph.shape[0])
    test_rows, train_rows = np.split(rows, [len(rows) // 5])
    has_links = count_row_nonzeros(graph[test_rows][:, train_rows]) > 0
    return train_rows, test_rows[has_links][:_MAX_TEST_DOCUMENTS]


def _iter_models(
    num_topics: int | None, seed: int, workers: int | None
) -> Iterator[tuple[str, LinkModel]]:
    for non_edges in NON_EDGE_METHODS:
        model = RTM(num_topics, non_edges=non_edges, random_state=seed, workers=workers)
        yield f"RTM, {non_edges}", model
    yield "LinkOffsets", LinkOffsets(num_topics, random_state=seed, workers=workers)


def _compute_metrics(scores: np.ndarray, links: SparseMatrix, n: int) -> tuple[float, float]:
    """Return the mean rank and the recall at `n` of `links`, which has the shape of `scores`."""
    ranks = pd.DataFrame(scores).rank(axis=1, ascending=False).to_numpy()[links.nonzero()]
    return ranks.mean(), (ranks <= n).mean()
