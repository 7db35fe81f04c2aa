"""The planner: that its women are treated as a lab would treat them, and that its figures and errors are right."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from support.service import text_of

import ovscreen as api
from engine.core.errors import CancelledError
from engine.core.formatting import iso_date
from engine.core.progress import silent
from engine.domain.disease import usual_disease
from engine.domain.protocol import Category
from engine.domain.records import EventKind
from engine.pathway.calls import CallFor, Need
from engine.research.planner import running
from engine.research.planner.figures import Ratio, median_lead
from engine.research.planner.population import Population
from engine.research.planner.saving import add_protocol
from engine.research.planner.settings import PlanSettings
from engine.research.planner.simulated_service import LEAST_GAP_DAYS, Outcomes, SimulatedService
from engine.research.planner.strategies import strategies
from engine.service.follow_up.recording import record_event
from engine.service.scoring.score_table import file_scorer
from engine.simulation.noise import FixedNoise, FreshNoise
from engine.store import register
from engine.store.calls import read_calls

INCIDENCE = usual_disease().incidence
PUNCTUAL = {"attendance": 100, "follow_up_attendance": 100, "days_late": 0}


def simulated(place=0, **given):
    settings = PlanSettings.of({"women": 200, "years": 3, "intervals": [12], "multiples": [1]} | given)
    strategy = strategies(settings, file_scorer())[place]
    run = SimulatedService(Population(settings, INCIDENCE, strategy.markers, settings.women, 0), strategy, settings)
    return run, run.run(silent)


def a_woman_of_each_kind(run):
    """Between them they have every category, and every kind of call, cause and answer."""
    tests, chosen, met = run.tests.in_order(), [], set()
    for her, patient_id in enumerate(run.women.ids):
        kinds = {(call.call_for, call.cause, call.answer) for call in run.calls.get(patient_id, ())}
        kinds |= set(tests.category[tests.woman == her].tolist())
        if kinds - met:
            chosen.append(her)
            met |= kinds
    assert {kind[0] for kind in met if isinstance(kind, tuple)} == set(CallFor)
    assert met >= set(Category) - {Category.NONE}
    return tests.take(np.isin(tests.woman, chosen))


def as_pasted(run, tests):
    women, who = run.women, tests.woman
    columns = {
        "patient_id": women.ids[who],
        "date_of_birth": list(map(iso_date, women.birth_day[who])),
        "risk_group": women.risk_group[who],
        "menopause": women.stated_menopause(who, tests.day),
        "sample_date": list(map(iso_date, tests.day)),
    }
    results = {marker: women.results(marker, who, tests.day) for marker in run.strategy.markers}
    return pd.DataFrame(columns | results).to_csv(index=False)


@pytest.mark.parametrize(
    "given", [{"panels": "CA125+HE4"}, {"risk_group": "BRCA1", "intervals": [6], "multiples": [0.5], "years": 2}]
)
def test_simulated_women_get_the_same_categories_calls_and_dates_in_a_real_lab(service, given):
    run, _ = simulated(**given, **PUNCTUAL, scan_specificity=85)
    tests, lab = a_woman_of_each_kind(run), service.lab
    if "risk_group" in given:
        add_protocol(lab, run.strategy, "carriers")
        with pytest.raises(api.RefusalError, match="planned for BRCA1 carriers"):
            lab.change(protocol="carriers")
    turns = np.arange(len(tests)) - np.searchsorted(tests.woman, tests.woman)
    next_days = np.where(np.diff(tests.woman, append=-1) == 0, np.roll(tests.day, -1), np.inf)

    for turn in range(turns.max() + 1):
        now = tests.take(turns == turn)
        service.paste(as_pasted(run, now))
        for her, day, next_day in zip(run.women.ids[now.woman], now.day, next_days[turns == turn], strict=True):
            events = [event for event in run.events.get(her, ()) if day <= event.day < next_day]
            for event in events:
                record_event(lab, [her], event.kind, event.day, silent, note="Seen in clinic")
            if math.isfinite(next_day):
                need, due = service.needs(her)
                earliest = iso_date(max([day, *(event.day for event in events)]) + LEAST_GAP_DAYS)
                assert iso_date(next_day) == max(due, earliest)
                is_scanned = any(each.day == next_day and "scan" in each.kind for each in run.events.get(her, ()))
                assert (need == Need.SCAN) == is_scanned

    assert service.export().column("category") == [Category(each).word for each in tests.category]
    ids = sorted(set(run.women.ids[tests.woman]))
    with lab.database.reading() as connection:
        stored = read_calls(connection, register.find(connection, ids))

    def told(calls):
        return {
            her: [(c.call_for, c.cause, c.time, c.due_day, c.state, c.answer) for c in calls.get(her, ())]
            for her in ids
        }

    assert told(stored) == told(run.calls)


def test_a_single_cut_off_calls_exactly_those_who_reach_it():
    run, _ = simulated(place=-1, single_cutoffs=[30])
    levels = run.women.results("CA125", run.tests.woman, run.tests.day)
    assert (levels >= 30).sum() > 10
    assert ((run.tests.category >= Category.ELEVATED) == (levels >= 30)).all()


def test_each_input_does_what_it_says():
    hasty = {"scan_specificity": 0, "surgery_without_cancer": 100, "weeks_to_surgery": 0}
    run, usual = simulated(years=5, leaving=0, **PUNCTUAL, **hasty)
    is_untroubled = ~np.isfinite(run.women.hidden.onset)
    is_untroubled[run.tests.woman[run.tests.category > Category.NORMAL]] = False
    assert set(usual.tests[is_untroubled]) == {5} and usual.years[is_untroubled] == pytest.approx(5, abs=0.01)
    assert usual.operations[(usual.scans > 0) & ~np.isfinite(run.women.hidden.onset)].all()
    for her in np.flatnonzero(usual.screen_detected):
        operation = run.events[run.women.ids[her]][-1]
        assert operation.kind == EventKind.SURGERY and run.tests.day[run.tests.woman == her].max() < operation.day
        assert usual.lead_months[her] == pytest.approx((run.women.symptoms_day[her] - operation.day) / 30.44, rel=1e-3)

    run, timid = simulated(attendance=50, leaving=0, surgery_with_cancer=0, surgery_without_cancer=0)
    assert not timid.operations.any() and np.median(timid.tests) == 2
    assert timid.interval_cancers[run.women.symptoms_day < run.women.last_day].all()
    assert not timid.interval_cancers[~np.isfinite(run.women.symptoms_day)].any()


@pytest.mark.parametrize("group", ["population", "BRCA1"])
def test_weights_take_the_enriched_tumours_back_to_their_incidence(group):
    women = Population(PlanSettings.of({"risk_group": group, "years": 2}), INCIDENCE, (), 20_000, 0)
    has_tumour = np.isfinite(women.hidden.onset)
    assert has_tumour.mean() > 0.05 and women.weight.mean() == pytest.approx(1, abs=0.01)
    assert women.weight[has_tumour].sum() == pytest.approx(women.hidden.tumour_chance.sum(), rel=0.07)


def test_fixed_noise_is_like_fresh_noise_and_does_not_depend_on_her_other_tests():
    who, random = np.arange(20_000), np.random.default_rng(1)
    fixed, fresh = FixedNoise(len(who), ["CA125"], 0.2, random), FreshNoise(len(who), ["CA125"], random)

    def shape(noise):
        first, second = (noise.draw("CA125", who, np.full(len(who), years)).result for years in (0, 6 / 52))
        assert np.mean(abs(first) > 3) > 0.0045  # a normal's tails would hold 0.0027
        return first.std(), np.corrcoef(first, second)[0, 1]

    assert shape(fixed) == pytest.approx(shape(fresh), abs=0.03)
    assert shape(fixed) == shape(fixed)


def test_errors_are_the_spread_between_seeds():
    def estimates(seed):
        random = np.random.default_rng(seed)
        is_case, years = random.random(500) < 0.3, random.uniform(1, 5, 500)
        weight, luck = np.where(is_case, 0.02, 1.4), random.random(500)
        first, second = (Ratio.of(is_case & (luck < share), years, weight) for share in (0.7, 0.8))
        leads = Outcomes(*[weight] * 8, lead_months=np.where(is_case, random.exponential(8, 500), np.nan))
        return first.estimate, (second - first).estimate, median_lead(leads)

    values, errors = np.array([estimates(seed) for seed in range(400)]).T
    assert errors.mean(axis=1) == pytest.approx(values.std(axis=1), rel=0.12)


def test_the_command_and_the_function_write_the_same_plan(ovscreen, score, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "WOMEN_AT_A_TIME", 100)
    options = ("--intervals", "12,6", "--multiples", "1", "--women", 150, "--years", 2, "--scan-cost", 99.5)
    outcome = ovscreen("plan", "--out", tmp_path / "plan", *options)
    assert outcome.status == 0 and "Simulate more women" in outcome.err
    plan = api.plan(intervals=[6, 12], multiples=1, women=150, years=2, scan_cost=99.5)
    table = pd.read_csv(tmp_path / "plan" / "strategies.csv")
    pd.testing.assert_frame_equal(table.select_dtypes("number"), plan.strategies.select_dtypes("number"))

    assert table.strategy.tolist() == [f"{m} months, CA125 {rule}" for m in (6, 12) for rule in ("risk", "≥ 35")]
    assert table.interval_months.tolist() == [6, 6, 12, 12] and table.reference.tolist() == ["no", "no", "yes", "no"]
    for name in ("median_lead_months", "tests", "scans", "operations", "screen_detected", "interval_cancers", "cost"):
        assert table[f"{name}_error"].notna().all()
    spent = 25 * table.tests + 99.5 * table.scans + 500 * table.assessments + 6000 * table.operations
    assert table.cost.tolist() == pytest.approx(spent.tolist(), rel=1e-5)
    assert table.extra_scans.tolist() == pytest.approx((table.scans - table.scans[2]).tolist(), abs=0.01)
    for row in table.itertuples():
        is_beaten = ((table.cost < row.cost) & (table.screen_detected >= row.screen_detected)).any()
        assert (row.on_frontier == "no") == is_beaten

    text = " ".join(text_of((tmp_path / "plan" / "report.pdf").read_bytes()).split())
    for words in ("rest on simulated tumours", "nothing about deaths", "UKCTOCS", "Scan: 99.5", "not a certified"):
        assert words in text
    plan.save_protocol("6 months, CA125 risk", saved := tmp_path / "saved.json")
    assert json.loads(saved.read_text()) == json.loads((tmp_path / "plan" / table.protocol[0]).read_text())
    scored = score("patient_id,date_of_birth,sample_date,CA125\nA,1960-01-01,2020-03-01,12\n", "--protocol", saved)
    assert scored.column("next_due") == ["2020-09-01"]
    with pytest.raises(api.RefusalError, match="cannot be a protocol"):
        plan.save_protocol("6 months, CA125 ≥ 35", saved)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--scan-specificity 0.95", "give 95"),
        ("--intervals 2", "shorter than an Intermediate"),
        ("--intervals six", "--intervals"),
        ("--intervals 18 --risk-group brca1", "never tested less often"),
        ("--risk-group BRCA3", "no risk group"),
        ("--panels HE4", "needs CA125"),
        ("--panels CA125+CRP", "CA125 and HE4"),
        ("--multiples 100", "higher risk than the one before"),
        ("--youngest 80", "older than the oldest"),
        ("--oldest 85", "would pass 90"),
        ("--attendance 101", "--attendance"),
        ("--protocol russell", "categories of its own"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(ovscreen, tmp_path, options, words):
    outcome = ovscreen("plan", "--out", tmp_path / "plan", *options.split())
    assert outcome.status == 2 and words in outcome.err and not (tmp_path / "plan").exists()


def test_progress_only_grows_and_can_stop_the_plan():
    shares = []

    def watch(stage, done):
        shares.append(done)
        if done > 0.6:
            raise CancelledError

    settings = PlanSettings.of({"women": 100, "years": 1, "intervals": [12], "multiples": [1]})
    with pytest.raises(CancelledError):
        running.compare_strategies(settings, file_scorer(), watch)
    assert shares == sorted(shares)
