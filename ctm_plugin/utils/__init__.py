"""Validation, the id index, sparse matrices, threads, memory limits and status messages."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
