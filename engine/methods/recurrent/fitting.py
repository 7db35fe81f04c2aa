"""Fit `lstm` (Abrego 2024) and `rnn` (Vázquez 2018), with or without the papers' search."""

import itertools
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field

from engine.core.columns import Floats, Mask, known
from engine.core.datafiles import Data, ReadableTable
from engine.core.options import Option
from engine.core.progress import Progress, side_by_side
from engine.domain.cohort import Cohort
from engine.methods.baselines import baselines_by_menopause, healthy_baselines
from engine.methods.blurring import blurred_quantiles
from engine.methods.calibrated import fit_and_calibrate, fit_in_folds, logged
from engine.methods.contract import Model, Stored
from engine.methods.examples import can_learn_repeats, cut_histories, longest_history, routine_interval, whole_histories
from engine.methods.recurrent.lstm.calibrating import calibrated
from engine.methods.recurrent.lstm.model import load_rising
from engine.methods.recurrent.model import GRAPH, NetworkCard, load_network, network_inputs
from engine.methods.recurrent.network import TrainingPlan, epoch_size, train
from engine.methods.recurrent.published import PublishedCard, by_length, load_published, standards_of, train_published
from engine.methods.roc import auc
from engine.methods.training import FitSettings, Fitted, Search, Training

DEFAULT = TrainingPlan(units=10, dropout=0.2, epochs=15, batch=32)
# Its batch is the whole cohort. The paper's supplement, with its epochs and rate, could not be had.
AS_PUBLISHED = TrainingPlan(units=10, dropout=0.2, epochs=100, batch=0)
PUBLISHED_REPEATS = 3
PAPER_BATCH = 12
GRID = {"units": (10, 20, 30), "dropout": (0.2, 0.4, 0.6), "epochs": (20, 50, 100)}  # Vázquez's
SEARCH_FOLDS = 10
MOST_CONTROLS = 60_000  # histories
HIDDEN_SHARE = 0.15
PILOT_SLOPE = 0.6
LEAST_GAP = 4 / 52  # years. Cohorts hold too few repeats sooner than this to teach that they add little


OWN = "the method's"


class NetworkSettings(FitSettings):
    """What is left out is the default, or is searched for."""

    units: Annotated[int | None, Field(ge=1, le=128), Option(unset=OWN, caption="Hidden units")] = None
    dropout: Annotated[float | None, Field(ge=0, le=0.9), Option(metavar="SHARE", unset=OWN, caption="Dropout")] = None
    epochs: Annotated[int | None, Field(ge=1, le=2000), Option(unset=OWN, caption="Epochs")] = None
    batch: Annotated[int | None, Field(ge=2, le=256), Option(unset=OWN)] = None
    search: Search = False


Learn = Callable[[Training, NetworkSettings, Progress], Fitted]


class LstmSettings(NetworkSettings):
    as_published: Annotated[
        bool,
        Option(
            "The LSTM exactly as its paper has it.",
            caption="LSTM",
            choices={"no": "With OvScreen’s safeguards", "yes": "Exactly as published"},
        ),
    ] = False


def _given(settings: NetworkSettings) -> dict[str, float]:
    return settings.model_dump(include=set(asdict(DEFAULT)), exclude_none=True)


def _interest(card: NetworkCard, cohort: Cohort) -> Floats:
    """The factor by which each visit will count for more if it is a control's, judged from it and the one before."""
    return np.exp(card.pilot(network_inputs(card, cohort, card.histories(cohort, np.arange(len(cohort)))[:, -2:])))


def _learn_lstm(sees_repeats: bool, training: Training, settings: NetworkSettings, progress: Progress) -> Fitted:
    from engine.methods.recurrent.lstm.fitting import learn  # only training needs numba, which is slow to load

    return learn(sees_repeats, replace(DEFAULT, **_given(settings)), training, settings, progress)  # type: ignore[arg-type]


def _learn_rnn(sees_repeats: bool, training: Training, settings: NetworkSettings, progress: Progress) -> Fitted:
    cohort, random = (
        logged(training.cohort, settings.markers, settings.transform),
        np.random.default_rng([settings.seed, 1]),
    )
    card = NetworkCard.model_validate(
        {
            "method": settings.method,
            **baselines_by_menopause(training, settings),
            "longest": longest_history(training),
            "routine_interval": routine_interval(training) if sees_repeats else None,
            "pilot_slope": PILOT_SLOPE,
            "least_gap": LEAST_GAP,
            "ages": blurred_quantiles(cohort.age, (0.01, 0.99)).tolist(),
        }
    )
    examples = cut_histories(training, settings, card.longest, MOST_CONTROLS, _interest(card, cohort))
    per_epoch = epoch_size(examples)
    # Some histories lose a marker, so that the network can judge a woman who never had it measured.
    # Cases are few, so each gets several chances to.
    copies = np.where(examples.is_case, 1 if len(card.markers) == 1 else 4, 1)
    examples = replace(examples, weight=examples.weight / copies).take(np.repeat(np.arange(len(examples)), copies))
    hidden = random.random((len(examples), len(card.markers))) < HIDDEN_SHARE
    measured = np.column_stack([known(cohort.results[marker][examples.visit]) for marker in card.markers])
    hidden &= (measured & ~hidden).any(axis=1, keepdims=True)
    shown = card.histories(cohort, examples.visit)
    shown[np.arange(card.longest)[::-1] >= examples.length[:, None]] = -1
    examples.length = (shown >= 0).sum(axis=1)
    histories = network_inputs(card, cohort, shown, hidden)
    # Controls count for more where the pilot is high, so the network learns what the pilot leaves, even far out.
    examples.weight *= np.where(examples.is_case, 1, np.exp(card.pilot(histories)))
    plan = replace(DEFAULT, **_given(settings))  # type: ignore[arg-type]
    network, losses = train(settings.method, histories, examples, per_epoch, plan, settings.seed, progress)
    parameters = card.model_dump(
        include={"markers", "premenopausal", "longest", "routine_interval", "ages", "pilot_slope", "least_gap"}
    )
    return Fitted(parameters, settings=asdict(plan), graphs={GRAPH: network.graph()}, losses=losses)


def _learn_as_published(training: Training, settings: NetworkSettings, progress: Progress) -> Fitted:
    cohort, plan = training.cohort, replace(AS_PUBLISHED, **_given(settings))  # type: ignore[arg-type]
    card = PublishedCard(
        method="lstm",
        transform=settings.transform,
        markers=healthy_baselines(training, settings),
        standards=standards_of(cohort, settings.markers, settings.transform),
    )
    groups = by_length(card, cohort, cohort.last_visits)
    network, losses = train_published(groups, training.is_case, plan, settings.seed, progress)
    used = {name: value for name, value in asdict(plan).items() if name != "batch"}
    return Fitted(card.model_dump(include={"markers", "standards"}), used, {GRAPH: network.graph()}, losses=losses)


def load_lstm(stored: Stored) -> Model:
    """Load any LSTM: one as published, one of model format 3, or an earlier one, which is laid out as `rnn` is."""
    kind = stored.parse(_SaysItsKind)
    if kind.standards:
        return load_published(stored)
    return load_rising(stored) if kind.steps else load_network(stored)


class _SaysItsKind(Data):
    model_config = ConfigDict(extra="ignore")
    standards: list[object] = []
    steps: object = None


def _search(
    learn: Learn,
    training: Training,
    settings: NetworkSettings,
    fixed: dict[str, float],
    repeats: int,
    progress: Progress,
) -> tuple[NetworkSettings, ReadableTable]:
    """The settings with the best mean AUC on held-out women. Those `fixed`, or set by the user, are not varied."""
    given = fixed | _given(settings)
    grid = {name: [given[name]] if name in given else values for name, values in GRID.items()}
    options = [given | dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    folds = min(SEARCH_FOLDS, int(training.is_case.sum()))
    dealt = [training.folds(folds, [settings.seed, 2 + repeat]) for repeat in range(repeats)]
    parts, examples = [fold == n for fold in dealt for n in range(folds)], whole_histories(training, settings)

    def held_out_auc(task: tuple[dict[str, float], Mask], progress: Progress) -> float:
        fitted = learn(training.take(~task[1]), settings.model_copy(update=task[0]), progress)
        wanted = task[1][training.cohort.woman]
        scores = load_lstm(fitted.stored(settings)).score(training.cohort, wanted)
        tested = examples.take(wanted[examples.visit])
        return auc(scores[tested.visit], tested.is_case, tested.weight)

    tasks = list(itertools.product(options, parts))
    aucs = np.reshape(side_by_side(held_out_auc, tasks, "Searching", progress), (-1, len(parts))).mean(axis=1)
    order = np.argsort(-aucs, kind="stable")
    rows = [[*(f"{options[at][name]:g}" for name in GRID), f"{aucs[at]:.3f}"] for at in order]
    finding = ReadableTable(
        title=f"The search, by {folds}-fold cross-validation", headers=[*map(str.title, GRID), "AUC"], rows=rows
    )
    return settings.model_copy(update=options[order[0]]), finding


def fit_network(training: Training, settings: NetworkSettings, progress: Progress) -> Fitted:
    findings, sees_repeats, is_lstm = [], can_learn_repeats(training), settings.method == "lstm"
    learn = partial(_learn_lstm if is_lstm else _learn_rnn, sees_repeats)
    if settings.search:
        settings, finding = _search(learn, training, settings, {"batch": PAPER_BATCH}, 1, progress)
        findings.append(finding)
    if is_lstm:
        fitted = calibrated(*fit_in_folds(learn, load_rising, training, settings, progress), training, settings)
    else:
        fitted = fit_and_calibrate(learn, load_network, training, settings, progress, sees_repeats)
    return replace(fitted, findings=findings)


def fit_lstm(training: Training, settings: LstmSettings, progress: Progress) -> Fitted:
    if not settings.as_published:
        return fit_network(training, settings, progress)
    findings, chosen = [], NetworkSettings.of(settings)
    if settings.search:
        fixed: dict[str, float] = {"epochs": AS_PUBLISHED.epochs}
        chosen, finding = _search(_learn_as_published, training.labelled(), chosen, fixed, PUBLISHED_REPEATS, progress)
        findings.append(finding)
    return replace(
        fit_and_calibrate(_learn_as_published, load_published, training, chosen, progress), findings=findings
    )
