"""The concurrency rule: queries read a snapshot, and updates publish a new one under a lock.

An object's state is its `__dict__`. An update runs on a copy of that dict and then replaces it in
one assignment. So a query never waits and never sees a partial update, no update is lost, and a
failed update changes nothing. An update rebinds attributes, and never mutates their values.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

LOCK_ATTRIBUTE = "_update_lock"


def _bind_state[Owner](owner: Owner, state: dict[str, Any]) -> Owner:
    instance = object.__new__(type(owner))
    instance.__dict__ = state
    return instance


def get_snapshot[Owner](owner: Owner) -> Owner:
    """Return an instance that shares the current state, caches included, and no later update."""
    return _bind_state(owner, vars(owner))


def get_update_lock(owner: object) -> threading.RLock:
    """Return the reentrant lock that every update of `owner` holds."""
    return vars(owner).setdefault(LOCK_ATTRIBUTE, threading.RLock())


def use_snapshot[Owner, **Parameters, Result](
    method: Callable[Concatenate[Owner, Parameters], Result],
) -> Callable[Concatenate[Owner, Parameters], Result]:
    """Decorate a method that only reads the fitted state."""

    @wraps(method)
    def run_query(self: Owner, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return method(get_snapshot(self), *args, **kwargs)

    return run_query


def publish_update[Owner, **Parameters, Result](
    method: Callable[Concatenate[Owner, Parameters], Result],
) -> Callable[Concatenate[Owner, Parameters], Result]:
    """Decorate a method that changes or saves the fitted state."""

    @wraps(method)
    def run_update(self: Owner, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        with get_update_lock(self):
            draft = _bind_state(self, vars(self).copy())
            result = method(draft, *args, **kwargs)
            self.__dict__ = vars(draft)
        return self if result is draft else result

    return run_update
