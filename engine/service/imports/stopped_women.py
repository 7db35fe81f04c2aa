"""A new sample does not bring back a woman who withdrew or was transferred, so its import says that."""

from engine.core.columns import known
from engine.core.formatting import listed
from engine.domain.records import EventKind
from engine.importing.plan import Plan
from engine.pathway.events import STOPS
from engine.service.lab import Lab
from engine.store import register
from engine.store.events import read_events
from engine.store.worklist import read_worklist

MOST_NAMED = 50
_LEFT = {EventKind.WITHDRAWAL: "withdrawn", EventKind.TRANSFERRED: "transferred"}


def still_stopped(lab: Lab, plan: Plan) -> str:
    """Once the plan is stored, name each such woman to whom it gave a sample from after she left."""
    entries, earlier = plan.added.entries, plan.before.context.events
    new = entries.take(entries.is_visit & ~entries.held & known(entries.day))
    if plan.options.is_history or not (sampled := earlier.keys() & set(new.patient_id)):
        return ""
    with lab.database.reading() as connection:
        women = read_worklist(connection, sampled)
        events = read_events(connection, register.find(connection, women.patient_id[women.is_stopped]))
    named = []
    for her in sorted(events):
        stops = [event for event in events[her] if event.kind in STOPS]
        stop = max(stops, key=lambda event: event.time, default=None)
        if stop and stop.kind in _LEFT and (new.day[new.patient_id == her] >= stop.day).any():
            named.append(f"{her} ({_LEFT[stop.kind]})")
    if not named:
        return ""
    return (
        f"Recall is still stopped, despite a new sample, for {listed(named, MOST_NAMED)}. "
        "If she has come back, resume her recall."
    )
