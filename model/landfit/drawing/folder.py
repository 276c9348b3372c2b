"""A folder with a drawn copy of each image."""

from pathlib import Path

from PIL import Image

from landfit.drawing.batches import UNREADABLE, draw_each
from landfit.drawing.pen import Pen
from landfit.errors import ImageError, LandfitError
from landfit.files import staged
from landfit.fitting.threads import Progress
from landfit.formats.common.paths import inner_names, unique_names, with_suffix
from landfit.formats.common.report import Report
from landfit.images import load_image
from landfit.records import Dataset


def draw_folder(dataset: Dataset, out: Path, overwrite: bool, report: Report, progress: Progress) -> int:
    """JPEGs of the images' own sizes and names. Returns how many."""
    pen, samples = Pen(dataset), dataset.samples
    paths = inner_names([each.name or each.image.name for each in samples])
    names = unique_names([with_suffix(path, ".jpg") for path in paths])
    with staged(out, None, overwrite=overwrite, sources=[each.image for each in samples]) as stage:

        def draw(index: int) -> None:
            pixels, file = load_image(samples[index].image, colour=True), stage / names[index]
            pen.draw(pixels, samples[index].instances)
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(file, "JPEG", quality=92, subsampling=0)

        drawn = draw_each(samples, draw, progress)
        errors = {index: each for index, each in drawn.items() if isinstance(each, ImageError)}
        if len(errors) == len(samples):
            raise LandfitError(f"No image could be read. {errors[0]}")
    for index in sorted(errors):
        report.add(UNREADABLE, samples[index].name)
    return len(samples) - len(errors)
