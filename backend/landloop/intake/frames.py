"""Which frames of a video become tasks."""

import logging
from collections.abc import Callable, Iterator, Sequence

from landfit.errors import ImageError
from landfit.formats.common.instances import frame_sample
from landfit.records import Sample
from landfit.video.paths import frame_of, is_video
from landloop.ledger import ProjectLedger
from landloop.loop.records import Task
from landloop.workspace import Workspace

log = logging.getLogger(__name__)


def first_frames(samples: Sequence[Sample], count: int) -> list[Sample]:
    """With each video replaced by `count` varied frames. They are the same ones each time."""

    def choose(sample: Sample) -> list[int]:
        from landfit.video.choosing import candidates, varied_frames
        from landfit.video.reading import open_video

        video = open_video(sample.image)
        return varied_frames(video, candidates(video, count), count)

    return list(_with_frames(samples, choose))


def further_frames(
    workspace: Workspace,
    ledger: ProjectLedger,
    samples: Sequence[Sample],
    count: int,
    show: Callable[[str, float], None],
) -> list[Sample]:
    """With each video replaced by `count` new frames, of which today's model is least sure."""

    def choose(sample: Sample) -> list[int]:
        from landfit.models.videos import doubtful_frames
        from landfit.video.choosing import candidates, varied_frames
        from landfit.video.reading import open_video
        from landloop.engine.predictor import model_choices

        video = open_video(sample.image)
        numbers = candidates(video, count, _tasks_of(workspace, ledger, sample))
        choices, serving = model_choices(ledger, Task(0, ""))
        if choice := choices.get(serving):
            model = workspace.store.fitting_model(choice.model, choice.detector)
            numbers = doubtful_frames(model, sample, numbers, count, show)
        return varied_frames(video, numbers, count)

    return list(_with_frames(samples, choose))


def _tasks_of(workspace: Workspace, ledger: ProjectLedger, video: Sample) -> list[int]:
    files = (file for file in workspace.ledger.files_under(video.image) if ledger.tasks.with_key(file.key))
    return [frame.number for file in files if (frame := frame_of(file.path))]


def _with_frames(samples: Sequence[Sample], choose: Callable[[Sample], list[int]]) -> Iterator[Sample]:
    for sample in samples:
        if not is_video(sample.image):
            yield sample
            continue
        try:
            numbers = choose(sample)
        except ImageError as error:
            if len(samples) == 1:
                raise
            log.warning("%s", error)
        else:
            log.info("Chose %s frames of %s.", f"{len(numbers):,}", sample.name)
            yield from (frame_sample(sample, number) for number in numbers)
