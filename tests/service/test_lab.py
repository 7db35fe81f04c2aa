"""The lab folder: what an import stores, what it leaves alone, and how it is put right."""

import contextlib
import os
import random
import sqlite3
import stat
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support.files import CLEAN, HEADER, LAB_FILES
from support.service import ask, day, table, yearly

import resources
from engine import __version__
from engine.cli.labs import lab_at
from engine.core.errors import CancelledError, RefusalError
from engine.core.progress import silent
from engine.service.amendments.corrections import correct_birth_date
from engine.service.imports.reading import ImportOptions, open_upload
from engine.service.imports.storing import commit_import, preview_import, reopen_held_rows
from engine.service.scoring import scorer
from engine.service.scoring.lab_rules import save_protocol
from engine.store import register, schema
from engine.store.entries_and_results import read_all_records
from engine.store.risks import read_risks
from engine.triage.rules import known_protocols
from engine.triage.standing import Standing

pytestmark = pytest.mark.on_both_databases
NEXT_VISIT = "0000123,1958-03-14,2024-03-05,{},57\n"
ANOTHER = "0999999,1950-01-01,2024-03-05,11,60\n"


def query(lab, statement):
    with contextlib.closing(sqlite3.connect(lab.folder / "lab.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def standings(lab):
    worklist = lab_at(lab.folder).overview().worklist
    return dict(zip(worklist.patient_id, map(Standing, worklist.standing), strict=True))


def put_right(lab, **changes):
    opened = lab_at(lab.folder)
    upload = reopen_held_rows(opened.overview().held_rows)
    commit_import(opened, preview_import(opened, upload, replace(upload.options, **changes), silent), silent)


@pytest.fixture
def stocked(lab):
    assert lab.add(CLEAN, name="first.csv").status == 0
    return lab


def test_a_lab_exports_what_score_gives(stocked, score):
    assert stocked.export().out == score(CLEAN).out


@pytest.mark.parametrize("seed", range(6))
def test_any_split_of_a_file_into_imports_gives_the_same_lab(lab, score, seed):
    header, *rows = (LAB_FILES / "row-per-result.csv").read_text().splitlines()
    random.Random(seed).shuffle(rows)
    for part in (rows[:5], rows[5:14], rows[10:]):
        assert lab.add("\n".join([header, *part]), "--date-order", "dmy").status == 0
    assert lab.export().out == score(CLEAN).out


@pytest.mark.parametrize(
    "name", ["clean.xlsx", "two-birth-dates.csv", "formula-without-value.xlsx", "he4-in-another-unit.csv"]
)
def test_importing_a_file_twice_changes_nothing(lab, name):
    first = lab.add(LAB_FILES / name)
    before = lab.bytes()
    again = lab.add(LAB_FILES / name)
    assert (again.status, lab.bytes()) == (first.status, before)
    assert " new" not in again.err


@pytest.mark.in_a_folder_only
@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_lab_is_readable_by_its_owner_alone(stocked):
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [stocked.folder, *stocked.folder.rglob("*")]} == {0}


@pytest.mark.in_a_folder_only
def test_the_migrations_make_todays_schema(stocked):
    with sa.create_engine(f"sqlite:///{stocked.folder / 'lab.sqlite'}", poolclass=sa.NullPool).connect() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, schema.metadata)) == (schema.REVISION, [])


def test_results_keep_their_raw_text_file_and_row(lab):
    lab.add(LAB_FILES / "semicolon-decimal-comma.csv")
    assert ask(
        lab_at(lab.folder),
        'SELECT raw, value, file_name, "column", "row", name FROM results JOIN entries ON entry_id = entries.id '
        "JOIN imports ON results.added_by = imports.id WHERE raw = '13,4'",
    ) == [("13,4", 13.4, "semicolon-decimal-comma.csv", "D", 3, "Müller")]


def test_each_risk_records_its_model_protocol_and_software(stocked):
    joined = "SELECT DISTINCT content, protocol, software FROM risks JOIN definitions ON model_id = definitions.id"
    assert ask(lab_at(stocked.folder), joined) == [(scorer.STARTER.read_bytes(), "ukctocs", __version__)]


def test_a_new_starter_does_not_switch_a_labs_model(stocked, score, monkeypatch):
    expected = score(CLEAN + NEXT_VISIT.format(20)).out
    monkeypatch.setattr(scorer, "STARTER", resources.ROOT / "selftest" / "published-parameters.json")
    stocked.add(HEADER + NEXT_VISIT.format(20))
    assert stocked.export().out == expected != score(CLEAN + NEXT_VISIT.format(20)).out


def test_a_labs_own_protocol_applies_to_new_results_only(stocked):
    protocol = known_protocols()["ukctocs"].model_dump(mode="json", exclude_unset=True)
    protocol["normal"] |= {"action": "See you in two years", "months": 24}
    save_protocol(lab_at(stocked.folder), protocol)
    before = stocked.export().of("0000123")
    stocked.add(HEADER + NEXT_VISIT.format(12))
    *earlier, latest = stocked.export().of("0000123")
    assert (earlier, latest["action"], latest["next_due"]) == (before, "See you in two years", "2026-03-05")
    assert ask(lab_at(stocked.folder), "SELECT count(*) FROM risks") == [(13,)]


def test_an_import_cancelled_at_any_point_stores_nothing(stocked, text_file):
    opened, before = lab_at(stocked.folder), stocked.bytes()
    upload = open_upload(text_file(HEADER + NEXT_VISIT.format(40) + ANOTHER), silent)
    calls = 0
    for allowed in range(100):

        def progress(stage, done, allowed=allowed):
            nonlocal calls
            if (calls := calls + 1) > allowed:
                raise CancelledError

        calls = 0
        with contextlib.suppress(CancelledError):
            commit_import(opened, preview_import(opened, upload, ImportOptions(), silent), progress)
            break
        assert stocked.bytes() == before
    assert allowed > 3
    assert len(stocked.export().rows) == 14


def test_a_preview_of_a_lab_that_has_since_changed_is_not_stored(stocked, text_file):
    opened = lab_at(stocked.folder)
    seen = preview_import(opened, open_upload(text_file(HEADER + ANOTHER), silent), ImportOptions(), silent)
    stocked.add(HEADER + ANOTHER)
    with pytest.raises(RefusalError, match="has changed"):
        commit_import(opened, seen, silent)


@pytest.mark.parametrize(
    "table", ["name,colour\nAnn,red\n", HEADER + NEXT_VISIT.format("1O"), HEADER + "A,01/02/1950,03/04/2020,12,55\n"]
)
def test_a_refused_file_leaves_the_lab_unchanged(stocked, table):
    before = stocked.bytes()
    assert (stocked.add(table).status, stocked.bytes()) == (2, before)


def test_the_account_adds_up(stocked):
    table = CLEAN.replace("13.4", "31.4") + ANOTHER * 2 + NEXT_VISIT.format("-3") + "Checked by the duty biochemist\n"
    assert (
        "16 rows = 1 new + 11 already in the lab + 1 changed + 1 held back + 1 duplicate + 1 note"
        in stocked.add(table).err
    )


def test_a_changed_value_replaces_the_old_one_only_on_confirmation(stocked, score):
    before, changed = stocked.export(), CLEAN.replace("11.8", "118")
    offered = stocked.add(changed)
    assert offered.status == 3
    assert "D4: CA125 was 11.8 and is now 118" in offered.err
    assert stocked.export().column("risk") == before.column("risk")
    assert stocked.export().column("CA125") == before.column("CA125")
    assert "is now 118" in stocked.export().of("0000123")[-1]["notes"]
    assert standings(stocked)["0000123"] == Standing.SEVERE  # a leap that no risk has weighed

    assert stocked.add(changed, "--accept-changes").status == 0
    assert (stocked.export().out, standings(stocked)["0000123"]) == (score(changed).out, Standing.ELEVATED)
    assert ask(lab_at(stocked.folder), "SELECT raw FROM results WHERE retired_by IS NOT NULL") == [("11.8",)]
    after = stocked.bytes()
    assert (stocked.add(CLEAN, name="first.csv").status, stocked.bytes()) == (0, after)


def test_a_woman_whose_latest_row_is_held_is_listed_with_the_flagged(stocked):
    before = stocked.export().of("0000123")
    assert stocked.add(HEADER + NEXT_VISIT.format("4O") + ANOTHER).status == 3
    assert list(standings(stocked).items())[:3] == [
        ("0234567", Standing.SEVERE),
        ("0004560", Standing.ELEVATED),
        ("0000123", Standing.UNRESOLVED),
    ]
    assert stocked.export().of("0000123")[:3] == before


def test_another_samples_result_does_not_settle_a_held_row(stocked):
    header = HEADER.replace("\n", ",sample_id,status\n")
    row = NEXT_VISIT.replace("\n", ",{},{}\n")
    assert stocked.add(header + row.format(150, "S1", "Preliminary") + ANOTHER.replace("\n", ",S3,Final\n")).status == 3
    stocked.add(header + row.format(12, "S2", "Final"), name="later.csv")
    assert [each.patient_id for each in lab_at(stocked.folder).overview().held_rows] == ["0000123"]


BAD_ROWS = {
    "result": NEXT_VISIT.format("4O"),
    "date": NEXT_VISIT.format(40).replace("2024-03-05", "2024-13-05"),
    "future": NEXT_VISIT.format(40).replace("2024-03-05", "2924-03-05"),
    "birth": NEXT_VISIT.format(40).replace("1958", "1985"),
    "zeros": NEXT_VISIT.format(40).replace("0000123", "123"),
    "no ID": NEXT_VISIT.format(40).replace("0000123", ""),
}
LATER = "0000123,1958-03-14,2024-06-01,44,58\n"


@pytest.mark.parametrize("fault", BAD_ROWS)
def test_a_corrected_file_settles_the_held_row_and_frees_her_later_scores(stocked, score, fault):
    assert stocked.add(HEADER + ANOTHER + BAD_ROWS[fault]).status == 3
    stocked.add(HEADER + LATER, name="later.csv")
    assert stocked.add(HEADER + ANOTHER + NEXT_VISIT.format(40)).status == 0
    assert lab_at(stocked.folder).overview().held_rows == []
    assert stocked.export().out == score(CLEAN + ANOTHER + NEXT_VISIT.format(40) + LATER).out
    assert set(standings(stocked)) == {"0000123", "0004560", "0078901", "0234567", "0999999"}


def test_a_held_row_can_be_corrected_without_its_file_and_stays_corrected(stocked, score):
    table = HEADER + ANOTHER + BAD_ROWS["result"]
    stocked.add(table)
    put_right(stocked, fixes={(("", 3), "CA125"): "40"})
    assert stocked.export().out == score(CLEAN + ANOTHER + NEXT_VISIT.format(40)).out
    assert ask(lab_at(stocked.folder), "SELECT raw FROM results WHERE value = 40") == [("4O",)]
    after = stocked.bytes()
    assert (stocked.add(table).status, stocked.bytes()) == (0, after)


def test_a_dismissed_row_stays_dismissed_in_the_next_cumulative_export(stocked, score):
    stocked.add(HEADER + ANOTHER + BAD_ROWS["date"])
    put_right(stocked, dismissed=frozenset({("", 3)}))
    assert standings(stocked)["0000123"] == Standing.NORMAL
    outcome = stocked.add(HEADER + LATER + BAD_ROWS["date"] + ANOTHER)
    assert outcome.status == 0
    assert "1 dismissed" in outcome.err
    assert stocked.export().out == score(CLEAN + ANOTHER + LATER).out


def test_dismissing_one_of_two_reruns_lets_the_other_stand(lab, score):
    lab.add(CLEAN + "0000123,1958-03-14,2023-03-01,19,56.2\n")
    put_right(lab, dismissed=frozenset({("", 14)}))
    assert lab.export().out == score(CLEAN).out


def test_ignoring_a_column_in_the_wrong_unit_settles_its_rows(lab, ovscreen):
    path = LAB_FILES / "he4-in-another-unit.csv"
    lab.add(path)
    put_right(lab, roles={"HE4 (pg/mL)": ""})
    assert lab.export().out == ovscreen("score", path, "--ignore", "HE4 (pg/mL)").out


def test_held_rows_can_be_exported_with_their_causes(lab, tmp_path):
    lab.add(LAB_FILES / "two-birth-dates.csv", "--held", tmp_path / "held.csv")
    header, *rows = (tmp_path / "held.csv").read_text().splitlines()
    assert header.endswith("HE4 (pmol/L),Held at,Held because")
    assert [row.split(",")[0] for row in rows] == ["0004560"] * 3


def test_a_second_file_adds_a_risk_group_and_a_different_one_needs_confirming(stocked):
    assert stocked.add("MRN,risk_group,outcome\n0000123,BRCA1,control\n").status == 0
    assert {row["action"] for row in stocked.export().of("0000123")} == {"Routine screening in 4 months"}
    outcome = stocked.add("MRN,risk_group\n0000123,BRCA2\n")
    assert outcome.status == 3
    assert "was BRCA1 and is now BRCA2" in outcome.err


def test_the_lab_supplies_a_date_of_birth_that_a_later_file_leaves_out(stocked, score):
    assert stocked.add("MRN,Collected,CA125,HE4\n0000123,2024-03-05,14,57\n").status == 0
    assert stocked.export().out == score(CLEAN + NEXT_VISIT.format(14)).out


def test_a_mapping_is_remembered_for_the_next_file_with_those_headers(lab):
    flags = ["--map", "patient_id=who", "--map", "age=years", "--map", "CA125=level"]
    assert lab.add("who,years,level\nA,60,12\n", *flags).status == 0
    assert lab.add("LEVEL,WHO,YEARS\n14,A,61\n").status == 0
    assert lab.export().column("CA125") == ["12", "14"]


def test_a_lab_can_add_a_marker(lab, ovscreen):
    assert ovscreen("add-marker", "MSLN", "--alias", "Mesothelin", "--log-scale", "--lab", lab.folder).status == 0
    assert ovscreen("add-marker", "ca-125", "--lab", lab.folder).status == 2
    lab.add("ID,Age,Assay,NPX\nA,60,Mesothelin,-1.25\n")
    assert lab.export().column("MSLN") == ["-1.25"]


def test_imports_are_undone_in_turn_and_can_be_made_again(stocked, ovscreen):
    states = []
    for text, flags in (
        (HEADER + ANOTHER + BAD_ROWS["result"], []),
        (CLEAN.replace("13.4", "90") + NEXT_VISIT.format(40), ["--accept-changes"]),
        ("MRN,risk_group\n0004560,BRCA1\n", []),
    ):
        states.append((stocked.export().out, standings(stocked)))
        stocked.add(text, *flags)
        assert stocked.export().out != states[-1][0]
    for state in reversed(states):
        assert ovscreen("undo", "--lab", stocked.folder).status == 0
        assert (stocked.export().out, standings(stocked)) == state
    ovscreen("undo", "--lab", stocked.folder)
    assert (stocked.export().rows, ovscreen("undo", "--lab", stocked.folder).status) == ([], 2)
    stocked.add(CLEAN)
    assert stocked.export().out == states[0][0]


@pytest.mark.in_a_folder_only
def test_a_damaged_newer_or_missing_lab_is_named(stocked, ovscreen, tmp_path):
    query(stocked, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer version" in stocked.add(CLEAN).err
    (stocked.folder / "lab.sqlite").write_bytes(b"rubbish" * 999)
    assert "damaged" in stocked.add(CLEAN).err
    assert "no lab at" in ovscreen("export", "--lab", tmp_path / "typo", "--out", tmp_path / "o.csv").err


def test_an_unconfirmed_change_to_a_high_result_ranks_her_with_the_severe(stocked):
    stocked.add(CLEAN.replace("11.8", "400"))
    assert standings(stocked)["0000123"] == Standing.SEVERE


SHORT = "patient_id,date_of_birth,sample_date,CA125,risk_group\n"


@pytest.mark.parametrize(
    ("held", "later"),
    [
        ("0000123,1971-05-05,2024-01-05,400,", "0000123,1958-03-14,2024-01-05,13,"),
        ("0000123,1958-03-14,2024-01-05,13,Lynch", "0000123,1958-03-14,2024-01-05,13,"),
        (",1955-01-01,2024-01-05,18,", "0000123,1958-03-14,2024-01-05,18,"),
        ("0000123,1958-03-14,2024-01-05,400 dil,", "0000123,1958-03-14,2024-01-05,pending,"),
    ],
)
def test_a_later_row_that_does_not_mend_the_fault_leaves_the_row_held(stocked, held, later):
    for row, other in ((held, "X"), (later, "Y")):
        stocked.add(SHORT + f"{other},1950-01-01,2020-01-01,12,\n{row}\n")
    assert len(lab_at(stocked.folder).overview().held_rows) == 1


def test_reopened_rows_borrow_nothing_from_each_other(lab):
    lab.add(CLEAN + "M1,1960-01-01,2023-01-05,x1,\n" + ANOTHER + ",,2024-02-05,400,\n,,2024-03-05,500,\n")
    put_right(lab, fixes={(("", 14), "CA125 (U/mL)"): "11"})
    assert [row["CA125"] for row in lab.export().of("M1")] == ["11"]


def test_a_column_held_for_its_scale_stays_held_when_few_of_its_rows_are_left(lab):
    lab.add("ID,Age,CA125\nZ,60,\n" + "".join(f"W{n},60,2.{n}\n" for n in range(6)))
    put_right(lab, dismissed=frozenset({("", 3), ("", 4)}))
    assert len(lab_at(lab.folder).overview().held_rows) == 4


def test_edits_to_good_rows_stand_when_the_file_comes_again(lab, text_file):
    opened, path = lab_at(lab.folder), text_file(CLEAN)
    edits = ImportOptions(fixes={(("", 2), "Sample date"): "2021-02-13"}, dismissed=frozenset({("", 5)}))
    commit_import(opened, preview_import(opened, open_upload(path, silent), edits, silent), silent)
    before = lab.bytes()
    assert "11 already in the lab + 1 dismissed" in lab.add(path).err
    assert lab.bytes() == before


def test_details_that_would_change_a_stored_risk_are_not_taken_silently(lab):
    lab.add("ID,Age,Date,CA125,menopause\nA,63,2020-01-01,30,pre\n")
    before = lab.export().column("risk")
    assert "does not fit" in lab.add("ID,DOB,Date,CA125\nA,1985-01-01,2021-01-01,30\n").err
    resent = "ID,Age,Date,CA125,menopause\nA,63,2020-01-01,30,post\n"
    assert "menopause was pre and is now post" in lab.add(resent).err
    assert lab.export().column("risk") == before
    lab.add(resent, "--accept-changes")
    assert float(lab.export().rows[0]["risk"]) > float(before[0])


def test_held_rows_are_never_written_over_their_source(lab, text_file):
    path = text_file(CLEAN)
    assert (lab.add(path, "--held", path).status, path.read_text()) == (2, CLEAN)


def test_the_caution_stays_while_risks_from_the_starter_are_on_show(stocked, ovscreen):
    ovscreen("activate", resources.ROOT / "selftest" / "published-parameters.json", "--lab", stocked.folder, "--yes")
    overview = lab_at(stocked.folder).overview()
    assert (overview.model_name, "simulated data" in overview.caution) == ("Fixed parameters", True)


def test_a_long_table_is_read_as_a_short_one_is(service, monkeypatch):
    service.paste(table(yearly("A", "12 <5 90", tail=",L1"), yearly("B", "12 13", tail=","), more=",lot"))
    service.amend(correct_birth_date, "B", day("1956-01-01"))

    def read():
        with service.lab.database.reading() as connection:
            records, women = read_all_records(connection, silent), register.everyone(connection)
            return repr([each.arrays() for each in (records.entries, records.results, read_risks(connection, women))])

    short = read()
    monkeypatch.setattr("engine.store.arrays.ROWS_AT_A_TIME", 2)
    assert read() == short
