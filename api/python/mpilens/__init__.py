"""Regions for programs that mpilens records. Without libmpilens.so they do nothing."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

__all__ = ["region", "region_begin", "region_end"]


def _marker(symbol: str) -> Callable[[str], None]:
    # PyDLL keeps the interpreter's lock, which costs more to release than a mark takes.
    function = getattr(ctypes.PyDLL(None), symbol, None)
    if function is None:
        return lambda name: None
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
    function.restype = None

    def mark(name: str) -> None:
        encoded = name.encode(errors="replace")
        function(encoded, len(encoded))

    return mark


_begin = _marker("mpilens_region_begin_v1")
_end = _marker("mpilens_region_end_v1")


def region_begin(name: str) -> None:
    """Open a region on this thread, inside those that are open."""
    _begin(name)


def region_end(name: str) -> None:
    """Close the region of that name."""
    _end(name)


@contextmanager
def region(name: str) -> Iterator[None]:
    """Make a `with` block, or each call of a decorated function, one trip of a region."""
    region_begin(name)
    try:
        yield
    finally:
        region_end(name)
