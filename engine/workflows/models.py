"""A lab's models: keep, inspect and switch them. Nothing here changes a stored risk."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.columns import Columns, Floats, Ints, Objects, known
from engine.datafiles import LARGEST_DATA_FILE, read_limited
from engine.errors import RefusalError
from engine.formatting import counted
from engine.methods.contract import Card
from engine.methods.diagnostics import Estimate
from engine.methods.model_file import SUFFIX, Manifest, read_array, read_manifest
from engine.methods.registry import load_model
from engine.outputs import replacing
from engine.progress import Progress
from engine.store import ledger
from engine.store.risks import read_risks
from engine.store.settings import change_settings, keep_definition, read_models, read_settings
from engine.triage.standing import standings
from engine.workflows.fitting import FitSettings, Prepared, Study, prepare
from engine.workflows.lab import Lab, stored_for
from engine.workflows.scorer import STARTER, Scorer

__all__ = ["Estimate"]


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    card: Card
    markers: tuple[str, ...]
    manifest: Manifest | None  # none for fixed parameters

    @classmethod
    def of(cls, content: bytes, source: str) -> "ModelFile":
        model = load_model(content, source)
        return cls(content, model.card, model.markers, read_manifest(content, source))

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        return cls.of(read_limited(path, LARGEST_DATA_FILE), path.name)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:8]

    @property
    def file_name(self) -> str:
        return f"model-{self.fingerprint}{SUFFIX if self.manifest else '.json'}"

    def draws(self, parameter: str) -> tuple[Floats, Floats]:
        """A parameter's thinned chains, and draws from its prior."""
        position = list(self.manifest.diagnostics.parameters if self.manifest else ()).index(parameter)
        traces, prior = (read_array(self.content, self.card.name, name)[position] for name in ("traces", "prior_draws"))
        return traces, prior

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(self.content)


def lab_models(lab: Lab) -> list[ModelFile]:
    """The active one first. The bundled starter is always among them."""
    with lab.database.reading() as connection:
        contents = [lab.scorer(connection).content, *read_models(connection), STARTER.read_bytes()]
    return [ModelFile.of(content, "A stored model") for content in dict.fromkeys(contents)]


def keep_model(lab: Lab, model: ModelFile) -> None:
    with lab.database.writing() as connection:
        keep_definition(connection, "model", model.card.name, model.content)


def study_for(lab: Lab, settings: FitSettings) -> Study:
    """Knowing the lab's own markers, and adapting its active model if the settings ask for that."""
    with lab.database.reading() as connection:
        active = lab.scorer(connection)
        base = (active.content, f"“{active.model.card.name}”") if settings.adapt else None
        return Study.of(settings, read_settings(connection).markers, base)


def prepare_lab(lab: Lab, study: Study) -> Prepared:
    with lab.database.reading() as connection:
        records, name = ledger.read_records(connection, None), read_settings(connection).name
    if not len(records.entries):
        raise RefusalError("The lab has no results to fit to.", "Import some, or choose a file.")
    return prepare(study, records, name or "this lab")


@dataclass
class Moves(Columns):
    """The women whose standing would differ, the most urgent first."""

    patient_id: Objects
    standing: Ints
    risk: Floats
    new_standing: Ints
    new_risk: Floats


@dataclass(frozen=True)
class Switch:
    model: ModelFile
    women: int
    moves: Moves

    @property
    def summary(self) -> str:
        up = int((self.moves.new_standing > self.moves.standing).sum())
        return (
            f"Of {counted(self.women, 'woman', 'women')}, {len(self.moves):,} would be in another category under "
            f"“{self.model.card.name}”: {up:,} higher and {len(self.moves) - up:,} lower."
        )


def _candidate(lab: Lab, model: ModelFile) -> Scorer:
    with lab.database.reading() as connection:
        scorer = Scorer.of(
            model.content, model.card.name, lab.scorer(connection).rules, read_settings(connection).markers
        )
    if model.manifest and not model.manifest.diagnostics.converged:
        raise RefusalError(model.manifest.diagnostics.verdict)
    if scorer.disease == "none":
        raise RefusalError(f"“{model.card.name}” gives a score and no risk, so it cannot decide a lab's categories.")
    if model.card.transform != "log":
        raise RefusalError(f"“{model.card.name}” expects values on a log scale, and a lab holds concentrations.")
    for marker, unit in model.manifest.units.items() if model.manifest else ():
        if unit and scorer.catalogue[marker].factor_from(unit) != 1:
            raise RefusalError(
                f"The model has {marker} in {unit}, and this lab has it in {scorer.catalogue[marker].unit}."
            )
    return scorer


def preview_switch(lab: Lab, model: ModelFile, progress: Progress) -> Switch:
    """Score everyone with the model, storing nothing. A model that may not be active is refused."""
    scorer = _candidate(lab, model)
    with lab.database.reading() as connection:
        visits = scorer.visits(ledger.read_records(connection, None))
        stored = stored_for(visits, read_risks(connection, None))
    assessed = scorer.assess(visits, scorer.scores(visits, np.ones(len(visits), dtype=bool), progress))
    (last, before), (_, after) = standings(visits, stored), standings(visits, assessed)
    everyone = Moves(visits.rows.patient_id[last], before, stored.risk[last], after, assessed.risk[last])
    everyone = everyone.take(known(everyone.patient_id))
    moved = everyone.take(everyone.standing != everyone.new_standing)
    return Switch(
        model, len(everyone), moved.take(np.argsort(-np.maximum(moved.standing, moved.new_standing), kind="stable"))
    )


def activate(lab: Lab, model: ModelFile) -> None:
    """For results imported from now on."""
    _candidate(lab, model)
    with lab.database.writing() as connection:
        change_settings(connection, model=keep_definition(connection, "model", model.card.name, model.content))
