"""The words for what the register says of a woman."""

from collections.abc import Mapping

from engine.core.formatting import DateFormat, written_date
from engine.domain.details import UNKNOWN_SITE, Detail, Found, Statement
from engine.domain.disease import Disease
from engine.domain.facts import CASE, CONTROL, Facts
from engine.domain.records import BUNDLED_GENES, POPULATION

TITLES: dict[str, str] = {
    "patient_id": "ID",
    "national_id": "National number",
    "name": "Name",
    "risk_group": "Risk group",
    Detail.ADDRESS: "Address",
    Detail.PHONE: "Phone",
    Detail.EMAIL: "Email",
    Detail.GP: "GP",
    Detail.GP_PHONE: "GP’s phone",
    Detail.GP_EMAIL: "GP’s email",
    Detail.CONSULTANT: "Consultant",
    Detail.FIRST_DUE: "First test due",
    Detail.MENOPAUSE: "Menopause",
    Detail.HYSTERECTOMY: "Hysterectomy",
    Detail.HORMONES: "Hormones",
    Detail.OTHER_CANCER: "Other cancers",
}
FOUND_WORDS = {
    Found.SCREENING: "By screening",
    Found.SYMPTOMS: "From symptoms, between screens",
    Found.SURGERY: "At risk-reducing surgery",
    Found.OTHER: "In another way",
}
MENOPAUSE_WORDS = {"pre": "Before it", "post": "After it"}
CARRIER_GROUPS = BUNDLED_GENES


def group_name(group: str) -> str:
    return "Population" if group == POPULATION else f"{group} carrier" if group in CARRIER_GROUPS else group


def outcome(facts: Facts, details: Mapping[Detail, Statement], disease: Disease, style: DateFormat) -> str:
    """Put into words the outcome of the one woman whose `facts` these are."""
    if facts.outcome[0] != CASE:
        return "No cancer found at follow-up" if facts.outcome[0] == CONTROL else ""
    said = {detail: each.value for detail, each in details.items()}
    names = {"": disease.illness.capitalize(), UNKNOWN_SITE: "Cancer of a site that is not known"}
    site = said.get(Detail.CANCER_SITE, UNKNOWN_SITE if Detail.SITE_DOUBTED in said else "")
    name = names.get(site, f"Cancer of the {site}")
    parts = (
        f"{name}, diagnosed {written_date(facts.diagnosis_day[0], style)}".strip(),
        f"stage {said[Detail.STAGE]}" if Detail.STAGE in said else "",
        facts.histology[0],
        f"found {FOUND_WORDS[Found(said[Detail.FOUND])].lower()}" if Detail.FOUND in said else "",
    )
    return "; ".join(filter(None, parts))


def register_lines(details: Mapping[Detail, Statement], style: DateFormat) -> list[tuple[str, str]]:
    """List her address, doctors and history, each with its title."""
    lines = []
    for detail in (
        Detail.ADDRESS,
        Detail.PHONE,
        Detail.EMAIL,
        Detail.GP,
        Detail.GP_PHONE,
        Detail.GP_EMAIL,
        Detail.CONSULTANT,
        Detail.OTHER_CANCER,
    ):
        lines += [(TITLES[detail], details[detail].value)] if detail in details else []
    for detail in (Detail.MENOPAUSE, Detail.HYSTERECTOMY, Detail.HORMONES):
        if each := details.get(detail):
            words = (
                MENOPAUSE_WORDS[each.value] if detail == Detail.MENOPAUSE else each.value[0].upper() + each.value[1:]
            )
            # The day is often that of typing, and so says only that it was true by then.
            lines.append((TITLES[detail], f"{words} (as known on {written_date(each.day, style)})"))
    return lines
