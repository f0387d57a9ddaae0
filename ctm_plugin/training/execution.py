"""Running a fit on an executor, and restarting it after the loss of a worker."""

from collections.abc import Callable

from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel import ClientLike, Executor, WorkerLostError, open_executor
from ctm_plugin.training.checkpointing import suspend_checkpoints
from ctm_plugin.utils import limit_blas_threads, log_status

_MAX_ATTEMPTS = 4


def run_fit[Result](
    fit: Callable[[Executor], Result], workers: int | None, client: ClientLike | None = None
) -> Result:
    """Return `fit(executor)`. If a worker is lost, `fit` restarts and gives the same result."""
    with limit_blas_threads(), open_executor(workers, client) as executor:
        if not executor.is_remote:
            return fit(executor)
        for _ in range(_MAX_ATTEMPTS):
            try:
                with suspend_checkpoints():  # The state of the shards is on the workers.
                    return fit(executor)
            except WorkerLostError:
                log_status("A worker was lost. Restarting this stage of the fit.")
    raise InputError(
        f"Workers were lost {_MAX_ATTEMPTS} times. See their logs for the cause; "
        "if they ran out of memory, add workers."
    )
