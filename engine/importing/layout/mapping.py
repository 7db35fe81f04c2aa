"""Which column is which, and so the table's shape: a row for each visit, each result or each woman."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.importing.advice import ANY_COLUMN, ignore_option, map_option, sheet_option
from engine.importing.cell_parsers.fields import FIELDS
from engine.importing.cell_parsers.genes import names_a_gene
from engine.importing.cell_parsers.headers import STATED, VAGUE, Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import NOWHERE
from engine.importing.layout.contact_owners import with_only_her_contacts, with_only_her_name
from engine.importing.layout.table import Table
from engine.importing.options import IGNORE, MappingError
from engine.importing.readers.cells import cell_text

ROWS_LOOKED_AT = 200
BESIDE_RESULTS = ("unit", "flag", "qualifier")
EACH_COUNTS = ("death", "withdrawal", "dilution")  # however many columns there are for one
OF_A_REQUEST = ("sample_time", "received", "received_time", "requester", "location")
OF_A_VISIT = (
    "sample_date",
    "age",
    "sample_id",
    "platform",
    "lot",
    "site",
    "menopause",
    "visit_type",
    "result_status",
    "specimen_type",
    *OF_A_REQUEST,
)
# Of several columns for one of these the first will do: no score depends on it, or each is looked through anyway.
INCIDENTAL = (
    "name",
    "given_name",
    "family_name",
    "platform",
    "lot",
    "site",
    "visit_type",
    "histology",
    "followed_to",
    "followed_to_age",
    "test_code",
    "national_id",
    "void_flag",
    "valid_flag",
    "comment",
    "risk_group",
    *("death", "withdrawal", "dilution", "phone", "email", "gp_phone", "gp_email", "order_date", "result_date"),
    "recorded_sex",
    "result_status",
    "specimen_type",
    *OF_A_REQUEST,
    *(
        "address",
        "house",
        "address_part",
        "gp",
        "gp_part",
        "consultant",
        "first_due",
        "cancer_site",
        "cancer_stage",
        "how_found",
    ),
)


@dataclass(frozen=True)
class ResultColumn:
    column: int
    marker: str  # empty where the test column names it
    header_unit: str
    unit_column: int
    flag_column: int
    qualifier_column: int


@dataclass(frozen=True)
class Slot:
    """The columns of one visit. Only a table with a row for each woman has more than one."""

    fields: dict[str, int]
    results: list[ResultColumn]


def assign_roles(table: Table, vocabulary: Vocabulary) -> list[Meaning]:
    """Each column's meaning. Where several could be one field, only those with the clearest name keep it."""
    meanings = [vocabulary.meaning(label) or Meaning(IGNORE) for label in table.labels]
    for needed, stand_in in (("test", "test_code"), ("patient_id", "national_id")):
        if not any(meaning.role == needed for meaning in meanings):
            meanings = [replace(meaning, role=needed) if meaning.role == stand_in else meaning for meaning in meanings]
    clearest: dict[str, int] = {}
    for meaning in meanings:
        clearest[meaning.role] = min(meaning.rank, clearest.get(meaning.role, meaning.rank))
    has_markers = any(meaning.is_marker for meaning in meanings)
    by_result = {"test", "result"} <= set(clearest) or not has_markers

    def keeps(meaning: Meaning) -> bool:
        if meaning.role in ("test", "result") and not by_result:
            return False
        if meaning.role == "dilution" and meaning.about:
            return meaning.about in clearest
        if meaning.role == "address_part":  # "State" is a status, in a file with no address
            return meaning.rank != VAGUE or "address" in clearest
        is_one_of_many = meaning.role in (*BESIDE_RESULTS, *EACH_COUNTS) or meaning.visit is not None or meaning.about
        return bool(is_one_of_many) or meaning.rank == clearest[meaning.role]

    kept = [meaning if keeps(meaning) else replace(meaning, role=IGNORE) for meaning in meanings]
    kept = with_only_her_name(table.labels, with_only_her_contacts(table.labels, kept))
    return _with_one_column_of_groups(table, kept)


def _with_one_column_of_groups(table: Table, meanings: list[Meaning]) -> list[Meaning]:
    """Of "Gene" and "Mutation", the one that names more groups is hers. The other is left for a person to settle."""
    rivals = [
        index
        for index, meaning in enumerate(meanings)
        if meaning.role == "risk_group" and meaning.rank != STATED and meaning.visit is None and not meaning.about
    ]
    if len(rivals) < 2:
        return meanings
    best = max(rivals, key=lambda index: sum(names_a_gene(cell_text(cell)) for cell in set(table.cells[:, index])))
    return [
        replace(each, role=IGNORE) if index in set(rivals) - {best} else each for index, each in enumerate(meanings)
    ]


def find_slots(table: Table, meanings: list[Meaning], vocabulary: Vocabulary) -> list[Slot]:
    columns: dict[str, list[int]] = defaultdict(list)
    for index, meaning in enumerate(meanings):
        if meaning.role != IGNORE:
            columns[meaning.role].append(index)
    carries_results = [role for role in columns if role == "result" or role not in FIELDS]
    _check_complete(table, set(columns), bool(carries_results), vocabulary)

    result_columns = sorted(index for role in carries_results for index in columns[role])
    units, flags, qualifiers = (
        _owners(table, columns.pop(role, []), meanings, result_columns) for role in BESIDE_RESULTS
    )

    def result_column(role: str, index: int) -> ResultColumn:
        beside = (owners.get(index, NOWHERE) for owners in (units, flags, qualifiers))
        return ResultColumn(index, "" if role == "result" else role, meanings[index].unit, *beside)

    return [
        Slot(
            {role: index for role, index in visit.items() if role not in carries_results},
            [result_column(role, index) for role, index in visit.items() if role in carries_results],
        )
        for visit in _visits(table, meanings, columns, carries_results)
    ]


def _visits(
    table: Table, meanings: list[Meaning], columns: dict[str, list[int]], carries_results: list[str]
) -> list[dict[str, int]]:
    """For each visit in a row, the column of each role."""
    when = max(columns.get("sample_date", []), columns.get("age", []), key=len)
    by_woman = len(when) > 1 and any(len(columns[role]) > 1 for role in carries_results)
    numbers = [meanings[index].visit for index in when]
    visits: list[dict[str, int]] = [{} for _ in (when if by_woman else [0])]
    for role, found in columns.items():
        repeats = by_woman and (role in OF_A_VISIT or role in carries_results)
        places = _by_number(role, found, [meanings[index].visit for index in found], numbers) if repeats else {}
        if not places:
            if (len(found) > 1 and role not in INCIDENTAL) or (repeats and role in carries_results):
                if repeats:
                    raise _unnumbered(table, found, carries_results[0])
                raise _ambiguous(table, role, found)
            own = meanings[found[0]]
            if role in carries_results and own.rank != STATED and own.visit not in (None, *numbers):
                raise _may_be(table.labels[found[0]], role)  # with no date of that number, it may be a factor
            places = dict.fromkeys(range(len(visits)), found[0])
        for place, index in places.items():
            visits[place][role] = index
    return visits


def _by_number(role: str, found: list[int], own: list[int | None], numbers: list[int | None]) -> dict[int, int]:
    """A role's column for each visit, by the numbers in the headers. Empty if they do not tell."""
    is_numbered = None not in numbers and len(set(numbers)) == len(numbers)
    if is_numbered and len(set(own)) == len(own) and set(own) <= set(numbers):
        return {numbers.index(number): index for number, index in zip(own, found, strict=True)}
    if own == numbers:
        return dict(enumerate(found))
    is_age_at_entry = role == "age" and len(found) == 1  # the dates give the rest
    return {0: found[0]} if is_age_at_entry else {}


def _owners(table: Table, found: list[int], meanings: list[Meaning], result_columns: list[int]) -> dict[int, int]:
    """For each result column, its column among those `found`: the one that names it, or else its neighbour."""
    if not found or not result_columns:
        return {}
    if len(found) == 1 and meanings[found[0]].role == "unit" and not meanings[found[0]].about:
        return dict.fromkeys(result_columns, found[0])
    stand_before = found[0] < result_columns[0]
    owners: dict[int, int] = {}
    for index in found:
        own = meanings[index]
        named = [c for c in result_columns if (meanings[c].role, meanings[c].visit) == (own.about, own.visit)]
        if own.about and not named:
            continue
        side = [column for column in named or result_columns if (column > index) == stand_before]
        owner = min(side or named or result_columns, key=lambda column: abs(column - index))
        if owner in owners:
            raise _ambiguous(table, own.role, [owners[owner], index])
        owners[owner] = index
    return owners


def _column_of_tests(table: Table, vocabulary: Vocabulary) -> str:
    """The label of a column whose cells name markers."""
    for label, cells in zip(table.labels, table.cells[:ROWS_LOOKED_AT].T, strict=True):
        if any(isinstance(cell, str) and vocabulary.marker(cell)[0] for cell in set(cells)):
            return label
    return ""


def _check_complete(table: Table, roles: set[str], has_results: bool, vocabulary: Vocabulary) -> None:
    missing: dict[str, tuple[str, str]] = {}
    if "patient_id" not in roles:
        missing["the patient ID"] = "patient_id", ANY_COLUMN
    if table.has_visits.any() or not len(table):
        if not roles & {"sample_date", "age"}:
            missing["the sample date or age"] = "sample_date", ANY_COLUMN
        lacks_tests = "test" not in roles and ("result" in roles or not has_results)
        tests = _column_of_tests(table, vocabulary) if lacks_tests else ""
        if tests or (lacks_tests and has_results):
            missing["the test that each result is of"] = "test", tests or ANY_COLUMN
        if not has_results and (tests or "test" in roles):
            missing["the result"] = "result", ANY_COLUMN
        elif not has_results:
            missing[f"a marker such as {vocabulary.lead}"] = vocabulary.lead, ANY_COLUMN
    if missing:
        sheets, others = (list(map(quoted, filter(None, names))) for names in (table.letters, table.unread_sheets))
        where = f"the sheet {listed(sheets)} of {table.name}" if sheets and others else table.name
        option = map_option(dict(missing.values()))
        advice = f"Its columns are {listed(list(map(quoted, table.labels)), most=15)}. Name them with {option}."
        raise MappingError(
            f"No column of {where} is recognised as {listed(list(missing), last_joint='or')}.",
            f"{advice} Or choose {listed(others, last_joint='or')} with {sheet_option()}." if others else advice,
        )


def refuse_tables_side_by_side(table: Table, unaided: Vocabulary, roles: Mapping[str, str]) -> None:
    """No mapping could read both, and one that chose an ID would give the second table's results to the first's women.

    `unaided` knows the headers alone, without the user's `roles`.
    """
    named = [meaning.role if (meaning := unaided.meaning(label)) else IGNORE for label in table.labels]
    for first, second in pairwise(index for index, role in enumerate(named) if role == "patient_id"):
        shift = second - first
        results = [
            index
            for index, role in enumerate(named[:-shift])
            if role and (role == "result" or role not in FIELDS) and role == named[index + shift]
        ]
        if (table.cells[:, first] != table.cells[:, second]).any() and any(
            IGNORE not in (roles.get(table.labels[index]), roles.get(table.labels[index + shift])) for index in results
        ):
            raise RefusalError(
                f"{table.name} has two tables side by side, with IDs in {quoted(table.labels[first])} and "
                f"{quoted(table.labels[second])}.",
                "Move the second beneath the first, or to a sheet of its own.",
            )


def refuse_near_misses(table: Table, meanings: list[Meaning], vocabulary: Vocabulary, unread: set[str]) -> None:
    """A column of numbers under "HE4 (repeat)" must not be passed over, where the file has no other of that marker."""
    for label, meaning, cells in zip(table.labels, meanings, table.cells[:ROWS_LOOKED_AT].T, strict=True):
        named = vocabulary.meaning(label)
        is_free = meaning.role == IGNORE and (named is None or named.role == "dilution")
        alike = [marker for marker in vocabulary.markers_in(label) if marker in unread] if is_free else []
        if alike and not mentions(label, "other_specimens", "clerical_headers"):
            values = [read_result(cell, ".").value for cell in cells if not is_blank(cell)]
            if 2 * sum(value == value for value in values) > len(values):
                raise _may_be(label, alike[0])


def _may_be(label: str, role: str) -> MappingError:
    return MappingError(
        f"The column {quoted(label)} may be {'the result' if role == 'result' else role}.",
        f"Say so with {map_option({role: label})}, or use {ignore_option(label)}.",
    )


def _unnumbered(table: Table, found: list[int], marker: str) -> MappingError:
    labels = listed([quoted(table.labels[index]) for index in found])
    return MappingError(
        f"Each row holds several visits, and it is not clear which of them {labels} belongs to.",
        f"Number the columns to match the visits (Date 1, {marker} 1, Date 2, {marker} 2), "
        f"or use {ignore_option(ANY_COLUMN)}.",
    )


def _ambiguous(table: Table, role: str, found: list[int]) -> MappingError:
    labels = listed([quoted(table.labels[index]) for index in found])
    title = FIELDS[role].title.lower().replace("id", "ID") if role in FIELDS else role
    return MappingError(
        f"The columns {labels} could each be the {title}.",
        f"Choose one with {map_option({role: table.labels[found[0]]})}.",
    )
