"""Editors for the lab's protocols and incidence."""

from collections.abc import Iterator
from string import Formatter
from typing import Any

from PySide6.QtWidgets import QFormLayout, QGridLayout, QLineEdit, QWidget

from engine.core.formatting import plain_number
from engine.domain.critical_rules import NEVER, CriticalRules
from engine.domain.disease import Disease
from engine.domain.incidence import Incidence, incidence_in_file
from engine.domain.protocol import CARRIERS_PROTOCOL, OwnModel, Protocol
from engine.service.lab import Permission
from engine.service.scoring.lab_rules import discard_protocol, save_incidence, save_protocol
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, clear, column, label, panel, row
from ovscreen_gui.widgets.dialogs import ask_file_to_open, confirm
from ovscreen_gui.workspace import Workspace

FROM_NOW_ON = "A change applies to results scored from then on. Stored risks and issued reports stay as they are."
LEVELS = ("normal", "intermediate", "elevated", "severe")
STEP_FIELDS = {
    "one_in": "From 1 in",
    "times_prior": "Or × prior odds",
    "months": "Months",
    "weeks": "Weeks",
    "action": "Action",
}
# A sentence for each rule, with its fields in braces.
LEAD_RULES = (
    "{severe_level} {unit} of {marker} or more is Severe.",
    "{repeat_rise_percent} % more {marker} at a repeat, when she was Elevated and is again, is Severe.",
    "A step of a climb in {marker} keeps its highest category, from {climb_keeps_times_baseline} times her baseline.",
    "From step {climb_steps} a climb is Severe, above {climb_level} {unit} and from {climb_times_baseline} times her "
    "baseline.",
    "{no_risk}, {marker} above {leap_level} {unit} and from {leap_times_median} times her median is at least Elevated.",
    "{no_risk}, {marker} above {severe_leap_level} {unit} and from {severe_leap_times_median} times her median is "
    "Severe.",
)
SUPPORTING_RULES = (
    "{elevated_level} {unit} of {marker} or more is at least Elevated.",
    "{times_median} times the median of her earlier {marker} is at least Elevated.",
    "{rise_level} {unit} of {marker} is the level above which a long rise is flagged.",
)
AFTER_ASSESSMENT = (
    "{rise_after_assessment_percent} % above the result she was assessed at, or her lowest since, calls her again."
)


class _Blanks(dict[str, str]):
    """Leaves each field that it has no words for as it was, for `format_map`."""

    def __missing__(self, key: str) -> str:
        return f"{{{key}}}"


def _figures(rules: CriticalRules) -> dict[tuple[str, str], float]:
    """Give each figure of the rules that are on, by its marker and its key."""
    by_marker = {(each.marker, key): figure for each in (rules.lead, *rules.supporting) for key, figure in each}
    figures = by_marker | {("", "rise_after_assessment_percent"): rules.rise_after_assessment_percent}
    return {place: figure for place, figure in figures.items() if figure != NEVER}


def _field(name: str, value: float | str | None = None, width: int = 0) -> QLineEdit:
    field = QLineEdit(maxLength=300)
    field.setAccessibleName(name)
    _fill(field, value)
    if width:
        field.setFixedWidth(width)
    return field


def _fill(field: QLineEdit, value: float | str | None) -> None:
    field.setText(value if isinstance(value, str) else "" if value is None else plain_number(value))
    field.setCursorPosition(0)


def _entered(fields: dict[Any, QLineEdit]) -> dict[Any, str]:
    return {key: field.text().strip() for key, field in fields.items() if field.text().strip()}


class ProtocolEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.choice = Choice("Protocol to edit", {}, self._show_chosen)
        self.choice.setFixedWidth(260)
        self.own = {
            "name": _field("Name", width=260),
            "source": _field("Source"),
            "intermediates_running": _field("Intermediates running", width=60),
        }
        form = QFormLayout()
        form.addRow("Protocol", self.choice)
        form.addRow("Name", row(self.own["name"], label("Saving under a new name makes a copy.", "caption"), STRETCH))
        form.addRow("Source", self.own["source"])
        grid = QGridLayout()
        self.steps: dict[str, dict[str, QLineEdit]] = {level: {} for level in LEVELS}
        for place, (key, caption) in enumerate(STEP_FIELDS.items(), 1):
            grid.addWidget(label(caption, "caption"), 0, place)
            for line, level in enumerate(LEVELS, 1):
                if level != "normal" or key not in ("one_in", "times_prior"):
                    self.steps[level][key] = _field(
                        f"{level}: {caption}", width=0 if key == "action" else 56 if place > 2 else 92
                    )
                    grid.addWidget(self.steps[level][key], line, place)
        for line, level in enumerate(LEVELS, 1):
            grid.addWidget(label(level.title(), "strong"), line, 0)
        running = row(
            self.own["intermediates_running"], label("Intermediates running are managed as Elevated."), STRETCH
        )
        self.critical: dict[tuple[str, str], QLineEdit] = {}
        self._disease: Disease | None = None
        self._rules = column(spacing=4)
        critical = column(label("Critical results, whatever her risk", "strong"), self._rules, spacing=4)
        about = label(
            "Months and weeks say when she is next due. Leave Severe empty to keep it for critical results. "
            "{scan} stands for the scan. "
            f"Choose the population’s protocol under Lab; carriers have “{CARRIERS_PROTOCOL}” if there is one, and "
            f"never less than another woman would. {FROM_NOW_ON}",
            "caption",
            wrap=True,
        )
        self.discard_button = button("Discard the lab’s version…", self._discard)
        actions = row(
            button("Load a file…", self._load), self.discard_button, STRETCH, button("Save", self._save, "primary")
        )
        self.setLayout(
            column(form, grid, running, critical, about, acts := panel(actions), STRETCH, spacing=12, margin=16)
        )
        workspace.offer(Permission.CONFIGURE, acts)
        workspace.let_edit(Permission.CONFIGURE, *self.findChildren(QLineEdit))
        self._wanted = ""
        self._shown: tuple[object, ...] = ()
        self._its_model: OwnModel | None = None
        workspace.follow(self._show_lab)

    def _lay_out_rules(self, disease: Disease) -> None:
        rules, young, catalogue = disease.critical_rules, disease.guards.young_age, disease.catalogue()
        no_risk = f"With no risk or under {young}" if young else "With no risk"
        sentences = [(rules.lead.marker, sentence) for sentence in LEAD_RULES]
        sentences += [(each.marker, sentence) for each in rules.supporting for sentence in SUPPORTING_RULES]
        clear(self._rules)
        self.critical, self._disease = {}, disease
        for marker, sentence in [*sentences, ("", AFTER_ASSESSMENT)]:
            words = _Blanks(marker=marker, unit=catalogue[marker].unit if marker else "", no_risk=no_risk)
            self._rules.addLayout(row(*self._rule_widgets(marker, sentence.format_map(words)), STRETCH))
        for place, figure in _figures(rules).items():
            if place in self.critical:
                self.critical[place].setPlaceholderText(plain_number(figure))  # which an empty one stands for

    def _rule_widgets(self, marker: str, sentence: str) -> Iterator[QWidget]:
        parts = [(words, key) for words, key, _, _ in Formatter().parse(sentence)]
        for words, key in parts:
            if words.strip():
                yield label(words.strip())
            if key:
                spoken = "".join(
                    said + ("how many" if each == key else "so many" if each else "") for said, each in parts
                )
                self.critical[marker, key] = _field(f"Critical results: {spoken}", width=60)
                yield self.critical[marker, key]

    def _entered_rules(self) -> dict[str, Any]:
        by_marker: dict[str, dict[str, str]] = {marker: {} for marker, _ in self.critical}
        for (marker, key), text in _entered(self.critical).items():
            by_marker[marker][key] = text
        lead, *supporting = ({"marker": marker, **figures} for marker, figures in by_marker.items() if marker)
        return {"lead": lead, "supporting": supporting, **by_marker[""]}

    def _show_lab(self) -> None:
        overview = self._workspace.overview
        stored = (self._workspace.lab, overview.protocols, overview.protocol, overview.settings.protocols)
        if overview.disease != self._disease:
            self._lay_out_rules(overview.disease)
        for field in self.critical.values():
            field.setReadOnly(not self._workspace.may(Permission.CONFIGURE))
        if stored == self._shown:  # so that someone else's work does not wipe what is being typed
            return
        self._shown = stored

        def described(name: str) -> str:
            notes = ["in use"] if name in (overview.protocol, CARRIERS_PROTOCOL) else []
            notes += ["the lab’s"] if name in overview.settings.protocols else []
            return f"{name} ({', '.join(notes)})" if notes else name

        self.choice.offer({name: described(name) for name in overview.protocols})
        self._show_chosen(self._wanted if self._wanted in overview.protocols else overview.protocol)

    def _show_chosen(self, name: str) -> None:
        self._wanted, overview = name, self._workspace.overview
        self.choice.show_value(name)
        self.discard_button.setEnabled(name in overview.settings.protocols)
        self._show(overview.protocols[name])

    def _show(self, protocol: Protocol) -> None:
        self._its_model = protocol.model
        for key, field in self.own.items():
            _fill(field, getattr(protocol, key))
        figures = _figures(self._workspace.overview.disease.critical_rules.edited(protocol.critical))
        for place, field in self.critical.items():
            _fill(field, figures.get(place))
        for level, fields in self.steps.items():
            for key, field in fields.items():
                _fill(field, getattr(getattr(protocol, level), key, None) or None)

    def _load(self) -> None:
        if path := ask_file_to_open(self, "Load a protocol", (".json",)):
            self._workspace.jobs.start("Reading", lambda progress: Protocol.load(path), self._show)

    def _save(self) -> None:
        lab = self._workspace.lab
        steps = {level: _entered(step) or None for level, step in self.steps.items()}
        fields = {**_entered(self.own), **steps, "critical": self._entered_rules(), "model": self._its_model}
        self._wanted, self._shown = self.own["name"].text().strip().casefold(), ()
        self._workspace.perform("Saving", lambda progress: save_protocol(lab, fields), "Protocol saved.", refresh=True)

    def _discard(self) -> None:
        lab, name = self._workspace.lab, self.choice.currentData()
        if confirm(self, f"Discard the lab’s version of {name}?", FROM_NOW_ON, "Discard"):
            self._workspace.perform("Saving", lambda progress: discard_protocol(lab, name), "Discarded.", refresh=True)


class IncidenceEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.source, self._band_years = _field("Source"), 0.0
        self.rates: dict[int, QLineEdit] = {}
        self.carriers: dict[str, dict[int, QLineEdit]] = {}
        form = QFormLayout()
        form.addRow("Source", self.source)
        self._tables = column(spacing=6)
        actions = row(
            button("Load a file…", self._load),
            button("Back to OvScreen’s figures…", self._discard),
            STRETCH,
            button("Save", self._save, "primary"),
        )
        about = label(f"Every risk is her incidence times the model’s evidence. {FROM_NOW_ON}", "caption", wrap=True)
        self.setLayout(column(form, self._tables, about, acts := panel(actions), STRETCH, spacing=12, margin=16))
        workspace.offer(Permission.CONFIGURE, acts)
        self._shown: tuple[object, ...] = ()
        workspace.follow(self._lab_changed)

    def _lab_changed(self) -> None:
        stored = (self._workspace.lab, self._workspace.lab.actor, self._workspace.overview.incidence)
        if stored != self._shown:  # so that someone else's work does not wipe what is being typed
            self._shown = stored
            self._show_lab()

    def _show_lab(self) -> None:
        self._show(self._workspace.overview.incidence)

    def _add_table(self, title: str, figures: dict[int, float]) -> dict[int, QLineEdit]:
        fields = {age: _field(f"{title}, {age}", figure, 58) for age, figure in sorted(figures.items())}
        self._tables.addWidget(label(title, "strong"))
        self._tables.addLayout(
            row(
                *(column(label(str(age), "caption"), field, spacing=2) for age, field in fields.items()),
                STRETCH,
                spacing=4,
            )
        )
        return fields

    def _show(self, incidence: Incidence) -> None:
        clear(self._tables)
        _fill(self.source, incidence.source)
        self._band_years = incidence.band_years
        title = f"Per 100,000 women a year, in {incidence.band_years:g}-year bands from each age"
        self.rates = self._add_table(title, incidence.per_100000)
        self.carriers = {
            group: self._add_table(f"{group} carriers: the percentage diagnosed by each age", figures)
            for group, figures in incidence.cumulative_percent.items()
            if group not in self._workspace.overview.incidence.groups
        }
        for field in self.findChildren(QLineEdit):
            field.setReadOnly(not self._workspace.may(Permission.CONFIGURE))

    def _load(self) -> None:
        disease = self._workspace.overview.disease.name
        if path := ask_file_to_open(self, "Load incidence tables", (".json",)):
            self._workspace.jobs.start("Reading", lambda progress: incidence_in_file(path, disease), self._show)

    def _save(self) -> None:
        def texts(fields: dict[int, QLineEdit]) -> dict[int, str]:
            return {age: field.text() for age, field in fields.items()}

        carriers = {group: texts(fields) for group, fields in self.carriers.items()}
        self._store(
            {
                "source": self.source.text(),
                "band_years": self._band_years,
                "per_100000": texts(self.rates),
                "cumulative_percent": carriers,
            }
        )

    def _discard(self) -> None:
        if confirm(self, "Discard the lab’s own figures?", FROM_NOW_ON, "Discard"):
            self._store(None)

    def _store(self, fields: dict[str, Any] | None) -> None:
        lab, self._shown = self._workspace.lab, ()
        self._workspace.perform(
            "Saving", lambda progress: save_incidence(lab, fields), "Incidence saved.", refresh=True
        )
