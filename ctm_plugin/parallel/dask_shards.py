"""Shards that live on Dask workers, as actors."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import cycle, islice, pairwise
from typing import Any, Concatenate

import numpy as np
from distributed import Actor, BaseActorFuture, Client, Future, KilledWorker

from ctm_plugin.parallel.dask_payload import (
    OpaquePayload,
    RowReference,
    resolve_reference,
    select_rows,
)
from ctm_plugin.parallel.executor import PerShard, RowSplit, Shards, WorkerLostError
from ctm_plugin.utils import ThreadPool, split_evenly

_MAX_VALUES_PER_FETCH = 4_000_000
_LIVENESS_CHECK_SECONDS = 1


class ShardActor:
    """The actor that owns one shard. Dask calls `call_method`, which calls the other methods."""

    def __init__(self, thread_count: int) -> None:
        self._threads = ThreadPool(thread_count)
        self._shard: object = None
        self._output = np.empty(0)

    def call_method(self, call: OpaquePayload[list[Any]]) -> OpaquePayload[Any]:
        """Call a method of this class. The payload holds the method and then its arguments."""
        method, *args = call.content
        return OpaquePayload(method(self, *args))

    def create_shard(self, build_shard: Callable[..., object], *args: object) -> None:
        self._shard = build_shard(*map(resolve_reference, args), self._threads)

    def call_shard(self, method: Callable[..., object], *args: object) -> object:
        return method(self._shard, *args)

    def fill_output(
        self, shape: tuple[int, int], method: Callable[..., object], *args: object
    ) -> None:
        self._output = np.zeros(shape, np.float32)
        method(self._shard, *args, self._output)

    def fetch_output(self, start: int, stop: int) -> np.ndarray:
        """Return some rows of the output, which is released with its last row."""
        rows = self._output[start:stop]
        if stop == len(self._output):
            self._output = np.empty(0)
        return rows


@contextmanager
def detect_worker_loss() -> Iterator[None]:
    """Raise `WorkerLostError` for each of the errors by which Dask reports a lost actor."""
    try:
        yield
    except (OSError, CancelledError, KilledWorker) as error:
        raise WorkerLostError from error
    except RuntimeError as error:  # "Worker holding Actor was lost."
        if "Actor" in str(error):
            raise WorkerLostError from error
        raise
    except KeyError as error:  # The key of an actor starts with the name of its class.
        if ShardActor.__name__ in str(error):
            raise WorkerLostError from error
        raise


class RemoteShards[Shard](Shards[Shard]):
    """One actor for each row range of `bounds`, assigned to the workers in turn.

    thread_counts: by worker address, the number of threads.
    """

    def __init__(self, client: Client, bounds: list[int], thread_counts: Mapping[str, int]) -> None:
        self._client = client
        self._ranges = list(pairwise(bounds))
        self._worker_addresses = list(islice(cycle(sorted(thread_counts)), len(self._ranges)))
        # Dask deletes an actor when its future is released.
        self._actor_futures = [
            client.submit(
                ShardActor, thread_counts[address], actor=True, workers=[address], pure=False
            )
            for address in self._worker_addresses
        ]
        with detect_worker_loss():
            self._actors: list[Actor] = list(map(self._wait_for_result, self._actor_futures))

    def build_shards(self, build_shard: Callable[..., Shard], *args: object) -> None:
        """Create each actor's shard by `build_shard(*args, threads)`."""
        self._call_actors(ShardActor.create_shard, build_shard, *args)

    def call_each[Result](
        self, method: Callable[Concatenate[Shard, ...], Result], *args: object
    ) -> list[Result]:
        return self._call_actors(ShardActor.call_shard, method, *args)

    def fill_rows(
        self, out: np.ndarray, method: Callable[Concatenate[Shard, ...], object], *args: object
    ) -> np.ndarray:
        width = out.shape[1]
        shapes = PerShard([(stop - start, width) for start, stop in self._ranges])
        self._call_actors(ShardActor.fill_output, shapes, method, *args)
        with detect_worker_loss():
            for actor, (shard_start, shard_stop) in zip(self._actors, self._ranges, strict=True):
                shard_out = out[shard_start:shard_stop]
                bounds = split_evenly(shard_stop - shard_start, _MAX_VALUES_PER_FETCH // width)
                for start, stop in pairwise(bounds):
                    call = OpaquePayload([ShardActor.fetch_output, start, stop])
                    shard_out[start:stop] = self._wait_for_result(actor.call_method(call)).content
        return out

    def _call_actors(self, method: Callable[..., object], *args: object) -> list[Any]:
        """Call a method of `ShardActor` on all actors concurrently."""
        futures = []
        with detect_worker_loss():
            for shard_index, actor in enumerate(self._actors):
                shard_args = [self._split_argument(argument, shard_index) for argument in args]
                futures.append(actor.call_method(OpaquePayload([method, *shard_args])))
            return [self._wait_for_result(future).content for future in futures]

    def _split_argument(self, argument: object, shard_index: int) -> object:
        """Return the part of `argument` that one shard receives."""
        if isinstance(argument, PerShard):
            return argument.values[shard_index]
        if not isinstance(argument, RowSplit):
            return argument
        row_range = slice(*self._ranges[shard_index])
        rows = row_range if argument.row_indices is None else argument.row_indices[row_range]
        if argument.reference is not None:
            return RowReference(argument.reference, rows)
        return select_rows(argument.matrix, rows)

    def _wait_for_result(self, future: Future | BaseActorFuture) -> Any:
        """Return the result of `future`, polling the workers since a lost call never completes."""
        while True:
            try:
                return future.result(timeout=_LIVENESS_CHECK_SECONDS)
            except TimeoutError:
                if not self._client.nthreads().keys() >= set(self._worker_addresses):
                    raise WorkerLostError from None
