"""A lab's own protocols and incidence. A change applies to results scored afterwards."""

from collections.abc import Mapping
from typing import Any, TypeVar

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.service.lab import Lab
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings
from engine.triage.incidence import Incidence
from engine.triage.protocol import Protocol
from engine.triage.rules import bundled_incidence, known_protocols

EDITED = "Edited by the lab from: "
Sourced = TypeVar("Sourced", Protocol, Incidence)


def _credited(edited: Sourced, bundled: list[Sourced]) -> Sourced:
    """A report must not credit a trial with figures that the lab has changed."""
    borrows = any(edited.source == each.source for each in bundled) and edited not in bundled
    return edited.model_copy(update={"source": EDITED + edited.source}) if borrows else edited


def save_protocol(lab: Lab, fields: Mapping[str, Any]) -> None:
    with explained("The protocol"):
        protocol = _credited(Protocol.model_validate(fields), list(known_protocols().values()))
    intervals = [step.days for step in protocol.steps.values()]
    if not intervals[0] or intervals != sorted(intervals, reverse=True):
        raise RefusalError("Normal needs an interval, and no category may wait longer than the one below it.")
    lab.change(protocols=lab.settings().protocols | {protocol.name.casefold(): protocol})


def discard_protocol(lab: Lab, name: str) -> None:
    """Discard one of the lab's protocols. OvScreen's own of that name, if it has one, comes back."""
    settings = lab.settings()
    if name == settings.protocol and name not in known_protocols():
        raise RefusalError("The lab is using this protocol.", "Choose another first.")
    lab.change(protocols={key: protocol for key, protocol in settings.protocols.items() if key != name})


def save_incidence(lab: Lab, disease: str, fields: Mapping[str, Any] | None) -> None:
    """Save the lab's own incidence of a disease. With no `fields`, OvScreen's own figures come back."""
    bundled = getattr(bundled_incidence(), disease)
    with explained("The incidence"):
        incidence = bundled if fields is None else _credited(Incidence.model_validate(fields), [bundled])
    # Without her group's figures, a carrier would silently be given the population's.
    if missing := bundled.cumulative_percent.keys() - incidence.cumulative_percent.keys():
        raise RefusalError(f"The incidence has no figures for {min(missing)} carriers.")
    with lab.database.changing(Permission.CONFIGURE) as change:
        tables = read_settings(change.connection).incidence or bundled_incidence()
        change_settings(change, incidence=tables.model_copy(update={disease: incidence}))
