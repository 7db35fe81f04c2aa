"""Random cohorts, written in random shapes and spellings, are read back exactly."""

import csv
import datetime as dt
import random

import pytest
from support.files import save_workbook

NAMES = {
    "id": ["patient_id", "MRN", "Subject ID", "PATIENT NO"],
    "birth": ["date_of_birth", "DOB", "Birth date"],
    "date": ["sample_date", "Collected", "Date"],
    "CA125": ["CA125", "CA-125 (kU/L)", "ca 125"],
    "HE4": ["HE4", "HE-4 (pmol/L)"],
}
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%d/%m/%Y %H:%M", "%B %d, %Y", "serial"]


def random_cohort(chance):
    """Visits as (ID, birth, date, CA125, HE4). Each first visit falls after the 12th, which settles the order."""
    visits = []
    for number in chance.sample(range(1, 9999), chance.randint(2, 8)):
        patient_id = chance.choice([f"{number:07d}", f"P-{number}", f"{number}{10**17}", f"é{number}"])
        birth = dt.date(chance.randint(1940, 1965), chance.randint(1, 12), chance.randint(1, 28))
        date = dt.date(chance.randint(2005, 2015), chance.randint(1, 12), chance.randint(13, 28))
        for _ in range(chance.randint(2, 5)):
            ca125 = chance.choice([round(chance.uniform(6, 40), 1)] * 8 + [round(chance.uniform(1000, 30000), 1), "<2"])
            visits.append(
                (patient_id, birth, date, ca125, chance.choice([round(chance.uniform(35, 130), 1)] * 4 + [None]))
            )
            date += dt.timedelta(chance.randint(60, 500))
    return visits


def lay_out(chance, visits):
    names = {field: chance.choice(spellings) for field, spellings in NAMES.items()}
    shape = chance.choice(["visit", "blocks", "result", "woman"])
    if shape == "woman":
        women = {}
        for visit in visits:
            women.setdefault(visit[:2], []).extend(visit[2:])
        most = max(map(len, women.values()))
        pattern = chance.choice(["{name} {number}", "{name}_{number}", "Visit {number} {name}"])
        numbered = [
            pattern.format(name=names[f], number=n + 1) for n in range(most // 3) for f in ("date", "CA125", "HE4")
        ]
        return [names["id"], names["birth"], *numbered], [
            [*who, *cells] + [None] * (most - len(cells)) for who, cells in women.items()
        ]
    if shape == "result":
        header = [names["id"], names["birth"], names["date"], "Test", "Result", "Units"]
        tests = (("CA 125", 3, "kU/L"), ("HE4", 4, "pmol/L"))
        rows = [[*visit[:3], test, visit[at], unit] for visit in visits for test, at, unit in tests if visit[at]]
    else:
        header, rows = list(names.values()), [list(visit) for visit in visits]
    if shape == "blocks":
        rows = [row if not n or visits[n - 1][0] != row[0] else [None, None, *row[2:]] for n, row in enumerate(rows)]
    else:
        chance.shuffle(rows)
    order = chance.sample(range(len(header)), len(header))
    return [header[at] for at in order], [[row[at] for at in order] for row in rows]


HARMLESS = [
    (["Status", "Result status", "Befundstatus", "Field 7"], ["Final", "Authorised", "Corrected", "freigegeben"]),
    (["Specimen", "Sample type", "Matériel", "Field 8"], ["Serum", "Plasma (EDTA)", "Venous blood", "Sérum"]),
    (["voided", "Is deleted", "Storniert"], ["false", "N", "0", None]),
    (["Comments", "Bemerkung", "Field 9"], ["Not haemolysed", "Copy to GP", None, None, None, None]),
    (["Ward", "Location", "Yksikko"], ["Gynae OP", "Ward 4", "GP"]),
    (["Priority"], ["Routine"] * 9 + ["Urgent"]),
    (["Clinical details"], ["Ascites", "Bloating", "Screening", None]),
    (["Marital status", "Smoking status"], ["Single", "Never", "Former"]),
    (["Sex", "Gender"], ["F", "Female"]),
    (["Haemolysis index", "Rack"], ["3", "12", "0"]),
    (["Reference range"], ["<35", "0-35"]),
]
HARMFUL = [
    (["Status", "Estado", "Field 1"], "Final", ["Cancelled", "Entered in error", "zurueckgezogen", "Preliminary", "X"]),
    (["Specimen", "Material", "Field 2"], "Serum", ["Ascites", "Peritoneal fluid", "Zystenpunktat", "Other"]),
    (["OBX-11", "Report status"], "F", ["X", "W", "P"]),
    (["Void", "isDeleted", "Annulé"], "N", ["Y", "true", "1", "perhaps"]),
    (["Valid", "Reportable"], "yes", ["no", "0"]),
    (["Lab comment", "Uwagi", "Field 3"], None, ["Wrong patient", "grossly haemolysed", "Probe verwechselt"]),
]


def with_harmless_columns(chance, header, rows):
    extra = [(chance.choice(names), values) for names, values in chance.sample(HARMLESS, chance.randint(0, 6))]
    return [*header, *(name for name, _ in extra)], [[*row, *(chance.choice(v) for _, v in extra)] for row in rows]


def write(chance, folder, header, rows):
    as_text = chance.random() < 0.7
    date_format, comma, grouped = chance.choice(DATE_FORMATS), chance.random() < 0.4, chance.random() < 0.5

    def spelt(cell):
        if isinstance(cell, dt.date):
            return str((cell - dt.date(1899, 12, 30)).days) if date_format == "serial" else cell.strftime(date_format)
        if isinstance(cell, float):
            text = f"{cell:,.1f}" if grouped else str(cell)
            return text.translate(str.maketrans(".,", ",.")) if comma else text
        return cell

    rows = [list(map(spelt, row)) for row in rows] if as_text else rows
    for furniture in ([], header):
        if chance.random() < 0.4:
            rows.insert(chance.randrange(1, len(rows)), furniture)
    table = [["Tumour marker extract"], []] * (chance.random() < 0.5) + [header, *rows]
    table += [[], ["End of report"]] * (chance.random() < 0.5)
    if not as_text or chance.random() < 0.3:
        return [save_workbook(folder / "cohort.xlsx", {"Results": table})]
    path, encoding = folder / "cohort.csv", chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    with path.open("w", newline="", encoding=encoding) as stream:
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(stream, delimiter=chance.choice(",;\t"), quoting=quoting).writerows(table)
    return [path, "--encoding", encoding] if encoding == "cp1252" else [path]


def as_reported(value):
    return f"{value:g}" if isinstance(value, float) else value or ""


@pytest.mark.parametrize("seed", range(200))
def test_a_random_cohort_in_a_random_shape_is_read_back_exactly(ovscreen, tmp_path, seed):
    chance = random.Random(seed)
    visits = random_cohort(chance)
    outcome = ovscreen("score", *write(chance, tmp_path, *with_harmless_columns(chance, *lay_out(chance, visits))))
    assert (outcome.status, "Question" in outcome.err) == (0, False), outcome.err
    assert [(r["patient_id"], r["sample_date"], float(r["age"]), r["CA125"], r["HE4"]) for r in outcome.rows] == sorted(
        (patient_id, date.isoformat(), round((date - birth).days / 365.25, 3), as_reported(ca125), as_reported(he4))
        for patient_id, birth, date, ca125, he4 in visits
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_result_with_one_harmful_cell_beside_it_is_never_scored(ovscreen, tmp_path, seed):
    chance = random.Random(seed)
    visits = random_cohort(chance)
    place, harmed = chance.randrange(len(visits)), 410.5
    visits[place] = (*visits[place][:3], harmed, visits[place][4])
    header, rows = with_harmless_columns(chance, *lay_out(chance, visits))
    names, good, bad = chance.choice(HARMFUL)
    rows = [[*row, chance.choice(bad) if harmed in row else good] for row in rows]
    outcome = ovscreen("score", *write(chance, tmp_path, [*header, chance.choice(names)], rows))
    assert (outcome.status, "Question" in outcome.err) == (3, True), outcome.err
    assert [row["risk"] for row in outcome.rows if row["CA125"] == str(harmed)] == [""]
    assert all(row["risk"] for row in outcome.rows if row["patient_id"] != visits[place][0])


@pytest.mark.parametrize("seed", range(10))
def test_risks_do_not_depend_on_the_order_of_rows(score, seed):
    chance = random.Random(seed)
    lines = [",".join(str(cell or "") for cell in visit) for visit in random_cohort(chance)]
    header = "patient_id,date_of_birth,sample_date,CA125,HE4"
    in_order = score("\n".join([header, *lines]))
    assert all(in_order.column("risk"))
    assert score("\n".join([header, *chance.sample(lines, len(lines))])).out == in_order.out
