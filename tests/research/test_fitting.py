"""Simulating, fitting, the model file, and switching a lab's model."""

import csv
import io
import json
import math
import zipfile

import numpy as np
import pytest
from support.files import CLEAN, HEADER, TESTS, history, rewritten

from engine.cli.model_commands import METHOD_HELP
from engine.core import progress
from engine.core.errors import CancelledError
from engine.methods.diagnostics import Diagnostics
from engine.methods.registry import METHODS
from engine.reports.parameter_wording import meaning_of
from engine.research import fitting, studies
from engine.service.imports.reading import ImportOptions, open_upload, preview
from engine.service.lab import Lab
from engine.service.reporting.patients import open_patient
from engine.service.scoring.models import ModelFile
from engine.service.scoring.scorer import STARTER

QUICK = ("--iterations", 200)


@pytest.mark.parametrize(
    ("preset", "flags", "women", "cases", "markers"),
    [
        ("case-control", [], 224, 44, {"CA125", "HE4", "glycodelin"}),
        ("panel", [], 80, 49, {"CA125", "protein Z", "LCAT", "CRP"}),
        ("pancreatic", [], 467, 218, {"CA19-9", "P001", "P100"}),
        ("carriers", ["--women", 100, "--enrich", 0], 100, 0, {"CA125", "HE4", "risk_group", "menopause"}),
        ("screening", ["--women", 300, "--enrich", 0], 300, 0, {"CA125", "HE4"}),
    ],
)
def test_each_preset_has_its_design_is_seeded_and_can_be_read(ovscreen, tmp_path, preset, flags, women, cases, markers):
    texts = []
    for seed in (1, 1, 2):
        ovscreen("simulate", "--preset", preset, "--seed", seed, "--out", tmp_path / "c.csv", *flags)
        texts.append((tmp_path / "c.csv").read_text())
    assert texts[0] == texts[1] != texts[2]
    rows = list(csv.DictReader(io.StringIO(texts[0])))
    outcomes = list({row["patient_id"]: row["outcome"] for row in rows}.values())
    assert (len(outcomes), outcomes.count("case"), markers - set(rows[0])) == (women, cases, set())
    assert ovscreen("score", tmp_path / "c.csv").status == 0


def test_draws_have_the_names_and_shape_that_scripts_rely_on(fit, cohort, tmp_path):
    flags = ["--markers", "ca-125", "--chains", 3, "--iterations", 500, "--burn-in", 100, "--draws", tmp_path / "d.npz"]
    fit(cohort, "--method", "changepoint-published", *flags)
    names = [f"{name}[CA125]" for name in ("mu_theta", "sigma2_theta", "sigma2", "mu_gamma", "sigma2_gamma")]
    assert {name: draws.shape for name, draws in np.load(tmp_path / "d.npz").items()} == dict.fromkeys(
        ["mu_I", "eta_I", *names], (3, 400)
    )


def test_eight_markers_with_gaps_can_be_fitted_and_nine_cannot(fit, ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "pancreatic", "--out", tmp_path / "p.csv")
    names = [f"P{number:03d}" for number in range(1, 10)]
    for method in ("changepoint", "changepoint-published"):
        fitted = fit(
            tmp_path / "p.csv", "--method", method, "--transform", "none", "--markers", ",".join(names[:8]), *QUICK
        )
        assert (fitted.manifest.markers, fitted.manifest.parameters["disease"]) == (names[:8], "none")
        assert all(row["score"] for row in ovscreen("score", tmp_path / "p.csv", "--model", fitted.path).rows)
    assert "1 to 8 markers" in fit(tmp_path / "p.csv", "--transform", "none", "--markers", ",".join(names)).err


def test_samples_after_diagnosis_and_cases_beyond_the_horizon_are_left_out_and_counted(fit, cohort, text_file):
    plain = fit(cohort, *QUICK)
    case = next(row for row in csv.DictReader(cohort.open()) if row["outcome"] == "case")
    after = case | {"sample_date": "2025-01-01", "CA125": "9000"}
    early = case | {"patient_id": "SIM-early", "diagnosis_date": "2025-01-01"}
    extended = cohort.read_text() + "".join(",".join(row.values()) + "\n" for row in (after, early))
    fitted = fit(text_file(extended), *QUICK)
    assert "1 sample taken after diagnosis; 1 case with no sample in the 12 months before diagnosis" in fitted.err
    assert fitted.manifest.parameters["markers"] == plain.manifest.parameters["markers"]
    assert fit(text_file(extended), *QUICK, "--horizon", 600).manifest.trained_on.cases == 45


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        (lambda row: row | {"outcome": "control"}, [], "too few cases"),
        (lambda row: row["outcome"] == "case" and row, [], "too few controls"),
        (lambda row: row | {"CA125": "", "HE4": ""}, ["--adapt"], "there are 0"),
        (lambda row: row | {"HE4": "55"}, [], "HE4 is constant"),
        (lambda row: row, ["--markers", "CA125,LCAT"], "LCAT has usable results for 0 of the controls"),
        (
            lambda row: row | {"HE4": ""} if row["outcome"] == "case" else row,
            [],
            "HE4 has usable results for 0 of the cases",
        ),
        (lambda row: row | {"CA125": str(10 + round(float(row["CA125"]), -1))}, [], "CA125 never changes in"),
        (lambda row: row, ["--adapt", "--transform", "none"], "takes its transform and disease"),
        (lambda row: row, ["--longest-rise", 2], "settings of the published model"),
        (lambda row: row, ["--method", "tea-leaves"], "no method “tea-leaves”"),
        (lambda row: row, ["--iterations", 100, "--burn-in", 100], "burn-in"),
        (lambda row: row, ["--chains", 0], "chains"),
    ],
)
def test_a_cohort_or_setting_that_cannot_be_fitted_is_refused(fit, cohort, change, flags, said):
    outcome = fit(rewritten(cohort, change), *flags)
    assert (outcome.status, outcome.manifest) == (2, None)
    assert said in outcome.err


def test_priors_come_from_a_file_and_a_wrong_one_is_named(fit, cohort, text_file):
    def with_priors(priors):
        return fit(
            cohort, "--method", "changepoint-published", *QUICK, "--priors", text_file(json.dumps(priors), "p.json")
        )

    markers = with_priors({"mu_gamma[HE4]": {"mean": -3, "variance": 1e-6}}).manifest.parameters["markers"]
    assert markers["HE4"]["mu_gamma"] == pytest.approx(-3, abs=0.01) != markers["CA125"]["mu_gamma"]
    assert "no parameter “mu_gama”" in with_priors({"mu_gama": {"mean": 0, "variance": 1}}).err
    assert "shape and scale" in with_priors({"sigma2": {"mean": 0, "variance": 1}}).err
    assert "(sigma2.InverseGamma.scale: Field required)" in with_priors({"sigma2": {"shape": 2}}).err
    assert "(sigma2: A prior has a mean and variance" in with_priors({"sigma2": [2, 1]}).err


def test_the_pooled_model_needs_no_outcomes_and_without_them_gives_no_risk(fit, score, cohort):
    fitted = fit(rewritten(cohort, lambda row: row | {"outcome": ""}), "--method", "changepoint-pooled", *QUICK)
    row = score(history("12 13 25 70"), "--model", fitted.path).rows[-1]
    assert (0.9 < float(row["score"]) <= 1, row["risk"]) == (True, "")


def test_a_fit_can_be_cancelled(cohort):
    study = studies.Study.of(studies.fit_settings(iterations=2_000_000, method="changepoint-published"))
    prepared = studies.prepare_file(
        study, preview(open_upload(cohort, progress.silent), ImportOptions(), study, progress.silent).ready()
    )
    shares = []

    def impatient(stage, done):
        shares.append(done)
        if len(shares) == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        fitting.fit(prepared, impatient)
    assert 0 < shares[-1] < 0.01


def test_adapting_refits_the_healthy_side_and_keeps_the_case_side(fit, ovscreen, tmp_path):
    path = tmp_path / "local.csv"
    ovscreen("simulate", "--women", 500, "--seed", 5, "--out", path)
    rewritten(
        path,
        lambda row: {
            "patient_id": "L" + row["patient_id"],
            **{k: row[k] for k in ("date_of_birth", "sample_date")},
            "CA125": f"{1.5 * (float(row['CA125']) + 4) - 4:.1f}",
        },
    )
    adapted, starter = fit(path, "--adapt").manifest, ModelFile.load(STARTER).manifest.parameters
    ours, theirs = adapted.parameters["markers"]["CA125"], starter["markers"]["CA125"]
    assert adapted.diagnostics.converged
    assert ours["mu_theta"] - theirs["mu_theta"] == pytest.approx(math.log(1.5), abs=0.04)
    assert [ours[name] for name in ("mu_gamma", "sigma2_gamma", "mu_I")] == [
        theirs[name] for name in ("mu_gamma", "sigma2_gamma", "mu_I")
    ]
    assert adapted.parameters["markers"]["HE4"] == starter["markers"]["HE4"]
    assert (adapted.parameters["eta_I"], adapted.parameters["simulated"]) == (starter["eta_I"], True)

    earlier = fit(path, "--adapt", "--base", TESTS / "formats" / "starter-0.2.0.ovmodel").manifest
    own = earlier.parameters["markers"]["CA125"]
    assert own["mu_theta"] == pytest.approx(ours["mu_theta"], abs=0.02)
    assert own["mu_gamma"] == pytest.approx(ours["mu_gamma"], abs=0.5)


def test_a_model_file_holds_only_a_manifest_and_plain_arrays():
    with zipfile.ZipFile(STARTER) as archive:
        assert archive.namelist() == ["manifest.json", "traces.npy", "prior_draws.npy"]
        manifest = json.loads(archive.read("manifest.json"))
    assert (manifest["format_version"], manifest["units"]) == (3, {"CA125": "U/mL", "HE4": "pmol/L"})
    assert ModelFile.load(STARTER).is_sound


def test_a_damaged_or_newer_model_file_is_named(score, tmp_path):
    path, content = tmp_path / "m.ovmodel", STARTER.read_bytes()
    for damaged in (content[:5000], content[:300] + b"\0" * 50 + content[350:], b"", b"words"):
        path.write_bytes(damaged)
        assert "is damaged" in score(CLEAN, "--model", path).err
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 4, "novelty": true}')
    assert "newer version" in score(CLEAN, "--model", path).err


def test_a_fit_that_has_not_converged_says_so_and_cannot_become_active(fit, ovscreen, lab, cohort):
    fitted = fit(cohort, "--iterations", 30)
    assert (fitted.status, "has not converged" in fitted.err) == (0, True)
    refused = ovscreen("activate", fitted.path, "--lab", lab.folder, "--yes")
    assert (refused.status, "has not converged" in refused.err) == (2, True)


@pytest.mark.parametrize("method", ["changepoint-published", "changepoint-pooled"])
def test_a_switch_is_shown_first_and_earlier_risks_keep_their_model(fit, ovscreen, score, lab, cohort, method):
    path = fit(cohort, "--method", method, "--markers", "CA125,HE4", "--iterations", 30_000, "--name", "Ours").path
    lab.add(CLEAN)
    before, stored = lab.export(), lab.bytes()
    shown = ovscreen("activate", path, "--lab", lab.folder)
    pairs = zip(before.rows[2::3], score(CLEAN, "--model", path).rows[2::3], strict=True)
    moved = [old["patient_id"] for old, new in pairs if old["category"] != new["category"]]
    assert f"Of 4 women, {len(moved)} would be in another category" in shown.err
    assert (lab.bytes(), [patient_id for patient_id in moved if patient_id not in shown.err]) == (stored, [])

    assert ovscreen("activate", path, "--lab", lab.folder, "--yes").status == 0
    later = "0000123,1958-03-14,2024-03-05,19,57\n"
    lab.add(HEADER + later)
    assert lab.export().of("0000123") == [
        *before.of("0000123"),
        score(CLEAN + later, "--model", path).of("0000123")[-1],
    ]
    assert [
        dict(open_patient(Lab(lab.folder), her).page.method)["Model"].split()[0] for her in ("0000123", "0004560")
    ] == [
        "Ours",
        "Starter",
    ]


def test_a_fit_to_reversed_outcomes_says_that_it_is_poor_and_cannot_become_active(fit, ovscreen, lab, cohort):
    fitted = fit(
        rewritten(cohort, lambda row: row | {"outcome": str(int(row["outcome"] == "control"))}),
        "--markers",
        "CA125",
        *QUICK,
    )
    assert (fitted.status, "outcomes are not reversed" in fitted.err) == (0, True)
    assert "The fit is poor" in ovscreen("activate", fitted.path, "--lab", lab.folder, "--yes").err


def test_a_case_cut_short_by_a_held_row_is_left_out_unless_her_diagnosis_is_dated(fit, cohort):
    last = [row for row in csv.DictReader(cohort.open()) if row["outcome"] == "case"][-1]
    fitted = fit(
        rewritten(cohort, lambda row: row | {"diagnosis_date": "", "CA125": "9O" if row == last else row["CA125"]}),
        *QUICK,
    )
    assert (fitted.status, fitted.manifest.trained_on.cases) == (3, 43)


def test_adapting_leaves_out_women_with_a_diagnosis_and_no_outcome(fit, cohort):
    assert fit(rewritten(cohort, lambda row: row | {"outcome": ""}), "--adapt", *QUICK).manifest.trained_on.women == 180


@pytest.mark.parametrize(("interval", "is_sound"), [((0.52, 0.70), False), ((0.58, 0.64), True), (None, True)])
def test_a_fit_whose_auc_could_be_chance_is_poor(interval, is_sound):
    assert Diagnostics(parameters={}, checks=[], auc=0.61, auc_interval=interval).is_sound == is_sound


def test_the_help_names_every_method_and_every_parameter_has_a_meaning():
    assert set(METHOD_HELP.replace(",", "").rstrip(".").split()) == {*METHODS, "or"}
    assert all(map(meaning_of, ModelFile.load(STARTER).manifest.diagnostics.parameters))
