"""Each task's image, as a readable file in the store."""

import hashlib
from dataclasses import replace

from landfit.errors import ImageError
from landfit.images import image_size, load_image
from landloop.jobs.store import Store
from landloop.ledger import Book
from landloop.loop.records import Task
from landloop.settings import allowed_hosts
from landloop.studio.client import Studio
from landloop.studio.downloads import download
from landloop.studio.names import key_of, name_of, safe_name


class TaskImages:
    def __init__(self, store: Store, studio: Studio) -> None:
        self._store = store
        self._studio = studio

    def ensure(self, book: Book, task: Task) -> Task:
        """The task with its `image` and `size`. Raises `ImageError` if the image can't be had or read."""
        if task.image and self._store.path(task.image).exists():
            return task
        downloads = f"downloads/{hashlib.sha256(task.address.encode()).hexdigest()[:20]}"
        image = (key_of(task) and self._store.only_file(f"images/{key_of(task)}")) or self._store.only_file(
            downloads
        )
        source = (
            self._store.path(image)
            if image
            else download(self._studio, task.id, task.address, allowed_hosts())
        )
        try:
            load_image(source, reduce=8)
        except ImageError as error:
            raise ImageError(str(error).replace(f" {self._store.path(image)}", "")) from error
        if isinstance(source, bytes):
            image = f"{downloads}/{safe_name(name_of(task))}"
            self._store.write(image, source)
        width, height = image_size(source)
        with book.db.transaction(durable=False):
            if book.tasks.column(task.id, "address") == task.address:
                book.tasks.set(task.id, image=image, width=width, height=height)
        return replace(task, image=image, size=(width, height))
