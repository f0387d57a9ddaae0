"""Selecting CTR's penalties and the coefficients of its score on held-out likes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ctm_plugin.numerics import pad_array
from ctm_plugin.parallel import Executor
from ctm_plugin.recommend.ctr import held_out
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.factors import Factors, Penalties
from ctm_plugin.recommend.ctr.held_out import RandomSplit, Vectors
from ctm_plugin.recommend.ctr.hyperparameters import (
    WEIGHT_TERMS,
    Hyperparameters,
    convert_new_weight,
    get_new_weight,
)
from ctm_plugin.recommend.ctr.ranker import RankerFit, fit_ranker
from ctm_plugin.recommend.ctr.side_information import SideInformation
from ctm_plugin.recommend.ctr.signals import Signals
from ctm_plugin.recommend.ctr.time_windows import TimeWindows, find_time_windows
from ctm_plugin.recommend.ctr.validation import ValidationSet, merge_blocks
from ctm_plugin.recommend.ctr.word_regression import WordFeatures
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.metrics import compute_ranking_metrics
from ctm_plugin.training import Trace, run_iterations

# The initial penalties of the model with words, and of the paper's model.
WORD_MODEL_PENALTIES = Penalties(lambda_u=2.5, lambda_v=4.5, lambda_w=0.4, unread_confidence=0.02)
PAPER_MODEL_PENALTIES = Penalties(lambda_u=10.0, lambda_v=1.0, lambda_w=1.0, unread_confidence=0.01)

_FIT_ITERATIONS = 4
_MAX_SEARCH_STEPS = 4
_MIN_IMPROVEMENT = 0.003  # in a loss that is a logarithm
_EXPOSURE_FEATURES = {"newness", "like_count", "popularity"}
_PAPER_MODEL_CUTOFFS = [20, 100]


@dataclass(frozen=True)
class TrainingData:
    """What the second stage is fitted to. `words` is None for the paper's model.

    topic_vectors: (document_count, num_topics), the topics' part of the item vectors
    """

    feedback: Feedback
    topic_vectors: np.ndarray
    words: WordFeatures | None
    side_information: SideInformation


def select_hyperparameters(
    data: TrainingData, settings: Mapping[str, Any], executor: Executor
) -> Hyperparameters:
    """Return the values in `settings` unchanged, and select those that are None.

    If there are too few likes to hold out, they keep their defaults.
    """
    names = ("lambda_u", "lambda_v", "lambda_w")
    provided = {name: settings[name] for name in names if settings[name] is not None}
    seed = settings["random_state"]
    # Another stream than default_rng(seed), with which the user may have split the data.
    rng = np.random.default_rng([seed, 1])
    if data.words is None:
        penalties = PAPER_MODEL_PENALTIES._replace(**provided)
        split = held_out.split_at_random(data.feedback, rng)
        if split.is_large_enough:
            penalties = _search_paper_penalties(data, split, penalties, provided, executor)
        return Hyperparameters(penalties, None)

    penalties = WORD_MODEL_PENALTIES._replace(**provided)
    prior, fixed_names = _build_prior(settings)
    if settings["coefficients"] is not None:
        return Hyperparameters(penalties, prior)
    timed_likes = data.feedback.timed_likes
    if timed_likes is not None and (windows := find_time_windows(timed_likes, data.topic_vectors)):
        prior = replace(
            prior, time_scale=windows.duration, trending_half_life=windows.trending_half_life
        )
        fit = _fit_on_windows(data, windows, penalties, prior, fixed_names, seed, executor)
        if fit is not None:
            return Hyperparameters(penalties, fit)
    split = held_out.split_at_random(data.feedback, rng)
    if not split.is_large_enough:
        return Hyperparameters(penalties, prior)
    return _fit_on_random_split(
        data, split, penalties, provided, prior, fixed_names, seed, executor
    )


def _build_prior(settings: Mapping[str, Any]) -> tuple[Coefficients, set[str]]:
    """Return the coefficients that `settings` state, and the names of the single ones in them."""
    saved = settings["coefficients"]
    prior = Coefficients() if saved is None else Coefficients.from_json(saved)
    weights = {
        term: settings[name] for name, term in WEIGHT_TERMS.items() if settings[name] is not None
    }
    gate = {}
    # Converting the value in a model's `chosen` back would round its coefficient.
    converted = None if saved is None else get_new_weight(prior)
    if settings["new_weight"] not in (None, converted):
        gate["newness"] = convert_new_weight(settings["new_weight"])
    # Only ratios of weights matter, so one that is provided is relative to that of u.v.
    fixed_names = {*weights, *gate, "factors"}
    return replace(
        prior, weights={**prior.weights, **weights}, gate={**prior.gate, **gate}
    ), fixed_names


def _fit_vectors(
    data: TrainingData, train: Feedback, penalties: Penalties, executor: Executor
) -> Vectors:
    """Run a short fit to `train`."""
    factors = Factors(train.matrix, data.topic_vectors, data.words, penalties, executor)

    def run_iteration(iteration: int, trace: Trace) -> bool:
        factors.run_iteration()
        return iteration == _FIT_ITERATIONS

    run_iterations("Choosing weights", factors, _FIT_ITERATIONS, run_iteration)
    factors.update_users(factors.tolerance)
    text_vectors = factors.compute_text_vectors()
    return Vectors(
        factors.user_vectors, factors.fill_item_vectors(pad_array(text_vectors)), text_vectors
    )


def _fit_on_windows(
    data: TrainingData,
    windows: TimeWindows,
    penalties: Penalties,
    prior: Coefficients,
    fixed_names: set[str],
    seed: int,
    executor: Executor,
) -> Coefficients | None:
    """Return the coefficients that best predict each window, or None if no user returns in one."""
    assert data.words is not None
    train, _ = held_out.split_at_time(data.feedback, windows.start_times[0], np.inf)
    blocks = executor.run_task(
        held_out.build_window_blocks,
        data.words.corpus,
        data.words.idf,
        data.side_information,
        data.feedback,
        windows,
        _fit_vectors(data, train, penalties, executor),
        penalties,
        seed,
    )
    if not blocks:
        return None
    return fit_ranker(merge_blocks(blocks), prior, fixed_names, executor.threads).coefficients


def _fit_on_random_split(
    data: TrainingData,
    split: RandomSplit,
    initial_penalties: Penalties,
    provided: Mapping[str, float],
    prior: Coefficients,
    fixed_names: set[str],
    seed: int,
    executor: Executor,
) -> Hyperparameters:
    """Search the penalties. Each candidate costs one short fit, and a refit of the coefficients."""
    words = data.words
    assert words is not None
    blocks = merge_blocks(
        executor.run_task(
            held_out.build_random_blocks,
            words.corpus,
            words.idf,
            data.side_information,
            split,
            _fit_vectors(data, split.train, initial_penalties, executor),
            seed,
        )
    )
    initial_fit = fit_ranker(blocks, prior, fixed_names, executor.threads)

    @cache
    def fit_coefficients(penalties: Penalties) -> tuple[RankerFit, list[ValidationSet]]:
        if penalties == initial_penalties:
            return initial_fit, blocks
        vectors = _fit_vectors(data, split.train, penalties, executor)
        signals = Signals(
            vectors.items, vectors.text, split.train.likes, words, data.side_information
        )
        new_blocks = [block.replace_vectors(signals, vectors.users) for block in blocks]
        return fit_ranker(new_blocks, prior, fixed_names, executor.threads, initial_fit), new_blocks

    def compute_loss(penalties: Penalties) -> float:
        return fit_coefficients(penalties)[0].loss

    penalties = _search_factor_penalties(initial_penalties, provided, 2.0, compute_loss)
    if "lambda_w" not in provided:
        penalties = search_parameter(penalties, "lambda_w", 3.0, compute_loss, can_decrease=False)
    fit, blocks = fit_coefficients(penalties)
    # The excess of young documents shows how to rank them, but not how much to expose them.
    blocks = [block.weigh_items(split.like_weights, split.importance) for block in blocks]
    fixed_names = (
        fixed_names | {*blocks[0].term_names, *blocks[0].feature_names} - _EXPOSURE_FEATURES
    )
    fit = fit_ranker(
        blocks, fit.coefficients, fixed_names, executor.threads, fit, fits_cold_start=False
    )
    return Hyperparameters(penalties, fit.coefficients)


def _search_paper_penalties(
    data: TrainingData,
    split: RandomSplit,
    penalties: Penalties,
    provided: Mapping[str, float],
    executor: Executor,
) -> Penalties:
    """Return the penalties under which u.v ranks the held-out likes best."""
    train = split.train.likes[split.user_rows]
    test = split.test[split.user_rows]

    @cache
    def compute_loss(candidate: Penalties) -> float:
        vectors = _fit_vectors(data, split.train, candidate, executor)
        metrics = compute_ranking_metrics(
            lambda rows: vectors.users[split.user_rows[rows]] @ vectors.items.T,
            train,
            test,
            np.arange(train.shape[1]),
            _PAPER_MODEL_CUTOFFS,
            executor.threads,
        )
        return -float(np.log(sum(metrics.values()) + 1e-9))

    return _search_factor_penalties(penalties, provided, 3.0, compute_loss)


def _search_factor_penalties(
    penalties: Penalties,
    provided: Mapping[str, float],
    factor: float,
    compute_loss: Callable[[Penalties], float],
) -> Penalties:
    """Search lambda_u or lambda_v: a ranking depends mostly on their product."""
    for name in ("lambda_u", "lambda_v"):
        if name not in provided:
            return search_parameter(penalties, name, factor, compute_loss)
    return penalties


def search_parameter(
    initial: Penalties,
    name: str,
    factor: float,
    compute_loss: Callable[[Penalties], float],
    *,
    can_decrease: bool = True,
) -> Penalties:
    """Multiply the field `name` by `factor` while the loss falls; if it never does, divide."""
    best = initial
    for multiplier in (factor, 1 / factor) if can_decrease else (factor,):
        for _ in range(_MAX_SEARCH_STEPS):
            candidate = best._replace(**{name: float(f"{best._asdict()[name] * multiplier:.4g}")})
            if compute_loss(candidate) >= compute_loss(best) - _MIN_IMPROVEMENT:
                break
            best = candidate
        if best != initial:
            break
    return best
