"""Train the LSTM to give a likelihood ratio, and calibrate it on women that it has not seen."""

from dataclasses import asdict, replace

import numpy as np

from engine.core.columns import Array, Floats, Mask, known
from engine.core.progress import Progress
from engine.domain.cohort import SHORTEST_ROUTINE_GAP, Cohort
from engine.methods.baselines import baselines_by_menopause
from engine.methods.calibrated import VISITS_PER_TASK
from engine.methods.calibration import PREVALENCE, SHIFTED_AT, USUAL_REPEAT_SHIFTS, Line, in_counts, shrunk_shifts
from engine.methods.examples import (
    Examples,
    case_visits,
    cut_histories,
    examples_for_a_risk,
    longest_history,
    thinned_histories,
)
from engine.methods.logistic import logistic, regress
from engine.methods.menopause import usual_before
from engine.methods.recurrent.lstm.inputs import MOST_STEPS, Reader
from engine.methods.recurrent.lstm.model import LstmCard, finished
from engine.methods.recurrent.lstm.network import LOG_SILENT_SHARE, RisingNetwork, untrained_log_ratios
from engine.methods.recurrent.model import GRAPH
from engine.methods.recurrent.network import BATCHES_A_TURN, GATES, Plan, draw_batches, learning_rates
from engine.methods.training import FitSettings, Fitted, Training

FEWEST_UNCUT = 30  # cases at a first visit. With fewer, histories are also cut, so that cases come in every length
LEAST_CONTROLS_KEPT, CONTROLS_A_CASE = 20_000, 8  # histories
EPOCH_SIZES = (400, 20_000)  # histories: twice as many as the cases give, within these
HIDDEN_SHARE = 0.15
CUT_OFFS = np.array([0.0, 3.0, 6.0])  # ln ratios: near 1 in 3,500, a carrier's 1 in 5, and another woman's
CONTROLS_FOR_A_CUT_OFF = 30  # times its ratio. With that many visits of controls, its loss counts by half
LEAST_INTEREST = 0.5
DECAY_CASES, LEAST_DECAY = 30.0, 0.03
CREDIT_ERRORS, LEAST_CREDIT = 2.5, 0.05
HIGHEST_LOG_RATIO = 10.0
# Training leaves out the visits of a woman whose diagnosis is over a year away, and the floor under a climb only ever
# raises. Both overstate the ratios at which she becomes Severe, which may lead to surgery, so those are marked down.
MARKED_DOWN_AT, MARKED_DOWN_BY = [5.0, 6.0, 7.0, 8.5], [0.0, 0.2, 0.2, 0.0]


def _reader(training: Training, settings: FitSettings, sees_repeats: bool) -> Reader:
    baselines = baselines_by_menopause(training, settings)
    return Reader(
        markers=baselines["markers"],
        premenopausal=baselines.get("premenopausal") or usual_before(baselines["markers"], settings),
        steps=min(max(longest_history(training) - 1, 1), MOST_STEPS),
        sees_repeats=sees_repeats,
        sees_menopause="premenopausal" in baselines,
    )


def _interest(terms: Array, shares: Floats) -> Floats:
    """Give about how hard each history would pull on the network as a control's, so that such are drawn more."""
    pulls = np.exp(CUT_OFFS) * logistic(untrained_log_ratios(terms)[:, None] - CUT_OFFS)
    return np.asarray(LEAST_INTEREST + pulls @ shares)


def _examples(training: Training, settings: FitSettings, reader: Reader, shares: Floats) -> Examples:
    blocks = (training.cohort.women(*block) for block in training.cohort.blocks(VISITS_PER_TASK))
    interest = np.concatenate(
        [_interest(reader.rising_terms(reader.standing(each, settings.transform)), shares) for each in blocks]
    )
    is_case = case_visits(training, settings.horizon_months)
    most = max(LEAST_CONTROLS_KEPT, CONTROLS_A_CASE * int(is_case.sum()))
    if is_case[training.cohort.starts[:-1]].sum() < FEWEST_UNCUT:
        return cut_histories(training, settings, longest_history(training), most, interest)
    return thinned_histories(training, settings, most, interest)


def _with_markers_hidden(
    cohort: Cohort, examples: Examples, markers: list[str], random: np.random.Generator
) -> tuple[Cohort, Examples]:
    """Give each example as a woman of her own. Some lose a marker, so that the network can judge one who lacks it."""
    copies = np.where(examples.is_case, 1 if len(markers) == 1 else 4, 1)  # cases are few
    examples = replace(examples, weight=examples.weight / copies).take(np.repeat(np.arange(len(examples)), copies))
    hidden = random.random((len(examples), len(markers))) < HIDDEN_SHARE
    measured = np.column_stack([known(cohort.results[marker][examples.visit]) for marker in markers])
    hidden &= (measured & ~hidden).any(axis=1, keepdims=True)

    starts = np.append(0, np.cumsum(examples.length))
    visits = np.arange(starts[-1]) + np.repeat(examples.visit + 1 - starts[1:], examples.length)
    is_hidden = np.repeat(hidden, examples.length, axis=0).T
    results = {m: np.where(gone, np.nan, cohort.results[m][visits]) for m, gone in zip(markers, is_hidden, strict=True)}
    chance = cohort.premenopausal_chance[visits]
    return Cohort(starts, cohort.age[visits], cohort.premenopausal[visits], results, {}, chance), examples


def _shown(reader: Reader, women: Cohort, transform: str) -> tuple[Array, Array]:
    """Give the history and the terms of each woman's last visit."""
    histories, terms = [], []
    for block in women.blocks(VISITS_PER_TASK):
        standing = reader.standing(part := women.women(*block), transform)
        histories.append(reader.histories(part, standing, part.last_visits))
        terms.append(reader.rising_terms(standing.take(part.last_visits)))
    return np.concatenate(histories), np.concatenate(terms)


def learn(sees_repeats: bool, plan: Plan, training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    from engine.methods.recurrent.backprop import workspace  # only training needs these kernels
    from engine.methods.recurrent.lstm.descent import Lessons, descend

    random, reader = np.random.default_rng([settings.seed, 1]), _reader(training, settings, sees_repeats)
    controls = training.is_control[training.cohort.woman].sum()
    shares = controls / (controls + CONTROLS_FOR_A_CUT_OFF * np.exp(CUT_OFFS))
    shares /= shares.sum()
    examples = _examples(training, settings, reader, shares)
    per_epoch = int(np.clip(2 * examples.is_case.sum(), *EPOCH_SIZES))
    women, examples = _with_markers_hidden(training.cohort, examples, list(reader.markers), random)
    histories, terms = _shown(reader, women, settings.transform)

    interest = np.where(examples.is_case, 1, _interest(terms, shares))
    drawn = replace(examples, weight=examples.weight * interest, length=np.full(len(examples), reader.steps))
    worth = drawn.weight.sum() / examples.weight.sum() / interest
    lessons = Lessons(histories[:, :, None], terms, examples.is_case, worth, CUT_OFFS, shares)

    network = RisingNetwork.untrained(reader.inputs, plan.units, reader.terms, random)
    network.layer[:, plan.units : -1] *= histories.any(axis=(0, 1))  # an input that it never met must do nothing
    work = workspace(1, reader.steps, reader.inputs, plan.units, GATES["lstm"], plan.batch, np.float32)
    moments = np.zeros((2, len(network.weights)), np.float32)
    rates = learning_rates(plan.epochs * -(-per_epoch // plan.batch))
    decay, losses = max(DECAY_CASES / training.is_case.sum(), LEAST_DECAY), np.empty(len(rates))
    for done in range(0, len(rates), BATCHES_A_TURN):
        progress("Training", done / len(rates))
        turn = slice(done, done + BATCHES_A_TURN)
        batches = draw_batches(drawn, (1, plan.units, plan.batch), plan.dropout, rates[turn], random)
        descend(network.weights, moments, done, decay, lessons, batches, work, losses[turn])
    by_epoch = losses.reshape(plan.epochs, -1).mean(axis=1).tolist()
    return Fitted(reader.model_dump(), asdict(plan), {GRAPH: network.graph(reader.steps)}, losses=by_epoch)


def _credit(outputs: Floats, examples: Examples) -> float:
    """Give the slope, at most 1, that the outputs deserve: the highest that their outcomes do not rule out."""
    fit = regress(outputs[:, None], examples.is_case, in_counts(examples)[0])
    return float(np.clip(fit.terms[1] + CREDIT_ERRORS * np.sqrt(np.linalg.inv(fit.information)[1, 1]), LEAST_CREDIT, 1))


def _usual_line(outputs: Floats, examples: Examples, chosen: Mask) -> Line:
    """Give the line that makes the `chosen` examples' ratios come true, and then marks the highest down."""
    credit = _credit(outputs, examples)
    shifts = shrunk_shifts(credit * outputs, examples, chosen)
    knots = np.union1d([LOG_SILENT_SHARE, *SHIFTED_AT, HIGHEST_LOG_RATIO], np.arange(4, 9, 0.5))
    shifted = credit * knots + np.interp(credit * knots, SHIFTED_AT, shifts)
    log_factors = shifted - np.interp(shifted, MARKED_DOWN_AT, MARKED_DOWN_BY)
    return Line(scores=knots.tolist(), log_factors=log_factors.tolist())


def calibrated(fitted: Fitted, held_out: Floats, training: Training, settings: FitSettings) -> Fitted:
    """Shift the network's ratios as far as its outputs for unseen women give evidence for."""
    examples = examples_for_a_risk(training, settings)
    if examples is None:
        return replace(fitted, held_out=held_out)
    outputs, sees_repeats = held_out[examples.visit], fitted.parameters["sees_repeats"]
    chosen = examples.is_routine | sees_repeats
    usual = _usual_line(outputs, examples, chosen)
    calibration = usual.model_dump()
    if not chosen.all() or not sees_repeats:
        shifts = shrunk_shifts(usual.at(outputs), examples, ~chosen, USUAL_REPEAT_SHIFTS)
        calibration["repeats"] = usual.shifted(shifts).model_dump() | {"within_years": SHORTEST_ROUTINE_GAP}
    if (examples.length > 1).any():
        calibration["first_visits"] = usual.shifted(PREVALENCE).model_dump()
    learned = {"calibration": calibration, "postmenopausal_only": not training.cohort.premenopausal.any()}
    fitted = replace(fitted, parameters=fitted.parameters | learned)
    return replace(fitted, held_out=finished(fitted.stored(settings).parse(LstmCard), training.cohort, held_out))
