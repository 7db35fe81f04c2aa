"""For survey.py: a lab of any size in which a service has been at work."""

import numpy as np
import pandas as pd

from engine.core.formatting import today
from engine.core.outputs import write_table
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.importing.options import ImportOptions
from engine.pathway.calls import Need
from engine.reports.letters import LetterKind
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import open_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.reporting.signing import authorise, routine_drafts
from engine.simulation.invented_people import invented_details
from engine.simulation.presets import working_lab

NEW_RESULT_DAYS = 21


def write_files(folder, women):
    write_table(folder / "all.csv", working_lab(women, pd.Timestamp.today().date(), seed=31), silent)
    table = pd.read_csv(folder / "all.csv", dtype=str).drop(columns="outcome")
    ids = table.patient_id.to_numpy(dtype=object)
    table = table.assign(**invented_details(ids), sample_id=[f"S{row}" for row in range(len(table))])
    letters = str.maketrans("0123456789", "aeioubdklm")
    table["name"] += [her[-5:].translate(letters) for her in ids]  # or most would be namesakes
    is_new = pd.to_datetime(table.sample_date) > pd.Timestamp.today() - pd.Timedelta(days=NEW_RESULT_DAYS)
    table.loc[table.index[is_new][::20], "CA125"] = "3 5"  # to be held
    table[~is_new].to_csv(folder / "history.csv", index=False)
    table[is_new].to_csv(folder / "new.csv", index=False)


def build(folder, women):
    """One in ten has a note, and one in fifty a signed report. Half of those have had their letter."""
    folder.mkdir(parents=True)
    write_files(folder, women)
    lab = Lab(folder / "lab")
    lab.change(name="A busy lab", address="1 High Street")
    for name in ("history", "new"):
        upload, options = open_upload(folder / f"{name}.csv", silent), ImportOptions(is_history=name == "history")
        commit_import(lab, preview_import(lab, upload, options, silent), silent)
    listed = lab.overview().worklist
    record_event(lab, listed.patient_id[::10].tolist(), EventKind.NOTE, today(), silent, note="Prefers mornings")
    for her in listed.patient_id[listed.need == Need.SCAN][::4]:
        record_event(lab, [her], EventKind.SCAN_NORMAL, today(), silent)
    record_event(lab, listed.patient_id[:3].tolist(), EventKind.DISCUSS, today(), silent, note="Another scan?")
    drafts = routine_drafts(lab)
    authorise(lab, drafts.take(np.argsort(-drafts.day)[: women // 50]).as_shown, "A. Signer", "", silent)
    (owed,) = letters_owed(lab, [LetterKind.RESULT], today()).values()
    letters_to_send(lab, lab.overview(), owed, owed.letters[::2]).save_in(folder / "letters", silent)
