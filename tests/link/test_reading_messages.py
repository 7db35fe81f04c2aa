"""What becomes of the messages that the link has stored."""

import datetime as dt
import re

import pytest
from support.files import PUBLIC_DATA, needs_public_data, pdf_pages
from support.messages import HE4, Feed, as_the_link, message, obr, obx, pid, result
from support.service import contents, day, table

from engine.domain.logged_messages import State
from engine.hl7.segments import split
from engine.pathway.calls import Need
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.link import reading
from engine.service.link.setting_up import set_link
from engine.service.link.status import link_status
from engine.service.register.waiting_list import waiting_women
from engine.store import audit
from engine.triage.standing import Standing

pytestmark = pytest.mark.filterwarnings("error")
ADA = "Ash^Ada"


@pytest.fixture
def feed(service, ovscreen, lab):
    rows = "".join(f"A,1955-01-01,{year}-03-01,12,Ada Ash,4857773457\n" for year in (2021, 2022))
    service.paste(table(rows, more=",name,nhs number"))
    set_link(service.lab, listen="2575", id_authority="CITY")
    feed = Feed(as_the_link(service))
    feed.run = lambda *words: ovscreen(*words, "--lab", lab.folder)
    feed.results = lambda her="A": [row["CA125"] for row in lab.export().of(her) if row["risk"]]
    feed.answer = lambda choice: feed.run("held", "answer", f"{asked(feed)}={choice}")
    return feed


def asked(feed):
    return next(word for word in feed.run("held", "list").err.split() if "=" in word).partition("=")[0]


@pytest.mark.on_both_databases
def test_a_repeat_is_stored_once_and_a_reused_id_is_kept_and_flagged(feed):
    first = result(14, control_id="1")
    feed.send(first, first)
    line = feed.send(first, result(900, date="20230601", control_id="1"))
    assert [(each.state, each.reuses_id) for each in feed.log] == [(State.READ, False), (State.READ, True)]
    assert (line.patient_id, line.outcome) == ("A", "1 new. Stored CA125 900 of 1 Jun 2023.")
    assert (feed.results(), feed.her().is_urgent[0], feed.run("check").status) == (["12", "12", "14", "900"], True, 0)
    assert "There is no import" not in feed.run("undo", "--import", "1").err
    assert [each.file_name for each in feed.lab.overview().imports] == ["Pasted cells"]


@pytest.mark.parametrize("is_a_burst", [False, True])
@pytest.mark.parametrize(
    ("sent", "stands", "held", "is_urgent"),
    [
        ("14P", "", "preliminary", False),
        ("900P", "", "preliminary", True),
        ("900R U", "900", "", True),
        ("14P 15F", "15", "", False),
        ("14F 15P", "14", "", False),
        ("14F 900S", "14", "preliminary", True),
        ("14F U", "14", "", False),
        ("U", "", "never received", False),
        ("14F 900C", "14", "has not been confirmed", True),
        ("900F 14C", "900", "has not been confirmed", True),
        ("900F 900W", "900", "The lab holds it", True),
        ("14F D", "14", "The lab holds it", False),
        ('14F ""C', "14", "The lab holds it", False),
        ("I 14F", "14", "", False),
        ("14P 150P U", "150", "", False),
        ("150P 14P 16P 15P U", "15", "", False),
        ("60P D", "", "", False),
        ("60P D 60P", "", "preliminary", False),
        ("60P D U", "", "never received", False),
        ("60P D 14F", "14", "", False),
        ("14F 41C 14C", "14", "", False),
        ("14F 41C 45C", "14", "is now 45", False),
        ("14F 41C 14C 41C", "14", "is now 41", False),
        ("14F 41C D", "14", "The lab holds it", False),
    ],
)
def test_statuses(feed, sent, stands, held, is_urgent, is_a_burst):
    texts = [result(each[:-1], each[-1]) for each in sent.split()]
    for some in [texts] if is_a_burst else [[each] for each in texts]:
        feed.send(*some)
    assert (feed.results()[2:], feed.her().is_urgent[0]) == ([stands] if stands else [], is_urgent)
    assert [held in cause for cause in feed.held] == ([True] if held else [])


def of_sample(sample, value, status="F", date="20230301", *visit):
    return message(pid(), *visit, obr(date, "P" if status == "P" else "F", sample=sample), obx(value, status))


@pytest.mark.parametrize("is_a_burst", [False, True])
@pytest.mark.parametrize(
    ("texts", "stands", "held", "is_urgent"),
    [
        ([of_sample("S1", 900, "P"), of_sample("S2", 14, date="202303011600")], "", "preliminary", True),
        ([of_sample("S1", 14), of_sample("S2", 90, "P", "202303011600")], "14", "preliminary", False),
        ([of_sample("S1", 900, "F", "20230301", "PV1|1|E"), of_sample("S2", 14)], "", "emergency", True),
        ([of_sample("S1", 150, "P"), of_sample("S2", 12)], "", "preliminary", True),
        ([of_sample("S1", 150, "F", "20230301", "PV1|1|I"), of_sample("S2", 12)], "", "from a ward", True),
        ([of_sample("S1", 12), of_sample("S1", 150, "C")], "12", "is now 150", True),
        ([of_sample("S1", 900, "P"), of_sample("S1", 14)], "14", "", False),
        ([of_sample("S1", 900, "P"), of_sample("", 14)], "", "preliminary", True),
        ([of_sample("", 900, "P"), of_sample("", 14, date="202303011600")], "", "preliminary", True),
        ([of_sample("", 900, "P"), of_sample("", 850)], "850", "", True),
        ([of_sample("", "above range", "P"), of_sample("", 14)], "", "range", True),
        ([of_sample("", 900, "F", "20230301", "PV1|1|E"), of_sample("", 14)], "", "emergency", True),
        ([of_sample("S1", 14), of_sample("S1", 14, "C", "20230320")], "14", "If that date is wrong", False),
        ([of_sample("S1", 14), of_sample("S1", 900, "C", "20230320")], "14", "If that date is wrong", True),
        ([of_sample("S1", 60, "P", "20230301", "PV1|1|I"), of_sample("S1", "", "U")], "", "from a ward", False),
        ([of_sample("S1", 80, "F", "20230301", "PV1|1|I"), of_sample("S1", 85, "C")], "", "from a ward", False),
        ([of_sample("S1", 80, "P", "20230301", "PV1|1|E"), of_sample("S1", 85)], "", "emergency", False),
        ([of_sample("S1", 900, "P"), of_sample("S1", "", "D"), of_sample("S1", 14)], "14", "", False),
        ([of_sample("S1", 60, "P"), of_sample("S2", "", "D")], "", "preliminary", False),
        ([of_sample("S1", 900, "P"), of_sample("S1", "", "D"), of_sample("S1", "", "U")], "", "has deleted", True),
        ([of_sample("S1", 14), of_sample("S1", 900, "C"), of_sample("S1", 14, "C")], "14", "result again", True),
        ([of_sample("S1", 14) + "NTE|1||Wrong patient\r", of_sample("S1", 14)], "", "Wrong patient", False),
        ([of_sample("S1", 14) + "SPM|1|||^Ascitic fluid\r", of_sample("S1", 14)], "", "only blood", False),
        ([of_sample("S1", 14) + obx("3+", test="HI^Haemolysis^L", kind="ST", unit="")], "", "Haemolysis: 3+", False),
        ([of_sample("S1", 14) + obx("None", test="HI^Haemolysis^L", kind="ST", unit="")], "14", "", False),
    ],
)
def test_a_later_message_hides_nothing_of_an_earlier_one(feed, texts, stands, held, is_urgent, is_a_burst):
    for some in [texts] if is_a_burst else [[each] for each in texts]:
        feed.send(*some)
    assert (feed.results()[2:], feed.her().is_urgent[0]) == ([stands] if stands else [], is_urgent)
    assert any(held in cause for cause in feed.held) if held else not feed.held


@pytest.mark.parametrize(("sample", "is_urgent"), [("S1", False), ("", True)])
def test_in_a_file_only_its_own_samples_final_result_ends_an_alarm(feed, tmp_path, sample, is_urgent):
    (tmp_path / "day.hl7").write_text(of_sample(sample, 900, "P") + of_sample(sample, 14))
    feed.run("import", tmp_path / "day.hl7")
    assert (feed.her().is_urgent[0], bool(feed.held)) == (is_urgent, is_urgent)


def made_at(hour, text):
    return text.replace("20991231235900", f"20230302{hour:02}00+0100")


@pytest.mark.parametrize("way", ["singly", "burst", "file"])
@pytest.mark.parametrize(
    ("texts", "held"),
    [
        ([made_at(hour, of_sample("S1", *said)) for hour, *said in ((9, 14), (12, 95, "C"), (11, 14, "C"))], "Older"),
        ([made_at(12, of_sample("S1", 14, "W")), made_at(9, of_sample("S1", 14))], "Older"),
        ([made_at(9, of_sample("S1", 14, "W")), made_at(12, of_sample("S1", 14))], ""),
        ([made_at(12, of_sample("S1", 14)), made_at(9, of_sample("S1", 14, "P"))], ""),
        ([made_at(9, of_sample("S1", 14)), made_at(12, of_sample("S1", 90, "P"))], "as unfinished"),
        ([made_at(9, of_sample("S1", 14)), made_at(12, of_sample("S1", "", "I"))], "as unfinished"),
        ([made_at(9, of_sample("S1", 14)), made_at(12, of_sample("S1", '""'))], "as unfinished"),
        ([made_at(9, of_sample("S1", 14)), made_at(12, of_sample("S1", 14, "P")) + "NTE|1||QC\r"], "as unfinished"),
        ([made_at(9, of_sample("S1", 14)), made_at(12, of_sample("S1", 14, "P"))], ""),
        ([of_sample("S1", 14), of_sample("S1", 14, "W", "")], "has deleted"),
        ([of_sample("S1", 14), message(pid(), obr(status="X", sample="S1"))], "Cancelled|has none"),
        (
            [
                of_sample("S1", 14) + obx(50, test=HE4, unit="pmol/L") + "\r",
                message(pid(), obr(status="X", sample="S1")),
            ],
            "Cancelled|has none",
        ),
    ],
)
def test_a_message_that_is_late_or_bare_undoes_nothing_unseen(feed, tmp_path, texts, held, way):
    if way == "file":
        (path := tmp_path / "all.hl7").write_text("".join(texts) + result(12, date="20220301"), newline="")
        feed.run("import", path)
    for some in {"singly": [[each] for each in texts], "burst": [texts], "file": []}[way]:
        feed.send(*some)
    if way == "file" and held == "has deleted":
        assert feed.results()[2:] == []
    elif held:
        assert any(re.search(held, cause) for cause in feed.held), feed.held
        assert HE4 not in texts[0] or len(feed.held) >= 2
        assert len(texts) < 3 or any("95" in row.cells for row in feed.lab.overview().held_rows)
    else:
        assert (feed.results()[2:], feed.held) == (["14"], [])


@pytest.mark.parametrize(
    "first", [of_sample("S1", 14) + "NTE|1||Wrong patient\r", of_sample("S1", 14, "F", "20230301", "PV1|1|I")]
)
def test_a_dismissed_result_is_not_scored_when_it_is_sent_again_without_its_doubt(feed, first):
    feed.send(first)
    feed.run("held", "dismiss", feed.run("held", "list").rows[0]["number"], "--reason", "Not a screen of hers")
    feed.send(of_sample("S1", 14))
    assert (feed.results()[2:], feed.held) == ([], [])


@pytest.mark.parametrize(("value", "status", "changes"), [(14, "F", 0), (90, "F", 1), ("", "U", 1)])
def test_a_result_that_was_reopened_waits_for_a_person_and_so_does_its_change(feed, value, status, changes):
    for hour, *said in ((9, 14), (10, 90, "P"), (11, value, status)):
        feed.send(made_at(hour, of_sample("S1", *said)))
    assert (feed.results()[2:], sum("is now 90" in cause for cause in feed.held)) == (["14"], changes)
    (reopened,) = (row for row in feed.lab.overview().held_rows if "as unfinished" in row.cause)
    feed.run("held", "dismiss", reopened.key, "--reason", "Run again")
    assert ["is now 90" in cause for cause in feed.held] == [True] * changes


@pytest.mark.parametrize("is_a_burst", [False, True])
def test_her_sample_is_in_doubt_once_its_sender_gives_it_to_a_stranger(feed, is_a_burst):
    texts = [of_sample("S1", 14), message(pid("Z9", "Zebedee^Zoe", "19700202"), obr(sample="S1"), obx(14, "C"))]
    for some in [texts] if is_a_burst else [[each] for each in texts]:
        feed.send(*some)
    assert "Authorised 1" not in feed.run("authorise", "--normals", "--name", "A. Signer").err
    assert feed.held


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), (": ", "utf-8"), ("\r\n\x0b", "utf-16")])
def test_a_line_of_a_log_does_not_hide_the_message_after_it(feed, tmp_path, end, encoding):
    (path := tmp_path / "in.hl7").write_bytes(f"2023-03-01 10:00:01 INFO received{end}{result(900)}".encode(encoding))
    assert "1 with no segment" in feed.run("import", path).err
    assert (feed.results()[2:], feed.her().is_urgent[0]) == (["900"], True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_file_in_utf_16_is_read(feed, tmp_path, encoding):
    (path := tmp_path / "wide.hl7").write_bytes(result(14).encode(encoding))
    assert (feed.run("import", path).status, feed.results()[2:]) == (0, ["14"])


def test_a_corrected_date_is_put_right_as_its_cause_says(feed):
    feed.send(of_sample("S1", 14), of_sample("S1", 14, "C", "20230320"))
    (held,) = feed.run("held", "list").rows
    assert feed.run("held", "correct", held["number"], "Sample date=2023-03-01").status == 0
    assert feed.run("amend", "date", "A", "2023-03-01", "2023-03-20", "--reason", "Corrected").status == 0
    feed.send(of_sample("S1", 14, "C", "20230320"))
    assert (feed.results(), feed.held) == (["12", "12", "14"], [])


def test_a_result_with_her_old_date_of_birth_does_not_settle_an_update_of_it(feed):
    feed.send(message(pid(born="19450101"), kind="ADT^A08"))
    feed.send(result(14))
    assert ["1 Jan 1945" in cause for cause in feed.held] == [True]
    assert feed.run("amend", "birth", "A", "1945-01-01", "--reason", "Corrected").status == 0
    feed.send(result(13, date="20230401", born="19450101"))
    assert feed.held == []


@pytest.mark.parametrize(
    "sent",
    [
        [("4 Past Place^^Hull^^^^BA~5 Home Close^^Bath^^^^H", 2)],
        [("4 Past Place^^Hull^^^^H^^^^^20010101&20200101~5 Home Close^^Bath^^^^H", 2)],
        [("5 Home Close^^Bath", 1), ("4 Past Place^^Hull^^^^H^^^^^^^20200101", 2)],
        [("5 Home Close^^Bath", 2), ("4 Past Place^^Hull", 1)],
        [("4 Past Place^^Hull", 1), ("5 Home Close^^Bath", 2)],
    ],
)
def test_an_update_gives_only_the_address_where_she_lives_now(feed, sent):
    for address, month in sent:
        feed.send(message(pid(more=f"|||{address}"), kind="ADT^A08").replace("20991231", f"20230{month}01"))
    assert "5 Home Close, Bath" in feed.run("details", "A").out


def test_an_older_update_in_a_file_does_not_bring_back_her_old_address(feed, lab):
    feed.send(made_at(12, message(pid(more="|||5 Home Close^^Bath"), kind="ADT^A08")))
    lab.add(made_at(9, message(pid(more="|||4 Past Place^^Hull"), kind="ADT^A08")))
    assert "5 Home Close, Bath" in feed.run("details", "A").out


@pytest.mark.parametrize("is_by_link", [False, True])
@pytest.mark.parametrize(
    ("later", "held"),
    [(of_sample("S1", 60, "P"), 1), (of_sample("S1", "", "I") + "NTE|1||Rerun\r", 1), (of_sample("S1", 14, "P"), 0)],
    ids=["value", "comment", "same"],
)
def test_a_file_that_goes_back_on_a_final_result_is_held(feed, lab, is_by_link, later, held):
    (feed.send if is_by_link else lab.add)(made_at(9, of_sample("S1", 14)))
    lab.add(made_at(12, later))
    assert (feed.results()[2:], ["unfinished" in cause for cause in feed.held]) == (["14"], [True] * held)


@pytest.mark.parametrize(
    ("value", "name", "waiting"), [(900, ADA, ["A"]), (900, "Unknown^F", ["A", "T1"]), (14, ADA, [])]
)
def test_she_is_not_reassured_while_another_id_that_may_be_hers_is_flagged(feed, value, name, waiting):
    feed.send(result(13))
    if name != ADA:
        feed.send(message(pid("A", ADA), "MRG|T1^^^CITY^MR", kind="ADT^A40"))
    feed.send(result(value, her="T1", name=name, date="20230401"))
    assert [her.patient_id for her in waiting_women(feed.lab)] == waiting
    assert ("may also be" in feed.run("authorise", "--normals", "--name", "A. Signer").err) == bool(waiting)


def test_a_dilution_is_shown_to_whoever_signs(feed):
    feed.send(result(13) + obx(20, test="DIL^Dilution factor^L", unit=""))
    assert "Dilution factor: 20" in feed.run("authorise", "--normals", "--name", "A. Signer").err


def test_a_comment_on_every_result_is_called_standard_once(feed, service):
    service.paste(table("".join(f"{her},1955-01-01,2022-03-01,12\n" for her in "BCDEFG")))

    def send(her, comment="Method: Roche ECLIA."):
        feed.send(result(13, her=her) + f"NTE|1||{comment}\r")

    for her in "ABCDE":
        send(her)
    send("F", "Seen by Dr Oak.")
    assert feed.run("link", "comments").out == "5\tMethod: Roche ECLIA.\n"
    assert feed.run("link", "comments", "--standard", "Seen by Dr Oak.").status == 2
    assert feed.run("link", "comments", "--standard", "Method: Roche ECLIA.").out == ""
    send("G")
    told = feed.run("authorise", "--normals", "--name", "A. Signer").err
    assert ("Authorised 6 reports" in told, "Dr Oak" in told) == (True, True), told


def test_no_result_calls_for_another_sample_and_a_deleted_one_can_be_voided(feed):
    feed.send(result("", "X"))
    assert (feed.her().need[0], feed.held) == (Need.RESULT, [])
    feed.send(result(14, date="20230401"), result(14, "D", date="20230401"))
    feed.answer("void")
    assert (feed.results(), feed.held) == (["12", "12"], [])


def test_a_stranger_waits_unenrolled_and_is_purged_when_set_aside(feed, lab):
    line = feed.send(result(4800, her="Z9", name="Zebedee^Zoe", born="19700202"))
    feed.send(message(pid("Y8", "Yarrow^Yve", "19710101"), obr(), obx(80, test="2160-0^Creatinine^LN", unit="umol/L")))
    assert [each.state for each in feed.log] == [State.STRANGER, State.PASSED_OVER]
    assert (feed.lab.overview().worklist.patient_id.tolist(), b"Yarrow" in lab.bytes()) == (["A"], False)
    shown = feed.run("link", "status")
    assert (shown.status, "Zoe Zebedee, born 2 Feb 1970: CA125 4800" in shown.out) == (3, True)
    assert feed.run("link", "set-aside", line.key, "--reason", "Under treatment").status == 0
    assert (b"Zebedee" in lab.bytes(), "'Z9'" in repr(contents(feed.lab)), feed.run("link", "status").status) == (
        False,
        False,
        0,
    )


@pytest.mark.parametrize("how", ["enrol", "match", "register"])
def test_a_stranger_is_enrolled_or_matched(feed, how):
    line = feed.send(
        result(900, her="Z9", name="" if how == "match" else "Zebedee^Zoe", born="" if how == "match" else "19700202")
    )
    if how == "register":
        feed.run("enrol", "Z9", "--born", "1970-02-02", "--name", "Zoe Zebedee")
        feed.upkeep.catch_up()
    else:
        assert feed.run("link", how, line.key, *(["A"] if how == "match" else [])).status == 0
    her = "A" if how == "match" else "Z9"
    assert (feed.log[0].state, feed.results(her)[-1], feed.her(her).is_urgent[0]) == (State.READ, "900", True)


@pytest.mark.parametrize(
    "who",
    [
        pid("N1", ADA),
        pid("N1", "Birch^Ada"),
        pid("N1^^^CITY^MR~4857773457^^^NHS^NH", "Zebedee^Zoe", "19700202"),
        pid("0A"),
        pid("A^^^TOWN^MR", ADA),
        pid("", born=""),
        pid("A", "Zebedee^Zoe", "19700202"),
    ],
)
def test_a_critical_result_that_may_be_hers_is_held_and_urgent(feed, who):
    feed.send(message(who, obr(), obx(4800)))
    assert (len(feed.held), feed.lab.overview().worklist.is_urgent.sum(), feed.results()) == (1, 1, ["12", "12"])


def test_a_result_that_is_not_for_screening_waits_and_joins_no_baseline(feed):
    feed.send(message(pid(), "PV1|1|E|ED", obr(), obx(900)))
    assert ("emergency department" in feed.held[0], feed.her().is_urgent[0], feed.results()) == (True, True, ["12"] * 2)
    feed.answer("skip")
    set_link(feed.lab, screening=["OVS", "Eve Elm"])
    other = "TM^Markers^L"
    feed.send(message(pid(), obr("20230401", order=other, requester="7^Elm^Eve"), obx(13)), result(14, date="20230501"))
    feed.send(message(pid(), obr("20230601", order=other), obx(15)))
    assert (feed.results()[2:], len(feed.held), feed.her().is_urgent[0]) == (["13", "14"], 1, False)
    feed.answer("score")
    assert (feed.results()[2:], feed.held) == (["13", "14", "15"], [])


def test_after_her_diagnosis_her_results_reach_her_record_with_no_alarm_until_it_is_taken_back(feed):
    record_outcome(feed.lab, "A", Cancer(day("2023-01-01")))
    feed.send(result(12, date="20230201"))
    assert "Authorised 1" not in feed.run("authorise", "--normals", "--name", "A. Signer").err
    feed.send(of_sample("S1", 4800, "F", "20230301", "PV1|1|I"))
    assert (feed.her().is_urgent[0], feed.her().is_stopped[0], feed.held) == (False, True, [])
    assert feed.results()[2:] == ["12", "4800"]
    record_outcome(feed.lab, "A", None, "It was another woman's")
    assert feed.her().is_urgent[0]


def test_a_ward_result_is_asked_about_again_once_her_recall_is_resumed(feed):
    record_outcome(feed.lab, "A", Cancer(day("2023-01-01")))
    assert feed.run("record", "A", "resume", "--note", "Borderline").status == 0
    feed.send(of_sample("S1", 14, "F", "20230301", "PV1|1|I"))
    assert ["from a ward" in cause for cause in feed.held] == [True]


def test_a_local_code_and_unit_are_mapped_once_and_the_rows_that_waited_follow(feed):
    def local(value, date):
        return message(pid(), obr(date), obx(value, test="T77^OVTM^L", unit="KUPL"), obx(50, test=HE4, unit="pmol/L"))

    feed.send(local(900, "20230301"))
    feed.send(local(950, "20230401"))
    assert (len(feed.held), feed.her().is_urgent[0]) == (2, True)
    feed.answer("CA125")
    feed.answer("U/mL")
    feed.send(local(990, "20230501"))
    assert (feed.results()[2:], feed.held) == (["900", "950", "990"], [])


@pytest.mark.parametrize("name", [ADA, "Other^Name"])
def test_a_reported_death_stops_her_letters_at_once(feed, name):
    feed.send(message(pid("A", name, more="|" * 21 + "20230301|Y"), kind="ADT^A08"))
    assert ["may have died" in her.why for her in waiting_women(feed.lab)] == [True]
    assert feed.her().need[0] != Need.STOPPED


DIED = "|" * 21 + "20230301|Y"


@pytest.mark.parametrize(
    ("kind", "segments", "state", "dead"),
    [
        ("ADT^A03", [pid(more=DIED)], State.READ, ["A"]),
        ("ADT^A03", [pid(), "PV1|1|I" + "|" * 34 + "20"], State.READ, ["A"]),
        ("ADT^A03", [pid(), "PV1|1|I" + "|" * 34 + "4^Patient died"], State.READ, ["A"]),
        ("ADT^A03", [pid(), "PDA|I21^Infarction"], State.READ, ["A"]),
        ("ADT^A03", [pid(), "PV1|1|I" + "|" * 34 + "01"], State.PASSED_OVER, []),
        ("ADT^A03", [pid("X", born="19600101", more=DIED)], State.PASSED_OVER, []),
        ("ADT^A03", [pid("4857773457^^^NHS^NH", more=DIED)], State.STRANGER, ["A"]),
        ("ADT^A08", [pid("X^^^CITY^MR~4857773457^^^NHS^NH", more=DIED)], State.STRANGER, ["A"]),
        ("ADT^A03", [pid("X", ADA, more=DIED)], State.STRANGER, []),
        ("OUL^R22", [pid(more=DIED), obr(), obx(14)], State.FAILED, ["A"]),
    ],
)
def test_a_death_is_heard_from_a_message_of_any_kind(feed, kind, segments, state, dead):
    line = feed.send(message(*segments, kind=kind))
    assert (line.state, [her.patient_id for her in waiting_women(feed.lab)]) == (state, dead)
    assert (feed.results(), feed.held) == (["12", "12"], [])
    feed.run("waiting", "--checked", "A", "--note", "She is alive")
    feed.upkeep.catch_up()
    if state == State.FAILED:  # her result in it has yet to be seen
        assert ["could not read" in str(her) for her in waiting_women(feed.lab)] == [True]
        feed.run("link", "set-aside", line.key, "--reason", "Seen")
    assert waiting_women(feed.lab) == []


def test_a_death_is_heard_from_a_discharge_in_a_file(feed, text_file):
    discharges = "".join(message(pid(her, more=DIED), kind="ADT^A03") for her in "AX")
    assert feed.run("import", text_file(discharges, "discharges.hl7")).status == 0
    assert ([her.patient_id for her in waiting_women(feed.lab)], len(feed.lab.overview().worklist)) == (["A"], 1)


@pytest.mark.parametrize(
    ("segments", "stands", "is_held", "is_urgent"),
    [
        ([obr(), obx(14), "NTE|1||Checked, and on dilution", "ADD|CA125 is 4800"], [], True, True),
        ([obr(order="TM^Tumour markers^L"), "NTE|1||CA125 4800 U/mL, see scanned report"], [], True, True),
        ([obr(order="FBC^Blood count^L"), "NTE|1||See scanned report"], [], False, False),
        ([obr(), obx(14), "NTE|1|CA125 is 4800 on dilution"], [], True, True),
        ([obr(), obx(14), "NTE|1|L||CA125 is 4800 on dilution"], [], True, True),
        ([obr(), obx(14) + "|||20221101"], [], True, False),
        ([obr(), obx(14) + "|||20230228235900"], ["14"], False, False),
        (["ORC|CA", obr(status=""), obx(14)], [], True, False),
        (["ORC|OC", obr(status="", order="FBC^Blood count^L"), obr(), obx(14)], ["14"], False, False),
    ],
)
def test_what_is_said_outside_the_usual_fields(feed, segments, stands, is_held, is_urgent):
    feed.send(message(pid(), *segments))
    assert (feed.results()[2:], bool(feed.held), feed.her().is_urgent[0]) == (stands, is_held, is_urgent)


def test_an_order_that_only_its_orc_cancels_puts_its_result_in_doubt(feed):
    feed.send(message(pid(), obr(sample="S1"), obx(14)))
    feed.send(message(pid(), "ORC|OC", obr(status="", sample="S1")))
    assert ["is now Cancelled" in cause for cause in feed.held] == [True]


def said_to_be_dead(feed):
    return sorted(her.patient_id for her in waiting_women(feed.lab) if "may have died" in her.why)


@pytest.mark.parametrize(("kept", "dropped", "dead"), [("A", "N", "A"), ("N", "A", "A"), ("A", "B", "AB")])
def test_a_death_in_a_merge_stops_her_letters_before_the_merge_is_made(feed, service, kept, dropped, dead):
    service.sample("B", "2020-03-01", 11)
    line = feed.send(message(pid(kept, more="|" * 21 + "20230301|Y"), f"MRG|{dropped}^^^CITY^MR", kind="ADT^A40"))
    assert (line.state, said_to_be_dead(feed)) == (State.MERGE, list(dead))
    feed.run("waiting", "--checked", "A", "--note", "She is alive")
    feed.upkeep.catch_up()
    assert "A" not in said_to_be_dead(feed)
    assert (feed.run("link", "merge", line.key).status, feed.held, feed.run("check").status) == (0, [], 0)


def test_merges_wait_for_a_person(feed, service):
    service.sample("B", "2020-03-01", 11)
    service.sample("C", "2020-03-01", 11)
    pairs = [pid("A"), "MRG|B^^^CITY^MR", pid("D"), "MRG|C^^^CITY^MR"]
    line = feed.send(message(*pairs, kind="ADT^A40"))
    assert feed.send(message(pid("X", born=""), "MRG|Y^^^CITY^MR", kind="ADT^A40")).state == State.PASSED_OVER
    assert (line.state, len(feed.lab.overview().worklist)) == (State.MERGE, 3)
    assert feed.run("link", "merge", line.key).status == 0
    assert (sorted(feed.lab.overview().worklist.patient_id), feed.results()) == (["A", "D"], ["11", "12", "12"])


@pytest.mark.parametrize(("order", "kind"), [(1, "ADT^A40"), (-1, "ADT^A40"), (1, "ADT^A18")])
def test_a_stranger_whom_the_sender_merges_with_one_of_ours_is_urgent(feed, order, kind):
    texts = [result(4800, her="T1", name="Unknown^Female", born="19000101")]
    for text in [*texts, message(pid("A", ADA), "MRG|T1^^^CITY^MR", kind=kind)][::order]:
        feed.send(text)
        feed.upkeep.catch_up()
    assert (feed.lab.overview().worklist.is_urgent.sum(), feed.results()) == (1, ["12", "12"])
    assert (State.MERGE in [each.state for each in feed.log], len(feed.held)) == (True, 1)


def test_a_test_message_is_stored_only_by_a_lab_for_tests_and_is_printed_beside_its_outcome(feed, tmp_path):
    assert (feed.send(result(14, mode="T")).state, feed.results()) == (State.TEST, ["12", "12"])
    set_link(feed.lab, takes_tests=True)
    feed.send(result(15, mode="T"))
    assert feed.run("link", "record", "--out", tmp_path / "check.pdf").status == 0
    text = " ".join(pdf_pages(tmp_path / "check.pdf"))
    assert all(words in text for words in ("||15|U/mL", "Stored CA125 15", "not marked as live", "Checked by"))


def test_letters_that_are_not_in_their_encoding_hold_the_result(feed):
    feed.send(message(pid(), obr(), obx(900), "NTE|1||hämolytisch").encode("latin-1"))
    assert (["not in UTF-8" in cause for cause in feed.held], feed.her().is_urgent[0]) == ([True], True)


def test_a_message_that_cannot_be_read_waits_and_delays_no_other(feed, monkeypatch):
    real = reading.lines_of
    monkeypatch.setattr(reading, "lines_of", lambda each, *rest: 1 / 0 if each.number == 2 else real(each, *rest))
    feed.send(*(result(12 + n, date=f"2023030{n}") for n in range(1, 5)))
    assert [each.state for each in feed.log] == [State.READ, State.FAILED, State.READ, State.READ]
    monkeypatch.undo()
    feed.upkeep.catch_up()
    assert feed.results()[2:] == ["13", "14", "15", "16"]


def test_silence_is_an_alert(feed, monkeypatch):
    feed.send(result(14))
    assert (link_status(feed.lab).alerts, feed.her().standing[0]) == ([], Standing.NORMAL)
    later = audit.now() + dt.timedelta(hours=73)
    monkeypatch.setattr(audit, "now", lambda: later)
    assert [alert[:25] for alert in link_status(feed.lab).alerts] == ["No message has come since"]


@needs_public_data
def test_no_public_message_fails_even_if_its_patient_is_enrolled(feed):
    set_link(feed.lab, takes_tests=True, id_authority="")
    for her in ("10006579", "555-44-4444", "LT-306", "12345", "2000005"):
        feed.run("enrol", her, "--born", "1960-01-01")
    sent = [each for path in (PUBLIC_DATA / "hl7").glob("*.hl7") for each in split(path.read_bytes()).messages]
    feed.send(*sent)
    assert len(feed.log) == len(set(sent))
    assert [
        each.outcome for each in feed.log if each.state == State.UNREAD or "could not be read" in each.outcome
    ] == []


def test_a_patient_class_that_is_not_known_costs_a_question(feed):
    feed.send(message(pid(), "PV1|1|S", obr(), obx(14)), message(pid(), "PV1|1|O", obr("20230101"), obx(13)))
    assert (["unknown class “S”" in cause for cause in feed.held], feed.results()[2:]) == ([True], ["13"])
