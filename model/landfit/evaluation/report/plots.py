"""Results as SVG plots. Matplotlib is slow to import, so it is loaded only when one is drawn."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from landfit.evaluation.agreement import Agreement
from landfit.evaluation.report.document import Illustration
from landfit.evaluation.scores import MAX_DEFAULT_GROUPS, GroundTruth, Scores
from landfit.evaluation.statistics import Estimate
from landfit.fitting.geometry import typical_shape
from landfit.records import Shape
from landfit.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
"""Okabe and Ito's, which are safe for colour blindness."""

_MAX_NAMED_POINTS = 25


def plot(
    caption: str, draw: Callable[[Axes], object], size: tuple[float, float] = (5.2, 3.4)
) -> Illustration:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    with mpl.rc_context(), warnings.catch_warnings(), io.BytesIO() as stream:
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        mpl.rcdefaults()
        mpl.rc("text", parse_math=False)
        mpl.rc("svg", fonttype="none", hashsalt="landfit")
        mpl.rc("font", size=9)
        mpl.rc("axes", grid=True, axisbelow=True, edgecolor="#9aa5b1")
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("grid", color="#e8ecf0")
        mpl.rc("legend", frameon=False)
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return Illustration("image/svg+xml", stream.getvalue(), caption)


def short_label(text: str) -> str:
    label = printable(text).strip() or "(empty)"
    return label if len(label) <= 28 else f"{label[:27]}\N{HORIZONTAL ELLIPSIS}"


def legend(axes: Axes, names: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    if len(names) > 1:
        keys = [Line2D([], [], color=colour) for colour in COLOURS[: len(names)]]
        axes.figure.legend(
            keys,
            map(short_label, names),
            loc="outside upper center",
            ncols=len(names),
            handlelength=1,
            columnspacing=1.2,
        )


def curves(scores: Sequence[Scores]) -> Illustration:
    def draw(axes: Axes) -> None:
        for each, colour in zip(scores, COLOURS, strict=False):
            axes.plot(*np.array(each.curve).T, color=colour)
        axes.set(xlabel="Error", ylabel="Share of shapes", xlim=(0, scores[0].curve[-1][0]), ylim=(0, 1.01))
        axes.yaxis.set_major_formatter("{x:.0%}")
        legend(axes, [each.name for each in scores])

    return plot("The cumulative error curve: the share of shapes whose error is at most each value.", draw)


def intervals(
    scores: Sequence[Scores], by: str, pick: Callable[[Scores], dict[str, Estimate]]
) -> list[Illustration]:
    """Mean errors with their intervals, unless there are too many to read."""
    names = list(pick(scores[0]))

    def draw(axes: Axes) -> None:
        for index, (each, colour) in enumerate(zip(scores, COLOURS, strict=False)):
            places = np.arange(len(names)) + 0.7 * ((index + 0.5) / len(scores) - 0.5)
            value, low, high = np.array([(e.value, e.low, e.high) for e in pick(each).values()]).T
            axes.errorbar(value, places, xerr=[value - low, high - value], fmt="o", ms=4, color=colour)
        axes.set_yticks(range(len(names)), [short_label(name) for name in names])
        axes.set(xlabel="Mean error", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
        legend(axes, [each.name for each in scores])

    size = (5.2, max(2.6, 0.9 + len(names) * (0.2 + 0.06 * len(scores))))
    return (
        [plot(f"Mean error by {by}, with 95% intervals.", draw, size)]
        if 0 < len(names) <= 2 * MAX_DEFAULT_GROUPS
        else []
    )


def point_series(scores: Sequence[Scores], threshold: float) -> list[Illustration]:
    def series(field: str, label: str, is_share: bool = False) -> Callable[[Axes], None]:
        def draw(axes: Axes) -> None:
            for each, colour in zip(scores, COLOURS, strict=False):
                axes.plot([getattr(point, field) for point in each.points], ".-", ms=3, lw=1, color=colour)
            axes.set(xlabel="Point number", ylabel=label, ylim=(0, 1.02 if is_share else None))
            if is_share:
                axes.yaxis.set_major_formatter("{x:.0%}")
            axes.locator_params(axis="x", integer=True)
            legend(axes, [each.name for each in scores])

        return draw

    rate = f"Each point's classification rate: the share of shapes in which its error is below {threshold:g}."
    return [
        plot("Each point's mean error.", series("error", "Mean error")),
        plot(rate, series("classification_rate", "Classification rate", is_share=True)),
    ]


def _draw_shape(axes: Axes, truth: GroundTruth) -> Shape:
    """Draw the typical shape's contours, in the errors' units, and return it."""
    shape = typical_shape(truth.shapes) * (100 / np.median(truth.sizes))
    for _, points, closed in truth.scheme.contours:
        axes.plot(*shape[[*points, *points[:closed]]].T, color="#c3ccd5", lw=1, zorder=0)
    if len(shape) <= _MAX_NAMED_POINTS:
        for name, point in zip(truth.scheme.points, shape, strict=True):
            axes.annotate(
                short_label(name), point, (5, 4), textcoords="offset points", size=7, color="#55616e"
            )
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()
    axes.set_axis_off()
    return shape


def point_map(scores: Scores, truth: GroundTruth) -> Illustration:
    def draw(axes: Axes) -> None:
        x, y = _draw_shape(axes, truth).T
        errors = [point.error for point in scores.points]
        dots = axes.scatter(x, y, c=errors, s=min(45, 3000 / len(x)), cmap="plasma_r", vmin=0)
        axes.figure.colorbar(dots, label="Mean error", shrink=0.8)

    return plot(f"Where {scores.name} errs, on the typical shape.", draw)


def ellipses(agreement: Agreement, truth: GroundTruth) -> Illustration:
    from matplotlib.patches import Ellipse

    def draw(axes: Axes) -> None:
        shape = _draw_shape(axes, truth)
        axes.plot(*shape.T, ".", ms=2, color="#1c2530")
        for (x, y), point in zip(shape, agreement.points, strict=True):
            for each, colour in zip((point.model_ellipse, point.annotator_ellipse), COLOURS, strict=False):
                if np.isfinite(each.x + x):
                    size = 2 * each.major_radius, 2 * each.minor_radius
                    centre = x + each.x, y + each.y
                    axes.add_patch(Ellipse(centre, *size, angle=each.degrees, fc=f"{colour}22", ec=colour))
        axes.autoscale_view()
        legend(axes, ["model", ", ".join(agreement.others)])

    return plot(f"Each ellipse holds 95% of a point's offsets from {agreement.reference}.", draw, (5.2, 5.2))
