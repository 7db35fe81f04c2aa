"""An evaluation's cut-offs as a protocol, with the one model that they hold for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.errors import RefusalError
from engine.core.outputs import write_bytes
from engine.core.progress import Progress
from engine.domain.protocol import PRIOR_MULTIPLES, Category, Protocol
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.report.content import Evaluation
from engine.research.fitting import fit
from engine.research.studies import AGE, Study, fit_settings, prepare
from engine.service.lab import Lab
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, keep_model
from engine.service.scoring.scorer import model_digest

LEAST_STEP = 1.5  # from one category's risk to the next


@dataclass(frozen=True)
class CutOffs:
    protocol: Protocol
    model: ModelFile


def protocol_name(evaluation: Evaluation) -> str:
    return f"refer-{evaluation.settings.referral_percent:g}-percent"


def _model_of(planned: Planned, arm: Arm, progress: Progress) -> ModelFile:
    """A cross-validated method has no one model, so it is fitted to everyone, just as `fit` would."""
    request, prepared = planned.request, planned.prepared
    if arm in planned.locked:
        return planned.locked[arm]
    given: dict[str, Any] = dict(request.fit)
    given |= {"method": arm.method, "markers": [*arm.markers, *([AGE] if arm.with_age else [])]}
    given["falling"] = [marker for marker in request.fit.falling if marker in arm.markers]
    given["cutoffs"] = {marker: at for marker, at in given.get("cutoffs", {}).items() if marker in arm.markers}
    study = Study.of(fit_settings(**given), prepared.visits.catalogue.markers)
    fitted = fit(prepare(study, prepared.visits.records, prepared.trained_on.source), progress)
    return ModelFile.of(fitted.content, "The fit")


def protocol_with(
    sample: Participants, one_in: Mapping[str, float], model: ModelFile, name: str, source: str
) -> Protocol:
    """Make the protocol in force into one model's, with these cut-offs for Intermediate and Elevated.

    Severe and the critical rules stay as they were, and the cut-offs below give way if they would reach Severe.
    """
    used, usual = sample.rules.population, sample.disease.protocols[0]
    fields: dict[str, Any] = (usual if used.by_score else used).model_dump() | {"critical": used.critical}
    severe = (None if used.by_score else used.severe) or usual.severe or PRIOR_MULTIPLES.flagged[Category.SEVERE]
    fields["severe"] = severe.model_dump()
    above = 1 / severe.threshold(np.array([sample.tabled_incidence]))[0]
    is_moved = False
    for level in ("elevated", "intermediate"):
        start = one_in[level] if one_in[level] > above else float(f"{LEAST_STEP * above:.3g}")
        is_moved |= start != one_in[level]
        fields[level], above = fields[level] | {"one_in": start, "times_prior": None}, start
    fields |= {
        "name": name,
        "source": f"{source}, kept below Severe" if is_moved else source,
        "model": {"name": model.card.name, "digest": model_digest(model.content)},
    }
    return Protocol.model_validate(fields)


def write_protocol(path: Path, protocol: Protocol) -> None:
    write_bytes(path, protocol.model_dump_json(indent=1, exclude_none=True).encode())


def cut_offs(planned: Planned, evaluation: Evaluation, progress: Progress) -> CutOffs:
    """Give the cut-offs at which the best method has the chosen referral rate."""
    if not (best := evaluation.adoptable):
        raise RefusalError("No method here has cut-offs that are fit to use.")
    model = _model_of(planned, best.arm, lambda stage, done: progress("Fitting the model to everyone", done))
    one_in = {level: best["cut-offs", f"{level}-one-in"].value for level in ("intermediate", "elevated")}
    source = (
        f"Cut-offs at which {evaluation.name(best.arm)} refers {evaluation.settings.referral_percent:g}% of screens in "
        f"{evaluation.source}{', on simulation' if evaluation.is_simulated else ''}"
    )
    return CutOffs(protocol_with(evaluation.sample, one_in, model, protocol_name(evaluation), source), model)


def add_cut_offs(lab: Lab, planned: Planned, evaluation: Evaluation, progress: Progress) -> None:
    """Keep the protocol and its model in the lab. Neither is used until someone chooses it."""
    made = cut_offs(planned, evaluation, progress)
    save_protocol(lab, made.protocol.model_dump(), evaluation.sample.disease)
    keep_model(lab, made.model)
