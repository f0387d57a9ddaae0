"""Segmentation of a text into spans of one topic each, by a hidden Markov model."""

import numpy as np

from ctm_plugin.numerics import kernel
from ctm_plugin.topics.topics import Topics


def segment_words(
    topics: Topics,
    word_indices: np.ndarray,
    proportions: np.ndarray,
    stay_probability: float = 0.95,
    background_probability: float = 0.3,
) -> np.ndarray:
    """Return the most probable sequence of topics for a text's `word_indices`, in text order.

    Each word has the previous word's topic with `stay_probability`, and otherwise a topic drawn
    from the text's `proportions`. It is emitted by the mixture of all topics with
    `background_probability`, and otherwise by its own topic.
    """
    path = np.empty(len(word_indices), np.int64)
    if not len(word_indices):
        return path
    distinct_words, observations = np.unique(word_indices, return_inverse=True)
    word_topics = topics.word_topics[distinct_words].astype(np.float64)
    background = word_topics @ (topics.sizes / topics.sizes.sum())
    emissions = (
        background_probability * background[:, None] + (1 - background_probability) * word_topics
    )
    theta = np.maximum(proportions, 1e-30, dtype=np.float64)
    switch_probabilities = (1 - stay_probability) * theta
    _run_viterbi(
        observations,
        np.log(emissions + 1e-300),
        np.log(theta),
        np.log(stay_probability + switch_probabilities),
        np.log(switch_probabilities),
        path,
    )
    return path


@kernel
def _run_viterbi(
    observations: np.ndarray,
    log_emissions: np.ndarray,
    scores: np.ndarray,
    log_stay: np.ndarray,
    log_switch: np.ndarray,
    path: np.ndarray,
) -> None:
    """Write the most probable state of each observation to `path`.

    A switch always leaves the best state, so each position stores only that state and the start of
    its segment, instead of one back pointer per state.

    observations, path: (token_count,); an observation is a row of `log_emissions`
    log_emissions: (distinct_word_count, num_topics)
    scores: (num_topics,), the initial log probabilities; overwritten
    log_stay, log_switch: (num_topics,), log probabilities of staying in and switching to a state
    """
    state_starts = np.zeros(len(scores), np.int64)
    segment_starts = np.empty(len(observations), np.int64)
    best_score = -np.inf
    for i in range(len(observations)):
        best_state = 0
        for k in range(len(scores)):
            if i and best_score + log_switch[k] > scores[k] + log_stay[k]:
                scores[k] = best_score + log_switch[k]
                state_starts[k] = i
            elif i:
                scores[k] += log_stay[k]
            scores[k] += log_emissions[observations[i], k]
            if scores[k] > scores[best_state]:
                best_state = k
        best_score = scores[best_state]
        path[i] = best_state
        segment_starts[i] = state_starts[best_state]
    last = len(observations) - 1
    while last >= 0:
        for i in range(segment_starts[last], last):
            path[i] = path[last]
        last = segment_starts[last] - 1
