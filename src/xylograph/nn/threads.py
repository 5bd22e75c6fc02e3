"""Batches side by side on a CPU, for a network so small that reading its text takes as long as it does."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

from xylograph.nn.device import best_device
from xylograph.runtime.pool import in_order

Batch = TypeVar("Batch")
Result = TypeVar("Result")
# More would only wait for the interpreter's lock.
_MOST_WORKERS = 4


def side_by_side(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Each batch's result, in order. The workers share out the threads that torch would use."""
    batches, threads = iter(batches), torch.get_num_threads()
    first = list(islice(batches, 2))
    workers = min(threads, _MOST_WORKERS)
    if len(first) < 2 or workers == 1 or best_device().type != "cpu":
        yield from map(work, chain(first, batches))
        return

    def begin() -> None:
        torch.get_num_threads()  # a thread takes the process's number when it first asks, and keeps its own
        torch.set_num_threads(threads // workers)

    try:
        with ThreadPoolExecutor(workers, initializer=begin) as pool:
            yield from in_order((pool.submit(work, batch) for batch in chain(first, batches)), workers)
    finally:
        torch.set_num_threads(threads)  # for threads that start later
