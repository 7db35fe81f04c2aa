"""The starters on the women who matter most. The expected categories and risks are clinical judgement, not data."""

import numpy as np
import pytest
from support.files import every_visit, history, one_woman

from engine.methods.registry import load_model
from engine.service.scoring.scorer import STARTER, STARTERS

MODEL = load_model(STARTER.read_bytes(), STARTER.name)
FLAGGED, URGENT = {"Intermediate", "Elevated"}, {"Elevated", "Severe"}
SICKEST = ["12 13 900", "1000", "12 14 13 45 s190", "60 s600", "12 13 900 s2500", "20 21 19 >5000"]


@pytest.mark.parametrize(
    ("values", "allowed", "one_in"),
    [
        *((values, {"Normal"}, np.inf) for values in ("12 13 12 13 12", "60 62 58 61 60", "12 13 60 13 12")),
        *((values, {"Normal"}, np.inf) for values in ("80 83 79 82 80", "95 90 97 92 94 95", "12 13 70 72 69 71 70")),
        ("80 83 79 82 80 160", URGENT, np.inf),
        ("12 13 12 30 r13", {"Normal"}, np.inf),
        ("8 9 8 9 18", FLAGGED, np.inf),
        ("12 13 12 13 60", {"Elevated"}, 100),
        ("12 13 12 30 r30", FLAGGED, np.inf),
        ("12 13 12 60 r30", FLAGGED, np.inf),
        ("12 12 13 12 25 w25 w25 w25 w25 w25", FLAGGED, np.inf),
        ("12 13 12 30 r60", URGENT, np.inf),
        ("12 13 12 25 90", {"Severe"}, 5),
        *((values, {"Severe"}, 5) for values in SICKEST[:4]),
        ("12 13 12 13 45 s400", {"Severe"}, 5),
        ("12 13 900 s2500", {"Severe"}, 2),
        ("12 13 400 420 410", {"Severe"}, 500),
    ],
)
def test_a_history_gets_its_category_and_risk(score, values, allowed, one_in):
    row = score(history(values)).rows[-1]
    assert row["category"] in allowed
    assert float(row["risk"]) >= 1 / one_in


def with_he4(*visits):
    return "patient_id,age,CA125,HE4\n" + "".join(f"A,{age},{each}\n" for age, each in enumerate(visits, 60))


@pytest.mark.parametrize("starter", STARTERS[:2], ids=lambda path: path.stem)
def test_both_markers_beyond_their_range_are_more_likely_cancer_than_not(score, starter):
    row = score(with_he4("20,55", "21,54", "19,56", ">5000,>1500"), "--model", starter).rows[-1]
    assert (row["category"], float(row["risk"]) >= 1 / 2) == ("Severe", True)


def test_a_leap_in_he4_alone_is_urgent(score):
    assert score(with_he4("12,55", "13,54", "12,56", "13,600")).rows[-1]["category"] in URGENT


@pytest.mark.parametrize("values", SICKEST)
@pytest.mark.parametrize("starter", STARTERS[1:], ids=lambda path: path.stem)
def test_the_networks_risk_alone_reaches_severe(score, starter, values):
    assert float(score(history(values), "--model", starter).rows[-1]["risk"]) >= 1 / 5


@pytest.mark.parametrize("starter", STARTERS[1:], ids=lambda path: path.stem)
def test_a_network_does_not_take_weekly_repeats_for_a_new_baseline(score, starter):
    assert score(history("12 12 13 12 25 w25 w25 w25 w25 w25"), "--model", starter).rows[-1]["category"] in FLAGGED


def last_score(ages, values, premenopausal, he4):
    woman = one_woman(ages, premenopausal, CA125=values, HE4=np.full(len(ages), he4))
    return MODEL.score(woman, every_visit(woman))[-1]


def steady(random):
    visits = random.integers(2, 8)
    level = random.uniform(6, 24) * random.lognormal(0, 0.08, visits)
    return list(random.uniform(50, 70) + np.arange(visits)), list(level)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["first", "annual", "repeat", "first repeat"])
def test_from_45_to_400_half_as_much_again_raises_the_odds_by_a_tenth(kind, seed):
    random = np.random.default_rng(seed)
    ages, values = ([random.uniform(50, 75)], []) if "first" in kind else steady(random)
    ages += [ages[-1] + 1] * ("first" not in kind)
    if "repeat" in kind:
        ages, values = [*ages, ages[-1] + 6 / 52], [*values, random.uniform(25, 70)]
    premenopausal, he4 = seed % 4 == 0, (55, np.nan)[seed % 2]
    for lower in np.geomspace(45, 400 / 1.5, 12):
        before, after = (last_score(ages, [*values, value], premenopausal, he4) for value in (lower, 1.5 * lower))
        assert after - before >= np.log(1.1)


@pytest.mark.parametrize("seed", range(20))
def test_the_same_result_days_later_adds_little(seed):
    random = np.random.default_rng(seed)
    ages, values = steady(random)
    ages, values = [*ages, ages[-1] + 1], [*values, values[-1] * random.uniform(1.8, 8)]
    once, days = last_score(ages, values, False, np.nan), random.integers(1, 8) / 365.25
    for _ in range(5):
        ages, values = [*ages, ages[-1] + days], [*values, values[-1]]
        assert last_score(ages, values, False, np.nan) < once + np.log(2)


def test_a_steep_rise_at_a_repeat_is_strong_evidence_and_a_fall_is_reassuring():
    ages = [60, 61, 62, 63, 63 + 6 / 52]
    fallen, level, risen = (last_score(ages, [12, 13, 12, 45, last], False, np.nan) for last in (14, 45, 90))
    assert (level - fallen > np.log(20), risen - level > np.log(20)) == (True, True)
