"""`landloop draw`."""

from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.outputs import check_output
from landloop.cli.terminal import progress

commands = typer.Typer()


@commands.command()
def draw(
    dataset: Annotated[Path, typer.Argument(help="Fits or annotations, in any format that Landloop reads.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, an .html page or an .mp4.")],
    images: Annotated[
        Path | None,
        typer.Argument(
            metavar="[IMAGES]", help="Draw just these, with a shape or not: a folder, a list or a video."
        ),
    ] = None,
    scheme: o.SchemeOption = None,
    split: o.SplitOption = None,
    image_folder: o.ImageFolderOption = None,
    fps: Annotated[
        float | None, typer.Option(help="An .mp4's frame rate. Default: its video's, or 2 for still images.")
    ] = None,
    overwrite: o.OverwriteOption = False,
) -> None:
    """Draw a dataset's points and contours on its images."""
    from landfit.drawing.choosing import to_draw
    from landfit.formats.common.instances import shapes_in
    from landfit.formats.common.report import Report
    from landfit.text import counted

    kind = "" if output.is_dir() else output.suffix.lower()
    if kind[1:2].isalpha() and kind not in (".html", ".htm", ".mp4"):
        raise LandfitError(f"{output} is not a folder, an .html page or an .mp4.")
    if fps is not None and not (kind == ".mp4" and 0.01 <= fps <= 1000):
        raise LandfitError("--fps is for an .mp4, and is from 0.01 to 1000.")
    check_output(output, overwrite, [dataset, *filter(None, [images])])
    chosen, report = to_draw(dataset, images, scheme, split, image_folder), Report()
    with progress() as show:
        if kind == ".mp4":
            from landfit.drawing.video import draw_video

            drawn = counted(draw_video(chosen, output, overwrite, report, show, fps), "frame")
        elif kind in (".html", ".htm"):
            from landfit.drawing.page import draw_page

            drawn = counted(
                draw_page(chosen, output, overwrite, report, show, dataset.resolve().name), "image"
            )
        else:
            from landfit.drawing.folder import draw_folder

            drawn = counted(draw_folder(chosen, output, overwrite, report, show), "image")
    report.heading = (
        f"Drew {drawn} into {output}. {dataset} has {counted(len(shapes_in(chosen)), 'shape')} for them."
    )
    typer.echo(report)
