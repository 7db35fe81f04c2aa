"""What the register says of a woman besides who she is: where she lives, her doctors and her history."""

from collections.abc import Iterable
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
    PHONE = "phone"
    EMAIL = "email"
    GP_PHONE = "gp_phone"
    GP_EMAIL = "gp_email"
    SAID_DEAD = "said_dead"  # this and the next two are what a source has said, and no person has recorded
    SAID_LEFT = "said_left"
    SAID_DIAGNOSED = "said_diagnosed"
    CHECKED = "checked"  # a person has looked into all that was said of her until then


class Found(StrEnum):
    """How a cancer came to light."""

    SCREENING = "screening"
    SYMPTOMS = "symptoms"
    SURGERY = "surgery"  # to reduce her risk
    OTHER = "other"


OF_HER_CANCER = (Detail.CANCER_SITE, Detail.STAGE, Detail.FOUND)
BEAR_ON_HER_NEEDS = (Detail.MENOPAUSE, Detail.FIRST_DUE, Detail.CANCER_SITE)
REPORTS = (Detail.SAID_DEAD, Detail.SAID_LEFT, Detail.SAID_DIAGNOSED)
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


def standing_details(statements: Iterable[Statement]) -> dict[Detail, Statement]:
    """Give what stands for each detail that she has. Her other cancers add up, back to the last list made by hand."""
    standing = {}
    for detail, hers in in_force(statements).items():
        latest = hers[-1]
        if detail == Detail.OTHER_CANCER:
            start = max((place for place, each in enumerate(hers) if each.by_hand), default=0)
            latest = Statement(detail, "; ".join(each.value for each in hers[start:] if each.value), latest.day)
        if latest.value:
            standing[detail] = latest
    return standing
