"""Where what was run differs from the paper that it follows."""

from engine.core.datafiles import ReadableTable
from engine.methods.recurrent.published import PublishedCard
from engine.methods.registry import METHODS
from engine.research.evaluation.report.content import Evaluation

ABREGO, BLYUSS, NENE = "Abrego 2024", "Blyuss 2018", "Nené"
RUSSELL, VAZQUEZ = "Russell 2019", "Vázquez 2018"
OF_METHODS = {
    "changepoint": (ABREGO, "It adds each woman's own noise, benign episodes, a curved rise and the menopause."),
    "changepoint-published": (
        ABREGO,
        "The onset's 0.75 is an SD, where the paper says variance. Four priors could not be checked against its "
        "supplement. Scores come from posterior means with their doubt added, not from every draw.",
    ),
    "changepoint-pooled": (VAZQUEZ, "Tested women are scored by integration, and do not join the sampling."),
    "lstm": (
        ABREGO,
        "One LSTM reads every marker's earlier results, beside her baseline, and not her age. Its state sets the "
        "slopes of a line that rises with the latest results. Cases and controls are weighted to be alike. A climb "
        "in CA125 has a floor, and a steady woman a ceiling.",
    ),
    "rnn": (
        VAZQUEZ,
        "It takes ln(result), its distance from her baseline and a flag for a gap, and her age at the scored visit "
        "alone. It learns from histories cut at every length and weighted to be alike, with weight decay and a falling "
        "rate. A term that climbs with the latest results is added to its output.",
    ),
    "peb": (BLYUSS, "Its z is kept as a score, so it has a ROC curve. With several markers, the highest counts."),
    "mmt": (
        BLYUSS,
        "Three indices could not be checked against their source. A short interval counts as 0.7 of the usual one, "
        "and it learns from histories cut at every length and weighted to be alike.",
    ),
    "cutoff": (BLYUSS, "CA125's cut-off is 35 U/mL unless another is given; the paper's is 30."),
    "panel": (
        RUSSELL,
        "The look-up tables are from these controls. Scores come from a weighted fit with a small penalty, whose "
        "errors allow for one woman's samples being alike.",
    ),
    "ensemble": (
        NENE,
        "The learners are scikit-learn's nearest, with fixed settings. One person's samples stay in one fold. Odds "
        "ratios are from one sample each. Enrichment is by the hypergeometric test against the measured proteins, "
        "with Benjamini and Hochberg's correction, where the paper uses g:Profiler.",
    ),
}
AS_PUBLISHED = (
    "The paper's supplement could not be had, so the rate (0.01), the epochs (100) and the grid are OvScreen's. A "
    "missing result takes the mean."
)
BASELINE = " Her baseline is her earliest results, not those over two years before diagnosis."
SEARCH = " The paper's full search of settings was not run."


LEFT_OUT = {
    ABREGO: "Its supplement's tables and figures could not be had, and are not repeated.",
    BLYUSS: "Its Table 2 has only the characteristics that OvScreen reads, and its Table 3 needs a histology or a "
    "stage. Borderline and non-epithelial cancers are set apart only by their histology.",
    RUSSELL: "Its Figure 3's crosses for deaths are not drawn. Its ROC curves are of held-out people, and none is of "
    "the people fitted to.",
    VAZQUEZ: "Its RNN as published, which is fed only age and value, is not offered.",
    NENE: "Its Figure 1 lacks the learners' AUCs by joined window, the predictive values by window, and the tests "
    "between windows. Its search through every three markers is not run.",
}


def papers_followed(evaluation: Evaluation) -> set[str]:
    """Give the papers whose own method is evaluated. OvScreen's own methods and a plain cut-off follow none."""
    cards = [result.outcome.trials[0].model.card for result in evaluation.results]
    return {
        OF_METHODS[card.method][0]
        for card in cards
        if card.method not in ("changepoint", "lstm", "cutoff") or isinstance(card, PublishedCard)
    }


def departures(evaluation: Evaluation) -> ReadableTable:
    settings, fit, rows = evaluation.settings, dict(evaluation.fit), []
    for result in {result.arm.method.split()[0]: result for result in evaluation.results}.values():
        card = result.outcome.trials[0].model.card
        paper, words = OF_METHODS[card.method]
        words = AS_PUBLISHED if isinstance(card, PublishedCard) else words
        if METHODS[card.method].has_hindsight and not settings.hindsight:
            words += BASELINE
        if "search" in METHODS[card.method].options and not fit.get("search") and not result.outcome.is_locked:
            words += SEARCH
        rows.append([f"{card.method} ({paper})", evaluation.said(words)])
    rows += [[f"Left out of {paper}", LEFT_OUT[paper]] for paper in sorted(papers_followed(evaluation))]
    shared = [
        ("Controls are matched to cases on the length of their histories." if not settings.unmatched else ""),
        ("Repeats are history, and never screens." if not evaluation.sample.is_screen.all() else ""),
        "In a window before diagnosis a case gives her latest screen, against one screen of each control; Blyuss et "
        "al. take her earliest, against all of theirs.",
        "Intervals are DeLong's and Wilson's, where some of the papers resample or use the spread of the folds.",
    ]
    rows.append(["Every analysis", evaluation.said(" ".join(filter(None, shared)))])
    return ReadableTable(title="Departures from the papers", headers=["", ""], rows=rows)
