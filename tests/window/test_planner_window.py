"""The Planner page, driven as the head of a service would drive it."""

from ovscreen_gui.pages.planner.protocol_dialog import ProtocolDialog


def test_a_strategy_is_compared_saved_and_kept_as_a_protocol(user, tmp_path):
    user.window.go_to("Planner")
    user.settle()
    page = user.window.pages.planner
    fields = page.inputs.fields
    for name, value in (("women", 100), ("years", 2), ("test_cost", 12.35)):
        fields[name].setValue(value)
    fields["multiples"].setText("2")
    fields["intervals"].setText("two")
    user.click("Compare")
    assert "“Intervals, months”" in page.problem.text() and page.comparison is None

    fields["intervals"].setText("6")
    page.run_button.click()
    assert page.unsaved and not page.inputs.isEnabled()
    user.window.workspace.jobs.cancel()
    user.settle()
    assert page.comparison is None and page.run_button.isEnabled() and not page.unsaved

    user.click("Compare")
    assert page.comparison.settings.test_cost == 12.35
    assert user.column(page.table, "Strategy") == ["A: 6 months, CA125 risk ×2", "B: 6 months, CA125 ≥ 35"]
    assert len(page.chart.plots) == 1 and page.unsaved
    page.table.select_rows([1])
    assert not page.protocol_button.isEnabled()
    page.table.select_rows([0])
    user.click("Save as a protocol…")
    user.click("Save", user.window.findChild(ProtocolDialog))
    overview = user.window.workspace.overview
    kept = overview.protocols["population-6-months-x2"]
    assert (kept.normal.months, kept.elevated.one_in, overview.protocol) == (6, 250, "ukctocs")
    assert "simulated women" in kept.source

    user.answer("getExistingDirectory", str(tmp_path))
    user.click("Save the report…")
    assert {path.name for path in tmp_path.glob("plan-*/*")} == {"report.pdf", "strategies.csv", "protocols"}
    assert not page.unsaved
