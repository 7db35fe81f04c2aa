"""The protocols and incidence in force, from OvScreen's files or a lab's own."""

from collections.abc import Mapping
from pathlib import Path

import resources
from engine.columns import Mask, Objects
from engine.datafiles import Data
from engine.errors import RefusalError
from engine.formatting import listed, quoted
from engine.triage.incidence import IncidenceTables
from engine.triage.protocol import Protocol

DEFAULT_PROTOCOL = "ukctocs"
CARRIERS_PROTOCOL = "carriers"
OWN_CATEGORIES_PROTOCOL = "russell"


class Rules(Data):
    population: Protocol
    carriers: Protocol
    incidence: IncidenceTables

    def protocol_for(self, risk_group: str) -> Protocol:
        return self.population if risk_group == "population" else self.carriers

    def by_score(self) -> "Rules":
        """For a model that is to use categories of its own, whatever her risk group."""
        own = known_protocols()[OWN_CATEGORIES_PROTOCOL]
        return self.model_copy(update={"population": own, "carriers": own})

    def protocols(self, risk_groups: Objects) -> list[tuple[Protocol, Mask]]:
        general = risk_groups == "population"
        return [(self.population, general), (self.carriers, ~general)]


def known_protocols(own: Mapping[str, Protocol] | None = None) -> dict[str, Protocol]:
    """A lab's `own` takes the place of OvScreen's of that name."""
    bundled = {path.stem: Protocol.load(path) for path in sorted(resources.ROOT.glob("protocols/*.json"))}
    return bundled | dict(own or {})


def bundled_incidence() -> IncidenceTables:
    return IncidenceTables.load(resources.ROOT / "incidence.json")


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
    return Rules(
        population=protocols.get(protocol.casefold()) or Protocol.load(Path(protocol)),
        carriers=protocols[CARRIERS_PROTOCOL],
        incidence=incidence or bundled_incidence(),
    )
