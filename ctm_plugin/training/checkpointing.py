"""Checkpoints, from which an interrupted fit resumes.

A fit is a fixed sequence of loops, and each loop saves to its own file. A resumed fit starts from
the beginning. Each loop repeats its first iteration and compares the resulting state with a saved
fingerprint, which shows whether the data and settings are the same; then it loads the saved state.
"""

import json
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import (
    TEMPORARY_NAME,
    Permissions,
    compute_digest,
    delete_recorded_files,
    read_journal,
    record_files,
    write_atomically,
)
from ctm_plugin.utils import PathLike, check_float, emit_warning, log_status

# The interval between saves is at least this multiple of a save's duration.
_MIN_INTERVAL_RATIO = 10
_OWNER_ONLY = Permissions(0o600)


@dataclass
class _Schedule:
    """Where and when the loops within one `checkpoints` block save."""

    directory: Path
    interval_seconds: float
    next_save_time: float
    loop_indices: Iterator[int] = field(default_factory=count)


_active_schedule: ContextVar[_Schedule | None] = ContextVar("active_schedule", default=None)


@contextmanager
def checkpoints(folder: PathLike, *, resume: bool = False, every: float = 30) -> Iterator[None]:
    """Make the fits within a `with` block save their state periodically, so that they can resume.

    A resumed fit gives exactly the model of an uninterrupted one. The checkpoints are deleted when
    the block ends without an exception. A fit on a Dask cluster saves none.

    Parameters
    ----------
    folder : str or path
        The directory for the checkpoints. It is created when the first one is saved.
    resume : bool, default=False
        Continue from the checkpoints in `folder`, if there are any. The block must run the same
        fits, with the same data and settings, on the same kind of machine.
    every : float, default=30
        The minimum interval between saves, in seconds. It is extended to ten times the duration
        of a save, if that is longer. With 0, every iteration is saved.

    Raises
    ------
    InputError
        If `folder` contains checkpoints and `resume` is false, or if they belong to another fit.

    Examples
    --------
    >>> from pathlib import Path
    >>> with ctm.checkpoints("unfinished", resume=True, every=0):
    ...     model = ctm.LDA(4, iterations=5).fit(corpus)
    ...     Path("unfinished/checkpoint-0.npz").exists()
    True
    >>> Path("unfinished").exists()
    False
    """
    directory = Path(folder)
    interval_seconds = check_float("every", every)
    schedule = _Schedule(directory, interval_seconds, time.monotonic() + interval_seconds)
    has_checkpoints = _has_checkpoints(directory)
    if has_checkpoints and not resume:
        raise InputError(
            f"{folder} contains the checkpoints of an unfinished fit. Continue it with --resume "
            "(resume=True in Python), or delete that directory to start a new fit."
        )
    if resume and not has_checkpoints:
        log_status("There is no checkpoint to resume from. Starting a new fit.")
    try:
        with _set_schedule(schedule):
            yield
    except KeyboardInterrupt:
        if _has_checkpoints(directory):
            log_status("Stopped. To continue, run it again with --resume (resume=True in Python).")
        raise
    with suppress(OSError):
        delete_recorded_files(directory)
        directory.rmdir()


def _has_checkpoints(directory: Path) -> bool:
    return directory.is_dir() and any(
        (directory / name).exists() for name in read_journal(directory)
    )


@contextmanager
def _set_schedule(schedule: _Schedule | None) -> Iterator[None]:
    token = _active_schedule.set(schedule)
    try:
        yield
    finally:
        _active_schedule.reset(token)


def suspend_checkpoints() -> AbstractContextManager[None]:
    """Return a context in which no loop saves or resumes."""
    return _set_schedule(None)


type State = dict[str, Any]


@runtime_checkable
class Checkpointable(Protocol):
    """An object that the iterations of a loop mutate."""

    def get_state(self) -> State:
        """Return, without copying, everything that the iterations mutate.

        A value is an array, a number, a random generator, None, a `Checkpointable`, or a list or
        tuple of arrays and `Checkpointable`s.
        """

    def set_state(self, state: State) -> None:
        """Adopt `state`, the result of `get_state` with its values restored."""


def _iter_arrays(value: object, key: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each array, number and generator within `value` as an array, with its unique key."""
    if isinstance(value, Checkpointable):
        for name, member in value.get_state().items():
            yield from _iter_arrays(member, f"{key}.{name}")
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            yield from _iter_arrays(member, f"{key}.{index}")
    elif isinstance(value, np.random.Generator):
        yield key, np.array(json.dumps(value.bit_generator.state))
    elif value is not None:
        yield key, np.asarray(value)


def _restore_value(value: object, key: str, saved: Mapping[str, np.ndarray]) -> object:
    """Return `value` as it was saved. Arrays are restored in place, to keep their alignment."""
    if isinstance(value, Checkpointable):
        state = value.get_state()
        value.set_state(
            {name: _restore_value(state[name], f"{key}.{name}", saved) for name in state}
        )
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            _restore_value(member, f"{key}.{index}", saved)
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = json.loads(saved[key].item())
    elif value is not None:
        array = saved[key]
        if not isinstance(value, np.ndarray) or value.shape != array.shape:
            return array if array.ndim else array.item()
        value[...] = array
    return value


class Checkpoint:
    """The checkpoint file of one loop."""

    def __init__(self, schedule: _Schedule, state: object, iteration_count: int | None) -> None:
        self._schedule = schedule
        self._state = state
        self._iteration_count = iteration_count
        self._fingerprint = ""
        self._path = schedule.directory / f"checkpoint-{next(schedule.loop_indices)}.npz"
        if self._path.exists() and self._path.name not in read_journal(schedule.directory):
            raise InputError(
                f"{self._path} exists and is not a checkpoint of this release. "
                "Move it, or choose another directory."
            )

    def save_or_resume(
        self, iteration: int, is_finished: bool, trace: dict[int, float]
    ) -> tuple[int, bool]:
        """Call after each iteration. Return the first two arguments, or their saved values."""
        if iteration == 1:
            self._fingerprint = self._compute_fingerprint(trace)
            if self._path.exists():
                return self._load_state(trace)
        is_due = time.monotonic() >= self._schedule.next_save_time
        if is_due or (is_finished and self._path.exists()):
            position = [self._fingerprint, iteration, is_finished, list(trace.items())]
            self._save_state(json.dumps(position))
        return iteration, is_finished

    def _get_arrays(self) -> dict[str, Any]:
        return dict(_iter_arrays(self._state, "state"))

    def _compute_fingerprint(self, trace: dict[int, float]) -> str:
        arrays = map(np.ascontiguousarray, self._get_arrays().values())
        return compute_digest(repr((self._iteration_count, trace)).encode(), *arrays)

    def _save_state(self, position: str) -> None:
        start_time = time.monotonic()
        directory = self._schedule.directory
        try:
            directory.mkdir(parents=True, exist_ok=True)
            (directory / TEMPORARY_NAME).unlink(missing_ok=True)
            if not self._path.exists():
                record_files(directory, [self._path.name])
            with write_atomically(self._path, _OWNER_ONLY, TEMPORARY_NAME) as file:
                np.savez(file, **self._get_arrays(), position=position)
        except OSError as error:
            emit_warning(
                f"Cannot write a checkpoint in {directory}: {error.strerror}. The fit continues."
            )
        end_time = time.monotonic()
        interval_seconds = self._schedule.interval_seconds
        if interval_seconds > 0:
            interval_seconds = max(interval_seconds, _MIN_INTERVAL_RATIO * (end_time - start_time))
        self._schedule.next_save_time = end_time + interval_seconds

    def _load_state(self, trace: dict[int, float]) -> tuple[int, bool]:
        remedy = f"Delete {self._schedule.directory} to start a new fit."
        try:
            with np.load(self._path) as saved:
                position = json.loads(saved["position"].item())
                fingerprint, iteration, is_finished, objectives = position
                if fingerprint == self._fingerprint:
                    _restore_value(self._state, "state", saved)
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise InputError(f"The checkpoint {self._path} is damaged. {remedy}") from error
        if fingerprint != self._fingerprint:
            raise InputError(
                f"The checkpoint {self._path} was written with other data or settings, or on "
                f"another machine. To resume, repeat the original command. {remedy}"
            )
        trace.update(objectives)
        log_status(f"Resuming after iteration {iteration:,}.")
        return iteration, is_finished


def create_checkpoint(state: object, iteration_count: int | None) -> Checkpoint | None:
    """Return the checkpoint for the next loop, or None outside a `checkpoints` block."""
    schedule = _active_schedule.get()
    return None if schedule is None else Checkpoint(schedule, state, iteration_count)
