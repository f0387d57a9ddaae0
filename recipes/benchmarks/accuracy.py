"""Compare CTR's recall with ALS, tf-idf and embedding search, and its rating error with biases."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from harness import DataDirectory, report_figures, select_names
from loaders import INTERACTIONS_FILE, load_corpus, load_embeddings, load_interactions, load_links
from metrics import Scorer, compute_recall
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from splits import (
    TEST_FRACTION,
    InteractionSplit,
    split_cold_start,
    split_predefined,
    split_warm_start,
)

import ctm_plugin as ctm

# Each pair is ALS's (regularization, alpha).
ALS_GRID = [(100, 100), (300, 100), (30, 10), (30, 30), (100, 30)]
ALS_GRIDS = {
    "citeulike-t": ALS_GRID[:2],
    "citeulike-a-abstracts": ALS_GRID,
    "movielens-plots": ALS_GRID,
}
TASKS_BY_DATA_SET = {
    "citeulike-t": ["warm", "cold", "citations", "share", "published"],
    "citeulike-a-abstracts": ["warm", "cold", "embeddings", "share"],
    "movielens-plots": ["warm", "cold", "share", "ratings"],
}

# Maps a split to recall at each cutoff.
type Evaluator = Callable[[InteractionSplit], dict[str, float]]


def fit_ctr(
    lda: ctm.LDA, interactions: sparse.csr_array | pd.DataFrame, **side_information: Any
) -> ctm.CTR:
    return ctm.CTR(topics=lda).fit(lda.corpus, interactions, **side_information)


def compute_ctr_recall(
    split: InteractionSplit, lda: ctm.LDA, **side_information: Any
) -> dict[str, float]:
    return compute_recall(fit_ctr(lda, split.train, **side_information).scores, split)


def make_als_scorer(
    train: sparse.csr_array, factor_count: int, regularization: float, alpha: float
) -> Scorer:
    from peers import fit_als  # so that --no-als runs without the peer libraries

    model = fit_als(train, factor_count, regularization, alpha)
    return lambda users: model.user_factors[users] @ model.item_factors.T


def compute_search_recall(
    split: InteractionSplit, vectors: np.ndarray | sparse.csr_array
) -> dict[str, float]:
    """Return the recall of ranking by dot product with the sum of a user's items' `vectors`."""

    def score_users(users: np.ndarray) -> np.ndarray:
        scores = split.train[users] @ vectors @ vectors.T
        return scores.toarray() if sparse.issparse(scores) else scores

    return compute_recall(score_users, split)


def compute_best_als_recall(
    split: InteractionSplit, factor_count: int, grid: list[tuple[int, int]]
) -> dict[str, float]:
    """Return ALS's best recall at each cutoff. Selecting on the test set favors ALS."""
    scorers = (make_als_scorer(split.train, factor_count, *parameters) for parameters in grid)
    return pd.DataFrame([compute_recall(scorer, split) for scorer in scorers]).max().to_dict()


def make_evaluators(
    task: str, directory: Path, lda: ctm.LDA, *, with_als: bool
) -> dict[str, Evaluator]:
    """Return the systems that a task compares, by name. Ours is first."""
    evaluate_ctr = partial(compute_ctr_recall, lda=lda)
    match task:
        case "warm":
            grid = ALS_GRIDS[directory.name]
            evaluate_als = partial(compute_best_als_recall, factor_count=lda.num_topics, grid=grid)
            return {"warm CTR": evaluate_ctr} | ({"warm ALS": evaluate_als} if with_als else {})
        case "cold":
            tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(lda.corpus.counts)
            return {
                "cold CTR": evaluate_ctr,
                "cold tf-idf": partial(compute_search_recall, vectors=tfidf),
            }
        case "embeddings":
            embeddings = load_embeddings(directory)
            centered = normalize(embeddings - embeddings.mean(axis=0))
            return {
                "cold CTR with embeddings": partial(evaluate_ctr, embeddings=embeddings),
                "cold embedding search": partial(compute_search_recall, vectors=centered),
            }
        case _:
            return {"cold CTR with citations": partial(evaluate_ctr, links=load_links(directory))}


def compare_recall(
    name: str, evaluators: dict[str, Evaluator], splits: list[InteractionSplit]
) -> None:
    """Report each system's recall, and the ratio of the first system's mean to each other's."""
    means = {}
    for system, evaluate_split in evaluators.items():
        recalls = pd.DataFrame(map(evaluate_split, splits))
        means[system] = recalls.mean(skipna=False)
        report_figures(f"{name}, {system}, seed 0", **recalls.iloc[0])
        report_figures(f"{name}, {system}, mean", **means[system])
    ours, *peers = means
    for peer in peers:
        report_figures(f"{name}, {ours} / {peer}", **means[ours] / means[peer])


def report_cold_item_share(name: str, lda: ctm.LDA, interactions: sparse.csr_array) -> None:
    """Report cold items' share of the recommendations, and of the test interactions."""
    cold = split_cold_start(interactions)
    warm = split_warm_start(cold.train)
    recommendations = fit_ctr(lda, warm.train).recommend_all(20)
    is_test_user = recommendations.user.isin(np.union1d(warm.test_users, cold.test_users))
    item_indices = lda.corpus.index.get_rows(recommendations.item[is_test_user])
    report_figures(
        f"{name}, share of cold items",
        top_20=np.isin(item_indices, cold.candidates).mean(),
        test_set=cold.test.nnz / (cold.test.nnz + warm.test.nnz),
    )


def report_published_split(directory: Path, lda: ctm.LDA) -> None:
    """Report recall on the split of Li and She (2017)."""
    train = load_interactions(directory, "train-p10.csv.gz")
    split = split_predefined(load_interactions(directory), train)
    recall = compute_recall(fit_ctr(lda, split.train).scores, split, (50, 100, 300))
    report_figures(f"{directory.name}, published split", **recall)


def predict_from_biases(
    ratings: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame
) -> np.ndarray:
    """Predict `test` from ridge-regularized user and item biases. `ratings` has every row."""
    indicators = [
        sparse.eye_array(ids.max() + 1, format="csr")[ids] for ids in (ratings.user, ratings.item)
    ]
    design = sparse.hstack(indicators).tocsr()
    mean_rating = train.rating.mean()
    biases, *_ = sparse.linalg.lsqr(design[train.index], train.rating - mean_rating, damp=2)
    return mean_rating + design[test.index] @ biases


def compare_rating_error(directory: Path, lda: ctm.LDA) -> None:
    ratings = pd.read_csv(directory / INTERACTIONS_FILE)
    rng = np.random.default_rng(0)
    items = ratings.item.unique()
    test_masks = {
        "warm": rng.random(len(ratings)) < TEST_FRACTION,
        "cold": ratings.item.isin(items[rng.random(len(items)) < TEST_FRACTION]),
    }
    for task, is_test in test_masks.items():
        train = ratings[~is_test]
        test = ratings[is_test & ratings.user.isin(train.user)]
        if task == "warm":
            test = test[test.item.isin(train.item)]
        predictions = {
            "CTR": fit_ctr(lda, train).predict(test.user, test.item),
            "user_mean": test.user.map(train.groupby("user").rating.mean()).to_numpy(),
            "biases": predict_from_biases(ratings, train, test),
        }
        errors = {
            name: np.sqrt(np.mean((predicted - test.rating.to_numpy()) ** 2))
            for name, predicted in predictions.items()
        }
        report_figures(f"{directory.name}, {task} RMSE", **errors)


def run_tasks(
    directory: Path, tasks: list[str], seeds: int, num_topics: int, *, with_als: bool
) -> None:
    name = directory.name
    text_fields = ["title", "text"] if name == "citeulike-a-abstracts" else "text"
    lda = ctm.LDA(num_topics).fit(load_corpus(directory, text_fields))
    interactions = load_interactions(directory)
    for task in tasks:
        match task:
            case "share":
                report_cold_item_share(name, lda, interactions)
            case "published":
                report_published_split(directory, lda)
            case "ratings":
                compare_rating_error(directory, lda)
            case _:
                split_interactions = split_warm_start if task == "warm" else split_cold_start
                splits = [split_interactions(interactions, seed) for seed in range(seeds)]
                evaluators = make_evaluators(task, directory, lda, with_als=with_als)
                compare_recall(name, evaluators, splits)


def main(
    data: DataDirectory,
    seeds: Annotated[int, typer.Option(min=1, help="The number of random splits.")] = 5,
    num_topics: int = 200,
    data_set: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(help="warm, cold, embeddings, citations, share, published or ratings."),
    ] = None,
    als: Annotated[bool, typer.Option(help="Compare with implicit's ALS.")] = True,
) -> None:
    names = select_names("--data-set", data_set, TASKS_BY_DATA_SET)
    available_tasks = dict.fromkeys(entry for name in names for entry in TASKS_BY_DATA_SET[name])
    selected_tasks = select_names("--task", task, available_tasks)
    for name in names:
        if tasks := [entry for entry in TASKS_BY_DATA_SET[name] if entry in selected_tasks]:
            run_tasks(data / name, tasks, seeds, num_topics, with_als=als)


if __name__ == "__main__":
    typer.run(main)
