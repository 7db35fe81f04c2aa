"""Each visit's risk, category, action and due date. No visit's depends on a later one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.catalogue import Disease
from engine.columns import Columns, Floats, Ints, Mask, Objects, append_text, known, previous_row, repeated
from engine.formatting import listed
from engine.methods.contract import Model
from engine.triage.guards import LEAD_MARKER, floors
from engine.triage.incidence import OLDEST, YOUNGEST
from engine.triage.platforms import note_platforms
from engine.triage.protocol import Category, risk_from
from engine.triage.rules import Rules
from engine.visits import Visits

SETTLE_HELD_ROW = "Correct or dismiss the held row"
SCANS = {"ovarian": "transvaginal scan", "pancreatic": "scan of the pancreas"}


@dataclass
class Assessments(Columns):
    score: Floats
    risk: Floats  # of diagnosis within 12 months
    prior: Floats  # the same, from her age and risk group alone
    category: Ints
    managed_as: Ints  # the category whose action applies
    complete: Mask  # it has a risk that rests on everything the model needs
    action: Objects
    due_day: Floats
    notes: Objects

    @property
    def log_factor(self) -> Floats:
        risk = np.clip(self.risk, 1e-300, 1 - 1e-16)
        return np.asarray(np.log(risk / (1 - risk) * (1 - self.prior) / self.prior))


def assess(
    visits: Visits, score: Floats, log_factor: Floats, model: Model, disease: Disease, rules: Rules
) -> Assessments:
    """`log_factor` is the ln likelihood ratio of cancer that each score stands for."""
    rows, count, markers = visits.rows, len(visits), model.markers
    notes = _result_notes(visits, score, markers)
    nothing = np.full(count, np.nan)
    category, action, due = np.zeros(count, dtype=np.int64), repeated("", count), nothing.copy()
    if disease == "none":
        return Assessments(score, nothing, nothing, category, category, known(score), action, due, notes)

    prior = getattr(rules.incidence, disease).annual(rows.age, rows.risk_group)
    out_of_range = known(rows.age) & ~known(prior)
    append_text(notes, out_of_range, f"No risk is given outside ages {YOUNGEST} to {OLDEST}.")
    risk = risk_from(log_factor, prior)
    unlearned = rows.premenopausal & known(risk) & (disease == "ovarian" and model.card.postmenopausal_only)
    append_text(notes, unlearned, "The model was fitted to no premenopausal women, and may overstate her risk.")
    lacks_lead = np.zeros(count, dtype=bool)
    if disease == "ovarian" and LEAD_MARKER in markers:
        lacks_lead = ~known(visits.scorable(LEAD_MARKER))
    append_text(notes, lacks_lead & known(score), f"Without {LEAD_MARKER}, this visit cannot be called Normal.")

    protocols = rules.protocols(rows.risk_group)
    for protocol, hers in protocols:
        own = model.card.categories if protocol.by_score else None
        category[hers] = protocol.categories(score if own else risk, prior, own)[hers]
    complete = (category > Category.NONE) & ~lacks_lead
    category[lacks_lead & (category == Category.NORMAL)] = Category.NONE
    for level, reached, reason in floors(visits, disease, markers):
        append_text(notes, reached & (category < level), f"{reason}, so this visit is at least {level.word}.")
        category[reached] = np.maximum(category[reached], level)
    _keep_flags_across_a_change(visits, markers, category, notes)

    managed_as = category.copy()
    for protocol, hers in protocols:
        if protocol.intermediates_running:
            persistent = hers & (_intermediates_running(rows.woman, category) >= protocol.intermediates_running)
            managed_as[persistent] = Category.ELEVATED
            append_text(
                notes,
                persistent,
                f"{protocol.intermediates_running} or more Intermediates running are managed as Elevated.",
            )
        for level, any_step in protocol.steps.items():
            chosen = hers & (managed_as == level)
            action[chosen], due[chosen] = (
                any_step.action.replace("{scan}", SCANS[disease]),
                any_step.due(rows.day[chosen]),
            )

    made = Assessments(score, risk, prior, category, managed_as, complete, action, due, notes)
    _carry_forward(made, rows.woman)
    uncategorised = made.category == Category.NONE
    needed = LEAD_MARKER if LEAD_MARKER in markers else listed(markers, last_joint="or")
    for applies, text in (
        (uncategorised, f"Measure {needed} now"),
        (out_of_range, "Review her results clinically"),
        (rows.blocked & ~known(score), SETTLE_HELD_ROW),
    ):
        action[uncategorised & applies] = text
    due[uncategorised] = np.fmin(due, rows.day)[uncategorised]
    return made


def _keep_flags_across_a_change(visits: Visits, markers: Sequence[str], category: Ints, notes: Objects) -> None:
    """The first result on another platform cannot show that an earlier rise has gone."""
    changes = np.flatnonzero(np.logical_or.reduce([visits.assays[marker].restarts for marker in markers]))
    if not len(changes):
        return
    before = previous_row(visits.rows.woman, category != Category.NONE)
    for visit in changes.tolist():
        if (
            category[visit] == Category.NORMAL
            and before[visit - 1] >= 0
            and category[before[visit - 1]] > Category.NORMAL
        ):
            category[visit] = Category.INTERMEDIATE
            append_text(notes, np.array([visit]), "She was flagged before it, so this visit is at least Intermediate.")


def _intermediates_running(woman: Ints, category: Ints) -> Ints:
    """At each Intermediate, how many there have been in a row. A visit with no category breaks no run."""
    intermediate = category == Category.INTERMEDIATE
    so_far = np.cumsum(intermediate)
    breaks = (np.diff(woman, prepend=-1) != 0) | (~intermediate & (category != Category.NONE))
    return np.where(intermediate, so_far - (so_far - intermediate)[previous_row(woman, breaks)], 0)


def _carry_forward(made: Assessments, woman: Ints) -> None:
    """An incomplete visit can raise her category, but never lowers it or puts off her due date."""
    follows = np.flatnonzero(~made.complete & (np.diff(woman, prepend=-1) == 0))
    normal = int(Category.NORMAL)  # numpy is slow to compare with an enum
    for visit in follows.tolist():
        before = visit - 1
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
            (limit & ~usable, " is left out: that limit is within the healthy range."),
        ):
            append_text(notes, chosen, f"{marker} " + results.reported[chosen] + ending)
        append_text(notes, words, f"{marker} has no usable result (“" + results.reported[words] + "”).")
    append_text(notes, ~rows.blocked & ~known(score), f"Not scored: no result for {listed(markers, last_joint='or')}.")
    return notes
