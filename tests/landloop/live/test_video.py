"""A video's frames as tasks."""

from support.videos import film, stage


def test_each_prelabel_adds_other_frames_which_an_export_names(new_project, faces, tmp_path):
    project = new_project(new=0)
    project.wait_for(has_model=True)
    zooms = [1.4] * 4 + [0.6, 0.65, 0.6, 0.65]
    clip = film(
        tmp_path / "clip.mp4",
        [stage([(faces.samples[0], (200 + 9 * t, 160), 0, zoom)])[0] for t, zoom in enumerate(zooms)],
    )

    def frames():
        assert "Added 2 tasks" in project.run("prelabel", clip, "--frames", 2).stdout
        exported = project.exported("--include-unreviewed")
        assert {(each.fields["video"], each.fields["subset"]) for each in exported} == {("clip.mp4",) * 2}
        assert all(each.image.parent == clip for each in exported)
        return {int(each.fields["frame"]) for each in exported}

    first = frames()
    assert len(first) == 2 and min(first) >= 4
    assert first < (both := frames()) and len(both) == 4
