"""The protocols and incidence in force, from OvScreen's files or a lab's own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

import resources
from engine.core.columns import Floats, Mask, Objects, repeated
from engine.core.datafiles import Data
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.domain.catalogue import Disease
from engine.triage.incidence import IncidenceTables
from engine.triage.protocol import Category, Protocol, log_factor_from, risk_from

DEFAULT_PROTOCOL = "ukctocs"
CARRIERS_PROTOCOL = "carriers"
OWN_CATEGORIES_PROTOCOL = "russell"


class Rules(Data):
    population: Protocol
    carriers: Protocol
    incidence: IncidenceTables
    groups: dict[str, Protocol] = {}  # of the risk groups that have their own; any other follows the carriers'

    def protocol_for(self, risk_group: str) -> Protocol:
        if risk_group == "population":
            return self.population
        return self.groups.get(risk_group, self.carriers).no_milder_than(self.population)

    def thresholds(self, disease: Disease, age: Floats, risk_group: str) -> dict[Category, Floats]:
        """The risk at which each category starts for her: no later, in her results, than for another woman."""
        incidence = getattr(self.incidence, disease)
        prior, usual = (incidence.annual(age, repeated(group, len(age))) for group in (risk_group, "population"))
        starts = {level: step.threshold(prior) for level, step in self.protocol_for(risk_group).flagged.items()}
        if risk_group != "population" and not self.population.by_score:
            for level, step in self.population.flagged.items():
                alike = risk_from(log_factor_from(step.threshold(usual), usual), prior)
                starts[level] = np.minimum(starts.get(level, alike), alike)
        return starts

    def check_model(self, digest: str) -> None:
        """Refuse to make a model a lab's active one while its cut-offs are those of another."""
        for protocol in (self.population, self.carriers):
            protocol.check_model(digest, "Choose another protocol in Settings first.")

    def for_model(self, digest: str) -> "Rules":
        """With the default's cut-offs in place of any that were set for another model, as a second opinion needs."""
        usual = {"population": DEFAULT_PROTOCOL, "carriers": CARRIERS_PROTOCOL}
        changes = {
            whose: known_protocols()[name].model_copy(update={"critical": own.critical})
            for whose, name in usual.items()
            if not (own := getattr(self, whose)).suits(digest)
        }
        return self.model_copy(update=changes) if changes else self

    def by_score(self) -> "Rules":
        """For a model that is to use categories of its own, whatever her risk group."""
        own = known_protocols()[OWN_CATEGORIES_PROTOCOL]
        return self.model_copy(update={"population": own, "carriers": own, "groups": {}})

    def protocols(self, risk_groups: Objects) -> list[tuple[Protocol, Mask]]:
        """List each protocol with the women who follow it, the population's first."""
        own = [(self.protocol_for(group), risk_groups == group) for group in ("population", *self.groups)]
        others = ~np.logical_or.reduce([hers for _, hers in own])
        return [*own, (self.carriers.no_milder_than(self.population), others)]


def known_protocols(own: Mapping[str, Protocol] | None = None) -> dict[str, Protocol]:
    """A lab's `own` takes the place of OvScreen's of that name."""
    bundled = {path.stem: Protocol.load(path) for path in sorted(resources.ROOT.glob("protocols/*.json"))}
    return bundled | dict(own or {})


def bundled_incidence() -> IncidenceTables:
    return IncidenceTables.load(resources.ROOT / "incidence.json")


def incidence_in_force(own: IncidenceTables | None) -> IncidenceTables:
    """Give a lab's own tables, with each bundled gene for which the lab has no group under any spelling."""
    bundled = bundled_incidence()
    if own is None:
        return bundled
    ours, theirs = bundled.ovarian, own.ovarian
    defined = [spelling_key(name) for name in theirs.cumulative_percent]
    lacking = [gene for gene in ours.groups if not any(spelling_key(gene) in name for name in defined)]
    whole = {
        "cumulative_percent": theirs.cumulative_percent | {gene: ours.cumulative_percent[gene] for gene in lacking},
        "groups": theirs.groups | {gene: ours.groups[gene] for gene in lacking},
    }
    return own.model_copy(update={"ovarian": theirs.model_copy(update=whole)})


def load_rules(
    protocol: str = DEFAULT_PROTOCOL,
    own: Mapping[str, Protocol] | None = None,
    incidence: IncidenceTables | None = None,
) -> Rules:
    """`protocol` is a name or a file."""
    protocols = known_protocols(own)
    if protocol.casefold() not in protocols and not Path(protocol).is_file():
        raise RefusalError(
            f"There is no protocol {quoted(protocol)}.", f"Use {listed([*protocols, 'a JSON file'], 20, 'or')}."
        )
    incidence = incidence_in_force(incidence)
    groups = incidence.pancreatic.groups | {
        name: group for name, group in incidence.ovarian.groups.items() if group.protocol != CARRIERS_PROTOCOL
    }
    for name, group in groups.items():
        if group.protocol not in protocols:
            raise RefusalError(
                f"The risk group {name} needs the protocol {quoted(group.protocol)}.", "Choose one that the lab has."
            )
    return Rules(
        population=protocols.get(protocol.casefold()) or Protocol.load(Path(protocol)),
        carriers=protocols[CARRIERS_PROTOCOL],
        incidence=incidence,
        groups={name: protocols[group.protocol] for name, group in groups.items()},
    )
