"""What a recalibration does to recall, and the cut-offs that undo it."""

from dataclasses import replace

from engine.core.columns import repeated
from engine.domain.protocol import Category, Protocol, risk_from
from engine.domain.records import POPULATION
from engine.methods.training import FEWEST_CASES
from engine.research.evaluation.analyses.programme import cut_off_for, triage
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.screens import Screens, population_screens
from engine.research.evaluation.analyses.validation import Outcome
from engine.research.evaluation.cut_offs import protocol_with
from engine.service.scoring.models import ModelFile
from engine.service.scoring.scorer import model_digest
from engine.triage.rules import Rules

LEVELS = (Category.INTERMEDIATE, Category.ELEVATED)


def _workload(sample: Participants, outcome: Outcome, screens: Screens, rules: Rules) -> str:
    """A lab's categories always rest on risk, so the protocol is named even for a model with categories of its own."""
    settings = sample.settings.model_copy(update={"protocol": rules.population.name})
    managed_as = triage(replace(sample, rules=rules, settings=settings), outcome).managed_as[:, screens.visits]
    recall, scans, severe = (screens.share(managed_as >= level) for level in (*LEVELS, Category.SEVERE))
    return f"{recall:.1%} ({scans:.1%} to a scan, {severe:.1%} Severe)"


def keep_recall(
    sample: Participants, screens: Screens, before: Outcome, after: Outcome, model: ModelFile, source: str
) -> tuple[Protocol, list[str]]:
    """Give the cut-offs that as many screens reach `after` a recalibration as reached the old ones, and say so."""
    visits, rules, digest = screens.visits, sample.rules, model_digest(model.content)
    prior = rules.prior(sample.cohort.age[visits], repeated(POPULATION, len(visits)))
    old, new = (risk_from(outcome.log_factor[:, visits], prior) for outcome in (before, after))
    category = rules.population.categories(old[0], prior, None, before.trials[0].model.card.incidence_level)[None]
    one_in = {
        level.name.lower(): cut_off_for(new, screens.weight, 100 * screens.share(category >= level)) for level in LEVELS
    }
    protocol = protocol_with(
        sample, one_in, model, f"same-recall-{digest[:6]}", f"Cut-offs that keep the recall in {source} as it was"
    )
    usual, own = rules.for_model(digest), rules.model_copy(update={"population": protocol})
    starts = [f"1 in {protocol.flagged[level].one_in:,.10g} for {level.word}" for level in LEVELS]
    sentences = [
        f"Recall at routine screens was {_workload(sample, before, screens, rules)}. Under "
        f"{replace(sample, rules=usual).protocols_in_words} it becomes {_workload(sample, after, screens, usual)}.",
        f"With cut-offs of {' and '.join(starts)}, it is {_workload(sample, after, screens, own)}.",
    ]
    if not sample.of_population[visits].all():
        sentences.append(
            "Those figures include carriers, whose own protocol follows the new level of their prior odds. The "
            "cut-offs do not replace it, so they may not keep the carriers' recall."
        )
    if not population_screens(sample, before, screens):
        moved = usual.population.categories(new[0], prior, None, model.card.incidence_level)[None]
        was, becomes = (screens.share(each > Category.NORMAL) for each in (category, moved))
        sentences.append(
            f"It rests on carriers, with fewer than {FEWEST_CASES} cancers in the population, yet it moves the "
            f"population's risks too. Were these their results, {becomes:.1%} of screens would reach Intermediate by "
            f"risk, where {was:.1%} did. Test it on the population before using it there."
        )
    return protocol, sentences
