"""The figures of the rules that set a category whatever the risk. A lower figure is always the stricter."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, model_validator

from engine.core.datafiles import Data
from engine.core.formatting import spelling_key

NEVER = math.inf  # a level that no result reaches, so that its rule is off
Level = Annotated[float, Field(gt=0, exclude_if=math.isinf)]  # in its marker's unit
Multiple = Annotated[float, Field(gt=1)]


class MarkerRules(Data):
    marker: str

    def is_for(self, marker: str) -> bool:
        return spelling_key(self.marker) == spelling_key(marker)

    def edited(self, *edits: "MarkerRules") -> Self:
        """Take each figure that is stated by one of the `edits` for the same marker."""
        stated = (each.model_dump(exclude_unset=True, exclude={"marker"}) for each in edits if each.is_for(self.marker))
        return self.model_copy(update=next(stated, {}))

    def no_milder_than(self, *others: "MarkerRules") -> Self:
        alike = [self, *(each for each in others if each.is_for(self.marker))]
        return self.model_copy(update={name: min(getattr(each, name) for each in alike) for name, _ in self})


class LeadRules(MarkerRules):
    """For the marker that leads. Only its rules can make a visit Severe."""

    severe_level: Level = NEVER
    repeat_rise_percent: PositiveFloat = 50  # from one Elevated to the next: Severe
    climb_keeps_times_baseline: Annotated[float, Field(ge=1)] = 1.2  # from here, a step keeps her climb's category
    climb_steps: Annotated[int, Field(ge=2)] = 3  # from this step on, a climb is Severe
    climb_level: Level = NEVER  # if it is above this
    climb_times_baseline: Annotated[float, Field(ge=1)] = 2  # and has reached this
    leap_level: Level = NEVER  # with no risk, a result above this is at least Elevated
    leap_times_median: Multiple = 3  # if it has reached this multiple of her earlier results
    severe_leap_level: Level = NEVER  # and likewise Severe
    severe_leap_times_median: Multiple = 5


class SupportingRules(MarkerRules):
    """For any other marker. They make a visit Elevated at most."""

    elevated_level: Level = NEVER
    times_median: Multiple = 3  # of her earlier results: Elevated too
    rise_level: Level = NEVER  # above this, a long rise counts as one of the leading marker does


# Release 0.2.0 had rules for CA125 and HE4 alone, under these keys.
_FORMER_LEAD_KEYS = {"ca125": "severe_level", "repeat_rise_percent": "repeat_rise_percent"}
_FORMER_HE4_KEYS = {"he4": "elevated_level", "he4_times_median": "times_median"}


class CriticalRules(Data):
    source: str = Field(default="", exclude_if=lambda source: not source)  # of the levels
    lead: LeadRules = LeadRules(marker="")
    supporting: list[SupportingRules] = []
    rise_after_assessment_percent: PositiveFloat = 50  # at which a level calls her again

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, given: Any) -> Any:
        former = {*_FORMER_LEAD_KEYS, *_FORMER_HE4_KEYS}
        if not isinstance(given, dict) or former.isdisjoint(given):
            return given
        lead, he4 = (
            {new: given[old] for old, new in keys.items() if old in given}
            for keys in (_FORMER_LEAD_KEYS, _FORMER_HE4_KEYS)
        )
        by_marker = {"lead": {"marker": "CA125", **lead}, "supporting": [{"marker": "HE4", **he4}]}
        return by_marker | {key: value for key, value in given.items() if key not in former}

    @property
    def markers(self) -> list[str]:
        return [each.marker for each in (self.lead, *self.supporting) if each.marker]

    @property
    def levels(self) -> dict[str, float]:
        """Give the level at which each marker is critical by itself, the leading one first."""
        supporting = {each.marker: each.elevated_level for each in self.supporting}
        return {self.lead.marker: self.lead.severe_level} | supporting

    def edited(self, edits: "CriticalRules") -> "CriticalRules":
        """Take each figure that a protocol states for one of these markers."""
        changes = edits.model_dump(exclude_unset=True, include={"rise_after_assessment_percent"})
        changes["lead"] = self.lead.edited(edits.lead)
        changes["supporting"] = [each.edited(*edits.supporting) for each in self.supporting]
        return self.model_copy(update=changes)

    def no_milder_than(self, other: "CriticalRules") -> "CriticalRules":
        stricter = {
            "lead": self.lead.no_milder_than(other.lead),
            "supporting": [each.no_milder_than(*other.supporting) for each in self.supporting],
            "rise_after_assessment_percent": min(each.rise_after_assessment_percent for each in (self, other)),
        }
        return self.model_copy(update=stricter)


class Guards(Data):
    """Floors under the leading marker that no protocol can change."""

    high_level: Level = NEVER  # from here she is at least Intermediate, until a scan or a review explains it
    doubled_level: Level = NEVER  # and from here if it has doubled within three months
    young_age: Annotated[int, Field(ge=0)] = 0  # below it the rules for a leap apply beside a risk, which is so low
