"""A project's finished work as a ZIP archive."""

from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from landfit.files import scratch_folder
from landfit.formats.catalogue import BY_NAME
from landfit.images import is_image
from landfit.video.paths import is_video
from landloop.export.exporting import catch_up, export_project
from landloop.export.gathering import Selection
from landloop.ledger import ProjectLedger
from landloop.studio.sync import Sync


def write_archive(
    sync: Sync, ledger: ProjectLedger, format: str, with_images: bool, stream: IO[bytes]
) -> None:
    """The folder that `landloop export` writes. Without its images, the labels still name them alike.

    A format that can't be read back without its images always has them.
    """
    with_images = with_images or BY_NAME[format].needs_images
    ledger, warning = catch_up(sync, ledger)
    with scratch_folder(sync.workspace.root) as scratch:
        folder = scratch / "dataset"
        export_project(
            sync, ledger, Selection(), folder, format, stale=bool(warning), images="link", movable=True
        )
        with ZipFile(stream, "w", strict_timestamps=False) as archive:
            for file in sorted(folder.rglob("*")):
                image = is_image(file) or is_video(file)
                if file.is_file() and (with_images or not image):
                    archive.write(file, file.relative_to(folder), ZIP_STORED if image else ZIP_DEFLATED)
