"""The strategies that a plan compares, each as the model and rules that a lab would run it with."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, plain_number, quoted
from engine.domain.protocol import FlaggedStep, Protocol, Step
from engine.domain.records import POPULATION
from engine.research.planner.settings import PlanSettings
from engine.service.scoring.scorer import Scorer
from engine.simulation.women import LEAD, PROFILES
from engine.triage.rules import Rules

MOST_STRATEGIES = 48
SIMULATED = "chosen on simulated women"


@dataclass(frozen=True)
class Strategy:
    months: int  # between routine tests
    markers: tuple[str, ...]
    scorer: Scorer
    protocol: Protocol | None  # as a lab would keep it. A single cut-off has none, since it gives no risk
    multiple: float | None = None  # of the protocol's risk cut-offs
    single_cutoff: float | None = None

    @property
    def rule(self) -> str:
        if self.single_cutoff is not None:
            return f"{LEAD} ≥ {plain_number(self.single_cutoff)}"
        return f"{'+'.join(self.markers)} risk" + ("" if self.multiple == 1 else f" ×{self.multiple:g}")

    @property
    def name(self) -> str:
        return f"{counted(self.months, 'month')}, {self.rule}"


def _panel(written: list[str], scorer: Scorer) -> tuple[str, ...]:
    # A marker that only the critical rules read would be paid for, and would seem to add nothing to the risk.
    usable = [name for name in PROFILES if name in (LEAD, *scorer.model.markers)]
    markers = {scorer.catalogue.spelt(name) for name in written}
    if LEAD not in markers or not markers <= set(usable):
        raise RefusalError(
            f"The panel {quoted('+'.join(written))} cannot be planned for.",
            f"Every panel needs {LEAD}. With this model, the markers that count are {listed(usable)}.",
        )
    return tuple(name for name in usable if name in markers)


def _routine(months: int) -> Step:
    return Step(action=f"Routine screening in {counted(months, 'month')}", months=months)


def _scaled(step: FlaggedStep, multiple: float) -> dict[str, Any]:
    one_in, times_prior = step.one_in and step.one_in / multiple, step.times_prior and step.times_prior * multiple
    return step.model_dump() | {"one_in": one_in, "times_prior": times_prior}


def _protocol(usual: Protocol, group: str, months: int, multiple: float) -> Protocol:
    """Severe and the critical rules stay as they are."""
    scaled = "" if multiple == 1 else f" and {multiple:g} times the risks for Intermediate and Elevated"
    whose = re.sub(r"\W+", "-", group.casefold())  # it names a file too
    changes = {
        "name": f"{whose}-{months}-months" + ("" if multiple == 1 else f"-x{multiple:g}"),
        "source": f"The protocol {usual.name}, with tests every {counted(months, 'month')}{scaled}; {SIMULATED}",
        "risk_group": "" if group == POPULATION else group,
        "normal": _routine(months),
        "intermediate": _scaled(usual.intermediate, multiple),
        "elevated": _scaled(usual.elevated, multiple),
    }
    with explained(f"The protocol {usual.name}, with its cut-offs multiplied by {multiple:g},"):
        return Protocol.model_validate(dict(usual) | changes)


def _following(rules: Rules, group: str, protocol: Protocol) -> Rules:
    """A carrier is still triaged as any woman of her age too, as she would be in a lab."""
    change = {"population": protocol} if group == POPULATION else {"groups": {group: protocol}}
    return rules.model_copy(update=change)


def _single_cutoff(scorer: Scorer, months: int, level: float) -> Scorer:
    """Make the model that `fit --method cutoff` would, without cases. It calls a woman Elevated from that level."""
    card = {
        "method": "cutoff",
        "markers": {LEAD: {"mu": 0, "sigma2": 1, "tau2": 0}},  # only her charts would use these
        "cutoffs": {LEAD: level},
        "categories": {"fixed": {"elevated": 0}},
    }
    rival = Scorer.of(json.dumps(card).encode(), "The single cut-off", lambda disease: scorer.rules)
    changes = {"normal": _routine(months), "critical": scorer.rules.population.critical}
    protocol = rival.rules.population.model_copy(update=changes)
    return replace(rival, rules=rival.rules.model_copy(update={"population": protocol, "carriers": protocol}))


def _check_intervals(intervals: list[int], rules: Rules, group: str) -> None:
    if _routine(min(intervals)).days < rules.protocol_for(group).intermediate.days:
        raise RefusalError(
            f"An interval of {counted(min(intervals), 'month')} is shorter than an Intermediate waits for her repeat.",
            "Choose a longer one.",
        )
    if group != POPULATION and _routine(max(intervals)).days > rules.population.normal.days:
        raise RefusalError(
            f"A carrier is never tested less often than other women, so {max(intervals)} months would not be kept to.",
            "Choose a shorter interval.",
        )


def strategies(settings: PlanSettings, scorer: Scorer) -> list[Strategy]:
    """List them by interval. `scorer` has the model, and the protocols that they vary."""
    rules, group = scorer.rules, settings.risk_group
    usual = rules.population if group == POPULATION else rules.groups.get(group, rules.carriers)
    intervals, levels = sorted(set(settings.intervals)), sorted(set(settings.single_cutoffs))
    multiples = sorted({round(each, 3) for each in settings.multiples})  # so that no two have one name
    panels = dict.fromkeys(_panel(panel, scorer) for panel in settings.panels or [[LEAD]])
    if (count := len(intervals) * (len(panels) * len(multiples) + len(levels))) > MOST_STRATEGIES:
        raise RefusalError(f"That makes {count:,} strategies.", f"Compare up to {MOST_STRATEGIES} at a time.")
    _check_intervals(intervals, rules, group)
    found = []
    for months in intervals:
        for panel in panels:
            for multiple in multiples:
                protocol = _protocol(usual, group, months, multiple)
                own = replace(scorer, rules=_following(rules, group, protocol))
                found.append(Strategy(months, panel, own, protocol, multiple))
        found += [Strategy(months, (LEAD,), _single_cutoff(scorer, months, at), None, None, at) for at in levels]
    return found
