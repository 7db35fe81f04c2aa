"""Which of the user's sets of genes the ensemble's chosen proteins fall in more often than the measured ones do."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from engine.core.datafiles import read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import spelling_key
from engine.domain.catalogue import Catalogue

LARGEST_FILE = 200_000_000
FEWEST_MEASURED = 3  # of a set's genes
GeneSets = dict[str, frozenset[str]]


class EnrichedSet(NamedTuple):
    name: str
    measured: int
    chosen: list[str]
    expected: float
    p_value: float
    q_value: float  # Benjamini and Hochberg's


def read_gene_sets(path: Path) -> GeneSets:
    """From a GMT file: on each line a name, a description and the genes, parted by tabs."""
    lines = [line.split("\t") for line in read_limited(path, LARGEST_FILE).decode("utf-8-sig", "replace").splitlines()]
    sets: GeneSets = {}
    for number, cells in enumerate(lines, 1):
        if len(cells) >= 3:
            name, about = cells[0].strip(), cells[1].strip()
            is_wordy = " " in about and about != name and not about.startswith("http")
            name = f"{about} ({name})" if is_wordy else name
            sets[name] = sets.get(name, frozenset()) | (set(map(spelling_key, cells[2:])) - {""})
        elif len(cells) == 1 and cells[0].strip():
            raise RefusalError(
                f"Line {number} of {path.name} is not a set of genes.",
                "Give a GMT file: on each line a name, a description and the genes, parted by tabs.",
            )
    if not sets:
        raise RefusalError(f"{path.name} holds no set of genes.")
    return sets


def among_markers(sets: GeneSets, markers: Collection[str], catalogue: Catalogue) -> GeneSets:
    """Each set as the markers that are in it, under any of their names: CA125 is MUC16."""
    named = {spelling_key(name): marker for marker in markers for name in (*catalogue[marker].aliases, marker)}
    own = {name: frozenset(named[gene] for gene in genes & named.keys()) for name, genes in sets.items()}
    return {name: members for name, members in own.items() if members}


def enrichment(sets: Mapping[str, frozenset[str]], chosen: Collection[str]) -> list[EnrichedSet]:
    """By the hypergeometric test, the likeliest first. `sets` hold measured markers alone, which are the background."""
    from scipy import stats  # slow to load

    background = frozenset[str]().union(*sets.values())
    picked = background & set(chosen)
    tested = {name: members for name, members in sets.items() if len(members) >= FEWEST_MEASURED}
    if not tested or not 0 < len(picked) < len(background):
        return []
    sizes, hits = zip(*((len(members), sorted(members & picked)) for members in tested.values()), strict=True)
    p_values = stats.hypergeom.sf([len(each) - 1 for each in hits], len(background), sizes, len(picked)).clip(0, 1)
    expected = [size * len(picked) / len(background) for size in sizes]
    terms = map(
        EnrichedSet, tested, sizes, hits, expected, p_values.tolist(), stats.false_discovery_control(p_values).tolist()
    )
    return sorted(terms, key=lambda term: (term.p_value, term.name))
