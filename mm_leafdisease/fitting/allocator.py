"""Keeping freed memory for the next training step."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """glibc hands large tensors back to the system, and every step pays to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting in M_TRIM_THRESHOLD, M_MMAP_THRESHOLD:
            ctypes.CDLL(None).mallopt(setting, 2**30)
