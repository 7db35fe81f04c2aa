"""A hospital's feed also has the results of other patients, and those of our women when they are ill."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engine.core.columns import Mask, is_among, known, objects
from engine.core.formatting import iso_date, listed, quoted
from engine.domain.records import Records
from engine.hl7.contents import place_of_the_ill
from engine.importing.checks.alarms import SCORE, SKIP
from engine.importing.incoming import ORDERED, PATIENT_CLASS, Incoming
from engine.importing.questions import Question, digest, question_key

ENROL = "enrol"


def _is_listed(text: str, screening: set[str]) -> bool:
    """Match the whole of "Name (code)", its name or its code."""
    name, _, code = text.casefold().removesuffix(")").rpartition(" (")
    return not screening.isdisjoint({text.casefold(), name, code} - {""})


def hold_other_requests(
    incoming: Incoming, screening: Sequence[str], diagnoses: Callable[[], Mapping[str, float]]
) -> None:
    """Ask about each result that was not ordered for screening. After her diagnosis, none is expected to be."""
    asides = [aside for aside in incoming.asides if aside.kind == ORDERED]
    if not asides:
        return
    entries, wanted = incoming.entries, {each.casefold() for each in screening}
    is_listed = {each.role: np.array([_is_listed(text, wanted) for text in each.texts])[each.codes] for each in asides}
    classes = next(aside for aside in incoming.asides if aside.kind == PATIENT_CLASS)
    source = objects(map(place_of_the_ill, classes.texts))[classes.codes]
    source[is_listed["location"]] = ""
    is_other = known(source) | (bool(wanted) & ~np.logical_or.reduce(list(is_listed.values())))
    is_other &= incoming.is_offered & entries.is_visit & known(incoming.tested)
    if is_other.any() and (days := diagnoses()):
        is_other &= ~(entries.day > np.array([days.get(her, np.nan) for her in entries.patient_id]))
    alarms = {incoming.read.results.entry[result]: alarm.words for result, alarm in incoming.alarms.items()}
    places = incoming.result_places
    choices = {SCORE: "It is a screening test: score it", SKIP: "It is not: leave it out"}
    for entry in np.flatnonzero(is_other).tolist():
        said = listed([quoted(text) for each in asides if (text := each.texts[each.codes[entry]])])
        cause = f"It is from {source[entry]}." if source[entry] else "It is not known to be a screening test."
        cause += f" Its request names {said}." if said else ""
        her, test, seen = entries.patient_id[entry], incoming.tested[entry], alarms.get(entry, "")
        key = question_key("request", her, iso_date(entries.day[entry]), test)
        text = f"{her}: {cause} {f'Her {seen}. ' if seen else ''}What becomes of this {test}?"
        question = Question(key, text, choices, choices, seen=seen and digest(seen))
        if not (choice := incoming.questions.ask(question, np.array([entry]))):
            incoming.holds.add(np.array([entry]), places[[entry]], cause)
        incoming.skipped[entry] |= choice == SKIP


def leave_out_news_of_strangers(incoming: Incoming, lab: Records) -> None:
    """A message that only gives someone's details, or her death, enrols nobody."""
    entries = incoming.entries
    if len(incoming.updates):
        is_news = np.isin(np.arange(len(incoming)), incoming.updates)
        sampled = entries.patient_id[entries.is_visit & incoming.is_offered]
        incoming.is_note |= is_news & ~is_among(entries.patient_id, {*lab.entries.patient_id, *sampled} - {""})


def hold_strangers(incoming: Incoming, lab: Records, offered: Mask) -> None:
    """Where no person has seen the rows, ask before anyone is enrolled."""
    ids = incoming.entries.patient_id
    is_new = offered & known(ids) & ~is_among(ids, lab.entries.patient_id[~lab.entries.held])
    together = Question("strangers", "Several women are not enrolled. Are they all to be?", {ENROL: "Enrol them all"})
    questions, waiting = incoming.questions, []
    for her in dict.fromkeys(ids[is_new]):
        own, cause = (
            np.flatnonzero(is_new & (ids == her)),
            f"{quoted(her)} is not enrolled, and the link enrols nobody.",
        )
        text = f"{cause} If the row is that of a woman in the lab, correct its ID. Otherwise enrol her, or dismiss it."
        question = Question(question_key("stranger", her), text, {ENROL: "Enrol her"})
        if not questions.ask(question, own, questions.answer_to(together)):
            incoming.holds.add(own, incoming.origin.places("patient_id")[own], cause)
            waiting.append(own)
    questions.ask_of_all(together, waiting)
