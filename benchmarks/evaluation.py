"""Redoes the two papers' experiments and measures the audit, and prints the tables of docs/evaluation.md."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import landfit
from benchmarks.audit import damage_found
from benchmarks.resample import resample
from benchmarks.tables import rewrite, table
from landfit.evaluation.report.tables import interval
from landfit.evaluation.statistics import Estimate

LANDLOOP = Path(sys.executable).with_name("landloop")
PROBED = ("aam", "clm", "stasm", "aom")


def run(*arguments: object) -> str:
    return subprocess.run(
        [LANDLOOP, *map(str, arguments)], stdout=subprocess.PIPE, check=True, text=True
    ).stdout


def report(*arguments: object) -> Any:
    return json.loads(run(*arguments, "--json"))


def clinicians(data: Path, scratch: Path) -> str:
    """Sagonas et al., section 4.5. A clinician's model is read only against the other clinician."""
    junior, senior, mean = (data / f"ceph19/labels{each}.csv" for each in ("_junior", "_senior", ""))
    names = {senior: "The senior", junior: "The junior", mean: "Their mean"}
    rows, model = [], scratch / "skulls.landmodel"
    for teacher, name in names.items():
        run("train", teacher, "--split", "train", "-o", model)
        for each in report("evaluate", model, junior, "--annotator", senior, "--split", "test")["agreement"]:
            if (reference := teacher.with_name(each["reference"])) != teacher:
                errors = (f"{each[side]['value']:.2f}" for side in ("model", "annotators"))
                difference = interval(Estimate(**each["difference"]), "+.2f")
                rows.append([name, names[reference], *errors, difference, each["verdict"]])
    return table(
        ["Model trained on", "Against", "Model", "The other clinician", "Difference", "Verdict"], rows
    )


def methods(data: Path, _scratch: Path) -> str:
    """Sethuram et al., Table 5."""
    result = report("compare", data / "dense189/labels.csv", "--scheme", "face189", "--start", "box")
    scores, test = result["scores"], result["kruskal_wallis"]
    rows = [
        *_overall(scores),
        ["Mean rank", *(f"{rank:.1f}" for rank in test["mean_ranks"].values())],
        *(
            [part.replace("_", " ").capitalize(), *(f"{each['parts'][part]['value']:.2f}" for each in scores)]
            for part in scores[0]["parts"]
        ),
    ]
    statistic = f"H({test['degrees_of_freedom']}) = {test['statistic']:.1f}, p = {test['p_value']:.2g}"
    return f"{_by_method(scores, rows)}\n\nKruskal-Wallis gives {statistic}."


def resampled(data: Path, scratch: Path) -> str:
    resample(data, scratch)
    result = report("compare", scratch / "resampled252.csv", "--scheme", scratch / "resampled252.toml")
    return _by_method(result["scores"], _overall(result["scores"]))


def probes(data: Path, scratch: Path) -> str:
    """Sethuram et al., Tables 6 and 7. dense189's other subset is all white, so it gives ethnicity away."""
    columns = {}
    for name, scheme, subset, labels in (
        ("dense189", "face189", "london", ["gender", "ethnicity"]),
        ("muct76", "muct76", "camera-a", ["gender"]),
    ):
        whole, path = landfit.read_dataset(data / name / "labels.csv", scheme), scratch / f"{subset}.csv"
        landfit.write_dataset(whole.with_samples(s for s in whole if s.fields["subset"] == subset), path)
        options = "--start", "box", "--method", ",".join(PROBED), *(f"--label={each}" for each in labels)
        columns |= {f"{name}, {each['label']}": each for each in report("probe", path, *options)["probes"]}

    def cells(probe: Any) -> list[str]:
        results = (
            f"{each['accuracy']:.1%}; {interval(Estimate(**each['balanced_accuracy']), '.1%')}"
            for each in probe["results"]
        )
        baseline = f"{probe['majority_accuracy']:.1%}; {1 / len(probe['classes']):.1%}"
        return [cell.replace("%", "") for cell in (*results, baseline)]

    landmarks = ["True", *(f"`{method}`" for method in PROBED), "The majority class"]
    rows = zip(landmarks, *map(cells, columns.values()), strict=True)
    conclusions = "\n".join(f"- **{name}.** {each['conclusion']}" for name, each in columns.items())
    return f"{table(['Landmarks', *columns], rows)}\n\n{conclusions}"


def _overall(scores: list[Any]) -> list[list[str]]:
    return [
        ["Mean", *(f"{each['overall']['mean']['value']:.2f}" for each in scores)],
        ["Median", *(f"{each['overall']['median']:.2f}" for each in scores)],
        ["Failures (above 10)", *(f"{each['overall']['failure_rate']:.1%}" for each in scores)],
    ]


def _by_method(scores: list[Any], rows: list[list[str]]) -> str:
    return table(["", *(f"`{each['name']}`" for each in scores)], rows)


SECTIONS: dict[str, Callable[[Path, Path], str]] = {
    "clinicians": clinicians,
    "methods": methods,
    "resampled": resampled,
    "probes": probes,
    "audit": lambda data, _: damage_found(data),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evaluation", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds wild68, muct76, dense189 and ceph19")
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="the sections to run")
    add("--write", type=Path, metavar="PAGE", help="also put each table between its markers in PAGE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            start = time.monotonic()
            text = SECTIONS[name](options.data.absolute(), Path(scratch))
            print(f"## {name}\n\n{text}\n", flush=True)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
            if options.write:
                rewrite(options.write, name, text)


if __name__ == "__main__":
    main()
