"""Selecting the local executor or the Dask executor."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctm_plugin.parallel.executor import ClientLike, Cluster, Executor
from ctm_plugin.utils import ThreadPool, require_extra


@contextmanager
def open_executor(workers: int | None, client: ClientLike | None) -> Iterator[Executor]:
    """Yield an executor with `workers` local threads, which uses Dask unless `client` is None."""
    if client is None:
        with ThreadPool(workers) as threads:
            yield Executor(threads)
        return
    cluster = client if isinstance(client, Cluster) else Cluster(client)
    with require_extra("distributed", "A cluster"):
        from ctm_plugin.parallel.dask_executor import connect_cluster
    with ThreadPool(workers) as threads, connect_cluster(cluster, threads) as executor:
        yield executor
