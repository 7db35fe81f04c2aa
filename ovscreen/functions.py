"""The commands, as functions. The engine is loaded inside them, where what its libraries change is put back."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from engine.core.errors import RefusalError
from engine.core.formatting import counted, names
from engine.core.options import Options, called_from
from engine.core.progress import silent
from ovscreen.process import working
from ovscreen.results import File, Model, Study

if TYPE_CHECKING:
    from engine.importing.incoming import Expectation
    from engine.research.evaluation.planning import Planned
    from engine.research.evaluation.request import Request
    from engine.service.imports.reading import ImportOptions, Preview, Upload
    from engine.service.scoring.models import ModelFile

Names: TypeAlias = str | Sequence[str]  # a list, or text with commas between them
Cohort: TypeAlias = pd.DataFrame | File
MOST_TOLD = 5  # held rows, and questions


class HeldRowsWarning(UserWarning):
    """Some rows were held back, as when a command exits with 3. Neither they nor her later visits are scored."""


@dataclass
class _Input:
    cohort: Cohort
    upload: "Upload"
    options: "ImportOptions"
    held: list[str] = field(default_factory=list)

    def read_for(self, expected: "Expectation") -> "Preview":
        from engine.service.imports.reading import check_named_columns, preview
        from ovscreen.frames import hold_again

        check_named_columns(seen := preview(self.upload, self.options, expected, silent))
        plan = seen.ready()
        if isinstance(self.cohort, pd.DataFrame):
            hold_again(self.cohort, plan)
        entries, tally = plan.added.entries, plan.tally
        told = list(dict.fromkeys(entries.held_cell[entries.held] + ": " + entries.held_cause[entries.held]))
        asked = [
            f"{question.text} Say answer={{{question.key!r}: …}}, with one of {list(question.choices)}."
            for question, _ in tally.questions[:MOST_TOLD]
        ]
        if entries.held.all():
            raise RefusalError(f"No row of {tally.origin.name} can be used.", " ".join(told[:MOST_TOLD] + asked))
        if told:
            self.held = [f"{counted(len(told), 'row is', 'rows are')} held back.", *told[:MOST_TOLD], *asked]
        return seen


def _fit_options() -> Options:
    from engine.research.studies import FIT_OPTIONS

    return FIT_OPTIONS


def _evaluation_options() -> Options:
    from engine.research.evaluation.request import EVALUATION_OPTIONS

    return EVALUATION_OPTIONS


@contextmanager
def _opened(
    function: str, cohort: Cohort, given: Mapping[str, Any], *loaders: Callable[[], Options]
) -> Iterator[_Input]:
    """Open the cohort. `loaders` give the options that the function takes besides those for reading."""
    with working(), called_from("python"):
        from engine.importing.readers.sources import open_list
        from engine.service.imports.read_options import READ_OPTIONS, ReadSettings
        from engine.service.imports.reading import Upload
        from ovscreen.frames import as_source

        known = {setting.keyword for options in (READ_OPTIONS, *(load() for load in loaders)) for setting in options}
        if strangers := given.keys() - known:
            raise TypeError(f"{function}() got an unexpected keyword argument '{min(strangers)}'")
        reading = ReadSettings.of(given)
        if isinstance(cohort, pd.DataFrame):
            lists = [open_list(path, silent, reading.encoding) for path in reading.details]
            upload = Upload(as_source(cohort), lists)
        else:
            upload = reading.open(Path(cohort), silent)
        yield (opened := _Input(cohort, upload, reading.options()))
    if opened.held:
        warnings.warn("\n".join(opened.held), HeldRowsWarning, stacklevel=4)


def _model_file(model: Model | File) -> "ModelFile":
    from engine.service.scoring.models import ModelFile

    return model._file if isinstance(model, Model) else ModelFile.load(Path(model))


def _planned(request: "Request", opened: _Input) -> "Planned":
    from engine.research.evaluation.planning import plan_evaluation

    request = request.naming_all(opened.upload, opened.options)
    plan = opened.read_for(request.study).ready()
    return plan_evaluation(request, plan, plan.origin.name)


def read(file: Cohort, markers: Names = (), **given: Any) -> pd.DataFrame:
    """Read a lab's file of any shape as a DataFrame in the input columns, with a row for each visit.

    Results are in the catalogue's units; a limit such as "<5" stays text. A row that cannot be trusted is kept, with
    the cause in the column `held`, and warned of. `markers` names any that OvScreen does not know, or is "all".
    `attrs["notices"]` says how the file was read.
    """
    with _opened("read", file, given) as opened:
        from engine.domain.visits import assemble
        from engine.research import studies
        from ovscreen.frames import cohort_frame

        study = studies.Study.for_reading(names(markers)).naming_all(opened.upload, opened.options)
        study = studies.Study.for_reading(study.settings.markers)
        seen = opened.read_for(study)
        visits = assemble(seen.ready().after(), study.catalogue, study.settings.markers)
        if not len(visits):
            raise RefusalError(
                f"{opened.upload.content.name} holds no results to score.", "Pass a list of women as with_."
            )
        frame = cohort_frame(seen, visits)
        frame.attrs["notices"] = [*seen.ready().tally.notices, seen.ready().tally.equation("read")]
    return frame


def score(
    cohort: Cohort,
    model: Model | File | None = None,
    protocol: File | None = None,
    *,
    aligned: bool = False,
    **given: Any,
) -> pd.DataFrame:
    """Score every visit, and give the table that `ovscreen score` writes.

    `model` is a Model, a file, or "starter" (the default) or "starter-lstm", which rest on simulation. `protocol` is a
    name or a file. `attrs["about"]` says what the model was fitted to.

    The rows are sorted by ID and time, so never pair them with the cohort's by position.
    With `aligned`, there is a row for each of a DataFrame's, with its index and in its order.
    """
    if aligned and not isinstance(cohort, pd.DataFrame):
        raise RefusalError("aligned=True needs a DataFrame.", "Get one from the file with ovscreen.read.")
    with _opened("score", cohort, given) as opened:
        from engine.service.scoring.score_table import file_scorer, score_plan
        from ovscreen.frames import aligned_with, as_frame

        chosen = model._file.content if isinstance(model, Model) else Path(model or "starter")
        scorer = file_scorer(chosen, str(protocol or ""))
        plan = opened.read_for(scorer).ready()
        scores = score_plan(plan, scorer, silent)
        frame = as_frame(scores.columns())
        if aligned and isinstance(cohort, pd.DataFrame):
            frame = aligned_with(cohort, frame, plan, scores.visits)
        frame.attrs["about"] = scores.about
    return frame


def fit(
    cohort: Cohort,
    method: str = "changepoint",
    markers: Names = (),
    *,
    adapt: bool = False,
    base: Model | File | None = None,
    name: str = "",
    draws: File | None = None,
    **given: Any,
) -> Model:
    """Fit a model, as `ovscreen fit` does. Look at its `verdict` before using it.

    With `adapt`, only the healthy side of `base`, or of the starter, is refitted. `draws` is a .npz file to write.
    """
    with _opened("fit", cohort, given, _fit_options) as opened:
        from engine.research import fitting, studies
        from engine.service.scoring.models import ModelFile

        own = {"method": method, "markers": names(markers), "adapt": adapt or base is not None}
        settings = studies.fit_settings(**own | studies.FIT_OPTIONS.read(given))
        adapted = _model_file(base or "starter") if settings.adapt else None
        study = studies.Study.of(settings, base=(adapted.content, f"“{adapted.card.name}”") if adapted else None)
        study = study.naming_all(opened.upload, opened.options)
        fitted = fitting.fit(studies.prepare_file(study, opened.read_for(study).ready()), silent, name)
        if draws:
            fitted.save_draws(Path(draws))
        return Model(ModelFile.of(fitted.content, "The fit"))


def load_model(path: File) -> Model:
    """Load a model file, a JSON file of fixed parameters, or "starter" or "starter-lstm"."""
    with working():
        return Model(_model_file(path))


def evaluate(
    cohort: Cohort,
    methods: Names | None = None,
    models: Model | File | Sequence[Model | File] = (),
    **given: Any,
) -> Study:
    """Compare `methods` by cross-validation, validate locked `models`, or do both at once, as `ovscreen evaluate` does.

    Say `design="cohort"` if everyone who was screened is in the cohort. Only then can the level of the risks be tested.
    """
    with _opened("evaluate", cohort, given, _fit_options, _evaluation_options) as opened:
        from engine.research.evaluation import running
        from engine.research.evaluation.report.findings import findings
        from engine.research.evaluation.request import Request

        locked = list(map(_model_file, [models] if isinstance(models, Model | str | PathLike) else models))
        planned = _planned(Request.from_options(given | {"methods": methods}, locked), opened)
        done = running.evaluate(planned, silent)
        return Study(planned, done, [*findings(done), *filter(None, [done.simulation])])


def recalibrate(
    cohort: Cohort,
    model: Model | File = "starter",
    *,
    design: Literal["case-control", "cohort"] = "case-control",
    incidence: float | None = None,
    name: str = "",
    **given: Any,
) -> Model:
    """Give a model with the same scores, and with its risks set to this cohort's outcomes and incidence.

    That moves recall. Its `findings` say how far, and `save_protocol` writes cut-offs that keep it as it was.
    """
    with _opened("recalibrate", cohort, given) as opened:
        from engine.research.evaluation import recalibrating
        from engine.research.evaluation.request import Request

        request = Request.of({"design": design, "incidence": incidence}, {}, [_model_file(model)])
        made = recalibrating.recalibrate(_planned(request, opened), silent, name)
        return Model(made.model, made.findings, made.protocol)


def simulate(preset: str = "screening", women: int | None = None, *, enrich: float = 1, seed: int = 1) -> pd.DataFrame:
    """Give a simulated cohort in the input columns. `enrich` multiplies a programme's incidence."""
    with working():
        from engine.simulation import presets
        from ovscreen.frames import as_frame

        if (women is not None and women < 1) or not 0 <= enrich <= presets.MOST_ENRICHMENT or seed < 0:
            raise RefusalError(
                f"women must be 1 or more, enrich from 0 to {presets.MOST_ENRICHMENT}, and seed 0 or more."
            )
        return as_frame(presets.simulate(preset, women, enrich, seed))
