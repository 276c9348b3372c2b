"""What `landloop fit` does with videos."""

import sys
from collections.abc import Callable, Iterator, Sequence

import typer

from landfit.errors import ImageError, LandfitError
from landfit.formats.common.report import counted
from landfit.models import Model
from landfit.models.videos import fit_video
from landfit.records import Sample
from landfit.text import printable
from landfit.video.paths import FRAME
from landfit.video.reading import open_video

NAMED = 5


def tracks(
    model: Model, videos: Sequence[Sample], every: bool, span: int, show: Callable[[str, float], None]
) -> Iterator[Sample]:
    """Every frame of each video, and a line on how it went. It fails at the end if most videos did."""
    failed = 0
    for index, sample in enumerate(videos):
        try:
            video = open_video(sample.image)
            fitted, read, after, gaps = 0, 0, 0, list[range]()
            for frame in fit_video(model, sample, every_object=every, span=span, fork=True):
                number = int(frame.fields[FRAME])
                gaps += [range(after, number)] * (number > after)
                fitted, read, after = fitted + bool(frame.instances), read + 1, number + 1
                show("Fitting", (index + after / len(video)) / len(videos))
                yield frame
        except ImageError as error:
            print(f"Not fitted: {error}", file=sys.stderr)
            failed += 1
            continue
        typer.echo(printable(f"Fitted {fitted:,} of {counted(read, 'frame')} in {sample.name}."))
        if gaps:
            named = "; ".join(f"{gap[0]:,} to {gap[-1]:,}" for gap in gaps[:NAMED]) + "; ..." * (
                len(gaps) > NAMED
            )
            typer.echo(f"  Damaged frames, which have no rows: {sum(map(len, gaps)):,} ({named}).")
        if video.cut_short or after < len(video):
            typer.echo(f"  The video is damaged or cut short. Reading stopped after frame {after - 1:,}.")
        failed += not fitted
    if 2 * failed > len(videos):
        raise LandfitError(
            f"{'Most videos' if videos[1:] else 'The video'} gave no fit, so nothing was written."
        )
