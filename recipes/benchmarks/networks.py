"""Compare the models of links, authors and events with peers and baselines."""

from pathlib import Path

import numpy as np
import pandas as pd
import topica
import typer
from gensim.models import AuthorTopicModel
from harness import THREAD_COUNT, DataDirectory, measure_seconds, report_figures, report_speedup
from loaders import build_binary_matrix, load_corpus, load_links
from metrics import compute_mean_rank
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from splits import DOCUMENT_TEST_FRACTION, sample_test_mask, split_links

import ctm_plugin as ctm

LINK_TOPICS = 20
PEER_TIMED_SWEEPS = 5
TIMED_SWEEPS = 50
TEMPERED_TOKEN_COUNT = 12  # As in AuthorTopic, a document counts as at most this many tokens.
ENDPOINT_COLUMNS = ["source", "target"]

app = typer.Typer(help=__doc__, pretty_exceptions_enable=False)


def build_token_lists(corpus: ctm.Corpus) -> list[list[str]]:
    return [
        [corpus.words[word_index] for word_index, count in document for _ in range(count)]
        for document in corpus
    ]


def split_papers(data: Path) -> tuple[ctm.Corpus, ctm.Corpus]:
    """Return training and test corpora of the ACL abstracts that have authors and words."""
    corpus = load_corpus(data / "acl-abstracts")
    has_authors = corpus.metadata.authors.map(len).to_numpy() > 0
    has_words = corpus.counts.count_nonzero(axis=1) > 0
    corpus = corpus.subset(has_authors & has_words)
    is_test = sample_test_mask(len(corpus), DOCUMENT_TEST_FRACTION)
    return corpus.subset(~is_test), corpus.subset(is_test)


@app.command("speed")
def compare_speed(data: DataDirectory, author_num_topics: int = 100) -> None:
    """Time RTM and the author-topic model against topica's."""
    split = split_links(load_links(data / "cora"))
    corpus = load_corpus(data / "cora").subset(split.train_indices)
    sources, targets = sparse.triu(split.train).nonzero()
    pairs = list(zip(sources.tolist(), targets.tolist(), strict=True))
    peer = topica.RTM(LINK_TOPICS, link="exponential", alpha=0.25)
    peer_seconds = measure_seconds(peer.fit, build_token_lists(corpus), pairs, progress=False)
    model = ctm.RTM(LINK_TOPICS, workers=THREAD_COUNT)
    seconds = measure_seconds(model.fit, corpus, split.train, repeats=3)
    report_speedup("RTM fit", "topica", peer_seconds, seconds)

    train, _ = split_papers(data)
    peer_seconds = measure_seconds(
        topica.AuthorTopic(author_num_topics).fit,
        build_token_lists(train),
        list(train.metadata.authors),
        iters=PEER_TIMED_SWEEPS,
        progress=False,
    )
    model = ctm.AuthorTopic(author_num_topics, iterations=TIMED_SWEEPS)
    seconds = measure_seconds(model.fit, train, repeats=3)
    report_speedup(
        "author-topic sweep", "topica", peer_seconds / PEER_TIMED_SWEEPS, seconds / TIMED_SWEEPS
    )


def compute_link_ranks(
    corpus: ctm.Corpus, links: sparse.csr_array, seed: int, *, directed: bool
) -> dict[str, float]:
    """Return each predictor's mean rank of the test links of one split."""
    split = split_links(links, seed, directed=directed)
    train = corpus.subset(split.train_indices)
    test = corpus.subset(split.test_indices)
    tfidf = TfidfTransformer(sublinear_tf=True).fit(corpus.counts)
    cosines = (tfidf.transform(test.counts) @ tfidf.transform(train.counts).T).toarray()
    adjacency = split.train + sparse.eye_array(len(train))
    degree_scaling = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    normalized_adjacency = degree_scaling @ adjacency @ degree_scaling
    lda = ctm.LDA(LINK_TOPICS).fit(train)
    scores = {
        "tf-idf": cosines,
        "heuristic": cosines**2 @ normalized_adjacency @ normalized_adjacency,
        "LDA": lda.transform(test) @ lda.doc_topics.T,
    }
    models = {"LinkOffsets": ctm.LinkOffsets()}
    if not directed:
        models["regression"] = ctm.RTM(LINK_TOPICS, non_edges="regression")
        models["RTM"] = ctm.RTM(LINK_TOPICS)
    for name, model in models.items():
        scores[name] = model.fit(train, split.train).link_scores(test)
    return {name: compute_mean_rank(matrix, split.test) for name, matrix in scores.items()}


@app.command("links")
def compare_link_ranks(data: DataDirectory, seeds: int = 5) -> None:
    """Rank the links of test documents."""
    for name, directed in [("cora", False), ("wikispeedia", False), ("wikispeedia", True)]:
        corpus = load_corpus(data / name)
        # Without its tokens, a corpus is not labeled by every fit.
        corpus = ctm.Corpus.from_counts(corpus.counts, corpus.words)
        links = load_links(data / name)
        ranks = [
            compute_link_ranks(corpus, links, seed, directed=directed) for seed in range(seeds)
        ]
        title = f"{name}, directed" if directed else name
        report_figures(title, **pd.DataFrame(ranks).mean(skipna=False))


def build_authorship_matrix(model: ctm.AuthorTopic, corpus: ctm.Corpus) -> sparse.csr_array:
    """Return the binary (document_count, author_count) matrix of the authors that `model` has."""
    pairs = [
        (document_index, model.authors.get_row(name))
        for document_index, names in enumerate(corpus.metadata.authors)
        for name in names
        if name in model.authors
    ]
    return build_binary_matrix(*np.transpose(pairs), (len(corpus), len(model.authors)))


def compute_author_ranks(
    author_topics: np.ndarray, topic_words: np.ndarray, model: ctm.AuthorTopic, test: ctm.Corpus
) -> dict[str, float]:
    """Rank by the likelihood, as the paper does, and with our prior and tempering.

    model: supplies the order of the authors, and their document counts for the prior
    """
    log_likelihoods = np.array(
        [
            np.log(author_topics @ topic_words[:, row.indices] + 1e-12) @ row.data
            for row in test.counts
        ]
    )
    tempering = np.minimum(TEMPERED_TOKEN_COUNT / test.counts.sum(axis=1), 1)
    log_prior = np.log(model.bylines.count_nonzero(axis=0))
    log_posteriors = log_likelihoods * tempering[:, None] + log_prior
    authorship = build_authorship_matrix(model, test)
    return {
        "likelihood": compute_mean_rank(log_likelihoods, authorship),
        "with_prior": compute_mean_rank(log_posteriors, authorship),
    }


def fit_topica_authors(model: ctm.AuthorTopic, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return topica's author-topic and topic-word matrices for the data and axes of `model`."""
    train = model.corpus
    peer = topica.AuthorTopic(model.num_topics)
    peer.fit(build_token_lists(train), list(train.metadata.authors), iters=sweeps, progress=False)
    author_topics = pd.DataFrame(peer.author_topic, peer.authors)
    topic_words = pd.DataFrame(peer.topic_word, columns=peer.vocabulary)
    return (
        author_topics.reindex(model.authors.values, fill_value=1 / model.num_topics).to_numpy(),
        topic_words.reindex(columns=train.words, fill_value=0).to_numpy(),
    )


def fit_gensim_authors(model: ctm.AuthorTopic, passes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return gensim's author-topic and topic-word matrices for the data and axes of `model`."""
    names = model.authors.values
    author_documents = {
        name: row.indices.tolist() for name, row in zip(names, model.bylines.T.tocsr(), strict=True)
    }
    peer = AuthorTopicModel(
        list(model.corpus),
        model.num_topics,
        model.corpus.dictionary,
        author_documents,
        passes=passes,
        eval_every=None,
        random_state=0,
    )
    gamma = peer.state.gamma[[peer.author2id[name] for name in names]]
    return gamma / gamma.sum(axis=1, keepdims=True), peer.get_topics()


@app.command("authors")
def compare_author_ranks(
    data: DataDirectory, num_topics: int = 100, sweeps: int = 100, passes: int = 5
) -> None:
    """Rank the authors of test documents. --sweeps is for topica, and --passes for gensim."""
    train, test = split_papers(data)
    model = ctm.AuthorTopic(num_topics).fit(train)
    authorship = build_authorship_matrix(model, test)
    report_figures(
        "ctm.AuthorTopic",
        author_scores=compute_mean_rank(model.author_scores(test), authorship),
        **compute_author_ranks(model.author_topics, model.get_topics(), model, test),
    )
    topica_parameters = fit_topica_authors(model, sweeps)
    report_figures("topica", **compute_author_ranks(*topica_parameters, model, test))
    gensim_parameters = fit_gensim_authors(model, passes)
    report_figures("gensim", **compute_author_ranks(*gensim_parameters, model, test))


def compute_event_likelihoods(
    events: pd.DataFrame, train_count: int, seed: int
) -> dict[str, float]:
    """Return each model's mean log likelihood of the test events of one split."""
    train = events.sample(train_count, random_state=seed)
    actors = np.union1d(train.source, train.target)
    test = events.drop(train.index)
    test = test[test.source.isin(actors) & test.target.isin(actors)]
    likelihoods = {}
    for name, num_modes in [("ours", None), ("one_mode", 1)]:
        model = ctm.EventModes(num_modes).fit(train)
        likelihoods[name] = np.log(model.probabilities(test.source, test.target)).mean()
    test_pairs = pd.MultiIndex.from_frame(test[ENDPOINT_COLUMNS])
    pair_counts = train.value_counts(ENDPOINT_COLUMNS).reindex(test_pairs, fill_value=0)
    # Selecting the smoothing on the test events favors this baseline.
    likelihoods["pair_counts"] = max(
        np.log((pair_counts + smoothing) / (train_count + smoothing * len(actors) ** 2)).mean()
        for smoothing in np.geomspace(1e-3, 1, 30)
    )
    return likelihoods


@app.command("events")
def compare_event_likelihoods(data: DataDirectory, seeds: int = 5, train_count: int = 2000) -> None:
    """Predict test events from --train-count random ones."""
    events = pd.read_csv(data / "enron-events" / "events.csv.gz")
    events = events.drop_duplicates([*ENDPOINT_COLUMNS, "time"])
    results = [compute_event_likelihoods(events, train_count, seed) for seed in range(seeds)]
    report_figures("log likelihood per event", **pd.DataFrame(results).mean(skipna=False))


if __name__ == "__main__":
    app()
