"""How often the watch alerts within two years in a lab of 5,000 carriers, looked at each quarter. Takes a minute."""

import sys
from pathlib import Path

from measure import Verdicts

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.watched_labs import share_alerted

if __name__ == "__main__":
    verdicts = Verdicts()
    verdicts.check("% alerted, with right risks", 100 * share_alerted(1, 400), high=5)
    for words, times in (("too high", 3), ("too low", 1 / 3)):
        verdicts.check(f"% alerted, with odds threefold {words}", 100 * share_alerted(times, 100), low=90)
    verdicts.finish()
