"""The kinds of national number whose check digit can be checked."""

from collections.abc import Callable

from stdnum.at import vnr
from stdnum.be import nn
from stdnum.ch import ssn
from stdnum.cz import rc
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.ie import pps
from stdnum.it import codicefiscale
from stdnum.nl import bsn
from stdnum.no import fodselsnummer
from stdnum.pl import pesel
from stdnum.se import personnummer

KINDS = {
    "nhs": "NHS number",
    "pps": "Irish PPS number",
    "bsn": "Dutch BSN",
    "nn": "Belgian national number",
    "nir": "French NIR",
    "dni": "Spanish DNI or NIE",
    "codice-fiscale": "Italian codice fiscale",
    "ahv": "Swiss AHV number",
    "svnr": "Austrian SVNR",
    "pesel": "Polish PESEL",
    "rodne-cislo": "Czech or Slovak birth number",
    "personnummer": "Swedish personnummer",
    "fodselsnummer": "Norwegian fødselsnummer",
}
MOST_ZEROS_DROPPED = 3
_CHECKS: dict[str, Callable[[str], bool]] = {
    "nhs": nhs.is_valid,
    "pps": pps.is_valid,
    "bsn": bsn.is_valid,
    "nn": nn.is_valid,
    "nir": nir.is_valid,
    "dni": lambda number: dni.is_valid(number) or nie.is_valid(number),
    "codice-fiscale": codicefiscale.is_valid,
    "ahv": ssn.is_valid,
    "svnr": vnr.is_valid,
    "pesel": pesel.is_valid,
    "rodne-cislo": rc.is_valid,
    "personnummer": personnummer.is_valid,
    "fodselsnummer": fodselsnummer.is_valid,
}


def fault_in_number(kind: str, number: str) -> str:
    """Say why a number is not of this kind, allowing for the leading zeros that Excel drops. Any is of no kind."""
    if not (kind and number) or any(_CHECKS[kind]("0" * zeros + number) for zeros in range(MOST_ZEROS_DROPPED + 1)):
        return ""
    return f"{number} is not a valid {KINDS[kind]}: its length or its check digit is wrong."
