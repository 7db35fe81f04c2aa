"""What a later message on a result leaves unsaid, and takes from an earlier one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from engine.domain.logged_messages import THE_LINK
from engine.domain.records import are_two_samples
from engine.hl7.contents import place_of_the_ill
from engine.hl7.segments import is_earlier
from engine.importing.incoming import Stage
from engine.importing.layout.message_rows import CANCELLED, LABELS, Line, Row, sample_of
from engine.importing.layout.saved_cells import reopen
from engine.importing.layout.table import MESSAGES
from engine.importing.readers.cells import Cell
from engine.importing.readers.messages import number_in
from engine.importing.saved_rows import SavedRow

_UNFINISHED = (Stage.PRELIMINARY, Stage.REOPENED, Stage.WITHDRAWN)
_OUT_OF_ORDER = "Older than a message on this result that came before it"


def _as_they_came(held: Iterable[SavedRow]) -> Iterator[Row]:
    """A row gets a new key whenever its cause changes, so the link's go by their numbers in its log."""
    for saved in sorted(held, key=lambda each: (number_in(each.sheet) if each.file_name == THE_LINK else 0, each.key)):
        if number_in(saved.sheet) and (table := reopen([saved])[0]).is_of_messages:
            cells, fixed = table.cells[0], len(LABELS)
            others = zip(table.letters_of(MESSAGES)[fixed:], cells[fixed:], strict=True)
            yield Row(*cells[:fixed])._replace(unread=tuple((place, words) for place, words in others if words))


def _with_what_was_said(row: Row, was: Row) -> Row:
    comments = [row.comment] if was.comment in row.comment else [was.comment, row.comment]
    places = dict(row.unread)
    return row._replace(
        comment=" ".join(comments).strip(),
        specimen_type=row.specimen_type or was.specimen_type,
        unread=(*row.unread, *(each for each in was.unread if each[0] not in places)),
    )


def _as_final(row: Row, was: Row) -> Row:
    """All that would have held the preliminary result still does, though its sender does not say it again."""
    return _with_what_was_said(row, was)._replace(
        result=was.result,
        unit=was.unit,
        flag=was.flag,
        requester=was.requester or row.requester,
        location=was.location or row.location,
        patient_class=was.patient_class or row.patient_class,
        result_status=Stage.FINAL,
    )


def _following(row: Row, earlier: list[Row], read: list[Row]) -> Row:
    """Those that are `read` may have been dismissed since. Their doubts still count, and their values do not."""
    earlier, read = (
        [each for each in some if not are_two_samples(row.sample_id, each.sample_id)] for some in (earlier, read)
    )
    if row.result_status == Stage.NOW_FINAL:
        said = [each for each in earlier if each.result_status in _UNFINISHED]
        if row.result or (said and said[-1].result and said[-1].result_status != Stage.WITHDRAWN):
            row = _as_final(row, row if row.result else said[-1])
    for was in (*earlier, *read):  # an order is sent again when a test is added to it, often without its notes
        if was.result == row.result and was.result_status not in _UNFINISHED:
            row = _with_what_was_said(row, was)
    for was in (*earlier, *read):  # she may have gone home since, but it is still the sample that was taken on the ward
        if row.sample_id and was.sample_id and place_of_the_ill(was.patient_class):
            return row._replace(patient_class=was.patient_class, location=was.location)
    return row


def _with_its_sample(line: Line, before: list[Line]) -> list[Line]:
    """A deletion may leave out the sample's date, and a cancelled order may name no test. Its number tells them.

    Each test of such an order gets a place of its own, so that each is settled by itself.
    """
    row = line.row
    is_bare = row.result == CANCELLED and not line.markers and line.is_an_order
    if not row.sample_id or (row.sample_date and not is_bare):
        return [line]
    own = [each for each in before if each.row.sample_id == row.sample_id]
    row = row._replace(sample_date=row.sample_date or next((each.row.sample_date for each in own), ""))
    of_its_order = {each.row.test: each for each in own if is_bare and each.row.order == row.order}
    return [
        line._replace(sheet=f"{line.sheet}, {test}", row=row._replace(test=test), markers=each.markers)
        for test, each in of_its_order.items()
    ] or [line._replace(row=row)]


def _is_older(line: Line, other: Line) -> bool:
    return is_earlier(line.written, other.written)


def _on_the_same_result(row: Row, lines: list[Line]) -> Iterator[Line]:
    return (
        each
        for each in lines
        if sample_of(each.row) == sample_of(row) and not are_two_samples(row.sample_id, each.row.sample_id)
    )


def _is_out_of_order(line: Line, before: list[Line]) -> bool:
    """Say whether it would undo its sender's later word, as a message that was stuck in a queue may."""
    row = line.row
    return row.result_status != Stage.PENDING and any(
        each.row.result_status not in (Stage.PENDING, Stage.NOW_FINAL)
        and (each.row.result != row.result or Stage.WITHDRAWN in {each.row.result_status} - {row.result_status})
        and _is_older(line, each)
        for each in _on_the_same_result(row, before)
    )


def _reopens(line: Line, before: list[Line]) -> bool:
    """Say whether its sender has gone back on a final result, as one does to run the sample again."""
    row, last_words = line.row, (Stage.FINAL, Stage.CORRECTED)
    is_blank = row.result_status == Stage.FINAL and not row.result
    if not (is_blank or row.result_status in (Stage.PRELIMINARY, Stage.PENDING)):
        return False
    finals = [
        each
        for each in _on_the_same_result(row, before)
        if each.row.result_status in last_words and each.row.result not in ("", CANCELLED)
    ]
    if not (finals and all(_is_older(each, line) for each in finals)):
        return False
    was = finals[-1].row
    return row.comment not in was.comment or (row.result != was.result and not line.is_an_order)


def _without_old_details(line: Line, updates: list[Line]) -> Line:
    """An update that was stuck in a queue must not send her letters to where she used to live."""
    row = line.row
    for later in (each.row for each in updates if _is_older(line, each)):
        row = row._replace(address="" if later.address else row.address, phone="" if later.phone else row.phone)
    return line._replace(row=row)


def with_what_came_before(lines: Sequence[Line], read: Sequence[Line], held: Sequence[SavedRow]) -> Iterator[Line]:
    """Complete each row from those of its sample that the link has read or the lab holds, or that stand before it."""
    women, earlier = {line.row.patient_id for line in lines}, dict[tuple[Cell, ...], list[Row]]()
    said, of_sample = defaultdict[Cell, list[Line]](list), defaultdict[tuple[Cell, ...], list[Row]](list)

    def note(row: Row, is_held: bool = False) -> None:
        if is_held or row.result_status in _UNFINISHED or place_of_the_ill(row.patient_class):
            earlier[sample_of(row)] = [*(each for each in earlier.get(sample_of(row), ()) if each != row), row]

    for row in _as_they_came(each for each in held if each.patient_id in women):
        note(row, is_held=True)
    for line in (each for each in read if each.markers):
        said[line.row.patient_id].append(line)
        of_sample[sample_of(line.row)].append(line.row)
    updates = defaultdict[Cell, list[Line]](list)
    for line in (each for each in (*read, *lines) if each.is_an_update):
        updates[line.row.patient_id].append(line)
    for each in lines:
        given = _without_old_details(each, updates[each.row.patient_id]) if each.is_an_update else each
        hers = said[given.row.patient_id]
        for line in _with_its_sample(given, hers):
            row = _following(line.row, earlier.get(sample_of(line.row), []), of_sample.get(sample_of(line.row), []))
            if line.markers:
                row = row._replace(result_status=_OUT_OF_ORDER) if _is_out_of_order(line, hers) else row
                row = row._replace(result_status=Stage.REOPENED) if _reopens(line, hers) else row
                hers.append(line)
            note(row)
            yield line if row is line.row else line._replace(row=row)
