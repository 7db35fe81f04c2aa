"""The commands of the link to a laboratory system."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import SOME_HELD, progress_bar, say
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder
from engine.cli.service_commands import keep_safe
from engine.core.errors import ConnectionLostError
from engine.core.formatting import counted, written_moment

app = typer.Typer()
link = typer.Typer(help="Take HL7 results from a laboratory system, and send signed reports back.")
app.add_typer(link, name="link")
Number = Annotated[int, typer.Argument(help="Its number in the log.")]


def _text(metavar: str, help: str) -> object:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def _switch(names: str, help: str) -> object:
    return typer.Option(names, help=help, show_default=False)


@link.command("set")
def set_up(
    context: typer.Context,
    folder: LabFolder,
    id_authority: Annotated[str | None, _text("NAME", "Whose identifier in PID-3 is her ID.")] = None,
    listen: Annotated[str | None, _text("HOST:PORT", "Receive over MLLP.")] = None,
    inbox: Annotated[str | None, _text("DIR", "Read the messages and workbooks that appear here.")] = None,
    send: Annotated[str | None, _text("HOST:PORT", "Send reports over MLLP.")] = None,
    outbox: Annotated[str | None, _text("DIR", "Write each report here.")] = None,
    screening: Annotated[
        list[str] | None, _text("TEXT", "An order, requester or location that is. Repeatable.")
    ] = None,
    certificate: Annotated[str | None, _text("PEM", "For TLS, this side's certificate and key.")] = None,
    trust: Annotated[str | None, _text("PEM", "For TLS, the other side's certificate.")] = None,
    allow: Annotated[list[str] | None, _text("ADDRESS", "One that may be spoken to without TLS. Repeatable.")] = None,
    receiver: Annotated[str | None, _text("NAME", "The application that reports are addressed to.")] = None,
    silence_hours: Annotated[int | None, _text("N", "Alert after so long with no message. At first it is 72.")] = None,
    is_always_aa: Annotated[bool | None, _switch("--always-aa/--as-asked", "Whatever MSH-15 and MSH-16 say.")] = None,
    attaches_pdf: Annotated[bool | None, _switch("--pdf/--no-pdf", "Put its PDF in each report.")] = None,
    holds_severe: Annotated[bool | None, _switch("--hold-severe/--send-severe", "Until someone is told.")] = None,
    takes_tests: Annotated[bool | None, _switch("--test/--live", "For a lab that only tries the link.")] = None,
) -> None:
    """Set the link up. What is not named stays as it is, and an empty value turns a setting off."""
    from engine.service.link.setting_up import in_words, set_link

    given = {name: value for name, value in context.params.items() if value not in (None, ()) and name != "folder"}
    changes = {
        name: list(filter(None, value)) if isinstance(value, tuple | list) else value for name, value in given.items()
    }
    lab = open_lab(folder, may_be_new=bool(changes))
    settings = set_link(lab, **changes) if changes else lab.settings().link
    say(in_words(settings) + (" Start it with: ovscreen link run." if changes and settings.is_on else ""))
    if changes:
        keep_safe(lab)


@link.command()
def off(folder: LabFolder) -> None:
    """Stop receiving and sending. The log and the other settings stay."""
    from engine.service.link.setting_up import turn_off

    turn_off(lab := open_lab(folder))
    say("The link is off.")
    keep_safe(lab)


@link.command()
def run(folder: LabFolder) -> None:
    """Receive and send, with no window, until it is stopped."""
    from engine.service.link.running import RETRY_SECONDS, run_link

    stop, told = threading.Event(), ""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: stop.set())
    while not stop.is_set():
        try:
            run_link(lab := open_lab(folder), stop, say)
            keep_safe(lab)
            return
        except ConnectionLostError as lost:  # this computer may have started before the lab's server
            if told != (told := f"{lost.summary} The link will start when it is back."):
                say(told)
            stop.wait(RETRY_SECONDS)


@link.command()
def status(folder: LabFolder) -> int:
    """Show the last message each way, and what waits. It exits 3 if there is an alert."""
    from engine.service.link.log import outcome_of
    from engine.service.link.setting_up import in_words
    from engine.service.link.status import link_status, unsettled_fields

    found = link_status(lab := open_lab(folder))
    style = lab.settings().date_format
    print(in_words(found.settings))
    for title, line in (("Last in", found.latest_in), ("Last out", found.latest_out)):
        when = written_moment(line.changed_at if line.report_key else line.at, style) if line else "none"
        print(f"{title}: {when}")
    for line in found.waiting:
        print(line.key, line.state, line.patient_id, outcome_of(line), sep="\t")
    for alert in found.alerts:
        say(alert)
    if unsettled := unsettled_fields(lab):
        say(f"{unsettled} See ovscreen columns.")
    return SOME_HELD if found.alerts or unsettled else 0


@link.command()
def log(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="CSV|XLSX")],
    search: Annotated[str, _text("WORDS", "Only the lines that have them all.")] = "",
) -> None:
    """Write each message in or out, and what became of it."""
    from engine.core.outputs import check_table_path
    from engine.service.link.log import export_log

    check_table_path(out)
    with progress_bar() as progress:
        count = export_log(open_lab(folder), out, search, progress)
    say(f"Wrote {counted(count, 'message')} to {out}.")


@link.command()
def record(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="PDF")],
    numbers: Annotated[
        list[int] | None, typer.Argument(help="Their numbers in the log. By default, the last 20.")
    ] = None,
) -> None:
    """Write test messages beside what was stored from them, for the lab to sign."""
    from engine.service.link.log import verification_record

    verification_record(open_lab(folder), numbers or ()).save_as(out)
    say(f"Wrote {out}.")


@link.command()
def comments(
    folder: LabFolder,
    standard: Annotated[list[str] | None, _text("TEXT", "No signer need read this one. Repeatable.")] = None,
) -> None:
    """List the comments that many unsigned results share, or say that some are standard wording."""
    from engine.service.link.common_comments import call_standard, common_comments

    lab = open_lab(folder)
    if standard:
        call_standard(lab, standard)
        keep_safe(lab)
    for text, women in common_comments(lab).items():
        print(women, text, sep="\t")


@link.command()
def enrol(number: Number, folder: LabFolder) -> None:
    """Enrol the stranger in a message, with her results."""
    from engine.service.link.settling import enrol_stranger

    say(enrol_stranger(lab := open_lab(folder), number))
    keep_safe(lab)


@link.command()
def match(number: Number, patient_id: Annotated[str, typer.Argument(metavar="ID")], folder: LabFolder) -> None:
    """Say that the stranger in a message is one of the lab's women."""
    from engine.service.link.settling import match_stranger

    say(match_stranger(lab := open_lab(folder), number, patient_id))
    keep_safe(lab)


@link.command()
def merge(number: Number, folder: LabFolder) -> None:
    """Make the merge or the change of ID that a message tells of."""
    from engine.service.link.settling import make_merges

    say(make_merges(lab := open_lab(folder), number))
    keep_safe(lab)


@link.command("set-aside")
def set_aside(
    numbers: list[int], folder: LabFolder, reason: Annotated[str, _text("TEXT", "For the audit trail. Name nobody.")]
) -> None:
    """End the wait of some messages, and purge them."""
    from engine.service.link import settling

    settling.set_aside(lab := open_lab(folder), numbers, reason)
    say(f"Set aside {counted(len(numbers), 'message')}.")
    keep_safe(lab)
