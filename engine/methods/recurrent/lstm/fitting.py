"""Train the LSTM to give a likelihood ratio."""

from dataclasses import asdict, replace

import numpy as np

from engine.core.columns import Array, Floats, known
from engine.core.progress import Progress
from engine.domain.cohort import Cohort
from engine.methods.baselines import baselines_by_menopause
from engine.methods.calibrated import VISITS_PER_TASK
from engine.methods.examples import Examples, case_visits, cut_histories, longest_history, thinned_histories
from engine.methods.logistic import logistic
from engine.methods.menopause import usual_before
from engine.methods.recurrent.backprop import Batches, workspace
from engine.methods.recurrent.lstm.descent import Lessons, descend
from engine.methods.recurrent.lstm.inputs import MOST_STEPS, Reader
from engine.methods.recurrent.lstm.network import RisingNetwork, untrained_log_ratios
from engine.methods.recurrent.model import GRAPH
from engine.methods.recurrent.network import GATES, TrainingPlan, epoch_size, train_in_turns
from engine.methods.training import FitSettings, Fitted, Training

FEWEST_UNCUT = 30  # cases at a first visit. With fewer, histories are also cut, so that cases come in every length
LEAST_CONTROLS_KEPT, CONTROLS_A_CASE = 20_000, 8  # histories
HIDDEN_THROUGHOUT, HIDDEN_AT_THE_END = 0.2, 0.07  # the shares of histories that lose each marker
CUT_OFFS = np.array([0.0, 3.0, 6.0])  # ln ratios: near 1 in 3,500, a carrier's 1 in 5, and another woman's
CONTROLS_FOR_A_CUT_OFF = 30  # times its ratio. With that many visits of controls, its loss counts by half
LEAST_INTEREST = 0.5
DECAY_CASES, LEAST_DECAY = 30.0, 0.03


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
        [_interest(reader.rising_terms(reader.departures(each, settings.transform)), shares) for each in blocks]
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
    luck = random.random((len(examples), len(markers)))
    hidden = luck < HIDDEN_THROUGHOUT + HIDDEN_AT_THE_END
    measured = np.column_stack([known(cohort.results[marker][examples.visit]) for marker in markers])
    hidden &= (measured & ~hidden).any(axis=1, keepdims=True)

    starts = np.append(0, np.cumsum(examples.length))
    visits = np.arange(starts[-1]) + np.repeat(examples.visit + 1 - starts[1:], examples.length)
    is_hidden = np.repeat(hidden & (luck < HIDDEN_THROUGHOUT), examples.length, axis=0).T
    is_hidden[:, starts[1:] - 1] = hidden.T
    results = {m: np.where(gone, np.nan, cohort.results[m][visits]) for m, gone in zip(markers, is_hidden, strict=True)}
    chance = cohort.premenopausal_chance[visits]
    return Cohort(starts, cohort.age[visits], cohort.premenopausal[visits], results, {}, chance), examples


def _shown(reader: Reader, women: Cohort, transform: str) -> tuple[Array, Array]:
    """Give the history and the terms of each woman's last visit."""
    histories, terms = [], []
    for block in women.blocks(VISITS_PER_TASK):
        departures = reader.departures(part := women.women(*block), transform)
        histories.append(reader.histories(part, departures, part.last_visits))
        terms.append(reader.rising_terms(departures.take(part.last_visits)))
    return np.concatenate(histories), np.concatenate(terms)


def learn(
    sees_repeats: bool, plan: TrainingPlan, training: Training, settings: FitSettings, progress: Progress
) -> Fitted:
    """Train one network, not yet calibrated."""
    random, reader = np.random.default_rng([settings.seed, 1]), _reader(training, settings, sees_repeats)
    controls = training.is_control[training.cohort.woman].sum()
    shares = controls / (controls + CONTROLS_FOR_A_CUT_OFF * np.exp(CUT_OFFS))
    shares /= shares.sum()
    examples = _examples(training, settings, reader, shares)
    per_epoch = epoch_size(examples)
    women, examples = _with_markers_hidden(training.cohort, examples, list(reader.markers), random)
    histories, terms = _shown(reader, women, settings.transform)

    # A control with more to teach is drawn more often, and counts for less each time.
    interest = np.where(examples.is_case, 1, _interest(terms, shares))
    drawn = replace(examples, weight=examples.weight * interest, length=np.full(len(examples), reader.steps))
    worth = drawn.weight.sum() / examples.weight.sum() / interest
    lessons = Lessons(histories[:, :, None], terms, examples.is_case, worth, CUT_OFFS, shares)

    network = RisingNetwork.untrained(reader.inputs, plan.units, reader.terms, random)
    network.layer[:, plan.units : -1] *= histories.any(axis=(0, 1))  # an input that it never met must do nothing
    decay = max(DECAY_CASES / training.is_case.sum(), LEAST_DECAY)
    work = workspace(1, reader.steps, reader.inputs, plan.units, GATES["lstm"], plan.batch, np.float32)
    moments = np.zeros((2, len(network.weights)), np.float32)

    def update(done: int, batches: Batches, losses: Floats) -> None:
        descend(network.weights, moments, done, decay, lessons, batches, work, losses)

    losses = train_in_turns(update, drawn, per_epoch, 1, plan, random, progress)
    return Fitted(reader.model_dump(), asdict(plan), {GRAPH: network.graph(reader.steps)}, losses=losses)
