"""The watched folder. A file is read once it has stopped growing, and is then moved into a folder inside it."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.columns import known
from engine.core.datafiles import read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.core.outputs import unused_path
from engine.core.progress import silent
from engine.domain.details import OF_HER_CANCER
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import State
from engine.hl7.segments import is_hl7, narrowed
from engine.importing.options import IGNORE, ImportOptions
from engine.importing.readers.messages import LARGEST_FILE_OF_MESSAGES
from engine.service.imports.reading import Upload
from engine.service.imports.storing import import_unseen, open_for_lab, preview_import
from engine.service.lab import Lab
from engine.service.link.reading import as_unreadable, in_words
from engine.service.link.receiving import log_fault, store_file
from engine.store import messages
from engine.store.messages import LogWriter
from engine.store.permissions import Permission

READ_FOLDER = "read"
STILL_SECONDS = 1.5
UNFINISHED_SECONDS = 10  # for a file that looks as if more is to come
KEPT_SECONDS = 600  # a file of messages is watched for so long after it is read, in case its writer had only paused
ABANDONED_SECONDS = 600  # for a file that still has the name under which it was written
TABLE = "table"  # in the log, in place of a message's kind
_STILL_BEING_WRITTEN = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini", ".ds_store", ".directory")
_OF_AN_OUTCOME = ("outcome", "diagnosis_date", "diagnosis_age", "histology", "cancer_site", "cancer_stage", "how_found")
_BY_HAND = f"The file is in the inbox's folder “{READ_FOLDER}”: import it from there."


@dataclass
class _Watched:
    stamp: tuple[int, int]  # its size and the time of its last change
    since: float
    is_read: bool = False
    has_messages: bool = False


def _looks_unfinished(content: bytes) -> bool:
    is_text = b"\0" not in content[:1000]
    opens_a_batch = content.lstrip()[:3] in (b"FHS", b"BHS") and b"TS|" not in content[-200:]
    return not content or opens_a_batch or (is_text and not content.endswith((b"\r", b"\n", b"\x1c")))


def _without_outcomes(lab: Lab, upload: Upload) -> tuple[Upload, list[str]]:
    """The link's own role records no outcome. Leave those columns out, so that the results need not wait for them."""
    if Permission.RECORD_OUTCOMES in lab.actor.permissions:
        return upload, []
    seen = preview_import(lab, upload, upload.options, silent)
    plan, labels = seen.ready(), seen.table.labels if seen.table else []
    new = plan.added.entries
    has_outcome = (known(new.outcome) | known(new.diagnosis_day) | known(new.diagnosis_age)).any()
    if not has_outcome and not any(each.detail in OF_HER_CANCER for _, each in plan.statements):
        return upload, []
    left_out = [label for label, role in zip(labels, seen.roles, strict=True) if role in _OF_AN_OUTCOME]
    return replace(upload, options=replace(upload.options, roles=dict.fromkeys(left_out, IGNORE))), left_out


def _import_table(lab: Lab, path: Path, digest: str) -> None:
    """Import a workbook or a text table. One that needs an answer first waits for a person."""
    with lab.database.reading() as connection:
        if messages.is_logged(connection, digest):
            return
    heading = ("", "", TABLE)
    try:
        with as_unreadable():
            upload = replace(open_for_lab(lab, path, silent), options=ImportOptions(enrols=False))
            upload, left_out = _without_outcomes(lab, upload)
        with lab.database.changing(Permission.RECEIVE) as change, as_unreadable():
            tally = import_unseen(change, lab, upload).tally
            asked = f" It asks {counted(len(tally.questions), 'question')}." if tally.questions else ""
            told = " ".join([f"{tally.equation()}.{asked}", *tally.notices])
            if left_out:
                told += (
                    f" The link records no outcome, so it left out {listed(list(map(quoted, left_out)))}. {_BY_HAND}"
                )
            state = State.FAILED if left_out else State.READ
            messages.add_incoming(change.connection, path.name, digest, b"", heading, state, told)
    except RefusalError:
        raise
    except Exception as error:
        told = f"{in_words(error)} {_BY_HAND}"
        with closing(LogWriter(lab.database)) as writer, writer.writing() as connection:
            messages.add_incoming(connection, path.name, digest, b"", heading, State.FAILED, told)


class Inbox:
    def __init__(self, lab: Lab, link: LinkSettings) -> None:
        self._lab, self._link, self._folder = lab, link, Path(link.inbox)
        self._watched: dict[Path, _Watched] = {}
        self._first_look: float | None = None
        self.has_caught_up = False  # with the files that lay there at the start

    def _files(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        read = self._folder / READ_FOLDER
        for path in (*self._folder.iterdir(), *(read.iterdir() if read.is_dir() else ())):
            name = path.name.lower()
            is_the_systems = (
                name in _OF_THE_SYSTEM or name.startswith(("~$", ".~lock.", "._")) or name.endswith(".lock")
            )
            with suppress(FileNotFoundError):
                if path.is_file() and not is_the_systems:
                    found = path.stat()
                    yield path, (found.st_size, found.st_mtime_ns)

    def _read(self, writer: LogWriter, path: Path, watched: _Watched) -> None:
        still = time.monotonic() - watched.since
        try:
            content = read_limited(path, LARGEST_FILE_OF_MESSAGES)
        except RefusalError as refusal:  # such as that its writer has it locked
            if still > UNFINISHED_SECONDS:
                log_fault(writer, path.name, str(refusal))
            return
        if len(content) != watched.stamp[0] or (_looks_unfinished(narrowed(content)) and still < UNFINISHED_SECONDS):
            return
        watched.has_messages = is_hl7(content)
        if watched.has_messages:
            store_file(writer, path.name, content, self._link)
        elif content.strip():
            _import_table(self._lab, path, hashlib.sha256(content).hexdigest())
        watched.is_read = True

    @staticmethod
    def _wait_for_its_name(writer: LogWriter, path: Path, watched: _Watched) -> None:
        """Its writer may have stopped part of the way through, so it is for a person to say that it is whole."""
        if watched.stamp[0] and time.monotonic() - watched.since >= ABANDONED_SECONDS:
            told = f"{quoted(path.name)} is not read, because its name says that it is still being written."
            log_fault(writer, path.name, f"{told} If it is whole, rename it. If not, delete it and have it sent again.")
            watched.since = time.monotonic()

    def _tidy(self, path: Path, watched: _Watched) -> None:
        """The lab has its messages, and a stranger's must not outlive their purge. A table is its user's to delete."""
        with suppress(OSError):  # it is tried again
            if path.parent == self._folder:
                (self._folder / READ_FOLDER).mkdir(exist_ok=True)
                self._watched[path.rename(unused_path(self._folder / READ_FOLDER / path.name))] = self._watched.pop(
                    path
                )
            elif watched.has_messages and time.monotonic() - watched.since > KEPT_SECONDS:
                path.unlink()

    def look(self) -> None:
        """Store whatever has stopped growing. A file or a folder that cannot be read is not awaited for long."""
        now = time.monotonic()
        if self._first_look is None:
            self._first_look = now
        try:
            self.has_caught_up |= self._store_all(now)
        finally:
            self.has_caught_up |= now - self._first_look > UNFINISHED_SECONDS

    def _store_all(self, now: float) -> bool:
        """Take the oldest first, and say whether no file is left to read."""
        with closing(LogWriter(self._lab.database)) as writer:
            try:
                found = dict(sorted(self._files(), key=lambda each: (each[1][1], each[0])))
            except OSError as error:
                log_fault(writer, "inbox", f"The inbox, {self._folder}, cannot be read: {error.strerror}.")
                return False
            earlier, is_done = self._watched, True
            self._watched = {
                path: earlier[path] if path in earlier and earlier[path].stamp == stamp else _Watched(stamp, now)
                for path, stamp in found.items()
            }
            for path, watched in list(self._watched.items()):
                if path.name.startswith(".") or path.suffix.lower() in _STILL_BEING_WRITTEN:
                    self._wait_for_its_name(writer, path, watched)
                    continue
                if not watched.is_read and now - watched.since >= STILL_SECONDS:
                    self._read(writer, path, watched)
                if watched.is_read:
                    self._tidy(path, watched)
                is_done &= watched.is_read
            return is_done
