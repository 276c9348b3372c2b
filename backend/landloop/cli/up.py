"""`landloop up` and `landloop demo`: everything in one command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from landloop.cli import options as o
from landloop.cli.process import start_logging, stop_on_signals

if TYPE_CHECKING:
    from landloop.intake.options import ProjectOptions

commands = typer.Typer()

PortOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=65535, help="Label Studio's port (8080), or the backend's if Label Studio is yours."
    ),
]
BackendPortOption = Annotated[int | None, typer.Option(min=1, max=65535, help="The backend's port (9090).")]

DEMO_ANNOTATED, DEMO_NEW, DEMO_HARD = 10, 60, 10


@commands.command()
def up(
    images: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="A folder, a video, or a CSV with an `image` column.")
    ],
    annotated: o.AnnotatedOption = None,
    predictions: o.PredictionsOption = None,
    model: o.ModelOption = None,
    image_folder: o.ImageFolderOption = None,
    scheme: o.SchemeOption = None,
    parts: o.PartsOption = None,
    method: o.MethodOption = None,
    person: o.PersonOption = None,
    subset: o.SubsetOption = None,
    scale: o.ScaleOption = None,
    split: Annotated[str | None, typer.Option(help="Train only on the annotated rows of this split.")] = None,
    every_split: o.EverySplitOption = False,
    frames: o.FramesOption = o.FRAMES,
    several: o.SeveralOption = False,
    vectors: o.VectorsOption = False,
    starter: o.StarterOption = True,
    pretrained: o.ProjectPretrainedOption = None,
    replace_config: o.ReplaceConfigOption = False,
    second_look: o.SecondLookOption = None,
    host: o.HostOption = "127.0.0.1",
    port: PortOption = None,
    backend_port: BackendPortOption = None,
    no_browser: o.BrowserOption = False,
    workspace: o.WorkspaceOption = o.WORKSPACE,
    project: o.ProjectOption = None,
) -> None:
    """Annotate a folder of images, or frames of a video. Run it again to resume."""
    from landloop.intake.options import ProjectOptions

    options = ProjectOptions(
        scheme=scheme,
        parts=parts,
        annotated=annotated,
        predictions=predictions,
        image_folder=image_folder,
        model=model,
        method=method,
        person=person,
        subset=subset,
        split=split,
        every_split=every_split,
        several=several,
        vectors=vectors,
        starter=starter,
        pretrained=pretrained,
        replace_config=replace_config,
        second_look=second_look,
    )
    _run(
        images,
        options,
        workspace,
        project,
        (host, port, backend_port),
        browser=not no_browser,
        frames=frames,
        scale=scale,
    )


@commands.command()
def demo(
    host: o.HostOption = "127.0.0.1",
    port: PortOption = None,
    backend_port: BackendPortOption = None,
    no_browser: o.BrowserOption = False,
    workspace: o.WorkspaceOption = o.DEMO_WORKSPACE,
) -> None:
    """Try the whole loop on faces that Landloop draws itself."""
    from landfit.formats import write_dataset
    from landfit.synthetic import draw_faces
    from landloop.intake.options import ProjectOptions
    from landloop.workspace import Workspace

    folder = Workspace(workspace, create=True).root / "faces"
    annotated, new = folder / "annotated.csv", folder / "Drawn faces.csv"
    if not new.exists():
        write_dataset(
            draw_faces(folder / "annotated", DEMO_ANNOTATED, seed=1, people=DEMO_ANNOTATED),
            annotated,
            overwrite=True,
        )
        faces = [
            *draw_faces(folder / "new", DEMO_NEW, seed=2),
            *draw_faces(folder / "new", DEMO_HARD, seed=3, people=DEMO_HARD, hard=True),
        ]
        rows = (f"new/{each.image.name},{each.fields['person']},{each.fields['subset']}\n" for each in faces)
        new.write_text("image,person,subset\n" + "".join(rows))
    options = ProjectOptions(scheme="face68", annotated=annotated)
    # The fits that need a drag come first, to show what one does.
    _run(new, options, workspace, None, (host, port, backend_port), browser=not no_browser, order="hardest")


def _run(
    images: Path,
    options: "ProjectOptions",
    workspace: Path,
    project: int | None,
    listening: tuple[str, int | None, int | None],
    *,
    browser: bool,
    order: str = "",
    scale: str | None = None,
    frames: int = o.FRAMES,
) -> None:
    import webbrowser

    from landfit.formats import read_images
    from landfit.morphometrics.scales import with_scale
    from landloop.intake.frames import first_frames
    from landloop.intake.opening import open_project
    from landloop.intake.predictions import adding_predictions
    from landloop.intake.tasks import add_images
    from landloop.launch.stack import whole_stack
    from landloop.launch.welcome import editor_address, welcome
    from landloop.workspace import Workspace

    start_logging()
    stop_on_signals()
    options.check()
    listed = read_images(images, options.person, options.subset, image_folder=options.image_folder)
    samples = first_frames(with_scale(listed, scale), frames)
    if project is None and not workspace.exists():
        options.scheme_of_new_project  # noqa: B018 (It raises now, and not after Label Studio has started.)
    place = Workspace(workspace, create=True)
    with whole_stack(place, *listening, pretrained=options.pretrained is not False) as stack:
        sync = stack.service.sync
        ledger = open_project(sync, project, images.resolve().stem, options, place.access.backend_url)
        with adding_predictions(sync, ledger, options):
            intake = add_images(sync, ledger, samples)
        stack.wait_for_first_fits(ledger)
        typer.echo(welcome(sync, ledger, intake, order))
        if browser:
            webbrowser.open(editor_address(place, ledger, order))
        stack.watch()
