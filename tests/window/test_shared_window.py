"""The window on a shared lab, against a real server: signing in, locking, news, outages and each role's acts."""

import time

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit
from support.service import table, yearly
from support.shared_labs import OWNER, PASSWORD

from engine.core.folders import data_folder, default_lab
from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.service import lab as lab_module
from engine.service.lab import Lab, Role
from engine.service.sharing import news, people
from engine.service.sharing.signing_in import sign_in
from engine.service.upkeep.backing_up import back_up, scheduled_folder
from engine.service.upkeep.backup_passphrase import key_pair, set_passphrase
from engine.service.upkeep.restoring import needs_passphrase, restore
from ovscreen_gui import news_watcher
from ovscreen_gui.shell import idle_timer

WOMEN = table(yearly("CALM", "12 13 12"), yearly("ILL", "12 13 400"))
PASSPHRASE = "four plain words here"


@pytest.fixture
def scientist(team):
    """At another computer, in a lab with two women."""
    service = team.service("scientist")
    service.paste(WOMEN)
    return service


@pytest.fixture
def as_(team, scientist, open_window):
    return lambda account: open_window(team.url(account))


def test_signing_in_remembers_the_address_and_never_the_password(team, scientist, open_window, monkeypatch, ovscreen):
    user = open_window(default_lab())
    user.click("Sign in to a shared lab")
    for address, password, said in (
        ("the server", PASSWORD, "not the address"),
        (team.url(), "a wrong one", "password is wrong"),
        (team.url(), "", "Enter your password"),  # though PGPASSWORD has it
    ):
        user.enter(password, address=address, account="clerk")
        assert said in user.view.message.text() and not user.view.password.text()
    user.enter(address=team.url(f"{OWNER}:{PASSWORD.replace(' ', '%20')}"), account="clerk")
    assert (user.view.isVisible(), "clerk (clerk)" in user.window.status.account.text()) == (False, True)
    assert sorted(user.window.workspace.overview.worklist.patient_id) == ["CALM", "ILL"]
    assert default_lab() == team.url("clerk") and "clerk" in ovscreen("user", "list").out
    assert not any(b"brave" in path.read_bytes() for path in data_folder().rglob("*") if path.is_file())

    monkeypatch.delenv("PGPASSWORD")
    later = open_window(default_lab())
    assert (later.view.isVisible(), later.view.account.text(), later.view.message.text()) == (True, "clerk", "")
    later.click("Use this computer's own lab")
    assert later.window.welcome.isVisible() and default_lab() == str(data_folder() / "lab")


def test_a_lab_is_shared_from_the_window_and_its_folder_then_leads_to_it(
    service, empty_database, open_window, tmp_path
):
    service.paste(WOMEN)
    user = open_window(service.lab.folder)
    set_passphrase(service.lab, key_pair(service.lab, PASSPHRASE))
    user.answer("getExistingDirectory", str(disk := tmp_path / "disk"))
    user.pick("Refresh")
    user.show_settings("Safe keeping")
    user.click("Choose a folder")
    user.pick("Share this lab…")
    user.fill("Move the lab", address=empty_database.url(), account=OWNER, password="a wrong one")
    assert "password is wrong" in user.dialog().message.text()
    user.fill("Move the lab", password=PASSWORD)
    assert user.column(user.window.pages.settings.people.table, "Account") == [OWNER]
    assert not user.menu("Share this lab…").isVisible() and scheduled_folder(user.window.workspace.lab) == disk

    other = open_window(service.lab.folder)
    assert "has been shared" in other.view.message.text()
    other.enter(account=OWNER)
    assert sorted(other.window.workspace.overview.worklist.patient_id) == ["CALM", "ILL"]
    assert default_lab() == str(data_folder() / "lab")  # both windows were told which lab to open


def test_a_manager_keeps_the_people_and_the_second_person_rule(as_, team, monkeypatch):
    user = as_("manager")
    page, name = user.window.pages.settings.people, f"ann.{team.database}"

    def select():
        page.table.selectRow(user.column(page.table, "Account").index(name))

    user.show_settings("People")
    user.click("Add a person")
    user.choose(user.dialog().role, "clerk")
    for password, again, said in (("long enough", "long enuff", "differ"), ("short", "short", "at least 8")):
        user.fill("Add", account=name, password=password, again=again)
        assert said in user.dialog().message.text()
    user.fill("Add", password="long enough", again="long enough")
    select()
    user.click("Change role")
    user.choose(user.dialog().role, "clinician")
    user.click("Change", user.dialog())
    user.click("Reset password")
    user.fill("Change", own="a wrong one", password="longer still", again="longer still")
    assert "password is wrong" in user.dialog().message.text()
    user.fill("Change", own=PASSWORD)
    hers = sign_in(team.url(name), "longer still")
    hers.close()
    assert hers.actor.role == Role.CLINICIAN
    monkeypatch.setattr("ovscreen_gui.pages.settings.people.confirm", lambda *asked: True)
    user.click("Remove…")
    assert name not in user.column(page.table, "Account")
    page.second_person.click()
    user.settle()
    assert page.second_person.isChecked() and team.lab().settings().second_person


NEEDS = {
    Role.VIEWER: {"Print…", "Export…", "Save PDF…", "Evaluate…", "Back up…", "Change my password…"},
    Role.CLERK: {
        *("Import a file…", "Paste cells", "Import", "Enrol a woman…", "Record…", "Edit details…"),
        *("Record the phone call…", "Choose a file…"),
    },
    Role.CLINICIAN: {"Record the assessment…"},
    Role.SIGNER: {"Authorise…", "Authorise Normals…"},
    Role.SCIENTIST: {
        *("Amend…", "Enter a result…", "Review", "Correct or dismiss…"),
        *("Undo the latest import…", "Add a conversion…"),
    },
    Role.MANAGER: {
        *("Fit a model…", "Import…", "Make active…", "Load a file…", "Add marker", "Choose…", "Add a person…"),
        *("Change role…", "Remove…", "Restore…", "Restore a backup…", "Set a passphrase…", "Choose a folder…"),
        *("Add phrase", "Edit the wording…", "Adapt the model…"),
    },
}


@pytest.mark.parametrize("role", Role)
def test_the_window_offers_each_role_its_own_acts_and_no_others(as_, scientist, role, tmp_path):
    scientist.paste(table(yearly("HELD", "12 -5")))
    scientist.sign("CALM")
    user = as_(role.value)
    window, offered = user.window, user.offered()
    for least, acts in NEEDS.items():
        assert acts & offered == (acts if role.includes(least) else set())
    for editor in (window.pages.settings.protocols, window.pages.settings.incidence, window.pages.settings.risk_groups):
        assert {field.isReadOnly() for field in editor.findChildren(QLineEdit)} == {role != Role.MANAGER}
    assert window.pages.settings.people.second_person.isEnabled() == (role == Role.MANAGER)
    (dragged := QMimeData()).setUrls([QUrl.fromLocalFile(tmp_path / "results.csv")])
    drag = QDragEnterEvent(
        QPointF(9, 9), Qt.DropAction.CopyAction, dragged, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    )
    window.dragEnterEvent(drag)
    assert drag.isAccepted() == role.includes(Role.CLERK)
    user.show_settings("Lab")
    window.pages.settings.lab.signer.setText("Own Name")
    user.click("Save")
    assert (user.dialogs(), window.workspace.overview.display_name) == ([], "Own Name")


def test_a_hidden_act_is_refused_even_if_it_is_reached(as_, team):
    user = as_("scientist")
    user.window.pages.settings.markers.name.setText("CEA2")
    user.qtbot.keyClick(user.window.pages.settings.markers.name, Qt.Key.Key_Return)
    user.settle()
    assert "needs a manager" in user.error() and not team.lab().settings().markers


def test_a_change_of_role_or_a_removal_reaches_an_open_window(as_, team):
    user, manager = as_("scientist"), team.lab("manager")
    user.window.go_to("Import")
    people.change_role(manager, "scientist", Role.VIEWER)
    user.until(lambda: not user.menu("Import a file…").isVisible())
    assert user.window.home.isVisible() and "(viewer)" in user.window.status.account.text()
    people.remove_person(manager, "scientist")
    user.until(user.view.isVisible)
    user.enter()
    assert user.view.isVisible() and user.view.message.text() and not user.window.home.isVisible()


def test_a_colleagues_change_arrives_without_reading_the_whole_worklist(as_, scientist, monkeypatch):
    user, told, redrawn = as_("manager"), [], []
    workspace, source = user.window.workspace, user.window.pages.settings.protocols.own["source"]
    workspace.women_changed.connect(told.append)
    workspace.changed.connect(redrawn.append)
    source.setText("Half typed")
    page = user.show_woman("ILL")
    with monkeypatch.context() as patch:
        for module in (news, lab_module):
            patch.setattr(module, "read_worklist", lambda *_: pytest.fail("The whole worklist was read"))
        number = scientist.sign("ILL").number
        user.until(lambda: number in page.report_state.text())
        assert (told, redrawn) == ([["ILL"]], [])
        scientist.paste(table(yearly("NEW", "12 13")))
        user.until(lambda: len(told) == 2)
    assert workspace.overview.worklist.as_shown == scientist.lab.overview().worklist.as_shown
    assert (source.text(), page.isVisible(), "NEW" in user.listed()) == ("Half typed", True, True)


def test_a_lost_connection_says_so_and_recovers_by_itself(as_, team, scientist):
    user = as_("manager")
    window = user.window
    user.show_settings("Lab")
    team.server.stop("immediate")
    try:
        user.until(window.connection.isVisible)
        assert "cannot be reached" in window.connection.text.text()
        user.pick("Refresh")
        assert not user.dialogs() and window.pages.settings.isVisible()
        window.pages.settings.lab.name.setText("North Lab")
        user.click("Save")
        assert "cannot be reached" in user.error()
    finally:
        team.server.start()
    scientist.paste(table(yearly("NEW", "12 13")))
    user.until(lambda: not window.connection.isVisible() and "NEW" in window.workspace.overview.worklist.patient_id)
    user.click("Save")
    assert team.lab().settings().name == "North Lab"


def test_a_server_that_only_falls_silent_is_reported_too(as_, team, monkeypatch):
    user = as_("clerk")
    monkeypatch.setattr(news_watcher, "PATIENCE_SECONDS", 0.3)
    with team.connect(OWNER) as owner:
        owner.execute("LOCK audit")
        user.until(user.window.connection.isVisible)
    user.until(lambda: not user.window.connection.isVisible())


def test_an_idle_window_locks_hides_everything_and_gives_it_back(as_, monkeypatch):
    user, clock = as_("manager"), [time.time()]
    window, session = user.window, user.window.session
    monkeypatch.setattr(idle_timer, "time", type("Clock", (), {"time": lambda: clock[0]}))
    user.show_settings("People")
    user.click("Add a person")
    (dialog := user.dialog()).account.setText("half.typed")
    for _ in range(3):
        clock[0] += idle_timer.IDLE_SECONDS - 60
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Shift)
    assert not session.is_covered
    clock[0] += idle_timer.IDLE_SECONDS + 1
    user.until(user.view.isVisible)
    window.activateWindow()
    user.until(window.isActiveWindow)
    page = window.pages.currentIndex()
    for key in (Qt.Key.Key_1, Qt.Key.Key_O, Qt.Key.Key_P):
        QTest.keyClick(window.windowHandle(), key, Qt.KeyboardModifier.ControlModifier)
    window.workspace.perform("Saving", lambda progress: people.add_person(window.workspace.lab, "", Role.CLERK), "")
    user.settle()
    assert (user.dialogs(), window.pages.isVisible(), window.pages.currentIndex()) == ([], False, page)
    for wrong in ("", "a wrong one"):
        user.enter(wrong)
        assert user.view.isVisible() and user.view.message.text()
    user.enter()
    assert "name of an account" in user.error()
    assert (user.dialog(), dialog.account.text(), window.pages.isVisible()) == (dialog, "half.typed", True)


def test_the_next_person_gets_nothing_that_the_last_had_begun(as_, text_file):
    user = as_("manager")
    user.open(text_file(table(yearly("NEW", "12 13"))))
    user.show_settings("People")
    user.click("Add a person")
    user.window.session.lock()
    user.click("Sign in as someone else")
    user.enter(account="scientist")
    user.window.go_to("Import")
    assert (user.dialogs(), user.preview.isVisible(), user.window.workspace.lab.actor.account) == (
        [],
        False,
        "scientist",
    )


def test_only_the_right_password_confirms_who_is_signing(as_):
    user, signed = as_("scientist"), []
    for ending in ("Cancel", "Sign"):
        user.window.workspace.confirm_identity(user.window, lambda: signed.append(True))
        for wrong in ("", "a wrong one"):
            user.fill("Sign", password=wrong)
        assert not signed
        user.fill(ending, password=PASSWORD)
    assert (signed, user.dialogs()) == ([True], [])


def test_signing_asks_for_the_password_and_a_second_person_is_named_first(as_, team):
    team.lab("manager").change(name="North Lab", second_person=True)
    user = as_("scientist")
    user.show_woman("ILL")
    user.click("Authorise…")
    assert "second person" in user.error()
    page = user.show_woman("CALM")
    user.click("Authorise…")
    user.fill("Authorise", name="A. Signer")
    (asking,) = [each for each in user.dialogs() if hasattr(each, "password")]
    for password, is_signed in (("a wrong one", False), (PASSWORD, True)):
        asking.password.setText(password)
        user.click("Sign", asking)
        assert bool(team.service().patient("CALM").current_report) == is_signed
    assert not user.dialogs() and "A. Signer" in page.report_state.text()


def test_a_clerk_records_a_stop_but_no_answer_and_the_call_stays_open(as_, scientist):
    user = as_("clerk")
    user.show_woman("ILL")
    user.click("Record…")
    kinds, offered = user.dialog().kind, set()
    for topic in user.dialog().topics.values():
        topic.click()
        offered |= set(map(kinds.itemData, range(kinds.count())))
    assert {"scan-normal", "review", "assessed", "referred", "diagnosis", "decision"}.isdisjoint(offered)
    user.choose_to_record("withdrawal")
    user.fill("Record", note="She has moved away")
    assert not user.dialogs() and scientist.patient("ILL").need == Need.ASSESSMENT


def test_a_colleagues_change_leaves_a_choice_of_letters_alone(as_, team, scientist):
    team.lab("manager").change(name="North Lab")
    scientist.paste(table(yearly("ALSO", "12 13 12"), yearly("THIRD", "12 13 12")))
    for her in ("CALM", "THIRD"):
        scientist.sign(her)
    user = as_("clerk")
    page = user.window.pages.letters
    user.window.go_to("Letters")
    user.settle()
    page.table.selectRow(user.column(page.table, "ID").index("THIRD"))
    scientist.sign("ALSO")
    user.until(lambda: page.table.cells.rows == 3)
    assert [user.column(page.table, "ID")[row] for row in page.table.selected_rows()] == ["THIRD"]


def test_a_shared_lab_leaves_no_open_copy_on_a_computer(as_, team, scientist, tmp_path):
    user = as_("manager")
    user.show_settings("Safe keeping")
    user.click("Set a passphrase")
    user.fill("Continue", passphrase=PASSPHRASE, again=PASSPHRASE)
    user.click("Close", user.dialog())
    user.answer("getExistingDirectory", str(disk := tmp_path / "disk"))
    user.click("Choose a folder")
    back_up(team.lab(), earlier := tmp_path / "earlier.ovbackup", "", silent)
    kept = restore(team.lab("manager"), earlier, "", silent)
    scientist.paste(table(yearly("NEW", "12 13")))
    user.window.close()
    (scheduled,) = (path for path in disk.iterdir() if "lost-work" not in path.name)
    assert [path for path in data_folder().rglob("*") if path.is_file() and path.stat().st_size > 1000] == [kept]
    assert all(map(needs_passphrase, [kept, *disk.iterdir()]))
    restore(copy := Lab(tmp_path / "copy"), scheduled, PASSPHRASE, silent)
    assert "NEW" in copy.overview().worklist.patient_id
