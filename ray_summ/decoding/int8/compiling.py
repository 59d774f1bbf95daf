"""How numba compiles the loops, and on how many threads they run."""

import zlib
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

# numba notices a change to a function's own file, but not to the code that it calls.
_sources = ("attention_loops.py", "compiling.py", "lanes.py", "product_loops.py", "tile.py")
_EDITION = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _sources))


def compiled(original: Any, parallel: bool = False) -> Any:
    function = FunctionType(original.__code__, original.__globals__)
    function.__qualname__ = f"{original.__name__}_{parallel}_{_EDITION}"  # the name under which machine code is kept
    options = {"nogil": True, "error_model": "numpy", "parallel": parallel}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # there is nowhere to keep the machine code
        return numba.njit(function, **options)


def inner(function: Any) -> Any:
    """For a function that allocates nothing. Counting references to its views would cost more than its work."""
    return numba.njit(function, _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def alone_and_threaded(function: Any) -> tuple[Any, Any]:
    """On one thread it needs no OpenMP, which some systems lack and a forked process cannot use."""
    return compiled(function), compiled(function, parallel=True)
