"""A held row as a lab stores it, so that it can be corrected later without its file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SavedRow:
    key: int  # of its entry
    file_name: str
    file_hash: str
    layout: str  # from `Origin.describe`
    sheet: str
    row: int
    is_visit: bool
    cells: str  # from `Origin.as_received`
    patient_id: str
    cell: str
    cause: str
