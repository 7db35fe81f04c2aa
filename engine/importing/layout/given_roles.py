"""Put together the roles that people have given to a table's columns, now and for earlier files."""

import re
from collections.abc import Mapping, Sequence

from engine.importing.cell_parsers.headers import VAGUE, Vocabulary
from engine.importing.layout.mapping import BESIDE_RESULTS, INCIDENTAL
from engine.importing.options import IGNORE


def _is_one_of_a_kind(label: str, role: str, labels: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Say whether no other column can have the role as well. Tests can, and the columns of numbered visits."""
    is_numbered = re.search(r"(?:^|[\W_])\d{1,3}(?:$|[\W_])", label) and not vocabulary.markers_in(label)
    return label in labels and not is_numbered and role not in (IGNORE, *INCIDENTAL, *BESIDE_RESULTS)


def combine_roles(
    labels: Sequence[str], unaided: Vocabulary, by_name: Mapping[str, str], *surer: Mapping[str, str]
) -> dict[str, str]:
    """Add to the roles that a lab remembers `by_name` those that are `surer`, the surest last.

    A name's role gives way to a plain header for the same field: "Name" stood in for the ID only where there was none.
    Two columns for one marker both keep it, so that the user is asked.
    """
    plain = {label: meaning for label in labels if (meaning := unaided.meaning(label)) and meaning.rank != VAGUE}
    roles = dict(by_name)
    for label, role in by_name.items():
        rivals = [other for other, meaning in plain.items() if meaning.role == role and other not in by_name]
        if rivals and _is_one_of_a_kind(label, role, labels, unaided):
            if plain[rivals[0]].is_marker:
                roles |= dict.fromkeys(rivals, role)
            else:
                del roles[label]
    for chosen in surer:
        taken = {role for label, role in chosen.items() if _is_one_of_a_kind(label, role, labels, unaided)}
        roles = {label: role for label, role in roles.items() if role not in taken or label not in labels} | dict(
            chosen
        )
    return roles
