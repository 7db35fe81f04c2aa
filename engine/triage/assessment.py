"""Each visit's risk, category, action and due date. No visit's depends on a later one.

1. The model's likelihood ratio and the incidence at her age give a risk.
2. The protocol's cut-offs turn that into a category.
3. The critical rules and the guards may raise it (`grading.py`).
4. A visit with no full risk keeps any flag that she had (`carry_forward`).
5. A carrier goes through steps 2 to 4 twice, as herself and as any woman of her age, and gets the more urgent answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, append_text, known, objects, repeated
from engine.core.formatting import listed
from engine.domain.disease import Disease
from engine.domain.protocol import Category, Protocol, log_factor_from, risk_from
from engine.domain.records import POPULATION
from engine.domain.visits import Visits
from engine.methods.contract import Model
from engine.triage.grading import Evidence, grade
from engine.triage.result_notes import note_limits_of_risk, result_notes
from engine.triage.rises import has_come_down
from engine.triage.rules import Rules
from engine.triage.steps import Steps, find_steps

SETTLE_HELD_ROW = "Correct or dismiss the held row"
REPEAT_NOW = "Repeat the blood test now"
MEASURE = "Measure"  # begins the action of a visit that lacks a result


@dataclass
class Assessments(Columns):
    score: Floats
    risk: Floats  # of diagnosis within 12 months
    prior: Floats  # the same, from her age and risk group alone
    category: Ints
    managed_as: Ints  # the category whose action applies
    flagged_as: Ints  # the same, by the visit's own results: without what it carries forward from the one before
    complete: Mask  # it has a risk that rests on everything the model needs
    action: Objects
    due_day: Floats
    notes: Objects

    @property
    def log_factor(self) -> Floats:
        return log_factor_from(self.risk, self.prior)


@dataclass(frozen=True)
class _Scored:
    """The visits with their risks, which are the same under every protocol."""

    visits: Visits
    model: Model
    disease: Disease
    score: Floats
    log_factor: Floats
    prior: Floats
    risk: Floats
    lacks_lead: Mask  # the model uses the leading marker, and this visit has none
    steps: Steps  # each visit's place in a climb of the leading marker
    notes: Objects

    def category_by_risk(self, protocol: Protocol, prior: Floats) -> Ints:
        """Apply a protocol's cut-offs, as if each visit had that prior."""
        own = self.model.card.categories if protocol.by_score else None
        values = self.score if own else risk_from(self.log_factor, prior)
        category = protocol.categories(values, prior, own, self.model.card.incidence_level)
        # With no sign of a rise in the rest, her age alone would flag her, when what she needs is the missing result.
        is_quiet = (category == Category.NORMAL) | (self.log_factor <= 0)
        return np.where(self.lacks_lead & is_quiet, Category.NONE, category)

    def evidence(self, by_risk: Ints) -> Evidence:
        """Gather what the critical rules and the guards need to know of each visit."""
        # A visit with no score and no other excuse was left unscored by the caller, and would have had a risk.
        has_no_risk = ~known(self.risk) & (known(self.score) | self.visits.rows.blocked | ~known(self.prior))
        lacks_risk = has_no_risk | (self.disease.lead not in self.model.markers)
        complete = (by_risk > Category.NONE) & ~self.lacks_lead
        return Evidence(self.visits, self.disease, self.steps, complete, lacks_risk)


def assess(visits: Visits, score: Floats, log_factor: Floats, model: Model, rules: Rules) -> Assessments:
    """Assess every visit. `log_factor` is the ln likelihood ratio of cancer that each score stands for."""
    rows, disease, lead = visits.rows, rules.disease, rules.disease.lead
    prior = rules.prior(rows.age, rows.risk_group)
    risk = risk_from(log_factor, prior)
    lacks_lead = ~known(visits.scorable(lead)) if lead in model.markers else np.zeros(len(visits), dtype=bool)
    notes = result_notes(visits, score, model.markers)
    note_limits_of_risk(notes, visits, known(risk), model, disease)
    append_text(notes, lacks_lead & known(score), f"Without {lead}, this visit cannot be called Normal.")
    steps = find_steps(visits, lead)
    scored = _Scored(visits, model, disease, score, log_factor, prior, risk, lacks_lead, steps, notes)

    has_carriers = (rows.risk_group != POPULATION).any()
    usual_prior = rules.prior(rows.age, repeated(POPULATION, len(visits))) if has_carriers else prior
    usual_category = scored.category_by_risk(rules.population, usual_prior)
    assessed = as_any_woman = _under_protocol(scored, rules.population, usual_category)
    carriers_protocols = rules.protocols(rows.risk_group)[1:] if has_carriers else []  # the first is the population's
    for protocol, follows_it in carriers_protocols:
        if not follows_it.any():
            continue
        own_category = scored.category_by_risk(protocol, prior)
        as_carrier = _under_protocol(scored, protocol, np.maximum(own_category, usual_category))
        is_by_usual_cut_offs = (usual_category > own_category) & (usual_category == as_carrier.category)
        _make_no_milder(as_carrier, as_any_woman, is_by_usual_cut_offs)
        columns = as_carrier.arrays().items()
        assessed = Assessments(**{name: np.where(follows_it, own, getattr(assessed, name)) for name, own in columns})
    return assessed


def _under_protocol(scored: _Scored, protocol: Protocol, by_risk: Ints) -> Assessments:
    """Assess every visit as if she followed this protocol, from the categories that her risks give."""
    visits, rows, markers, evidence = scored.visits, scored.visits.rows, scored.model.markers, scored.evidence(by_risk)
    grades = grade(evidence, by_risk, protocol, markers)
    has_notes = known(scored.notes)
    append_text(grades.notes, has_notes, scored.notes[has_notes])  # what set her category is read first
    action, due_day = actions_and_due_days(rows.day, grades.managed_as, scored.disease, protocol)
    assessed = Assessments(
        score=scored.score,
        risk=scored.risk,
        prior=scored.prior,
        category=grades.category,
        managed_as=grades.managed_as,
        flagged_as=grades.managed_as.copy(),
        complete=evidence.complete,
        action=action,
        due_day=due_day,
        notes=grades.notes,
    )
    is_outside_ages = known(rows.age) & ~known(scored.prior)
    carry_forward(assessed, rows.woman, ~has_come_down(visits, is_outside_ages, protocol.critical.lead))

    # Without the leading marker, a risk still rests on her earlier results. If it takes her no higher than she was,
    # it only echoes them, and it takes a rule to make the visit a flag of its own.
    has_earlier = np.diff(rows.woman, prepend=-1) == 0
    is_no_higher = has_earlier & (assessed.managed_as <= np.roll(assessed.managed_as, 1))
    is_echo = ~evidence.complete & (by_risk > Category.NONE) & is_no_higher
    if is_echo.any():
        by_rules = grade(evidence, np.where(is_echo, Category.NONE, by_risk), protocol, markers)
        assessed.flagged_as[is_echo] = by_rules.managed_as[is_echo]

    _ask_for_what_is_missing(assessed, scored, is_outside_ages)
    return assessed


def _ask_for_what_is_missing(assessed: Assessments, scored: _Scored, is_outside_ages: Mask) -> None:
    """Give each visit that has no category the action that would get it one, due at once.

    Where her age allows no risk, an Intermediate must not put off the review that a lower result would have had.
    """
    rows, lead, markers = scored.visits.rows, scored.disease.lead, scored.model.markers
    # A repeat that was carried forward would otherwise be read as so many months from this sample.
    is_carried = ~assessed.complete & ~rows.blocked & (assessed.managed_as == Category.INTERMEDIATE)
    assessed.action[is_carried & (assessed.due_day <= rows.day)] = REPEAT_NOW
    has_none = assessed.category == Category.NONE
    assessed.action[has_none] = f"{MEASURE} {lead if lead in markers else listed(markers, last_joint='or')} now"
    needs_review = is_outside_ages & (assessed.managed_as <= Category.INTERMEDIATE)
    assessed.action[needs_review] = "Review her results clinically"
    assessed.action[has_none & rows.blocked & ~known(scored.score)] = SETTLE_HELD_ROW
    assessed.due_day[has_none | needs_review] = np.fmin(assessed.due_day, rows.day)[has_none | needs_review]


def assess_without_risks(visits: Visits, score: Floats, markers: Sequence[str], rules: Rules) -> Assessments:
    """Assess under a model that gives only a score. A visit has a category only if its disease's rules flag it."""
    rows, disease, count = visits.rows, rules.disease, len(visits)
    risk, prior, due_day = np.full((3, count), np.nan)
    category, managed_as = np.zeros((2, count), dtype=np.int64)
    action, notes = repeated("", count), result_notes(visits, score, markers)
    everyone = np.ones(count, dtype=bool)
    evidence = Evidence(visits, disease, find_steps(visits, disease.lead), complete=~everyone, lacks_risk=everyone)
    for protocol, follows_it in rules.protocols(rows.risk_group) if disease.gives_risks else ():
        if not follows_it.any():
            continue
        grades = grade(evidence, np.zeros(count, dtype=np.int64), protocol, markers)
        flagged = follows_it & (grades.category > Category.NONE)
        category[flagged], managed_as[flagged] = grades.category[flagged], grades.managed_as[flagged]
        action[flagged], due_day[flagged] = actions_and_due_days(
            rows.day[flagged], managed_as[flagged], disease, protocol
        )
        append_text(notes, flagged, grades.notes[flagged])
    return Assessments(score, risk, prior, category, managed_as, managed_as, known(score), action, due_day, notes)


def _make_no_milder(hers: Assessments, others: Assessments, is_by_usual_cut_offs: Mask) -> None:
    """Make a carrier's answers at least as urgent as those that other women would get.

    Her higher category is not enough: it can break a run of Intermediates, or hide that a result is needed now.
    """
    milder = hers.managed_as < others.managed_as
    hers.managed_as[milder], hers.action[milder] = others.managed_as[milder], others.action[milder]
    hers.flagged_as = np.maximum(hers.flagged_as, others.flagged_as)
    hers.due_day = np.fmin(hers.due_day, others.due_day)
    needs_a_result = (others.category == Category.NONE) & np.isin(
        hers.category, (Category.INTERMEDIATE, Category.ELEVATED)
    )
    hers.action[needs_a_result] = others.action[needs_a_result] + ". " + hers.action[needs_a_result]
    needs_a_note = (milder | is_by_usual_cut_offs) & (hers.managed_as > Category.NORMAL)
    words = objects(level.word for level in Category)[hers.managed_as[needs_a_note]]
    append_text(
        hers.notes, needs_a_note, "Another woman of her age with these results would be managed as " + words + "."
    )


def actions_and_due_days(day: Floats, managed_as: Ints, disease: Disease, protocol: Protocol) -> tuple[Objects, Floats]:
    """Give what the protocol asks at each visit, and by when."""
    action, due = repeated("", len(day)), np.full(len(day), np.nan)
    for level, step in protocol.steps.items():
        chosen = managed_as == level
        action[chosen], due[chosen] = step.action.replace("{scan}", disease.words.scan), step.due(day[chosen])
    return action, due


def carry_forward(assessed: Assessments, woman: Ints, among: Mask | bool = True) -> None:
    """Keep her flag and her due date through each incomplete visit, which can raise them but never calm them."""
    follows = np.flatnonzero(among & ~assessed.complete & (np.diff(woman, prepend=-1) == 0))
    normal, severe = int(Category.NORMAL), int(Category.SEVERE)  # numpy is slow to compare with an enum
    for visit in follows.tolist():
        before = visit - 1
        is_newly_severe = assessed.managed_as[visit] == severe and assessed.managed_as[before] < severe
        if not is_newly_severe:  # which is due at once anyway
            assessed.due_day[visit] = np.fmin(assessed.due_day[visit], assessed.due_day[before])
        if assessed.managed_as[before] > max(assessed.managed_as[visit], normal):
            assessed.managed_as[visit], assessed.action[visit] = assessed.managed_as[before], assessed.action[before]
        if assessed.category[before] > max(assessed.category[visit], normal):
            assessed.category[visit] = assessed.category[before]
            assessed.notes[visit] += f" She stays {Category(assessed.category[visit]).word} from her previous visit."
