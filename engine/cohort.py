"""What every method reads: visits as arrays, sorted by woman and then by age."""

from dataclasses import dataclass

import numpy as np

from engine.columns import Floats, Ints, Mask


@dataclass(frozen=True)
class Cohort:
    starts: Ints  # woman i has visits starts[i] to starts[i + 1]
    age: Floats
    premenopausal: Mask
    results: dict[str, Floats]  # in the catalogue's units; NaN where there is nothing to score

    def __len__(self) -> int:
        return len(self.age)

    def women(self, first: int, stop: int) -> "Cohort":
        visits = slice(self.starts[first], self.starts[stop])
        return Cohort(
            self.starts[first : stop + 1] - self.starts[first],
            self.age[visits],
            self.premenopausal[visits],
            {marker: values[visits] for marker, values in self.results.items()},
        )

    def take(self, women: Ints) -> "Cohort":
        lengths = np.diff(self.starts)[women]
        starts = np.append(0, np.cumsum(lengths))
        visits = np.arange(starts[-1]) + np.repeat(self.starts[women] - starts[:-1], lengths)
        results = {marker: values[visits] for marker, values in self.results.items()}
        return Cohort(starts, self.age[visits], self.premenopausal[visits], results)

    def first_visits(self, count: int) -> "Cohort":
        """Of a cohort of one woman."""
        results = {marker: values[:count] for marker, values in self.results.items()}
        return Cohort(np.array([0, count]), self.age[:count], self.premenopausal[:count], results)

    def with_visit(self, age: float, premenopausal: bool, results: dict[str, float]) -> "Cohort":
        """With one more visit for the last woman."""
        return Cohort(
            np.append(self.starts[:-1], len(self) + 1),
            np.append(self.age, age),
            np.append(self.premenopausal, premenopausal),
            {marker: np.append(values, results.get(marker, np.nan)) for marker, values in self.results.items()},
        )
