"""The iteration loop of every fit, with its progress bar, trace and checkpoints."""

from collections.abc import Callable

from ctm_plugin.training.checkpointing import create_checkpoint
from ctm_plugin.utils import track_progress

Trace = dict[int, float]
"""The objective by iteration."""

type ConvergenceTest = Callable[[list[float]], bool]
"""Given the objectives of all iterations so far, returns whether to stop."""


def run_iterations(
    description: str,
    state: object,
    iteration_count: int | None,
    run_step: Callable[[int, Trace], bool],
) -> Trace:
    """Call `run_step(1, trace)`, `run_step(2, trace)` and so on, until it returns true.

    state: everything that the steps mutate; any value that `Checkpointable.get_state` allows.
    iteration_count: the total for the progress bar, if it is known.
    """
    trace: Trace = {}
    checkpoint = create_checkpoint(state, iteration_count)
    iteration = 0
    is_finished = False
    with track_progress(description, iteration_count) as advance_progress:
        while not is_finished:
            previous_iteration = iteration
            iteration += 1
            is_finished = bool(run_step(iteration, trace))
            if checkpoint is not None:
                iteration, is_finished = checkpoint.save_or_resume(iteration, is_finished, trace)
            advance_progress(iteration - previous_iteration)
    return trace


def run_until_converged(
    description: str,
    state: object,
    iterations: int | None,
    run_step: Callable[[], float],
    has_converged: ConvergenceTest,
    max_iterations: int = 200,
) -> Trace:
    """Repeat `run_step`, which returns the objective, exactly `iterations` times.

    If `iterations` is None, stop once `has_converged` returns true, or after `max_iterations`.
    """

    def run_traced_step(iteration: int, trace: Trace) -> bool:
        trace[iteration] = run_step()
        if iteration == (iterations or max_iterations):
            return True
        return iterations is None and has_converged(list(trace.values()))

    return run_iterations(description, state, iterations, run_traced_step)


def make_convergence_test(tolerance: float, min_iterations: int) -> ConvergenceTest:
    """Return a test that the last change is at most `tolerance` times the total change."""

    def has_converged(objectives: list[float]) -> bool:
        if len(objectives) < max(min_iterations, 2):
            return False
        last_change = abs(objectives[-1] - objectives[-2])
        total_change = abs(objectives[-1] - objectives[0])
        return last_change <= tolerance * total_change

    return has_converged
