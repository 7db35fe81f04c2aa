"""The notes that say what a visit's results allow, before any rule has been applied to them."""

from collections.abc import Sequence

from engine.core.columns import Floats, Mask, Objects, append_text, known, repeated
from engine.core.formatting import listed
from engine.domain.disease import Disease
from engine.domain.visits import Visits
from engine.methods.contract import Model
from engine.triage.platforms import note_platforms


def result_notes(visits: Visits, score: Floats, markers: Sequence[str]) -> Objects:
    """Say which rows are held, and which results are flagged, converted, limits or words."""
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


def note_limits_of_risk(notes: Objects, visits: Visits, has_risk: Mask, model: Model, disease: Disease) -> None:
    """Add where her age allows no risk, and where the model has met nobody like her."""
    rows, eligible, card = visits.rows, disease.eligible, model.card
    too_young_or_old = known(rows.age) & ~eligible.covers(rows.age)
    append_text(notes, too_young_or_old, f"No risk is given outside ages {eligible.youngest} to {eligible.oldest}.")
    if disease.before_menopause and card.postmenopausal_only:
        is_allowed_for = not card.overstates_before_menopause(model.markers)
        so = "so a standard allowance is made" if is_allowed_for else "and may overstate her risk"
        append_text(notes, rows.premenopausal & has_risk, f"The model was fitted to no premenopausal women, {so}.")
