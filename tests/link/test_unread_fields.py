"""What a message says that is not read is a question, and a message that is refused still raises its alarm."""

import pytest
from support.messages import Feed, as_the_link, message, obr, obx, pid, result
from support.service import table

from engine.core.progress import silent
from engine.domain.logged_messages import State
from engine.service.imports.settling import columns_of, settle_columns, unsettled_columns
from engine.service.link.setting_up import set_link
from engine.service.link.status import unsettled_fields
from engine.service.waiting import read_waits
from engine.store import register

SODIUM = obx(140, test="NA^Sodium", unit="mmol/L")


@pytest.fixture
def feed(service):
    service.paste(table("A,1955-01-01,2022-03-01,12\n", "B,1956-01-01,2022-03-01,13\n"))
    set_link(service.lab, listen="2575", id_authority="CITY")
    return Feed(as_the_link(service))


def waits(lab):
    with lab.database.reading() as connection:
        found = read_waits(connection, register.everyone(connection))
    return {her: " ".join(wait.why for wait in hers) for her, hers in found.items()}


def unsettled(lab):
    return [column.label for column in unsettled_columns(lab)]


def ordinary(date, reason="Z12.73^Encounter for screening for malignant neoplasm of ovary", analyser="Cobas 1"):
    request = f"{obr(date)}||||||{reason}"
    return message(
        pid(),
        request,
        f"{obx(14)}||||||^Roche Elecsys two step immunoassay|{analyser}",
        SODIUM,
        SODIUM,
        "SPM|1|||SER|||||||P",
        f"ZDS|1|{date}",
    )


@pytest.mark.on_both_databases
def test_an_ordinary_feed_is_settled_in_one_step_and_then_only_new_words_are_shown(feed, service):
    lab = service.lab
    feed.send(ordinary("20230301"), result(13, her="B", born="19560101"))
    assert unsettled(lab) == ["HL7 OBR-31", "HL7 OBX-17", "HL7 OBX-18", "HL7 ZDS"]
    assert (list(waits(lab)), feed.held) == (["A"], [])
    assert "“HL7 OBX-18” and “HL7 ZDS”" in unsettled_fields(lab)
    assert "Patient class" not in [column.label for column in columns_of(lab)]
    settle_columns(lab, {each.label: each.suggestion or "ignore" for each in unsettled_columns(lab)}, silent)
    feed.send(ordinary("20230701", analyser="Cobas 8000"))
    assert (unsettled(lab), waits(lab), feed.held, unsettled_fields(lab)) == ([], {}, [], "")
    feed.send(ordinary("20231101", reason="R19.0^Pelvic mass"))
    assert "Pelvic mass" in waits(lab)["A"]


@pytest.mark.parametrize(
    ("segments", "said"),
    [
        ((obr(), obx(14), "SPM|1|||SER|||||||Q"), "SPM-11"),
        ((obr(), obx(14), "SPM|1|||SER|||||||P~Q"), "SPM-11"),
        ((obr(), obx(14, "F~W")), "OBX-11"),
        ((obr(), obx(14), "SPM|1|||SER", "SPM|2|||XYZ"), "Extra SPM"),
        ((obr(), obx(14), obr(), SODIUM, "SPM|1|||XYZ"), "Extra SPM"),
        (("DG1|1||C56", obr(), obx(14)), "DG1"),
        (("ORC|RE||||ER", obr(), obx(14)), "ORC-5"),
        (("SPM|1|||ASC^Ascitic fluid", obr(), obx(14)), "only blood"),
        (("OBR|1|||OVS|||20230301||||||||^^Ascitic fluid", obx(14)), "Ascitic fluid"),
        (("OBR|1|||OVS|||20230301||||||||SER^^Grossly haemolysed", obx(14)), "haemolysed"),
        ((obr(), obx(14), f"SPM|1|||SER{'|' * 20}COOL^Cool~CON^Contaminated"), "Contaminated"),
        ((obr(), SODIUM, "ORC|RE", "NTE|1||Mislabelled, do not use", obr(), obx(14)), "Mislabelled"),
        ((obr(), obx(14), obx("No", test="IDOK^Identity confirmed", kind="ST", unit="")), "Identity confirmed: No"),
    ],
)
def test_nothing_beside_her_result_is_passed_over(feed, segments, said):
    feed.send(message(pid(), *segments))
    assert said in " ".join([*feed.held, *waits(feed.lab).values()])


def test_what_was_unread_of_a_preliminary_result_counts_when_it_is_final_and_a_meaning_reaches_back(feed):
    feed.send(result(14, "P") + "ZCM|1|Taken after surgery\r")
    feed.send(result("", "U"))
    assert (feed.held, unsettled(feed.lab)) == ([], ["HL7 ZCM"])
    settle_columns(feed.lab, {"HL7 ZCM": "comment"}, silent)
    assert "Taken after surgery" in waits(feed.lab)["A"]


@pytest.mark.parametrize("said", [f"{obx(35)}\rZCM|1|Diluted result >5000", obx("4800^See note^L", kind="CWE")])
def test_a_level_in_an_unread_field_or_a_code_is_urgent(feed, said):
    feed.send(message(pid(), obr(), said))
    assert feed.her().is_urgent[0]


@pytest.mark.parametrize(
    ("text", "is_urgent"),
    [
        (result(4800, kind="OUL^R22"), True),
        (result(4800, mode=""), True),
        (result(4800, kind=""), True),
        (result(4800).replace("|2.5.1", "|2.2"), True),
        (result("", kind="ORU^R30") + "NTE|1||Above range\r", True),
        (message(pid(), obr(), obx("CA125 4800 kU/L", test="R^Report", kind="TX", unit=""), kind="MDM^T02"), True),
        (result(14, kind="OUL^R22"), False),
        (result(4800, mode="T"), False),
    ],
    ids=range(8),
)
def test_a_refused_message_that_may_be_critical_is_urgent(feed, text, is_urgent):
    assert feed.send(text).state in (State.FAILED, State.TEST)
    feed.upkeep.catch_up()
    assert (feed.her().is_urgent[0], len(feed.held)) == (is_urgent, is_urgent)


def test_so_it_is_in_a_file(service, ovscreen, lab, tmp_path):
    service.paste(table("A,1955-01-01,2022-03-01,12\n"))
    (path := tmp_path / "in.hl7").write_text(result(4800, kind="OUL^R22"), newline="")
    assert "refused" in ovscreen("import", path, "--lab", lab.folder).err
    assert Feed(service.lab).her().is_urgent[0]
