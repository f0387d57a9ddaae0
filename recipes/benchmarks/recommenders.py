"""Compare the recommenders' speed with implicit, tomotopy and ctpfrec, on citeulike-t."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import typer
from harness import (
    THREAD_COUNT,
    DataDirectory,
    measure_call,
    measure_seconds,
    report_figures,
    report_speedup,
)
from loaders import load_corpus, load_interactions
from metrics import compute_recall
from peers import fit_als, fit_tomotopy
from scipy import sparse
from splits import InteractionSplit, split_warm_start
from threadpoolctl import threadpool_limits

import ctm_plugin as ctm
from ctm_plugin.numerics.least_squares import EXACT_TOLERANCE
from ctm_plugin.parallel.executor import Executor
from ctm_plugin.recommend.ctr.factors import Factors
from ctm_plugin.recommend.ctr.tuning import PAPER_MODEL_PENALTIES
from ctm_plugin.utils.threads import open_blas_pool

ALS_ITERATIONS = 15
CTPF_ITERATIONS = 20
MAX_QUERY_COUNT = 1000


def fit_factors(
    interactions: sparse.csr_array, doc_topics: np.ndarray, *, exact: bool = False
) -> float:
    """Run CTR's alternating least squares with fixed topics, and return the final objective."""
    with open_blas_pool(THREAD_COUNT) as threads:
        factors = Factors(interactions, doc_topics, None, PAPER_MODEL_PENALTIES, Executor(threads))
        if exact:
            factors.tolerance = EXACT_TOLERANCE
        for _ in range(ALS_ITERATIONS):
            factors.run_iteration()
            objective = factors.compute_objective()
    return objective


def compare_ctr(corpus: ctm.Corpus, interactions: sparse.csr_array, num_topics: int) -> None:
    peer_seconds, _ = fit_tomotopy(corpus, num_topics)
    model = ctm.CTR(num_topics, workers=THREAD_COUNT)
    seconds = measure_seconds(model.fit, corpus, interactions)
    report_speedup("default fit", "tomotopy_lda_only", peer_seconds, seconds)

    peer_seconds, peer = measure_call(
        fit_als, interactions, num_topics, iterations=ALS_ITERATIONS, repeats=3
    )
    seconds, objective = measure_call(fit_factors, interactions, model.doc_topics, repeats=3)
    exact_objective = fit_factors(interactions, model.doc_topics, exact=True)
    report_speedup(
        "one iteration",
        "implicit",
        peer_seconds / ALS_ITERATIONS,
        seconds / ALS_ITERATIONS,
        objective_gap=objective / exact_objective - 1,
    )

    user_items = sparse.csr_matrix(interactions)
    users = np.arange(interactions.shape[0])
    with threadpool_limits(1, "blas"):
        peer_seconds = measure_seconds(peer.recommend, users, user_items, repeats=5)
    seconds = measure_seconds(model.recommend_all, repeats=5)
    report_speedup("all users", "implicit", peer_seconds, seconds)

    query_users = users[:MAX_QUERY_COUNT].tolist()
    with threadpool_limits(1, "blas"):
        peer_seconds = measure_seconds(
            lambda: [peer.recommend(user, user_items[user]) for user in query_users], repeats=3
        )
    seconds = measure_seconds(lambda: [model.recommend(user) for user in query_users], repeats=3)
    scale = 1000 / len(query_users)
    report_speedup("one user, ms", "implicit", scale * peer_seconds, scale * seconds)


def build_count_frame(matrix: sparse.csr_array, row_name: str, column_name: str) -> pd.DataFrame:
    """Return the nonzeros of `matrix` in ctpfrec's input format."""
    nonzeros = matrix.tocoo()
    return pd.DataFrame({row_name: nonzeros.row, column_name: nonzeros.col, "Count": nonzeros.data})


def benchmark_ctpfrec(corpus: ctm.Corpus, split: InteractionSplit, num_topics: int) -> float:
    """Report ctpfrec's figures, and return its training time in seconds."""
    from ctpfrec import CTPF

    vars(np)["in1d"] = np.isin  # ctpfrec calls this name, which NumPy has removed.
    peer = CTPF(
        k=num_topics,
        maxiter=CTPF_ITERATIONS,
        miniter=1,
        stop_crit="maxiter",
        reindex=False,
        verbose=False,
        ncores=THREAD_COUNT,
        random_seed=1,
    )
    user_items = build_count_frame(split.train, "UserId", "ItemId")
    item_words = build_count_frame(corpus.counts, "ItemId", "WordId")
    seconds = measure_seconds(peer.fit, user_items, item_words)
    item_factors = peer.Theta + peer.Epsilon
    recall = compute_recall(lambda users: peer.Eta[users] @ item_factors.T, split)
    report_figures("ctpfrec", iteration_seconds=seconds / CTPF_ITERATIONS, **recall)
    return seconds


def compare_ctpf(corpus: ctm.Corpus, split: InteractionSplit, num_topics: int) -> None:
    lda = ctm.LDA(num_topics).fit(corpus)
    model = ctm.CTPF(topics=lda, iterations=CTPF_ITERATIONS, workers=THREAD_COUNT)
    seconds = measure_seconds(model.fit, corpus, split.train)
    recall = compute_recall(model.scores, split)
    report_figures("ctm.CTPF", iteration_seconds=seconds / CTPF_ITERATIONS, **recall)
    if find_spec("ctpfrec"):
        report_speedup("CTPF fit", "ctpfrec", benchmark_ctpfrec(corpus, split, num_topics), seconds)
    else:
        print("Skipped ctpfrec, which is not installed; see docs/benchmarks.md.", flush=True)


def main(data: DataDirectory, num_topics: int = 200, ctpf_num_topics: int = 100) -> None:
    corpus = load_corpus(data / "citeulike-t")
    split = split_warm_start(load_interactions(data / "citeulike-t"))
    for model_class in (ctm.CTR, ctm.CTPF):  # Compile the kernels before timing them.
        model_class(2, iterations=1).fit(corpus, split.train).recommend(0)
    compare_ctr(corpus, split.train, num_topics)
    compare_ctpf(corpus, split, ctpf_num_topics)


if __name__ == "__main__":
    typer.run(main)
