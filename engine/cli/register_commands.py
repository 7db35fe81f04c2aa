"""The commands of the register: enrol a woman, edit her details, enter a result, and define the lab's risk groups."""

import math
from typing import Annotated

import typer

from engine.cli.console import say, tell_of_flags
from engine.cli.labs import open_lab
from engine.cli.options import Answer, LabFolder, Patient, answers_from, as_day
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import today
from engine.core.options import as_mapping

Text = Annotated[str, typer.Option(metavar="TEXT")]
Change = Annotated[str | None, typer.Option(metavar="TEXT")]
app = typer.Typer()


@app.command()
def enrol(
    patient: Patient,
    folder: LabFolder,
    born: Annotated[str, typer.Option(metavar="YYYY-MM-DD")],
    name: Text = "",
    risk_group: Annotated[str, typer.Option(metavar="GROUP", show_default="population")] = "",
    due: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="Her first test.", show_default="in 28 days")] = "",
    national_id: Text = "",
    address: Text = "",
    gp: Annotated[str, typer.Option(metavar="TEXT", help="A name and then an address, with commas between.")] = "",
    consultant: Text = "",
    phone: Text = "",
    email: Text = "",
    gp_phone: Text = "",
    gp_email: Text = "",
    another_woman: Annotated[
        bool, typer.Option("--another-woman", help="She only shares her name and birth date with someone in the lab.")
    ] = False,
) -> None:
    """Add a woman who has no sample yet. To enrol many, import a list of them."""
    from engine.service.register import enrolment
    from engine.service.reporting.patients import open_patient

    lab, first_due = open_lab(folder, may_be_new=True), as_day(due) if due else math.nan
    details = {"name": name, "risk_group": risk_group, "national_id": national_id}
    details |= {"address": address, "gp": gp, "consultant": consultant}
    details |= {"phone": phone, "email": email, "gp_phone": gp_phone, "gp_email": gp_email}
    her = enrolment.enrol(lab, patient, as_day(born), first_due, details, another_woman)
    page = open_patient(lab, her).page
    say(f"Enrolled {her}. Risk group: {dict(page.facts)['Risk group']}. {page.instruction}")
    keep_safe(lab)


@app.command()
def details(
    patient: Patient,
    folder: LabFolder,
    new_id: Change = None,
    national_id: Change = None,
    name: Change = None,
    risk_group: Change = None,
    address: Change = None,
    gp: Change = None,
    consultant: Change = None,
    phone: Change = None,
    email: Change = None,
    gp_phone: Change = None,
    gp_email: Change = None,
    menopause: Annotated[str | None, typer.Option(metavar="pre|post")] = None,
    hysterectomy: Annotated[str | None, typer.Option(metavar="yes|no")] = None,
    hormones: Change = None,
    other_cancers: Change = None,
    due: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Her first test.")] = None,
    since: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="From when it is so.", show_default="today")] = "",
    reason: Text = "",
) -> None:
    """Show what the register says of a woman, or change it."""
    from engine.reports.register_wording import TITLES
    from engine.service.register.editing import edit_details, read_registered

    fields = {"patient_id": new_id, "national_id": national_id, "name": name, "risk_group": risk_group}
    fields |= {"address": address, "gp": gp, "consultant": consultant, "first_due": due, "menopause": menopause}
    fields |= {"hysterectomy": hysterectomy, "hormones": hormones, "other_cancer": other_cancers}
    fields |= {"phone": phone, "email": email, "gp_phone": gp_phone, "gp_email": gp_email}
    lab, given = open_lab(folder), {field: text for field, text in fields.items() if text is not None}
    if not given:
        print("\n".join(f"{TITLES[field]}\t{text}" for field, text in read_registered(lab, patient).items() if text))
        return
    edits = edit_details(lab, patient, given, as_day(since) if since else today(), reason)
    say("\n".join(map(str, edits)) or "The register says that already.")
    keep_safe(lab)


@app.command()
def enter(
    patient: Patient,
    date: Annotated[str, typer.Argument(metavar="YYYY-MM-DD")],
    results: Annotated[list[str], typer.Argument(metavar="MARKER=RESULT...")],
    folder: LabFolder,
    sample_id: Text = "",
    requester: Text = "",
    comment: Text = "",
    answer: Answer = None,
) -> None:
    """Enter a result by hand. It meets the same checks as an import."""
    from engine.service.register.enrolment import enter_result
    from engine.service.reporting.patients import open_patient

    lab, sample = open_lab(folder), {"sample_id": sample_id, "requester": requester, "comment": comment}
    flagged = enter_result(lab, patient, as_day(date), as_mapping("A result", results), sample, answers_from(answer))
    page = open_patient(lab, patient).page
    say(f"Stored. {page.verdict}. {page.instruction} {page.caution}".strip())
    tell_of_flags(lab, flagged)
    keep_safe(lab)


@app.command("risk-group")
def risk_group(
    name: str,
    folder: LabFolder,
    by_age: Annotated[
        list[str] | None,
        typer.Option(metavar="AGE=PERCENT", help="The share of its women diagnosed by that age. Give two or more."),
    ] = None,
    source: Annotated[str, typer.Option(metavar="TEXT", help="Where the figures are from. Her reports say so.")] = "",
    protocol: Annotated[str, typer.Option(metavar="NAME")] = "carriers",
    remove: Annotated[bool, typer.Option("--remove", help="If no woman is in it, or for OvScreen's figures.")] = False,
) -> None:
    """Add a risk group to a lab, or give its own figures for one."""
    from engine.service.scoring.lab_rules import remove_risk_group, save_risk_group

    if remove == bool(by_age):
        raise RefusalError("Give either its figures, with --by-age and --source, or --remove.")
    lab = open_lab(folder, may_be_new=not remove)
    if remove:
        remove_risk_group(lab, name)
    else:
        save_risk_group(lab, name, as_mapping("--by-age", by_age), source, protocol)
    say(f"Removed {name}." if remove else f"Saved {name}. It applies to results that are scored from now on.")
    keep_safe(lab)


@app.command()
def letterhead(
    folder: LabFolder,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The lab's, as it heads each report and letter.")
    ] = None,
    contact: Change = None,
    contact_name: Annotated[str | None, typer.Option(metavar="TEXT", help="Whom letters say to ask for.")] = None,
    gp_invitations: Annotated[bool | None, typer.Option(help="Copy each invitation to her GP, or not.")] = None,
    second_opinion: Annotated[bool | None, typer.Option(help="Print the second opinion on reports, or not.")] = None,
) -> None:
    """Say what a lab's reports and letters carry."""
    lab = open_lab(folder, may_be_new=True)
    changes = {
        "name": name and name.strip(),
        "address": contact,
        "contact_name": contact_name and contact_name.strip(),
        "copies_invitations": gp_invitations,
        "prints_second_opinion": second_opinion,
    }
    if all(value is None for value in changes.values()):
        raise RefusalError("Nothing was given to change.", "Give --name, or another option.")
    lab.change(None, **{key: value for key, value in changes.items() if value is not None})
    say("Saved.")
    keep_safe(lab)
