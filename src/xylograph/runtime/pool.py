"""Work shared among the machine's cores, with its results in order.

The pool is loky's, which starts fresh processes on every system, and does not import the user's script
again in them as multiprocessing would.
"""

import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from functools import lru_cache
from itertools import chain, count, islice
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from xylograph.runtime.progress import log, show_logs
from xylograph.runtime.worker import collect_seldom, deaf_to_ctrl_c, exit_with_parent, keep_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

# Fewer batches than this are done sooner than processes can start.
FEW_BATCHES = 8
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


def batches(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """The items in order, in lists that end once their sizes add up to the limit."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Their results. Each is drawn, and so submitted, only once no more than `ahead` are waiting."""
    running: deque[Future[Result]] = deque()
    for future in futures:
        running.append(future)
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _begin(parent: int, logging: bool) -> None:
    if logging:
        show_logs()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, args=(parent,), daemon=True).start()
    keep_freed_memory()
    collect_seldom()


@lru_cache(3)  # one map may draw on the results of another
def _made(file: Path) -> Callable[[Any], Any]:
    return pickle.loads(file.read_bytes())()


def _call(file: Path, item: Any) -> Any:
    return _made(file)(item)


class Pool:
    """A context manager. Its processes start when there is first enough to do, and end with it."""

    def __init__(self, workers: int | None = None) -> None:
        """By default, one for each core that this process may use. With 1, all work is done here."""
        self.workers = workers
        self._executor: Any = None
        self._numbers = count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._executor:
            self._executor.shutdown()
            self._scratch.cleanup()

    def _start(self) -> bool:
        from joblib.externals.loky import ProcessPoolExecutor, cpu_count

        self.workers = self.workers or cpu_count()
        if self.workers > 1:
            self._scratch = TemporaryDirectory(prefix="xylograph-")
            if os.name == "posix":
                resource_tracker.ensure_running()  # or its start would undo `deaf_to_ctrl_c`
            self._executor = ProcessPoolExecutor(
                self.workers, initializer=_begin, initargs=(os.getpid(), bool(log.handlers)), env=_ONE_THREAD
            )
            with deaf_to_ctrl_c():
                self._executor.submit(int)
        return self.workers > 1

    def map(self, make: Callable[[], Callable[[Item], Result]], items: Iterable[Item]) -> Iterator[Result]:
        """Each item's result, in order. Only a few items are held at once; each should be a batch.

        Every process calls `make` once for the function to apply. It, the items and the results are pickled.
        """
        items = iter(items)
        first = list(islice(items, FEW_BATCHES))
        if self._executor or (len(first) == FEW_BATCHES and self.workers != 1 and self._start()):
            return self._shared(make, chain(first, items))
        return map(make(), chain(first, items))

    def _shared(
        self, make: Callable[[], Callable[[Item], Result]], items: Iterable[Item]
    ) -> Iterator[Result]:
        file = Path(self._scratch.name, str(next(self._numbers)))
        file.write_bytes(pickle.dumps(make))
        futures = (self._executor.submit(_call, file, item) for item in items)
        try:
            yield from in_order(futures, 4 * (self.workers or 1))
        except BrokenExecutor:
            raise ChildProcessError(
                "A worker process was killed, perhaps for lack of memory. Try again with fewer --workers."
            ) from None
