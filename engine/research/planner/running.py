"""Run every strategy of a plan on the same women."""

from dataclasses import dataclass

import numpy as np

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.core.progress import Progress, portion, with_time_left
from engine.domain.disease import usual_disease
from engine.domain.records import POPULATION
from engine.methods.contract import gives_risk
from engine.research.planner.figures import Estimate, figures, ratios
from engine.research.planner.population import YEARS_TO_FINISH, Population, entry_ages
from engine.research.planner.settings import PlanSettings
from engine.research.planner.simulated_service import Outcomes, SimulatedService
from engine.research.planner.strategies import Strategy, strategies
from engine.service.lab import Lab
from engine.service.scoring.scorer import Scorer
from engine.simulation.women import LEAD, PROFILES

WOMEN_AT_A_TIME = 10_000  # which bounds the memory
STAGE = "Planning"


@dataclass(frozen=True)
class Tried:
    strategy: Strategy
    figures: dict[str, Estimate]  # by the columns of strategies.csv
    tests: int  # as they were simulated, before any weighting; so are the next two
    cancers: int
    operations_without_cancer: int

    def __getitem__(self, name: str) -> Estimate:
        return self.figures[name]


@dataclass(frozen=True)
class Comparison:
    settings: PlanSettings
    scorer: Scorer  # the model, and the rules that the strategies vary
    tried: list[Tried]
    reference: Tried  # the nearest to the protocol as it stands

    def frontier(self, price: str = "cost") -> list[Tried]:
        """List the strategies that find more cancers than any that has no more of `price`, the cheapest first."""
        best: list[Tried] = []
        for each in sorted(self.tried, key=lambda each: (each[price].value, -each["screen_detected"].value)):
            if not best or each["screen_detected"].value > best[-1]["screen_detected"].value:
                best.append(each)
        return best


def _check_model(scorer: Scorer) -> None:
    if scorer.disease.name != usual_disease().name or LEAD not in scorer.model.markers:
        raise RefusalError(
            f"The planner simulates {usual_disease().illness}, and needs a model of it that scores {LEAD}.",
            f"“{scorer.model.card.name}” is not one.",
        )
    if not gives_risk(scorer.model) or scorer.rules.population.by_score:
        raise RefusalError(
            "The planner varies cut-offs on a risk, and this model's categories do not rest on one.",
            "Choose another model or protocol. A single cut-off is among the rivals anyway.",
        )


def _checked(settings: PlanSettings, scorer: Scorer) -> PlanSettings:
    """Give the settings with the risk group as the rules spell it."""
    _check_model(scorer)
    groups = {spelling_key(name): name for name in (POPULATION, *scorer.rules.incidence.cumulative_percent)}
    if not (group := groups.get(spelling_key(settings.risk_group))):
        choices = listed(list(groups.values()), 20, "or")
        raise RefusalError(f"There is no risk group {quoted(settings.risk_group)}.", f"Use {choices}.")
    settings = settings.model_copy(update={"risk_group": group})
    (youngest, oldest), limit = entry_ages(settings), scorer.disease.eligible.oldest
    if youngest > oldest:
        raise RefusalError(f"The youngest at entry, {youngest}, would be older than the oldest, {oldest}.")
    if oldest + settings.years + YEARS_TO_FINISH > limit:
        raise RefusalError(
            f"Some of these women would pass {limit}, when no risk is given.", "Choose younger ones, or fewer years."
        )
    return settings


def _run(settings: PlanSettings, scorer: Scorer, rivals: list[Strategy], progress: Progress) -> list[Outcomes]:
    markers = tuple(name for name in PROFILES if any(name in each.markers for each in rivals))
    bounds = np.cumsum([0, *(1 / each.months for each in rivals)])  # the work goes with the number of tests
    bounds /= bounds[-1]
    outcomes: list[list[Outcomes]] = [[] for _ in rivals]
    for batch, first in enumerate(range(0, settings.women, WOMEN_AT_A_TIME)):
        count = min(WOMEN_AT_A_TIME, settings.women - first)
        of_batch = portion(progress, first / settings.women, (first + count) / settings.women)
        of_batch(STAGE, 0)
        women = Population(settings, scorer.rules.incidence, markers, count, batch)
        for place, strategy in enumerate(rivals):
            of_strategy = portion(of_batch, bounds[place], bounds[place + 1])
            outcomes[place].append(SimulatedService(women, strategy, settings).run(of_strategy))
    return [Outcomes.join(parts) for parts in outcomes]


def _reference(rivals: list[Strategy], scorer: Scorer, group: str) -> int:
    months = scorer.rules.protocol_for(group).normal.days / 30.5
    distances = [(abs(np.log(each.multiple or np.inf)), abs(each.months - months)) for each in rivals]
    return distances.index(min(distances))


def compare_strategies(settings: PlanSettings, scorer: Scorer, progress: Progress) -> Comparison:
    """`scorer` has the model, the incidence, and the protocols that the strategies vary."""
    settings = _checked(settings, scorer)
    rivals, timed = strategies(settings, scorer), with_time_left(progress)
    outcomes = _run(settings, scorer, rivals, lambda stage, done: timed(STAGE, done))
    place = _reference(rivals, scorer, settings.risk_group)
    reference = ratios(outcomes[place], len(rivals[place].markers), settings)
    tried = [
        Tried(
            strategy,
            figures(own, ratios(own, len(strategy.markers), settings), reference),
            int(own.tests.sum()),
            int(np.sum(own.screen_detected | own.interval_cancers)),
            int(np.sum(own.operations & ~own.screen_detected)),
        )
        for strategy, own in zip(rivals, outcomes, strict=True)
    ]
    return Comparison(settings, scorer, tried, tried[place])


def compare_for_lab(lab: Lab, settings: PlanSettings, progress: Progress) -> Comparison:
    """Plan with the lab's active model, protocols and incidence. None of its women is read."""
    with lab.database.reading() as connection:
        scorer = lab.scorer(connection)
    return compare_strategies(settings, scorer, progress)
