"""The protocols and incidence in force, from OvScreen's files or a lab's own."""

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

    def protocols(self, risk_groups: Objects) -> list[tuple[Protocol, Mask]]:
        general = risk_groups == "population"
        return [(self.population, general), (self.carriers, ~general)]


def protocol_files(lab_folder: Path | None = None) -> dict[str, Path]:
    folders = [resources.ROOT, *filter(None, [lab_folder])]
    return {path.stem.casefold(): path for folder in folders for path in sorted(folder.glob("protocols/*.json"))}


def load_rules(protocol: str = DEFAULT_PROTOCOL, lab_folder: Path | None = None) -> Rules:
    """`protocol` is a name or a file. A file in the lab's folder takes the place of OvScreen's of that name."""
    files = protocol_files(lab_folder)
    chosen = files.get(protocol.casefold(), Path(protocol))
    if not chosen.is_file():
        raise RefusalError(
            f"There is no protocol {quoted(protocol)}.", f"Use {listed([*files, 'a JSON file'], 20, 'or')}."
        )
    own = lab_folder and lab_folder / "incidence.json"
    return Rules(
        population=Protocol.load(chosen),
        carriers=Protocol.load(files[CARRIERS_PROTOCOL]),
        incidence=IncidenceTables.load(own if own and own.exists() else resources.ROOT / "incidence.json"),
    )
