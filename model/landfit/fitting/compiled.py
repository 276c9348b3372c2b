"""Compiled loops. Those that run over whole one-dimensional slices are the ones that get vectorised."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function, inline: str = "never") -> Function:
    """Compile on first use, keep the result on disk, and release the GIL. A kernel checks no index.

    Numba's cache misses changes to a kernel that is called from another file. So a kernel's name in the
    cache has a checksum of its own file, and of the names of the kernels that it could call.
    """
    callees = [each.__qualname__ for each in function.__globals__.values() if is_jitted(each)]
    checksum = zlib.crc32(Path(inspect.getfile(function)).read_bytes() + repr(callees).encode())
    function.__qualname__ += f"_{checksum:08x}"
    compiler = numba.njit(
        cache=True, nogil=True, fastmath=True, error_model="numpy", inline=inline, no_cfunc_wrapper=True
    )
    return cast(Function, compiler(function))


def inlined(function: Function) -> Function:
    """A kernel so small that each caller gets a copy."""
    return kernel(function, "always")
