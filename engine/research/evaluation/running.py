"""Run a planned evaluation, and say what it left out and how to repeat it."""

import platform
from importlib import import_module

from engine import __version__
from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed
from engine.core.progress import Progress, with_time_left
from engine.reports.wording import SIMULATED
from engine.research.evaluation.analyses.results import Result, analyse
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.analyses.validation import try_locked, validate
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.report.content import Evaluation, panel_name
from engine.research.studies import is_age
from engine.service.scoring.scorer import cached_model

__all__ = ["Evaluation"]

SIMULATED_COHORT = "Every person here is simulated. These figures check the software, not the medicine."


def _left_out(planned: Planned, results: list[Result], failed: dict[Arm, RefusalError]) -> list[str]:
    sample, outcomes, notes = planned.sample, [result.outcome for result in results], []
    for arm, refusal in failed.items():
        notes.append(f"{arm.method} on {panel_name(arm)} is left out. {refusal}")
    for outcome in outcomes:
        if count := sum(not trial.converged for trial in outcome.trials):
            fits = f"{count} of the {len(outcome.trials)} fits of {outcome.arm.method} on {panel_name(outcome.arm)}"
            notes.append(f"{fits} did not converge, and are included. More iterations may change its figures.")
    asked = (planned.design.study.catalogue.spelt(name) for panel in planned.design.settings.panels for name in panel)
    if dropped := [name for name in dict.fromkeys(asked) if name not in sample.cohort.results and not is_age(name)]:
        notes.append(f"Every panel is without {listed(dropped)}. The cohort's first table says why.")
    if len({outcome.scored[sample.cohort.last_visits].tobytes() for outcome in outcomes}) > 1:
        notes.append(
            "Some people lack a panel's markers, so the panels were not tested on the same samples. Only the paired "
            "comparisons set like against like."
        )
    if undated := int((sample.has_cancer & ~known(sample.training.diagnosis_age)).sum()):
        notes.append(
            f"{counted(undated, 'case has', 'cases have')} no date of diagnosis. The last sample is taken to be "
            "shortly before it, and lead time and the analyses by time to diagnosis leave them out."
        )
    if sample.disease == "none":
        notes.append("There is no incidence for this disease, so calibration and the screening programme are left out.")
    elif riskless := [f"{r.arm.method} on {panel_name(r.arm)}" for r in results if not r.programme]:
        notes.append(
            f"Calibration and the screening programme leave out {listed(riskless, 4)}: they need risks, and those "
            "need at least five cases with a routine screen in the year before diagnosis."
        )
    for model in planned.design.locked:
        if model.manifest and model.manifest.trained_on.source == planned.prepared.trained_on.source:
            notes.append(
                f"“{model.card.name}” was fitted to a file of this name. If it is this one, these figures flatter it."
            )
    return notes


def _provenance(planned: Planned) -> list[tuple[str, str]]:
    design = planned.design
    changed = design.fit.model_dump(exclude_defaults=True) | design.settings.model_dump(
        exclude_defaults=True, exclude={"methods", "panels"}
    )
    libraries = [f"{name} {import_module(name).__version__}" for name in ("numpy", "scipy", "numba")]
    return [
        *(("Model", f"{model.card.name} ({model.fingerprint}). {model.card.trained_on}") for model in design.locked),
        ("Data", planned.prepared.trained_on.source),
        (
            "SHA-256 of the file" if planned.file_hash else "SHA-256 of the values",
            planned.file_hash or planned.prepared.trained_on.sha256,
        ),
        ("Seed", str(design.fit.seed)),
        (
            "Other settings",
            "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in changed.items()) or "The defaults",
        ),
        ("Software", f"OvScreen {__version__}, Python {platform.python_version()}, {', '.join(libraries)}"),
    ]


def evaluate(planned: Planned, progress: Progress) -> Evaluation:
    design, sample, prepared = planned.design, planned.sample, planned.prepared
    failed: dict[Arm, RefusalError] = {}
    if design.locked:
        models = (cached_model(model.content, model.card.name) for model in design.locked)
        outcomes = [
            try_locked(sample, arm, model, design.settings, progress)
            for arm, model in zip(planned.arms, models, strict=True)
        ]
    else:
        outcomes, failed = validate(sample, planned.arms, design.settings, design.fit, with_time_left(progress))
    if not outcomes:
        raise next(iter(failed.values()))
    is_simulated = any(model.card.simulated for model in design.locked)
    results = analyse(sample, outcomes, design.settings, planned.baseline, design.fit, progress)
    return Evaluation(
        source=prepared.trained_on.source,
        sample=sample,
        settings=design.settings,
        results=results,
        units={marker: design.study.catalogue[marker].unit for marker in sample.cohort.results},
        is_logarithmic=design.fit.transform == "log",
        flow=planned.flow,
        left_out=_left_out(planned, results, failed),
        provenance=_provenance(planned),
        caution=SIMULATED_COHORT if prepared.simulated else SIMULATED if is_simulated else "",
    )
