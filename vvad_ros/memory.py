"""Tuning the C library's allocator, for processes of our own."""

import ctypes
import platform


def reuse_large_buffers() -> None:
    """By default glibc hands each image's memory back to the kernel, and faults it in again."""
    if platform.libc_ver()[0] != "glibc":
        return
    m_trim_threshold, m_mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(m_mmap_threshold, 32 << 20)
    libc.mallopt(m_trim_threshold, 256 << 20)
