"""Tuning glibc's allocator. With another C library these do nothing."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)


def keep_freed_memory() -> None:
    if _glibc:
        _glibc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)  # each is the most that its option takes
        _glibc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def limit_arenas(count: int) -> None:
    """Otherwise each thread gets a heap of its own, whose free space no other can use."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, count)
