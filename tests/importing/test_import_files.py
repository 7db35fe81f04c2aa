"""Kinds of file: each gives the clean result, or a message that names its cause."""

import datetime as dt
import zipfile

import pytest
from support.files import CLEAN, LAB_FILES, PUBLIC_DATA, needs_public_data, save_workbook

from engine.importing.readers import cells, sources, workbooks

ROWS = [line.split(",") for line in CLEAN.splitlines()]


@pytest.fixture
def clean(ovscreen):
    outcome = ovscreen("score", LAB_FILES / "clean.csv")
    assert outcome.column("patient_id")[::3] == ["0000123", "0004560", "0078901", "0234567"]
    assert outcome.column("CA125")[:3] == ["12.1", "13.4", "11.8"]
    return outcome.out


@pytest.mark.parametrize(
    "name",
    [
        *(f"clean.{suffix}" for suffix in ("xlsx", "xls", "xlsb", "ods")),
        "title-and-footnote.xlsx",
        "merged-header.xlsx",
        "hidden-first-sheet.xlsx",
        "dates-1904.xlsx",
        "padded-ids.xlsx",
        "semicolon-decimal-comma.csv",
        "row-per-result.csv",
        "row-per-woman.xlsx",
    ],
)
def test_the_same_cohort_saved_another_way_gives_the_same_scores(ovscreen, clean, name):
    outcome = ovscreen("score", LAB_FILES / name)
    assert (outcome.status, outcome.out) == (0, clean)


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("web-page.xls", 2, ["web page", "Save As"]),
        ("ambiguous-dates.csv", 2, ["day or the month", "--date-order dmy"]),
        ("formula-without-value.xlsx", 3, ["D7", "formula with no saved value"]),
        ("two-birth-dates.csv", 3, ["dates of birth", "9 read + 3 held back"]),
        ("he4-in-another-unit.csv", 3, ["HE4 is in pg/mL", "pmol/L is needed"]),
    ],
)
def test_a_troubled_file_names_its_cause(ovscreen, name, status, said):
    outcome = ovscreen("score", LAB_FILES / name)
    assert outcome.status == status
    assert [words for words in said if words not in outcome.err] == []


def test_only_the_woman_with_two_birth_dates_goes_unscored(ovscreen):
    rows = ovscreen("score", LAB_FILES / "two-birth-dates.csv").rows
    assert [row["patient_id"] for row in rows if not row["risk"]] == ["0004560"] * 3
    assert len(rows) == 12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "newline"), [(",", "\r\n"), (";", "\n"), ("\t", "\r"), ("|", "\n")])
def test_text_in_the_usual_encodings_and_separators(ovscreen, text_file, clean, encoding, separator, newline):
    text = "Résultats, Hôpital Nord\n\n" + CLEAN.replace("0234567", "0234567é").replace(",", separator)
    path = text_file(text.replace("\n", newline), "export.txt", encoding)
    named = ["--encoding", encoding] if encoding == "cp1252" else []  # three accents cannot tell code pages apart
    assert ovscreen("score", path, *named).out == clean.replace("0234567", "0234567é")


def test_another_encoding_can_be_named(ovscreen, text_file):
    path = text_file("patient_id,age,CA125\nЖ-1,60,12\n", encoding="cp1251")
    assert ovscreen("score", path, "--encoding", "cp1251").column("patient_id") == ["Ж-1"]


def test_text_that_calls_itself_xls_and_a_macro_workbook_are_read(ovscreen, text_file, tmp_path, clean):
    (tmp_path / "macros.xlsm").write_bytes((LAB_FILES / "clean.xlsx").read_bytes())
    assert ovscreen("score", tmp_path / "macros.xlsm").out == clean
    assert ovscreen("score", text_file(CLEAN.replace(",", "\t"), "export.xls")).out == clean


def test_sheets_of_one_shape_are_stacked_whatever_their_column_order(ovscreen, tmp_path, clean):
    second = [["HE-4", "ca125", "collected", "DOB", "MRN"], *(row[::-1] for row in ROWS[7:])]
    path = save_workbook(tmp_path / "years.xlsx", {"Read me": [["Exported weekly"]], "2021": ROWS[:7], "2022": second})
    outcome = ovscreen("score", path)
    assert outcome.out == clean
    assert "Sheets not read: “Read me”" in outcome.err
    assert len(ovscreen("score", path, "--sheet", "2022").rows) == 6


def test_a_table_that_starts_away_from_a1_keeps_its_addresses(ovscreen, tmp_path):
    rows = [[], [], [None, None, "ID", "Age", "CA125"], [None, None, "A", 60, 12], [None, None, "B", 60, -1]]
    outcome = ovscreen("score", save_workbook(tmp_path / "offset.xlsx", {"R": rows}))
    assert outcome.column("CA125") == ["12", "-1"]
    assert "E5: CA125 is -1" in outcome.err


def test_sheets_in_different_layouts_get_a_question(ovscreen, tmp_path):
    path = save_workbook(tmp_path / "two.xlsx", {"Dates": ROWS, "Ages": [["ID", "Age", "CA125"], ["A", 60, 12]]})
    outcome = ovscreen("score", path)
    assert outcome.status == 2
    assert "--sheet Dates or --sheet Ages" in outcome.err


def test_a_sheet_of_women_gives_their_groups_and_birth_dates(ovscreen, tmp_path):
    women = [["ID", "DOB", "Risk group"], ["A", dt.date(1960, 1, 1), "BRCA1"]]
    path = save_workbook(
        tmp_path / "b.xlsx", {"Women": women, "Results": [["ID", "Date", "CA125"], ["A", dt.date(2020, 1, 1), 12]]}
    )
    (row,) = ovscreen("score", path).rows
    assert (row["age"], row["action"]) == ("60.0", "Routine screening in 4 months")


def test_merged_ids_and_a_header_with_units_beneath_it(ovscreen, tmp_path, clean):
    def merge(book):
        for top in range(3, 15, 3):
            book.active.merge_cells(f"A{top}:A{top + 2}")

    rows = [
        ["Patient ID", "Date of birth", "Sample date", "CA125", "HE4"],
        [None, None, None, "kU/L", "pmol/L"],
        *ROWS[1:],
    ]
    assert ovscreen("score", save_workbook(tmp_path / "m.xlsx", {"R": rows}, merge)).out == clean


def test_visits_named_on_an_upper_header_row(ovscreen, tmp_path):
    rows = [["ID", "Visit 1", None, "Visit 2", None], [None, "Age", "CA125", "Age", "CA125"], ["A", 60, 12, 61, 14]]
    outcome = ovscreen("score", save_workbook(tmp_path / "v.xlsx", {"R": rows}))
    assert [(row["age"], row["CA125"]) for row in outcome.rows] == [("60.0", "12"), ("61.0", "14")]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("#DIV/0!", "error #DIV/0!"),
        ("=1+1", "no saved value"),
        (True, "“TRUE” is not a number"),
        (dt.date(2024, 1, 12), "into the date"),
    ],
)
def test_a_workbook_cell_that_is_no_result_is_held(ovscreen, tmp_path, cell, cause):
    rows = [["ID", "Age", "CA125"], ["A", 60, 1], ["B", 60, cell]]
    outcome = ovscreen("score", save_workbook(tmp_path / "c.xlsx", {"R": rows}))
    assert outcome.status == 3
    assert "C3" in outcome.err
    assert cause in outcome.err


def test_number_formats_that_pad_an_id_are_kept_and_a_rounded_id_is_held(ovscreen, tmp_path):
    def pad(book):
        book.active["A2"].number_format = '"P"00000'
        book.active["A3"].number_format = r"000\-0000"

    rows = [["ID", "Age", "CA125"], [42, 60, 12], [1234, 60, 12], [9434765919, 60, 12], [1.2345678901234567e18, 60, 12]]
    outcome = ovscreen("score", save_workbook(tmp_path / "i.xlsx", {"R": rows}, pad))
    assert outcome.column("patient_id") == ["000-1234", "9434765919", "P00042", ""]
    assert "A5: Excel has rounded the ID" in outcome.err


def test_dates_that_excel_half_converted_get_a_question(ovscreen, tmp_path):
    rows = [
        ["ID", "DOB", "Date", "CA125"],
        ["A", "1960-01-01", dt.date(2020, 3, 2), 12],
        ["A", "1960-01-01", "17/02/2021", 12],
    ]
    path = save_workbook(tmp_path / "s.xlsx", {"R": rows})
    assert "swaps day and month" in ovscreen("score", path).err
    assert ovscreen("score", path, "--trust-dates", "yes").column("sample_date") == ["2020-03-02", "2021-02-17"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", b"", "is empty"),
        ("header.csv", b"patient_id,age,CA125\n", "is empty under its header"),
        ("cut.xlsx", (LAB_FILES / "clean.xlsx").read_bytes()[:3000], "damaged"),
        ("cut.xls", (LAB_FILES / "clean.xls").read_bytes()[:3000], "damaged"),
        ("words.xlsx", b"not a workbook", "damaged"),
        ("noise.csv", bytes(range(256)) * 20, "neither a workbook nor a text table"),
        ("quote.csv", b'patient_id,age,CA125\nA,60,12\n"B,61,13\nC,62,14\n', "Row 3 of quote.csv has a quotation mark"),
        ("message.txt", b"MSH|^~\\&|LAB|\rPID|1||A\r", "has no result to read"),
        ("~$open.xlsx", b"lock", "lock that Excel keeps"),
    ],
)
def test_an_unreadable_file_is_refused_and_nothing_is_written(ovscreen, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    outcome = ovscreen("import", tmp_path / name, "--lab", tmp_path / "lab")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "lab").exists()


def test_a_locked_file_says_to_close_it(ovscreen, text_file, monkeypatch):
    path = text_file(CLEAN)
    opened = type(path).open

    def locked(self, *arguments, **options):
        if self == path:
            raise PermissionError
        return opened(self, *arguments, **options)

    monkeypatch.setattr(type(path), "open", locked)
    assert "is locked" in ovscreen("score", path).err


def test_files_past_the_limits_are_refused(ovscreen, tmp_path, text_file, monkeypatch):
    def stray(book):
        book.active["XFD1048576"] = "x"

    assert "column XFD" in ovscreen("score", save_workbook(tmp_path / "far.xlsx", {"R": ROWS}, stray)).err
    swollen = save_workbook(tmp_path / "swollen.xlsx", {"R": ROWS})
    with zipfile.ZipFile(swollen, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2_000_000)
    monkeypatch.setattr(workbooks, "LARGEST_UNPACKED", 1_000_000)
    assert "unpacks to" in ovscreen("score", swollen).err
    assert "past the limit of 6,000" in ovscreen("score", text_file("patient_id,age,CA125" + ",x" * 30_000)).err
    monkeypatch.setattr(cells, "MOST_ROWS", 10)
    assert "past the limit of 10 rows" in ovscreen("score", text_file(CLEAN)).err
    monkeypatch.setattr(sources, "LARGEST_FILE", 100)
    assert "larger than the limit" in ovscreen("score", text_file(CLEAN)).err


@needs_public_data
def test_every_public_file_is_read_or_names_its_cause(ovscreen):
    causes = ("is recognised as", "is empty", "protected by a password")
    outcomes = {
        path.name: ovscreen("score", path) for path in PUBLIC_DATA.rglob("*.*") if path.suffix not in (".md", ".hl7")
    }
    assert {name for name, outcome in outcomes.items() if outcome.status == 0} == {
        "nhanes-ca125.xlsx",
        "soochow-ovarian.csv",
    }
    assert [name for name, o in outcomes.items() if o.status and not any(cause in o.err for cause in causes)] == []
    assert "password" in outcomes["pass_protected.xlsx"].err


@needs_public_data
def test_every_row_of_the_untidy_soochow_file_is_accounted_for(ovscreen):
    outcome = ovscreen("score", PUBLIC_DATA / "soochow-ovarian.csv")
    rows = outcome.rows
    assert "349 rows = 349 read" in outcome.err
    assert len({row["patient_id"] for row in rows}) == len(rows) == 349
    assert all(row["risk"] or row["notes"] for row in rows)
    assert [row["category"] in ("Elevated", "Severe") for row in rows if row["CA125"] == ">5000.00"] == [True, True]
    assert not any(row["category"] == "Normal" for row in rows if not row["CA125"])
