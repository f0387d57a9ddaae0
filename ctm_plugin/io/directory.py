"""Reading a directory with one document per text file."""

from collections.abc import Iterator
from pathlib import Path

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import get_file_type, iter_lines
from ctm_plugin.io.table import Table
from ctm_plugin.utils import emit_warning, iter_batches

_TEXT_FILE_TYPES = (".txt", ".text", ".md", ".rst", "")


def read_directory(directory: Path, encoding: str | None) -> Iterator[Table]:
    """Yield the files in batches: id (the relative path without its suffix), text and folder."""
    files = (
        (path, "".join(iter_lines(directory / path, encoding)))
        for path in _list_text_files(directory)
    )
    for batch in iter_batches(files, lambda file: len(file[1])):
        columns = {
            "id": [_remove_suffix(path) for path, _ in batch],
            "text": [text for _, text in batch],
            "folder": [path.parent.as_posix() for path, _ in batch],
        }
        yield Table(str(directory), columns)


def _list_text_files(directory: Path) -> list[Path]:
    """Return the sorted relative paths of the text files that are not hidden."""
    paths = sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    visible_paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    text_paths = [path for path in visible_paths if get_file_type(path) in _TEXT_FILE_TYPES]
    if not text_paths:
        raise InputError(
            f"The directory {directory} contains no .txt, .md or .rst file. Pass a file instead."
        )
    if other_paths := sorted(set(visible_paths) - set(text_paths)):
        emit_warning(
            f"{len(other_paths):,} files in {directory} are not text, and are skipped "
            f"(first: {str(other_paths[0])!r})."
        )
    return text_paths


def _remove_suffix(path: Path) -> str:
    name = path.as_posix()
    return name[: name.lower().rindex(get_file_type(path))]
