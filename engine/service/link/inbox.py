"""The watched folder. A file is read once it has stopped growing, and is then moved into a folder inside it."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.datafiles import read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import counted
from engine.core.outputs import unused_path
from engine.core.progress import silent
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import State
from engine.hl7.segments import is_hl7
from engine.importing.options import ImportOptions
from engine.importing.readers.messages import LARGEST_FILE_OF_MESSAGES
from engine.service.imports.storing import import_unseen, open_for_lab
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
TABLE = "table"  # in the log, in place of a message's kind
_STILL_BEING_WRITTEN = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".lock")
_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini")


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


def _import_table(lab: Lab, path: Path, digest: str) -> None:
    """Import a workbook or a text table. One that needs an answer first waits for a person."""
    with lab.database.reading() as connection:
        if messages.is_logged(connection, digest):
            return
    heading = ("", "", TABLE)
    try:
        with as_unreadable():
            upload = replace(open_for_lab(lab, path, silent), options=ImportOptions(enrols=False))
        with lab.database.changing(Permission.IMPORT) as change, as_unreadable():
            tally = import_unseen(change, lab, upload).tally
            asked = f" It asks {counted(len(tally.questions), 'question')}." if tally.questions else ""
            told = " ".join([f"{tally.equation()}.{asked}", *tally.notices])
            messages.add_incoming(change.connection, path.name, digest, b"", heading, State.READ, told)
    except RefusalError:
        raise
    except Exception as error:
        told = f"{in_words(error)} The file is in the inbox's folder “{READ_FOLDER}”: import it from there."
        with closing(LogWriter(lab.database)) as writer, writer.writing() as connection:
            messages.add_incoming(connection, path.name, digest, b"", heading, State.FAILED, told)


class Inbox:
    def __init__(self, lab: Lab, link: LinkSettings) -> None:
        self._lab, self._link, self._folder = lab, link, Path(link.inbox)
        self._watched: dict[Path, _Watched] = {}

    def _files(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        read = self._folder / READ_FOLDER
        for path in (*self._folder.iterdir(), *(read.iterdir() if read.is_dir() else ())):
            is_passing = path.name.startswith((".", "~$")) or path.suffix.lower() in _STILL_BEING_WRITTEN
            with suppress(FileNotFoundError):
                if path.is_file() and not is_passing and path.name.lower() not in _OF_THE_SYSTEM:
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
        if len(content) != watched.stamp[0] or (_looks_unfinished(content) and still < UNFINISHED_SECONDS):
            return
        watched.has_messages = is_hl7(content)
        if watched.has_messages:
            store_file(writer, path.name, content, self._link)
        elif content.strip():
            _import_table(self._lab, path, hashlib.sha256(content).hexdigest())
        watched.is_read = True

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
        """Store whatever has stopped growing, the oldest first."""
        with closing(LogWriter(self._lab.database)) as writer:
            try:
                found = dict(sorted(self._files(), key=lambda each: (each[1][1], each[0])))
            except OSError as error:
                log_fault(writer, "inbox", f"The inbox, {self._folder}, cannot be read: {error.strerror}.")
                return
            earlier, now = self._watched, time.monotonic()
            self._watched = {
                path: earlier[path] if path in earlier and earlier[path].stamp == stamp else _Watched(stamp, now)
                for path, stamp in found.items()
            }
            for path, watched in list(self._watched.items()):
                if not watched.is_read and now - watched.since >= STILL_SECONDS:
                    self._read(writer, path, watched)
                if watched.is_read:
                    self._tidy(path, watched)
