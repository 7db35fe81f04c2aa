"""What each role may not do is refused on the command line, by the server behind OvScreen, and in plain SQL."""

import datetime as dt
from contextlib import closing

import psycopg
import pytest
from support.service import contents, day, table, yearly
from support.shared_labs import OWNER, PASSWORD, TEMPLATE, new_database

from engine.core.errors import RefusalError
from engine.core.formatting import to_day
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.pathway.calls import CallState, Need
from engine.pathway.events import PAUSES
from engine.service.amendments import corrections
from engine.service.follow_up.recall import RecallList
from engine.service.scoring.scorer import SECOND_OPINION
from engine.service.upkeep.audit_trail import search_trail
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.store import audit, backup_encryption, schema
from engine.store.permissions import LEAST_ROLE, Actor, Permission, Role
from engine.store.postgresql import grants, layout

_, CLERK, CLINICIAN, SIGNER, SCIENTIST, MANAGER, LINK = Role
REFUSALS = ("42501", "OV001")  # by a grant, and by one of the lab's guards


@pytest.fixture(scope="module")
def stocked(postgresql, tmp_path_factory):
    """One lab for all the tests that must leave it as it is. A has an open call, and B an issued report."""
    folder = tmp_path_factory.mktemp("roles")
    with new_database(postgresql, TEMPLATE) as team, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVSCREEN_HOME", str(folder))
        service = team.service("scientist")
        service.paste(table(yearly("A", "12 13 620"), yearly("B", "12 13"), yearly("C", "14 15")))
        service.sign("B")
        service.record("C", "scan-abnormal", "2021-04-01")
        service.amend(corrections.correct_result, "C", day("2020-03-01"), "CA125", "15")
        back_up(team.lab(), folder / "lab.ovbackup", "", silent)
        (folder / "week.csv").write_text(table(yearly("D", "12")))
        team.folder = folder
        yield team


def below(least):
    return [role for role in Role if role != LINK and not role.includes(least)]


def test_the_grants_leave_out_no_table_permission_or_kind():
    assert set(grants.WRITERS) == {each.name for each in layout.tables()}
    assert set(LEAST_ROLE) == set(Permission)
    assert (set(grants.EVENTS), set(grants.AUDIT_KINDS)) == (set(EventKind), set(audit.Kind))
    assert set(grants.CALL_STATES) == set(CallState)
    columns = {(each.name, column.name) for each in layout.tables() for column in each.columns}
    assert {(limit.table, limit.column) for limit in grants.LIMITS} <= columns


COMMANDS = {
    "record C pause --until {soon} --note Abroad": CLERK,
    "enrol E --born 1960-01-01": CLERK,
    "details A --gp Smith": CLERK,
    "record A told --whom Smith": CLERK,
    "record A discuss --note Why": CLERK,
    "record A decision --note Wait": CLINICIAN,
    "record A yearly-review": CLINICIAN,
    "record A referred --note Pain": CLINICIAN,
    "record A assessed --note Benign": CLINICIAN,
    "enter B 2022-03-01 CA125=14": SCIENTIST,
    "letterhead --name Mine": MANAGER,
    "risk-group Lynch --by-age 50=1 --by-age 70=10 --source Paper": MANAGER,
    "record A scan-normal": CLINICIAN,
    "record A review --note Seen": CLINICIAN,
    "record A case": CLINICIAN,
    "close-call A --reason Gone": CLINICIAN,
    "import {folder}/week.csv": SCIENTIST,
    "undo": SCIENTIST,
    "amend correct A 2022-03-01 CA125 62 --reason Slip": SCIENTIST,
    "amend merge A B --reason Same": SCIENTIST,
    "authorise --patient A --name Me": SIGNER,
    "authorise --normals --name Me": SIGNER,
    "activate {model} --yes": MANAGER,
    "add-marker MSLN": MANAGER,
    "phrases --add clotted": MANAGER,
    "second-person on": MANAGER,
    "restore {folder}/lab.ovbackup --replace": MANAGER,
    "user add newcomer --role manager": MANAGER,
    "user role viewer manager": MANAGER,
    "user remove viewer": MANAGER,
}


def arguments_of(command, team):
    soon = dt.date.today() + dt.timedelta(30)
    return [word.format(folder=team.folder, model=SECOND_OPINION, soon=soon) for word in command.split()]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_refused_below_its_role_and_by_the_server_if_the_program_lets_it_by(
    stocked, ovscreen, monkeypatch, command
):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("OVSCREEN_NEW_PASSWORD", PASSWORD)
    role = below(COMMANDS[command])[-1]  # a lower one has no more
    with closing(stocked.lab()) as lab:
        before, arguments = contents(lab), (*arguments_of(command, stocked), "--lab", stocked.url(role))
        outcome = ovscreen(*arguments)
        assert (outcome.status, f"That needs a {COMMANDS[command]}" in outcome.err) == (2, True), outcome.err
        if command.split()[0] not in ("undo", "close-call"):  # which this lab gives no cause for
            monkeypatch.setattr(Actor, "require", lambda *_: None)
            outcome = ovscreen(*arguments)
            assert (outcome.status, f"account {role} may not" in outcome.err) == (2, True), outcome.err
        assert contents(lab) == before


@pytest.mark.parametrize(
    "start",
    [
        *("authorise --patient", "record A told", "record A case", "record A scan-normal", "amend correct"),
        *("amend merge", "details", "enter", "second-person", "user role"),
    ],
)
def test_the_link_is_refused_a_persons_command_and_by_the_server_if_the_program_lets_it_by(
    stocked, ovscreen, monkeypatch, start
):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    (command,) = (each for each in COMMANDS if each.startswith(start))
    for words in ("lacks the permission", "account link may not"):
        outcome = ovscreen(*arguments_of(command, stocked), "--lab", stocked.url(LINK))
        assert (outcome.status, words in outcome.err) == (2, True), outcome.err
        monkeypatch.setattr(Actor, "require", lambda *_: None)


def test_the_least_role_can_do_each_thing(team, ovscreen, tmp_path):
    def do(role, command, status=0):
        outcome = ovscreen(*arguments_of(command, team), "--lab", team.url(role))
        assert outcome.status == status, outcome.err

    team.folder = tmp_path
    (tmp_path / "first.csv").write_text(table(yearly("A", "12 13 620"), yearly("B", "12 13"), yearly("C", "1O")))
    (tmp_path / "week.csv").write_text(table(yearly("D", "12")))
    do("scientist", "import {folder}/first.csv", 3)
    for command in ("import {folder}/week.csv", "undo", "held dismiss 6"):
        do("scientist", command)
    do("signer", "authorise --normals --name Me")
    do("scientist", "amend correct B 2021-03-01 CA125 14 --reason Slip")
    do("signer", "authorise --patient B --name Me")
    do("clerk", "record A discuss --note Why")
    do("clinician", "record A decision --note Wait")
    do("clerk", "record A surgery-planned --until {soon}")
    do("clerk", "record B pause --until {soon} --note Abroad")
    do("clerk", "record B resume")
    (tmp_path / "list.csv").write_text("patient_id,date_of_birth,gp\nF,1961-01-01,Dr Jones\n")
    for command in ("enrol E --born 1960-01-01 --name Eve", "import {folder}/list.csv"):
        do("clerk", command)
    do("clerk", "details B --risk-group BRCA1 --national-id 4010232137 --name Bea --reason Tested")  # it rescores her
    do("clerk", "record A told --whom Smith")
    do("manager", "letterhead --name Ours")
    do("viewer", "letters invitation --patient E --out {folder}/letters", 2)
    do("clerk", "letters invitation --patient E --out {folder}/letters")
    for command in ("record A scan-abnormal", "record A review --note Seen", "record A case"):
        do("clinician", command)
    for command in ("export --pseudonymised --out {folder}/a.csv", "report --patient A --out {folder}/pdf", "check"):
        do("viewer", command)


@pytest.mark.parametrize("kind", ["pause", "pregnancy", "withdrawal", "surgery"])
def test_a_clerks_stop_or_pause_leaves_her_on_the_list_for_a_scan_and_a_clinicians_need_not(team, kind):
    team.service("scientist").paste(table(yearly("A", "12 12 12 45")))
    clerk, now = team.service("clerk"), dt.date.today()
    until, before = str(now + dt.timedelta(90)) if kind in PAUSES else None, clerk.needs("A")

    def awaiting_a_scan():
        return RecallList.of(clerk.lab.overview(), "scan", to_day(now)).women.patient_id.tolist()

    clerk.record("A", kind, str(now), until)
    assert (before[0], clerk.needs("A"), awaiting_a_scan()) == (Need.SCAN, before, ["A"])
    team.service("clinician").record("A", kind, str(now), until, puts_off_scan=kind in PAUSES)
    assert awaiting_a_scan() == (["A"] if kind == "withdrawal" else [])


def test_a_clerks_stop_in_plain_sql_answers_no_call_under_any_permission_that_she_has(team):
    scientist = team.service("scientist")
    scientist.paste(table(yearly("A", "12 13 620")))
    stop = f"INSERT INTO events VALUES (1, {CHANGE}, NULL, 1, 'withdrawal', '', 19500, 19500, NULL)"
    team.sql("clerk", by_hand(stop, "pathway", "contact"))
    scientist.record("A", "note", "2023-06-01")  # which moves her calls on
    assert scientist.needs("A")[0] == Need.ASSESSMENT


# A change as OvScreen makes one: an audit record, the rows, and a seal.
RECORD = "INSERT INTO audit VALUES (0, '', '', '', '{kind}', '', 'By hand', '', '', '{permission}')"
CHANGE = "(SELECT max(id) FROM audit)"
SEAL = f"INSERT INTO seals VALUES ({CHANGE}, '', '')"


def copy_of(name, where="true", **changes):
    """Add a row like one that the table has."""
    columns = schema.metadata.tables[name].columns.keys()
    changes = {"id": f"ovscreen.next_key('{name}')", "added_by": CHANGE, "retired_by": "NULL"} | changes
    values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
    return f"INSERT INTO {name} SELECT {values} FROM {name} WHERE {where} LIMIT 1"


def by_hand(statement, kind="export", permission="export"):
    return f"{RECORD.format(kind=kind, permission=permission)}; {statement}; {SEAL}"


RETIRE_A = f"UPDATE identifiers SET retired_by = {CHANGE} WHERE value = 'A'"
UNLIST_A = "DELETE FROM worklist WHERE patient_id = 'A'"
NO_SAMPLE = {"is_visit": "false"}
STATEMENTS = {  # with the least role that may
    "enrol": (by_hand(f"{copy_of('women')}; {copy_of('entries', **NO_SAMPLE)}"), CLERK),
    "stop": (by_hand(copy_of("events", kind="'withdrawal'"), "pathway", "recall"), CLERK),
    "stop that answers": (by_hand(copy_of("events", kind="'withdrawal'"), "pathway", "answer-calls"), CLINICIAN),
    "scan": (by_hand(copy_of("events", kind="'scan-normal'")), CLINICIAN),
    "review": (by_hand(copy_of("events", kind="'review'")), CLINICIAN),
    "refer": (by_hand(copy_of("events", kind="'referred'")), CLINICIAN),
    "answer": (by_hand(copy_of("call_steps", state="'answered'")), CLINICIAN),
    "answer a Severe by another's scan": (
        by_hand(
            copy_of("call_steps", "call_id = 1", state="'answered'", answered_by="(SELECT max(added_by) FROM events)")
        ),
        CLINICIAN,
    ),
    "note": (by_hand(copy_of("events", kind="'note'")), CLERK),
    "correct an entry": (by_hand(copy_of("entries", origin_id="1", **NO_SAMPLE)), CLERK),
    "note an amendment": (by_hand(copy_of("amendments")), CLERK),
    "say that she has been checked": (
        by_hand(f"INSERT INTO details VALUES (1, {CHANGE}, NULL, 1, 'checked', '', 1, false)"),
        CLERK,
    ),
    "letter": (by_hand(f"INSERT INTO letters VALUES (1, {CHANGE}, 1, '', '', '', '', 1)"), CLERK),
    "merge": (by_hand(f"INSERT INTO merges VALUES (1, {CHANGE}, NULL, 2, 1)"), SCIENTIST),
    "undo": (by_hand(f"UPDATE imports SET undone_by = {CHANGE}"), SCIENTIST),
    "close": (by_hand(copy_of("call_steps", state="'closed'")), CLINICIAN),
    "outcome": (by_hand(copy_of("entries", outcome="'case'", **NO_SAMPLE)), CLINICIAN),
    "diagnosis": (by_hand(copy_of("entries", diagnosis_day="19000", **NO_SAMPLE)), CLINICIAN),
    "withdraw a call": (by_hand(copy_of("call_steps", state="'withdrawn'")), SCIENTIST),
    "sample": (by_hand(copy_of("entries")), SCIENTIST),
    "result": (by_hand(copy_of("results")), SCIENTIST),
    "retire a result": (by_hand(f"UPDATE results SET retired_by = {CHANGE} WHERE id = 1"), SCIENTIST),
    "retire a sample": (by_hand(f"UPDATE entries SET retired_by = {CHANGE} WHERE id = 1"), SCIENTIST),
    "retract a scan": (by_hand(f"UPDATE events SET retired_by = {CHANGE}"), SCIENTIST),
    "bring back a risk": (by_hand("UPDATE risks SET retired_by = NULL WHERE retired_by > 0"), SCIENTIST),
    "sign": (by_hand(copy_of("reports", id=CHANGE, number="'R9'")), SIGNER),
    "say that she signed": (by_hand("SELECT 1", "report"), SIGNER),
    "mark as issued": (by_hand("UPDATE worklist SET sign_off = 2"), None),
    "list as issued": (by_hand(copy_of("worklist", patient_id="'Z'", sign_off="2")), None),
    "take a call off the list": (by_hand(UNLIST_A), None),
    "leave her with no ID": (by_hand(RETIRE_A), None),
    "retire her ID and unlist her": (by_hand(f"{RETIRE_A}; {UNLIST_A}"), None),
    "give her ID away and unlist her": (
        by_hand(f"{RETIRE_A}; {copy_of('identifiers', 'woman_id = 2', value=repr('A'))}; {UNLIST_A}"),
        None,
    ),
    "file a report under another": (by_hand(copy_of("reports", id=CHANGE, number="'R9'", woman_id="3")), None),
    "add to a sealed change": (f"{by_hand('SELECT 1')}; {copy_of('audit_women')}", None),
    "take the last key": (by_hand(copy_of("audit_women", id=str(2**63 - 1))), None),
    "protocol": (by_hand(copy_of("settings", key="'protocol'")), MANAGER),
    "switch the model": (by_hand(copy_of("settings", "key = 'model'")), MANAGER),
    "drop the model": (by_hand(f"UPDATE settings SET retired_by = {CHANGE} WHERE key = 'model'"), MANAGER),
    "add a person": ("SELECT ovscreen.add_member('postgres', 'manager', NULL, '')", MANAGER),
    "raise a role": ("SELECT ovscreen.set_role('viewer', 'manager', '')", MANAGER),
    "clear the lab": ("SELECT ovscreen.clear_tables('[]', 0, '[]', NULL)", None),
    "clear it in disguise": ("""SELECT ovscreen.clear_tables('[]', 0, '[]', '{"kind": "export"}')""", None),
    "write the members": ("UPDATE ovscreen.members SET role = 'manager'", None),
    "another's name": ("INSERT INTO people VALUES ('it', 'Someone')", None),
    "no audit record": (copy_of("women"), None),
    "another's audit record": (by_hand(copy_of("women", added_by="1")), None),
    "no seal": (RECORD.format(kind="export", permission="export"), None),
    "edit a result": (by_hand("UPDATE results SET value = 12"), None),
    "delete a result": (by_hand("DELETE FROM results"), None),
    "edit a report": (by_hand("UPDATE reports SET verdict = 'Normal'"), None),
    "edit a PDF": (by_hand("UPDATE report_files SET pdf = ''"), None),
    "delete a call": (by_hand("DELETE FROM call_steps"), None),
    "edit the trail": (by_hand("UPDATE audit SET account = 'it'"), None),
    "cut the trail": ("DELETE FROM audit WHERE id > 3", None),
    "empty the trail": ("TRUNCATE audit CASCADE", None),
    "renumber the trail": ("""SELECT ovscreen.join_trails(0, '[{"id": 1}]')""", None),
    "edit a seal": ("UPDATE seals SET added = ''", None),
    "take off a guard": ("ALTER TABLE audit DISABLE TRIGGER stamp", None),
    "turn the guards off": ("SET session_replication_role = replica", None),
    "drop a table": ("DROP TABLE audit_women", None),
    "make a table": ("CREATE TEMPORARY TABLE audit (id int)", None),
    "be another": ("SET SESSION AUTHORIZATION it", None),
}


LINK_MAY = {"enrol", "sample", "result"}


@pytest.mark.parametrize("role", Role)
def test_plain_sql_can_do_only_what_the_role_may(stocked, role):
    allowed = set()
    with stocked.connect(role) as connection:
        for act, (statements, _) in STATEMENTS.items():
            try:
                connection.execute(f"{statements}; SET CONSTRAINTS ALL IMMEDIATE")
                allowed.add(act)
            except psycopg.Error as error:
                assert error.sqlstate in REFUSALS, (act, error)
            connection.rollback()
    by_rank = {act for act, (_, least) in STATEMENTS.items() if least and role.includes(least)}
    assert allowed == (LINK_MAY if role == LINK else by_rank)


def test_a_record_takes_its_account_time_number_and_seal_from_the_server(team):
    team.lab("clerk").change(display_name="Zoë")
    forged = "1, '1999-01-01T00:00:00-03:30', 'manager', 'Boss', 'export', '', E'a\\nb', '', 'x', 'export'"
    team.sql("clerk", f"INSERT INTO audit VALUES ({forged}); {SEAL}")
    record, before = search_trail(team.lab())[:2]
    assert (record.key, record.who, record.summary) == (before.key + 1, "Zoë (clerk)", "a b")
    assert abs(record.at - audit.now()) < dt.timedelta(minutes=1)
    assert record.at.utcoffset() == -dt.timedelta(hours=3, minutes=30)
    assert "whole" in check_lab(team.lab(), silent)


@pytest.mark.parametrize("role", ["viewer", "clerk"])
def test_a_wrong_seal_on_a_record_that_changes_nothing_is_put_right_by_the_server(team, role):
    team.service("scientist").paste(table(yearly("A", "12")))
    for rows in ("SELECT 1", f"{copy_of('audit_women')}; {copy_of('audit_women')}"):
        team.sql(role, by_hand(rows).replace(SEAL, f"INSERT INTO seals VALUES ({CHANGE}, 'wrong', 'wrong')"))
    assert "whole" in check_lab(team.lab(), silent)


def test_the_second_person_rule_goes_by_her_risk_whatever_the_signer_writes(team):
    scientist = team.service("scientist")
    scientist.paste(table(yearly("A", "12 13 620"), yearly("B", "12")))
    scientist.sign("B")
    team.lab().change(second_person=True)
    calmed = copy_of("worklist", "patient_id = 'B'", patient_id="'A'", need=str(Need.SCAN.value), sign_off="0")
    report = copy_of("reports", id=CHANGE, number="'R9'", woman_id="1", patient_id="'A'")  # which says Normal
    for statements in (report, f"{UNLIST_A}; {calmed}; {report}"):
        with pytest.raises(psycopg.Error, match="A second person"):
            team.sql("scientist", by_hand(statements))
    team.sql("signer", by_hand(report))


def test_only_a_manager_takes_a_backup_that_is_not_encrypted(stocked, ovscreen, monkeypatch, tmp_path):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("OVSCREEN_PASSPHRASE", "four plain words here")

    def backs_up(role, *flags):
        outcome = ovscreen("backup", "--out", path := tmp_path / f"{role}.ovbackup", *flags, "--lab", stocked.url(role))
        assert (outcome.status, "That needs a manager" in outcome.err) == ((0, False) if path.exists() else (2, True))
        return path.exists()

    assert [backs_up(role, "--no-passphrase") for role in ("viewer", "scientist", "manager")] == [False, False, True]
    assert backs_up("viewer")


def test_a_report_is_dated_by_the_server_whatever_the_signers_clock_says(team, monkeypatch):
    service, now = team.service("scientist"), audit.now()
    service.sample("A", "2020-03-01", 12)
    monkeypatch.setattr(audit, "now", lambda: now + dt.timedelta(hours=5))
    assert abs(service.sign("A").signature.at - now) < dt.timedelta(minutes=1)


def test_check_finds_a_guard_that_the_owner_has_taken_off(team):
    team.sql(OWNER, "ALTER TABLE reports DISABLE TRIGGER guard_added")
    with pytest.raises(RefusalError, match="damaged"):
        check_lab(team.lab("viewer"), silent)


def test_a_clerk_imports_a_list_that_needs_answers_and_a_mapping_and_the_lab_remembers_neither(team):
    clerk = team.service("clerk")
    options = {"roles": {"Ref": "patient_id"}, "answers": {"group:lynch": "population-figures"}}
    clerk.paste("Ref,DOB,Risk group\nL,1960-01-01,Lynch\n", **options)
    overview = clerk.lab.overview()
    assert (overview.worklist.patient_id.tolist(), overview.answers, overview.settings.mappings) == (["L"], {}, {})
