"""Splitting a stream into batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator

_MAX_BATCH_CHARACTERS = 2_000_000
MAX_BATCH_ROWS = 10_000


def iter_batches[Item](
    items: Iterable[Item], count_characters: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Yield consecutive batches of `items`. An empty stream yields one empty batch."""
    batch: list[Item] = []
    character_count = 0
    for item in items:
        if character_count >= _MAX_BATCH_CHARACTERS or len(batch) >= MAX_BATCH_ROWS:
            yield batch
            batch = []
            character_count = 0
        batch.append(item)
        character_count += count_characters(item)
    yield batch
