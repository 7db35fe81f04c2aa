"""Write the letters that are owed, and log each on her record once it has been saved or printed."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import ClassVar

from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, counted, listed, quoted, to_date, written_date
from engine.core.outputs import safe_stem
from engine.domain.details import Detail
from engine.domain.names import as_addressed
from engine.domain.records import POPULATION, EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports import doctor_letters
from engine.reports import letters as wording
from engine.reports.amended import MOVED
from engine.reports.letter_steps import Step
from engine.reports.letters import WORDINGS, Letter, LetterKind
from engine.reports.pdf import Letterhead, letters_pdf
from engine.reports.wording import SIMULATED, symptoms
from engine.service.lab import Lab, Overview
from engine.service.letters.owed import Owed, OwedLetter, read_owed
from engine.service.reporting.cautions import refuse_unprintable
from engine.service.reporting.documents import Batch, Document, letterhead
from engine.service.reporting.report_contents import ReportReader
from engine.store import audit, register
from engine.store.events import read_events
from engine.store.letters import SentLetter, add_letters, read_content
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

DOCTORS_WORDINGS = {kind: f"doctor-{kind}" for kind in LetterKind}
EXAMPLE = {
    "name": "A. N. Example",
    "id": "0001234",
    "born": "25 Mar 1960",
    "sample_date": "25 Mar 2024",
    "due_date": "25 Jun 2024",
    "when_due": "by 25 Jun 2024",
    "category": "Normal",
    "action": "Her routine blood test, due by 25 Jun 2024.",
    "gp": "Her GP",
    "consultant": "Her consultant",
}


def letter_fields(
    overview: Overview, women: Worklist, her: int, details: Mapping[Detail, str], today: float
) -> dict[str, str]:
    """Give the text of each field that a wording may use."""
    settings = overview.settings
    date = partial(written_date, style=settings.date_format)
    unit = next((marker.unit for marker in overview.markers if marker.name == women.marker[her]), "")
    step, marker = Step(women, her, today, settings.date_format), women.marker[her] or overview.disease.lead
    action = step.for_her_doctor(overview.disease.words.scan)
    has_value = not math.isnan(women.level[her])
    due, undated = date(women.due_day[her]), "at the usual interval" if women.need[her] == Need.ROUTINE else "soon"
    return {
        "name": as_addressed(women.name[her]) or overview.disease.people.salutation,
        "id": women.patient_id[her],
        "born": date(women.birth_day[her]),
        "sample_date": date(women.day[her]) or "your last visit",
        "due_date": due,
        "when_due": step.when(women.due_day[her]) if due else undated,
        "result": f"{marker} {women.result[her]} {unit}".strip() if has_value else f"it gave no figure for {marker}",
        "category": Standing(women.standing[her]).word,
        "action": overview.disease.people.reworded(action),
        "gp": details.get(Detail.GP, "").partition(",")[0] or "your GP",
        "consultant": details.get(Detail.CONSULTANT, "") or "your consultant",
        "lab": settings.name or "our service",
        "contact": settings.address,
    }


def contact_name(overview: Overview) -> str:
    """Name whom a letter tells its reader to ask for: the lab's choice or, without one, whoever sends it."""
    return overview.settings.contact_name or overview.display_name


def contact_line(overview: Overview) -> str:
    reach = ": ".join(filter(None, [contact_name(overview), overview.settings.address]))
    return f"With any question, please contact {reach}" if reach else ""


def reference_line(women: Worklist, her: int, style: DateFormat) -> str:
    """Say whom a letter is about."""
    born, number = written_date(women.birth_day[her], style), women.national_id[her]
    parts = [born and f"born {born}", f"ID {women.patient_id[her]}", number and f"national number {number}"]
    return ", ".join(filter(None, [as_addressed(women.name[her]), *parts]))


def _findings(lab: Lab, owed: Owed, chosen: Sequence[OwedLetter]) -> dict[str, list[str]]:
    """Give, by ID, the figures behind each flag that a doctor is told of. They are those of her report."""
    women, found = owed.women, {}
    is_unexplained = (women.need >= Need.SCAN) | (women.answer == EventKind.DECLINED.value)
    is_flagged = (women.standing > Standing.NORMAL) | is_unexplained
    told = [
        each for each in chosen if is_flagged[each.place] and (Detail.GP in each.details or each.is_for_doctor_alone)
    ]
    if not told or owed.kind not in (LetterKind.RESULT, LetterKind.NOT_REACHED):
        return {}
    with lab.database.reading() as connection:
        theirs = register.find(connection, [letter.patient_id for letter in told])
        reader, events = ReportReader(lab, connection, theirs, to_print=True), read_events(connection, theirs)
        style = read_settings(connection).date_format
        for letter in told:
            her, said = letter.place, doctor_letters.scans(events.get(letter.patient_id, ()), style)
            if women.has_sample[her] and (history := reader.read(letter.patient_id)[1]):
                said += doctor_letters.findings(history, women.marker[her], is_unexplained=bool(is_unexplained[her]))
            found[letter.patient_id] = said
    return found


def _for_her(overview: Overview, owed: Owed, letter: OwedLetter) -> list[str]:
    """Give the paragraphs that follow the lab's wording of her letter."""
    if letter.wording in wording.ASK_FOR_A_SCAN:
        step = Step(owed.women, letter.place, owed.today, overview.settings.date_format)
        return [step.arranging_her_scan(has_asked_for_a_test=letter.wording == "scan")]
    is_carrier, advice = owed.women.risk_group[letter.place] != POPULATION, overview.disease.words.advice_to_carriers
    if is_carrier and advice and letter.wording in ("normal", "routine", "reviewed", "first-invitation"):
        return [advice, *([wording.BESIDE_A_CALL] if letter.is_beside_a_call else [])]
    return [wording.BESIDE_A_CALL] if letter.is_beside_a_call else []


def _composed(overview: Overview, owed: Owed, letter: OwedLetter, findings: Sequence[str]) -> list[Letter]:
    """Hers and, if she has a GP, her doctor's. What no wording may leave out is added to each."""
    settings, women, her = overview.settings, owed.women, letter.place
    fields = letter_fields(overview, women, her, letter.details, owed.today)
    disease, said = overview.disease, overview.disease.people.reworded
    texts = wording.usual_wordings(disease) | settings.letters
    name, date = as_addressed(women.name[her]), partial(written_date, style=settings.date_format)
    reference, contact = reference_line(women, her, settings.date_format), contact_line(overview)
    has_declined = women.answer[her] == EventKind.DECLINED
    # Her doctor's "next step" is the scan or assessment that she awaits, though the letter be about a blood test.
    next_step = letter_fields(overview, owed.as_listed, her, letter.details, owed.today)["action"]

    def written(key: str, to: list[str], more: list[list[str]], box: Sequence[str], caution: str) -> Letter:
        to_doctor, text = key.startswith("doctor-"), texts[key]
        if women.result[her] == MOVED:
            text = wording.qualifying_the_sample(
                text, said(wording.NOT_HER_SAMPLE if to_doctor else wording.NOT_YOUR_SAMPLE)
            )
        paragraphs = wording.filled(text, fields | {"action": next_step} if to_doctor else fields)
        paragraphs += [list(map(said, lines)) for lines in more]
        if earlier := letter.correction:
            paragraphs.insert(1, [said(earlier.in_words(date(earlier.day), to_doctor))])
        heading = said(WORDINGS[key][1])
        return Letter(to, date(owed.today), heading, reference, paragraphs, list(box), said(caution), contact)

    made = []
    if not letter.is_for_doctor_alone:
        to = wording.address_lines(name, letter.details.get(Detail.ADDRESS, ""))
        caution = wording.NOT_VALIDATED if overview.caution == SIMULATED else wording.NOT_APPROVED
        more = [[each] for each in _for_her(overview, owed, letter)]
        if has_declined and letter.wording != "declined":
            more.append([wording.STILL_ON_OFFER])
        made.append(written(letter.wording, to, more, wording.her_symptoms(disease), caution))
    gp, is_copied = letter.details.get(Detail.GP, ""), settings.copies_invitations or owed.kind != LetterKind.INVITATION
    if letter.is_for_doctor_alone or (gp and is_copied):
        key, to = DOCTORS_WORDINGS[owed.kind], wording.address_lines("", gp) or [said("Her GP")]
        if owed.kind == LetterKind.REMINDER and letter.wording == "retest":  # she has missed no test
            key = "doctor-retest"
        if owed.kind in (LetterKind.INVITATION, LetterKind.REMINDER):
            awaited = doctor_letters.still_awaited(owed.as_listed, her) if letter.is_beside_a_call else []
            return [*made, written(key, to, awaited, [], "")]
        duties = doctor_letters.duties(women, her, owed.kind == LetterKind.RESULT, has_declined)
        more = [*([each] for each in findings), duties, *([["We have written to her too."]] if made else [])]
        made.append(written(key, to, more, ["Symptoms", said(symptoms(disease))], overview.caution))
    return made


def _document(name: str, letters: Sequence[Letter], heading: Letterhead, day: float) -> Document:
    return Document(name, letters_pdf(letters, heading, to_date(day)))


@dataclass(frozen=True)
class LetterCopies(Batch):
    noun: ClassVar[str] = "letter"
    is_one_sided: ClassVar[bool] = True  # her doctor's letter must not print on the back of hers


@dataclass(frozen=True)
class Letters(LetterCopies):
    is_logged: ClassVar[bool] = True
    owed: Owed = field(kw_only=True)
    chosen: Sequence[OwedLetter] = field(kw_only=True)
    contents: Sequence[list[Letter]] = field(kw_only=True)

    def _refuse_if_changed(self) -> None:
        """A death or a flag may have been recorded, or someone else may have sent them, since they were listed."""
        owed = self.owed
        with self.lab.database.reading() as connection:
            women = read_worklist(connection, self.patient_ids)
            now = read_owed(connection, owed.kind, women, owed.today, owed.by_herself).letters
        still = {each.patient_id: replace(each, place=0) for each in now}
        if changed := [quoted(e.patient_id) for e in self.chosen if still.get(e.patient_id) != replace(e, place=0)]:
            raise RefusalError(
                f"The letter to {listed(changed, 3)} has changed, or been sent, since it was listed.",
                "Nothing was sent. Look at the list again.",
            )

    def _log(self, places: Sequence[int], destination: object) -> None:
        gone, kind = [self.chosen[place] for place in places], self.owed.kind
        with self.lab.database.changing(Permission.LETTERS) as change:
            women = register.find(change.connection, [each.patient_id for each in gone])
            summary = f"Sent {counted(len(gone), f'{kind} letter')} to {destination}"
            change.record(audit.Kind.LETTER, summary, women.keys, ", ".join(each.patient_id for each in gone))
            add_letters(
                change,
                [women.key_of[each.patient_id] for each in gone],
                [SentLetter(kind.value, each.wording, each.occasion, self.owed.today) for each in gone],
                [json.dumps(list(map(asdict, self.contents[place]))) for place in places],
            )

    @contextmanager
    def leaving(self, destination: object) -> Iterator[list[int]]:
        """A letter is logged only once it has gone: better that she gets two than none.

        Senders take turns from their check to their log, so that two cannot both find a letter unsent.
        """
        self.lab.actor.require(Permission.LETTERS)
        with self.lab.database.backend.sending_letters():
            self._refuse_if_changed()
            with super().leaving(destination) as gone:
                try:
                    yield gone
                finally:
                    if gone:
                        self._log(sorted(gone), destination)


def letters_to_send(lab: Lab, overview: Overview, owed: Owed, chosen: Sequence[OwedLetter]) -> Letters:
    if owed.clock_doubt:
        raise RefusalError(
            f"No letter was written. {owed.clock_doubt}",
            "Put the clock right. If it is right, say so on the Letters page, or with ovscreen accept-clock.",
        )
    heading, figures = letterhead(lab), _findings(lab, owed, chosen)
    refuse_unprintable("No letter was written", heading.name, heading.address, contact_name(overview))
    contents = [_composed(overview, owed, letter, figures.get(letter.patient_id, [])) for letter in chosen]
    names = [f"{safe_stem(letter.patient_id)}_{owed.kind}_{to_date(owed.today)}.pdf" for letter in chosen]
    makers = [
        partial(_document, name, content, heading, owed.today) for name, content in zip(names, contents, strict=True)
    ]
    what, patient_ids = counted(len(chosen), f"{owed.kind} letter"), [letter.patient_id for letter in chosen]
    return Letters(lab, what, makers, patient_ids, owed=owed, chosen=chosen, contents=contents)


def reprint_letter(lab: Lab, patient_id: str, letter: SentLetter) -> Batch:
    """Give a letter in the words that it was sent in."""

    def document() -> Document:
        with lab.database.reading() as connection:
            letters = [Letter(**each) for each in json.loads(read_content(connection, letter.key))]
        name = f"{safe_stem(patient_id)}_{letter.kind}_{to_date(letter.day)}.pdf"
        return _document(name, letters, letterhead(lab), letter.day)

    return LetterCopies(lab, f"A copy of a {letter.kind} letter", [document], [patient_id])


def example_letter(lab: Lab, name: str, text: str, today: float, style: DateFormat) -> Batch:
    """Show a wording, which need not have been saved, as it would print."""

    def document() -> Document:
        wording.check_wording(text)
        heading, disease = letterhead(lab), lab.disease()
        fields = {field: disease.people.reworded(value) for field, value in EXAMPLE.items()}
        fields["result"] = f"{disease.lead} 18 {disease.markers[0].unit}".strip()
        paragraphs = wording.filled(text, fields | {"lab": heading.name, "contact": heading.address})
        box = [] if name in (*DOCTORS_WORDINGS.values(), *wording.Handover) else wording.her_symptoms(disease)
        to = [EXAMPLE["name"], "1 Example Street", "Exampletown"]
        letter = Letter(to, written_date(today, style), WORDINGS[name][1], "An example", paragraphs, box, "")
        return _document("example-letter.pdf", [letter], heading, today)

    return LetterCopies(lab, "An example letter", [document])


def read_wording(lab: Lab, name: str) -> str:
    if name not in WORDINGS:
        raise RefusalError(f"There is no letter {quoted(name)}.", f"Use {listed(list(WORDINGS), 20, 'or')}.")
    return (wording.usual_wordings(lab.disease()) | lab.settings().letters)[name]


def save_wordings(lab: Lab, texts: Mapping[str, str]) -> None:
    """Keep the lab's own wording of some letters. One that is OvScreen's own follows later releases again."""
    texts = {name: "\n".join(text.strip().splitlines()) for name, text in texts.items()}
    for text in texts.values():
        wording.check_wording(text)
        refuse_unprintable("The wording was not saved", text)
    with lab.database.changing(Permission.CONFIGURE) as change:
        own = read_settings(change.connection).letters | texts
        usual = wording.usual_wordings(lab.scorer(change.connection).disease)
        change_settings(
            change,
            letters={key: each for key, each in own.items() if each != usual[key]},
        )
