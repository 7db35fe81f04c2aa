"""The markers that a disease or a lab knows: their names, units and usual scale."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.datafiles import Data
from engine.core.formatting import spelling_key


class Scale(Data):
    """A column is in the wrong unit if three quarters of it lie below `too_low` or above `too_high`."""

    usual: PositiveFloat
    too_low: PositiveFloat
    too_high: PositiveFloat
    can_be_near_nought: bool = False  # otherwise one result that is far below `too_low` is held too


class Marker(Data):
    name: str = Field(min_length=1, max_length=60)
    aliases: list[str] = []
    loinc: str = ""
    disease: str = "none"  # the name of the one whose file lists it
    specimen: Literal["blood", "any"] = "blood"  # for a disease's marker; a result in another specimen is held
    caveat: str = ""  # what else raises it, for the note of a critical result
    unit: str = ""  # if empty, results are taken as written
    conversions: dict[str, PositiveFloat] = {}  # multiply by this to get `unit`
    scale: Scale | None = None
    detection_limit: float | None = None  # "<x" is scored as x if x is no more than this
    healthy_limit: float | None = None  # ">x" is scored as x if x is no less than this
    # From here a doubted result is asked about. Its disease sets this, and it is never stored.
    high_from: float | None = Field(default=None, exclude=True)
    log_scale: bool = False  # such as Olink's NPX, which may be negative
    highest_log: float | None = None  # that a model of such values was fitted to
    takes_words: bool = False  # yes and no, and "<LOD" for a value below detection

    @property
    def is_of_blood(self) -> bool:
        return self.disease != "none" and self.specimen == "blood"

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    def factor_from(self, unit: str) -> float | None:
        """What converts a result in `unit` to the catalogue's, or None if that is not known."""
        if not unit or not self.unit:
            return 1.0
        factors = {spelling_key(name): factor for name, factor in {self.unit: 1.0, **self.conversions}.items()}
        return factors.get(spelling_key(unit))


class Catalogue(Data):
    markers: list[Marker]

    def find(self, name: str) -> Marker | None:
        key = spelling_key(name)
        for marker in self.markers:
            if key and key in map(spelling_key, [marker.name, marker.loinc, *marker.aliases]):
                return marker
        return None

    def spelt(self, name: str) -> str:
        return found.name if (found := self.find(name)) else name

    def __getitem__(self, name: str) -> Marker:
        for marker in self.markers:
            if marker.name == name:
                return marker
        return Marker(name=name)

    def extended(self, markers: Iterable[Marker]) -> "Catalogue":
        """With these markers added, each in place of any that has its name."""
        merged = {marker.name: marker for marker in [*self.markers, *markers]}
        return Catalogue(markers=list(merged.values()))
