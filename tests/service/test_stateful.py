"""A short, seeded run of stateful_runs.py."""

from support import stateful_runs


def test_no_run_of_operations_loses_a_call_or_changes_a_report_or_leaves_a_stale_risk():
    done = stateful_runs.run(labs=5, seed_number=1)
    assert done.total() - done["refused"] > 150
    assert {"open", "answered", "cause-gone", "alarms", "answers", "leaving"} <= (+stateful_runs.seen).keys()
    assert done["nonsense"]


def test_nor_does_one_in_a_shared_lab(postgresql):
    before = stateful_runs.done.copy()
    done = stateful_runs.run(labs=2, seed_number=2, server=postgresql) - before
    assert done.total() - done["refused"] > 40
