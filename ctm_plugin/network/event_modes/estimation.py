"""Fitting `EventModes`: several Markov chains, from each of which the last samples are kept."""

import math
from dataclasses import dataclass

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.network.event_modes.sampler import EventSampler
from ctm_plugin.training import Trace, run_iterations
from ctm_plugin.utils import ThreadPool

_MAX_DEFAULT_MODES = 100
_CHAIN_COUNT = 4
_SAMPLES_PER_CHAIN = 5
_THINNING = 10  # Sweeps between samples.
_MAX_SWEEPS = 1000
# The chains have converged when the objective gains less than the tolerance in this many sweeps.
_CONVERGENCE_WINDOW = 100
_TOLERANCE = 0.01


@dataclass(frozen=True)
class ModeEstimate:
    """The result of a fit.

    samples: (sample_count, event_count) modes. The first sample's are numbered by decreasing size.
    betas: (2,), the mean of `EventSampler.betas` over the chains
    """

    samples: np.ndarray
    betas: np.ndarray
    trace: Trace


def choose_num_modes(requested: int | None, event_count: int) -> int:
    """Return the `requested` number of modes, or the default."""
    if requested is None:
        return min(round(event_count**0.5), _MAX_DEFAULT_MODES)
    if requested > event_count:
        raise InputError(
            f"{requested:,} modes are too many for {event_count:,} events. "
            f"Set num_modes to {event_count:,} or fewer."
        )
    return requested


def estimate_modes(
    endpoints: np.ndarray,
    person_count: int,
    num_modes: int,
    sweeps: int | None,
    seed: int,
    threads: ThreadPool,
) -> ModeEstimate:
    """Sample the modes of the (2, event_count) `endpoints`, for `sweeps` or until convergence."""
    max_sweeps = sweeps or _MAX_SWEEPS
    samplers = [
        EventSampler(endpoints, person_count, num_modes, np.random.default_rng([seed, chain]))
        for chain in range(_CHAIN_COUNT)
    ]
    # The most recent sample of each chain is first.
    history = np.zeros((_SAMPLES_PER_CHAIN, _CHAIN_COUNT, endpoints.shape[1]), np.uint16)

    def advance_chain(chain: int, _: int, sweep_count: int) -> float:
        sampler = samplers[chain]
        for _ in range(sweep_count):
            sampler.run_sweep()
        history[1:, chain] = history[:-1, chain].copy()
        history[0, chain] = sampler.assignments
        return sampler.optimize_priors()

    def run_step(step: int, trace: Trace) -> bool:
        sweep = min(_THINNING * step, max_sweeps)
        sweep_count = sweep - _THINNING * (step - 1)
        objectives = threads.map_ranges(advance_chain, range(_CHAIN_COUNT + 1), sweep_count)
        trace[sweep] = float(np.mean(objectives))
        gain = trace[sweep] - trace.get(sweep - _CONVERGENCE_WINDOW, -np.inf)
        return sweep == max_sweeps or (sweeps is None and gain < _TOLERANCE)

    step_count = None if sweeps is None else math.ceil(sweeps / _THINNING)
    trace = run_iterations("Finding modes", [samplers, history], step_count, run_step)
    samples = np.concatenate(history[: len(trace)])
    modes_by_size = np.argsort(-np.bincount(samples[0], minlength=num_modes), kind="stable")
    samples[0] = np.argsort(modes_by_size)[samples[0]]
    betas = np.mean([sampler.betas for sampler in samplers], axis=0)
    return ModeEstimate(samples, betas, trace)
