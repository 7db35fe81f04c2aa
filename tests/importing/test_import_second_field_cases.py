"""Files that 0.2.0 misread. Each is imported into a new lab, whose Normals are then signed and letters written."""

import pytest
from support.files import TESTS, pdf_pages

from engine.domain.details import Detail

CASES = TESTS / "field-cases"


@pytest.fixture
def letters(lab, ovscreen, tmp_path):
    """Sign the Normals, and give the text of every letter that then goes, by ID."""

    def write():
        ovscreen("authorise", "--lab", lab.folder, "--normals", "--name", "A. Signer")
        for kind in ("invitation", "result", "reminder"):
            ovscreen("letters", kind, "--lab", lab.folder, "--out", tmp_path / "letters")
        return {path.name.split("_")[0]: " ".join(pdf_pages(path)) for path in tmp_path.glob("letters/*.pdf")}

    return write


def visits(lab, her):
    return [(row["sample_date"], row["CA125"], row["category"]) for row in lab.export().of(her)]


@pytest.mark.parametrize(
    ("name", "her", "said"),
    [
        ("cut-short.csv", "W2", "D7: The file ends in the middle of this row"),
        ("cell-note.xlsx", "W1", "D5: “Notes on cells” says “Wrong patient - do not report”"),
        ("dilution.csv", "W2", "--answer dilution:ca125-diluted=result"),
        ("coded-sex.csv", "M1", "--answer sex:gender-code:1=male"),
        ("last-years-date.csv", "W1", "dated 13 Jan 2025, and was received on 14 Jan 2026"),
        ("dummy-patient.csv", "T1", "--answer dummy:t1=skip"),
    ],
)
def test_the_row_is_held_and_she_is_neither_signed_nor_written_to(lab, service, letters, name, her, said):
    outcome = lab.add(CASES / name)
    assert (outcome.status, said in outcome.err) == (3, True), outcome.err
    assert [row.patient_id for row in service.lab.overview().held_rows] == [her]
    assert (her in letters(), service.patient(her).current_report) == (False, None)


@pytest.mark.parametrize(
    "name", ["page-banner.csv", "grouped-report.csv", "vague-date-wins.csv", "analysers-name.csv", "carrier-boxes.csv"]
)
def test_every_visit_is_read_with_no_question(lab, name):
    outcome = lab.add(CASES / name)
    assert (outcome.status, "6 rows = 6 new" in outcome.err, "columns --lab" in outcome.err) == (0, True, False)
    assert [each[:2] for each in visits(lab, "W2")] == [
        ("2023-05-16", "14.5"),
        ("2024-05-21", "15.2"),
        ("2025-05-27", "148"),
    ]


def test_a_ticked_gene_is_hers(lab, service):
    lab.add(CASES / "carrier-boxes.csv")
    assert [dict(service.patient(her).page.facts)["Risk group"] for her in ("W1", "W2")] == [
        "Population",
        "BRCA1 carrier",
    ]


def test_a_rounded_sample_id_makes_no_two_samples_one(lab):
    assert "Excel has rounded the sample ID to 2.61E+11" in lab.add(CASES / "rounded-sample-id.csv").err
    assert [each[:2] for each in visits(lab, "W3")] == [("2026-10-20", "26"), ("2026-12-01", ">1000")]
    assert (visits(lab, "W3")[1][2], len(visits(lab, "W4")), len(visits(lab, "W5"))) == ("Severe", 2, 2)


@pytest.mark.parametrize("name", ["sign-in-format.xlsx", "coded-sign.csv"])
def test_a_sign_outside_the_cell_makes_a_limit(lab, name):
    assert (lab.add(CASES / name).status, visits(lab, "W1")[-1][1]) == (0, "<35")


def test_the_diluted_result_stands_once_that_is_said(lab):
    lab.add(CASES / "dilution.csv", "--answer", "dilution:ca125-diluted=result")
    assert visits(lab, "W2")[-1] == ("2025-05-27", "1480", "Severe")


def test_a_second_header_with_other_names_is_refused(lab):
    outcome = lab.add(CASES / "second-header.csv")
    assert (outcome.status, "Row 5 starts a second table" in outcome.err) == (2, True)


def test_a_woman_whom_a_list_says_has_died_is_named_and_gets_no_letter(lab, letters, ovscreen):
    lab.add(CASES / "death-ignored-1.csv")
    assert "W1. She may have died" in lab.add(CASES / "death-ignored-2.csv").err
    assert (letters(), ovscreen("waiting", "--lab", lab.folder).column("patient_id")) == ({}, ["W1"])
    ovscreen("waiting", "--lab", lab.folder, "--checked", "W1", "--note", "Her GP saw her today")
    assert list(letters()) == ["W1"]


@pytest.mark.parametrize(
    ("name", "invited", "held"),
    [
        ("dead-enrolled.csv", [], 1),
        ("living-held.csv", ["W8"], 0),
        ("list-with-numbers.csv", ["A6", "A7"], 0),
        ("not-eligible.csv", ["A6"], 3),
    ],
)
def test_a_list_enrols_only_living_women(lab, letters, name, invited, held):
    assert (lab.add(CASES / name).err.count("Held back"), sorted(letters())) == (held, invited)


def test_a_young_woman_is_not_told_that_her_sample_failed(lab, letters, ovscreen):
    lab.add(CASES / "outside-ages.csv")
    assert ovscreen("authorise", "--lab", lab.folder, "--patient", "W9", "--name", "A. Signer").status == 0
    assert "another sample" not in letters().get("W9", "")


def test_words_for_no_address_replace_none(lab, service):
    lab.add(CASES / "no-address-1.csv")
    lab.add(CASES / "no-address-2.csv")
    assert service.patient("W1").details[Detail.ADDRESS].value == "1 Oak Road, Otley, LS21 1AD"


@pytest.mark.parametrize(
    ("name", "words"),
    [("address-parts.csv", "12 Elm Street Springfield MA 01103"), ("greeting.csv", "Dear Hester Quill")],
)
def test_her_letter_is_addressed_as_she_would_write_it(lab, letters, name, words):
    lab.add(CASES / name)
    (text,) = letters().values()
    assert (words in text, "^" in text) == (True, False), text


def test_the_answer_about_a_dummy_is_remembered(lab, service):
    lab.add(CASES / "dummy-patient.csv")
    assert lab.add(CASES / "dummy-patient.csv", "--answer", "dummy:t1=skip").status == 0
    assert lab.add((CASES / "dummy-patient.csv").read_text().replace("2025", "2026")).status == 0
    assert len(service.lab.overview().worklist) == 0
