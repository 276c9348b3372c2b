"""What `landloop fit` does with videos."""

import sys
from collections.abc import Generator, Iterator, Sequence

import typer

from landfit.errors import ImageError, LandfitError
from landfit.fitting.threads import Progress, portion
from landfit.models import Model, fit_samples
from landfit.models.videos import fit_video
from landfit.records import Sample
from landfit.text import counted, printable
from landfit.video.paths import FRAME, is_video
from landfit.video.reading import open_video

NAMED = 5


def tracks(
    model: Model, samples: Sequence[Sample], every: bool, span: int, show: Progress
) -> Iterator[Sample]:
    """Every frame of each video, and any image among them. It fails at the end if most gave no fit."""
    failed = 0
    for index, sample in enumerate(samples):
        if is_video(sample.image):
            own = portion(show, "Fitting", index, len(samples))
            failed += not (yield from _track(model, sample, every, span, own))
        else:
            ((fitted, error),) = fit_samples(model, [sample], every_object=every)
            if error:
                print(f"Not fitted: {error}", file=sys.stderr)
            failed += not fitted.instances
            yield fitted
    if 2 * failed > len(samples):
        raise LandfitError(
            f"{'Most videos' if samples[1:] else 'The video'} gave no fit, so nothing was written."
        )


def _track(
    model: Model, sample: Sample, every: bool, span: int, show: Progress
) -> Generator[Sample, None, int]:
    """One video's frames, and then a few lines on how it went. Returns how many frames have a fit."""
    fitted, read, after, gaps = 0, 0, 0, list[range]()
    try:
        video = open_video(sample.image)
        for frame in fit_video(model, sample, every_object=every, span=span, fork=True):
            number = int(frame.fields[FRAME])
            gaps += [range(after, number)] * (number > after)
            fitted, read, after = fitted + bool(frame.instances), read + 1, number + 1
            show("Fitting", after / len(video))
            yield frame
    except ImageError as error:
        print(f"Not fitted: {error}", file=sys.stderr)
        return 0
    typer.echo(printable(f"Fitted {fitted:,} of {counted(read, 'frame')} in {sample.name}."))
    if gaps:
        named = [f"{gap[0]:,} to {gap[-1]:,}" for gap in gaps[:NAMED]] + ["..."] * (len(gaps) > NAMED)
        typer.echo(f"  Damaged frames, which have no rows: {sum(map(len, gaps)):,} ({'; '.join(named)}).")
    if video.cut_short or after < len(video):
        typer.echo(f"  The video is damaged or cut short. Reading stopped after frame {after - 1:,}.")
    return fitted
