"""Global settings for speed. Only our own executables apply them, never the library."""

import ctypes
import platform

import cv2


def tune_process() -> None:
    cv2.setNumThreads(0)  # on pictures this small, its pool costs more than it saves
    if platform.libc_ver()[0] == "glibc":
        # By default it hands each image's memory back to the kernel, and faults it in again.
        m_trim_threshold, m_mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_threshold, 32 << 20)
        libc.mallopt(m_trim_threshold, 256 << 20)
