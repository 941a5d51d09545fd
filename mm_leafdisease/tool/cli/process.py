"""Process-wide settings, which only our own command line may make."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    import cv2

    from mm_leafdisease.tool.imaging.photo import raise_pillow_limit

    raise_pillow_limit()
    cv2.setNumThreads(1)  # photos are spread over the cores, and its own pool would compete
    # glibc hands large arrays back to the system, and every use pays to fault them in again.
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 2**30)
        mallopt(M_MMAP_THRESHOLD, 2**25)  # the most that every glibc takes
