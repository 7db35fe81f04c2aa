"""All that is particular to a disease, as its file gives it (docs/diseases.md)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PositiveFloat,
    StringConstraints,
    field_validator,
    model_validator,
)

import resources
from engine.core.columns import Floats, Mask
from engine.core.datafiles import Data
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.core.people import MEN, PEOPLE, WOMEN, People
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.critical_rules import NEVER, CriticalRules, Guards, LeadRules
from engine.domain.incidence import Incidence
from engine.domain.protocol import CARRIERS_PROTOCOL, ORDERED_INTERVALS, PRIOR_MULTIPLES, Protocol

USUAL_DISEASE = "ovarian"  # that of the bundled models, and of a model of its markers that names none
# The details and events that bear only on some diseases.
OnlySome = Literal[
    "menopause",
    "hysterectomy",
    "hormones",
    "pregnancy",
    "surgery",
    "tubes-removed",
    "surgery-planned",
    "surgery-cancelled",
]
Text = Annotated[str, Field(min_length=1, max_length=1000)]
Site = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]


class Eligibility(Data):
    sex: Literal["female", "male", "any"] = "any"
    youngest: int = Field(ge=0)  # the ages, in whole years, at which a risk is given
    oldest: int = Field(le=120)

    def covers(self, age: Floats) -> Mask:
        return (age >= self.youngest) & (age < self.oldest + 1)


class MenopauseShift(Data):
    """Before the menopause a marker's median is `level` times as high, and its logarithm spreads that much wider."""

    level: PositiveFloat
    spread: Annotated[float, Field(ge=1, le=5)]


class Words(Data):
    """What reports and letters say of a disease."""

    scan: Text = "scan"  # the second-line test, as a clinician calls it
    scan_in_letters: Text = "a scan"
    symptoms: Text = "any new symptom that persists"  # to be told to a doctor, for a report
    symptoms_in_letters: list[Text] = Field(default=["any new symptom that worries you"], min_length=1)
    see_a_doctor: Text = "See your doctor promptly."
    advice_to_carriers: str = ""  # in each letter that says that a result is normal
    pregnancy: str = ""  # what it does to the markers
    caution: str = ""  # on what screening for it is known to achieve, for the foot of each report
    stage_hint: str = ""  # this and the next are for the form that records a diagnosis
    histology_hint: str = ""
    letters: dict[str, Text] = {}  # in place of OvScreen's wordings of those names


class Disease(Data):
    name: str = Field(pattern=r"^\w[\w -]{0,39}$")
    illness: Text  # as in "the risk of ovarian cancer"
    eligible: Eligibility
    sites: list[Site] = Field(min_length=1)  # a cancer of one of these is a case
    markers: list[Marker] = Field(min_length=1)  # the first leads
    incidence: Incidence
    protocols: list[Protocol] = Field(default=[PRIOR_MULTIPLES], min_length=1)  # the first is the default
    critical: CriticalRules = CriticalRules()
    guards: Guards = Guards()
    before_menopause: dict[str, MenopauseShift] = {}  # by marker. With none, the menopause plays no part
    priors: dict[str, dict[str, float]] = {}  # of the default change-point model
    ensemble_horizon_months: PositiveFloat | None = None
    also_records: list[OnlySome] = []
    words: Words = Words()

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name.casefold() == "none":
            raise ValueError("“none” means no disease, so give it another name")
        return name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [marker.name for marker in self.markers]
        if self.critical.lead.marker not in ("", self.lead):
            raise ValueError(f"the leading rules must be for the first marker, {self.lead}")
        if strangers := {each.marker for each in self.critical.supporting} - set(names[1:]):
            raise ValueError(f"{min(strangers)} has supporting rules, and is not one of the other markers")
        if self.eligible.youngest >= self.eligible.oldest:
            raise ValueError("the youngest age must be below the oldest")
        if len(set(map(spelling_key, names))) < len(names):
            raise ValueError("two markers have the same name")
        if strangers := self.before_menopause.keys() - set(names):
            raise ValueError(f"{min(strangers)} is under before_menopause, and is not one of the markers")
        return self

    @model_validator(mode="after")
    def _has_rates_for_its_ages(self) -> Self:
        youngest, oldest = self.eligible.youngest, self.eligible.oldest
        lacking = [age for age in (youngest, oldest) if not self.incidence.has_rate_at(age)]
        if lacking and self.gives_risks:
            raise ValueError(
                f"ages {youngest} to {oldest} are eligible, and the incidence has no band for {lacking[0]}: "
                "add bands, or narrow the ages"
            )
        return self

    @model_validator(mode="after")
    def _has_usable_protocols(self) -> Self:
        if len(self.protocols_by_name) < len(self.protocols):
            raise ValueError("two protocols have the same name")
        if self.protocols[0].by_score:
            raise ValueError("the first protocol is the default, so its cut-offs must be risks, without by_score")
        for protocol in self.protocols:
            if not protocol.has_ordered_intervals:
                raise ValueError(f"in the protocol {protocol.name}, {ORDERED_INTERVALS}")
            if strangers := set(protocol.critical.markers) - set(self.critical_rules.markers):
                raise ValueError(f"the protocol {protocol.name} has rules for {min(strangers)}, and critical has none")
        return self

    @property
    def is_bundled(self) -> bool:
        return self == bundled_diseases().get(self.name)

    @property
    def gives_risks(self) -> bool:
        return bool(self.incidence.per_100000)

    @property
    def lead(self) -> str:
        return self.markers[0].name if self.markers else ""

    @property
    def critical_rules(self) -> CriticalRules:
        """Give its rules. Those that need no level hold for its leading marker, even if the file has none."""
        lead = self.critical.lead if self.critical.lead.marker else LeadRules(marker=self.lead)
        return self.critical.model_copy(update={"lead": lead})

    @property
    def protocols_by_name(self) -> dict[str, Protocol]:
        return {protocol.name.casefold(): protocol for protocol in self.protocols}

    @property
    def default_protocol(self) -> str:
        return self.protocols[0].name.casefold()

    @property
    def carriers_protocol(self) -> str:
        return CARRIERS_PROTOCOL if CARRIERS_PROTOCOL in self.protocols_by_name else self.default_protocol

    @property
    def people(self) -> People:
        people = {"female": WOMEN, "male": MEN, "any": PEOPLE}[self.eligible.sex]
        if any(each.specimen != "blood" for each in self.markers):
            people = replace(people, give_blood=False)
        return people.keeping(self._own_words()) if people.need_rewording else people

    def _own_words(self) -> Iterator[str]:
        """Give what its author wrote. That is of this disease already, so “in women” there means women."""
        yield from (self.illness, self.critical.source, *self.incidence.sources)
        yield from (text for _, text in self.words if isinstance(text, str))
        yield from self.words.symptoms_in_letters
        yield from (marker.caveat for marker in self.markers)
        yield from (protocol.source for protocol in self.protocols)
        copied = _actions([PRIOR_MULTIPLES, *usual_disease().protocols])  # these are OvScreen's words still
        yield from (action.replace("{scan}", self.words.scan) for action in sorted(_actions(self.protocols) - copied))

    def records(self, kind: str) -> bool:
        """Say whether a lab is offered this detail or event. Most are every disease's."""
        return kind in self.also_records or kind not in get_args(OnlySome)

    def catalogue(self, of_a_lab: Iterable[Marker] = ()) -> Catalogue:
        """Give its own markers, in its order, and then those of the other bundled diseases and of a lab.

        Lists and letters give the first that has a result. Its levels are in its own units, so a lab's marker of
        the same name gives way, and adds only its aliases.
        """
        own = Catalogue(markers=self._own_markers())
        markers = {marker.name: marker for marker in own.markers}
        for other in bundled_catalogue().extended(of_a_lab).markers:
            if not (same := own.find(other.name)):
                markers[other.name] = other
            elif other.disease == "none":
                markers[same.name] = same.model_copy(update={"aliases": [*same.aliases, *other.aliases]})
        return Catalogue(markers=list(markers.values()))

    def _own_markers(self) -> list[Marker]:
        return [
            marker.model_copy(update={"disease": self.name, "high_from": self._high_from(marker)})
            for marker in self.markers
        ]

    def _high_from(self, marker: Marker) -> float | None:
        """Give the lowest level that the file calls high by itself, if it has one."""
        guard = self.guards.high_level if marker.name == self.lead else NEVER
        lowest = min(marker.healthy_limit or NEVER, self.critical_rules.levels.get(marker.name, NEVER), guard)
        return lowest if lowest < NEVER else None


def _actions(protocols: Iterable[Protocol]) -> set[str]:
    return {step.action for each in protocols for step in (each.normal, *each.flagged.values())}


@cache
def bundled_diseases() -> dict[str, Disease]:
    """Give them by name, with "none" last. That has no incidence, so its models give a score and no risk."""
    diseases = [Disease.load(path) for path in sorted(resources.ROOT.glob("diseases/*.json"))]
    nothing = Incidence.model_construct(source="", band_years=1, per_100000={})
    anyone = Eligibility(youngest=0, oldest=120)
    diseases.append(
        Disease.model_construct(name="none", illness="", eligible=anyone, sites=[], markers=[], incidence=nothing)
    )
    return {disease.name: disease for disease in diseases}


def usual_disease() -> Disease:
    return bundled_diseases()[USUAL_DISEASE]


def no_disease() -> Disease:
    return bundled_diseases()["none"]


@cache
def bundled_catalogue() -> Catalogue:
    return Catalogue(markers=[marker for each in bundled_diseases().values() for marker in each._own_markers()])


def disease_named(given: str | Path | Disease) -> Disease:
    """Give the bundled disease of that name, or the one in that file."""
    if isinstance(given, Disease):
        return given
    if found := bundled_diseases().get(str(given).casefold()):
        return found
    if not Path(given).is_file():
        choices = listed([*bundled_diseases(), "a disease file"], last_joint="or")
        raise RefusalError(f"There is no disease {quoted(str(given))}.", f"Use {choices}.")
    return Disease.load(Path(given))


def disease_of_markers(catalogue: Catalogue, markers: Iterable[str]) -> Disease:
    """Say which disease a model of these markers is of, when it does not say itself."""
    return usual_disease() if all(catalogue[name].disease == USUAL_DISEASE for name in markers) else no_disease()


def screened_sites(disease: Disease, markers: Iterable[Marker]) -> list[str]:
    """Give the sites of a case. Where no disease is named, they are those of the markers' diseases."""
    by_markers = (bundled_diseases().get(marker.disease, disease) for marker in markers)
    return [site for each in ([disease] if disease.gives_risks else by_markers) for site in each.sites]


def _from_stored(stored: Any) -> Any:
    if isinstance(stored, str) and stored not in bundled_diseases():
        raise ValueError(f"give {listed(list(bundled_diseases()))}, or all that a disease file holds")
    return bundled_diseases()[stored] if isinstance(stored, str) else stored


def as_stored(disease: Disease) -> str | dict[str, Any]:
    """Give a bundled disease's name, and any other whole, so that whatever carries it needs no other file."""
    return disease.name if disease.is_bundled else disease.model_dump(mode="json", exclude_unset=True)


StoredDisease = Annotated[Disease, BeforeValidator(_from_stored), PlainSerializer(as_stored)]
