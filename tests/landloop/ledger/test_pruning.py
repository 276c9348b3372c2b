"""The store stays within its stated bounds, and keeps what is needed."""

import os
import time

from landloop.ledger.models import ModelEntry
from landloop.loop.records import Scope
from landloop.service.pruning import prune_caches, prune_models


def put(store, name, age, content=b"x"):
    store.write(name, content)
    os.utime(store.path(name), (time.time() - age,) * 2)


def left(store):
    return {file.relative_to(store.root).as_posix() for file in store.root.glob("*/**/*") if file.is_file()}


def test_two_versions_of_each_model_stay_and_all_that_a_job_needs(workspace, ledger):
    store = workspace.store
    entries = [(Scope.START, ""), (Scope.PERSON, "ann"), *[(Scope.PROJECT, ""), (Scope.PERSON, "bo")] * 4]
    for number, (kind, name) in enumerate(entries):
        put(store, f"models/{name or kind}{number}", 600)
        ledger.models.add_generation(ModelEntry(kind, f"models/{name or kind}{number}", name))
    ledger.jobs.add("running", "batch")
    put(store, "manifests/running.json", 10**5, b'{"model":"models/project2"}')
    ages = {"manifests/new.json": 1, "manifests/unsent.json": 600, "models/coming": 600, "models/.cut": 10**5}
    for name, age in ages.items():
        put(store, name, age)
    prune_models(store, workspace.ledger)
    models = ["start0", "ann1", "project2", "project6", "project8", "bo7", "bo9", "coming"]
    assert left(store) == {"manifests/new.json", "manifests/running.json", *(f"models/{m}" for m in models)}


def test_a_model_that_is_recorded_again_with_a_detector_is_one_version(ledger):
    for file in ("first", "second", "third", "third"):
        ledger.models.add_generation(ModelEntry(Scope.PROJECT, file))
    assert sorted(ledger.models.files(2)) == ["second", "third"]


def test_caches_shrink_to_their_bound_and_the_users_images_stay(workspace, ledger, monkeypatch):
    store, megabyte = workspace.store, bytes(2**20)
    monkeypatch.setenv("LANDLOOP_CACHE_GB", str(3 / 1024))
    for age in range(100, 500, 100):
        put(store, f"downloads/d{age}/a.jpg", age, megabyte)
        put(store, f"crops/c{age}", age + 50, megabyte)
    put(store, "images/key/a.jpg", 10**6, megabyte)
    ledger.jobs.add("running", "batch")
    put(store, "manifests/running.json", 0, b'{"image":"downloads/d400/a.jpg"}')
    prune_caches(store, workspace.ledger)
    newest = {"downloads/d100/a.jpg", "crops/c100", "downloads/d200/a.jpg"}
    assert left(store) == newest | {"downloads/d400/a.jpg", "images/key/a.jpg", "manifests/running.json"}
    assert not store.path("downloads/d300").exists()
