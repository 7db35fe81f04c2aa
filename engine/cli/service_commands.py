"""The commands of a running service: sign-off, recall, quality, the audit trail and safe keeping."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.console import progress_bar, say, tell_of_unsettled
from engine.cli.labs import lab_at, open_lab, tell_of_damage, tell_of_going_back, tell_of_upgrade
from engine.cli.options import LabFolder
from engine.core.errors import RefusalError
from engine.core.formatting import counted, today
from engine.core.progress import silent

if TYPE_CHECKING:
    from engine.reports.pdf import Printout
    from engine.service.lab import Lab

PASSPHRASE_VARIABLE = "OVSCREEN_PASSPHRASE"
ListName = Literal[
    "urgent", "overdue", "due", "scan", "histology", "flagged", "stopped", "meeting", "surgery", "review", "consent"
]
app = typer.Typer()


def keep_safe(lab: "Lab") -> None:
    """The automatic backups, after a command that changed the lab. Their failure does not undo that change."""
    from engine.service.upkeep.background_backup import keep_backed_up
    from engine.service.upkeep.backup_trouble import DAMAGED, is_known_to_be_damaged

    told = DAMAGED if is_known_to_be_damaged(lab) else ""  # on opening it
    with progress_bar() as progress:
        trouble = keep_backed_up(lab, progress)
    if trouble not in ("", told):
        say(trouble)


def _print_sheet(sheet: "Printout") -> None:
    print(sheet.title)
    for section in sheet.sections:
        print(
            "\n".join(
                [section.heading and f"\n{section.heading}", *("\t".join(row) for row in section.rows or [["None."]])]
            )
        )


@app.command()
def authorise(
    folder: LabFolder,
    patient: Annotated[str, typer.Option(metavar="ID", help="This woman's report.")] = "",
    normals: Annotated[bool, typer.Option("--normals", help="Every routine Normal that is still a draft.")] = False,
    leave_out: Annotated[list[str] | None, typer.Option(metavar="ID", help="From the Normals. Repeatable.")] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Yours. It is remembered for your account.")] = "",
    comment: Annotated[str, typer.Option(metavar="TEXT", help="Printed on the report.")] = "",
) -> int:
    """Sign reports, which freezes them."""
    from engine.service.reporting import signing
    from engine.service.reporting.patients import open_patient, open_to_report

    if normals == bool(patient):
        raise RefusalError("Give either --patient ID or --normals.")
    lab = open_lab(folder)
    if normals:
        left_out = [open_to_report(lab, her).page.patient_id for her in leave_out or []]  # a mistyped ID is refused
        seen = {her: basis for her, basis in signing.routine_drafts(lab).as_shown.items() if her not in left_out}
        for her, cautions in signing.normals_to_look_at(lab).items():
            say(f"Left out, to be signed with --patient {her}: {' '.join(cautions)}")
    else:
        open_to_report(lab, patient)  # a woman with no sample is refused
        shown = open_patient(lab, patient)
        seen = shown.as_shown
        for caution in filter(None, [*shown.cautions, shown.page.pregnancy]):
            say(caution)
    with progress_bar() as progress:
        signing.authorise(lab, seen, name or lab.overview(()).display_name, comment, progress)
    say(f"Authorised {counted(len(seen), 'report')}.")
    if seen and not lab.settings().name:
        say("The lab has no name to head its reports. Give it one with ovscreen letterhead --name.")
    keep_safe(lab)
    return tell_of_unsettled(lab, signing.columns_holding_normals(lab)) if normals else 0


@app.command()
def trace(
    number: Annotated[str, typer.Argument(help="At the foot of each page of the report.")],
    folder: LabFolder,
    out: Annotated[Path | None, typer.Option(metavar="PDF", help="Also write the report, as it was issued.")] = None,
) -> None:
    """Say who signed a report, with which model, and where each of its results came from."""
    from engine.service.reporting import signing
    from engine.service.reporting.documents import reprint

    lab = open_lab(folder)
    report = signing.find_report(lab, number)
    if out:
        reprint(lab, report).save_as(out)
    _print_sheet(signing.trace(lab, report))


@app.command()
def recall(
    which: Annotated[ListName, typer.Argument(help="The list.")],
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="CSV|XLSX|PDF")],
    within: Annotated[int, typer.Option(metavar="DAYS", min=0, help="How far ahead “due” and “review” look.")] = 28,
    risk_group: Annotated[str, typer.Option(metavar="GROUP", help="Only the women in this one.")] = "",
) -> None:
    """Write a recall list."""
    from engine.service.follow_up.contacts import read_contacts
    from engine.service.follow_up.recall import RecallList

    lab = open_lab(folder)
    women = RecallList.of(lab.overview(), which, today(), within, risk_group, read_contacts(lab))
    with progress_bar() as progress:
        if out.suffix.lower() == ".pdf":
            women.printed(lab).save_as(out)
        else:
            women.save(lab, out, progress)
    say(f"{women.title}: {counted(len(women.women), 'woman', 'women')}, written to {out}. {women.caution}".strip())


@app.command()
def quality(
    folder: LabFolder,
    out: Annotated[Path | None, typer.Option(metavar="PDF", help="Also write a review to sign.")] = None,
) -> None:
    """Check the lab's results for shifts, and against its model."""
    from engine.service.quality import review_quality, shown
    from engine.service.quality_review import printed_review

    lab = open_lab(folder)
    with progress_bar() as progress:
        review = review_quality(lab, progress)
    if out:
        printed_review(lab, lab.overview(), review).save_as(out)
    print("\n".join(f"ALERT  {alert.text}" for alert in review.alerts) or "No alert.")
    print(review.agreement.basis)
    for each in review.agreement.comparisons:
        print(f"{each.what}: {shown(each, each.observed)}, expected {shown(each, each.expected)}")


@app.command()
def audit(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="CSV|XLSX")],
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only records with these words, such as an ID.")] = "",
) -> None:
    """Write the audit trail."""
    from engine.service.upkeep.audit_trail import export_trail

    with progress_bar() as progress:
        count = export_trail(open_lab(folder), search, "", out, progress)
    say(f"Wrote {counted(count, 'record')} to {out}.")


def ask_passphrase(confirm: bool) -> str:
    """Never an argument, which other users of the computer could see."""
    if given := os.environ.get(PASSPHRASE_VARIABLE):
        return given
    if not sys.stdin.isatty():
        raise RefusalError("A passphrase is needed, and there is no terminal to ask at.", f"Set {PASSPHRASE_VARIABLE}.")
    return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm, err=True))


@app.command()
def backup(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.ovbackup")],
    passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help=f"Not with the lab's, but one asked for or set in {PASSPHRASE_VARIABLE}."),
    ] = False,
    no_passphrase: Annotated[bool, typer.Option("--no-passphrase", help="Let anyone who has it read it.")] = False,
) -> None:
    """Write the whole lab to one file, encrypted unless told otherwise."""
    from engine.service.upkeep.backing_up import back_up, check_backup_path, record_missed_backup

    if passphrase and no_passphrase:
        raise RefusalError("Give either --passphrase or --no-passphrase.")
    check_backup_path(out)
    lab = open_lab(folder)
    is_given = bool(os.environ.get(PASSPHRASE_VARIABLE))
    key = None if passphrase or no_passphrase or is_given else lab.settings().backup_key
    if not (key or no_passphrase or is_given or sys.stdin.isatty()):
        record_missed_backup(lab)
        raise RefusalError(
            "No backup was made: a passphrase is needed, and there is no terminal to ask at.",
            f"Give the lab one with ovscreen set-passphrase, set {PASSPHRASE_VARIABLE}, or use --no-passphrase.",
        )
    lock = "" if no_passphrase else key or ask_passphrase(confirm=True)
    with progress_bar() as progress:
        back_up(lab, out, lock, progress)
    how = "with the lab's passphrase" if key else "with its passphrase" if lock else "which is not encrypted"
    say(f"Wrote {out}, {how}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE.ovbackup", readable=False)],
    folder: LabFolder,
    replace: Annotated[bool, typer.Option("--replace", help="Needed if there is a lab there already.")] = False,
    even_if_damaged: Annotated[
        bool, typer.Option("--even-if-damaged", help="Restore a backup that fails the check, if no other will do.")
    ] = False,
) -> None:
    """Put a backup in a lab's place. What the lab held is kept in its backups folder."""
    from engine.service.upkeep import restore_losses, restoring

    def tell(losses: restore_losses.Losses) -> None:
        say("\n".join(losses.lines))
        if replace or lab.database.exists:
            return
        if losses.later_backup:
            raise RefusalError("Nothing was restored.", "Restore the later backup, or add --replace to use this one.")
        if losses.unread_backup:
            raise RefusalError("Nothing was restored.", "If you have no later backup, add --replace to use this one.")

    def secret() -> str:
        return ask_passphrase(confirm=False) if restoring.needs_passphrase(file) else ""

    lab = lab_at(folder)
    if lab.database.exists and not replace:
        try:
            tell(restoring.preview_restore(lab, file, secret(), silent, even_if_damaged))
        except RefusalError as refusal:
            say(str(refusal))
        raise RefusalError(
            f"There is a lab at {lab.place}.", "Add --replace to put it back to the backup, or name another folder."
        )
    passphrase = secret()
    with progress_bar() as progress:
        kept = restoring.restore(lab, file, passphrase, progress, tell, even_if_damaged)
    say(f"Restored the lab at {lab.place}." + (f" What it held is in {kept}." if kept else ""))
    tell_of_damage(lab)
    tell_of_upgrade(lab)
    keep_safe(lab)


@app.command()
def check(folder: LabFolder) -> None:
    """Check that a lab's records, risks, lists, audit trail and issued reports are whole."""
    from engine.service.upkeep.checking_the_backup import check_lab_and_backup

    lab = lab_at(folder)
    lab.refuse_if_absent()
    tell_of_upgrade(lab)
    with progress_bar() as progress:
        verdict = check_lab_and_backup(lab, progress)
    say(verdict)
    tell_of_going_back(lab)


@app.command("accept-clock")
def accept_clock(folder: LabFolder, reason: Annotated[str, typer.Option(metavar="TEXT")]) -> None:
    """Record that this computer's clock is right, after one that was ahead, or months in which nothing was done."""
    from engine.service.upkeep import clock

    clock.accept_clock(lab := open_lab(folder), reason)
    say("Recorded. The lab can be changed again.")
    keep_safe(lab)
