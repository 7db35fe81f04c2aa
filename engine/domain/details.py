"""What the register says of a woman besides who she is: where she lives, her doctors and her history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Detail(StrEnum):
    ADDRESS = "address"
    GP = "gp"
    CONSULTANT = "consultant"
    FIRST_DUE = "first_due"  # the day of her first test, as YYYY-MM-DD
    MENOPAUSE = "menopause"  # "pre" or "post"
    HYSTERECTOMY = "hysterectomy"  # "yes" or "no"
    HORMONES = "hormones"
    OTHER_CANCER = "other_cancer"
    CANCER_SITE = "cancer_site"  # this and the next two are of the cancer that she is screened for
    STAGE = "stage"
    FOUND = "found"
    SITE_DOUBTED = "site_doubted"  # none was given, and she was screened long after her diagnosis
    PHONE = "phone"
    EMAIL = "email"
    GP_PHONE = "gp_phone"
    GP_EMAIL = "gp_email"
    SAID_DEAD = "said_dead"  # this and the next two are what a source has said, and no person has recorded
    SAID_LEFT = "said_left"
    SAID_DIAGNOSED = "said_diagnosed"
    CORRECTION_UNDONE = "correction_undone"  # this and the next five are what a restore did to her record
    STOPPED_AGAIN = "stopped_again"
    SAMPLE_UNDONE = "sample_undone"  # the day of the latest that it took away, as YYYY-MM-DD
    GROUP_UNDONE = "group_undone"  # this and the next two hold the value that it took away
    ADDRESS_UNDONE = "address_undone"
    GP_UNDONE = "gp_undone"
    FROM_DAMAGE = "from_damage"  # a restore kept something of hers that only a damaged lab had
    CHECKED = "checked"  # a person has looked into all that was said of her until then


class Found(StrEnum):
    """How a cancer came to light."""

    SCREENING = "screening"
    SYMPTOMS = "symptoms"
    SURGERY = "surgery"  # to reduce her risk
    OTHER = "other"


OF_HER_CANCER = (Detail.CANCER_SITE, Detail.STAGE, Detail.FOUND)
BEAR_ON_HER_NEEDS = (Detail.MENOPAUSE, Detail.FIRST_DUE, Detail.CANCER_SITE, Detail.SITE_DOUBTED)
REPORTS = (Detail.SAID_DEAD, Detail.SAID_LEFT, Detail.SAID_DIAGNOSED)
CHANGES_UNDONE = {Detail.GROUP_UNDONE: "risk group", Detail.ADDRESS_UNDONE: "address", Detail.GP_UNDONE: "GP"}
WHERE_LETTERS_GO = {Detail.ADDRESS_UNDONE: Detail.ADDRESS, Detail.GP_UNDONE: Detail.GP}
OF_A_RESTORE = (
    Detail.CORRECTION_UNDONE,
    Detail.STOPPED_AGAIN,
    Detail.SAMPLE_UNDONE,
    Detail.FROM_DAMAGE,
    *CHANGES_UNDONE,
)
CONTACT_DETAILS = (Detail.PHONE, Detail.EMAIL, Detail.GP_PHONE, Detail.GP_EMAIL)
EMAILS = (Detail.EMAIL, Detail.GP_EMAIL)
OTHER_SITES = ("breast", "womb", "cervix", "bowel", "lung", "skin", "other")
UNKNOWN_SITE = "unknown"  # a file named one, in words that are not surely any of those
FIRST_TEST_DAYS = 28  # after she is enrolled, unless a date is given
LONGEST_DEFERRAL_YEARS = 2


@dataclass(frozen=True)
class Statement:
    detail: Detail
    value: str  # empty if it takes an earlier one back
    day: float  # from which it holds
    by_hand: bool = False


def in_force(statements: Iterable[Statement]) -> dict[Detail, list[Statement]]:
    """Put her statements, given as they reached the lab, in order of date. The last of each detail stands.

    One made by hand overrules any from its day on, so a correction always takes effect. An old file never does.
    """
    found: dict[Detail, list[Statement]] = {}
    for new in statements:
        earlier = [each for each in found.get(new.detail, ()) if not new.by_hand or each.day < new.day]
        found[new.detail] = sorted([*earlier, new], key=lambda each: each.day)
    return found


def other_cancers(statements: Iterable[Statement]) -> list[Statement]:
    """They add up as they reach the lab, whatever their dates. A list made by hand replaces only what it followed."""
    found: list[Statement] = []
    for new in statements:
        if new.detail == Detail.OTHER_CANCER:
            found = [new] if new.by_hand else [*found, new]
    return [each for each in found if each.value]


def standing_details(statements: Sequence[Statement]) -> dict[Detail, Statement]:
    """Give what stands for each detail that she has."""
    standing = {detail: hers[-1] for detail, hers in in_force(statements).items()}
    if cancers := other_cancers(statements):
        listed = "; ".join(dict.fromkeys(each.value for each in cancers))
        standing[Detail.OTHER_CANCER] = Statement(Detail.OTHER_CANCER, listed, cancers[-1].day)
    else:
        standing.pop(Detail.OTHER_CANCER, None)
    return {detail: each for detail, each in standing.items() if each.value}
