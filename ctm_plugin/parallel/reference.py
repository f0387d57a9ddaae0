"""References to saved objects, which a worker loads from disk instead of receiving them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, runtime_checkable


class Reference[Value]:
    """A picklable function that loads a value, which is called at most once per process."""

    def __init__(self, load_value: Callable[[], Value]) -> None:
        self._load_value = load_value

    @cached_property
    def value(self) -> Value:
        """The loaded value, which is not pickled."""
        return self._load_value()

    def __reduce__(self) -> tuple[object, ...]:
        return Reference, (self._load_value,)


@runtime_checkable
class _Referable(Protocol):
    def __reference__(self) -> Reference[Any] | None: ...


def get_reference[Value](value: Value) -> Reference[Value] | None:
    """Return a reference to `value`, if a directory holds exactly that value."""
    return value.__reference__() if isinstance(value, _Referable) else None
