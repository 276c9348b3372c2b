"""What commands show while they work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 5


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal; elsewhere, a line for each step and another every few seconds."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    last_step, last_time = "", 0.0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(step: str, done: float) -> None:
            nonlocal last_step, last_time
            bar.update(task, description=step, completed=done)
            if bar.disable and (step != last_step or time.monotonic() > last_time + LOG_SECONDS):
                last_step, last_time = step, time.monotonic()
                print(f"{step}: {done:.0%}", file=sys.stderr)

        yield show
