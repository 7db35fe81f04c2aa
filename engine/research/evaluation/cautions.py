"""What may be wrong with a cohort. An evaluation and a recalibration both rest on it, so both say so."""

from engine.core.columns import known
from engine.core.formatting import counted, listed, long_date, quoted
from engine.importing.advice import map_option
from engine.quality.watch import FEW_MISSED
from engine.research.evaluation.analyses.estimates import Metrics
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.report.content import tally

WITHHELD = "Calibration, predictive values, workload and cut-offs are therefore not given."
ONE_PLATFORM = (
    "Use only the samples of one platform. If the platforms read alike, or you have put their results on one scale, "
    "give them one name."
)


def gaps_in_outcomes(planned: Planned) -> list[str]:
    sample, notes = planned.sample, skewing_losses(planned)
    if not sample.follow_up.is_given:
        notes.append(
            "The cohort gives no end of follow-up (followed_to), so every control counts as free of cancer "
            "after each visit."
        )
    if late := len(sample.last_of(sample.is_diagnosed_late)):
        notes.append(
            f"{counted(late, 'cancer was', 'cancers were')} diagnosed after {long_date(sample.follow_up.closing_day)}, "
            "when the follow-up of all or nearly all controls had ended. So that cancers do not look commoner than "
            "they are, calibration, predictive values and workload count only what was known by then."
        )
    if undated := int((sample.has_cancer & ~known(sample.training.diagnosis_age)).sum()):
        notes.append(
            f"{counted(undated, 'case has', 'cases have')} no date of diagnosis. The last sample is taken to be "
            "shortly before it, and lead time and the analyses by time to diagnosis leave them out."
        )
    if sample.settings.is_cohort and (unlabelled := planned.prepared.selection.unlabelled):
        notes.append(
            f"The cohort is not whole: {counted(unlabelled, 'person has', 'people have')} no outcome. If they are "
            "healthy, cancers look commoner here than they are, and the predictive values higher."
        )
    return notes


def overstated_incidence(planned: Planned) -> str:
    if not planned.sample.overstates_incidence:
        return ""
    share = planned.sample.off_scale_share
    return (
        f"The cohort is not whole: {share:.0%} of its samples are from before a change of platform, and are left out, "
        "while the cancers that were diagnosed before it are kept. So cancers look commoner than they are."
    )


def skewing_losses(planned: Planned) -> list[str]:
    if not (losses := planned.prepared.selection.skewing):
        return []
    notes = [
        f"Left out: {'; '.join(losses)}. Cases and controls may not have lost alike, which would bias the figures."
    ]
    if overstated := overstated_incidence(planned):
        notes.append(f"{overstated} {WITHHELD} {ONE_PLATFORM}")
    return notes


def unread_batches(planned: Planned) -> list[str]:
    if not (columns := planned.unread_differences):
        return []
    which = "the column" if len(columns) == 1 else "the columns"
    return [
        f"Cases and controls differ in {which} {listed(list(map(quoted, columns)), 6)}, and no figure allows for that. "
        "A site, lot or platform that differs can make a useless method look good. If this is one, say so, as with "
        f"{map_option({'lot': columns[0]})}."
    ]


def untraced_cancers(programmes: list[tuple[str, Metrics]], consequence: str) -> list[str]:
    """Warn of a cohort that seems to hold only the cancers that screening found, from each named method's figures."""
    # A rule that calls most screens back misses nothing in any cohort.
    judged = [(name, own) for name, own in programmes if own["rule-recall", "specificity"].value > 0.5]
    if not judged:
        return []
    name, keenest = min(judged, key=lambda each: each[1]["programme", "interval-cancers"].value)
    missed, cancers = (keenest["programme", metric].value for metric in ("interval-cancers", "cancers"))
    if missed > FEW_MISSED * cancers:
        return []
    amount, share = ("almost no", f"all but {tally(missed)} of") if missed else ("no", "all")
    return [
        f"The cohort has {amount} interval cancers: {name} calls back the last screen before {share} its "
        f"{tally(cancers)} cancers. Real programmes miss some. Unless everyone was traced, as through a cancer "
        f"registry, those that screening missed are absent, and {consequence}."
    ]
