"""Of a message with no marker's result, only what is known to be harmless is passed over."""

import pytest
from support.messages import CA125, HE4, Feed, as_the_link, message, obr, obx, pid
from support.service import table

from engine.core.progress import silent
from engine.domain.logged_messages import State
from engine.service.imports.reading import ImportOptions, open_upload
from engine.service.imports.settling import settle_columns, unsettled_columns
from engine.service.imports.storing import commit_import, preview_import
from engine.service.link.common_comments import call_standard, common_comments
from engine.service.link.setting_up import set_link
from engine.service.link.settling import make_merges
from engine.service.register.waiting_list import waiting_women
from engine.service.reporting.signing import normals_to_look_at, routine_drafts

HERS, FBC = obr(sample="S1"), "FBC^Blood count^L"
SODIUM, ZOE = obx(140, test="NA^Sodium", unit="mmol/L"), pid("Z9", "Zebedee^Zoe", "19700202")
ORDERED = obr(status="I", sample="S1")


@pytest.fixture
def feed(service):
    service.paste(table("A,1955-01-01,2022-03-01,12\n"))
    set_link(service.lab, listen="2575", id_authority="CITY")
    return Feed(as_the_link(service))


def discharge(code):
    return message(pid(), "PV1|1|I" + "|" * 34 + code, kind="ADT^A03")


def why_she_waits(feed):
    return " ".join(her.why for her in waiting_women(feed.lab))


def test_what_is_known_to_be_harmless_costs_no_question(feed):
    feed.send(message(pid(), HERS, obx(12)))
    feed.send(
        *map(discharge, ("01", "HOME", "06^Home care^HL70112")),
        *(message(pid(), f"ORC|SC||S1||{status}", ORDERED, kind="ORM^O01") for status in ("IP", "CM")),
        message(pid(), "DG1|1||S52.5^Fracture of radius^I10", obx(70, test="29463-7^Weight^LN"), kind="ADT^A01"),
        message(pid(), "MRG|A^^^CITY^MR||||V1", kind="ADT^A45"),
        message(ZOE, "MRG|Y8^^^CITY^MR", kind="ADT^A45"),
        message("SCH|1", pid(), kind="SIU^S12"),
        message(pid(), "ORC|CA", obr(status="X", order="K^Potassium", sample="S1"), kind="ORM^O01"),
        message(pid(), "ORC|NW", obr("", "", FBC), obx("No", test="Q^Fasting", kind="ST", unit=""), kind="ORM^O01"),
    )
    assert {each.state for each in feed.log[1:]} == {State.PASSED_OVER}
    assert feed.send(message(pid(), obr(status="I", order=FBC, sample="S1"))).state == State.READ
    assert (feed.held, why_she_waits(feed)) == ([], "")


def test_whatever_may_move_or_undo_her_records_waits_for_a_person(feed):
    feed.send(message(pid(), HERS, obx(12)))
    doubts = [
        message(ZOE, "MRG|A^^^CITY^MR", kind="ADT^A45"),
        message(ZOE, "MRG|A^^^CITY^MR", kind="ADT^A08"),
        message(pid(), "MRG|||||V1", kind="ADT^A45"),
        message(pid(), "MRG|B^^^CITY^MR", kind="ADT^A34").replace("|2.5.1", "|2.2"),
        *(message(pid(), ZOE, kind=f"ADT^{event}") for event in ("A24", "A29", "Z99")),
        *(message(pid(), common, ORDERED, kind="ORM^O01") for common in ("ORC|XO", "ORC|SC||||HD", "ORC|QQ")),
        message(pid(), "ORC|SC", ORDERED, "NTE|1||Mislabelled", kind="ORM^O01"),
        message(pid(), "ORC|SC", obr("20230220", "I", sample="S1"), kind="ORM^O01"),
        message(f"SPM|1|^S1{'|' * 19}RI", kind="SSU^U03"),
        message(pid(), obr(status="Z", sample="S1")),
        message(pid(), HERS, obx("Wrong patient", test="COM^Comment", kind="TX", unit="")),
        message(pid(), obr("20230401"), obx(60), kind="OUL^R22"),
        message(pid(), obr("20230401"), obx(60), kind="ADT^A01"),
        message(pid(), obr("20230401"), obx(60), mode="LIVE"),
    ]
    feed.send(*doubts)
    feed.upkeep.catch_up()
    assert [(each.state, "A" in each.patient_id.split(", ")) for each in feed.log[1:]] == [(State.FAILED, True)] * 18
    assert "could not read" in why_she_waits(feed)


@pytest.mark.on_both_databases
def test_news_that_comes_before_its_result_is_stored_waits_once_both_have_come(feed):
    def order(*segments, year="2099"):
        return message(pid(), *segments, kind="ORM^O01").replace("|2099", f"|{year}")

    news = [
        (order("ORC|CA", ORDERED), State.FAILED),
        (order("ORC|CA||S1", year="2098"), State.FAILED),
        (order("ORC|SC", ORDERED, "NTE|1||Mislabelled"), State.FAILED),
        (order("ORC|SC", ORDERED, "NTE|1||Mislabelled", "DG1|1||Z80.41^Family history^I10"), State.FAILED),
        (order("ORC|XO", ORDERED, "NTE|1||Moved to Friday", year="2098"), State.PASSED_OVER),
        (order("ORC|CA|P1", obr(sample="S0"), year="2098"), State.PASSED_OVER),
        (order("ORC|CA", obr(order="K^Potassium", sample="S1")), State.PASSED_OVER),
    ]
    feed.send(*(text for text, _ in news))
    assert "could not read" not in why_she_waits(feed)
    feed.send(message(pid(), "ORC|RE|P1", HERS, obx(12, unit="arb")))
    feed.send(order("ORC|CA", ORDERED))  # while its result is held
    feed.upkeep.catch_up()
    assert [each.state for each in feed.log] == [*(state for _, state in news), State.READ, State.FAILED]
    assert "could not read" in why_she_waits(feed)


def test_a_note_in_a_result_message_waits_if_it_has_overtaken_its_result(feed):
    note = message(pid(), ORDERED, "NTE|1||Mislabelled")
    feed.send(note, note.replace("|2099", "|2097"))
    feed.send(message(pid(), HERS, obx(12)).replace("|2099", "|2098"))
    assert [each.state for each in feed.log] == [State.FAILED, State.READ, State.READ]


def test_a_document_that_is_all_the_result_of_an_unknown_order_is_asked_about(feed, ovscreen, lab):
    document = obx("^AP^PDF^Base64^JVBERi0x", test="PDF^Report", kind="ED", unit="")
    feed.send(message(pid(), HERS, obx(12), document), message(pid(), obr("20230401", order="FER^Ferritin"), document))
    assert feed.held == []
    feed.send(message(pid(), obr("20230501", order="T77^OVTM"), document))
    assert ["OVTM" in cause for cause in feed.held] == [True]
    asked = next(word for word in ovscreen("held", "list", "--lab", lab.folder).err.split() if "=CA125" in word)
    assert "Question" not in ovscreen("held", "answer", asked, "--lab", lab.folder).err  # no answer may drop them all
    assert ["Type the result in" in cause for cause in feed.held] == [True]


def test_the_document_of_an_index_is_asked_about_unless_its_marker_comes_with_it(feed, ovscreen, lab):
    document = obx("^AP^PDF^Base64^JVBERi0x", test="PDF^Report", kind="ED", unit="")
    feed.send(message(pid(), HERS, obx(12), obr(order="ROMA"), document))
    assert feed.held == []
    feed.send(message(pid(), obr("20230401", order="ROMA"), obx(40, test="ROMA", unit="%"), document))
    asked = next(word for word in ovscreen("held", "list", "--lab", lab.folder).err.split() if "=CA125" in word)
    ovscreen("held", "answer", asked, "--lab", lab.folder)
    assert ["Type the result in" in cause for cause in feed.held] == [True]
    feed.send(message(pid(), obr("20230501", order="RMI"), document))
    assert len(feed.held) == 2


def test_a_report_that_calls_something_else_high_is_asked_about_with_no_alarm(feed):
    said = ("High grade", "High-grade serous carcinoma", "The right hemidiaphragm is elevated.")
    feed.send(*(message(pid(), obr(order="H1"), obx(each, test=f"D{len(each)}", kind="TX", unit="")) for each in said))
    assert (feed.her().is_urgent.sum(), len(feed.held)) == (0, 3)


def test_a_request_forms_answers_cost_one_question_for_each_code(feed, service):
    def order(control, sample, pregnant="No"):
        answers = obx(pregnant, test="PREG^Pregnant", kind="ST", unit=""), obx(64, test="WT^Weight", unit="kg")
        return message(pid(), f"ORC|{control}", obr(status="", order=CA125, sample=sample), *answers, kind="ORM^O01")

    feed.send(order("NW", "S1"))
    labels = [each.label for each in unsettled_columns(service.lab)]
    assert sorted(labels) == ["HL7 OBX PREG", "HL7 OBX WT"]
    settle_columns(service.lab, dict.fromkeys(labels, "ignore"), silent)
    feed.send(order("SC", "S1"), message(pid(), HERS, obx(12)), order("NW", "S2"))
    assert (why_she_waits(feed), feed.held) == ("", [])
    feed.send(order("NW", "S3", pregnant="Yes, ten weeks"))
    assert "ten weeks" in why_she_waits(feed)


@pytest.mark.on_both_databases
def test_a_cancelled_sample_lists_her_for_another_and_hides_no_later_result(feed):
    def cancel(control, date="20230301", sample="S1"):
        return message(pid(), f"ORC|{control}", obr(date, "", CA125, sample=sample), kind="ORM^O01")

    assert feed.send(cancel("CA", date="", sample="S0")).state == State.PASSED_OVER
    feed.send(cancel("CA"), cancel("CR"))
    assert ("Stored" in feed.log[1].outcome, "not read" in feed.log[1].outcome) == (True, False)
    assert (list(feed.her().action), why_she_waits(feed), feed.held) == (["Measure CA125 now"], "", [])
    feed.send(message(pid(), HERS, obx(4800)))
    assert (feed.her().is_urgent.sum(), "could not read" in why_she_waits(feed)) == (1, True)
    assert feed.send(cancel("CA", sample="S2")).state == State.PASSED_OVER


@pytest.mark.parametrize(("answer", "why"), [("yes", "may have died"), ("no", "")])
def test_a_discharge_code_that_is_not_known_is_asked_about_once(feed, ovscreen, lab, answer, why):
    feed.send(discharge("RIP4"))
    assert ["Discharge code RIP4" in cause for cause in feed.held] == [True]
    asked = next(word for word in ovscreen("held", "list", "--lab", lab.folder).err.split() if "=" in word)
    ovscreen("held", "answer", f"{asked.partition('=')[0]}={answer}", "--lab", lab.folder)
    feed.send(discharge("RIP4"))
    assert (feed.held, why in why_she_waits(feed), bool(why_she_waits(feed))) == ([], True, bool(why))


@pytest.mark.on_both_databases
def test_an_unknown_kind_or_segment_is_settled_once_and_a_new_diagnosis_is_still_shown(feed, service):
    def send(diagnosis):
        feed.send(message(pid(), kind="ZPM^Z01"), message(pid(), "ZPV|1|Routine", diagnosis, kind="ADT^A03"))

    send("DG1|1||Z80.41^Family history^I10")
    labels = [each.label for each in unsettled_columns(service.lab)]
    assert (sorted(labels), "Nobody has said" in why_she_waits(feed)) == (["HL7 DG1", "HL7 ZPM Z01", "HL7 ZPV"], True)
    settle_columns(service.lab, dict.fromkeys(labels, "ignore"), silent)
    send("DG1|1||Z80.41^Family history^I10")
    assert (why_she_waits(feed), feed.held) == ("", [])
    send("DG1|1||C56^Malignant neoplasm of ovary^I10")
    assert "Malignant" in why_she_waits(feed)


RENAL, WRONG_BLOOD = obr(order="UE^Renal", sample="S1"), "NTE|1||Wrong blood in tube"
RESULT = message(pid(), HERS, obx(12))


@pytest.mark.parametrize("way", ["link", "one file", "a file each", "link, then file", "file, then link"])
@pytest.mark.parametrize(
    ("texts", "waits"),
    [
        ([RESULT, message(pid(), "ORC|CA", ORDERED, kind="ORM^O01")], True),
        ([message(pid(), "ORC|CA||S1", kind="ORM^O01"), RESULT], True),
        ([RESULT, message(pid(), RENAL, SODIUM, WRONG_BLOOD)], True),
        ([message(pid(), RENAL, SODIUM, WRONG_BLOOD), RESULT], True),
        ([RESULT, message(pid(), RENAL, obx("", "W", "NA^Sodium"))], True),
        (
            [
                RESULT,
                message(pid(), RENAL, SODIUM, "NTE|1||Haemolysed, so potassium is cancelled"),
                message(pid(), "ORC|SC||S1||CM", ORDERED, kind="ORM^O01"),
                message(pid(), "ORC|CA", obr(status="X", order="K^Potassium", sample="S1"), kind="ORM^O01"),
            ],
            False,
        ),
        ([RESULT + "NTE|1||Roche\r", message(pid(), "ORC|SC", ORDERED, "NTE|1||Roche", kind="ORM^O01")], False),
    ],
    ids=range(7),
)
def test_news_of_her_sample_gets_one_answer_by_every_way_in(feed, lab, way, texts, waits):
    if way == "link":
        feed.send(*texts)
    elif "then" in way:
        for number, text in enumerate(texts):
            feed.send(text) if way.startswith("link") == (number == 0) else lab.add(text)
    else:
        for text in texts if way == "a file each" else ["".join(texts)] * 2:
            lab.add(text)
    feed.upkeep.catch_up()
    assert ([each.state for each in feed.log].count(State.FAILED), bool(why_she_waits(feed))) == (waits, waits)


CANCER = "DG1|1||C56^Malignant neoplasm of ovary^I10"


@pytest.mark.parametrize("way", ["link", "one file", "a file each"])
@pytest.mark.parametrize(
    ("news", "why"),
    [
        (message(pid(), CANCER, kind="ADT^A08"), "HL7 DG1"),
        (message(pid(), CANCER, kind="ADT^A03"), "HL7 DG1"),
        (message(ZOE, "MRG|A^^^CITY^MR", kind="ADT^A45"), "could not read"),
        (message(ZOE, "MRG|A^^^CITY^MR", kind="ADT^A40"), "merges her ID"),
    ],
    ids=range(4),
)
def test_a_diagnosis_or_a_merge_keeps_her_from_bulk_signing_by_every_way_in(feed, lab, service, way, news, why):
    strangers = message(ZOE, CANCER, kind="ADT^A03") + message(ZOE, "MRG|Y8^^^CITY^MR", kind="ADT^A40")
    if way == "link":
        feed.send(RESULT, news)
    else:
        for text in [RESULT, news] if way == "a file each" else [RESULT + news + strangers] * 2:
            lab.add(text)
    feed.upkeep.catch_up()
    assert (why in why_she_waits(feed), len(routine_drafts(service.lab)), feed.held) == (True, 0, [])
    if "merges" in why:
        (merge,) = (each for each in feed.log if each.state == State.MERGE)
        assert (make_merges(service.lab, merge.key), why_she_waits(feed)) == ("A now goes by Z9.", "")


DRIP = "NTE|1||Taken from the drip arm"


def notes_to_see(lab):
    return " ".join(normals_to_look_at(lab).get("A", ()))


@pytest.mark.parametrize(
    ("by_link", "by_file", "shown"),
    [
        ([RESULT, message(pid(), RENAL, SODIUM, DRIP)], [], "drip arm"),
        ([message(pid(), HERS, obx(12), RENAL, SODIUM, DRIP)], [], "drip arm"),
        ([message(pid(), DRIP, RENAL, SODIUM), RESULT], [], "drip arm"),
        ([RESULT, message(pid(), RENAL, SODIUM, f"SPM|1|S1{'|' * 19}RM^Labeling")], [], "Labeling"),
        ([RESULT, message(pid(), RENAL, obx("Not hers", test="NA^Sodium", kind="ST"))], [], "Not hers"),
        ([message(pid(), RENAL, SODIUM, DRIP)], [RESULT], "drip arm"),
        ([], [RESULT, message(pid(), RENAL, SODIUM, DRIP)], "drip arm"),
        ([RESULT, message(pid(), obr(order=FBC, sample="S2"), SODIUM, DRIP)], [], ""),
    ],
    ids=range(8),
)
def test_any_note_on_another_test_of_her_tube_is_shown_to_her_signer(feed, lab, service, by_link, by_file, shown):
    for text in by_link:
        feed.send(text)
    for text in by_file:
        lab.add(text)
    assert (shown in notes_to_see(service.lab), len(routine_drafts(service.lab))) == (True, int(not shown))


@pytest.mark.on_both_databases
def test_a_canned_note_on_another_test_costs_one_question(feed, service):
    def send(her):
        feed.send(message(pid(her), obr(sample=her), obx(12), obr(order="UE^Renal", sample=her), SODIUM, DRIP))

    service.paste(table("".join(f"{her},1955-01-01,2022-03-01,12\n" for her in "BCDEF")))
    for her in "ABCDE":
        send(her)
    assert common_comments(service.lab) == {"Taken from the drip arm": 5}
    call_standard(service.lab, ["Taken from the drip arm"])
    send("F")
    assert (common_comments(service.lab), len(routine_drafts(service.lab))) == ({}, 6)


def test_the_log_still_says_what_was_stored_from_a_message_with_a_stranger(feed):
    feed.send(message(ZOE, obr(), obx(20), pid(), HERS, obx(12)))
    feed.upkeep.catch_up()
    assert (feed.log[0].state, feed.log[0].outcome[:22]) == (State.STRANGER, "1 new. Stored CA125 12")


@pytest.mark.on_both_databases
def test_a_scientist_imports_a_file_with_only_a_cancellation(feed, service, tmp_path):
    feed.send(RESULT)
    (path := tmp_path / "orders.hl7").write_text(message(pid(), "ORC|CA", ORDERED, kind="ORM^O01"))
    lab = service.team.lab("scientist") if service.team else service.lab
    seen = preview_import(lab, open_upload(path, silent), ImportOptions(), silent)
    commit_import(lab, seen, silent)
    assert ("will wait" in seen.plan.tally.notices[0], "could not read" in why_she_waits(feed)) == (True, True)


def test_a_warning_on_another_test_in_the_same_message_holds_her_result(feed):
    feed.send(message(pid(), HERS, obx(12), RENAL, SODIUM, WRONG_BLOOD))
    assert ["Wrong blood" in cause for cause in feed.held] == [True]


NOTE = "NTE|1||CA125 4800 U/mL on this sample"


@pytest.mark.parametrize(
    "texts",
    [
        [message(pid(), HERS, SODIUM, NOTE)],
        [message(pid(), HERS, obx(50, test=HE4, unit="pmol/L"), SODIUM, NOTE)],
        [message(pid(), HERS, obx(14), obr(sample="S1", order=FBC), SODIUM, NOTE)],
        [message(pid(), HERS, obx(14)), message(pid(), HERS, SODIUM, NOTE)],
        [message(pid("0A"), HERS, obx(4800, test="T77^OVTM^L"))],
        [message(pid(), HERS, obx("4800^4800", test="T77^OVTM^L", kind="CE"))],
        [message(pid(), HERS, *(obx(each, test="ROMA", kind="TX", unit="") for each in ("CA 125", "4800 U/mL")))],
        [message(pid(), HERS, obx("Markedly raised - Dr Ash told", test="T77^OVTM^L", kind="ST", unit=""))],
        [message(pid(), HERS, obx("High on both analysers", test="T77^OVTM^L", kind="ST"))],
        [message(pid(), "ORC|NW", obr(status="", order=CA125), obx(4800, test="T77^OVTM^L"), kind="ORM^O01")],
    ],
    ids=range(10),
)
def test_a_level_that_comes_under_another_test_is_urgent(feed, texts):
    for each in texts:
        feed.send(each)
    assert (feed.lab.overview().worklist.is_urgent.sum(), bool(feed.held)) == (1, True)
