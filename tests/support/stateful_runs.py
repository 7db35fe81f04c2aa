"""Work a small lab at random, and hold after every step that nobody is lost, nothing issued has changed, and the
three rules of safety stand.

For a long run, in tests/: python -m support.stateful_runs OPERATIONS [SEED [postgresql]]
"""

import os
import sys

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import (
    run_state_machine_as_test,
)

from support.shared_labs import TEMPLATE, make_team, running_server
from support.stateful.follow_up import FollowUpOperations
from support.stateful.lab import done, seen
from support.stateful.records import RecordOperations
from support.stateful.upkeep import UpkeepOperations

STEPS = 50


class WorkingLab(RecordOperations, FollowUpOperations, UpkeepOperations):
    """A lab that can be given any of the operations."""


def run(labs, seed_number, server=None):
    """Returns the count of each kind of operation so far."""
    options = settings(
        max_examples=labs,
        stateful_step_count=STEPS,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(seed_number)(lambda: WorkingLab(server)), settings=options)
    return done


def run_until(wanted, seed_number, server=None):
    while done.total() - done["refused"] < wanted:
        run(5, seed_number, server)
        print(
            f"After seed {seed_number}: {done.total() - done['refused']:,} operations done, {dict(done)}; {dict(seen)}",
            flush=True,
        )
        seed_number += 1


if __name__ == "__main__":
    wanted, first_seed = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    if "postgresql" not in sys.argv:
        run_until(wanted, first_seed)
    else:
        with running_server() as server:
            os.environ["OVSCREEN_HOME"] = str(server.folder / "home")
            make_team(server, TEMPLATE)
            run_until(wanted, first_seed, server)
