"""The samplers against simulation-based calibration, the authors' posterior, and known truths."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from support import calibration_runs, every_path, slow_twin
from support.files import PUBLIC_DATA, TESTS, needs_public_data, one_woman

from engine.methods.changepoint.sampling import published
from engine.methods.diagnostics import mixing
from engine.methods.registry import load_model
from engine.service.scoring.models import ModelFile

# Tayob et al. 2018: posterior means with 95% intervals, for mu_theta, sigma2_theta, sigma2, mu_gamma, sigma2_gamma.
AUTHORS = {
    "Y1": [(2.424, 2.33, 2.52), (0.819, 0.71, 0.95), (0.230, 0.216, 0.246), (2.40, 2.04, 2.76), (0.655, 0.30, 1.26)],
    "Y2": [(3.088, 2.98, 3.20), (0.802, 0.66, 0.97), (1.411, 1.32, 1.50), (1.99, 1.79, 2.20), (0.035, 0.012, 0.093)],
    "Y3": [(2.691, 2.59, 2.79), (0.742, 0.62, 0.89), (0.820, 0.77, 0.88), (1.83, 1.50, 2.23), (0.043, 0.012, 0.148)],
}


@pytest.mark.parametrize("method", ["changepoint", "changepoint-published"])
def test_simulation_based_calibration(method):
    p_value, worst = calibration_runs.least_p_value(calibration_runs.ranks(method, runs=200, spacing=40))
    assert p_value > 0.01, worst


def test_that_calibration_catches_a_sampler_with_the_wrong_prior(monkeypatch):
    def shifted(priors, layout, markers, packed=published.packed):
        table = packed(priors, layout, markers)
        if "mu_gamma" in layout.names:
            table["mu_gamma"][:, 0] += 0.4
        return table

    monkeypatch.setattr(published, "packed", shifted)
    assert calibration_runs.least_p_value(calibration_runs.ranks("changepoint-published", 200, 40))[0] < 0.01


@needs_public_data
def test_the_published_model_gives_its_authors_posterior(ovscreen, tmp_path):
    outcome = ovscreen(
        *("fit", PUBLIC_DATA / "tayob-training.csv", "--method", "changepoint-published", "--markers", "Y1,Y2,Y3"),
        *("--transform", "none", "--map", "age=t", "--map", "outcome=D", "--map", "diagnosis_age=d"),
        *("--anchor", "diagnosis", "--longest-rise", 2, "--learn-onset"),
        *("--priors", TESTS / "tayob-priors.json"),
        *("--out", tmp_path / "m.ovmodel", "--draws", tmp_path / "draws.npz"),
    )
    assert outcome.status == 0
    draws = np.load(tmp_path / "draws.npz")
    expected = {"mu_I": (-0.17, -0.52, 0.20), "eta_I": (0.096, 0.032, 0.187)}
    for marker, figures in AUTHORS.items():
        expected |= {f"{name}[{marker}]": each for name, each in zip(published.MARKER_PRIORS, figures, strict=True)}
    for name, (mean, low, high) in expected.items():
        assert draws[name].mean() == pytest.approx(mean, abs=0.2 * (high - low) / 3.92), name
        assert np.percentile(draws[name], (2.5, 97.5)) == pytest.approx((low, high), abs=0.15 * (high - low)), name


HISTORIES = [[12, 13, 12, 13], [12, 13, 12, 17], [12, 13, 12, 21], [8, 9, 15], [28], [30, 32, 31]]


def test_the_collapsed_published_model_agrees_with_averaging_over_its_draws(ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "case-control", "--out", tmp_path / "c.csv")
    flags = ["--method", "changepoint-published", "--markers", "CA125", "--iterations", 4000]
    ovscreen("fit", tmp_path / "c.csv", *flags, "--out", tmp_path / "m.ovmodel", "--draws", tmp_path / "d.npz")
    model = load_model((tmp_path / "m.ovmodel").read_bytes(), "m.ovmodel")
    draws = {name.removesuffix("[CA125]"): values.ravel()[::35] for name, values in np.load(tmp_path / "d.npz").items()}
    for values in HISTORIES:
        ages, healthy, case = 60.0 + np.arange(len(values)), [], []
        for own in (dict(zip(draws, row, strict=True)) for row in zip(*draws.values(), strict=True)):
            residuals = np.log(np.array(values) + 4.0) - own["mu_theta"]
            covariance = own["sigma2"] * np.eye(len(values)) + own["sigma2_theta"]
            ratio = slow_twin.log_rise_ratio(
                ages, residuals, covariance, ages[-1], {"mean": 2, "sd": 0.75, "max": 5}, own, (100, 100)
            )
            healthy.append(multivariate_normal.logpdf(residuals, cov=covariance))
            case.append(healthy[-1] + slow_twin.couple([ratio], [own["mu_I"]], 0))
        score = model.score(one_woman(ages, CA125=values), np.ones(len(values), bool))[-1]
        assert score == pytest.approx(logsumexp(case) - logsumexp(healthy), abs=0.15), values


def test_the_collapsed_default_model_agrees_with_averaging_over_its_draws(ovscreen, tmp_path):
    ovscreen("simulate", "--women", 600, "--enrich", 40, "--out", tmp_path / "c.csv")
    flags = ["--markers", "CA125", "--iterations", 2400, "--out", tmp_path / "m.ovmodel", "--draws", tmp_path / "d.npz"]
    ovscreen("fit", tmp_path / "c.csv", *flags)
    stored = ModelFile.load(tmp_path / "m.ovmodel").manifest.parameters["markers"]["CA125"]
    draws = {name.removesuffix("[CA125]"): values.ravel()[::70] for name, values in np.load(tmp_path / "d.npz").items()}
    points = [stored | dict(zip(draws, row, strict=True)) for row in zip(*draws.values(), strict=True)]

    def likelihoods(own, ages, values):
        healthy, rising = every_path.log_likelihoods(own, ages, values)
        return healthy, healthy + slow_twin.couple([rising - healthy], [own["mu_I"]], 0)

    for values in ([12.0, 13], [12.0, 20], [12.0, 45], [60.0]):
        ages, values = 60.0 + np.arange(len(values)), np.array(values)
        healthy, case = logsumexp([likelihoods(point, ages, values) for point in points], axis=0)
        assert np.diff(likelihoods(stored, ages, values))[0] == pytest.approx(case - healthy, abs=0.15), values


def test_chains_that_disagree_or_never_move_have_not_converged():
    draws = np.random.default_rng(0).normal(size=(2, 2000))
    assert mixing(draws).converged
    assert mixing(draws[:1]).converged
    assert not mixing(draws + np.array([[0], [1]])).converged
    assert not mixing(np.vstack([draws[0], np.zeros(2000)])).converged
    assert not mixing(np.cumsum(draws, axis=1)).converged
