"""The executor for Dask, which runs shards as actors and all other work as tasks."""

import asyncio
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker, get_worker

from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel.dask_payload import OpaquePayload, resolve_reference
from ctm_plugin.parallel.dask_shards import RemoteShards
from ctm_plugin.parallel.executor import Cluster, Executor, Shards
from ctm_plugin.parallel.reference import get_reference
from ctm_plugin.utils import ThreadPool, collect_warnings, emit_warning, format_value

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60
_WORKER_POLL_SECONDS = 0.2


def _store_payload[Content](payload: OpaquePayload[Content]) -> OpaquePayload[Content]:
    """An identity task, whose result Dask keeps on the cluster for other tasks to share."""
    return payload


def _execute_task(
    shared_args: OpaquePayload[list[object]], call: OpaquePayload[list[Any]], use_all_threads: bool
) -> OpaquePayload[tuple[object, list[str]]]:
    """Run one call on a worker, and return its result and its warnings."""
    function, *args = call.content
    thread_count = get_worker().state.nthreads if use_all_threads else 1
    with collect_warnings() as messages:
        result = function(*map(resolve_reference, shared_args.content), *args, thread_count)
    return OpaquePayload((result, messages))


def _get_task_result(future: Future) -> Any:
    """Wait for `_execute_task`, emit its warnings in this process, and return its result."""
    try:
        result, messages = future.result().content
    except KilledWorker as error:
        raise InputError(
            "A task terminated every worker that ran it. See the workers' logs for the cause."
        ) from error
    for message in messages:
        emit_warning(message)
    return result


async def _can_connect(client: Client, addresses: Iterable[str]) -> bool:
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
            await asyncio.gather(*(client.rpc(address).identity() for address in addresses))
    except OSError:  # This includes TimeoutError.
        return False
    return True


def _partition_rows(indptr: np.ndarray, partition_count: int) -> list[int]:
    """Return the bounds of up to `partition_count` row ranges with similar numbers of nonzeros."""
    nonzero_count = indptr[-1]
    splits = np.searchsorted(indptr, np.linspace(0, nonzero_count, partition_count + 1)[1:-1])
    # Distinct splits strictly within the nonzeros give every range at least one nonzero.
    splits = splits[(indptr[splits] > 0) & (indptr[splits] < nonzero_count)]
    return [0, *np.unique(splits).tolist(), len(indptr) - 1]


class ClusterExecutor(Executor):
    """Runs shards and tasks on the workers of `client`. `exit_stack` closes when the job ends."""

    is_remote = True

    def __init__(
        self, client: Client, partitions: int | None, threads: ThreadPool, exit_stack: ExitStack
    ) -> None:
        super().__init__(threads)
        self._exit_stack = exit_stack
        self._client = client
        self._partition_count = partitions or len(self._wait_for_workers())

    def create_shards[Shard](
        self, indptr: np.ndarray, build_shard: Callable[..., Shard], *args: object
    ) -> Shards[Shard]:
        bounds = _partition_rows(indptr, self._partition_count)
        thread_counts = self._wait_for_workers()
        self._configure_routing(thread_counts.keys())
        shards: RemoteShards[Shard] = RemoteShards(self._client, bounds, thread_counts)
        shards.build_shards(build_shard, *args)
        return shards

    def run_task[Result](
        self, function: Callable[..., Result], source: object, *args: object
    ) -> Result:
        if source is not None and get_reference(source) is None:
            return super().run_task(function, source, *args)
        return next(self._iter_results(function, [source], [args], use_all_threads=True))

    def stream_tasks[Result](
        self,
        function: Callable[..., Result],
        shared_args: Sequence[object],
        calls: Iterable[Iterable[object]],
    ) -> Iterator[Result]:
        return self._iter_results(function, shared_args, calls, use_all_threads=False)

    def _wait_for_workers(self) -> dict[str, int]:
        """Return each worker's thread count by address, once there is at least one worker."""
        deadline = time.monotonic() + _WORKER_TIMEOUT_SECONDS
        while not (thread_counts := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"No worker joined the cluster in {_WORKER_TIMEOUT_SECONDS} seconds. "
                    "Start one with `dask worker`."
                )
            time.sleep(_WORKER_POLL_SECONDS)
        return thread_counts

    def _configure_routing(self, addresses: Iterable[str]) -> None:
        """Send actor calls directly to workers, unless the user has set direct_to_workers.

        By default Dask relays them through the scheduler, which then carries every sweep's counts.
        That remains the route to workers that accept no connection from this machine.
        """
        client = self._client

        def reset_routing() -> None:
            client.direct_to_workers = None

        if client.direct_to_workers is None:
            client.direct_to_workers = client.sync(_can_connect, client, addresses)
            self._exit_stack.callback(reset_routing)

    def _iter_results[Result](
        self,
        function: Callable[..., Result],
        shared_args: Sequence[object],
        calls: Iterable[Iterable[object]],
        *,
        use_all_threads: bool,
    ) -> Iterator[Result]:
        """Yield the results in order. Tasks are stateless, so Dask retries a lost one itself."""
        portable_args = [get_reference(argument) or argument for argument in shared_args]
        shared_future = self._submit_task(_store_payload, OpaquePayload(portable_args))
        max_pending = 2 * sum(self._wait_for_workers().values())
        futures: deque[Future] = deque()
        for args in calls:
            call = OpaquePayload([function, *args])
            futures.append(self._submit_task(_execute_task, shared_future, call, use_all_threads))
            if len(futures) > max_pending:
                yield _get_task_result(futures.popleft())
        while futures:
            yield _get_task_result(futures.popleft())

    def _submit_task(self, function: Callable[..., object], *args: object) -> Future:
        with warnings.catch_warnings():
            # Dask advises scattering instead, but scattered data is lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *args, pure=False)


def _create_client(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {format_value(address)}. "
            "Pass the address that `dask scheduler` printed."
        ) from error


def _is_connected(client: Client) -> bool:
    channel = client.scheduler_comm
    return bool(client.status == "running" and channel and not channel.comm.closed())


@contextmanager
def connect_cluster(cluster: Cluster, threads: ThreadPool) -> Iterator[ClusterExecutor]:
    """Yield an executor for `cluster`. A client that is created here is closed on exit."""
    with ExitStack() as stack:
        client = cluster.client
        if isinstance(client, str):
            client = stack.enter_context(_create_client(client))
        stack.enter_context(client.as_current())
        try:
            yield ClusterExecutor(client, cluster.partitions, threads, stack)
        except (OSError, CancelledError) as error:
            if _is_connected(client):
                raise
            raise InputError(
                "The connection to the Dask scheduler was lost. Restart it, and run the job again."
            ) from error
