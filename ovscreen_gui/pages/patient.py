"""One woman: her risk, what to do, why, and where each result came from."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine.formatting import shortened
from engine.reports.patient import PatientPage, VisitLine
from ovscreen_gui.chart_view import ChartView
from ovscreen_gui.tables import Cell, Table
from ovscreen_gui.widgets import STRETCH, button, column, label, panel, restyle, row, scrolling, show_text


class PatientView(QWidget):
    def __init__(self, preview: Callable[[], None], save: Callable[[], None]) -> None:
        super().__init__()
        self.page: PatientPage | None = None
        self.title, self.facts = label(kind="title", wrap=True), label(kind="muted", wrap=True)
        self.print_button, self.save_button = button("", preview, "primary"), button("", save)
        self.category, self.risk, self.prior = (label(kind="figure") for _ in range(3))
        self.sample, self.risk_caption, self.prior_caption = (label(kind="caption") for _ in range(3))
        self.action, self.explanation = label(kind="heading", wrap=True), label(wrap=True)
        figures = row(
            column(self.sample, self.category, spacing=0),
            column(self.risk_caption, self.risk, spacing=0),
            column(self.prior_caption, self.prior, spacing=0),
            STRETCH,
            spacing=36,
        )
        self.verdict = panel(column(figures, self.action, self.explanation, spacing=5, margin=12))
        self.timeline = ChartView()
        self.visits = Table("Her visits")
        self.method = label(kind="caption", wrap=True)

        identity = column(self.title, self.facts, spacing=0)
        body = column(self.verdict, self.timeline, self.visits, self.method, STRETCH, spacing=10, grow=self.timeline)
        body.setContentsMargins(0, 0, 4, 0)
        self.setLayout(
            column(row(identity, self.save_button, self.print_button, grow=identity), scrolling(panel(body)))
        )

    def set_selected(self, count: int) -> None:
        self.print_button.setText(f"Print {count:,} reports…" if count > 1 else "Print…")
        self.save_button.setText(f"Save {count:,} PDFs…" if count > 1 else "Save PDF…")

    def show_page(self, page: PatientPage) -> None:
        self.page = page
        self.title.setText("  ·  ".join(filter(None, [page.patient_id, shortened(page.name, 80)])))
        self.facts.setText("  ·  ".join(f"{name}: {value}" for name, value in page.facts))
        self.sample.setText(f"Latest sample: {page.sample}")
        self.category.setText(f"{page.badge.shape} {page.badge.word}")
        restyle(self.category, "tone", page.badge.tone)
        restyle(self.verdict, "tint", page.badge.tone)
        self.risk_caption.setText(page.risk_caption)
        self.risk.setText(page.risk or "Not given")
        show_text(self.prior_caption, page.prior and page.prior_caption)
        show_text(self.prior, page.prior)
        self.action.setText(page.instruction)
        show_text(self.explanation, " ".join(page.explanation))
        self.timeline.show_charts(page.charts)
        headers = ["Sample", "Age", *page.markers, "Risk", "Category", "From"]
        numeric = range(1, len(headers) - 2)
        headers += ["Notes"] * any(visit.notes for visit in page.visits)
        self.visits.fill_with(headers, list(map(_cells, page.visits)), numeric)
        self.method.setText("\n".join(f"{topic}: {text}" for topic, text in page.method))


def _cells(visit: VisitLine) -> list[Cell]:
    return [
        Cell(visit.when),
        Cell(visit.age),
        *(Cell(result, tip=visit.trace) for result in visit.results),
        Cell(visit.risk),
        Cell(f"{visit.badge.shape} {visit.badge.word}", visit.badge.tone),
        Cell(visit.source, "muted", tip=visit.trace),
        Cell(visit.notes, "muted"),
    ]
