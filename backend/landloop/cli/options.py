"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

WORKSPACE, DEMO_WORKSPACE = Path("landloop-workspace"), Path("landloop-demo")


def _or_the_demos(context: typer.Context, folder: Path) -> Path:
    source = context.get_parameter_source("workspace")
    if source and source.name == "DEFAULT" and not folder.exists() and DEMO_WORKSPACE.exists():
        typer.echo(f"Using the workspace {DEMO_WORKSPACE}.", err=True)
        return DEMO_WORKSPACE
    return folder


WorkspaceOption = Annotated[
    Path, typer.Option(envvar="LANDLOOP_WORKSPACE", help="The folder with the server's state.")
]
UsedWorkspaceOption = Annotated[
    Path,
    typer.Option(
        envvar="LANDLOOP_WORKSPACE",
        callback=_or_the_demos,
        help="The folder with the server's state. If the default is not there, the demo's.",
    ),
]
ProjectOption = Annotated[int | None, typer.Option(min=1, help="The project's id in Label Studio.")]
HostOption = Annotated[str, typer.Option(metavar="ADDR", help="Listen on this address, to serve colleagues.")]
AnnotatedOption = Annotated[
    Path | None, typer.Option(metavar="DATASET", help="Images that are already annotated, to train on.")
]
PredictionsOption = Annotated[
    Path | None,
    typer.Option(metavar="DATASET", help="Another model's predictions, for the tasks to open with."),
]
ModelOption = Annotated[str | None, typer.Option(help="A model to start from: a file, face68 or face189.")]
SchemeOption = Annotated[
    str | None, typer.Option(help="face68, face189, muct76 or a TOML file. Default: the dataset's own.")
]
PartsOption = Annotated[
    str | None, typer.Option(help="Annotate only these parts of the scheme, such as eyes,brows.")
]
MethodOption = Annotated[str | None, typer.Option(help="aom (the default), aom-holistic, aam, clm or stasm.")]
PersonOption = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="Take the person from the path, as in 'i(\\d+)'.")
]
SubsetOption = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="Take the subset (a pose, a camera) from the path.")
]
FRAMES = 20
FramesOption = Annotated[
    int, typer.Option(min=1, max=1000, help="How many frames of each video become tasks.")
]
ScaleOption = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="SCALE",
        help="For images with no scale: 0.25mm/px, 4px/mm or 412px=10mm. Or only the units of theirs: mm.",
    ),
]
SeveralOption = Annotated[
    bool, typer.Option("--several", help="Several objects in an image, each with a box.")
]
VectorsOption = Annotated[
    bool, typer.Option("--vectors", help="Edit contours as lines, which is quicker for a dense scheme.")
]
StarterOption = Annotated[
    bool, typer.Option(help="With no labels and no model, start from the scheme's starter if it has one.")
]
_PRETRAINED = typer.Option(
    "--pretrained/--no-pretrained",
    help="Use the pretrained network on hard images. Its weights are fetched once.",
)
PretrainedOption = Annotated[bool, _PRETRAINED]
ProjectPretrainedOption = Annotated[bool | None, _PRETRAINED]
ReplaceConfigOption = Annotated[
    bool, typer.Option("--replace-config", help="Replace the project's labelling config with the scheme's.")
]
SecondLookOption = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, help="The share of finished tasks that a second reviewer checks. Default: 0.02."
    ),
]
BrowserOption = Annotated[bool, typer.Option("--no-browser", help="Don't open the project's page.")]


class Images(StrEnum):
    COPY = "copy"
    LINK = "link"


ToOption = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help="csv, coco, yolo, pts, pts0, dlib, cvat, tps, label-studio, deeplabcut, sleap or labelme. "
        "Default: by the output's name.",
    ),
]
ImageFolderOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where the dataset's images are, if not in a usual place near it."),
]
ImagesOption = Annotated[Images | None, typer.Option(help="Bring the images along, as copies or as links.")]
SplitsOption = Annotated[
    str | None,
    typer.Option(
        metavar="SHARES",
        help="Shares of train, val and test, such as 80,10,10. Given splits stay, and no person is in two.",
    ),
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace what an earlier run wrote there.")
]
DatasetArgument = Annotated[Path, typer.Argument(help="Annotated images, in any format that Landloop reads.")]
SplitOption = Annotated[
    str | None, typer.Option(help="Use only the rows with this value in the `split` column.")
]
EverySplitOption = Annotated[
    bool, typer.Option("--every-split", help="Train on test and validation rows too.")
]
ReportOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="The HTML report to write. Its JSON goes beside it.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")]
