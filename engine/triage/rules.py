"""The protocols and incidence in force for a disease, from its own file or from a lab's choices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.core.columns import Floats, Mask, Objects, repeated
from engine.core.datafiles import Data
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.domain.disease import Disease, StoredDisease, bundled_diseases
from engine.domain.incidence import Incidence
from engine.domain.protocol import Category, Protocol, log_factor_from, risk_from

OWN_CATEGORIES_PROTOCOL = "russell"


class Rules(Data):
    """Each protocol here has its critical rules in full."""

    disease: StoredDisease
    population: Protocol
    carriers: Protocol
    incidence: Incidence
    groups: dict[str, Protocol] = {}  # of the risk groups that have their own; any other follows the carriers'

    def prior(self, age: Floats, risk_group: Objects) -> Floats:
        """Give the chance of diagnosis within a year, from age and risk group alone. NaN where no risk is given."""
        return np.where(self.disease.eligible.covers(age), self.incidence.annual(age, risk_group), np.nan)

    def protocol_for(self, risk_group: str) -> Protocol:
        if risk_group == "population":
            return self.population
        return self.groups.get(risk_group, self.carriers).no_milder_than(self.population)

    def thresholds(self, age: Floats, risk_group: str, incidence_level: float = 1) -> dict[Category, Floats]:
        """Give the risk at which each category starts for her: no later, in her results, than for another woman."""
        prior, usual = (self.prior(age, repeated(group, len(age))) for group in (risk_group, "population"))
        steps = self.protocol_for(risk_group).flagged
        starts = {level: step.threshold(prior, incidence_level) for level, step in steps.items()}
        if risk_group != "population" and not self.population.by_score:
            for level, step in self.population.flagged.items():
                alike = risk_from(log_factor_from(step.threshold(usual, incidence_level), usual), prior)
                starts[level] = np.minimum(starts.get(level, alike), alike)
        return starts

    def check_model(self, digest: str) -> None:
        """Refuse to make a model a lab's active one while its cut-offs are those of another."""
        for protocol in (self.population, self.carriers):
            protocol.check_model(digest, "Choose another protocol in Settings first.")

    def for_model(self, digest: str) -> "Rules":
        """Put the default's cut-offs in place of any that were set for another model, as a second opinion needs."""
        usual = {"population": self.disease.default_protocol, "carriers": self.disease.carriers_protocol}
        changes = {
            whose: self.disease.protocols_by_name[name].model_copy(update={"critical": own.critical})
            for whose, name in usual.items()
            if not (own := getattr(self, whose)).suits(digest)
        }
        return self.model_copy(update=changes) if changes else self

    def by_score(self) -> "Rules":
        """Give the rules for a model that is to use categories of its own, whatever her risk group."""
        own = completed(known_protocols(self.disease)[OWN_CATEGORIES_PROTOCOL], self.disease)
        return self.model_copy(update={"population": own, "carriers": own, "groups": {}})

    def protocols(self, risk_groups: Objects) -> list[tuple[Protocol, Mask]]:
        """List each protocol with the women who follow it, the population's first."""
        own = [(self.protocol_for(group), risk_groups == group) for group in ("population", *self.groups)]
        others = ~np.logical_or.reduce([hers for _, hers in own])
        return [*own, (self.carriers.no_milder_than(self.population), others)]


def known_protocols(disease: Disease | None = None, own: Mapping[str, Protocol] | None = None) -> dict[str, Protocol]:
    """Give every protocol that can be named. A lab's `own` comes before the disease's, and that before any other's."""
    bundled = {name: each for other in bundled_diseases().values() for name, each in other.protocols_by_name.items()}
    return bundled | (disease.protocols_by_name if disease else {}) | dict(own or {})


def completed(protocol: Protocol, disease: Disease) -> Protocol:
    """Fill in the critical rules that a protocol leaves to its disease. Those for another disease's are left out."""
    return protocol.model_copy(update={"critical": disease.critical_rules.edited(protocol.critical)})


def check_markers(protocol: Protocol, disease: Disease) -> None:
    """Refuse rules for a marker that is misspelt, say, which would otherwise do nothing."""
    with_rules = {marker for each in (disease, *bundled_diseases().values()) for marker in each.critical_rules.markers}
    for marker in protocol.critical.markers:
        if spelling_key(marker) not in map(spelling_key, with_rules):
            raise RefusalError(
                f"The protocol {protocol.name} has critical rules for {quoted(marker)}, and its disease has none.",
                f"Use {listed(disease.critical_rules.markers, last_joint='or')}.",
            )


def incidence_in_force(disease: Disease, own: Incidence | None) -> Incidence:
    """Give a lab's own table, with each of the disease's genes for which the lab has no group under any spelling."""
    usual = disease.incidence
    if own is None:
        return usual
    defined = [spelling_key(name) for name in own.cumulative_percent]
    lacking = [gene for gene in usual.groups if not any(spelling_key(gene) in name for name in defined)]
    whole = {
        "cumulative_percent": own.cumulative_percent | {gene: usual.cumulative_percent[gene] for gene in lacking},
        "groups": own.groups | {gene: usual.groups[gene] for gene in lacking},
    }
    return own.model_copy(update=whole)


@dataclass(frozen=True)
class RuleChoices:
    """What a lab or a user has chosen. With none, a disease's own rules hold."""

    protocol: str = ""  # a name or a file
    protocols: Mapping[str, Protocol] = field(default_factory=dict)
    incidence: Mapping[str, Incidence] = field(default_factory=dict)  # by the disease's name

    def rules_for(self, disease: Disease) -> Rules:
        protocols, chosen = known_protocols(disease, self.protocols), self.protocol or disease.default_protocol
        if chosen.casefold() not in protocols and not Path(chosen).is_file():
            choices = listed([*(disease.protocols_by_name | dict(self.protocols)), "a JSON file"], 20, "or")
            raise RefusalError(f"There is no protocol {quoted(chosen)}.", f"Use {choices}.")
        incidence = incidence_in_force(disease, self.incidence.get(disease.name))
        groups = {name: each.protocol for name, each in incidence.groups.items()}
        for group, name in groups.items():
            if name not in protocols:
                raise RefusalError(
                    f"The risk group {group} needs the protocol {quoted(name)}.", "Choose one that the lab has."
                )
        if not (population := protocols.get(chosen.casefold())):
            check_markers(population := Protocol.load(Path(chosen)), disease)
        if population.risk_group:
            raise RefusalError(
                f"The protocol {population.name} was planned for {population.risk_group} carriers, and here it would "
                "be used for the general population.",
                f"Choose another. Carriers follow it if a lab keeps it under the name {disease.carriers_protocol}.",
            )
        return Rules(
            disease=disease,
            population=completed(population, disease),
            carriers=completed(protocols[disease.carriers_protocol], disease),
            incidence=incidence,
            groups={
                group: completed(protocols[name], disease)
                for group, name in groups.items()
                if name != disease.carriers_protocol
            },
        )
