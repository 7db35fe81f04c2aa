"""The Models page: fit, inspect, import, export and switch."""

from collections.abc import Callable
from functools import partial

from engine.core.formatting import listed
from engine.core.progress import Progress
from engine.reports.fit_charts import density_chart, loss_chart, trace_chart
from engine.reports.parameter_wording import meaning_of
from engine.reports.wording import model_caution
from engine.research.fitting import fit
from engine.research.studies import Prepared
from engine.service.lab import Permission
from engine.service.scoring.models import (
    ModelFile,
    PosteriorSummary,
    Shelf,
    Switch,
    activate,
    choose_second_opinion,
    keep_model,
    lab_models,
    preview_switch,
)
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.models.fit_dialog import FitDialog
from ovscreen_gui.pages.models.switch_dialog import SwitchDialog
from ovscreen_gui.widgets.builders import STRETCH, Scrolling, button, column, label, panel, row, show_text
from ovscreen_gui.widgets.dialogs import ask_file_to_open, ask_file_to_save
from ovscreen_gui.widgets.findings import FindingsView
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

FITTING = "Fitting"


class ModelsPage(LabPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._models: list[ModelFile] = []
        self._wanted, self._second = "", b""
        self.table = TableView("Models")
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        actions = panel(
            row(button("Fit a model…", self.set_up_fit, "primary"), button("Import…", self._import), STRETCH)
        )
        listing = panel(column(label("Models", "title"), actions, self.table))
        listing.setFixedWidth(350)

        self.title, self.story = label(kind="title", wrap=True), label(kind="muted", wrap=True)
        self.caution, self.verdict = label(kind="caution", wrap=True), label(kind="strong", wrap=True)
        self.activate_button = button("Make active…", self._preview_switch)
        self.second_button = button("", self._choose_second)
        workspace.offer(Permission.CONFIGURE, actions, self.activate_button, self.second_button)
        self.losses, self.findings = ChartView(), FindingsView()
        self.parameters, self.checks = TableView("Parameters"), TableView("Posterior predictive check")
        self.parameters.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.parameters.setMinimumHeight(240)
        self.parameters.selectionModel().selectionChanged.connect(self._draw)
        self.trace, self.density, self.meaning = ChartView(), ChartView(), label(kind="caption", wrap=True)
        about_checks = (
            "Posterior predictive check: this cohort beside cohorts simulated from the fit, on the model’s scale"
        )
        self._diagnostics = panel(
            column(
                self.meaning,
                row(self.trace, self.density),
                self.parameters,
                label(about_checks, "strong", wrap=True),
                self.checks,
            )
        )
        body = column(self.story, self.caution, self.verdict, self._diagnostics, self.losses, self.findings, STRETCH)
        heading = row(
            self.title, button("Export…", self._export), self.second_button, self.activate_button, grow=self.title
        )
        self._reading = Scrolling(body)
        detail = column(heading, self._reading)
        self.setLayout(row(listing, detail, spacing=14, grow=detail))

    @property
    def selected(self) -> ModelFile | None:
        return next((self._models[place] for place in self.table.selected_rows()), None)

    @property
    def unsaved(self) -> str:
        """What closing the window would lose."""
        return "A fit is still running." if self._workspace.jobs.has(FITTING) else ""

    def _load(self) -> None:
        lab = self._workspace.lab
        self._workspace.jobs.start("Opening the models", lambda progress: lab_models(lab), self._list, channel=self)

    def _list(self, shelf: Shelf) -> None:
        wanted, models = self._wanted, shelf.models
        self._models, self._second = models, shelf.second

        def cell(place: int, number: int) -> Cell:
            model = models[place]
            if number:
                has_namesake = sum(other.card.name == model.card.name for other in models) > 1
                return Cell(f"{model.card.name} ({model.fingerprint})" if has_namesake else model.card.name)
            if place == 0:
                return Cell("Active", "normal")
            if model.content == shelf.second:
                return Cell("Second opinion", "second")
            if model.is_sound:
                return Cell("Ready", "muted")
            return Cell(
                "Poor" if model.manifest and model.manifest.diagnostics.converged else "Not converged", "severe"
            )

        self.table.fill(["Status", "Name"], len(models), cell)
        self.table.selectRow(next((place for place, model in enumerate(models) if model.fingerprint == wanted), 0))

    def _show_selected(self) -> None:
        if (model := self.selected) is None:
            return
        self._wanted, card, manifest = model.fingerprint, model.card, model.manifest
        self.title.setText(card.name)
        self._reading.to_top()
        left_out = (
            f" Left out: {'; '.join(manifest.trained_on.left_out)}."
            if manifest and manifest.trained_on.left_out
            else ""
        )
        self.story.setText(
            f"Method: {card.method}, scoring {listed(model.markers)} ({model.fingerprint}). {card.trained_on}{left_out}"
        )
        show_text(self.caution, model_caution(card))
        self.verdict.setText(manifest.diagnostics.verdict if manifest else "Fixed parameters have no diagnostics.")
        self.activate_button.setEnabled(model is not self._models[0] and model.is_sound)
        self.second_button.setEnabled(self.activate_button.isEnabled())
        self.second_button.setText("Stop second opinion" if model.content == self._second else "Use as second opinion")
        losses = manifest.diagnostics.losses if manifest else []
        self.losses.show_charts([loss_chart(losses)] if len(losses) > 1 else [])
        self.findings.show_findings(manifest.diagnostics.findings if manifest else [])
        self._diagnostics.setVisible(bool(manifest and manifest.diagnostics.parameters))
        if not (manifest and manifest.diagnostics.parameters):
            return
        rows = [_estimate_cells(name, estimate) for name, estimate in manifest.diagnostics.parameters.items()]
        headers = ["Parameter", "Mean", "95% interval", "Prior’s 95%", "R-hat", "Bulk ESS", "Tail ESS"]
        self.parameters.fill(headers, len(rows), lambda place, number: rows[place][number])
        self.parameters.selectRow(0)
        checks = [
            [
                Cell(c.name),
                Cell(f"{c.observed:.4g}"),
                Cell(f"{c.low:.4g} to {c.high:.4g}"),
                Cell("Within", "normal") if c.passed else Cell("Outside", "elevated"),
            ]
            for c in manifest.diagnostics.checks
        ]
        self.checks.fill_with(["Statistic", "Observed", "Simulated, 95%", "Verdict"], checks)

    def _draw(self) -> None:
        model, chosen = self.selected, self.parameters.selected_rows()
        if model and model.manifest and model.manifest.diagnostics.parameters and chosen:
            name = list(model.manifest.diagnostics.parameters)[chosen[0]]
            self.meaning.setText(f"{name}: {meaning_of(name)}")
            traces, prior = model.draws(name)
            self.trace.show_charts([trace_chart(name, traces, *model.run_length)])
            self.density.show_charts([density_chart(traces, prior)])

    def _keep(self, stage: str, obtain: Callable[[Progress], ModelFile]) -> None:
        lab = self._workspace.lab

        def work(progress: Progress) -> ModelFile:
            keep_model(lab, model := obtain(progress))
            return model

        def done(model: ModelFile) -> None:
            self._wanted = model.fingerprint
            self._workspace.announced.emit(f"“{model.card.name}” is among the models. The active one has not changed.")
            self._load()

        self._workspace.jobs.start(stage, work, done)

    def set_up_fit(self) -> None:
        dialog = FitDialog(self, self._workspace)
        dialog.confirmed.connect(self._fit)
        dialog.open()

    def _fit(self, prepared: Prepared, name: str) -> None:
        self._keep(FITTING, lambda progress: ModelFile.of(fit(prepared, progress, name).content, "The fit"))

    def _import(self) -> None:
        if path := ask_file_to_open(self, "Import a model", (".ovmodel", ".json")):
            self._keep("Importing the model", lambda progress: ModelFile.load(path))

    def _export(self) -> None:
        if model := self.selected:
            kinds = "OvScreen model (*.ovmodel)" if model.manifest else "Parameters (*.json)"
            if path := ask_file_to_save(self, "Export the model", model.file_name, kinds):
                audited = self._workspace.lab.exporting(f"The model {model.card.name} ({model.fingerprint}) to {path}")
                self._workspace.perform("Saving", audited(lambda progress: model.save(path)), f"Saved {path}.")

    def _choose_second(self) -> None:
        if model := self.selected:
            lab, stops = self._workspace.lab, model.content == self._second
            chosen, who = (self._models[0], "No model") if stops else (model, f"“{model.card.name}”")
            announcement = f"{who} gives a second opinion on results imported from now on."
            self._workspace.perform(
                "Saving", lambda progress: choose_second_opinion(lab, chosen), announcement, refresh=True
            )

    def _preview_switch(self) -> None:
        workspace, lab = self._workspace, self._workspace.lab

        def ask(switch: Switch) -> None:
            announcement = f"“{switch.model.card.name}” scores results imported from now on."
            dialog = SwitchDialog(self, switch)
            dialog.accepted.connect(
                lambda: workspace.perform(
                    "Saving", lambda progress: activate(lab, switch.model), announcement, refresh=True
                )
            )
            dialog.open()

        if model := self.selected:
            workspace.jobs.start("Scoring", partial(preview_switch, lab, model), ask, channel=SwitchDialog)


def _estimate_cells(name: str, estimate: PosteriorSummary) -> list[Cell]:
    tone = "" if estimate.converged else "severe"
    prior = "Improper" if estimate.prior_low is None else f"{estimate.prior_low:.3g} to {estimate.prior_high:.3g}"
    return [
        Cell(name, tone, tip=meaning_of(name)),
        Cell(f"{estimate.mean:.4g}"),
        Cell(f"{estimate.low:.3g} to {estimate.high:.3g}"),
        Cell(prior, "muted"),
        Cell(f"{estimate.rhat:.3f}" if estimate.rhat else "Stuck", tone),
        Cell(f"{estimate.ess_bulk:,.0f}", tone),
        Cell(f"{estimate.ess_tail:,.0f}", tone),
    ]
