"""Who gets which letter, what it says, and where its address falls."""

import datetime as dt
import io
import math
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pypdf
import pytest
from support.service import text_of
from support.three_rules import letters_rest_on_codes

from engine.cli import follow_up_commands
from engine.cli.labs import lab_at
from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, long_date, to_day, today
from engine.core.progress import silent
from engine.reports.letters import LetterKind
from engine.service.amendments import corrections
from engine.service.follow_up.contacts import read_contacts
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send, reprint_letter
from engine.service.register.waiting_list import waiting_women
from engine.store import audit
from engine.store.worklist import read_worklist

pytestmark = pytest.mark.on_both_databases
HEADER = "patient_id,name,date_of_birth,sample_date,CA125,address,gp\n"
POINTS_A_MILLIMETRE = 72 / 25.4


def rows(patient_id, values, last=7, address="1 High St, Exampleton, ZZ1 1AA", name=None):
    """A year apart, the last that many days ago."""
    results = values.split()[::-1]
    her = f'{patient_id},"{name or f"{patient_id}, Ann"}",1955-01-01'
    return "".join(
        f'{her},{iso_date(today() - last - 365 * n)},{value},"{address}","Dr Oak, The Surgery"\n'
        for n, value in enumerate(results)
    )


@pytest.fixture
def send(ovscreen, lab, tmp_path):
    """Gives the text of each letter that the command writes, by ID."""

    def run(kind, *flags):
        out = tmp_path / f"letters-{len(list(tmp_path.glob('letters-*')))}"
        run.outcome = ovscreen("letters", kind, "--lab", lab.folder, "--out", out, *flags)
        assert run.outcome.status == 0, run.outcome.err
        return {path.name.split("_")[0]: text_of(path.read_bytes()) for path in out.glob("*.pdf")}

    return run


def test_a_result_letter_follows_an_issued_report_once_and_never_a_severe(service, send):
    histories = {"WELL": "12 13 12", "AGAIN": "12 12 12 15.6", "UP": "12 12 12 60", "ILL": "12 13 900", "DRAFT": "12"}
    service.paste(HEADER + "".join(rows(her, values) for her, values in histories.items()))
    assert send("result") == {}
    for her in histories.keys() - {"DRAFT"}:
        service.sign(her)
    sent = send("result")
    assert sorted(sent) == ["AGAIN", "UP", "WELL"]
    assert "No letter to ILL" in send.outcome.err
    assert ["Your result is normal" in sent[her] for her in sorted(sent)] == [False, False, True]
    assert ("repeat the test sooner" in sent["AGAIN"], "ultrasound scan" in sent["UP"]) == (True, True)
    for text in sent.values():
        assert all(
            words in text for words in ("bloated tummy", "cannot rule out cancer", "Dear Doctor", "simulated data")
        )
    assert ("Dear Ann Well," in sent["WELL"], "CA125 12 U/mL" in sent["WELL"], send("result")) == (True, True, {})

    her = service.patient("WELL")
    assert her.timeline()[0].title == "Letter sent"
    assert text_of(reprint_letter(service.lab, "WELL", her.letters[0]).makers[0]().pdf) == sent["WELL"]

    assert send("result", "--patient", "ILL") == {}
    service.record("ILL", "told", iso_date(today()))
    assert (send("result"), "a specialist" in send("result", "--patient", "ILL")["ILL"]) == ({}, True)
    service.record("ILL", "assessed", iso_date(today()))
    service.sign("ILL")
    assert send("result") == {}


def test_no_reassuring_letter_goes_while_a_call_is_open(service, send):
    service.paste(HEADER + rows("FELL", "12 12 12 60", last=50) + rows("SENT", "12 13") + rows("DEAD", "12 13"))
    service.paste(HEADER + rows("FELL", "12"))
    for her in ("FELL", "SENT", "DEAD"):
        service.sign(her)
    service.record("SENT", "referred", iso_date(today()))
    service.sign("SENT")
    service.record("DEAD", "death", iso_date(today()))
    assert (service.patient("FELL").page.badge.word, send("result")) == ("Normal", {})
    service.record("FELL", "scan-normal", iso_date(today()))
    service.sign("FELL")
    assert list(send("result")) == ["FELL"]


def test_an_amended_result_is_told_to_her_doctor_and_to_her_if_the_message_changes(service, send):
    service.paste(HEADER + rows("A", "12 12 12 13"))
    for value, replaces in (("", False), ("12", True), ("60", True)):
        if value:
            service.amend(corrections.correct_result, "A", today() - 7, "CA125", value)
            assert send("result") == {}
        service.sign("A")
        (text,) = send("result").values()
        assert ("replaces our earlier one" in text, "Dear Ann" in text) == (replaces, value != "12")


@pytest.mark.in_a_folder_only  # a server refuses a letter of a later date
def test_invitations_and_reminders_go_only_to_those_who_are_recalled(service, send, ovscreen, lab):
    stops = {"GONE": "withdrawal", "DEAD": "death", "OPERATED": "surgery", "AWAY": "pause"}
    service.paste(
        HEADER
        + "".join(
            rows(f"{her}-{when}", "12 12", last)
            for her in ("IN", *stops)
            for when, last in (("SOON", 350), ("LATE", 400))
        )
        + rows("EARLY", "12", 100)
        + rows("ILL", "12 900", 400)
        + rows("UNSIGNED", "12 12 12 60", 100)
    )
    for her, kind in stops.items():
        for when in ("SOON", "LATE"):
            service.record(
                f"{her}-{when}", kind, iso_date(today()), iso_date(today() + 200) if kind == "pause" else None
            )
    service.paste(HEADER + rows("DEAD-LATE", "25", 200))  # which puts her back on the lists
    ovscreen("enrol", "NEW", "--born", "1960-01-01", "--lab", lab.folder)
    invited = send("invitation")
    assert (sorted(invited), "first blood test" in invited["NEW"]) == (["IN-SOON", "NEW"], True)
    assert "Address by hand" in send.outcome.err and "NEW" in send.outcome.err
    assert (list(send("reminder")), send("invitation"), send("reminder")) == (["IN-LATE"], {}, {})

    def reminded_after(days):
        owed = letters_owed(service.lab, [LetterKind.REMINDER], today() + days, "IN-LATE")[LetterKind.REMINDER]
        if owed.letters:
            with letters_to_send(service.lab, service.lab.overview(), owed, owed.letters).leaving("nowhere") as gone:
                gone.append(0)
        return bool(owed.letters)

    assert [reminded_after(days) for days in (27, 28, 90)] == [False, True, False]


def test_a_letter_that_was_not_written_or_is_out_of_date_is_not_logged(service, tmp_path):
    service.paste(HEADER + rows("A", "12", 400))
    owed = letters_owed(service.lab, [LetterKind.REMINDER], today())[LetterKind.REMINDER]
    batch = letters_to_send(service.lab, service.lab.overview(), owed, owed.letters)
    (tmp_path / "taken").write_text("")
    with pytest.raises(RefusalError):
        batch.save_in(tmp_path / "taken", silent)
    service.record("A", "death", iso_date(today()))
    with pytest.raises(RefusalError, match="has changed"):
        batch.save_in(tmp_path / "out", silent)
    assert (service.patient("A").letters, list(tmp_path.rglob("*.pdf"))) == ([], [])


def test_the_labs_wording_stays_text_and_keeps_the_symptoms(service, send, ovscreen, lab):
    service.paste(HEADER + rows("A", "12", name="{id} #emph[x] $y$"))
    service.sign("A")

    def reword(*flags):
        return ovscreen("wording", "normal", *flags, "--lab", lab.folder)

    assert "“{name.__class__}” is not a field" in reword("--text", "{name.__class__}").err
    reword("--text", '#read("/palette.json") *all* well, {Name}.')
    text = send("result")["A"]
    assert ('#read("/palette.json") *all* well, {id} #emph[x] $y$.' in text, "bloated tummy" in text) == (True, True)
    assert reword("--reset").out.startswith("Dear {name}") and service.lab.settings().letters == {}


@pytest.mark.parametrize(
    ("paper", "window", "fold"), [("a4", (20, 45, 110, 85), 99), ("letter", (22, 54, 123, 80), 97)]
)
def test_only_the_address_shows_through_the_window(service, paper, window, fold):
    address = (
        "Flat 12, The Old Corn Exchange, 114 Upper Marketplace Road, Little Example, Exampleton, Exampleshire, ZZ1 1AA"
    )
    service.paste(HEADER + rows("A", "12", 400, address))
    service.lab.change(name="North Lab", paper=paper)
    owed = letters_owed(service.lab, [LetterKind.REMINDER], today())[LetterKind.REMINDER]
    pdf = letters_to_send(service.lab, service.lab.overview(), owed, owed.letters).makers[0]().pdf
    hers, doctors = pypdf.PdfReader(io.BytesIO(pdf)).pages
    placed = []

    def note(text, matrix, text_matrix, *_):
        x, y = pypdf.mult(text_matrix, matrix)[4:]
        placed.append((text.strip(), x / POINTS_A_MILLIMETRE, (float(hers.mediabox.height) - y) / POINTS_A_MILLIMETRE))

    hers.extract_text(visitor_text=note)
    left, top, right, bottom = window
    shown = ", ".join(text for text, x, y in placed if text and left < x < right and top + 3 < y < bottom)
    assert (shown, "Dr Oak" in doctors.extract_text()) == (f"Ann A, {address}", True)
    assert all(y > fold for text, _, y in placed if "screening" in text or "born" in text)


def test_a_case_with_no_date_of_diagnosis_gets_no_letter(service, send):
    service.paste(HEADER + rows("SOON", "12", 350) + rows("LATE", "12", 400) + rows("WELL", "12", 350))
    service.paste("patient_id,outcome\nSOON,case\nLATE,case\nWELL,control\n")
    service.sign("SOON")
    for kind, her, others in (("result", "SOON", []), ("invitation", "SOON", ["WELL"]), ("reminder", "LATE", [])):
        assert list(send(kind)) == others
        assert f"No letter to {her}. She is recorded as having cancer" in send.outcome.err


def test_a_reminder_fits_her_last_sample_and_waits_for_her_to_act_on_its_result(service, send):
    service.paste(HEADER + rows("SPOILT", "12 haemolysed", 60) + rows("UP", "12 12 12 60", 60))
    assert send("reminder") == {}
    service.sign("SPOILT")
    text = send("reminder")["SPOILT"]
    assert ("do not have a full result" in text, "not had a sample" in text) == (True, False)
    service.sign("UP")
    assert "UP" in send("result")
    owed = [letters_owed(service.lab, [LetterKind.REMINDER], today() + days, "UP") for days in (13, 14)]
    assert [len(each[LetterKind.REMINDER].letters) for each in owed] == [0, 1]


def test_a_scan_is_due_soon_where_there_are_no_dates(service, send):
    service.paste("patient_id,age,CA125\nA,60,12\nA,61,12\nA,62,12\nA,63,60\n")
    service.sign("A")
    assert "These are due soon" in send("result")["A"]


def test_a_woman_is_invited_to_her_first_test_before_she_is_reminded_of_it(send, ovscreen, lab):
    ovscreen("enrol", "NEW", "--born", "1960-01-01", "--due", iso_date(today() - 40), "--lab", lab.folder)
    assert (send("reminder"), list(send("invitation"))) == ({}, ["NEW"])


def test_a_doctor_is_given_the_figures_and_told_who_must_do_what(service, send, ovscreen, lab):
    carriers = rows("UP", "14 15 14 24.5") + rows("WELL", "12 12") + rows("ILL", "12 900")
    service.paste(HEADER.replace("\n", ",risk_group\n") + carriers.replace("\n", ",BRCA1\n"))
    ovscreen("letterhead", "--contact", "01632 960000", "--contact-name", "Sister Ash", "--lab", lab.folder)
    for her in ("UP", "WELL", "ILL"):
        service.sign(her)
    service.record("UP", "told", iso_date(today()))
    sent, page = send("result") | send("result", "--patient", "UP"), service.patient("UP").page
    baseline = page.charts[1].margin_labels[0][1].removeprefix("Baseline ")
    for words in (f"baseline CA125 is {baseline} U/mL", "times that", page.risk, "BRCA1 carrier", "not referred her"):
        assert words in sent["UP"]
    assert ["do not replace surgery" in sent[her] for her in ("UP", "WELL")] == [False, True]
    assert all("Sister Ash: 01632 960000" in text and "not yet been validated" in text for text in sent.values())
    service.record("ILL", "told", iso_date(today()))
    assert "Your part: Please refer her urgently" in send("result", "--patient", "ILL")["ILL"]


def test_a_letter_says_only_what_her_record_shows(service, send):
    answers = {"DECLINED": "declined", "REVIEWED": "review", "ASSESSED": "assessed"}
    ages = {"YOUNG": today() - 28.5 * 365.25, "OLD": today() - 91.5 * 365.25}
    service.paste(
        HEADER
        + "".join(rows(her, "12 12 12 60") for her in answers)
        + "".join(rows(her, "12", 60).replace("1955-01-01", iso_date(born // 1)) for her, born in ages.items())
    )
    for her, kind in answers.items():
        service.record(her, kind, iso_date(today()))
    for her in (*answers, *ages):
        service.sign(her)
    assert send("reminder") == {}
    sent = send("result")
    assert [her for her, text in sent.items() if "has now been done" in text] == ["ASSESSED"]
    assert "chosen not to have it" in sent["DECLINED"] and "A clinician has reviewed" in sent["REVIEWED"]
    assert all("Your sample gave a result" in sent[her] for her in ages)


def test_a_correction_says_what_was_wrong_and_later_news_is_no_correction(service, send):
    service.paste(HEADER + rows("TYPO", "12 12 12 13") + rows("MIXED", "12 12") + rows("SCANNED", "12 12 12 60"))
    service.paste(HEADER + rows("OTHER", "12", 400))
    everyone = ("TYPO", "MIXED", "SCANNED")
    for her in everyone:
        service.sign(her)
    send("result")
    service.amend(corrections.correct_result, "TYPO", today() - 7, "CA125", "60")
    service.amend(corrections.move_sample, "MIXED", today() - 7, "OTHER")
    service.record("SCANNED", "assessed", iso_date(today()))
    for her in everyone:
        service.sign(her)
    sent = send("result")
    assert (
        "the result was normal. That letter was wrong, because a result was recorded wrongly. We are sorry"
        in sent["TYPO"]
    )
    assert "filed under the wrong woman" in sent["MIXED"] and "sorry" not in sent["SCANNED"]
    assert all(words in sent["MIXED"] for words in ("If you gave no sample then", "she may not have been tested"))


def test_nobody_is_said_to_have_missed_a_scan_that_nobody_asked_for(service, send):
    service.paste(HEADER + rows("UP", "12 12 12 60", 100), is_history=True)
    assert (send("reminder"), "asked to have this scan" in send.outcome.err) == ({}, True)
    service.record("UP", "missed", iso_date(today()))
    assert read_contacts(service.lab).latest["UP"].how == "Missed an appointment"
    reminder = send("reminder")["UP"]  # which may follow a later blood test than the one that called for the scan
    assert "no record of the scan" in reminder and "your last" not in reminder


def test_she_is_invited_beside_an_open_call_and_her_gp_need_not_be_told(service, send, ovscreen, lab):
    service.paste(HEADER + rows("A", "12", 350))
    service.record("A", "referred", iso_date(today()))
    service.sign("A")
    ovscreen("letterhead", "--no-gp-invitations", "--lab", lab.folder)
    text = send("invitation")["A"]
    assert ("does not take the place of any scan" in text, "Dear Doctor" in text) == (True, False)


def test_a_letter_about_a_blood_test_tells_her_doctor_what_she_still_awaits(service, send):
    service.paste(HEADER + rows("LATE", "12 13 900", 400) + rows("SOON", "12 13 900", 350))
    service.paste(HEADER + rows("UP", "12 12 12 60", 450) + rows("UP", "12", 400))
    for her in ("LATE", "SOON"):
        service.record(her, "told", iso_date(today()))
    service.record("SOON", "referred", iso_date(today()))
    for her in ("LATE", "SOON", "UP"):
        service.sign(her)
    sent = send("invitation") | send("reminder")
    assert "Next step: Assessment by a specialist, urgently" in sent["LATE"] and "Please refer her" in sent["LATE"]
    assert "still awaits assessment" in sent["SOON"] and "She has been referred" in sent["SOON"]
    assert "Next step: Transvaginal scan" in sent["UP"] and "still awaits a scan" in sent["UP"]


def test_she_is_not_reminded_of_a_flagged_sample_that_a_restore_took_away(service, send, ovscreen, lab, tmp_path):
    service.paste(HEADER + rows("A", "12 12 12", 400))
    service.sign("A")
    backup = tmp_path / "lab.ovbackup"
    ovscreen("backup", "--out", backup, "--no-passphrase", "--lab", lab.folder)
    service.paste(HEADER + rows("A", "60", 30))
    assert ovscreen("restore", backup, "--replace", "--lab", lab.folder).status == 0
    assert (send("reminder"), "What raised her open request has changed" in send.outcome.err) == ({}, True)


@pytest.mark.parametrize("levels", ["12 12 12", "12 12 12 15.6"])
def test_nor_of_a_normal_one_until_it_is_back(service, send, ovscreen, lab, tmp_path, levels):
    service.paste(HEADER + rows("A", levels, 400) + rows("LATE", levels, 400))
    for her in ("A", "LATE"):
        service.sign(her)
    backup = tmp_path / "lab.ovbackup"
    ovscreen("backup", "--out", backup, "--no-passphrase", "--lab", lab.folder)
    service.paste(lost := HEADER + rows("A", "12", 30))
    for _ in range(2):
        assert ovscreen("restore", backup, "--replace", "--lab", lab.folder).status == 0
    assert (list(send("reminder")), "A restore took away her sample" in send.outcome.err) == (["LATE"], True)
    service.paste(lost)
    assert waiting_women(service.lab) == []


def test_two_clerks_do_not_send_the_same_letter(service, lab, tmp_path):
    service.paste(HEADER + rows("A", "12", 400))
    labs = (service.lab, lab_at(lab.folder))
    owed = letters_owed(service.lab, [LetterKind.REMINDER], today())[LetterKind.REMINDER]
    first, second = (letters_to_send(each, each.overview(), owed, owed.letters) for each in labs)
    with ThreadPoolExecutor(1) as desk:
        with first.leaving("the printer") as gone:
            other = desk.submit(second.save_in, tmp_path / "out", silent)
            assert not wait([other], timeout=1).done
            gone.append(0)
        with pytest.raises(RefusalError, match="or been sent"):
            other.result()
    assert (len(service.patient("A").letters), list(tmp_path.rglob("*.pdf"))) == (1, [])


def test_a_clock_that_is_a_year_ahead_sends_no_reminder(service, ovscreen, lab, monkeypatch, tmp_path):
    service.paste(HEADER + rows("A", "12", 30))
    ahead = audit.now() + dt.timedelta(days=400)
    monkeypatch.setattr(audit, "now", lambda: ahead)
    monkeypatch.setattr(follow_up_commands, "today", lambda: to_day(ahead))

    def remind():
        return ovscreen("letters", "reminder", "--out", tmp_path / "out", "--lab", lab.folder)

    ovscreen(
        "record",
        "A",
        "note",
        "--note",
        "Other work does not bear the date out",
        "--on",
        "2024-01-01",
        "--lab",
        lab.folder,
    )
    assert (remind().status, "clock says" in remind().err, list(tmp_path.rglob("*.pdf"))) == (2, True, [])
    accepted = ovscreen("accept-clock", "--reason", "The lab was closed", "--lab", lab.folder)
    assert (accepted.status, remind().status) == ((2, 2) if lab.team else (0, 0))


def test_a_letter_about_a_scan_knows_of_her_booking_and_of_a_test_that_is_due_sooner(service, send):
    service.paste(HEADER + rows("LATE", "12 12 12 60", last=100) + rows("BOOKED", "12 12 12 60"))
    service.record("LATE", "scan-normal", iso_date(today()))
    service.record("BOOKED", "scan-booked", iso_date(today()), iso_date(today() + 9))
    for her in ("LATE", "BOOKED"):
        service.sign(her)
    owed = letters_owed(service.lab, [LetterKind.RESULT], today())[LetterKind.RESULT]
    letters_rest_on_codes(service.lab, service.lab.overview(), owed)
    sent = send("result")
    assert ["your next blood test, which is due now" in sent[her] for her in ("LATE", "BOOKED")] == [True, False]
    assert ["We have your scan booked" in sent[her] for her in ("LATE", "BOOKED")] == [False, True]
    assert ["contact us to book" in sent[her] for her in ("LATE", "BOOKED")] == [True, False]
    assert f"Next step: Transvaginal scan, due by {long_date(today() + 35)}. It is booked for" in sent["BOOKED"]


def test_a_scan_that_is_put_off_is_no_longer_booked_until_it_is_booked_again(service):
    service.paste(HEADER + rows("A", "12 12 12 60"))
    book = partial(service.record, "A", "scan-booked", iso_date(today()), iso_date(today() + 9))
    book()
    service.record("A", "pause", iso_date(today()), iso_date(today() + 200), puts_off_scan=True)
    assert math.isnan(service.patient("A").listed.booked_day[0])
    book()
    assert service.patient("A").listed.booked_day[0] == today() + 9


def test_a_severe_that_nobody_saw_her_for_is_not_passed_over(service, send):
    service.paste(HEADER + rows("DECLINED", "12 12 450", last=100) + rows("REVIEWED", "12 12 450"))
    service.record("DECLINED", "declined", iso_date(today() - 90))
    service.record("REVIEWED", "review", iso_date(today()))
    service.paste(HEADER + rows("DECLINED", "12"))
    for her in ("DECLINED", "REVIEWED"):
        service.sign(her)
    text = send("result")["DECLINED"]
    assert all(words in text for words in ("cannot rule out a problem", "flagged earlier, with CA125 450"))
    assert "No letter to REVIEWED" in send.outcome.err
    assert "A clinician has reviewed" in send("result", "--patient", "REVIEWED")["REVIEWED"]


def test_a_woman_who_was_told_normal_can_be_asked_for_the_scan_that_a_late_result_calls_for(service, send):
    service.paste(HEADER + rows("A", "12 12 12 12"))
    service.sign("A")
    assert "Your result is normal" in send("result")["A"]
    service.paste(HEADER + rows("A", "60", last=37))
    service.sign("A")
    assert (send("result"), "Write to her alone" in send.outcome.err) == ({}, True)
    assert "would like you to have an ultrasound scan" in send("result", "--patient", "A")["A"]
    assert (send("result"), "No letter to A" in send.outcome.err, send("result", "--patient", "A")) == ({}, False, {})


def test_a_doctor_is_given_the_earlier_flag_when_her_latest_sample_does_not_show_it(service, send):
    latest = {"SPOILT": "haemolysed", "LIMIT": "<35", "FELL": "12"}
    service.paste(HEADER + "".join(rows(her, "12 12 12 60", last=50) for her in latest))
    service.paste(HEADER + "".join(rows(her, value) for her, value in latest.items()))
    for her in latest:
        service.sign(her)
    sent = send("result") | send("result", "--patient", "FELL")
    assert ["flagged earlier, with CA125 60 (" in sent[her] for her in latest] == [True] * 3
    assert ["is about the same; the one before was 60" in sent[her] for her in latest] == [False, False, True]
    assert "Your result needs" not in sent["SPOILT"]


def test_a_wrong_normal_is_corrected_even_once_her_severe_has_been_assessed(service, send):
    service.paste(HEADER + rows("A", "12 12 12"))
    service.sign("A")
    send("result")
    service.amend(corrections.correct_result, "A", today() - 7, "CA125", "400")
    service.record("A", "assessed", iso_date(today()))
    service.sign("A")
    assert (send("result"), "No letter to A. Her last letter was wrong" in send.outcome.err) == ({}, True)
    text = send("result", "--patient", "A")["A"]
    assert all(words in text for words in ("the result was normal, with CA125 12", "CA125 400", "has now been done"))
    assert (send("result"), "No letter to A" in send.outcome.err, send("result", "--patient", "A")) == ({}, False, {})


def test_she_is_asked_for_a_second_scan_before_she_is_reminded_of_it(service, send):
    service.paste(HEADER + rows("A", "12 12 12 60", last=100))
    service.record("A", "scan-unsatisfactory", iso_date(today() - 70))
    service.sign("A")
    assert not any("no record of the scan" in text for text in send("reminder").values())
    assert ("have another scan" in send("result")["A"], send("result")) == (True, {})


def test_a_letter_fits_a_pause_a_past_booking_and_a_scan_that_was_never_assessed(service, send):
    service.paste(HEADER + rows("PAUSED", "12 12 12 15.6") + rows("PAST", "12 12 12 60") + rows("CYST", "12 12", 100))
    service.record("PAUSED", "pause", iso_date(today()), iso_date(today() + 600))
    service.record("PAST", "scan-booked", iso_date(today() - 5), iso_date(today() - 1))
    for kind in ("scan-abnormal", "declined"):
        service.record("CYST", kind, iso_date(today() - 50))
    service.paste(HEADER + rows("CYST", "12"))
    for her in ("PAUSED", "PAST", "CYST"):
        service.sign(her)
    sent = send("result")
    assert ("Your tests are paused" in sent["PAUSED"], "No letter to PAST" in send.outcome.err) == (True, True)
    assert all(words in sent["CYST"] for words in ("cannot rule out a problem", "was abnormal", "is still offered"))
    service.amend(corrections.void_results, "CYST", today() - 7, [])
    service.sign("CYST")
    text = send("result")["CYST"]
    assert all(words in text for words in ("advice has not changed", "test again", "We still advise the appointment"))
    assert "That letter was wrong" not in text


def test_a_referred_woman_is_not_said_to_have_nothing_recorded(service):
    service.paste(HEADER + rows("A", "12 900", 100))
    service.paste(HEADER + rows("A", "12"))
    service.record("A", "referred", iso_date(today()))
    with service.lab.database.reading() as connection:
        assert "called for a clinical assessment. Referred" in read_worklist(connection).pathway[0]


def test_a_wrong_letter_is_corrected_after_any_stop_but_death(service, send):
    stops = {"LEFT": "withdrawal", "DEAD": "death"}
    service.paste(HEADER + "".join(rows(her, "12 12 12 12") for her in stops))
    for her in stops:
        service.sign(her)
    send("result")
    for her, kind in stops.items():
        service.record(her, kind, iso_date(today()))
        service.amend(corrections.correct_result, her, today() - 7, "CA125", "60")
        service.sign(her)
    assert (send("result"), "LEFT" in send.outcome.err, send("result", "--patient", "DEAD")) == ({}, True, {})
    assert "That letter was wrong" in send("result", "--patient", "LEFT")["LEFT"]
    assert (send("result"), "LEFT" in send.outcome.err) == ({}, False)


def test_a_true_result_is_not_called_wrong_when_an_earlier_one_is_corrected(service, send):
    service.paste(HEADER + rows("A", "12 12 12 12", last=57) + rows("A", "12"))
    service.sign("A")
    send("result")
    service.amend(corrections.correct_result, "A", today() - 57, "CA125", "60")
    service.sign("A")
    assert "The result in that letter stands" in send("result", "--patient", "A")["A"]


def test_a_swap_is_not_said_to_be_a_result_recorded_wrongly(service, send):
    service.paste(HEADER + rows("A", "12 12 12 12") + rows("B", "12 12 12 60"))
    service.sign("A")
    send("result")
    service.amend(corrections.swap_samples, "A", today() - 7, "B", today() - 7)
    service.sign("A")
    assert "because a sample was filed under the wrong woman. We are sorry" in send("result")["A"]
