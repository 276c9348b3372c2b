"""From a task to the order that fits it, and from the result to a prediction in the ledger."""

import secrets
from typing import Protocol

from landfit.errors import ImageError
from landfit.records import Fit
from landloop.engine.external import predicted_for
from landloop.jobs.fitting import fit_task
from landloop.jobs.manifests import FitOrder, FitResult, ModelChoice
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.loop.history import History
from landloop.loop.records import Instances, Prediction, Reason, Scope, Task
from landloop.loop.refits import Answer, answer, reopened
from landloop.loop.scoring import Calibration
from landloop.loop.selection import compose, replaces_external
from landloop.loop.states import State, TaskState, Unimproved
from landloop.studio.config import read_layout


class Images(Protocol):
    def ensure(self, ledger: ProjectLedger, task: Task) -> Task:
        """The task with its `image` and `size`. Raises `ImageError` if the image can't be had."""


def model_choices(ledger: ProjectLedger, task: Task) -> tuple[dict[Scope, ModelChoice], Scope]:
    """The models that could fit a task, and the one that should."""
    entries = ledger.models.candidates(task)
    if not entries:
        return {}, Scope.TEMPLATE
    trials = ledger.models.trials() if len(entries) > 1 else []
    stacks, serving = compose({scope: entry.labels for scope, entry in entries.items()}, trials)
    files = {scope: [entries[each].file for each in stack] for scope, stack in stacks.items()}
    detectors = {}
    if ledger.project.settings.pretrained:
        sources = {Scope.START: entries.get(Scope.START), Scope.PROJECT: ledger.models.detector()}
        detectors = {entries[scope].file: x.file for scope, x in sources.items() if x and scope in entries}
    return {
        scope: ModelChoice(
            scope=scope, model=model, adaptations=tuple(adaptations), detector=detectors.get(model, "")
        )
        for scope, (model, *adaptations) in files.items()
    }, serving


def external_shapes(prediction: Prediction | None) -> Instances:
    """Each with a `source`, which one that was read back from Label Studio has lost."""
    shapes = prediction.instances if prediction and prediction.scope is Scope.EXTERNAL else ()
    return tuple(each.replace(source=each.source or Scope.EXTERNAL) for each in shapes)


def has_taken_over(ledger: ProjectLedger, task: Task) -> bool:
    """Whether the model that would serve a task has beaten the one whose predictions we were given."""
    labels = {scope: entry.labels for scope, entry in ledger.models.candidates(task).items()}
    if not labels:
        return False
    stacks, serving = compose(labels, trials := ledger.models.trials())
    return replaces_external(stacks[serving], trials)


def _request(state: TaskState) -> int:
    return state.request if state.reason else 0


class Predictor:
    def __init__(self, store: Store, images: Images) -> None:
        self._store = store
        self._images = images

    def current(self, ledger: ProjectLedger, task: Task) -> tuple[Task, Prediction]:
        """What a task opens with now, fitted here and now if the models have moved on."""
        for _ in range(3):  # The task may change under us.
            state, prediction = ledger.tasks.state(task.id), ledger.predictions.current(task.id)
            if state.state is State.WAITING:  # Looking at it does not end its wait.
                break
            wanted = ledger.models.generation(), _request(state), task.address
            if prediction and (prediction.generation, prediction.request, task.fetched_from) == wanted:
                break
            prediction = self.fit_now(ledger, task)
            task = ledger.tasks.get(task.id) or task
            if prediction:
                break
        return task, prediction or Prediction("", task.id, (), Scope.TEMPLATE)

    def fit_now(self, ledger: ProjectLedger, task: Task) -> Prediction | None:
        order = self.order(ledger, task)
        return self.record(ledger, order, fit_task(self._store, ledger.project.scheme, order))

    def order(self, ledger: ProjectLedger, task: Task, *, final: bool = True) -> FitOrder:
        failure = ""
        state = ledger.tasks.state(task.id)  # Read first: any later change then voids the result.
        try:
            task = self._images.ensure(ledger, ledger.tasks.get(task.id) or task)
        except ImageError as error:
            failure = str(error)
        generation = ledger.models.generation()
        choices, serving = model_choices(ledger, task)
        newest = ledger.models.newest(Scope.PROJECT)
        history = ledger.history(task.id) if state.reason else History()
        hints, plain = history.hints, history.reason is Reason.REJECTED and not history.touched
        wiped = [each.prediction for each in history.rejections.values() if not each.instances] * plain
        wrong = filter(None, (ledger.predictions.get(task.id, each) for each in wiped))
        refit = tuple(each.id for each in hints) if plain else history.touched
        if history.reason is Reason.REJECTED:
            names = {each.prediction for each in history.rejections.values()}
            rejected = list(filter(None, (ledger.predictions.get(task.id, each) for each in names)))
            hints = tuple(reopened(each, rejected) if each.id in refit else each for each in hints)
        if hints:
            external = external_shapes(_shown(ledger, task.id, _request(state), history))
        else:
            external = () if failure else predicted_for(self._store, ledger, task)
        return FitOrder(
            task=task.id,
            revision=state.revision,
            image=task.image,
            size=task.size or (0, 0),
            failure=failure,
            choice=choices.get(serving),
            generation=generation,
            label_version=newest.label_version if newest else 0,
            request=_request(state),
            final=final,
            boxes=task.boxes,
            several=read_layout(ledger.project.config).several,
            hints=hints,
            refit=refit,
            wrong=tuple(fit for each in wrong if each.scope is not Scope.TEMPLATE for fit in each.instances),
            external=external,
            replaces_external=bool(external) and has_taken_over(ledger, task),
        )

    def record(self, ledger: ProjectLedger, order: FitOrder, result: FitResult) -> Prediction | None:
        """Keep a result as the task's prediction. None if the task has changed, or is to go on waiting."""
        newest = ledger.models.newest(Scope.PROJECT)
        calibration = newest.calibration if newest else Calibration()
        fits = tuple(calibration.apply(each) if isinstance(each, Fit) else each for each in result.instances)
        scope = Scope.EXTERNAL if result.external else order.choice.scope if order.choice else Scope.TEMPLATE
        with ledger.db.transaction(durable=False):
            if ledger.tasks.state(order.task).revision != order.revision:
                return None
            found: Answer | None = Answer(fits, scope)
            if order.request:
                history = ledger.history(order.task)
                shown = _shown(ledger, order.task, order.request, history)
                found = answer(history, shown, Answer(fits, scope), final=order.final)
            if found is None:
                ledger.tasks.apply(order.task, Unimproved(order.label_version))
                return None
            prediction = Prediction(
                f"{found.scope}-{secrets.token_hex(4)}",
                order.task,
                found.instances,
                found.scope,
                order.generation,
                order.label_version,
                order.request,
                found.by_hand,
            )
            ledger.record_prediction(prediction, result.failure)
        return prediction


def _shown(ledger: ProjectLedger, task: int, request: int, history: History) -> Prediction | None:
    """The prediction that already answers the request, or else the one that was rejected."""
    current = ledger.predictions.current(task)
    if current and current.request == request:
        return current
    named = [each.prediction for each in history.last_round if each.prediction]
    return ledger.predictions.get(task, named[-1]) if named else current
