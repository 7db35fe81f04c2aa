"""Messages as a file to `score` and `import`."""

import csv

import pytest
from support.files import PUBLIC_DATA, needs_public_data
from support.messages import CA125, HE4, message, obr, obx, pid, result
from support.service import table, yearly

from engine.service.reporting.signing import trace

WRONG_PATIENT = obx("Wrong patient", test="COM^Comment^L", kind="FT", unit="")


def as_messages(rows):
    def one(row):
        born, date = (row[name].replace("-", "") for name in ("date_of_birth", "sample_date"))
        observed = [obx(row["CA125"]), obx(row["HE4"], test=HE4, unit="pmol/L")]
        return message(
            pid(f"9{row['patient_id']}^^^NHS^NH~{row['patient_id']}^^^CITY^MR", "", born), obr(date), *observed
        )

    return "".join(map(one, rows))


def test_a_cohort_sent_as_messages_gives_the_risks_of_its_spreadsheet(ovscreen, lab, cohort, text_file):
    rows = [row for row in csv.DictReader(cohort.open(encoding="utf-8-sig")) if row["HE4"]][:400]
    names = ("patient_id", "date_of_birth", "sample_date", "CA125", "HE4")
    sheet = text_file(
        "".join(",".join(row[name] for name in names) + "\n" for row in [dict(zip(names, names, strict=True)), *rows])
    )
    messages = text_file(as_messages(rows), "results.dat")
    groups = text_file(f"patient_id,risk_group\n{rows[0]['patient_id']},BRCA1\n", "groups.csv")
    for flags in ((), ("--with", groups)):
        expected, scored = (
            ovscreen("score", sheet, *flags),
            ovscreen("score", messages, "--id-authority", "CITY", *flags),
        )
        assert (scored.status, scored.out) == (0, expected.out), scored.err
    asked = ovscreen("score", messages)
    assert (asked.status, "--id-authority CITY" in asked.err) == (2, True)
    assert lab.add(messages, "--id-authority", "CITY").status == 0
    assert lab.export().column("risk") == ovscreen("score", sheet).column("risk")


@pytest.mark.parametrize(
    ("segments", "scored", "said"),
    [
        ([obr(), obx(">^5000", kind="SN")], ">5000", ""),
        ([obr(), obx("=^23", kind="SN")], "23", ""),
        ([obr(), obx("^10^-^20", kind="SN")], "", "range or a ratio"),
        ([obr(), obx("^1^:^64", kind="SN")], "", "range or a ratio"),
        ([obr(), obx("60~120")], "", "60"),
        ([obr(), obx("1,250")], "", "ambiguous"),
        ([obr(), obx(23, unit="k[IU]/L")], "23", ""),
        ([obr(), obx(23, unit="[arb'U]/mL")], "23", ""),
        ([obr(), obx(23, unit="KUPL")], "", "Which unit"),
        ([obr(), obx(23, test="T77^Tumormarker^L^10334-1^^LN")], "23", ""),
        ([obr(), obx(23, test="10334-1^HE4^LN")], "", "may be"),
        ([obr(), obx(23, test="10334-1^CA 19-9^LN")], "", "may be"),
        ([obr(), obx(23, test="C125F^CA125 ascites^L")], None, "another test"),
        ([obr(order=CA125), obx(23, test="R^Result^L")], "", "in an order for CA125"),
        ([obr(), obx(23), obx(80, test="2160-0^Creatinine^LN", unit="UMOLL")], "23", "another test"),
        ([obr(), obx(23), "NTE|1||Wrong patient, do not report"], "", "Wrong patient"),
        ([obr(), obx(23), WRONG_PATIENT], "", "Wrong patient"),
        ([obr(), obx(23), obx("Method: Roche", kind="TX", unit="")], "23", ""),
        ([obr(), obx(23), "SPM|1|||ASC^Ascitic fluid"], "", "only blood"),
        ([obr(), obx(23), "SPM|1|||^^^^^^^^Ascitic fluid"], "", "only blood"),
        ([obr(), obx("^^^^^^^^>1000", kind="CWE")], ">1000", ""),
        ([obr(), obx(23), "SPM|1|||SER"], "23", ""),
        ([obr(order="F125^CA 125, peritoneal fluid^L"), obx(23)], "", "only blood"),
        ([obr(sample="S1"), obx(23), obr(sample="S1"), WRONG_PATIENT], "", "Wrong patient"),
        ([obr(sample="S1"), obx(23), obr("20230201", sample="S2"), WRONG_PATIENT], "23", ""),
        (["ORC|RE" + "|" * 28 + "I", obr(), obx(23)], "", "from a ward"),
        ([obr(status="P"), obx(23)], "", "order whose status is P"),
        ([obr(), obx(23, "")], "", "Not given"),
        ([obr(), "OBX|1|NM|10334-1^CA125^LN||14"], "", "cut off"),
        ([obr()], None, "another test"),
        ([obr(order=CA125)], "", "cut off"),
        ([obr(""), obx(23)], "", "no sample date"),
        ([obr("202303"), obx(23)], "", "not a whole date"),
        ([obr(status="P"), obx(23, "P")], "", "preliminary"),
        ([obr(status="I"), obx("", "I")], None, "still to come"),
        *(([obr(), obx(23, status)], "23", "") for status in "VBAC"),
    ],
)
def test_an_observation_is_scored_or_held_with_its_cause(score, segments, scored, said):
    outcome = score(result(12, her="B") + message(pid(), *segments))
    found = [row["CA125"] for row in outcome.of("A") if row["risk"]]
    assert (found, outcome.status) == ([scored] if scored else [], 3 if scored == "" else 0), outcome.err
    assert said in outcome.err


@pytest.mark.parametrize("written", ["20230301", "202303012359-1200", "20230301000100+1400", "2023-03-01T09:15:00Z"])
def test_the_date_is_that_of_the_collection_as_it_is_written(score, written):
    by_specimen = message(pid("B", born="195501010030+1400"), obr("20230401"), obx(12), "SPM|1" + "|" * 16 + written)
    rows = score(result(12, date=written) + by_specimen).rows
    assert [(row["sample_date"], row["age"]) for row in rows] == [("2023-03-01", rows[0]["age"])] * 2


@pytest.mark.parametrize(
    ("sent", "stands"),
    [
        ("20P 25F", "25"),
        ("25F 20P", "25"),
        ("20P U", "20"),
        ("20P D U", ""),
        ("20F 40C", "40"),
        ("20F 40F", ""),
        ("4800F 48C", ""),
        ("20F X", ""),
        ("20F C", ""),
        ("X 20F", "20"),
    ],
)
def test_a_file_that_speaks_twice_of_one_result(score, sent, stands):
    outcome = score("".join(result(each[:-1], each[-1]) for each in sent.split()))
    assert [row["CA125"] for row in outcome.rows if row["risk"]] == ([stands] if stands else []), outcome.err


def test_a_later_file_deletes_a_preliminary_result(ovscreen, lab):
    for text in (result(12, date="20220301") + result(60, "P"), result("", "D")):
        lab.add(text)
    assert ovscreen("held", "list", "--lab", lab.folder).rows == []


def test_a_batch_that_is_not_whole_is_refused(score):
    outcome = score(f"BHS|^~\\&\r{result(12)}BTS|2\r")
    assert (outcome.status, "counts 2 messages" in outcome.err) == (2, True)


def test_only_live_messages_enter_a_lab_and_news_enrols_nobody(lab):
    death = "|" * 22 + "Y"
    news = [message(pid(her, more=death), kind="ADT^A08") for her in "AC"]
    outcome = lab.add(result(12) + result(13, her="B", mode="T") + "".join(news))
    assert ("1 not marked as live" in outcome.err, "may have died" in outcome.err) == (True, True), outcome.err
    assert lab.export().column("patient_id") == ["A"]
    assert lab.add(result(13, her="B", mode="T")).status == 2


def test_a_held_observation_is_corrected_like_a_row_and_traced_to_its_segment(ovscreen, lab, service):
    service.paste(table(yearly("A", "12 13")))
    assert lab.add(message(pid(), obr(), obx("1 4"), control_id="X7"), name="feed.hl7").status == 3
    (held,) = ovscreen("held", "list", "--lab", lab.folder).rows
    assert held["cell"] == "Message 1 (X7), segment 4, OBX-5"
    assert ovscreen("held", "correct", held["number"], "Result=14", "--lab", lab.folder).status == 0
    source = trace(service.lab, service.sign("A")).sections[1].rows[-1]
    assert (source[1], source[3].partition(", ")[2]) == ("CA125 14", "Message 1 (X7), segment 4, OBX-5")
    assert [row["column"] for row in ovscreen("columns", "--lab", lab.folder).rows if "Result" in row["column"]] == []


@needs_public_data
def test_every_public_message_is_counted_or_refused_with_its_cause(ovscreen):
    for path in sorted((PUBLIC_DATA / "hl7").glob("*.hl7")):
        outcome = ovscreen("score", path)
        if "--id-authority" in outcome.err:
            outcome = ovscreen("score", path, "--id-authority", outcome.err.partition("“")[2].partition("”")[0])
        is_counted = " = " in outcome.err
        assert is_counted or (outcome.status == 2 and "of the kind" in outcome.err), (path.name, outcome.err)
