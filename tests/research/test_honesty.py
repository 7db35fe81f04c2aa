"""An evaluation must be able to fail: on noise, on a model that is wrong, and on the women that it was fitted to."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from support.files import history
from support.studies import figures, indexed, known_cohort, known_model

import ovscreen as api
from engine.core.columns import repeated
from engine.domain.cohort import Cohort
from engine.domain.disease import usual_disease
from engine.methods.registry import METHODS
from engine.methods.seen_women import count_seen, remembered
from engine.research.evaluation.analyses import ensembles

QUICK = {"methods": ["peb"], "panels": ["CA125"], "folds": 2, "repeats": 1}


def tabled(times=1):
    return lambda age: times * usual_disease().incidence.annual(age, repeated("population", len(age)))


@pytest.fixture
def model_file(text_file):
    return lambda *how: text_file(json.dumps(known_model(*how)), "known.json")


@pytest.fixture(scope="module")
def programme():
    return api.simulate("screening", women=1500, enrich=30, seed=3)


def labelled_at_random(women, case_rounds, control_rounds, seed):
    """Healthy women in a programme with repeats. A third are called cases, and each side's histories are cut."""
    table, random = api.simulate("screening", women=women, enrich=0, seed=seed), np.random.default_rng([seed, 9])
    woman = pd.factorize(table.patient_id)[0]
    is_case = random.random(women) < 1 / 3
    rounds = np.where(is_case, random.integers(*case_rounds, women), random.integers(*control_rounds, women))
    kept = (table.visit_type == "annual").groupby(woman).cumsum() <= rounds[woman]
    last = table.sample_date.where(kept & (table.visit_type == "annual")).groupby(woman).transform("max")
    table["outcome"] = np.where(is_case[woman], "case", "control")
    table["diagnosis_date"] = (last + pd.Timedelta(days=220)).where(is_case[woman])
    return table[kept]


def assert_all_at_chance(study):
    areas = study.metrics[(study.metrics.metric == "auc") & (study.metrics.analysis != "by-fold")]
    errors = (areas.estimate - 0.5).abs() / ((areas.upper - areas.lower) / 3.92)
    assert errors.max() < 3.3, areas[errors >= 3.3]
    return errors


def test_with_random_labels_every_auc_of_every_method_is_at_chance(monkeypatch):
    monkeypatch.setattr(ensembles, "_time_groups", lambda *given: pd.DataFrame())  # ten more fits, and no metric
    table = labelled_at_random(600, (2, 6), (6, 9), seed=5)
    study = api.evaluate(table, list(METHODS), panels=["CA125"], folds=2, repeats=1, iterations=100)
    assert set(study.metrics.method) == set(METHODS)
    assert len(errors := assert_all_at_chance(study)) >= 8 * len(METHODS) and (errors > 1.96).mean() < 0.15
    assert not {"predicted-over-observed", "observed-over-expected", "brier"} & set(study.metrics.metric)
    said = " ".join(study.findings)
    assert "its risks cannot be trusted" in said and "no lead time beyond" in said and "within chance of 1" not in said


@pytest.mark.parametrize(("cases", "controls"), [((1, 4), (7, 9)), ((6, 9), (2, 4))])
def test_it_is_the_matching_that_keeps_length_from_counting(cases, controls):
    table = labelled_at_random(900, cases, controls, seed=2)
    if cases > controls:  # their last screens come four years later, and this network would learn that too
        table["date_of_birth"] += pd.to_timedelta(round(365.25 * 4.5) * (table.outcome == "case"), "D")
    options = {"methods": ["lstm"], "as_published": True, "epochs": 30, "panels": ["CA125"], "folds": 2, "repeats": 1}
    assert figures(api.evaluate(table, unmatched=True, **options)).estimate["last-visit", "auc"] > 0.9
    assert_all_at_chance(api.evaluate(table, **options))


def test_a_study_whose_cases_are_older_is_told_so():
    table = labelled_at_random(300, (2, 6), (2, 9), seed=1)
    assert "age alone" not in " ".join(api.evaluate(table, **QUICK).findings)
    table["date_of_birth"] -= pd.to_timedelta(3650 * (table.outcome == "case"), "D")
    assert "Cases are older than controls" in " ".join(api.evaluate(table, **QUICK).findings)


def test_noise_taken_as_a_cohort_is_not_called_calibrated_and_gives_no_protocol(tmp_path):
    study = api.evaluate(labelled_at_random(300, (2, 6), (2, 9), seed=1), models="starter", design="cohort")
    assert "its risks cannot be trusted" in " ".join(study.findings)
    assert figures(study).upper["calibration", "slope"] < 0.5
    study.save(tmp_path)
    assert not (tmp_path / "protocol.json").exists()
    with pytest.raises(api.RefusalError, match="no recalibration can mend"):
        api.recalibrate(labelled_at_random(300, (2, 6), (2, 9), seed=1))


def test_a_model_that_overstates_threefold_is_said_to_and_recalibration_mends_it(model_file):
    """Cancers are 30 times as common as the tables say, and the model has them 90 times."""
    table, fresh = (known_cohort(6000, seed, tabled(30), shift=1) for seed in (1, 2))
    wrong = model_file(90, 1)
    study = api.evaluate(table, models=wrong, design="cohort")
    ratio = figures(study).loc["calibration", "observed-over-expected"]
    assert ratio.lower < 0.36 < ratio.upper < 0.45  # a little over a third, as a risk cannot pass 1
    assert "it overstates risk" in " ".join(study.findings)
    assert "overstates" not in " ".join(api.evaluate(table, models=wrong).findings)

    mended = api.recalibrate(table, wrong, design="cohort")
    after = api.evaluate(fresh, models=mended, design="cohort")
    for metric in ("observed-over-expected", "slope"):
        assert figures(after).lower["calibration", metric] < 1 < figures(after).upper["calibration", metric]
    assert after.scores.score.tolist() == api.score(fresh, wrong).score.tolist()
    assert after.is_validation and not api.evaluate(table, models=mended).is_validation


def test_cases_and_controls_recalibrate_the_likelihood_ratios_and_take_the_incidence_given(model_file):
    table = known_cohort(3000, 1, tabled(100), shift=1)
    mended = api.recalibrate(table, model_file(5, 2), incidence=400)  # twice too steep, and five times too high
    risks = api.score(known_cohort(3000, 2, tabled(0)), mended).risk
    assert mended._file.card.recalibration.slope == pytest.approx(0.5, abs=0.06)
    assert risks.mean() == pytest.approx(0.004, rel=0.1)


def test_short_follow_up_is_censored_in_evaluations_and_fits_and_biases_nothing(model_file):
    table = known_cohort(9000, 1, tabled(100), rounds=2, shift=0.5, follow_up=(0, 1.2))
    followed = table[(table.outcome == "case") | (table.followed_to_age - table.age >= 0.998)]
    study = api.evaluate(table, models=model_file(105, 0.5), design="cohort")
    assert len(study.scores) == len(followed) < 0.7 * len(table)
    ratio = figures(study).loc["calibration", "observed-over-expected"]
    assert ratio.lower < 1 < ratio.upper < (study.scores.years_to_diagnosis <= 1).sum() / study.scores.risk.sum()
    assert f"{len(followed):,} visits" in api.fit(table, "peb").trained_on
    assert "no followed_to" not in " ".join(study.findings)
    assert "no end of follow-up" in " ".join(
        api.evaluate(table.drop(columns="followed_to_age")[:900], **QUICK).findings
    )


def test_repeats_are_history_and_never_screens_and_the_file_says_which_they_are(programme):
    def found(table, **options):
        study = api.evaluate(table, **QUICK, **options)
        return figures(study).estimate["last-visit", "curve-sensitivity-at-99"], study.scores

    (routine, scores), (flattered, _) = found(programme), found(programme, visits="all")
    assert routine < flattered - 0.03
    assert (scores.visit_type == "repeat").tolist() == (programme.visit_type == "repeat").tolist()
    assert not scores[scores.visit_type == "repeat"].filter(like="_weight").any(axis=None)
    assert found(programme.drop(columns="visit_type"))[0] == pytest.approx(routine, abs=0.03)
    assert found(programme.assign(visit_type="annual"))[0] == flattered


def test_a_cohorts_ppv_is_counted_and_an_incidence_governs_every_table_or_none(programme):
    cohort = api.evaluate(programme, design="cohort", **QUICK)
    screens = cohort.scores[cohort.scores.by_screen_weight > 0]
    flagged = screens[screens.score > screens.by_screen_threshold_90]
    assert figures(cohort).estimate["by-screen", "ppv-at-90"] == pytest.approx((flagged.outcome == "case").mean())
    assert api.evaluate(programme, design="cohort", incidence=500, **QUICK).metrics.equals(cohort.metrics)

    low, high = (figures(api.evaluate(programme, incidence=each, **QUICK)).estimate for each in (20, 40))
    for key in (("by-screen", "ppv-at-90"), ("rule-scan", "ppv")):
        assert high[key] / low[key] == pytest.approx(2, rel=0.02)
    assert low["programme", "scans-a-cancer"] / high["programme", "scans-a-cancer"] == pytest.approx(2, rel=0.02)
    everyone = high["decision-curve", "net-benefit-of-all-at-1-in-10000"]
    assert everyone == pytest.approx(40e-5 - (1 - 40e-5) / 9999)


def test_the_two_by_two_is_of_the_rule_that_the_lab_runs(programme, blind_model):
    """The model sees nothing, so all that is flagged is by a guard or a critical rule."""
    study, scored = api.evaluate(programme, models=blind_model, design="cohort"), api.score(programme, blind_model)
    assert study.scores.category.tolist() == scored.category.tolist()
    occurs = (programme.diagnosis_date - programme.sample_date).dt.days <= 365
    severe = (scored.category == "Severe") & (programme.visit_type == "annual")
    table = figures(study).estimate["rule-severe"]
    assert (table["true-positives"], table["false-positives"]) == ((severe & occurs).sum(), (severe & ~occurs).sum())
    assert table["true-positives"] > 0 == (study.scores.risk > 0.2).sum()
    assert table.iloc[:].filter(regex="tives$").sum() == (programme.visit_type == "annual").sum()


def test_a_band_with_one_side_empty_gets_no_made_up_figure(model_file):
    table = known_cohort(400, 1, tabled(200), shift=7)
    study = api.evaluate(table, models=model_file(0.05, 3))
    assert (
        figures(study).estimate["rule-severe", "true-positives"]
        > 0
        == figures(study).estimate["rule-severe", "false-positives"]
    )
    assert not {("rule-severe", "ppv"), ("decision-curve", "net-benefit-at-1-in-5")} & set(figures(study).index)
    bands = study.tables["Fixed parameters, by band"]
    is_lopsided = (bands.iloc[:, 1:3] == "0").any(axis=1)
    assert is_lopsided.any() and ((bands.Observed == "Too few") == is_lopsided).all()
    assert (bands["95% interval"] == "").equals(is_lopsided)
    top = api.evaluate(table, models=model_file(0.05, 3), design="cohort").tables["Fixed parameters, by band"].iloc[-1]
    assert (top["Other screens"], top.Observed) == ("0", "100%") and top["95% interval"].endswith("% to 100%")


def test_women_that_a_model_was_fitted_to_are_known_by_their_data(programme):
    first = programme.patient_id < "SIM-00801"
    model = api.fit(programme[first], "peb", ["CA125"])

    def said(table):
        study = api.evaluate(table, models=model)
        assert study.is_validation == ("not a validation" not in study.findings[0])
        return study.findings[0]

    disguised = api.read(programme[first]).sample(frac=1, random_state=1).drop(columns=["sample_date", "date_of_birth"])
    disguised["diagnosis_age"] = disguised.age + (disguised.pop("diagnosis_date") - programme.sample_date).dt.days / 365
    disguised = disguised.assign(patient_id="X" + disguised.patient_id.str[::-1], age=disguised.age.round(2))
    assert "not a validation" in said(disguised)
    assert "not a validation" in said(programme[first].groupby("patient_id").head(4))
    estimate = re.search(r"about (\d+) of these 900", said(programme[programme.patient_id > "SIM-00600"]))
    assert int(estimate[1]) == pytest.approx(200, abs=40)  # three standard errors, as many strangers match
    assert "not a validation" not in said(programme[~first])


@pytest.mark.parametrize(
    ("fitted", "visits", "tested"),
    [("CA125 HE4", 5, "CA125"), ("CA125", 5, "CA125 HE4"), ("CA125 HE4", 2, "CA125 HE4")],
)
def test_women_are_known_with_other_markers_and_after_more_visits(fitted, visits, tested):
    def women(seed, markers, visits=5):
        ages, *values = np.random.default_rng(seed).lognormal(3.5, 0.3, (3, 300, 5)).round(1)[..., :visits]
        results = {m: each.ravel() for m, each in zip(("CA125", "HE4"), values, strict=True) if m in markers.split()}
        return Cohort(np.arange(301) * visits, ages.ravel(), np.zeros(ages.size, dtype=bool), results)

    markers = ("HE4", "CA125")
    kept = remembered(women(0, fitted, visits), markers, np.zeros(0, np.uint64))
    assert [count_seen(women(seed, tested), markers, kept) for seed in (0, 1)] == [300, 0]


def test_the_top_knot_of_a_calibration_is_no_cases_own_score():
    table = api.simulate("screening", women=500, enrich=30, seed=1)
    model = api.fit(table, "cutoff")
    knots = model._file.card.calibration.scores
    assert (api.score(table, model).score - knots[-1]).abs().min() > 1e-9


def test_a_model_cannot_show_that_one_woman_was_fitted_to():
    def women(seed):
        random = np.random.default_rng(seed)
        results = {"CA125": random.lognormal(2.6, 0.4, 5000).round(1)}
        return Cohort(np.arange(0, 5001, 5), random.uniform(50, 70, 5000), np.zeros(5000, dtype=bool), results)

    kept, strangers = remembered(women(0), ("CA125",), np.zeros(0, np.uint64)), women(1)
    assert (len(kept) <= 1000, count_seen(women(0), ("CA125",), kept), count_seen(strangers, ("CA125",), kept)) == (
        True,
        1000,
        0,
    )
    assert np.isin(remembered(strangers, ("CA125",), kept[:0]), kept).mean() > 0.15


def test_a_model_of_logarithms_does_not_keep_the_highest_womans_result(tmp_path):
    table = known_cohort(100, 1, lambda age: np.full(len(age), 0.12), 2, 2)
    table = table.assign(X=np.log(table.pop("CA125")))
    api.fit(table, "peb", "X", transform="none").save(tmp_path / "m.ovmodel")
    with zipfile.ZipFile(tmp_path / "m.ovmodel") as file:
        assert json.loads(file.read("manifest.json"))["parameters"]["highest"] == {"X": np.ceil(table.X.max())}


def test_strangers_with_coarse_results_are_not_taken_for_them():
    def coarse(seed):
        return known_cohort(1500, seed, tabled(100), rounds=1).round({"CA125": 0})

    model = api.fit(coarse(0), "cutoff")
    assert [api.evaluate(coarse(seed), models=model).is_validation for seed in range(5)] == [False] + [True] * 4


def test_the_command_and_every_page_say_not_a_validation(evaluate, fit, cohort):
    model = fit(cohort, "--method", "peb").path
    done = evaluate(cohort.rename(cohort.with_name("other.csv")), "--model", model)
    assert "not a validation" in done.err and all("not a validation" in page for page in done.pages)


def test_an_exported_protocol_is_one_models_and_keeps_severe_and_the_critical_rules(
    evaluate, fit, score, cohort, protocol_file
):
    options = ("--iterations", 400, "--protocol", protocol_file(critical={"ca125": 150}))
    done = evaluate(cohort, "--methods", "changepoint-published", "--panels", "CA125", "--repeats", 1, *options)
    protocol, rising = done.folder / "protocol.json", history("12 13 12 45 120")
    saved = json.loads(protocol.read_text())
    assert (saved["severe"]["one_in"], saved["critical"]["lead"]["severe_level"]) == (5, 150)
    same = fit(cohort, "--method", "changepoint-published", "--markers", "CA125", "--iterations", 400).path
    for model in (same, done.folder / "protocol.ovmodel"):
        assert score(rising, "--protocol", protocol, "--model", model).column("category")[-1] == "Severe"
    for refused in (
        score(rising, "--protocol", protocol),
        evaluate(cohort, "--model", "starter", "--protocol", protocol),
    ):
        assert refused.status == 2 and "would be wrong for another" in refused.err


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ensemble"])
def test_a_marker_that_falls_does_as_well_as_its_mirror_image(method):
    rising = api.simulate("case-control").rename(columns={"CA125": "albumin"})
    falling = rising.assign(albumin=200 / rising.albumin)
    areas = []
    for table in (rising, falling):
        model = api.fit(table, method, ["albumin"], iterations=300)
        last = api.score(table, model).groupby("patient_id").score.last().rank()
        is_case = table.groupby("patient_id").outcome.last() == "case"
        areas.append((last[is_case].mean() - 22.5) / 180)
    assert areas[1] == pytest.approx(areas[0], abs=0.03) and areas[1] > 0.8
    assert ("Markers that fall in disease" in model.tables) == (method != "panel")


def test_a_fall_is_told_can_be_stated_and_never_excuses_reversed_outcomes():
    table = api.simulate("case-control")
    table["albumin"] = 200 / table.CA125
    assert "albumin falls in cases" in " ".join(api.evaluate(table, **QUICK | {"panels": ["albumin"]}).findings)
    stated = api.fit(table[table.outcome == "control"], "cutoff", ["albumin"], falling="albumin", cutoff=5)
    assert ((api.score(table, stated).score > 0) == (table.albumin < 5)).all()
    swapped = table.assign(outcome=table.outcome.map({"case": "control", "control": "case"})).drop(
        columns="diagnosis_date"
    )
    assert not api.fit(swapped, "peb", ["CA125"]).is_sound


def test_subgroups_by_age_any_specificity_and_the_size_of_study(programme):
    own = figures(api.evaluate(programme, specificity=[97.5], ages=[65], precision=10, **QUICK)).estimate
    assert own["age=under 65", "cases"] + own["age=65 and over", "cases"] == own["last-visit", "cases"]
    assert own["by-screen", "specificity-at-97.5"] == pytest.approx(0.975, abs=0.005)
    assert own["lasting-alarm", "chance-share"] == pytest.approx(0.025, abs=0.012)
    assert own["study-size", "cancers-for-observed-over-expected"] == 423
    assert 50 < own["study-size", "cancers-for-sensitivity"] < 97


def test_two_locked_models_each_get_a_verdict(programme):
    study = api.evaluate(programme, models=["starter", "starter-lstm"], design="cohort")
    assert " ".join(study.findings).count("it understates risk") == 2
    assert indexed(study.metrics).estimate["lstm", "CA125+HE4", "last-visit", "delong-p"] > 0
