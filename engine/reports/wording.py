"""The sentences that explain a woman's risk, and those that every report carries."""

import numpy as np

from engine.core.columns import known
from engine.core.formatting import listed, month_and_year, one_in, two_figures
from engine.domain.critical_rules import NEVER
from engine.domain.details import Detail
from engine.domain.disease import Disease
from engine.domain.protocol import Category, FlaggedStep
from engine.domain.visits import Visits
from engine.methods.contract import Card, FittedRise
from engine.reports.climbs import age_at_first_step
from engine.reports.history import History, SecondOpinion
from engine.triage.assessment import SETTLE_HELD_ROW
from engine.triage.critical import with_unit

SIMULATED = "The model rests on simulated data and published figures, and is not clinically validated."
EARLIER_SIMULATED = "Earlier risks come from a model that rests on simulated data, and is not clinically validated."
SECOND_SIMULATED = "The second opinion rests on simulated data, and is not clinically validated."
NOT_A_DEVICE = (
    "OvScreen is not a certified medical device. It is for research, service evaluation and surveillance "
    "programmes that validate it themselves."
)
SET_BY_A_RULE = "A rule, not the risk shown, sets her category."


def small_print(disease: Disease) -> str:
    """Say what OvScreen is not, and what the disease's file says of screening for it."""
    return f"{NOT_A_DEVICE} {disease.words.caution}".rstrip()


def model_caution(card: Card) -> str:
    return SIMULATED if card.simulated else ""


def page_caution(history: History) -> str:
    second = history.second and history.second.card.simulated
    return model_caution(history.model.card) or (SECOND_SIMULATED if second else "")


def second_model(second: SecondOpinion) -> str:
    basis = "It rests on simulated data." if second.card.simulated else second.card.trained_on
    return f"{second.card.name} ({second.model_hash[:8]}). {basis}"


def second_opinion(history: History) -> str:
    second = history.second
    if second is None or not known(second.risk)[-1] or not history.assessed.complete[-1]:
        return ""
    opening, risk = "A second model", one_in(second.risk[-1])
    # Rules apply to both models alike, so an agreement that they make is not the models' own.
    is_its_own = second.category[-1] == history.category_by_risk(second.risk[-1], -1)
    if history.is_set_by_a_rule or not is_its_own:
        return f"{opening} puts her risk at {risk}."
    if second.category[-1] == history.assessed.category[-1]:
        return f"{opening} agrees on the category, at {risk}."
    return f"{opening} disagrees: {Category(second.category[-1]).word}, {risk}. It does not change her category."


def when(history: History, visit: int) -> str:
    rows = history.visits.rows
    if known(rows.day)[visit]:
        return history.date(rows.day[visit])
    return f"Age {round(rows.age[visit], 2):g}" if known(rows.age)[visit] else "Not known"


def result_text(visits: Visits, marker: str, visit: int) -> str:
    results = visits.results[marker]
    return f"{results.reported[visit]} {results.flag[visit]}".strip()


def menopause(history: History, visit: int) -> str:
    """Say what her risk takes her menopause to be, unless she is plainly past it."""
    rows, stated = history.visits.rows, history.visits.facts.stated_menopause[visit]
    percent = round(100 * rows.premenopausal_chance[visit])
    if not history.disease.before_menopause or stated == "post" or not known(rows.age)[visit]:
        return ""
    since = history.visits.records.context.details.get(rows.patient_id[visit], {}).get(Detail.MENOPAUSE, ())
    if not stated and since and since[-1].value == "pre":  # said after this sample, so her risk does not rest on it
        if history.weighs_menopause:
            return "Premenopausal" if percent >= 95 else f"Premenopausal, recorded since; scored as {percent}% likely"
        return "Premenopausal" if rows.premenopausal[visit] else "Premenopausal, recorded since; scored as post"
    if not history.weighs_menopause:
        if stated == "pre":
            return "Premenopausal" if rows.premenopausal[visit] else "Last recorded as pre; taken as post by now"
        return "Taken as premenopausal" if rows.premenopausal[visit] else ""
    if stated == "pre":
        return "Premenopausal" if percent >= 95 else f"Last recorded as pre; {max(percent, 1)}% likely still so"
    return f"Not recorded; {min(percent, 99)}% likely premenopausal" if percent else ""


def instruction(history: History) -> str:
    """What to do, and by when."""
    rows, assessed = history.visits.rows, history.assessed
    action, due = (
        history.pathway or f"{assessed.action[-1]}.",
        history.due_day if history.pathway else assessed.due_day[-1],
    )
    sampled = np.fmax.reduce(rows.day)
    if due == due and due != sampled:
        action = f"{action.removesuffix('.')}. {'Overdue since' if due < sampled else 'Due'} {history.date(due)}."
    if not rows.waiting[-1] or SETTLE_HELD_ROW in action:
        return action
    is_flagged = assessed.category[-1] > Category.NORMAL or history.pathway
    return f"{SETTLE_HELD_ROW}." if not is_flagged else f"{action.removesuffix('.')}. {SETTLE_HELD_ROW}."


def superseded_action(history: History) -> str:
    action = history.assessed.action[-1]
    return (
        f"By her latest result alone, the next step would be: {action}."
        if history.pathway and action not in history.pathway
        else ""
    )


def dated_rise(history: History, marker: str) -> FittedRise | None:
    """Give the marker's fitted rise, if it drives her risk and the model's date for its start can be believed."""
    rise = history.fits[marker].rise if history.fits and marker == history.driver else None
    # A model may put the early part of a slow climb down to drift, and so date only its end.
    return rise if rise and (marker != history.disease.lead or rise.onset[0] <= age_at_first_step(history)) else None


def onset(history: History, rise: FittedRise) -> str:
    early, _, late = (
        month_and_year(moment) if history.is_dated else f"age {moment:.1f}"
        for moment in history.moments(np.array(rise.onset)).tolist()
    )
    return f"around {early}" if early == late else f"between {early} and {late}"


def explanation(history: History) -> list[str]:
    """Which marker drove her latest risk, and when its rise likely began: a sentence to a line."""
    if not history.fits or not known(history.assessed.risk)[history.fitted[-1]]:
        return []
    latest, driver = history.fitted[-1], history.driver
    by_evidence = sorted(history.fits, key=lambda marker: -history.fits[marker].log_factor)

    sentences, steady, firsts = [], [], []
    for marker in by_evidence if driver else history.fits:
        fit, values = history.fits[marker], history.as_scored.results[marker]
        measured = np.flatnonzero(known(values))
        at = measured[-1]
        name = marker if at == len(values) - 1 else f"{marker}, when last measured,"
        above = f"{two_figures(values[at] / fit.baseline[at])} times her baseline"
        if history.visits.catalogue[marker].log_scale:
            above = f"{values[at] - fit.baseline[at]:+.1f} from her baseline"
        if history.visits.results[marker].qualifier[history.fitted[at]] == ">":
            above = f"at least {above}"
        on_a_new_platform = bool(history.visits.assays[marker].restarts.any())
        above += " (allowing for the platform)" if on_a_new_platform else ""
        drives = " and drives this risk" if marker == driver else ""
        if not fit.is_own and values[at] > fit.high[at]:
            where = " on this platform" if on_a_new_platform else ""
            sentences.append(f"{name} is high for her age{drives}; she has no earlier result at a usual level{where}.")
        elif marker == driver:
            rise = dated_rise(history, marker)
            began = f"; the rise most likely began {onset(history, rise)}" if rise else ""
            unusual = f"{'low' if values[at] < fit.low[at] else 'high'} for her age"
            sentences.append(f"{name} is {above if fit.is_own else unusual}{drives}{began}.")
        elif len(measured) == 1:
            firsts.append(marker)
        elif values[at] > fit.high[at] or history.is_rising(marker):
            sentences.append(f"{name} is {above}.")
        elif at == len(values) - 1 and not (marker == history.disease.lead and history.latest_in_a_climb is not None):
            steady.append(marker)
    if steady:
        sentences.append(f"{listed(steady)} {'shows' if len(steady) == 1 else 'show'} no clear rise from her baseline.")
    if firsts:
        sentences.append(f"With one result so far for {listed(firsts)}, the comparison is with other women of her age.")
    if history.is_flagged_by_risk and not driver:
        is_usual = history.assessed.risk[latest] <= history.usual_risk(history.assessed.prior)[latest]
        risk = "is no higher than is usual for her age, but" if is_usual else "rests on all her results so far, and is"
        sentences.append(f"Her risk {risk} not low enough to call Normal.")
    prefix = "" if latest == len(history.visits) - 1 else f"At her last scored visit ({when(history, latest)}): "
    return [prefix + sentence for sentence in sentences[:1]] + sentences[1:]


def outlook(history: History) -> str:
    if (limit := history.next_limit) is None:
        return ""
    unit = history.visits.catalogue[limit.marker].unit
    return (
        f"At her next visit, a {limit.marker} of {limit.value:,} {unit} or more would make her {limit.category} or "
        "higher. That is no safe limit: a lower result may need action too, and symptoms always do."
    )


def symptoms(disease: Disease) -> str:
    return (
        f"Whatever this result, she should tell her doctor promptly of {disease.words.symptoms}. A blood test cannot "
        "rule out cancer."
    )


def _critical_summary(history: History) -> str:
    rules, visits = history.protocol.critical, history.visits
    lead, is_usual = rules.lead, rules == history.disease.critical_rules
    whose = "The lab's" if not is_usual else "OvScreen's" if history.disease.is_bundled else "The disease file's"
    repeat = f"up {lead.repeat_rise_percent:g}%"
    clauses = [f"Severe if Elevated again with {lead.marker} {repeat}"]
    if lead.severe_level != NEVER:
        level = with_unit(visits, lead.marker, lead.severe_level)
        clauses = [f"Severe from {lead.marker} {level}, or if Elevated again with it {repeat}"]
    for each in rules.supporting:
        level = "" if each.elevated_level == NEVER else f"{with_unit(visits, each.marker, each.elevated_level)} or "
        clauses.append(f"Elevated from {each.marker} {level}{each.times_median:g} × her median")
    clauses.append(f"from {lead.climb_keeps_times_baseline:g} × her baseline a climb keeps its category")
    if lead.climb_level != NEVER:
        level = with_unit(visits, lead.marker, lead.climb_level)
        clauses[-1] += f", and from step {lead.climb_steps} is Severe above {level} and {lead.climb_times_baseline:g} ×"
    clauses.append("a leap or a long rise has a least category too, which her notes give if it applies")
    clauses.append(f"after an assessment, a level counts again {rules.rise_after_assessment_percent:g}% higher")
    source = f" {rules.source.removesuffix('.')}." if rules.source and is_usual else ""
    return f"{whose} critical rules: {'; '.join(clauses)}.{source}"


def _cut_off(step: FlaggedStep) -> str:
    starts = [f"{step.times_prior:g} × her prior odds"] if step.times_prior else []
    return " or ".join(starts + ([f"1 in {step.one_in:,g}"] if step.one_in else []))


def protocol_summary(history: History) -> str:
    protocol = history.protocol
    cuts = [f"{level.word} from {_cut_off(step)}" for level, step in protocol.flagged.items()]
    if history.visits.rows.risk_group[0] != "population":
        usual = history.rules.population.name
        other = "for the general population at" if usual == protocol.name else f"{usual} for"
        cuts.append(f"and never milder than {other} her age")
    summary = f"{protocol.name}: {', '.join(cuts)}. {protocol.source}".strip().removesuffix(".") + "."
    return f"{summary} {_critical_summary(history)}"
