"""Results as tables of text."""

from collections.abc import Sequence

import numpy as np

from landfit.evaluation.agreement import Agreement
from landfit.evaluation.audit import Finding
from landfit.evaluation.comparison import Comparison
from landfit.evaluation.probe import MIN_PEOPLE, ClassSize, Probe
from landfit.evaluation.report.document import ReportTable
from landfit.evaluation.scores import Scores, Summary
from landfit.evaluation.statistics import Estimate

_MEAN = "Mean (95% interval)"


def number(value: float | None, spec: str = ".2f") -> str:
    return format(value, spec) if value is not None and np.isfinite(value) else "-"


def interval(estimate: Estimate | None, spec: str = ".2f") -> str:
    if estimate is None or np.isnan(estimate.low):
        return number(estimate.value if estimate else None, spec)
    return f"{estimate.value:{spec}} ({estimate.low:{spec}} to {estimate.high:{spec}})"


def _summary_cells(summary: Summary) -> list[str]:
    median = "no fit" if np.isinf(summary.median) else number(summary.median)
    return [interval(summary.mean), median, f"{summary.failure_rate:.1%}"]


def overall(scores: Sequence[Scores], threshold: float) -> ReportTable:
    note = (
        f"A failure is an error above {threshold:g} or no fit; the mean covers only the shapes with a fit. "
        f"The area is under the cumulative error curve up to {threshold:g}, where 1 is best."
    )
    for each in scores:
        if missed := next((image for image in each.images if image.reason), None):
            note += (
                f" {each.name} has none for {each.overall.no_fit}, such as {missed.image}: {missed.reason}"
            )
        if each.points_not_fitted:
            note += f" The fits of {each.name} lack {each.points_not_fitted} true points, which are left out."
    rows = [
        [each.name, *_summary_cells(each.overall), str(each.overall.no_fit), f"{each.overall.area:.3f}"]
        for each in scores
    ]
    return ReportTable("Error", ["Fits", _MEAN, "Median", "Failures", "No fit", "Area"], rows, note)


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
    counted = {
        value: [value or "(empty)", str(size.count), str(size.people)] for value, size in sizes.items()
    }
    header = [column, "Shapes", "People"]
    details = ReportTable(
        f"Error by {column}" + " and method" * several,
        [*header, *["Method"] * several, _MEAN, "Median", "Failures"],
        [
            [*cells, *[each.name] * several, *_summary_cells(each.groups[column][value])]
            for value, cells in counted.items()
            for each in scores
        ],
        folded=several,
    )
    if not several:
        return [details]
    means = [
        [*cells, *(number(each.groups[column][value].mean.value) for each in scores)]
        for value, cells in counted.items()
    ]
    return [
        ReportTable(f"Mean error by {column}", [*header, *(each.name for each in scores)], means),
        details,
    ]


def points(scores: Sequence[Scores]) -> ReportTable:
    header = [
        "Point",
        "Number",
        "Shapes",
        *(f"{each.name}: {what}" for each in scores for what in ("error", "rate")),
    ]
    rows = [
        [
            row[0].name,
            str(index),
            str(row[0].count),
            *(cell for each in row for cell in (number(each.error), number(each.classification_rate, ".1%"))),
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
            number(each.model.value),
            number(each.annotators.value),
            interval(each.difference, "+.2f"),
        ]
        for each in agreements
    ]
    return ReportTable(
        "Is the model within the annotators' disagreement?",
        ["Against", "Verdict", "Shapes", "No fit", "Model", "Others", "Difference (95% interval)"],
        rows,
        "The mean errors of the model and of the other annotators against each annotator in turn, "
        "on the shapes with a fit. The model is within their disagreement if the difference's "
        "interval is at or below zero, and outside it if above.",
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
