"""What the UKCTOCS papers report of CA125, computed on a simulated programme."""

import numpy as np
from scipy.stats import rankdata


def auc(cases, controls):
    ranks = rankdata(np.concatenate([cases, controls]))[: len(cases)]
    return (ranks.mean() - (len(cases) + 1) / 2) / len(controls)


def sensitivity(cases, controls, specificity):
    return np.mean(cases > np.quantile(controls, specificity))


def figures(programme):
    """Each figure, with the range that the trial's own allows."""
    annual = ~programme.samples.is_repeat
    woman, values = programme.samples.woman[annual], programme.results["CA125"][annual]
    before = programme.diagnosis[woman] - programme.samples.years[annual]
    healthy, last = np.isinf(before), (before <= 1) & (np.diff(woman, append=-1) != 0)
    return {
        "healthy median, U/mL": (np.median(values[healthy]), 12.7, 15.7),
        "cut-off sensitivity at 89.5%": (sensitivity(values[last], values[healthy], 0.895), 0.636, 0.808),
        "cut-off AUC": (auc(values[last], values[healthy]), 0.854, 0.914),
        "cut-off AUC 1-2 years before": (auc(values[(before > 1) & (before <= 2)], values[healthy]), 0.568, 0.628),
        "cases above 35": (np.mean(values[last] > 35), 0.35, 0.47),
        "cases above 30": (np.mean(values[last] > 30), 0.42, 0.54),
        "cases above 22": (np.mean(values[last] > 22), 0.61, 0.73),
    }
