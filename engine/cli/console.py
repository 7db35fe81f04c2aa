"""What commands say on standard error, and their exit statuses."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.core.people import WOMEN, People
from engine.core.progress import Progress, silent

if TYPE_CHECKING:
    from engine.pathway.worklist import Worklist
    from engine.service.imports.reading import Preview, Question, RowTally
    from engine.service.lab import Lab

FAILED, REFUSED, SOME_HELD = 1, 2, 3
MOST_ROWS_LISTED = 50
MOST_OF_ONE_CAUSE = 5
MOST_TABLE_ROWS = 12
MOST_QUESTIONS = 20
_PASSWORD_IN_URL = re.compile(r"(postgres(?:ql)?:[/\\]+[^\s:@/]*):\S*(?=@)|(?<=[?&]password=)[^\s&]+", re.IGNORECASE)


_people: ContextVar[People] = ContextVar("people", default=WOMEN)


def speak_of(people: People) -> None:
    """Have the rest of this command's messages speak of these people."""
    _people.set(people)


def say(text: str) -> None:
    """A misplaced argument is quoted back, and may be an address with a password in it."""
    print(_PASSWORD_IN_URL.sub(r"\1", _people.get().reworded(text)), file=sys.stderr)


def say_table(title: str, headers: list[str], rows: list[list[str]]) -> None:
    lines = [headers, *rows[:MOST_TABLE_ROWS]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say(f"{title}:")
    for line in lines:
        say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
    if len(rows) > MOST_TABLE_ROWS:
        say(f"  … and {counted(len(rows) - MOST_TABLE_ROWS, 'more row')}.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


def tell_of_flags(lab: "Lab", flagged: "Worklist") -> None:
    """Name the women whom a change has flagged, and then every Severe of whom nobody has been told."""
    from engine.reports.actions import flag_line
    from engine.reports.clinic_wording import phone_numbers
    from engine.service.follow_up.recall import urgent_women

    urgent = urgent_women(lab)
    others = flagged.take(~flagged.is_urgent)
    for women, opening, whole_list in ((others, "Flagged", "scan"), (urgent, "URGENT", "urgent")):
        for her in range(min(len(women), MOST_ROWS_LISTED)):
            say(f"{opening}: {flag_line(women, her)}")
            if women.is_urgent[her] and (numbers := phone_numbers(women, her)):
                say(f"  {numbers}")
        if len(women) > MOST_ROWS_LISTED:
            say(f"… and {len(women) - MOST_ROWS_LISTED:,} more. See ovscreen recall {whole_list}.")
    if urgent.waiting.any():
        say("If a held result is not valid, end its alarm with ovscreen held dismiss. See ovscreen held list.")
    if len(urgent):
        say("Phone her doctor, and record it: ovscreen record ID told --whom NAME, or not-reached.")


def tell_of_unsettled(lab: "Lab", labels: Collection[str] | None = None) -> int:
    """Show the lab's unsettled columns, or those with these labels, and the command that settles them.

    Returns the exit status of a command whose work waits for them.
    """
    from engine.service.imports.settling import unsettled_columns
    from engine.service.waiting import settling_command

    columns = [] if labels is not None and not labels else unsettled_columns(lab)
    if not (columns := [column for column in columns if labels is None or column.label in labels]):
        return 0
    say("Signing in bulk and reassuring letters wait for rows that have an unsettled column:")
    for column in columns:
        cells = listed(list(map(quoted, column.texts)), MOST_OF_ONE_CAUSE) or "no cells in the stored rows"
        say(f"  {quoted(column.label)} has {cells}")
    say(f"Check each meaning, and then run: {settling_command(columns, lab.place)}")
    return SOME_HELD


def tell_of_reports(lab: "Lab", patient_ids: Collection[str]) -> None:
    """Name those of these women whom a source says may have died, withdrawn or been diagnosed."""
    from engine.service.register.waiting_list import reported_women

    women = reported_women(lab, patient_ids)
    for her in women[:MOST_ROWS_LISTED]:
        say(f"Her letters wait: {her.patient_id}. {her.why}")
    if women:
        say("See ovscreen waiting. Use ovscreen record, or ovscreen waiting --checked ID --note TEXT.")


def tell_of_the_stopped(lab: "Lab", seen: "Preview") -> None:
    from engine.service.imports.stopped_women import still_stopped

    if words := still_stopped(lab, seen.ready()):
        say(words)


def report_questions(questions: Sequence[tuple["Question", int]], how: str) -> None:
    for question, rows in questions[:MOST_QUESTIONS]:
        say(f"Question, about {counted(rows, 'row')}: {question.text}")
        if question.side_by_side:
            titles, *lines = map(list, question.side_by_side)
            say_table("Side by side", titles, lines)
        for code, words in question.choices.items():
            say(f"  {how} {question.key}={shlex.quote(code)}  ({words})")
    if len(questions) > MOST_QUESTIONS:
        say(f"… and {counted(len(questions) - MOST_QUESTIONS, 'more question')}.")


def report_rows(tally: "RowTally", new: str, how_to_answer: str = "--answer") -> None:
    """Say what becomes of the rows, and what is asked about them."""
    from engine.service.imports.reading import Fate

    for notice in tally.notices:
        say(notice)
    troubled = (tally.fates >= Fate.CHANGED).nonzero()[0].tolist()
    seen: Counter[str] = Counter()
    shown = 0
    for row in troubled:
        seen[tally.causes[row]] += 1
        if shown < MOST_ROWS_LISTED and seen[tally.causes[row]] <= MOST_OF_ONE_CAUSE:
            fate = "Held back" if tally.fates[row] == Fate.HELD else "Changed"
            say(f"{fate} {tally.cell(row)}: {tally.causes[row]}")
            shown += 1
    if shown < len(troubled):
        say(f"… and {counted(len(troubled) - shown, 'more row')}.")
    say(f"{tally.origin.name}: {tally.equation(new)}.")
    if any(" unit" in cause or "is needed" in cause for cause in seen):
        say("State a unit with --unit MARKER=UNIT, or go on without a column with --ignore COLUMN.")
    if any("no date of birth or age" in cause for cause in seen):
        say("If a column has it, say so with --map date_of_birth=COLUMN or --map age=COLUMN.")
    if tally.settles:
        say(f"This settles {counted(tally.settles, 'row')} held back earlier.")
    if tally.count(Fate.CHANGED) and not tally.changes_confirmed:
        say("The lab keeps its old values until you import the file with --accept-changes.")
    is_stored = new != "read"  # nobody signs what is only read
    report_questions(
        [each for each in tally.questions if is_stored or not each[0].key.startswith("remark:")], how_to_answer
    )


def report_tally(tally: "RowTally", new: str) -> int:
    """Say what becomes of the rows, and return the exit status. With no usable row or alarm, it is refused."""
    from engine.service.imports.reading import Fate

    report_rows(tally, new)
    may_be_urgent = tally.has_alarm or tally.doubts_a_high_result
    must_be_kept = (may_be_urgent or tally.disputes_a_sample or tally.is_of_messages) and new != "read"
    if set(tally.fates.tolist()) <= {Fate.HELD, Fate.NOTE, Fate.OTHER_TEST} and not must_be_kept:
        raise RefusalError(f"No row of {tally.origin.name} can be used.", "Nothing was written.")
    return SOME_HELD if len(tally.held_back) else 0
