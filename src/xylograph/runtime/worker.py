"""Processes: their memory, and workers for what cannot share one with its caller (Twisted, DeepSpeed)."""

import atexit
import ctypes
import gc
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from xylograph.runtime.errors import UserError, message_for
from xylograph.runtime.progress import show_logs

_JOB, _MESSAGE = "job.json", "message"
# The status of a process that has saved its work on SIGTERM.
TERMINATED = 128 + signal.SIGTERM


def keep_freed_memory() -> None:
    """Or glibc hands every large tensor back to the kernel, and faults it in again a step later."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def collect_seldom() -> None:
    """For a process of our own. Or Python spends a third of torch's import, and of its exit, on garbage."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def give_back_memory() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def on_sigterm(act: Callable[[], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: act())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def deaf_to_ctrl_c() -> Iterator[None]:
    """A process started within is so from its first import on, and leaves Ctrl-C to the parent."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows, where a process group of its own does this
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def exit_with_parent(parent: int) -> None:
    """A thread of a worker waits here, so that the worker goes however its parent ends."""
    if sys.platform == "win32":  # where a process keeps its parent's number
        import psutil

        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.05)
    os._exit(1)


def serve(work: Callable[[str], None]) -> None:
    """The main function of a worker module."""
    show_logs()
    collect_seldom()
    threading.Thread(target=exit_with_parent, args=(int(sys.argv[2]),), daemon=True).start()
    folder = Path(sys.argv[1])
    try:
        work((folder / _JOB).read_text(encoding="utf-8"))
    except Exception as error:
        if not (message := message_for(error)):
            raise
        # Over the job's file, which has its room already, for the disk may be full.
        with (folder / _JOB).open("r+", encoding="utf-8") as file:
            file.write(message)
            file.truncate()
        (folder / _JOB).rename(folder / _MESSAGE)
        os._exit(2)
    except SystemExit:
        os._exit(TERMINATED)
    os._exit(0)


def run_workers(
    module: str, jobs: Sequence[str], stop_together: bool = True, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """Run one worker per job, all at once, and raise the message of one that fails."""
    with TemporaryDirectory(prefix="xylograph-") as scratch:
        workers: dict[Path, subprocess.Popen[bytes]] = {}

        terminated = threading.Event()

        def pass_on() -> None:
            terminated.set()
            for worker in workers.values():
                worker.terminate()

        try:
            for number, job in enumerate(jobs):
                folder = Path(scratch, str(number))
                folder.mkdir()
                (folder / _JOB).write_text(job, encoding="utf-8")
                with deaf_to_ctrl_c():
                    workers[folder] = subprocess.Popen(
                        [sys.executable, "-P", "-m", module, str(folder), str(os.getpid())],
                        stdin=subprocess.DEVNULL,
                        stdout=2,
                        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                    )
            with on_sigterm(pass_on):
                while None in (codes := [worker.poll() for worker in workers.values()]):
                    if stop_together and any(codes):
                        break
                    meanwhile()
                    time.sleep(0.02)
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
        for folder in workers:
            if (folder / _MESSAGE).exists():
                raise UserError((folder / _MESSAGE).read_text(encoding="utf-8"))
        # A worker may wind down and report success, with its work half done.
        if terminated.is_set() or TERMINATED in codes or -signal.SIGTERM in codes:
            raise SystemExit(TERMINATED)
        if failed := next(filter(None, codes), None):
            end = "was killed, perhaps for lack of memory" if failed == -9 else f"ended with status {failed}"
            raise ChildProcessError(f"A worker process {end}. The same command goes on from there.")
