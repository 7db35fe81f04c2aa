"""A lab's own validation: the markers that it has, the rival that it must beat, and the ways a cohort misleads."""

import re
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.studies import figures, indexed, known_cohort

import ovscreen as api
from engine.research.evaluation.analyses.adjusted import Groups
from engine.research.evaluation.analyses.estimates import Estimate
from engine.research.evaluation.analyses.matching import Contrast
from engine.research.evaluation.report.findings import _like_chance

QUICK = {"methods": "cutoff", "panels": "CA125", "split": 60}


def screened(shift, women=500, rounds=2):
    return known_cohort(women, 1, lambda age: np.full(len(age), 0.12), rounds, shift)


@pytest.fixture(scope="module")
def programme():
    """CA125 alone."""
    return api.simulate("screening", women=400, enrich=40, seed=3).drop(columns="HE4")


@pytest.fixture(scope="module")
def carriers():
    """Screened every four months, so that a cancer has up to three screens in its year."""
    return api.simulate("carriers", women=250, enrich=5, seed=7).drop(columns="HE4")


@pytest.mark.parametrize(("model", "with_he4"), [("starter", 0), ("starter-lstm", 0), ("starter", 3)])
def test_a_lab_with_little_or_no_he4_can_validate_and_recalibrate(programme, model, with_he4):
    table = programme.assign(HE4=pd.Series([55.0] * with_he4)) if with_he4 else programme
    study = api.evaluate(table, models=model, design="cohort")
    assert study.scores.risk.tolist() == pytest.approx(api.score(table, model).risk.tolist())
    assert set(study.scores.panel) == {"CA125+HE4" if with_he4 else "CA125"}
    assert ("no HE4" in " ".join(study.findings)) == (not with_he4) and study.tables
    assert api.recalibrate(table, model, design="cohort").markers == ["CA125", "HE4"]


@pytest.mark.parametrize("scheme", [{"folds": 2}, {"split": 50}])
def test_a_locked_model_is_compared_with_a_fitted_method_on_the_same_women(programme, scheme):
    study = api.evaluate(programme, "cutoff", "starter", **scheme)
    locked, fitted = (study.scores[study.scores.method == name] for name in ("changepoint", "cutoff"))
    assert np.array_equal(*(each[["repeat", "fold", "patient_id", "age"]] for each in (locked, fitted)))
    own = indexed(study.metrics).estimate.droplevel("panel")
    gain = own["changepoint", "last-visit", "auc"] - own["cutoff", "last-visit", "auc"]
    assert own["changepoint", "last-visit", "auc-difference"] == pytest.approx(gain) and study.tables
    taken = fitted.query("repeat == 1 and within_horizon_weight > 0 and outcome == 'case'")
    if "split" in scheme:
        assert own["changepoint", "at-the-cut-off", "baseline-sensitivity"] == pytest.approx((taken.score >= 0).mean())
    assert "With no more false alarms than a CA125 cut-off of 35" in " ".join(study.findings)


def test_cancers_beyond_the_horizon_leave_the_headline_alone():
    table = screened(2.5)
    late = table.patient_id.isin(table.patient_id[table.outcome == "control"].unique()[:60])
    last_age = table.groupby("patient_id").age.transform("max")
    table.loc[late, "outcome"], table.loc[late, "diagnosis_age"] = "case", last_age + 3
    study, without = (api.evaluate(each, models="starter") for each in (table, table[~late]))
    own = figures(study).estimate
    area, found = own["within-horizon", "auc"], own["within-horizon", "sensitivity-at-90"]
    assert (
        area == pytest.approx(figures(without).estimate["last-visit", "auc"]) and area > own["last-visit", "auc"] + 0.1
    )
    assert f"{area:.3f}" in study.findings[1] and f"finds {found:.0%}" in study.findings[1]
    assert "Another 60 cancers" in study.findings[2] and "interval cancers" not in " ".join(study.findings)


@pytest.mark.parametrize(
    ("column", "of_cases", "of_controls", "words"),
    [
        ("site", 0.8, 0.3, "Within the same site, the AUC is 0."),
        ("lot", 0.7, 0, "which is no better than chance"),
        ("platform", 1, 0, "cannot test a method"),
        ("site", 0.5, 0.5, "That is no better than chance"),
    ],
)
def test_a_batch_that_reads_high_is_not_taken_for_skill(column, of_cases, of_controls, words):
    table = screened(0)
    draw = np.random.default_rng(2).random(500)[pd.factorize(table.patient_id)[0]]
    is_high = draw < np.where(table.outcome == "case", of_cases, of_controls)
    table = table.assign(CA125=table.CA125 * np.where(is_high, 2, 1), **{column: np.where(is_high, "North", "South")})
    study = api.evaluate(table, **QUICK)
    assert words in study.findings[1] and (f"differ in {column}" in study.findings[1]) == (of_cases != of_controls)
    assert "cannot be trusted" in (said := " ".join(study.findings)) and "An alarm that stays on" not in said
    if column == "lot":
        with pytest.raises(api.RefusalError, match="differ in lot"):
            api.recalibrate(table)


def test_a_few_cases_who_share_a_lot_with_controls_show_no_skill():
    table = screened(2.5, women=300)
    is_apart = (table.outcome == "case") & (pd.factorize(table.patient_id)[0] % 3 > 0)
    table = table.assign(lot=np.where(is_apart, "L2", "L1"))
    said = " ".join(api.evaluate(table, models="starter").findings)
    assert "under half of the cases" in said and "cannot be trusted" in said
    with pytest.raises(api.RefusalError, match="differ in lot"):
        api.recalibrate(table)


@pytest.mark.parametrize(
    ("of_controls", "panels", "is_warned"), [(0.2, "CA125+HE4", True), (0.2, "CA125", False), (0.9, "CA125+HE4", False)]
)
def test_a_marker_measured_mostly_in_cases_is_not_taken_for_skill(of_controls, panels, is_warned):
    table, random = screened(0), np.random.default_rng(2)
    is_measured = random.random(len(table)) < np.where(table.outcome == "case", 0.9, of_controls)
    table["HE4"] = np.where(is_measured, random.lognormal(4, 0.3, len(table)).round(1), np.nan)
    study = api.evaluate(table, **QUICK | {"panels": panels})
    assert ("differ in choice of markers" in study.findings[1]) == is_warned
    assert ("within-choice-of-markers" in study.numbers) == is_warned
    assert "no better than chance" in study.findings[1] and study.tables


@pytest.mark.parametrize(("of_cases", "reads", "is_refused"), [(0.8, 1.3, True), (0.8, 1, False), (0.2, 1.3, False)])
def test_a_recalibration_is_refused_if_the_cases_lot_reads_high(of_cases, reads, is_refused):
    table = screened(2.5, women=300)
    is_new = np.random.default_rng(2).random(len(table)) < np.where(table.outcome == "case", of_cases, 0.2)
    table = table.assign(lot=np.where(is_new, "L2", "L1"), CA125=table.CA125 * np.where(is_new, reads, 1))
    with pytest.raises(api.RefusalError, match="not shown to be measured alike") if is_refused else nullcontext():
        api.recalibrate(table)


def test_three_cancers_show_no_lead_time():
    table = screened(6, women=200)
    left_out = table.patient_id[table.outcome == "case"].unique()[3:]
    said = " ".join(api.evaluate(table[~table.patient_id.isin(left_out)], models="starter").findings)
    assert "too few cancers or controls to tell a lead time" in said and "An alarm that stays on" not in said


@pytest.mark.parametrize(("header", "batches"), [("Plate", 1), ("Trial centre", 1), ("Plate", 40)])
def test_a_batch_under_a_header_that_is_not_known_is_named(header, batches):
    table = screened(2, women=200)
    is_case = table.outcome == "case"
    is_apart = is_case & (table.age == table.groupby("patient_id").age.transform("max"))
    others = {"Arm": np.resize(list("aab"), len(table)), "Grade": np.where(is_case, "high", "")}
    random = np.random.default_rng(1)
    others["Weight"] = (random.normal(70, 1, len(table)) + 5 * is_case).round(2)
    batch = random.integers(batches, size=len(table)) + np.where(is_apart, 900, 100)
    table = table.assign(**others, **{header: batch}).sample(frac=1, random_state=1)
    study = api.evaluate(table, models="starter")
    assert "the AUC of Starter is" in study.findings[1]
    for said in (study.findings[2], " ".join(api.recalibrate(table).findings)):
        assert f"differ in the column “{header}”," in said
    mapped = " ".join(api.evaluate(table, models="starter", map={"lot": header}).findings)
    assert "differ in lot" in mapped and "the column" not in mapped


@pytest.mark.parametrize(
    ("header", "said"), [("Plate", "the column “Plate”"), ("lot", "lot"), ("platform", "platform")]
)
def test_a_batch_in_a_list_of_women_is_named(header, said, tmp_path):
    table = screened(2, women=200)
    women = table.groupby("patient_id")[["outcome"]].first()
    women.assign(**{header: np.where(women.outcome == "case", "P9", "P1")}).to_csv(tmp_path / "women.csv")
    study = api.evaluate(table, models="starter", with_=tmp_path / "women.csv")
    assert f"ases and controls differ in {said}," in " ".join(study.findings)


@pytest.mark.parametrize(
    ("function", "option", "share", "advice"),
    [
        (api.recalibrate, "incidence", 0.0005, "for each 100,000"),
        (api.evaluate, "split", 0.3, "give 30 and not 0.3"),
        (api.evaluate, "specificity", 0.98, "give 98 and not 0.98"),
        (api.evaluate, "referral", 0.1, "in per cent"),
        (api.plan, "attendance", 0.94, "in per cent"),
        (api.plan, "follow_up_attendance", 1, "in per cent"),
        (api.plan, "leaving", 0.04, "in per cent"),
        (api.plan, "surgery_without_cancer", 0.25, "in per cent"),
    ],
)
def test_a_rate_that_is_given_as_a_fraction_is_refused_with_its_unit(function, option, share, advice):
    cohort = [] if function is api.plan else [screened(2, women=200)]
    with pytest.raises(api.RefusalError, match=advice):
        function(*cohort, **{option: share})


@pytest.mark.parametrize(
    ("header", "is_uneven", "said"),
    [
        ("lot", True, "lot"),
        ("platform", True, "platform"),
        ("Plate", True, "the column “Plate”"),
        ("lot", False, "choice of markers"),
    ],
)
def test_the_batch_of_a_second_marker_is_named_and_its_absence_is_no_batch(header, is_uneven, said):
    lead = screened(0, women=200).rename(columns={"CA125": "result"}).assign(test="CA125", **{header: "A"})
    is_case = lead.outcome == "case"
    second = lead.assign(test="HE4", result=lead.result + 40, **{header: np.where(is_case & is_uneven, "C", "B")})
    is_measured = is_uneven | is_case | lead.patient_id.isin(lead.patient_id.unique()[::3])
    findings = " ".join(api.evaluate(pd.concat([lead, second[is_measured]]), models="starter").findings)
    assert f"controls differ in {said}," in findings


def test_a_plate_that_only_the_cases_have_is_named():
    table = screened(2, women=200)
    table = table.assign(**dict.fromkeys(("Box", "Grade"), np.where(table.outcome == "case", "G3", "")))
    assert "differ in the column “Box”," in " ".join(api.evaluate(table, models="starter").findings)


def test_a_plan_refuses_a_marker_that_its_model_does_not_read():
    with pytest.raises(api.RefusalError, match="the markers that count are CA125"):
        api.plan(model=api.fit(screened(2, women=200), "peb"), panels="CA125+HE4")


def test_the_findings_count_the_women_who_are_left_out_for_having_two_outcomes():
    table = screened(2.5, women=200)
    table.loc[table.index[(table.outcome == "case") & table.duplicated("patient_id")][:7], "outcome"] = "control"
    for made in (api.evaluate(table, models="starter"), api.recalibrate(table)):
        assert "Left out: 7 women marked as both case and control." in " ".join(made.findings)


def test_a_whole_cohort_that_loses_its_screens_to_a_new_platform_sets_no_risks():
    table = api.simulate("screening", women=200, enrich=40, seed=1)
    table["platform"] = np.where(table.sample_date < "2008-01-01", "Roche", "Abbott")
    study = api.evaluate(table, models="starter", design="cohort")
    assert "are therefore not given" in " ".join(study.findings) and "PPV" not in str(study.tables)
    assert not study.metrics.metric.str.match("ppv|npv|observed-over").any() and "within-horizon" in study.numbers
    with pytest.raises(api.RefusalError, match="The new risks would be too high"):
        api.recalibrate(table, design="cohort")
    assert "Left out" not in " ".join(api.recalibrate(table[table.platform == "Roche"], design="cohort").findings)


def test_an_auc_that_fails_only_as_the_best_of_several_says_so():
    evaluation = SimpleNamespace(results=[None] * 4)
    assert "best of 4 methods" in _like_chance(evaluation, Estimate(0.627, 0.511, 0.742), Estimate(30))
    assert _like_chance(evaluation, Estimate(0.6, 0.49, 0.71), Estimate(30)) == "no better than chance"
    assert "too few cancers" in _like_chance(evaluation, Estimate(0.966, 0.292, 1), Estimate(3))


def test_a_few_controls_at_the_cases_site_do_not_show_skill_by_chance():
    """Sixty cases share a site with eight controls, who are spread over six rounds."""
    random, contrasts, start = np.random.default_rng(1), [], 0
    for cases, controls in ((60, 8), (6, 300)):
        own, rounds = start + np.arange(cases + controls), np.r_[np.arange(cases) % 6, np.arange(controls) % 6]
        is_case, start = own < start + cases, start + len(own)
        weight = np.where(is_case, 1, controls / 6 / np.bincount(rounds[~is_case])[rounds])
        contrasts.append(Contrast(own, is_case, own, rounds, weight))
    groups, draws = Groups(contrasts, False), random.normal(size=(200, 2, 1, start))
    areas = [groups.auc(scores) for scores, _ in draws]
    assert np.mean([not area.lower < 0.5 < area.upper for area in areas]) < 0.08
    assert np.mean([groups.auc_gain(*pair)[1] < 0.05 for pair in draws]) < 0.08
    shift = 1.99 * np.concatenate([each.is_case for each in contrasts])  # an AUC of 0.92
    assert np.mean([groups.auc(scores + shift).lower > 0.92 for scores, _ in draws]) < 0.03


def test_a_cohort_without_its_missed_cancers_is_told_so():
    table = screened(3)
    was_missed = (table.outcome == "case") & (table.groupby("patient_id").CA125.transform("last") < 35)
    assert "has no interval cancers" in api.evaluate(table[~was_missed], design="cohort", **QUICK).findings[2]


@pytest.mark.parametrize("words", ["no interval cancers", "no outcome", "no date of diagnosis"])
def test_a_recalibration_warns_of_the_gaps_in_its_outcomes(programme, words):
    def said(table):
        return " ".join(api.recalibrate(table, design="cohort").findings)

    her, is_case = programme.patient_id, programme.outcome == "case"
    is_chosen = her.isin(her.unique()[::2])
    if words == "no interval cancers":
        at_screens = api.score(programme, aligned=True).category.where(programme.visit_type == "annual")
        gapped = programme[~(is_case & (at_screens.groupby(her).transform("last") == "Normal"))]
    elif words == "no outcome":
        gapped = programme.assign(outcome=programme.outcome.mask(is_chosen & ~is_case))
    else:
        gapped = programme.assign(diagnosis_date=programme.diagnosis_date.mask(is_chosen))
    assert words in said(gapped) and words not in said(programme)


def test_a_recalibration_says_what_it_does_to_recall_and_its_cut_offs_keep_it(programme, ovscreen, tmp_path):
    def recall(*flags):
        scored = pd.Series(ovscreen("score", tmp_path / "c.csv", *flags).column("category"))
        return 100 * (scored != "Normal")[(programme.visit_type == "annual") & (programme.outcome == "control")].mean()

    programme.to_csv(tmp_path / "c.csv", index=False)
    done = ovscreen("recalibrate", tmp_path / "c.csv", "--incidence", 200, "--out", tmp_path / "m.ovmodel")
    before, after, kept = map(float, re.findall(r"([\d.]+)% \(", done.err))
    assert after > 1.5 * before and kept == pytest.approx(before, abs=0.5)
    own = ("--model", tmp_path / "m.ovmodel", "--protocol", tmp_path / "m.protocol.json")
    assert (recall(*own[:2]), recall(*own)) == pytest.approx((after, kept), abs=1)
    level = api.load_model(own[1])._file.card.recalibration.level
    assert 200 / level == pytest.approx(45, abs=15)  # the tables' incidence at these ages


def test_frequent_screens_count_a_cancer_once_in_the_workload_and_all_count_in_the_slope(carriers):
    whole = api.evaluate(carriers, models="starter", design="cohort")
    screens = whole.scores.query("population_weight > 0")
    picked = api.evaluate(carriers, models="starter", incidence=1e5 * (screens.years_to_diagnosis <= 1.002).mean())
    last = screens.query("years_to_diagnosis <= 1.002").groupby("patient_id").last()
    found, scans = (last.managed_as != "Normal").sum(), screens.managed_as.isin(["Elevated", "Severe"]).sum()
    own = figures(whole).estimate
    assert own["programme"][["sensitivity", "scans-a-cancer"]].tolist() == pytest.approx(
        [found / len(last), scans / found]
    )
    assert figures(picked).estimate["calibration", "slope"] == pytest.approx(own["calibration", "slope"], abs=0.1)
    at = figures(picked).estimate["by-screen"]
    true, false = len(last) * at["sensitivity-at-90"], (len(screens) - len(last)) * (1 - at["specificity-at-90"])
    assert at["ppv-at-90"] == pytest.approx(true / (true + false))
    assert "Under the carriers protocol" in " ".join(whole.findings) and "cut-offs" not in whole.numbers
    assert whole._done.usable and not whole._done.adoptable


@pytest.mark.parametrize("design", ["cohort", "case-control"])
def test_carriers_do_not_move_the_populations_cut_offs(programme, carriers, design):
    mixed = pd.concat([programme, carriers.assign(patient_id="K" + carriers.patient_id)], ignore_index=True)
    ours, theirs = (figures(api.evaluate(each, models="starter", design=design)) for each in (mixed, programme))
    assert ours.estimate["cut-offs"].tolist() == pytest.approx(theirs.estimate["cut-offs"].tolist())


def test_a_recalibration_on_carriers_says_that_it_moves_the_populations_risks(programme, carriers):
    for table in (programme, carriers):
        said = " ".join(api.recalibrate(table, design="cohort").findings)
        assert ("moves the population's risks too" in said) == (table is carriers)


def test_the_carriers_recall_after_a_recalibration_is_what_the_new_model_gives(carriers):
    made = api.recalibrate(carriers, design="cohort")
    said = float(re.findall(r"becomes ([\d.]+)%", " ".join(made.findings))[0])
    is_called = api.score(carriers, made, aligned=True).category != "Normal"
    assert said == pytest.approx(100 * is_called[carriers.visit_type != "repeat"].mean(), abs=1)


def test_cancers_known_after_follow_up_ended_do_not_raise_the_risks():
    table = known_cohort(900, 1, lambda age: np.full(len(age), 0.05), rounds=4)
    start, year = table.groupby("patient_id").age.transform("first"), pd.Timedelta(days=365.25)
    dates = {"sample_date": table.age, "diagnosis_date": table.diagnosis_age, "followed_to": start + 2.5}
    table = table.drop(columns="diagnosis_age").assign(
        **{name: (pd.Timestamp("2015-01-01") + (age - start) * year).dt.normalize() for name, age in dates.items()}
    )
    is_late = table.diagnosis_date > table.followed_to
    closed = table.assign(outcome=table.outcome.mask(is_late, "control"), diagnosis_date=table.diagnosis_date[~is_late])
    table.loc[table.outcome == "case", "followed_to"] = pd.NaT
    closed.loc[closed.outcome == "case", "followed_to"] = pd.NaT
    ours, right = (api.evaluate(each, models="starter", design="cohort", unmatched=True) for each in (table, closed))
    for key in (("calibration", "observed-over-expected"), ("rule-recall", "ppv"), ("programme", "scans-a-cancer")):
        assert figures(ours).estimate[key] == pytest.approx(figures(right).estimate[key], rel=0.01)
    warning = f"{table.patient_id[is_late].nunique()} cancers were diagnosed after 2 Jul 2017"
    assert warning in " ".join(ours.findings) and "diagnosed after" not in " ".join(right.findings)
    assert warning in " ".join(api.recalibrate(table, design="cohort").findings)


def test_a_locked_model_is_tested_on_two_cases_and_not_on_one(programme):
    near = programme.patient_id[(programme.diagnosis_date - programme.sample_date).dt.days < 300].unique()
    two, one = (programme[(programme.outcome == "control") | programme.patient_id.isin(near[:n])] for n in (2, 1))
    assert "too few cancers to tell it from chance" in api.evaluate(two, models="starter").findings[1]
    with pytest.raises(api.RefusalError, match="too few cases to test on"):
        api.evaluate(one, models="starter")


def test_the_auc_within_matched_sets_and_ages_is_not_that_of_what_they_were_matched_on():
    """CA125 follows age and nothing else, and each set is of one age. The older sets have fewer controls."""
    random = np.random.default_rng(1)
    sets = np.repeat(np.arange(100), np.where(np.arange(100) < 50, 9, 2))
    age, is_case = 54 + sets / 5, np.diff(sets, prepend=-1) != 0
    table = pd.DataFrame({"patient_id": [f"W{n:03d}" for n in range(len(sets))], "age": age, "trio": sets})
    table["CA125"] = np.exp(random.normal(1.5 + sets / 50, 0.2)).round(2)
    table["outcome"] = np.where(is_case, "case", "control")
    study = api.evaluate(table, "cutoff", panels="CA125", folds=2, repeats=1, matched_sets="trio")
    own, by_set = figures(study), study.scores.groupby("matched_set")
    areas = by_set.apply(lambda hers: (hers.score.rank()[hers.outcome == "case"].item() - 1) / (len(hers) - 1))
    area = own.loc["within-matched-sets", "auc"]
    assert (area.estimate, area.upper) == pytest.approx((areas.mean(), areas.mean() + 1.96 * areas.sem()), abs=1e-4)
    assert own.lower["within-age", "auc"] < 0.5 < min(own.upper["within-age", "auc"], own.lower["last-visit", "auc"])
    assert set(by_set.fold.nunique()) == {1}


def test_an_adjusted_auc_is_its_groups_by_their_cases_and_has_the_jackknifes_error():
    random = np.random.default_rng(1)
    is_case, group = np.arange(300) < 100, (random.random(300) < np.where(np.arange(300) < 100, 0.7, 0.4)).astype(int)
    scores = random.normal(is_case * (0.3 + 1.5 * group) + 2 * group)

    def adjusted(kept):
        members = [np.flatnonzero(kept & (group == each)) for each in (0, 1)]
        contrasts = [Contrast(own, is_case[own], own, 0 * own, np.ones(len(own))) for own in members]
        return Groups(contrasts, False).auc(scores[None])

    whole, without = adjusted(True), np.array([adjusted(np.arange(300) != one).value for one in range(300)])
    areas = [roc_auc_score(is_case[group == each], scores[group == each]) for each in (0, 1)]
    assert whole.value == pytest.approx(np.average(areas, weights=np.bincount(group[is_case])))
    error = np.sqrt(sum((side.sum() - 1) * without[side].var() for side in (is_case, ~is_case)))
    assert (whole.upper - whole.value) / 1.96 == pytest.approx(error, rel=0.03)


def test_a_study_gives_numbers_and_figures_and_shows_itself(tmp_path):
    table = screened(2, women=200).assign(histology="<b>serous")
    study = api.evaluate(table, "cutoff", panels="CA125", folds=2, repeats=1, test_on="<b>serous")
    area = figures(study).loc["within-horizon", "auc"]
    assert study.numbers["within-horizon"].loc["cutoff", "CA125"].filter(like="auc").tolist() == area.tolist()
    shown = study._repr_html_()
    assert shown.count("<img") == 1 and "<b>serous" not in shown and " ".join(study.findings).count("finds") == 1
    study.figures["headline"].save(tmp_path / "roc.png")
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
    by_fold = study._done.results[0].curves["by-fold"].at(90)
    assert by_fold == pytest.approx(figures(study).loc["by-fold", "curve-sensitivity-at-90"].tolist())
