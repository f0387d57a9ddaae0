"""Checking and writing the files that --output and --plot name."""

import glob
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import write_atomically

# The fields of `Output` and `Plot` that hold a path to write to, and their options.
_OUTPUT_OPTIONS = {"output_path": "--output", "plot_path": "--plot"}


def check_output_paths(paths: Mapping[str, Path]) -> None:
    """Raise if an output cannot be written, or would overwrite another of a command's `paths`."""
    for parameter, option in _OUTPUT_OPTIONS.items():
        if parameter in paths:
            other_paths = [path for name, path in paths.items() if name != parameter]
            _check_output_path(option, paths[parameter], other_paths)


def _check_output_path(option: str, output_path: Path, other_paths: list[Path]) -> None:
    target = output_path.resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{option} must be a file in an existing directory; got {output_path}.")
    # An input may be a glob pattern, and may be absolute, which `Path.glob` rejects.
    matches = [Path(match) for path in other_paths for match in glob.glob(str(path))]  # noqa: PTH207
    for path in other_paths + matches:
        if _is_overwritten(target, path):
            raise InputError(f"{option} would overwrite the input {path}. Choose another file.")


def _is_overwritten(target: Path, path: Path) -> bool:
    """Return whether the resolved `target` is `path`, a link to it, or an existing file in it."""
    if target == path.resolve():
        return True
    if not (target.exists() and path.exists()):
        return False
    return target.samefile(path) or target.is_relative_to(path.resolve())


@contextmanager
def open_output_file(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 text file that replaces `path` atomically if the block succeeds."""
    try:
        with write_atomically(path) as binary_file:
            text_file = io.TextIOWrapper(binary_file, "utf-8", "replace", newline="")
            try:
                yield text_file
            finally:
                text_file.detach()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
