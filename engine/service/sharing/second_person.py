"""A lab can require that an amended or a Severe report is authorised by someone other than whoever caused it."""

from collections.abc import Collection

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import quoted
from engine.pathway.worklist import SignOff
from engine.service.lab import Lab
from engine.store import register
from engine.store.second_person import who_entered_her_latest_results, who_last_made_her_report_wrong
from engine.store.settings import read_settings
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing


def require_second_person(lab: Lab, is_required: bool) -> None:
    """Turn the rule on or off. It shows as `Settings.second_person`."""
    lab.change(second_person=is_required)


def left_for_another(connection: sa.Connection, account: str, patient_ids: Collection[str]) -> dict[str, str]:
    """Say, by ID, why this account may not authorise her report."""
    if not read_settings(connection).second_person:
        return {}
    rows, reasons = read_worklist(connection, patient_ids), {}
    rows = rows.take((rows.standing == Standing.SEVERE) | (rows.sign_off == SignOff.AMENDED))
    for patient_id, standing in zip(rows.patient_id, rows.standing, strict=True):
        her, opening = register.find(connection, [patient_id]), f"A second person must authorise {quoted(patient_id)}"
        if who_last_made_her_report_wrong(connection, her) == account:
            reasons[patient_id] = f"{opening}: you made the change that her report is amended for."
        elif standing == Standing.SEVERE and who_entered_her_latest_results(connection, her) == account:
            reasons[patient_id] = f"{opening}: her report is Severe, and you entered her latest results."
    return reasons


def refuse_if_left_for_another(connection: sa.Connection, account: str, patient_ids: Collection[str]) -> None:
    for reason in left_for_another(connection, account, patient_ids).values():
        raise RefusalError(reason, "Ask a colleague to sign it.")


def why_another_must_sign(lab: Lab, patient_id: str) -> str:
    """Give the reason why the user may not authorise her draft, or nothing. `authorise` refuses with the same."""
    with lab.database.reading() as connection:
        return left_for_another(connection, lab.actor.account, [patient_id]).get(patient_id, "")
