"""A lab's own protocols, incidence and risk groups. A change applies to results scored afterwards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import quoted, spelling_key
from engine.domain.disease import Disease
from engine.domain.incidence import Incidence
from engine.domain.protocol import ORDERED_INTERVALS, Protocol
from engine.importing.cell_parsers.genes import only_gene
from engine.importing.cell_parsers.words import RISK_GROUP_WORDS
from engine.service.lab import Lab
from engine.store.changes import Change
from engine.store.other_cells import risk_groups_in_use
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings
from engine.triage.rules import check_markers, completed, known_protocols

EDITED = "Edited by the lab from: "
LONGEST_GROUP_NAME = 40
Sourced = TypeVar("Sourced", Protocol, Incidence)


def _credited(edited: Sourced, bundled: list[Sourced]) -> Sourced:
    """A report must not credit a trial with figures that the lab has changed."""
    borrows = any(edited.source == each.source for each in bundled) and edited not in bundled
    return edited.model_copy(update={"source": EDITED + edited.source}) if borrows else edited


def _with_genes_credited(incidence: Incidence, bundled: Incidence) -> Incidence:
    """Nor must it credit a bundled gene's source with the lab's figures."""
    groups = dict(incidence.groups)
    for gene in (gene for gene, ours in bundled.groups.items() if incidence.source_for(gene) == ours.source):
        if incidence.cumulative_percent[gene] != bundled.cumulative_percent[gene]:
            groups[gene] = groups[gene].model_copy(update={"source": EDITED + groups[gene].source})
    return incidence.model_copy(update={"groups": groups})


def _is_as_bundled(incidence: Incidence, bundled: Incidence, gene: str) -> bool:
    has_its_figures = incidence.cumulative_percent.get(gene) == bundled.cumulative_percent[gene]
    return has_its_figures and incidence.groups.get(gene) == bundled.groups[gene]


def save_protocol(lab: Lab, fields: Mapping[str, Any], disease: Disease | None = None) -> None:
    """Keep a protocol of the lab's own, for its disease unless another is given."""
    disease = disease or lab.disease()
    with explained("The protocol"):
        protocol = Protocol.model_validate(fields)
    check_markers(protocol, disease)
    protocol = _credited(
        completed(protocol, disease), [completed(each, disease) for each in known_protocols(disease).values()]
    )
    if not protocol.has_ordered_intervals:
        raise RefusalError(f"{ORDERED_INTERVALS}.")
    lab.change(protocols=lab.settings().protocols | {protocol.name.casefold(): protocol})


def discard_protocol(lab: Lab, name: str) -> None:
    """Discard one of the lab's protocols. OvScreen's own of that name, if it has one, comes back."""
    settings = lab.settings()
    if name == settings.protocol and name not in known_protocols(lab.disease()):
        raise RefusalError("The lab is using this protocol.", "Choose another first.")
    lab.change(protocols={key: protocol for key, protocol in settings.protocols.items() if key != name})


def _incidence_of(lab: Lab, change: Change) -> tuple[Disease, Incidence]:
    rules = lab.scorer(change.connection).rules
    return rules.disease, rules.incidence


def save_incidence(lab: Lab, fields: Mapping[str, Any] | None) -> None:
    """Save the lab's own incidence of its disease. With no `fields`, the disease's own figures come back."""
    bundled = lab.disease().incidence
    with explained("The incidence"):
        incidence = bundled if fields is None else _credited(Incidence.model_validate(fields), [bundled])
    # Without her group's figures, a carrier would silently be given the population's.
    if missing := bundled.cumulative_percent.keys() - bundled.groups.keys() - incidence.cumulative_percent.keys():
        raise RefusalError(f"The incidence has no figures for {min(missing)} carriers.")
    with lab.database.changing(Permission.CONFIGURE) as change:
        disease, before = _incidence_of(lab, change)
        # The groups that the lab has added stay, whatever becomes of the other figures.
        kept = {name: before.cumulative_percent[name] for name in before.groups}
        as_bundled = [gene for gene in bundled.groups if _is_as_bundled(incidence, bundled, gene)]
        given = {name: group for name, group in incidence.groups.items() if name not in as_bundled}
        percent = {name: table for name, table in incidence.cumulative_percent.items() if name not in as_bundled}
        whole = {"cumulative_percent": kept | percent, "groups": before.groups | given}
        _store(change, disease, incidence.model_copy(update=whole))


def _store(change: Change, disease: Disease, incidence: Incidence) -> None:
    choices = read_settings(change.connection).rule_choices
    tables = {**choices.incidence, disease.name: _with_genes_credited(incidence, disease.incidence)}
    if any(each.by_score for each in replace(choices, incidence=tables).rules_for(disease).groups.values()):
        raise RefusalError("A lab's categories rest on each woman's risk, and that protocol's do not.")
    change_settings(change, incidence=tables)


def save_risk_group(lab: Lab, name: str, percent: Mapping[Any, Any], source: str, protocol: str) -> None:
    """Add or edit a risk group. `percent` is the share of its women diagnosed by each age, as `source` gives it."""
    name, key = " ".join(name.split()), spelling_key(name)
    if not key or len(name) > LONGEST_GROUP_NAME:
        raise RefusalError(f"A risk group needs a name of up to {LONGEST_GROUP_NAME} characters.")
    if key in RISK_GROUP_WORDS:
        raise RefusalError(f"{quoted(name)} is one of OvScreen's own groups.", "Edit its figures under Incidence.")
    if not source.strip():
        raise RefusalError("A risk group's figures need their source.", "It is printed on her reports.")
    with lab.database.changing(Permission.CONFIGURE) as change:
        connection = change.connection
        disease, before = _incidence_of(lab, change)
        fields = before.model_dump()
        # Women may be in it already, under whichever spellings their files had.
        spellings = [each for each in (*fields["groups"], *risk_groups_in_use(connection)) if spelling_key(each) == key]
        if not spellings and (gene := only_gene(name)):  # as a file's "RAD51C carrier" is read
            spellings = [gene]
        for spelling in spellings or [name]:
            fields["cumulative_percent"][spelling] = percent
            fields["groups"][spelling] = {"source": " ".join(source.split()), "protocol": protocol.casefold()}
        with explained("The risk group"):
            incidence = Incidence.model_validate(fields)
        _store(change, disease, incidence)


def remove_risk_group(lab: Lab, name: str) -> None:
    """Remove a group that the lab has added. If OvScreen has figures of its own for it, those come back."""
    with lab.database.changing(Permission.CONFIGURE) as change:
        disease, incidence = _incidence_of(lab, change)
        if name in risk_groups_in_use(change.connection) and name not in disease.incidence.groups:
            raise RefusalError(f"Women have been put in {quoted(name)}, so it stays.", "Its figures can be edited.")
        fields = incidence.model_dump()
        if fields["groups"].pop(name, None):
            del fields["cumulative_percent"][name]
        _store(change, disease, Incidence.model_validate(fields))
