"""The table of scores, from a file or from a lab."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from engine import __version__
from engine.core.columns import known, objects
from engine.core.errors import RefusalError
from engine.core.formatting import counted
from engine.core.outputs import Column, Days, Reported, write_csv, write_table
from engine.core.progress import Progress
from engine.domain.disease import Disease
from engine.domain.protocol import Category
from engine.domain.visits import Visits
from engine.importing.plan import Plan
from engine.methods.contract import Card
from engine.reports.wording import model_caution, small_print
from engine.service.scoring.scorer import Scorer, model_digest
from engine.triage.assessment import Assessments
from engine.triage.rules import RuleChoices

ITS_OWN_MODEL = (
    "Name that model with --model: an evaluation that fitted it saved it beside the protocol, as protocol.ovmodel."
)


@dataclass(frozen=True)
class Scores:
    OWN_COLUMNS = (
        "score",
        "risk",
        "category",
        "action",
        "nextdue",
        "notes",
    )  # no marker may take these names

    visits: Visits
    assessed: Assessments
    cards: list[Card]  # of the models that made them
    disease: Disease

    @property
    def about(self) -> list[str]:
        models = [f"Model: {card.name}. {model_caution(card) or card.trained_on}" for card in self.cards]
        return [*dict.fromkeys(models), f"OvScreen {__version__}. {small_print(self.disease)}"]

    @property
    def tally(self) -> str:
        return f"{counted(len(self.visits), 'visit')}, {int(known(self.assessed.score).sum()):,} scored"

    def columns(self) -> dict[str, Column]:
        rows, assessed = self.visits.rows, self.assessed
        return {
            "patient_id": rows.patient_id,
            "sample_date": Days(rows.day),
            "age": rows.age.round(3),
            **{marker: Reported(results.reported) for marker, results in self.visits.results.items()},
            "score": assessed.score,
            "risk": assessed.risk,
            "category": objects(category.word for category in Category)[assessed.category],
            "action": assessed.action,
            "next_due": Days(assessed.due_day),
            "notes": assessed.notes,
        }

    def save(self, destination: Path | TextIO, progress: Progress) -> None:
        if isinstance(destination, Path):
            write_table(destination, self.columns(), progress, self.about)
        else:
            write_csv(destination, self.columns(), progress)


def file_scorer(model: Path | bytes | None = None, protocol: str = "") -> Scorer:
    """Make a scorer from a model file. Unless a protocol is named, a model with categories of its own uses them."""
    rules = RuleChoices(protocol).rules_for
    scorer = Scorer.of(model, "The model", rules) if isinstance(model, bytes) else Scorer.from_file(model, rules)
    rules(scorer.disease).population.check_model(model_digest(scorer.content), ITS_OWN_MODEL)
    uses_own = (own := scorer.model.card.categories) and own.can_flag and not protocol
    return replace(scorer, rules=scorer.rules.by_score()) if uses_own else scorer


def score_plan(plan: Plan, scorer: Scorer, progress: Progress, threads: int | None = None) -> Scores:
    """Score a file that has been read, storing nothing."""
    visits = scorer.visits(plan.after())
    if not len(visits):
        raise RefusalError(f"{plan.origin.name} holds no results to score.")
    return Scores(visits, scorer.judge(visits, progress, threads), [scorer.model.card], scorer.disease)
