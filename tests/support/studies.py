"""Evaluations and made-up cohorts, for the tests of `research`."""

import numpy as np
import pandas as pd
import pytest

from engine.core.progress import silent
from engine.research.evaluation import planning, running
from engine.research.evaluation.request import Request
from engine.service.imports.reading import ImportOptions, open_upload, preview
from support.files import pdf_pages


@pytest.fixture
def evaluate(ovscreen, tmp_path):
    def run(source, *flags):
        outcome = ovscreen("evaluate", source, "--out", tmp_path / "out", *flags)
        outcome.folder = tmp_path / "out"
        if outcome.status in (0, 3):
            outcome.scores = pd.read_csv(outcome.folder / "scores.csv", dtype={"patient_id": str})
            outcome.metrics = indexed(pd.read_csv(outcome.folder / "metrics.csv"))
            outcome.pages = pdf_pages(outcome.folder / "report.pdf")
        return outcome

    return run


def indexed(metrics):
    return metrics.set_index(["method", "panel", "analysis", "metric"]).sort_index()


def figures(study):
    """Of a study of one arm, by analysis and metric."""
    return indexed(study.metrics).droplevel([0, 1])


def results(path, fit=None, **given):
    """Without the files, which take most of the time."""
    request = Request.of({"panels": [["CA125"]], "folds": 3, "repeats": 1} | given, fit or {})
    plan = preview(open_upload(path, silent), ImportOptions(), request.study, silent).ready()
    return running.evaluate(planning.plan_evaluation(request, plan, path.name), silent).results


def known_model(overstates=1.0, shift=2.0):
    """Fixed parameters whose risks, for `known_cohort`, are about that many times the truth.

    With no memory of her earlier results, the score is z, and its true ln likelihood ratio is shift·z − shift²/2.
    """
    ratios = [shift * z - shift**2 / 2 + np.log(overstates) for z in (-9, 9)]
    return {
        "method": "peb",
        "markers": {"CA125": {"mu": 2.65, "sigma2": 0.09, "tau2": 0}},
        "calibration": {"scores": [-9, 9], "log_factors": ratios},
    }


def known_cohort(women, seed, incidence, rounds=3, shift=2.0, follow_up=None):
    """Annual screens until a cancer, which comes at the rate `incidence(age)` and lifts that year's ln CA125.

    `follow_up` is the least and most years for which the study watches a woman after her last screen is due.
    """
    random = np.random.default_rng(seed)
    age = random.uniform(55, 70, (women, 1)).round(2) + np.arange(rounds)
    occurs = random.random(age.shape) < incidence(age.ravel()).reshape(age.shape)
    diagnosis = np.where(occurs, age + random.uniform(0.01, 0.99, age.shape), np.inf).min(axis=1, keepdims=True)
    end = age[:, -1:] + (random.uniform(*follow_up, (women, 1)) if follow_up else 9)
    woman, visit = np.nonzero(age < diagnosis)
    is_case = (diagnosis <= end)[woman, 0]
    table = {
        "patient_id": [f"W{number:06d}" for number in woman],
        "age": age[woman, visit],
        "CA125": np.exp(2.65 + 0.3 * random.normal(shift * occurs[woman, visit])).round(2),
        "outcome": np.where(is_case, "case", "control"),
        "diagnosis_age": np.where(is_case, diagnosis[woman, 0], np.nan),
    }
    return pd.DataFrame(table | ({"followed_to_age": np.where(is_case, np.nan, end[woman, 0])} if follow_up else {}))
