"""The ownership rule: a writer may delete only files that the manifest or the journal lists.

A writer lists a file in the journal before it creates or unlinks it. Whatever a killed process
leaves is therefore listed, and the next writer deletes it. Names are never matched by pattern.
"""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

from ctm_plugin.storage.atomic import Permissions, write_atomically

JOURNAL_NAME = ".ctm.journal"
TEMPORARY_NAME = ".ctm.partial"


def read_journal(directory: Path) -> set[str]:
    """Return the names of the files that the journal of `directory` lists."""
    try:
        names = json.loads((directory / JOURNAL_NAME).read_bytes())["files"]
        # A copied directory is untrusted, so an entry must not point outside it.
        return {name for name in names if Path(name).name == name}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return set()


def record_files(
    directory: Path, names: Iterable[str], permissions: Permissions | None = None
) -> None:
    """Add `names` to the journal of `directory`."""
    content = json.dumps({"files": sorted(read_journal(directory).union(names))})
    (directory / TEMPORARY_NAME).unlink(missing_ok=True)
    with write_atomically(directory / JOURNAL_NAME, permissions, TEMPORARY_NAME) as file:
        file.write(content.encode())


def delete_recorded_files(directory: Path, referenced_names: Collection[str] = ()) -> None:
    """Delete the files in the journal, except `referenced_names`, and then the journal."""
    is_complete = True
    for name in [TEMPORARY_NAME, *read_journal(directory).difference(referenced_names)]:
        try:
            (directory / name).unlink(missing_ok=True)
        except OSError:  # Windows cannot delete a mapped file; the next writer tries again.
            is_complete = False
    if is_complete:
        (directory / JOURNAL_NAME).unlink(missing_ok=True)
