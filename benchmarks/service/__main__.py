"""Times the service on a real Label Studio, and prints its tables of docs/performance.md."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.tables import rewrite

SECTIONS = ("prelabel", "predict", "team", "sheet", "editor", "ledger", "interfaces")


def main() -> None:
    sys.path.append(str(Path(__file__).parents[2] / "tests"))  # For its servers and its scripted annotator.
    from benchmarks.interfaces import interfaces
    from benchmarks.service.deployment import Deployment
    from benchmarks.service.editor import editor
    from benchmarks.service.ledger import ledger
    from benchmarks.service.predict import predict
    from benchmarks.service.prelabel import prelabel
    from benchmarks.service.sheet import sheet
    from benchmarks.service.team import team

    parser = argparse.ArgumentParser(prog="python -m benchmarks.service", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds wild68 and hard68")
    add("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
    add("--tasks", nargs="+", type=int, default=[1000, 20_000], help="the sizes of the team's projects")
    add("--photos", type=int, default=12, help="how many dense and how many large photos the editor times")
    add("--write", type=Path, metavar="PAGE", help="also put each table between its markers in PAGE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        deployment = Deployment(stack, Path(scratch), options.data.absolute())
        sections = {
            "prelabel": lambda: prelabel(deployment),
            "predict": lambda: predict(deployment),
            "team": lambda: team(deployment, options.tasks),
            "sheet": lambda: sheet(deployment),
            "editor": lambda: editor(deployment, options.data.absolute(), options.photos),
            "interfaces": lambda: interfaces(deployment),
            "ledger": lambda: ledger(Path(scratch)),
        }
        for name in sorted(options.only, key=lambda name: name != "ledger"):  # Before any server runs.
            start = time.monotonic()
            text = sections[name]()
            print(f"## {name}\n\n{text}\n", flush=True)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
            if options.write:
                rewrite(options.write, f"service-{name}", text)


if __name__ == "__main__":
    main()
