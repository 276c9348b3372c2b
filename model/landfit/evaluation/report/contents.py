"""What goes into each command's report."""

from collections.abc import Sequence

from landfit.evaluation.agreement import Agreement
from landfit.evaluation.audit import SUSPECT, Finding
from landfit.evaluation.comparison import Comparison
from landfit.evaluation.fits import Fits, Start
from landfit.evaluation.probe import Probe
from landfit.evaluation.repeatability import Repeatability
from landfit.evaluation.report import overlays, plots, tables
from landfit.evaluation.report.document import Illustration, Report, Section
from landfit.evaluation.scores import GroundTruth, Scores
from landfit.records import Scheme

_STARTS: dict[Start, str] = {
    "initialiser": "Each fit starts from the initialiser, in the object's box if it has one.",
    "box": "Each fit starts from the mean shape in the box alone.",
    "image": "Each fit starts from the image alone, with no box.",
}


def evaluation_report(
    source: str,
    truth: GroundTruth,
    scores: Scores,
    fits: Fits,
    agreements: Sequence[Agreement],
    start: Start | None,
    seen: int | None = None,
    seen_included: bool = False,
    repeatabilities: Sequence[Repeatability] = (),
) -> Report:
    """`start` is None for a file of fits. `seen` counts the shapes on training images, if that is known."""

    def ellipses() -> list[Illustration]:
        return [plots.ellipses(each, truth) for each in agreements]

    sections = _error_sections(truth, [scores], [fits])
    if agreements:
        repeated = tables.repeatability(repeatabilities) if repeatabilities else []
        sections.insert(1, Section("Annotators", [tables.agreement(agreements), *repeated], ellipses))
    data = {**_settings(truth, start), **vars(scores), "agreement": agreements}
    data |= {"repeatability": repeatabilities, "seen": seen, "seen_included": seen_included}
    introduction = _introduction(truth, start)
    if seen:
        fate = "are included, and flatter it" if seen_included else "are left out"
        introduction += f" Shapes on images that the model trained on {fate}: {seen}."
    elif start and seen is None:
        introduction += " The model's file does not record which images it trained on."
    return Report(f"{scores.name} against {source}", introduction, sections, data)


def comparison_report(
    source: str, truth: GroundTruth, comparison: Comparison, fits: Sequence[Fits]
) -> Report:
    sections = _error_sections(truth, comparison.scores, fits)
    tests = [tables.methods(comparison), tables.paired(comparison)]
    sections.insert(1, Section("Tests and times", [table for table in tests if table.rows]))
    introduction = (
        f"Trained on {comparison.train_count} shapes, and tested on other people: "
        f"{_introduction(truth, comparison.start)}"
    )
    data = {**_settings(truth, comparison.start), **vars(comparison)}
    return Report(f"Methods compared on {source}", introduction, sections, data)


def probe_report(
    source: str, truth: GroundTruth, probes: Sequence[Probe], folds: int, start: Start
) -> Report:
    introduction = (
        f"A linear SVM on the AAM's combined appearance parameters, trained with true landmarks and "
        f"cross-validated in {folds} folds by person: {_introduction(truth, start)}"
    )
    sections = [Section(each.label, [tables.probe(each)]) for each in probes]
    data = {**_settings(truth, start), "folds": folds, "probes": probes}
    return Report(f"What landmark error costs a classifier on {source}", introduction, sections, data)


def audit_report(source: str, scheme: Scheme, findings: Sequence[Finding], count: int) -> Report:
    """The table and the pictures have the first `count` findings, and the data all of them."""
    keys = "score", "error", "kind", "points", "note"
    rows = [
        {"image": each.sample.name, "instance": each.instance.id, **{key: getattr(each, key) for key in keys}}
        for each in findings
    ]
    suspects = sum(each.kind is not None for each in findings)
    introduction = f"Suspect shapes, with a score of {SUSPECT:g} or more: {suspects} of {len(findings)}."
    sections = [
        Section("Findings", [tables.findings(findings[:count])]),
        Section("Images", [], lambda: list(overlays.suspects(findings[:count], scheme)), overlays.KEY),
    ]
    return Report(f"Audit of {source}", introduction, sections, {"findings": rows})


def _settings(truth: GroundTruth, start: Start | None) -> dict[str, object]:
    return {
        "scheme": truth.scheme.name,
        "percent_of": truth.unit,
        "threshold": truth.threshold,
        "start": start,
    }


def _introduction(truth: GroundTruth, start: Start | None) -> str:
    named = any("person" in each.sample.fields for each in truth.objects)
    counted = f"{len(set(truth.people))} {'people' if named else 'images, each counted as a person'}"
    return (
        f"{len(truth.objects)} shapes of {len(truth.scheme)} points from {counted}. "
        f"Errors are percentages of {truth.unit}. {_STARTS[start] if start else ''}"
    ).strip()


def _error_sections(truth: GroundTruth, scores: Sequence[Scores], fits: Sequence[Fits]) -> list[Section]:
    best = min(scores, key=lambda each: each.overall.median)

    def summary() -> list[Illustration]:
        return [plots.curves(scores), plots.point_map(best, truth)]

    def points() -> list[Illustration]:
        return [
            *plots.point_series(scores, truth.threshold),
            *plots.intervals(scores, "part", lambda s: s.parts),
        ]

    def group(column: str) -> list[Illustration]:
        return plots.intervals(scores, column, lambda s: {k: v.mean for k, v in s.groups[column].items()})

    def worst() -> list[Illustration]:
        count = 12 if len(scores) == 1 else 3
        pairs = zip(scores, fits, strict=True)
        return [picture for pair in pairs for picture in overlays.worst_fits(*pair, truth, count)]

    by_part = [tables.parts(scores)] if truth.parts else []
    by_group = [table for column in truth.groups for table in tables.groups(scores, column)]
    sections = [
        Section("Summary", [tables.overall(scores, truth.threshold), tables.lengths(scores, truth)], summary),
        Section("Parts and points", [*by_part, tables.points(scores)], points),
        Section("Groups", by_group, lambda: [each for column in truth.groups for each in group(column)]),
        Section("Worst fits", [tables.images(scores)], worst, overlays.KEY),
    ]
    return [section for section in sections if section.tables]
