"""What reaches the printer when printing is cancelled or fails, and what the lab then records."""

import pypdf
import pytest
from PySide6.QtPrintSupport import QPrinter

from engine.cli.labs import lab_at
from engine.core.errors import CancelledError, RefusalError
from engine.core.formatting import today
from engine.core.progress import silent
from engine.reports.letters import LetterKind
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from ovscreen_gui.widgets import spooling


class Jamming(QPrinter):
    def newPage(self):  # noqa: N802
        return False


def owed_now(lab):
    return letters_owed(lab_at(lab.folder), [LetterKind.INVITATION], today())[LetterKind.INVITATION]


@pytest.fixture
def invitations(application, lab, ovscreen, monkeypatch):
    monkeypatch.setattr(spooling, "PRINT_DOTS", 20)
    for her in ("W1", "W2", "W3"):
        assert ovscreen("enrol", her, "--born", "1960-01-01", "--lab", lab.folder).status == 0
    owed = owed_now(lab)
    return letters_to_send(lab_at(lab.folder), lab_at(lab.folder).overview(), owed, owed.letters)


def to_file(path, kind=QPrinter):
    printer = kind()
    printer.setOutputFileName(str(path))
    return printer


def still_owed(lab):
    return [letter.patient_id for letter in owed_now(lab).letters]


@pytest.mark.parametrize(("stage", "share", "sent"), [("Drawing", 0.3, 0), ("Sending", 0.8, 2), ("Never", 0, 3)])
def test_only_what_reached_the_printer_before_cancel_is_logged(invitations, lab, tmp_path, stage, share, sent):
    def cancelling(now, done):
        if now.startswith(stage) and done > share:
            raise CancelledError

    path = tmp_path / "printed.pdf"
    assert spooling.print_batch(to_file(path), invitations, cancelling) == sent
    assert (len(pypdf.PdfReader(path).pages) if path.exists() else 0) == sent
    assert still_owed(lab) == list(invitations.patient_ids[sent:])


def test_a_long_batch_is_drawn_in_parts_and_printed_whole(invitations, tmp_path, monkeypatch):
    monkeypatch.setattr(spooling, "DRAWN_AHEAD", 2)
    assert spooling.print_batch(to_file(path := tmp_path / "printed.pdf"), invitations, silent) == 3
    assert len(pypdf.PdfReader(path).pages) == 3


@pytest.mark.parametrize(("name", "kind"), [("printed.pdf", Jamming), ("missing/printed.pdf", QPrinter)])
def test_a_printer_that_fails_is_reported_and_no_letter_is_logged(invitations, lab, tmp_path, name, kind):
    with pytest.raises(RefusalError, match="did not take"):
        spooling.print_batch(to_file(tmp_path / name, kind), invitations, silent)
    assert len(still_owed(lab)) == 3
