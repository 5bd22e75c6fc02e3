"""How glibc's allocator treats freed memory."""

import ctypes
import gc
import platform


def keep_freed_memory() -> None:
    """Or glibc hands every large tensor back to the kernel, and faults it in again a step later."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def give_back_memory() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
