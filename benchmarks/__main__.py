"""Runs Landloop and its peers on the same data, and prints the tables of docs/performance.md."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import accuracy, hard, objects, scaling, speed, video
from benchmarks.peers import Peers
from benchmarks.tables import rewrite
from benchmarks.timing import machine
from landfit import LandfitError

SECTIONS = {
    "machine": lambda *_: machine(),
    "accuracy": accuracy.accuracy,
    "objects": objects.objects,
    "hard-faces": hard.hard_faces,
    "mirror-images": objects.mirror_images,
    "no-boxes": accuracy.no_boxes,
    "methods": accuracy.methods,
    "starter": accuracy.starter,
    "adaptation": accuracy.adaptation,
    "score": accuracy.score,
    "speed": speed.speed,
    "detector-speed": speed.detector_speed,
    "tracking": video.tracking,
    "tracking-accuracy": video.tracking_accuracy,
    "chosen-frames": video.chosen_frames,
    "scaling": scaling.scaling,
}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("data", type=existing, help="the folder that holds the annotated sets")
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="the sections to run")
    add("--menpo", type=existing, metavar="PYTHON", help="the Python of menpofit's environment")
    add("--deeplabcut", type=existing, metavar="PYTHON", help="the Python of DeepLabCut's environment")
    add("--peer-cache", type=Path, metavar="FOLDER", help="keep the peers' models and fits here")
    add("--cached-only", action="store_true", help='print "not run" for peer accuracy that is not cached')
    add("--write", type=existing, metavar="PAGE", help="also put each table between its markers in PAGE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        peers = Peers(
            options.peer_cache or Path(scratch), options.menpo, options.cached_only, options.deeplabcut
        )
        for name in options.only:
            start = time.monotonic()
            text = SECTIONS[name](options.data, peers)
            print(f"## {name}\n\n{text}\n", flush=True)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
            if options.write:
                rewrite(options.write, name, text)


if __name__ == "__main__":
    try:
        main()
    except LandfitError as error:
        sys.exit(str(error))
