"""A woman's chance of diagnosis in a year, from her age and risk group alone."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, RootModel, model_validator

from engine.core.columns import Floats, Objects
from engine.core.datafiles import LARGEST_DATA_FILE, Data, parse_as, read_limited
from engine.core.errors import RefusalError


class RiskGroup(Data):
    """What is said of a group that has a source of its own, besides its figures."""

    source: str = Field(min_length=1)
    protocol: str


class Incidence(Data):
    source: str
    band_years: PositiveFloat
    per_100000: dict[int, Annotated[float, Field(gt=0, lt=50_000)]] = Field(min_length=1)  # by a band's first age
    cumulative_percent: dict[str, dict[int, Annotated[float, Field(ge=0, lt=100)]]] = {}
    groups: dict[str, RiskGroup] = {}

    def source_for(self, group: str) -> str:
        return self.groups[group].source if group in self.groups else self.source

    @property
    def sources(self) -> list[str]:
        return [self.source, *(group.source for group in self.groups.values())]

    def has_rate_at(self, age: float) -> bool:
        """Say whether the bands span this age. The last takes in the year that ends it, as 85 to 90 does 90."""
        starts = self.per_100000
        return bool(starts) and min(starts) <= age < max(starts) + self.band_years + 1

    @model_validator(mode="after")
    def _accumulates(self) -> Self:
        for group, table in self.cumulative_percent.items():
            if len(table) < 2 or min(np.diff([table[age] for age in sorted(table)])) < 0:
                raise ValueError(f"{group} needs two or more ages, with percentages that never fall")
        if unfounded := self.groups.keys() - self.cumulative_percent.keys():
            raise ValueError(f"{min(unfounded)} has no percentages")
        return self

    def annual(self, age: Floats, group: Objects) -> Floats:
        """Give the chance in a year. It is interpolated between the bands' middles, so no birthday makes a jump."""
        if not self.per_100000:
            return np.full(len(age), np.nan)
        starts, rates = np.array(sorted(self.per_100000.items())).T
        chance = np.interp(age, starts + self.band_years / 2, rates / 1e5)
        for name in self.cumulative_percent.keys() & set(group.tolist()):
            table = self.cumulative_percent[name]
            ages, percent = np.array(sorted(table.items()), dtype=float).T
            hazards = np.diff(-np.log1p(-percent / 100)) / np.diff(ages)
            # Each decade's figure rests on few cancers. These weights even them out and keep their sum.
            smoothed = np.convolve(np.pad(hazards, 1, mode="edge"), (0.25, 0.5, 0.25), mode="valid")
            carriers = -np.expm1(-np.interp(age, (ages[1:] + ages[:-1]) / 2, smoothed))
            chance = np.where(group == name, np.maximum(carriers, chance), chance)
        return np.asarray(chance)


def incidence_in_file(path: Path, disease: str) -> Incidence:
    """Read one disease's table from a file that has a table for each of some diseases, by name."""
    tables = parse_as(RootModel[dict[str, Incidence]], read_limited(path, LARGEST_DATA_FILE), path.name).root
    if disease not in tables:
        raise RefusalError(f"{path.name} has no table under “{disease}”, which is the lab's disease.")
    return tables[disease]
