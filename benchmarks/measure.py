"""Wall time and peak memory of a command with all its processes: `measure.py make crawl NAME=bo`."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

XYLOGRAPH = str(Path(sys.executable).with_name("xylograph"))


def measure(*command, **streams):
    """Seconds and gigabytes. Pages that processes share are counted in each."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), **streams)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
            )
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} ended with status {process.returncode}.")
    return time.perf_counter() - began, peak / 1e9


if __name__ == "__main__":
    print("{:.0f} seconds, {:.2f} GB".format(*measure(*sys.argv[1:])))
