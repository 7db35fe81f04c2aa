"""Each visit's risk, category, action and due date. No visit's depends on a later one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, append_text, known, objects, repeated
from engine.core.formatting import listed
from engine.domain.catalogue import Disease
from engine.domain.visits import Visits
from engine.methods.contract import Model
from engine.triage.grading import Evidence, grade
from engine.triage.guards import LEAD_MARKER
from engine.triage.incidence import OLDEST, YOUNGEST
from engine.triage.platforms import note_platforms
from engine.triage.protocol import Category, Protocol, log_factor_from, risk_from
from engine.triage.rises import has_come_down
from engine.triage.rules import Rules
from engine.triage.steps import find_steps

SETTLE_HELD_ROW = "Correct or dismiss the held row"
SCANS = {"ovarian": "transvaginal scan", "pancreatic": "scan of the pancreas"}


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


def assess(
    visits: Visits, score: Floats, log_factor: Floats, model: Model, disease: Disease, rules: Rules
) -> Assessments:
    """`log_factor` is the ln likelihood ratio of cancer that each score stands for."""
    rows, count, markers = visits.rows, len(visits), model.markers
    notes = _result_notes(visits, score, markers)
    if disease == "none":
        nothing, none = np.full(count, np.nan), np.zeros(count, dtype=np.int64)
        return Assessments(
            score, nothing, nothing, none, none, none, known(score), repeated("", count), nothing.copy(), notes
        )

    incidence = getattr(rules.incidence, disease)
    prior = incidence.annual(rows.age, rows.risk_group)
    out_of_range = known(rows.age) & ~known(prior)
    append_text(notes, out_of_range, f"No risk is given outside ages {YOUNGEST} to {OLDEST}.")
    risk = risk_from(log_factor, prior)
    unlearned = rows.premenopausal & known(risk) & (disease == "ovarian" and model.card.postmenopausal_only)
    is_allowed_for = set(markers) <= set(model.card.before_menopause)
    so = "so a standard allowance is made" if is_allowed_for else "and may overstate her risk"
    append_text(notes, unlearned, f"The model was fitted to no premenopausal women, {so}.")
    lacks_lead = np.zeros(count, dtype=bool)
    if disease == "ovarian" and LEAD_MARKER in markers:
        lacks_lead = ~known(visits.scorable(LEAD_MARKER))
    append_text(notes, lacks_lead & known(score), f"Without {LEAD_MARKER}, this visit cannot be called Normal.")

    needed = LEAD_MARKER if LEAD_MARKER in markers else listed(markers, last_joint="or")
    # A caller may leave unscored some visits that would have had a risk.
    lacks_risk = ~known(risk) & (known(score) | rows.blocked | ~known(prior)) | (LEAD_MARKER not in markers)
    steps = find_steps(visits)

    def by_risk(protocol: Protocol, prior: Floats) -> Ints:
        own = model.card.categories if protocol.by_score else None
        category = protocol.categories(score if own else risk_from(log_factor, prior), prior, own)
        # With no sign of a rise in the rest, her age alone would flag her, when what she needs is the missing result.
        is_quiet = (category == Category.NORMAL) | (log_factor <= 0)
        return np.where(lacks_lead & is_quiet, Category.NONE, category)

    def as_if_under(protocol: Protocol, category: Ints) -> Assessments:
        complete = (category > Category.NONE) & ~lacks_lead
        evidence = Evidence(visits, steps, complete, lacks_risk)
        grades = grade(evidence, category, protocol, disease, markers)
        append_text(grades.notes, known(notes), notes[known(notes)])  # what set her category is read first
        action, due = actions(rows.day, grades.managed_as, disease, protocol)
        levels = (grades.category, grades.managed_as, grades.managed_as.copy())
        made = Assessments(score, risk, prior, *levels, complete, action, due, grades.notes)
        carry_forward(made, rows.woman, ~has_come_down(visits, out_of_range, protocol.critical))
        # Without CA125, a risk still rests on her earlier ones. If it takes her no higher, only a rule makes it news.
        follows = np.diff(rows.woman, prepend=-1) == 0
        repeats = ~complete & (category > Category.NONE) & follows & (made.managed_as <= np.roll(made.managed_as, 1))
        if repeats.any():
            by_rules = grade(evidence, np.where(repeats, Category.NONE, category), protocol, disease, markers)
            made.flagged_as[repeats] = by_rules.managed_as[repeats]
        uncategorised = made.category == Category.NONE
        for applies, text in (
            (uncategorised, f"Measure {needed} now"),
            (out_of_range, "Review her results clinically"),
            (rows.blocked & ~known(score), SETTLE_HELD_ROW),
        ):
            action[uncategorised & applies] = text
        due[uncategorised] = np.fmin(due, rows.day)[uncategorised]
        return made

    is_carrier = rows.risk_group != "population"
    if not is_carrier.any():
        return as_if_under(rules.population, by_risk(rules.population, prior))
    # What another woman of her age would get with the same results is the least that a carrier gets.
    usual = by_risk(rules.population, incidence.annual(rows.age, repeated("population", count)))
    made = others = as_if_under(rules.population, usual)
    for protocol, follows_it in (each for each in rules.protocols(rows.risk_group)[1:] if each[1].any()):
        own = by_risk(protocol, prior)
        hers = as_if_under(protocol, np.maximum(own, usual))
        _level_up(hers, others, (usual > own) & (usual == hers.category))
        made = Assessments(
            **{name: np.where(follows_it, column, getattr(made, name)) for name, column in hers.arrays().items()}
        )
    return made


def flag_by_rules(made: Assessments, visits: Visits, markers: Sequence[str], rules: Rules) -> None:
    """Under an ovarian model that gives only a score, give a category to each visit that a rule or a guard flags."""
    rows, everyone = visits.rows, np.ones(len(visits), dtype=bool)
    evidence = Evidence(visits, find_steps(visits), complete=~everyone, lacks_risk=everyone)
    for protocol, hers in (each for each in rules.protocols(rows.risk_group) if each[1].any()):
        grades = grade(evidence, np.zeros(len(visits), dtype=np.int64), protocol, "ovarian", markers)
        flagged = hers & (grades.category > Category.NONE)
        made.category = np.where(flagged, grades.category, made.category)
        made.managed_as = made.flagged_as = np.where(flagged, grades.managed_as, made.managed_as)
        made.action[flagged], made.due_day[flagged] = actions(
            rows.day[flagged], made.managed_as[flagged], "ovarian", protocol
        )
        append_text(made.notes, flagged, grades.notes[flagged])


def _level_up(hers: Assessments, others: Assessments, is_by_their_cut_offs: Mask) -> None:
    """A carrier's higher category can break a run of Intermediates, or hide that a result is needed now."""
    milder = hers.managed_as < others.managed_as
    hers.managed_as[milder], hers.action[milder] = others.managed_as[milder], others.action[milder]
    hers.flagged_as = np.maximum(hers.flagged_as, others.flagged_as)
    hers.due_day = np.fmin(hers.due_day, others.due_day)
    is_wanting = (others.category == Category.NONE) & np.isin(hers.category, (Category.INTERMEDIATE, Category.ELEVATED))
    hers.action[is_wanting] = others.action[is_wanting] + ". " + hers.action[is_wanting]
    told = (milder | is_by_their_cut_offs) & (hers.managed_as > Category.NORMAL)
    words = objects(level.word for level in Category)[hers.managed_as[told]]
    append_text(hers.notes, told, "Another woman of her age with these results would be managed as " + words + ".")


def actions(day: Floats, managed_as: Ints, disease: Disease, protocol: Protocol) -> tuple[Objects, Floats]:
    """What the protocol asks at each visit, and by when."""
    action, due = repeated("", len(day)), np.full(len(day), np.nan)
    for level, step in protocol.steps.items():
        chosen = managed_as == level
        action[chosen], due[chosen] = step.action.replace("{scan}", SCANS[disease]), step.due(day[chosen])
    return action, due


def carry_forward(made: Assessments, woman: Ints, among: Mask | bool = True) -> None:
    """An incomplete visit can raise her category, but never lowers it or puts off her due date."""
    follows = np.flatnonzero(among & ~made.complete & (np.diff(woman, prepend=-1) == 0))
    normal, severe = int(Category.NORMAL), int(Category.SEVERE)  # numpy is slow to compare with an enum
    for visit in follows.tolist():
        before = visit - 1
        is_newly_severe = made.managed_as[visit] == severe > made.managed_as[before]  # which is due at once anyway
        if not is_newly_severe:
            made.due_day[visit] = np.fmin(made.due_day[visit], made.due_day[before])
        if made.managed_as[before] > max(made.managed_as[visit], normal):
            made.managed_as[visit], made.action[visit] = made.managed_as[before], made.action[before]
        if made.category[before] > max(made.category[visit], normal):
            made.category[visit] = made.category[before]
            made.notes[visit] += f" She stays {Category(made.category[visit]).word} from her previous visit."


def _result_notes(visits: Visits, score: Floats, markers: Sequence[str]) -> Objects:
    rows = visits.rows
    notes = repeated("", len(visits))
    held = known(rows.held)
    append_text(notes, held, "Held back. " + rows.held[held])
    append_text(notes, rows.blocked & ~held & ~known(score), "Not scored, because a row of hers is held back.")
    for marker, results in visits.results.items():
        flagged = known(results.flag)
        append_text(notes, flagged, f"{marker} is flagged " + results.flag[flagged] + ".")
        note_platforms(visits, marker, notes)
        if marker not in markers:
            continue
        usable = known(visits.scorable(marker))
        limit, words = (
            known(results.qualifier) & ~held,
            known(results.reported) & ~known(results.value) & ~held,
        )
        for chosen, ending in (
            (limit & usable, " is scored at its limit."),
            (limit & ~usable, " is left out: such a limit does not say whether the result is high."),
        ):
            append_text(notes, chosen, f"{marker} " + results.reported[chosen] + ending)
        append_text(notes, words, f"{marker} has no usable result (“" + results.reported[words] + "”).")
    append_text(notes, ~rows.blocked & ~known(score), f"Not scored: no result for {listed(markers, last_joint='or')}.")
    return notes
