"""Compare PLSA's speed with enstop and scikit-learn, and measure what context and sentiment add."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import typer
from harness import THREAD_COUNT, DataDirectory, measure_seconds, report_figures, report_speedup
from loaders import load_corpus, load_documents
from sklearn.decomposition import NMF
from splits import DOCUMENT_TEST_FRACTION, sample_test_mask

import ctm_plugin as ctm
from ctm_plugin.data.corpus import get_counts

POLARITIES = {"positive": 1, "negative": -1, "neutral": 0}


def import_enstop_plsa() -> ModuleType:
    """Import enstop.plsa without enstop/__init__.py, which compiles unused models for a minute."""
    spec = find_spec("enstop")
    if spec is None:
        raise ModuleNotFoundError("enstop is not installed. Install ctm-plugin[bench].")
    sys.modules["enstop"] = module_from_spec(spec)
    return import_module("enstop.plsa")


def measure_iteration(fit: Callable[[int], object], low_count: int, high_count: int) -> float:
    """Return the seconds per iteration of `fit(iterations)`, without its setup time."""
    fit(1)  # Compile the kernels before timing them.
    extra_seconds = measure_seconds(fit, high_count) - measure_seconds(fit, low_count)
    return extra_seconds / (high_count - low_count)


def compare_speed(corpus: ctm.Corpus, num_topics: int) -> None:
    enstop_plsa = import_enstop_plsa()
    counts = corpus.counts.astype(np.float32)
    sample_weights = np.ones(len(corpus), np.float32)
    warnings.filterwarnings("ignore", "Maximum number of iterations")

    def fit_enstop(iterations: int) -> None:
        enstop_plsa.plsa_fit(
            counts,
            num_topics,
            sample_weights,
            n_iter=iterations,
            n_iter_per_test=1000,
            random_state=0,
        )

    def fit_nmf(iterations: int) -> None:
        model = NMF(num_topics, init="random", solver="mu", beta_loss=1, max_iter=iterations, tol=0)
        model.fit(counts)

    def fit_plsa(iterations: int) -> None:
        ctm.PLSA(num_topics, iterations=iterations, workers=THREAD_COUNT).fit(corpus)

    def fit_cplsa(iterations: int) -> None:
        model = ctm.CPLSA(num_topics, views="category", iterations=iterations, workers=THREAD_COUNT)
        model.fit(corpus)

    seconds = measure_iteration(fit_plsa, 10, 110)
    report_speedup("PLSA iteration", "enstop", measure_iteration(fit_enstop, 2, 12), seconds)
    report_speedup("PLSA iteration", "NMF", measure_iteration(fit_nmf, 2, 12), seconds)
    cplsa_seconds = measure_iteration(fit_cplsa, 10, 60)
    report_figures("CPLSA iteration", seconds=cplsa_seconds, slowdown=cplsa_seconds / seconds)


def compare_perplexity(corpus: ctm.Corpus, column: str) -> None:
    is_test = sample_test_mask(len(corpus), DOCUMENT_TEST_FRACTION)
    train = corpus.subset(~is_test)
    test = corpus.subset(is_test)
    report_figures(
        f"perplexity by {column}",
        PLSA=ctm.PLSA().fit(train).perplexity(test),
        CPLSA=ctm.CPLSA(views=column).fit(train).perplexity(test),
    )


def load_rated_sentences(directory: Path) -> tuple[list[str], np.ndarray]:
    """Return the sentences whose aspect ratings have a nonzero sum, and the signs of those sums."""
    sentences = []
    signs = []
    for review in load_documents(directory).itertuples():
        lines = review.text.split("\n")
        totals = Counter()
        for opinion in review.opinions:
            totals[opinion["sentence"]] += opinion["score"]
        for line_index, total in sorted(totals.items()):
            if total:
                sentences.append(lines[line_index])
                signs.append(np.sign(total))
    return sentences, np.array(signs)


def compute_balanced_accuracy(scores: np.ndarray, expected_signs: np.ndarray) -> float:
    """Return the mean of both classes' accuracies. A score of zero counts as half correct."""
    correctness = (np.sign(scores) * expected_signs + 1) / 2
    return float(np.mean([correctness[expected_signs == sign].mean() for sign in (1, -1)]))


def compare_polarity(directory: Path) -> None:
    sentences, expected_signs = load_rated_sentences(directory)
    positive_words = (directory / "positive-words.txt").read_text("utf-8").split()
    negative_words = (directory / "negative-words.txt").read_text("utf-8").split()
    model = ctm.TopicSentiment().fit(load_corpus(directory), positive_words, negative_words)
    predictions = model.sentences(sentences)
    # The model can split one rated line into several sentences.
    model_scores = predictions.sentiment.map(POLARITIES).groupby(predictions.id).sum().to_numpy()
    sentence_corpus = ctm.Corpus.from_texts(sentences)
    positive_counts = get_counts(sentence_corpus, positive_words).sum(axis=1)
    negative_counts = get_counts(sentence_corpus, negative_words).sum(axis=1)
    report_figures(
        "balanced accuracy",
        TopicSentiment=compute_balanced_accuracy(model_scores, expected_signs),
        lexicon_counts=compute_balanced_accuracy(positive_counts - negative_counts, expected_signs),
    )


def main(data: DataDirectory, num_topics: int = 100) -> None:
    """--num-topics applies to the speed comparison."""
    compare_speed(load_corpus(data / "20newsgroups"), num_topics)
    compare_perplexity(load_corpus(data / "poliblog"), "rating")
    compare_perplexity(load_corpus(data / "un-debates"), "country")
    compare_polarity(data / "product-reviews")


if __name__ == "__main__":
    typer.run(main)
