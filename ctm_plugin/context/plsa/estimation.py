"""The fitting steps that the PLSA family shares. `estimate_plsa` shows their order."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ctm_plugin.context.em.blocks import MIN_PSEUDO_COUNT, TopicBlock
from ctm_plugin.context.em.driver import EMDriver
from ctm_plugin.context.em.normalization import normalize_columns, normalize_rows
from ctm_plugin.context.plsa.seed_words import SeedWords, build_seed_matrix
from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel import Executor
from ctm_plugin.topics import (
    PLSA_FOOTPRINT,
    Estimate,
    Footprint,
    Topics,
    attach_labels,
    choose_num_topics,
    estimate_by_gibbs,
    infer_proportions,
)
from ctm_plugin.training import run_fit
from ctm_plugin.utils import sum_columns

_DEFAULT_NUM_TOPICS = 20
_GIBBS_SWEEPS = 30  # If iterations is None, the sampler runs until it converges instead.
_GIBBS_SAMPLE_TOKENS = 4_000_000
_GIBBS_SAMPLE_TOKENS_PER_TOPIC = 20_000


@dataclass(frozen=True)
class PLSASettings:
    """The validated parameters that the whole family has. `PLSA` describes them."""

    num_topics: int | None
    background: float
    seed_words: SeedWords | None
    seed_weight: float
    smoothing: float
    iterations: int | None
    random_state: int

    @classmethod
    def from_mapping(cls, settings: Mapping[str, Any]) -> Self:
        """Select the shared parameters from a model's `settings`."""
        return cls(
            num_topics=settings["num_topics"],
            background=settings["background"],
            seed_words=settings["seed_words"],
            seed_weight=settings["seed_weight"],
            smoothing=settings["smoothing"],
            iterations=settings["iterations"],
            random_state=settings["random_state"],
        )

    @property
    def alpha(self) -> float:
        """The pseudo-count of each topic in each document."""
        return 10 * self.smoothing


@dataclass(frozen=True)
class Initialization:
    """The starting point and the priors of EM.

    word_topics, pseudo_counts: (word_count, num_topics)
    gibbs_topics: the topics from which the documents' initial proportions are inferred
    background_mass: (word_count,), the background distribution times its weight
    """

    word_topics: np.ndarray
    pseudo_counts: np.ndarray
    gibbs_topics: Topics
    background_mass: np.ndarray

    @property
    def num_topics(self) -> int:
        return self.word_topics.shape[1]


def estimate_plsa(
    corpus: Corpus,
    settings: PLSASettings,
    executor: Executor,
    background_counts: np.ndarray | None = None,
) -> Estimate:
    """Fit plain PLSA. `background_counts` is as in `initialize_topics`."""
    initial = initialize_topics(corpus, settings, executor, background_counts=background_counts)
    driver = create_driver(corpus, settings, initial, executor)
    topic_block = TopicBlock(initial.word_topics, initial.pseudo_counts)
    trace = driver.run(topic_block, None, settings.iterations)
    doc_topics = driver.compute_doc_topics(initial.num_topics)
    topics = build_topics(
        corpus, settings, initial, topic_block.expected_counts, len(doc_topics), executor
    )
    return Estimate(topics, doc_topics, trace)


def initialize_topics(
    corpus: Corpus,
    settings: PLSASettings,
    executor: Executor,
    *,
    background_counts: np.ndarray | None = None,
    extra_rows: float = 0,
) -> Initialization:
    """Sample topics by Gibbs sampling, and apply the seed words to them.

    background_counts: (word_count,), the background's word counts; by default, those of `corpus`
    extra_rows: the rows that the caller's later stages add to PLSA's memory `Footprint`
    """
    seeds = build_seed_matrix(settings.seed_words, corpus.words)
    seeded_count = seeds.shape[1]
    footprint = PLSA_FOOTPRINT.exclude_documents() if executor.is_remote else PLSA_FOOTPRINT
    num_topics = _resolve_num_topics(
        corpus, settings.num_topics, seeded_count, footprint.add_rows(extra_rows)
    )
    sweeps = None if settings.iterations is None else _GIBBS_SWEEPS
    gibbs_topics = executor.run_task(
        _sample_topics, corpus, num_topics, sweeps, settings.random_state
    )
    order = _order_topics_by_seeds(gibbs_topics, seeds)
    word_topics = gibbs_topics.word_topics.take(order, axis=1)
    word_topics[:, :seeded_count] += settings.seed_weight * seeds

    token_count = corpus.counts.data.sum()
    seed_strength = settings.seed_weight * (1 - settings.background) * token_count / num_topics
    pseudo_counts = np.full(word_topics.shape, settings.smoothing + MIN_PSEUDO_COUNT, np.float32)
    pseudo_counts[:, :seeded_count] += seed_strength * seeds

    if background_counts is None:
        background_counts = sum_columns(corpus.counts)
    return Initialization(
        word_topics=normalize_columns(word_topics),
        pseudo_counts=pseudo_counts,
        gibbs_topics=gibbs_topics.reorder_topics(order),
        background_mass=settings.background * background_counts / background_counts.sum(),
    )


def _resolve_num_topics(
    corpus: Corpus, requested: int | None, seeded_count: int, footprint: Footprint
) -> int:
    """Return the number of topics. The default includes at least one without seed words."""
    num_topics = choose_num_topics(corpus, requested, _DEFAULT_NUM_TOPICS, footprint)
    if requested is None:
        return max(num_topics, seeded_count + 1)
    if seeded_count > num_topics:
        raise InputError(
            f"seed_words has {seeded_count} lists, but num_topics is {num_topics}. "
            f"Set num_topics to at least {seeded_count}."
        )
    return num_topics


def _sample_topics(
    corpus: Corpus, num_topics: int, sweeps: int | None, seed: int, workers: int
) -> Topics:
    """Fit LDA to a sample of the corpus. It runs in one process, so all executors agree."""
    counts = corpus.counts
    token_count = counts.data.sum()
    max_tokens = max(_GIBBS_SAMPLE_TOKENS, _GIBBS_SAMPLE_TOKENS_PER_TOPIC * num_topics)
    if token_count > max_tokens:
        nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
        sample_size = max(len(nonempty_rows) * max_tokens // token_count, num_topics)
        rows = np.random.default_rng(seed).permutation(nonempty_rows)[:sample_size]
        corpus = Corpus.from_counts(counts[np.sort(rows)], corpus.words)
    return run_fit(partial(estimate_by_gibbs, corpus, num_topics, sweeps, seed), workers).topics


def _order_topics_by_seeds(topics: Topics, seeds: np.ndarray) -> np.ndarray:
    """Return a topic order that starts with the best match for each column of `seeds`."""
    from scipy.optimize import linear_sum_assignment

    topic_given_word = normalize_rows(topics.word_topics * topics.sizes.astype(np.float32))
    _, seeded_topics = linear_sum_assignment(seeds.T @ topic_given_word, maximize=True)
    other_topics = np.setdiff1d(np.arange(topics.num_topics), seeded_topics)
    return np.concatenate([seeded_topics, other_topics])


def create_driver(
    corpus: Corpus, settings: PLSASettings, initial: Initialization, executor: Executor
) -> EMDriver:
    """Return a driver in which each document of `corpus` has its own proportions."""
    initialize_proportions = partial(infer_proportions, initial.gibbs_topics)
    return EMDriver(
        executor,
        corpus.sharded_counts,
        initial.background_mass,
        initialize_proportions,
        settings.alpha,
    )


def build_topics(
    corpus: Corpus,
    settings: PLSASettings,
    initial: Initialization,
    expected_counts: np.ndarray,
    document_count: int,
    executor: Executor,
) -> Topics:
    """Return the topics of the padded `expected_counts`, labeled with phrases of `corpus`."""
    num_topics = initial.num_topics
    topics = Topics.from_counts(
        corpus.words,
        expected_counts[:, :num_topics] + initial.pseudo_counts - settings.smoothing,
        np.full(num_topics, max(settings.alpha, 1e-6)),
        settings.smoothing + 1e-9,
        document_count,
        corpus.rule,
    )
    topics.background = (initial.background_mass / (1 - settings.background)).astype(np.float32)
    if isinstance(settings.seed_words, dict):
        topics.names[: len(settings.seed_words)] = list(settings.seed_words)
    return executor.run_task(attach_labels, corpus, topics)
