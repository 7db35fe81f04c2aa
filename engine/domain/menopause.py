"""When the menopause comes, for a woman who has not said."""

import numpy as np

from engine.core.columns import Floats

USUAL_MENOPAUSE_AGE = 50
LATEST_MENOPAUSE_AGE = 55  # beyond it, an earlier "pre" is not carried forward
MENOPAUSE_SCALE = 1.7  # years, of a logistic distribution. Nine women in ten reach it between 45 and 55
# Of the chance that a model is shown, so that learning of the menopause at 70 changes no risk, and all computers agree.
CHANCE_DECIMALS = 3


def chance_still_premenopausal(age: Floats | float, age_then: Floats | float) -> Floats:
    """Give the chance that she is before the menopause at `age`, if she was at `age_then`.

    If nothing is known, `age_then` is 0. A statement with no date (NaN) is taken to hold up to the usual age.
    """
    now, then = (
        np.logaddexp(0, (np.nan_to_num(each, nan=USUAL_MENOPAUSE_AGE) - USUAL_MENOPAUSE_AGE) / MENOPAUSE_SCALE)
        for each in (age, age_then)
    )
    return np.asarray(np.exp(np.minimum(then - now, 0)))
