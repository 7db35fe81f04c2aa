"""The panel's coefficients: by a plain fit, as in Table 1 of Russell et al. (2019), and as OvScreen fits them."""

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.datafiles import ReadableTable
from engine.core.formatting import counted, p_value
from engine.core.progress import Progress
from engine.methods.calibrated import logged
from engine.methods.falling import mirrored
from engine.methods.logistic import regress
from engine.methods.panel.model import PanelCard, grades
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.delong import two_sided
from engine.research.evaluation.analyses.estimates import Z
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.analyses.validation import fit_to_everyone

PLAIN_FIT = "Their Table 1, by a plain logistic fit"
LARGEST_ERROR = 10  # beyond it, a grade parts cases from controls wholly or never varies


def plain_fit(features: Floats, is_case: Mask) -> tuple[Floats, Floats]:
    """Give the maximum-likelihood terms, intercept first, and Wald's errors. Samples count as independent."""
    fit = regress(features, is_case, ridge=1e-9)
    return fit.terms, np.sqrt(np.abs(np.diag(np.linalg.inv(fit.information))))


def _row(name: str, term: float, error: float) -> list[str]:
    if error > LARGEST_ERROR:
        return [name, "No finite estimate", "–", "–"]
    ratio, low, high = np.exp(term + Z * error * np.array([0, -1, 1]))
    return [name, f"{term:.4f}", p_value(two_sided(term / error)), f"{ratio:.3g} ({low:.3g} to {high:.3g})"]


def coefficients(sample: Participants, arm: Arm, fit: FitSettings, progress: Progress) -> list[ReadableTable]:
    """Give the paper's table, and then those of the fit that OvScreen scores with."""
    fitted, model, used = fit_to_everyone(sample, arm, fit, progress)
    if not isinstance(card := model.card, PanelCard):
        return fitted.findings
    cohort = logged(mirrored(sample.cohort, card.falling, card.transform), list(card.markers), card.transform)
    features = np.column_stack([grades(cohort, name, card.markers[name], card.gradings[name]) for name in card.markers])
    taken = used & ~sample.is_too_early
    is_case = sample.of_case[taken]
    terms, errors = plain_fit(features[taken].astype(float), is_case)
    plain = ReadableTable(
        title=PLAIN_FIT,
        headers=["Term", "Coefficient", "Wald p", "Odds ratio a grade (95%)"],
        rows=list(map(_row, ["Intercept", *card.markers], terms.tolist(), errors.tolist())),
        note=f"From {counted(int(is_case.sum()), 'sample')} of cases within the horizon and {(~is_case).sum():,} of "
        "controls. As in the paper, one person's samples count as independent, which overstates the evidence.",
    )
    return [plain, *fitted.findings]
