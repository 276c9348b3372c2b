from landfit import load_model
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Scope
from landloop.loop.states import Ranked
from landloop.service.fitting_ahead import AT_WORK_SECONDS, FittingAhead
from support.desk import Desk


def test_after_a_retrain_only_the_next_tasks_are_fitted_and_only_for_someone_at_work(tmp_path, faces):
    desk = Desk(tmp_path, faces)
    ledger, ahead = desk.ledger, FittingAhead(desk.service.engine.predictor)
    tasks = [desk.add() for _ in range(4)]
    for task in tasks:
        ledger.tasks.apply(task, Ranked(ledger.tasks.next_rank()))
    load_model("face68", pretrained=False).save(desk.workspace.store.root / "model")

    def generations_after_a_retrain():
        ledger.models.add_generation(ModelEntry(Scope.PROJECT, "model", labels=10))
        while ahead.tick(ledger):
            pass
        return [ledger.predictions.current(task).generation for task in tasks]

    assert generations_after_a_retrain() == [0, 0, 0, 0]
    ahead.saw_opened(ledger, tasks[0])
    assert generations_after_a_retrain() == [0, 2, 2, 0]
    desk.now += AT_WORK_SECONDS
    assert generations_after_a_retrain() == [0, 2, 2, 0]
