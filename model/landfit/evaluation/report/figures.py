"""The look that all plots share. Matplotlib is slow to import, so it is loaded only when one is drawn."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from landfit.evaluation.report.document import Picture
from landfit.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
"""Okabe and Ito's, which are safe for colour blindness."""


def plot(caption: str, draw: Callable[[Axes], object], size: tuple[float, float] = (5.2, 3.4)) -> Picture:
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
        return Picture("image/svg+xml", stream.getvalue(), caption)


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
