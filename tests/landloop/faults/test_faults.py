"""Reviews go on while everything breaks. FAULTS and FAULT_SEED in the environment choose a longer run.

Afterwards each annotation's last state must be in the ledger once, with its pins, and every accepted or
corrected one must still be in Label Studio. No task may open empty while the backend answers, or with a
rejected fit, and the loop must end.
"""

import os
import time
from collections import Counter
from random import Random

from support.faults.faults import FAULTS, schedule
from support.faults.rig import open_rig
from support.faults.witness import Witness


def test_no_fault_loses_work_or_strands_a_task(tmp_path, studio_database, faces, graph):
    random = Random(int(os.environ.get("FAULT_SEED", 1)))
    names = schedule(int(os.environ.get("FAULTS", 0)), random)
    with open_rig(tmp_path, studio_database, faces, random) as rig:
        witness, start = Witness(rig, random), time.monotonic()
        for number, name in enumerate(names, 1):
            print(f"{time.monotonic() - start:5.0f} s  {number}. {name}", flush=True)
            FAULTS[name][0](rig, witness)
        witness.finish()
        witness.check()
        rig.start_training()
        rig.project.wait_for(trained_on=10 + witness.tally["tasks"])
        with rig.hurrying():
            witness.check_detector()
    for name, count in sorted((Counter(names) + witness.tally).items()):
        print(f"{count:5}  {name}")
    print(f"{time.monotonic() - start:5.0f}  seconds")
