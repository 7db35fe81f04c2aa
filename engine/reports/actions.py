"""What a row of the worklist asks of the lab today, in a word or two and in a sentence."""

from engine.core.formatting import DateFormat, counted, shortened, written_date
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.triage.assessment import MEASURE, REPEAT_NOW, SETTLE_HELD_ROW
from engine.triage.standing import Standing

NOTICE_DAYS = 28
# A protocol's action counts from her sample, which misleads once its time has run out.
_WHEN_OVERDUE = {
    Need.ROUTINE: "Take her routine blood test now",
    Need.REPEAT: REPEAT_NOW,
    Need.RESULT: REPEAT_NOW,  # a visit with no result keeps the action of the one before
    Need.SCAN: "Repeat the blood test, with a scan, now",
}
_TONES = {Need.STOPPED: "neutral", Need.ROUTINE: "normal", Need.REPEAT: "intermediate", Need.SCAN: "elevated"}


def tone_of(need: int, standing: int) -> str:
    """Her colour follows what she needs, so an abnormal scan never sits in a green box."""
    if need == Need.ASSESSMENT or (need >= Need.RESULT and standing == Standing.SEVERE):
        return "severe"
    if need == Need.RESULT:
        return "elevated" if standing == Standing.ELEVATED else "unresolved"
    return "neutral" if standing == Standing.NO_RESULT and need == Need.ROUTINE else _TONES[Need(need)]


def flag_line(women: Worklist, her: int, style: DateFormat = "long") -> str:
    """Say who she is, her category, and the result behind it."""
    who = " ".join(filter(None, [women.patient_id[her], shortened(women.name[her])]))
    result = "in a held row" if women.waiting[her] else women.results_in_words(her)
    parts = (Standing(women.standing[her]).word, result, written_date(women.day[her], style))
    is_of_earlier = women.is_urgent[her] and women.standing[her] != Standing.SEVERE
    if is_of_earlier and women.cause_gone[her]:  # the Severe result may be one that a restore took away
        return f"{who}: a result was Severe. {women.pathway[her] or women.action[her]}"
    earlier = "an earlier result was Severe; her latest is " if is_of_earlier else ""
    line = f"{who}: {earlier}{', '.join(filter(None, parts))}"
    is_in_doubt = women.waiting[her] and women.is_urgent[her] and women.pathway[her]
    return f"{line}. {women.pathway[her]}" if is_in_doubt else line


def days_late(women: Worklist, her: int, today: float) -> int:
    late = today - women.due_day[her]
    return int(late) if late > 0 and women.need[her] != Need.STOPPED else 0


def blood_test_beside(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    """Tell of a blood test that is owed beside what she needs, once it is near."""
    due = women.test_due_day[her]
    if not due <= today + NOTICE_DAYS or due == women.due_day[her]:
        return ""
    return f"Her next blood test {'has been due since' if due < today else 'is due on'} {written_date(due, style)}."


def _main_step(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    need = Need(women.need[her])
    if women.waiting[her] and need == Need.RESULT:
        return str(women.pathway[her] or SETTLE_HELD_ROW)
    words = str(women.pathway[her] or women.action[her])
    is_for_histology = need < Need.SCAN and women.due_day[her] == women.histology_due_day[her]
    says_now = need == Need.RESULT and (women.is_outside_ages[her] or women.action[her].startswith(MEASURE))
    has_run_out = days_late(women, her, today) and need in _WHEN_OVERDUE and not (is_for_histology or says_now)
    if women.action[her] and has_run_out:
        words = words.replace(women.action[her], _WHEN_OVERDUE[need])
    if booked := written_date(women.booked_day[her], style):
        if women.booked_day[her] < today:
            return f"Record the result of her scan, which was booked for {booked}."
        if need == Need.SCAN and women.is_booked_too_late(her, today):
            return f"{words.removesuffix('.')}. Her scan is booked for {booked}, which is too late: bring it forward."
        if need == Need.SCAN and not (women.cause_gone[her] or women.is_stopped[her]):
            return f"Her scan is booked for {booked}." + (
                "" if women.has_repeat[her] else " Repeat her blood test by then."
            )
    return words


def what_to_do(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    words, test = _main_step(women, her, today, style), blood_test_beside(women, her, today, style)
    return f"{words.removesuffix('.')}. {test}" if test else words


def short_action(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    need, late = Need(women.need[her]), days_late(women, her, today)
    if women.is_urgent[her]:
        return "Phone her doctor now"
    if women.cause_gone[her]:
        return f"{women.need_word(her)}: is it still needed?"
    if need == Need.ASSESSMENT:
        return "Referred: assessment awaited" if women.is_referred[her] else "Refer for assessment now"
    if women.waiting[her] and need == Need.RESULT:
        return "Settle her held row"
    if need == Need.STOPPED and (due := written_date(women.histology_due_day[her], style)):
        return f"Record her histology, due {due}"
    if need <= Need.ROUTINE and women.surgery_day[her] < today:
        return "Record her surgery, or a new date"
    if need <= Need.ROUTINE and women.meeting_day[her] < today:
        return "Record the meeting’s decision"
    if women.paused_until[her] > today:
        return f"Paused until {written_date(women.paused_until[her], style)}"
    if need == Need.SCAN and women.is_booked_too_late(her, today):
        return "Bring her scan forward"
    if booked := written_date(women.booked_day[her], style):
        return f"Record her scan of {booked}" if women.booked_day[her] < today else f"Scan booked for {booked}"
    what = women.need_word(her) + (" needed" if need == Need.RESULT else "")  # or one would seem to have come
    if late:
        return f"{what}, {counted(late, 'day')} late"
    due = written_date(women.due_day[her], style)
    return f"{what} by {due}" if due else what
