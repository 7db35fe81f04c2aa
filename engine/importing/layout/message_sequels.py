"""What a later message on a result leaves unsaid, and takes from an earlier one."""

from collections.abc import Iterable, Iterator, Sequence

from engine.domain.logged_messages import THE_LINK
from engine.domain.records import are_two_samples
from engine.hl7.contents import place_of_the_ill
from engine.importing.incoming import Stage
from engine.importing.layout.message_rows import LABELS, Line, Row, sample_of
from engine.importing.layout.saved_cells import reopen
from engine.importing.readers.cells import Cell
from engine.importing.readers.messages import number_in
from engine.importing.saved_rows import SavedRow

_UNFINISHED = (Stage.PRELIMINARY, Stage.WITHDRAWN)


def _as_they_came(held: Iterable[SavedRow]) -> Iterator[Row]:
    """A row gets a new key whenever its cause changes, so the link's go by their numbers in its log."""
    for saved in sorted(held, key=lambda each: (number_in(each.sheet) if each.file_name == THE_LINK else 0, each.key)):
        if number_in(saved.sheet) and (table := reopen([saved])[0]).is_of_messages:
            yield Row(*table.cells[0, : len(LABELS)])


def _with_what_was_said(row: Row, was: Row) -> Row:
    comments = [row.comment] if was.comment in row.comment else [was.comment, row.comment]
    return row._replace(comment=" ".join(comments).strip(), specimen_type=row.specimen_type or was.specimen_type)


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


def _following(row: Row, earlier: list[Row]) -> Row:
    earlier = [each for each in earlier if not are_two_samples(row.sample_id, each.sample_id)]
    if row.result_status == Stage.NOW_FINAL:
        said = [each for each in earlier if each.result_status in _UNFINISHED]
        if row.result or (said and said[-1].result_status == Stage.PRELIMINARY):
            row = _as_final(row, row if row.result else said[-1])
    for was in earlier:  # an order is sent again when a test is added to it, often without its notes
        if was.result == row.result and was.result_status not in _UNFINISHED:
            row = _with_what_was_said(row, was)
    for was in earlier:  # she may have gone home since, but it is still the sample that was taken on the ward
        if row.sample_id and was.sample_id and place_of_the_ill(was.patient_class):
            return row._replace(patient_class=was.patient_class, location=was.location)
    return row


def with_what_came_before(lines: Sequence[Line], held: Sequence[SavedRow]) -> Iterator[Line]:
    """Complete each row from those of its sample that the lab holds back, or that stand before it."""
    women, earlier = {line.row.patient_id for line in lines}, dict[tuple[Cell, ...], list[Row]]()

    def note(row: Row, is_held: bool = False) -> None:
        if is_held or row.result_status in _UNFINISHED or place_of_the_ill(row.patient_class):
            earlier[sample_of(row)] = [*(each for each in earlier.get(sample_of(row), ()) if each != row), row]

    for row in _as_they_came(each for each in held if each.patient_id in women):
        note(row, is_held=True)
    for line in lines:
        note(row := _following(line.row, earlier.get(sample_of(line.row), [])))
        yield line if row is line.row else line._replace(row=row)
