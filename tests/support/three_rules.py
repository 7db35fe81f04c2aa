"""The three rules of safety, as checks on a lab. What they expect is read in plain SQL, without the code under test."""

from dataclasses import replace

import numpy as np

from engine.core.formatting import today
from engine.domain.details import Detail
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.reports.letters import LetterKind
from engine.service.follow_up.recall import members
from engine.service.imports.settling import unsettled_columns
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.register.waiting_list import waiting_women
from engine.service.reporting.signing import routine_drafts
from engine.service.waiting import read_waits
from engine.store import register
from support.service import ask

NONSENSE = "Zqx"  # how every such word starts
CRITICAL = 200
CODED_ANSWERS = ("review", "assessed", "declined", "transferred", "lost", "surgery", "death")
REASSURING = ("normal", "routine", "reviewed")
_CURRENT = (
    "FROM results JOIN entries ON entries.id = entry_id WHERE results.retired_by IS NULL AND entries.retired_by IS NULL"
)
_STEP = "JOIN call_steps ON call_steps.id = (SELECT max(id) FROM call_steps WHERE call_id = calls.id)"


def levels(lab):
    """Each accepted result, by its sample and marker."""
    query = f"SELECT coalesce(origin_id, entries.id), marker, value {_CURRENT} AND held_cause = '' AND value > 0"
    return {(sample, marker): value for sample, marker, value in ask(lab, query)}


def doubt_never_delays_an_alarm(lab, ids, women):
    """A critical level in her latest sample, held or not, is urgent until a person says something coded of her."""
    critical = ask(
        lab, f"SELECT woman_id, day {_CURRENT} AND marker = 'CA125' AND value >= {CRITICAL} AND held_cause = '' "
    ) + ask(
        lab,
        f"SELECT woman_id, day {_CURRENT} AND marker = 'CA125' AND value >= {CRITICAL} AND held_cause != '' "
        "AND source NOT IN (SELECT id FROM imports WHERE is_history)",
    )
    if not critical:
        return 0
    dealt_with = ask(
        lab,
        f"SELECT woman_id FROM events WHERE retired_by IS NULL AND kind IN {('told', *CODED_ANSWERS)} "
        "UNION SELECT woman_id FROM entries WHERE retired_by IS NULL AND outcome = 'case'",
    )
    latest = dict(zip(women.patient_id, women.day, strict=True))
    expected = {ids[key] for key, day in critical if key and day == latest[ids[key]]} - {ids[k] for (k,) in dealt_with}
    assert expected <= set(women.patient_id[women.is_urgent]), f"Not urgent: {expected}"
    return len(expected)


def an_answer_holds_only_for_what_was_seen(lab, seen_by_event):
    """`seen_by_event` gives the `levels` at the moment when each event was recorded."""
    answered = ask(
        lab,
        f"SELECT calls.sample_id, answered_by FROM calls {_STEP} "
        "JOIN entries ON coalesce(origin_id, entries.id) = calls.sample_id JOIN risks ON entry_id = entries.id "
        "WHERE state = 'answered' AND entries.retired_by IS NULL AND risks.retired_by IS NULL AND flagged_as > 1",
    )
    now = levels(lab) if answered else {}
    for sample, event in answered:
        for marker in ("CA125", "HE4"):
            if (was := seen_by_event.get(event, {}).get((sample, marker))) and (sample, marker) in now:
                assert now[sample, marker] < 1.5 * was, f"An answer given on {was} stands at {now[sample, marker]}"
    return len(answered)


def every_open_state_has_a_date_and_a_list(women):
    is_open = (women.need > Need.STOPPED) | women.waiting | women.is_urgent
    lists = members(women, today(), within=2 * 366)
    assert not (is_open & ~((women.due_day == women.due_day) & (lists["overdue"] | lists["due"]))).any()
    assert not (lists["histology"] & ~(lists["overdue"] | lists["due"])).any()


def the_clinic_loses_nobody(lab, ids, women):
    """Whoever was put down for a meeting or for surgery is on that list, until something is recorded that ends it."""
    lists = members(women, today(), within=0)
    cases = ask(lab, "SELECT woman_id FROM entries WHERE retired_by IS NULL AND diagnosis_day IS NOT NULL")
    diagnosed = {ids[key] for (key,) in cases} & set(women.patient_id[women.is_stopped])
    end_a_plan = ("surgery", "tubes-removed", "surgery-cancelled", "transferred", "death")
    for name, kind, enders, excused in (
        ("meeting", "discuss", ("decision",), set()),
        ("surgery", "surgery-planned", end_a_plan, diagnosed),
    ):
        query = f"SELECT woman_id, kind FROM events WHERE retired_by IS NULL AND kind IN {(kind, *enders)}"
        latest = {ids[key]: each for key, each in ask(lab, f"{query} ORDER BY added_by")}
        assert {her for her, each in latest.items() if each == kind} - excused <= set(women.patient_id[lists[name]])


def leaving(lab, kinds=LetterKind):
    """What would leave the lab without anyone looking at her page: each ID with a wording, or with `report`."""
    letters = {(e.patient_id, e.wording) for owed in letters_owed(lab, kinds, today()).values() for e in owed.letters}
    return letters | {(her, "report") for her in routine_drafts(lab).patient_id}


def reassurance_needs_everything_understood(lab, ids):
    doubted = ask(
        lab,
        f"SELECT woman_id FROM calls {_STEP} WHERE state IN ('open', 'cause-gone') "
        "UNION SELECT woman_id FROM entries WHERE retired_by IS NULL AND held_cause != '' "
        "UNION SELECT woman_id FROM entries JOIN particulars ON entry_id = coalesce(origin_id, id) "
        f"""WHERE retired_by IS NULL AND cells LIKE '%"{NONSENSE}%":%'""",
    )
    dead = ask(lab, "SELECT woman_id FROM events WHERE retired_by IS NULL AND kind = 'death'")
    has_reports = ask(lab, "SELECT id FROM reports LIMIT 1")
    going = leaving(lab, LetterKind if dead else [LetterKind.RESULT] if has_reports else [])
    assert not {her for her, what in going if what in ("report", *REASSURING)} & {ids.get(key) for (key,) in doubted}
    unassessed = ask(
        lab,
        f"SELECT woman_id FROM calls {_STEP} WHERE call_for = 'assessment' AND answer = 'declined' AND NOT EXISTS "
        "(SELECT 1 FROM events WHERE retired_by IS NULL AND kind IN ('review', 'assessed') AND added_by > answered_by)",
    )
    assert not {her for her, what in going if what in REASSURING} & {ids[key] for (key,) in unassessed}
    assert not {her for her, what in going if what != "report"} & {ids[key] for (key,) in dead}
    return len(going)


def letters_rest_on_codes(lab, overview, owed):
    """With nonsense for the worklist's own sentences, each letter is the same. None asks her to book what is booked."""
    nonsense = np.full(len(owed.women), NONSENSE, dtype=object)
    women, as_listed = (replace(each, action=nonsense, pathway=nonsense) for each in (owed.women, owed.as_listed))
    garbled = replace(owed, women=women, as_listed=as_listed)
    chosen = [replace(each, details={Detail.GP: "Dr Oak", **each.details}) for each in owed.letters]
    contents = letters_to_send(lab, overview, owed, chosen).contents
    assert contents == letters_to_send(lab, overview, garbled, chosen).contents
    assert not any("scan booked" in text and "contact us to book" in text for text in map(str, contents))


def nonsense_calms_nothing(lab, twin, stopped_before=()):
    """`lab` was told in nonsense what `twin` was told in plain words. It is no calmer, unless a person is asked."""
    ours, theirs = (each.overview().worklist for each in (lab, twin))
    asked = {her.patient_id for her in waiting_women(lab)} | set(ours.patient_id[ours.waiting])
    with lab.database.reading() as connection:  # a note on a draft is put to its signer, and is on no other list
        waits = read_waits(connection, register.everyone(connection))
    drafts = ours.patient_id[ours.sign_off <= SignOff.DRAFT]
    noted = {her for her in drafts if any(wait.is_note for wait in waits.get(her, ()))}
    if unsettled_columns(lab):  # that is asked about, though no letter of a woman who was stopped waits for it
        asked |= set(stopped_before)
    needs = dict(zip(ours.patient_id, ours.need, strict=True))
    for her, need in zip(theirs.patient_id, theirs.need, strict=True):
        assert needs[her] >= need or her in asked | noted, f"Nonsense calmed {her}"
    assert set(theirs.patient_id[theirs.is_urgent]) <= set(ours.patient_id[ours.is_urgent]) | asked
    further = leaving(lab) - leaving(twin)
    assert {her for her, what in further if her not in noted or what in REASSURING} <= asked
