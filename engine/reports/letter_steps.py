"""What comes next, as a letter says it. It is made from codes and dates, never from the worklist's own sentences."""

import math
from dataclasses import dataclass

from engine.core.formatting import DateFormat, written_date
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports.actions import NOTICE_DAYS

_ANSWERS = {
    EventKind.REVIEW: "A clinician has reviewed her result.",
    EventKind.ASSESSED: "She has been assessed.",
    EventKind.DECLINED: "What she declined is still offered.",
}
_TESTS = {
    Need.ROUTINE: "Her routine blood test",
    Need.REPEAT: "A repeat blood test",
    Need.RESULT: "Another blood test",
}
_OR_TO_TALK = "or if you would like to talk to someone first"


@dataclass(frozen=True)
class Step:
    """One woman's next step, on the day of her letter."""

    women: Worklist
    her: int
    today: float
    style: DateFormat
    says_how_late: bool = False  # another service has no record of when she was due

    def when(self, due: float) -> str:
        return f"by {written_date(due, self.style)}" if due > self.today else "now"

    def for_her_doctor(self, scan: str) -> str:
        """Name the step without giving an order: the letter's duties say who takes it."""
        women, her = self.women, self.her
        need = Need(women.need[her])
        if need == Need.ASSESSMENT:
            said = ["Assessment by a specialist" + (", which is awaited." if women.is_referred[her] else ", urgently.")]
        elif need == Need.SCAN:
            said = [f"{scan[:1].upper()}{scan[1:]}{self._due()}.", self._booking()]
        elif women.waiting[her]:
            return "We are checking a result that may be hers."
        elif women.is_stopped[her] or need == Need.STOPPED:
            return "None is planned, as her screening has stopped."
        elif need == Need.RESULT and women.is_outside_ages[her] and not math.isnan(women.level[her]):
            return "A review of her result by a clinician."
        else:
            said = [f"{_TESTS[need]}{self._due()}.", _ANSWERS.get(women.answer[her], "")]
        if women.paused_until[her] > self.today:
            said.append(f"Her tests are paused until {written_date(women.paused_until[her], self.style)}.")
        if women.is_stopped[her]:
            said.append("Her routine screening has stopped.")
        elif need == Need.SCAN and not women.has_repeat[her] and not self._is_test_first():
            said.append("She also needs a repeat blood test by the time of the scan.")
        elif self._is_test_first() or women.test_due_day[her] <= self.today + NOTICE_DAYS:
            said.append(f"Her next blood test is due {self.when(women.test_due_day[her])}.")
        return " ".join(filter(None, said))

    def arranging_her_scan(self, has_asked_for_a_test: bool) -> str:
        """Tell her what is booked and what is not, which no wording can know."""
        women, her, said = self.women, self.her, []
        needs_a_test = self._is_test_first() or not women.has_repeat[her]
        if self._is_test_first():
            when = self.when(women.test_due_day[her])
            said.append(f"Please do not wait for the scan to have your next blood test, which is due {when}.")
        elif needs_a_test and not has_asked_for_a_test:
            said.append("Please also have another blood test by the time of your scan.")
        if not women.booked_day[her] >= self.today:
            return " ".join(
                [*said, f"Please contact us to book {'the tests' if needs_a_test else 'it'}, {_OR_TO_TALK}."]
            )
        booked = f"We have your scan booked for {written_date(women.booked_day[her], self.style)}"
        if women.is_booked_too_late(her, self.today):
            return " ".join([f"{booked}, but that is too late. Please contact us to bring it forward.", *said])
        why = "to arrange the blood test" if needs_a_test else "if you cannot come"
        return " ".join([f"{booked}.", *said, f"Please contact us {why}, {_OR_TO_TALK}."])

    def _due(self) -> str:
        due = self.women.due_day[self.her]
        if self.says_how_late and due < self.today:
            return f", overdue since {written_date(due, self.style)}"
        return "" if math.isnan(due) else f", due {self.when(due)}"

    def _booking(self) -> str:
        booked = self.women.booked_day[self.her]
        if not (date := written_date(booked, self.style)):
            return ""
        if booked < self.today:
            return f"It was booked for {date}, and we have no result."
        is_too_late = self.women.is_booked_too_late(self.her, self.today)
        return f"It is booked for {date}{', which is too late' if is_too_late else ''}."

    def _is_test_first(self) -> bool:
        """Say whether her blood test falls due before her scan is booked or, without a booking, due."""
        women, her = self.women, self.her
        scan_day = women.booked_day[her] if women.booked_day[her] >= self.today else women.due_day[her]
        return bool(women.need[her] == Need.SCAN and women.test_due_day[her] < scan_day and self.today < scan_day)
