"""The machine, its clocks, and a fresh process on a given number of its cores."""

import multiprocessing
import os
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import cv2

Result = TypeVar("Result")


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.process_time
) -> float:
    """The shortest of several runs. With more than one, the first also warms kernels and caches."""
    taken = []
    for _ in range(repeats):
        start = clock()
        work()
        taken.append(clock() - start)
    return min(taken)


def on_cores(count: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` in a new process, in which every library sees `count` cores from the start."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()
    finally:
        os.sched_setaffinity(0, cores)


def peak_megabytes() -> float:
    """This process's most resident memory. Unlike `getrusage`, it leaves out the parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def duration(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def machine() -> str:
    """What the figures were measured on."""
    import dlib  # Only the peers need it.

    names = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{names[0]}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GB, {platform.system()}. "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, Numba {version('numba')}, "
        f"OpenCV {cv2.__version__}, dlib {dlib.__version__}."
    )
