"""Results as tables of text."""

from collections.abc import Sequence

import numpy as np

from landfit.evaluation.agreement import Agreement
from landfit.evaluation.audit import Finding
from landfit.evaluation.comparison import Comparison
from landfit.evaluation.probe import MIN_PEOPLE, ClassSize, Probe
from landfit.evaluation.repeatability import Repeatability
from landfit.evaluation.report.document import ReportTable
from landfit.evaluation.scores import GroundTruth, PointScore, Scores, Summary
from landfit.evaluation.statistics import Estimate
from landfit.morphometrics.scales import scale_of
from landfit.text import counted

_MEAN = "Mean (95% interval)"


def number(value: float | None, spec: str = ".2f") -> str:
    return format(value, spec) if value is not None and np.isfinite(value) else "-"


def interval(estimate: Estimate | None, spec: str = ".2f") -> str:
    if estimate is None or np.isnan(estimate.low):
        return number(estimate.value if estimate else None, spec)
    return f"{estimate.value:{spec}} ({estimate.low:{spec}} to {estimate.high:{spec}})"


def _summary_cells(summary: Summary) -> list[str]:
    lacking = f", without {counted(summary.points_not_fitted, 'missed point')}" * bool(
        summary.points_not_fitted
    )
    return [interval(summary.mean) + lacking, _median(summary.median), f"{summary.failure_rate:.1%}"]


def _median(value: float, spec: str = ".2f") -> str:
    return "no fit" if np.isinf(value) else number(value, spec)


def overall(scores: Sequence[Scores], threshold: float) -> ReportTable:
    note = (
        f"A failure is an error above {threshold:g} or no fit; the mean covers only the shapes with a fit. "
        f"The area is under the cumulative error curve up to {threshold:g}, where 1 is best."
    )
    rows = []
    for each in scores:
        rows.append(
            [each.name, *_summary_cells(each.overall), str(each.overall.no_fit), f"{each.overall.area:.3f}"]
        )
        if missed := next((image for image in each.images if image.reason), None):
            note += (
                f" {each.name} has none for {each.overall.no_fit}, such as {missed.image}: {missed.reason}"
            )
        if each.points_not_fitted:
            strict = each.strict
            cells = _summary_cells(strict)[1:]
            rows.append([f"{each.name}, strictly", "-", *cells, str(strict.no_fit), f"{strict.area:.3f}"])
            note += (
                f" The fits of {each.name} lack {each.points_not_fitted} true points, and leaving those out "
                "flatters it. Strictly, a fit that lacks one is no fit."
            )
    return ReportTable("Error", ["Fits", _MEAN, "Median", "Failures", "No fit", "Area"], rows, note)


def lengths(scores: Sequence[Scores], truth: GroundTruth) -> ReportTable:
    rows = [
        [each.name, unit, str(found.count), interval(found.mean, spec), _median(found.median, spec)]
        for each in scores
        for unit, found in (("pixels", each.pixels), ("mm", each.millimetres))
        if found
        for spec in [_decimals(found.mean.value)]
    ]
    note = ""
    if unscaled := [each for each, mm in zip(truth.objects, truth.millimetres, strict=True) if np.isnan(mm)]:
        if any(scale_of(each.sample.fields) for each in unscaled):
            note = "Some scales have no known units; if they are millimetres per pixel, add --scale mm."
        elif len(unscaled) < len(truth.objects):
            note = f"Shapes with no scale, such as {unscaled[0].name}: {len(unscaled)}."
    header = ["Fits", "Unit", "Shapes", _MEAN, "Median"]
    return ReportTable("Error as a distance", header, rows, note, text_columns=2)


def _decimals(value: float) -> str:
    """A format that shows three digits even of a microscopic length."""
    return f".{min(2 - int(np.floor(np.log10(value))), 8) if 0 < value < 1 else 2}f"


def repeatability(results: Sequence[Repeatability]) -> list[ReportTable]:
    """The first result is the annotators' own, and its ANOVA is shown."""
    own = results[0]
    summary = ReportTable(
        "Repeatability of shape",
        ["Digitisers", "Specimens", "Left out", "Repeatability"],
        [[", ".join(e.digitisers), str(e.count), str(e.left_out), number(e.value, ".3f")] for e in results],
        "The share of the variance in shape that lies between specimens, where 1 is no error. It needs three "
        "points and two specimens, and leaves out a specimen in which any digitiser lacks a point.",
    )
    rows = [
        [
            each.name,
            str(each.degrees_of_freedom),
            *(number(value, ".4g") for value in (each.sum_of_squares, each.mean_square)),
            number(each.share, ".1%"),
            number(each.f),
        ]
        for each in own.effects
    ]
    anova = ReportTable(
        "Procrustes ANOVA of the annotators", ["Effect", "Df", "SS", "MS", "Share", "F"], rows
    )
    return [summary, anova] if rows else [summary]


def parts(scores: Sequence[Scores]) -> ReportTable:
    if len(scores) == 1:
        return ReportTable(
            "Error by part", ["Part", _MEAN], [[k, interval(v)] for k, v in scores[0].parts.items()]
        )
    rows = [[part, *(number(each.parts[part].value) for each in scores)] for part in scores[0].parts]
    return ReportTable("Mean error by part", ["Part", *(each.name for each in scores)], rows)


def groups(scores: Sequence[Scores], column: str) -> list[ReportTable]:
    """Several methods' means go side by side, and their details are folded."""
    several, sizes = len(scores) > 1, scores[0].groups[column]
    counts = {value: [value or "(empty)", str(size.count), str(size.people)] for value, size in sizes.items()}
    header = [column, "Shapes", "People"]
    details = ReportTable(
        f"Error by {column}" + " and method" * several,
        [*header, *["Method"] * several, _MEAN, "Median", "Failures"],
        [
            [*cells, *[each.name] * several, *_summary_cells(each.groups[column][value])]
            for value, cells in counts.items()
            for each in scores
        ],
        folded=several,
    )
    if not several:
        return [details]
    means = [
        [*cells, *(number(each.groups[column][value].mean.value) for each in scores)]
        for value, cells in counts.items()
    ]
    return [
        ReportTable(f"Mean error by {column}", [*header, *(each.name for each in scores)], means),
        details,
    ]


def points(scores: Sequence[Scores]) -> ReportTable:
    units = ["px", *["mm"] * bool(scores[0].millimetres)]
    header = [
        "Point",
        "Number",
        "Shapes",
        *(f"{each.name}: {what}" for each in scores for what in ("error", "rate", *units)),
    ]

    def cells(point: PointScore) -> list[str]:
        lengths = (number(each, _decimals(each)) for each in (point.pixels, point.millimetres))
        return [number(point.error), number(point.classification_rate, ".1%"), *lengths]

    rows = [
        [
            row[0].name,
            str(index),
            str(row[0].count),
            *(cell for each in row for cell in cells(each)[: 2 + len(units)]),
        ]
        for index, row in enumerate(zip(*(each.points for each in scores), strict=True))
    ]
    return ReportTable("Each point's error and classification rate", header, rows, folded=True)


def images(scores: Sequence[Scores]) -> ReportTable:
    ranked = sorted(zip(*(each.images for each in scores), strict=True), key=lambda row: -row[0].error)
    rows = [
        [row[0].image, *("no fit" if each.reason else number(each.error) for each in row)] for row in ranked
    ]
    return ReportTable(
        "Each image's error, worst first", ["Image", *(each.name for each in scores)], rows, folded=True
    )


def agreement(agreements: Sequence[Agreement]) -> ReportTable:
    rows = [
        [
            each.reference,
            each.verdict,
            str(each.count),
            str(each.no_fit),
            str(each.points_not_fitted),
            number(each.model.value),
            number(each.annotators.value),
            interval(each.difference, "+.2f"),
        ]
        for each in agreements
    ]
    return ReportTable(
        "Is the model within the annotators' disagreement?",
        [
            "Against",
            "Verdict",
            "Shapes",
            "No fit",
            "Missed points",
            "Model",
            "Others",
            "Difference (95% interval)",
        ],
        rows,
        "The mean errors of the model and of the other annotators against each annotator in turn, "
        "on the shapes with a fit. The model is within their disagreement if the difference's "
        "interval is at or below zero and it misses no point, and outside it if above.",
        text_columns=2,
    )


def methods(comparison: Comparison) -> ReportTable:
    test = comparison.kruskal_wallis
    note = (
        "Times are CPU time. Training leaves out the locator and the initialiser, which all methods share; "
        "a fit includes decoding."
    )
    if test:
        statistic = f"H({test.degrees_of_freedom}) = {test.statistic:.2f}"
        note = f"Kruskal-Wallis: {statistic}, p = {test.p_value:.2g}. {note}"
    rows = [
        [
            name,
            number(test.mean_ranks[name] if test else None, ".1f"),
            f"{timing.train_seconds:.2f}",
            number(timing.fit_seconds and 1000 * timing.fit_seconds, ".1f"),
        ]
        for name, timing in comparison.timings.items()
    ]
    return ReportTable("Ranks and times", ["Method", "Mean rank", "Training (s)", "A fit (ms)"], rows, note)


def paired(comparison: Comparison) -> ReportTable:
    return ReportTable(
        "Paired differences",
        ["Methods", "Difference in error (95% interval)", "p"],
        [
            [f"{each.first} less {each.second}", interval(each.difference, "+.2f"), f"{each.p_value:.2g}"]
            for each in comparison.paired
        ],
        "Wilcoxon's signed-rank test on each person's mean difference, with Holm's correction.",
    )


def probe(result: Probe) -> ReportTable:
    def listed(classes: dict[str, ClassSize]) -> str:
        return ", ".join(f"{name} ({size.count}; {size.people})" for name, size in classes.items())

    note = f"Classes (shapes; people): {listed(result.classes)}. "
    if result.left_out:
        note += f"Left out, with fewer than {MIN_PEOPLE} people: {listed(result.left_out)}. "
    rows = [
        [
            each.landmarks,
            number(each.landmark_error),
            f"{each.accuracy:.1%}",
            interval(each.balanced_accuracy, ".1%"),
            interval(each.change, "+.1%"),
        ]
        for each in result.results
    ]
    chance = 1 / len(result.classes)
    baseline = ["majority baseline", "-", f"{result.majority_accuracy:.1%}", f"{chance:.1%}", "-"]
    header = ["Landmarks", "Error", "Accuracy", "Balanced accuracy (95% interval)", "Change (95% interval)"]
    return ReportTable(f"Classifying {result.label}", header, [*rows, baseline], note + result.conclusion)


def findings(ranked: Sequence[Finding]) -> ReportTable:
    return ReportTable(
        "The annotations farthest from a model that did not train on them",
        ["Image", "Finding", "Score", "Error"],
        [
            [
                each.sample.name,
                each.note or "Nothing stands out.",
                number(each.score, ".1f"),
                number(each.error),
            ]
            for each in ranked
        ],
        "Look before you change one: a hard image, on which the model errs, is listed too.",
        text_columns=2,
    )
