"""A Severe result until someone is told, referrals, and old results loaded as history."""

import pytest
from support.service import day, table, text_of, yearly

from engine.core.formatting import iso_date, today
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.reports.doctor_letters import duties
from engine.service.amendments import corrections, merging
from engine.service.follow_up.recall import urgent_women
from engine.service.follow_up.recording import retract_event
from engine.service.reporting.signing import routine_drafts

pytestmark = pytest.mark.on_both_databases


def urgent(service):
    return sorted(urgent_women(service.lab).patient_id)


def test_a_severe_is_named_after_every_import_until_the_call_is_recorded(run, lab, service):
    outcome = lab.add(table(yearly("ILL", "12 13 900"), yearly("UP", "12 12 12 60"), yearly("WELL", "12")))
    assert ("URGENT: ILL: Severe, CA125 900" in outcome.err, "Flagged: UP: Elevated" in outcome.err) == (True, True)
    for kind in ("note", "referred"):
        run("record", "ILL", kind, "--note", "Seen")
    service.sign("ILL")
    assert "URGENT: ILL" in lab.add(table(yearly("OTHER", "12"))).err
    assert "whoever was told" in run("record", "ILL", "told").err
    assert run("record", "ILL", "told", "--whom", "Dr Oak", "--on", "2022-03-02", "--at", "9:05").status == 0
    assert (urgent(service), service.needs("ILL")[0], service.patient("ILL").sign_off) == (
        [],
        Need.ASSESSMENT,
        SignOff.ISSUED,
    )
    (line,) = [line for line in service.patient("ILL").timeline() if line.title.startswith("Told")]
    assert (line.when, line.title, line.text[:7]) == ("2 Mar 2022", "Told of her result at 09:05", "Dr Oak.")

    service.sample("ILL", "2022-04-01", 2500)
    assert urgent(service) == ["ILL"]
    service.record("ILL", "told", "2022-04-02")
    service.amend(retract_event, "ILL", max(event.key for event in service.patient("ILL").events))
    assert (urgent(service), run("check").status) == (["ILL"], 0)


def test_a_held_severe_is_urgent_and_a_corrected_one_is_not(service):
    service.paste(table(yearly("HELD", "12 13"), yearly("TYPO", "12 900")))
    service.sample("HELD", "2021-03-01", 1300)  # a change that nobody has confirmed
    assert urgent(service) == ["HELD", "TYPO"]
    service.amend(corrections.correct_result, "TYPO", day("2021-03-01"), "CA125", "9")
    service.record("HELD", "told", "2021-03-02")
    assert urgent(service) == []


def test_a_normal_woman_who_is_referred_stays_listed_until_she_is_assessed(run, service):
    service.paste(table(yearly("A", "12 13")))
    service.sign("A")
    assert "needs a reason" in run("record", "A", "referred").err
    run("record", "A", "referred", "--note", "Bloating for a month", "--on", "2021-06-01")
    her = service.patient("A")
    assert (her.need, her.sign_off, her.page.tone) == (Need.ASSESSMENT, SignOff.DRAFT, "severe")
    assert "Referred. Bloating for a month" in text_of(service.report("A"))
    service.sample("A", "2021-06-10", 12)
    for kind in ("scan-normal", "missed", "investigating"):
        service.record("A", kind, "2021-06-15")
        assert (service.needs("A")[0], len(routine_drafts(service.lab))) == (Need.ASSESSMENT, 0)
    run("record", "A", "assessed", "--note", "Irritable bowel", "--on", "2021-07-01")
    assert (service.needs("A"), service.patient("A").page.tone) == ((Need.ROUTINE, "2022-06-10"), "normal")


@pytest.mark.parametrize(
    ("first", "then", "level", "why"),
    [
        (12, None, 900, "but not for this result"),
        (900, "surgery", 2500, "but not for this result"),
        (900, "transferred", None, "before her recall was stopped"),
    ],
)
def test_a_referral_is_not_for_a_later_severe_and_ends_at_a_stop(service, first, then, level, why):
    def is_referred():
        her = service.patient("A").listed
        said = " ".join(duties(her, 0, is_reached=True, has_declined=False))
        assert ("refer her urgently" in said) != ("has been referred" in said) == her.is_referred[0]
        return her.is_referred[0]

    service.paste(table(yearly("A", f"12 {first}")))
    service.record("A", "referred", "2021-03-01")
    assert is_referred()
    if then:
        service.record("A", then, "2021-04-01", note="Done")
    if level:
        service.sample("A", "2021-06-01", level)
    else:
        service.record("A", "resume", "2021-06-01")
    assert not is_referred()
    assert f"Referred, 1 Mar 2021, {why}: refer her again." in service.patient("A").page.instruction
    for on in ("2021-06-01", "2021-03-02"):  # an old paper that is typed in late undoes nothing
        service.record("A", "referred", on)
        assert is_referred()


def test_a_booked_scan_is_in_hand_until_she_misses_it(service):
    service.paste(table(yearly("A", "12 12 12 60")))
    service.sign("A")

    def is_to_do():
        return bool(service.lab.overview().worklist.to_do(today())[0])

    service.record("A", "scan-booked", iso_date(today()), iso_date(today() + 7))
    assert (service.needs("A")[0], is_to_do()) == (Need.SCAN, False)
    service.record("A", "missed", iso_date(today()))
    assert is_to_do()
    service.sample("A", "2023-04-01", 12)
    assert service.lab.overview().worklist.need_word(0) == "Scan"


OLD = {
    "STEADY": [("2020-03-01", 12), ("2021-03-01", 13)],
    "SETTLED": [("2019-03-01", 12), ("2020-03-01", 12), ("2020-12-01", 70), ("2021-01-10", 12)],
    "STILL": [("2020-03-01", 12), ("2021-03-01", 900)],
    "RECENT": [("2020-03-01", 12), (iso_date(today() - 60), 400), (iso_date(today() - 10), 12)],
}


@pytest.mark.parametrize("cut", ["0000", "2021"], ids=["one file", "a file a year"])
def test_history_makes_no_drafts_and_no_calls_for_what_is_long_past(run, lab, service, cut):
    for is_later in (False, True):
        if rows := [
            f"{her},1955-01-01,{date},{value}\n" for her in OLD for date, value in OLD[her] if (date >= cut) == is_later
        ]:
            assert lab.add(table(*rows), "--history").status == 0
    assert {service.patient(her).sign_off for her in OLD} == {SignOff.HISTORY}
    assert {her for her in OLD if service.needs(her)[0] >= Need.SCAN} == {"STILL", "RECENT"}
    assert "Authorised 0 reports" in run("authorise", "--normals", "--name", "A. Signer").err

    service.sample("STEADY", "2022-03-01", 12)
    lab.add(table(yearly("STEADY", "11", 2018)), "--history")  # older history cannot hide that draft
    assert (list(routine_drafts(service.lab).patient_id), run("check").status) == (["STEADY"], 0)


def test_history_never_withdraws_a_call_that_an_ordinary_import_raised(lab, service):
    service.paste(table(yearly("A", "12 900")))
    lab.add(table(yearly("A", "12 12", 2022)), "--history")
    assert service.needs("A")[0] == Need.ASSESSMENT


def test_anyone_can_be_left_out_of_bulk_sign_off(run, service):
    service.paste(table(yearly("A", "12"), yearly("B", "12")))
    assert run("authorise", "--normals", "--leave-out", "Z", "--name", "A. Signer").status == 2
    run("authorise", "--normals", "--leave-out", "B", "--name", "A. Signer")
    assert [service.patient(her).sign_off for her in "AB"] == [SignOff.ISSUED, SignOff.DRAFT]


def test_a_phone_call_about_something_else_tells_nobody_of_a_severe(service):
    service.paste(table(yearly("ILL", "12 13 900"), yearly("TWIN", "900", 2022), yearly("OTHER", "12")))
    service.record("ILL", "told", "2022-02-28")
    service.record("OTHER", "told", "2022-03-02")
    service.amend(merging.merge_ids, "TWIN", "OTHER")
    assert urgent(service) == ["ILL", "OTHER"]
    for her in ("ILL", "OTHER"):
        service.record(her, "told", "2022-03-01")
    assert urgent(service) == []


def test_a_later_normal_does_not_make_the_urgent_line_calm(lab):
    lab.add(table(yearly("ILL", "12 13 900")))
    assert "URGENT: ILL: an earlier result was Severe; her latest is" in lab.add(table(yearly("ILL", "12", 2023))).err


@pytest.mark.parametrize("note", ["No answer from GP", "wrong number", "-", "Dr Oak"])
def test_no_note_clears_an_urgent_result(run, service, note):
    service.paste(table(yearly("ILL", "12 900")))
    refused = run("record", "ILL", "phoned", "--note", note)
    assert (refused.status, "told --whom" in refused.err, "not-reached" in refused.err) == (2, True, True)
    assert (
        run("record", "ILL", "told", "--note", note).status == run("record", "ILL", "told", "--whom", "-").status == 2
    )
    assert "still urgent" in run("record", "ILL", "not-reached", "--note", note).err
    assert urgent(service) == ["ILL"]
    assert (run("record", "ILL", "told", "--whom", "Dr Oak", "--note", note).status, urgent(service)) == (0, [])
