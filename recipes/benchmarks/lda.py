"""Compare LDA's speed and quality with tomotopy and gensim, on 20newsgroups."""

from typing import Annotated

import gensim
import numpy as np
import typer
from harness import (
    THREAD_COUNT,
    DataDirectory,
    measure_call,
    measure_seconds,
    report_figures,
)
from loaders import load_corpus
from metrics import compute_npmi, compute_perplexity
from peers import fit_tomotopy
from splits import DocumentSplit, split_documents

import ctm_plugin as ctm

TOPIC_COUNTS = (20, 100, 500)


def evaluate_topics(topic_words: np.ndarray, split: DocumentSplit) -> dict[str, float]:
    return {
        "perplexity": compute_perplexity(topic_words, split),
        "npmi": compute_npmi(topic_words, split.train),
    }


def compare_with_tomotopy(split: DocumentSplit, num_topics: int) -> None:
    eta = 0.05 if num_topics < 500 else 0.02
    peer_seconds, peer_topics = fit_tomotopy(split.train, num_topics, eta)
    seconds, model = measure_call(ctm.LDA(num_topics, workers=THREAD_COUNT).fit, split.train)
    peer_quality = evaluate_topics(peer_topics, split)
    quality = evaluate_topics(model.get_topics(), split)
    report_figures(f"tomotopy, {num_topics} topics", seconds=peer_seconds, **peer_quality)
    report_figures(
        f"ctm.LDA, {num_topics} topics", seconds=seconds, **quality, speedup=peer_seconds / seconds
    )


def compare_with_gensim(split: DocumentSplit, num_topics: int) -> None:
    corpus = split.train
    # The posts are sorted by newsgroup, and online inference assumes a random order.
    documents = [corpus[index] for index in np.random.default_rng(0).permutation(len(corpus))]
    options = {"id2word": corpus.dictionary, "passes": 10, "eval_every": None, "random_state": 0}
    peer_seconds, peer = measure_call(gensim.models.LdaModel, documents, num_topics, **options)
    seconds, model = measure_call(ctm.LdaModel, documents, num_topics, **options)
    peer_quality = evaluate_topics(peer.get_topics(), split)
    quality = evaluate_topics(model.get_topics(), split)
    report_figures("gensim LdaModel", seconds=peer_seconds, **peer_quality)
    report_figures("ctm.LdaModel", seconds=seconds, **quality, speedup=peer_seconds / seconds)

    lda = ctm.LDA(num_topics, workers=THREAD_COUNT).fit(corpus)
    peer_seconds = measure_seconds(peer.inference, documents, repeats=3)
    seconds = measure_seconds(lda.transform, corpus, repeats=3)
    report_figures(
        "inference, documents per second",
        gensim=round(len(corpus) / peer_seconds),
        ours=round(len(corpus) / seconds),
        speedup=peer_seconds / seconds,
    )


def main(
    data: DataDirectory,
    seed: int = 0,
    num_topics: Annotated[
        list[int], typer.Option(help="For tomotopy. Repeat it for several models.")
    ] = TOPIC_COUNTS,
    gensim_num_topics: int = 100,
) -> None:
    split = split_documents(load_corpus(data / "20newsgroups"), seed)
    for method in ("gibbs", "gensim"):  # Compile the kernels before timing them.
        ctm.LDA(2, method=method, iterations=1).fit(split.train)
    for topic_count in num_topics:
        compare_with_tomotopy(split, topic_count)
    compare_with_gensim(split, gensim_num_topics)


if __name__ == "__main__":
    typer.run(main)
