"""A lab of another disease works from its file alone, and says nothing that is true only of ovarian cancer."""

import io
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pypdf
import pytest
from PySide6.QtWidgets import QAbstractButton, QLabel

from engine.core.people import MEN, PEOPLE, WOMEN
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.details import OTHER_SITES
from engine.domain.disease import disease_named, no_disease
from engine.domain.protocol import Protocol
from engine.importing.cell_parsers.cancers import fits_sites, read_cancer_site
from engine.importing.cell_parsers.headers import Vocabulary
from engine.methods.training import FitSettings
from engine.pathway.calls import Need
from engine.research.evaluation.cut_offs import protocol_with
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, lab_models
from engine.triage.rules import RuleChoices
from ovscreen_gui.widgets.rewording import speak_of

ROOT = Path(__file__).parents[2]
PROSTATE, CARET = ROOT / "docs" / "examples" / "prostate.json", ROOT.parent / "shared" / "data" / "caret-psa.csv"
UKCTOCS = json.loads((ROOT / "resources" / "diseases" / "ovarian.json").read_text())["protocols"][0]
OVARIAN_WORD = re.compile(
    r"\b(?:she|her|hers|wom[ae]n|madam|ovar\w+|menopaus\w*|CA125|HE4|transvaginal|ukctocs|bloat\w+|pelvis|BRCA\d)\b",
    re.I,
)


def printed(folder):
    pages = (
        page for path in sorted(folder.glob("*.pdf")) for page in pypdf.PdfReader(io.BytesIO(path.read_bytes())).pages
    )
    return " ".join(" ".join(page.extract_text().split()) for page in pages)


def fixed_model(text_file, marker, disease):
    """A change-point model with the published parameters of CA125, under another marker's name."""
    parameters = json.loads((ROOT / "resources" / "selftest" / "published-parameters.json").read_text())
    parameters |= {"markers": {marker: parameters["markers"]["CA125"]}, "disease": disease}
    return text_file(json.dumps(parameters), "model.json")


def papers_of(lab, ovscreen, patient_id, folder):
    for command in (
        ("authorise", "--patient", patient_id, "--name", "A. Signer"),
        ("report", "--patient", patient_id, "--out", folder),
        ("letters", "result", "--patient", patient_id, "--out", folder),
        ("record", patient_id, "discuss", "--note", "What next?"),
        ("meeting", "--out", folder / "agenda.pdf"),
        ("letters", "referral", "--patient", patient_id, "--out", folder),
        ("subject-access", patient_id, "--out", folder),
        (
            "service-report",
            "--from",
            "2024-01-01",
            "--to",
            pd.Timestamp.today().date(),
            "--out",
            folder / "service.pdf",
        ),
    ):
        outcome = ovscreen(*command, "--lab", lab.folder)
        assert (outcome.status, OVARIAN_WORD.findall(outcome.err)) == (0, []), outcome.err
    return printed(folder)


def recent(marker, *values, sex="M"):
    days = [(pd.Timestamp.today() - pd.Timedelta(days=3 + 365 * back)).date() for back in range(len(values))][::-1]
    rows = (
        f"J1,John Smith,{sex},1955-02-03,{day},{value},1 High St,Dr Ash\n"
        for day, value in zip(days, values, strict=True)
    )
    return f"patient_id,name,sex,date_of_birth,sample_date,{marker},address,gp\n{''.join(rows)}"


@pytest.mark.skipif(not CARET.exists(), reason="../shared/data is absent")
def test_serial_psa_goes_from_a_disease_file_to_a_signed_report_and_a_letter(lab, service, ovscreen, tmp_path):
    men = pd.read_csv(CARET).rename(columns={"id": "patient_id", "marker1": "PSA"})
    men["outcome"] = men.status.map({1: "case", 0: "control"})
    men["diagnosis_age"] = (men.age - men.t).groupby(men.patient_id).transform("max").where(men.status == 1).round(2)
    men[["patient_id", "age", "PSA", "outcome", "diagnosis_age"]].to_csv(cohort := tmp_path / "caret.csv", index=False)
    study = tmp_path / "study"
    options = ("--methods", "peb", "--referral", 10, "--horizon", 60, "--out", study)
    evaluated = ovscreen("evaluate", cohort, "--disease", PROSTATE, *options)
    assert evaluated.status in (0, 3), evaluated.err
    assert OVARIAN_WORD.findall(printed(study)) == []

    scored = ovscreen("score", cohort, "--model", study / "protocol.ovmodel", "--protocol", study / "protocol.json")
    controls = set(men.patient_id[men.status == 0].astype(str))
    is_recalled = [row["category"] != "Normal" for row in scored.rows if row["patient_id"] in controls and row["risk"]]
    assert 0.05 < sum(is_recalled) / len(is_recalled) < 0.15

    assert ovscreen("activate", study / "protocol.ovmodel", "--lab", lab.folder, "--yes").status == 0
    save_protocol(service.lab, Protocol.load(study / "protocol.json").model_dump())
    service.lab.change(protocol="refer-10-percent")
    assert lab.add(recent("Total PSA (ug/L)", 1.1, 1.2, 12)).status == 0
    said = papers_of(lab, ovscreen, "J1", tmp_path / "papers")
    assert OVARIAN_WORD.findall(said) == []
    for words in ("His risk of prostate cancer", "refers 10% of screens in caret.csv", "blood in your urine", "MRI"):
        assert words in said


def test_a_pancreatic_lab_has_its_own_rules_and_words(lab, ovscreen, text_file, tmp_path):
    assert (
        ovscreen("activate", fixed_model(text_file, "CA19-9", "pancreatic"), "--lab", lab.folder, "--yes").status == 0
    )
    assert "URGENT: J1" in lab.add(recent("CA19-9", 14, 15, 1200)).err
    assert "CA19-9 is 1,000 U/mL or more" in lab.export().rows[-1]["notes"]
    assert ovscreen("record", "J1", "told", "--whom", "Dr Ash", "--lab", lab.folder).status == 0
    said = papers_of(lab, ovscreen, "J1", tmp_path / "papers")
    assert OVARIAN_WORD.findall(said) == []
    period = ("--from", "2024-01-01", "--to", pd.Timestamp.today().date())
    ovscreen("service-report", *period, "--out", workbook := tmp_path / "service.xlsx", "--lab", lab.folder)
    cells = " ".join(sheet.to_csv() for sheet in pd.read_excel(workbook, None, engine="openpyxl").values())
    assert (OVARIAN_WORD.findall(cells), "People tested" in cells) == ([], True)
    for words in ("Their risk of pancreatic cancer", "as no source gives cut-offs", "skin or eyes turn yellow"):
        assert words in said


def test_papers_give_the_diseases_words_and_a_labs_sources_as_written(lab, ovscreen, text_file, tmp_path):
    disease = json.loads(PROSTATE.read_text())
    disease["words"] |= {"symptoms": "bone pain, in trans women too", "caution": "It is untested in women."}
    ovscreen("activate", fixed_model(text_file, "PSA", disease), "--lab", lab.folder, "--yes")
    figures = ("--by-age", "50=2", "--by-age", "80=30", "--source", "Sons of 900 women.")
    ovscreen("risk-group", "Family", *figures, "--lab", lab.folder)
    ovscreen("enrol", "J1", "--born", "1955-02-03", "--risk-group", "Family", "--lab", lab.folder)
    lab.add(recent("PSA", 1, 1))
    said = papers_of(lab, ovscreen, "J1", tmp_path / "papers")
    assert said.count("his doctor promptly of bone pain, in trans women too") == said.count("bone pain") > 1
    assert "It is untested in women." in said and "untested in men" not in said
    assert "Sons of 900 women." in said
    assert "a marker such as PSA" in lab.add("patient_id,age,reading x\nJ2,60,3\n").err
    assert "Date 1, PSA 1" in lab.add("patient_id,Age 1,Age 2,PSA 1,PSA 3\nJ2,60,61,3,3\n").err
    recorded = ovscreen("record", "J1", "case", "--site", "lung", "--lab", lab.folder).err
    assert "Recorded in his history, as a cancer of another organ" in recorded


def test_the_window_speaks_of_men_and_leaves_a_note_as_it_was_written(lab, ovscreen, text_file, user, request):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()))
    ovscreen("activate", model, "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 14, 15, 40))
    note = "Spoke to his wife: she will bring her diary"
    ovscreen("record", "J1", "note", "--note", note, "--lab", lab.folder)
    request.addfinalizer(lambda: speak_of(WOMEN))
    user.window.workspace.refresh()
    user.settle()

    def shown():
        user.window.grab()
        parts = [*user.window.findChildren(QLabel), *user.window.findChildren(QAbstractButton)]
        return " ".join(part.text() for part in parts if part.isVisible())

    for page in ("Recall", "Letters", "Import", "Quality", "Service", "Settings", "Worklist"):
        user.window.go_to(page)
        user.settle()
        assert OVARIAN_WORD.findall(shown()) == [], page
    user.worklist.table.selectRow(user.listed().index("J1"))
    user.click("Open his page")
    assert (note in shown(), OVARIAN_WORD.findall(shown().replace(note, ""))) == (True, [])


@pytest.mark.parametrize(
    ("changes", "other", "status"),
    [({}, 48, 3), ({}, 16, 3), ({}, 4, 0), ({"guards": {}}, 48, 3), ({"guards": {}, "critical": {}}, 4, 3)],
)
def test_an_unknown_test_that_is_high_for_the_diseases_marker_is_asked_about(score, text_file, changes, other, status):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()) | changes)
    rows = f"patient_id,age,test,result,unit\nJ1,60,PSA,1.2,ug/L\nJ1,60,Prostate specific Ag,{other},ug/L\n"
    assert score(rows, "--model", model).status == status


@pytest.mark.parametrize(
    ("header", "unit", "is_read"),
    [("%fPSA", "ng/mL", False), ("fPSA (%)", "", False), ("fPSA", "ng/mL", True), ("fPSA (%)", "%", True)],
)
def test_a_percentage_is_not_taken_for_the_marker_that_it_is_named_after(header, unit, is_read):
    vocabulary = Vocabulary(Catalogue(markers=[Marker(name="fPSA", unit=unit)]), {})
    assert (vocabulary.marker(header)[0] == "fPSA") == is_read


def test_a_steep_fall_is_doubted_at_the_markers_own_levels(lab, ovscreen, text_file):
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 3.1, 3.2, 0.2))
    assert "PSA has fallen from 3.2 to 0.2" in ovscreen("authorise", "--patient", "J1", "--lab", lab.folder).err


def test_no_standing_answer_leaves_out_a_result_that_the_disease_calls_high(lab, ovscreen, text_file):
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    rows = "patient_id,age,PSA,comment\nJ1,60,17,haemolysed\nJ2,60,1.2,haemolysed\n"
    assert "His PSA of 17 is high" in lab.add(rows, "--answer", "cell:comment:haemolysed=skip").err


def test_papers_claim_no_specimen_and_no_finding_that_the_diseases_file_lacks(lab, ovscreen, text_file, tmp_path):
    bowel = {"name": "bowel", "illness": "bowel cancer", "sites": ["colon"], "critical": {}, "words": {}}
    bowel["markers"] = [{"name": "FIT", "unit": "ug/g", "specimen": "any"}]
    model = fixed_model(text_file, "FIT", json.loads(PROSTATE.read_text()) | bowel)
    assert ovscreen("activate", model, "--lab", lab.folder, "--yes").status == 0
    assert lab.add(recent("FIT", 16, 17, 16)).status == 0
    said = papers_of(lab, ovscreen, "J1", tmp_path / "papers")
    assert "your screening test on" in said
    assert re.findall(r".{0,40}(?:blood|save lives).{0,20}", said, re.I) == []


def test_a_high_result_that_is_steady_is_not_normal(score, text_file):
    rows = score(recent("CA19-9", *[900] * 6), "--model", fixed_model(text_file, "CA19-9", "pancreatic")).rows
    assert "Normal" not in [row["category"] for row in rows]


def test_a_lab_of_men_is_told_of_a_missing_guard_and_sees_a_comment_as_written(lab, service, ovscreen, text_file):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()) | {"guards": {}})
    assert "steady can be Normal" in ovscreen("activate", model, "--lab", lab.folder, "--yes").err
    lab.add(recent("PSA", 14).replace(",gp", ",comment").replace("Dr Ash", "wife says she will come"))
    assert "wife says she will come" in MEN.reworded(service.patient("J1").cautions[0])
    assert len(lab_models(service.lab).models) == 1


def with_a_second_marker(text_file, has_rules):
    disease = json.loads(PROSTATE.read_text())
    disease["markers"].append({"name": "hK2", "unit": "pg/mL"})
    disease["critical"]["supporting"] = [{"marker": "hK2", "elevated_level": 200}] if has_rules else []
    return fixed_model(text_file, "PSA", disease)


@pytest.mark.parametrize("has_rules", [True, False])
def test_a_lab_is_told_of_a_marker_that_can_flag_nobody(lab, ovscreen, text_file, has_rules):
    outcome = ovscreen("activate", with_a_second_marker(text_file, has_rules), "--lab", lab.folder, "--yes")
    assert ("No result of hK2 can flag anyone" in outcome.err) != has_rules


def test_a_doctor_is_given_the_marker_that_flagged_him_and_what_his_risk_leaves_out(lab, ovscreen, text_file, tmp_path):
    ovscreen("activate", with_a_second_marker(text_file, True), "--lab", lab.folder, "--yes")
    courses = {"J1": (20, 950), "J2": (20, ">3000"), "J3": (900, ""), "J4": ("", 700)}
    header, *rows = recent("PSA,hK2,risk_group", "9,{},BRCA2", "9,{},BRCA2").splitlines(keepends=True)
    men = (
        "".join(rows).format(*courses[his]).replace("J1,John", f"{his},{name}")
        for his, name in zip(courses, ("Al", "Bo", "Cy", "Ed"), strict=True)
    )
    added = lab.add(header + "".join(men), "--answer", "group:brca2=population-figures")
    assert added.status == 0
    assert re.findall(r"PSA 9, (hK2 \S+),", added.err) == ["hK2 950", "hK2 >3000", "hK2 700"]
    for his in courses:
        ovscreen("authorise", "--patient", his, "--name", "A. Signer", "--lab", lab.folder)
    ovscreen("letters", "result", "--out", tmp_path / "letters", "--lab", lab.folder)
    # He awaits a scan for an earlier result, so his letter does not go in the batch.
    ovscreen("letters", "result", "--patient", "J3", "--out", tmp_path / "letters", "--lab", lab.folder)
    ovscreen("letters", "referral", "--patient", "J1", "--out", tmp_path / "referral", "--lab", lab.folder)
    said = printed(tmp_path / "letters")
    for words in ("latest result, 950", "latest result, >3000", "last hK2 was 900 pg/mL", "last hK2 was 700 pg/mL"):
        assert words in said
    for text in (said, printed(tmp_path / "referral")):
        assert "make no allowance for his risk group" in text
        assert not re.search("for his age and (risk )?group", text)


def test_lists_and_letters_give_the_leading_marker_beside_one_of_another_disease(lab, ovscreen, text_file, tmp_path):
    ovscreen("activate", fixed_model(text_file, "CA19-9", "pancreatic"), "--lab", lab.folder, "--yes")
    assert "Severe, CA19-9 1200" in lab.add(recent("CA125,CA19-9", "12,14", "12,1200")).err
    ovscreen("record", "J1", "told", "--whom", "Dr Ash", "--lab", lab.folder)
    ovscreen("authorise", "--patient", "J1", "--name", "A. Signer", "--lab", lab.folder)
    ovscreen("letters", "result", "--patient", "J1", "--out", tmp_path / "letters", "--lab", lab.folder)
    assert ": CA19-9 1200 U/mL" in printed(tmp_path / "letters")


@pytest.mark.on_both_databases
def test_a_revised_disease_cannot_change_what_stored_results_mean(lab, ovscreen, text_file):
    def activate(name, unit, **more):
        disease = json.loads(PROSTATE.read_text()) | {"markers": [{"name": name, "unit": unit, **more}], "critical": {}}
        return ovscreen("activate", fixed_model(text_file, name, disease), "--lab", lab.folder, "--yes")

    activate("PSA", "ng/mL")
    lab.add(recent("PSA", 14, 15))
    for refused in (activate("PSA", "ng/L"), activate("Total PSA", "ng/mL", aliases=["PSA"])):
        assert (refused.status, "this lab holds results of PSA in ng/mL" in refused.err) == (2, True)
    assert activate("PSA", "ug/L", conversions={"ng/mL": 1}).status == 0


def test_a_diseases_marker_stands_over_one_that_the_lab_had_added(lab, ovscreen, text_file):
    ovscreen("add-marker", "PSA", "--unit", "ug/mL", "--alias", "TPSA", "--lab", lab.folder)
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    assert "Severe, PSA 25" in lab.add(recent("TPSA (ug/L)", 25)).err


def test_the_list_of_those_who_wait_speaks_of_men(lab, ovscreen, text_file):
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 9))
    lab.add(f"patient_id,outcome,diagnosis_date,cancer_site\nJ1,case,{pd.Timestamp.today().date()},her note\n")
    why = ovscreen("waiting", "--lab", lab.folder).rows[0]["why"]
    assert (why.startswith("He may have been diagnosed"), "“her note”" in why) == (True, True)


def test_a_row_of_the_sex_that_is_not_screened_is_asked_about(score, text_file):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()))
    outcomes = [score(recent("PSA", 1, sex=sex), "--model", model) for sex in "MF"]
    assert [outcome.status == 0 for outcome in outcomes] == [True, False]
    assert "recorded as female. Is this someone who is screened for prostate cancer?" in outcomes[1].err


def test_a_cancer_of_the_diseases_own_site_is_a_case(lab, service, ovscreen, text_file):
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 14, 15))
    day = pd.Timestamp.today().date()
    assert lab.add(f"patient_id,outcome,diagnosis_date,cancer_site\nJ1,case,{day},Prostate cancer\n").status == 0
    assert service.patient("J1").outcome.startswith("Cancer of the prostate")


@pytest.mark.parametrize(
    ("screened", "text", "site"),
    [
        ("liver", "C22.0", "unknown"),
        ("liver", "Hepatocellular carcinoma", "unknown"),
        ("liver", "Liver (C22.0)", "liver"),
        ("liver", "Breast", "breast"),
        ("liver", "other", "other"),
        ("bowel", "Sigmoid", "unknown"),
        ("bowel", "C18.7", "bowel"),
        ("colorectal", "Colon", "unknown"),
        ("pancreas", "Kidney", "other"),
    ],
)
def test_a_screened_site_by_another_name_is_not_taken_for_another_organ(screened, text, site):
    assert read_cancer_site(text, [screened])[0] == site


@pytest.mark.parametrize(("screened", "vague"), [(["colon", "rectum"], "bowel"), (["endometrium"], "womb")])
def test_a_site_that_is_refused_is_not_offered(lab, ovscreen, text_file, screened, vague):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()) | {"sites": screened})
    ovscreen("activate", model, "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 1))
    refused = ovscreen("record", "J1", "case", "--site", vague, "--lab", lab.folder)
    offered = re.split(", | or ", re.search(r"Use (.*)\.", refused.err)[1])
    assert (refused.status, set(offered)) == (2, {*screened, *OTHER_SITES} - {vague})


def test_a_carriers_report_does_not_compare_a_protocol_with_itself(lab, ovscreen, text_file, tmp_path):
    ovscreen("activate", fixed_model(text_file, "CA19-9", "pancreatic"), "--lab", lab.folder, "--yes")
    lab.add(recent("CA19-9,risk_group", "14,BRCA2"), "--answer", "group:brca2=population-figures")
    ovscreen("report", "--patient", "J1", "--out", tmp_path / "report", "--lab", lab.folder)
    assert "never milder than for the general population at their age" in printed(tmp_path / "report")


def test_cut_offs_that_give_way_to_a_multiple_of_the_prior_are_round(text_file):
    disease, model = disease_named("pancreatic"), ModelFile.load(Path(fixed_model(text_file, "CA19-9", "pancreatic")))
    sample = SimpleNamespace(rules=RuleChoices().rules_for(disease), disease=disease, tabled_incidence=0.000217)
    protocol = protocol_with(sample, {"elevated": 4, "intermediate": 9}, model, "mine", "A study")
    assert (protocol.elevated.one_in, protocol.intermediate.one_in) == (15.3, pytest.approx(23, abs=0.11))


def test_a_pancreatic_model_has_the_cut_offs_of_0_2_0_only_when_they_are_named(score, text_file):
    rows, model = recent("CA19-9", 14, 15, 22), fixed_model(text_file, "CA19-9", "pancreatic")
    usual, named = (score(rows, "--model", model, *flags).rows[-1] for flags in ((), ("--protocol", "ukctocs")))
    assert usual["risk"] == named["risk"] and usual["action"] != named["action"]


def test_a_histology_that_other_organs_share_needs_a_site():
    texts = ("Invasive ductal carcinoma", "Acinar adenocarcinoma", "Pancreatic ductal adenocarcinoma", "PDAC")
    assert [fits_sites(text, ["pancreas"]) for text in texts] == [False, False, True, True]


@pytest.mark.parametrize(
    ("marker", "alarming", "calm"),
    [
        ("PSA", ["PSA is 48", "Total PSA=95 ug/L"], ["previous PSA 48", "Free PSA 25%"]),
        ("CA19-9", ["CA 19-9 is 4800", "Cancer antigen 19-9: 4800"], ["CA19-9 is 48", "CA125 is 4800"]),
        ("CA19-9", ["CA19.9 is 4800", "Ca 19/9 4800"], ["CA19.9 is 48", "previous CA19.9 4800"]),
    ],
)
def test_a_comment_that_states_a_critical_level_of_the_diseases_marker_is_an_alarm(
    score, text_file, marker, alarming, calm
):
    model = fixed_model(text_file, marker, json.loads(PROSTATE.read_text()) if marker == "PSA" else "pancreatic")
    rows = "".join(f"J{at},1955-02-1{at},2024-03-14,9,{text}\n" for at, text in enumerate([*alarming, *calm, ""]))
    late = f"Late: J4 {marker} 4800\n"
    scored = score(f"patient_id,date_of_birth,sample_date,{marker},comment\n{rows}{late}", "--model", model).rows
    assert [row["category"] == "Severe" for row in scored] == [True, True, False, False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"critical": {"lead": {"marker": "CA125"}}}, "must be for the first marker, PSA"),
        ({"eligible": {"youngest": 80, "oldest": 40}}, "youngest age must be below"),
        ({"eligible": {"youngest": 18, "oldest": 85}}, "has no band for 18"),
        ({"eligible": {"youngest": 45, "oldest": 86}}, "has no band for 86"),
        ({"symptom": "x"}, "symptom: Extra inputs"),
        ({"sites": []}, "sites: List should have at least 1"),
        ({"name": "None"}, "give it another name"),
        ({"markers": [{"name": "PSA"}, {"name": "psa"}]}, "two markers have the same name"),
        ({"before_menopause": {"HE4": {"level": 1, "spread": 1}}}, "HE4 is under before_menopause"),
        ({"protocols": [UKCTOCS, UKCTOCS]}, "two protocols have the same name"),
        ({"protocols": [UKCTOCS | {"by_score": True}]}, "must be risks"),
        ({"protocols": [UKCTOCS | {"normal": {"action": "Routine"}}]}, "Normal needs an interval"),
        ({"protocols": [UKCTOCS | {"critical": {"lead": {"marker": "PAS"}}}]}, "has rules for PAS"),
    ],
)
def test_a_faulty_disease_file_is_refused_with_its_cause(fit, text_file, change, cause):
    path = text_file(json.dumps(json.loads(PROSTATE.read_text()) | change), "mine.json")
    outcome = fit(text_file(recent("PSA", 1)), "--disease", path)
    assert (outcome.status, cause in outcome.err, "Value error" in outcome.err) == (2, True, False), outcome.err


def test_a_fit_of_no_disease_needs_no_incidence():
    assert not FitSettings.model_validate({"disease": no_disease()}).disease.gives_risks


@pytest.mark.parametrize(
    ("letters", "cause"), [({"remindr": "Dear {name}"}, "OvScreen has none"), ({"reminder": "{nme}"}, "not a field")]
)
def test_a_disease_whose_letters_cannot_be_written_starts_no_lab(lab, ovscreen, text_file, letters, cause):
    model = fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text()) | {"words": {"letters": letters}})
    outcome = ovscreen("activate", model, "--lab", lab.folder, "--yes")
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_lab_keeps_to_its_disease_and_to_the_events_of_that(lab, ovscreen, text_file):
    ovscreen("activate", fixed_model(text_file, "PSA", json.loads(PROSTATE.read_text())), "--lab", lab.folder, "--yes")
    lab.add(recent("PSA", 14, 15))
    for command, cause in (
        (("activate", "starter", "--yes"), "A lab keeps to one disease"),
        (("record", "J1", "surgery"), "not recorded in a lab that screens for prostate cancer"),
    ):
        outcome = ovscreen(*command, "--lab", lab.folder)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_model_file_cannot_name_another_file_as_its_disease(score, text_file):
    assert score(recent("PSA", 1), "--model", fixed_model(text_file, "PSA", str(PROSTATE))).status == 2


@pytest.mark.parametrize(
    ("people", "said"),
    [
        (WOMEN, "She is Severe: phone her, and her GP. It is hers. Mai Her and Li She wrote “she left”."),
        (MEN, "He is Severe: phone him, and his GP. It is his. Mai Her and Li She wrote “she left”."),
        (PEOPLE, "The patient is Severe: phone them, and their GP. It is theirs. Mai Her and Li She wrote “she left”."),
    ],
)
def test_sentences_are_reworded_and_names_and_quotations_are_not(people, said):
    assert (
        people.reworded("She is Severe: phone her, and her GP. It is hers. Mai Her and Li She wrote “she left”.")
        == said
    )


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (
            "We have written to her too. Tell of her Severe result.",
            "We have written to him too. Tell of his Severe result.",
        ),
        ("Women tested: another woman (--another-woman).", "Men tested: another man (--another-woman)."),
        *(
            (text, text)
            for text in (
                "--answer new-women=her",
                "out/her/women.csv",
                "Sam Hers",
                "Hers, Sam",
                "Leeds Women's Hospital",
            )
        ),
    ],
)
def test_options_paths_and_names_are_not_reworded(written, said):
    assert MEN.reworded(written) == said


@pytest.mark.on_both_databases
def test_results_that_came_before_the_labs_disease_was_chosen_are_scored_then(lab, service, ovscreen, text_file):
    lab.add(recent("CA19-9", 11, 12, 130, sex="F"))
    assert (
        ovscreen("activate", fixed_model(text_file, "CA19-9", "pancreatic"), "--lab", lab.folder, "--yes").status == 0
    )
    assert service.needs("J1")[0] == Need.ASSESSMENT
    assert ovscreen("check", "--lab", lab.folder).status == 0
