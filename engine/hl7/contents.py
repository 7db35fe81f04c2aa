"""What a message says: of each patient, her orders, and their observations. Nothing here knows a lab or a marker."""

import datetime as dt
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engine.core.formatting import listed, quoted
from engine.hl7.segments import Message, Segment, is_earlier, padded
from engine.hl7.unread_fields import Unread

RESULTS = ("ORU^R01", "ORU")
UPDATES = ("ADT^A08", "ADT^A31")
MERGES = ("ADT^A18", "ADT^A30", "ADT^A34", "ADT^A36", "ADT^A39", "ADT^A40", "ADT^A47")
EARLIER_VERSIONS = ("2.0", "2.1", "2.2")
_RECORD_NUMBERS = ("MR", "MRN")
_NATIONAL_NUMBERS = ("NH", "NI", "SS", "JHN", "CHI")  # and any that starts with NN or NHS
_MAY_BE_SCREENED = ("", "O", "P", "R", "C", "N", "U", "OP", "OUTPATIENT", "AMB")  # and any other class is asked about
_DISCHARGED_DEAD = ("20", "40", "41", "42", "79")  # HL7's table 0112, and the NHS's destinations
# Table 0112's homes and hospitals. Any other code is asked about, as is one of these with a sender's own words.
_DISCHARGED_ALIVE = ("01", "02", "03", "04", "05", "06", "07", "08", "09", "30")
_WENT_HOME = ("home", "discharged home", "discharged to home", "discharged to home or self care (routine discharge)")
_SAID_DEAD = re.compile(r"\b(?:died|dead|death|deceased|exp|expired)\b", re.IGNORECASE)  # beside a sender's own code
_HOMES = ("", "H", "M", "C", "P", "L")  # HL7's table 0190
_NOT_HOMES = ("BA", "N", "BDL", "BR", "F", "B", "O", "BI", "SH")  # a bad address, her birthplace, her work and so on
_CANCELLING = ("CA", "OC", "CR")  # HL7's tables 0119 and 0038
_PLACES_OF_THE_ILL = {"E": "an emergency department", "I": "a ward", "B": "a maternity ward"}  # HL7's table 0004


class Identifier(NamedTuple):
    value: str
    authorities: tuple[str, ...] = ()  # the name of whoever assigned it, and their universal ID
    kind: str = ""

    @property
    def authority(self) -> str:
        """What tells it from her others."""
        return next(iter(self.authorities), self.kind)

    @property
    def is_national(self) -> bool:
        return any(each in _NATIONAL_NUMBERS or each.startswith(("NN", "NHS")) for each in (self.kind, self.authority))

    def __str__(self) -> str:
        return f"{self.value} ({self.authority})" if self.authority else self.value


def identifiers_in(segment: Segment, number: int) -> list[Identifier]:
    found = []
    for value, _, _, assigned_by, kind in (padded(each, 5) for each in segment.repeats(number)):
        authorities = tuple(filter(None, assigned_by.split(segment.delimiters.subcomponent)[:2]))
        found += [Identifier(value, authorities, kind.upper())] if value else []
    return list(dict.fromkeys(found))


def chosen_id(identifiers: list[Identifier], authority: str) -> tuple[str, str]:
    """Choose her ID by its authority, and never by its position. If that cannot be done, say why."""
    if authority and (len(identifiers) > 1 or any(each.authorities for each in identifiers)):
        wanted = authority.casefold()
        own = [each for each in identifiers if wanted in map(str.casefold, each.authorities)]
        own = own or [each for each in identifiers if each.kind.casefold() == wanted]
    else:
        own = identifiers
    if len({each.authority for each in own}) == 1:  # one hospital may number her record and her visit
        own = [each for each in own if each.kind in _RECORD_NUMBERS] or own
    if len(values := {each.value for each in own}) == 1:
        return values.pop(), ""
    if not identifiers:
        return "", "There is no patient ID."
    given = listed(list(map(str, identifiers)), 5)
    if authority:
        return "", f"Of her identifiers, {given}, {'several are' if own else 'none is'} from {quoted(authority)}."
    return "", f"She has several identifiers, {given}, and nobody has said which authority gives the lab's."


@dataclass
class Observation:
    segment: Segment  # OBX
    notes: list[str] = field(default_factory=list)


@dataclass
class Order:
    segment: Segment  # OBR
    common: Segment  # ORC
    specimen: Segment  # SPM
    notes: list[str] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    others: list[Segment] = field(default_factory=list)  # that are not read, such as a second SPM

    @property
    def taken(self) -> str:
        return self.specimen.first(17).partition(self.segment.delimiters.subcomponent)[0] or self.segment.first(7)

    @property
    def sample_id(self) -> str:
        mark = self.specimen.delimiters.subcomponent
        placers, fillers = (each.partition(mark)[0] for each in self.specimen.components(2, 2))
        return fillers or placers or self.segment.first(3)

    @property
    def numbers(self) -> set[str]:
        return numbers_in(self.common, self.segment, self.specimen)

    @property
    def status(self) -> str:
        """OBR-25, unless its ORC cancels it."""
        is_cancelled = any(self.common.first(number).upper() in _CANCELLING for number in (1, 5))
        return "X" if is_cancelled else self.segment.first(25).upper()

    @property
    def is_given_up(self) -> bool:
        """Whether it is cancelled, or its sample rejected."""
        return self.status == "X" or bool(self.specimen.prose(21))


@dataclass
class Patient:
    segment: Segment  # PID
    visit: Segment  # PV1
    identifiers: list[Identifier]
    former_identifiers: list[Identifier] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    others: list[Segment] = field(default_factory=list)  # that are not read, such as a Z segment
    is_only_her_death: bool = False  # that is taken from the message
    is_refused: bool = False  # so that only a result that may be critical is taken
    unread: Unread = ()  # if there is any, it alone is taken from the message

    @property
    def names(self) -> tuple[str, str]:
        """Her family name and her given name. Of several, her legal name is taken."""
        names = [padded(each, 7) for each in self.segment.repeats(5)]
        name = next((each for each in names if each[6] == "L"), names[0] if names else [""] * 2)
        return name[0].partition(self.segment.delimiters.subcomponent)[0], name[1]

    @property
    def address(self) -> str:
        """Where she lives now. It need not come first, and one that has ended or is bad is never taken."""
        mark, today = self.segment.delimiters.subcomponent, f"{dt.date.today():%Y%m%d}"
        current = []
        for each in (padded(each, 14) for each in self.segment.repeats(11)):
            kind, end = each[6].upper(), each[13] or each[11].partition(mark)[2]
            lines = ", ".join(filter(None, (line.partition(mark)[0] for line in each[:5])))
            if lines and kind not in _NOT_HOMES and not (end and not is_earlier([today], [end])):
                current.append((kind, lines))
        return next((lines for kind, lines in current if kind in _HOMES), current[0][1] if current else "")

    @property
    def national_id(self) -> str:
        return next((each.value for each in self.identifiers if each.is_national), "")

    @property
    def numbers(self) -> set[str]:
        """Those of her orders and samples. An ORC may stand alone."""
        return numbers_in(*self.others).union(*(order.numbers for order in self.orders))

    @property
    def is_cancelling(self) -> bool:
        """Whether any of her orders is cancelled, or any of her samples rejected."""
        alone = (each.first(number).upper() for each in self.others if each.name == "ORC" for number in (1, 5))
        is_cancelled = any(each in _CANCELLING for each in alone) or any(each.is_given_up for each in self.orders)
        return is_cancelled or any(each.prose(21) for each in self.others if each.name == "SPM")

    @property
    def death(self) -> str:
        """Its date, or "Y", or else whatever is not known to mean that she is alive."""
        of_deaths = [each for each in self.others if each.name == "PDA"]
        is_certified = any(each.prose(n) not in ("", "N") for each in of_deaths for n in range(1, len(each.fields)))
        flag, discharge = self.segment.first(30).upper(), _death_on_discharge(self.visit)
        if is_certified or "Y" in (flag, discharge):
            return self.segment.first(29) or "Y"
        return self.segment.first(29) or "; ".join(filter(None, ["" if flag == "N" else flag, discharge]))


def _death_on_discharge(visit: Segment) -> str:
    if not (written := visit.prose(36)):
        return ""
    code, text, system = visit.components(36, 3)
    if code in _DISCHARGED_DEAD or _SAID_DEAD.search(written):
        return "Y"
    is_standard = code in _DISCHARGED_ALIVE and (not text or system == "HL70112")
    is_alive = is_standard or (text or code).casefold() in _WENT_HOME
    return "" if is_alive else f"Discharge code {' '.join(filter(None, (code, text))) or written}"


def numbers_in(*segments: Segment) -> set[str]:
    """Give the placer's and the filler's numbers of each order and specimen among these."""
    found = {each.first(field) for each in segments if each.name in ("ORC", "OBR") for field in (2, 3)}
    for specimen in (each for each in segments if each.name == "SPM"):
        found |= {each.partition(specimen.delimiters.subcomponent)[0] for each in specimen.components(2, 2)}
    return found - {""}


def _note_in(segment: Segment) -> str:
    """An ADD goes on from the segment before, which may have been cut anywhere."""
    fields = [3] if segment.name == "NTE" else range(1, len(segment.fields))
    return " ".join(map(segment.prose, fields)).strip()


def _grouped(segments: list[Segment], of_all: list[Segment], absent: Segment) -> Patient:
    """Give each of one patient's segments its place. Any that has none is kept among her `others`."""
    pid = segments[0] if segments[0].name == "PID" else absent
    her = Patient(pid, absent, identifiers_in(pid, 3) or identifiers_in(pid, 2))
    orders, notes, common, specimen = her.orders, her.notes, absent, absent
    of_next_order, leading = list[str](), list[Segment]()  # that stand before the OBR that they speak of
    for segment in (*of_all, *(each for each in segments if each is not pid)):
        name = segment.name
        if name in ("NTE", "ADD"):
            notes.extend(filter(None, [_note_in(segment)]))
            if name == "NTE":  # a bar too many or too few puts its words in another field
                her.others.append(segment)
        elif name == "PV1" and her.visit is absent:
            her.visit = segment
        elif name == "ORC":
            common, notes = segment, of_next_order
            leading.append(segment)
        elif name == "SPM" and (not orders or specimen is not absent):
            specimen, notes = segment, of_next_order
            leading.append(segment)
        elif name == "SPM":
            notes = orders[-1].notes
            if orders[-1].specimen is absent:
                orders[-1].specimen = segment
            else:
                orders[-1].others.append(segment)
        elif name in ("OBR", "OBX"):
            if name == "OBR" or not orders:
                request = segment if name == "OBR" else absent._replace(number=segment.number)
                others = [each for each in leading if each is not common and each is not specimen]
                orders.append(Order(request, common, specimen, of_next_order, others=others))
                notes, of_next_order, leading = of_next_order, [], []
            if name == "OBX":
                orders[-1].observations.append(Observation(segment))
                notes = orders[-1].observations[-1].notes
            elif common.first(1).upper() in _CANCELLING:
                common = absent  # it cancels one order, and not those that follow with no ORC
        else:
            her.others.append(segment)
            if name == "MRG":
                her.former_identifiers += identifiers_in(segment, 1) or identifiers_in(segment, 4)
    for order in (each for each in orders if each.specimen is absent):  # one SPM may close all the orders of a sample
        order.others += [each.specimen for each in orders if each.segment.first(3) == order.segment.first(3)]
    her.notes += of_next_order
    her.others += leading
    return her


def patients_in(message: Message) -> list[Patient]:
    """Group a message's segments. One that lacks a PID or an OBR is given an empty one, so that no result is lost."""
    of_all, groups = list[Segment](), list[list[Segment]]()
    for segment in message.segments[1:]:
        if segment.name == "PID" or (not groups and segment.name in ("OBR", "OBX", "ORC")):
            groups.append([])
        (groups[-1] if groups else of_all).append(segment)
    if not groups and any(each.name in ("SPM", "MRG") for each in of_all):  # these name a sample or an ID by themselves
        groups, of_all = [of_all], []
    absent = message.header._replace(fields=[""])
    return [_grouped(each, of_all, absent) for each in groups]


def refused_among(patients: list[Patient]) -> list[Patient]:
    """Give those who have observations, in a message that is not read. One of those may still be critical."""
    return [replace(each, is_refused=True) for each in patients if any(order.observations for order in each.orders)]


def deaths_among(patients: list[Patient]) -> list[Patient]:
    """Give those who have died, under each ID and with no orders. That is heard from a message of any kind."""
    return [
        replace(each, identifiers=identifiers, orders=[], is_only_her_death=True, is_refused=False)
        for each in patients
        for identifiers in (each.identifiers, each.former_identifiers)
        if each.death and identifiers
    ]


def place_of_the_ill(patient_class: str) -> str:
    """Say where a patient of that class is, unless she may have come for screening."""
    if patient_class.upper() in _MAY_BE_SCREENED:
        return ""
    return _PLACES_OF_THE_ILL.get(patient_class[:1].upper(), f"a visit of the unknown class {quoted(patient_class)}")


def why_unsupported(message: Message) -> str:
    if message.kind and message.kind not in (*RESULTS, *UPDATES, *MERGES):
        return f"Messages of the kind {message.kind} are not read."
    version = message.header.first(12)
    return f"Version {version} is not read." if version in EARLIER_VERSIONS else ""


def why_malformed(message: Message) -> str:
    """Name what it must have and lacks."""
    needed = ("PID", "OBR") if message.kind in RESULTS else ("PID", "MRG") if message.kind in MERGES else ("PID",)
    present = {segment.name for segment in message.segments}
    lacking = [name for name, value in (("MSH-9", message.kind), ("MSH-10", message.control_id)) if not value]
    lacking += [name for name in needed if name not in present]
    return f"It has no {listed(lacking, last_joint='or')}." if lacking else ""
