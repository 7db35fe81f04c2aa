"""The test of all three rules: nonsense in a header or a cell makes no list calmer, and lets nothing more out.

Only a person who has been asked may see a calmer list, and then nothing reassuring leaves for the woman concerned.
"""

import csv
import datetime as dt
import io
import random
import string

import pytest

from engine.core.errors import RefusalError
from engine.core.formatting import today
from engine.core.progress import silent
from engine.reports.letters import LetterKind
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.letters.owed import letters_owed
from engine.service.reporting.signing import routine_drafts
from engine.service.waiting import read_waits
from engine.store import register

WHO = ("Patient ID", "DOB", "Name")
# A column, what it usually says, and what it may say of one woman.
BESIDE = [
    ("Status", "Final", ["Cancelled", "Preliminary"]),
    ("Specimen", "Serum", ["Ascites"]),
    ("Void", "N", ["Y"]),
    ("Comment", "", ["Wrong patient", "Haemolysed", "greater than 5000", "Patient has died", "Repeat advised"]),
    ("Gene", "", ["BRCA1", "BRCA2"]),
    ("Gene (choice=BRCA2)", "Unchecked", ["Checked"]),
    ("Date of death", "", ["2026-01-05"]),
    ("Opted out", "No", ["Yes"]),
    ("Sex", "F", ["M"]),
    ("CA125 diluted", "", ["1480"]),
    ("Qualifier", "", [">"]),
    ("Menopause", "Post", ["Pre"]),
]


def a_file(chance):
    """Give its rows with the header first, and the cells that say something unusual."""
    beside, by_result = chance.sample(BESIDE, 3), chance.random() < 0.3
    header = [*WHO, "Sample date", *(["Test", "Result"] if by_result else ["CA125", "HE4"])]
    rows, unusual = [[*header, *(name for name, _, _ in beside)]], []
    for number in range(4):
        for years_ago in (1, 0):
            when = dt.date.today() - dt.timedelta(10 + 365 * years_ago)
            result = chance.choice(["12.5"] * 4 + ["4800", "above range", "90"]) if not years_ago else "12.1"
            row = [f"W{number}", f"195{number}-01-21", f"Ada {'ABCD'[number]}sh", str(when)]
            row += ["CA125", result] if by_result else [result, "55"]
            unusual += [(len(rows), len(row) - 2), (len(rows), len(row) - 1)] if result != "12.1" else []
            for place, (_, usual, others) in enumerate(beside):
                is_hers = place == number and not years_ago
                unusual += [(len(rows), len(row))] if is_hers else []
                row.append(chance.choice(others) if is_hers else usual)
            rows.append(row)
    return rows, unusual


class Outcome:
    def __init__(self, folder, rows):
        stream = io.StringIO()
        csv.writer(stream).writerows(rows)
        lab = Lab(folder)
        seen = preview_import(lab, paste_upload(stream.getvalue(), silent), ImportOptions(), silent)
        commit_import(lab, seen, silent)
        overview = lab.overview()
        women = overview.worklist
        self.alarm = {
            her: (women.is_urgent[n], women.need[n], -women.due_day[n]) for n, her in enumerate(women.patient_id)
        }
        self.signed = set(routine_drafts(lab).patient_id)
        owed = letters_owed(lab, [LetterKind.REMINDER], today() + 800)[LetterKind.REMINDER]
        self.reminded = {letter.patient_id for letter in owed.letters}
        with lab.database.reading() as connection:
            waits = read_waits(connection, register.everyone(connection))
        self.asked = {row.patient_id for row in overview.held_rows} | set(waits)


@pytest.mark.parametrize("seed", range(12))
def test_nonsense_calms_no_list_and_lets_nothing_out_unless_a_person_is_asked(tmp_path, seed):
    chance = random.Random(seed)
    rows, unusual = a_file(chance)
    plain = Outcome(tmp_path / "plain", rows)
    headers = [(0, column) for column in range(len(WHO), len(rows[0]))]
    for number, (row, column) in enumerate([*chance.sample(headers, 2), *chance.sample(unusual, 2)]):
        spoilt = [list(each) for each in rows]
        spoilt[row][column] = "Qz" + "".join(chance.choices(string.ascii_lowercase, k=6))
        try:
            now = Outcome(tmp_path / str(number), spoilt)
        except RefusalError:
            continue
        where = (rows[0][column], rows[row][column])
        calmer = {her for her, was in plain.alarm.items() if her not in now.alarm or now.alarm[her] < was}
        assert (calmer | (now.reminded - plain.reminded)) <= now.asked, where
        assert (now.signed <= plain.signed, now.signed & now.asked) == (True, set()), where
