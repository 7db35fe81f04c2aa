"""Which of the things that have been said of a woman stand. No other module decides that.

A fact is stated by an entry: a row of a file, or a form. The entry gives it its date and its source.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import (
    Array,
    Columns,
    Floats,
    Ints,
    Mask,
    Objects,
    any_in_group,
    disagrees,
    group_by,
    group_minimum,
    is_among,
    known,
    last_known,
    last_row,
    previous_row,
)
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.details import UNKNOWN_SITE, Detail
from engine.domain.menopause import LATEST_MENOPAUSE_AGE, USUAL_MENOPAUSE_AGE, chance_still_premenopausal
from engine.domain.records import BY_HAND, UNSTORED, Entries, Records

CASE, CONTROL = "case", "control"


@dataclass
class Facts(Columns):
    """What stands for the woman, at each of her visits."""

    name: Objects
    birth_day: Floats
    risk_group: Objects
    premenopausal: Mask  # this and the next three are the only ones that differ between her visits
    premenopausal_chance: Floats
    stated_menopause: Objects  # the last that was said of it by then, if anything
    visit_type: Objects  # as it was stated
    outcome: Objects
    outcome_is_disputed: Mask  # one file calls her both a case and a control
    diagnosis_day: Floats
    diagnosis_age: Floats  # as it was stated
    diagnosis_source: Ints  # the change that told the lab of that day
    histology: Objects
    followed_to_day: Floats  # the furthest that has been stated, so an old file cannot cut her follow-up short
    followed_to_age: Floats


def resolve_facts(entries: Entries, woman: Ints, visit: Ints, first: Ints, age: Floats) -> Facts:
    """Decide the facts that stand at each visit: as a rule, her latest accepted statement of each.

    `woman` and `visit` are each entry's; `first` and `age` are each visit's first entry, and her age at it.
    """
    accepted = ~entries.held

    def latest_statement(values: Array) -> Ints:
        return last_row(woman, known(values) & accepted)[first]

    def latest(values: Array, blank: object) -> Array:
        source = latest_statement(values)
        return np.where(source < 0, blank, values[source])  # type: ignore[call-overload,no-any-return]

    def latest_or_held(values: Array) -> Array:
        source = latest_statement(values)
        return np.asarray(values[np.where(source < 0, first, source)])

    def furthest(values: Floats) -> Floats:
        return -group_minimum(woman, np.where(accepted, -values, np.nan))[first]

    typed = last_row(visit + 1, known(entries.visit_type) & accepted)[first]
    group, told = latest_or_held(entries.risk_group), latest_statement(entries.diagnosis_day)
    outcomes = outcomes_that_count(entries, woman, accepted)
    premenopausal, premenopausal_chance, stated_menopause = _premenopausal(entries, woman, visit, first, age)
    return Facts(
        name=_name_at_her_latest_sample(entries, woman)[first],
        birth_day=latest_or_held(entries.birth_day),
        risk_group=np.where(known(group), group, "population"),
        premenopausal=premenopausal,
        premenopausal_chance=premenopausal_chance,
        stated_menopause=stated_menopause,
        visit_type=np.where(typed < 0, "", entries.visit_type[typed]),
        outcome=latest(outcomes, ""),
        outcome_is_disputed=_is_disputed(entries, woman)[first],
        diagnosis_day=latest(entries.diagnosis_day, np.nan),
        diagnosis_age=latest(entries.diagnosis_age, np.nan),
        diagnosis_source=np.where(told < 0, UNSTORED, entries.source[told]),
        histology=latest(entries.histology, ""),
        followed_to_day=furthest(entries.followed_to_day),
        followed_to_age=furthest(entries.followed_to_age),
    )


def apply_dated_menopause(facts: Facts, records: Records, visit: Ints, first: Ints, age: Floats) -> None:
    """Apply what the register says to her visits from that day on, until a sample's own row says otherwise."""
    entries, details = records.entries, records.context.details
    if not (told := {her: hers[Detail.MENOPAUSE] for her, hers in details.items() if Detail.MENOPAUSE in hers}):
        return
    states_its_own = set(visit[known(entries.menopause) & ~entries.held].tolist())
    own_day: dict[str, float] = {}
    for place in np.flatnonzero(is_among(entries.patient_id[first], told)).tolist():
        her, day = entries.patient_id[first[place]], entries.day[first[place]]
        if place in states_its_own:
            own_day[her] = day
            continue
        earlier = [each for each in told[her] if not day < each.day and each.day >= own_day.get(her, -np.inf)]
        if earlier and earlier[-1].value:
            says_pre, age_then = earlier[-1].value == "pre", age[place] - (day - earlier[-1].day) / DAYS_A_YEAR
            facts.stated_menopause[place] = earlier[-1].value
            facts.premenopausal[place] = says_pre and age[place] < LATEST_MENOPAUSE_AGE
            facts.premenopausal_chance[place] = chance_still_premenopausal(age[place], age_then) if says_pre else 0


def outcomes_that_count(entries: Entries, woman: Ints, among: Mask) -> Objects:
    """Give the outcome of each entry `among` those chosen, or nothing where it is overruled.

    A results file goes on calling a woman a control long after her diagnosis. So once a list or a form has called her
    a case, or a row has dated her diagnosis, only a list or a form can take that back.
    """
    outcome = np.where(among, entries.outcome, "")
    is_case = outcome == CASE
    if not is_case.any():
        return outcome
    is_deliberate = known(outcome) & ~entries.is_visit
    is_diagnosis = is_case & (known(entries.diagnosis_day) | known(entries.diagnosis_age))
    ruling = last_row(woman, is_deliberate | is_diagnosis)
    return np.where((ruling >= 0) & is_case[ruling] & entries.is_visit & ~is_case, "", outcome)


def _is_disputed(entries: Entries, woman: Ints) -> Mask:
    stated = ~entries.held & known(entries.outcome)
    if not stated.any():
        return stated
    return any_in_group(woman, disagrees(group_by(woman, entries.file_hash), entries.outcome, stated))


def _name_at_her_latest_sample(entries: Entries, woman: Ints) -> Objects:
    if not known(entries.name).any():
        return entries.name
    order = np.lexsort((entries.time, ~entries.held))
    names = np.empty(len(entries), dtype=object)
    names[order] = last_known(woman[order], entries.name[order])
    return names


def _premenopausal(
    entries: Entries, woman: Ints, visit: Ints, first: Ints, age: Floats
) -> tuple[Mask, Floats, Objects]:
    """Say whether she is taken to be before the menopause, the chance that she is, and what was last said.

    They come from the visit's own rows, else her earlier visits, else a row of details, else her age.
    """
    says = known(entries.menopause) & ~entries.held
    stated = np.full(len(first), "", dtype=object)
    of_visit = says & (visit >= 0)
    stated[visit[of_visit]] = entries.menopause[last_row(visit + 1, of_visit)[of_visit]]
    earlier = previous_row(woman[first], known(stated))
    detail = last_row(woman, says & ~entries.is_visit)[first]
    carried = np.where(earlier >= 0, stated[earlier], np.where(detail >= 0, entries.menopause[detail], ""))
    likely = np.where(known(carried), (carried == "pre") & (age < LATEST_MENOPAUSE_AGE), age < USUAL_MENOPAUSE_AGE)
    age_then = np.where(earlier >= 0, age[earlier], np.where(detail >= 0, np.nan, 0))
    chance = np.where(carried == "post", 0, chance_still_premenopausal(age, age_then))
    return np.where(known(stated), stated == "pre", likely), chance, carried


def is_of_unknown_site(records: Records, patient_id: str) -> bool:
    """Say whether only a file has told of her cancer, and its site is not known to be one that is screened for."""
    stated = records.context.details.get(patient_id, {})
    sites = {each.value for each in stated.get(Detail.CANCER_SITE, ())}
    if sites - {UNKNOWN_SITE} or not (sites or Detail.SITE_DOUBTED in stated):
        return False
    entries = records.entries
    return not np.any(
        (entries.patient_id == patient_id) & (entries.file_name == BY_HAND) & known(entries.diagnosis_day)
    )
