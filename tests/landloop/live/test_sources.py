"""Where images come from, and what happens when they are bad."""

import io
import shutil

import numpy as np
from PIL import Image

from landfit.images import load_image
from landfit.metrics import shape_error
from landloop.studio.downloads import download
from support.servers import wait_for
from support.websites import website

BUCKET = (
    b"<ListBucketResult><KeyCount>1</KeyCount><Contents><Key>face.jpg</Key></Contents></ListBucketResult>"
)


def test_every_kind_of_address_is_fitted_and_a_bad_image_fails_only_its_own_task(
    new_project, faces, image_host, studio_home
):
    project = new_project(annotated=12, new=0)
    face = faces.samples[12]
    photo, blank = face.image.read_bytes(), io.BytesIO()
    Image.new("RGB", (480, 480), "grey").save(blank, "PNG")
    image_host.pages |= {
        "/a.jpg": photo,
        "/cut.jpg": photo[:900],
        "/blank.png": blank.getvalue(),
        "/moved": "/a.jpg",
    }
    image_host.pages |= {"/bucket": BUCKET, "/bucket/face.jpg": photo}
    studio_home.store.write("photos/ü +1.jpg", photo)
    folder = {"project": project.id, "path": str(studio_home.store.path("photos"))}
    project.studio.call("POST", "/api/storages/localfiles/", folder)
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    bucket = {"project": project.id, "bucket": "bucket", "s3_endpoint": image_host.url, "presign": True}
    project.studio.call("POST", "/api/storages/s3/", bucket | keys)
    project.studio.call(
        "POST", f"/api/projects/{project.id}/import", files={"file": ("my face ü.jpg", photo)}
    )

    with website({"/a.jpg": photo}) as private:
        good = [
            f"{image_host.url}/moved",
            "/data/local-files/?d=photos/%C3%BC%20%2B1.jpg",
            "s3://bucket/face.jpg",
        ]
        bad = {
            f"{image_host.url}/cut.jpg": "image",
            f"{image_host.url}/gone.jpg": "404",
            f"{image_host.url}/blank.png": "No object was found",
            f"{private.url}/a.jpg": "LANDLOOP_ALLOWED_HOSTS",
            str(face.image): "no image address",
        }
        project.add_tasks(*({"image": address} for address in [*good, *bad]))
        project.wait_for(tasks=9, failed=5, unreviewed=4, to_fit=0)
        assert not private.requests

    for line, cause in zip(project.report.failed_tasks, bad.values(), strict=True):
        assert cause in line.reason and line.reason in project.run("status").stdout
    annotator = project.annotator()
    for task in annotator.task_ids()[:4]:
        shape = wait_for(lambda task=task: annotator.open(task).instances, "a prediction")[0].shape
        assert shape_error(shape, face.instances[0].shape, faces.scheme) < 15


def test_a_turned_photo_and_a_tiff_are_annotated_as_they_are_seen(new_project, faces, tmp_path):
    project = new_project(annotated=12, new=0)
    face = faces.samples[12]
    upright = Image.open(face.image).crop((0, 0, 480, 440))
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "deep/ère").mkdir(parents=True)
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "deep/ère/a + b.JPG", exif=exif, quality=95)
    upright.save(tmp_path / "scan.tif")
    (tmp_path / "notes.txt").write_text("not an image")
    assert "Added 2 tasks" in project.run("prelabel", tmp_path).stdout
    tmp_path = tmp_path.rename(tmp_path.with_name("moved"))
    assert "Added 0 tasks" in project.run("prelabel", tmp_path).stdout

    annotator = project.annotator()
    for task in map(annotator.open, annotator.task_ids()):
        shown = download(project.studio, task.id, task.data["image"], ())
        assert load_image(shown).shape == (440, 480) and Image.open(io.BytesIO(shown)).format in (
            "JPEG",
            "PNG",
        )
        assert shape_error(task.submit().shape, face.instances[0].shape, faces.scheme) < 15
    exported = project.exported()
    assert {each.image for each in exported} == {tmp_path / "deep/ère/a + b.JPG", tmp_path / "scan.tif"}
    np.testing.assert_allclose(exported.samples[-1].instances[0].shape, task.shape, atol=0.01)


def test_a_file_is_one_task_whose_fields_can_be_corrected(new_project, faces, tmp_path):
    project, folder = new_project(new=0), tmp_path / "photos" / "a"
    folder.mkdir(parents=True)
    for name, sample in zip(("ann_1", "bob_1"), faces.samples[10:], strict=False):
        shutil.copy(sample.image, folder / f"{name}.jpg")
    assert "Added 2 tasks" in project.run("prelabel", folder).stdout

    def people():
        return [task["data"].get("person") for task in project.studio.page(project.id).tasks]

    shutil.copy(folder / "bob_1.jpg", folder / "bob_2.jpg")
    said = project.run("prelabel", folder.parent, "--person", r"(\w+)_").stdout
    assert "Added 0 tasks" in said and "2 of the 3 images were tasks already, and their fields are" in said
    assert "1 of the 3 images are the same image as another, such as a/bob_2.jpg" in said
    assert people() == ["ann", "bob"]

    annotator = project.annotator()
    _, bob = (annotator.open(task).submit() for task in annotator.task_ids())
    project.studio.call("PATCH", f"/api/tasks/{bob.id}/", {"data": bob.data | {"person": "robert"}})
    (listed := folder / "list.csv").write_text("image,person\nann_1.jpg,anna\nbob_1.jpg,bob\n")
    project.run("prelabel", listed)
    assert people() == ["anna", "robert"]  # The list has not changed its mind about bob.
    exported = [(each.image.name, each.fields["person"]) for each in project.exported()]
    assert exported == [("ann_1.jpg", "anna"), ("bob_1.jpg", "robert")]
