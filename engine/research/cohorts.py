"""From visits to a training cohort: who is a case, and which samples may be used."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Array, Floats, Ints, Mask, distinct, group_minimum, known
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, counted
from engine.domain.cohort import ABOVE, BELOW, LIMIT, Cohort
from engine.domain.visits import Visits, followed_to, outcomes_of, starts_of
from engine.methods.ensemble.features import unusable_columns
from engine.methods.examples import SAME_DAY
from engine.methods.training import FEWEST_CONTROLS, FitSettings, Training, fewest_labelled
from engine.triage.platforms import off_her_last_scale

FEWEST_TO_ADAPT = 100  # women
LARGEST_LOG_VALUE = 10_000
MOST_TIED_SHARE = 0.12
CLOSING_SHARE = 0.95  # of the controls, so that a few who were heard of later do not keep follow-up open
UNPLACED = (
    "that may be from after diagnosis, since the age at diagnosis is in whole years (this weakens every method: "
    "give exact ages or dates)"
)
OFF_SCALE = "from before an unconverted change of platform"
AFTER_DIAGNOSIS, UNMEASURED, UNLABELLED = "taken after diagnosis", "with no usable result", "with no outcome"


@dataclass(frozen=True)
class FollowUp:
    is_given: bool  # otherwise every control counts as followed
    years: float  # for which a control's visit must be
    cut_short: Floats  # for each visit that was not, and so is left out, the years for which it was
    closing_day: float  # by which nearly every control's had ended; NaN without dates


@dataclass(frozen=True)
class Selection:
    training: Training
    left_out: list[str]
    positions: Ints  # of the cohort's visits, among all
    testable: Mask  # the cases and controls, and the cases that are left out only for being sampled too early
    untrained: list[str]  # what `left_out` says of those
    follow_up: FollowUp
    unlabelled: int  # women
    skewing: list[str]  # those of `left_out` that may take more from the cases than the controls, or fewer
    off_scale_share: float  # of the samples that would otherwise be used

    @property
    def last_visits(self) -> Ints:
        return self.positions[self.training.cohort.last_visits]


def _limits(visits: Visits, marker: str) -> Array:
    """A LIMIT for each visit, converted as a result would be."""
    limits, qualifier, value = (
        np.zeros(len(visits), LIMIT),
        visits.results[marker].qualifier,
        visits.assays[marker].value,
    )
    is_usable = known(value) & ((value > 0) | visits.catalogue[marker].log_scale)
    limits["side"] = np.select([qualifier == "<", qualifier == ">"], [BELOW, ABOVE]) * is_usable
    limits["value"] = np.where(limits["side"], value, 0)
    return limits


def _years_followed(visits: Visits, is_control: Mask) -> Floats:
    """After each visit. Where the cohort gives follow-up, a control who has none is known only up to her last visit."""
    rows, ends = visits.rows, followed_to(visits)
    if not known(ends[is_control]).any():
        return np.full(len(rows), np.inf)
    last_seen = -group_minimum(rows.woman, np.where(rows.accepted, -rows.age, np.nan))
    return np.where(is_control, np.where(known(ends), ends, last_seen) - rows.age, np.inf)


def _closing_day(visits: Visits, followed: Floats) -> float:
    ends = (visits.rows.day + followed * DAYS_A_YEAR)[starts_of(visits.rows.woman)[:-1]]
    ends = ends[np.isfinite(ends)]
    return float(np.quantile(ends, CLOSING_SHARE, method="higher").round()) if len(ends) else np.nan


def _months_to_follow(settings: FitSettings) -> float:
    """A risk is for a year, whatever the horizon."""
    return max(settings.horizon_months or 0, 12 if settings.settled_disease.gives_risks else 0)


def _unfollowed(settings: FitSettings) -> str:
    months = _months_to_follow(settings)
    return f"of controls not followed for {months:g} months after" if months else "after follow-up ended"


def _usable_samples(
    visits: Visits, settings: FitSettings, has_cancer: Mask, diagnosis: Floats, followed: Floats
) -> tuple[Mask, Mask, dict[str, int]]:
    """With those that are left out only for want of follow-up, which is the last cause, and a count for each cause."""
    rows = visits.rows
    is_limit = np.logical_or.reduce([_limits(visits, marker)["side"] != 0 for marker in settings.markers])
    unmeasured = ~np.logical_or.reduce([known(visits.scorable(marker)) for marker in settings.markers])
    is_after = has_cancer & (rows.age > diagnosis + SAME_DAY)
    in_whole_years = not (diagnosis[known(diagnosis)] % 1).any()
    used, lost = np.ones(len(rows), dtype=bool), {}
    is_censored = followed < _months_to_follow(settings) / 12 - SAME_DAY
    for unusable, why in (
        (rows.blocked | ~known(rows.age), "held back, or after a held row"),
        (has_cancer & settings.adapt, "of women known to have cancer"),
        (is_after & in_whole_years & (rows.age < diagnosis + 1), UNPLACED),
        (is_after, AFTER_DIAGNOSIS),
        (off_her_last_scale(visits, settings.markers), OFF_SCALE),
        (unmeasured & ~is_limit, UNMEASURED),
        (is_censored, _unfollowed(settings)),
    ):
        gone = used & unusable
        if count := int(gone.sum()):
            lost[why] = count
        used &= ~unusable
    return used, gone, lost


def select(
    visits: Visits, settings: FitSettings, is_wide: bool, optional: Collection[str] = (), is_to_fit: bool = True
) -> Selection:
    """Choose the women and samples that a fit may use, and count those left out for each cause.

    Nothing is fitted to the `optional` markers, so they may have few results or none.
    """
    rows = visits.rows
    outcome, diagnosis, torn = outcomes_of(visits)
    outcome = np.where(torn, "", outcome)
    has_cancer = (outcome == "case") | (known(diagnosis) & (outcome != "control"))
    outcome = np.where(~known(outcome) & ~torn & ~has_cancer & known(followed_to(visits)), "control", outcome)
    followed = _years_followed(visits, outcome == "control")
    used, censored, lost = _usable_samples(visits, settings, has_cancer, diagnosis, followed)
    left_out = [f"{counted(count, 'sample')} {why}" for why, count in lost.items()]
    chosen = np.flatnonzero(used)
    starts = starts_of(rows.woman[chosen])
    last = chosen[starts[1:] - 1]
    too_early = has_cancer[last] & (
        12 * (diagnosis - rows.age)[last] > (settings.horizon_months or np.inf) + 12 * SAME_DAY
    )
    cut_short = has_cancer[last] & rows.waiting[last] & ~known(diagnosis[last])
    unlabelled = ~known(outcome[last]) & ~torn[last] & (not settings.adapt)
    early = f"with no sample in the {settings.horizon_months or 0:g} months before diagnosis"
    too_early &= outcome[last] == "case"
    for women, one, many, why in (
        (too_early, "case", "cases", early),
        (cut_short, "case", "cases", "with a held row and no date of diagnosis"),
        (torn[last], "woman", "women", "marked as both case and control"),
        (unlabelled, "woman", "women", UNLABELLED),
    ):
        if women.any() and (settings.needs_outcomes or (not settings.adapt and (outcome == "case").any())):
            left_out.append(f"{counted(int(women.sum()), one, many)} {why}")
    # An evaluation allows for these causes, or has a warning of its own for them.
    allowed_for = (AFTER_DIAGNOSIS, UNMEASURED, _unfollowed(settings), early, UNLABELLED)
    skewing = [words for words in left_out if not words.endswith(allowed_for)]
    off_scale = lost.get(OFF_SCALE, 0)

    results = {marker: visits.scorable(marker)[chosen] for marker in settings.markers}
    limits = {marker: own for marker in results if (own := _limits(visits, marker)[chosen])["side"].any()}
    cohort = Cohort(
        starts,
        rows.age[chosen],
        rows.premenopausal[chosen],
        results,
        limits,
        rows.scored_chance[chosen],
    )
    is_case = (outcome[last] == "case") & ~too_early & ~cut_short
    training = Training(
        cohort, is_case, outcome[last] == "control", diagnosis[last], distinct(rows.risk_group[last])[0]
    )
    try:
        if is_wide:
            training, dropped = _without_faulty_features(visits, training, optional, is_to_fit)
            left_out += dropped
        else:
            _check_markers(training, settings, optional, is_to_fit)
    except RefusalError as refusal:
        reasons = f" Left out: {'; '.join(left_out)}." if left_out else ""
        raise RefusalError(refusal.summary + reasons, refusal.advice) from None
    testable = training.is_case | training.is_control | too_early
    untrained = [words for words in left_out if words.endswith(early)]
    follow_up = FollowUp(
        bool(np.isfinite(followed).any()),
        _months_to_follow(settings) / 12,
        followed[censored],
        _closing_day(visits, followed),
    )
    share = off_scale / max(off_scale + len(chosen), 1)
    return Selection(training, left_out, chosen, testable, untrained, follow_up, int(unlabelled.sum()), skewing, share)


def _without_faulty_features(
    visits: Visits, training: Training, optional: Collection[str], is_to_fit: bool
) -> tuple[Training, list[str]]:
    labelled, cohort = training.labelled(is_to_fit), training.cohort
    tumour_markers = {name for name in cohort.results if visits.catalogue[name].disease != "none"}
    faults = unusable_columns(labelled.cohort.results, labelled.is_case[labelled.cohort.woman], tumour_markers)
    faults = {name: fault for name, fault in faults.items() if name not in optional}
    dropped = [f"{name}, which {fault}" for name, fault in faults.items()]
    kept = {name: values for name, values in cohort.results.items() if name not in faults}
    if not kept:
        raise RefusalError(f"No marker is left to fit, without {'; '.join(dropped)}.", "Check the columns.")
    return replace(training, cohort=replace(cohort, results=kept)), dropped


def _check_markers(training: Training, settings: FitSettings, optional: Collection[str], is_to_fit: bool) -> None:
    """A marker with no data behind it would be scored from its priors alone."""
    if settings.adapt and (women := len(training.is_case)) < FEWEST_TO_ADAPT:
        raise RefusalError(f"There are too few women to adapt a model: {women}, and {FEWEST_TO_ADAPT} is the least.")
    groups = {"women": (training.is_healthy, FEWEST_CONTROLS)}
    if settings.learns_from_everyone:
        groups = {"women": (np.ones(len(training.is_case), dtype=bool), FEWEST_CONTROLS)}
    elif settings.needs_outcomes:
        training = training.labelled(is_to_fit)
        cases, controls = fewest_labelled(is_to_fit)
        groups = {"controls": (training.is_control, controls), "cases": (training.is_case, cases)}
    cohort, advice = training.cohort, "Check its column, or leave it out of the markers."
    for marker, values in cohort.results.items():
        if marker in optional:
            continue
        is_exact = known(values) & ~cohort.has_limit([marker])
        woman, values = cohort.woman[is_exact], values[is_exact]
        results = np.bincount(woman, minlength=len(training.is_case))
        for name, (members, fewest) in groups.items():
            if (count := int((members & (results > 0)).sum())) < fewest:
                task = "fit" if is_to_fit else "test on"
                raise RefusalError(f"{marker} has usable results for {count} of the {name}, too few to {task}.", advice)
            if np.ptp(values[members[woman]]) == 0:
                raise RefusalError(
                    f"{marker} is constant in the {name}: every result is {values[members[woman]][0]:g}.", advice
                )
        if settings.transform == "none" and np.abs(values).max() > LARGEST_LOG_VALUE:
            raise RefusalError(
                f"{marker} reaches {np.abs(values).max():g}, so it is not on a log scale.", "Use the log transform."
            )
        changes = np.bincount(woman[1:][(np.diff(woman) == 0) & (np.diff(values) != 0)], minlength=len(results))
        if (tied := ((results > 2) & (changes == 0)).sum()) > max(MOST_TIED_SHARE * (results > 2).sum(), 2):
            raise RefusalError(
                f"{marker} never changes in {tied:,} women with three or more results, which hides its noise.",
                "Use results that are less coarsely rounded, and write a limit as <x.",
            )
