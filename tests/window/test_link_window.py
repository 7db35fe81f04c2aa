"""The Link page, and a link that the window runs."""

from contextlib import closing

from support.messages import Feed, Receiver, result, send_over_mllp
from support.service import table, yearly

from engine.service.link import running
from engine.service.link.common_comments import common_comments
from engine.service.link.setting_up import set_link
from throwaway_server import free_port


def test_a_manager_sets_the_link_up_and_its_results_and_strangers_reach_the_window(user, service, qtbot, monkeypatch):
    monkeypatch.setattr(running, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr("ovscreen_gui.pages.link.page.confirm", lambda *_: True)
    service.paste(table(yearly("A", "12 13")))
    workspace, notices, port = user.window.workspace, user.worklist.notices, free_port()
    workspace.refresh()
    user.window.go_to("Link")
    page = user.window.pages.link
    qtbot.waitUntil(lambda: "It is off" in page.about.text())
    user.click("Set up")
    fields = user.dialog().texts
    fields["listen"].setText(f"0.0.0.0:{port}")
    user.click("Save", user.dialog())
    assert "needs TLS" in user.dialog().message.text()
    with closing(Receiver()) as system:
        fields["listen"].setText(str(port))
        fields["send"].setText(str(system.port))
        user.click("Save", user.dialog())
        qtbot.waitUntil(lambda: "running" in workspace.link.last_words, timeout=60_000)
        user.window.go_to("Worklist")
        strangers = (result(20, her=her, name=f"{her}^Zoe", born=f"197{n}0202") for n, her in enumerate("YZ"))
        assert send_over_mllp(port, result(4800), *strangers) == ["AA"] * 3
        qtbot.waitUntil(lambda: notices.urgent.isVisible() and notices.link.isVisible(), timeout=60_000)
        assert notices.link_text.text() == "The link: 2 messages wait for a person."
        service.sign("A")
        qtbot.waitUntil(lambda: len(system.received) == 1, timeout=60_000)
    user.click("See the link")
    page.search.setText("zoe")
    user.settle()
    assert user.column(page.table, "Her ID") == ["Z", "Y"]
    page.table.selectRow(0)
    user.click("Enrol her")
    page.table.selectRow(user.column(page.table, "Her ID").index("Y"))
    user.click("Set aside")
    user.dialog().reason.setText("Under treatment")
    user.click("Set aside", user.dialog())
    qtbot.waitUntil(lambda: not workspace.link.alerts, timeout=60_000)
    assert sorted(workspace.overview.worklist.patient_id) == ["A", "Z"]


def test_a_common_comment_is_called_standard_wording(user, service, qtbot):
    service.paste(table("".join(f"{her},1955-01-01,2022-03-01,12\n" for her in "ABCDE")))
    set_link(service.lab, listen="2575")
    Feed(service.lab).send(*(result(13, her=her) + "NTE|1||Roche ECLIA\rZDS|1|X\r" for her in "ABCDE"))
    user.window.workspace.refresh()
    user.window.go_to("Link")
    qtbot.waitUntil(lambda: "“HL7 ZDS”" in user.window.pages.link.unsettled.text(), timeout=60_000)
    qtbot.waitUntil(user.window.pages.link.table.isVisible, timeout=60_000)
    user.click("Common comments")
    user.dialog().ticks["Roche ECLIA"].setChecked(True)
    user.click("Save", user.dialog())
    assert common_comments(service.lab) == {}
    user.click("Settle on the Import page")
    assert list(user.window.pages.imports.waiting.unsettled.choices) == ["HL7 ZDS"]


def test_the_log_and_recall_tell_of_a_held_row_until_it_is_settled(user, service, qtbot):
    service.paste(table(yearly("A", "12 13")))
    set_link(service.lab, listen="2575")
    feed = Feed(service.lab)
    feed.send(result(14, born="19660606"))
    user.window.workspace.refresh()
    user.window.go_to("Recall")
    user.settle()
    user.click("Every open flag")
    assert user.column(user.window.pages.recall.table, "Needs") == ["Settle held row"]
    user.window.go_to("Link")
    log = user.window.pages.link.table
    qtbot.waitUntil(log.isVisible, timeout=60_000)
    user.settle()
    assert user.column(log, "What became of it")[0].startswith("1 held back")
    service.dismiss_held_rows()
    user.window.workspace.refresh()
    user.settle()
    assert user.column(log, "What became of it")[0].startswith("No longer held. When it came: 1 held back")
