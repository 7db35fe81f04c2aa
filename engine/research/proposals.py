"""Set up a fit or an evaluation from the window, on a file or on the lab's own women, as far as it can go."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from engine.core.columns import is_among
from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.domain.records import Records
from engine.importing.plan import Plan
from engine.methods.priors import Priors
from engine.pathway.clinic import objectors
from engine.reports.clinic_wording import objectors_left_out
from engine.research.evaluation.planning import Planned, plan_evaluation
from engine.research.evaluation.request import EVALUATION_OPTIONS, Request
from engine.research.studies import FIT_OPTIONS, Prepared, Study, fit_settings, prepare
from engine.service.imports.reading import ImportOptions, Preview, Upload, preview
from engine.service.imports.remembered_answers import customs_of
from engine.service.lab import Lab
from engine.service.scoring.models import ModelFile
from engine.store import entries_and_results
from engine.store.settings import read_settings

Ready = TypeVar("Ready")


@dataclass(frozen=True)
class Proposal(Generic[Ready]):
    """It is ready, or else it has the problem that stands in the way."""

    preview: Preview | None = None  # of a file
    ready: Ready | None = None
    introduction: Sequence[str] = ()
    problem: RefusalError | None = None


@dataclass(frozen=True)
class CohortChoice:
    lab: Lab
    upload: Upload | None  # none for the lab's own women
    options: ImportOptions

    def propose(
        self, study: Study, finish: Callable[[Plan | Records, str], tuple[Ready, list[str]]], progress: Progress
    ) -> Proposal[Ready]:
        seen, own = None, self.lab.settings()
        try:
            if self.upload:
                seen = preview(self.upload, self.options, study, progress, customs=customs_of(self.lab))
                return Proposal(seen, *finish(seen.ready(), self.upload.content.name))
            with self.lab.database.reading() as connection:
                records = entries_and_results.read_all_records(connection, progress)
            objecting = objectors(records)
            records = records.keep(~is_among(records.entries.patient_id, objecting))
            if not len(records.entries):
                raise RefusalError("This lab has no results.", "Import some, or choose a file.")
            ready, introduction = finish(records, own.name or "this lab")
            return Proposal(None, ready, [*introduction, *objectors_left_out(len(objecting))])
        except RefusalError as problem:
            return Proposal(seen, problem=problem)


def propose_fit(
    cohort: CohortChoice, options: Mapping[str, Any], settings_given: Mapping[str, Any], progress: Progress
) -> Proposal[tuple[Prepared, Priors]]:
    """Set up a fit for the window, as far as it can go. It is the lab's active model that is adapted.

    `options` are by keyword, and `settings_given` by field.
    """
    settings = fit_settings(**FIT_OPTIONS.read(options), **settings_given)
    with cohort.lab.database.reading() as connection:
        active = cohort.lab.scorer(connection)
    base = (active.content, f"“{active.model.card.name}”") if settings.adapt else None
    study = Study.of(settings, cohort.lab.settings().markers, base)
    study = study.naming_all(cohort.upload, cohort.options) if cohort.upload else study

    def finish(read: Plan | Records, source: str) -> tuple[tuple[Prepared, Priors], list[str]]:
        prepared = prepare(study, read, source)
        return (prepared, prepared.priors()), prepared.introduction

    return cohort.propose(study, finish, progress)


def propose_evaluation(
    cohort: CohortChoice, options: Mapping[str, Any], scheme: str, locked: Sequence[ModelFile], progress: Progress
) -> Proposal[Planned]:
    """Set up an evaluation for the window, under the lab's own protocol and incidence."""
    given = EVALUATION_OPTIONS.read(options) | {"scheme": scheme}
    request = Request.of(given, FIT_OPTIONS.read(options), locked, cohort.lab.settings().markers)
    request = request.naming_all(cohort.upload, cohort.options) if cohort.upload else request
    with cohort.lab.database.reading() as connection:
        choices = read_settings(connection).rule_choices

    def finish(read: Plan | Records, source: str) -> tuple[Planned, list[str]]:
        planned = plan_evaluation(request, read, source, choices)
        return planned, [*planned.not_a_validation, *planned.introduction]

    return cohort.propose(request.study, finish, progress)
