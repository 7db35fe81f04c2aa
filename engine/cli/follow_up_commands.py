"""The commands for what follows a result: recording events, letters, and the service report."""

import datetime as dt
import math
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from engine.cli.console import progress_bar, say, tell_of_unsettled
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder, Patient, as_day
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import MINUTES_A_DAY, counted, listed, quoted, today, with_time

Happening = Literal[
    "note",
    "told",
    "not-reached",
    "spoke",
    "phoned",
    "referred",
    "scan-booked",
    "missed",
    "scan-normal",
    "scan-unsatisfactory",
    "scan-abnormal",
    "investigating",
    "assessed",
    "review",
    "declined",
    "transferred",
    "lost",
    "pregnancy",
    "pause",
    "surgery",
    "withdrawal",
    "death",
    "resume",
    "discuss",
    "decision",
    "consent",
    "yearly-review",
    "surgery-planned",
    "surgery-cancelled",
    "tubes-removed",
    "research-objection",
    "research-allowed",
    "case",
    "control",
]
RECORDED = [each for each in get_args(Happening) if each != "phoned"]  # that is refused, with what replaces it
LetterName = Literal["result", "invitation", "reminder", "not-reached", "referral", "transfer"]
OfACase = Annotated[str, typer.Option(metavar="TEXT", help="Of a case.")]
app = typer.Typer()


def _moment(on: str, at: str) -> float:
    """Of a phone call: now, unless another day or time is given."""
    if not at:
        return as_day(on) if on and as_day(on) != today() else with_time(dt.datetime.now())
    try:
        clock = dt.time.fromisoformat(at.zfill(5))
    except ValueError:
        raise RefusalError(f"{quoted(at)} is not a time.", "Write it as 14:05.") from None
    return (as_day(on) if on else today()) + (60 * clock.hour + clock.minute) / MINUTES_A_DAY


@app.command()
def record(
    patient: Patient,
    what: Annotated[Happening, typer.Argument(metavar="WHAT", help=", ".join(RECORDED))],
    folder: LabFolder,
    on: Annotated[str, typer.Option(metavar="YYYY-MM-DD", show_default="today")] = "",
    at: Annotated[str, typer.Option(metavar="HH:MM", help="The time of a phone call.", show_default="now")] = "",
    until: Annotated[
        str,
        typer.Option(metavar="YYYY-MM-DD", help="When she is next due; or the day of her scan, meeting or surgery."),
    ] = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="The reason, or the result.")] = "",
    whom: Annotated[str, typer.Option(metavar="TEXT", help="With told: who was told of her result.")] = "",
    put_off_scan: Annotated[
        bool, typer.Option("--put-off-scan", help="With a pause: a clinician puts off her scan too.")
    ] = False,
    site: Annotated[str, typer.Option(metavar="ORGAN", help="Of a case. Another organ's cancer is history.")] = "",
    stage: OfACase = "",
    histology: OfACase = "",
    found: Annotated[str, typer.Option(metavar="HOW", help="Of a case: screening, symptoms, surgery or other.")] = "",
) -> None:
    """Record a contact, a referral, a scan, an assessment, a meeting, surgery, a pause, a stop or an outcome."""
    from engine.core.progress import silent
    from engine.domain.records import EventKind
    from engine.pathway.events import PHONE_CALLS
    from engine.reports import clinic_wording
    from engine.reports.actions import blood_test_beside
    from engine.service.follow_up.outcomes import ADDED_TO_HISTORY, Cancer, record_outcome
    from engine.service.follow_up.recording import record_event
    from engine.service.reporting.patients import open_patient

    if (what != "case" and any((site, stage, histology, found))) or (at and what not in PHONE_CALLS):
        raise RefusalError("--site, --stage, --histology and --found go with case, and --at with a phone call.")
    if what != "phoned" and (what == "told") != any(map(str.isalnum, whom)):
        raise RefusalError("told needs the name of whoever was told, as --whom NAME, which goes with nothing else.")
    note = ". ".join(filter(None, [whom.strip(), note.strip()]))
    lab, day = open_lab(folder), _moment(on, at) if what in PHONE_CALLS else as_day(on) if on else today()
    done = "Recorded."
    if what == "case":
        is_history = record_outcome(lab, patient, Cancer(day, site, stage, histology, found), note)
        done = ADDED_TO_HISTORY if is_history else done
    elif what == "control":
        record_outcome(lab, patient, None, note, well_on=day)
    else:
        next_due = as_day(until) if until else math.nan
        record_event(lab, [patient], EventKind(what), day, silent, next_due, note, put_off_scan)
    her = open_patient(lab, patient)
    say(f"{done} {her.page.instruction} {blood_test_beside(her.listed, 0, today(), her.date_format)}".strip())
    for step in (clinic_wording.meeting_step, clinic_wording.surgery_step):
        if words := step(her.listed, 0, today(), her.date_format):
            say(words)
    if what == "told" and her.is_lost:
        say("She is still recorded as lost. If she is found, record spoke, which reopens her request.")
    if her.listed.is_urgent[0]:
        say(f"She is still urgent: nobody has been told of her result. {clinic_wording.how_to_reach(her.listed, 0)}")
    keep_safe(lab)


def _hand_over(kind: str, folder: str, out: Path, patient: str | None, to: str) -> int:
    from engine.reports.letters import Handover
    from engine.service.letters.handovers import handover_letter

    if patient is None:
        raise RefusalError(f"A {kind} letter is about one woman.", "Name her with --patient ID.")
    lab = open_lab(folder)
    letter = handover_letter(lab, lab.overview([patient]), Handover(kind), patient, to)
    with progress_bar() as progress:
        (path,) = letter.save_in(out, progress)
    say(f"Wrote {path}. {letter.still_to_record}".strip())
    keep_safe(lab)
    return 0


@app.command()
def letters(
    kind: Annotated[LetterName, typer.Argument(help="Which letter.")],
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the PDFs.")],
    patient: Annotated[str | None, typer.Option(metavar="ID", help="To this woman alone.")] = None,
    to: Annotated[str, typer.Option(metavar="TEXT", help="Of a referral or transfer: a name and address.")] = "",
) -> int:
    """Write one PDF for each woman to whom a letter is owed, with one for her GP, and log it on her record."""
    from engine.reports.letters import LetterKind
    from engine.service.letters.owed import letters_owed
    from engine.service.letters.sending import contact_name, letters_to_send
    from engine.service.reporting.patients import open_patient
    from engine.service.reporting.signing import columns_holding_normals

    if kind in ("referral", "transfer"):
        return _hand_over(kind, folder, out, patient, to)
    if to:
        raise RefusalError("--to goes with referral or transfer.", "Other letters go to the addresses in the register.")
    lab = open_lab(folder)
    if patient is not None:
        open_patient(lab, patient)  # an unknown ID is refused
    (owed,) = letters_owed(lab, [LetterKind(kind)], today(), patient).values()
    for her, why in owed.withheld.items():
        say(f"No letter to {owed.women.patient_id[her]}. {why}")
    unsigned = columns_holding_normals(lab) if kind == "result" and patient is None else set()
    status = tell_of_unsettled(lab, owed.unsettled_columns | unsigned)
    if not owed.letters:
        say(f"No {kind} letter is owed.")
        return status
    with progress_bar() as progress:
        paths = letters_to_send(lab, overview := lab.overview(()), owed, owed.letters).save_in(out, progress)
    say(f"Wrote {counted(len(paths), 'letter')} to {out}.")
    if not contact_name(overview):
        say("They name nobody to ask for. Give a name with ovscreen letterhead --contact-name.")
    if owed.without_address:
        say(f"Address by hand, as the register has no address to write to: {listed(owed.without_address, 50)}.")
    keep_safe(lab)
    return status


@app.command()
def wording(
    name: Annotated[str, typer.Argument(help="Such as normal, repeat, invitation or doctor-result.")],
    folder: LabFolder,
    text: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The lab's own words, with fields like {name}.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to OvScreen's.")] = False,
) -> None:
    """Show or change the wording of a letter."""
    from engine.reports.letters import usual_wordings
    from engine.service.letters.sending import read_wording, save_wordings

    lab = open_lab(folder)
    read_wording(lab, name)  # an unknown name is refused
    if reset or text is not None:
        save_wordings(lab, {name: usual_wordings(lab.disease())[name] if reset or text is None else text})
        keep_safe(lab)
    print(read_wording(lab, name))


@app.command()
def meeting(folder: LabFolder, out: Annotated[Path, typer.Option(metavar="PDF")]) -> None:
    """Write the agenda of the next meeting, with a page for each woman."""
    from engine.service.follow_up.meeting import agenda, next_meeting

    lab = open_lab(folder)
    women = next_meeting(overview := lab.overview(), today())
    agenda(lab, overview, women).save_as(out)
    say(f"Wrote {out}, with {counted(len(women), 'woman', 'women')} to discuss.")


@app.command("subject-access")
def subject_access(
    patient: Patient, folder: LabFolder, out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write it.")]
) -> None:
    """Write all that the lab holds on one woman, as a PDF and as data, with her issued reports."""
    from engine.service.register.subject_access import write_subject_access

    say(write_subject_access(open_lab(folder), patient, out))


@app.command("service-report")
def service_report(
    folder: LabFolder,
    first: Annotated[str, typer.Option("--from", metavar="YYYY-MM-DD")],
    last: Annotated[str, typer.Option("--to", metavar="YYYY-MM-DD", help="That day is included.")],
    out: Annotated[Path, typer.Option(metavar="PDF|XLSX")],
) -> None:
    """Write the service's figures for a period. They name no woman."""
    from engine.service.figures import report

    report.check_report_path(out)
    lab = open_lab(folder)
    with progress_bar() as progress:
        made = report.service_report(lab, lab.overview(), as_day(first), as_day(last), progress)
        made.save(lab, out, progress)
    say(f"Wrote {out}. {made.caution}".strip())
