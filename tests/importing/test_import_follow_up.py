"""The columns that only fits and evaluations read: the type of a visit, her follow-up and her histology."""

import contextlib
import sqlite3

import numpy as np
import pytest
from support.service import table, yearly

from engine.core.progress import silent
from engine.domain.visits import followed_to
from engine.store import schema, seals

MORE = ",Screen type,Date of last follow-up,Histotype"


def visits_of(service):
    return service.lab.scores(silent).visits


def test_the_columns_are_stored_under_their_common_names(service):
    rows = yearly("A", "12 13", tail=",Annual,2023-01-01,") + "A,1955-01-01,2021-06-01,14,recall,,Serous\n"
    assert service.add(table(rows, more=MORE)).status == 0
    visits = visits_of(service)
    assert visits.facts.visit_type.tolist() == ["routine", "routine", "repeat"]
    assert visits.facts.histology.tolist() == ["Serous"] * 3
    assert followed_to(visits) == pytest.approx(68, abs=0.01)


@pytest.mark.parametrize("is_list", [True, False])
def test_a_later_file_moves_her_follow_up_on_and_an_older_one_cannot_move_it_back(service, is_list):
    service.add(table(yearly("A", "12 13", tail=",2022-01-01"), more=",followed_to"))
    signed = service.sign("A")
    for date in ("2024-01-01", "2023-01-01"):
        results = table(yearly("A", "12 13", tail=f",{date}"), more=",followed_to")
        assert service.add(f"patient_id,followed_to\nA,{date}\n" if is_list else results).status == 0
        assert followed_to(visits_of(service)) == pytest.approx([69, 69], abs=0.01)
    assert not service.lab.overview().held_rows
    assert service.patient("A").current_report == signed


def test_what_cannot_be_read_holds_no_result(service):
    rows = yearly("A", "12", tail=",Outpatient,2099-01-01,") + yearly("B", "12", tail=",Inpatient,lost,")
    outcome = service.add(table(rows, more=MORE))
    assert outcome.status == 0
    assert "is left out on 2 rows" in outcome.out + outcome.err
    assert "Screen type" not in outcome.out + outcome.err
    assert np.isnan(followed_to(visits_of(service))).all()


def test_a_row_without_the_new_columns_is_sealed_as_it_was_before_them(service):
    service.add(table(yearly("A", "12 13")))
    names = [column.name for column in schema.entries.c if column.name != "retired_by"]
    former = seals._query(schema.entries, "added_by", names[: names.index("visit_type")])
    with service.lab.database.reading() as connection, pytest.MonkeyPatch.context() as patch:
        today = seals._digests(connection, {"entries": seals._ADDED["entries"]}, 0, silent)
        patch.setattr(seals, "_LATER_BLANKS", {})
        assert seals._digests(connection, {"entries": former}, 0, silent) == today != {}


@pytest.mark.parametrize("edit", ["visit_type = 'repeat'", "followed_to_day = 20000"])
def test_an_edit_to_a_new_column_breaks_the_seal(service, lab, edit):
    service.add(table(yearly("A", "12 13")))
    assert lab.run("check", "--lab", lab.folder).status == 0
    with contextlib.closing(sqlite3.connect(lab.folder / "lab.sqlite")) as connection, connection:
        connection.execute(f"UPDATE entries SET {edit}")
    assert lab.run("check", "--lab", lab.folder).status != 0
