"""What a card asks for around its method: an allowance for the menopause, and markers that fall."""

import numpy as np
import pytest
from support.files import one_woman

import ovscreen as api
from engine.methods.registry import load_model


@pytest.fixture(scope="module")
def older_women():
    return api.simulate("screening", women=2000, enrich=30)


def test_a_model_of_older_women_does_not_take_youth_for_disease(older_women):
    model, carriers = api.fit(older_women, "peb", ["CA125"]), api.simulate("carriers", women=1500, enrich=0, seed=2)

    def scanned(table):
        is_scanned = api.score(table, model).category.isin(["Elevated", "Severe"])
        return is_scanned.groupby(carriers.menopause).mean()

    allowed, unaware = scanned(carriers), scanned(carriers.assign(menopause="post"))
    assert allowed["pre"] < 1.4 * allowed["post"] < 0.8 * unaware["pre"]
    rising = carriers[:4].assign(CA125=[20, 22, 19, 90], menopause="pre")
    last = api.score(rising, model).iloc[-1]
    assert last.category in ("Elevated", "Severe") and "a standard allowance is made" in last.notes


@pytest.mark.parametrize(("method", "born", "status"), [("cutoff", 1980, 2), ("cutoff", 1950, 0), ("peb", 1980, 0)])
def test_a_lab_with_young_women_refuses_a_model_that_cannot_allow_for_them(
    older_women, ovscreen, tmp_path, method, born, status
):
    api.fit(older_women, method, ["CA125"]).save(tmp_path / "m.ovmodel")
    (tmp_path / "a.csv").write_text(f"patient_id,date_of_birth,sample_date,CA125\nA,{born}-01-13,2021-03-14,12\n")
    assert ovscreen("import", tmp_path / "a.csv", "--lab", tmp_path / "lab").status == 0
    outcome = ovscreen("activate", tmp_path / "m.ovmodel", "--lab", tmp_path / "lab", "--yes")
    assert (outcome.status, "no premenopausal women" in outcome.err) == (status, bool(status))


@pytest.mark.parametrize("method", ["peb", "changepoint-pooled"])
def test_her_baseline_is_shown_in_the_markers_own_units(older_women, method):
    table = older_women[:4000].assign(albumin=600 / older_women.CA125)
    model = load_model(api.fit(table, method, ["CA125", "albumin"], iterations=200)._file.content, "")
    for premenopausal in (False, True):
        woman = one_woman([44, 45, 46, 47, 48], premenopausal, CA125=[24] * 5, albumin=[30] * 5)
        for marker, fit in model.explain(woman).items():
            result = woman.results[marker]
            assert fit.baseline == pytest.approx(result, rel=0.12)
            assert np.all((fit.low < result) & (result < fit.high))
