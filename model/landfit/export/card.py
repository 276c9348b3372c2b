"""The dataset card: a page of Markdown on what an export holds and how it was made."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from landfit.formats import MODEL_LABELLED, Summary
from landfit.formats.common.instances import shapes_in
from landfit.records import Dataset, PointState

_MEANINGS = {
    "accepted": "A model's fit that a person accepted as it was",
    "accepted-on-sheet": "A model's fit that a person accepted on a sheet of many",
    "corrected": "A shape in which a person placed or moved points",
    "imported": "Taken from an existing dataset",
    MODEL_LABELLED: "A model's fit that no person has reviewed",
}
_ORIGINS = {
    "pts": "pixels, with (1, 1) at the centre of the top-left pixel",
    "yolo": "fractions of the image from edge to edge",
    "label-studio": "percentages of the image from edge to edge",
    "tps": "pixels, with y running up from the bottom",
}
_USUAL_ORIGIN = "pixels, with (0, 0) at the centre of the top-left pixel"


def render_card(dataset: Dataset, summary: Summary, extra: Mapping[str, str]) -> str:
    scheme = dataset.scheme
    sections = {
        "Counts": _counts(dataset),
        "How each shape was made": _makers(dataset),
        "Scheme": f"{_text(scheme.name)}, with {len(scheme)} points in this order: "
        f"{', '.join(map(_text, scheme.points))}.",
        "Curves of semilandmarks": "\n".join(
            f"- {_text(name)}: {len(points)} points, from {_text(scheme.points[points[0]])} "
            + ("round to it" if closed else f"to {_text(scheme.points[points[-1]])}")
            for name, points, closed in scheme.curves
        ),
        "Notes": "\n".join(f"- {note}" for note in (*summary.notes, *summary.lost)),
        **extra,
    }
    head = (
        f"# Landmark dataset: {_text(scheme.name)}\n\nExported by Landloop in the {summary.format} format. "
        f"Coordinates refer to the upright image, in {_ORIGINS.get(summary.format, _USUAL_ORIGIN)}.\n"
    )
    return head + "".join(f"\n## {title}\n\n{body.strip()}\n" for title, body in sections.items() if body)


def _counts(dataset: Dataset) -> str:
    splits = sorted({sample.fields["split"] for sample in dataset if "split" in sample.fields})
    parts = [(split, [s for s in dataset if s.fields.get("split") == split]) for split in splits]
    rows = []
    for name, samples in [*parts, ("all", list(dataset))]:
        shapes = shapes_in(samples)
        rows.append(
            (
                name,
                len({sample.image for sample in samples}),
                len({sample.fields["person"] for sample in samples if "person" in sample.fields}) or "",
                len(shapes),
                sum(int((each.states == PointState.OCCLUDED).sum()) for each in shapes),
                sum(int((~each.known).sum()) for each in shapes),
            )
        )
    return _table(("Split", "Images", "People", "Shapes", "Occluded points", "Missing points"), rows)


def _makers(dataset: Dataset) -> str:
    makers = Counter(s.fields.get("made_by", "not recorded") for s in dataset for _ in shapes_in([s]))
    rows = [(maker, count, _meaning(maker)) for maker, count in makers.most_common()]
    return _table(("Made by", "Shapes", "Meaning"), rows)


def _meaning(maker: str) -> str:
    plain = maker.removesuffix("-refined")
    return _MEANINGS.get(plain, "") + ", then refined by its person's model" * (plain != maker)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Users' text on one line, with nothing that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))
