"""Executors that run tasks and sharded state on local threads or on a Dask cluster."""
