"""The executor interface, its local implementation, and the description of a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Protocol, runtime_checkable

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel.reference import Reference
from ctm_plugin.utils import SparseMatrix, ThreadPool, check_integer, format_value

if TYPE_CHECKING:
    from distributed import Client

_MAX_PARTITIONS = 4096


@runtime_checkable
class _DaskClient(Protocol):
    """Identifies a `distributed.Client` without importing the optional package."""

    scheduler_info: Callable[..., object]


@dataclass(frozen=True)
class Cluster:
    """A Dask cluster, with the number of partitions into which a fit splits the documents.

    Every `client` parameter also accepts a Dask client or an address directly, so a `Cluster` is
    needed only to set `partitions`. It requires the `distributed` extra, here and on the workers.

    Parameters
    ----------
    client : distributed.Client or str
        A client, or the address of a scheduler. A connection to an address lasts for one job.
    partitions : int, optional
        The number of partitions, from 1 to 4,096. By default, one per worker. A fit depends on the
        number of partitions and not on the number of workers, so set it to reproduce a model on
        another cluster.

    Examples
    --------
    Creating a `Cluster` opens no connection. Pass it as in `model.fit(corpus, client=cluster)`.

    >>> cluster = ctm.Cluster("tcp://127.0.0.1:8786", partitions=8)
    >>> cluster.partitions
    8
    """

    client: "Client | str"
    partitions: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.client, str | _DaskClient):
            raise InputError(
                "client must be a Dask Client or a scheduler's address; "
                f"got {format_value(self.client)}."
            )
        if self.partitions is not None:
            check_integer("partitions", self.partitions, 1, _MAX_PARTITIONS)


type ClientLike = Client | Cluster | str
"""A Dask client, a `Cluster`, or a scheduler's address."""


class WorkerLostError(Exception):
    """A worker exited, and the state of its shards is lost."""


@dataclass(frozen=True)
class RowSplit[Matrix: np.ndarray | SparseMatrix]:
    """An argument of which each shard receives its own rows.

    reference: lets a worker load `matrix` from disk, instead of receiving its rows.
    row_indices: if set, the argument is `matrix[row_indices]`.
    """

    matrix: Matrix
    reference: Reference[Any] | None = None
    row_indices: np.ndarray | None = None


@dataclass(frozen=True)
class PerShard:
    """An argument with one value for each shard."""

    values: Sequence[object]


def _resolve_local_argument(argument: object) -> object:
    """Return what a shard that owns all rows receives for `argument`."""
    if isinstance(argument, RowSplit):
        rows = argument.row_indices
        return argument.matrix if rows is None else argument.matrix[rows]
    return argument.values[0] if isinstance(argument, PerShard) else argument


class Shards[Shard]:
    """Objects that each own a range of rows. Locally, a single shard owns all rows.

    An argument of a call may be a `RowSplit` or a `PerShard`, of which each shard gets its part.
    """

    def __init__(self, shard: Shard) -> None:
        self._shard = shard

    def call_each[Result](
        self, method: Callable[Concatenate[Shard, ...], Result], *args: object
    ) -> list[Result]:
        """Call `method(shard, *args)` on every shard, and return the results in order."""
        return [method(self._shard, *map(_resolve_local_argument, args))]

    def fill_rows(
        self, out: np.ndarray, method: Callable[Concatenate[Shard, ...], object], *args: object
    ) -> np.ndarray:
        """Call a method whose last argument is the shard's rows of `out`, which it must write."""
        self.call_each(method, *args, out)
        return out

    def sum_results(
        self, method: Callable[Concatenate[Shard, ...], np.ndarray], *args: object
    ) -> np.ndarray:
        """Return the sum of the results of `call_each`."""
        results = self.call_each(method, *args)
        return sum(results[1:], results[0])

    def get_state(self) -> dict[str, Any]:
        """Return the checkpoint state of the local shard."""
        return {"shard": self._shard}

    def set_state(self, state: dict[str, Any]) -> None:
        """Adopt a restored checkpoint state."""
        self._shard = state["shard"]


class Executor:
    """Runs shards and tasks in this process. `threads` is local in every subclass too."""

    is_remote = False

    def __init__(self, threads: ThreadPool) -> None:
        self.threads = threads

    def create_shards[Shard](
        self, indptr: np.ndarray, build_shard: Callable[..., Shard], *args: object
    ) -> Shards[Shard]:
        """Create shards by `build_shard(*args, threads)`, balancing the nonzeros of `indptr`."""
        return Shards(build_shard(*map(_resolve_local_argument, args), self.threads))

    def run_task[Result](
        self, function: Callable[..., Result], source: object, *args: object
    ) -> Result:
        """Return `function(source, *args, workers)`, remotely if `source` is None or is saved."""
        return function(source, *args, self.threads.workers)

    def stream_tasks[Result](
        self,
        function: Callable[..., Result],
        shared_args: Sequence[object],
        calls: Iterable[Iterable[object]],
    ) -> Iterator[Result]:
        """Yield `function(*shared_args, *args, workers)` for each `args` of `calls`, in order."""
        return (function(*shared_args, *args, self.threads.workers) for args in calls)
