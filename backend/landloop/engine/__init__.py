"""Runs the loop's rules on a ledger and a job queue. The live service and the simulator share it."""

from landloop.engine.detecting import Detecting
from landloop.engine.dispatch import Dispatcher
from landloop.engine.fitting import Prelabelling, Refitting
from landloop.engine.predictor import Images, Predictor
from landloop.engine.requeue import Requeue, Tool
from landloop.engine.training import Training
from landloop.jobs.queues import JobQueue
from landloop.jobs.store import Store


class Engine:
    """Each part's `tick(ledger)` does what is due, and says whether anything was."""

    def __init__(self, store: Store, queue: JobQueue, images: Images, tool: Tool, grace: float) -> None:
        dispatcher = Dispatcher(store, queue)
        self.predictor = Predictor(store, images)
        self.training = Training(store, dispatcher, images)
        self.detecting = Detecting(store, dispatcher, images)
        self.refitting = Refitting(dispatcher, self.predictor)
        self.prelabelling = Prelabelling(dispatcher, self.predictor)
        self.requeue = Requeue(tool, grace)
