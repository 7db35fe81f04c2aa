"""Run a planned evaluation, and say what it left out and how to repeat it."""

import platform
from importlib import import_module

import numpy as np

from engine import __version__
from engine.core.datafiles import ReadableTable
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, shortened
from engine.core.progress import Progress, with_time_left
from engine.methods.registry import METHODS
from engine.reports.wording import SIMULATED
from engine.research.evaluation.analyses.adjusted import confounders
from engine.research.evaluation.analyses.coefficients import coefficients
from engine.research.evaluation.analyses.matching import by_woman
from engine.research.evaluation.analyses.results import Result, analyse
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.analyses.validation import try_locked, validate, with_hindsight
from engine.research.evaluation.cautions import gaps_in_outcomes, unread_batches
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.report.content import Evaluation, panel_name
from engine.research.studies import is_age
from engine.service.scoring.scorer import cached_model

__all__ = ["Evaluation"]

AGE_GAP = 0.1  # in AUC
SIMULATED_COHORT = "Every person here is simulated. These figures check the software, not the medicine."


def _of_the_arms(planned: Planned, results: list[Result], failed: dict[Arm, RefusalError]) -> list[str]:
    sample, outcomes = planned.sample, [result.outcome for result in results]
    notes = [f"{arm.method} on {panel_name(arm)} is left out. {refusal}" for arm, refusal in failed.items()]
    for outcome in outcomes:
        if count := sum(not trial.converged for trial in outcome.trials):
            fits = f"{count} of the {len(outcome.trials)} fits of {outcome.arm.method} on {panel_name(outcome.arm)}"
            notes.append(f"{fits} did not converge, and are included. More iterations may change its figures.")
    cards = [trial.model.card for outcome in outcomes if not outcome.is_locked for trial in outcome.trials]
    for marker in dict.fromkeys(marker for card in cards for marker in card.falling):
        able = [
            o for o in outcomes if not o.is_locked and marker in o.arm.markers and not METHODS[o.arm.method].sees_falls
        ]
        falls, tried = sum(marker in card.falling for card in cards), sum(len(each.trials) for each in able)
        where = f" in {falls} of {tried} fits; --falling settles it for all" if falls < tried else ""
        notes.append(f"{marker} falls in cases, so a fall in it counts as a rise{where}.")
    for arm, model in planned.locked.items():
        if absent := [marker for marker in model.markers if marker not in arm.markers]:
            notes.append(
                f"The cohort has no {listed(absent, last_joint='or')}, so {quoted(model.card.name)} is tested on "
                f"{panel_name(arm)} alone, as it would score these people."
            )
    asked = (planned.request.study.catalogue.spelt(name) for panel in sample.settings.panels for name in panel)
    if dropped := [name for name in dict.fromkeys(asked) if name not in sample.cohort.results and not is_age(name)]:
        notes.append(f"Every panel is without {listed(dropped)}. The cohort's first table says why.")
    if len({outcome.scored[sample.cohort.last_visits].tobytes() for outcome in outcomes}) > 1:
        notes.append(
            "Some people lack a panel's markers, so the panels were not tested on the same samples. Only the paired "
            "comparisons set like against like."
        )
    riskless = [f"{r.arm.method} on {panel_name(r.arm)}" for r in results if not r.programme]
    if not sample.disease.gives_risks:
        notes.append("There is no incidence for this disease, so calibration and the screening programme are left out.")
    elif riskless and not sample.overstates_incidence:  # which has a note of its own
        notes.append(
            f"Calibration and the screening programme leave out {listed(riskless, 4)}: they need risks, and those "
            "need at least five cases with a routine screen in the year before diagnosis."
        )
    return notes


def _of_the_cohort(planned: Planned) -> list[str]:
    sample, settings, notes = planned.sample, planned.sample.settings, gaps_in_outcomes(planned)
    by_age = by_woman(sample, np.ones(len(sample.cohort), dtype=bool)).auc(sample.cohort.age[None])
    if not settings.is_cohort and (by_age.lower > 0.5 + AGE_GAP or by_age.upper < 0.5 - AGE_GAP):
        notes.append(
            f"Cases are {'older' if by_age.value > 0.5 else 'younger'} than controls: age alone has an AUC of "
            f"{max(by_age.value, 1 - by_age.value):.2f}. A method may gain from that, so see its AUC adjusted for age."
        )
    if settings.is_cohort and settings.incidence:
        notes.append("A whole cohort's cancers are counted, so no table uses the incidence that was given.")
    if settings.visits == "all" and not sample.is_routine.all():
        notes.append("Repeats count as screens, as was asked. High results call them, so that flatters every method.")
    if settings.unmatched and len(sample.cohort) > len(sample.has_cancer):
        notes.append("Controls are not matched, as was asked, so a method may gain from the length of a history alone.")
    return notes


def _provenance(planned: Planned) -> list[tuple[str, str]]:
    request = planned.request
    changed = request.fit.model_dump(exclude_defaults=True) | {"disease": planned.sample.disease.name}
    changed |= request.settings.model_dump(exclude_defaults=True, exclude={"methods", "panels"})
    libraries = [f"{name} {import_module(name).__version__}" for name in ("numpy", "scipy", "numba")]
    return [
        *(("Model", f"{model.card.name} ({model.fingerprint}). {model.card.trained_on}") for model in request.locked),
        ("Data", planned.prepared.trained_on.source),
        (
            "SHA-256 of the file" if planned.file_hash else "SHA-256 of the values",
            planned.file_hash or planned.prepared.trained_on.sha256,
        ),
        ("Seed", str(request.fit.seed)),
        (
            "Other settings",
            "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in changed.items()) or "The defaults",
        ),
        ("Software", f"OvScreen {__version__}, Python {platform.python_version()}, {', '.join(libraries)}"),
    ]


def _coefficients(planned: Planned, arm: Arm, progress: Progress) -> list[ReadableTable]:
    if not METHODS[arm.method.split()[0]].has_coefficients:
        return []
    if arm in planned.locked:
        manifest = planned.locked[arm].manifest
        return manifest.diagnostics.findings if manifest else []
    return coefficients(with_hindsight(planned.sample), arm, planned.request.fit, progress)


def _model_names(planned: Planned) -> dict[Arm, str]:
    models = planned.request.locked
    names = [shortened(model.card.name, 40) for model in models]
    return {
        arm: name + (f" ({model.fingerprint})" if names.count(name) > 1 else "")
        for arm, name, model in zip(planned.locked, names, models, strict=True)
    }


def _simulated_models(planned: Planned) -> str:
    models = planned.request.locked
    if not (names := [quoted(model.card.name) for model in models if model.card.simulated]):
        return ""
    return (
        SIMULATED
        if len(names) == len(models) + len(planned.fitted)
        else f"{listed(names)}: {SIMULATED[0].lower()}{SIMULATED[1:]}"
    )


def evaluate(planned: Planned, progress: Progress) -> Evaluation:
    request, sample, prepared = planned.request, planned.sample, planned.prepared
    failed: dict[Arm, RefusalError] = {}
    outcomes = [
        try_locked(sample, arm, cached_model(model.content, model.card.name), request.fit.seed, progress)
        for arm, model in planned.locked.items()
    ]
    if planned.fitted:
        fitted, failed = validate(sample, planned.fitted, request.fit, with_time_left(progress))
        outcomes += fitted
    if not outcomes:
        raise next(iter(failed.values()))
    confounded = confounders(sample)
    results = analyse(sample, outcomes, planned.baseline, confounded, request.fit, planned.gene_sets, progress)
    return Evaluation(
        source=prepared.trained_on.source,
        sample=sample,
        fit=request.fit,
        results=results,
        coefficients={result.arm: _coefficients(planned, result.arm, progress) for result in results},
        units={marker: request.study.catalogue[marker].unit for marker in sample.cohort.results},
        flow=planned.flow,
        left_out=_of_the_arms(planned, results, failed) + _of_the_cohort(planned),
        provenance=_provenance(planned),
        not_a_validation=planned.not_a_validation,
        confounders=confounded,
        unread_batches=unread_batches(planned),
        simulation=SIMULATED_COHORT if prepared.simulated else _simulated_models(planned),
        model_names=_model_names(planned),
    )
