"""One HTML page of close-ups, the most doubtful first, that opens from disk."""

import hashlib
import os
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from landfit.drawing.batches import UNREADABLE, draw_each
from landfit.drawing.pen import DOUBTFUL, Pen
from landfit.drawing.unfitted import REASON
from landfit.drawing.windows import close_up, cut_out, jpeg, whole_image
from landfit.errors import ImageError
from landfit.files import staged
from landfit.fitting.threads import Progress
from landfit.formats.common.instances import shapes_in
from landfit.formats.common.report import Report
from landfit.images import image_size
from landfit.records import Dataset, Sample, Scheme
from landfit.system import relative_path
from landfit.text import first_few
from landfit.video.paths import file_of

SIDE, MARGIN, QUALITY = 480, 0.25, 80
EMBEDDED = 500
"""The page holds the pictures of this many fitted images, and as many others. The rest go beside it."""


def draw_page(
    dataset: Dataset, out: Path, overwrite: bool, report: Report, progress: Progress, title: str = ""
) -> int:
    """Returns how many images it shows."""
    pen, samples = Pen(dataset), sorted(dataset, key=_rank)
    unfitted, folder = sum(not shapes_in([each]) for each in samples), f"{out.stem}_files"
    inputs = {file_of(each.image) for each in samples}
    with staged(out.parent, out.name, overwrite=overwrite, sources=inputs) as stage:

        def draw(index: int) -> str:
            picture = _picture(samples[index], pen)
            if (index if index < unfitted else index - unfitted) < EMBEDDED:
                return f"data:image/jpeg;base64,{b64encode(picture).decode()}"
            (stage / folder).mkdir(exist_ok=True)
            (stage / folder / f"{index}.jpg").write_bytes(picture)
            return f"{_address(folder)}/{index}.jpg"

        drawn, here = draw_each(samples, draw, progress), out.parent.resolve()
        cards = [_card(sample, drawn[index], dataset.scheme, here) for index, sample in enumerate(samples)]
        loader = PackageLoader("landfit.drawing", ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        script = Path(__file__).with_name("page.js").read_text("utf-8")
        digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = environment.get_template("page.html").stream(
            title=title or out.stem, cards=cards, script=script, digest=digest, doubtful=DOUBTFUL
        )
        page.dump(str(stage / out.name), "utf-8", "replace")
    for index, sample in enumerate(samples):
        if isinstance(drawn[index], ImageError):
            report.add(UNREADABLE, sample.name)
    if (beside := sum(str(each).startswith(f"{_address(folder)}/") for each in drawn.values())) > 0:
        report.add(f"Pictures in {folder}, which must stay beside the page", "", beside)
    return len(samples)


def _least_confidence(sample: Sample) -> float | None:
    """Its most doubtful object's."""
    return min(
        (sure for each in shapes_in([sample]) if (sure := each.overall_confidence) is not None), default=None
    )


def _rank(sample: Sample) -> float:
    """The unfitted come first, and shapes that no model has scored last."""
    confidence = _least_confidence(sample)
    return -1 if not shapes_in([sample]) else 2 if confidence is None else confidence


def _picture(sample: Sample, pen: Pen) -> bytes:
    size, shapes = image_size(sample.image), [each.shape for each in shapes_in([sample])]
    window = whole_image(size)
    if shapes and (near := close_up(np.concatenate(shapes), size, MARGIN)).side < window.side:
        window = near
    pixels = cut_out(sample.image, window, SIDE)
    pen.draw(pixels, sample.instances, lambda shape: window.places(shape, SIDE))
    return jpeg(pixels, QUALITY)


def _address(path: str) -> str:
    """A relative path is quoted, so that it can't be taken for another kind of address."""
    return Path(path).as_uri() if Path(path).is_absolute() else quote(os.fsencode(path.replace(os.sep, "/")))


def _card(sample: Sample, picture: str | ImageError, scheme: Scheme, here: Path) -> dict[str, Any]:
    shapes, fields = shapes_in([sample]), dict(sample.fields)
    reason, file = fields.pop(REASON, ""), file_of(sample.image)
    notes = [str(picture if isinstance(picture, ImageError) else reason).replace(str(file), file.name)]
    for what, points in {
        "Unsure of": [each.known & (each.confidence < DOUBTFUL) for each in shapes],
        "Lacks": [~each.known for each in shapes],
    }.items():
        if names := [scheme.points[point] for point in np.flatnonzero(np.any(points, axis=0))]:
            notes.append(f"{what} {first_few(names)}.")
    confidence = _least_confidence(sample)
    return {
        "name": sample.name or sample.image.name,
        "picture": picture if isinstance(picture, str) else "",
        "file": _address(relative_path(file, here)),
        "objects": len(shapes),
        "score": None if confidence is None else round(confidence, 3),
        "note": " ".join(filter(None, notes)),
        "fields": " · ".join(f"{name} {value}" for name, value in fields.items()),
    }
