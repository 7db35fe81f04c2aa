"""Record her outcome. Only the cancer that she is screened for makes her a case: any other is history."""

from dataclasses import dataclass

from engine.core.errors import RefusalError
from engine.core.formatting import listed, long_date, quoted
from engine.core.progress import silent
from engine.domain.details import OTHER_SITES, UNKNOWN_SITE, Detail, Found, Statement
from engine.domain.facts import CASE, CONTROL, is_of_unknown_site
from engine.domain.unsampled import facts_by_woman
from engine.domain.visits import Visits
from engine.importing.cell_parsers.cancers import read_cancer_site, read_found, read_stage
from engine.importing.values.register_details import other_cancer
from engine.pathway.events import OPERATIONS
from engine.service.amendments.editor import Editor, id_of
from engine.service.follow_up.recording import check_day
from engine.service.lab import Lab
from engine.store import amendments, audit, details
from engine.store.permissions import Permission

ADDED_TO_HISTORY = "Recorded in her history, as a cancer of another organ. It does not stop her recall."


@dataclass(frozen=True)
class Cancer:
    """As it was typed. Anything but its day may be left empty, and added later."""

    day: float
    site: str = ""
    stage: str = ""
    histology: str = ""
    found: str = ""


def sites_to_choose(screened: list[str]) -> list[str]:
    """List the sites that can be recorded. "Bowel" is not one where the colon is screened, since it may be that."""
    sites = dict.fromkeys([*screened, *OTHER_SITES])
    return [site for site in sites if read_cancer_site(site, screened)[0] == site]


def _read(cancer: Cancer, screened: list[str]) -> Cancer:
    site, found = read_cancer_site(cancer.site, screened)[0], read_found(cancer.found)[0]
    if cancer.site.strip() and site in ("", UNKNOWN_SITE):
        sites = listed(sites_to_choose(screened), 20, "or")
        raise RefusalError(f"{quoted(cancer.site)} is not a known site.", f"Use {sites}.")
    if cancer.found.strip() and not found:
        raise RefusalError(
            f"{quoted(cancer.found)} is not a known way to find a cancer.",
            f"Use {listed(list(Found), last_joint='or')}.",
        )
    return Cancer(cancer.day, site, read_stage(cancer.stage)[0], " ".join(cancer.histology.split()), found)


def _described(cancer: Cancer) -> list[str]:
    found = cancer.found and f"found by {cancer.found}"
    return [each for each in (cancer.stage and f"stage {cancer.stage}", cancer.histology, found) if each]


def _add_to_her_history(editor: Editor, patient_id: str, cancer: Cancer) -> None:
    told = ", ".join([other_cancer(cancer.site, cancer.day), *_described(cancer)])
    editor.begin(f"History: {told}", [patient_id], audit.Kind.OUTCOME)
    details.add_statements(
        editor.change, [(editor.key_of(patient_id), Statement(Detail.OTHER_CANCER, told, cancer.day))]
    )


def _refuse_if_before_her_operation(woman: Visits, day: float) -> None:
    for event in woman.records.context.events.get(id_of(woman), ()):
        if event.kind in OPERATIONS and day < event.day:
            raise RefusalError(
                f"That she had no cancer on {long_date(day)} says nothing of her operation of {long_date(event.day)}.",
                "Record her outcome once her histology is known, with that date.",
            )


def record_outcome(
    lab: Lab, patient_id: str, cancer: Cancer | None, note: str = "", well_on: float | None = None
) -> bool:
    """Record a cancer; or, with None, that she has none: as known on the day `well_on`, or else now.

    Return whether it was a cancer of another organ, which went into her history.
    """
    with lab.database.changing(Permission.RECORD_OUTCOMES, " ".join(note.split())) as change:
        editor = Editor(change, lab)
        woman, screened = editor.woman(patient_id), lab.scorer(change.connection).disease.sites
        if cancer:
            check_day(woman, cancer.day)
            cancer = _read(cancer, screened)
        elif well_on is not None:
            check_day(woman, well_on)
            _refuse_if_before_her_operation(woman, well_on)
        if cancer and cancer.site not in ("", *screened):
            _add_to_her_history(editor, patient_id, cancer)
            if is_of_unknown_site(woman.records, patient_id):  # this is that cancer, so she is no case
                amendments.state_facts(change, editor.key_of(patient_id), patient_id, outcome=CONTROL)
                editor.follow_through(silent)
            return True
        facts = facts_by_woman(woman.records.entries)[1]
        was, outcome, day = facts.outcome[0], CASE if cancer else CONTROL, cancer.day if cancer else None
        if was == CASE and day != facts.diagnosis_day[0] and not change.reason:
            raise RefusalError("She is recorded as a case, so a change needs a reason.", "Enter one.")
        told = "Outcome: control"
        if cancer:
            told = ", ".join(
                filter(None, [f"Outcome: case, diagnosed {long_date(cancer.day)}", cancer.site, *_described(cancer)])
            )
        editor.begin(f"{told} (was {was})" if was else told, [patient_id], audit.Kind.OUTCOME)
        key, histology = editor.key_of(patient_id), cancer.histology if cancer else ""
        amendments.state_facts(change, key, patient_id, outcome=outcome, diagnosis_day=day, histology=histology)
        if cancer:
            given = {Detail.CANCER_SITE: cancer.site, Detail.STAGE: cancer.stage, Detail.FOUND: cancer.found}
            made = [Statement(detail, value, cancer.day, by_hand=True) for detail, value in given.items() if value]
            details.add_statements(change, ((key, each) for each in made))
        editor.note(patient_id, "outcome", was, outcome, f"{told}.")
        editor.follow_through(silent)
    return False
