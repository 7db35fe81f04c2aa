"""The statistician's commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from engine.cli.console import MOST_ROWS_LISTED, progress_bar, report_tally, say, say_table, speak_of
from engine.cli.declared_options import for_evaluating, for_fitting, for_reading, takes_options
from engine.cli.labs import lab_at, open_lab, tell_of_upgrade
from engine.cli.options import File, LabFolder, as_day
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import listed, names, one_in
from engine.core.progress import Progress
from engine.research.head_start import head_start

if TYPE_CHECKING:
    from engine.research.evaluation.planning import Planned
    from engine.research.evaluation.request import Request
    from engine.service.scoring.models import Switch

app = typer.Typer()
METHOD_HELP = "changepoint, changepoint-published, changepoint-pooled, lstm, rnn, peb, mmt, panel, cutoff or ensemble."


@app.command()
@takes_options(for_fitting, for_reading)
def fit(
    given: dict[str, Any],
    context: typer.Context,
    file: File,
    out: Annotated[Path, typer.Option(metavar="M.ovmodel")],
    method: Annotated[str, typer.Option(metavar="NAME", help=METHOD_HELP)] = "changepoint",
    markers: Annotated[str, typer.Option(metavar="A,B", show_default="the catalogue's that the file has")] = "",
    draws: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Also write every draw here.")] = None,
    adapt: Annotated[bool, typer.Option("--adapt", help="Refit only the healthy side. Needs no outcomes.")] = False,
    base: Annotated[
        Path | None, typer.Option(metavar="M", help="The model to adapt.", show_default="the starter")
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="What reports call the model.")] = "",
) -> int:
    """Fit a model to a cohort."""
    context.with_resource(head_start(method))

    from engine.research import fitting, studies
    from engine.service.imports.read_options import ReadSettings
    from engine.service.imports.reading import check_named_columns, preview
    from engine.service.scoring.models import ModelFile
    from engine.service.scoring.scorer import STARTER

    if draws and draws.resolve() == out.resolve():
        raise RefusalError("--draws and --out name the same file.")
    settings = studies.fit_settings(
        method=method, markers=names(markers), adapt=adapt or base is not None, **studies.FIT_OPTIONS.read(given)
    )
    if settings.disease and settings.disease.gives_risks:
        speak_of(settings.disease.people)
    reading = ReadSettings.of(given)
    adapted = base or STARTER
    study = studies.Study.of(settings, base=(ModelFile.load(adapted).content, adapted.name) if settings.adapt else None)
    with progress_bar() as progress:
        upload = reading.open(file, progress, out, draws)
        study = study.naming_all(upload, reading.options())
        seen = preview(upload, reading.options(), study, progress)
        check_named_columns(seen)
        status = report_tally(seen.ready().tally, new="read")
        prepared = studies.prepare_file(study, seen.ready())
        say("\n".join(prepared.introduction))
        fitted = fitting.fit(prepared, progress, name)
    fitted.save(out, draws)
    diagnostics = fitted.manifest.diagnostics
    say(diagnostics.verdict)
    if unlike := [check.name for check in diagnostics.checks if not check.passed]:
        say(f"Cohorts simulated from the fit differ from this one in {listed(unlike, most=4)}.")
    for finding in diagnostics.findings:
        say_table(finding.title, finding.headers, finding.rows)
    if fitted.manifest.parameters["disease"] == "none":
        say("It gives a score and no risk, as its disease is none or it has too few outcomes to be calibrated on.")
    say(f"Wrote {out}.")
    return status


def _planned(
    request: "Request", given: dict[str, Any], file: Path, progress: Progress, *outputs: Path
) -> tuple["Planned", int]:
    """With the exit status that the file's rows call for."""
    from engine.research.evaluation.planning import plan_evaluation
    from engine.service.imports.read_options import ReadSettings
    from engine.service.imports.reading import check_named_columns, preview

    reading = ReadSettings.of(given)
    upload = reading.open(file, progress, *outputs)
    request = request.naming_all(upload, reading.options())
    seen = preview(upload, reading.options(), request.study, progress)
    check_named_columns(seen)
    status = report_tally(seen.ready().tally, new="read")
    planned = plan_evaluation(request, seen.ready(), seen.ready().origin.name)
    say("\n".join(planned.introduction))
    return planned, status


def _evaluate_lab(place: str, first: str, last: str, risk_group: str, out: Path | None) -> int:
    from engine.service.figures.live_evaluation import live_evaluation

    lab, (start, end) = open_lab(place), (as_day(text) if text else None for text in (first, last))
    with progress_bar() as progress:
        done = live_evaluation(lab, start, end, risk_group, progress)
        if out:
            done.save(lab, out, progress)
    table = done.watch.figures
    say(done.period)
    say_table(table.title, list(table.headers), table.written)
    say("\n".join(filter(None, [*done.watch.findings, done.caution, f"Wrote {out}." if out else ""])))
    return 0


@app.command()
@takes_options(for_evaluating, for_fitting, for_reading)
def evaluate(
    given: dict[str, Any],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A cohort with outcomes.", readable=False)
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR")] = None,
    lab: Annotated[
        str, typer.Option(metavar="DIR|URL", help="In place of a file, evaluate the risks that this lab gave.")
    ] = "",
    first: Annotated[
        str, typer.Option("--from", metavar="YYYY-MM-DD", help="With --lab: the first screen's day.")
    ] = "",
    last: Annotated[str, typer.Option("--to", metavar="YYYY-MM-DD", help="With --lab: the last one's.")] = "",
    risk_group: Annotated[str, typer.Option(metavar="G", help="With --lab: only this group.")] = "",
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="M", help="Test this file, or starter, as it is, beside any --methods. Repeatable."),
    ] = None,
) -> int:
    """Compare methods and panels on a cohort with outcomes, or validate a model, and write a report."""
    if lab and (file or model or any(value is not None for value in given.values())):
        raise RefusalError("--lab evaluates stored risks, so it takes no file, model or option of a fit.")
    if lab:
        return _evaluate_lab(lab, first, last, risk_group, out)
    if not (file and out) or first or last or risk_group:
        raise RefusalError("Give a FILE with --out, or else --lab.", "--from, --to and --risk-group are for a lab.")

    from engine.research.evaluation import running, saving
    from engine.research.evaluation.report.findings import findings
    from engine.research.evaluation.request import Request
    from engine.service.scoring.models import ModelFile

    request = Request.from_options(given, [ModelFile.load(path) for path in model or []])
    saving.check_folder(out)
    with progress_bar() as progress:
        planned, status = _planned(request, given, file, progress, *(out / name for name in saving.TABLES))
        done = running.evaluate(planned, progress)
        saving.save_evaluation(planned, done, out, progress)
    say("\n".join(filter(None, [*findings(done), done.simulation, f"Wrote {out}."])))
    return status


@app.command()
@takes_options(lambda: for_evaluating().only("design", "incidence"), for_reading)
def recalibrate(
    given: dict[str, Any],
    file: File,
    out: Annotated[Path, typer.Option(metavar="M.ovmodel")],
    model: Annotated[Path, typer.Option(metavar="M", help="A model file, or starter.")] = Path("starter"),
    name: Annotated[str, typer.Option(metavar="TEXT", help="What reports call the model.")] = "",
) -> int:
    """Set a model's risks to a cohort's outcomes and incidence. Its scores stay as they are."""
    from engine.research.evaluation import recalibrating
    from engine.research.evaluation.cut_offs import write_protocol
    from engine.research.evaluation.request import Request
    from engine.service.scoring.models import ModelFile

    if out.resolve() == model.resolve():
        raise RefusalError("--model and --out name the same file.", "Give the new model a name of its own.")
    request = Request.from_options(given, [ModelFile.load(model)])
    with progress_bar() as progress:
        planned, status = _planned(request, given, file, progress, out)
        made = recalibrating.recalibrate(planned, progress, name)
    cut_offs = out.with_suffix(".protocol.json")
    made.model.save(out)
    write_protocol(cut_offs, made.protocol)
    say("\n".join([*made.findings, f"Wrote {out}, and those cut-offs as {cut_offs}, for --protocol."]))
    return status


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="CSV|XLSX")],
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="screening, case-control, panel or pancreatic.")
    ] = "screening",
    women: Annotated[int | None, typer.Option(min=1, metavar="N", show_default="the preset's")] = None,
    enrich: Annotated[float, typer.Option(min=0, max=200, metavar="X", help="Multiply screening's incidence.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 1,
) -> None:
    """Write a simulated cohort."""
    from engine.research.simulated_cohorts import save_simulation

    with progress_bar() as progress:
        save_simulation(out, preset, women, enrich, seed, progress)
    say(f"Wrote {out}. Every woman in it is simulated.")


def _show_switch(switch: "Switch") -> None:
    from engine.triage.standing import Standing

    say(switch.summary)
    moves = switch.moves
    for row in range(min(len(moves), MOST_ROWS_LISTED)):
        before, after = Standing(moves.standing[row]).word, Standing(moves.new_standing[row]).word
        say(f"{moves.patient_id[row]}: {before} {one_in(moves.risk[row])} → {after} {one_in(moves.new_risk[row])}")


@app.command()
def activate(
    model: Annotated[Path, typer.Argument(metavar="M")],
    folder: LabFolder,
    confirmed: Annotated[
        bool, typer.Option("--yes", help="Make the switch. Without it, only its effect is shown.")
    ] = False,
    second: Annotated[bool, typer.Option("--second", help="Use it for the second opinion instead.")] = False,
) -> None:
    """Show who would change category under a model, and make it a lab's active one."""
    from engine.service.scoring import models
    from engine.service.scoring.scorer import model_disease

    lab, candidate = lab_at(folder), models.ModelFile.load(model)
    if second or not confirmed:  # a switch is itself the answer
        tell_of_upgrade(lab)
    if second:
        models.choose_second_opinion(lab, candidate)
        say(f"“{candidate.card.name}” gives the second opinion on results imported from now on.")
        keep_safe(lab)
        return
    speak_of(model_disease(candidate.content, model.name).people)
    with progress_bar() as progress:
        switch = models.preview_switch(lab, candidate, progress)
    _show_switch(switch)
    if not confirmed:
        raise RefusalError(
            "Nothing was changed.", "Add --yes to score new results with it. Stored risks keep their model."
        )
    models.activate(lab, candidate)
    say(f"“{candidate.card.name}” scores results imported from now on.")
    keep_safe(lab)


@app.command()
def upgrade(
    folder: LabFolder,
    use: Annotated[
        Literal["starter", "previous"] | None,
        typer.Option(help="Score new results with the new starter, or with the model from before the upgrade."),
    ] = None,
) -> None:
    """Say what an upgrade did to a lab, and choose between the new starter and the model that it had."""
    from engine.service.upkeep import upgrade_choice

    lab = lab_at(folder)
    lab.refuse_if_absent()
    if use:
        (upgrade_choice.use_new_starter if use == "starter" else upgrade_choice.use_former_model)(lab)
        say(f"The {'new starter' if use == 'starter' else 'previous model'} scores results imported from now on.")
        keep_safe(lab)
        return
    upgraded = lab.settings().upgrade
    say(upgrade_choice.notice(upgraded) or "The lab is up to date.")
    if upgraded and upgraded.model != "kept":
        with progress_bar() as progress:
            switch = upgrade_choice.preview_other_model(lab, progress)
        _show_switch(switch)
        say("Nothing was switched. Decide with --use starter or --use previous.")
