"""Letters to a woman and to her doctor: their wording, its named fields, and what no lab may leave out."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

import resources
from engine.core.errors import RefusalError
from engine.core.formatting import listed, names, quoted
from engine.domain.disease import Disease
from engine.reports.issued import ReportedResult

LONGEST_WORDING = 3000
MOST_ADDRESS_LINES = 5
_FIELD = re.compile(r"\{([^{}]*)\}")


class LetterKind(StrEnum):
    RESULT = "result"
    INVITATION = "invitation"
    REMINDER = "reminder"
    NOT_REACHED = "not-reached"  # to her GP alone


class Handover(StrEnum):
    """A letter to another service about one woman. Nobody is owed it: a person asks for it."""

    REFERRAL = "referral"
    TRANSFER = "transfer"


# By the name of each wording: what it is for, and the heading over it.
WORDINGS = {
    "normal": ("Result: Normal", "Your screening result"),
    "routine": ("Result: back to routine, after a scan or an assessment", "Your screening result"),
    "reviewed": ("Result: back to routine, after a review", "Your screening result"),
    "declined": ("Result: she has declined the scan or assessment", "Your screening result"),
    "repeat": ("Result: repeat the blood test", "Your screening result: please have another blood test"),
    "repeat-paused": ("Result: a repeat is put off by her pause", "Your screening result"),
    "scan": ("Result: blood test and scan", "Your screening result: please have more tests"),
    "scan-alone": ("Result: a scan is still awaited", "Your screening result: please have a scan"),
    "second-scan": ("Result: a second scan", "Your screening result: please have another scan"),
    "corrected": ("Result: a correction, once her recall is stopped", "A correction to your screening result"),
    "retest": ("Result: her sample could not be measured", "Please have your screening test again"),
    "no-risk": ("Result: no risk is given at her age", "Your screening result"),
    "assessment": ("Result: assessment, once someone has been told", "Your screening result: seeing a specialist"),
    "first-invitation": ("Invitation to her first test", "An invitation to screening"),
    "invitation": ("Invitation to a later test", "Your next screening test"),
    "reminder": ("Reminder of a blood test", "A reminder about your screening test"),
    "scan-reminder": ("Reminder of a scan", "A reminder about your scan"),
    "doctor-result": ("To her doctor: result", "Screening result"),
    "doctor-invitation": ("To her doctor: invitation", "Invitation to screening"),
    "doctor-reminder": ("To her doctor: reminder", "Screening tests overdue"),
    "doctor-retest": ("To her doctor: reminder, after a sample that gave no result", "Screening test to be repeated"),
    "doctor-not-reached": ("To her doctor: she cannot be reached", "Please act: we cannot reach your patient"),
    "referral": ("To a specialist: referral", "Referral from screening"),
    "transfer": ("To another service: transfer", "Transfer of screening"),
}
ASK_FOR_A_SCAN = ("scan", "scan-alone", "second-scan")
FIELDS = {
    "name": "her name",
    "id": "her ID",
    "born": "her date of birth",
    "sample_date": "the date of her latest sample",
    "due_date": "the date on which she is next due",
    "when_due": "“by” that date, or “now” if it has passed",
    "result": "her latest result, with its unit",
    "category": "her category",
    "action": "what she needs next, in clinical words",
    "gp": "her GP",
    "consultant": "her consultant",
    "lab": "the lab's name",
    "contact": "the lab's contact line",
}
BESIDE_A_CALL = "This blood test does not take the place of any scan or appointment that you are offered."
STILL_ON_OFFER = (
    "We still advise the appointment, for a scan or with a specialist, that you chose not to have. No other test "
    "takes its place. Please contact us if you change your mind."
)
NOT_YOUR_SAMPLE = (
    "The result that we filed under your name for that day was not yours. If you gave no sample then, the date is "
    "our mistake too."
)
NOT_HER_SAMPLE = "The result that we filed under her name for that day was not hers, and she may not have been tested."
NOT_VALIDATED = (
    "The way that we work out results is new. It was built with computer simulations, and has not yet been validated, "
    "which means tested in real women. It can miss a cancer, or raise a false alarm."
)
NOT_APPROVED = (
    "The way that we work out results has not been validated and approved as a medical test. It can miss a cancer, or "
    "raise a false alarm."
)


class Mistake(StrEnum):
    """Why an earlier letter was wrong."""

    NOT_HERS = "not-hers"
    VOIDED = "voided"
    RESULT = "result"
    DATE = "date"
    RECORD = "record"  # her date of birth, a merge, or something recorded in error
    LATER_NEWS = "later-news"


# What each says, to her or to her doctor.
_FAULTS = {
    Mistake.NOT_HERS: "a sample was filed under the wrong woman",
    Mistake.VOIDED: "a result could not be relied on, and has been withdrawn",
    Mistake.RESULT: "a result was recorded wrongly",
    Mistake.DATE: "the date of a sample was recorded wrongly",
    Mistake.RECORD: "there was a mistake in our records",
    Mistake.LATER_NEWS: "further or corrected results or details have reached us since",
}
_SAID = {
    "normal": "the result was normal",
    **dict.fromkeys(("routine", "reviewed"), "routine screening could go on"),
    "declined": "a scan or an appointment had been advised and declined",
    **dict.fromkeys(("repeat", "repeat-paused"), "the blood test should be repeated"),
    "corrected": "our record had changed",
    **dict.fromkeys(ASK_FOR_A_SCAN, "a scan was needed"),
    "retest": "the sample gave no full result",
    "no-risk": "no risk could be worked out",
    "assessment": "a specialist's opinion was needed",
}


@dataclass(frozen=True)
class Correction:
    """An earlier letter that has turned out to be wrong."""

    day: float
    wording: str
    result: ReportedResult | None  # that her doctor was told
    has_new_figure: bool  # her report now gives another
    faults: tuple[Mistake, ...]
    result_stands: bool = False  # what was wrong was a date, or another sample
    advice_stands: bool = False  # the scan or assessment that it spoke of is still wanted

    def in_words(self, date: str, to_doctor: bool) -> str:
        said = _SAID[self.wording]
        if to_doctor and self.result:
            said += f", with {self.result.marker} {self.result.text}"
        why = listed([_FAULTS[fault] for fault in self.faults], len(_FAULTS))
        wrong = f", which said that {said}. That letter was wrong"
        if self.result_stands:
            wrong = ". The result in that letter stands, but another part of our record was wrong"
        elif self.advice_stands:
            wrong = f", which said that {said}. Our advice has not changed, but our record was wrong"
        return f"This letter replaces our earlier one of {date}{wrong}, because {why}. We are sorry."


@dataclass(frozen=True)
class Letter:
    to: list[str]  # the lines of its address
    date: str
    heading: str
    reference: str
    paragraphs: list[list[str]]  # each as its lines
    symptoms: list[str]  # an opening, any list, and a close
    caution: str
    contact: str = ""  # whom to ask
    enclosure: Sequence[Mapping[str, Any]] = ()  # the fields of each `Section` that follows it


@cache
def _general_wordings() -> dict[str, str]:
    return dict(json.loads((resources.ROOT / "letters.json").read_bytes()))


def usual_wordings(disease: Disease) -> dict[str, str]:
    """Give the wording of each letter, for a lab of that disease that has none of its own."""
    texts = {name: disease.people.reworded(text) for name, text in _general_wordings().items()} | disease.words.letters
    return {name: text.replace("{scan}", disease.words.scan_in_letters) for name, text in texts.items()}


def her_symptoms(disease: Disease) -> list[str]:
    """Give an opening, the symptoms and a close."""
    return [
        "Whatever your result, do not wait for your next test if you have any of these on most days:",
        *disease.words.symptoms_in_letters,
        f"{disease.words.see_a_doctor} " + disease.people.reworded("A blood test cannot rule out cancer."),
    ]


def check_wording(text: str) -> None:
    if not text.strip() or len(text) > LONGEST_WORDING:
        raise RefusalError(f"A letter needs some words, and holds up to {LONGEST_WORDING:,} characters.")
    if unknown := [name for name in _FIELD.findall(text) if name.strip().casefold() not in FIELDS]:
        fields = listed([f"{{{name}}}" for name in FIELDS], len(FIELDS), "or")
        raise RefusalError(f"{quoted(f'{{{unknown[0]}}}')} is not a field.", f"Use {fields}.")


def check_letters_of(disease: Disease) -> None:
    """Refuse a disease whose own letters could not be written."""
    for name in disease.words.letters:
        about = f"The file of the disease {disease.name} has a letter {quoted(name)}"
        if name not in WORDINGS:
            raise RefusalError(
                f"{about}, and OvScreen has none.", f"Use {listed(list(WORDINGS), len(WORDINGS), 'or')}."
            )
        try:
            check_wording(usual_wordings(disease)[name])
        except RefusalError as refusal:
            raise RefusalError(f"{about} that cannot be used.", str(refusal)) from None


def filled(wording: str, fields: Mapping[str, str]) -> list[list[str]]:
    """Put in the fields in one pass, so that braces in a name stay as they are."""
    paragraphs = (each.strip().splitlines() for each in re.split(r"\n\s*\n", wording) if each.strip())
    return [
        [_FIELD.sub(lambda found: fields[found[1].strip().casefold()], line) for line in each] for each in paragraphs
    ]


def qualifying_the_sample(wording: str, sentence: str) -> str:
    """Add a sentence to the first line of a wording that gives the date of her sample, if any does."""
    line = re.compile(r"^.*\{\s*sample_date\s*\}.*$", re.MULTILINE | re.IGNORECASE)
    return line.sub(lambda found: f"{found[0]} {sentence}", wording, count=1)


def address_lines(name: str, address: str) -> list[str]:
    """With the shortest neighbours joined, if there are more lines than a window holds. The postcode keeps its own."""
    lines = names(address)
    if len(lines) > 1 and lines[0].isdecimal():
        lines[:2] = [" ".join(lines[:2])]
    while len(lines) > MOST_ADDRESS_LINES:
        place = min(range(len(lines) - 2), key=lambda at: len(lines[at]) + len(lines[at + 1]))
        lines[place : place + 2] = [", ".join(lines[place : place + 2])]
    return [name, *lines] if name else lines
