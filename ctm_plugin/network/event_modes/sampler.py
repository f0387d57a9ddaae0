"""The collapsed Gibbs sampler of the modes of relational events."""

from itertools import pairwise

import numpy as np

from ctm_plugin.numerics import (
    LANES,
    SCRATCH_WIDTH,
    allocate_padded,
    draw_categorical,
    kernel,
    load,
    pad_array,
    splat,
    store,
)
from ctm_plugin.topics import (
    ONE,
    Histogram,
    compute_log_evidence,
    count_assignments,
    optimize_prior,
)
from ctm_plugin.training import State
from ctm_plugin.utils import split_evenly

ALPHA = 1.0  # The pseudo-count of each mode.

_INITIAL_BETA = 0.1
_MAX_BETA = 1
_EVENTS_PER_CALL = 100_000


@kernel
def _sample_events(
    start: int,
    stop: int,
    seed: int,
    endpoints: np.ndarray,
    assignments: np.ndarray,
    person_counts: np.ndarray,
    mode_counts: np.ndarray,
    alpha: np.ndarray,
    betas: np.ndarray,
    num_modes: int,
    scratch: np.ndarray,
) -> None:
    """Resample the modes of events start to stop.

    p(c) ~ (n_c + alpha) prod_r (n_rpc + beta_r) / (n_c + P beta_r)
    for the event's person p in each role r, sender and receiver, among P persons.

    endpoints: (2, event_count), the senders and the receivers
    person_counts: (2, person_count, padded_width), n_rpc
    mode_counts: (padded_width,), n_c
    """
    draws = np.empty(1, np.uint64)
    person_count = np.float32(person_counts.shape[1])
    for event in range(start, stop):
        mode = np.int64(assignments[event])
        sender = endpoints[0, event]
        receiver = endpoints[1, event]
        person_counts[0, sender, mode] -= ONE
        person_counts[1, receiver, mode] -= ONE
        mode_counts[mode] -= ONE
        cumulative_sums = splat(0)
        for k in range(0, len(alpha), LANES):
            totals = load(mode_counts, k)
            sender_counts = load(person_counts, (0, sender, k)) + splat(betas[0])
            receiver_counts = load(person_counts, (1, receiver, k)) + splat(betas[1])
            numerators = sender_counts * receiver_counts
            sender_totals = totals + splat(person_count * betas[0])
            receiver_totals = totals + splat(person_count * betas[1])
            cumulative_sums += (
                (totals + load(alpha, k)) * numerators / (sender_totals * receiver_totals)
            )
            store(scratch, (0, k), cumulative_sums)
        draw_categorical(scratch, 1, seed, event, draws)
        mode = min(np.int64(draws[0]), np.int64(num_modes - 1))
        assignments[event] = mode
        person_counts[0, sender, mode] += ONE
        person_counts[1, receiver, mode] += ONE
        mode_counts[mode] += ONE


class EventSampler:
    """One Markov chain over the events' modes.

    assignments: (event_count,), each event's mode
    betas: (2,), the pseudo-count of each person in a mode, as a sender and as a receiver
    """

    def __init__(
        self, endpoints: np.ndarray, person_count: int, num_modes: int, random: np.random.Generator
    ) -> None:
        self._endpoints = endpoints
        self._num_modes = num_modes
        self._random = random
        self.assignments = random.integers(num_modes, size=len(endpoints[0])).astype(np.uint16)
        self.betas = np.full(2, _INITIAL_BETA)
        self._person_counts = allocate_padded(2, person_count, num_modes)
        for persons, counts in zip(endpoints, self._person_counts, strict=True):
            count_assignments(persons, self.assignments, counts)
        self._mode_counts = self._person_counts[0].sum(axis=0)
        self._alpha = pad_array(np.full(num_modes, ALPHA))
        self._scratch = allocate_padded(1, num_modes + SCRATCH_WIDTH)

    def run_sweep(self) -> None:
        """Resample every event's mode once."""
        seed = int(self._random.integers(2**63))
        betas = self.betas.astype(np.float32)
        for start, stop in pairwise(split_evenly(len(self.assignments), _EVENTS_PER_CALL)):
            _sample_events(
                start,
                stop,
                seed,
                self._endpoints,
                self.assignments,
                self._person_counts,
                self._mode_counts,
                self._alpha,
                betas,
                self._num_modes,
                self._scratch,
            )

    def optimize_priors(self) -> float:
        """Update `betas`, and return the resulting log joint probability per event."""
        event_count = len(self.assignments)
        person_count = self._person_counts.shape[1]
        mode_histogram = Histogram.from_values(self._mode_counts.astype(float))
        total_histogram = Histogram.from_values(np.array([event_count]))
        log_probability = compute_log_evidence(
            mode_histogram, total_histogram, np.array([ALPHA]), self._num_modes
        )
        for role, counts in enumerate(self._person_counts):
            histogram = Histogram.from_values(counts[counts > 0].astype(float))
            (beta,) = optimize_prior(histogram, mode_histogram, self.betas[[role]], person_count)
            self.betas[role] = min(beta, _MAX_BETA)
            log_probability += compute_log_evidence(
                histogram, mode_histogram, self.betas[[role]], person_count
            )
        return log_probability / event_count

    def get_state(self) -> State:
        return {
            "assignments": self.assignments,
            "betas": self.betas,
            "person_counts": self._person_counts,
            "mode_counts": self._mode_counts,
            "random": self._random,
        }

    def set_state(self, state: State) -> None:
        self.assignments = state["assignments"]
        self.betas = state["betas"]
        self._person_counts = state["person_counts"]
        self._mode_counts = state["mode_counts"]
        self._random = state["random"]
