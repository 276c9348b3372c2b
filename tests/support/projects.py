"""A project of drawn faces on a running backend."""

from pathlib import PurePosixPath

import landfit
from landloop.reports.status import report
from landloop.workspace import Workspace
from support.annotator import Annotator
from support.servers import wait_for


class LiveProject:
    def __init__(self, landloop, project, faces):
        self.landloop, self.id = landloop, project
        self.workspace = Workspace(landloop.workspace)
        self.studio = self.workspace.studio()
        self.truths = {sample.image.name: sample.instances[0] for sample in faces}

    @classmethod
    def create(cls, landloop, faces, *options, annotated=6, new=4):
        """Through `connect` and `prelabel`: the first faces come annotated, and the next are tasks."""
        before = set(Workspace(landloop.workspace).ledger.project_ids())
        labels, images = (landloop.folder / f"{name}{len(before)}.csv" for name in ("annotated", "new"))
        if annotated:
            landfit.write_dataset(faces.with_samples(faces.samples[:annotated]), labels)
        start = ("--annotated", labels) if annotated else ("--no-starter",)
        landloop.run("connect", "--create", "Drawn faces", "--scheme", "face68", *start, *options)
        project = cls(
            landloop, (set(Workspace(landloop.workspace).ledger.project_ids()) - before).pop(), faces
        )
        if new:
            images.write_text(
                "image\n" + "".join(f"{each.image}\n" for each in faces.samples[annotated:][:new])
            )
            project.run("prelabel", images, "--wait" if annotated else "--no-wait")
        return project

    @property
    def ledger(self):
        return self.workspace.ledger.of(self.id)

    @property
    def report(self):
        return report(self.ledger)

    def annotator(self, studio=None):
        return Annotator(studio or self.studio, self.id, self.ledger.project.scheme)

    def run(self, *arguments):
        return self.landloop.run(*arguments, "--project", self.id)

    def truth(self, task):
        return self.truths[PurePosixPath(task.data["landloop_file"]).name]

    def add_tasks(self, *tasks):
        route = f"/api/projects/{self.id}/import"
        return self.studio.call("POST", route, tasks, return_task_ids=True)["task_ids"]

    def wait_for(self, **wanted):
        """Until the report has these counts and values."""

        def reached():
            found = self.report
            self.last_seen = {name: (found.counts | vars(found))[name] for name in wanted}
            return self.last_seen == wanted

        try:
            wait_for(reached, wanted)
        except AssertionError as error:
            raise AssertionError(f"{error} It stood at {self.report}.") from None

    def exported(self, *options):
        out = self.landloop.folder / f"export{self.id}" / "labels.csv"
        self.run("export", out, "--overwrite", *options)
        return landfit.read_dataset(out, self.ledger.project.scheme)
