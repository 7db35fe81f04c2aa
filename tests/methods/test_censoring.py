"""Fits of cohorts whose lowest and highest results are reported as limits."""

import numpy as np
import pytest
from scipy.stats import kstest, truncnorm
from support.files import rewritten

from engine.domain.cohort import ABOVE, BELOW, LIMIT
from engine.methods.changepoint.sampling.draws import draw_censored


@pytest.mark.parametrize("side", [BELOW, ABOVE])
@pytest.mark.parametrize("sds", [-1.5, 0, 0.7, 9])
def test_a_censored_value_is_drawn_from_the_tail_of_its_normal(side, sds):
    random, limit = np.random.default_rng(1), np.array([(side, 3 + side * 2 * sds)], LIMIT)[0]
    drawn = np.array([draw_censored(random, 3.0, 4.0, limit) for _ in range(4000)])
    assert kstest(side * (drawn - 3) / 2, truncnorm(sds, np.inf).cdf).pvalue > 0.01


def as_reported(row):
    value = float(row["CA125"])
    return row | {"CA125": "<12" if value < 12 else ">60" if value > 60 else row["CA125"]}


@pytest.mark.parametrize(
    ("method", "figures"),
    [
        ("changepoint", lambda own: (own["mu_theta"], own["sigma2_theta"], own["sigma2"])),
        ("changepoint-published", lambda own: (own["mu_theta"], own["sigma2_theta"], own["sigma2"])),
        ("peb", lambda own: (own["mu"], own["tau2"], own["sigma2"])),
    ],
)
def test_a_third_of_the_results_as_limits_leaves_the_healthy_range_where_it_was(
    fit, ovscreen, tmp_path, method, figures
):
    ovscreen("simulate", "--women", 700, "--enrich", 30, "--out", path := tmp_path / "c.csv")
    flags = ("--method", method, "--markers", "CA125", "--iterations", 800)
    exact = fit(path, *flags).manifest
    censored = fit(rewritten(path, as_reported), *flags).manifest
    assert censored.trained_on.visits == exact.trained_on.visits
    (mean, between, within), wanted = (figures(each.parameters["markers"]["CA125"]) for each in (censored, exact))
    # Dropping them would raise the mean by 0.15 or more, and halve the variance between women.
    assert mean == pytest.approx(wanted[0], abs=0.03)
    assert (between, within) == pytest.approx(wanted[1:], rel=0.3)


def test_a_rise_past_the_measuring_range_is_not_taken_to_stop_there(fit, ovscreen, tmp_path):
    ovscreen("simulate", "--women", 700, "--enrich", 60, "--out", path := tmp_path / "c.csv")

    def spread_of_rates(written):
        rewritten(path, lambda row: row | {"CA125": written} if float(row["CA125"].lstrip(">")) >= 50 else row)
        own = fit(path, "--markers", "CA125", "--iterations", 800).manifest.parameters["markers"]["CA125"]
        return own["sigma2_gamma"]

    assert spread_of_rates(">50") > 1.3 * spread_of_rates("50")


def test_an_evaluation_takes_limits_in_every_kind_of_method(ovscreen, cohort, tmp_path):
    flags = ("--methods", "changepoint,peb,lstm", "--panels", "CA125", "--repeats", 1, "--iterations", 200)
    outcome = ovscreen("evaluate", rewritten(cohort, as_reported), *flags, "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.err
    scores = (tmp_path / "out" / "scores.csv").read_text()
    assert all(method in scores for method in ("changepoint", "peb", "lstm"))
