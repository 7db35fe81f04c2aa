"""The checks that need no lab, in the order in which their causes are worth hearing."""

import datetime as dt
from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.columns import distinct, is_among, known, map_distinct
from engine.core.formatting import counted, to_day
from engine.importing.cell_parsers.national_numbers import fault_in_number
from engine.importing.checks.alarms import note_alarms, spare_old_history
from engine.importing.checks.cancer_sites import doubt_cancer_sites
from engine.importing.checks.departures import note_departures
from engine.importing.checks.dilutions import read_dilutions
from engine.importing.checks.dummies import ask_about_dummies
from engine.importing.checks.odd_cells import note_odd_cells
from engine.importing.checks.placeholders import doubt_codes
from engine.importing.checks.remarks import note_remarks
from engine.importing.checks.risk_groups import ask_about_unknown_groups
from engine.importing.checks.scales import doubt_logarithms, doubt_scales
from engine.importing.checks.sexes import ask_about_other_sex
from engine.importing.checks.statuses_and_comments import weigh_objections
from engine.importing.checks.times import hold_bad_times, hold_late_receipts
from engine.importing.checks.unsettled import hold_telling_words
from engine.importing.incoming import Expectation, Incoming
from engine.importing.options import Customs

_HELD_IN_THEIR_TURN = ("patient_id", "date_of_birth", "sample_date", "age", "first_due", "test")


def _hold_bad_results(incoming: Incoming, needed: set[str]) -> None:
    """A bad result holds its row if it is a needed marker's. Any other marker's is kept as words, unscored."""
    read = incoming.read
    entry, faulty = read.results.entry, known(read.causes)
    holding = np.flatnonzero(faulty & is_among(read.results.marker, needed))
    incoming.holds.add(entry[holding], read.place[holding], lambda at: read.causes[holding[at]])
    if len(unscored := np.setdiff1d(np.flatnonzero(faulty), holding)):
        first = unscored[0]
        incoming.notices.append(
            f"{counted(len(unscored), 'result')} of markers that the model does not use could not be taken, and will "
            f"stand as written. {incoming.origin.address(entry[first], read.place[first])}: {read.causes[first]}"
        )


def _hold_bad_national_numbers(incoming: Incoming, kind: str) -> None:
    field = "patient_id" if incoming.is_id_national else "national_id"
    numbers = incoming.entries.patient_id if incoming.is_id_national else incoming.particulars.national_id
    if kind:
        causes = map_distinct(numbers, partial(fault_in_number, kind))
        incoming.hold(known(causes), field, causes.__getitem__)


def check_by_themselves(incoming: Incoming, expected: Expectation, customs: Customs, today: dt.date) -> None:
    """Hold, leave out or ask about each entry that cannot be believed as it stands."""
    catalogue, needed, levels = expected.catalogue, expected.needed, expected.critical_levels
    woman = distinct(incoming.entries.patient_id)[0]
    incoming.risk_groups = customs.risk_groups
    incoming.hold_faults("patient_id")
    incoming.hold(~known(incoming.entries.patient_id), "patient_id", "There is no patient ID.")
    hold_bad_times(incoming, woman, today)
    hold_late_receipts(incoming, may_be_banked=expected.reads_outcomes)
    incoming.hold_faults("test")
    _hold_bad_national_numbers(incoming, customs.national_number)
    ask_about_dummies(incoming)

    if customs.is_a_lab:
        note_departures(incoming, expected.disease.sites)
        doubt_cancer_sites(incoming, expected.disease.sites)
        note_odd_cells(incoming, woman, customs)
    read_dilutions(incoming, catalogue, needed)
    note_alarms(incoming, catalogue, needed, levels)
    is_old = spare_old_history(incoming, woman, to_day(today))
    weigh_objections(incoming, catalogue, customs, needed, is_old)
    codes, doubted = doubt_codes(incoming, woman, catalogue), doubt_scales(incoming, woman, catalogue, levels)
    incoming.options = replace(incoming.options, codes=codes, doubted=doubted)
    doubt_logarithms(incoming.read, catalogue)
    _hold_bad_results(incoming, needed)

    if expected.disease.eligible.sex != "any":
        among = incoming.is_offered & (incoming.entries.is_visit | customs.is_a_lab)
        ask_about_other_sex(incoming, among, expected.disease)
    for field in (field for field in incoming.faults if field not in _HELD_IN_THEIR_TURN):
        incoming.hold_faults(field)
    ask_about_unknown_groups(incoming, woman, customs.risk_groups)
    if not (customs.is_a_lab or expected.reads_outcomes):
        hold_telling_words(incoming)
    note_remarks(incoming, catalogue)
    incoming.skipped &= ~incoming.is_note
