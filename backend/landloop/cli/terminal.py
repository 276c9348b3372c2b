"""What commands show while they work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import cast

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

        with _announcing_compilation(lambda line: console.print(line, highlight=False)):
            yield show


def _announcing_compilation(say: Callable[[str], None]) -> AbstractContextManager[object]:
    """The first run after an install pauses for some seconds, and should say why."""
    if "numba" not in sys.modules:  # This command fits nothing.
        return nullcontext()
    from numba.core import event

    announce = cache(lambda: say("Compiling the fitting code. This happens once after an install."))

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            announce()

        def on_end(self, _: object) -> None: ...

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Listener()))
