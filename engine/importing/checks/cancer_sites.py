"""A case with no site, whose row says something that may be of another organ."""

from collections.abc import Collection

import numpy as np

from engine.core.columns import Ints, distinct, known, repeated
from engine.core.formatting import quoted
from engine.domain.details import UNKNOWN_SITE, Detail
from engine.domain.facts import CASE
from engine.importing.cell_parsers.cancers import fits_sites, names_another_organ
from engine.importing.cell_parsers.known_words import has_word
from engine.importing.checks.remarks import is_comment
from engine.importing.incoming import COMMENT, NEARBY, Incoming


def doubt_cancer_sites(incoming: Incoming, screened: Collection[str]) -> None:
    """State her site as unknown, so that her diagnosis answers no call until a person has said what it is.

    Her histology, and a list's notes and unsettled cells, must be understood whole. Beside a result those are mostly
    about the sample, so there they must name another organ.
    """
    entries, stated = incoming.entries, incoming.stated
    has_no_site = (entries.outcome == CASE) & ~known(stated.get(Detail.CANCER_SITE, repeated("", len(incoming))))
    if not screened or not has_no_site.any():
        return

    def is_not_understood(text: str) -> bool:
        return has_word(text) and is_comment(text) and not fits_sites(text, screened)

    def doubt(label: str, text: str, hers: Ints) -> None:
        said = f"a file gives a cancer with no site, and {label} says {quoted(text)}"
        for detail, value in ((Detail.CANCER_SITE, UNKNOWN_SITE), (Detail.SAID_DIAGNOSED, said)):
            stated.setdefault(detail, repeated("", len(incoming)))[hers[has_no_site[hers]]] = value

    unsettled = {each.place for each in incoming.unsettled}
    for aside in (each for each in incoming.asides if each.place in unsettled or each.kind in (COMMENT, NEARBY)):
        for text, own in aside.entries_by_text(is_not_understood).items():
            doubt(
                quoted(aside.label), text, own if names_another_organ(text, screened) else own[~entries.is_visit[own]]
            )
    for histology in filter(is_not_understood, distinct(entries.histology[has_no_site])[1]):
        doubt("her histology", histology, np.flatnonzero(entries.histology == histology))
