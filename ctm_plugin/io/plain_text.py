"""Reading plain text with one document per line."""

from array import array
from collections.abc import Iterable, Iterator

from ctm_plugin.io.table import EmptyFileError, Table
from ctm_plugin.utils import iter_batches


def read_plain_text(lines: Iterable[str], source: str) -> Iterator[Table]:
    """Yield the non-blank lines in batches, as the column "text"."""
    numbered_texts = (
        (number, text) for number, line in enumerate(lines, 1) if (text := line.strip())
    )
    for batch in iter_batches(numbered_texts, lambda numbered_text: len(numbered_text[1])):
        if not batch:
            raise EmptyFileError(f"{source} is empty.")
        line_numbers = array("q", [number for number, _ in batch])
        yield Table(source, {"text": [text for _, text in batch]}, line_numbers)
