"""A case whose row names another organ, in a column that nobody has explained."""

import numpy as np

from engine.core.columns import known, repeated
from engine.core.formatting import quoted
from engine.domain.details import UNKNOWN_SITE, Detail
from engine.domain.facts import CASE
from engine.importing.cell_parsers.cancers import names_another_organ
from engine.importing.incoming import Incoming


def doubt_cancer_sites(incoming: Incoming) -> None:
    """State her site as unknown, so that her diagnosis answers no call until a person has said what it is."""
    unsettled, stated = {each.place for each in incoming.unsettled}, incoming.stated
    has_no_site = (incoming.entries.outcome == CASE) & ~known(
        stated.get(Detail.CANCER_SITE, repeated("", len(incoming)))
    )
    for aside in (aside for aside in incoming.asides if aside.place in unsettled and np.any(has_no_site)):
        for text, own in aside.entries_by_text(names_another_organ).items():
            said = f"a file gives a cancer, and {quoted(aside.label)} says {quoted(text)}"
            for detail, value in ((Detail.CANCER_SITE, UNKNOWN_SITE), (Detail.SAID_DIAGNOSED, said)):
                stated.setdefault(detail, repeated("", len(incoming)))[own[has_no_site[own]]] = value
