"""Takes a stream of texts a part at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def batches_of(
    items: Iterable[T], room: int, size: Callable[[Any], int] = len, most: int | None = None
) -> Iterator[list[T]]:
    """A batch ends once it fills `room`, with one for each line end, or has `most` items."""
    batch: list[T] = []
    filled = 0
    for item in items:
        batch.append(item)
        filled += size(item) + 1
        if filled >= room or len(batch) == most:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
