"""How numba compiles the loops, and on how many threads they run."""

import zlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache

# numba notices a change to a function's own file, but not to the code that it calls.
_EDITION = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk only costs a compilation."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(*arguments)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def compiled(original: Any, parallel: bool = False) -> Any:
    function = FunctionType(original.__code__, original.__globals__)
    function.__qualname__ = f"{original.__name__}_{parallel}_{_EDITION}"  # the name under which machine code is kept
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", parallel=parallel)
    with suppress(RuntimeError):  # there is nowhere to keep the machine code
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


def inner(function: Any) -> Any:
    """For a function that allocates nothing. Counting references to its views would cost more than its work."""
    return numba.njit(function, _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def alone_and_threaded(function: Any) -> tuple[Any, Any]:
    """On one thread it needs no OpenMP, which some systems lack and a forked process cannot use."""
    return compiled(function), compiled(function, parallel=True)
