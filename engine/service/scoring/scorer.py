"""A model with the rules and markers that it works under."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

import resources
from engine.core.columns import Floats, Mask, append_text, known, map_distinct, objects
from engine.core.datafiles import LARGEST_DATA_FILE, read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import listed
from engine.core.progress import Progress
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.cohort import Cohort
from engine.domain.critical_rules import NEVER
from engine.domain.disease import Disease, bundled_catalogue, disease_of_markers
from engine.domain.records import Records
from engine.domain.visits import Visits, assemble
from engine.methods.contract import Model, gives_category, gives_risk
from engine.methods.model_file import read_manifest, read_stored
from engine.methods.registry import METHODS, load_model
from engine.triage.assessment import Assessments, assess, assess_without_risks
from engine.triage.guards import guarded_markers
from engine.triage.platforms import score_across_platforms
from engine.triage.rules import Rules

STARTER = resources.ROOT / "models" / "starter.ovmodel"
SECOND_OPINION = STARTER.with_stem("starter-lstm")
STARTERS = (STARTER, SECOND_OPINION, STARTER.with_stem("starter-lstm-ca125"))
cached_model = lru_cache(maxsize=16)(load_model)


@lru_cache(maxsize=16)
def model_digest(content: bytes) -> str:
    return read_stored(content, "The model").digest


@lru_cache(maxsize=16)
def _weighs_menopause(content: bytes) -> bool:
    """Say whether a model takes the menopause as a chance, rather than as a yes or no, by trying it on two."""
    model = cached_model(content, "The model")
    results = dict.fromkeys(model.markers, np.tile([15.0, 15.0, 45.0], 2))
    ages, chances, everyone = np.tile([48.0, 49.0, 50.0], 2), np.repeat([0.6, 0.9], 3), np.ones(6, dtype=bool)
    scores = model.score(Cohort(np.array([0, 3, 6]), ages, everyone, results, {}, chances), everyone)
    return not np.allclose(scores[:3], scores[3:], equal_nan=True)


@lru_cache(maxsize=16)
def model_disease(content: bytes, source: str) -> Disease:
    """Give a model's disease. One that was fitted without cases has it in its settings alone."""
    model = cached_model(content, source)
    manifest = None if gives_category(model) else read_manifest(content, source)
    stated = manifest.settings.disease if manifest else model.card.disease
    return stated or disease_of_markers(bundled_catalogue(), model.markers)


def model_path(named: Path) -> Path:
    """Give a bundled model's file for its name, and any other path as it is."""
    return next((path for path in STARTERS if path.stem == str(named).casefold()), named)


def marker_set(
    catalogue: Catalogue, scored: Sequence[str], transform: str, is_wide: bool, highest: Mapping[str, float]
) -> Catalogue:
    """Give the catalogue with a model's markers as that model expects them."""
    markers = [catalogue[name] for name in scored]
    if transform == "none":  # units and limits describe concentrations, not their logarithms
        markers = [
            Marker(**m.model_dump(include={"name", "aliases", "loinc", "disease"}), highest_log=highest.get(m.name))
            for m in markers
        ]
    return catalogue.extended(
        m.model_copy(update={"log_scale": transform == "none" or (is_wide and not m.unit), "takes_words": is_wide})
        for m in markers
    )


@dataclass(frozen=True)
class Scorer:
    model: Model
    content: bytes  # the model's file
    rules: Rules
    catalogue: Catalogue

    @classmethod
    def of(
        cls, content: bytes, source: str, rules_for: Callable[[Disease], Rules], own_markers: Sequence[Marker] = ()
    ) -> "Scorer":
        """Load a model, under the rules that are given for its disease."""
        model, disease = cached_model(content, source), model_disease(content, source)
        rules = rules_for(disease).for_model(model_digest(content))
        catalogue = disease.catalogue(own_markers)
        for name in model.markers:
            if (found := catalogue.find(name)) and found.name != name:
                raise RefusalError(f"{source} names the marker {name}.", f"Write it as {found.name}.")
        if rules.population.by_score and not model.card.categories:
            raise RefusalError(
                f"The protocol {rules.population.name} needs a model with categories of its own.",
                f"{source} has none; panel and cutoff models do.",
            )
        if model.card.categories and not gives_risk(model):
            rules = rules.by_score()
        is_wide = METHODS[model.card.method].is_wide
        return cls(
            model,
            content,
            rules,
            marker_set(catalogue, model.markers, model.card.transform, is_wide, model.card.highest),
        )

    @classmethod
    def from_file(
        cls, path: Path | None, rules_for: Callable[[Disease], Rules], own_markers: Sequence[Marker] = ()
    ) -> "Scorer":
        path = model_path(path or STARTER)
        return cls.of(read_limited(path, LARGEST_DATA_FILE), path.name, rules_for, own_markers)

    @property
    def disease(self) -> Disease:
        return self.rules.disease

    @cached_property
    def gives_categories(self) -> bool:
        """Say whether the model does. One with no disease, or that was fitted without cases, gives only a score."""
        return self.disease.gives_risks and gives_category(self.model)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def weighs_menopause(self) -> bool:
        return _weighs_menopause(self.content)

    @property
    def critical_levels(self) -> dict[str, list[float]]:
        protocols = (self.rules.population, self.rules.carriers, *self.rules.groups.values())
        levels: dict[str, list[float]] = {}
        for marker, level in (each for protocol in protocols for each in protocol.critical.levels.items()):
            if level != NEVER and not self.catalogue[marker].log_scale:
                levels.setdefault(marker, []).append(level)
        return levels if self.disease.lead in levels else {}

    @property
    def reads_outcomes(self) -> bool:
        return False

    @property
    def needed(self) -> set[str]:
        return set(guarded_markers(self.disease, self.model.markers))

    def visits(self, records: Records) -> Visits:
        return assemble(records, self.catalogue, self.model.markers)

    def scores(self, visits: Visits, wanted: Mask, progress: Progress, threads: int | None = None) -> Floats:
        """NaN where a visit is not wanted, has nothing to score, or would rest on a held row."""
        cohort, positions = visits.cohort(self.model.markers)
        measured = np.logical_or.reduce([known(values) for values in cohort.results.values()])
        scorable = measured & (wanted & ~visits.rows.blocked)[positions]
        scores = np.full(len(visits), np.nan)
        scores[positions] = score_across_platforms(self.model, visits, cohort, positions, scorable, progress, threads)
        return scores

    def log_factors(self, visits: Visits, scores: Floats) -> Floats:
        (cohort, positions), intervals = visits.cohort(()), np.full(len(visits), np.nan)
        intervals[positions] = cohort.intervals
        return self.model.log_factor(scores, intervals)

    def assess(self, visits: Visits, scores: Floats, log_factors: Floats | None = None) -> Assessments:
        """`log_factors` are needed only if some of the scores are another model's."""
        log_factors = self.log_factors(visits, scores) if log_factors is None else log_factors
        if self.gives_categories:
            assessed = assess(visits, scores, log_factors, self.model, self.rules)
        else:
            assessed = assess_without_risks(visits, scores, self.model.markers, self.rules)
        if METHODS[self.model.card.method].is_wide:
            gaps = ~np.column_stack([known(visits.scorable(marker)) for marker in self.model.markers])
            noted, markers = np.flatnonzero(gaps.any(axis=1) & known(scores)), np.array(self.model.markers)
            notes = (f"The usual value stands in for {listed(markers[gaps[visit]].tolist(), 4)}." for visit in noted)
            append_text(assessed.notes, noted, objects(notes))
        if (people := self.disease.people).need_rewording:
            assessed.notes, assessed.action = (
                map_distinct(each, people.reworded) for each in (assessed.notes, assessed.action)
            )
        return assessed

    def judge(self, visits: Visits, progress: Progress, threads: int | None = None) -> Assessments:
        """Score and assess every visit."""
        return self.assess(visits, self.scores(visits, np.ones(len(visits), dtype=bool), progress, threads))
